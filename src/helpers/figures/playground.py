"""The panels and the caption of the playground."""

import numpy as np

from helpers.figures import colors
from helpers.figures.axis import Axis
from helpers.figures.layers import describe_gain, over_seeds
from helpers.figures.marks import theory_line
from helpers.figures.panel import Panel
from helpers.figures.text import power_of_ten
from helpers.numerics import Floats
from helpers.playground import Outcome, Setting
from helpers.playground.setting import ACTIVATIONS, DEPTHS, INITS

_DECADES = 12
_NORMS = {"batch": "batch norm", "pre_ln": "pre-LN", "post_ln": "post-LN"}


def panels(measured: Outcome, theory: Outcome) -> list[Panel]:
    """The gradient and the signal at every layer, over seeds, with theory on top."""
    layers = np.arange(measured.gradient.shape[1])
    axes = (
        Axis("Layer (0 is the input)", 0, DEPTHS[-1]),
        Axis("Size (RMS)", -_DECADES, _DECADES, powers=True),
    )

    def panel(title: str, color: str, runs: Floats, expected: Floats) -> Panel:
        marks = over_seeds(layers, runs, color=color, name=f"{len(runs)} seeds")
        return Panel(title, *axes, [*marks, theory_line(layers, expected[0])])

    return [
        panel(
            "Gradient, going left", colors.GRADIENT, measured.gradient, theory.gradient
        ),
        panel("Signal, going right", colors.SIGNAL, measured.signal, theory.signal),
    ]


def _name(setting: Setting) -> str:
    scale = "" if setting.scale == 1 else f" × {setting.scale:g}"
    words = [
        ACTIVATIONS[setting.activation],
        INITS[setting.init] + scale,
        _NORMS.get(setting.norm),
        setting.skip != "none" and f"{setting.skip} skips",
        f"{setting.depth} layers",
    ]
    return ", ".join(word for word in words if word)


def caption(setting: Setting, measured: Outcome, theory: Outcome) -> str:
    """Name the network, which a pinned caption must do, and say what happens in it."""
    curves = np.abs([measured.gradient.mean(axis=0), measured.signal.mean(axis=0)])
    change = float(measured.gradient[:, 0].mean())
    return (
        f"{_name(setting)}. {describe_gain(measured.typical_gain, change)} "
        f"(theory says ×{theory.typical_gain:.2f}): the input gets {power_of_ten(change)} "
        "times the output's gradient. "
        f"The output has size {power_of_ten(measured.signal[:, -1].mean())}."
        + (" Part of a curve is off the axis." if curves.max() > _DECADES else "")
    )
