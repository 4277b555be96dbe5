"""Broken models on embeddings and graphs."""

import torch
from torch import nn
from torch.nn import functional as F

from .parts import (
    ROWS,
    WIDTH,
    Net,
    apply,
    chain,
    classify,
    dense,
    head,
    linear,
    regress,
    repeat,
    started,
    table,
    tokens,
)
from .registry import case


@case("vanishing")
def deep_graph_network():
    def forward(m, x, edges):
        for layer in m.layers:
            x = F.silu(edges @ layer(x))
        return m.head(x)

    edges = (torch.rand(ROWS, ROWS) < 0.2) + torch.eye(ROWS)
    model = Net(
        forward, layers=repeat(16, lambda: nn.Linear(WIDTH, WIDTH)), head=head()
    )
    return model, (table(), edges / edges.sum(1, keepdim=True)), classify


@case("exploding")
def graph_network_that_sums_its_neighbours():
    def forward(m, x, edges):
        for layer in m.layers:
            x = (edges @ layer(x)).relu()
        return m.head(x)

    model = Net(forward, layers=repeat(9, linear), head=head())
    return model, (table(), (torch.rand(ROWS, ROWS) < 0.5).float()), classify


@case("disconnected", "text")
def one_tower_under_no_grad():
    def forward(m, x, words):
        with torch.no_grad():
            text = m.text(words)
        return m.image(x) @ text.T

    model = Net(forward, image=dense(nn.Tanh), text=nn.EmbeddingBag(40, WIDTH))
    return model, (table(), tokens()), classify


@case("symmetric")
def matrix_factorization_from_zeros():
    model = Net(
        lambda m, pairs: (m.users(pairs[:, 0]) * m.items(pairs[:, 1])).sum(1),
        users=started(nn.Embedding(40, 16), fill=0.0),
        items=started(nn.Embedding(40, 16), fill=0.0),
    )
    return model, tokens(2), regress


@case("disconnected", "encoder", "quantize")
def codebook_lookup_without_a_straight_through_path():
    quantize = Net(
        lambda m, z: m.book(torch.cdist(z, m.book.weight).argmin(1)),
        book=nn.Embedding(16, WIDTH),
    )
    return chain(encoder=dense(), quantize=quantize, decoder=linear()), table(), regress


@case("disconnected", "embed", "")
def features_wrapped_in_a_new_parameter():
    model = Net(
        lambda m, x: m.head(nn.Parameter(m.embed(x).mean(1))),
        embed=nn.Embedding(40, WIDTH),
        head=head(),
    )
    return model, tokens(), classify


@case("nonfinite", "pool")
def mean_over_an_empty_sequence():
    lengths = torch.arange(ROWS) % 6
    mask = (torch.arange(6) < lengths[:, None]).float()[..., None]
    pool = apply(lambda x: (x * mask).sum(1) / mask.sum(1))
    return (
        chain(embed=nn.Embedding(40, WIDTH), pool=pool, head=head()),
        tokens(6),
        classify,
    )
