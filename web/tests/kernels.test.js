import assert from "node:assert/strict";
import { test } from "node:test";
import { initialize, weightVariance } from "../engine/initializers.ts";
import { Random } from "../engine/random.ts";
import { CHOICES } from "../engine/settings.ts";
import { FUNCTIONS } from "../engine/theory.ts";
import { newHeap } from "./support.js";

const heap = newHeap();
const random = new Random(0, 0);
const stored = (values) => {
  const at = heap.zeros(values.length);
  heap.view(at, values.length).set(values);
  return at;
};
const normals = (length) => Array.from({ length }, () => random.normal());

test("a product of any shape is the sum that defines it, and writes nothing else", () => {
  for (let trial = 0; trial < 200; trial++) {
    const [m, n, k] = [13, 35, 9].map((most) => Math.ceil(most * random.uniform()));
    const [a, b, c] = [m * k, k * n, m * n + 1].map(normals);
    const [row, column] = trial % 2 ? [k, 1] : [1, m];
    const [add, at] = [+(trial % 3 === 0), stored(c)];
    heap.kernels.product(at, stored(a), stored(b), m, n, k, row, column, 0.5, add);
    const expected = c.map((before, cell) => {
      const [i, j] = [Math.floor(cell / n), cell % n];
      if (i === m) return before;
      let sum = 0;
      for (let p = 0; p < k; p++) sum += a[i * row + p * column] * b[p * n + j];
      return add * before + 0.5 * sum;
    });
    heap
      .view(at, c.length)
      .forEach((found, i) => assert.ok(Math.abs(found - expected[i]) < 1e-5, `${[m, n, k]}`));
  }
});

test("a transpose of any shape moves every entry", () => {
  for (const [rows, columns] of [
    [1, 1],
    [4, 8],
    [5, 3],
    [12, 7],
    [7, 12],
    [64, 32],
  ]) {
    const values = Array.from({ length: rows * columns }, (_, i) => i);
    const to = heap.zeros(values.length);
    heap.kernels.transpose(to, stored(values), rows, columns);
    assert.deepEqual(
      [...heap.view(to, values.length)],
      values.map((i) => (i % rows) * columns + Math.floor(i / rows)),
    );
  }
});

test("each activation keeps its relative accuracy near zero and in its tails", () => {
  const inputs = [1e-12, 1e-6, 0.01, 0.5, 1, 3, 12, 30].flatMap((z) => [z, -z]).map(Math.fround);
  for (const [name, f] of Object.entries(FUNCTIONS)) {
    const [values, slopes] = [stored(inputs), heap.zeros(inputs.length)];
    heap.kernels[`f_${name}`](values, slopes, inputs.length);
    const floor = name === "gelu" ? 1e-6 : 0;
    inputs.forEach((z, i) =>
      [values, slopes].forEach((at, part) => {
        const [found, expected] = [heap.view(at, inputs.length)[i], f(z)[part]];
        assert.ok(Math.abs(found - expected) <= 2e-6 * Math.abs(expected) + floor, `${name}(${z})`);
      }),
    );
  }
});

test("a size is right where its square is outside float32", () => {
  for (const size of [1e-35, 1, 1e35])
    assert.ok(Math.abs(heap.rms(stored([size, -size, size]), 3) / size - 1) < 1e-6);
});

test("each initializer has its variance, and the orthogonal one has orthogonal columns", () => {
  const [fanIn, fanOut] = [64, 200];
  const at = heap.zeros(fanIn * fanOut);
  for (const init of Object.keys(CHOICES.init)) {
    initialize(heap, random, at, fanIn, fanOut, init, 2);
    const expected = 4 * weightVariance(init, fanIn, fanOut);
    assert.ok(Math.abs(heap.rms(at, fanIn * fanOut) ** 2 - expected) <= 0.05 * expected, init);
  }
  initialize(heap, random, at, fanIn, fanOut, "orthogonal");
  const gram = heap.zeros(fanIn * fanIn);
  heap.kernels.product(gram, at, at, fanIn, fanIn, fanOut, 1, fanIn, 1, 0);
  heap
    .view(gram, fanIn * fanIn)
    .forEach((entry, i) => assert.ok(Math.abs(entry - +(i % (fanIn + 1) === 0)) < 1e-5));
});
