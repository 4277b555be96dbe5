// The neuron of `train_latch`: a = w tanh(a) + h. It learns w, and three inputs for each class.

import type { Heap, Pointer } from "./heap.ts";
import { emptyProfile, type Model, type Pass, type Profile, Tensor } from "./model.ts";
import { Random, STREAM } from "./random.ts";
import { DEFAULTS, type Settings } from "./settings.ts";
import { WRITE_STEPS } from "./tasks.ts";

const TARGET = 0.8;

/** The recipe of `train_latch`. The first weight is the `scale`. */
export const LATCH: Settings = {
  ...DEFAULTS.time,
  width: 1,
  noise: 0.2,
  scale: 1.25,
  optimizer: "sgd",
  lr: 0.02,
  batch: 2,
  clip: 0,
  steps: 500,
};

export const nextState = (w: number, state: number, input: number) => w * Math.tanh(state) + input;

export class Latch implements Model {
  readonly tensors: Tensor[];
  readonly watched: Tensor[];
  readonly input: Pointer;
  private readonly states: Float64Array[];
  private readonly found: Profile;
  private labels: Uint8Array = new Uint8Array();

  constructor(
    private readonly heap: Heap,
    private readonly settings: Settings,
  ) {
    const { lag, batch, scale, seed } = settings;
    const w = new Tensor(heap, "w", [], "the loop");
    const written = new Tensor(heap, "inputs", [2, WRITE_STEPS], "the inputs");
    this.tensors = this.watched = [w, written];
    const random = new Random(seed, STREAM.weights);
    heap.view(w.values, 1)[0] = scale;
    heap
      .view(written.values, written.size)
      .set(Array.from({ length: written.size }, () => random.within(0.1)));
    this.input = heap.zeros(lag * batch);
    this.states = Array.from({ length: batch }, () => new Float64Array(lag + 1));
    this.found = emptyProfile(lag + 1);
  }

  forward(_pass: Pass, labels: Uint8Array): Float64Array {
    const { lag, batch } = this.settings;
    const [[w], written] = this.tensors.map(({ values, size }) => this.heap.view(values, size));
    const noise = this.heap.view(this.input, lag * batch);
    this.labels = labels;
    return Float64Array.from(this.states, (states, example) => {
      for (let t = 0; t < lag; t++) {
        const input =
          t < WRITE_STEPS ? written[labels[example] * WRITE_STEPS + t] : noise[t * batch + example];
        states[t + 1] = nextState(w, states[t], input);
      }
      return Math.tanh(states[lag]);
    });
  }

  /** Half the squared error, summed. */
  loss(outputs: Float64Array, labels: Uint8Array, slopes: Float64Array): number {
    outputs.forEach((output, i) => (slopes[i] = output - (labels[i] ? TARGET : -TARGET)));
    return slopes.reduce((sum, error) => sum + error ** 2 / 2, 0);
  }

  backward(_pass: Pass, slopes: Float64Array): void {
    const { lag } = this.settings;
    const [w] = this.heap.view(this.tensors[0].values, 1);
    const [ofW, ofInputs] = this.tensors.map(({ gradient, size }) =>
      this.heap.view(gradient, size).fill(0),
    );
    const sizes = this.found.gradient.fill(0);
    this.states.forEach((states, example) => {
      let delta = slopes[example] / Math.cosh(states[lag]) ** 2;
      for (let t = lag; t >= 0; t--) {
        sizes[t] = Math.hypot(sizes[t], delta);
        if (!t) break;
        ofW[0] += delta * Math.tanh(states[t - 1]);
        if (t <= WRITE_STEPS) ofInputs[this.labels[example] * WRITE_STEPS + t - 1] += delta;
        delta *= w / Math.cosh(states[t - 1]) ** 2;
      }
    });
    sizes.forEach((size, t) => (sizes[t] = Math.log10(size)));
    [this.found.top, this.found.input] = [sizes[lag], sizes[0]];
  }

  profile(): Profile {
    return this.found;
  }
}
