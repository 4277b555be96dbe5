"""Gradients through time in gated, orthogonal and plain recurrent networks."""

from helpers.sequence.flow import TimeFlow, through_time
from helpers.sequence.lag import LagTraining, train_on_lag
from helpers.sequence.network import Recurrent

__all__ = ["LagTraining", "Recurrent", "TimeFlow", "through_time", "train_on_lag"]
