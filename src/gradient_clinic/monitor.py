"""Watch a training run from its optimizer's hooks, and sample it now and then."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from .diagnosis import verdict_of
from .findings import Finding, Moment
from .probe import updates
from .probe.anatomy import Anatomy
from .probe.depth import weights_of
from .probe.examination import Examination
from .probe.graph import RECTIFIERS, feeding_layer
from .probe.onlooker import Onlooker, frames_compiled, is_compiled
from .probe.updates import Update, UpdateProbe
from .render.text import finding_as_text
from .report import Report
from .rules import run, training
from .thresholds import (
    CONFIRMATIONS,
)

Logger = Callable[[str, float, int], object]

_EARLY_STEPS = (1, 4, 12, 25)
_MOST_MOMENTS = 200


class GradientWarning(UserWarning):
    """What ``watch`` found. Its ``finding`` holds the same as data."""

    finding: Finding


def watch(
    model: nn.Module,
    optimizer: Optimizer | Sequence[Optimizer],
    *,
    every: int = 50,
    log: Logger | None = None,
) -> "Monitor":
    """Watch a training loop, and warn when it goes wrong. The run itself is unchanged.

    Use it in a ``with`` statement around the loop, or keep it and call ``close()``.

    Args:
        model: The model that is trained.
        optimizer: Its optimizer, or a list of them. The first one counts the steps.
        every: The number of updates between two samples. The first few updates, and
            those after a suspicious sample, are sampled too.
        log: Gets each figure as ``log(tag, value, step)``, as a TensorBoard writer's
            ``add_scalar`` does.

    Raises:
        TypeError: If an argument has the wrong type.
        ValueError: If ``every`` is under 1.
    """
    given = list(optimizer) if isinstance(optimizer, list | tuple) else [optimizer]
    optimizers: list[Any] = [
        getattr(one, "optimizer", one) for one in given
    ]  # a trainer's wrapper
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}.")
    if not optimizers or not all(isinstance(one, Optimizer) for one in optimizers):
        raise TypeError("optimizer must be a torch.optim.Optimizer, or a list of them.")
    if not isinstance(every, int) or every < 1:
        raise ValueError(f"every must be a whole number from 1 up, not {every!r}.")
    if log is not None and not callable(log):
        raise TypeError("log must be a function, such as writer.add_scalar.")
    return Monitor(model, optimizers, every, log)


class _Ledger:
    """What the monitor remembers of one optimizer."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.steps = 0
        self.rate = run.Rate()
        self.probe: UpdateProbe | None = None
        self.first: Update | None = None
        self.latest: Update | None = None
        self.sightings: Counter[str] = Counter()  # samples in a row, for each cause
        self.next_doubt = 0  # doubts that come to nothing must not cost too much
        self.follow_ups = 0


