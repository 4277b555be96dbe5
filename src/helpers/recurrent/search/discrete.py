"""Discrete error propagation: send back requests to flip, in place of derivatives.

Units are hard thresholds. A unit that is asked to flip works out the change of state
that would carry it `MARGIN` past zero. Each link from another unit then either passes
the request on to that unit or adjusts its own weight, never both.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from helpers.numerics import Floats
from helpers.recurrent.search.networks import MemoryCell, Sequences, Trace

Mask = NDArray[np.bool_]

MARGIN = 0.5


@dataclass(frozen=True, eq=False)
class Requests:
    asked: Mask  # (T, batch, runs): is the memory asked to flip at this step?
    changes: Floats  # (7, T, runs): what each step asks of each parameter


def requested_change(
    network: MemoryCell,
    parameters: Floats,
    sequences: Sequences,
    rng: np.random.Generator,
) -> Floats:
    """The change that the requests ask of each parameter, shape (7, runs)."""
    trace = network.forward(parameters, sequences, np.sign)
    return propagate_requests(network, parameters, trace, rng).changes.sum(axis=1)


def propagate_requests(
    network: MemoryCell, parameters: Floats, trace: Trace, rng: np.random.Generator
) -> Requests:
    """Ask every wrong final output to flip, and follow the requests back."""
    needs = -MARGIN * trace.outputs - trace.states
    # Who would be asked next does not depend on who was asked before, so all the
    # links are settled at once and the chain is a running "and".
    by_loop = passes(parameters[0], trace.previous, needs[0], rng)
    onward = by_loop
    has_helper = len(needs) == 2
    if has_helper:
        to_helper = passes(parameters[3], trace.outputs[1], needs[0], rng)
        by_helper = passes(parameters[4], trace.previous, needs[1], rng)
        onward = by_loop | (to_helper & by_helper)
    wrong = trace.final != trace.sequences.labels
    chain = np.concatenate([wrong[None], onward[:0:-1]])
    asked = np.logical_and.accumulate(chain)[::-1]

    signals = [needs[0] * asked]
    links = [(0, signals[0], trace.previous, by_loop)]
    if has_helper:
        signals.append(needs[1] * (asked & to_helper))
        links.append((3, signals[0], trace.outputs[1], to_helper))
        links.append((4, signals[1], trace.previous, by_helper))
    changes = network.per_step(trace, signals)
    for index, signal, source, passed in links:
        changes[index] = (signal * source * ~passed).mean(axis=1)
    return Requests(asked, changes)


def passes(
    weight: Floats, source: Floats, need: Floats, rng: np.random.Generator
) -> Mask:
    """Round to a request: its chance is the share of `need` that a flip would supply."""
    supplied = -2 * weight * source * np.sign(need)
    return supplied > abs(need) * rng.random(need.shape, np.float32)
