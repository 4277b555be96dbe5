"""Sound fully connected models."""

import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils import parametrizations, prune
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
from .registry import healthy


@healthy
def rezero_tower():
    def block():
        return residual(
            dense(), Net(lambda m, x: m.alpha * x, alpha=nn.Parameter(torch.zeros(())))
        )

    return nn.Sequential(repeat(30, block), head()), table(), classify


@healthy
def mixture_with_idle_experts():
    def forward(m, x):
        weights, chosen = m.router(x).softmax(-1).max(-1)
        out = torch.zeros_like(x)
        for index, expert in enumerate(m.experts):
            rows = chosen == index
            out[rows] = weights[rows, None] * expert(x[rows])
        return m.head(out)

    model = Net(
        forward, router=linear(WIDTH, 12), experts=repeat(12, dense), head=head()
    )
    return model, table()[:6], classify


@healthy
def variational_autoencoder():
    def forward(m, x):
        mean, log_var = m.encoder(x).chunk(2, -1)
        return (
            m.decoder(mean + torch.randn_like(mean) * (log_var / 2).exp()),
            mean,
            log_var,
        )

    def loss(out):
        rebuilt, mean, log_var = out
        divergence = (mean**2 + log_var.exp() - log_var - 1).sum() / 2
        return F.binary_cross_entropy(rebuilt, x, reduction="sum") + divergence

    x = torch.rand(ROWS, WIDTH)
    encoder = nn.Sequential(dense(), nn.Linear(WIDTH, 8))
    decoder = nn.Sequential(nn.Linear(4, WIDTH), nn.ReLU(), dense(nn.Sigmoid))
    return Net(forward, encoder=encoder, decoder=decoder), x, loss


@healthy
def critic_with_a_gradient_penalty():
    def forward(m, x):
        score = m.critic(x.requires_grad_())
        (slope,) = torch.autograd.grad(score.sum(), x, create_graph=True)
        return score.mean() + 10 * (slope.norm(dim=1) - 1).square().mean()

    return Net(forward, critic=mlp(3, nn.LeakyReLU)), table(), lambda loss: loss


@healthy
def physics_informed_network():
    def forward(m, t):
        u = m.net(t.requires_grad_())
        return u, torch.autograd.grad(u.sum(), t, create_graph=True)[0]

    net = nn.Sequential(
        nn.Linear(1, WIDTH), nn.Tanh(), dense(nn.Tanh), nn.Linear(WIDTH, 1)
    )
    return (
        Net(forward, net=net),
        torch.rand(ROWS, 1),
        lambda out: regress(out[0] + out[1]),
    )


@healthy
def siamese_network_with_stop_gradient():
    def forward(m, a, b):
        return m.predictor(m.encoder(a)), m.encoder(b).detach()

    model = Net(forward, encoder=repeat(2, dense), predictor=linear())
    return model, (table(), table()), lambda out: -F.cosine_similarity(*out).mean()


@healthy
def actor_critic_with_a_small_policy_head():
    def forward(m, x):
        return torch.distributions.Normal(m.actor(x), m.log_std.exp()), m.critic(x)

    actor = nn.Sequential(dense(nn.Tanh), linear(WIDTH, 2, std=0.002))
    model = Net(
        forward,
        actor=actor,
        critic=mlp(2, nn.Tanh),
        log_std=nn.Parameter(torch.zeros(1, 2)),
    )
    actions, advantages = torch.randn(2, ROWS, 2)
    return (
        model,
        table(),
        lambda out: regress(out[1]) - (advantages * out[0].log_prob(actions)).mean(),
    )


@healthy
def normalizing_flow_that_starts_as_the_identity():
    def forward(m, x):
        log_det = 0
        for net in m.couplings:
            kept, moved = x.chunk(2, 1)
            scale, shift = net(kept).chunk(2, 1)
            x, log_det = (
                torch.cat([moved * scale.exp() + shift, kept], 1),
                log_det + scale.sum(1),
            )
        return x.square().sum(1) / 2 - log_det

    couplings = repeat(
        6, lambda: nn.Sequential(linear(16), nn.ReLU(), linear(fill=0.0))
    )
    return Net(forward, couplings=couplings), 2 * table(), torch.mean


