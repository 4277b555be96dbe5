// The whole lab: a position, the controls that change it, and the runs that it describes.

import { isGated, MOST_STEPS, type Name, NAMES, pick, SHARED } from "../engine/settings.ts";
import { PASS_MARK } from "../engine/tasks.ts";
import { predict, type Theory } from "../engine/theory.ts";
import {
  addressOf,
  type Position,
  readAddress,
  Refusal,
  requireAgreement,
  valueOf,
} from "./address.ts";
import { judge } from "./challenges.ts";
import { Chooser } from "./chooser.ts";
import { type Control, control } from "./controls.ts";
import { Display } from "./display.ts";
import { button, element, fold, painter, setText, withRole } from "./dom.ts";
import { type Figure, meanDigit, showState, waitingWords } from "./figure.ts";
import { torchScript } from "./script.ts";
import { count } from "./text.ts";
import { Trainer } from "./trainer.ts";

/** How many of a mode's names are always in view. */
const MAIN = { depth: 6, time: 5 };
const SCRIPT_STEPS = 1000;
/** Browsers limit how often a page may rewrite its address. */
const ADDRESS_MS = 350;

/** In one spelling, because Sphinx writes the address anew as the page loads. */
const pageQuery = () => new URLSearchParams(location.search).toString();

export class Lab {
  readonly trainer: Trainer;
  private position!: Position;
  private theory!: Theory;
  private notes: string[] = [];
  private addressDue = 0;
  private addressTimer = 0;
  private shownAddress = pageQuery();
  private readonly redraw: () => void;
  private readonly display: Display;
  private readonly chooser = new Chooser((position) => this.go(position));
  private readonly controls = new Map<Name, Control>();
  private readonly notice = withRole(element("p", "lab-notice"), "alert");
  private readonly train = button("Train", () => this.toggle(), "lab-train");
  private readonly step = button("Step", () => this.trainer.halt("step"));
  private readonly status = element("span", "lab-status");
  private readonly pin = button("Pin", () => this.togglePin());
  private readonly save = button("Save run", () => this.trainer.save(addressOf(this.position)));
  private readonly main = element("div", "lab-controls");
  private readonly more = element("div", "lab-controls");
  private readonly code = element("pre");
  private readonly codeFold = fold("PyTorch code", this.code);

  constructor(private readonly figure: Figure) {
    const { root, live, address } = figure;
    this.redraw = painter(() => this.draw());
    this.trainer = new Trainer(figure, this.redraw);
    this.trainer.onSaved = download;
    this.display = new Display(meanDigit(figure), live, this.redraw);
    for (const name of new Set([...NAMES.depth, ...NAMES.time])) {
      this.controls.set(
        name,
        control(name, (text) => this.choose(name, text)),
      );
    }
    if (!live) document.body.classList.add("lab-page");
    this.pin.title = "Keep this network, to race it against the next";
    this.code.tabIndex = 0;
    const reset = button("Reset", () => this.restart());
    const link = live
      ? this.copier("Copy address", () => addressOf(this.position))
      : this.copier("Copy link", () => this.writeAddress());
    const tools = element(
      "div",
      "lab-tools",
      this.copier("Copy code", () => this.script()),
      link,
      this.save,
    );
    root.append(
      element(
        "div",
        "lab-bar",
        this.train,
        this.step,
        reset,
        this.pin,
        this.status,
        this.chooser.modes,
      ),
      this.chooser.presets,
      this.notice,
      this.chooser.card,
      ...this.display.nodes,
      this.main,
      element("div", "lab-foot", tools, fold("More settings", this.more), this.codeFold),
    );
    this.codeFold.ontoggle = this.redraw;

    // An address that names a figure is a link to one of the page's explorers.
    const isOurs = !live && !new URLSearchParams(location.search).has("figure");
    const query = (isOurs && location.search) || address;
    const { position, notes } = readAddress(query);
    this.settle(position, notes);
    if (isOurs && location.search && !location.hash)
      addEventListener("load", () => root.scrollIntoView({ behavior: "instant" }));
    if (position.settings.steps) this.toggle();
    if (!live) addEventListener("popstate", () => this.followHistory());
  }

  /** Back, Forward and a click on a heading all come here. The last changes no setting. */
  private followHistory(): void {
    if (pageQuery() === this.shownAddress) return;
    clearTimeout(this.addressTimer);
    this.shownAddress = pageQuery();
    const { position, notes } = readAddress(location.search || this.figure.address);
    this.settle(position, notes);
  }

  private settle(position: Position, notes: string[]): void {
    [this.position, this.notes] = [position, notes];
    this.theory = predict(position.settings);
    this.showControls();
    this.restart();
  }

  /** Move to a position, if its values agree with each other. */
  private go(position: Position): void {
    this.refusing(() => {
      requireAgreement(position);
      this.settle(position, []);
      if (this.figure.live) return;
      clearTimeout(this.addressTimer);
      const wait = this.addressDue - performance.now();
      if (wait > 0) this.addressTimer = setTimeout(() => this.writeAddress(), wait);
      else this.writeAddress();
    });
  }

