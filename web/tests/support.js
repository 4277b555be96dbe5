import { readFileSync } from "node:fs";
import { Heap } from "../engine/heap.ts";
import { Run } from "../engine/run.ts";
import { bitTask } from "../engine/tasks.ts";

const KERNELS = new URL("../../src/helpers/lab/built/kernels.wasm", import.meta.url);

export const newHeap = () => new Heap(readFileSync(KERNELS));

export function build(heap, settings, { digits, latch } = {}) {
  heap.clear();
  const task = settings.mode === "time" ? bitTask(settings) : digits;
  const work = Run.build(heap, task, settings, latch);
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}
