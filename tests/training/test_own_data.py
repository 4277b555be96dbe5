from dataclasses import replace

import numpy as np
import pytest
import torch

from helpers.feedforward import Dataset, Network, measure, train

RNG = np.random.default_rng(0)
CLASSES = np.arange(120) % 3
ROWS = (
    np.round(4 * (RNG.normal(size=(120, 5)) + 4 * np.eye(3, 5)[CLASSES])) / 4
)  # exact in bfloat16
WORDS = np.array(["ant", "bee", "cat"])[CLASSES]


@pytest.mark.parametrize(
    "inputs",
    [
        ROWS.tolist(),
        torch.tensor(ROWS, requires_grad=True),
        torch.tensor(ROWS).bfloat16(),
    ],
    ids=["list", "grad", "bf16"],
)
@pytest.mark.parametrize(
    "labels",
    [
        WORDS,
        WORDS.tolist(),
        WORDS.astype(object),
        torch.tensor(CLASSES),
        CLASSES[:, None],
        1.0 * CLASSES,
        CLASSES - 1,
        5000 * CLASSES,
    ],
    ids=list("abcdefgh"),
)
def test_data_as_people_bring_it_equals_the_clean_form(inputs, labels):
    for make in (Dataset.split, lambda x, y: Dataset(x[:90], y[:90], x[90:], y[90:])):
        given, clean = make(inputs, labels), make(ROWS, CLASSES)
        for field in ("train_inputs", "train_labels", "test_inputs", "test_labels"):
            np.testing.assert_array_equal(getattr(given, field), getattr(clean, field))


def test_text_labels_are_learned_and_can_be_read_back():
    data = Dataset.split(100 * ROWS + 7, WORDS)
    np.testing.assert_allclose(data.train_inputs.std(axis=0), 1)
    [history] = train(Network(2, 16), 0.1, batch=16, data=data)
    guesses = history.to_torch()(torch.tensor(data.test_inputs).float()).argmax(1)
    assert (
        data.names
        == replace(data, test_inputs=data.test_inputs).names
        == ("ant", "bee", "cat")
    )
    assert (guesses.numpy() == data.test_labels).mean() > 0.9
    assert history.chance == 1 / 3


def test_measure_takes_a_tensor_that_requires_grad():
    given, clean = (
        measure(Network(3, 8), inputs=x)
        for x in (torch.tensor(ROWS, requires_grad=True), ROWS)
    )
    np.testing.assert_array_equal(given.log10_delta, clean.log10_delta)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Dataset(ROWS, WORDS, ROWS[:1], ["Bee"]), "'Bee'.*'ant', 'bee', 'cat'"),
        (lambda: Dataset(ROWS, WORDS, ROWS, CLASSES), "no class of the training"),
        (lambda: Dataset(ROWS, 0 * CLASSES, ROWS, CLASSES), "two different classes"),
        (lambda: Dataset.split(ROWS, [None, *WORDS[1:]]), "is a label missing"),
        (
            lambda: Dataset.split(ROWS, ["dog", *WORDS[1:]]),
            "'dog' has only one example",
        ),
        (lambda: Dataset.split(ROWS, ROWS[:, 0]), "whole numbers or text"),
        (lambda: Dataset.split(ROWS, WORDS[1:]), "one label each"),
        (lambda: Dataset.split(ROWS * np.nan, WORDS), "NaN"),
        (lambda: Dataset.split([[1, 2], [3]], ["a", "b"]), "rectangular"),
        (lambda: train(Network(), 0.1, data=(ROWS, WORDS)), r"Dataset\.split"),
    ],
)
def test_bad_data_is_refused_with_its_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
