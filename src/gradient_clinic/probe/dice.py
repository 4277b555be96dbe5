"""Rewind the random generators after a pass, unless another thread relies on them."""

import random
import threading

import numpy as np
import torch


def alone() -> bool:
    """Whether no other thread is at work. Jupyter's own threads are daemons."""
    others = set(threading.enumerate()) - {threading.current_thread()}
    return all(thread.daemon for thread in others)


class Dice:
    """Rewinding a generator that another thread drew from would repeat its numbers.

    torch's draws pass through the shield, so a state that they did not lead to is
    somebody else's. Python's and numpy's draws cannot be told apart.
    """

    def __init__(self) -> None:
        self._torch = torch.get_rng_state()
        self._python = random.getstate()
        self._numpy = np.random.get_state()  # noqa: NPY002
        self._devices: dict[torch.device, torch.Tensor] = {}
        self._ours = {_state()}  # a checkpoint goes back to an earlier one
        self._shared = self._has_drawn = False

    def include(self, device: torch.device) -> None:
        if device.type != "cpu" and device not in self._devices:
            backend = torch.get_device_module(device)
            self._devices[device] = backend.get_rng_state(device)

    def before_draw(self) -> None:
        if (state := _state()) not in self._ours:
            reseeded = torch.Generator().manual_seed(
                torch.initial_seed()
            )  # by the model
            self._has_drawn = True
            self._shared |= state != _state(reseeded)

    def after_draw(self) -> None:
        self._has_drawn = True
        self._ours.add(_state())

    def rewind(self) -> None:
        self.before_draw()
        if self._shared:
            return
        if alone():
            random.setstate(self._python)
            np.random.set_state(self._numpy)  # noqa: NPY002
        if self._has_drawn:
            torch.set_rng_state(self._torch)
        for device, state in self._devices.items():
            torch.get_device_module(device).set_rng_state(state, device)


def _state(generator: torch.Generator = torch.default_generator) -> int:
    return hash(generator.get_state().numpy().tobytes())
