"""The report's numbers, against plain autograd and closed forms."""

import math

import pytest
import torch
from clinic_cases import (
    dense_healthy,
    recurrent_healthy,
)
from clinic_cases.parts import (
    WIDTH,
    Net,
    classify,
    head,
    last_step,
    linear,
    looped,
    mlp,
    regress,
    repeat,
    sequences,
    table,
)
from torch import nn

from gradient_clinic import diagnose
from gradient_clinic.probe.anatomy import Anatomy
from gradient_clinic.probe.recorder import Recorder


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh, nn.Sigmoid, nn.GELU])
def test_layer_sizes_equal_autograds(activation):
    model, x = mlp(6, activation).double(), table().double()
    layers = [m for m in model.modules() if isinstance(m, nn.Linear)]
    report = diagnose(model, x, classify)

    outputs = []
    for layer in layers:
        layer.register_forward_hook(lambda _, __, z: outputs.append(z))
    weights = [layer.weight for layer in layers]
    gradients = torch.autograd.grad(classify(model(x)), outputs + weights)
    top = gradients[6].norm()
    deltas = [math.log10(g.norm() / top) for g in gradients[:7]]
    of_weights = [math.log10(g.norm() / top / WIDTH**0.5) for g in gradients[7:]]
    assert [x.log10_delta for x in report.layers] == pytest.approx(deltas, abs=1e-9)
    assert [x.log10_weight_grad for x in report.layers] == pytest.approx(
        of_weights, abs=1e-9
    )


def test_the_recorder_measures_somebody_elses_pass_and_only_looks():
    model, x = mlp(), table()
    plain = torch.autograd.grad(classify(model(x)), list(model.parameters()))
    recorder = Recorder(Anatomy(model))
    recorder.start()
    loss = classify(model(x))
    recorder.note_loss(loss)
    loss.backward()
    trace = recorder.stop()
    assert all(map(torch.equal, plain, [p.grad for p in model.parameters()]))
    norms = {name: p.grad.norm().item() for name, p in model.named_parameters()}
    assert trace.gradient_norms == pytest.approx(norms)


def test_sizes_whose_squares_underflow_are_still_measured():
    model = repeat(31, linear)
    for layer in model:
        layer.weight.data = 0.1 * torch.eye(WIDTH)
    deltas = [layer.log10_delta for layer in diagnose(model, table(), regress).layers]
    assert deltas == pytest.approx(range(-30, 1), abs=1e-4)


def scaled_identity(gain, fused):
    """A recurrence that is linear on positive inputs, so its gradient is gain**k."""
    make = nn.RNN if fused else nn.RNNCell
    module = make(WIDTH, WIDTH, nonlinearity="relu", bias=False)
    reads, keeps = module.parameters()
    reads.data, keeps.data = torch.eye(WIDTH), gain * torch.eye(WIDTH)
    module.batch_first = True
    return last_step(module) if fused else looped(module)


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize(
    ("gain", "verdict", "reach"),
    [
        (0.5, "vanishing", 14),
        (0.7, "vanishing", 26),
        (1, "healthy", 40),
        (1.5, "exploding", 40),
    ],
)
def test_the_gradient_through_time_is_a_power_of_the_gain(fused, gain, verdict, reach):
    report = diagnose(scaled_identity(gain, fused), sequences(40).abs(), classify)
    (recurrence,) = report.recurrences
    expected = [k * math.log10(gain) for k in range(40)]
    assert recurrence.log10_gradient == pytest.approx(expected, abs=1e-4)
    assert (report.verdict, recurrence.steps, recurrence.reach) == (verdict, 40, reach)


def scan(gain, slicing, every_step=False):
    """A loop with no parameter on its state, so its gradient is gain**k."""

    def forward(m, x):
        if slicing == "per step":
            drives = (m.read(step) for step in x.unbind(1))
        else:
            whole = m.read(x)
            drives = (
                whole.unbind(1)
                if slicing == "unbind"
                else (whole[:, t] for t in range(40))
            )
        states = [torch.zeros(())]
        for drive in drives:
            states.append(gain * states[-1] + drive)
        return m.head(torch.stack(states[1:]) if every_step else states[-1])

    return Net(forward, read=linear(), head=head())


@pytest.mark.parametrize("slicing", ["unbind", "index", "per step"])
@pytest.mark.parametrize(
    ("gain", "verdict"), [(0.5, "vanishing"), (0.9, "healthy"), (1.5, "exploding")]
)
def test_a_loop_without_recurrent_weights_is_followed_too(slicing, gain, verdict):
    report = diagnose(scan(gain, slicing), sequences(40), classify)
    (recurrence,) = report.recurrences
    # The first of the 40 steps has no earlier state to merge with.
    expected = [k * math.log10(gain) for k in range(39)]
    assert recurrence.log10_gradient == pytest.approx(expected, abs=1e-4)
    assert report.verdict == verdict


def test_such_a_loop_has_its_reach_measured_under_a_loss_on_every_step():
    report = diagnose(scan(0.5, "index", every_step=True), sequences(40), classify)
    assert (report.verdict, report.recurrences[0].reach) == ("healthy", 14)


def test_a_running_total_and_a_conditioned_stack_are_not_recurrences():
    def forward(m, x):
        condition = h = sum(m.read(x).unbind(1)) / 10
        for block in m.blocks:
            h = block(h, condition)
        return h

    blocks = repeat(10, lambda: Net(lambda m, h, c: m.mix(h + c).tanh(), mix=linear()))
    model = Net(forward, read=linear(), blocks=blocks)
    assert diagnose(model, sequences(10), classify).recurrences == ()


def test_experts_that_add_into_one_result_are_not_a_recurrence():
    assert diagnose(*dense_healthy.mixture_with_idle_experts()).recurrences == ()


def test_a_decoder_is_measured_along_its_state_and_not_its_attention():
    report = diagnose(*recurrent_healthy.translator_with_additive_attention())
    assert [r.where for r in report.recurrences] == ["encoder", "decoder"]
    assert report.recurrences[1].reach > 12


def test_steps_where_the_gradient_underflows_are_still_counted():
    report = diagnose(scaled_identity(0.1, fused=False), sequences(70).abs(), classify)
    (recurrence,) = report.recurrences
    assert (recurrence.steps, recurrence.log10_gradient[-1]) == (70, None)


def test_a_loss_on_every_step_is_healthy_and_still_has_its_reach_measured():
    rnn = scaled_identity(0.5, fused=True).rnn
    report = diagnose(rnn, sequences(40).abs(), lambda out: regress(out[0]))
    assert (report.verdict, report.recurrences[0].reach) == ("healthy", 14)
    assert "longer dependencies" in report.notes[0]


def test_weight_gradients_look_ordinary_while_the_first_step_gets_nothing():
    report = diagnose(
        last_step(nn.LSTM(WIDTH, WIDTH, batch_first=True)), sequences(80), classify
    )
    assert all(layer.log10_weight_grad > -2.5 for layer in report.layers)
    assert report.recurrences[0].log10_gradient[-1] < -10
    assert report.verdict == "vanishing"
