"""A sample's rows, sorted by the kind of term that each adds to the log-likelihood."""

from typing import NamedTuple

import numpy as np

from ..data.groups import Runs
from ..data.sample import Sample
from ..models.functions import ATOM
from ..models.model import Model
from ..numerics.lanes import Array, Integers, Lane
from ..symbolic.primitive import Expr, symbol
from ..symbolic.sums import WEIGHT

X, HIGH = symbol("x"), symbol("high")

EXACT, ABOVE, BELOW, BETWEEN = "exact", "above", "below", "between"
"""The density at X, and the probabilities of (X, inf), (-inf, X] and (X, HIGH]."""


class Rows(NamedTuple):
    """Columns of equal length. They are weighted if `WEIGHT` is among them."""

    kind: str
    columns: dict[Expr, Array]
    codes: Integers | Runs | None = None
    seen: bool = True
    """False for the limits of truncation, whose weights are negative."""

    @property
    def length(self) -> int:
        return len(self.columns[X])


def sort_rows(model: Model, sample: Sample, support: tuple[Lane, Lane]) -> tuple[Rows, list[Rows]]:
    """Every row with a value that stands for it, and the terms of the log-likelihood."""
    shared = {model.structure.symbols[name]: column for name, column in sample.covariates.items()}
    if sample.counts is not None:
        shared[WEIGHT] = sample.counts
    groups, codes = sample.groups, None
    if groups is not None and not (sample.exact and sample.window is None):
        codes = groups.codes
    if sample.exact:
        survey = Rows(EXACT, {X: sample.low, **shared}, None if groups is None else groups.members)
        terms = [survey]
    else:
        exact = sample.low == sample.high
        low, high = _opened(sample.low, sample.high, support, model)
        terms = _selected(EXACT, exact, {X: sample.low, **shared}, codes)
        terms += _ranges(low, high, ~exact, shared, codes)
        survey = Rows(EXACT, {X: _typical(sample, support, model.discrete), **shared}, codes)
    if sample.window is not None:
        low, high = _opened(*sample.window, support, model)
        weights: Lane = np.ones(len(sample.low)) if sample.counts is None else sample.counts
        if not sample.covariates and np.ndim(low) == np.ndim(high) == 0:
            # Limits that all rows share are one term for each group.
            weights = weights.sum(keepdims=True) if codes is None else np.bincount(codes, weights)
            codes = None if codes is None else np.arange(len(weights))
        low, high = np.broadcast_to(low, weights.shape), np.broadcast_to(high, weights.shape)
        limits = _ranges(low, high, weights > 0, shared | {WEIGHT: -weights}, codes)
        terms += [rows._replace(seen=False) for rows in limits]
    return survey, terms


def _opened(low: Lane, high: Lane, support: tuple[Lane, Lane], model: Model) -> tuple[Lane, Lane]:
    """Closed ranges as (low, high], with an end that reaches the support's made infinite."""
    if model.discrete:
        low, high = np.ceil(low), np.floor(high)
    before = low - (ATOM if model.atom else model.discrete)
    return np.where(low <= support[0], -np.inf, before), np.where(high >= support[1], np.inf, high)


def _ranges(
    low: Array, high: Array, among: Lane, shared: dict[Expr, Array], codes: Integers | None
) -> list[Rows]:
    floor, ceiling = among & (low > -np.inf), among & (high < np.inf)
    return [
        *_selected(ABOVE, floor & ~ceiling, {X: low, **shared}, codes),
        *_selected(BELOW, ceiling & ~floor, {X: high, **shared}, codes),
        *_selected(BETWEEN, floor & ceiling, {X: low, HIGH: high, **shared}, codes),
    ]


def _selected(kind: str, mask: Lane, columns: dict[Expr, Array], codes: Integers | None) -> list[Rows]:
    (rows,) = mask.nonzero()
    if not len(rows):
        return []
    return [
        Rows(
            kind,
            {name: column[rows] for name, column in columns.items()},
            None if codes is None else codes[rows],
        )
    ]


def _typical(sample: Sample, support: tuple[Lane, Lane], discrete: bool) -> Array:
    """A value in each row's range, for starting values alone."""
    low, high = np.maximum(sample.low, support[0]), np.minimum(sample.high, support[1])
    values = np.where(low == -np.inf, high, np.where(high == np.inf, low, (low + high) / 2))
    useless = ~np.isfinite(values) | ((values == support[0]) & (low < high) & (not discrete))
    if useless.any():
        # Such a row says nothing, and any value in the support will do: its neighbour's is in its units.
        donors = np.flatnonzero(~useless)
        if not len(donors):
            return np.where(np.isfinite(values), values + 1, 0.0)
        values = values[donors[np.minimum(np.searchsorted(donors, np.arange(len(values))), len(donors) - 1)]]
    return values
