"""Give every figure a lasting anchor, and keep the prose from saying where a panel stands."""

import json
import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

from helpers.book.checks import BookError
from helpers.figures.embedding import OPENING

_NAME = re.compile(r'data-name="(.*?)"')
_DESCRIPTION = re.compile(r'"description":("(?:[^"\\]|\\.)*")')
# On a phone, panels are stacked or are tabs.
_BY_PLACE = re.compile(
    r"\b(?:left|right|top|bottom|last)(?:-hand)? (?:panel|map|plot|curve)s?\b"
    r"|\bOn the (?:left|right)\b"
)


def _name_figures(app: Sphinx, doctree: nodes.document) -> None:
    page = app.env.docname
    # These are the anchors that a Markdown link may name.
    slugs = app.env.metadata[page].setdefault("myst_slugs", {})
    for node in list(doctree.findall(nodes.raw)):
        if not (html := node.astext()).startswith(OPENING):
            continue
        section = node.parent
        while not isinstance(section, nodes.section):
            section = section.parent
        [name] = _NAME.findall(html, endpos=html.index(">"))
        anchor = f"fig-{nodes.make_id(name) or section['ids'][0]}"
        if anchor in slugs:
            raise BookError(f"{page} has two figures #{anchor}; pass explore a name")
        slugs[anchor] = (node.line, anchor, section[0].astext())
        node[:] = [nodes.Text(html.replace(OPENING, f'{OPENING} id="{anchor}"', 1))]
        _refuse_places(page, json.loads(_DESCRIPTION.findall(html)[0]))
    for paragraph in doctree.findall(nodes.paragraph):
        _refuse_places(page, paragraph.astext())


def _refuse_places(page: str, text: str) -> None:
    if found := _BY_PLACE.search(text):
        raise BookError(
            f"{page} says {found[0]!r}; name the panel by its title: {text}"
        )


def _allow_skipped_figures(_app: Sphinx, config: Config) -> None:
    if config.only_page:  # the other pages have not run, and so have no figures
        config.suppress_warnings = [*config.suppress_warnings, "myst.xref_missing"]


def connect(app: Sphinx) -> None:
    app.connect("config-inited", _allow_skipped_figures)
    app.connect("doctree-read", _name_figures)
