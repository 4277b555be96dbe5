"""Layers that get next to no gradient, and what took it away."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ..findings import Finding
from ..probe.depth import Weight
from ..probe.examination import Examination
from ..probe.graph import (
    MASKS,
    NORMS,
    RECTIFIERS,
    SOFTMAXES,
    SQUASHERS,
    STAIRCASES,
    Op,
    strongest_path,
    walk,
)
from ..probe.tensors import log10_ratio
from ..render.wording import ADAM, count, listing, number
from ..thresholds import BORDERLINE_ORDERS, ORDERS
from . import stuck

_MOST_FINDINGS = 3


def find(exam: Examination) -> Iterator[Finding | str]:
    """Explain each faint layer that no fainter layer nearer the output explains."""
    by_use = {op: weight for weight in exam.weights for op in weight.uses}
    explained: set[Op] = set()
    quiet: list[str] = []
    found = 0
    for weight in reversed(exam.weights):
        if not (weight.faint and weight.uses) or weight.uses[0] in explained:
            continue
        upstream = walk(weight.uses, _faint_inputs, explained)
        starved = {by_use[op] for op in upstream if op in by_use and by_use[op].faint}
        weakest_first = sorted(starved, key=lambda w: (w.level, w.name))
        finding = _explain(exam, weight, weakest_first, by_use)
        if finding is None:
            quiet += [w.name for w in weakest_first]
            continue
        yield finding
        if (found := found + 1) == _MOST_FINDINGS:
            break
    if quiet:
        yield (
            f"Scaled down or switched off on this batch: {listing(reversed(quiet))}. The gradient "
            "takes another route, as it does past a small gate or an idle expert."
        )
    weakest = min(exam.weights, key=lambda weight: weight.level, default=None)
    if weakest and -ORDERS <= weakest.level < -BORDERLINE_ORDERS:
        yield (
            f"Close to vanishing: {weakest.name} gets {number(weakest.level)} of the "
            f"output's gradient, and the limit is {number(-ORDERS)}."
        )


def _faint_inputs(op: Op) -> list[Op]:
    """Stop where a branch leaves a healthy trunk: what lies before has its own story."""
    return [
        x for x in op.inputs if log10_ratio(x.size, x.reference) < -BORDERLINE_ORDERS
    ]


def _explain(
    exam: Examination, weight: Weight, starved: list[Weight], by_use: dict[Op, Weight]
) -> Finding | None:
    """Return the finding, or None if a side branch is merely turned down."""
    use = weight.uses[0]
    if use.name in STAIRCASES:
        return _flat_operation(use, starved)
    half = weight.level / 2
    if use.size == 0:
        live = (op for op in walk([use], lambda op: op.consumers) if op.size)
        blocker, drop = next(live, use), -math.inf
    elif log10_ratio(use.size, weight.reference) > half:
        # The gradient arrives, but this weight has little say in the result.
        return _inside_recurrence(exam, weight) if use.fused_call else None
    elif cliff := _first_drop(use, half):
        blocker, drop = cliff
    else:
        return _gradual(weight, starved, by_use)

    if blocker.name in STAIRCASES or blocker.constant:
        return _flat_operation(blocker, starved)
    if (
        blocker.in_loss
        and drop == -math.inf
        and not any(w.level > -math.inf for w in exam.weights)
    ):
        return _flat_loss(exam, blocker)
    if blocker.name in RECTIFIERS | SQUASHERS and not blocker.fused_call:
        by_chance = blocker.narrow and _has_other_route(exam, blocker)
        return None if by_chance else stuck.describe(exam, blocker)
    harmless = (
        blocker.name in MASKS and not _is_stuck_gate(blocker)
        if drop == -math.inf
        else blocker.name not in SOFTMAXES
    )
    if (harmless or blocker.entries == 0 or use.entries == 0) and _has_other_route(
        exam, blocker
    ):
        return None
    if drop == -math.inf and blocker.name in MASKS:
        return _flat_operation(blocker, starved)
    return _cliff(blocker, drop, starved)


def _first_drop(start: Op, orders: float) -> tuple[Op, float] | None:
    """Return the nearest op on the way to the loss that loses `orders` on its own."""
    for before, op in pairwise(strongest_path(start)):
        if op.reference and (drop := log10_ratio(before.size, op.size)) <= orders:
            return op, drop
    return None


def _is_stuck_gate(op: Op) -> bool:
    """Whether a zero parameter closes this op and gets no gradient to open it."""
    return any(
        x.leaf is not None and x.size == 0 and not x.leaf.any() for x in op.inputs
    )


def _has_other_route(exam: Examination, blocker: Op) -> bool:
    """Whether a layer before or beside the blocker gets a gradient."""
    fed = (w.uses[0] for w in exam.weights if w.uses and not w.faint)
    earliest = next(fed, None)
    if earliest is None or earliest.order > blocker.order:
        return earliest is not None  # spares a walk for each branch of a deep model
    after = set(walk([blocker], lambda op: op.consumers))
    return any(op not in after for op in (earliest, *fed))


def _victims(starved: list[Weight]) -> str:
    return f"{count(len(starved), 'layer')} ({listing(w.module or w.name for w in starved)})"


def _gradual(first: Weight, starved: list[Weight], by_use: dict[Op, Weight]) -> Finding:
    weakest = next((w for w in starved if w.level > -math.inf), first)
    _, *path = strongest_path(weakest.uses[0])
    depth = max(sum(op in by_use for op in path), 1)
    lost = min(weakest.delta, 0.0) if weakest.delta > -math.inf else weakest.level
    squashed = sum(
        log10_ratio(op.passed, op.size)
        for op in path
        if op.name in SQUASHERS | SOFTMAXES and op.passed and op.reference
    )
    evidence = (
        f"The gradient shrinks by a factor of about {10 ** (lost / depth):.2g} per layer. "
        f"From here to the input it is under {number(-ORDERS)} of the output's, and "
        f"{number(lost)} at {weakest.name}."
    )
    if first.uses[0].fused_call:
        cause, chapter = "stacked recurrent layers", "gradient_highways"
        advice = (
            "Use fewer layers, or separate modules with skip connections between them. "
        )
    elif squashed < lost / 2:
        cause, chapter = "small slopes", "activations"
        advice = (
            "The activations' slopes take most of it (a sigmoid's is at most 1/4). Use ReLU or "
            "GELU with nn.init.kaiming_normal_, or tanh with nn.init.xavier_normal_. "
        )
    else:
        cause, chapter = "small weights", "initialization"
        advice = (
            "Scale the weights to keep the gradient's size: nn.init.kaiming_normal_ for ReLU "
            "(PyTorch's default has a sixth of that variance), or add skip connections. "
        )
    return Finding("vanishing", cause, first.module, evidence, advice + ADAM, chapter)


def _cliff(op: Op, drop: float, starved: list[Weight]) -> Finding:
    evidence = (
        f"One {op.name} multiplies the gradient by {number(drop)}, "
        f"which starves {_victims(starved)}."
    )
    if op.name in SOFTMAXES or "Attention" in op.name:
        advice = (
            "The softmax puts all its weight on one entry. Shrink its inputs (divide attention "
            "scores by the square root of the key size), and give cross_entropy raw logits."
        )
        return Finding(
            "vanishing", "saturated softmax", op.module, evidence, advice, "activations"
        )
    if op.name in NORMS:
        advice = (
            "A normalization divides the gradient by the spread of its inputs and multiplies it "
            "by its own weight. Check that the first is not huge and the second not near zero."
        )
        return Finding(
            "vanishing", "bottleneck", op.module, evidence, advice, "batchnorm"
        )
    advice = "Look here for weights or a constant factor near zero, and bring them to unit scale. "
    advice += ADAM if drop > -math.inf else "No optimizer can rescale a zero."
    return Finding(
        "vanishing", "bottleneck", op.module, evidence, advice, "backpropagation"
    )


def _inside_recurrence(exam: Examination, weight: Weight) -> Finding | None:
    # One weight can be idle by design: the recurrent one, in a sequence of one step.
    if not all(w.faint for w in exam.weights if w.module == weight.module):
        return None
    return Finding(
        "vanishing",
        "saturated units",
        weight.module,
        f"The gradient arrives at this module, but only {number(weight.level)} "
        f"of it reaches {weight.name}.",
        "Its units or gates are saturated. Standardize its inputs and check its biases.",
        "activations",
    )


def _flat_operation(op: Op, starved: list[Weight]) -> Finding:
    cause = "flat operation"
    if op.name in STAIRCASES:
        fact = f"{op.name.lower()} has slope zero everywhere"
        advice = (
            "Use a smooth function, or pass the gradient straight through: "
            f"z + (z.{op.name.lower()}() - z).detach()."
        )
    elif op.constant:
        fact = f"The result of {op.name}, as the loss reads it, does not depend on its input"
        advice = (
            "A softmax or normalization over one value is constant, and so is the sum of its "
            "outputs. Check the axis and the loss; for a single logit, use a sigmoid."
        )
    else:
        cause = "zero factor"
        fact = f"{op.name} hands on a gradient of exactly zero"
        advice = (
            "Look here for a factor of zero, a mask that hides everything, "
            "or dropout with p=1."
        )
    evidence = f"{fact}, so no gradient reaches {_victims(starved)}."
    return Finding(
        "disconnected",
        cause,
        op.module,
        evidence,
        advice,
        "diagnose_your_model",
    )


def _flat_loss(exam: Examination, op: Op) -> Finding:
    return Finding(
        "warning" if exam.trace.loss == 0 else "vanishing",
        "flat loss",
        op.module,
        f"The loss is {exam.trace.loss:.3g} and its gradient is exactly zero (at {op.name}), so "
        "nothing could be measured inside the model.",
        "If the model already fits this batch, try another. If not, look in the loss for a "
        "clamp, an empty mask, a factor of zero, or cross_entropy over a single class.",
        "diagnose_your_model",
    )
