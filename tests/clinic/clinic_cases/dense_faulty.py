"""Broken fully connected models."""

import itertools
import math

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from .parts import (
    CLASSES,
    ROWS,
    WIDTH,
    Net,
    apply,
    chain,
    classify,
    dense,
    head,
    linear,
    mlp,
    regress,
    repeat,
    residual,
    sequences,
    table,
)
from .registry import case


@case("vanishing")
def raw_parameter_stack():
    def forward(m, x):
        for weight in m.weights:
            x = torch.tanh(x @ weight)
        return x

    weights = nn.ParameterList(0.02 * torch.randn(WIDTH, WIDTH) for _ in range(10))
    return Net(forward, weights=weights), table(), regress


@case("vanishing")
def deep_glu_stack():
    body = repeat(14, lambda: nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.GLU()))
    return nn.Sequential(body, head()), table(), classify


@case("vanishing")
def softmax_as_hidden_activation():
    return mlp(6, lambda: nn.Softmax(-1)), table(), classify


@case("vanishing", "head")
def relu_on_a_negative_regression_output():
    last = nn.Sequential(linear(WIDTH, 1, std=0.05, bias=-5), nn.ReLU())
    return chain(body=dense(), head=last), table(), regress


@case("exploding")
def unnormalized_residual_tower():
    body = repeat(50, lambda: residual(dense(), linear()))
    return nn.Sequential(body, head()), table(), classify


@case("exploding")
def chaotic_tanh_stack():
    return mlp(70, nn.Tanh, std=0.55), table(), classify


@case("exploding")
def sine_network_with_large_frequencies():
    return mlp(7, lambda: apply(lambda z: (30 * z).sin())), table(), classify


@case("symmetric", "adapter")
def adapter_with_both_factors_zero():
    adapter = residual(linear(WIDTH, 4, fill=0.0), linear(4, WIDTH, fill=0.0))
    return chain(body=dense(), adapter=adapter, head=head()), table(), classify


@case("symmetric", "wide")
def layer_widened_by_duplication():
    wide, reader = linear(), head()
    wide.weight.data = wide.weight.data[:8].repeat(4, 1)
    reader.weight.data = reader.weight.data[:, :8].repeat(1, 4)
    return chain(wide=wide, act=nn.SiLU(), reader=reader), table(), classify


@case("symmetric")
def raw_parameters_of_ones():
    model = Net(
        lambda m, x: (x @ m.first).sigmoid() @ m.second,
        first=nn.Parameter(torch.ones(8, 16) / 8),
        second=nn.Parameter(torch.ones(16, 3) / 8),
    )
    return model, torch.randn(ROWS, 8), regress


@case("disconnected", "(loss)")
def loss_on_the_argmax():
    return mlp(), table(), lambda out: regress(out.argmax(1).float())


@case("disconnected", "(loss)")
def loss_rewrapped_to_silence_an_error():
    return mlp(), table(), lambda out: classify(out).detach().requires_grad_()


@case("disconnected", "spike", "synapse")
def spiking_threshold():
    model = chain(synapse=linear(), spike=apply(lambda z: (z > 0).float()), head=head())
    return model, table(), classify


@case("disconnected", "hash", "project")
def sign_hashing():
    return (
        chain(project=linear(), hash=apply(torch.sign), head=head()),
        table(),
        classify,
    )


@case("disconnected", "tasks")
def heads_in_a_plain_dict():
    tasks = Net(
        lambda m, x: m.heads["a"](x) + m.heads["b"](x), heads={"a": head(), "b": head()}
    )
    return chain(body=dense(), tasks=tasks), table(), classify


@case("disconnected", "body")
def reentrant_checkpoint_on_the_first_block():
    model = Net(
        lambda m, x: m.head(checkpoint(m.body, x, use_reentrant=True)),
        body=dense(),
        head=head(),
    )
    return model, table(), classify


