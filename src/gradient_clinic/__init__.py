"""Find out whether the gradients of a PyTorch model are healthy, and if not, why."""

from .diagnosis import diagnose
from .findings import Finding, Layer, Recurrence
from .report import Report

__all__ = ["Finding", "Layer", "Recurrence", "Report", "diagnose"]
