"""Where something changes: a smooth function's sign, or the answer to a question."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helpers.numerics import Floats


def root(
    function: Callable[..., Floats], low: ArrayLike, high: ArrayLike, *args: Floats
) -> Floats:
    """Solve ``function(x, *args) = 0`` entry by entry; NaN where the ends have one sign."""
    from scipy.optimize.elementwise import find_root  # slow to import

    return find_root(function, (low, high), args=args, tolerances={"xatol": 1e-12}).x


def bisect(
    holds: Callable[[Floats], NDArray[np.bool_]], yes: Floats, no: Floats, steps: int
) -> tuple[Floats, Floats]:
    """Draw points where `holds` is true and points where it is false towards each other."""
    for _ in range(steps):
        middle = (yes + no) / 2
        held = holds(middle)
        yes, no = np.where(held, middle, yes), np.where(held, no, middle)
    return yes, no
