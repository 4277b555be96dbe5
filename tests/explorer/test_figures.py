import numpy as np
import plotly.graph_objects as go
import pytest

from helpers import figures
from helpers.figures import Axis, Panel, colors, power_of_ten, table


def panel(*marks):
    return Panel("", Axis("x", 0, 1), Axis("y", -12, 4, powers=True), marks).spec


def test_every_mark_is_valid_plotly():
    x = [0, 0.5, 1]
    spec = panel(
        figures.line(x, [1, None, 3], dash=True),
        figures.band(x, [0, 1, None], [2, 3, None]),
        figures.dots(x, x, low=[0, 0, 0], high=[1, 1, 1]),
        figures.bars(x, x),
        figures.heatmap(x, [0, 1], np.eye(2, 3)),
        figures.heatmap(x, [0, 1], np.eye(2, 3), discrete=True),
        figures.hline(1, "level"),
        figures.vline(1, "upright"),
        figures.label(0, 0, "<a href='x'>"),
    )
    figure = go.Figure(spec["data"], spec["layout"])
    assert figure.data[0].y == (1, None, 3)
    assert figure.data[1].y == (0, 1, 3, 2)
    assert figure.layout.yaxis.ticktext[0] == "10⁻¹²"
    assert "<" not in figure.data[-1].text[0]
    assert (figure.data[-3].x, figure.data[-2].y) == ((0, 1), (-12, 4))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_figure_refuses_numbers_that_it_would_silently_drop(bad):
    with pytest.raises(ValueError, match="NaN or infinity"):
        figures.line([0, 1], [None, bad])
    with pytest.raises(ValueError, match="NaN or infinity"):
        figures.heatmap([0], [0], [[bad]])


@pytest.mark.parametrize(
    ("log10_value", "text"),
    [
        (0, "1"),
        (np.log10(0.0234), "0.023"),
        (np.log10(1234), "1,200"),
        (np.log10(3e-8), "3×10⁻⁸"),
        (np.log10(9.8e-8), "10⁻⁷"),
        (-600, "10⁻⁶⁰⁰"),
    ],
)
def test_power_of_ten(log10_value, text):
    assert power_of_ten(log10_value) == text


def test_table_entries_stay_text():
    assert "<i>" not in table(["<i>"], [["<i>"]], "<i>").data


def test_each_colour_stands_out_from_the_page_in_both_themes():
    def luminance(color):
        rgb = np.frombuffer(bytes.fromhex(color[1:]), np.uint8) / 255
        return rgb**2.2 @ [0.2126, 0.7152, 0.0722] + 0.05

    for color in {*colors.SERIES, *colors.ACTIVATION.values()}:
        assert luminance(colors.PAPER) / luminance(color) > 2.5
        dark, page = colors.ON_DARK[color], colors.ON_DARK[colors.PAPER]
        assert luminance(dark) / luminance(page) > 4.5


def test_a_label_names_the_valid_anchors():
    with pytest.raises(ValueError, match=r"left.*right.*got 'top'"):
        figures.label(0, 0, "here", anchor="top")
