"""Every position of every figure in the built book. Run `make book` first."""

import base64
import gzip
import json
import re
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("chapters/*.md")])
FIGURE = re.compile(r'class="vg-explorer[^>]* id="([^"]+)".*?json">(.*?)</script>')


def frames(settings):
    if "store" not in settings:
        return [settings["first"]]
    store = json.loads(gzip.decompress(base64.b64decode(settings["store"])))
    parts = []

    def resolved(value):
        if isinstance(value, dict):
            return (
                parts[value["$"]]
                if "$" in value
                else {k: resolved(v) for k, v in value.items()}
            )
        nested = isinstance(value, list) and value and isinstance(value[0], dict)
        return [*map(resolved, value)] if nested else value

    for part in store["parts"]:  # a part refers only to earlier ones
        parts.append(resolved(part))
    return resolved(store["frames"])


def exits(panel):
    for trace in panel["data"]:
        for letter, arrows in (
            (("x", "◀▶"), ("y", "▼▲")) if "hovertemplate" in trace else ()
        ):
            first, last = panel["layout"][f"{letter}axis"]["range"]
            share = (np.array(trace[letter], dtype=float) - first) / (last - first)
            yield from (
                a
                for a, out in zip(arrows, (share < -0.01, share > 1.01), strict=True)
                if out.any()
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_no_curve_leaves_unmarked_and_no_caption_calls_a_slope_level(page):
    html = (
        (ROOT / "_build/html" / page.relative_to(ROOT))
        .with_suffix(".html")
        .read_text(encoding="utf-8")
    )
    figures = FIGURE.findall(html)
    assert len(figures) == html.count('class="vg-explorer')
    for name, settings in figures:
        for frame in frames(json.loads(settings)):
            for gain in re.findall(r"[Ll]evel, at ×([\d.]+)", frame["caption"]):
                assert 0.9 <= float(gain) <= 1.1, name
            for panel in frame["panels"]:
                marked = {text[:1] for t in panel["data"] for text in t.get("text", ())}
                assert set(exits(panel)) <= marked, (name, frame["caption"])
