"""Sound convolutional models."""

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
    conv,
    dense,
    head,
    images,
    linear,
    pooled_head,
    regress,
    repeat,
    residual,
    started,
    table,
)
from .registry import healthy


@healthy
def u_net():
    def forward(m, x):
        fine = m.down(x)
        return m.out(torch.cat([fine, m.up(m.coarse(F.max_pool2d(fine, 2)))], 1))

    down, coarse = (
        nn.Sequential(conv(), nn.GroupNorm(2, 8), nn.SiLU()) for _ in range(2)
    )
    up, out = nn.ConvTranspose2d(8, 8, 2, 2), nn.Conv2d(16, 1, 1)
    return Net(forward, down=down, coarse=coarse, up=up, out=out), images(), regress


@healthy
def dense_net():
    def layer(width):
        grow = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), conv(width, 4))
        return Net(lambda m, x: torch.cat([x, m.grow(x)], 1), grow=grow)

    return (
        nn.Sequential(*map(layer, range(8, 32, 4)), pooled_head(32)),
        images(),
        classify,
    )


@healthy
def mobile_net_with_squeeze_and_excitation():
    def block():
        gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 4, 1), nn.ReLU())
        gate.extend([nn.Conv2d(4, 16, 1), nn.Hardsigmoid()])
        return residual(
            nn.Conv2d(8, 16, 1),
            nn.BatchNorm2d(16),
            nn.ReLU6(inplace=True),
            nn.Conv2d(16, 16, 3, padding=1, groups=16),
            nn.Hardswish(),
            Net(lambda m, x: x * m.gate(x), gate=gate),
            nn.Conv2d(16, 8, 1),
        )

    return nn.Sequential(repeat(4, block), pooled_head()), images(), classify


@healthy
def conv_next_with_layer_scale():
    def block():
        scale = Net(
            lambda m, x: m.gamma * x, gamma=nn.Parameter(torch.full((8, 1, 1), 1e-6))
        )
        mix = nn.Conv2d(8, 8, 7, padding=3, groups=8)
        return residual(
            mix,
            nn.GroupNorm(1, 8),
            nn.Conv2d(8, 32, 1),
            nn.GELU(),
            nn.Conv2d(32, 8, 1),
            scale,
        )

    return nn.Sequential(conv(3), repeat(3, block), pooled_head()), images(3), classify


@healthy
def control_net_with_zero_convolutions():
    model = Net(
        lambda m, x, hint: m.decoder(
            m.encoder(x) + m.leave(m.copy(x + m.enter(m.hint(hint))))
        ),
        encoder=conv().requires_grad_(False),
        decoder=conv().requires_grad_(False),
        hint=nn.Sequential(conv(1), nn.SiLU()),
        enter=conv(fill=0.0),
        copy=nn.Sequential(conv(), nn.SiLU()),
        leave=conv(fill=0.0),
    )
    return model, (images(), images(1)), regress


@healthy
def generator_against_an_outside_critic():
    critic = nn.Sequential(
        conv(3, std=0.02), nn.LeakyReLU(0.2), nn.Flatten(), nn.Linear(512, 1)
    )
    first, second = (
        started(nn.ConvTranspose2d(8, n, 4, 2, 1), std=0.02) for n in (8, 3)
    )
    model = nn.Sequential(first, nn.BatchNorm2d(8), nn.ReLU(True), second, nn.Tanh())
    return (
        model,
        torch.randn(ROWS, 8, 2, 2),
        lambda fake: F.softplus(-critic(fake)).mean(),
    )


@healthy
def wave_net():
    def block(dilation):
        wide = nn.Conv1d(8, 16, 2, dilation=dilation)
        gated = apply(lambda z: z[:, :8].tanh() * z[:, 8:].sigmoid())
        return residual(
            nn.ConstantPad1d((dilation, 0), 0.0), wide, gated, nn.Conv1d(8, 8, 1)
        )

    return (
        nn.Sequential(*map(block, [1, 2, 4, 8] * 2)),
        torch.randn(ROWS, 8, 32),
        regress,
    )


