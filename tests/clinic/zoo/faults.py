"""Plant a fault in any model, at a place drawn at random.

A planter changes the model, and returns the modules at fault: none if it is everywhere.
It raises IndexError if the model has no place for its fault.
"""

import random
import re
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import nn

ACTIVATION = re.compile("relu|gelu|silu|swish", re.IGNORECASE)
QUERY = re.compile(r"(\.|^)(q|query|q_proj|q_lin|to_q|qkv|c_attn|query_\w+)$")


@dataclass
class Site:
    """A model, and the modules that return a tensor, in the order that they finish."""

    model: nn.Module
    ran: dict[str, nn.Module]
    draw: random.Random

    @classmethod
    def of(cls, model, run, seed):
        ran, hooks = {}, []
        for name, module in model.named_modules():

            def note(module, _, output, name=name):
                if isinstance(output, torch.Tensor) and output.requires_grad and name:
                    ran.setdefault(name, module)

            hooks.append(module.register_forward_hook(note))
        with torch.random.fork_rng(devices=[]):
            run()
        for hook in hooks:
            hook.remove()
        return cls(model, ran, random.Random(seed))

    def weighted(self, matrices):
        return [
            name
            for name, module in self.ran.items()
            if (weight := module._parameters.get("weight")) is not None
            and (weight.ndim > 1) == matrices
        ]

    def hidden_layer(self):
        return self.draw.choice(self.weighted(True)[1:-1])

    def block(self):
        """A numbered member of a stack, past the first third of the model."""
        names = list(self.ran)[len(self.ran) // 3 : -1]
        blocks = [n for n in names if n[-1].isdigit() and self.ran[n]._modules]
        return self.draw.choice(blocks or names)

    def head(self):
        return self.weighted(True)[-1]

    def after(self, name, function):
        self.ran[name].register_forward_hook(lambda _, __, output: function(output))
        return [name]

    def scale(self, name, factor):
        # A new parameter, so that a tied embedding stays as it is.
        weight = self.ran[name].weight
        self.ran[name].weight = nn.Parameter(factor * weight.data, weight.requires_grad)
        return [name]

    def matrices(self):
        return [p.data for p in self.model.parameters() if p.squeeze().ndim > 1]


def detached_block(site):
    return site.after(site.block(), torch.detach)


def rounded_block(site):
    return site.after(site.block(), lambda x: (16 * x).round() / 16)


def dimmed_block(site):
    return site.after(site.block(), lambda x: 1e-8 * x)


def unguarded_root(site):
    return site.after(site.hidden_layer(), lambda x: torch.where(x > 0, x.sqrt(), x))


def dead_layer(site):
    names = list(site.ran)
    name = site.draw.choice(
        [
            name
            for name, following in pairwise(names)
            if ACTIVATION.search(type(site.ran[following]).__name__)
            and site.ran[name]._parameters.get("bias") is not None
        ]
    )
    site.ran[name].bias.data.fill_(-20)
    return [name]


def tiny_layers(site):
    layers = site.weighted(True)
    start = layers.index(site.hidden_layer())
    return site.scale(layers[start], 1e-5) + site.scale(layers[start + 1], 1e-5)


def huge_layer(site):
    return site.scale(site.hidden_layer(), 1e4)


def zeroed_norm(site):
    return site.scale(site.draw.choice(site.weighted(False)), 0.0)


def huge_norm(site):
    return site.scale(site.draw.choice(site.weighted(False)), 300.0)


def sharp_attention(site):
    queries = [name for name in site.weighted(True) if QUERY.search(name)]
    site.draw.choice(queries)
    for name in queries:
        site.scale(name, 30.0 if name.endswith(("qkv", "c_attn", "value")) else 1000.0)
    return [name.rpartition(".")[0] for name in queries]


def huge_head(site):
    return site.scale(site.head(), 300.0)


def softmax_head(site):
    if getattr(site.ran[site.head()], "out_features", 0) not in (2, 10, 100):
        raise IndexError("not a classifier")
    return site.after(site.head(), lambda x: x.softmax(-1))


def constant_weights(site):
    for matrix in site.matrices():
        matrix.fill_(0.01)
    return []


def unit_weights(site):
    for matrix in site.matrices():
        matrix.normal_()
    return []


FAULTS = {
    plant.__name__: plant
    for plant in (
        *(detached_block, rounded_block, dimmed_block, unguarded_root, dead_layer),
        *(tiny_layers, huge_layer, zeroed_norm, huge_norm, sharp_attention),
        *(huge_head, softmax_head, constant_weights, unit_weights),
    )
}
