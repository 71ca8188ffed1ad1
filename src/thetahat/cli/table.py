"""A file's cells, whatever its format, with the line or row that each came from."""

from dataclasses import dataclass, replace

import polars as pl

from thetahat.cli.heading import Heading


@dataclass(frozen=True)
class Column:
    """Text, and apart from it what the file stores as numbers, so that no decimal mark can change those."""

    text: pl.Series
    stored: pl.Series | None = None
    unreadable: str | None = None  # The type of cells that are neither, such as lists.

    def spelled(self) -> pl.Series:
        """Every cell as text."""
        if self.stored is None:
            return self.text
        if not self.stored.dtype.is_float():
            return self.stored.cast(pl.String)
        return self.text.fill_null(self.stored.fill_nan(None).cast(pl.String).str.strip_suffix(".0"))

    def filter(self, keep: pl.Series) -> "Column":
        stored = None if self.stored is None else self.stored.filter(keep)
        return replace(self, text=self.text.filter(keep), stored=stored)


def column_of(cells: pl.Series) -> Column:
    """The column for cells that are all of one type."""
    kind, nothing = cells.dtype, pl.Series(dtype=pl.String)
    if kind.is_numeric():
        return Column(nothing.clear(len(cells)), stored=cells)
    if kind.is_nested() or kind == pl.Binary:
        return Column(nothing.clear(len(cells)), unreadable=kind.base_type().__name__)
    return Column(cells.dt.to_string() if kind == pl.Duration else cells.cast(pl.String))


@dataclass(frozen=True)
class Table:
    """The rows of data, without the empty ones."""

    source: str
    names: list[str]
    columns: list[Column]
    lines: pl.Series  # The line on which each row starts.
    unit: str  # What the file has: a "line" or a "row".
    notes: list[str]  # How the file was read.
    header: bool = True
    continental: bool = False  # Whether there are signs that a point may separate thousands.

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def without(self, rows: list[int], note: str) -> "Table":
        keep = pl.repeat(True, len(self.lines), eager=True).scatter(rows, False)
        columns = [column.filter(keep) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines.filter(keep), notes=[*self.notes, note])


def headed_table(
    source: str,
    heading: Heading,
    columns: list[Column],
    lines: pl.Series,
    notes: list[str],
    continental: bool = False,
) -> Table:
    """The table under a heading. A column with no name is numbered, or left out if it is empty."""
    names = heading.names + [""] * len(columns)
    kept = {index: column for index, column in enumerate(columns) if names[index] or _holds_anything(column)}
    return Table(
        source,
        [names[index] or f"column{index + 1}" for index in kept],
        list(kept.values()),
        lines,
        heading.unit,
        notes + heading.describe(len(lines), lines[-1]),
        heading.header,
        continental,
    )


def empty(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars().fill_null("") == ""


def _holds_anything(column: Column) -> bool:
    cells = column.spelled()
    return not (empty(cells.head(1)).all() and empty(cells).all())
