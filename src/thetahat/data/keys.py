"""The columns of ``by=``, and the groups that they make."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DataError, quoted
from ..numerics.lanes import Integers
from .columns import as_series, is_missing, library_of
from .groups import Groups, Runs

_GLIMPSE = 1024


class Key:
    """One column of ``by=``.

    Attributes
    ----------
    firsts : array
        For each row, the first row that has the same key.
    """

    def __init__(self, column: Any, label: str) -> None:
        self._series = series = as_series(column)
        if series is not None and _is_simple(series):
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
        self.firsts = _firsts(comparable(values))

    def at(self, rows: Integers) -> NDArray[Any]:
        if self._series is None:
            return self._values[rows]
        chosen = self._series[rows]
        # NumPy has no time zones.
        zoned = getattr(chosen.dtype, "time_zone", None)
        return np.fromiter(chosen.to_list(), object) if zoned else np.asarray(chosen.to_numpy())


def comparable(keys: NDArray[Any]) -> NDArray[Any]:
    """With zoned times in UTC: Python takes the two passes of an autumn night's hour for one."""
    if keys.dtype.kind != "O" or not any(issubclass(kind, datetime | tuple) for kind in set(map(type, keys))):
        return keys
    return np.fromiter(map(instant, keys), object, len(keys))


def instant(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(instant, key))
    return key.astimezone(UTC) if isinstance(key, datetime) and key.tzinfo else key


def run_heads(columns: Sequence[Any], rows: int) -> Integers | None:
    """The rows at which some key changes, if they are few: tables usually keep a group's rows together."""
    changes = np.zeros(max(rows - 1, 0), bool)
    for column in columns:
        series = as_series(column)
        if series is not None and (len(series) != rows or not _is_simple(series) or series.null_count()):
            return None
        if series is None and (
            type(column) is not np.ndarray or column.shape != (rows,) or column.dtype == object
        ):
            return None
        values = column if series is None else series
        if _changes(values[:_GLIMPSE]).mean() > 0.5:
            return None
        changes |= _changes(values)
    return np.r_[0, np.flatnonzero(changes) + 1] if np.count_nonzero(changes) < rows / 2 else None


def _changes(values: Any) -> Any:
    if type(values) is np.ndarray:
        return values[1:] != values[:-1]
    if values.dtype.is_integer():
        return _changes(values.to_numpy())
    return np.asarray((values != values.shift(1))[1:].to_numpy(), bool)


def at_rows(column: Any, rows: Integers) -> Any:
    return column[rows] if (series := as_series(column)) is None else series[rows].to_native()


def _is_simple(series: Any) -> bool:
    return not (series.dtype.is_nested() or type(series.dtype).__name__ in ("Object", "Unknown"))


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
    codes = np.zeros(len(firsts), np.intp)
    codes[heads] = np.arange(len(heads))
    return Groups(codes[firsts], (len(heads),), {name: key.at(heads) for name, key in keys.items()})


def over_runs(groups: Groups, sizes: Integers) -> Groups:
    """The groups of all rows, from those of the first row of each run."""
    together = len(sizes) == groups.count
    return replace(groups, members=Runs(sizes) if together else groups.codes.repeat(sizes))
