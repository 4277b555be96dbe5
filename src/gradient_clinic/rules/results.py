"""What a rule can yield."""

from dataclasses import dataclass

from ..findings import Finding, Recurrence


@dataclass(frozen=True)
class Suspect:
    """A finding that counts only if it explains another."""

    finding: Finding


@dataclass(frozen=True)
class Unused:
    """Trainable parameters that have no effect on the loss."""

    names: tuple[str, ...]


Note = str
Result = Finding | Suspect | Unused | Recurrence | Note
