"""Models that fail through their starting weights, each with a fix that an expert knows."""

import copy
import math

import torch
from clinic_cases.parts import Net, chain, repeat, residual
from runs import digits
from torch import nn
from torch.nn import functional as F

WEIGHTED = (nn.Linear, nn.Conv2d)


def started(model, initializer):
    for layer in model.modules():
        if isinstance(layer, WEIGHTED):
            initializer(layer.weight)
            nn.init.zeros_(layer.bias)
    return model


def he(model):
    return started(model, nn.init.kaiming_normal_)


def normal(std):
    return lambda model: started(model, lambda w: nn.init.normal_(w, std=std))


def orthogonal(gain):
    return lambda model: started(model, lambda w: nn.init.orthogonal_(w, gain))


def lsuv(model):
    """Mishkin and Matas's start: orthogonal weights, then outputs of variance 1."""
    orthogonal(1)(model)

    def rescale(layer, _, output):
        layer.weight.data /= output.std()
        return output / output.std()

    layers = [m for m in model.modules() if isinstance(m, WEIGHTED)]
    hooks = [layer.register_forward_hook(rescale) for layer in layers]
    with torch.no_grad():
        model(batch()[0])
    for hook in hooks:
        hook.remove()
    return model


def stack(depth, activation):
    body = repeat(depth, lambda: nn.Sequential(nn.Linear(64, 64), activation()))
    return chain(body=body, head=nn.Linear(64, 10))


def declared_backwards():
    def forward(m, x):
        for layer in reversed(m.layers):
            x = F.leaky_relu(layer(x))
        return m.head(x)

    return Net(
        forward, head=nn.Linear(64, 10), layers=repeat(14, lambda: nn.Linear(64, 64))
    )


def convnet():
    body = repeat(11, lambda: nn.Sequential(nn.Conv2d(12, 12, 3, padding=1), nn.ReLU()))
    stem = nn.Sequential(nn.Unflatten(1, (4, 4, 4)), nn.Conv2d(4, 12, 3, padding=1))
    return chain(stem=stem, body=body, flat=nn.Flatten(), head=nn.Linear(192, 10))


def tower():
    body = repeat(24, lambda: residual(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64)))
    return he(chain(body=body, head=nn.Linear(64, 10)))


def zero_branches(model):
    for block in model.body:
        nn.init.zeros_(block.branch[-1].weight)
    return model


def centred_sigmoids(model):
    orthogonal(4)(model.body)
    for layer, _ in model.body[1:]:
        layer.bias.data = -layer.weight.data.sum(1) / 2
    return model


def matrices(initializer):
    def start(model):
        for name, parameter in model.named_parameters():
            if parameter.ndim > 1 and name != "position":
                initializer(parameter)
        return model

    return start


def transformer():
    blocks = repeat(
        3, lambda: nn.TransformerEncoderLayer(32, 2, 64, 0.0, batch_first=True)
    )
    model = Net(
        lambda m, x: m.head(m.blocks(m.embed(x.view(-1, 4, 16)) + m.position).mean(1)),
        embed=nn.Linear(16, 32),
        position=nn.Parameter(torch.randn(4, 32)),
        blocks=blocks,
        head=nn.Linear(32, 10),
    )
    return matrices(nn.init.normal_)(model)


def reader(kind):
    """It sees the digit in two steps, and must name it 38 steps of noise later."""

    def forward(m, x):
        noise = 0.3 * torch.randn(len(x), 38, 32)
        return m.head(m.rnn(torch.cat([x.view(-1, 2, 32), noise], 1))[0][:, -1])

    return Net(forward, rnn=kind(32, 32, batch_first=True), head=nn.Linear(32, 10))


def open_gates(model):
    blocks = model.rnn.bias_hh_l0.data.view(-1, 32)
    blocks[1] = math.log(40)
    if isinstance(model.rnn, nn.LSTM):
        blocks[0] = -math.log(40)
    return model


def dead():
    model = he(stack(4, nn.ReLU))
    nn.init.constant_(model.body[1][0].bias, -10)
    return model


def constant():
    return started(stack(3, nn.Tanh), lambda w: nn.init.constant_(w, 0.02))


#: For each: the broken model, the expert's fix, and the optimizer.
STARTS = {
    "ReLU, default": (lambda: stack(16, nn.ReLU), he, "SGD"),
    "ReLU, large": (lambda: normal(1)(stack(10, nn.ReLU)), he, "SGD"),
    "ReLU, dead": (dead, he, "SGD"),
    "GELU, default": (lambda: stack(14, nn.GELU), he, "SGD"),
    "SiLU, small": (lambda: normal(0.02)(stack(10, nn.SiLU)), he, "SGD"),
    "tanh, small": (lambda: normal(0.04)(stack(20, nn.Tanh)), orthogonal(1), "SGD"),
    "tanh, large": (lambda: normal(1)(stack(16, nn.Tanh)), orthogonal(1), "SGD"),
    "tanh, constant": (constant, orthogonal(1), "SGD"),
    "sigmoid, default": (lambda: stack(8, nn.Sigmoid), centred_sigmoids, "Adam"),
    "functional, out of order": (declared_backwards, he, "SGD"),
    "convolutions": (convnet, he, "SGD"),
    "residual, no norm": (tower, zero_branches, "SGD"),
    "transformer": (transformer, matrices(nn.init.xavier_uniform_), "Adam"),
    "LSTM": (lambda: reader(nn.LSTM), open_gates, "Adam"),
    "GRU": (lambda: reader(nn.GRU), open_gates, "Adam"),
}


def batch():
    x, y = digits()
    return x[:64], lambda output: F.cross_entropy(output, y[:64])


def accuracy_after_training(model, optimizer_name, steps=300):
    """Train a copy on 1,400 digits, and test it on the other 397."""
    model, (x, y) = copy.deepcopy(model), digits()
    if optimizer_name == "SGD":
        optimizer = torch.optim.SGD(model.parameters(), 0.003, momentum=0.9)
    else:
        optimizer = torch.optim.Adam(model.parameters(), 0.002)
    for rows in torch.randint(
        1400, (steps, 32), generator=torch.Generator().manual_seed(0)
    ):
        optimizer.zero_grad()
        F.cross_entropy(model(x[rows]), y[rows]).backward()
        optimizer.step()
    with torch.no_grad():
        return (model(x[1400:]).argmax(1) == y[1400:]).float().mean().item()
