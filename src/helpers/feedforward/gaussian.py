"""Averages over a standard normal variable u, by quadrature."""

import functools
import math

import numpy as np

from helpers.numerics import Floats


def _rule(sizes: Floats, spacing: Floats) -> tuple[Floats, Floats]:
    """Return the nodes ±`sizes`, and their weights."""
    half = spacing * np.exp(-(sizes**2) / 2)
    weights = np.concatenate([half[::-1], half])
    return np.concatenate([-sizes[::-1], sizes]), weights / weights.sum()


# The trapezoid rule in ln|u| resolves a kink at 0, and a feature of any width next to
# it: tanh'(sqrt(q) u) is a spike that Gauss-Hermite nodes miss once q is large.
_SIZES = np.exp(np.arange(math.log(1e-17), math.log(12), 0.2))
RULE = _rule(_SIZES, _SIZES)
# The same near 0, but with nodes 0.01 apart further out, for waves and kinks anywhere.
_T = np.arange(-30, 170, 0.2)
FINE_RULE = _rule(0.05 * np.logaddexp(0, _T), 1 / (1 + np.exp(-_T)))

HERMITE_TERMS = 400
EVEN_NODES = np.linspace(-12, 12, 2401)


@functools.cache
def _hermite_rules() -> Floats:
    """Return weights on EVEN_NODES that give E[h_k(u) g(u)], h_k orthonormal Hermite."""
    rules = np.zeros((HERMITE_TERMS, len(EVEN_NODES)))
    density = np.exp(-(EVEN_NODES**2) / 2)
    rules[0] = density / density.sum()
    for k in range(1, HERMITE_TERMS):
        rules[k] = EVEN_NODES * rules[k - 1] - math.sqrt(k - 1) * rules[k - 2]
        rules[k] /= math.sqrt(k)
    return rules


def correlation_series(values: Floats) -> Floats:
    """Return b_k with E[g(u) g(v)] = sum of b_k c^k, where u and v have correlation c.

    This is Mehler's formula; `values` holds g on EVEN_NODES along its last axis.
    """
    rules = _hermite_rules()
    series = (values @ rules.T) ** 2
    # The last term stands for all later ones, which makes the sum right at c = 1.
    series[..., -1] += np.maximum(values**2 @ rules[0] - series.sum(axis=-1), 0)
    return series


def sum_series(series: Floats, c: Floats | float) -> Floats:
    powers = np.asarray(c)[..., None] ** np.arange(series.shape[-1])
    return np.vecdot(series, powers)
