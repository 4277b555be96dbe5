"""Train classifiers side by side, and compare how they did."""

from helpers.training.dataset import Dataset, digits
from helpers.training.grid import train
from helpers.training.history import History

__all__ = ["Dataset", "History", "digits", "train"]
