"""Small pieces of the report's sentences."""

import math
from collections.abc import Callable, Iterable

from ..probe.graph import INPUTS, LOSS

CHAPTERS = {
    "backpropagation": ("Backpropagation", "chapters/backpropagation"),
    "initialization": ("Initialization", "notebooks/initialization"),
    "activations": ("Activation functions", "notebooks/activations"),
    "batchnorm": ("Batch normalization", "notebooks/batchnorm"),
    "recurrence": ("Recurrence", "chapters/recurrence"),
    "gradient_highways": ("Gradient highways", "notebooks/gradient_highways"),
    "diagnose_your_model": ("Diagnose your model", "notebooks/diagnose_your_model"),
}

ADAM = (
    "Adam rescales each weight's step, and often trains such a network all the same; "
    "plain SGD rarely does."
)

REVIVE = (
    "Look for a large negative bias or zero weights, and reinitialize with "
    "nn.init.kaiming_normal_ and zero bias. If the units died in training, lower "
    "the learning rate or use LeakyReLU. No optimizer can rescale a zero."
)

LIMITS = (
    "This is one batch at the current weights. It cannot tell what happens later in "
    "training or on other data, or whether the learning rate, labels and loss are "
    "right: healthy gradients do not mean a model without bugs."
)


def place(name: str) -> str:
    return name or "(model)"


def location(name: str, mark: Callable[[str], str] = str) -> str:
    """Say where a finding is. A bare name such as 4.0 would read as a number."""
    outside = {"": "the model's own code", LOSS: "the loss", INPUTS: "the inputs"}
    return f"at {outside[name]}" if name in outside else f"at module {mark(name)}"


def number(log10_value: float | None) -> str:
    """Write a size given as its logarithm, which may lie outside any float's range."""
    if log10_value is None or log10_value == -math.inf:
        return "0"
    if -2 <= log10_value < 2:
        return f"{10**log10_value:.2g}".replace("1e+02", "100")
    exponent = math.floor(log10_value)
    digit = round(10 ** (log10_value - exponent))
    return f"1e{exponent + 1}" if digit == 10 else f"{digit}e{exponent}"


def listing(names: Iterable[str], most: int = 4) -> str:
    unique = [place(name) for name in dict.fromkeys(names)]
    rest = f" and {len(unique) - most} more" if len(unique) > most else ""
    return ", ".join(unique[:most]) + rest


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def chapter(name: str) -> str:
    title, page = CHAPTERS[name]
    return f"{title} ({page})"
