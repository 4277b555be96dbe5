"""Show what a panel would hide: curves that leave its axes, or lie under one another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from helpers.figures.axis import Axis
from helpers.figures.marks import Mark, edge_label

# In lengths of the axis: how far out counts, where a label sits, and how near two may be.
_TOLERANCE, _INSET, _APART = 0.005, 0.05, 0.3
_ARROWS = {"x": "◀▶", "y": "▼▲"}


def _shares(values: np.ma.MaskedArray, axis: Axis) -> np.ndarray:
    """0 at the axis's first end and 1 at its last. A gap is NaN."""
    return (values.filled(np.nan) - axis.low) / (axis.high - axis.low)


def edge_marks(marks: Sequence[Mark], x: Axis, y: Axis) -> list[Mark]:
    """Label the places where data leaves the panel with the farthest value that it reaches."""
    axes = {"x": x, "y": y}
    exits: list[tuple[bool, float, str, int, float, float]] = []
    for trace in (mark.trace for mark in marks if mark.is_data):
        shares = {letter: _shares(trace[letter], axis) for letter, axis in axes.items()}
        for letter, other in ("yx", "xy"):
            for end in (0, 1):
                beyond = np.nan_to_num(
                    shares[letter] - 1 if end else -shares[letter], nan=-1
                )
                if not beyond.size or beyond.max() <= _TOLERANCE:
                    continue
                farthest, outside = beyond.argmax(), np.flatnonzero(beyond > _TOLERANCE)
                # The point that is least far out is next to where the curve crosses.
                along = shares[other][outside[beyond[outside].argmin()]]
                is_theory = trace.get("line", {}).get("dash", "solid") != "solid"
                place = float(np.clip(along, 3 * _INSET, 1 - 3 * _INSET))
                exits.append(
                    (
                        is_theory,
                        -beyond[farthest],
                        letter,
                        end,
                        place,
                        trace[letter][farthest],
                    )
                )
    labels, taken = [], list[tuple[str, int, float]]()
    for _, _, letter, end, place, value in sorted(exits):
        if any(
            (letter, end) == (a, b) and abs(place - c) < _APART for a, b, c in taken
        ):
            continue
        taken.append((letter, end, place))
        inset = _INSET if letter == "y" else 2 * _INSET
        at = {"x": place, "y": place, letter: 1 - inset if end else inset}
        point = [
            axis.low + at[name] * (axis.high - axis.low) for name, axis in axes.items()
        ]
        labels.append((*point, f"{_ARROWS[letter][end]} {axes[letter].number(value)}"))
    return [edge_label(*zip(*labels, strict=True))] if labels else []


def show_hidden(marks: Sequence[Mark], y: Axis) -> list[Mark]:
    """Widen each named curve that a later one covers for half its length, so that it shows."""
    shown = list(marks)
    curves = [
        i
        for i, mark in enumerate(marks)
        if mark.legend and mark.legend[0]["kind"] == "line"
    ]
    for rank, index in reversed(list(enumerate(curves))):
        under = marks[index].trace
        covering = [
            over["line"]["width"]
            for over in (shown[later].trace for later in curves[rank + 1 :])
            if over["name"] != under["name"]
            and np.array_equal(over["x"], under["x"])
            and len(under["x"])
            and np.mean(
                abs(_shares(over["y"], y) - _shares(under["y"], y)) < _TOLERANCE
            )
            >= 0.5
        ]
        if covering and (width := min(max(covering) + 2.5, 9)) > under["line"]["width"]:
            wider = {**under, "line": {**under["line"], "width": width}}
            shown[index] = replace(marks[index], trace=wider)
    return shown