@healthy
def self_normalizing_stack():
    return mlp(40, nn.SELU, std=WIDTH**-0.5), table(), classify


@healthy
def highway_network():
    def forward(m, x):
        gate = m.gate(x).sigmoid()
        return gate * m.change(x) + (1 - gate) * x

    body = repeat(
        20, lambda: Net(forward, gate=linear(std=0.1, bias=-3), change=dense())
    )
    return nn.Sequential(body, head()), table(), classify


@healthy
def weight_and_spectral_norm():
    wrappers = (
        parametrizations.weight_norm,
        parametrizations.spectral_norm,
        parametrizations.orthogonal,
    )
    body = [nn.Sequential(wrap(linear()), nn.PReLU()) for wrap in wrappers]
    return nn.Sequential(*body, head()), table(), classify


@healthy
def stochastic_depth():
    def block():
        return Net(
            lambda m, x: x + m.branch(x) / 2 if torch.rand(()) < 0.6 else x,
            branch=dense(),
        )

    return nn.Sequential(repeat(8, block), head()), table(), classify


@healthy
def fourier_operator_with_complex_weights():
    def forward(m, x):
        return m.out(
            F.gelu(torch.fft.irfft(torch.fft.rfft(m.lift(x), dim=1) @ m.modes, dim=1))
        )

    modes = nn.Parameter(torch.randn(WIDTH, WIDTH, dtype=torch.cfloat) / WIDTH)
    return (
        Net(forward, lift=linear(2), modes=modes, out=head()),
        sequences(16, 2),
        regress,
    )


@healthy
def pruned_network():
    model = mlp(3)
    for block in model.body:
        prune.l1_unstructured(block[0], "weight", 0.8)
    return model, table(), classify


@healthy
def classifier_that_already_fits_its_batch():
    model, x = nn.Sequential(mlp(2), nn.Softmax(1)), table()
    model[0].head.weight.data *= 60
    labels = model(x).argmax(1)
    return model, x, lambda p: -p[torch.arange(ROWS), labels].log().mean()


@healthy
def logistic_regression_from_zero():
    target = torch.randint(2, (ROWS, 1)).float()
    model = nn.Sequential(linear(WIDTH, 1, fill=0.0), nn.Sigmoid())
    return model, table(), lambda p: F.binary_cross_entropy(p, target)


@healthy
def gated_mlp_with_a_spatial_gate_near_zero():
    def block():
        def forward(m, x):
            u, v = F.gelu(m.up(m.norm(x))).chunk(2, -1)
            return x + m.down(u * m.spatial(v.mT).mT)

        return Net(
            forward,
            norm=nn.LayerNorm(WIDTH),
            up=nn.Linear(WIDTH, 2 * WIDTH),
            spatial=linear(6, 6, std=1e-6, bias=1.0),
            down=nn.Linear(WIDTH, WIDTH),
        )

    return nn.Sequential(repeat(4, block), head()), sequences(6), classify


@healthy
def sine_network_with_its_own_initializer():
    def layer(before, bound):
        weights = nn.Linear(before, WIDTH)
        nn.init.uniform_(weights.weight, -bound, bound)
        return nn.Sequential(weights, apply(lambda z: (30 * z).sin()))

    body = repeat(4, lambda: layer(WIDTH, (6 / WIDTH) ** 0.5 / 30))
    return (
        nn.Sequential(layer(2, 0.5), body, nn.Linear(WIDTH, 1)),
        2 * torch.rand(200, 2) - 1,
        regress,
    )


@healthy
def radiance_field():
    def forward(m, points):
        waves = (points[..., None] * 2.0 ** torch.arange(4)).flatten(-2)
        features = m.body(torch.cat([waves.sin(), waves.cos()], -1))
        opacity = 1 - (-0.2 * F.softplus(m.density(features))).exp()
        light = torch.cumprod(1 - opacity + 1e-10, 1) / (1 - opacity + 1e-10)
        return (opacity * light * m.colour(features).sigmoid()).sum(1)

    body = nn.Sequential(linear(24), nn.ReLU(), dense(), dense())
    model = Net(
        forward, body=body, density=nn.Linear(WIDTH, 1), colour=nn.Linear(WIDTH, 3)
    )
    return model, torch.randn(ROWS, 16, 3), regress


