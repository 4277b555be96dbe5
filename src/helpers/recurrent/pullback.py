"""The backward pass of a_t = W tanh(a_{t-1}) + u_t, in logarithms."""

from collections.abc import Iterator

from helpers.numerics import Floats
from helpers.numerics.logspace import LogArray, log_tanh_slope


def log_deltas(W: Floats, states: Floats, error: Floats) -> Iterator[LogArray]:
    """Yield dLoss/da_t for `states` (T, ..., n), the last first, given dLoss/dtanh(a_T).

    `W` is (..., n, n), or has a matrix for each step.
    """
    pulled = LogArray.of(error)
    shared = LogArray.of(W.mT) if W.ndim <= states.ndim else None
    for step in reversed(range(len(states))):
        delta = pulled.scaled(log_tanh_slope(states[step]))
        yield delta
        pulled = (shared or LogArray.of(W[step].mT)).apply(delta)
