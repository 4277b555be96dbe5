"""Networks that train in the page, in the built book and in Jupyter alike."""

from helpers.lab.showing import lab, live_latch, open_in_lab, race

__all__ = ["lab", "live_latch", "open_in_lab", "race"]
