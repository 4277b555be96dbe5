"""Hidden units that are copies of each other, and will stay so."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .. import causes
from ..probe.depth import Weight
from ..probe.examination import Examination
from ..probe.graph import PRODUCTS, VIEWS, Op, uses, walk
from ..probe.tensors import norm
from ..probe.units import fingerprints, has_copies
from ..render.wording import listing
from ..thresholds import COPIED_SHARE, SAME_GRADIENT
from .results import Result

_LOOKUPS = ("Embedding", "EmbeddingBag", "Add", "Index")


def find(exam: Examination) -> Iterator[Result]:
    by_use = {op: weight for weight in exam.weights for op in weight.uses}
    locked: list[tuple[Weight, int, int]] = []
    drifting: list[Weight] = []
    for weight in exam.weights:
        if (
            weight.name not in exam.copied
            or weight.name in exam.opened
            or not weight.uses
        ):
            continue
        if weight.uses[0].name in _LOOKUPS:  # rows are tokens, and columns are units
            axes: tuple[int, ...] = (1,)
            alike = any(
                has_copies(w.values.movedim(1, 0)) for w in _cofactors(weight, by_use)
            )
        else:
            axes = _unit_axes(exam, weight)
            alike = any(_reads_alike(exam, w) for w in _next_layers(weight, by_use))
        for axis in axes:
            if not (alike and has_copies(weight.values.movedim(axis, 0))):
                continue
            units, distinct = (
                weight.values.shape[axis],
                _distinct_units(exam, weight, axis),
            )
            if distinct <= (1 - COPIED_SHARE) * units:
                locked.append((weight, units, distinct))
            elif weight.values.any():
                drifting.append(weight)
    copied = [
        w.module for w in exam.weights if w.name in exam.copied and w.values.any()
    ]
    targets = [*(weight.module for weight, *_ in locked), *copied]
    if locked:
        weight, units, distinct = locked[0]
        also = [other.module for other, *_ in locked if other.module != weight.module]
        evidence = (
            f"The {units} units of {weight.name} are copies of just {distinct}. Copies "
            "have the same weights and get the same gradient, so no update can separate them."
        )
        evidence += f" The same holds in {listing(also)}." if also else ""
        yield causes.IDENTICAL_UNITS.at(weight.module, evidence, targets)
    elif drifting:
        evidence = (
            f"Units in {listing(w.name for w in drifting)} share their incoming and outgoing "
            "weights. Only biases, dropout or a skip connection tell them apart."
        )
        yield causes.IDENTICAL_WEIGHTS.at(drifting[0].module, evidence, targets)


def _unit_axes(exam: Examination, weight: Weight) -> tuple[int, ...]:
    """Most layers keep a unit in each row; in ``x @ weight`` it is a column."""
    if getattr(exam.anatomy.modules[weight.module], "transposed", False):
        return (1,)
    direct = exam.trace.leaves[weight.name].consumers
    return (
        (0, 1)
        if any(op.name in ("Mm", "Addmm") for op in direct) and weight.values.ndim == 2
        else (0,)
    )


def _next_layers(weight: Weight, by_use: dict[Op, Weight]) -> Iterator[Weight]:
    def onward(op: Op) -> list[Op]:
        return (
            op.consumers
            if by_use.get(op, weight).module == weight.module
            and (op.fused_call or by_use.get(op, weight) is weight)
            else []
        )

    for op in walk(weight.uses, onward):
        if by_use.get(op, weight) is not weight:
            yield by_use[op]


def _cofactors(table: Weight, by_use: dict[Op, Weight]) -> Iterator[Weight]:
    """Yield the tables whose rows multiply this one's, as in a matrix factorization."""
    products = [op for op in uses(table.uses[0]) if op.name in PRODUCTS | {"Mul"}]
    for op in walk(
        products, lambda x: x.inputs if x in products or x.name in VIEWS else ()
    ):
        other = by_use.get(op, table)
        if other is not table and op.name in _LOOKUPS and other.values.ndim > 1:
            yield other


def _reads_alike(exam: Examination, reader: Weight) -> bool:
    """Whether the next layer gives many of its inputs the same weights."""
    values = reader.values.detach()
    if values.ndim < 2:
        return False
    values = values + exam.opened.get(reader.name, 0)
    return any(
        has_copies(values.movedim(1 - axis, 0)) for axis in _unit_axes(exam, reader)
    )


def _distinct_units(exam: Examination, weight: Weight, axis: int) -> int:
    """Count the units that differ in their weights or, beyond rounding, in gradient."""
    gradient: Tensor = exam.trace.gradients[weight.name].movedim(axis, 0)
    rounding = (
        SAME_GRADIENT * max(norm(gradient), weight.reference) / len(gradient) ** 0.5
    )
    rows, slopes = fingerprints(weight.values.movedim(axis, 0)), fingerprints(gradient)
    order = torch.argsort(slopes)
    order = order[torch.argsort(rows[order], stable=True)]
    return 1 + int(
        ((rows[order].diff() != 0) | (slopes[order].diff() > rounding)).sum()
    )
