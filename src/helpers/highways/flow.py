"""A released path."""

from helpers.sequence.flow import log10_stretches

__all__ = ["log10_stretches"]
