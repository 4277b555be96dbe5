"""Panels and captions for any networks that the reader trains, on axes that follow its sizes."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np

from helpers.figures import colors
from helpers.figures.axis import Axis
from helpers.figures.contests import span
from helpers.figures.layers import diverged, over_seeds, share_axis
from helpers.figures.marks import dots, hline
from helpers.figures.panel import Panel, plot
from helpers.figures.text import power_of_ten
from helpers.training.comparison import best_runs
from helpers.training.history import History


def training_panels(runs: Mapping[str, History]) -> list[Panel]:
    """Each named network's accuracy: by epoch at its best rate, and at every rate."""
    by_epoch = [hline(next(iter(runs.values())).chance, "guessing")]
    by_rate = [*by_epoch]
    ticks: dict[float, str] = {}
    for (name, run), color in zip(runs.items(), cycle(colors.SERIES)):
        by_epoch += over_seeds(
            run.epochs, run.accuracy[run.best], color=color, name=name
        )
        order = run.learning_rates.argsort()
        places, final = np.log10(run.learning_rates[order]), run.final_accuracy[order]
        by_rate += over_seeds(places, final.T, color=color, name=name)
        by_rate.append(dots(places, final.mean(axis=1), color=color))
        if (lost := run.diverged[order, :, -1].any(axis=1)).any():
            by_rate.append(diverged(places[lost], final.mean(axis=1)[lost]))
        ticks |= {
            np.log10(rate): power_of_ten(np.log10(rate)) for rate in run.learning_rates
        }
    accuracy = share_axis("Held-out accuracy")
    rates = Axis(
        "Learning rate η",
        min(ticks) - 0.2,
        max(ticks) + 0.2,
        ticks=ticks,
        scale="log10",
    )
    return [
        plot("Each at its own best rate", by_epoch, "Epoch", accuracy),
        plot("At every learning rate", by_rate, rates, accuracy),
    ]


def describe_training(runs: Mapping[str, History]) -> str:
    """Give each named network's accuracy at its best rate, from worst seed to best."""
    scores = (
        f"{n}, {span(best_runs(h))} at η = {power_of_ten(np.log10(h.best_rate))}"
        for n, h in runs.items()
    )
    return f"Held-out accuracy over the seeds: {'; '.join(scores)}."
