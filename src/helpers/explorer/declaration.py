"""An explorer as a page declares it, before either back end serves it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from helpers.explorer.controls import Control
from helpers.figures.marks import Spec
from helpers.validation import instance


@dataclass(frozen=True, eq=False)
class Explorer:
    view: Callable[..., Spec]
    controls: Sequence[Control]
    description: str
    presets: Mapping[str, Mapping[str, Any]]
    pin: bool
    address: bool
    name: str = ""

    def __post_init__(self) -> None:
        names = [control.name for control in self.controls]
        if len(set(names)) < len(names):
            raise ValueError(f"controls need different names, got {names}")
        if not self.description.strip():
            raise ValueError("an explorer needs a description in words")
        for title, preset in self.presets.items():
            instance("each of presets", preset, Mapping)
            if unknown := sorted(set(preset) - set(names)):
                raise ValueError(
                    f"preset {title!r} sets {unknown}; the controls are {names}"
                )
            self.position(preset)

    def position(self, values: Mapping[str, Any]) -> tuple[int, ...]:
        """Each control's index at `values`, and at its default where they are silent."""
        return tuple(c.index(values.get(c.name, c.default)) for c in self.controls)

    def frame(self, values: Sequence[Any]) -> Spec:
        """Call the view, which returns a frame as plain data for the browser."""
        arguments = {c.name: v for c, v in zip(self.controls, values, strict=True)}
        try:
            return self.view(**arguments)
        except Exception as error:
            error.add_note(f"The controls were at {arguments}.")
            raise
