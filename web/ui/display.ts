// What the lab shows of its networks: their pictures, three plots behind tabs, and a caption.

import type { Theory } from "../engine/theory.ts";
import { accuracyOf, caption, describeGradient, underflows } from "./caption.ts";
import * as charts from "./charts.ts";
import { button, element, press, setText, withRole } from "./dom.ts";
import { Picture, pictureLegend } from "./picture.ts";
import { type Chart, Plot } from "./plot.ts";
import { nameOf, percent } from "./text.ts";

type Tab = [title: string, chart: (entries: charts.Entry[], steps: number) => Chart];

/** A wide screen shows a chart of each pair, and a narrow one only the last chosen. */
const PAIRS: Tab[][] = [
  [
    ["Gradient", charts.gradientChart],
    ["History", charts.historyChart],
  ],
  [
    ["Moved", charts.movedChart],
    ["Signal", charts.signalChart],
  ],
  [
    ["Accuracy", charts.accuracyChart],
    ["Loss", charts.lossChart],
  ],
];

export class Display {
  private readonly pictures: Picture[];
  private readonly plots = PAIRS.map(() => new Plot());
  private readonly chosen = PAIRS.map(() => 0);
  private front = 0;
  private readonly tabs: HTMLButtonElement[][];
  private readonly words = element("span");
  private readonly link = element("a", "", "Read why");
  private readonly caption = withRole(
    element("p", "lab-caption", this.words, " ", this.link),
    "status",
  );
  private readonly rival = element("p", "lab-rival");
  readonly nodes: HTMLElement[];

  /** In Jupyter, `live`, the book's pages are notebooks. */
  constructor(
    mean: number[],
    private readonly live: boolean,
    redraw: () => void,
  ) {
    this.pictures = [new Picture(mean), new Picture(mean)];
    this.tabs = PAIRS.map((pair, slot) =>
      pair.map(([title], index) =>
        button(title, () => {
          [this.front, this.chosen[slot]] = [slot, index];
          redraw();
        }),
      ),
    );
    if (live) this.link.target = "_blank";
    this.nodes = [
      element("div", "lab-pictures", ...this.pictures.map(({ node }) => node), pictureLegend()),
      element("div", "lab-tabs", ...this.tabs.map((pair) => element("div", "", ...pair))),
      element("div", "lab-plots", ...this.plots.map(({ node }) => node)),
      this.caption,
      this.rival,
    ];
  }

  /** `steps` is where training will pause, or 0. `waiting` stands in for a missing reading. */
  show(entries: charts.Entry[], steps: number, running: boolean, waiting: string): void {
    const [own, pinned] = entries;
    this.pictures[1].node.hidden = !pinned;
    const lost = entries.some(({ report }) =>
      report?.reading.gradient.some((_, layer) => underflows(report.reading, layer)),
    );
    this.nodes[0].classList.toggle("lab-lost", lost);
    this.plots.forEach(({ node }, slot) => {
      for (const part of [node, this.tabs[slot][0].parentElement])
        part?.classList.toggle("lab-front", slot === this.front);
      this.tabs[slot].forEach((tab, index) => press(tab, index === this.chosen[slot]));
    });
    const names = entries.map(({ settings }, i) => nameOf(settings, entries[1 - i]?.settings));
    entries.forEach(({ settings, report }, i) => {
      const score = report ? `${percent(accuracyOf(report))} right · ` : "";
      this.pictures[i].show(
        `${i ? "Pinned: " : ""}${score}${names[i]}`,
        settings,
        report?.reading,
        waiting,
      );
    });
    this.plots.forEach((plot, slot) => {
      const [title, chart] = PAIRS[slot][this.chosen[slot]];
      plot.show(title, chart(entries, steps));
    });

    const { text, section } = own.report
      ? caption(own.settings, own.report, own.theory as Theory)
      : { text: waiting, section: "" };
    // A screen reader hears the caption when training rests, not ten times a second.
    this.caption.setAttribute("aria-live", running ? "off" : "polite");
    setText(this.words, `${names[0]}. ${text}`);
    this.link.hidden = !section;
    this.link.href = `../${this.live ? section : section.replace(/\.\w+#/, ".html#")}`;
    const rival =
      pinned?.report &&
      (pinned.report.failure || describeGradient(pinned.settings, pinned.report.reading));
    setText(this.rival, pinned ? `Pinned: ${names[1]}. ${rival ?? ""}` : "");
  }
}
