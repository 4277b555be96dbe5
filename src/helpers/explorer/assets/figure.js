// A frame on screen: panels, caption, code and a pinned frame. Both back ends use it.

import { element, PanelView, withGhost } from "./panel.js";

export function button(text, onClick, className = "") {
  const node = element("button", `vg-button ${className}`, text);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

export function copyButton(label, getText) {
  const node = button(label, async () => {
    try {
      await navigator.clipboard.writeText(getText());
      node.textContent = "Copied";
    } catch {
      node.textContent = "The browser refused to copy";
    }
    setTimeout(() => (node.textContent = label), 2000);
  });
  return node;
}

export class FigureView {
  // `onPin` hears of each press of the pin button; without it there is no such button.
  constructor(root, palette, description, onPin) {
    this.palette = palette;
    this.root = root;
    this.views = [];
    this.awake = false;
    this.panels = element("div", "vg-panels");
    this.panels.setAttribute("role", "img");
    this.panels.setAttribute("aria-label", description);
    this.caption = element("p", "vg-caption");
    this.caption.setAttribute("aria-live", "polite");
    this.pinnedCaption = element("p", "vg-pinned");
    this.tools = element("div", "vg-tools");
    if (onPin) this.tools.append((this.pinButton = button("", onPin, "vg-pin")));
    this.code = element("pre");
    this.code.tabIndex = 0;
    this.codeBox = element("div", "vg-code");
    this.codeBox.append(copyButton("Copy code", () => this.frame.code), this.code);
    const words = element("details", "vg-words");
    words.append(element("summary", "", "This figure in words"), element("p", "", description));
    root.append(this.panels, this.caption, this.pinnedCaption, this.tools, this.codeBox, words);

    this.resizes = new ResizeObserver(() => requestAnimationFrame(() => this.draw()));
    this.resizes.observe(this.panels);
    this.themes = new MutationObserver(() => this.isDark() !== this.dark && this.show(this.frame));
    for (const host of [document.documentElement, document.body]) {
      this.themes.observe(host, { attributes: true });
    }
  }

  // The book, JupyterLab and editors each flag a dark theme in their own way, but all use light text.
  isDark() {
    const [, green] = getComputedStyle(this.root).color.match(/[\d.]+/g) ?? [];
    return green > 140;
  }

  show(frame) {
    this.frame = frame;
    this.dark = this.isDark();
    while (this.views.length > frame.panels.length) this.views.pop().node.remove();
    frame.panels.forEach((panel, index) => {
      if (!this.views[index]) this.panels.append((this.views[index] = new PanelView()).node);
      const pinned = this.pinned?.panels[index];
      const comparable = pinned?.layout.yaxis.title.text === panel.layout.yaxis.title.text;
      const wide = panel.wide || frame.panels.length === 1;
      const shown = withGhost(panel, comparable && pinned, this.palette.muted);
      this.views[index].frame({ ...shown, wide }, this.dark ? this.palette.onDark : {});
    });
    this.caption.textContent = frame.caption;
    this.pinnedCaption.textContent = this.pinned ? `Pinned, in grey: ${this.pinned.caption}` : "";
    if (this.pinButton) this.pinButton.textContent = this.pinned ? "Unpin" : "Pin this curve";
    this.code.textContent = frame.code;
    this.codeBox.hidden = !frame.code;
    this.draw();
  }

  wake() {
    this.awake = true;
    this.show(this.frame);
  }

  draw() {
    if (!this.awake) return;
    // Measuring between two draws would make the browser lay out the page each time.
    for (const view of this.views) view.measure();
    for (const view of this.views) view.draw();
    this.root.dataset.drawn = "";
  }

  close() {
    this.resizes.disconnect();
    this.themes.disconnect();
  }
}
