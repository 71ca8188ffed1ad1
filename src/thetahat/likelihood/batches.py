"""Groups of similar size, side by side in dense arrays.

A column has the shape ``(n,)`` for one sample and ``(n, batch)`` for several, each group's rows being
adjacent in memory. A shorter group repeats its last row with a weight of zero.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..numerics.lanes import Array, Integers, Lane
from ..symbolic.primitive import Expr
from ..symbolic.sums import WEIGHT
from .terms import Rows

_CELLS = 2**18
"""Rows times groups in a batch: enough to hide the solver's own cost, and a bound on memory."""
_FEW_CELLS = 2**13
"""Padding up to this many cells is cheaper than another batch."""
_PADDING = 1.25


class Batch(NamedTuple):
    survey: dict[Expr, Array]
    terms: list[Rows]
    groups: Integers | None = None
    """Which groups these are; None for the only sample."""


def total_weight(columns: dict[Expr, Array]) -> Lane:
    if WEIGHT in columns:
        return np.add.reduce(columns[WEIGHT])
    return np.float64(len(next(iter(columns.values()))))


def weight_of(batch: Batch, *kinds: str) -> Lane:
    """How many observations are of these kinds."""
    return sum(total_weight(rows.columns) for rows in batch.terms if rows.seen and rows.kind in kinds)


class _Sorted:
    """The rows of one kind, found by group."""

    def __init__(self, rows: Rows, count: int) -> None:
        assert rows.codes is not None
        self.rows = rows
        self.sizes = np.bincount(rows.codes, minlength=count)
        self._starts = np.cumsum(self.sizes) - self.sizes
        together = (rows.codes[1:] >= rows.codes[:-1]).all()
        # A plain sort of group and row in one number is several times faster than a stable argsort.
        length = len(rows.codes)
        self._order = None if together else np.sort(rows.codes * length + np.arange(length)) % length

    def columns(self, groups: Integers) -> dict[Expr, Array]:
        sizes, starts = self.sizes[groups, None], self._starts[groups, None]
        longest = int(sizes.max())
        even = sizes.min() == longest
        if even and self._order is None and (np.diff(starts[:, 0]) == longest).all():
            run = slice(starts[0, 0], starts[-1, 0] + longest)
            return {name: column[run].reshape(-1, longest).T for name, column in self.rows.columns.items()}
        along = np.arange(longest)
        index = starts + np.minimum(along, sizes - 1)
        index = index if self._order is None else self._order[index]
        columns = {name: column[index].T for name, column in self.rows.columns.items()}
        if not even:
            columns[WEIGHT] = columns.get(WEIGHT, 1.0) * (along < sizes).T
        return columns


def plan_batches(
    survey: Rows, terms: list[Rows], count: int, cells: int = _CELLS
) -> list[Callable[[], Batch]]:
    """A maker for each batch, so that its arrays are gathered only when they are needed."""
    everything = _Sorted(survey, count)
    kinds = [everything if rows is survey else _Sorted(rows, count) for rows in terms]

    def make(groups: Integers) -> Batch:
        whole = everything.columns(groups)
        present = [kind for kind in kinds if kind.sizes[groups[0]]]
        parts = [
            k.rows._replace(columns=whole if k is everything else k.columns(groups), codes=None)
            for k in present
        ]
        return Batch(whole, parts, groups)

    # Groups share a batch only if they have the same kinds of rows, so each can pad with its own.
    pattern = sum((kind.sizes > 0) << i for i, kind in enumerate(kinds)) + np.zeros(count, np.intp)
    makers: list[Callable[[], Batch]] = []
    for which in np.unique(pattern[everything.sizes > 0]):
        groups = np.flatnonzero((pattern == which) & (everything.sizes > 0))
        groups = groups[np.argsort(everything.sizes[groups], kind="stable")]
        sizes, first = everything.sizes[groups], 0
        while first < len(groups):
            few = sizes[first : first + _FEW_CELLS]
            cheap = np.searchsorted(few * np.arange(1, len(few) + 1), _FEW_CELLS, "right")
            last = max(first + cheap, np.searchsorted(sizes, _PADDING * sizes[first], "right"))
            pieces = min(-(-int(sizes[last - 1] * (last - first)) // cells), int(last - first))
            makers += [partial(make, piece) for piece in np.array_split(groups[first:last], pieces)]
            first = int(last)
    return makers


def thinned(columns: dict[Expr, Array], size: int, extremes_of: Expr | None) -> dict[Expr, Array]:
    """About ``size`` evenly spaced rows of one sample, with those of a column's least and greatest value."""
    length = len(next(iter(columns.values())))
    if length < 2 * size:
        return columns
    stride = length // size | 1
    if extremes_of is None:
        return {name: column[::stride].copy() for name, column in columns.items()}
    rows = np.append(
        np.arange(0, length, stride), [columns[extremes_of].argmin(), columns[extremes_of].argmax()]
    )
    return {name: column[rows] for name, column in columns.items()}