@healthy
def detector_with_a_rare_class_prior():
    model = nn.Sequential(
        conv(), nn.ReLU(), conv(std=0.01), nn.ReLU(), conv(8, 1, std=0.01, bias=-4.6)
    )
    target = (torch.rand(ROWS, 1, 8, 8) < 0.01).float()
    return model, images(), lambda out: F.binary_cross_entropy(out.sigmoid(), target)


@healthy
def bytes_into_batch_norm():
    model = nn.Sequential(conv(3), nn.BatchNorm2d(8), nn.ReLU(), pooled_head())
    return model, 255 * torch.rand(ROWS, 3, 8, 8), classify


@healthy
def spatial_transformer_that_starts_as_the_identity():
    def forward(m, x):
        grid = F.affine_grid(m.locate(x).view(-1, 2, 3), x.shape, align_corners=False)
        return m.classify(F.grid_sample(x, grid, align_corners=False))

    locate = nn.Sequential(
        nn.Flatten(), linear(64), nn.ReLU(), linear(WIDTH, 6, fill=0.0)
    )
    locate[3].bias.data = torch.eye(2, 3).flatten()
    model = Net(
        forward,
        locate=locate,
        classify=nn.Sequential(conv(1), nn.ReLU(), pooled_head()),
    )
    return model, images(1), classify


@healthy
def inception_network():
    def block():
        paths = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(8, 2, size, padding=size // 2),
                nn.BatchNorm2d(2),
                nn.ReLU(True),
            )
            for size in (1, 3, 5, 7)
        )
        return Net(
            lambda m, x: torch.cat([path(x) for path in m.paths], 1), paths=paths
        )

    return nn.Sequential(repeat(4, block), pooled_head()), images(), classify


@healthy
def point_net():
    def block(before, after):
        return nn.Sequential(
            nn.Conv1d(before, after, 1), nn.BatchNorm1d(after), nn.ReLU()
        )

    model = nn.Sequential(
        block(3, 16),
        block(16, WIDTH),
        apply(lambda x: x.amax(-1)),
        dense(),
        nn.Dropout(0.3),
        head(),
    )
    return model, torch.randn(ROWS, 3, 100), classify


