"""Broken recurrent models and loops."""

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from .parts import (
    ROWS,
    WIDTH,
    Net,
    classify,
    head,
    last_step,
    linear,
    looped,
    pooled_head,
    regress,
    sequences,
    table,
    tokens,
)
from .registry import case


@case("vanishing", "rnn")
def prices_into_an_lstm():
    rnn = nn.LSTM(4, WIDTH, batch_first=True)
    return last_step(rnn), 2e6 + 1e4 * sequences(5, 4), classify


@case("vanishing", "rnn")
def long_time_major_lstm():
    return last_step(nn.LSTM(8, WIDTH, 2)), torch.randn(90, 8, 8), classify


@case("vanishing", "cell")
def long_gru_cell_loop():
    return looped(nn.GRUCell(8, WIDTH)), sequences(60, 8), classify


@case("vanishing", "cell")
def handwritten_elman_network():
    cell = Net(
        lambda m, x, h: m.mix(torch.cat([x, h], 1)).tanh(),
        mix=nn.Linear(8 + WIDTH, WIDTH),
    )
    return looped(cell), sequences(40, 8), classify


@case("vanishing", "encoder")
def long_encoder_without_attention():
    def forward(m, source, target):
        return m.head(m.decoder(m.embed(target), m.encoder(m.embed(source))[1])[0])

    encoder, decoder = (nn.GRU(8, WIDTH, batch_first=True) for _ in range(2))
    model = Net(
        forward,
        embed=nn.Embedding(40, 8),
        encoder=encoder,
        decoder=decoder,
        head=head(),
    )
    return model, (tokens(60), tokens(4)), classify


@case("exploding", "rnn")
def chaotic_tanh_rnn():
    rnn = nn.RNN(8, 64, batch_first=True)
    nn.init.normal_(rnn.weight_hh_l0, std=0.5)
    return last_step(rnn), sequences(70, 8), classify


@case("exploding", "cell")
def unstable_euler_integrator():
    cell = Net(lambda m, x, h: h + m.field(h) + x, field=linear(std=0.12))
    return looped(cell), sequences(40), classify


@case("symmetric", "rnn")
def zeroed_lstm():
    model = last_step(nn.LSTM(8, WIDTH, batch_first=True))
    for parameter in model.parameters():
        nn.init.zeros_(parameter)
    return model, sequences(5, 8), classify


@case("vanishing", "cell")
def convolutional_recurrence():
    def forward(m, video):
        state = torch.zeros_like(video[:, 0])
        for frame in video.unbind(1):
            state = m.cell(torch.cat([frame, state], 1)).tanh()
        return m.head(state)

    model = Net(forward, cell=nn.Conv2d(16, 8, 3, padding=1), head=pooled_head())
    return model, torch.randn(6, 30, 8, 5, 5), classify


@case("vanishing", "rnn")
def packed_reviews_into_a_bidirectional_lstm():
    def forward(m, words, lengths):
        packed = pack_padded_sequence(m.embed(words), lengths, True, False)
        return m.head(m.rnn(packed)[1][0][0])

    model = Net(
        forward,
        embed=nn.Embedding(40, WIDTH),
        rnn=nn.LSTM(WIDTH, WIDTH, bidirectional=True),
        head=head(),
    )
    return model, (tokens(90), torch.randint(60, 91, (ROWS,))), classify


@case("vanishing", "", "gates")
def lstm_written_from_its_equations():
    def forward(m, x):
        h = c = x.new_zeros(ROWS, WIDTH)
        for step in x.unbind(1):
            i, f, g, o = m.gates(torch.cat([step, h], 1)).chunk(4, 1)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
        return m.head(h)

    model = Net(forward, gates=nn.Linear(2 * WIDTH, 4 * WIDTH), head=head())
    return model, sequences(70), classify


@case("vanishing")
def leaky_integrator_with_a_fixed_decay():
    def forward(m, x):
        state = 0
        for drive in m.read(x).unbind(1):
            state = 0.6 * state + drive.tanh()
        return m.head(state)

    return Net(forward, read=linear(), head=head()), sequences(60), classify


@case("exploding", "", "transition")
def unstable_linear_state_space_model():
    def forward(m, x):
        state = x.new_zeros(ROWS, WIDTH)
        for step in x.unbind(1):
            state = state @ m.transition + m.read(step)
        return m.head(state)

    transition = nn.Parameter(1.6 * torch.randn(WIDTH, WIDTH) / WIDTH**0.5)
    model = Net(forward, transition=transition, read=linear(), head=head())
    return model, sequences(40), classify


@case("exploding", "rnn")
def gru_with_huge_recurrent_weights():
    rnn = nn.GRU(WIDTH, 64, batch_first=True)
    nn.init.normal_(rnn.weight_hh_l0, std=1.5)
    return last_step(rnn), sequences(120), classify


@case("symmetric", "cell", "head")
def gru_cell_of_constants():
    model = looped(nn.GRUCell(WIDTH, WIDTH))
    for parameter in model.parameters():
        nn.init.constant_(parameter, 0.03)
    return model, sequences(5), regress


@case("vanishing", "rnn")
def projected_lstm_on_long_recordings():
    return (
        last_step(nn.LSTM(WIDTH, 48, 2, proj_size=16, batch_first=True)),
        sequences(120),
        classify,
    )


@case("vanishing", "rnn")
def fused_gru_fed_one_step_at_a_time():
    def forward(m, x):
        state = None
        for t in range(x.shape[1]):
            output, state = m.rnn(x[:, t : t + 1], state)
        return m.head(output[:, 0])

    return (
        Net(forward, rnn=nn.GRU(WIDTH, WIDTH, batch_first=True), head=head()),
        sequences(60),
        classify,
    )


@case("vanishing", "cell")
def independently_recurrent_units_with_small_weights():
    cell = Net(
        lambda m, x, h: (m.read(x) + m.keep * h).relu(),
        read=linear(),
        keep=nn.Parameter(0.6 * torch.rand(WIDTH)),
    )
    return looped(cell), sequences(50), classify


@case("vanishing", "cell", "")
def echo_state_network_with_a_trained_input_layer():
    cell = Net(
        lambda m, x, h: (m.read(x) + h @ m.reservoir).tanh(),
        read=nn.Linear(WIDTH, WIDTH),
    )
    cell.register_buffer("reservoir", 0.6 * torch.randn(WIDTH, WIDTH) / WIDTH**0.5)
    return looped(cell), sequences(50), classify


@case("exploding", "cell")
def relu_cell_with_he_weights_doubled():
    cell = nn.RNNCell(WIDTH, WIDTH, nonlinearity="relu")
    nn.init.normal_(cell.weight_hh, std=2 * (2 / WIDTH) ** 0.5)
    return looped(cell), sequences(36), classify


@case("exploding")
def policy_trained_through_a_chaotic_simulator():
    def forward(m, x):
        state = torch.full((ROWS, 4), 0.3) + 0.1 * x[:, :4].tanh()
        for _ in range(50):
            state = 3.9 * state * (1 - state) + 0.01 * m.policy(state).tanh()
        return state

    return Net(forward, policy=nn.Linear(4, 4)), table(), regress


@case("symmetric", "rnn", "head")
def elman_network_of_ones():
    model = last_step(nn.RNN(WIDTH, 16, batch_first=True))
    for parameter in model.parameters():
        nn.init.constant_(parameter, 1 / WIDTH)
    return model, sequences(4), regress
