"""Data to learn from: the book's handwritten digits, or the reader's own."""

import functools
import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from helpers.numerics import Floats
from helpers.validation import (
    boolean,
    finite_array,
    iterable,
    real_number,
    whole_number,
)

MAX_CLASSES = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Examples to train on, and others held out. Vary one with ``dataclasses.replace``.

    Give arrays, lists or tensors. Labels are whole numbers or text. To hold out a share
    of one table, call :meth:`split`.

    Attributes:
        train_inputs: ``(examples, features)``.
        train_labels: ``(examples,)`` class numbers, counted from 0.
        test_inputs: The held-out examples, with the same features.
        test_labels: Their class numbers.
        names: The label of each class, if the labels given were not class numbers.
    """

    train_inputs: Floats
    train_labels: NDArray[np.int64]
    test_inputs: Floats
    test_labels: NDArray[np.int64]
    names: tuple[Any, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(iterable("names", self.names)))
        labels = {}
        for part in ("train", "test"):
            given = getattr(self, f"{part}_inputs"), getattr(self, f"{part}_labels")
            inputs, labels[part] = _examples(f"{part}_", *given)
            object.__setattr__(self, f"{part}_inputs", inputs.copy())
        numbered = {part: _are_class_numbers(own) for part, own in labels.items()}
        if not (self.names or all(numbered.values())):
            object.__setattr__(
                self, "names", tuple(np.unique(labels["train"]).tolist())
            )
            numbered = dict.fromkeys(labels, False)
        for part, own in labels.items():
            numbers = own if numbered[part] else _numbered(part, own, self.names)
            object.__setattr__(self, f"{part}_labels", numbers.astype(np.int64))
        if self.test_inputs.shape[1] != self.features:
            raise ValueError(
                f"train_inputs have {self.features} features, "
                f"but test_inputs have {self.test_inputs.shape[1]}"
            )
        whole_number("the number of classes", self.classes, most=MAX_CLASSES)
        if len(np.unique(self.train_labels)) < 2:
            raise ValueError("train_labels must hold at least two different classes")

    @classmethod
    def split(
        cls,
        inputs: ArrayLike,
        labels: ArrayLike,
        *,
        held_out: float = 0.25,
        standardize: bool = True,
        seed: int = 0,
    ) -> "Dataset":
        """Hold out a share of each class of one table.

        Args:
            inputs: ``(examples, features)``.
            labels: A whole number or a text for each example.
            held_out: The share to test on.
            standardize: Give each feature mean 0 and size 1 over the training examples.
            seed: Fixes which examples are held out.
        """
        from sklearn.model_selection import train_test_split
        from sklearn.preprocessing import StandardScaler

        rows, classes = _examples("", inputs, labels)
        found, counts = np.unique(classes, return_counts=True)
        if counts.min() < 2:
            raise ValueError(
                f"the label {found.tolist()[counts.argmin()]!r} has only one example, "
                "and each class needs one to train on and one to hold out"
            )
        train, test, train_labels, test_labels = train_test_split(
            rows,
            classes,
            test_size=real_number("held_out", held_out, above=0, most=0.9),
            random_state=whole_number("seed", seed, least=0),
            stratify=classes,
        )
        if boolean("standardize", standardize):
            train, test = map(StandardScaler().fit(train).transform, (train, test))
        return cls(train, train_labels, test, test_labels)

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


def _examples(prefix: str, inputs: Any, labels: Any) -> tuple[Floats, NDArray[Any]]:
    """Return a table of inputs, and one label each, as text or as whole numbers."""
    rows = finite_array(f"{prefix}inputs", inputs)
    entries = np.array(
        labels.tolist() if hasattr(labels, "tolist") else labels, dtype=object
    )
    texts = [isinstance(entry, str) for entry in entries.flat]
    if any(texts) and not all(texts):
        odd = entries.flat[texts.index(False)]
        raise ValueError(f"{prefix}labels mix text with {odd!r}; is a label missing?")
    classes: NDArray[Any]
    if any(texts):
        classes = entries.astype(str)
    elif ((classes := finite_array(f"{prefix}labels", labels)) % 1).any():
        raise ValueError(
            f"{prefix}labels must be whole numbers or text, since they name classes"
        )
    else:
        classes = classes.astype(np.int64)
    if (
        rows.ndim != 2
        or rows.size == 0
        or classes.shape not in ((len(rows),), (len(rows), 1))
    ):
        raise ValueError(
            f"{prefix}inputs must be (examples, features) with one label each, "
            f"got {rows.shape} and labels {classes.shape}"
        )
    return rows, classes.ravel()


def _are_class_numbers(labels: NDArray[Any]) -> bool:
    return labels.dtype.kind == "i" and 0 <= labels.min() <= labels.max() < MAX_CLASSES


def _numbered(part: str, labels: NDArray[Any], names: tuple[Any, ...]) -> NDArray[Any]:
    numbers = {name: number for number, name in enumerate(names)}
    if unknown := set(labels.tolist()) - set(names):
        raise ValueError(
            f"{part}_labels hold {min(unknown)!r}, which is no class of the training "
            f"examples; those are {reprlib.repr(names)}"
        )
    return np.array([numbers[label] for label in labels.tolist()])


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
