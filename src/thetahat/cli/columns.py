"""A file's table as the library's ``data=``: columns by the user's names, and errors by the file's lines."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from thetahat.cli.cells import BadCell, to_flags, to_keys, to_numbers
from thetahat.cli.table import Table, plural
from thetahat.errors import DataError, choices, quoted


class Columns(Mapping[str, Any]):
    """All the columns of a table, each converted when it is first fetched.

    A column that the user named is listed under that spelling. `keys` are fetched as polars text, `flags`
    as NumPy booleans (floats, if some are missing), and all others as NumPy floats.
    """

    def __init__(
        self,
        table: Table,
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
        self._table, self._flags, self._keys = table, flags, keys
        self._fetched: dict[str, Any] = {}
        self._decimal_commas = False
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
            try:
                self._fetched[name] = self._convert(name)
            except BadCell as cell:
                raise DataError(
                    f"The cell in {self.place(cell.row, name)} is {cell}", cell.row, name
                ) from None
        return self._fetched[name]

    def describe(self) -> str:
        """A line that says how many rows were read from where, and how."""
        table = self._table
        notes = table.notes + ["decimal commas"] * self._decimal_commas
        return f"Read {plural(len(table.lines), 'row')} from {table.source} ({', '.join(notes)})."

    def place(self, row: int, column: str) -> str:
        """How the library's messages name a row."""
        return f"line {self._table.lines[row]}" + (f" of column {quoted(column)}" if column in self else "")

    def _find(self, name: str) -> int:
        """The position of the column of this name or, failing that, of this name in another letter case."""
        names = self._table.names
        folded = " ".join(name.split()).casefold()
        found = [index for index, known in enumerate(names) if known == name]
        found = found or [index for index, known in enumerate(names) if known.casefold() == folded]
        if (
            not found
            and not self._table.header
            and name in (str(cells[0]).strip() for cells in self._table.columns)
        ):
            raise DataError(
                f"{quoted(name)} is on line {self._table.lines[0]}, which looks like data. Add --header."
            )
        if not found:
            raise DataError(f"There is no column {quoted(name)}. {choices(name, names)}\n{self.describe()}")
        if len(found) > 1:
            raise DataError(
                f"Columns {found[0] + 1} and {found[1] + 1} of the header are both named {quoted(name)}. "
                "Rename one of them."
            )
        return found[0]

    def _convert(self, name: str) -> Any:
        table = self._table
        cells = table.columns[self._find(name)].alias(name)
        if name in self._keys:
            return to_keys(cells)
        if name in self._flags:
            return to_flags(cells).to_numpy()
        numbers, mark = to_numbers(cells, table.decimal, table.continental)
        self._decimal_commas |= mark == ","
        return numbers.to_numpy()
