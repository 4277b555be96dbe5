"""The sentences and table rows that the text and HTML reports share."""

from ..findings import Diagnosis
from .wording import LIMITS, RUN_LIMITS, count, listing, number, place

HEADER = ("Weight", "Gradient at its output", "Weight gradient")
CAPTION = "Sizes are relative to the gradient at the model's output."
_MOST_ROWS = 8


def limits(report: Diagnosis) -> str:
    return RUN_LIMITS if report.history else LIMITS


def headline(report: Diagnosis) -> str:
    if report.verdict != "healthy":
        return f"Verdict: {report.verdict}"
    warnings = (
        f", with {count(len(report.findings), 'warning')}" if report.findings else ""
    )
    return f"Verdict: healthy{warnings}"


def rows(report: Diagnosis, whole: bool = False) -> list[tuple[str, str, str]]:
    """Return all layers if they are few, or an even sample with both extremes."""
    layers = report.layers
    shown = set(range(len(layers)))
    if len(layers) > _MOST_ROWS and not whole:
        sizes = [
            -1e9 if layer.log10_delta is None else layer.log10_delta for layer in layers
        ]
        spread = _MOST_ROWS - 2
        shown = {round(k * (len(layers) - 1) / (spread - 1)) for k in range(spread)}
        shown |= {sizes.index(min(sizes)), sizes.index(max(sizes))}
    return [
        (
            layers[i].name,
            number(layers[i].log10_delta),
            number(layers[i].log10_weight_grad),
        )
        for i in sorted(shown)
    ]


def caption(report: Diagnosis, whole: bool = False) -> str:
    shown, total = len(rows(report, whole)), len(report.layers)
    return CAPTION + (
        f" Showing {shown} of {total:,} weights." if shown < total else ""
    )


def remarks(report: Diagnosis, whole: bool = False) -> list[str]:
    lines = [
        f"In {place(r.where)} the gradient reaches {r.reach} of {r.steps} steps back."
        for r in report.recurrences
    ]
    for title, names in (
        ("Frozen", report.frozen),
        ("Not used by this loss", report.unused),
    ):
        if names:
            named = listing(names, most=len(names) if whole else 6)
            lines.append(f"{title}: {named}. Check that this is meant.")
    return [*lines, *report.notes]
