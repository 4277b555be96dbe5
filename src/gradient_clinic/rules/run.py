"""Rules that remember: each follows one thing through a run."""

import math
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

from .. import causes
from ..findings import Finding
from ..probe.anatomy import owner
from ..probe.examination import Examination
from ..probe.updates import Update, glance, weights_to_follow
from ..render.wording import listing, number
from ..thresholds import DRIFT, LEARNED_SHARE, SAME_OUTPUT, SETTLING_STEPS, ZERO_RATE
from . import table
from .training import growth_of

_OF_A_BAD_START = (causes.SMALL_WEIGHTS.name, causes.SMALL_SLOPES.name, "bottleneck")


class Rate:
    """The learning rate, at every step."""

    def __init__(self) -> None:
        self.peak = 0.0
        self._steps_at_zero = 0

    def find(self, rate: float, step: int) -> Iterator[Finding]:
        self.peak = max(self.peak, rate)
        is_zero = rate <= ZERO_RATE * self.peak
        self._steps_at_zero = self._steps_at_zero + 1 if is_zero else 0
        # A long schedule spends its last few steps near zero.
        if self._steps_at_zero > max(SETTLING_STEPS, step / 20):
            yield causes.RATE_IS_ZERO.at(
                "",
                f"The rate is {rate:.3g}, after a peak of {self.peak:.3g}, and has been "
                f"next to nothing for {self._steps_at_zero} updates.",
            )


class Passes:
    """The rules of ``diagnose``, for as long as the model has not learned."""

    def __init__(self) -> None:
        self.has_learned = False
        self._first_error = self._first_variety = 0.0
        self._was_sound = False

    def find(
        self, exam: Examination, variety: float | None, step: int
    ) -> Iterator[Finding]:
        error = _error(exam)
        self._first_error = self._first_error or error
        self._first_variety = self._first_variety or variety or 0.0
        self._was_sound |= not any(weight.faint for weight in exam.weights)
        self.has_learned = error < LEARNED_SHARE * self._first_error
        # Zero-started gates hide layers until the first updates have opened them.
        if self.has_learned or not error or step < SETTLING_STEPS:
            return
        findings = table.in_training(exam)
        for finding in findings[:1]:  # the others follow from it
            if self._was_sound and finding.cause in _OF_A_BAD_START:
                finding = causes.LOST_IN_TRAINING.at(finding.where, finding.evidence)
            yield finding
        same = min(SAME_OUTPUT, self._first_variety / DRIFT)
        if not findings and variety is not None and variety < same:
            yield causes.COLLAPSED.at(
                "",
                f"The outputs differ between examples by {variety:.1g} of their size. At "
                f"first it was {self._first_variety:.2g}.",
            )


def _error(exam: Examination) -> float:
    """The loss is out of sight, but its gradient at the output falls as the model learns."""
    for op in exam.trace.ops:
        if op.is_output and op.shape:
            return op.size * math.sqrt(op.shape[0])  # a mean over the batch divides it
    return max(weight.reference for weight in exam.weights)


class LeftOut:
    """Weights that get a gradient and never move. Another optimizer would move them."""

    def __init__(self) -> None:
        self._first: dict[str, Tensor] = {}

    def find(self, unheld: Mapping[str, Tensor]) -> Iterator[Finding]:
        still = []
        for name, weight in weights_to_follow(unheld).items():
            if name in self._first and torch.equal(glance(weight), self._first[name]):
                still.append(name)
            elif weight.grad is not None:
                self._first.setdefault(name, glance(weight))
        if still:
            yield causes.NOT_IN_OPTIMIZER.at(
                owner(still[0]),
                f"A gradient arrives at {listing(still)}, which the optimizer does not hold "
                "and nothing has changed.",
                map(owner, still),
            )


def nonfinite(name: str, first: Update | None, latest: Update | None) -> Finding:
    evidence = f"The gradient of {name} is NaN or inf, and no later layer's is."
    if first and latest and (growth := growth_of(latest, first)):
        most = max(growth, key=growth.__getitem__)
        if growth[most] > 1:
            evidence += (
                f" By step {latest.step}, {most} had grown most: "
                f"{number(math.log10(growth[most]))} times."
            )
    return causes.NONFINITE_IN_TRAINING.at(owner(name), evidence)
