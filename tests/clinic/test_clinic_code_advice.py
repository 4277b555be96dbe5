"""Advice that asks for an edit to the code: make that edit, and train the result."""

import pytest
import torch
from clinic_cases.parts import Net, apply, chain, head, linear, repeat, residual
from digits_case import IMAGES, LABELS, Case, stack
from torch import nn
from torch.nn import functional as F

from gradient_clinic import diagnose

ONE_HOT = F.one_hot(LABELS).float()


def through(function):
    """`function` stands before a layer of two units, which is useless unless it learns."""
    return Case(chain(op=apply(function)), first=linear(64, 2), last=head(2))


def held_in(container):
    def forward(m, x):
        return m.layers[0](x)

    body = Net(forward, layers=container([linear(64, 2)]))
    return Case(body, first=nn.Identity(), last=head(2))


def root_of(inside):
    """The mask comes too late: the root has already met the negative inputs."""
    return Case(chain(op=apply(lambda z: torch.where(z > 0, inside(z).sqrt(), 0))))


def judged_by(criterion):
    class Judged(Case):
        def loss(self):
            return criterion(self.output())

        def learns(self):
            answers = self.trained(0.01, 200).output().argmax(1)
            return (answers == LABELS).float().mean() > 0.9

    return Judged(stack(1))


def frozen(head_learns):
    case = Case(stack(1))
    case.model.requires_grad_(False)
    case.model.end.requires_grad_(head_learns)
    return case


def recurrent_layers(body):
    read = nn.Sequential(body, apply(lambda x: x[:, -1]))
    return Case(read, IMAGES[:, None], first=linear(64, 32))


def one_gru(layers=1):
    gru = nn.GRU(32, 32, layers, batch_first=True)
    return Net(lambda m, x: m.gru(x)[0], gru=gru)


def squared_error(shape):
    """Of each class's score against its indicator."""
    return lambda out: 5 * F.mse_loss(out.reshape(-1, 1), ONE_HOT.reshape(shape))


#: The cause, the words that the edit follows, and the model before and after it.
EDITS = [
    (
        "cut graph",
        ".detach()",
        lambda: through(torch.detach),
        lambda: through(torch.clone),
    ),
    (
        "zero factor",
        "a factor of zero",
        lambda: through(lambda z: 0 * z),
        lambda: through(torch.clone),
    ),
    (
        "unregistered layers",
        "nn.ModuleList",
        lambda: held_in(list),
        lambda: held_in(nn.ModuleList),
    ),
    (
        "in the backward pass",
        "clamp(min=1e-8).sqrt()",
        lambda: root_of(torch.clone),
        lambda: root_of(lambda z: z.clamp(min=1e-8)),
    ),
    (
        "in the forward pass",
        "above zero",
        lambda: Case(apply(torch.log)),
        lambda: Case(apply(lambda z: (1 + z.abs()).log())),
    ),
    (
        "stacked recurrent layers",
        "separate modules with skip",
        lambda: recurrent_layers(one_gru(16)),
        lambda: recurrent_layers(repeat(16, lambda: residual(one_gru()))),
    ),
    (
        "broadcast loss",
        "the same shape",
        lambda: judged_by(squared_error((-1,))),
        lambda: judged_by(squared_error((-1, 1))),
    ),
    (
        "not log-probabilities",
        "log_softmax to nll_loss",
        lambda: judged_by(lambda out: F.nll_loss(out, LABELS)),
        lambda: judged_by(lambda out: F.nll_loss(out.log_softmax(1), LABELS)),
    ),
    ("all frozen", "requires_grad_(True)", lambda: frozen(False), lambda: frozen(True)),
]


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize(
    ("cause", "words", "broken", "edited"), EDITS, ids=[e[0] for e in EDITS]
)
def test_the_edit_cures(cause, words, broken, edited):
    case = broken()
    finding = diagnose(case.model, step=case.loss).findings[0]
    assert finding.cause == cause
    assert words in finding.advice
    assert cause == "all frozen" or not case.learns()  # which cannot even try
    case = edited()
    assert diagnose(case.model, step=case.loss).findings == ()
    assert case.learns()
