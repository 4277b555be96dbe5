"""A panel as a figure of plotly's own, which carries its title and legend itself."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from helpers.figures import colors
from helpers.figures.marks import Spec, plain

_SQUARE, _FOR_TITLE_AND_LEGEND = 460, 100


def plotly_figure(panel: Spec, legends: Sequence[Sequence[Spec]]) -> go.Figure:
    """`legends` holds the entries of each of the panel's traces."""
    figure, names = go.Figure(panel["data"], panel["layout"]), set()
    for trace, legend in zip(figure.data, legends, strict=True):
        if trace.type == "heatmap":
            _explain_colours(figure, trace, legend)
        else:
            first = bool(legend) and trace.name not in names
            trace.update(showlegend=first, legendgroup=trace.name)
            names.add(trace.name)
    figure.update_xaxes(fixedrange=False).update_yaxes(fixedrange=False)
    return figure.update_layout(
        title=plain(panel["title"]),
        template="none",
        showlegend=True,
        legend={"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"},
        margin={"t": 50, "b": 100},
        height=(panel["height"] or _SQUARE) + _FOR_TITLE_AND_LEGEND,
        width=None if panel["height"] else _SQUARE + 60,
        font={"family": "sans-serif"},
        paper_bgcolor=colors.PAPER,
    )


def _explain_colours(figure: go.Figure, heatmap: Any, legend: Sequence[Spec]) -> None:
    for entry in legend:
        name = plain(entry["name"])
        if entry["kind"] == "scale":
            ends = {
                "tickvals": [heatmap.zmin, heatmap.zmax],
                "ticktext": [*map(plain, entry["ends"])],
            }
            heatmap.update(showscale=True, colorbar={"title": name, **ends})
        else:
            swatch = {"color": entry["color"], "symbol": "square"}
            figure.add_scatter(
                x=[None], y=[None], name=name, mode="markers", marker=swatch
            )
