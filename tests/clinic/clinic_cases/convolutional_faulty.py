"""Broken convolutional models."""

import math

import torch
from torch import nn

from .parts import (
    CLASSES,
    ROWS,
    WIDTH,
    Net,
    apply,
    chain,
    classify,
    conv,
    head,
    images,
    mlp,
    pooled_head,
    regress,
    repeat,
    sequences,
    started,
    tokens,
)
from .registry import case


@case("vanishing")
def sigmoid_convnet():
    body = repeat(
        11, lambda: nn.Sequential(nn.Conv2d(8, 8, 3, padding=1), nn.Sigmoid())
    )
    return nn.Sequential(body, pooled_head()), images(), classify


@case("vanishing")
def vgg_with_small_normal_weights():
    body = repeat(10, lambda: nn.Sequential(conv(std=0.01), nn.ReLU(inplace=True)))
    return nn.Sequential(body, pooled_head()), images(), classify


@case("vanishing", "middle")
def dead_channels_after_batch_norm():
    middle = nn.Sequential(
        conv(), started(nn.BatchNorm2d(8), fill=1, bias=-8), nn.ReLU()
    )
    return chain(stem=conv(3), middle=middle, head=pooled_head()), images(3), classify


@case("vanishing", "stem")
def sixteen_bit_audio_into_tanh():
    stem = nn.Sequential(nn.Conv1d(1, 8, 5), nn.Tanh())
    model = chain(stem=stem, flatten=nn.Flatten(), head=head(8 * 28))
    return model, 1e4 * torch.randn(ROWS, 1, 32), classify


@case("exploding")
def convnet_with_uniform_positive_weights():
    model = nn.Sequential(
        repeat(8, lambda: nn.Sequential(conv(), nn.ReLU())), pooled_head()
    )
    for block in model[0]:
        nn.init.uniform_(block[0].weight)
    return model, images(), classify


@case("exploding")
def plain_batch_norm_convnet():
    body = repeat(90, lambda: nn.Sequential(conv(), nn.BatchNorm2d(8), nn.ReLU()))
    return nn.Sequential(body, pooled_head()), images()[:6], classify


@case("exploding", "stem")
def pressures_in_pascal():
    model = chain(
        stem=nn.Conv1d(3, 8, 3), act=nn.GELU(), flat=nn.Flatten(), head=head(80)
    )
    return model, 1e7 * torch.rand(ROWS, 3, 12), classify


@case("symmetric", "stem")
def constant_convolutions():
    body = nn.Sequential(nn.ReLU(), conv(fill=0.02), nn.ReLU())
    model = chain(stem=conv(3, fill=0.05), body=body, head=pooled_head())
    started(model.head[2], fill=0.1)
    return model, images(3), classify


@case("disconnected", "features", "filter")
def detour_through_numpy():
    detour = apply(lambda x: torch.from_numpy(x.detach().numpy().clip(-1, 1)))
    return chain(features=conv(), filter=detour, head=pooled_head()), images(), classify


@case("disconnected", "position")
def parameter_converted_after_wrapping():
    table_ = nn.Parameter(torch.randn(6, WIDTH, dtype=torch.float64)).float()
    position = Net(lambda m, x: x + m.table, table=table_)
    return chain(position=position, body=mlp()), sequences(6), classify


@case("vanishing")
def deep_transposed_decoder():
    def block():
        return nn.Sequential(nn.ConvTranspose1d(8, 8, 3, padding=1), nn.LeakyReLU(0.1))

    return repeat(22, block), torch.randn(ROWS, 8, 12), regress


@case("vanishing")
def depthwise_stack_without_normalization():
    def block():
        return nn.Sequential(
            nn.Conv2d(8, 8, 3, padding=1, groups=8),
            nn.Hardswish(),
            nn.Conv2d(8, 8, 1),
            nn.ReLU6(),
        )

    return nn.Sequential(repeat(9, block), pooled_head()), images(), classify


@case("vanishing", "stem")
def negative_weights_on_positive_pixels():
    stem = nn.Sequential(conv(3), nn.ReLU())
    stem[0].weight.data = -stem[0].weight.data.abs()
    model = chain(stem=stem, body=conv(bias=0.1), head=pooled_head())
    return model, torch.rand(ROWS, 3, 8, 8), classify