@case("disconnected", "norm")
def layer_norm_over_one_value():
    return (
        chain(body=dense(), last=linear(WIDTH, 1), norm=nn.LayerNorm(1)),
        table(),
        regress,
    )


@case("nonfinite", "(inputs)")
def missing_value_in_the_batch():
    x = table()
    x[3, 5] = torch.nan
    return mlp(), x, classify


@case("nonfinite", "log")
def logarithm_of_a_relu():
    return chain(body=dense(), log=apply(torch.log), head=head()), table(), classify


@case("nonfinite", "(loss)")
def every_label_ignored():
    return mlp(), table(), lambda out: F.cross_entropy(out, torch.full((ROWS,), -100))


@case("nonfinite", "root")
def square_root_guarded_by_where():
    root = apply(lambda z: torch.where(z > 0, z.sqrt(), 0.0))
    return chain(body=linear(), root=root, head=head()), table(), classify


@case("nonfinite", "body")
def half_precision_overflow():
    return mlp(12, std=1.0).half(), table().half(), classify


@case("nonfinite", "angle")
def arc_cosine_at_one():
    angle = apply(lambda z: (z / z.abs().amax()).acos())
    return chain(body=dense(), angle=angle, head=head()), table(), classify


@case("vanishing")
def sigmoid_autoencoder():
    widths = [32, 28, 24, 20, 16, 12, 16, 20, 24, 28, 32]
    layers = [
        nn.Sequential(nn.Linear(a, b), nn.Sigmoid())
        for a, b in itertools.pairwise(widths)
    ]
    x = torch.rand(ROWS, WIDTH)
    return nn.Sequential(*layers), x, lambda out: F.mse_loss(out, x)


@case("vanishing")
def einsum_layers_scaled_twice():
    def layer():
        return Net(
            lambda m, x: torch.einsum("bti,io->bto", x, m.kernel).tanh() / WIDTH**0.5,
            kernel=nn.Parameter(torch.randn(WIDTH, WIDTH) / WIDTH**0.5),
        )

    return nn.Sequential(repeat(10, layer), head()), sequences(4), classify


@case("vanishing", "body.1")
def relu6_pinned_at_its_ceiling():
    body = nn.Sequential(dense(), dense(nn.ReLU6, bias=40.0), dense())
    return chain(body=body, head=head()), table(), classify


@case("vanishing", "hidden")
def gelu_units_far_below_zero():
    model = chain(stem=dense(), hidden=dense(nn.GELU, bias=-15.0), head=head())
    return model, sequences(5), classify


@case("vanishing", "actor")
def tanh_policy_on_raw_joint_readings():
    model = chain(
        actor=nn.Sequential(dense(nn.Tanh), dense(nn.Tanh), nn.Linear(WIDTH, 3))
    )
    return model, 4000 * table(), regress


@case("vanishing", "head")
def softmax_with_a_tiny_temperature_before_cross_entropy():
    last = nn.Sequential(head(), apply(lambda z: (1e6 * z).softmax(-1)))
    return chain(body=dense(), head=last), table(), classify


@case("exploding")
def skip_added_twice():
    def block():
        return Net(
            lambda m, x: x + m.inner(x), inner=residual(dense(), linear(std=0.05))
        )

    return nn.Sequential(repeat(26, block), head()), table(), classify


@case("exploding", "deep", "wide")
def click_counts_into_a_wide_and_deep_model():
    model = Net(lambda m, x: m.wide(x) + m.deep(x), wide=head(), deep=mlp())
    counts = table()
    counts[:, :3] = 5e7 * torch.rand(ROWS, 3)
    return model, counts, classify


@case("disconnected", "heads")
def scores_gathered_with_torch_tensor():
    def forward(m, x):
        scores = torch.tensor([[h(row).item() for h in m.heads] for row in x])
        return m.calibrate(scores)

    heads = nn.ModuleList(nn.Linear(WIDTH, 1) for _ in range(CLASSES))
    return Net(forward, heads=heads, calibrate=head(CLASSES)), table(), classify


