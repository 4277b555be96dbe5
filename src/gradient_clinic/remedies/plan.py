"""Choose each layer's scale by running the batch, in the order in which the layers run."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from torch import Tensor, nn

from ..probe.anatomy import owner
from ..probe.depth import is_matrix
from ..probe.examination import Examination
from ..probe.paths import branch_ends
from ..probe.sandbox import Sandbox
from ..probe.signals import signal_in
from ..probe.tensors import rms
from .script import Plan, carry_out

_LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)
_RECURRENT = (nn.RNNBase, nn.RNNCellBase)
_OUTPUT_SIZE = 0.5  # logits this small start near chance


@dataclass(frozen=True)
class Recipe:
    size: float  # the RMS of each layer's output
    centred: bool  # each bias cancels the mean of its input, as a sigmoid's 1/2
    gain: float  # for a matrix that no module of its own applies


#: Each suits another kind of activation. The one with the most even gradient is used.
RECIPES = (
    Recipe(1.0, False, math.sqrt(2)),
    Recipe(0.5, False, 1.1),
    Recipe(0.25, False, 1.0),
    Recipe(1.0, True, 1.0),
    Recipe(3.0, False, math.sqrt(2)),
)


def plan_for(
    exam: Examination,
    redrawn: Collection[str],
    rescaled: Collection[str],
    recipe: Recipe,
) -> Plan:
    """Plan new values for the trainable parameters of the modules with these names."""
    anatomy, plan = exam.anatomy, Plan()
    layers = {op: weight for weight in exam.weights for op in weight.uses}
    ends = {layers[op].name for op in branch_ends(exam.trace.ops) if op in layers}
    sizes: dict[str, float] = {}  # by module
    names = {id(p): name for name, p in anatomy.trainable.items()}
    last = {w.name for w in exam.weights if w.uses and w.uses[0].after_last_layer}

    for path in dict.fromkeys([*redrawn, *rescaled]):
        module = anatomy.modules[path]
        own = {
            n: names[id(p)]
            for n, p in module.named_parameters(recurse=False)
            if id(p) in names
        }
        if isinstance(module, _RECURRENT):
            _recurrent(plan, exam, module, own, path)
            continue
        for short, name in own.items():
            values = anatomy.parameters[name]
            share = len(ends) ** -0.5 if name in ends else 1.0
            if "bias" in short:
                plan.constants[name] = 0.0
            elif not is_matrix(values, name):
                if short == "weight" and "Norm" in type(module).__name__:
                    plan.constants[name] = 1.0
            elif isinstance(module, nn.Embedding) and path in redrawn:
                plan.gains[name] = _rounded(max(values.shape) ** 0.5)
            else:
                if path in redrawn or not rms(values):
                    widening = max(len(values) / values[0].numel(), 1) ** 0.5
                    gain = 1.0 if "proj" in name else recipe.gain  # attention is linear
                    plan.gains[name] = _rounded(gain * widening * share)
                else:
                    plan.factors[name] = _rounded(
                        anatomy.fan_in(name) ** -0.5 / rms(values)
                    )
                if short == "weight":
                    sizes[path] = (
                        _OUTPUT_SIZE if name in last - ends else recipe.size * share
                    )

    assert exam.patient
    patient = exam.patient

    def measure(sandbox: Sandbox) -> None:
        carry_out(plan, anatomy.model)
        for path in sizes:
            hook = partial(_set_scale, plan, names, sizes, path, recipe.centred)
            anatomy.modules[path].register_forward_hook(hook, prepend=True)
        patient.output_of(patient.arguments())

    patient.isolated({}, measure)
    return plan


def _set_scale(
    plan: Plan,
    names: dict[int, str],
    sizes: dict[str, float],
    path: str,
    centred: bool,
    layer: Any,
    args: Any,
    output: Any,
) -> Tensor | None:
    """Scale a layer at its first call, and hand on the output that it then has."""
    wanted, data = sizes.pop(path, None), signal_in(args)
    if wanted is None or not isinstance(output, Tensor):
        return None
    weight, bias = names[id(layer.weight)], names.get(id(getattr(layer, "bias", None)))
    if centred and bias and data is not None and isinstance(layer, _LAYERS):
        mean = _rounded(float(data.detach().mean()))
        plan.centres[bias] = weight, mean
        del plan.constants[bias]
        layer.get_parameter("bias").data.copy_(
            -mean * layer.weight.data.flatten(1).sum(1)
        )
        output = layer.forward(*args)
    if not 0 < (size := rms(output)) < math.inf:
        return output
    table = plan.gains if weight in plan.gains else plan.factors
    before, table[weight] = table[weight], _rounded(table[weight] * wanted / size)
    factor = table[weight] / before
    layer.weight.data.mul_(factor)
    if bias:
        layer.bias.data.mul_(factor)
    return factor * output


def _recurrent(
    plan: Plan, exam: Examination, module: Any, own: dict[str, str], path: str
) -> None:
    """Keep the state for as many steps as there are, and take in that much less."""
    lengths = [
        len(u.from_loss) for u in exam.trace.unrolled if u.module in (path, owner(path))
    ]
    steps = max(lengths, default=1)
    keep = _rounded(math.log(steps))
    blocks: list[float] = []
    if isinstance(module, nn.LSTM | nn.LSTMCell):
        blocks = [-keep, keep, 0.0, 0.0]
    elif isinstance(module, nn.GRU | nn.GRUCell):
        blocks = [0.0, keep, 0.0]
    for short, name in own.items():
        values = exam.anatomy.parameters[name]
        if short.startswith("bias_hh") and blocks:
            plan.gates[name] = blocks
        elif short.startswith("bias"):
            plan.constants[name] = 0.0
        elif short.startswith("weight_ih"):
            widening = max(len(values) / values.shape[1], 1) ** 0.5
            plan.gains[name] = _rounded(
                widening * (1.0 if blocks else 0.5 * steps**-0.5)
            )
        else:
            plan.gains[name] = 1.0


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
