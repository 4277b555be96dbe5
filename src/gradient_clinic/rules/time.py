"""Gradients that vanish or explode through time, and how far back they reach."""

import math
from collections.abc import Iterator

from ..findings import Finding, Recurrence
from ..probe.examination import Examination
from ..probe.trace import Unrolled
from ..render.wording import listing, number, place
from ..thresholds import LOOP_STEPS, ORDERS, RECURRENCE_ORDERS


def find(exam: Examination) -> tuple[tuple[Recurrence, ...], list[Finding | str]]:
    recurrences = []
    results: list[Finding | str] = []
    for unrolled in exam.trace.unrolled:
        profile = unrolled.from_loss
        steps, reach = len(profile), _reach(profile)
        if reach == steps and _reach(unrolled.from_last_step) < len(
            unrolled.from_last_step
        ):
            reach = min(steps, _reach(unrolled.from_last_step))
        sizes = tuple(size if math.isfinite(size) else None for size in profile)
        recurrences.append(Recurrence(unrolled.module, steps, reach, sizes))
        if finding := _judge(unrolled, reach):
            results.append(finding)
        elif reach < steps and unrolled.solves:
            results.append(
                f"The loop in {place(unrolled.module)} reads the same input at every step, so "
                "forgetting its first steps only means that it converges."
            )
        elif reach < steps:
            results.append(
                f"In {place(unrolled.module)} the loss reads earlier steps too, so they get a "
                f"gradient, but longer dependencies than {reach} steps will be slow to learn."
            )
    return tuple(recurrences), [*results, *_truncated(exam)]


def _reach(profile: list[float]) -> int:
    return next((k for k, size in enumerate(profile) if size < -ORDERS), len(profile))


def _judge(unrolled: Unrolled, reach: int) -> Finding | None:
    # Attention also makes steps unequal, so the recurrence alone must agree.
    profile, alone = unrolled.from_loss, unrolled.from_last_step or unrolled.from_loss
    steps = len(profile)
    if max(profile) > ORDERS and max(alone) > RECURRENCE_ORDERS:
        back = profile.index(max(profile))
        return Finding(
            "exploding",
            "through time",
            unrolled.module,
            f"The gradient grows by a factor of about {10 ** (profile[back] / back):.3g} per step. "
            f"{back} steps before the end it is {number(profile[back])} times the last step's.",
            "Shrink the recurrent weights (nn.init.orthogonal_ gives them gain 1), and clip "
            "with nn.utils.clip_grad_norm_ while training.",
            "recurrence",
        )
    if unrolled.solves:
        return None
    if min(profile) >= -ORDERS or min(alone) >= -RECURRENCE_ORDERS:
        return None
    back = max(range(steps), key=lambda k: (-profile[k], k))
    remedy = (
        "keep more of the state at each step, or use an LSTM or GRU with an open gate"
    )
    if unrolled.gated:
        remedy = "start the gate that keeps the state open"
    return Finding(
        "vanishing",
        "through time",
        unrolled.module,
        f"The gradient reaches {reach} of {steps} steps back. Step {steps - back} gets "
        f"{number(profile[back])} of the last step's. The weights' gradients are sums over "
        "all steps, and can look ordinary.",
        f"If the early steps matter: {remedy} (a bias near log(steps) = "
        f"{math.log(steps):.1f} on the LSTM's forget gate or the GRU's update gate, the second "
        "block of bias_hh), or let the loss read every step. Adam often trains such a model, "
        "but on the recent steps: it cannot rescale one term of a sum.",
        "gradient_highways",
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