@case("disconnected", "encoder")
def autoencoder_that_samples_without_reparameterizing():
    def forward(m, x):
        mean, spread = m.encoder(x).chunk(2, -1)
        return m.decoder(torch.distributions.Normal(mean, spread.exp()).sample())

    model = Net(forward, encoder=nn.Linear(WIDTH, 16), decoder=nn.Linear(8, WIDTH))
    return model, table(), regress


@case("disconnected", "router")
def router_used_only_through_its_argmax():
    def forward(m, x):
        choice = F.one_hot(m.router(x).argmax(1), 3)
        return sum(choice[:, [k]] * expert(x) for k, expert in enumerate(m.experts))

    experts = nn.ModuleList(mlp(1) for _ in range(3))
    return Net(forward, router=nn.Linear(WIDTH, 3), experts=experts), table(), classify


@case("disconnected", "block")
def layer_created_inside_forward():
    block = Net(lambda _, x: nn.Linear(WIDTH, WIDTH)(x).relu())
    return chain(stem=dense(), block=block, head=head()), table(), classify


@case("disconnected", "binary")
def weights_binarized_without_a_straight_through_estimator():
    binary = Net(
        lambda m, x: F.linear(x, m.weight.sign()) / WIDTH**0.5,
        weight=nn.Parameter(torch.randn(WIDTH, WIDTH)),
    )
    return chain(stem=dense(), binary=binary, head=head()), table(), classify


@case("nonfinite", "standardize")
def standardizing_a_constant_column():
    x = table()
    x[:, 4] = 1.0
    standardize = apply(lambda x: (x - x.mean(0)) / x.std(0))
    return chain(standardize=standardize, body=mlp()), x, classify


@case("nonfinite", "(loss)")
def entropy_bonus_over_masked_actions():
    def loss(logits):
        log_p = logits.log_softmax(-1)
        return -log_p[:, 1].mean() + 0.01 * (log_p.exp() * log_p).sum(-1).mean()

    mask = apply(lambda z: z.masked_fill(torch.arange(CLASSES) == 0, -math.inf))
    return chain(policy=mlp(), mask=mask), table(), loss


@case("nonfinite", "compress")
def power_law_compression_of_silence():
    model = chain(
        filters=linear(), compress=apply(lambda x: x.abs() ** 0.3), head=head()
    )
    frames = table()
    frames[-2:] = 0
    return model, frames, classify


@case("nonfinite", "softmax")
def softmax_written_without_its_shift():
    softmax = apply(lambda z: z.exp() / z.exp().sum(-1, keepdim=True))
    return (
        chain(scores=linear(std=20.0), softmax=softmax, head=head()),
        table(),
        regress,
    )


@case("vanishing")
def softplus_potential_network():
    body = repeat(16, lambda: nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Softplus()))
    return nn.Sequential(body, nn.Linear(WIDTH, 1)), table(), regress


@case("vanishing")
def highway_network_that_starts_with_its_carry_gates_shut():
    def layer():
        def forward(m, x):
            gate = m.gate(x).sigmoid()
            return gate * m.change(x).sigmoid() + (1 - gate) * x

        return Net(
            forward, gate=linear(std=0.05, bias=4.0), change=nn.Linear(WIDTH, WIDTH)
        )

    return nn.Sequential(repeat(12, layer), head()), table(), classify


@case("vanishing")
def maxout_network_with_small_weights():
    def layer():
        return nn.Sequential(
            linear(WIDTH, 2 * WIDTH, std=0.005),
            nn.Unflatten(1, (WIDTH, 2)),
            apply(lambda z: z.amax(-1)),
        )

    return nn.Sequential(repeat(6, layer), head()), table(), classify


@case("vanishing", "hidden")
def hard_sigmoid_units_past_their_corner():
    return (
        chain(stem=dense(), hidden=dense(nn.Hardsigmoid, bias=12.0), head=head()),
        table(),
        classify,
    )


