"""A released path."""

from helpers.sequence.attention import draw_heads

__all__ = ["draw_heads"]
