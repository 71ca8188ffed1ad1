"""The data of a fit: flat columns of equal length, and what is wrong with any of their rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, ModelError, plural
from ..numerics.lanes import Array, Lane, is_batch
from .columns import place
from .groups import Groups

Mask = NDArray[np.bool_]

_LARGEST_COPIED = 10_000_000
_LARGEST_COPIED_IF_REDUCED = 500_000
"""A copy takes as long as a whole fit by sufficient statistics."""


@dataclass
class Sample:
    """Each row's value lies in the closed range from ``low`` to ``high``."""

    low: Array
    high: Array
    """The same array as ``low`` if every value is exact."""
    labels: dict[str, str]
    """What a message calls each keyword's column."""
    counts: Array | None = None
    window: tuple[Lane, Lane] | None = None
    """The limits of truncation: numbers, or one for each row."""
    covariates: dict[str, Array] = field(default_factory=dict)
    groups: Groups | None = None
    layout: tuple[tuple[int, ...], int] | None = None
    """For the slices of an array, its shape and the axis along which they run."""
    library: str | None = None
    extent: tuple[Lane, Lane] | None = None
    """The least and the greatest value, if all are exact and finite."""
    unused: Mask | None = None
    dropped: int = 0
    faults: dict[int, str] = field(default_factory=dict)
    """Why each group with bad data has no answer."""
    place: Callable[[int, str], str] = place
    glimpsed: bool = False
    """Whether only a few rows have been checked so far, and ``extent`` is theirs."""
    borrowed: bool = False
    """Whether a column may be the caller's own array."""
    summarized: bool = False
    """Whether a few weighted rows stand for all, with the same sufficient statistics."""
    chunks: Any = None
    """The `Chunks` of a huge sample, of which these rows are a weighted miniature."""

    @property
    def exact(self) -> bool:
        return self.low is self.high

    @property
    def used(self) -> Mask:
        return np.ones(len(self.low), bool) if self.unused is None else ~self.unused

    def owned(self, *, reduced: bool) -> "Sample":
        """A copy that no change to the caller's arrays can reach, unless that would slow a large fit."""
        if not self.borrowed or len(self.low) > (_LARGEST_COPIED_IF_REDUCED if reduced else _LARGEST_COPIED):
            return self
        copy = self.mapped(np.ndarray.copy, self.groups)
        copy.borrowed = False
        return copy

    def whole(self, purpose: str) -> "Sample":
        """With every row, for what cannot do without them."""
        if self.summarized or (self.chunks is not None and self.chunks.lazy):
            holder = "a Summary no longer has" if self.summarized else "Dask never gathers"
            raise ModelError(
                f"{purpose} needs the rows themselves, which {holder}. Fit them in memory instead."
            )
        return self if self.chunks is None else self.chunks.gathered()

    def for_covariates(self, names: Sequence[str]) -> "Sample":
        """For a model that uses only these, and may refuse rows of its own."""
        return replace(
            self, covariates={name: self.covariates[name] for name in names}, faults=dict(self.faults)
        )

    def kinds(self) -> list[Any]:
        """The rows that are exact, censored on each side, or ranges; None stands for all."""
        if self.exact:
            return [None]
        kinds = (self.low < self.high) * (1 + (self.low == -np.inf) + 2 * (self.high == np.inf)).astype(
            np.int8
        )
        return [rows for kind in range(5) if len(rows := np.flatnonzero(kinds == kind))]

    def kept(self, rows: Mask) -> "Sample":
        return self.mapped(itemgetter(rows), self.groups and self.groups.among(rows))

    def leave_out(self, rows: Mask) -> None:
        self.unused = rows if self.unused is None else self.unused | rows

    def refuse(
        self, rows: Mask, keyword: str, rule: str, found: Array | Callable[[int], str], remedy: str
    ) -> None:
        """Rows that break a rule are an error in one sample. Among groups, they fail only their own."""
        if self.unused is not None:
            rows = rows & ~self.unused
        if not rows.any():
            return
        bad, label = np.flatnonzero(rows), self.labels.get(keyword, keyword)

        def message(row: int, others: int) -> str:
            where = self._place(row, label)
            value = found(row) if callable(found) else f"{found[row]:.15g}"
            more = f" (and {plural(others, 'more row')})" if others else ""
            return f"{rule}, but {where} is {value}{more}. {remedy}"

        if self.groups is None:
            raise DataError(message(int(bad[0]), len(bad) - 1), int(bad[0]), label)
        groups, first, counts = np.unique(self.groups.of(bad), return_index=True, return_counts=True)
        for group, row, count in zip(groups.tolist(), bad[first].tolist(), counts.tolist(), strict=True):
            self.faults[group] = message(row, count - 1)
        failed = np.zeros(self.groups.count, bool)
        failed[groups] = True
        self.leave_out(self.groups.spread(failed))

    def _place(self, row: int, label: str) -> str:
        if self.layout is None:
            return self.place(row, label)
        shape, axis = self.layout
        if self.groups is not None and self.groups.labels is not None:
            return place(row % shape[axis], label)
        *others, along = np.unravel_index(row, (*shape[:axis], *shape[axis + 1 :], shape[axis]))
        return place(int(np.ravel_multi_index((*others[:axis], along, *others[axis:]), shape)), label, shape)

    def mapped(self, change: Callable[[Any], Any], groups: Groups | None = None) -> "Sample":
        """With a change, such as a copy or a selection of rows, made to each column; and these groups."""

        def each(column: Any) -> Any:
            return change(column) if is_batch(column) and column.ndim else column

        low = change(self.low)
        changed = object.__new__(Sample)
        changed.__dict__.update(
            self.__dict__,
            low=low,
            high=low if self.exact else change(self.high),
            counts=each(self.counts),
            window=None if self.window is None else (each(self.window[0]), each(self.window[1])),
            covariates={name: change(column) for name, column in self.covariates.items()},
            groups=groups,
            unused=each(self.unused),
        )
        return changed
