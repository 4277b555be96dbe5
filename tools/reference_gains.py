"""Measure the gains of tests/feedforward/test_reference_gains.py with PyTorch alone.

It shares no code and no draws with the book's engine. Other seeds give other last digits.
"""

import runpy
from functools import partial
from pathlib import Path

import torch
from torch import nn

DEPTH, WIDTH, BATCH, SEEDS = 50, 256, 128, 8
ACTIVATIONS = {
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "gelu": nn.GELU,
}
INITIALIZERS = {
    "xavier": nn.init.xavier_normal_,
    "xavier_uniform": nn.init.xavier_uniform_,
    "he": nn.init.kaiming_normal_,
    "he_uniform": nn.init.kaiming_uniform_,
    "lecun": partial(nn.init.kaiming_normal_, nonlinearity="linear"),
    "orthogonal": nn.init.orthogonal_,
    "torch_default": lambda weight: weight,
}


def log_gain(activation, init, batchnorm):
    a, sums = torch.randn(BATCH, WIDTH), []
    for _ in range(DEPTH):
        linear = nn.Linear(WIDTH, WIDTH, bias=False)
        INITIALIZERS[init](linear.weight)
        sums.append(z := linear(a))
        a = ACTIVATIONS[activation]()(nn.BatchNorm1d(WIDTH)(z) if batchnorm else z)
    low, high = torch.autograd.grad(a, [sums[9], sums[44]], torch.randn_like(a))
    return (low.norm() / high.norm()).log() / 35


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    test = Path(__file__).parents[1] / "tests/feedforward/test_reference_gains.py"
    for *network, stored, _, tolerance in runpy.run_path(str(test))["CELLS"]:
        gain = torch.stack([log_gain(*network) for _ in range(SEEDS)]).mean().exp()
        agrees = "agrees" if abs(gain / stored - 1) < tolerance else "DIFFERS"
        print(f"{network!s:<42}{gain:.4f}  {agrees}: the test has {stored}")
