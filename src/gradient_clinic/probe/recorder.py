"""Run one forward and backward pass, and measure the gradient at every operation.

Module hooks say which module made each node of the autograd graph, and node hooks
measure. So ``torch.relu(x @ w)`` is seen as well as ``nn.ReLU``, and an in-place
operation cannot overwrite anything that is needed.
"""

import math
import re
import threading
from collections.abc import Collection
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules import module as every_module
from torch.utils.hooks import RemovableHandle

from . import slopes
from .graph import INPUTS, LAYERS, LOSS, Op, walk
from .patient import Patient, Shifts
from .recurrence import FusedProbes, LoopProbes
from .sandbox import Sandbox
from .tensors import is_finite, measure, norm, real_values, tensors_in
from .trace import Trace

Gradients = tuple[Tensor | None, ...]

_CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
_WEIGHTED = (nn.Linear, nn.RNNBase, nn.RNNCellBase, *_CONVOLUTIONS)


class Recorder:
    """Records one pass. With `check_every_edge` it also notes who hands on a NaN."""

    def __init__(
        self,
        patient: Patient,
        keep_gradients: Collection[str] = (),
        check_every_edge: bool = False,
    ) -> None:
        self._patient = patient
        self._keep_gradients = keep_gradients
        self._check_every_edge = check_every_edge
        self._trace = Trace()
        self._names = {id(p): name for name, p in patient.parameters.items()}
        self._thread = threading.get_ident()
        self._ops: dict[Any, Op] = {}
        self._running: list[nn.Module] = []
        self._in_loss = self._in_backward = self._has_foreign_leaves = False
        self._checkpoints: list[tuple[Op, list[Op]]] = []  # reentrant, now recomputing
        self._fused_calls = 0
        self._cleanup = ExitStack()
        self._handles: list[RemovableHandle] = []  # far lighter than an ExitStack's
        self._sandbox: Sandbox
        self._loops = LoopProbes()

    @property
    def place(self) -> str:
        """The innermost registered module that is running."""
        for module in reversed(self._running):
            if module in self._patient.module_names:
                return self._patient.module_names[module]
        if self._checkpoints:
            return self._checkpoints[-1][0].module
        return LOSS if self._in_loss else ""

    def run(
        self, shifts: Shifts, watcher: AbstractContextManager[Any] | None = None
    ) -> Trace:
        """Record the pass. `watcher` is entered around the model and the loss."""
        patient, trace = self._patient, self._trace
        with patient.isolated(shifts) as self._sandbox:
            fused = FusedProbes(patient.module_names)
            with self._cleanup:
                fused.attach(self._cleanup)
                self._attach()
                loss, outputs = self._forward(watcher or nullcontext())
                if loss.requires_grad:
                    self._backward(loss)
            trace.unrolled = fused.results()
            if trace.loss_has_graph:
                trace.unrolled += self._loops.results(
                    trace.leaves, patient.module_names
                )
        for op in trace.ops:
            op.consumers = [other for other in op.consumers if other.order >= 0]
        trace.leaves = {name: op for name, op in trace.leaves.items() if op.order >= 0}
        trace.used_outputs = {
            i: size for i, (op, size) in outputs.items() if op.order >= 0
        }
        self._ops.clear()
        return trace

    def _attach(self) -> None:
        # Global hooks also see the layers that the model failed to register.
        enter = self._cleanup.enter_context
        enter(every_module.register_module_forward_pre_hook(self._enter))
        enter(every_module.register_module_forward_hook(self._leave, always_call=True))
        self._cleanup.callback(self._remove_hooks)

    def _remove_hooks(self) -> None:
        while self._handles:
            self._handles.pop().remove()

    def _forward(
        self, watcher: AbstractContextManager[Any]
    ) -> tuple[Tensor, dict[int, tuple[Op, float]]]:
        args, kwargs = self._patient.arguments()
        self._claim((args, kwargs), INPUTS)
        with watcher:
            output = self._patient.model(*args, **kwargs)
        self._claim(output, "")
        outputs = {}
        for index, tensor in enumerate(tensors_in(output)):
            if tensor.grad_fn is not None:
                op = self._ops[tensor.grad_fn]
                op.is_output |= tensor.numel() > 1  # a scalar is the loss already
                outputs[index] = (op, norm(tensor))
        self._in_loss = True
        with watcher:
            loss = self._patient.loss_of(output)
        self._claim(loss, LOSS)
        self._in_loss = False
        self._trace.loss = float(loss.detach())
        self._trace.output_has_graph = bool(outputs)
        self._trace.loss_has_graph = loss.requires_grad
        return loss, outputs

    def _backward(self, loss: Tensor) -> None:
        # Only now: a model may call autograd itself during its forward pass.
        for node, op in self._ops.items():
            self._watch(node, op)
        for name, parameter in self._patient.trainable.items():
            hook = partial(self._take_gradient, name)
            self._handles.append(parameter.register_post_accumulate_grad_hook(hook))
        self._loops.attach(self._trace.leaves, self._ops, self._cleanup)
        self._in_backward = True
        # A graph that began outside the model is the caller's, and must outlive us.
        loss.backward(retain_graph=self._has_foreign_leaves or self._loops.found)

    # The forward pass

    def _is_ours(self, module: nn.Module) -> bool:
        if self._in_backward:
            return bool(self._checkpoints) and module in self._patient.module_names
        return threading.get_ident() == self._thread

    def _enter(self, module: nn.Module, args: tuple[Any, ...]) -> None:
        if not self._is_ours(module):
            return
        self._claim(args, self.place)
        self._running.append(module)
        registered = module in self._patient.module_names
        if (
            registered
            and isinstance(module, _WEIGHTED)
            and self.place not in self._trace.results
        ):
            with suppress(RuntimeError):  # values cannot be read inside torch.vmap
                self._note_input_scale(module, args)

    def _leave(self, module: nn.Module, args: tuple[Any, ...], output: Any) -> None:
        if not (
            self._is_ours(module) and self._running and self._running[-1] is module
        ):
            return
        place = self.place
        made = self._claim(output, place)
        self._running.pop()
        if isinstance(module, nn.RNNBase):
            self._fused_calls += 1
            for op in made:
                op.fused_call = self._fused_calls
        if module in self._patient.module_names and not (
            self._in_loss or self._in_backward
        ):
            results = self._ops_of(output)
            self._trace.results.setdefault(place, []).append(results)
            if not results and (arguments := self._ops_of(args)):
                self._trace.graph_ends.append((place, arguments))

    def _ops_of(self, value: Any) -> list[Op]:
        return [
            self._ops[t.grad_fn] for t in tensors_in(value) if t.grad_fn in self._ops
        ]

    def _note_input_scale(self, module: nn.Module, args: tuple[Any, ...]) -> None:
        data = next(tensors_in(args), None)
        if data is None or data.layout != torch.strided or data.numel() == 0:
            return
        if data.ndim == 0 or not any(p.requires_grad for p in module.parameters()):
            return
        upstream = walk(self._ops_of(data), lambda op: op.inputs)
        if any(op.module != INPUTS for op in upstream):
            return
        values = real_values(data).float()
        if isinstance(module, _CONVOLUTIONS):
            values = values.movedim(-1 - len(module.kernel_size), -1)
        peak = float(values.abs().amax())
        if 0 < peak < math.inf:
            squares = (values / peak).square().reshape(-1, values.shape[-1])
            self._trace.input_scales[self.place] = (
                peak * float(squares.mean(0).amax()) ** 0.5
            )

    def _claim(self, value: Any, place: str) -> dict[Op, Any]:
        """Credit `place` with the nodes behind `value` that have no owner yet."""
        made: dict[Op, Any] = {}
        pending: list[tuple[Any, Op | None]] = [
            (self._node_of(t), None) for t in tensors_in(value)
        ]
        while pending:
            node, consumer = pending.pop()
            if node is None:
                continue
            if node not in self._ops:
                name = re.sub(r".*::|Backward\d*$", "", node.name())
                op = self._ops[node] = Op(name, place, self._in_loss)
                made[op] = node
                if name == "AccumulateGrad":
                    self._note_leaf(op, node.variable)
                pending.extend((earlier, op) for earlier, _ in node.next_functions)
            if consumer is not None:
                consumer.inputs.append(self._ops[node])
                self._ops[node].consumers.append(consumer)
        for op in made:
            # In place on a view, every activation leaves the same anonymous node.
            if (
                op.name == "CopySlices"
                and len(op.inputs) == 1
                and op.inputs[0].name in LAYERS
            ):
                op.name = "InPlaceActivation"
        if self._checkpoints:
            self._checkpoints[-1][1].extend(made)
            for op, node in made.items():
                self._watch(node, op)
        return made

    def _node_of(self, tensor: Tensor) -> Any:
        # A stray parameter is the fault of the module that passes it, not of the next.
        stray = isinstance(tensor, nn.Parameter) and id(tensor) not in self._names
        if stray and tensor.requires_grad and torch.is_grad_enabled():
            return torch.autograd.graph.get_gradient_edge(tensor).node
        return tensor.grad_fn

    def _note_leaf(self, op: Op, leaf: Tensor) -> None:
        if id(leaf) in self._names:
            op.leaf = leaf
            self._trace.leaves[self._names[id(leaf)]] = op
            return
        is_weight = isinstance(leaf, nn.Parameter) or any(
            leaf is held
            for module in self._running
            for held in tensors_in(
                [v for k, v in vars(module).items() if k != "_buffers"]
            )
        )
        if is_weight or not self._in_backward:
            self._sandbox.keep(leaf)
            self._has_foreign_leaves = True
        if is_weight and not op.in_loss and op.module != INPUTS:
            op.leaf = leaf
            self._trace.unregistered.setdefault(op.module, []).append(leaf)

    # The backward pass

    def _watch(self, node: Any, op: Op) -> None:
        hold = self._handles.append
        hold(node.register_prehook(partial(self._arrive, op)))
        if "Checkpoint" in op.name:
            hold(node.register_hook(self._splice_checkpoint))
        elif op.name in slopes.WATCHED or self._check_every_edge:
            hold(
                node.register_hook(partial(self._depart, op, slopes.softmax_axis(node)))
            )

    def _arrive(self, op: Op, gradients: Gradients) -> None:
        if op.order < 0:
            op.order = len(self._trace.ops)
            self._trace.ops.append(op)
        for gradient in gradients:
            if gradient is not None:
                size, finite = measure(gradient)
                op.size = math.hypot(op.size, size)
                op.finite &= finite
                op.entries += gradient.numel()
        if "Checkpoint" in op.name:
            self._checkpoints.append((op, []))

    def _depart(
        self, op: Op, axis: int, leaving: Gradients, arriving: Gradients
    ) -> None:
        if self._check_every_edge:
            op.passes_finite = all(map(is_finite, tensors_in(leaving)))
        elif arriving[0] is not None and leaving[0] is not None:
            slopes.inspect(op, arriving[0], leaving[0], axis)

    def _splice_checkpoint(self, *_: Gradients) -> None:
        """Join the graph that a reentrant checkpoint just rebuilt to the main one."""
        outer, inner = self._checkpoints.pop()
        inner = [op for op in inner if op.order >= 0]
        entries = [
            op for op in inner if op.name == "AccumulateGrad" and op.leaf is None
        ]
        earlier = outer.inputs
        if entries:
            outer.inputs = []
            for op in earlier:
                op.consumers = [
                    other for other in op.consumers if other is not outer
                ] + entries
            for op in entries:
                op.inputs = list(earlier)
        for op in inner:
            if not op.consumers:
                op.consumers.append(outer)
                outer.inputs.append(op)

    def _take_gradient(self, name: str, parameter: Tensor) -> None:
        # Dropping each gradient at once pays for the sandbox's copy of the weights.
        gradient, parameter.grad = parameter.grad, None
        if gradient is None:
            return
        trace = self._trace
        size, finite = measure(gradient)
        trace.gradient_norms[name] = math.hypot(
            trace.gradient_norms.get(name, 0.0), size
        )
        if not finite:
            trace.nonfinite_parameters.append(name)
        if name in self._keep_gradients:
            trace.gradients[name] = gradient.to_dense() + trace.gradients.get(name, 0)
