"""The clinic's own forward and backward pass, run in a sandbox under a recorder."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

from .patient import Patient, Shifts
from .recorder import Gradients, Recorder
from .recurrence import FusedProbes, LoopProbes
from .sandbox import Sandbox
from .trace import Trace

Watcher = Callable[[Recorder], AbstractContextManager[Any]]


def record(
    patient: Patient,
    shifts: Shifts,
    keep_gradients: Collection[str] = (),
    loss_scale: float = 1.0,
    watcher: Watcher | None = None,
) -> Trace:
    """Record one pass. A `watcher` is entered around the model and the loss, and the
    recorder then also notes who hands on a NaN."""

    def run(sandbox: Sandbox) -> Trace:
        hooks = ExitStack()
        sandbox.on_close(hooks.close)
        has_foreign_leaves = False

        def discard(_: Gradients) -> Gradients | None:
            """Drop a gradient once it is measured, so that no .grad changes."""
            if not sandbox.is_ours:
                return None
            if patient.step and not recorder.in_backward:
                raise ValueError(
                    "step must only compute the loss and return it. Leave out "
                    "loss.backward() and optimizer.step()."
                )
            return (None,)

        def protect(node: Any, is_foreign: bool) -> None:
            nonlocal has_foreign_leaves
            has_foreign_leaves |= is_foreign
            sandbox.keep(node.variable)
            hooks.enter_context(node.register_prehook(discard))

        names = patient.anatomy.module_names
        recorder = Recorder(patient.anatomy, keep_gradients, bool(watcher), protect)
        fused, loops = FusedProbes(names), LoopProbes()
        sandbox.on_close(recorder.stop)
        fused.attach(hooks)
        recorder.start()

        arguments = patient.arguments()
        recorder.note_inputs(arguments)
        with watcher(recorder) if watcher else nullcontext():
            output = patient.output_of(arguments)
            if not patient.step:
                recorder.note_output(output)
            loss = patient.loss_of(output)
        del arguments, output
        recorder.note_loss(loss)
        if loss.requires_grad:
            loops.attach(recorder.trace.leaves, recorder.ops, hooks)
            # A graph that began outside the model is the caller's, and must outlive us.
            retain = has_foreign_leaves or loops.found
            (loss_scale * loss).backward(retain_graph=retain)
        trace = recorder.stop()
        hooks.close()
        trace.loss_scale = loss_scale
        trace.unrolled = fused.results()
        if trace.loss_has_graph:
            trace.unrolled += loops.results(trace.leaves, names)
        return trace

    return patient.isolated(shifts, run)
