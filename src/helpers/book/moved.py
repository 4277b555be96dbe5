"""Keep the API page's released anchors for names that it now lists in another package."""

from docutils import nodes
from sphinx.application import Sphinx

_NOW, _RELEASED = "helpers.sequence", "helpers.highways"


def _add_anchors(_app: Sphinx, doctree: nodes.document, _page: str) -> None:
    for node in doctree.findall(nodes.Element):
        node["ids"] += [
            name.replace(_NOW, _RELEASED) for name in node["ids"] if _NOW in name
        ]


def connect(app: Sphinx) -> None:
    app.connect("doctree-resolved", _add_anchors)
