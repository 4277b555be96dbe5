import json
from html.parser import HTMLParser
from pathlib import Path

import pytest
import torch
from clinic_cases.parts import (
    WIDTH,
    Net,
    chain,
    classify,
    head,
    last_step,
    linear,
    mlp,
    sequences,
    table,
)
from torch import nn

from gradient_clinic import diagnose
from gradient_clinic.render.wording import CHAPTERS, number


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_the_text_is_short_and_honest_however_deep_the_model():
    text = str(diagnose(mlp(200, nn.Sigmoid), table(), classify))
    lines = text.splitlines()
    assert lines[0] == "Verdict: vanishing"
    assert len(lines) < 35
    assert max(map(len, lines)) <= 80
    for phrase in ("Adam", "one batch", "without bugs", "of 201 weights"):
        assert phrase in " ".join(text.split())


def test_module_names_stay_text():
    name = '"><img src=x onerror=alert(1)>\x1b[2J'
    model = chain(**{name: last_step(nn.RNN(WIDTH, WIDTH, batch_first=True))})
    model[0].head.bias.requires_grad_(False)
    report = diagnose(model, sequences(50), classify)
    page = Page(report._repr_html_())
    assert name in page.text
    assert "img" not in page.tags
    assert "onerror" not in page.attributes
    assert (page.tags.count("svg"), page.tags.count("table")) == (2, 1)
    assert "\x1b" not in str(report)


def test_plain_data_is_strict_json_even_with_zero_gradients():
    report = diagnose(mlp(bias=-30), table(), classify)
    data = report.to_dict()
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    assert data["layers"][0]["log10_delta"] is None
    assert data["findings"][0]["where"] == report.findings[0].where


def test_plain_data_keeps_every_field_of_version_1():
    rnn = nn.RNN(4, 4, batch_first=True)
    data = diagnose(
        rnn, torch.randn(8, 80, 4), lambda out: out[0][:, -1].sum()
    ).to_dict()
    texts = dict.fromkeys(
        ["kind", "cause", "where", "evidence", "advice", "chapter"], str
    )
    lists = dict.fromkeys(["frozen", "unused", "notes"], list)
    for record, fields in [
        (data, {"verdict": str, "limits": str} | lists),
        (data["findings"][0], texts),
        (
            data["layers"][0],
            {"name": str, "log10_delta": float, "log10_weight_grad": float},
        ),
        (
            data["recurrences"][0],
            {"where": str, "steps": int, "reach": int, "log10_gradient": list},
        ),
    ]:
        assert {name: type(record[name]) for name in fields} == fields


def test_a_saved_report_is_whole_and_needs_nothing_else(tmp_path):
    model = chain(**{"<script>": mlp(30, nn.Sigmoid)})
    report = diagnose(model, table(), classify)
    report.save(tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert all(layer.name in page.text for layer in report.layers)
    assert report.findings[0].advice in page.text
    assert {"html", "title", "svg"} <= set(page.tags)
    assert not {"script", "link", "img", "src", "href"} & {*page.tags, *page.attributes}
    with pytest.raises(ValueError, match=r"end in \.html"):
        report.save(tmp_path / "model.pt")
    assert not (tmp_path / "model.pt").exists()


def test_a_check_fails_on_what_is_not_accepted():
    diagnose(mlp(), table(), classify).check()
    model = mlp()
    nn.init.constant_(model.body[2][0].bias, -30)
    report = diagnose(model, table(), classify)
    for accept in ("Dead_units", ["dead units at body.2.0"], ["dead units at body.*"]):
        report.check(accept)
    for accept in ((), ["dead units at head"], ["cut graph"]):
        with pytest.raises(AssertionError, match=r"dead units at body\.2\.0"):
            report.check(accept)
    with pytest.raises(ValueError, match=r"Choose from.*dead units"):
        report.check(["dead unit"])


def test_long_names_keep_the_numbers_that_tell_them_apart():
    blocks = [
        chain(a_long_name_for_the_attention_block=nn.Sequential(linear())) for _ in "ab"
    ]
    text = str(diagnose(chain(encoder=nn.Sequential(*blocks)), table(), classify))
    assert "...0.0.weight" in text
    assert "...1.0.weight" in text


def test_frozen_and_unused_parameters_are_listed_and_are_no_fault():
    model = Net(lambda m, x: m.inner(x), inner=mlp(), spare=head())
    model.inner.body[0].requires_grad_(False)
    report = diagnose(model, table(), classify)
    assert report.findings == ()
    assert report.frozen == ("inner.body.0.0.weight", "inner.body.0.0.bias")
    assert report.unused == ("spare.weight", "spare.bias")
    assert "spare.weight" in str(report)


@pytest.mark.parametrize("name", CHAPTERS)
def test_each_chapter_is_in_the_book(name):
    assert CHAPTERS[name][1] in (Path(__file__).parents[2] / "_toc.yml").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize(
    ("log10", "text"),
    [
        (None, "0"),
        (0, "1"),
        (-0.3, "0.5"),
        (1.9999, "100"),
        (-400.5, "3e-401"),
        (4.99, "1e5"),
    ],
)
def test_numbers(log10, text):
    assert number(log10) == text
