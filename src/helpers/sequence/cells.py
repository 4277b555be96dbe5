"""One time step of a plain cell, an LSTM and a GRU, forward and backward.

Arrays have shape (runs, units, batch). A cell receives `sums`, all of its weighted
sums stacked along the units in PyTorch's order, and never sees a weight. A state is
a tuple whose first part is the output.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from helpers.numerics import Floats

State = tuple[Floats, ...]
#: From the new state's gradient to that of the sums, and to the part of the old
#: state's gradient that bypasses the weights.
Backward = Callable[[State], tuple[Floats, State]]


def sigmoid(z: Floats) -> Floats:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * z)


def _plain(sums: Floats, state: State) -> tuple[State, Backward]:
    output = np.tanh(sums)

    def backward(grad: State) -> tuple[Floats, State]:
        return grad[0] * (1 - output * output), (np.zeros_like(output),)

    return (output,), backward


def _lstm(sums: Floats, state: State) -> tuple[State, Backward]:
    n = sums.shape[1] // 4
    gates = sigmoid(sums)
    write, forget, read = gates[:, :n], gates[:, n : 2 * n], gates[:, 3 * n :]
    candidate = np.tanh(sums[:, 2 * n : 3 * n])
    memory = forget * state[1] + write * candidate
    squashed = np.tanh(memory)

    def backward(grad: State) -> tuple[Floats, State]:
        d_memory = grad[1] + grad[0] * read * (1 - squashed * squashed)
        d_sums = gates * (1 - gates)
        d_sums[:, :n] *= d_memory * candidate
        d_sums[:, n : 2 * n] *= d_memory * state[1]
        d_sums[:, 2 * n : 3 * n] = d_memory * write * (1 - candidate * candidate)
        d_sums[:, 3 * n :] *= grad[0] * squashed
        return d_sums, (np.zeros_like(memory), d_memory * forget)

    return (read * squashed, memory), backward


def _gru(sums: Floats, state: State) -> tuple[State, Backward]:
    n = sums.shape[1] // 4
    gates = sigmoid(sums[:, : 2 * n])
    reset, keep = gates[:, :n], gates[:, n:]
    from_state, from_input = sums[:, 2 * n : 3 * n], sums[:, 3 * n :]
    candidate = np.tanh(from_input + reset * from_state)
    gap = state[0] - candidate

    def backward(grad: State) -> tuple[Floats, State]:
        d_input = grad[0] * (1 - keep) * (1 - candidate * candidate)
        d_state = d_input * reset
        d_reset = d_state * from_state * (1 - reset)
        d_keep = grad[0] * gap * keep * (1 - keep)
        d_sums = np.concatenate([d_reset, d_keep, d_state, d_input], axis=1)
        return d_sums, (grad[0] * keep,)

    return (candidate + keep * gap,), backward


@dataclass(frozen=True)
class Cell:
    """A step function, and how PyTorch's weights map onto its sums."""

    step: Callable[[Floats, State], tuple[State, Backward]]
    state_parts: int
    #: The block of the sums that each block of the input weights adds to. A GRU
    #: resets only the state's share of its candidate, so the input's share is apart.
    input_blocks: tuple[int, ...]
    torch_module: str

    @property
    def gated(self) -> bool:
        return len(self.input_blocks) > 1

    def input_rows(self, width: int) -> NDArray[np.intp]:
        """The rows of the sums that the rows of the input weights add to."""
        return np.add.outer(np.array(self.input_blocks) * width, range(width)).ravel()


CELLS = {
    "rnn": Cell(_plain, 1, (0,), "RNN"),
    "orthogonal": Cell(_plain, 1, (0,), "RNN"),
    "lstm": Cell(_lstm, 2, (0, 1, 2, 3), "LSTM"),
    "gru": Cell(_gru, 1, (0, 1, 3), "GRU"),
}
