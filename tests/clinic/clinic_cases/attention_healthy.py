"""Sound models with attention."""

import torch
from torch import nn
from torch.nn import functional as F

from .parts import (
    CLASSES,
    ROWS,
    WIDTH,
    Net,
    apply,
    classify,
    dense,
    encoder,
    encoder_layer,
    head,
    images,
    linear,
    mlp,
    regress,
    repeat,
    residual,
    sequences,
    started,
    table,
    tokens,
)
from .registry import healthy


@healthy
def vision_transformer_with_zero_class_token():
    def forward(m, x):
        patches = m.patches(x).flatten(2).mT
        x = torch.cat([m.token.expand(len(x), -1, -1), patches], 1) + m.position
        return m.head(m.blocks(x)[:, 0])

    model = Net(
        forward,
        patches=nn.Conv2d(3, WIDTH, 4, 4),
        token=nn.Parameter(torch.zeros(1, 1, WIDTH)),
        position=nn.Parameter(torch.zeros(1, 5, WIDTH)),
        blocks=repeat(3, lambda: encoder_layer(norm_first=True)),
        head=linear(WIDTH, CLASSES, fill=0.0),
    )
    return model, images(3), classify


@healthy
def encoder_decoder_transformer():
    def forward(m, source, target):
        mask = nn.Transformer.generate_square_subsequent_mask(target.shape[1])
        return m.head(m.core(m.embed(source), m.embed(target), tgt_mask=mask))

    core = nn.Transformer(WIDTH, 4, 3, 3, 64, batch_first=True)
    model = Net(forward, embed=nn.Embedding(40, WIDTH), core=core, head=head())
    return model, {"source": tokens(), "target": tokens(5)}, classify


@healthy
def small_llama():
    def attend(m, x):
        return m.out(
            F.scaled_dot_product_attention(*m.qkv(x).chunk(3, -1), is_causal=True)
        )

    def block():
        attention = Net(
            attend, qkv=linear(WIDTH, 3 * WIDTH, std=0.02), out=linear(std=0.005)
        )
        up, gate, down = linear(std=0.02), linear(std=0.02), linear(std=0.005)
        swiglu = Net(
            lambda m, x: m.down(F.silu(m.gate(x)) * m.up(x)),
            up=up,
            gate=gate,
            down=down,
        )
        return nn.Sequential(
            *(residual(nn.RMSNorm(WIDTH), f) for f in (attention, swiglu))
        )

    embed = started(nn.Embedding(40, WIDTH), std=0.02)
    return (
        nn.Sequential(embed, repeat(4, block), nn.RMSNorm(WIDTH), head()),
        tokens(),
        classify,
    )


@healthy
def transformer_with_one_layer_shared():
    return nn.Sequential(*[encoder_layer()] * 8, head()), sequences(6), classify


@healthy
def diffusion_transformer_with_zero_modulation():
    def block(m, x, time):
        shift, scale, gate = m.modulate(time).chunk(3, -1)
        return x + gate * m.branch(F.layer_norm(x, (WIDTH,)) * (1 + scale) + shift)

    def forward(m, x, time):
        x, time = m.embed(x), m.time(time)
        for layer in m.blocks:
            x = layer(x, time)
        return m.out(x)

    blocks = repeat(
        3,
        lambda: Net(
            block, modulate=linear(WIDTH, 3 * WIDTH, fill=0.0), branch=dense(nn.GELU)
        ),
    )
    model = Net(
        forward,
        embed=linear(),
        time=dense(nn.SiLU),
        blocks=blocks,
        out=linear(fill=0.0),
    )
    return model, (table(), table()), regress


@healthy
def soft_prompt_for_a_frozen_transformer():
    model = Net(
        lambda m, x: m.frozen(torch.cat([m.prompt.expand(len(x), -1, -1), x], 1))[
            :, -1
        ],
        prompt=nn.Parameter(torch.randn(3, WIDTH)),
        frozen=repeat(3, encoder_layer).requires_grad_(False),
    )
    return model, sequences(6), classify


@healthy
def single_example_through_a_post_norm_transformer():
    return nn.Sequential(repeat(12, encoder_layer), head()), sequences(4)[:1], classify


@healthy
def mlp_mixer():
    def block():
        turn = apply(lambda x: x.mT)
        across = residual(
            nn.LayerNorm(WIDTH),
            turn,
            nn.Linear(6, 12),
            nn.GELU(),
            nn.Linear(12, 6),
            turn,
        )
        return nn.Sequential(
            across,
            residual(nn.LayerNorm(WIDTH), dense(nn.GELU), nn.Linear(WIDTH, WIDTH)),
        )

    return (
        nn.Sequential(repeat(6, block), apply(lambda x: x.mean(1)), head()),
        sequences(6),
        classify,
    )


