"""The rules of a fair contest between trained networks."""

import numpy as np
from numpy.typing import ArrayLike

from helpers.numerics import Floats
from helpers.training.history import History

NO_DIFFERENCE = "no difference"


def verdict(first: ArrayLike, second: ArrayLike) -> str:
    """Say "better" or "worse" only if the two sets of seeds do not overlap."""
    if np.min(first) > np.max(second):
        return "better"
    return "worse" if np.max(first) < np.min(second) else NO_DIFFERENCE


def best_runs(history: History) -> Floats:
    """Each seed's final accuracy at the best learning rate."""
    return history.final_accuracy[history.best]
