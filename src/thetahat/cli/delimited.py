"""Reads delimited text into a table."""

import codecs
import math
import re

import charset_normalizer
import polars as pl

from thetahat.cli.heading import filled
from thetahat.cli.layout import UNDIVIDED, Layout, find_layout, rows
from thetahat.cli.settings import DELIMITERS, Settings
from thetahat.cli.spelling import is_value
from thetahat.cli.table import Column, Table, empty, headed_table
from thetahat.cli.wording import plural
from thetahat.errors import DataError, quoted

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def read_delimited(raw: bytes, source: str, settings: Settings) -> Table:
    text, encoding = _decoded(raw, source)
    layout = find_layout(text, settings)
    heading = layout.heading
    if heading.is_list:
        cells = pl.DataFrame({"values": heading.body[0][1][: len(heading.names)]})
        lines = pl.repeat(heading.start, cells.height, eager=True)
    else:
        cells, lines = _split_quickly(text, layout) or _split_carefully(text, layout)
        _refuse_rows_within_cells(cells, lines, layout, b'"' in text)
    notes = [encoding, _separation(layout)]
    return headed_table(source, heading, list(map(Column, cells)), lines, notes, layout.continental)


def _decoded(raw: bytes, source: str) -> tuple[bytes, str]:
    """The text in UTF-8, and the name of the encoding that it had."""
    # The first encoding that decodes wins: scores for how much a text looks like prose mislead on numbers.
    match = charset_normalizer.from_bytes(
        raw,
        cp_isolation=list(_ENCODINGS),
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None or UNDIVIDED in str(match):
        known = ", ".join(_ENCODINGS.values())
        raise DataError(f"The content of {source} is not text in any of {known}. Save it as CSV in UTF-8.")
    text = raw.removeprefix(codecs.BOM_UTF8) if match.encoding == "utf_8" else str(match).encode()
    return text if b"\n" in text else text.replace(b"\r", b"\n"), _ENCODINGS[match.encoding]


def _split_quickly(text: bytes, layout: Layout) -> tuple[pl.DataFrame, pl.Series] | None:
    """Cells and their lines by polars, or None where it fails or might differ from the careful split."""
    delimiter, width, has_quotes = layout.delimiter, len(layout.heading.names), b'"' in text
    if has_quotes and f'{delimiter} "'.encode() in text:
        return None
    paddings = (b"\t", b"  ", b"\n ", b" \n", b" \r")
    if delimiter == " " and (text.endswith(b" ") or any(padding in text for padding in paddings)):
        return None
    try:
        cells = pl.read_csv(
            text,
            has_header=False,
            separator=delimiter,
            skip_lines=layout.heading.start - 1,
            schema={f"column_{index + 1}": pl.String for index in range(layout.fields)},
        )
    except pl.exceptions.PolarsError:
        return None
    if not all(empty(column).all() for column in cells.get_columns()[width:]):
        return None

    def count(character: str) -> pl.Expr:
        """How often each row's cells hold a character, which they can only between quotes."""
        return pl.sum_horizontal(pl.all().str.count_matches(character, literal=True))

    lines = pl.int_range(
        layout.heading.start, layout.heading.start + cells.height, dtype=pl.UInt32, eager=True
    )
    if has_quotes and text.count(b"\n") >= layout.heading.start + cells.height - (not text.endswith(b"\n")):
        lines += cells.select(count("\n").cum_sum().shift(fill_value=0)).to_series()
    kept, lines = _without_empty_rows(cells[:, :width], lines)

    # polars pads a short row with nulls, which only the number of delimiters tells from empty cells.
    if kept[:, -1].has_nulls():
        body = text.split(b"\n", layout.heading.start - 1)[-1].rstrip(b"\r\n")
        separating = body.count(delimiter.encode()) - (
            has_quotes and cells.select(count(delimiter).sum()).item()
        )
        if separating != (layout.fields - 1) * (body.count(b"\n") + 1):
            return None
    return kept, lines


def _split_carefully(text: bytes, layout: Layout) -> tuple[pl.DataFrame, pl.Series]:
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
        f"if it is not {_separation(layout)}, add --delimiter."
    )


def _without_empty_rows(cells: pl.DataFrame, lines: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    # Sorting before "!" is a quick test that every empty or blank cell passes.
    blank = (cells[:, 0] < "!").fill_null(True).arg_true()
    for column in cells:
        blank = blank.filter(empty(column.gather(blank)))
    if cells.width == 1:  # A line of just "" is how programs write a missing value, and stays.
        blank = blank.filter(cells[:, 0].gather(blank).ne_missing(""))
    if blank.is_empty():
        return cells, lines
    keep = pl.repeat(True, cells.height, eager=True).scatter(blank, False)
    return cells.filter(keep), lines.filter(keep)


def _refuse_rows_within_cells(cells: pl.DataFrame, lines: pl.Series, layout: Layout, quotes: bool) -> None:
    """Refuse a cell that seems to hold other values: between two stray quotation marks, or as a list."""
    if cells.shape == (1, 1) and layout.heading.header and re.search(r"\d[, ]\d{3}[, ]\d", cells.item()):
        raise DataError(f"Line {lines[0]} may be one number or several. Put one value on each line.")
    for column in cells if quotes else ():
        for row in column.str.contains("\n", literal=True).arg_true():
            for line in column[row].splitlines()[1:]:
                parts = line.split(layout.delimiter)
                if len(parts) == cells.width and any(
                    is_value(part.strip()) for part in parts if part.strip()
                ):
                    raise DataError(
                        f"A quotation mark on line {lines[row]} opens a cell that takes in {quoted(line)}, "
                        "which looks like a row. Delete the mark, or put that cell on one line."
                    )


def _separation(layout: Layout) -> str:
    names = {mark: f"{name}-separated" for name, mark in DELIMITERS.items()} | {UNDIVIDED: "one column"}
    return names.get(layout.delimiter, f"separated by {quoted(layout.delimiter)}")
