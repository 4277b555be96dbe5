"""The book's palette, after Okabe and Ito's colour-blind safe set.

``GRADIENT`` is δ, ``WEIGHT_GRADIENT`` the gradient of the weights, ``SIGNAL`` an
activation or state, ``THEORY`` a prediction, ``BAD`` a failure and ``ACCENT`` the
reader's own choice. ``SERIES`` is for things with no colour of their own.
"""

GRADIENT = "#0072b2"
WEIGHT_GRADIENT = "#b0558f"
SIGNAL = "#00875f"
THEORY = "#22262c"
BAD = "#c94f00"
ACCENT = "#d98e00"
MUTED = "#7d8590"
PAPER = "#ffffff"
GRID = "#e4e7eb"
SKY = "#3fa3dc"  # too near GRADIENT to stand beside it
_BROWN = "#5e3a1a"

SERIES = (GRADIENT, ACCENT, SIGNAL, WEIGHT_GRADIENT, _BROWN, BAD, MUTED)
ACTIVATION = {
    "sigmoid": BAD,
    "tanh": ACCENT,
    "relu": GRADIENT,
    "leaky_relu": _BROWN,
    "elu": SIGNAL,
    "selu": WEIGHT_GRADIENT,
    "gelu": MUTED,
    "linear": THEORY,
}

# The browser swaps each colour for its partner when the page is dark.
ON_DARK = {
    GRADIENT: "#4ea8ff",
    WEIGHT_GRADIENT: "#e79bc8",
    SIGNAL: "#3ccf9f",
    THEORY: "#e6e9ed",
    BAD: "#ff8547",
    ACCENT: "#f5c04a",
    MUTED: "#949ca7",
    PAPER: "#14181e",
    GRID: "#2d333c",
    SKY: "#b0e0ff",
    _BROWN: "#c9a27e",
}
