"""Forward and backward passes of single layers, on log-scaled signals.

A layer keeps what its backward pass needs, and afterwards what was measured there.
"""

import math
from typing import Protocol

import numpy as np

from helpers.feedforward.activations import Activation
from helpers.feedforward.network import EPSILON, RUNNING_MOMENTUM
from helpers.numerics import Floats
from helpers.numerics.logspace import LogArray
from helpers.numerics.scaled import Scaled, finite_or_zero, log_rms

BATCH_AXIS, UNIT_AXIS = -2, -1

# Past e^±limit every activation is constant or homogeneous, to rounding error.
_LOG_LIMIT = {"f": math.log(1e10), "d": math.log(1e40)}
# A result this much smaller than its input came from the tails of the activation,
# where the quick formulas have lost their digits.
_LOG_TAIL = math.log(1e-3)


class Layer(Protocol):
    def forward(self, x: Scaled) -> Scaled: ...

    def backward(self, grad: Scaled) -> Scaled: ...


def _times_matrix(values: Floats, matrices: Floats) -> Floats:
    """Multiply by one matrix per seed, with all scales in a single product."""
    rows = values.reshape(len(values), -1, values.shape[-1])
    return (rows @ matrices).reshape(*values.shape[:-1], -1)


class Projection:
    """x -> x W^T, where W is a unit draw per seed times exp(log_std)."""

    def __init__(self, draws: list[Floats], log_std: Floats | float) -> None:
        self._draws = draws
        self._log_std = log_std

    def _matrices(self, like: Floats) -> Floats:
        if len(self._draws) == 1:
            return self._draws[0].astype(like.dtype, copy=False)[None]
        return np.array(self._draws, dtype=like.dtype)

    def forward(self, x: Scaled) -> Scaled:
        product = _times_matrix(x.values, self._matrices(x.values).mT)
        return Scaled(product, x.log_scale + self._log_std)

    def backward(self, grad: Scaled) -> Scaled:
        product = _times_matrix(grad.values, self._matrices(grad.values))
        return Scaled(product, grad.log_scale + self._log_std)


class Linear(Projection):
    """A projection with a bias, which keeps its delta and its weight gradient's size."""

    def __init__(
        self, draws: list[Floats], log_std: Floats, bias: Scaled | None
    ) -> None:
        super().__init__(draws, log_std)
        self._bias = bias

    def forward(self, x: Scaled) -> Scaled:
        self._input = x
        z = super().forward(x)
        return z if self._bias is None else z + self._bias

    def backward(self, grad: Scaled) -> Scaled:
        x = self._input
        self.delta = grad
        self.log_weight_grad = (
            log_rms(grad.values.mT @ x.values) + grad.log_scale + x.log_scale
        )
        return super().backward(grad)


class Nonlinearity:
    """An activation function, which counts its saturated and dead units."""

    def __init__(self, function: Activation) -> None:
        self._function = function

    def forward(self, x: Scaled) -> Scaled:
        f = self._function
        self.log_input = x.log_size
        if f.homogeneous:
            self._z, self._log_excess = x.values, x.log_scale
        else:
            limit = _LOG_LIMIT[x.values.dtype.char]
            size = finite_or_zero(x.log_size)
            self._log_excess = size - np.minimum(np.maximum(size, -limit), limit)
            self._z = x.relative_to(self._log_excess)
        self._value = f.value(self._z)

        # The size that was set aside passes through, unless f is constant out there.
        passed = self._log_excess
        if f.bounded:
            passed = np.minimum(passed, 0) if f.through_origin else 0 * passed
        output = Scaled(self._value, passed)
        if not f.homogeneous and self._in_tail(output, np.minimum(x.log_size, 0)):
            exact = f.log_value(self._z.astype(np.float64))
            output = Scaled.from_logs(exact.scaled(passed), self._z.dtype)
        return output

    @property
    def preactivation(self) -> Scaled:
        return Scaled(self._z, self._log_excess)

    def backward(self, grad: Scaled) -> Scaled:
        f = self._function
        slope = f.quick_slope(self._z, self._value)
        self._count_flat(slope)
        slope *= grad.values
        result = Scaled(slope, grad.log_scale)
        if not f.homogeneous and self._in_tail(result, grad.log_size):
            exact = f.log_slope(self._z.astype(np.float64))
            arriving = LogArray.of(grad.values.astype(np.float64))
            log_size = exact.log + arriving.log + grad.log_scale
            product = LogArray(exact.sign * arriving.sign, log_size)
            result = Scaled.from_logs(product, slope.dtype)
        return result

    def _count_flat(self, slope: Floats) -> None:
        batch, width = slope.shape[-2:]
        flat = self._function.is_flat(slope).astype(slope.dtype)
        flat_count = np.ones((1, batch), slope.dtype) @ flat
        total = flat_count.sum(axis=-1, keepdims=True, dtype=np.float64)
        self.saturated = total / (batch * width)
        self.dead = (flat_count == batch).sum(axis=-1, keepdims=True) / width

    @staticmethod
    def _in_tail(result: Scaled, log_expected: Floats) -> bool:
        return bool((result.log_size < log_expected + _LOG_TAIL).any())


