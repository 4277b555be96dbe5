"""The scripts and styles of each back end, read from the installed package."""

import json
import re
from importlib.resources import files

from helpers.figures.colors import MUTED, ON_DARK

PALETTE = {"onDark": ON_DARK, "muted": MUTED}

_IMPORT = re.compile(r'^import (\{.*\}) from "\./(.*)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async )?\w+ (\w+))", re.MULTILINE)


def _asset(name: str, folder: str = "assets") -> str:
    return (files("helpers.explorer") / folder / name).read_text(encoding="utf-8")


def _linked(name: str, modules: dict[str, str]) -> dict[str, str]:
    """Add a module to `modules`, after those that it imports, each in a scope of its own."""
    text = _asset(name)
    for _, imported in _IMPORT.findall(text):
        _linked(imported, modules)
    body = _IMPORT.sub(r'const \1 = modules["\2"];', _EXPORT.sub("", text))
    exports = ", ".join(_EXPORT.findall(text))
    modules.setdefault(
        name, f'modules["{name}"] = (() => {{\n{body}\nreturn {{ {exports} }};\n}})();'
    )
    return modules


def _exports_of(name: str) -> str:
    """One expression, since browsers refuse to load modules from file://."""
    body = "\n".join(_linked(name, {}).values())
    return f'((modules) => {{\n{body}\nreturn modules["{name}"];\n}})({{}})'


def plotly_script() -> str:
    return _asset("plotly-cartesian.min.js", "vendor")


def page_script() -> str:
    return f"{_exports_of('page.js')}.start({json.dumps(PALETTE)});"


def widget_script() -> str:
    return f"export default {_exports_of('widget.js')};"


def library_script() -> str:
    return _asset("library.js")


def styles() -> str:
    return _asset("explorer.css")
