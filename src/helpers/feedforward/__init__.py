"""Deep feedforward networks: describe one, then measure, predict or train it."""

from typing import TYPE_CHECKING

from helpers.feedforward import meanfield
from helpers.feedforward.activations import ACTIVATIONS
from helpers.feedforward.flow import Flow
from helpers.feedforward.initializers import INITIALIZERS, weight_std
from helpers.feedforward.measurement import draw_batch, measure, sweep_scale
from helpers.feedforward.network import Network, activation
from helpers.feedforward.prediction import predict
from helpers.feedforward.snapshots import snapshot

if TYPE_CHECKING:
    from helpers.training import Dataset, History, digits, train

__all__ = [
    "ACTIVATIONS",
    "INITIALIZERS",
    "Dataset",
    "Flow",
    "History",
    "Network",
    "activation",
    "digits",
    "draw_batch",
    "meanfield",
    "measure",
    "predict",
    "snapshot",
    "sweep_scale",
    "train",
    "weight_std",
]


def __getattr__(name: str) -> object:
    # On demand, because helpers.training builds on this package.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from helpers import training

    return getattr(training, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
