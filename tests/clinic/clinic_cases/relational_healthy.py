"""Sound models on embeddings and graphs."""

import torch
from torch import nn
from torch.nn import functional as F

from .parts import (
    ROWS,
    WIDTH,
    Net,
    classify,
    dense,
    head,
    linear,
    mlp,
    regress,
    started,
    table,
    tokens,
)
from .registry import healthy


@healthy
def vector_quantized_autoencoder():
    def forward(m, x):
        z = m.encoder(x)
        code = m.book(torch.cdist(z, m.book.weight).argmin(1))
        commitment = F.mse_loss(code, z.detach()) + F.mse_loss(z, code.detach()) / 4
        return m.decoder(z + (code - z).detach()), commitment

    book = started(nn.Embedding(64, WIDTH), std=0.01)
    model = Net(forward, encoder=linear(), book=book, decoder=mlp(2))
    return model, table(), lambda out: regress(out[0]) + out[1]


@healthy
def contrastive_towers():
    def forward(m, x, words):
        return m.scale.exp() * F.normalize(m.image(x)) @ F.normalize(m.text(words)).T

    scale = nn.Parameter(torch.tensor(2.66))
    model = Net(
        forward, image=dense(nn.GELU), text=nn.EmbeddingBag(40, WIDTH), scale=scale
    )
    return model, (table(), tokens()), classify


@healthy
def graph_network_with_sparse_edges():
    def forward(m, x, edges):
        return m.second(torch.sparse.mm(edges, m.first(x)).relu())

    edges = ((torch.rand(ROWS, ROWS) < 0.2) / 5).to_sparse()
    return Net(forward, first=linear(), second=head()), (table(), edges), classify


@healthy
def factorization_machine():
    def forward(m, x):
        v = m.factors(x)
        return m.linear(x).sum((1, 2)) + (v.sum(1) ** 2 - (v**2).sum(1)).sum(1) / 2

    factors, first = (
        started(nn.Embedding(40, 8), std=0.01),
        started(nn.Embedding(40, 1), fill=0.0),
    )
    return Net(forward, factors=factors, linear=first), tokens(), regress


@healthy
def recommender_with_embedding_bags():
    def forward(m, numbers, items):
        features = torch.stack([m.bottom(numbers), *(bag(items) for bag in m.bags)], 1)
        return m.top((features @ features.mT).flatten(1)).squeeze(1)

    bags = nn.ModuleList(
        started(nn.EmbeddingBag(5000, WIDTH, sparse=True), std=0.014) for _ in range(3)
    )
    top = nn.Sequential(linear(16), nn.ReLU(), nn.Linear(WIDTH, 1), nn.Sigmoid())
    clicks = (torch.rand(ROWS) < 0.3).float()
    return (
        Net(forward, bottom=dense(), bags=bags, top=top),
        (table(), tokens(3)),
        lambda p: F.binary_cross_entropy(p, clicks),
    )


@healthy
def word_vectors_with_zero_context_vectors():
    def forward(m, words):
        return (m.context(words[:, 1:]) @ m.centre(words[:, 0])[..., None])[..., 0]

    model = Net(
        forward,
        centre=started(nn.Embedding(40, WIDTH), std=0.01),
        context=started(nn.Embedding(40, WIDTH), fill=0.0),
    )
    signs = torch.tensor([1.0, -1, -1, -1, -1])
    return model, tokens(6), lambda out: -F.logsigmoid(signs * out).mean()


@healthy
def knowledge_graph_embedding():
    def forward(m, triples):
        subject, right, wrong = m.entities(triples[:, :3]).unbind(1)
        moved = subject + m.relations(triples[:, 3])
        return (moved - right).norm(dim=1), (moved - wrong).norm(dim=1)

    model = Net(
        forward,
        entities=nn.Embedding(40, WIDTH, max_norm=1.0),
        relations=nn.Embedding(40, WIDTH),
    )
    return model, tokens(4), lambda out: (1 + out[0] - out[1]).relu().mean()


@healthy
def tree_recursive_network():
    def forward(m, words):
        nodes = list(m.embed(words).unbind(1))
        while len(nodes) > 1:
            nodes = [
                m.join(torch.cat(nodes[k : k + 2], 1)).tanh()
                for k in range(0, len(nodes), 2)
            ]
        return m.head(nodes[0])

    return (
        Net(
            forward, embed=nn.Embedding(40, WIDTH), join=linear(2 * WIDTH), head=head()
        ),
        tokens(16),
        classify,
    )


@healthy
def hash_grid_with_tiny_features():
    def forward(m, cells):
        return m.body(
            torch.cat([grid(cells[:, k]) for k, grid in enumerate(m.grids)], 1)
        )

    grids = nn.ModuleList(nn.Embedding(40, 4) for _ in range(8))
    for grid in grids:
        nn.init.uniform_(grid.weight, -1e-4, 1e-4)
    return Net(forward, grids=grids, body=mlp(2)), tokens(), regress
