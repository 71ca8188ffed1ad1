"""Arrays, lists and the columns of tables, as NumPy arrays."""

import numbers
import sys
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from ..errors import DataError, choices, quoted
from ..numerics.lanes import Array


def place(row: int, label: str, shape: tuple[int, ...] = ()) -> str:
    if len(shape) > 1:
        return f"element {tuple(map(int, np.unravel_index(row, shape)))} of {quoted(label)}"
    return f"row {row} of {quoted(label)} (counting from 0)"


def library_of(value: object) -> str | None:
    """The table library that a value comes from."""
    name = type(value).__module__.partition(".")[0]
    return name if name in ("pandas", "polars", "pyarrow") else None


def is_lazy(value: object) -> bool:
    return type(value).__module__.partition(".")[0] in ("dask", "dask_expr")


class Table:
    """What ``data=`` holds: a data frame, a mapping of names to arrays, or nothing."""

    def __init__(self, data: Any) -> None:
        self.library = library_of(data)
        self._data = data
        self._index = data.index if self.library == "pandas" else None
        self.names: list[str] = []
        self.named: dict[str, str] = {}
        """The column that each keyword has named, as against held."""
        self.place: Callable[[int, str], str] = place
        """Names a row. A mapping that was read from a file can offer its own way, by lines."""
        if isinstance(data, Mapping):
            self.place = getattr(data, "place", place)
            self.names = [name for name in data if isinstance(name, str)]
        elif is_lazy(data) and hasattr(data, "columns"):
            self.names = [name for name in data.columns if isinstance(name, str)]
        elif data is not None:
            import narwhals

            try:
                self._data = narwhals.from_native(data, eager_only=True)
            except narwhals.exceptions.DuplicateError:
                raise DataError("data= has two columns of the same name. Rename one.") from None
            except TypeError:
                raise DataError(
                    f"data= is a {type(data).__name__}. Give a pandas, polars (collected), Arrow or Dask "
                    "table, an xarray Dataset, or a dict of arrays."
                ) from None
            self.names = [name for name in self._data.columns if isinstance(name, str)]

    def fetch(self, value: Any, keyword: str) -> tuple[Any, str]:
        """The column that a keyword names or holds, and what to call it in a message."""
        if isinstance(value, str):
            if self._data is None:
                raise DataError(f"{quoted(value)} names a column, but there is no table. Add data=.")
            if value not in self.names:
                raise DataError(f"The data have no column {quoted(value)}. {choices(value, self.names)}")
            label, column = value, self._data[value]
            self.named[keyword] = value
            column = column if isinstance(self._data, Mapping) or is_lazy(column) else column.to_native()
        elif self._data is not None and isinstance(value, int) and not keyword.endswith("limit"):
            raise DataError(f"A column is named by text, but {keyword} is {value}. Give the column itself.")
        else:
            column, label = value, keyword
            if type(column) is np.ndarray:
                return column, label
            if is_lazy(column) and not getattr(column, "ndim", 0) and hasattr(column, "compute"):
                return column.compute(), label
            if library_of(column) and isinstance(name := getattr(column, "name", None), str) and name:
                label = name
        if library_of(column) == "pandas" and column.ndim == 1 and hasattr(column, "index"):
            self._index = column.index if self._index is None else self._index
            if len(column) == len(self._index) and not column.index.equals(self._index):
                raise DataError(
                    f"{quoted(label)} has another index than the other columns, so their rows may not match. "
                    "Put them in one table, or use .to_numpy() to pair them by position."
                )
        return column, label


def as_series(column: Any) -> Any:
    """A table library's column as a narwhals series, or None for anything else."""
    if library_of(column) is None:
        return None
    import narwhals

    if type(column).__module__ == "pyarrow.lib" and hasattr(column, "buffers"):
        column = sys.modules["pyarrow"].chunked_array([column])
    series = narwhals.from_native(column, series_only=True, pass_through=True)
    return series if isinstance(series, narwhals.Series) else None


def as_floats(column: Any, label: str) -> Array:
    """Numbers in double precision, with NaN for what is missing. Text is refused, never guessed at."""
    if type(column) is not np.ndarray:
        column = _as_array(column, label)
    kind = column.dtype.kind
    if kind in "biuf":
        return column.astype(float, copy=False)  # type: ignore[no-any-return]
    if kind in "mM":
        raise DataError(
            f"{quoted(label)} holds dates or durations. Convert them to numbers in the unit that you want, "
            "such as days."
        )
    values = np.empty(column.shape)
    for row, cell in enumerate(column.flat):
        if is_missing(cell):
            values.flat[row] = np.nan
        elif isinstance(cell, numbers.Real | Decimal | np.bool_):
            values.flat[row] = _as_float(cell)
        else:
            where = place(row, label, column.shape)
            what = f"the text {quoted(cell)}" if isinstance(cell, str) else quoted(cell)
            message = f"The data must be real numbers, but {where} is {what}. Convert or correct it."
            raise DataError(message, row, label)
    return values


def _as_float(cell: Any) -> float:
    try:
        return float(cell)
    except OverflowError:
        return np.inf if cell > 0 else -np.inf


def _as_array(column: Any, label: str) -> Any:
    if isinstance(column, np.ndarray) and hasattr(column, "mask"):
        return np.where(column.mask, np.nan, as_floats(np.asarray(column), label))
    series = as_series(column)
    if series is not None and (series.dtype.is_numeric() or series.dtype.is_boolean()):
        import narwhals

        return np.asarray(series.cast(narwhals.Float64).to_numpy(), float)
    try:
        array = np.asarray(column)
    except ValueError:
        raise DataError(
            f"The rows of {quoted(label)} differ in length. Give one long column, and by= for the groups."
        ) from None
    if array.ndim == 0 and array.dtype.kind == "O":
        raise DataError(
            f"{quoted(label)} is a {type(column).__name__}. Give an array, a list or a column's name."
        )
    if array.ndim > 1 and isinstance(column, list | tuple) and any(hasattr(part, "_mask") for part in column):
        return np.array([as_floats(part, label) for part in column])
    # One word in a list turns its numbers into text too, which would hide the place.
    return np.asarray(column, object) if array.dtype.kind in "US" else array


def is_missing(cell: Any) -> bool:
    if cell is None or type(cell).__name__ in ("NAType", "MaskedConstant"):
        return True
    return not isinstance(cell, np.ndarray) and bool(cell != cell)