@healthy
def student_with_a_teacher_under_no_grad():
    def forward(m, x):
        with torch.no_grad():
            soft = (m.teacher(x) / 4).softmax(-1)
        return (m.student(x) / 4).log_softmax(-1), soft

    model = Net(forward, teacher=mlp(4).requires_grad_(False), student=mlp(2))
    return model, table(), lambda out: F.kl_div(*out, reduction="batchmean")


@healthy
def mixture_density_network():
    target = torch.randn(ROWS, 1)

    def loss(out):
        logits, mean, spread = out.chunk(3, -1)
        density = torch.distributions.Normal(mean, F.elu(spread) + 1.001).log_prob(
            target
        )
        return -(logits.log_softmax(-1) + density).logsumexp(-1).mean()

    return (
        nn.Sequential(dense(nn.Tanh), dense(nn.Tanh), nn.Linear(WIDTH, 12)),
        table(),
        loss,
    )


@healthy
def bayesian_layers_with_a_kl_term():
    def layer():
        def forward(m, x):
            return F.linear(
                x, m.mean + F.softplus(m.rho) * torch.randn_like(m.rho)
            ).relu()

        return Net(
            forward,
            mean=linear().weight,
            rho=nn.Parameter(torch.full((WIDTH, WIDTH), -7.0)),
        )

    model = chain(body=repeat(2, layer), head=head())

    def loss(out):
        kl = sum((m.mean**2 / 2 - F.softplus(m.rho).log()).sum() for m in model.body)
        return classify(out) + 1e-4 * kl

    return model, table(), loss


@healthy
def triplet_loss_on_unit_embeddings():
    def forward(m, *triplet):
        return [F.normalize(m.tower(x), dim=1) for x in triplet]

    model = Net(
        forward, tower=nn.Sequential(dense(nn.PReLU), dense(nn.PReLU), linear())
    )
    return (
        model,
        (table(), table(), table()),
        lambda out: F.triplet_margin_loss(*out, margin=0.2),
    )


@healthy
def angular_margin_head():
    def forward(m, x):
        cosine = F.normalize(m.body(x)) @ F.normalize(m.centres).T
        return 64 * (cosine.clamp(-0.999, 0.999).acos() + 0.1).cos()

    body = nn.Sequential(dense(), linear(), nn.BatchNorm1d(WIDTH))
    return (
        Net(
            forward, body=body, centres=nn.Parameter(0.01 * torch.randn(CLASSES, WIDTH))
        ),
        table(),
        classify,
    )


@healthy
def hypernetwork():
    def forward(m, x):
        weights = m.maker(m.task).view(WIDTH, WIDTH) / WIDTH**0.5
        return m.head(F.linear(x, weights).relu())

    maker = nn.Sequential(dense(), linear(WIDTH, WIDTH**2))
    return (
        Net(forward, task=nn.Parameter(torch.randn(WIDTH)), maker=maker, head=head()),
        table(),
        classify,
    )


@healthy
def meta_learner_with_an_inner_step():
    def forward(m, support, query):
        weights = dict(m.net.named_parameters())
        steps = torch.autograd.grad(
            classify(m.net(support)), list(weights.values()), create_graph=True
        )
        adapted = {
            name: w - 0.1 * g
            for (name, w), g in zip(weights.items(), steps, strict=True)
        }
        return torch.func.functional_call(m.net, adapted, query)

    return Net(forward, net=mlp(2)), (table(), table()), classify


@healthy
def spiking_network_with_a_surrogate_slope():
    def forward(m, x):
        voltage, total = 0, 0
        for step in x.unbind(1):
            voltage = 0.9 * voltage + m.synapse(step)
            soft = (5 * (voltage - 1)).sigmoid()
            spikes = soft + ((voltage > 1).float() - soft).detach()
            voltage, total = voltage - spikes.detach(), total + m.head(spikes)
        return total / x.shape[1]

    return (
        Net(forward, synapse=nn.Linear(WIDTH, WIDTH), head=head()),
        sequences(25),
        classify,
    )


