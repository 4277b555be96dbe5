"""Check the cheat sheet's Keras code and tables against real Keras.

The book does not depend on Keras. `make test` installs it, or:

    .venv/bin/pip install -r requirements-test.txt
    .venv/bin/python tools/check_keras.py
"""

import os
import re
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

os.environ["KERAS_BACKEND"] = "torch"
try:
    import keras
    from keras import layers
except ImportError:
    sys.exit(__doc__)

PAGE = Path(__file__).parents[1] / "chapters" / "cheat_sheet.md"
FAN_IN, FAN_OUT = 600, 300  # unequal, so that Xavier and LeCun differ
SAMPLING = 0.02  # six standard errors of the variance of that many weights


def run_snippets(page):
    """Run the Keras blocks and the unfolded PyTorch cells; return what they define."""
    names = {}
    blocks = r"^```(?:\{code-cell\} )?python\n(.*?)^```"
    for code in re.findall(blocks, page, re.DOTALL | re.MULTILINE):
        if not code.startswith(":tags:"):
            exec(code, names)
    return names


def table_rows(page, heading):
    section = page.split(f"### {heading}\n")[1].split("\n#")[0]
    rows = [row.strip("|").split("|") for row in re.findall(r"(?m)^\|.*", section)]
    return [[cell.strip() for cell in row] for row in rows[2:]]


def printed_number(text):
    digits = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
    return float(text.replace("10⁻", "1e-").translate(digits))


def array(tensor):
    return keras.ops.convert_to_numpy(tensor)


def close(first, second, rtol=1e-4, atol=1e-5):
    return np.allclose(array(first), array(second), rtol=rtol, atol=atol)


def same_variance(first, second):
    return close(array(first).var(), array(second).var(), SAMPLING, atol=0)


def check_snippets(names):
    inputs = 3 * torch.randn(32, FAN_IN) + 1
    theirs = names["keras_block"](FAN_IN, FAN_OUT, leak=0.5)
    ours = names["torch_block"](FAN_IN, FAN_OUT, leak=0.5)
    dense, norm, _ = theirs.layers
    yield "block: weight variance", same_variance(dense.kernel, ours[0].weight)
    yield "block: biases", close(dense.bias, ours[0].bias)
    yield "block: epsilon", norm.epsilon == ours[1].eps
    dense.kernel.assign(ours[0].weight.detach().T)
    yield "block: training output", close(theirs(inputs, training=True), ours(inputs))
    yield "block: running mean", close(norm.moving_mean, ours[1].running_mean)
    norm.moving_variance.assign(ours[1].running_var)
    inference = theirs(inputs, training=False)
    yield "block: inference output", close(inference, ours.eval()(inputs))

    dense = names["he_layer"](FAN_OUT)
    dense.build(inputs.shape)
    ours = nn.Sequential(nn.Linear(FAN_IN, FAN_OUT), nn.ReLU()).apply(names["use_he"])
    yield "He layer: weight variance", same_variance(dense.kernel, ours[0].weight)
    dense.kernel.assign(ours[0].weight.detach().T)
    yield "He layer: output", close(dense(inputs), ours(inputs))


def check_defaults(page):
    dense, minus_one = layers.Dense(FAN_IN), -torch.ones(1, 1)
    dense.build((1, FAN_IN))
    by_name = layers.Activation("leaky_relu")
    real = {
        "$s$ of a square layer": FAN_IN * array(dense.kernel).var(),
        "Biases": abs(array(dense.bias)).max(),
        "Leaky ReLU's leak": -layers.LeakyReLU()(minus_one).item(),
        'The same, as `"leaky_relu"`': -by_name(minus_one).item(),
        "PReLU's first leak": -layers.PReLU()(minus_one).item(),
        "Batch norm momentum": layers.BatchNormalization().momentum,
        "Batch norm ε": layers.BatchNormalization().epsilon,
        "LayerNorm ε": layers.LayerNormalization().epsilon,
        "Adam ε": keras.optimizers.Adam().epsilon,
    }
    for row, _, printed in table_rows(page, "Defaults that differ"):
        rtol = SAMPLING if row.startswith("$s$") else 1e-6
        matches = close(real[row], printed_number(printed), rtol, atol=0)
        yield f"default: {row} = {printed}", matches


def check_batch_norm():
    batch = torch.tensor([[0.0], [4.0]])  # mean 2, variance 4
    norm = layers.BatchNormalization()
    norm(batch, training=True)
    yield "momentum weights the old average", close(norm.moving_mean, 0.01 * 2)
    yield "no m/(m-1) in the variance", close(norm.moving_variance, 0.99 + 0.01 * 4)
    norm.trainable = False
    frozen = norm(batch, training=True)
    yield "frozen means inference mode", close(frozen, norm(batch, training=False))


def check_names(page):
    for ours, theirs in table_rows(page, "Initializer names"):
        function, *option = re.findall(r"`(.+?)`", ours)
        options = {k: float(v) for k, v in (text.split("=") for text in option)}
        weight = getattr(nn.init, function)(torch.empty(FAN_OUT, FAN_IN), **options)
        kernel = array(keras.initializers.get(theirs.strip("`"))((FAN_IN, FAN_OUT)))
        yield f"{theirs} has the variance of {ours}", same_variance(kernel, weight)
        if "normal" in theirs:
            yield f"{theirs} is truncated", abs(kernel).max() < 2.4 * kernel.std()
    z = torch.linspace(-6, 6, 121)
    for module in (nn.Sigmoid, nn.Tanh, nn.ReLU, nn.ELU, nn.SELU, nn.GELU):
        name = module.__name__.lower()
        yield f"activation: {name}", close(keras.activations.get(name)(z), module()(z))


def main():
    keras.utils.set_random_seed(0)
    page = PAGE.read_text(encoding="utf-8")
    results = [
        *check_snippets(run_snippets(page)),
        *check_defaults(page),
        *check_batch_norm(),
        *check_names(page),
    ]
    for what, passed in results:
        print("ok   " if passed else "WRONG", what)
    wrong = sum(not passed for _, passed in results)
    print(f"Keras {keras.__version__}: {len(results)} checks, {wrong} wrong")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
