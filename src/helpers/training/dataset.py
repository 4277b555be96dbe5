"""The handwritten digits that every training run in the book uses."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from helpers.numerics import Floats
from helpers.validation import boolean, finite_array

MAX_CLASSES = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Examples to train on, and others held out. Vary one with ``dataclasses.replace``.

    Attributes:
        train_inputs: ``(examples, features)``.
        train_labels: ``(examples,)`` class numbers, counted from 0.
        test_inputs: The held-out examples, with the same features.
        test_labels: Their class numbers.
    """

    train_inputs: Floats
    train_labels: NDArray[np.int64]
    test_inputs: Floats
    test_labels: NDArray[np.int64]

    def __post_init__(self) -> None:
        for part in ("train", "test"):
            inputs = finite_array(f"{part}_inputs", getattr(self, f"{part}_inputs"))
            labels = finite_array(f"{part}_labels", getattr(self, f"{part}_labels"))
            if inputs.ndim != 2 or inputs.size == 0 or labels.shape != inputs.shape[:1]:
                raise ValueError(
                    f"{part}_inputs must be (examples, features) with one label each, "
                    f"got {inputs.shape} and labels {labels.shape}"
                )
            if not np.isin(labels, np.arange(MAX_CLASSES)).all():
                raise ValueError(
                    f"{part}_labels must be whole numbers from 0 to {MAX_CLASSES - 1}"
                )
            object.__setattr__(self, f"{part}_inputs", inputs.copy())
            object.__setattr__(self, f"{part}_labels", labels.astype(np.int64))
        if self.test_inputs.shape[1] != self.features:
            raise ValueError(
                f"train_inputs have {self.features} features, "
                f"but test_inputs have {self.test_inputs.shape[1]}"
            )

    @property
    def features(self) -> int:
        """The size of one input."""
        return self.train_inputs.shape[1]

    @property
    def classes(self) -> int:
        """The largest label, plus one."""
        return int(max(self.train_labels.max(), self.test_labels.max())) + 1

    def __repr__(self) -> str:
        return (
            f"<Dataset: {len(self.train_labels):,} training and "
            f"{len(self.test_labels):,} held-out examples of {self.features} features>"
        )


@functools.cache
def _split() -> list[Any]:
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    images, labels = load_digits(return_X_y=True)
    return train_test_split(
        images, labels, test_size=0.25, random_state=0, stratify=labels
    )


def digits(standardize: bool = True) -> Dataset:
    """Return scikit-learn's 8 × 8 digits: 1,347 to train on and 450 held out.

    Args:
        standardize: Subtract each pixel's training mean, then divide all pixels by
            one standard deviation. Otherwise pixels run from 0 to 16.
    """
    train, test, train_labels, test_labels = _split()
    if boolean("standardize", standardize):
        mean = train.mean(axis=0)
        std = (train - mean).std()
        train, test = (train - mean) / std, (test - mean) / std
    return Dataset(train, train_labels, test, test_labels)
