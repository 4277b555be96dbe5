"""A released path."""

import numpy as np

from helpers.feedforward.by_autograd import weight_gradients
from helpers.numerics import Floats, scaled
from helpers.numerics.descent import first_adam_step

__all__ = ["first_adam_step", "log10_rms", "weight_gradients"]


def log10_rms(matrices: Floats) -> Floats:
    """As released, this refuses a zero, for which the shared function gives -inf."""
    if not np.isfinite(sizes := scaled.log10_rms(matrices)).all():
        raise ValueError("a layer's gradient is zero or not finite in float64")
    return sizes
