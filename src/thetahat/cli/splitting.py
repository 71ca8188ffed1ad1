"""Splits text into cells, and finds the line of each row: by polars where that is safe, else row by row."""

from collections.abc import Collection

import numpy as np
import polars as pl
import polars.selectors as cs

from thetahat.cli.heading import filled
from thetahat.cli.layout import Layout, rows
from thetahat.cli.table import empty
from thetahat.errors import DataError, plural, quoted

_BLOCK = 1 << 18  # bytes


def split_quickly(
    text: bytes, layout: Layout, idle: Collection[int]
) -> tuple[pl.DataFrame, pl.Series] | None:
    """Cells and their lines by polars, or None where it fails or might differ from the careful split.

    The `idle` columns, whose values nothing uses, may come back as rough numbers in a quarter of the memory.
    """
    delimiter, start, has_quotes = layout.delimiter, layout.heading.start, b'"' in text
    if has_quotes and b" " in text and f'{delimiter} "'.encode() in text:
        return None
    paddings = (b"\t", b"  ", b"\n ", b" \n", b" \r")
    if delimiter == " " and (text.endswith(b" ") or any(padding in text for padding in paddings)):
        return None
    schema = {str(index): pl.Float32 if index in idle else pl.String for index in range(layout.fields)}
    try:
        cells = pl.read_csv(text, has_header=False, separator=delimiter, skip_lines=start - 1, schema=schema)
    except pl.exceptions.PolarsError:
        return split_quickly(text, layout, ()) if idle else None
    width = len(layout.heading.names)
    if not all(empty(column).all() for column in cells.get_columns()[width:]):
        return None

    def within(character: str) -> pl.Expr:
        """How often each row's cells hold a character, which they can only between quotes."""
        return pl.sum_horizontal(cs.string().str.count_matches(character, literal=True))

    lines = pl.int_range(start, start + cells.height, dtype=pl.UInt32, eager=True)
    if has_quotes and _count(text, "\n") >= start + cells.height - (not text.endswith(b"\n")):
        lines += cells.select(within("\n").cum_sum().shift(fill_value=0)).to_series()
    kept, lines = _without_empty_rows(cells[:, :width], lines)

    # polars pads a short row with nulls, which only the number of delimiters tells from empty cells.
    if kept[:, -1].has_nulls():
        body = _from_line(text, start)
        separating = _count(body, delimiter) - (has_quotes and cells.select(within(delimiter).sum()).item())
        if separating != (layout.fields - 1) * (_count(body, "\n") + 1):
            return None
    return kept, lines


def _from_line(text: bytes, line: int) -> memoryview:
    """The text from a line on, without its last line ends, and without a copy."""
    first, last = 0, len(text)
    for _ in range(line - 1):
        first = text.index(b"\n", first) + 1
    while text[last - 1] in b"\r\n":
        last -= 1
    return memoryview(text)[first:last]


def _count(text: bytes | memoryview, character: str) -> int:
    """Several times as fast as ``bytes.count``."""
    codes = np.frombuffer(text, np.uint8)
    blocks = (codes[first : first + _BLOCK] for first in range(0, len(codes), _BLOCK))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def split_carefully(text: bytes, layout: Layout) -> tuple[pl.DataFrame, pl.Series]:
    """Cells and their lines, row by row, refusing a row that does not fit the table."""
    width = len(layout.heading.names)
    kept, lines = [], []
    for line, cells in rows(text, layout.delimiter, layout.heading.start):
        if len(cells) != width:
            if not (count := filled(cells)):
                continue
            if len(cells) < width or count > width:
                raise _ragged(line, cells, layout)
        kept.append(tuple(cells[:width]))
        lines.append(line)
    schema = {str(index): pl.String for index in range(width)}
    return _without_empty_rows(pl.DataFrame(kept, schema, orient="row"), pl.Series(lines))


def _ragged(line: int, cells: list[str], layout: Layout) -> DataError:
    width = len(layout.heading.names)
    if len(cells) < width:
        remedy = "Give the line all its cells, even empty ones, or delete it if it is not data"
    else:
        remedy = "Put quotation marks round a cell that holds the delimiter"
    return DataError(
        f"Line {line} has {plural(len(cells), 'cell')}, but line {layout.heading.top} has {width}: "
        f"{quoted(layout.delimiter.join(cells))}. {remedy}. If the table starts after line N, add --skip N; "
        f"if it is not {layout.separation}, add --delimiter."
    )


def _without_empty_rows(cells: pl.DataFrame, lines: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    first = cells[:, 0]
    # Sorting before "!" is a quick test that every empty or blank cell passes.
    blank = (first < "!" if first.dtype == pl.String else first.is_null()).fill_null(True).arg_true()
    for column in cells:
        blank = blank.filter(empty(column.gather(blank)))
    if cells.width == 1:  # A line of just "" is how programs write a missing value, and stays.
        blank = blank.filter(first.gather(blank).ne_missing(""))
    if blank.is_empty():
        return cells, lines
    keep = pl.repeat(True, cells.height, eager=True).scatter(blank, False)
    return cells.filter(keep), lines.filter(keep)
