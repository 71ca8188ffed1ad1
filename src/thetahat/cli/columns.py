"""A file's table as the library's ``data=``: columns by the user's names, and errors by the file's lines."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from thetahat.cli.cells import BadCell, Numbers, to_flags, to_keys, to_numbers
from thetahat.cli.settings import Settings
from thetahat.cli.spelling import folded
from thetahat.cli.table import Column, Table
from thetahat.errors import DataError, choices, plural, quoted


class Columns(Mapping[str, Any]):
    """All the columns of a table, each converted when it is first fetched.

    A column that the user named is listed under that spelling. `keys` are fetched as polars text, `flags`
    as NumPy booleans (floats, if some are missing), and all others as NumPy floats.
    """

    def __init__(
        self,
        table: Table,
        settings: Settings,
        *,
        numbers: Collection[str] = (),
        flags: Collection[str] = (),
        keys: Collection[str] = (),
    ) -> None:
        if shared := [name for name in keys if name in (*numbers, *flags)]:
            raise DataError(
                f"The column {quoted(shared[0])} cannot both name the groups and hold values. "
                "Give --by a copy of it under another name."
            )
        self._table, self._settings, self._flags, self._keys = table, settings, flags, keys
        self._fetched: dict[str, Any] = {}
        self.notes = list(table.notes)
        named = {name: self._find(name) for name in (*numbers, *flags, *keys)}
        self.unclaimed = [name for index, name in enumerate(table.names) if index not in named.values()]
        self._names = list(dict.fromkeys([*named, *self.unclaimed]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        if name not in self._fetched:
            self._fetched[name] = self._convert(name)
        return self._fetched[name]

    def __setitem__(self, name: str, values: Any) -> None:
        self._fetched[name] = values

    def numbers(self, name: str) -> Numbers:
        """A column that may hold censored cells."""
        with self._opened(name) as column:
            numbers = to_numbers(column, self._settings, self._table.continental)
        self.notes += numbers.notes
        return numbers

    def describe(self) -> str:
        """A line that says how many rows were read from where, and how."""
        table, notes = self._table, ", ".join(dict.fromkeys(self.notes))
        return f"Read {plural(len(table.lines), 'row')} from {table.source} ({notes})."

    def place(self, row: int, column: str) -> str:
        """How the library's messages name a row."""
        return self._table.place(row) + (f" of column {quoted(column)}" if column in self else "")

    def refusal(self, name: str, row: int, reason: str) -> DataError:
        """The error for one cell."""
        return self._error(name, BadCell(self._table.columns[self._find(name)].spelled(), row, reason))

    def _error(self, name: str, cell: BadCell) -> DataError:
        return DataError(f"The cell in {self.place(cell.row, name)} is {cell}", cell.row, name)

    @contextmanager
    def _opened(self, name: str) -> Iterator[Column]:
        column = self._table.columns[self._find(name)]
        if column.unreadable:
            raise DataError(
                f"The column {quoted(name)} is of the type {column.unreadable}. "
                "Write it again with one number or text in each cell."
            )
        try:
            yield column
        except BadCell as cell:
            raise self._error(name, cell) from None

    def _find(self, name: str) -> int:
        """The position of the column of this name or, failing that, of this name in another letter case."""
        table, names = self._table, self._table.names
        found = [index for index, known in enumerate(names) if known == name]
        found = found or [index for index, known in enumerate(names) if folded(known) == folded(name)]
        if not (found or table.header) and name in (str(each.spelled()[0]).strip() for each in table.columns):
            raise DataError(f"{quoted(name)} is on {table.place(0)}, which looks like data. Add --header.")
        if not found:
            raise DataError(f"There is no column {quoted(name)}. {choices(name, names)}\n{self.describe()}")
        if len(found) > 1:
            raise DataError(
                f"Columns {found[0] + 1} and {found[1] + 1} of the header are both named {quoted(name)}. "
                "Rename one of them."
            )
        return found[0]

    def _convert(self, name: str) -> Any:
        with self._opened(name) as column:
            if name in self._keys:
                return to_keys(column).alias(name)
            if name in self._flags:
                return to_flags(column, self._settings).to_numpy()
        values, censored, _ = self.numbers(name)
        if censored.height:
            raise self.refusal(
                name,
                censored["row"][0],
                "a censored value, which only the column of --x can hold. Write a number; with --low and "
                "--high, leave the open end empty.",
            )
        return values.to_numpy()
