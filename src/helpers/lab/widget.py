"""The lab in Jupyter. The kernel only delivers it: the training is the browser's."""

from collections.abc import Callable
from html import escape
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets

from helpers.lab.assets import styles, widget_script


class LabWidget(anywidget.AnyWidget):
    _esm = widget_script()
    _css = styles()
    spec = traitlets.Dict().tag(sync=True)


def unfolding(label: str, words: str, make: Callable[[], Any]) -> Any:
    """Return a button that gives way to the widget that `make` returns."""
    button = widgets.Button(description=label, layout={"min_width": "11em"})
    text = widgets.HTML(escape(words))
    box = widgets.VBox([widgets.HBox([button, text])])
    button.on_click(lambda _: setattr(box, "children", [text, make()]))
    return box
