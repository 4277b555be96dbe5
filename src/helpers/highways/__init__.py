"""Released paths, which only re-export. New code imports from helpers.sequence."""

from helpers.sequence import (
    LagTraining,
    Recurrent,
    TimeFlow,
    through_time,
    train_on_lag,
)

__all__ = ["LagTraining", "Recurrent", "TimeFlow", "through_time", "train_on_lag"]
