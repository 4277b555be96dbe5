"""Where the signal ends, when a whole layer is dead.

After a layer that outputs only zeros, every ReLU layer without a bias is dead too. The
backward pass stops at the last of them, so only a forward pass can find the first.
"""

import math
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ..findings import Finding
from ..probe.examination import Examination
from ..probe.graph import RECTIFIERS, Op, feeding_layer, walk
from ..probe.tensors import real_values, rms, tensors_in
from ..render.wording import REVIVE, number


def first_silent_layer(exam: Examination, dead: Op) -> Finding | None:
    """Return the finding for an earlier layer, if that is why `dead` is dead."""
    upstream = walk([dead], lambda op: op.inputs)
    rectifiers = sorted(
        (x for x in upstream if x.name in RECTIFIERS), key=lambda x: -x.order
    )
    layers = list(dict.fromkeys(feeding_layer(op).module for op in rectifiers))
    if len(layers) < 2 or dead.flat_share < 1:
        return None
    silent = _silent_layers(exam, set(layers))
    first = next((name for name in layers if name in silent), layers[-1])
    if first == layers[-1] or silent.get(layers[-1], (1.0, False))[0] > 0:
        return None
    size, underflows = silent[first]
    if underflows:
        return Finding(
            "vanishing",
            "small weights",
            first,
            f"The signal shrinks on the way forward, to {number(math.log10(size))} here, and "
            "then underflows to zero. No gradient comes back through the layers after it.",
            "Scale the weights to keep the signal's size: nn.init.kaiming_normal_ for ReLU. "
            "No optimizer can rescale a zero.",
            "initialization",
        )
    return Finding(
        "vanishing",
        "dead units",
        first,
        "All of its units are off for every example, so the layers after it get only zeros "
        "and pass no gradient either.",
        REVIVE,
        "activations",
    )


def _silent_layers(exam: Examination, names: set[str]) -> dict[str, tuple[float, bool]]:
    """For each layer with no positive output: its input's RMS, and if that is subnormal."""
    silent = {}

    def note(name: str, _: nn.Module, args: Any, output: Any) -> None:
        data = next(tensors_in(args), None)
        if not (
            isinstance(output, Tensor) and data is not None and data.is_floating_point()
        ):
            return
        if not (real_values(output) > 0).any():
            size = rms(data)
            silent[name] = size, 0 < size < torch.finfo(output.dtype).tiny

    patient = exam.patient
    with patient.isolated(exam.opened), ExitStack() as hooks:
        for module, name in patient.module_names.items():
            if name in names and not isinstance(module, torch.jit.ScriptModule):
                hooks.enter_context(module.register_forward_hook(partial(note, name)))
        args, kwargs = patient.arguments()
        patient.model(*args, **kwargs)
    return silent
