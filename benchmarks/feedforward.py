"""Speed and memory of the feedforward engine and its trainer."""

import itertools
import tracemalloc
from dataclasses import replace
from unittest import mock

import numpy as np
import torch
from timing import best_seconds, report, tenfold_cost
from torch import nn

from helpers.feedforward import Network, digits, sweep_scale, train
from helpers.training.stack import SHORTCUTS

NET, BATCH = Network(50, 128, "tanh", "xavier"), 64
SCALES = np.geomspace(0.5, 2, 32)
# A new seed for every call, so that no sweep is timed on weights drawn earlier.
SEEDS = itertools.count()


def sweep(net=NET, precision="single"):
    return sweep_scale(net, SCALES, BATCH, seed=next(SEEDS), precision=precision)


def sweep_with_autograd(dtype=torch.float64):
    """The same sizes, as one would first compute them: a new model for each scale."""
    sizes = []
    for scale in SCALES:
        layers = []
        for _ in range(NET.depth):
            linear = nn.Linear(NET.width, NET.width, bias=False, dtype=dtype)
            nn.init.xavier_normal_(linear.weight, gain=scale)
            layers += [linear, nn.Tanh()]
        model = nn.Sequential(*layers)
        x, outputs = torch.randn(BATCH, NET.width, dtype=dtype), []
        for layer in model:
            x = layer(x)
            x.retain_grad()
            outputs.append(x)
        x.backward(torch.randn_like(x))
        weight_grads = [weight.grad for weight in model.parameters()]
        tensors = outputs[1::2] + [z.grad for z in outputs[::2]] + weight_grads
        sizes.append([torch.linalg.vector_norm(t.detach()).item() for t in tensors])
    return sizes


def bare_products():
    """Return a job with a sweep's three float32 products per layer, and nothing else."""
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((len(SCALES) * BATCH, NET.width), dtype=np.float32)
    weight, out = rows[: NET.width].copy(), np.empty_like(rows)

    def job():
        for _ in range(3 * NET.depth):
            np.matmul(rows, weight, out=out)

    return job


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def train_with_a_loop(model, data, epochs):
    """One run, with the accuracy read at the end only."""
    x, y = torch.tensor(data.train_inputs).float(), torch.tensor(data.train_labels)
    optimizer = torch.optim.SGD(model.train().parameters(), lr=0.01)
    for _ in range(epochs):
        for rows in torch.randperm(len(y))[: len(y) // 64 * 64].split(64):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
            optimizer.step()
    return (model.eval()(x).argmax(1) == y).float().mean()


def benchmark_sweep():
    single, double, torch_double, torch_single, bare = best_seconds(
        sweep,
        lambda: sweep(precision="double"),
        sweep_with_autograd,
        lambda: sweep_with_autograd(torch.float32),
        bare_products(),
    )
    speedup = "sweep_scale in {}, times as fast as autograd in {}".format
    report(speedup("float32 (default)", "float64"), torch_double / single, least=5)
    report(speedup("float32", "float32"), torch_single / single)
    report(speedup("float64", "float64"), torch_double / double)
    report("sweep_scale, share of the bare matmul rate (both float32)", bare / single)


def benchmark_depth():
    jobs = sweep, lambda: sweep(replace(NET, depth=10 * NET.depth))
    report("sweep_scale, time at 10 times the depth", tenfold_cost(*jobs), most=12)
    shallow, deep = map(peak_bytes, jobs)
    report("sweep_scale, peak memory at 10 times the depth", deep / shallow, most=12)


def benchmark_training():
    net, data, epochs = Network(10, 64), digits(), 10

    def stacked(seeds):
        return train([net], 0.01, seeds=seeds, epochs=epochs, every=epochs)

    model = stacked(1)[0].to_torch(trained=False)

    def without_shortcuts():
        with mock.patch.dict(SHORTCUTS, clear=True):
            stacked(30)

    loop, many, by_vmap = best_seconds(
        lambda: train_with_a_loop(model, data, epochs),
        lambda: stacked(30),
        without_shortcuts,
        repeats=2,
    )
    report(
        "train, 30 runs, times as fast as a torch loop (both float32)", 30 * loop / many
    )
    report(
        "train, time with vmap for every layer, over that with shortcuts",
        by_vmap / many,
    )
    cost = tenfold_cost(lambda: stacked(3), lambda: stacked(30), repeats=2)
    report("train, time for 10 times the runs", cost, most=12)


if __name__ == "__main__":
    torch.set_num_threads(1)
    benchmark_sweep()
    benchmark_depth()
    benchmark_training()
