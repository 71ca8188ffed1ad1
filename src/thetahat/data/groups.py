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

    def listed(self) -> NDArray[Any]:
        """Each group's key, or tuple of keys."""
        columns = list(self.columns().values())
        if len(columns) == 1:
            return columns[0].copy()
        keys = zip(
            *(column if column.dtype.kind in "mM" else column.tolist() for column in columns), strict=True
        )
        return np.fromiter(keys, object, self.count).reshape(self.shape)

    def texts(self, some: dict[int, str]) -> NDArray[Any]:
        """A text for each group, empty where there is none."""
        texts = np.full(self.count, "", object)
        texts[list(some)] = list(some.values())
        return texts.reshape(self.shape)

    def label(self, group: int) -> str:
        if self.keys:
            return ", ".join(quoted(values[group]) for values in self.keys.values())
        return str(list(map(int, np.unravel_index(group, self.shape))))


def slices(shape: tuple[int, ...], length: int) -> Groups:
    return Groups(np.repeat(np.arange(prod(shape)), length), shape, {})


class Key:
    """One column of ``by=``.

    Attributes
    ----------
    firsts : array
        For each row, the first row that has the same key.
    """

    def __init__(self, column: Any, label: str) -> None:
        self._series = series = as_series(column)
        if series is not None and not (series.dtype.is_nested() or type(series.dtype).__name__ == "Object"):
            self.missing = np.array(series.is_null().to_numpy(), bool)
            if series.dtype.is_float():
                self.missing |= np.asarray(series.is_nan().fill_null(False).to_numpy(), bool)
            self.firsts = _firsts_in_series(series)
            return
        self._series, self._values = None, _as_values(column if series is None else series.to_list())
        values = self._values
        if values.ndim != 1 or not all(isinstance(key, Hashable) for key in values[:100]):
            raise DataError(
                f"{quoted(label)} must hold one key for each row. For several keys, list the columns."
            )
        self.missing = (
            np.fromiter(map(is_missing, values), bool) if values.dtype.kind == "O" else values != values
        )
        if hasattr(column, "_mask") and isinstance(column, np.ndarray):
            self.missing |= np.ma.getmaskarray(column)
        self.firsts = _firsts(values)

    def at(self, rows: Integers) -> NDArray[Any]:
        if self._series is None:
            return self._values[rows]
        chosen = self._series[rows]
        # NumPy has no time zones.
        zoned = getattr(chosen.dtype, "time_zone", None)
        return np.fromiter(chosen.to_list(), object) if zoned else np.asarray(chosen.to_numpy())


def _as_values(column: Any) -> NDArray[Any]:
    """An array in which no two keys have become equal, as 1 and "1" or two large numbers can."""
    if library_of(column) and hasattr(column, "tolist"):
        column = column.tolist()
    kinds = set(map(type, column)) if isinstance(column, list | tuple) else set()
    return np.fromiter(column, object) if len(kinds) > 1 or kinds & {tuple, list} else np.asarray(column)


def _firsts_in_series(series: Any) -> Integers:
    import narwhals

    rows = series.alias("key").to_frame().with_row_index("row")
    return np.asarray(
        rows.select(narwhals.col("row").min().over("key"))["row"].fill_null(0).to_numpy(), np.intp
    )


def _firsts(values: NDArray[Any]) -> Integers:
    rows = np.arange(len(values))
    if values.dtype.kind == "O":
        seen: dict[object, int] = {}
        return np.fromiter(map(seen.setdefault, values, range(len(values))), np.intp)
    if values.dtype.kind in "iu" and len(values) and int(values.max()) - int(values.min()) < 4 * len(values):
        numbers = (values - values.min()).astype(f"u{values.itemsize}").astype(np.intp)
    else:
        # Tables usually keep a group's rows together, and then only the first of each run is sorted.
        runs = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))[: len(values)]
        numbers = np.repeat(
            np.unique(values[runs], return_inverse=True)[1], np.diff(runs, append=len(values))
        )
    table = np.full(numbers.max(initial=0) + 1, len(values))
    np.minimum.at(table, numbers, rows)
    firsts: Integers = table[numbers]
    return firsts


def by_keys(keys: dict[str, Key], present: NDArray[np.bool_]) -> Groups:
    """Group the rows that have all their keys. The others get some group's code, and are never used."""
    firsts, *others = (key.firsts for key in keys.values())
    for more in others:
        firsts = _firsts(firsts * len(firsts) + more)
    if not present.all():
        firsts = _firsts(np.where(present, firsts, -1))
    leading = (firsts == np.arange(len(firsts))) & present
    heads = np.flatnonzero(leading)
    codes = np.maximum(np.cumsum(leading) - 1, 0)[firsts]
    return Groups(codes, (len(heads),), {name: key.at(heads) for name, key in keys.items()})
