from types import SimpleNamespace

import IPython
import numpy as np
import pytest

from helpers import claims
from helpers.claims import FalseClaim, claim
from helpers.runtime import STATIC_SWITCH


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(claims, "display", lambda data, raw: outputs.append(data))
    return outputs


def test_a_true_claim_shows_its_measurement_and_keeps_its_words_text(shown):
    claim("a <b> c", [0.70, 0.72], near=0.71, within=0.02)
    assert "a &lt;b&gt; c." in shown[0]["text/html"]
    assert "0.7 to 0.72 over 2 values" in shown[0]["text/plain"]


@pytest.mark.parametrize(
    ("measured", "condition"),
    [
        ([2, 0.5], {"above": 1}),
        (1, {"above": 1}),
        ([0, 3], {"below": 1}),
        (3, {"above": 1, "below": 2}),
        (1.2, {"near": 1, "within": 0.1}),
        ([1, 2], {"near": [2, 1], "within": 0.1}),
        ("healthy", {"equals": "vanishing"}),
        ([True, False], {"equals": True}),
        (np.nan, {"below": 1}),
        (np.inf, {"above": 1}),
        (-np.inf, {"below": 1}),
    ],
)
def test_a_false_claim_raises_and_shows_nothing(shown, measured, condition):
    with pytest.raises(FalseClaim, match="It is so"):
        claim("It is so", measured, **condition)
    assert not shown


@pytest.mark.parametrize(
    ("measured", "condition", "cause"),
    [
        (1, {}, "needs above"),
        (1, {"near": 1}, "go together"),
        ([], {"above": 0}, "nothing was measured"),
        (1, {"near": 0, "within": np.inf}, "finite"),
        (1, {"below": np.inf}, "finite"),
    ],
)
def test_a_claim_that_could_not_fail_is_refused(measured, condition, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        claim("It is so", measured, **condition)


def test_in_a_kernel_a_false_claim_is_red_unless_the_book_is_being_built(
    shown, monkeypatch
):
    monkeypatch.setattr(IPython, "get_ipython", lambda: SimpleNamespace(kernel=None))
    claim("It is <so>", 3, below=1)
    assert "claim-false" in shown[0]["text/html"]
    assert "&lt;so&gt;" in shown[0]["text/html"]
    assert (
        shown[0]["text/plain"]
        == "✗ False here. It is <so>. Measured 3; must be below 1."
    )
    monkeypatch.setenv(STATIC_SWITCH, "1")
    with pytest.raises(FalseClaim):
        claim("It is so", 3, below=1)


def test_entries_with_their_own_targets_report_the_one_that_fails():
    with pytest.raises(FalseClaim, match=r"0\.99, within 0 of 1\)"):
        claim("So", [0.99, 0.4, 0.8], near=[1, 0.5, 0.8], within=[0, 0.15, 0.13])
