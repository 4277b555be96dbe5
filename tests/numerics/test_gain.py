"""One gain, and words that agree with the clinic's."""

import itertools
import re

import numpy as np
import pytest
import torch

from gradient_clinic import diagnose
from gradient_clinic.thresholds import ORDERS
from helpers.feedforward import Network, draw_batch, measure
from helpers.figures.layers import describe_gradient
from helpers.numerics.gain import LOST_DECADES, log10_gain


def steady(gain, depth):
    return np.log10(gain) * np.arange(depth)[None, ::-1]


@pytest.mark.parametrize("depth", [2, 24, 25, 1000])
def test_a_steady_factor_is_the_gain_at_any_depth(depth):
    assert 10 ** log10_gain(steady(0.7, depth)) == pytest.approx([0.7])


def test_a_long_chain_leaves_out_its_ends_and_a_short_one_does_not():
    long, short = steady(0.7, 25), steady(0.7, 24)
    for sizes in long, short:
        sizes[:, :9] += 3
        sizes[:, -5:] -= 3
    assert 10 ** log10_gain(long) == pytest.approx([0.7])
    assert 10 ** log10_gain(short) == pytest.approx([0.7 * 10 ** (6 / 23)])


@pytest.mark.parametrize("depth", [5, 20, 30, 50])
def test_a_caption_gives_the_gain_that_prose_and_tables_do(depth):
    flow = measure(Network(depth, 32, "tanh", "xavier"), batch=8, seeds=3)
    said = re.search(r"×([\d.]+) per", describe_gradient(flow.log10_delta))[1]
    assert said == f"{flow.typical_gain:.2f}"


@pytest.mark.parametrize(
    ("gain", "depth", "word"),
    [
        *[(0.5, 30, "Vanishing"), (0.9, 30, "Shrinking"), (0.57, 5, "Shrinking")],
        *[(0.99, 50, "Level"), (1.57, 5, "Growing"), (2, 30, "Exploding")],
    ],
)
def test_the_word_in_a_caption(gain, depth, word):
    assert describe_gradient(steady(gain, depth)).startswith(f"{word}, at ×{gain:.2f}")


def test_what_a_caption_calls_vanishing_or_exploding_is_not_healthy_to_the_clinic():
    assert LOST_DECADES > ORDERS
    judged = []
    for name, scale, batchnorm in itertools.product(
        ("relu", "tanh", "sigmoid"), (0.4, 0.55, 0.65, 0.9, 1.5, 1.7, 6), (False, True)
    ):
        net = Network(30, 64, name, "he", scale, batchnorm)
        word = describe_gradient(measure(net, 32, 3).log10_delta).split(",")[0]
        if word in ("Vanishing", "Exploding"):
            inputs, top = map(torch.tensor, draw_batch(net, 32, seed=7))
            report = diagnose(
                net.to_torch(7), inputs, lambda y, top=top: (y * top).sum()
            )
            judged.append((word.lower(), report.verdict))
    assert len(judged) >= 8
    assert [word for word, _ in judged] == [verdict for _, verdict in judged]
