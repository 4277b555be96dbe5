"""Random orthogonal matrices."""

import numpy as np

from helpers.numerics import Floats


def orthogonal(rows: int, columns: int, rng: np.random.Generator) -> Floats:
    """Draw a matrix whose rows, or columns if those are fewer, are orthonormal."""
    q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
    # Without the signs, QR's convention would favour some rotations over others.
    q *= np.sign(np.diag(r))
    return q if rows >= columns else q.T
