"""A released path."""

from helpers.sequence.memory import gated_paths, latch_paths, predicted_kept

__all__ = ["gated_paths", "latch_paths", "predicted_kept"]