@healthy
def dueling_q_network_on_frames():
    def forward(m, frames):
        features = m.body(frames.float() / 255)
        advantage = m.advantage(features)
        return m.value(features) + advantage - advantage.mean(1, keepdim=True)

    body = nn.Sequential(
        nn.Conv2d(4, 8, 4, 2),
        nn.ReLU(),
        nn.Conv2d(8, 8, 3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(72, WIDTH),
        nn.ReLU(),
    )
    model = Net(forward, body=body, value=nn.Linear(WIDTH, 1), advantage=head())
    actions, returns = torch.randint(CLASSES, (ROWS, 1)), 10 * torch.randn(ROWS, 1)
    frames = torch.randint(256, (ROWS, 4, 12, 12), dtype=torch.uint8)
    return model, frames, lambda q: F.smooth_l1_loss(q.gather(1, actions), returns)


@healthy
def segmentation_with_a_dice_loss():
    mask = (torch.rand(ROWS, 1, 16, 16) < 0.05).float()

    def loss(p):
        return 1 - (2 * (p * mask).sum() + 1) / (p.sum() + mask.sum() + 1)

    model = nn.Sequential(
        conv(),
        nn.InstanceNorm2d(8, affine=True),
        nn.Mish(),
        conv(8, 16),
        nn.PixelShuffle(2),
        nn.GroupNorm(2, 4),
        nn.ReLU(),
        nn.Conv2d(4, 1, 1),
        nn.Sigmoid(),
    )
    return model, images(), loss


@healthy
def super_resolution_from_a_nearest_neighbour_start():
    """Each group of four filters starts equal, and the pixel shuffle tells them apart."""
    up = conv(8, 32)
    up.weight.data = up.weight.data[::4].repeat_interleave(4, 0)
    model = nn.Sequential(
        conv(3), nn.ReLU(), up, nn.PixelShuffle(2), nn.ReLU(), conv(8, 3)
    )
    return model, images(3), regress


@healthy
def shuffle_net():
    def block():
        def forward(m, x):
            kept, changed = x.chunk(2, 1)
            return F.channel_shuffle(torch.cat([kept, m.branch(changed)], 1), 2)

        return Net(
            forward,
            branch=nn.Sequential(
                nn.Conv2d(8, 8, 3, padding=1, groups=8),
                nn.BatchNorm2d(8),
                nn.Conv2d(8, 8, 1),
                nn.BatchNorm2d(8),
                nn.ReLU(),
            ),
        )

    return (
        nn.Sequential(conv(8, 16), repeat(6, block), pooled_head(16)),
        images(),
        classify,
    )


@healthy
def feature_pyramid_with_a_shared_head():
    def forward(m, x):
        levels = [x := stage(x) for stage in m.stages]
        outputs, top = [], 0
        for level, lateral in zip(levels[::-1], m.laterals, strict=True):
            top = lateral(level) + top
            outputs.append(m.head(top).flatten(2))
            top = F.interpolate(top, scale_factor=2)
        return torch.cat(outputs, 2).mT

    stages = repeat(
        4, lambda: nn.Sequential(conv(), nn.GroupNorm(2, 8), nn.ReLU(), nn.MaxPool2d(2))
    )
    model = Net(
        forward,
        stages=stages,
        laterals=repeat(4, lambda: nn.Conv2d(8, 8, 1)),
        head=nn.Sequential(conv(std=0.01), nn.ReLU(), conv(8, CLASSES, std=0.01)),
    )
    return model, torch.randn(4, 8, 32, 32), classify


@healthy
def style_generator_with_modulated_convolutions():
    def layer():
        def forward(m, x, style):
            x = F.conv2d(
                x * m.affine(style)[..., None, None], m.kernel / 72**0.5, padding=1
            )
            return F.leaky_relu(x + m.noise * torch.randn_like(x), 0.2) * 2**0.5

        return Net(
            forward,
            affine=linear(WIDTH, 8, std=0.05, bias=1.0),
            kernel=nn.Parameter(torch.randn(8, 8, 3, 3)),
            noise=nn.Parameter(torch.zeros(())),
        )

    def forward(m, z):
        style, x = m.mapping(z), m.start.expand(len(z), -1, -1, -1)
        for block in m.blocks:
            x = block(x, style)
        return m.colour(x)

    model = Net(
        forward,
        mapping=repeat(4, lambda: dense(nn.LeakyReLU)),
        start=nn.Parameter(torch.randn(1, 8, 4, 4)),
        blocks=repeat(9, layer),
        colour=nn.Conv2d(8, 3, 1),
    )
    return model, table(), regress


@healthy
def residual_network_with_fixup():
    def block():
        first = conv()
        first.weight.data /= 12**0.5
        return Net(
            lambda m, x: (x + m.scale * m.second((m.first(x + m.shift)).relu())).relu(),
            shift=nn.Parameter(torch.zeros(1)),
            first=first,
            second=conv(fill=0.0),
            scale=nn.Parameter(torch.ones(1)),
        )

    last = pooled_head()
    started(last[2], fill=0.0)
    return nn.Sequential(conv(), repeat(12, block), last), images(), classify


@healthy
def convolutions_that_start_as_the_identity():
    body = repeat(12, lambda: nn.Sequential(conv(), nn.LeakyReLU(0.5)))
    for block in body:
        nn.init.dirac_(block[0].weight)
    return nn.Sequential(body, pooled_head()), images(), classify


@healthy
def architecture_search_cell():
    def edge():
        choices = nn.ModuleList(
            [
                nn.Identity(),
                nn.AvgPool2d(3, 1, 1),
                apply(lambda x: 0 * x),
                nn.Sequential(nn.ReLU(), conv(), nn.BatchNorm2d(8, affine=False)),
            ]
        )
        return Net(
            lambda m, x: sum(
                w * f(x) for w, f in zip(m.mix.softmax(0), m.choices, strict=True)
            ),
            mix=nn.Parameter(1e-3 * torch.randn(4)),
            choices=choices,
        )

    return nn.Sequential(conv(), repeat(4, edge), pooled_head()), images(), classify
