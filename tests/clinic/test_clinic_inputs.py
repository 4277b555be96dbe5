"""The shapes that models, batches and losses come in, and the ones that are refused."""

import warnings
from collections import UserDict
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from clinic_cases.parts import (
    ROWS,
    WIDTH,
    Net,
    apply,
    chain,
    classify,
    dense,
    head,
    last_step,
    linear,
    looped,
    mlp,
    regress,
    sequences,
    started,
    table,
)
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence
from torch.utils.checkpoint import checkpoint

from gradient_clinic import diagnose

HEALTHY_AND_NOT = pytest.mark.parametrize(
    ("activation", "verdict"), [(nn.ReLU, "healthy"), (nn.Sigmoid, "vanishing")]
)


def sizes(report):
    return [
        size for x in report.layers for size in (x.log10_delta, x.log10_weight_grad)
    ]


def assert_alike(report, plain):
    assert report.verdict == plain.verdict
    assert [f.cause for f in report.findings] == [f.cause for f in plain.findings]
    assert sizes(report) == pytest.approx(sizes(plain), abs=1e-4)


class Difference(nn.Sequential):
    def forward(self, a, b):
        return super().forward(a - b)


@dataclass
class Output:
    logits: torch.Tensor


@HEALTHY_AND_NOT
@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda y: (None, [y]), lambda out: out[1][0]),
        (lambda y: {"logits": y, "name": "a"}, lambda out: out["logits"]),
        (Output, lambda out: out.logits),
        (lambda y: SimpleNamespace(logits=y), lambda out: out.logits),
    ],
    ids=["tuple", "dict", "dataclass", "object"],
)
def test_a_wrapped_output_equals_a_bare_one(activation, verdict, wrap, unwrap):
    model, x = mlp(12, activation), table()
    report = diagnose(
        nn.Sequential(model, apply(wrap)), x, lambda y: classify(unwrap(y))
    )
    assert report.verdict == verdict
    assert_alike(report, diagnose(model, x, classify))


@pytest.mark.parametrize(
    "pack",
    [
        lambda a, b: (a, b),
        lambda a, b: [a, b],
        lambda a, b: {"b": b, "a": a},
        lambda a, b: UserDict(a=a, b=b),
    ],
    ids=["tuple", "list", "dict", "mapping"],
)
def test_several_arguments(pack):
    inner, a, b = mlp(), table(), table()
    model = Difference(inner)
    assert_alike(
        diagnose(model, pack(a, b), classify), diagnose(inner, a - b, classify)
    )


def test_a_list_is_one_argument_if_the_model_takes_one():
    model = Net(lambda m, parts: m.inner(torch.cat(parts)), inner=mlp())
    assert diagnose(model, [table(), table()], classify).verdict == "healthy"


@pytest.mark.parametrize(
    "mode",
    [
        torch.no_grad,
        torch.inference_mode,
        partial(torch.autograd.set_detect_anomaly, True),
    ],
    ids=["no_grad", "inference", "anomaly"],
)
def test_the_callers_autograd_mode_makes_no_difference(mode):
    model, x = mlp(), table()
    with mode():
        report = diagnose(model, x + 0, classify)
    assert_alike(report, diagnose(model, x, classify))


def test_in_place_activations_equal_ordinary_ones():
    model, x = mlp(), table()
    plain = diagnose(model, x, classify)
    for block in model.body:
        block[1].inplace = True
    assert_alike(diagnose(model, x, classify), plain)


@pytest.mark.parametrize("relu", [nn.ReLU(inplace=True), apply(torch.relu_)])
def test_dead_units_are_found_behind_an_in_place_relu_on_a_view(relu):
    model = chain(first=dense(), dead=linear(bias=-30), relu=relu, head=head())
    finding = diagnose(model, sequences(3), classify).findings[0]
    assert (finding.cause, finding.where) == ("dead units", "dead")


@HEALTHY_AND_NOT
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_changes_no_number(activation, verdict, reentrant):
    def forward(m, x):
        x = m.inner.body[0](x)
        for part in (m.inner.body[1:6], m.inner.body[6:]):
            x = checkpoint(part, x, use_reentrant=reentrant)
        return m.inner.head(x)

    inner, x = mlp(12, activation), table()
    report = diagnose(Net(forward, inner=inner), x, classify)
    plain = diagnose(chain(inner=inner), x, classify)
    assert report.verdict == verdict
    assert_alike(report, plain)
    assert [f.where for f in report.findings] == [f.where for f in plain.findings]


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("fused", [False, True])
def test_a_recurrence_inside_a_checkpoint(reentrant, fused):
    rnn = nn.RNN(WIDTH, WIDTH, batch_first=True)
    inner = last_step(rnn) if fused else looped(nn.RNNCell(WIDTH, WIDTH))
    model = Net(
        lambda m, x: checkpoint(m.inner, m.first(x), use_reentrant=reentrant),
        first=linear(),
        inner=inner,
    )
    report = diagnose(model, sequences(50), classify)
    assert [(f.kind, f.cause) for f in report.findings] == [
        ("vanishing", "through time")
    ]


@HEALTHY_AND_NOT
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_other_precisions(activation, verdict, dtype):
    model = mlp(12, activation).to(dtype)
    assert diagnose(model, table().to(dtype), classify).verdict == verdict


@HEALTHY_AND_NOT
def test_under_autocast_with_a_zero_head(activation, verdict):
    model, x = mlp(12, activation), table()
    started(model.head, fill=0.0)
    with torch.autocast("cpu", torch.bfloat16):
        assert diagnose(model, x, classify).verdict == verdict
        assert not model(x).any()  # autocast's cache holds no trial weights