@case("exploding")
def volumetric_convolutions_with_unit_weights():
    def block():
        return nn.Sequential(started(nn.Conv3d(4, 4, 3, padding=1), std=1.0), nn.ELU())

    return repeat(10, block), torch.randn(4, 4, 4, 4, 4), regress


@case("symmetric", "embed", "body")
def text_cnn_filled_with_one_value():
    body = nn.Sequential(
        nn.Conv1d(8, 16, 3), nn.BatchNorm1d(16), nn.SiLU(), nn.Conv1d(16, CLASSES, 6)
    )
    for layer in (body[0], body[3]):
        started(layer, fill=0.1)
    model = chain(
        embed=nn.Embedding(40, 8),
        turn=apply(lambda x: x.mT),
        body=body,
        flat=nn.Flatten(),
    )
    return model, tokens(), classify


@case("disconnected", "stem", "pixels")
def image_cast_to_bytes_and_back():
    pixels = apply(lambda x: (255 * x.sigmoid()).to(torch.uint8).float() / 255)
    model = chain(stem=conv(), pixels=pixels, body=conv(), head=pooled_head())
    return model, images(), classify


@case("nonfinite", "norm")
def checkpoint_with_a_nan_running_variance():
    norm = nn.BatchNorm2d(8).eval()
    norm.running_var[2] = math.nan
    return chain(stem=conv(), norm=norm, head=pooled_head()), images(), classify


@case("vanishing")
def dilated_convolutions_without_skips():
    layers = [
        nn.Sequential(
            nn.Conv1d(8, 8, 2, padding="same", dilation=2 + 2 * (k % 3)), nn.SiLU()
        )
        for k in range(16)
    ]
    return nn.Sequential(*layers), torch.randn(ROWS, 8, 24), regress


@case("vanishing")
def skip_connections_averaged_with_small_branches():
    def block():
        return Net(
            lambda m, x: (x + m.branch(x)) / 2,
            branch=nn.Sequential(conv(std=0.01), nn.ReLU()),
        )

    return nn.Sequential(conv(), repeat(28, block), pooled_head()), images(), classify


@case("vanishing", "decoder")
def dead_bottleneck_in_a_convolutional_autoencoder():
    decoder = nn.Sequential(
        started(nn.ConvTranspose2d(8, 8, 2, 2), std=0.1, bias=-8.0),
        nn.ReLU(True),
        conv(),
    )
    encoder = nn.Sequential(conv(), nn.ReLU(), nn.AvgPool2d(2))
    return chain(encoder=encoder, decoder=decoder), images(), regress


@case("vanishing", "stem")
def ct_scan_in_raw_units_into_sigmoids():
    stem = nn.Sequential(nn.Conv2d(1, 8, 3), nn.Sigmoid())
    return (
        chain(stem=stem, body=conv(), head=pooled_head()),
        2000 + 800 * images(1),
        classify,
    )


@case("vanishing", "head")
def generator_with_a_saturated_tanh_output():
    last = nn.Sequential(conv(8, 3, bias=25.0), nn.Tanh())
    return chain(body=nn.Sequential(conv(), nn.ReLU()), head=last), images(), regress


@case("exploding")
def leaky_convolutions_initialized_with_rand():
    body = repeat(
        8, lambda: nn.Sequential(nn.Conv1d(16, 16, 5, padding=2), nn.LeakyReLU())
    )
    for block in body:
        block[0].weight.data = torch.rand(16, 16, 5)
    return body, torch.randn(ROWS, 16, 12), regress


@case("symmetric", "body", "head")
def convnet_zeroed_by_a_careless_apply():
    model = chain(
        body=nn.Sequential(conv(), nn.BatchNorm2d(8), nn.ELU(), conv(), nn.ELU()),
        head=pooled_head(),
    )
    model.apply(
        lambda m: started(m, fill=0.0) if isinstance(m, nn.Conv2d | nn.Linear) else None
    )
    return model, images(), classify


@case("disconnected", "towers", "")
def convolutions_kept_in_a_tuple():
    towers = Net(
        lambda m, x: sum(layer(x).relu() for layer in m.layers), layers=(conv(), conv())
    )
    return chain(towers=towers, head=pooled_head()), images(), classify
