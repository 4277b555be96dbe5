"""A small classifier that the advice tests break, mend and train."""

import copy
import math

import torch
from clinic_cases.parts import chain, dense, head, linear, repeat
from sklearn.datasets import load_digits
from torch import nn
from torch.nn import functional as F

DIGITS = load_digits()
PIXELS = torch.tensor(DIGITS.data[DIGITS.target < 5][:100], dtype=torch.float32)
LABELS = torch.tensor(DIGITS.target[DIGITS.target < 5][:100])
IMAGES = (PIXELS - PIXELS.mean()) / PIXELS.std()


class Case:
    """A classifier of five digits."""

    def __init__(self, body, inputs=IMAGES, first=None, last=None, optimizer="SGD"):
        ends = chain(first=first or linear(64, 32)), chain(last=last or head())
        self.model = chain(start=ends[0], body=body, end=ends[1])
        self.inputs, self.optimizer = inputs, optimizer
        self.dtype, self.factor = None, 1.0

    def output(self):
        with torch.autocast("cpu", self.dtype, enabled=bool(self.dtype)):
            return self.model(self.inputs).float()

    def loss(self):
        return self.factor * F.cross_entropy(self.output(), LABELS)

    def trained(self, rate, updates):
        """Return a trained copy."""
        case = copy.deepcopy(self)
        options = {"SGD": {"momentum": 0.9}, "Adam": {"eps": 1e-16}}[case.optimizer]
        make = getattr(torch.optim, case.optimizer)
        optimizer = make(case.model.parameters(), rate, **options)
        for _ in range(updates):
            optimizer.zero_grad()
            case.loss().backward()
            optimizer.step()
        return case

    def learns(self):
        """Whether either rate takes the loss under a third of guessing's."""
        losses = (self.trained(rate, 80).loss() / self.factor for rate in (0.01, 0.002))
        return any(loss < math.log(5) / 3 for loss in losses)


def stack(depth, activation=nn.ReLU, **start):
    return repeat(depth, lambda: dense(activation, **start))
