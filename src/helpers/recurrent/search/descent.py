"""Methods that send a signal back through time, and step the way it points."""

from collections.abc import Callable

import numpy as np

from helpers.numerics import Floats
from helpers.recurrent.search.networks import MemoryCell, Sequences

Direction = Callable[[MemoryCell, Floats, Sequences, np.random.Generator], Floats]

DAMPING = 1e-4


def downhill(
    network: MemoryCell,
    parameters: Floats,
    sequences: Sequences,
    rng: np.random.Generator,
) -> Floats:
    """Minus the gradient, by backpropagation through time."""
    trace = network.forward(parameters, sequences)
    return -network.gradients(parameters, trace).sum(axis=1)


def time_weighted_newton(
    network: MemoryCell,
    parameters: Floats,
    sequences: Sequences,
    rng: np.random.Generator,
    damping: float = DAMPING,
) -> Floats:
    """The sum, over time steps, of a Newton step on that step's copy of each weight."""
    trace = network.forward(parameters, sequences)
    gradients, curvatures = network.curvatures(parameters, trace)
    return -(gradients / (abs(curvatures) + damping)).sum(axis=1)
