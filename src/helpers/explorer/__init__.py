"""Interactive figures: declared once, precomputed in the book and live in Jupyter."""

from helpers.explorer.controls import Choice, Slider
from helpers.explorer.frame import Frame, explore

__all__ = ["Choice", "Frame", "Slider", "explore"]
