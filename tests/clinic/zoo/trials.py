"""Build a case, train it to see whether its fault does harm, and judge a report."""

import json
import math
import random
from functools import cache
from pathlib import Path

import torch

from .architectures import ARCHITECTURES
from .faults import FAULTS, Site

#: For each architecture, the planted faults, and the runs that showed their harm.
HARM = Path(__file__).with_name("harm.json")
FAULTS_EACH, UPDATES = 6, 25
OPTIMIZERS = {
    "Adam": lambda parameters: torch.optim.Adam(parameters, 2e-3),
    "SGD": lambda parameters: torch.optim.SGD(parameters, 0.03, momentum=0.9),
}


def forward(model, inputs):
    if isinstance(inputs, dict):
        return model(**inputs)
    return model(*inputs) if isinstance(inputs, tuple) else model(inputs)


def build(name, fault=None, seed=0):
    """Return `(model, inputs, loss)` and the modules at fault."""
    torch.manual_seed(seed)
    model, inputs, loss = ARCHITECTURES[name]()
    places = []
    if fault:
        site = Site.of(model, lambda: forward(model, inputs), f"{name} {fault}")
        places = FAULTS[fault](site)
    return (model, inputs, loss), places


def loss_after_training(case, optimizer_name):
    """Return the first loss and the mean of the last three, on one batch."""
    model, inputs, loss = case
    optimizer = OPTIMIZERS[optimizer_name](model.parameters())
    losses = []
    for _ in range(UPDATES):
        optimizer.zero_grad()
        value = loss(forward(model, inputs))
        if not value.isfinite():
            return math.inf, math.inf
        losses.append(value.item())
        if value.requires_grad:
            value.backward()
            optimizer.step()
    return losses[0], sum(losses[-3:]) / 3


@cache
def sound_run(name, optimizer):
    return loss_after_training(build(name)[0], optimizer)


def harm(name, fault):
    """Return the run in which the fault costs a third of the sound model's progress."""
    for optimizer in OPTIMIZERS:
        first, sound = sound_run(name, optimizer)
        if sound < 0.9 * first:
            faulty = loss_after_training(build(name, fault)[0], optimizer)[1]
            if faulty - sound > (first - sound) / 3:
                return (
                    f"{optimizer}: {faulty:.3g} against {sound:.3g}, from {first:.3g}"
                )
    return None


def faults_for(name):
    """Draw the faults to plant, among those that the model has a place for."""
    chosen = []
    for fault in random.Random(name).sample(list(FAULTS), len(FAULTS)):
        try:
            build(name, fault)
        except IndexError:
            continue
        chosen.append(fault)
        if len(chosen) == FAULTS_EACH:
            break
    return chosen


def harmful(names):
    table = json.loads(HARM.read_text(encoding="utf-8"))
    return [(n, fault) for n in names for fault, run in table[n].items() if run]


def outcome(report, places):
    """A fault is placed if the first finding is at a module at fault, or inside one."""
    if report.verdict == "healthy":
        return "missed"
    where = report.findings[0].where
    inside = any(f"{where}.".startswith(f"{place}.") for place in places)
    return "placed" if inside or not places else "misplaced"
