"""The result of a measurement or a prediction: sizes, layer by layer."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from helpers.feedforward.network import Network
from helpers.numerics import Floats
from helpers.numerics.gain import log10_gain

PER_LAYER = (
    "log10_activation",
    "log10_preactivation",
    "log10_delta",
    "log10_weight_grad",
    "log10_input_grad",
    "saturated",
    "dead",
)


@dataclass(frozen=True, eq=False)
class Flow:
    """How large the signal and the gradient are at each layer of a network.

    Arrays are ``(seeds, depth)``, with column 0 nearest the input. Sizes are log10
    of a root mean square. They are ``-inf`` only for what is exactly zero.

    Attributes:
        net: The network that this describes.
        log10_activation: Each block's output.
        log10_preactivation: What each activation function receives.
        log10_delta: dLoss/d(output of each Linear).
        log10_weight_grad: dLoss/dW of each Linear.
        log10_input_grad: dLoss/d(input of each block).
        saturated: Share of (example, unit) pairs whose slope is under a tenth of
            the slope just right of zero. For ReLU, the share that is off.
        dead: Share of units that are saturated on every example of the batch.
        log10_top_gradient: The gradient given to the last block, ``(seeds,)``.
    """

    net: Network
    log10_activation: Floats = field(repr=False)
    log10_preactivation: Floats = field(repr=False)
    log10_delta: Floats = field(repr=False)
    log10_weight_grad: Floats = field(repr=False)
    log10_input_grad: Floats = field(repr=False)
    saturated: Floats = field(repr=False)
    dead: Floats = field(repr=False)
    log10_top_gradient: Floats = field(repr=False)

    @property
    def is_zero(self) -> NDArray[np.bool_]:
        """Per seed, whether delta is exactly zero at some layer."""
        return np.asarray(np.isneginf(self.log10_delta).any(axis=1))

    @property
    def log10_gain(self) -> Floats:
        """Per seed, log10 of ``gain``."""
        if self.net.depth > 1:
            return log10_gain(self.log10_delta)
        return log10_gain(
            np.column_stack([self.log10_input_grad, self.log10_top_gradient])
        )

    @property
    def gain(self) -> Floats:
        """Per seed, the factor by which delta changes per layer towards the input.

        It is taken over :ref:`the book's window <gain-window>`, and is 0 where the
        gradient is exactly zero.
        """
        return 10**self.log10_gain

    @property
    def typical_gain(self) -> float:
        """The geometric mean of ``gain`` over the seeds."""
        return float(10 ** self.log10_gain.mean())

    @property
    def explanation(self) -> str:
        """Why a gradient is exactly zero, in a sentence; empty if none is."""
        zero = self.is_zero | np.isneginf(self.log10_weight_grad).any(axis=1)
        if not zero.any():
            return ""
        seeds = "" if zero.all() else f" in {zero.sum()} of {len(zero)} seeds"
        what = "The gradient" if self.is_zero.any() else "A weight gradient"
        row = int(np.argmax(self.is_zero if self.is_zero.any() else zero))
        return f"{what} is exactly zero{seeds}, not just small: {self._cause(row)}."

    def _cause(self, row: int) -> str:
        if np.isneginf(self.log10_top_gradient[row]):
            return "the gradient given to the last layer is zero"
        if self.net.residual and self.net.branch_scale == 0:
            return "the branch scale is 0, so only the skip connections carry it"
        if self.net.init == "zeros":
            return "every weight is zero, so nothing passes through a Linear"
        if not self.is_zero[row]:
            return "it is delta times the layer's input, and that input is zero"
        if (self.dead[row] == 1).any():
            layer = np.argmax(self.dead[row] == 1) + 1
            return f"every unit of layer {layer} is off for every input"
        return "on every path back from the output, some slope is zero"
