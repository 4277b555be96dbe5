"""Vectors kept as a sign and a logarithm per entry, so that products never underflow.

One scale per vector is not enough: a saturated unit can be 10^-400 times smaller than
its neighbour at one step, and the only path that is left at the next.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from helpers.numerics import Floats

_LOWEST = np.finfo(np.float64).min


@dataclass(frozen=True, eq=False)
class LogArray:
    """The array `sign * exp(log)`. An exact zero has `log` equal to -inf."""

    sign: Floats
    log: Floats

    @classmethod
    def of(cls, values: Floats) -> "LogArray":
        with np.errstate(divide="ignore"):
            return cls(np.sign(values), np.log(np.abs(values)))

    @property
    def values(self) -> Floats:
        return self.sign * np.exp(self.log)

    def scaled(self, log_factors: Floats) -> "LogArray":
        """Multiply entry by entry with `exp(log_factors)`."""
        return LogArray(self.sign, self.log + log_factors)

    def apply(self, vectors: "LogArray") -> "LogArray":
        """Multiply `vectors` (..., n) by this matrix (..., n, n)."""
        logs = self.log + vectors.log[..., None, :]
        top = logs.max(axis=-1, keepdims=True, initial=_LOWEST)
        sizes = np.exp(logs - top)
        sums = np.einsum("...ij,...j->...i", self.sign * sizes, vectors.sign)
        return LogArray.of(sums).scaled(top[..., 0])

    def split(self, axes: int | tuple[int, int]) -> tuple[Floats, Floats]:
        """Return values whose largest entry over `axes` is ±1, and the log scale."""
        top = self.log.max(axis=axes, keepdims=True, initial=_LOWEST)
        return self.sign * np.exp(self.log - top), top.squeeze(axes)

    def log_norm(self, axes: int | tuple[int, int] = -1) -> Floats:
        """ln of the Euclidean norm (one axis) or largest singular value (two)."""
        values, log_scale = self.split(axes)
        return LogArray.of(np.linalg.norm(values, 2, axis=axes)).log + log_scale


def log_tanh_slope(a: Floats) -> Floats:
    """ln(1 - tanh(a)^2), accurate also where tanh(a) rounds to ±1."""
    size = np.abs(a)
    return 2 * (math.log(2) - size - np.log1p(np.exp(-2 * size)))


@contextmanager
def refusing_overflow() -> Iterator[None]:
    try:
        with np.errstate(over="raise", invalid="raise"):
            yield
    except FloatingPointError:
        raise ValueError(
            "the gradient overflowed float64; use a shorter sequence or smaller weights"
        ) from None
