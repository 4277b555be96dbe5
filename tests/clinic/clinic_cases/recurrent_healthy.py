"""Sound recurrent models and loops."""

import torch
from torch import nn
from torch.nn import functional as F

from .parts import (
    CLASSES,
    ROWS,
    WIDTH,
    Net,
    classify,
    conv,
    dense,
    head,
    images,
    last_step,
    linear,
    looped,
    regress,
    repeat,
    sequences,
    started,
    table,
    tokens,
)
from .registry import healthy


@healthy
def long_lstm_language_model():
    model = Net(
        lambda m, x: m.head(m.rnn(m.embed(x))[0]),
        embed=nn.Embedding(40, 8),
        rnn=nn.LSTM(8, WIDTH, 2, batch_first=True, dropout=0.2),
        head=head(),
    )
    return model, tokens(70), classify


@healthy
def bidirectional_gru_with_max_pooling():
    rnn = nn.GRU(8, 16, batch_first=True, bidirectional=True)
    model = Net(lambda m, x: m.head(m.rnn(x)[0].amax(1)), rnn=rnn, head=head())
    return model, sequences(60, 8), classify


@healthy
def long_lstm_with_open_forget_gates():
    rnn = nn.LSTM(8, WIDTH, batch_first=True)
    rnn.bias_hh_l0.data[: 2 * WIDTH] = torch.tensor([-4.0, 4.0]).repeat_interleave(
        WIDTH
    )
    return last_step(rnn), sequences(80, 8), classify


@healthy
def orthogonal_recurrence():
    cell = nn.RNNCell(8, WIDTH, bias=False)
    nn.init.orthogonal_(cell.weight_hh)
    return looped(cell), 0.05 * sequences(60, 8), classify


@healthy
def neural_ode():
    cell = Net(lambda m, x, h: h + 0.05 * m.field(h + x), field=dense(nn.Tanh))
    return looped(cell), sequences(40), classify


@healthy
def speech_model_with_ctc():
    def forward(m, audio):
        return m.head(m.rnn(m.front(audio).permute(2, 0, 1))[0]).log_softmax(-1)

    front = nn.Sequential(
        nn.Conv1d(8, WIDTH, 5, 2), nn.BatchNorm1d(WIDTH), nn.Hardtanh(0, 20)
    )
    model = Net(
        forward, front=front, rnn=nn.GRU(WIDTH, 16, 2, bidirectional=True), head=head()
    )
    text = torch.randint(1, CLASSES, (6, 8))
    return (
        model,
        torch.randn(6, 8, 103),
        lambda out: F.ctc_loss(out, text, [50] * 6, [8] * 6),
    )


@healthy
def translator_with_additive_attention():
    def forward(m, source, target):
        memory, state = m.encoder(m.embed(source))
        state, outputs = state[0], []
        for word in m.embed(target).unbind(1):
            weights = m.score((m.key(memory) + m.query(state)[:, None]).tanh()).softmax(
                1
            )
            state = m.decoder(torch.cat([word, (weights * memory).sum(1)], 1), state)
            outputs.append(m.head(state))
        return torch.stack(outputs, 1)

    model = Net(
        forward,
        embed=nn.Embedding(40, WIDTH),
        encoder=nn.GRU(WIDTH, WIDTH, batch_first=True),
        key=nn.Linear(WIDTH, 16),
        query=nn.Linear(WIDTH, 16),
        score=nn.Linear(16, 1),
        decoder=nn.GRUCell(2 * WIDTH, WIDTH),
        head=head(),
    )
    return model, (tokens(40), tokens(25)), classify


@healthy
def tagger_with_a_conditional_random_field():
    tags = torch.randint(CLASSES, (ROWS, 30))

    def forward(m, words):
        scores = m.emit(m.rnn(m.embed(words))[0])
        total = scores[:, 0]
        for step in scores[:, 1:].unbind(1):
            total = (total[..., None] + m.transitions).logsumexp(1) + step
        gold = (
            scores.gather(2, tags[..., None]).sum()
            + m.transitions[tags[:, :-1], tags[:, 1:]].sum()
        )
        return total.logsumexp(1).sum() - gold

    model = Net(
        forward,
        embed=nn.Embedding(40, WIDTH),
        rnn=nn.LSTM(WIDTH, 16, batch_first=True, bidirectional=True),
        emit=head(),
        transitions=nn.Parameter(torch.zeros(CLASSES, CLASSES)),
    )
    return model, tokens(30), lambda out: out


