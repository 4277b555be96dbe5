"""A released path."""

from helpers.numerics.success import PASS_MARK as SOLVED

__all__ = ["SOLVED"]
