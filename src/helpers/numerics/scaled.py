"""Arrays that carry their size as a logarithm, so that 10^-3000 is just a number."""

import math

import numpy as np
from numpy.typing import DTypeLike

from helpers.numerics import Floats
from helpers.numerics.logspace import LogArray

# Values are rescaled once their RMS leaves e^±7: far from any overflow of a square.
_DRIFT = 7.0
_LOG_TWO = math.log(2)


def log_rms(values: Floats) -> Floats:
    """Return ln RMS over the last two axes, which are kept; -inf for all zeros."""
    flat = values.reshape(*values.shape[:-2], 1, 1, -1)
    with np.errstate(divide="ignore"):
        total = np.log(np.vecdot(flat, flat), dtype=np.float64)
    return 0.5 * (total - math.log(flat.shape[-1]))


def log10_rms(matrices: Floats) -> Floats:
    """Return log10 of each matrix's RMS, whatever its size; -inf for all zeros."""
    return Scaled.of(matrices, np.float64).log_size[..., 0, 0] / math.log(10)


def finite_or_zero(logs: Floats) -> Floats:
    """Replace the log size of an all-zero array, for use as a common scale."""
    return np.where(np.isfinite(logs), logs, 0.0)


class Scaled:
    """``values * exp(log_scale)``, with one scale per network.

    `values` is (seeds, scales, batch, width) and of moderate size. `log_scale` is
    finite and (seeds, scales, 1, 1); `log_size` is ln RMS of the true array.
    """

    __slots__ = ("log_scale", "log_size", "values")

    def __init__(self, values: Floats, log_scale: Floats | float) -> None:
        drift = log_rms(values)
        self.log_size = drift + log_scale
        if np.abs(drift).max() > _DRIFT:
            # A power of two changes no digit.
            doublings = np.round(finite_or_zero(drift) / _LOG_TWO)
            values = values * np.exp2(-doublings).astype(values.dtype)
            log_scale = log_scale + doublings * _LOG_TWO
        self.values = values
        self.log_scale = log_scale + np.zeros_like(drift)

    @classmethod
    def of(cls, array: Floats, dtype: DTypeLike) -> "Scaled":
        """Wrap an array of any finite size."""
        peak = np.abs(array).max(axis=(-2, -1), keepdims=True)
        doublings = np.frexp(peak)[1]
        return cls(np.ldexp(array, -doublings).astype(dtype), doublings * _LOG_TWO)

    @classmethod
    def from_logs(cls, array: LogArray, dtype: DTypeLike) -> "Scaled":
        peak = finite_or_zero(array.log.max(axis=(-2, -1), keepdims=True))
        return cls(array.scaled(-peak).values.astype(dtype), peak)

    def relative_to(self, log_scale: Floats | float) -> Floats:
        """Return the true array divided by exp(log_scale), which must leave it in range."""
        # The cap matters only for an all-zero array, whose own scale means nothing.
        factor = np.exp(np.minimum(self.log_scale - log_scale, 80.0))
        return self.values * factor.astype(self.values.dtype)

    def times(self, factor: float) -> "Scaled":
        if factor == 0:
            return Scaled(np.zeros_like(self.values), 0.0)
        return Scaled(self.values, self.log_scale + math.log(factor))

    def __add__(self, other: "Scaled") -> "Scaled":
        common = finite_or_zero(np.maximum(self.log_size, other.log_size))
        return Scaled(self.relative_to(common) + other.relative_to(common), common)
