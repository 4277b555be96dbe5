"""A released path."""

from helpers.numerics.cliff import cliff_loss, descend

__all__ = ["cliff_loss", "descend"]
