"""Building blocks for the test models."""

import torch
from torch import nn
from torch.nn import functional as F

ROWS, WIDTH, CLASSES = 24, 32, 5


class Net(nn.Module):
    """A module made of named parts and a function `forward(self, *inputs)`."""

    def __init__(self, forward, **parts):
        super().__init__()
        self.function = forward
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *args, **kwargs):
        return self.function(self, *args, **kwargs)


def chain(**parts):
    model = nn.Sequential()
    for name, part in parts.items():
        model.add_module(name, part)
    return model


def repeat(times, make):
    return nn.Sequential(*(make() for _ in range(times)))


def apply(function):
    return Net(lambda _, x: function(x))


def residual(*layers):
    return Net(lambda m, x: x + m.branch(x), branch=nn.Sequential(*layers))


def started(layer, *, std=None, fill=None, bias=0.0):
    """Set a layer's weights to a constant, to N(0, std²), or else by He's rule."""
    if fill is not None:
        nn.init.constant_(layer.weight, fill)
    elif std is not None:
        nn.init.normal_(layer.weight, std=std)
    else:
        nn.init.kaiming_normal_(layer.weight)
    if getattr(layer, "bias", None) is not None:
        nn.init.constant_(layer.bias, bias)
    return layer


def linear(before=WIDTH, after=WIDTH, **start):
    return started(nn.Linear(before, after), **start)


def conv(before=8, after=8, **start):
    return started(nn.Conv2d(before, after, 3, padding=1), **start)


def dense(activation=nn.ReLU, **start):
    return nn.Sequential(linear(**start), activation())


def head(width=WIDTH):
    return nn.Linear(width, CLASSES)


def pooled_head(channels=8):
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head(channels))


def mlp(depth=3, activation=nn.ReLU, **start):
    return chain(body=repeat(depth, lambda: dense(activation, **start)), head=head())


def last_step(rnn):
    width = (rnn.proj_size or rnn.hidden_size) * (1 + rnn.bidirectional)
    axis = int(rnn.batch_first)
    return Net(
        lambda m, x: m.head(m.rnn(x)[0].select(axis, -1)), rnn=rnn, head=head(width)
    )


def looped(cell):
    """Run `cell(x, state)` over a batch-first sequence, and classify the last state."""

    def forward(m, x):
        state = x.new_zeros(len(x), WIDTH)
        for step in x.unbind(1):
            state = m.cell(step, state)
        return m.head(state)

    return Net(forward, cell=cell, head=head())


def table():
    return torch.randn(ROWS, WIDTH)


def images(channels=8):
    return torch.randn(ROWS, channels, 8, 8)


def sequences(steps, width=WIDTH):
    return torch.randn(ROWS, steps, width)


def tokens(steps=8):
    return torch.randint(1, 40, (ROWS, steps))


def classify(logits):
    """Cross-entropy against fixed labels, with the classes along the last axis."""
    logits = logits.flatten(0, -2)
    return F.cross_entropy(logits, torch.arange(len(logits)) % logits.shape[1])


def regress(output):
    target = torch.arange(output.numel()).sin().view(output.shape)
    return F.mse_loss(output, target.to(output.dtype))


def encoder_layer(**options):
    return nn.TransformerEncoderLayer(WIDTH, 4, 64, batch_first=True, **options)


def encoder(depth=2, **options):
    return repeat(
        depth,
        lambda: nn.TransformerEncoderLayer(WIDTH, 4, 64, batch_first=True, **options),
    )
