"""Assemble layers into blocks, and run a signal up and a gradient down through them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from helpers.feedforward.draws import Draw
from helpers.feedforward.layers import (
    BATCH_AXIS,
    UNIT_AXIS,
    FrozenBatchNorm,
    Layer,
    Linear,
    Nonlinearity,
    Normalization,
    OwnNonlinearity,
    Projection,
)
from helpers.feedforward.network import Network, branch_steps
from helpers.numerics import Floats
from helpers.numerics.scaled import Scaled


@dataclass(eq=False)
class Block:
    net: Network
    steps: dict[str, Layer]
    linear: Linear
    nonlinearity: Nonlinearity
    last_norm: Normalization | None

    def forward(self, x: Scaled) -> Scaled:
        y = x
        for layer in self.steps.values():
            y = layer.forward(y)
        if self.net.residual:
            y = x + y.times(self.net.branch_scale)
        if self.last_norm:
            y = self.last_norm.forward(y)
        self.output = y
        return y

    def backward(self, grad: Scaled) -> Scaled:
        if self.last_norm:
            grad = self.last_norm.backward(grad)
        result = grad.times(self.net.branch_scale) if self.net.residual else grad
        for layer in reversed(self.steps.values()):
            result = layer.backward(result)
        self.input_grad = grad + result if self.net.residual else result
        return self.input_grad


def build_blocks(
    net: Network, draws: Sequence[Draw], scales: Floats, dtype: DTypeLike
) -> list[Block]:
    """Return the blocks of one network per draw and scale, batch norm in training mode."""
    function, names = net.function, branch_steps(net)
    log_scales = np.log(scales)[:, None, None]
    blocks = []
    for index, std in enumerate(draws[0].stds):
        bias = None
        if net.bias_variance:
            biases = np.array([draw.biases[index] for draw in draws])
            bias = Scaled.of(biases[:, None, None, :], dtype)
        # A zero initializer's draw is already zero, so any finite scale serves.
        log_std = log_scales + (math.log(std) if std else 0.0)
        linear = Linear([draw.weights[index] for draw in draws], log_std, bias)
        nonlinearity = (OwnNonlinearity if function.own else Nonlinearity)(function)
        layers: dict[str, Layer] = {
            "linear": linear,
            "activation": nonlinearity,
            "batchnorm": Normalization(BATCH_AXIS),
            "layernorm": Normalization(UNIT_AXIS),
        }
        if net.residual:
            matrices = [draw.projections[index] for draw in draws]
            layers["projection"] = Projection(matrices, -0.5 * math.log(net.width))
        last_norm = Normalization(UNIT_AXIS) if net.layernorm == "post" else None
        steps = {name: layers[name] for name in names}
        blocks.append(Block(net, steps, linear, nonlinearity, last_norm))
    return blocks


def freeze_batchnorm(blocks: list[Block], inputs: Scaled, warmup: int) -> None:
    """Switch to inference mode, after `warmup` training passes over `inputs`."""
    x = inputs
    for block in blocks:
        seen = None
        if warmup:
            x = block.forward(x)
            seen = block.steps["batchnorm"]
        assert seen is None or isinstance(seen, Normalization)
        batch = inputs.values.shape[BATCH_AXIS]
        block.steps["batchnorm"] = FrozenBatchNorm(seen, warmup, batch)


def propagate(
    blocks: list[Block], inputs: Scaled, top_gradient: Scaled
) -> Iterator[tuple[int, Block]]:
    """Run both passes, and yield each block with its index, last block first.

    `blocks` is emptied on the way, so each block's arrays are freed once it is read.
    """
    x = inputs
    for block in blocks:
        x = block.forward(x)
    grad = top_gradient
    while blocks:
        block = blocks.pop()
        grad = block.backward(grad)
        yield len(blocks), block