@healthy
def selective_state_space_model():
    def block():
        def forward(m, x):
            u, gate = m.up(m.norm(x)).chunk(2, -1)
            keep = (-F.softplus(m.pace(u) - 3) * m.log_rate.exp()).exp()
            state, states = 0, []
            for t in range(x.shape[1]):
                state = keep[:, t] * state + (1 - keep[:, t]) * u[:, t]
                states.append(state)
            return x + m.down(torch.stack(states, 1) * F.silu(gate))

        return Net(
            forward,
            norm=nn.RMSNorm(WIDTH),
            up=nn.Linear(WIDTH, 2 * WIDTH),
            pace=nn.Linear(WIDTH, WIDTH),
            log_rate=nn.Parameter(torch.zeros(WIDTH)),
            down=nn.Linear(WIDTH, WIDTH),
        )

    return nn.Sequential(repeat(2, block), head()), sequences(40), classify


@healthy
def equilibrium_model_run_to_its_fixed_point():
    """It forgets its first iterations by design, and each one reads the same input."""

    def forward(m, x):
        drive = m.read(x)
        state = torch.zeros_like(drive)
        for _ in range(25):
            state = (m.mix(state) + drive).tanh()
        return m.head(state)

    return (
        Net(forward, read=linear(), mix=nn.Linear(WIDTH, WIDTH), head=head()),
        table(),
        classify,
    )


@healthy
def linear_attention_run_as_a_recurrence():
    def forward(m, x):
        q, k, v = m.qkv(x).chunk(3, -1)
        memory, outputs = 0, []
        for t in range(x.shape[1]):
            memory = 0.95 * memory + k[:, t, :, None] * v[:, t, None]
            outputs.append((q[:, t, None] @ memory)[:, 0])
        return m.head(m.norm(torch.stack(outputs, 1)))

    return (
        Net(forward, qkv=nn.Linear(WIDTH, 24), norm=nn.LayerNorm(8), head=head(8)),
        sequences(30),
        classify,
    )


@healthy
def message_passing_with_a_gru_update():
    source, target = torch.randint(ROWS, (2, 60))

    def forward(m, x):
        for _ in range(6):
            x = m.update(
                torch.zeros_like(x).index_add(0, target, m.message(x[source])), x
            )
        return m.head(x)

    return (
        Net(forward, message=dense(), update=nn.GRUCell(WIDTH, WIDTH), head=head()),
        table(),
        classify,
    )


@healthy
def slot_attention():
    def forward(m, x):
        keys, values = m.read(x).chunk(2, -1)
        slots = m.mean + m.log_spread.exp() * torch.randn(len(x), 4, WIDTH)
        for _ in range(3):
            share = (m.query(m.norm(slots)) @ keys.mT / WIDTH**0.5).softmax(1) + 1e-8
            update = share / share.sum(-1, keepdim=True) @ values
            slots = m.cell(update.flatten(0, 1), slots.flatten(0, 1)).view_as(slots)
        return m.head(slots)

    model = Net(
        forward,
        read=nn.Linear(WIDTH, 2 * WIDTH),
        mean=nn.Parameter(torch.zeros(1, 1, WIDTH)),
        log_spread=nn.Parameter(torch.zeros(1, 1, WIDTH)),
        norm=nn.LayerNorm(WIDTH),
        query=nn.Linear(WIDTH, WIDTH),
        cell=nn.GRUCell(WIDTH, WIDTH),
        head=head(),
    )
    return model, sequences(12), classify


@healthy
def neural_cellular_automaton():
    def forward(m, x):
        for _ in range(24):
            x = x + m.rule(x) * (torch.rand_like(x[:, :1]) < 0.5)
        return x[:, :3]

    rule = nn.Sequential(
        nn.Conv2d(8, 16, 3, padding=1),
        nn.ReLU(),
        started(nn.Conv2d(16, 8, 1), fill=0.0),
    )
    return Net(forward, rule=rule), torch.rand(4, 8, 8, 8), regress


@healthy
def hierarchical_document_classifier():
    def forward(m, words):
        sentences = (
            m.words(m.embed(words.flatten(0, 1)))[0]
            .mean(1)
            .unflatten(0, words.shape[:2])
        )
        return m.head(m.sentences(sentences)[1][0])

    model = Net(
        forward,
        embed=nn.Embedding(40, WIDTH, padding_idx=0),
        words=nn.LSTM(WIDTH, 16, batch_first=True, bidirectional=True),
        sentences=nn.GRU(WIDTH, WIDTH, batch_first=True),
        head=head(),
    )
    return model, torch.randint(40, (8, 5, 30)), classify


@healthy
def captioner_that_starts_its_lstm_from_the_image():
    def forward(m, picture, words):
        state = m.vision(picture)[None]
        return m.head(m.rnn(m.embed(words), (state, state))[0])

    vision = nn.Sequential(
        conv(), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), linear()
    )
    model = Net(
        forward,
        vision=vision,
        embed=nn.Embedding(40, WIDTH),
        rnn=nn.LSTM(WIDTH, WIDTH, batch_first=True),
        head=head(),
    )
    return model, (images(), tokens(40)), classify
