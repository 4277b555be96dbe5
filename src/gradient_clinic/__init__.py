"""Find out whether the gradients of a PyTorch model are healthy, and if not, why."""

from .callbacks import lightning_callback, trainer_callback
from .diagnosis import diagnose
from .findings import Finding, Layer, Moment, Recurrence
from .monitor import GradientWarning, Monitor, watch
from .repairing import Repair, repair
from .report import Report

__all__ = [
    "Finding",
    "GradientWarning",
    "Layer",
    "Moment",
    "Monitor",
    "Recurrence",
    "Repair",
    "Report",
    "diagnose",
    "lightning_callback",
    "repair",
    "trainer_callback",
    "watch",
]
