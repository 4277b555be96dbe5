// The page's end of the worker. It trains only when asked, and never while the page is hidden.

import type { Report } from "../engine/run.ts";
import type { News, Order, Training } from "../engine/session.ts";
import type { Settings } from "../engine/settings.ts";
import type { PackedDigits } from "../engine/tasks.ts";

/** The bundled worker.ts, which build.js fills in. */
declare const WORKER_SOURCE: string;

const NO_SIMD =
  "This browser cannot run the lab's engine, which needs WebAssembly with SIMD. " +
  "Update it, or switch WebAssembly on. Theory and Copy code work without.";
/** How long the old readings stay after a change, so that a quick restart does not flicker. */
const GRACE_MS = 40;

export interface Supplies {
  wasm: Uint8Array<ArrayBuffer>;
  digits?: PackedDigits;
}

export class Trainer {
  reports: Report[] = [];
  seconds = 0;
  /** Why there are no reports, or "". */
  error = "";
  onSaved?: (file: Blob) => void;
  private training?: Training;
  private worker?: Worker;
  private id = 0;
  private sent = 0;
  private readonly onVisibility = () => {
    if (this.training)
      this.send(document.hidden ? { kind: "pause" } : { kind: "train", ...this.training });
  };

  constructor(
    { wasm, digits }: Supplies,
    private readonly onChange: () => void,
  ) {
    if (!globalThis.WebAssembly?.validate(wasm)) {
      this.error = NO_SIMD;
      return;
    }
    // A worker made from a Blob also runs from file://.
    this.worker = new Worker(
      URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" })),
    );
    this.worker.onmessage = ({ data }) => this.receive(data);
    this.worker.onerror = ({ message }) => {
      this.close();
      this.fail(
        `The lab's engine could not start${message ? `: ${message}` : ""}. Try reloading the page.`,
      );
    };
    this.worker.postMessage({ wasm, digits });
    document.addEventListener("visibilitychange", this.onVisibility);
  }

  get running(): boolean {
    return this.training !== undefined;
  }

  /** The step of the network that has got farthest. */
  get step(): number {
    return Math.max(0, ...this.reports.map(({ step }) => step));
  }

  /** Build these networks afresh, and wait at step 0. */
  start(networks: Settings[], latch = false): void {
    [this.reports, this.training, this.seconds] = [[], undefined, 0];
    if (this.worker) this.error = "";
    this.send({ kind: "start", id: ++this.id, networks, latch });
    setTimeout(this.onChange, GRACE_MS);
  }

  train(training: Training): void {
    if (this.error) return;
    this.training = training;
    this.onVisibility();
    this.onChange();
  }

  /** Stop, at once or after one more step. */
  halt(kind: "pause" | "step"): void {
    this.training = undefined;
    this.send({ kind });
    this.onChange();
  }

  save(address: string): void {
    this.send({ kind: "save", address });
  }

  close(): void {
    this.worker?.terminate();
    this.worker = undefined;
    document.removeEventListener("visibilitychange", this.onVisibility);
  }

  private send(order: Order): void {
    this.sent++;
    this.worker?.postMessage(order);
  }

  private fail(message: string): void {
    [this.error, this.reports, this.training] = [message, [], undefined];
    this.onChange();
  }

  private receive(news: News): void {
    if (news.kind === "saved") return this.onSaved?.(news.file);
    if (news.id !== this.id) return;
    if (news.kind === "error") return this.fail(news.message);
    [this.reports, this.seconds] = [news.reports, news.seconds];
    if (news.heard === this.sent && !news.running && !document.hidden) this.training = undefined;
    this.onChange();
  }
}
