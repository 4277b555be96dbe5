"""Exercises of the notebook on the edge of chaos."""

import math
from typing import Any

import numpy as np

from helpers.exercises.model import Number
from helpers.feedforward.meanfield import chi


def _check_edge(answer: Any) -> str | None:
    if np.shape(answer) != () or not 0 < float(answer) < 1e6:
        return "The answer is one positive number, s."
    found = float(chi(float(answer), 1.0, "tanh"))
    if abs(found - 1) < 0.005:
        return None
    side = "ordered" if found < 1 else "chaotic"
    return f"With this s, χ is {found:.2f}: the network is on the {side} side."


def _check_sine_chi(answer: Any) -> str | None:
    for s, q in ((1.0, 0.0), (3.0, 0.0), (1.0, 0.5), (2.0, 4.0)):
        value = np.asarray(answer(s, q), dtype=float)
        if value.size != 1:
            return "Return one number."
        if abs(value.item() - s * (1 + math.exp(-2 * q)) / 2) < 0.02 * s:
            continue
        if q == 0:
            return "At q = 0 every unit has slope 1, so χ should be s."
        return "This is right at q = 0 only. Average the squared slope at z = √q u."
    return None


EXERCISES = {
    "relu_fixed_point": Number(
        0.3 / (1 - 1.5 / 2),
        within=0.01,
        mistakes={
            0.3 + 1.5 / 2: "That is one step from q = 1. Ask that q stay the same.",
            0.3 / (1 - 1.5): "ReLU passes only half of the mean square.",
        },
    ),
    "edge_with_large_biases": _check_edge,
    "chi_of_sine": _check_sine_chi,
    "ordered_depth_scale": Number(
        -1 / math.log(0.9**2),
        within=0.1,
        mistakes={-1 / math.log(0.9): "The slope of the map is χ, the gain squared."},
    ),
}
