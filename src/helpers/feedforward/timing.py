"""A released path."""

from helpers.training.timing import activation_costs, relative_times

__all__ = ["activation_costs", "relative_times"]
