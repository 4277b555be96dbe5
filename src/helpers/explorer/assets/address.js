// A position in the page's address: ?activation=relu&depth=50&pin.depth=20
// Names and values, never indices, so that a link outlives a change to the grid.

const PINNED = "pin.";
const letters = (text) => text.toLowerCase().replace(/[\s_-]/g, "");
const quoted = (text) => `“${text.length > 40 ? `${text.slice(0, 40)}…` : text}”`;

// The index that `text` names, or -1. A number between two stops takes the nearer.
function indexOfValue(control, text, notes) {
  if (!control.slider) {
    const among = (names) => names.findIndex((name) => letters(name) === letters(text));
    return among(control.values) >= 0 ? among(control.values) : among(control.labels);
  }
  const number = text.trim() === "" ? NaN : Number(text);
  if (!(number >= Math.min(...control.values) && number <= Math.max(...control.values))) return -1;
  const distances = control.values.map((value) => Math.abs(value - number));
  const index = distances.indexOf(Math.min(...distances));
  if (distances[index] > 1e-3 * Math.abs(number)) {
    notes.push(`${control.label} has no stop at ${number}; showing the nearest, ${control.labels[index]}.`);
  }
  return index;
}

export function readAddress(search, controls, start) {
  const found = { position: null, pinned: null, notes: [] };
  for (const [key, text] of new URLSearchParams(search.replace(/([).,;:!>\]]|%29|%3E|%5D)+$/i, ""))) {
    if (key === "figure") continue;
    const isPinned = key.startsWith(PINNED);
    const name = isPinned ? key.slice(PINNED.length) : key;
    const axis = controls.findIndex((control) => control.name === name);
    if (axis < 0) {
      found.notes.push(`The address mentions ${quoted(key)}, which is not a control here and was ignored.`);
      continue;
    }
    const { label, slider, values } = controls[axis];
    const index = indexOfValue(controls[axis], text, found.notes);
    if (index < 0) {
      const valid = slider ? `${values[0]} to ${values.at(-1)}` : values.join(", ");
      found.notes.push(`The address sets ${label} to ${quoted(text)}, but it takes ${valid}. Showing its default.`);
      continue;
    }
    (found[isPinned ? "pinned" : "position"] ??= [...start])[axis] = index;
  }
  return found;
}

export function addressOf(href, controls, position, pinned, figure = "") {
  const pairs = (indices, prefix) =>
    controls.map((control, axis) => [prefix + control.name, control.values[indices[axis]]]);
  const url = new URL(href);
  url.hash = figure;
  url.search = new URLSearchParams([...(figure ? [["figure", figure]] : []), ...pairs(position, ""), ...(pinned ? pairs(pinned, PINNED) : [])]);
  return url.href;
}
