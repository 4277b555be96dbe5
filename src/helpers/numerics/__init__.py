"""Arithmetic that every engine shares, and that knows nothing of networks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