@pytest.mark.parametrize(("longest", "verdict"), [(6, "healthy"), (70, "vanishing")])
def test_packed_sequences_are_measured_from_each_ones_own_end(longest, verdict):
    lengths = torch.linspace(2, longest, ROWS).long()
    batch = pack_padded_sequence(sequences(80), lengths, True, enforce_sorted=False)
    report = diagnose(nn.GRU(WIDTH, WIDTH), batch, lambda out: regress(out[1]))
    assert (report.verdict, report.recurrences[0].steps) == (verdict, longest)


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="TorchScript is gone")
@HEALTHY_AND_NOT
def test_a_scripted_model(activation, verdict):
    with warnings.catch_warnings(action="ignore"):  # TorchScript is deprecated
        model = torch.jit.script(mlp(12, activation))
    assert diagnose(model, table(), classify).verdict == verdict


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("steps", [6, 80])
def test_a_model_on_a_gpu(steps):
    model, x = last_step(nn.LSTM(WIDTH, WIDTH, batch_first=True)), sequences(steps)
    plain = diagnose(model, x, torch.sum)
    model = nn.Sequential(model, nn.Dropout())
    state = torch.cuda.get_rng_state()
    assert diagnose(model.cuda(), x.cuda(), torch.sum).verdict == plain.verdict
    assert torch.equal(torch.cuda.get_rng_state(), state)


def test_a_compiled_model_is_run_eagerly():
    model, x = mlp(12, nn.Sigmoid), table()
    compiled = torch.compile(model, backend="eager")
    assert_alike(diagnose(compiled, x, classify), diagnose(model, x, classify))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"loss": lambda out: out.sum(1)}, ValueError, r"scalar.*\(24,\).*mean"),
        ({"loss": lambda out: out.sum().item()}, TypeError, "not float"),
        ({"loss": torch.tensor(1.0)}, TypeError, "function of the model's output"),
        ({"loss": nn.MSELoss()}, TypeError, "needs targets"),
        ({"loss": nn.functional.cross_entropy}, TypeError, "needs targets"),
        ({"model": nn.ReLU()}, ValueError, "no parameters"),
        ({"model": torch.relu}, TypeError, "torch.nn.Module"),
        ({"model": nn.LazyLinear(3)}, ValueError, "no values yet"),
        ({"model": nn.DataParallel(nn.Linear(2, 2))}, TypeError, "model.module"),
        ({"inputs": torch.ones(0, WIDTH)}, ValueError, "empty"),
        ({"inputs": torch.ones(4, WIDTH).numpy()}, TypeError, "one batch"),
        ({"inputs": {"input": torch.ones(0, WIDTH)}}, ValueError, "empty"),
        ({"inputs": (table(), torch.ones(ROWS))}, TypeError, "DataLoader's"),
        ({"inputs": [table(), torch.ones(ROWS)]}, TypeError, "DataLoader's"),
        ({"loss": None}, TypeError, "or step="),
        ({"step": lambda: None}, TypeError, "not both"),
        ({"inputs": None, "loss": None, "step": classify}, TypeError, "no arguments"),
        ({"inputs": None, "loss": None, "step": lambda: 1.0}, TypeError, "step must"),
    ],
)
def test_bad_arguments_get_a_clear_error(arguments, error, message):
    with pytest.raises(error, match=message):
        diagnose(**{"model": mlp(), "inputs": table(), "loss": classify} | arguments)


def test_modules_nested_two_hundred_deep():
    model = linear()
    for _ in range(200):
        model = nn.Sequential(model)
    assert diagnose(model, table(), classify).verdict == "healthy"


@HEALTHY_AND_NOT
@pytest.mark.parametrize("way", ["whole", "in parts", "in a dict"])
def test_a_step_equals_inputs_and_a_loss(activation, verdict, way):
    model, x = mlp(12, activation), table()
    steps = {
        "whole": lambda: classify(model(x)),
        "in parts": lambda: classify(model.head(model.body(x) + 0)),
        "in a dict": lambda: {"loss": classify(model(x))},
    }
    report = diagnose(model, step=steps[way])
    assert report.verdict == verdict
    assert_alike(report, diagnose(model, x, classify))


@pytest.mark.parametrize("decay", [0, 1e-3])
def test_a_cut_inside_a_step(decay):
    model, x = mlp(), table()

    def step():
        loss = classify(model.head(model.body(x).detach()))
        return loss + decay * model.head.weight.square().sum() if decay else loss

    (finding,) = diagnose(model, step=step).findings
    assert (finding.cause, finding.targets) == ("cut graph", ("body",))


def test_a_step_that_trains_is_refused_and_changes_nothing():
    model, x = mlp(), table()
    classify(model(x)).backward()
    optimizer = torch.optim.Adam(model.parameters())
    before = [x.clone(), model.head.weight.clone(), model.head.weight.grad.clone()]

    def step():
        optimizer.zero_grad()
        classify(model(x.mul_(2))).backward()
        optimizer.step()

    with pytest.raises(ValueError, match="Leave out"):
        diagnose(model, step=step)
    assert all(map(torch.equal, before, [x, model.head.weight, model.head.weight.grad]))
    assert not optimizer.state


def test_a_wholly_frozen_model_is_told_how_to_unfreeze():
    report = diagnose(mlp().requires_grad_(False), table(), classify)
    assert report.verdict == "disconnected"
    assert "requires_grad_(True)" in report.findings[0].advice
