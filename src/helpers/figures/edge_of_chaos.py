"""Figures for the page on the edge of chaos."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from helpers.feedforward.flow import Flow
from helpers.figures import colors
from helpers.figures.axis import Axis
from helpers.figures.layers import (
    ACCURACY,
    bundle,
    by_layer,
    delta_panel,
    layer_panel,
    named_runs,
    over_seeds,
    staircase,
)
from helpers.figures.marks import (
    Mark,
    dots,
    heatmap,
    hline,
    label,
    line,
    theory_line,
    vline,
)
from helpers.figures.panel import Panel
from helpers.numerics import Floats

_S_AXIS = Axis(
    "Weights, s",
    -1.2,
    3.2,
    ticks={-1: "0.5", 0: "1", 1: "2", 2: "4", 3: "8"},
    scale="log2",
)
_BIAS_AXIS = Axis("Bias variance", -0.025, 0.325)


def loop_panels(points: Floats, log10_lengths: Floats, layer: int) -> list[Panel]:
    """A loop's `points` (inputs, 2) at one layer, and its length (seeds, layers)."""
    unit = [Axis(f"Output of unit {n}", -1.05, 1.05) for n in (1, 2)]
    loop = [
        line(points[:, 0], points[:, 1], color=colors.SIGNAL, width=1.5),
        dots(points[:1, 0], points[:1, 1], color=colors.SIGNAL, size=6),
    ]
    layers = np.arange(1, log10_lengths.shape[1] + 1)
    name = f"measured, {len(log10_lengths)} seeds"
    length = [
        hline(0),
        vline(layer, color=colors.ACCENT),
        *over_seeds(layers, log10_lengths, color=colors.SIGNAL, name=name),
    ]
    return [
        Panel(f"The loop at layer {layer}", unit[0], unit[1], loop),
        Panel(
            "Its length, over all units",
            Axis("Layer", 1, layers[-1]),
            Axis("Relative to layer 1", -4, 2, powers=True),
            length,
        ),
    ]


def variance_panels(
    q: Floats, next_q: Floats, orbit: Floats, measured: Floats
) -> list[Panel]:
    """The map with a staircase along `orbit`, and measured q (seeds, layers)."""
    steps = [
        line([0, 4], [0, 4], color=colors.MUTED, width=1, name="no change"),
        theory_line(q, next_q, "the map"),
        staircase(orbit),
        dots(orbit[-1:], orbit[-1:], color=colors.ACCENT, size=9, name="last layer"),
    ]
    sizes = by_layer(measured, orbit[None], color=colors.SIGNAL)
    return [
        Panel("From layer to layer", Axis("q", 0, 4), Axis("Next q", 0, 4), steps),
        Panel("In a network", Axis("Layer", 1, len(orbit)), Axis("q", 0, 4), sizes),
    ]


def _edge(biases: Floats, critical: Floats) -> Mark:
    return theory_line(np.log2(critical), biases, "the edge, χ = 1")


def phase_panel(
    s: Sequence[float],
    biases: Sequence[float],
    gains: Floats,
    edge: tuple[Floats, Floats],
    here: tuple[float, float] | None = None,
) -> Panel:
    """Measured `gains` (biases, s) under the theory's `edge` (biases, critical s)."""
    powers = np.log2(s)
    whole = range(math.ceil(powers[0] - 0.01), math.floor(powers[-1] + 0.01) + 1)
    x = Axis(
        "Weights, s",
        *_outer_edges(powers),
        ticks={p: f"{2.0**p:g}" for p in whole},
        scale="log2",
    )
    marks = [
        heatmap(
            powers,
            biases,
            gains,
            colors=(colors.GRADIENT, colors.PAPER, colors.BAD),
            low=0.6,
            high=1.4,
            title="measured gain",
        ),
        _edge(*edge),
    ]
    top = np.interp(biases[-1], *edge)
    if powers[0] + 0.5 < np.log2(top) < powers[-1] - 0.5:
        for word, side, shift in ("order", "right", -0.3), ("chaos", "left", 0.3):
            marks.append(label(np.log2(top) + shift, biases[-1], word, anchor=side))
    if here:
        marks.append(dots([np.log2(here[0])], [here[1]], color=colors.ACCENT, size=13))
    return Panel(
        "The phase diagram", x, Axis("Bias variance", *_outer_edges(biases)), marks
    )


def _outer_edges(centres: ArrayLike) -> tuple[float, float]:
    """Where a row of tiles begins and ends."""
    tiles = np.asarray(centres)
    half = np.diff(tiles) / 2 if len(tiles) > 1 else [0.5]
    return tiles[0] - half[0], tiles[-1] + half[-1]


def gradient_panel(flow: Flow, theory: Flow, reach: float) -> Panel:
    return delta_panel("The gradient", flow.log10_delta, theory.log10_delta, reach)


def correlation_panel(
    measured: Mapping[float, Floats], theory: Mapping[float, Floats]
) -> Panel:
    """Correlations (seeds, layers) from each start, with the map's iterates on top."""
    layers = np.arange(1, max(map(len, theory.values())) + 1)
    runs = {f"starting at {start:g}": found for start, found in measured.items()}
    marks = named_runs(runs, (colors.SIGNAL, colors.WEIGHT_GRADIENT), layers)
    marks += [theory_line(layers, expected) for expected in theory.values()]
    across = Axis("Layer", 1, layers[-1])
    return Panel(
        "Two pairs of inputs", across, Axis("Correlation c", -0.2, 1.02), marks
    )


def depth_scale_panel(s: Floats, scales: Floats, here: float) -> Panel:
    marks = [
        vline(np.log2(here), color=colors.ACCENT),
        theory_line(np.log2(s), np.log10(scales)),
    ]
    return Panel("The depth scale", _S_AXIS, Axis("ξ", -0.2, 2.4, powers=True), marks)


def trainable_panels(
    s: Sequence[float],
    biases: Sequence[float],
    accuracy: Floats,
    edge: tuple[Floats, Floats],
) -> list[Panel]:
    """Final `accuracy` (biases, s, seeds), on the phase diagram and as curves."""
    places, mean = np.log2(s), accuracy.mean(axis=2)
    x, y = np.meshgrid(places, biases)
    learns = mean > 0.5
    plane = [
        _edge(*edge),
        dots(x[learns], y[learns], color=colors.SIGNAL, size=15, name="over 50%"),
        dots(
            x[~learns], y[~learns], color=colors.MUTED, symbol="x", name="50% or less"
        ),
    ]
    runs = {f"Var(b) = {b:g}": a.T for b, a in zip(biases, accuracy, strict=True)}
    curves = named_runs(runs, colors.SERIES[1:], places)
    return [
        Panel("Which networks learn", _S_AXIS, _BIAS_AXIS, plane),
        Panel("How well", _S_AXIS, ACCURACY, curves),
    ]


def each_input_panel(log10_sizes: Floats, theory: Flow) -> Panel:
    """The size of z (layers, inputs), with a thin line for each input."""
    layers = np.arange(1, len(log10_sizes) + 1)
    marks = [bundle(layers, log10_sizes, color=colors.SIGNAL, name="one input")]
    marks.append(theory_line(layers, theory.log10_preactivation[0]))
    return layer_panel("The size of z, in one network", marks, len(layers), -10, 3)
