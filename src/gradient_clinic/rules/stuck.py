"""Dead and saturated units."""

from collections.abc import Iterator

from ..findings import Finding
from ..probe.examination import Examination
from ..probe.graph import RECTIFIERS, SQUASHERS, Op, feeding_layer
from ..render.wording import REVIVE
from ..thresholds import FLAT_SLOPE, STUCK_SHARE
from .silence import first_silent_layer

_SPELLING = {
    "Relu": "ReLU",
    "Gelu": "GELU",
    "Silu": "SiLU",
    "Elu": "ELU",
    "InPlaceActivation": "in-place",
}


def find(exam: Examination) -> Iterator[Finding]:
    """Find layers that are mostly stuck, even if a few units carry a large gradient."""
    calls: dict[tuple[str, str], list[Op]] = {}
    for op in reversed(exam.trace.ops):
        if op.name in RECTIFIERS | SQUASHERS and op.size and _is_hidden_unit(op):
            calls.setdefault((feeding_layer(op).module, op.name), []).append(op)
    for ops in calls.values():
        if sum(map(_stuck_share, ops)) >= STUCK_SHARE * len(ops):
            yield describe(exam, ops[0])
            return  # later layers are usually stuck for the same reason


def _is_hidden_unit(op: Op) -> bool:
    # A saturated gate or probability is doing its job.
    is_gate = "igmoid" in op.name and any(other.name == "Mul" for other in op.consumers)
    is_result = op.after_last_layer and op.name != "Tanh"
    is_hidden = not (
        is_result or op.in_loss or op.fused_call or feeding_layer(op) is op
    )
    return is_hidden and not is_gate and not op.narrow


def _stuck_share(op: Op) -> float:
    # ReLU6 and clamp may be flat for most inputs by design, like ReLU.
    return (
        op.dead_share
        if op.name in RECTIFIERS | {"Hardtanh", "Clamp"}
        else op.flat_share
    )


def describe(exam: Examination, op: Op) -> Finding:
    """Return the finding for an activation that blocks the gradient."""
    name = _SPELLING.get(op.name, op.name.lower())
    where = op.module if op.in_loss else feeding_layer(op).module
    if op.name in RECTIFIERS:
        if earlier := first_silent_layer(exam, op):
            return earlier
        share = f"{op.dead_share:.0%} of its {name} units are off for every example"
        if not op.dead_share:
            share = f"{op.flat_share:.0%} of its {name} outputs are off"
        return Finding(
            "vanishing",
            "dead units",
            where,
            f"{share}, and pass no gradient.",
            REVIVE,
            "activations",
        )
    advice = (
        "Make its inputs smaller: standardize the data, initialize the layer with "
        "nn.init.xavier_normal_ and zero bias, or normalize before the activation."
    )
    if op.after_last_layer and op.name == "Sigmoid":
        advice = (
            "Return logits and use binary_cross_entropy_with_logits, whose gradient "
            "does not fade on confident mistakes. Start the output's bias near zero."
        )
    evidence = (
        f"{op.flat_share:.0%} of its {name} outputs lie where the slope "
        f"is under {FLAT_SLOPE:.0%} of the steepest."
    )
    return Finding(
        "vanishing", "saturated units", where, evidence, advice, "activations"
    )
