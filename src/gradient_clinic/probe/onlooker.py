"""A recorder for the next pass of a training loop, which announces neither loss nor end."""

import sys
from collections import Counter
from typing import Any

import torch
from torch import nn

from .anatomy import Anatomy
from .graph import Op
from .recorder import Gradients, Recorder
from .signals import signal_in
from .tensors import rms

_MOST_CALLS = (
    4  # with no backward pass yet, more are an evaluation that kept its graphs
)


class Onlooker(Recorder):
    """Records the first forward pass that a backward pass follows. It never raises."""

    counts_dead = True

    def __init__(self, anatomy: Anatomy) -> None:
        super().__init__(anatomy, hooks_on_modules=False)
        self.error: Exception | None = None
        #: How much the model's output differs between examples, as a share of its size.
        self.variety: float | None = None
        self._calls: Counter[nn.Module] = Counter()
        self._watched = 0

    def _listens(self) -> bool:
        # An accelerator runs the backward pass in a thread of its own.
        in_backward = torch._C._current_graph_task_id() >= 0
        is_on = self._thread is not None and self.error is None
        is_on &= not torch._C._len_torch_dispatch_stack()  # as in a call of diagnose
        return is_on and (in_backward or super()._listens())

    def _failed(self, error: Exception) -> None:
        self.error = error

    def _is_ours(self, module: nn.Module) -> bool:
        if not (self._running or self.in_backward):
            return torch.is_grad_enabled() and module in self._anatomy.module_names
        return super()._is_ours(module)

    def _finished(self, module: nn.Module, output: Any) -> None:
        super()._finished(module, output)
        self._calls[module] += 1
        if self._calls[module] > _MOST_CALLS:
            self._outputs.clear()
            self.stop()
            return
        for node, op in list(self.ops.items())[self._watched :]:
            self._watch(node, op)
        self._watched = len(self.ops)
        for found in filter(None, self._outputs):
            found[0].is_output |= not found[0].is_scalar
        data = signal_in(output)
        if (
            data is not None
            and data.ndim > 1
            and len(data) >= 4
            and (size := rms(data))
        ):
            rows = data.detach()[:16].float()
            self.variety = rms(rows - rows.mean(0)) / size

    def _note_arrival(self, op: Op, gradients: Gradients) -> None:
        self.in_backward = True
        super()._note_arrival(op, gradients)


def frames_compiled() -> int:
    """Count what torch.compile has done so far. New hooks would make it start again."""
    return getattr(sys.modules.get("torch._dynamo.convert_frame"), "FRAME_COUNTER", 0)


def is_compiled(model: nn.Module) -> bool:
    return any(
        hasattr(module, "_orig_mod") or module._compiled_call_impl is not None
        for module in model.modules()
    )
