"""Inputs far from unit size."""

import math
from collections.abc import Iterator

from ..findings import Finding, Kind
from ..probe.examination import Examination
from ..probe.graph import NORMS, VIEWS, strongest_path
from ..render.wording import number
from ..thresholds import LARGE_INPUT, ORDERS

_CONSEQUENCES = (
    "saturated units",
    "saturated softmax",
    "dead units",
    "large activations",
)


def find(exam: Examination, others: list[Finding]) -> Iterator[Finding]:
    """Name an unscaled input, as the cause of the `others` if it explains one."""
    weights = {weight.module: weight for weight in reversed(exam.weights)}
    for module, scale in exam.trace.input_scales.items():
        weight = weights.get(module)
        if weight is None or not weight.uses:
            continue
        kind: Kind
        if scale > LARGE_INPUT:
            caused = [f.kind for f in others if f.cause in _CONSEQUENCES]
            _, *path = strongest_path(weight.uses[0])
            after = (op for op in path if op.name not in VIEWS)
            if not caused and next(after, weight.uses[0]).name in NORMS:
                continue
            kind = (
                "exploding" if "exploding" in caused else next(iter(caused), "warning")
            )
        elif math.log10(scale) < -ORDERS and weight.gradient < -ORDERS:
            kind = "vanishing"
        else:
            continue
        yield Finding(
            kind,
            "unscaled inputs",
            module,
            f"The largest feature that enters this layer has RMS {number(math.log10(scale))}. "
            "Initializers assume about 1.",
            "Standardize each feature: subtract its mean and divide by its standard "
            "deviation, both taken from the training set.",
            "initialization",
        )
        return
