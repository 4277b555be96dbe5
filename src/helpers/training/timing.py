"""What an activation function costs in PyTorch, relative to ReLU."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import torch

from helpers.feedforward.activations import activation_name
from helpers.feedforward.torch_models import activation_module
from helpers.validation import whole_number

Job = Callable[[], object]


@dataclass(frozen=True)
class Cost:
    """Times as multiples of ReLU's."""

    #: The function alone, forward only.
    alone: float
    #: A Linear layer and the function, forward and backward.
    in_layer: float


def relative_times(jobs: Mapping[str, Job], unit: str, rounds: int) -> dict[str, float]:
    """Return each job's shortest time, divided by that of the job named `unit`."""
    best = dict.fromkeys(jobs, float("inf"))
    # Jobs take turns and keep their best, so that a busy machine spoils no ratio.
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter_ns()
            job()
            best[name] = min(best[name], max(time.perf_counter_ns() - start, 1))
    return {name: elapsed / best[unit] for name, elapsed in best.items()}


def activation_costs(
    names: Iterable[str], *, width: int = 256, batch: int = 128, rounds: int = 30
) -> dict[str, Cost]:
    """Time each activation in float32 on one thread, at most 2,048 by 2,048."""
    wanted = [
        activation_name(n) for n in ([names] if isinstance(names, str) else names)
    ]
    width = whole_number("width", width, most=2048)
    batch = whole_number("batch", batch, most=2048)
    rounds = whole_number("rounds", rounds, most=1000)
    functions = {n: activation_module(n) for n in ["relu", *wanted]}

    draw = partial(torch.randn, generator=torch.Generator().manual_seed(0))
    z, from_above = draw(batch, width), draw(batch, width)
    inputs = draw(batch, width).requires_grad_()
    weight = (draw(width, width) / width**0.5).requires_grad_()

    def layer(f: torch.nn.Module) -> None:
        torch.autograd.grad(f(inputs @ weight.T), (inputs, weight), from_above)

    def timed(job: Callable[[torch.nn.Module], object]) -> dict[str, float]:
        jobs = {name: partial(job, f) for name, f in functions.items()}
        return relative_times(jobs, "relu", rounds)

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            alone, in_layer = timed(lambda f: f.forward(z)), timed(layer)
    finally:
        torch.set_num_threads(threads)
    return {name: Cost(alone[name], in_layer[name]) for name in wanted}
