"""Remember whatever a forward and backward pass can change, and put it back."""

import random
import threading
from collections import deque
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle


class Sandbox:
    """A context that undoes changes to the objects it keeps and to the random state.

    The model itself runs, not a copy: a loss may refer to it, and many models
    cannot be deep-copied.
    """

    def __init__(self) -> None:
        self._kept: dict[int, Any] = {}  # holding the objects keeps their ids unique
        self._undo: list[Callable[[], object]] = [
            partial(torch.set_rng_state, torch.get_rng_state()),
            partial(random.setstate, random.getstate()),
            partial(np.random.set_state, np.random.get_state()),  # noqa: NPY002
        ]
        self._empty: list[Any] = []  # each module has a dozen empty hook tables
        self._devices = {torch.device("cpu")}

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *error: object) -> None:
        for undo in reversed(self._undo):
            undo()
        for container in self._empty:
            container.clear()

    def keep(self, value: Any) -> None:
        """Remember a module, tensor, generator or container, and all inside it."""
        if not isinstance(value, _STATEFUL) or id(value) in self._kept:
            return
        self._kept[id(value)] = value
        if isinstance(value, nn.Module):
            self.keep(vars(value))
        elif isinstance(value, Tensor):
            self._keep_tensor(value)
        elif isinstance(value, torch.Generator):
            self._undo.append(partial(value.set_state, value.get_state()))
        elif not value and not isinstance(value, tuple):
            self._empty.append(value)
        elif isinstance(value, dict):
            self._undo.append(partial(_refill_dict, value, dict(value.items())))
            for item in value.values():
                self.keep(item)
        else:
            if not isinstance(value, tuple):
                self._undo.append(partial(_refill, value, list(value)))
            for item in value:
                self.keep(item)

    def keeping_called_modules(self) -> RemovableHandle:
        """Return a context that keeps each module that this thread calls."""
        thread = threading.get_ident()

        def hook(module: nn.Module, args: Any) -> None:
            if threading.get_ident() == thread:
                self.keep(module)

        return nn.modules.module.register_module_forward_pre_hook(hook)

    def _keep_tensor(self, tensor: Tensor) -> None:
        if nn.parameter.is_lazy(tensor) or tensor.is_meta or tensor.is_inference():
            return
        if tensor.device not in self._devices:
            self._devices.add(tensor.device)
            backend = torch.get_device_module(tensor.device)
            state = backend.get_rng_state(tensor.device)
            self._undo.append(partial(backend.set_rng_state, state, tensor.device))
        backup = tensor.data.to("cpu", copy=True)  # an accelerator has less to spare
        self._undo.append(partial(_put_back, tensor, tensor.data, backup))
        if not tensor.is_leaf:
            return
        self._undo.append(partial(_reattach, tensor, tensor.requires_grad, tensor.grad))
        tensor.grad = None
        # An optimizer fused into the backward pass would take a step from these.
        if hooks := getattr(tensor, "_post_accumulate_grad_hooks", None):
            self._undo.append(partial(_refill_dict, hooks, dict(hooks)))
            hooks.clear()


_STATEFUL = (nn.Module, Tensor, torch.Generator, dict, list, tuple, set, deque)


def _put_back(tensor: Tensor, storage: Tensor, values: Tensor) -> None:
    # Writing through .data leaves the version counter, and so any live graph, alone.
    if storage.layout != torch.strided:
        return
    if not torch.equal(storage.cpu(), values) and 0 not in storage.stride():
        storage.copy_(values)
    tensor.data = storage


def _reattach(leaf: Tensor, requires_grad: bool, gradient: Tensor | None) -> None:
    leaf.grad = gradient
    leaf.requires_grad_(requires_grad)


def _same(now: Any, before: Collection[Any]) -> bool:
    return len(now) == len(before) and all(
        a is b for a, b in zip(now, before, strict=True)
    )


def _refill_dict(container: dict[Any, Any], items: dict[Any, Any]) -> None:
    if not (_same(container, items) and _same(container.values(), items.values())):
        container.clear()
        for key, value in items.items():
            container[key] = value


def _refill(container: list[Any] | set[Any] | deque[Any], items: list[Any]) -> None:
    if not _same(container, items):
        container.clear()
        (container.update if isinstance(container, set) else container.extend)(items)