@case("vanishing", "body", "stem")
def concentrations_in_moles():
    model = chain(stem=dense(), body=dense(), head=head())
    return model, 1e-9 * table(), classify


@case("exploding")
def activations_multiplied_by_the_root_of_the_width():
    def block():
        return nn.Sequential(linear(), apply(lambda z: WIDTH**0.5 * F.gelu(z)))

    return nn.Sequential(repeat(10, block), head()), table(), classify


@case("exploding")
def deep_batch_norm_stack_with_absolute_values():
    def block():
        return nn.Sequential(
            nn.Linear(WIDTH, WIDTH), nn.BatchNorm1d(WIDTH), apply(torch.abs)
        )

    return nn.Sequential(repeat(36, block), head()), table(), classify


@case("exploding", "embed", "body")
def embedding_fed_with_byte_offsets():
    model = chain(embed=nn.Linear(1, WIDTH), body=mlp(2, nn.SiLU))
    return model, 1e9 * torch.rand(ROWS, 1), classify


@case("symmetric", "encoder")
def autoencoder_with_every_weight_at_one_hundredth():
    model = chain(encoder=dense(nn.Sigmoid, fill=0.01), decoder=linear(fill=0.01))
    return model, table(), regress


@case("symmetric", "factor", "")
def low_rank_factors_that_start_constant():
    factor = Net(
        lambda m, x: x @ m.down @ m.up,
        down=nn.Parameter(torch.full((WIDTH, 8), 0.1)),
        up=nn.Parameter(torch.full((8, WIDTH), 0.1)),
    )
    return chain(stem=dense(), factor=factor), table(), regress


@case("disconnected", "scale", "")
def parameter_read_through_its_data():
    scale = Net(lambda m, x: x @ m.matrix.data, matrix=linear().weight)
    return chain(stem=dense(), scale=scale, head=head()), table(), classify


@case("disconnected", "(loss)")
def accuracy_used_as_the_loss():
    target = (torch.rand(ROWS, CLASSES) < 0.5).float()
    return mlp(), table(), lambda out: (out.sigmoid().round() - target).abs().mean()


@case("disconnected", "locate", "")
def crop_at_a_predicted_integer_offset():
    def forward(m, x):
        offsets = (16 * m.locate(x).sigmoid()).long()
        return m.head(x.gather(1, offsets + torch.arange(16)))

    return Net(forward, locate=nn.Linear(WIDTH, 1), head=head(16)), table(), classify


@case("disconnected", "drop", "body")
def dropout_given_the_probability_of_keeping():
    return chain(body=dense(), drop=nn.Dropout(1.0), head=head()), table(), classify


@case("nonfinite", "(loss)")
def ctc_target_longer_than_its_input():
    text = torch.randint(1, CLASSES, (4, 9))

    def loss(out):
        return F.ctc_loss(out.log_softmax(-1), text, [6] * 4, [9] * 4)

    return mlp(), torch.randn(6, 4, WIDTH), loss


@case("nonfinite", "(loss)")
def missing_targets_masked_after_the_subtraction():
    target = torch.randn(ROWS, CLASSES)
    target[::5, 1] = math.nan
    return mlp(), table(), lambda out: ((out - target) ** 2).nanmean()


@case("nonfinite", "whiten")
def eigenvectors_of_a_matrix_with_repeated_eigenvalues():
    whiten = apply(lambda z: z @ torch.linalg.eigh(torch.eye(WIDTH) * z.var())[1])
    return chain(body=dense(), whiten=whiten, head=head()), table(), classify


@case("nonfinite", "(loss)")
def variance_head_that_can_go_negative():
    def loss(out):
        mean, variance = out.chunk(2, -1)
        return (variance.log() + mean**2 / variance).mean()

    return nn.Sequential(dense(), linear()), table(), loss
