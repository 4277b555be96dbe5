"""Tell the zeros that the first updates end from the zeros that stay.

A zero-initialized gate, adapter or output layer blocks the gradient to what lies
before it, but gets a gradient itself. So move those parameters, and only those, down
their gradient, and measure again.
"""

import math
from dataclasses import dataclass

from torch import Tensor

from ..thresholds import (
    CLOSED_GATE,
    GENTLE_STEP,
    LOOK_AHEAD_UPDATES,
    OPENED_GATE,
    ORDERS,
)
from .depth import Weight, fan_in, is_matrix, weights_of
from .patient import Patient
from .recorder import Recorder
from .tensors import log10_ratio, norm, rms
from .trace import Trace
from .units import has_copies


@dataclass(frozen=True)
class Examination:
    """The pass that the rules judge."""

    patient: Patient
    trace: Trace
    weights: list[Weight]
    opened: dict[str, Tensor]  # the shifts that were applied for this pass
    copied: set[str]  # weights that start with many identical rows or columns

    @property
    def finite(self) -> bool:
        return math.isfinite(self.trace.loss) and not self.trace.nonfinite_parameters


def examine(patient: Patient) -> Examination:
    """Record one pass, and further ones while closed gates hide part of the model."""
    closed = _closed_gates(patient)
    copied = {
        name
        for name, p in patient.trainable.items()
        if p.ndim > 1 and (has_copies(p) or has_copies(p.transpose(0, 1)))
    }

    # Under a softmax, an output layer with equal rows blocks the gradient as zeros do.
    level = {n for n in copied if is_matrix(p := patient.trainable[n], n) and p.any()}

    def record(opened: dict[str, Tensor]) -> Examination:
        trace = Recorder(patient, keep_gradients=closed | copied).run(opened)
        return Examination(patient, trace, weights_of(patient, trace), opened, copied)

    exam = record({})
    for _ in range(LOOK_AHEAD_UPDATES):
        opened = exam.opened
        if not (exam.finite and _hides_layers(exam)):
            break
        if not (updates := _updates(exam, (closed | level) - opened.keys())):
            break
        exam = record(opened | updates)
        if _peak(exam) > ORDERS:  # the model's fault, or the fault of too long a step?
            gentle = record(opened | {n: GENTLE_STEP * u for n, u in updates.items()})
            # A shorter step also dims a real explosion, but only by its own factor.
            if not exam.finite or _peak(gentle) - math.log10(GENTLE_STEP) <= ORDERS:
                exam = gentle
    return exam


def _hides_layers(exam: Examination) -> bool:
    unreached = len(exam.trace.gradient_norms) < len(exam.patient.trainable)
    return unreached or any(weight.faint for weight in exam.weights)


def _peak(exam: Examination) -> float:
    if not exam.finite:
        return math.inf
    return max((weight.level for weight in exam.weights), default=0.0)


def _closed_gates(patient: Patient) -> set[str]:
    small = {
        name: parameter
        for name, parameter in patient.trainable.items()
        if "bias" not in name.rpartition(".")[2]
        and parameter.numel()
        and _is_small(parameter)
    }
    tiny_matrices = [n for n, p in small.items() if is_matrix(p, n) and p.any()]
    # One tiny matrix may be a careful output layer. Several are a bad initialization.
    return set(small) - set(tiny_matrices if len(tiny_matrices) > 1 else ())


def _is_small(parameter: Tensor) -> bool:
    glance = parameter.detach().flatten()[:256]  # spares a pass over ordinary weights
    return rms(glance) < 10 * CLOSED_GATE and rms(parameter) < CLOSED_GATE


def _updates(exam: Examination, closed: set[str]) -> dict[str, Tensor]:
    updates = {}
    leaves = exam.trace.leaves
    last_layers = {
        w.name for w in exam.weights if w.uses and w.uses[0].after_last_layer
    }
    for name in closed & exam.trace.gradients.keys() & leaves.keys():
        parameter, gradient = exam.patient.parameters[name], exam.trace.gradients[name]
        matrix = is_matrix(parameter, name)
        if matrix and parameter.any() and name not in last_layers:
            continue
        size = norm(gradient)
        if (
            log10_ratio(size, leaves[name].reference * math.sqrt(fan_in(parameter)))
            > -ORDERS
        ):
            length = 1.0 if matrix else OPENED_GATE * math.sqrt(parameter.numel())
            updates[name] = -length * (gradient / size)
    return updates
