"""Which group each row belongs to."""

from collections.abc import Hashable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, quoted
from ..numerics.lanes import Integers
from .columns import as_series, is_missing, library_of


@dataclass(frozen=True)
class Groups:
    codes: Integers
    """Each row's group, numbered by first appearance."""
    shape: tuple[int, ...]
    """The shape of a result."""
    keys: dict[str, NDArray[Any]]
    """For each key, its value in each group. Empty for the slices of an array."""

    @property
    def count(self) -> int:
        return prod(self.shape)

    def columns(self) -> dict[str, NDArray[Any]]:
        """What identifies each group: its keys, or its position along the other axes."""
        if self.keys:
            return self.keys
        names = ["index"] if len(self.shape) == 1 else [f"index_{i}" for i in range(len(self.shape))]
        return dict(zip(names, np.unravel_index(np.arange(self.count), self.shape), strict=True))

    def label(self, group: int) -> str:
        if self.keys:
            return ", ".join(quoted(values[group]) for values in self.keys.values())
        return str(list(map(int, np.unravel_index(group, self.shape))))


def slices(shape: tuple[int, ...], length: int) -> Groups:
    return Groups(np.repeat(np.arange(prod(shape)), length), shape, {})


def as_keys(column: Any, label: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """A key for each row, and whether it is missing."""
    series = as_series(column)
    if series is not None:
        missing = np.asarray(series.is_null().to_numpy(), bool)
        # NumPy has no time zones, and turns whole numbers with a gap among them into floats.
        whole = missing.any() or getattr(series.dtype, "time_zone", None) or series.dtype.is_nested()
        values = (
            np.fromiter(series.to_list(), object, len(series)) if whole else np.asarray(series.to_numpy())
        )
    else:
        if library_of(column) and hasattr(column, "tolist"):
            column = column.tolist()
        kinds = set(map(type, column)) if isinstance(column, list | tuple) else set()
        mixed = len(kinds) > 1 or tuple in kinds
        values = np.fromiter(column, object, len(column)) if mixed else np.asarray(column)
        missing = np.ma.getmaskarray(column) if hasattr(column, "_mask") else np.zeros(values.shape, bool)
    if values.ndim != 1 or (
        values.dtype.kind == "O" and not all(isinstance(k, Hashable) for k in values[:100])
    ):
        raise DataError(
            f"{quoted(label)} must hold one key for each row. For several keys, list their columns."
        )
    if values.dtype.kind == "O" and (series is None or missing.any()):
        missing = missing | np.fromiter(map(is_missing, values), bool, len(values))
    return values, missing | (values != values) if values.dtype.kind in "fmM" else missing


def by_keys(keys: dict[str, NDArray[Any]], present: NDArray[np.bool_]) -> Groups:
    """Group the rows that have all their keys. The others get the first group's code, and are never used."""
    rows = slice(None) if present.all() else np.flatnonzero(present)
    kept = {name: values[rows] for name, values in keys.items()}
    first, *others = kept.values()
    numbered, heads = _numbered(first)
    for values in others:
        more, distinct = _numbered(values)
        numbered, heads = _numbered(numbered * len(distinct) + more)
    codes = np.zeros(len(present), np.intp)
    codes[rows] = numbered
    return Groups(codes, (len(heads),), {name: values[heads] for name, values in kept.items()})


def _numbered(values: NDArray[Any]) -> tuple[Integers, Integers]:
    """A number for each row by order of first appearance, and the row of each first appearance."""
    # Tables usually keep a group's rows together, and then only the first of each run is looked up.
    runs = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    leading = values[runs]
    if values.dtype.kind == "O":
        seen: dict[object, int] = {}
        leading = np.fromiter((seen.setdefault(key, len(seen)) for key in leading), np.intp, len(leading))
    _, first, inverse = np.unique(leading, return_index=True, return_inverse=True)
    order = np.argsort(first)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return np.repeat(rank[inverse], np.diff(runs, append=len(values))), runs[first[order]]
