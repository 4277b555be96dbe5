// Elements, made so that whatever a reader typed stays text.

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  className = "",
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export function button(label: string, onclick: () => void, className = ""): HTMLButtonElement {
  return Object.assign(element("button", className, label), { type: "button", onclick });
}

export function withRole<E extends HTMLElement>(node: E, role: string, label = ""): E {
  node.setAttribute("role", role);
  if (label) node.setAttribute("aria-label", label);
  return node;
}

export function fold(title: string, ...children: (Node | string)[]): HTMLDetailsElement {
  return element("details", "", element("summary", "", title), ...children);
}

/** Leaves a node alone if nothing changes, so that a selection or a click in it survives. */
export function setText(node: Node, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}

export function press(node: HTMLElement, pressed: boolean): void {
  node.setAttribute("aria-pressed", String(pressed));
}

/** Return a function that asks for `draw` before the next paint. A new width asks too. */
export function painter(root: HTMLElement, draw: () => void): () => void {
  let [asked, width] = [false, 0];
  const ask = () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width !== width) ask();
    width = contentRect.width;
  }).observe(root);
  return ask;
}
