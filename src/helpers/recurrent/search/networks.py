"""The two seven-parameter networks that the search methods train.

Parameters have shape (7, runs), and sequences (T, batch, runs). Each network keeps
its memory in one number, so the chain rule through time is a product of scalars and
even the second derivatives are exact.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from helpers.numerics import Floats
from helpers.recurrent import neuron
from helpers.recurrent.neuron import Squash, spread_out
from helpers.recurrent.task import TARGET, WRITE_STEPS

PARAMETERS = 7


@dataclass(frozen=True, eq=False)
class Sequences:
    inputs: Floats  # (T, batch, runs)
    labels: Floats  # (batch, runs), each +1 or -1


@dataclass(frozen=True, eq=False)
class Trace:
    """One forward pass. Unit 0 is the memory; unit 1, if any, is the helper."""

    sequences: Sequences
    states: Floats  # (units, T, batch, runs): what each unit summed
    outputs: Floats  # (units, T, batch, runs)
    previous: Floats  # (T, batch, runs): the memory's output one step earlier

    @property
    def final(self) -> Floats:
        return self.outputs[0, -1]

    @property
    def error(self) -> Floats:
        return self.final - TARGET * self.sequences.labels

    @property
    def loss(self) -> Floats:
        """Each run's mean of (x_T - target)² / 2."""
        return (self.error**2).mean(axis=0) / 2


class MemoryCell(ABC):
    """A memory unit with the self-loop ``parameters[0]``, and what feeds it."""

    @abstractmethod
    def forward(
        self, parameters: Floats, sequences: Sequences, squash: Squash = np.tanh
    ) -> Trace:
        """Run every sequence from a memory of zero."""

    @abstractmethod
    def per_step(self, trace: Trace, signals: list[Floats], power: int = 1) -> Floats:
        """Average signal × source**power over the batch, for each step and weight.

        `signals` holds one (T, batch, runs) array per unit, and a weight's source is
        what it multiplies. The result has shape (7, T, runs).
        """

    @abstractmethod
    def gradients(self, parameters: Floats, trace: Trace) -> Floats:
        """Return dLoss/d(each step's own copy of each parameter), (7, T, runs)."""

    @abstractmethod
    def curvatures(self, parameters: Floats, trace: Trace) -> tuple[Floats, Floats]:
        """Return `gradients`, and the second derivative for each of those copies."""


class LatchNeuron(MemoryCell):
    """The minimal task's neuron: w, then three learned inputs for each class."""

    def forward(
        self, parameters: Floats, sequences: Sequences, squash: Squash = np.tanh
    ) -> Trace:
        states = sequences.inputs.copy()
        positive, negative = parameters[1:].reshape(2, WRITE_STEPS, 1, -1)
        states[:WRITE_STEPS] = np.where(sequences.labels > 0, positive, negative)
        memory = np.zeros((len(states) + 1, *states.shape[1:]), states.dtype)
        neuron.run(parameters[0], states, memory[1:], squash=squash)
        return Trace(sequences, states[None], memory[None, 1:], memory[:-1])

    def per_step(self, trace: Trace, signals: list[Floats], power: int = 1) -> Floats:
        (signal,) = signals
        length, batch, runs = signal.shape
        sums = np.zeros((PARAMETERS, length, runs))
        sums[0] = _batch_sum(signal, trace.previous, power)
        steps = np.arange(WRITE_STEPS)
        for first, label in (1, 1), (1 + WRITE_STEPS, -1):
            chosen = trace.sequences.labels == label
            sums[first + steps, steps] = (signal[:WRITE_STEPS] * chosen).sum(axis=1)
        return sums / batch

    def gradients(self, parameters: Floats, trace: Trace) -> Floats:
        slope = 1 - trace.outputs[0] ** 2
        delta = _pull_back(trace.error, slope, parameters[0])
        return self.per_step(trace, [delta])

    def curvatures(self, parameters: Floats, trace: Trace) -> tuple[Floats, Floats]:
        slope = 1 - trace.outputs[0] ** 2
        delta = _pull_back(trace.error, slope, parameters[0])
        bend = _pull_back_twice(
            slope, parameters[0], source=-2 * trace.outputs[0] * delta
        )
        return self.per_step(trace, [delta]), self.per_step(trace, [bend], power=2)


