"""The same networks as PyTorch modules."""

import copy
import math

import numpy as np
import torch
from torch import nn

from helpers.feedforward.draws import Draw
from helpers.numerics import Floats


class Residual(nn.Module):
    """x + branch_scale * branch(x)."""

    def __init__(self, branch: nn.Module, branch_scale: float) -> None:
        super().__init__()
        self.branch = branch
        self.branch_scale = branch_scale

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.branch_scale * self.branch(x)

    def extra_repr(self) -> str:
        return f"branch_scale={self.branch_scale:g}"


def linear_module(weight: Floats, bias: Floats | None) -> nn.Linear:
    """Return a Linear that holds copies of these arrays."""
    fan_out, fan_in = weight.shape
    # On the meta device nothing is drawn, so torch's global generator stays untouched.
    module = nn.Linear(fan_in, fan_out, bias=bias is not None, device="meta")
    module.weight = nn.Parameter(torch.tensor(np.ascontiguousarray(weight)))
    if bias is not None:
        module.bias = nn.Parameter(torch.tensor(bias))
    return module


_PLAIN = {
    "linear": nn.Identity,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "selu": nn.SELU,
    "gelu": nn.GELU,
}
ACTIVATION_MODULES = (*_PLAIN.values(), nn.LeakyReLU, nn.ELU)


def activation_module(name: str, leak: float = 0.01, alpha: float = 1.0) -> nn.Module:
    if name == "leaky_relu":
        return nn.LeakyReLU(leak)
    return nn.ELU(alpha) if name == "elu" else _PLAIN[name]()


def assemble(
    draw: Draw,
    steps: tuple[str, ...],
    activation: nn.Module,
    *,
    scale: float,
    branch_scale: float | None,
    last_norm: bool,
) -> nn.Sequential:
    """Return a block of `steps` per layer of `draw`, residual if it has a `branch_scale`."""
    modules: list[nn.Module] = []
    for index, unit in enumerate(draw.weights):
        width, fan_in = unit.shape
        branch: list[nn.Module] = []
        for step in steps:
            if step == "linear":
                weight = unit.astype(np.float64) * (scale * draw.stds[index])
                branch.append(linear_module(weight, draw.biases[index]))
            elif step == "projection":
                matrix = draw.projections[index].astype(np.float64)
                branch.append(linear_module(matrix / math.sqrt(width), None))
            elif step == "batchnorm":
                branch.append(nn.BatchNorm1d(width))
            elif step == "layernorm":
                branch.append(nn.LayerNorm(fan_in))
            else:
                branch.append(copy.deepcopy(activation))
        if branch_scale is not None:
            branch = [Residual(nn.Sequential(*branch), branch_scale)]
        modules += [*branch, nn.LayerNorm(width)] if last_norm else branch
    return nn.Sequential(*modules).double()
