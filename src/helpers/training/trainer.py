"""Train copies of any classifier side by side, each at its own learning rate."""

import contextlib
import itertools
import sys
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from helpers.training.stack import stack

OPTIMIZERS = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}


@contextlib.contextmanager
def training_arithmetic() -> Iterator[None]:
    """Turn autograd on, and subnormal numbers off: CPUs crawl on a vanishing gradient's."""
    before = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(before)


def losses(logits: Tensor, labels: Tensor) -> Tensor:
    """Return each run's mean cross-entropy, for `logits` (runs, classes, batch)."""
    return functional.cross_entropy(logits, labels, reduction="none").mean(dim=1)


class Trainer:
    """`model` is the stack of all runs, and row i of `table` holds run i's parameters."""

    def __init__(
        self, models: Sequence[nn.Module], rates: Sequence[float], optimizer: str
    ) -> None:
        self.model = stack(models)
        self._parameters = [p for p in self.model.parameters() if p.requires_grad]
        # In one table, all the parameters of one rate are a single tensor to the optimizer.
        self.table = torch.hstack(
            [p.data.reshape(len(p), -1) for p in self._parameters]
        )
        self._gradients = torch.zeros_like(self.table)
        blocks = self.table.split([p[0].numel() for p in self._parameters], dim=1)
        for parameter, block in zip(self._parameters, blocks, strict=True):
            parameter.data = block.view(parameter.shape)
        groups = []
        for rate, same in itertools.groupby(range(len(rates)), rates.__getitem__):
            runs = list(same)
            rows = self.table[runs[0] : runs[-1] + 1]
            rows.grad = self._gradients[runs[0] : runs[-1] + 1]
            groups.append({"params": [rows], "lr": rate})
        self._optimizer = OPTIMIZERS[optimizer](groups, fused=True)

    def step(self, inputs: Tensor, labels: Tensor) -> None:
        """Learn from one batch per run: `inputs` (runs, batch, ...), `labels` (runs, batch)."""
        loss = losses(self.model(inputs.movedim(1, -1)), labels).sum()
        gradients = torch.autograd.grad(loss, self._parameters)
        torch.hstack([g.reshape(len(g), -1) for g in gradients], out=self._gradients)
        self._optimizer.step()
