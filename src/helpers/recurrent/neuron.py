"""Both passes of a_t = w tanh(a_{t-1}) + h_t, in place and unchecked. Time comes first."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from helpers.numerics import Floats

Squash = Callable[..., Floats]  # np.tanh, or np.sign for hard-threshold units


def spread_out(parameter: ArrayLike, like: Floats) -> Floats:
    """A copy per entry of one step, because numpy broadcasts slowly along a short axis."""
    return np.broadcast_to(parameter, like.shape[1:]).astype(like.dtype, order="C")


def run(
    w: ArrayLike,
    states: Floats,
    outputs: Floats,
    before: Floats | float = 0.0,
    squash: Squash = np.tanh,
) -> Floats:
    """Turn the inputs in `states` (T, sequences, ...) into states, and fill `outputs`.

    The two may be one array. `before` is the output before the first step.
    """
    weight = spread_out(w, states)
    for state, output in zip(states, outputs, strict=True):
        state += weight * before
        before = squash(state, out=output)
    return outputs


def pull_back(error: Floats, slopes: Floats, loop: Floats) -> Floats:
    """Turn tanh's `slopes` into dLoss/da_t. `loop` is da_t/dx_{t-1}; `error` dLoss/dx_T."""
    slopes[-1] *= error
    slopes[:-1] *= loop
    for earlier, later in zip(slopes[-2::-1], slopes[::-1], strict=False):
        earlier *= later
    return slopes
