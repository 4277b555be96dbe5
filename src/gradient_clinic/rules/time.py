"""Gradients that vanish or explode through time, and how far back they reach."""

import math
from collections.abc import Iterator

from .. import causes
from ..findings import Finding, Recurrence
from ..probe.examination import Examination
from ..probe.trace import Unrolled
from ..render.wording import listing, number, place
from ..thresholds import LOOP_STEPS, ORDERS, RECURRENCE_ORDERS
from .results import Result


def find(exam: Examination) -> Iterator[Result]:
    for unrolled in exam.trace.unrolled:
        profile = unrolled.from_loss
        steps, reach = len(profile), _reach(profile)
        if reach == steps and _reach(unrolled.from_last_step) < len(
            unrolled.from_last_step
        ):
            reach = min(steps, _reach(unrolled.from_last_step))
        sizes = tuple(size if math.isfinite(size) else None for size in profile)
        yield Recurrence(unrolled.module, steps, reach, sizes)
        if finding := _judge(unrolled, reach):
            yield finding
        elif reach < steps and unrolled.solves:
            yield (
                f"The loop in {place(unrolled.module)} reads the same input at every step, so "
                "forgetting its first steps only means that it converges."
            )
        elif reach < steps:
            yield (
                f"In {place(unrolled.module)} the loss reads earlier steps too, so they get a "
                f"gradient, but longer dependencies than {reach} steps will be slow to learn."
            )
    yield from _truncated(exam)


def _reach(profile: list[float]) -> int:
    return next((k for k, size in enumerate(profile) if size < -ORDERS), len(profile))


def explodes(unrolled: Unrolled) -> bool:
    alone = unrolled.from_last_step or unrolled.from_loss
    return max(unrolled.from_loss) > ORDERS and max(alone) > RECURRENCE_ORDERS


def _judge(unrolled: Unrolled, reach: int) -> Finding | None:
    # Attention also makes steps unequal, so the recurrence alone must agree.
    profile, alone = unrolled.from_loss, unrolled.from_last_step or unrolled.from_loss
    steps = len(profile)
    if explodes(unrolled):
        back = profile.index(max(profile))
        return causes.EXPLODES_IN_TIME.at(
            unrolled.module,
            f"The gradient grows by a factor of about {10 ** (profile[back] / back):.3g} per step. "
            f"{back} steps before the end it is {number(profile[back])} times the last step's.",
        )
    if unrolled.solves:
        return None
    if min(profile) >= -ORDERS or min(alone) >= -RECURRENCE_ORDERS:
        return None
    back = max(range(steps), key=lambda k: (-profile[k], k))
    return causes.VANISHES_IN_TIME.at(
        unrolled.module,
        f"The gradient reaches {reach} of {steps} steps back. Step {steps - back} gets "
        f"{number(profile[back])} of the last step's. The weights' gradients are sums over "
        "all steps, and can look ordinary.",
        first="" if unrolled.gated else "use an LSTM or a GRU, and ",
        bias=f"{math.log(steps):.1f}",
    )


def _truncated(exam: Examination) -> Iterator[str]:
    owners = {weight.module for weight in exam.weights}
    cut = []
    for name, calls in exam.trace.results.items():
        reached = sum(any(op.order >= 0 for op in results) for results in calls)
        if (
            name in owners
            and len(calls) >= LOOP_STEPS
            and 0 < reached <= len(calls) / 2
        ):
            cut.append(name)
    if cut:
        yield (
            f"The gradient reaches at most half of the calls of {listing(cut)}. If a loop "
            "detaches its state, nothing is learned across that step."
        )
