"""One plot: two fixed axes and the marks between them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from helpers.figures import colors
from helpers.figures.embedding import embedded
from helpers.figures.marks import Mark, Spec, plain
from helpers.figures.text import superscript
from helpers.runtime import building

if TYPE_CHECKING:
    import plotly.graph_objects as go

_POWER_STEPS = (1, 2, 3, 4, 5, 10, 15, 20, 25, 50, 100, 200, 250, 500, 1000)
_MOST_TICK_GAPS = 6
# Finer than any screen, and a third of the size of full precision.
_STEPS_PER_AXIS = 2000


@dataclass(frozen=True)
class Axis:
    """An axis that stays at `low` to `high`, whatever is drawn.

    With `powers`, the range and the data are base-10 logarithms and the ticks read
    10⁻⁸. `ticks` maps positions to labels of your own.
    """

    title: str
    low: float
    high: float
    powers: bool = False
    ticks: Mapping[float, str] | None = None

    def __post_init__(self) -> None:
        if not math.isfinite(self.high - self.low) or self.low == self.high:
            raise ValueError(
                f"axis {self.title!r} needs two different, finite ends, "
                f"got {self.low} and {self.high}"
            )

    @property
    def _decimals(self) -> int:
        return math.ceil(math.log10(_STEPS_PER_AXIS / abs(self.high - self.low)))

    def _power_ticks(self) -> dict[float, str]:
        low, high = sorted((self.low, self.high))
        least = (high - low) / _MOST_TICK_GAPS
        step = next((s for s in _POWER_STEPS if s >= least), math.ceil(least))
        powers = range(math.ceil(low / step) * step, math.floor(high) + 1, step)
        return {p: {0: "1", 1: "10"}.get(p, f"10{superscript(p)}") for p in powers}

    def _hover(self, letter: str) -> str:
        if self.powers:
            return f"10<sup>%{{{letter}:.1f}}</sup>"
        return f"%{{{letter}:.4~g}}"

    def _layout(self) -> Spec:
        layout = {
            "title": {"text": plain(self.title), "standoff": 6, "font": {"size": 13}},
            "range": [float(self.low), float(self.high)],
            "type": "linear",
            # Zooming would hijack scrolling on a phone, and move what must hold still.
            "fixedrange": True,
            "zeroline": False,
            "showline": True,
            "linecolor": colors.MUTED,
            "gridcolor": colors.GRID,
            "ticks": "outside",
            "ticklen": 3,
            "tickcolor": colors.MUTED,
        }
        ticks = self.ticks or (self._power_ticks() if self.powers else None)
        if ticks:
            layout["tickvals"] = [float(place) for place in ticks]
            layout["ticktext"] = [plain(str(text)) for text in ticks.values()]
        return layout


@dataclass(frozen=True, eq=False)
class Panel:
    """A titled plot. Panels sit two to a row, unless `wide` or on a phone.

    `height` is in pixels; a `square` panel is as high as it is wide. A panel that ends
    a cell draws itself.
    """

    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    square: bool = False
    height: int = 300
    wide: bool = False

    def _trace(self, trace: Spec) -> Spec:
        finished = dict(trace)
        for letter, axis in (("x", self.x), ("y", self.y)):
            # Rounding would make a heatmap's cells uneven.
            decimals = axis._decimals + (3 if "z" in trace else 0)
            finished[letter] = (
                trace[letter].round(decimals).tolist()
                if letter in trace
                else [float(axis.low), float(axis.high)]
            )
        if "hoverinfo" not in trace:
            place = f"{self.x._hover('x')}, {self.y._hover('y')}"
            finished["hovertemplate"] = f"{place}<extra>%{{fullData.name}}</extra>"
            if not trace["name"]:
                finished["hovertemplate"] = f"{place}<extra></extra>"
        return finished

    @property
    def _stacked(self) -> list[Mark]:
        return sorted(self.marks, key=lambda mark: mark.on_top)

    @cached_property
    def spec(self) -> Spec:
        """The panel as plain data for the browser."""
        marks = self._stacked
        legend = {entry["name"]: entry for mark in marks for entry in mark.legend}
        longest_tick = max(map(len, (self.y.ticks or {0: ""}).values()))
        return {
            "title": self.title,
            "wide": self.wide,
            "height": None if self.square else self.height,
            "legend": list(legend.values()),
            "data": [self._trace(mark.trace) for mark in marks],
            "layout": {
                "xaxis": self.x._layout(),
                "yaxis": self.y._layout(),
                "margin": {
                    "l": max(60, 30 + 7 * longest_tick),
                    "r": 14,
                    "t": 8,
                    "b": 46,
                },
                "font": {"color": colors.THEORY, "size": 12, "family": "inherit"},
                "barmode": "overlay",
                "showlegend": False,
                "paper_bgcolor": "rgba(0,0,0,0)",
                "plot_bgcolor": "rgba(0,0,0,0)",
            },
        }

    @property
    def description(self) -> str:
        """What is plotted, for a reader who cannot see it."""
        return f"{self.title}: {self.y.title} against {self.x.title}."

    def to_plotly(self) -> "go.Figure":
        """Return a plotly figure with this title and legend, to zoom, restyle or save."""
        from helpers.figures.export import plotly_figure  # plotly is slow to import

        return plotly_figure(self.spec, [mark.legend for mark in self._stacked])

    def _repr_mimebundle_(self, **_options: object) -> Any:
        if building():
            frame = {"panels": [self.spec], "caption": "", "code": ""}
            return {"text/html": embedded(frame, self.description)}
        return self.to_plotly()._repr_mimebundle_()

    def __repr__(self) -> str:
        return f"<Panel: {self.title}>"


def plot(
    title: str,
    marks: Sequence[Mark],
    x: str | Axis,
    y: str | Axis,
    *,
    powers: bool = False,
) -> Panel:
    """Return a panel whose axes fit `marks`. With `powers`, their y are base-10 logarithms.

    Give an axis by its title, or as an `Axis` to hold it still.
    """

    def fitted(axis: str | Axis, letter: str, margin: float, powers: bool) -> Axis:
        if isinstance(axis, Axis):
            return axis
        parts = [m.trace[letter].compressed() for m in marks if letter in m.trace]
        values = np.concatenate([[], *parts])
        low, high = (values.min(), values.max()) if values.size else (0, 0)
        if powers:  # whole powers of ten, so that there are ticks to read
            low, high = math.floor(low), math.ceil(high)
        room = margin * (high - low) if high > low else 1
        return Axis(axis, low - room, high + room, powers)

    return Panel(
        title, fitted(x, "x", 0.02, False), fitted(y, "y", 0.06, powers), marks
    )
