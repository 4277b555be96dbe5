"""A model, its batch and its loss: checked once, then run as often as needed."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .sandbox import Sandbox
from .tensors import cloned, is_finite, tensors_in

Shifts = Mapping[str, Tensor]  # parameter name -> what to add to it for one run


class Patient:
    """The arguments of ``diagnose``."""

    def __init__(
        self, model: nn.Module, inputs: Any, loss: Callable[[Any], Tensor]
    ) -> None:
        _check(model, inputs, loss)
        self.model: nn.Module = getattr(model, "_orig_mod", model)  # torch.compile
        if isinstance(inputs, list) and not _takes_one_argument(self.model.forward):
            inputs = tuple(inputs)  # as a DataLoader gives several arguments
        self.inputs, self.loss = inputs, loss
        self.module_names = {
            module: name for name, module in self.model.named_modules()
        }
        self.parameters = dict(self.model.named_parameters())
        self.trainable = {n: p for n, p in self.parameters.items() if p.requires_grad}

    @contextmanager
    def isolated(self, shifts: Shifts) -> Iterator[Sandbox]:
        """Shift some parameters and turn autograd on; undo everything on the way out."""
        with ExitStack() as stack:
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.enable_grad())
            stack.enter_context(torch.autograd.set_detect_anomaly(False))
            # Autocast's cached weights would hide a shift, or keep one after we leave.
            cached = torch.is_autocast_cache_enabled()
            stack.callback(torch.set_autocast_cache_enabled, cached)
            torch.set_autocast_cache_enabled(False)
            if any(
                isinstance(m, nn.RNNBase) and not m.training for m in self.module_names
            ):
                # cuDNN refuses a recurrent backward pass in eval mode.
                stack.enter_context(torch.backends.cudnn.flags(enabled=False))
            if "torch._dynamo" in sys.modules:  # a compiled part is one opaque node
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            sandbox = stack.enter_context(Sandbox())
            sandbox.keep(self.model)
            stack.enter_context(sandbox.keeping_called_modules())
            args, kwargs = self._split(self.inputs)
            for argument in (*args, *kwargs.values()):
                if not isinstance(argument, Tensor):  # such as a graph batch or a cache
                    sandbox.keep(getattr(argument, "__dict__", None))
            for name, shift in shifts.items():
                self.parameters[name].data.add_(shift)
            yield sandbox

    def arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Return a fresh copy of the batch, which the model is free to overwrite."""
        return cloned(self._split(self.inputs), {})

    def loss_of(self, output: Any) -> Tensor:
        try:
            value = self.loss(output)
        except (RuntimeError, ValueError):
            # Some losses refuse NaN. Where the NaN came from is the better answer.
            for tensor in tensors_in(output):
                if not is_finite(tensor) and tensor.isnan().any():
                    return tensor.sum()
            raise
        if not isinstance(value, Tensor):
            raise TypeError(
                f"loss must return a scalar tensor, not {type(value).__name__}. "
                "Return the tensor itself, without .item() or float()."
            )
        if value.numel() != 1 or value.is_complex():
            raise ValueError(
                f"loss must return a real scalar, but it returned {value.dtype} of shape "
                f"{tuple(value.shape)}. Reduce it, for example with .mean()."
            )
        return value

    @staticmethod
    def _split(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        if isinstance(inputs, Mapping):
            return (), dict(inputs)
        if isinstance(inputs, tuple) and not isinstance(
            inputs, nn.utils.rnn.PackedSequence
        ):
            return tuple(inputs), {}
        return (inputs,), {}


def _check(model: Any, inputs: Any, loss: Any) -> None:
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}.")
    if isinstance(model, nn.parallel.DistributedDataParallel | nn.DataParallel):
        raise TypeError("Pass model.module: the clinic follows one copy of a model.")
    example = "such as lambda output: F.cross_entropy(output, labels)"
    if not callable(loss):
        raise TypeError(
            f"loss must be a function of the model's output, {example}, "
            f"not {type(loss).__name__}."
        )
    if not _takes_one_argument(loss.forward if isinstance(loss, nn.Module) else loss):
        raise TypeError(
            "loss must be a function of the model's output alone. If it needs targets, "
            f"wrap it in one, {example}."
        )
    if isinstance(inputs, np.ndarray | torch.utils.data.DataLoader):
        raise TypeError(
            "inputs must be one batch: a tensor, a tuple of positional arguments or a "
            f"dict of keyword arguments, not {type(inputs).__name__}."
        )
    if isinstance(inputs, Tensor) and inputs.numel() == 0:
        raise ValueError(f"The batch is empty: its shape is {tuple(inputs.shape)}.")
    parameters = dict(model.named_parameters())
    if not parameters and not _holds_unregistered_layers(model):
        raise ValueError(
            "The model has no parameters, so it has no gradients to diagnose."
        )
    for name, parameter in parameters.items():
        if nn.parameter.is_lazy(parameter) or parameter.is_meta:
            raise ValueError(
                f"{name} has no values yet. Run a lazy model once, or move a model off "
                "the meta device, before diagnosing it."
            )


def _takes_one_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except ValueError:  # built-in functions have no signature
        return True
    except TypeError:
        return False
    return True


def _holds_unregistered_layers(model: nn.Module) -> bool:
    return any(
        isinstance(item, nn.Module) and any(True for _ in item.parameters())
        for module in model.modules()
        for value in vars(module).values()
        if isinstance(value, list | tuple | dict)
        for item in (value.values() if isinstance(value, dict) else value)
    )