class Monitor:
    """What ``watch`` returns.

    Attributes:
        findings: What has gone wrong so far, each with its ``step``.
        history: The samples. Past 200, every other one is dropped.
    """

    def __init__(
        self,
        model: nn.Module,
        optimizers: list[Optimizer],
        every: int,
        log: Logger | None,
    ) -> None:
        self.findings: list[Finding] = []
        self.history: list[Moment] = []
        self._compiled, self._frames = is_compiled(model), frames_compiled()
        model = getattr(model, "_orig_mod", model)
        if isinstance(model, nn.parallel.DistributedDataParallel | nn.DataParallel):
            model = model.module
        self._anatomy = Anatomy(model)
        self._every, self._log = every, log
        self._ledgers = [_Ledger(optimizer) for optimizer in optimizers]
        self._onlooker: Onlooker | None = None
        self._passes, self._left_out = run.Passes(), run.LeftOut()
        self._sentinel: Tensor | None = None
        self._notes: list[str] = []
        self._hooks = []
        for ledger in self._ledgers:
            self._hooks += [
                ledger.optimizer.register_step_pre_hook(
                    partial(self._safely, self._before_update, ledger)
                ),
                ledger.optimizer.register_step_post_hook(
                    partial(self._safely, self._after_update, ledger)
                ),
            ]
        self._is_open = True

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop watching, and remove every hook."""
        self._stop()
        while self._hooks:
            self._hooks.pop().remove()

    def report(self) -> Report:
        """Return the findings so far, with a picture of the layers over time."""
        steps = self._ledgers[0].steps
        findings = tuple(self.findings)
        verdict = verdict_of(findings) if findings or self.history else "unmeasured"
        anatomy = self._anatomy
        frozen = tuple(n for n, p in anatomy.parameters.items() if not p.requires_grad)
        notes = (f"Updates watched: {steps:,}.", *self._notes)
        return Report(verdict, findings, (), (), frozen, (), notes, tuple(self.history))

    def _stop(self) -> None:
        self._is_open = False
        if self._onlooker:
            self._onlooker.stop()
        for ledger in self._ledgers:
            if ledger.probe:
                ledger.probe.close()
            ledger.probe = None
        self._onlooker = None

    def _safely(self, job: Callable[[_Ledger], None], ledger: _Ledger, *_: Any) -> None:
        if not self._is_open:
            return
        known = len(self.findings)
        try:
            job(ledger)
        except Exception as error:  # the run matters more than its monitor
            self._stop()
            self._notes.append(f"Stopped watching at step {ledger.steps}: {error!r}.")
            if _speaks():
                warnings.warn(self._notes[-1], stacklevel=4)
        for finding in self.findings[known:] if _speaks() else ():
            warning = GradientWarning("\n" + finding_as_text(finding))
            warning.finding = finding
            warnings.warn(warning, stacklevel=4)

    def _before_update(self, ledger: _Ledger) -> None:
        if ledger.probe:
            ledger.probe.before()

    def _after_update(self, ledger: _Ledger) -> None:
        if getattr(ledger.optimizer, "found_inf", 0):
            return  # a GradScaler's overflow, which a fused optimizer skips by itself
        if (rate := updates.rate_of(ledger.optimizer)) is not None:
            for finding in ledger.rate.find(rate, ledger.steps):
                self._report(finding, ledger)
        if self._check_finite(ledger):
            self._stop()  # nothing that follows a NaN means anything
            return
        if ledger.probe:
            self._judge(ledger, ledger.probe)
        ledger.steps += 1
        steps = ledger.steps
        if ledger.follow_ups or steps % self._every == 0 or steps in _EARLY_STEPS:
            ledger.follow_ups = max(ledger.follow_ups - 1, 0)
            self._prepare(ledger)

    def _prepare(self, ledger: _Ledger) -> None:
        anatomy = self._anatomy
        ledger.probe = UpdateProbe(ledger.optimizer, anatomy.parameters)
        self._compiled |= frames_compiled() != self._frames
        if ledger is self._ledgers[0] and not self._compiled:
            anatomy.trainable = {
                name: p for name, p in anatomy.parameters.items() if p.requires_grad
            }
            self._onlooker = Onlooker(anatomy)
            self._onlooker.start()

    def _report(self, finding: Finding, ledger: _Ledger) -> None:
        if all(finding.cause != known.cause for known in self.findings):
            self.findings.append(replace(finding, step=ledger.steps))

    def _check_finite(self, ledger: _Ledger) -> bool:
        """A NaN spreads to the first layer, so one gradient is enough to look at."""
        parameters = self._anatomy.parameters
        if self._sentinel is None or self._sentinel.grad is None:
            reached = (p for p in parameters.values() if p.grad is not None)
            self._sentinel = next(reached, None)
        if self._sentinel is None or self._sentinel.grad is None:
            return False
        if not ledger.probe and self._sentinel.grad.sum().isfinite():
            return False
        held = _held_by(ledger)
        name = updates.first_nonfinite(
            {n: p for n, p in parameters.items() if id(p) in held}
        )
        if name is not None:
            self._report(run.nonfinite(name, ledger.first, ledger.latest), ledger)
        return name is not None

    def _judge(self, ledger: _Ledger, probe: UpdateProbe) -> None:
        update = probe.after(ledger.steps)
        probe.close()
        ledger.probe = None
        found: list[Finding] = []
        previous, ledger.latest = ledger.latest or update, update
        ledger.first = ledger.first or update
        if ledger is self._ledgers[0]:
            exam = self._examination()
            held, parameters = _held_by(*self._ledgers), self._anatomy.parameters
            unheld = {n: p for n, p in parameters.items() if id(p) not in held}
            found += self._left_out.find(unheld)
            if exam and self._onlooker:
                found += self._passes.find(exam, self._onlooker.variety, ledger.steps)
            self._onlooker = None
            self._remember(ledger.steps, exam)
        course = training.Course(
            ledger.first, previous, update, ledger.rate.peak, self._passes.has_learned
        )
        found = [*training.find(course), *found]

        # One odd batch is no fault: a finding must show in several samples in a row.
        known = {finding.cause for finding in self.findings}
        new = {f.cause: f for f in reversed(found) if f.cause not in known}
        ledger.sightings = Counter({c: ledger.sightings[c] + 1 for c in new})
        for finding in reversed(new.values()):
            if ledger.sightings[finding.cause] >= CONFIRMATIONS:
                self._report(finding, ledger)
        if not new:
            ledger.follow_ups = 0
        elif ledger.steps >= ledger.next_doubt:
            ledger.follow_ups = CONFIRMATIONS - 1
            ledger.next_doubt = ledger.steps + min(
                ledger.steps + CONFIRMATIONS, self._every
            )

    def _examination(self) -> Examination | None:
        if self._onlooker is None:
            return None
        trace = self._onlooker.stop()
        if self._onlooker.error:
            raise self._onlooker.error
        if not all(op.finite for op in trace.ops):
            return None  # an overflow that a GradScaler skipped
        weights = weights_of(self._anatomy, trace)
        return Examination(self._anatomy, trace, weights) if weights else None

    def _remember(self, step: int, exam: Examination | None) -> None:
        moved = {
            name: weight
            for ledger in self._ledgers
            if ledger.latest
            for name, weight in ledger.latest.weights.items()
        }
        moment = Moment(
            step,
            gradient={name: weight.gradient for name, weight in moved.items()},
            update={name: weight.relative for name, weight in moved.items()},
            dead={
                feeding_layer(op).module: op.dead_share
                for op in (reversed(exam.trace.ops) if exam else ())
                if op.name in RECTIFIERS and op.size
            },
        )
        if len(self.history) >= _MOST_MOMENTS:
            del self.history[1::2]
        self.history.append(moment)
        if self._log and _speaks():
            for kind in ("gradient", "update", "dead"):
                for name, value in getattr(moment, kind).items():
                    self._log(f"{kind}/{name}", value, step)


def _held_by(*ledgers: _Ledger) -> set[int]:
    groups = (group for ledger in ledgers for group in ledger.optimizer.param_groups)
    return {id(parameter) for group in groups for parameter in group["params"]}


def _speaks() -> bool:
    """In a distributed run, every process sees much the same."""
    group = torch.distributed
    return not (group.is_available() and group.is_initialized() and group.get_rank())
