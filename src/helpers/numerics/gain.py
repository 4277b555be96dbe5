"""The gain: the factor by which the gradient's size changes per layer, or per step."""

import numpy as np

from helpers.numerics import Floats

#: A long chain's gain leaves out its ends, where signal and gradient are still settling.
LONG_CHAIN, SKIPPED_FIRST, SKIPPED_LAST = 25, 9, 5


def settled(length: int) -> slice:
    """The book's window: the layers, or steps, over which it takes every gain."""
    return slice(SKIPPED_FIRST, -SKIPPED_LAST) if length >= LONG_CHAIN else slice(None)


def log10_gain(log10_sizes: Floats, window: slice | None = None) -> Floats:
    """Return log10 of each row's gain: the geometric mean over `window` of its factors.

    Column 0 is the farthest from the loss. A row that holds a zero has a gain of 0.
    """
    inside = log10_sizes[:, window or settled(log10_sizes.shape[1])]
    change = np.full(len(inside), -np.inf)
    nonzero = ~np.isneginf(log10_sizes).any(axis=1)
    np.subtract(inside[:, 0], inside[:, -1], out=change, where=nonzero)
    return change / (inside.shape[1] - 1)


def typical_gain(log10_sizes: Floats, window: slice | None = None) -> float:
    """Return the geometric mean of the rows' gains."""
    return float(10 ** log10_gain(log10_sizes, window).mean())