  private refusing(change: () => void): void {
    try {
      change();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.notes = [`${error.message} Nothing was changed.`];
      this.showControls();
      this.redraw();
    }
  }

  private choose(name: Name, text: string): void {
    this.refusing(() => {
      const { pinned, challenge } = this.position;
      const settings = { ...this.position.settings, [name]: valueOf(name, text) };
      this.go({ settings, pinned: pinned && { ...pinned, ...pick(settings, SHARED) }, challenge });
    });
  }

  private togglePin(): void {
    const { settings, pinned } = this.position;
    this.go({ ...this.position, pinned: pinned ? undefined : settings });
  }

  private writeAddress(): string {
    this.addressDue = performance.now() + ADDRESS_MS;
    history.replaceState(null, "", `?${addressOf(this.position)}`);
    this.shownAddress = pageQuery();
    return location.href;
  }

  private restart(): void {
    const { settings, pinned } = this.position;
    this.trainer.start(pinned ? [settings, pinned] : [settings]);
    this.showBar();
  }

  /** The next step at which to pause, or 0. */
  private nextPause(): number {
    const { settings, challenge } = this.position;
    const [report] = this.trainer.reports;
    const open = challenge && judge(challenge, report).outcome === "open";
    const ahead = [settings.steps, open ? challenge.steps : 0].filter(
      (step) => step > this.trainer.step,
    );
    return ahead.length ? Math.min(...ahead) : 0;
  }

  private toggle(): void {
    const { trainer, position } = this;
    const open =
      position.challenge && judge(position.challenge, trainer.reports[0]).outcome === "open";
    if (trainer.running) trainer.halt("pause");
    else
      trainer.train({ until: this.nextPause() || MOST_STEPS, goal: open ? PASS_MARK : undefined });
    this.showBar();
  }

  private script(): string {
    const { settings } = this.position;
    return torchScript(settings, this.trainer.reports[0]?.step || settings.steps || SCRIPT_STEPS);
  }

  private copier(label: string, text: () => string): HTMLButtonElement {
    const node = button(label, async () => {
      const copied = text();
      try {
        await navigator.clipboard.writeText(copied);
        setText(node, "Copied");
        setTimeout(() => setText(node, label), 1500);
      } catch {
        const isCode = label === "Copy code";
        this.codeFold.open ||= isCode;
        this.notes = [
          `The browser would not copy it. ${isCode ? "Select it under “PyTorch code”." : copied}`,
        ];
        this.redraw();
      }
    });
    return node;
  }

  private showControls(): void {
    const { settings, challenge } = this.position;
    const names = NAMES[settings.mode];
    const inView = challenge?.free ?? names.slice(0, MAIN[settings.mode]);
    for (const [box, own] of [
      [this.main, inView],
      [this.more, names.filter((name) => !inView.includes(name))],
    ] as const) {
      const nodes = own.map((name) => (this.controls.get(name) as Control).node);
      // Moving a slider that is being dragged would end the drag.
      if (nodes.length !== box.children.length || nodes.some((node, i) => node !== box.children[i]))
        box.replaceChildren(...nodes);
    }
    for (const name of names) {
      const allowed = !challenge || [...challenge.free, "seed", "steps"].includes(name);
      this.controls
        .get(name)
        ?.show(settings[name], allowed && (name !== "forget_bias" || isGated(settings)));
    }
    this.chooser.show(this.position);
    setText(this.pin, this.position.pinned ? "Unpin" : "Pin");
  }

  private showBar(): void {
    const { trainer } = this;
    const { reports, step } = trainer;
    const overflowed = reports.length > 0 && reports.every(({ failure }) => failure);
    setText(this.train, trainer.running ? "Pause" : "Train");
    this.train.disabled = this.step.disabled =
      Boolean(trainer.error) || overflowed || step >= MOST_STEPS;
    this.save.disabled = !reports.length;
    setText(this.status, `Update ${count(step)}${step >= MOST_STEPS ? ", the last" : ""}`);
    setText(this.notice, [...this.notes, trainer.error].join(" ").trim());
    showState(this.figure.root, trainer);
  }

  private draw(): void {
    const { trainer, theory } = this;
    const { settings, pinned, challenge } = this.position;
    const [report, rival] = trainer.reports;
    const entries = [
      { name: pinned ? "yours" : "measured", settings, report, theory },
      ...(pinned ? [{ name: "pinned", settings: pinned, report: rival }] : []),
    ];
    this.figure.root.classList.toggle("lab-racing", Boolean(pinned));
    this.figure.root.classList.toggle("lab-challenge", Boolean(challenge));
    this.showBar();
    this.chooser.judge(report);
    this.display.show(
      entries,
      settings.steps || (challenge?.steps ?? 0),
      trainer.running,
      waitingWords(trainer),
    );
    if (this.codeFold.open) setText(this.code, this.script());
  }
}

function download(file: Blob): void {
  const href = URL.createObjectURL(file);
  Object.assign(element("a"), { href, download: "run.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
