"""Seeded calls give the numbers that they gave at 9078f90, where these were recorded."""

import numpy as np
import pytest

from helpers.feedforward import Network, meanfield, measure, predict, train
from helpers.highways import Recurrent, through_time, train_on_lag
from helpers.highways.cliff import descend
from helpers.highways.memory import gated_paths, latch_paths
from helpers.playground import Setting, try_out
from helpers.recurrent import Latch, lyapunov, train_latch
from helpers.recurrent.memory import random_network_reach, reach_before_training
from helpers.recurrent.search import solve

DOUBLE = [
    (
        lambda: measure(Network(30, 32, "tanh", "xavier"), 8, 2).gain,
        [0.96366911, 0.956641595],
    ),
    (
        lambda: measure(Network(5, 32, "elu", "orthogonal"), 8, 2).gain,
        [0.849247816, 0.843662105],
    ),
    (
        lambda: measure(Network(1, 8, bias_variance=0.5), 8, 2).gain,
        [0.713071676, 1.04278834],
    ),
    (
        lambda: (
            measure(Network(6, 8, residual=True, layernorm="pre"), 8, 2, seed=3).gain
        ),
        [1.46963879, 1.07729598],
    ),
    (lambda: predict(Network(30, 32, "gelu", batchnorm=True)).gain, [1.14840916]),
    (lambda: meanfield.critical_s([0.05, 0.3]), [1.76095464, 2.50512718]),
    (lambda: meanfield.depth_scale([0.8, 4], 0.05), [2.29537528, 6.98027353]),
    (
        lambda: train(Network(3, 8), [0.1], seeds=2, epochs=1, precision="double")[
            0
        ].loss[0, :, -1],
        [1.71813654, 1.69552515],
    ),
    (
        lambda: train(
            Network(3, 8, "tanh", batchnorm=True, residual=True),
            [0.01],
            seeds=2,
            epochs=1,
            optimizer="adam",
            precision="double",
        )[0].test_loss[0, :, -1],
        [0.863103561, 1.03005823],
    ),
    (lambda: [Latch(1.25).attractor], [0.710411783]),
    (
        lambda: train_latch(12, runs=2, updates=50, curriculum=[5, 12]).w,
        [1.51786167, 1.44619784],
    ),
    (lambda: train_latch(30, runs=2, updates=50, freeze_w=True).accuracy, [0.89, 0.91]),
    (
        lambda: reach_before_training(20, runs=2).log10_weight_gradient,
        [0.0977288044, 0.921854091],
    ),
    (
        lambda: random_network_reach(1.3, length=10, width=8, runs=2)[-1],
        [1.15018805, -0.372112845],
    ),
    (lambda: [lyapunov([[1.25, 0.2], [0.2, 0.9]])], [-0.501920428]),
    (
        lambda: through_time(Recurrent("orthogonal", 8), 20, seeds=2).gain,
        [0.811864487, 0.873688565],
    ),
    (
        lambda: train_on_lag(
            Recurrent("lstm", 4), 8, updates=10, seeds=2, dtype="f8"
        ).loss[:, -1],
        [0.687145469, 0.687809221],
    ),
    (lambda: descend(1.05, clip=10).path[[3, -1]], [1.02, 1.0]),
    (lambda: latch_paths(1.1, length=5, runs=2)[:, -1], [0.587671505, 0.509451868]),
    (
        lambda: gated_paths(0.9, 0.5, length=5, runs=2)[:, -1],
        [0.649023232, 0.577454157],
    ),
]
SINGLE = [
    (lambda: [try_out(Setting("tanh", depth=5))[0].gain], [0.809736985]),
    (
        lambda: solve("latch", "bptt", 8, budget=256, runs=2).parameters[0],
        [-5.99944639, -1.23497975],
    ),
    (
        lambda: solve("parity", "newton", 4, budget=256, runs=2).parameters[0],
        [-0.628005862, -0.951033533],
    ),
    (
        lambda: solve("two_sequence", "annealing", 4, budget=256, runs=2).parameters[0],
        [-0.179419607, -3.2262423],
    ),
]


@pytest.mark.parametrize(("call", "released"), DOUBLE)
def test_a_result_in_double_precision_is_as_released(call, released):
    np.testing.assert_allclose(call(), released, rtol=1e-6)


@pytest.mark.parametrize(("call", "released"), SINGLE)
def test_a_result_in_single_precision_is_as_released(call, released):
    np.testing.assert_allclose(call(), released, rtol=1e-3)
