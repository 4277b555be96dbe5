"""Layers whose gradient dwarfs the one at the output."""

from collections.abc import Iterator
from itertools import pairwise

from ..findings import Finding
from ..probe.depth import Weight
from ..probe.examination import Examination
from ..probe.graph import BATCH_NORMS, strongest_path
from ..probe.tensors import log10_ratio
from ..render.wording import number
from ..thresholds import BORDERLINE_ORDERS, ORDERS

_CLIPPING = " Clipping the gradient hides the size but not the cause."


def find(exam: Examination) -> Iterator[Finding | str]:
    worst = max(exam.weights, key=lambda weight: weight.level, default=None)
    if worst is None or worst.level <= BORDERLINE_ORDERS:
        return
    if worst.level <= ORDERS:
        yield (
            f"Close to exploding: {worst.name} gets {number(worst.level)} times the "
            f"output's gradient, and the limit is {number(ORDERS)}."
        )
        return
    steepest = max(exam.weights, key=lambda weight: weight.delta)
    if steepest.delta > worst.level / 2 and steepest.uses:
        yield _grows_backward(exam, steepest)
    else:
        first = next(weight for weight in exam.weights if weight.level > ORDERS)
        yield Finding(
            "exploding",
            "large activations",
            first.module,
            f"The gradient of {first.name} is {number(first.level)} times the output's, "
            "because the values that enter this layer are huge.",
            "Standardize the inputs, and look before this layer for large weights, "
            "embeddings or constant factors." + _CLIPPING,
            "initialization",
        )


def _grows_backward(exam: Examination, worst: Weight) -> Finding:
    path = list(strongest_path(worst.uses[0]))
    size = f"{number(worst.delta)} times the output's at {worst.name}"
    rises = [(log10_ratio(a.size, b.size), b) for a, b in pairwise(path) if b.reference]
    rise, op = max(rises, key=lambda pair: pair[0], default=(0.0, path[0]))
    if rise > max(worst.delta / 2, BORDERLINE_ORDERS):
        return Finding(
            "exploding",
            "amplifier",
            op.module,
            f"One {op.name} multiplies the gradient by {number(rise)}. It is {size}.",
            "Look here for huge weights or a large factor, or for a division, root or "
            "logarithm of a value near zero, which needs a larger epsilon." + _CLIPPING,
            "backpropagation",
        )

    later = [
        w for w in exam.weights if w.uses and w.uses[0].order < worst.uses[0].order
    ]
    depth = max(len(later), 1)
    start = next((w for w in reversed(later) if w.delta > ORDERS), worst)
    evidence = (
        f"The gradient grows by a factor of about {10 ** (worst.delta / depth):.3g} per layer "
        f"towards the input, and is {size}."
    )
    forks = sum(len(op.consumers) > 1 for op in path)
    if forks >= depth / 8 and forks > 2:
        cause, chapter = "unscaled branches", "gradient_highways"
        advice = (
            "Every residual branch adds to the gradient. Start each branch's last layer at zero, "
            "scale the branches by 1/sqrt(depth), or normalize at the start of each."
        )
    elif sum(op.name in BATCH_NORMS for op in path) >= depth / 2:
        cause, chapter = "stacked batch norm", "batchnorm"
        advice = (
            "Batch norm makes a deep plain stack explode at any weight scale. Add skip "
            "connections around the blocks, or use fewer of them."
        )
    else:
        cause, chapter = "large weights", "initialization"
        advice = (
            "Scale the weights by their fan-in: nn.init.kaiming_normal_ for ReLU, "
            "nn.init.xavier_normal_ for tanh."
        )
    return Finding(
        "exploding", cause, start.module, evidence, advice + _CLIPPING, chapter
    )
