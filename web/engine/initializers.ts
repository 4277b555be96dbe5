// The initializers of helpers.feedforward, with draws of the browser's own.

import type { Heap, Pointer } from "./heap.ts";
import type { Random } from "./random.ts";
import type { Settings } from "./settings.ts";

type Init = Settings["init"];

export function weightVariance(init: Init, fanIn: number, fanOut: number): number {
  const variances: Record<string, number> = {
    xavier: 2 / (fanIn + fanOut),
    he: 2 / fanIn,
    lecun: 1 / fanIn,
    torch_default: 1 / (3 * fanIn),
    orthogonal: 1 / Math.max(fanIn, fanOut),
    zeros: 0,
    constant: 0.05 ** 2,
    normal: 1,
  };
  return variances[init.replace("_uniform", "")];
}

/** Fill a (fanOut, fanIn) matrix. */
export function initialize(
  heap: Heap,
  random: Random,
  at: Pointer,
  fanIn: number,
  fanOut: number,
  init: Init,
  scale = 1,
): void {
  const count = fanIn * fanOut;
  const weights = heap.view(at, count);
  const std = scale * Math.sqrt(weightVariance(init, fanIn, fanOut));
  if (init === "zeros" || init === "constant") weights.fill(std);
  else if (init === "torch_default" || init.endsWith("_uniform")) {
    for (let i = 0; i < count; i++) weights[i] = random.within(std * Math.sqrt(3));
  } else for (let i = 0; i < count; i++) weights[i] = std * random.normal();
  if (init !== "orthogonal") return;

  const { orthonormalize, transpose, scale: times } = heap.kernels;
  orthonormalize(at, Math.min(fanIn, fanOut), Math.max(fanIn, fanOut));
  times(at, at, count, scale);
  if (fanOut > fanIn) {
    const wide = heap.zeros(count);
    times(wide, at, count, 1);
    transpose(at, wide, fanIn, fanOut);
  }
}
