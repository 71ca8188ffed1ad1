"""Groups of similar size, side by side in dense arrays.

A column has the shape ``(n,)`` for one sample and ``(n, batch)`` for several, each group's rows being
adjacent in memory. A shorter group repeats its last row with a weight of zero.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..data.groups import Runs
from ..numerics.lanes import Array, Integers, Lane
from ..symbolic.primitive import Expr
from ..symbolic.sums import WEIGHT
from .terms import Rows

_CELLS = 2**18
"""Rows times groups in a batch: enough to hide the solver's own cost, and a bound on memory."""
_MOST_CELLS, _SHARES = 2**20, 6
"""Large work has larger batches, on which threads wait less for each other, but at least this many."""
_FEW_CELLS = 2**13
"""Padding up to this many cells is cheaper than another batch."""
_PADDING = 1.25


class Batch(NamedTuple):
    survey: dict[Expr, Array]
    terms: list[Rows]
    groups: Integers | None = None
    """Which groups these are; None for the only sample."""
    chunks: Any = None
    """The `Chunks` of a huge sample, of which this is the miniature."""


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
        self.sizes = (
            rows.codes.sizes if isinstance(rows.codes, Runs) else np.bincount(rows.codes, minlength=count)
        )
        self._starts, self._order = np.cumsum(self.sizes) - self.sizes, None
        if not isinstance(rows.codes, Runs) and (rows.codes[1:] < rows.codes[:-1]).any():
            # A plain sort of group and row in one number is several times faster than a stable argsort.
            bits = len(rows.codes).bit_length()
            self._order = order = rows.codes << bits
            for start in range(0, len(order), _CELLS):
                order[start : start + _CELLS] |= np.arange(start, min(start + _CELLS, len(order)))
            order.sort()
            order &= 2**bits - 1

    def columns(self, groups: Integers) -> dict[Expr, Array]:
        sizes, starts = self.sizes[groups, None], self._starts[groups, None]
        longest = int(sizes.max())
        even = sizes.min() == longest
        if even and self._order is None and (np.diff(starts[:, 0]) == longest).all():
            run = slice(starts[0, 0], starts[-1, 0] + longest)
            return {name: column[run].reshape(-1, longest).T for name, column in self.rows.columns.items()}
        padding = np.arange(longest) >= sizes

        def laid_out(column: Any) -> Any:
            """Whole windows are copied faster than single rows, where none runs off the end."""
            if starts.max() + longest > len(column):
                return column[starts + np.minimum(np.arange(longest), sizes - 1)]
            table = sliding_window_view(column, longest)[starts[:, 0]]
            np.copyto(table, column[starts + sizes - 1], where=padding)
            return table

        index = None if self._order is None else laid_out(self._order)
        columns = {
            name: (laid_out(c) if index is None else c.take(index)).T for name, c in self.rows.columns.items()
        }
        if not even:
            columns[WEIGHT] = columns.get(WEIGHT, 1.0) * ~padding.T
        return columns


class Planner:
    """Lays the groups of a sample out in batches."""

    def __init__(self, survey: Rows, terms: list[Rows], count: int) -> None:
        self._everything = _Sorted(survey, count)
        self._kinds = [self._everything if rows is survey else _Sorted(rows, count) for rows in terms]

    def _make(self, groups: Integers) -> Batch:
        whole = self._everything.columns(groups)
        parts = [
            kind.rows._replace(
                columns=whole if kind is self._everything else kind.columns(groups), codes=None
            )
            for kind in self._kinds
            if kind.sizes[groups[0]]
        ]
        return Batch(whole, parts, groups)

    def makers(self, cells: int | None = None, among: Lane = True) -> list[Callable[[], Batch]]:
        """One for each batch, so that its arrays are gathered only when they are needed."""
        everything, kinds, wanted = self._everything, self._kinds, (self._everything.sizes > 0) & among
        cells = cells or int(
            np.clip(everything.sizes[wanted].sum() // _SHARES + _FEW_CELLS, _CELLS, _MOST_CELLS)
        )
        # Groups share a batch only if they have the same kinds of rows, so each can pad with its own.
        pattern = sum((kind.sizes > 0) << i for i, kind in enumerate(kinds)) + np.zeros(len(wanted), np.intp)
        makers: list[Callable[[], Batch]] = []
        for which in np.unique(pattern[wanted]):
            groups = np.flatnonzero((pattern == which) & wanted)
            groups = groups[np.argsort(everything.sizes[groups], kind="stable")]
            sizes, first = everything.sizes[groups], 0
            while first < len(groups):
                few = sizes[first : first + _FEW_CELLS]
                cheap = np.searchsorted(few * np.arange(1, len(few) + 1), _FEW_CELLS, "right")
                last = max(first + cheap, np.searchsorted(sizes, _PADDING * sizes[first], "right"))
                pieces = min(-(-int(sizes[last - 1] * (last - first)) // cells), int(last - first))
                makers += [partial(self._make, piece) for piece in np.array_split(groups[first:last], pieces)]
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