@healthy
def graph_attention_network():
    edges = (torch.rand(ROWS, ROWS) < 0.2) | torch.eye(ROWS).bool()

    def layer():
        def forward(m, x):
            z = m.project(x)
            scores = F.leaky_relu(m.source(z) + m.target(z).T, 0.2)
            return F.elu(scores.masked_fill(~edges, -9e15).softmax(1) @ z)

        return Net(
            forward,
            project=linear(),
            source=nn.Linear(WIDTH, 1),
            target=nn.Linear(WIDTH, 1),
        )

    return nn.Sequential(repeat(3, layer), head()), table(), classify


@healthy
def perceiver_with_learned_latents():
    def forward(m, x):
        latents = m.latents.expand(len(x), -1, -1)
        return m.head(m.decoder(latents, x).mean(1))

    layer = nn.TransformerDecoderLayer(WIDTH, 4, 64, batch_first=True)
    model = Net(
        forward,
        latents=nn.Parameter(0.02 * torch.randn(4, WIDTH)),
        decoder=nn.TransformerDecoder(layer, 4),
        head=head(),
    )
    return model, sequences(20), classify


@healthy
def masked_autoencoder_with_a_zero_mask_token():
    hidden = torch.arange(8) % 4 > 0

    def forward(m, patches):
        x = torch.where(hidden[:, None], m.mask_token, m.embed(patches)) + m.position
        return m.out(m.layer(x))

    model = Net(
        forward,
        embed=linear(),
        mask_token=nn.Parameter(torch.zeros(1, 1, WIDTH)),
        position=nn.Parameter(torch.zeros(1, 8, WIDTH)),
        layer=nn.TransformerEncoderLayer(
            WIDTH, 4, 64, batch_first=True, norm_first=True
        ),
        out=linear(),
    )
    x = sequences(8)
    return model, x, lambda out: F.mse_loss(out[:, hidden], x[:, hidden])


@healthy
def gated_cross_attention_into_a_frozen_model():
    def forward(m, words, picture):
        x = m.embed(words)
        seen = m.vision(picture)
        x = x + m.gate.tanh() * m.attend(x, seen, seen)[0]
        return m.language(x)

    model = Net(
        forward,
        embed=nn.Embedding(40, WIDTH).requires_grad_(False),
        vision=dense(),
        attend=nn.MultiheadAttention(WIDTH, 4, batch_first=True),
        gate=nn.Parameter(torch.zeros(1)),
        language=mlp(2).requires_grad_(False),
    )
    return model, {"words": tokens(), "picture": sequences(4)}, classify


@healthy
def only_the_biases_are_tuned():
    model = nn.Sequential(
        repeat(4, lambda: nn.TransformerEncoderLayer(WIDTH, 4, 64, batch_first=True)),
        head(),
    )
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(name.endswith("bias"))
    return model, sequences(6), classify


@healthy
def conformer():
    def block():
        turn = apply(lambda x: x.mT)
        local = residual(
            nn.LayerNorm(WIDTH),
            turn,
            nn.Conv1d(WIDTH, 2 * WIDTH, 1),
            nn.GLU(1),
            nn.Conv1d(WIDTH, WIDTH, 5, padding=2, groups=WIDTH),
            nn.BatchNorm1d(WIDTH),
            nn.SiLU(),
            nn.Conv1d(WIDTH, WIDTH, 1),
            turn,
        )
        return nn.Sequential(encoder(1, norm_first=True), local, nn.LayerNorm(WIDTH))

    return nn.Sequential(repeat(3, block), head()), sequences(10), classify


@healthy
def attention_with_a_table_of_relative_positions():
    offsets = torch.arange(8)[:, None] - torch.arange(8) + 7

    def block():
        def forward(m, x):
            q, k, v = m.qkv(m.norm(x)).unflatten(-1, (3, 4, 8)).permute(2, 0, 3, 1, 4)
            scores = q @ k.mT / 8**0.5 + m.table[offsets].permute(2, 0, 1)
            return x + m.out((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))

        return Net(
            forward,
            norm=nn.LayerNorm(WIDTH),
            qkv=linear(WIDTH, 3 * WIDTH, std=0.02),
            table=nn.Parameter(torch.zeros(15, 4)),
            out=linear(std=0.02),
        )

    return nn.Sequential(repeat(4, block), head()), sequences(8), classify


@healthy
def padded_batch_through_a_causal_transformer():
    words = tokens(12) * (torch.arange(12) < torch.randint(2, 13, (ROWS, 1)))

    def forward(m, words):
        x = m.embed(words) * WIDTH**0.5
        future = torch.ones(12, 12).triu(1).bool()
        for layer in m.layers:
            x = layer(x, future, words == 0)
        return m.head(x)

    model = Net(
        forward,
        embed=nn.Embedding(40, WIDTH, padding_idx=0),
        layers=encoder(6),
        head=nn.Linear(WIDTH, 40),
    )
    return (
        model,
        words,
        lambda out: F.cross_entropy(
            out[:, :-1].mT, words[:, 1:], ignore_index=0, label_smoothing=0.1
        ),
    )
