"""Broken models with attention."""

from torch import nn
from torch.nn import functional as F

from .parts import (
    WIDTH,
    Net,
    chain,
    classify,
    dense,
    head,
    linear,
    repeat,
    sequences,
    started,
)
from .registry import case


@case("vanishing")
def attention_stack_without_skips():
    def block():
        return Net(
            lambda m, x: m.mix(m.attend(x, x, x)[0]),
            attend=nn.MultiheadAttention(WIDTH, 4, batch_first=True),
            mix=dense(nn.GELU, std=0.02),
        )

    return nn.Sequential(repeat(6, block), head()), sequences(6), classify


@case("exploding")
def attention_with_unit_weights_and_no_normalization():
    def block():
        def forward(m, x):
            q, k, v = m.qkv(x).chunk(3, -1)
            q, k = F.normalize(q, dim=-1), F.normalize(k, dim=-1)
            return x + m.out(F.scaled_dot_product_attention(q, k, v))

        return Net(forward, qkv=linear(WIDTH, 3 * WIDTH, std=1.0), out=linear(std=1.0))

    return nn.Sequential(repeat(7, block), head()), sequences(5), classify


@case("symmetric", "layer")
def transformer_with_a_constant_feed_forward_block():
    layer = nn.TransformerEncoderLayer(WIDTH, 4, 64, 0.0, batch_first=True)
    started(layer.linear1, fill=0.02), started(layer.linear2, fill=0.02)
    return chain(layer=layer, head=head()), sequences(5), classify


@case("disconnected", "pool")
def attention_pooling_over_the_wrong_axis():
    pool = Net(
        lambda m, x: (m.score(x).softmax(-1) * x).mean(1), score=nn.Linear(WIDTH, 1)
    )
    return chain(body=dense(), pool=pool, head=head()), sequences(6), classify


@case("vanishing", "blocks.1")
def one_dead_feed_forward_block_in_a_transformer():
    blocks = repeat(
        3, lambda: nn.TransformerEncoderLayer(WIDTH, 4, 64, batch_first=True)
    )
    nn.init.constant_(blocks[1].linear1.bias, -9.0)
    return chain(blocks=blocks, head=head()), sequences(6), classify