class OwnNonlinearity(Nonlinearity):
    """The reader's own function, which must see the signal at its true size."""

    def forward(self, x: Scaled) -> Scaled:
        f, self.log_input = self._function, x.log_size
        unit = x.relative_to(finite_or_zero(x.log_size)).astype(np.float64)
        self._z, self._input = f.true_input(unit, x.log_size), x
        return Scaled.of(f.value(self._z), x.values.dtype)

    @property
    def preactivation(self) -> Scaled:
        return self._input

    def backward(self, grad: Scaled) -> Scaled:
        slope = self._function.slope(self._z)
        self._count_flat(slope)
        product = Scaled.of(slope * grad.values, grad.values.dtype)
        return Scaled(product.values, product.log_scale + grad.log_scale)


def mean_along(values: Floats, axis: int) -> Floats:
    """Return the mean over the batch or the units; as a product it is much quicker."""
    count = values.shape[axis]
    if axis == BATCH_AXIS:
        return np.ones((1, count), values.dtype) @ values / count
    return values @ np.ones((count, 1), values.dtype) / count


class Normalization:
    """(x - mean) / sqrt(variance + eps), over the batch or over the units."""

    def __init__(self, axis: int) -> None:
        self._axis = axis

    def forward(self, x: Scaled) -> Scaled:
        dtype = x.values.dtype
        # Subtracting one entry first makes equal entries cancel exactly.
        anchor = x.values.take([0], axis=self._axis)
        centred = x.values - anchor
        mean = mean_along(centred, self._axis)
        centred -= mean
        variance = mean_along(centred * centred, self._axis)
        self.mean, self.variance, self.log_scale = anchor + mean, variance, x.log_scale

        # Work in units of the larger of the signal and sqrt(eps).
        self._log_unit = np.maximum(x.log_size, 0.5 * math.log(EPSILON))
        log_ratio = x.log_scale - self._log_unit
        self._ratio_squared = np.exp(np.minimum(2 * log_ratio, 40)).astype(dtype)
        floor = np.maximum(EPSILON * np.exp(-2 * self._log_unit), 1e-30).astype(dtype)
        self._inverse_std = 1 / np.sqrt(variance * self._ratio_squared + floor)
        centred *= self._inverse_std
        self._output = centred
        return Scaled(centred, log_ratio)

    def backward(self, grad: Scaled) -> Scaled:
        g, y = grad.values, self._output
        result = g - mean_along(g, self._axis)
        result -= y * (mean_along(g * y, self._axis) * self._ratio_squared)
        result *= self._inverse_std
        return Scaled(result, grad.log_scale - self._log_unit)


class FrozenBatchNorm:
    """Batch norm in inference mode: a fixed shift and a fixed factor per unit."""

    def __init__(self, seen: Normalization | None, passes: int, batch: int) -> None:
        """Take the running statistics after `passes` updates with those of `seen`."""
        self._shift: Scaled | None = None
        self._log_std: Floats = np.full((1, 1, 1, 1), 0.5 * math.log(1 + EPSILON))
        if seen is None:
            return
        kept = (1 - RUNNING_MOMENTUM) ** passes
        self._shift = Scaled(-seen.mean, seen.log_scale).times(1 - kept)
        unbiased = seen.variance.astype(np.float64) * batch / (batch - 1)
        with np.errstate(divide="ignore"):
            log_learned = np.log((1 - kept) * unbiased) + 2 * seen.log_scale
        self._log_std = 0.5 * np.logaddexp(log_learned, math.log(kept + EPSILON))

    def forward(self, x: Scaled) -> Scaled:
        return self._divide(x if self._shift is None else x + self._shift)

    def backward(self, grad: Scaled) -> Scaled:
        return self._divide(grad)

    def _divide(self, x: Scaled) -> Scaled:
        least = self._log_std.min(axis=-1, keepdims=True)
        factors = np.exp(least - self._log_std).astype(x.values.dtype)
        return Scaled(x.values * factors, x.log_scale - least)
