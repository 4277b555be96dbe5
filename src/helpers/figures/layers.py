"""The book's recurring picture: a size per layer, over seeds, with theory on top."""

import numpy as np
from numpy.typing import ArrayLike

from helpers.figures import colors
from helpers.figures.marks import Mark, band, hline, line, theory_line
from helpers.figures.panel import Axis, Panel
from helpers.figures.text import power_of_ten
from helpers.numerics import Floats

# Within a factor of ten from end to end, one learning rate suits every layer.
_LEVEL_DECADES = 1

ACCURACY = Axis(
    "Held-out accuracy", 0, 1.02, ticks={0.1: "10%", 0.5: "50%", 0.9: "90%"}
)


def over_seeds(
    x: ArrayLike, runs: ArrayLike, *, color: str = colors.GRADIENT, name: str = ""
) -> list[Mark]:
    """The mean of `runs` (seeds, points), in a band from the lowest to the highest."""
    values = np.asarray(runs)
    return [
        band(x, values.min(axis=0), values.max(axis=0), color=color),
        line(x, values.mean(axis=0), color=color, name=name),
    ]


def by_layer(
    measured: Floats,
    theory: Floats | None = None,
    *,
    color: str = colors.GRADIENT,
) -> list[Mark]:
    """Marks for a (seeds, depth) array of a Flow, and for its (1, depth) prediction."""
    seeds, depth = measured.shape
    layers = np.arange(1, depth + 1)
    marks = over_seeds(layers, measured, color=color, name=f"measured, {seeds} seeds")
    if theory is not None:
        marks.append(theory_line(layers, theory[0]))
    return marks


def describe_gradient(log10_delta: Floats) -> str:
    """Say what a (seeds, depth) gradient does on its way from the last layer to the first."""
    decades = float((log10_delta[:, 0] - log10_delta[:, -1]).mean())
    gain = 10 ** (decades / (log10_delta.shape[1] - 1))
    if abs(decades) <= _LEVEL_DECADES:
        verdict = "Level"
    else:
        verdict = "Vanishing" if decades < 0 else "Exploding"
    return (
        f"{verdict}, at ×{gain:.2f} per layer: the first layer gets "
        f"{power_of_ten(decades)} times the last one's gradient."
    )


def layer_panel(
    title: str, marks: list[Mark], depth: int, low: float, high: float
) -> Panel:
    """A panel of sizes from 10**low to 10**high, over `depth` layers."""
    size = Axis("Size (RMS)", low, high, powers=True)
    return Panel(title, Axis("Layer", 1, depth), size, [hline(0), *marks])
