import math

import pytest
import torch

from helpers.training import timing
from helpers.training.timing import Cost, activation_costs, relative_times


def test_ratios_use_each_jobs_best_round(monkeypatch):
    now = [0]
    monkeypatch.setattr(timing.time, "perf_counter_ns", lambda: now[0])

    def taking(*durations):
        remaining = iter(durations)

        def job():
            now[0] += next(remaining)

        return job

    jobs = {"slow": taking(90, 30, 31), "unit": taking(12, 500, 10)}
    assert relative_times(jobs, "unit", rounds=3) == {"slow": 3, "unit": 1}


def test_a_clock_too_coarse_to_tick_still_gives_ratios(monkeypatch):
    monkeypatch.setattr(timing.time, "perf_counter_ns", lambda: 0)
    assert activation_costs("ELU", width=4, rounds=1) == {"elu": Cost(1, 1)}


def test_costs_are_relative_to_relu_and_leave_torch_as_it_was():
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(2)
    try:
        with torch.no_grad():
            costs = activation_costs(["Leaky ReLU", "ReLU"], width=8, rounds=2)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(torch.get_rng_state(), state)
    assert list(costs) == ["leaky_relu", "relu"]
    assert costs["relu"] == Cost(1, 1)
    assert 0 < costs["leaky_relu"].in_layer < math.inf


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"names": ["swish"]}, "unknown activation"),
        ({"names": ["elu"], "width": 10**6}, "width is limited"),
        ({"names": ["elu"], "rounds": 0}, "rounds must be at least"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        activation_costs(**arguments)
