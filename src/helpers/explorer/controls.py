"""What the reader can move."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from helpers.validation import real_number


def _python_value(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


class Control:
    """A named, labelled list of values, one of which is the default."""

    def __init__(
        self, name: str, label: str, options: Mapping[Any, str], default: Any
    ) -> None:
        if len(options) < 2:
            raise ValueError(f"control {name!r} needs at least two different values")
        self.name, self.label = name, label
        self.values, self.labels = list(options), list(options.values())
        self.default = self.values[0 if default is None else self.index(default)]

    def index(self, value: Any) -> int:
        if value in self.values:
            return self.values.index(value)
        for index, known in enumerate(self.values):
            both_floats = isinstance(known, float) and isinstance(value, int | float)
            if both_floats and math.isclose(known, value, abs_tol=1e-12):
                return index
        raise ValueError(f"{self.name} has no value {value!r}; it has {self.values}")


class Slider(Control):
    """A slider over `values`, passed to the view as the argument `name`.

    `format` writes a value beside the slider, and `play` adds a play button. In
    Jupyter, where the view runs on demand, the slider also stops at the `live` values.
    """

    def __init__(
        self,
        name: str,
        label: str,
        values: Iterable[float],
        *,
        default: float | None = None,
        format: str | Callable[[Any], str] = "{:g}",
        play: bool = False,
        live: Iterable[float] = (),
    ) -> None:
        write = format.format if isinstance(format, str) else format

        def labelled(numbers: Iterable[float]) -> dict[float, str]:
            stops = [_python_value(number) for number in numbers]
            for stop in stops:
                real_number(f"each value of {name}", stop)
            return {stop: re.sub("^-", "−", write(stop)) for stop in stops}

        options = labelled(values)
        super().__init__(name, label, options, default)
        self.play = play
        finer = {
            value: text
            for value, text in labelled(live).items()
            if text not in self.labels
        }
        descending = self.values[0] > self.values[-1]
        self.live_options = (
            dict(sorted((finer | options).items(), reverse=descending))
            if finer
            else options
        )


class Choice(Control):
    """A choice among `options`: a list, or a mapping from each value to its label."""

    def __init__(
        self,
        name: str,
        label: str,
        options: Mapping[Any, str] | Iterable[Any],
        *,
        default: Any = None,
    ) -> None:
        if not isinstance(options, Mapping):
            options = {value: str(value) for value in options}
        labelled = {_python_value(value): text for value, text in options.items()}
        super().__init__(name, label, labelled, default)
