"""A released path."""

from helpers.feedforward.by_autograd import stored_gradient

__all__ = ["stored_gradient"]
