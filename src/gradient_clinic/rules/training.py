"""Faults that only a run can show. Each rule reads the first and the latest updates."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from .. import causes
from ..findings import Finding
from ..probe.anatomy import owner
from ..probe.updates import Update
from ..render.wording import count, number
from ..thresholds import (
    DRIFT,
    EPSILON_SHARE,
    LARGE_UPDATE,
    SETTLING_STEPS,
    TINY_UPDATE,
    UNMOVED_SHARE,
)


@dataclass(frozen=True)
class Course:
    """Three sampled updates of one optimizer."""

    first: Update
    previous: Update
    now: Update
    peak_rate: float
    has_learned: bool

    @property
    def is_at_full_rate(self) -> bool:
        """Neither warming up nor winding down, when small updates are meant."""
        return self.peak_rate / 10 < self.now.rate <= self.previous.rate


def find(course: Course) -> Iterator[Finding]:
    if not course.now.weights:
        return
    if finding := _zeroing(course.now):
        yield finding
        return
    if course.has_learned:
        return
    # Weights that are decaying fast also move fast, so that comes first.
    if finding := _decayed(course) or _too_fast(course) or _too_slow(course):
        yield finding


def _zeroing(now: Update) -> Finding | None:
    if now.arrived and not now.cleared:
        return causes.NEVER_ZEROED.at(
            "",
            "The backward pass adds its gradient to the one that the last update used.",
        )
    if now.arrived and not any(weight.gradient for weight in now.weights.values()):
        return causes.ZEROED_TOO_SOON.at(
            "", "The backward pass made gradients, but the optimizer's step finds none."
        )
    return None


def growth_of(now: Update, before: Update) -> dict[str, float]:
    return {
        name: weight.size / before.weights[name].size
        for name, weight in now.weights.items()
        if name in before.weights and before.weights[name].size
    }


def _too_fast(course: Course) -> Finding | None:
    now = course.now
    moves = {name: weight.relative for name, weight in now.weights.items()}
    growth = growth_of(now, course.first) or {"": 1.0}
    typical, grown = (
        statistics.median(moves.values()),
        statistics.median(growth.values()),
    )
    if now.step >= SETTLING_STEPS and typical > LARGE_UPDATE:
        sizes, fact = (
            moves,
            f"one update moves the median layer by {typical:.0%} of its size",
        )
    elif grown > DRIFT:
        sizes = growth
        fact = (
            f"the median layer's weights have grown {number(math.log10(grown))} times"
        )
    else:
        return None
    where = owner(max(sizes, key=sizes.__getitem__))
    return causes.RATE_TOO_HIGH.at(where, f"At the rate {now.rate:.3g}, {fact}.")


def _decayed(course: Course) -> Finding | None:
    growth = growth_of(course.now, course.first)
    if not growth or (left := statistics.median(growth.values())) > 1 / DRIFT:
        return None
    return causes.WEIGHTS_DECAYED.at(
        owner(min(growth, key=growth.__getitem__)),
        f"The median layer's weights are down to {left:.2g} of their first size.",
    )


def _too_slow(course: Course) -> Finding | None:
    moving = {name: w for name, w in course.now.weights.items() if w.gradient}
    earlier = max((w.gradient for w in course.first.weights.values()), default=0.0)
    if not (moving and course.is_at_full_rate):
        return None
    if max(weight.gradient for weight in moving.values()) < earlier / DRIFT:
        return None  # it has converged, or the rules for the gradient will say why not
    where, layers = owner(next(iter(moving))), count(len(moving), "layer")
    unmoved = statistics.median(w.unmoved * w.is_half for w in moving.values())
    if unmoved > UNMOVED_SHARE:
        evidence = (
            f"In the median of {layers}, {unmoved:.0%} of the weights that have a "
            "gradient do not change."
        )
        return causes.LOST_TO_ROUNDING.at(where, evidence, map(owner, moving))
    ratios = [w.over_epsilon for w in moving.values() if w.over_epsilon is not None]
    if ratios and 0 < max(ratios) < EPSILON_SHARE:
        evidence = f"In all {layers} the gradient is under {max(ratios):.2g} of eps."
        return causes.LARGE_EPSILON.at(where, evidence, map(owner, moving))
    # Adam's steps are as long as its rate, and fine-tuning makes that small on purpose.
    limit = TINY_UPDATE / 100 if ratios else TINY_UPDATE
    if all(w.change < limit * w.size for w in moving.values()):
        most = max(weight.relative for weight in moving.values())
        evidence = (
            f"At the rate {course.now.rate:.3g}, no layer moves by more than "
            f"{most:.1g} of its size."
        )
        return causes.TINY_UPDATES.at(where, evidence, map(owner, moving))
    return None
