// Famous failures and their cures. The first four of each mode are buttons.

import { DEFAULTS, type Mode, type Settings } from "../engine/settings.ts";

function complete(mode: Mode, presets: Record<string, Partial<Settings>>): [string, Settings][] {
  return Object.entries(presets).map(([title, own]) => [title, { ...DEFAULTS[mode], ...own }]);
}

export const PRESETS = {
  depth: complete("depth", {
    "Xavier with ReLU": {},
    "Sigmoid stack": { activation: "sigmoid" },
    "Cure: tanh": { activation: "tanh" },
    "Cure: pre-LN": { init: "torch_default", norm: "pre_ln", skip: "unscaled" },
    "Default weights": { init: "torch_default" },
    "Weights from randn": { activation: "tanh", init: "normal" },
    "Deep batch norm": { init: "he", norm: "batch" },
    "Bare skip connections": { init: "he", skip: "unscaled" },
    "Cure: He": { init: "he" },
  }),
  time: complete("time", {
    "Plain RNN": {},
    "Fresh LSTM": { cell: "lstm" },
    "Cure: rotate": { cell: "orthogonal" },
    "Cure: open the gate": { cell: "lstm", forget_bias: 5 },
    "Fresh GRU": { cell: "gru" },
    "Chaotic RNN": { scale: 6 },
  }),
};
