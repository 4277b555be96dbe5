"""Whatever a release offered is still there. tools/freeze.py wrote the JSON files."""

import dataclasses
import inspect
import json
import pkgutil
import re
from pathlib import Path

import pytest

from helpers.exercises.checking import all_exercises

SITE = Path(__file__).parents[2] / "_build/html"
RELEASES = sorted(Path(__file__).parent.glob("*.json"))
ANY_NUMBER = ("VAR_POSITIONAL", "VAR_KEYWORD")


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def release(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def broken_calls(function, released):
    """A parameter keeps its name, kind, place and default. New ones are optional."""
    now = dict(inspect.signature(function).parameters)
    places = list(now)
    for place, entry in enumerate(released):
        name, kind, *default = entry.split(" ", 2)
        if (parameter := now.pop(name, None)) is None:
            yield f"lost {name}"
        elif parameter.kind.name != kind:
            yield f"changed how {name} is passed"
        elif kind != "KEYWORD_ONLY" and places.index(name) != place:
            yield f"moved {name}"
        elif default and default != [repr(parameter.default)]:
            yield f"changed the default of {name}"
    for name, new in now.items():
        if new.default is new.empty and new.kind.name not in ANY_NUMBER:
            yield f"now requires {name}"


def breaks(path, value, released):
    if "parameters" in released:
        yield from (
            f"{path} {how}" for how in broken_calls(value, released["parameters"])
        )
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    for name, member in released.get("members", {}).items():
        if hasattr(value, name):
            yield from breaks(f"{path}.{name}", getattr(value, name), member)
        elif name not in [field.name for field in fields]:
            yield f"{path} lost {name}"


def test_every_path_imports_and_takes_the_calls_that_it_took(release):
    found = [
        problem
        for path, released in release["paths"].items()
        for problem in breaks(path, pkgutil.resolve_name(path), released)
    ]
    assert found == []


def test_every_page_keeps_its_address_and_its_anchors(release):
    for page, anchors in release["anchors"].items():
        ids = re.findall(r' id="([^"]+)"', (SITE / page).read_text(encoding="utf-8"))
        assert set(anchors) - set(ids) == set(), page


def test_every_exercise_keeps_its_name(release):
    assert set(release["exercises"]) <= set(all_exercises())


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda a, *, c=2: 0, "lost b"),
        (lambda a, *, b=1, c=2: 0, "changed how b is passed"),
        (lambda a, new=0, b=1, *, c=2: 0, "moved b"),
        (lambda a, b=1, *, c=3: 0, "changed the default of c"),
        (lambda a, b=1, *, c=2, new: 0, "now requires new"),
    ],
)
def test_each_way_to_break_a_call_is_noticed(function, problem):
    released = [
        "a POSITIONAL_OR_KEYWORD",
        "b POSITIONAL_OR_KEYWORD 1",
        "c KEYWORD_ONLY 2",
    ]
    assert list(broken_calls(function, released)) == [problem]
