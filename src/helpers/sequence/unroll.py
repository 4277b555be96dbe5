"""Run a cell along a sequence, and carry a gradient back along it."""

import math

import numpy as np

from helpers.numerics import Floats
from helpers.sequence.cells import Backward, Cell, State
from helpers.sequence.network import Weights
from helpers.validation import require_memory


def require_tape(*shape: int) -> None:
    """Refuse to record seeds × length × batch × width states, at eleven arrays a step."""
    size = 11 * 8 * math.prod(shape)
    require_memory("the backward pass", size, "lower seeds, length, batch or width")


class Unrolled:
    """The forward pass over `inputs` of shape (runs, steps, batch), from a zero state.

    All weights and biases go in one matrix that multiplies (output, input, 1), so a
    step costs one matrix product however many runs there are.
    """

    def __init__(
        self, cell: Cell, weights: Weights, inputs: Floats, *, record: bool = True
    ) -> None:
        runs, rows, n = weights["weight_hh"].shape
        self._width, self._state_rows, self._input_rows = n, rows, cell.input_rows(n)
        matrix = np.zeros((runs, self._input_rows[-1] + 1, n + 2), inputs.dtype)
        matrix[:, :rows, :n] = weights["weight_hh"]
        matrix[:, :rows, n + 1] = weights["bias_hh"]
        matrix[:, self._input_rows, n] = weights["weight_ih"][..., 0]
        matrix[:, self._input_rows, n + 1] += weights["bias_ih"]
        self._transposed = np.ascontiguousarray(matrix[..., :n].swapaxes(1, 2))

        self._tape: list[tuple[Floats, Backward]] = []
        zero = np.zeros((runs, n, inputs.shape[2]), inputs.dtype)
        self.state: State = (zero,) * cell.state_parts
        ones = np.ones_like(inputs[:, :1])
        for t in range(inputs.shape[1]):
            read = np.concatenate([self.state[0], inputs[:, t : t + 1], ones], axis=1)
            self.state, backward = cell.step(matrix @ read, self.state)
            if record:
                self._tape.append((read, backward))

    def at_output(self, grad: Floats) -> State:
        """The last state's gradient, for a loss that sees only the output."""
        return (grad, *(np.zeros_like(grad) for _ in self.state[1:]))

    def step_back(self, t: int, grad: State) -> tuple[Floats, State]:
        """Return the gradients of step `t`'s sums and of the state before it."""
        d_sums, bypass = self._tape[t][1](grad)
        return d_sums, (bypass[0] + self._transposed @ d_sums, *bypass[1:])

    def weight_gradients(self, output_grad: Floats) -> Weights:
        """Backpropagate through time from the gradient of the last output."""
        grad, terms = self.at_output(output_grad), []
        for t in reversed(range(len(self._tape))):
            d_sums, grad = self.step_back(t, grad)
            terms.append(d_sums @ self._tape[t][0].swapaxes(1, 2))
        total, n = np.sum(terms, axis=0), self._width
        return {
            "weight_ih": total[:, self._input_rows, n, None],
            "weight_hh": total[:, : self._state_rows, :n],
            "bias_ih": total[:, self._input_rows, n + 1],
            "bias_hh": total[:, : self._state_rows, n + 1],
        }
