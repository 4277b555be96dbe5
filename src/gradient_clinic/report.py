"""What ``diagnose`` returns."""

from dataclasses import asdict, dataclass
from typing import Any

from .findings import Diagnosis
from .render.html import as_html
from .render.text import as_text
from .render.wording import LIMITS


@dataclass(frozen=True, repr=False)
class Report(Diagnosis):
    """A diagnosis. Print it, or let Jupyter show it with its plot.

    Attributes:
        verdict: ``"nonfinite"``, ``"symmetric"``, ``"disconnected"``, ``"exploding"``
            or ``"vanishing"``, whichever applies first, or else ``"healthy"``.
        findings: What is wrong, worst first.
        layers: The weights that are on the graph, from the input to the output.
        recurrences: One entry for each recurrent module or loop.
        frozen: The parameters with ``requires_grad=False``.
        unused: The trainable parameters that have no effect on this loss.
        notes: Observations that are not faults.
    """

    def to_dict(self) -> dict[str, Any]:
        """Return the report as dicts, lists, strings and numbers, ready for JSON."""
        return {**_plain(asdict(self)), "limits": LIMITS}

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
