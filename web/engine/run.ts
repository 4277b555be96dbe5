// One network in training, with its readings and their history.

import { Deep } from "./deep.ts";
import type { Heap, Pointer } from "./heap.ts";
import { Latch } from "./latch.ts";
import { type Model, Overflow, type Pass, type Profile } from "./model.ts";
import { Optimizer } from "./optimizer.ts";
import { Recurrent } from "./recurrent.ts";
import { MOST_STEPS, type Settings } from "./settings.ts";
import { batches, CLASSES, type Table, type Task } from "./tasks.ts";

const MOST_CHECKPOINTS = 120;

/** The network as it stands, measured on the run's first batch. */
export interface Reading extends Profile {
  /** For each watched tensor, log10 of the distance moved over its first size. */
  moved: number[];
  /** The batch's first example, and the network's outputs for it. */
  example: { input: number[]; label: number; outputs: number[] };
}

export interface Checkpoint {
  step: number;
  /** The mean since the checkpoint before. */
  loss: number;
  accuracy: number;
  gradient: number[];
  /** The first number of the `state_dict`: a latch's weight. */
  weight: number;
}

export interface Report {
  step: number;
  reading: Reading;
  history: Checkpoint[];
  /** Why training has stopped, or "". */
  failure: string;
}

/** Checkpoints depend on the step alone, and not on the machine's speed. */
const gapAfter = (step: number) =>
  step < 100 ? 10 : step < 300 ? 20 : step < 1000 ? 50 : step < 2000 ? 100 : 200;

export class Run {
  step = 0;
  failure = "";
  readonly history: Checkpoint[] = [];
  readonly losses = new Float64Array(MOST_STEPS);
  readonly initial = new Map<string, Pointer>();
  private readonly optimizer: Optimizer;
  private readonly batches: Generator<Int32Array, never>;
  private readonly firstRows: Int32Array;
  private readonly labels: Uint8Array;
  private readonly slopes: Float64Array;
  private reading!: Reading;
  private readAt = -1;
  private probeLoss = 0;
  private nextCheckpoint = gapAfter(0);

  /** Pauses between layers, so that a large network can be abandoned half drawn. */
  static *build(heap: Heap, task: Task, settings: Settings, latch = false): Generator<void, Run> {
    if (settings.mode === "time") {
      return new Run(heap, task, settings, new (latch ? Latch : Recurrent)(heap, settings));
    }
    const model = new Deep(heap, settings);
    yield* model.build();
    return new Run(heap, task, settings, model);
  }

  private constructor(
    readonly heap: Heap,
    readonly task: Task,
    readonly settings: Settings,
    readonly model: Model,
  ) {
    for (const { name, values, size } of model.tensors) {
      const copy = heap.zeros(size);
      heap.kernels.scale(copy, values, size, 1);
      this.initial.set(name, copy);
    }
    this.optimizer = new Optimizer(heap, model.tensors, settings);
    this.batches = batches(task, settings);
    this.firstRows = batches(task, settings).next().value;
    this.labels = new Uint8Array(settings.batch);
    this.slopes = new Float64Array(settings.batch * (settings.mode === "depth" ? CLASSES : 1));
    this.history.push(this.checkpoint());
  }

  private forward(pass: Pass, table: Table, rows: Int32Array): Float64Array {
    const { features } = this.task;
    const input = this.heap.view(this.model.input, features * rows.length);
    for (let example = 0; example < rows.length; example++) {
      const row = rows[example];
      this.labels[example] = table.labels[row];
      for (let i = 0; i < features; i++)
        input[i * rows.length + example] = table.inputs[row * features + i];
    }
    return this.model.forward(pass, this.labels);
  }

  /** Run `work`. An overflow in it ends the training, with the weights as they were. */
  private guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      if (!(error instanceof Overflow) || !this.reading) throw error;
      this.failure ||= `Stopped at update ${this.step + 1}: ${error.message}.`;
    }
  }

  update(): void {
    if (this.failure) return;
    this.guarded(() => {
      const { model, slopes } = this;
      const outputs = this.forward("train", this.task.train, this.batches.next().value);
      this.losses[this.step] = model.loss(outputs, this.labels, slopes);
      model.backward("train", slopes);
      this.optimizer.step();
      model.commit?.();
      this.step++;
    });
    if (this.step < this.nextCheckpoint) return;
    this.nextCheckpoint += gapAfter(this.step);
    this.history.push(this.checkpoint());
    if (this.history.length > MOST_CHECKPOINTS) this.thin();
  }

  /** Drop the checkpoint whose neighbours are closest, so that the history stays one size. */
  private thin(): void {
    const gaps = this.history.slice(2).map(({ step }, i) => step - this.history[i].step);
    this.history.splice(gaps.indexOf(Math.min(...gaps)) + 1, 1);
  }

  accuracy(): number {
    const { test } = this.task;
    const [count, { batch }] = [test.labels.length, this.settings];
    const rows = new Int32Array(batch);
    let right = 0;
    for (let first = 0; first < count; first += batch) {
      for (let i = 0; i < batch; i++) rows[i] = (first + i) % count;
      const outputs = this.forward("test", test, rows);
      for (let example = 0; example < Math.min(batch, count - first); example++) {
        let best = example;
        for (let i = example; i < outputs.length; i += batch)
          if (outputs[i] > outputs[best]) best = i;
        const answer = outputs.length > batch ? Math.floor(best / batch) : +(outputs[best] > 0);
        right += +(answer === this.labels[example]);
      }
    }
    return right / count;
  }

  private read(): Reading {
    if (this.readAt === this.step) return this.reading;
    this.readAt = this.step;
    this.guarded(() => {
      const { model, slopes, firstRows, task } = this;
      const outputs = this.forward("probe", task.train, firstRows);
      this.probeLoss = model.loss(outputs, this.labels, slopes);
      model.backward("probe", slopes);
      const profile = structuredClone(model.profile());
      const relative = (size: number) => (size === -Infinity ? size : size - profile.top);
      const start = firstRows[0] * task.features;
      this.reading = {
        ...profile,
        gradient: profile.gradient.map(relative),
        input: relative(profile.input),
        moved: this.moved(),
        example: {
          input: [...task.train.inputs.subarray(start, start + task.features)],
          label: this.labels[0],
          outputs: [...outputs.filter((_, i) => i % firstRows.length === 0)],
        },
      };
    });
    return this.reading;
  }

  private moved(): number[] {
    const { squaredDistance, sumOfSquares } = this.heap.kernels;
    return this.model.watched.map(({ name, values, size }) => {
      const start = this.initial.get(name) as Pointer;
      return (
        Math.log10(squaredDistance(values, start, size) / (sumOfSquares(start, size) || 1)) / 2
      );
    });
  }

  private checkpoint(): Checkpoint {
    const { step } = this;
    const { gradient } = this.read();
    const recent = this.losses.subarray(this.history.at(-1)?.step ?? 0, step);
    const loss = step ? recent.reduce((sum, one) => sum + one) / recent.length : this.probeLoss;
    const [weight] = this.heap.view(this.model.tensors[0].values, 1);
    return { step, loss, accuracy: this.accuracy(), gradient, weight };
  }

  /** With `settled`, the history ends at this very step. That changes no later result. */
  report(settled: boolean): Report {
    const between = settled && this.history.at(-1)?.step !== this.step;
    const history = between ? [...this.history, this.checkpoint()] : this.history;
    return { step: this.step, reading: this.read(), history, failure: this.failure };
  }
}