@healthy
def forecaster_that_normalizes_its_own_inputs():
    def forward(m, series):
        mean, spread = series.mean(1, keepdim=True), series.std(1, keepdim=True)
        return m.body((series - mean) / spread) * spread + mean

    series = 2e4 + 1e3 * table()
    model = Net(forward, body=nn.Sequential(dense(), dense(), nn.Linear(WIDTH, 4)))
    return model, series, lambda out: F.l1_loss(out, series[:, :4])


@healthy
def orthogonal_layers_in_bfloat16():
    def layer():
        return nn.Sequential(
            parametrizations.orthogonal(
                nn.Linear(WIDTH, WIDTH), orthogonal_map="matrix_exp"
            ),
            nn.Tanh(),
        )

    def forward(m, x):
        with torch.autocast("cpu", torch.bfloat16):
            return m.head(m.body(x)).float()

    return Net(forward, body=repeat(4, layer), head=head()), table(), classify


@healthy
def deep_supervision_with_early_exits():
    def forward(m, x):
        exits = []
        for block, leave in zip(m.blocks, m.exits, strict=True):
            x = checkpoint(block, x, use_reentrant=False)
            exits.append(leave(x))
        return exits

    model = Net(forward, blocks=repeat(5, dense), exits=repeat(5, head))
    return (
        model,
        table(),
        lambda out: sum(0.3**k * classify(z) for k, z in enumerate(out[::-1])),
    )


@healthy
def capsules_with_dynamic_routing():
    def forward(m, x):
        votes = torch.einsum("bic,ijcd->bijd", m.stem(x).view(ROWS, 8, 4), m.poses)
        agreement = x.new_zeros(ROWS, 8, CLASSES, 1)
        for _ in range(3):
            total = (agreement.softmax(2) * votes).sum(1, keepdim=True)
            length = total.norm(dim=-1, keepdim=True)
            capsules = total * length / (1 + length**2)
            agreement = agreement + (votes * capsules).sum(-1, keepdim=True)
        return capsules.norm(dim=-1).squeeze(1)

    return (
        Net(
            forward,
            stem=dense(),
            poses=nn.Parameter(0.2 * torch.randn(8, CLASSES, 4, 6)),
        ),
        table(),
        regress,
    )


@healthy
def masked_autoregressive_density():
    def layer(strict):
        mask = torch.ones(WIDTH, WIDTH).tril(-1 if strict else 0)
        return Net(
            lambda m, x: F.linear(x, m.inner.weight * mask, m.inner.bias),
            inner=linear(bias=0.01),
        )

    bits = (table() > 0).float()
    model = nn.Sequential(layer(True), nn.ReLU(), layer(False), nn.ReLU(), layer(False))
    return model, bits, lambda out: F.binary_cross_entropy_with_logits(out, bits)


@healthy
def quantization_aware_network():
    def layer():
        def forward(m, x):
            weight = torch.fake_quantize_per_tensor_affine(
                m.inner.weight, 0.01, 0, -128, 127
            )
            x = F.linear(x, weight, m.inner.bias).relu()
            return torch.fake_quantize_per_tensor_affine(x, 0.03, 0, 0, 255)

        return Net(forward, inner=linear())

    return nn.Sequential(repeat(4, layer), head()), table(), classify


@healthy
def sparse_autoencoder_that_keeps_its_top_units():
    def forward(m, x):
        values, places = m.encode(x).topk(4)
        return m.decode(x.new_zeros(len(x), 512).scatter(1, places, values.relu()))

    x = table()
    return (
        Net(forward, encode=nn.Linear(WIDTH, 512), decode=nn.Linear(512, WIDTH)),
        x,
        lambda out: F.mse_loss(out, x),
    )


@healthy
def gumbel_softmax_autoencoder():
    sample = apply(
        lambda z: F.gumbel_softmax(z.view(-1, 4, 8), 0.5, hard=True).flatten(1)
    )
    return nn.Sequential(dense(), linear(), sample, dense(), linear()), table(), regress


@healthy
def domain_classifier_behind_a_gradient_reversal():
    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x.view_as(x)

        @staticmethod
        def backward(context, gradient):
            return -0.1 * gradient

    def forward(m, x):
        features = m.body(x)
        return {"label": m.label(features), "domain": m.domain(Reverse.apply(features))}

    model = Net(forward, body=repeat(2, dense), label=head(), domain=mlp(1))
    return model, table(), lambda out: classify(out["label"]) + classify(out["domain"])


