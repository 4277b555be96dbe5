"""A case is a function that returns `(model, inputs, loss)`, with its right diagnosis."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

import torch

GROUPS = ("dense", "convolutional", "recurrent", "attention", "relational")
CASES = []


@dataclass(frozen=True)
class Case:
    build: Callable
    verdict: str
    places: tuple[str, ...]  # where the fault starts; none if it is spread

    @property
    def name(self):
        return self.build.__name__

    @property
    def group(self):
        return self.build.__module__.rpartition(".")[2].partition("_")[0]

    def seeded(self, seed):
        torch.manual_seed(seed)
        return self.build()

    def is_placed(self, report):
        where = report.findings[0].where
        inside = (f"{where}.".startswith(f"{place}.") for place in self.places)
        return not self.places or any(inside)


def case(verdict, *places):
    def register(build):
        CASES.append(Case(build, verdict, places))
        return build

    return register


healthy = case("healthy")


def cases_of(group):
    for kind in ("faulty", "healthy"):
        importlib.import_module(f"{__package__}.{group}_{kind}")
    return [case for case in CASES if case.group == group]
