"""Turn numbers into plots that share one theme.

The other modules here, named after pages, lay out one page's figures and change with it.
"""

from helpers.figures import colors
from helpers.figures.axis import Axis
from helpers.figures.marks import (
    band,
    bars,
    dots,
    heatmap,
    hline,
    label,
    line,
    region,
    vline,
)
from helpers.figures.panel import Panel, plot
from helpers.figures.text import power_of_ten, table

__all__ = [
    "Axis",
    "Panel",
    "band",
    "bars",
    "colors",
    "dots",
    "heatmap",
    "hline",
    "label",
    "line",
    "plot",
    "power_of_ten",
    "region",
    "table",
    "vline",
]