class TwoUnitCell(MemoryCell):
    """A memory x with a helper y, which lets one step compute an exclusive or.

    With parameters (w, v, b, c, w', v', b') and input h::

        y_t = tanh(w' x_{t-1} + v' h_t + b')
        x_t = tanh(w  x_{t-1} + v  h_t + b + c y_t)
    """

    def forward(
        self, parameters: Floats, sequences: Sequences, squash: Squash = np.tanh
    ) -> Trace:
        inputs = sequences.inputs
        w, v, b, c, helper_w, helper_v, helper_b = (
            spread_out(parameter, inputs) for parameter in parameters
        )
        states = np.stack([v * inputs + b, helper_v * inputs + helper_b])
        outputs = np.zeros((2, len(inputs) + 1, *w.shape), inputs.dtype)
        memory, helper = outputs
        for state, helper_state, before, after, helper_output in zip(
            states[0], states[1], memory, memory[1:], helper[1:], strict=False
        ):
            helper_state += helper_w * before
            state += w * before
            state += c * squash(helper_state, out=helper_output)
            squash(state, out=after)
        return Trace(sequences, states, outputs[:, 1:], memory[:-1])

    def per_step(self, trace: Trace, signals: list[Floats], power: int = 1) -> Floats:
        sums = []
        for signal in signals:
            sums += [
                _batch_sum(signal, trace.previous, power),
                _batch_sum(signal, trace.sequences.inputs, power),
                np.einsum("tbr->tr", signal),
            ]
        sums.insert(3, _batch_sum(signals[0], trace.outputs[1], power))
        return np.array(sums) / len(trace.final)

    def gradients(self, parameters: Floats, trace: Trace) -> Floats:
        slope, through_helper, loop = self._slopes(parameters, trace)
        delta = _pull_back(trace.error, slope, loop[1:])
        return self.per_step(trace, [delta, delta * through_helper])

    def curvatures(self, parameters: Floats, trace: Trace) -> tuple[Floats, Floats]:
        slope, through_helper, loop = self._slopes(parameters, trace)
        delta = _pull_back(trace.error, slope, loop[1:])
        helper_delta = delta * through_helper
        # tanh'' = -2 tanh tanh', so each unit adds -2 × output × delta of its own.
        own, helper_own = (
            -2 * trace.outputs[0] * delta,
            -2 * trace.outputs[1] * helper_delta,
        )
        own[:-1] += (slope[:-1] * parameters[4]) ** 2 * helper_own[1:]
        bend = _pull_back_twice(slope, loop[1:], source=own)
        helper_bend = bend * through_helper**2 + helper_own
        return (
            self.per_step(trace, [delta, helper_delta]),
            self.per_step(trace, [bend, helper_bend], power=2),
        )

    @staticmethod
    def _slopes(parameters: Floats, trace: Trace) -> tuple[Floats, Floats, Floats]:
        """Return dx_t/da_t, da_t/d(the helper's state) and da_t/dx_{t-1}."""
        slope, helper_slope = 1 - trace.outputs**2
        through_helper = parameters[3] * helper_slope
        return slope, through_helper, parameters[0] + parameters[4] * through_helper


def _batch_sum(signal: Floats, source: Floats, power: int) -> Floats:
    source = source if power == 1 else source**power
    return np.einsum("tbr,tbr->tr", signal, source.astype(signal.dtype, copy=False))


def _pull_back(error: Floats, slope: Floats, loop: Floats) -> Floats:
    """Return dLoss/da_t, in float64 because it is a long product."""
    return neuron.pull_back(error, slope.astype(np.float64), loop)


def _pull_back_twice(slope: Floats, loop: Floats, source: Floats) -> Floats:
    """Return d²Loss/da_t²: the next step's, times its Jacobian squared, plus `source`."""
    source[-1] += slope[-1] ** 2
    squared_jacobians = ((slope[:-1] * loop) ** 2).astype(np.float64)
    for earlier, later, factor in zip(
        source[-2::-1], source[::-1], squared_jacobians[::-1], strict=False
    ):
        earlier += factor * later
    return source