@healthy
def tasks_weighted_by_learned_uncertainty():
    def forward(m, x):
        features = m.body(x)
        losses = torch.stack([classify(m.kind(features)), regress(m.size(features))])
        return (losses * (-m.log_variance).exp() + m.log_variance).sum()

    model = Net(
        forward,
        body=repeat(3, dense),
        kind=head(),
        size=nn.Linear(WIDTH, 1),
        log_variance=nn.Parameter(torch.zeros(2)),
    )
    return model, table(), lambda loss: loss


@healthy
def clipped_policy_gradient():
    policy = nn.Sequential(dense(nn.Tanh), dense(nn.Tanh), linear(WIDTH, 3, std=0.002))
    model = Net(
        lambda m, x: torch.distributions.Normal(m.policy(x), m.log_std.exp()),
        policy=policy,
        log_std=nn.Parameter(torch.zeros(1, 3)),
    )
    actions, advantage = torch.randn(ROWS, 3), torch.randn(ROWS)
    before = torch.distributions.Normal(0.1, 1.0).log_prob(actions).sum(1)

    def loss(distribution):
        ratio = (distribution.log_prob(actions).sum(1) - before).exp()
        return -torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage).mean()

    return model, table(), loss


@healthy
def basis_expansion_forecaster():
    def forward(m, x):
        forecast = 0
        for block in m.blocks:
            hidden = block.body(x)
            x, forecast = x - block.back(hidden), forecast + block.ahead(hidden)
        return forecast

    def block():
        return nn.ModuleDict(
            {"body": repeat(3, dense), "back": nn.Linear(WIDTH, WIDTH), "ahead": head()}
        )

    return (
        Net(forward, blocks=nn.ModuleList(block() for _ in range(10))),
        table(),
        regress,
    )


@healthy
def spline_network():
    def layer(before, after):
        def forward(m, x):
            bumps = (-(((x[..., None] - torch.linspace(-2, 2, 6)) / 0.8) ** 2)).exp()
            return m.base(F.silu(x)) + torch.einsum("big,oig->bo", bumps, m.splines)

        return Net(
            forward,
            base=nn.Linear(before, after),
            splines=nn.Parameter(0.1 * torch.randn(after, before, 6)),
        )

    return nn.Sequential(layer(WIDTH, 8), layer(8, 8), layer(8, 1)), table(), regress


@healthy
def deep_kernel_gaussian_process():
    target = torch.randn(ROWS)

    def forward(m, x):
        z = m.features(x) / m.log_length.exp()
        return (-(z[:, None] - z).square().sum(-1) / 2).exp() + F.softplus(
            m.noise
        ) * torch.eye(ROWS)

    def loss(covariance):
        return -torch.distributions.MultivariateNormal(
            torch.zeros(ROWS), covariance
        ).log_prob(target)

    model = Net(
        forward,
        features=nn.Sequential(dense(), nn.Linear(WIDTH, 2)),
        log_length=nn.Parameter(torch.zeros(2)),
        noise=nn.Parameter(torch.zeros(())),
    )
    return model, table(), loss


@healthy
def weight_decomposed_adapter():
    def layer():
        def forward(m, x):
            weight = m.base.weight + m.up @ m.down
            return F.linear(
                x, m.magnitude * weight / weight.norm(dim=1, keepdim=True)
            ).relu()

        base = linear().requires_grad_(False)
        return Net(
            forward,
            base=base,
            down=nn.Parameter(torch.randn(4, WIDTH) / 4),
            up=nn.Parameter(torch.zeros(WIDTH, 4)),
            magnitude=nn.Parameter(base.weight.norm(dim=1, keepdim=True)),
        )

    return (
        nn.Sequential(repeat(3, layer), head().requires_grad_(False)),
        table(),
        classify,
    )


@healthy
def network_halfway_through_training():
    model, x = mlp(4), table()
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        classify(model(x + table())).backward()
        optimizer.step()
    return model, x + table(), classify


@healthy
def two_hidden_units_learning_xor():
    x = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    model = nn.Sequential(nn.Linear(2, 2), nn.Sigmoid(), nn.Linear(2, 1), nn.Sigmoid())
    return model, x, lambda out: F.mse_loss(out, x.sum(1, keepdim=True) % 2)
