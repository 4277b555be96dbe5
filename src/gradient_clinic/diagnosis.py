"""Examine a model, apply each rule, and assemble the report."""

import math
from collections.abc import Callable
from typing import Any, get_args

from torch import Tensor, nn

from .findings import Finding, Kind, Layer
from .probe.examination import examine
from .probe.patient import Patient
from .render.wording import listing
from .report import Report
from .rules import exploding, nonfinite, scale, stuck, symmetry, time, vanishing, wiring


def diagnose(model: nn.Module, inputs: Any, loss: Callable[[Any], Tensor]) -> Report:
    """Run one batch through a model and report on the health of its gradients.

    The model runs in the mode that it is in. Its parameters, gradients, buffers and
    hooks, the inputs and the random state are left as they were.

    Args:
        model: Any ``torch.nn.Module``.
        inputs: One batch: a tensor, a tuple of positional arguments or a dict of
            keyword arguments. Anything else is passed as the only argument.
        loss: A function from the model's output to a scalar tensor, such as
            ``lambda output: F.cross_entropy(output, labels)``. It may be called
            more than once.

    Raises:
        TypeError: If an argument, or what ``loss`` returns, has the wrong type.
        ValueError: If the loss is not a scalar or the model has no parameters.
    """
    patient = Patient(model, inputs, loss)
    exam = examine(patient)
    frozen = tuple(name for name in patient.parameters if name not in patient.trainable)
    if not exam.finite:  # sizes mean nothing once a NaN has passed through
        return Report("nonfinite", (nonfinite.find(exam),), (), (), frozen, (), ())

    cuts, unused = wiring.find(exam)
    recurrences, through_time = time.find(exam)
    results = [
        *symmetry.find(exam),
        *cuts,
        *through_time,
        *vanishing.find(exam),
        *stuck.find(exam),
    ]
    if not any(isinstance(r, Finding) and r.kind == "exploding" for r in through_time):
        results += exploding.find(exam)
    found = [result for result in results if isinstance(result, Finding)]
    findings = _worst_first([*scale.find(exam, found), *found])

    notes = [result for result in results if isinstance(result, str)]
    if exam.opened:
        opened = listing(name for name in patient.parameters if name in exam.opened)
        notes.insert(
            0,
            f"Starting at or near zero: {opened}. "
            "That blocks gradients only until the first updates, so all sizes here "
            "were measured after a trial update of those parameters.",
        )
    layers = tuple(
        Layer(w.name, _or_none(w.delta), _or_none(w.gradient)) for w in exam.weights
    )
    worst = findings[0].kind if findings else "warning"
    verdict = "healthy" if worst == "warning" else worst
    return Report(verdict, findings, layers, recurrences, frozen, unused, tuple(notes))


def _worst_first(findings: list[Finding]) -> tuple[Finding, ...]:
    """Sort by kind, and keep one finding for each cause in each place."""
    unique: dict[tuple[str, str], Finding] = {}
    symmetric = any(finding.kind == "symmetric" for finding in findings)
    for finding in sorted(
        findings, key=lambda finding: get_args(Kind).index(finding.kind)
    ):
        # Constant weights also kill units and cancel gradients; one fix ends it all.
        follows = (
            finding.kind in ("vanishing", "warning") or finding.cause == "zero factor"
        )
        if not (symmetric and follows):
            unique.setdefault((finding.cause, finding.where), finding)
    return tuple(unique.values())


def _or_none(log10_value: float) -> float | None:
    return log10_value if math.isfinite(log10_value) else None
