"""Reads a delimited file into a table of text cells that knows the line of each row."""

import codecs
import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import polars as pl

from thetahat.cli.layout import DECIMALS, DELIMITERS, UNDIVIDED, Layout, filled, find_layout, is_value, rows
from thetahat.errors import DataError, quoted

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_OTHER_FORMATS = {
    "a workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"),
    "a Parquet file": (".parquet", ".pq"),
    "an Arrow file": (".arrow", ".feather"),
    "a JSON file": (".json", ".jsonl"),
    "a compressed file": (".gz", ".bz2", ".xz", ".zst", ".zip"),
}
_SUMMARY = re.compile(r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt|mean|average|median)\s*(:|\(.*\))?")


@dataclass(frozen=True)
class Table:
    """A file's cells as text, without its empty lines."""

    source: str
    names: list[str]
    columns: list[pl.Series]
    lines: pl.Series  # The line on which each row starts.
    header: bool
    decimal: str | None  # The decimal mark, if the user gave it.
    continental: bool  # Whether there are signs that a point may separate thousands.
    notes: list[str]  # How the file was read.


def read_table(
    file: str,
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip: int = 0,
) -> Table:
    """Read a file, or standard input for "-". The keywords are the flags of the same names."""
    source = "standard input" if file == "-" else quoted(file, limit=200)
    text, encoding = _read_text(file, source)
    mark = DECIMALS.get(decimal or "")
    layout = find_layout(
        text, delimiter=DELIMITERS.get(delimiter or ""), decimal=mark, header=header, skip=skip
    )
    cells, lines = _split_quickly(text, layout) or _split_carefully(text, layout)
    _refuse_rows_within_cells(cells, lines, layout, b'"' in text)
    columns, names = cells.get_columns(), layout.names
    notes = [encoding, *_describe(layout, lines)]
    if cells.height == 1 and not layout.header:
        columns, names, lines = [pl.Series(cells.row(0))], [""], pl.Series([layout.start] * cells.width)
        notes.append("one line read as a list")
    kept = [index for index, name in enumerate(names) if name or not _empty(columns[index]).all()]
    names = [names[index] or f"column{index + 1}" for index in kept]
    table = Table(
        source,
        names,
        [columns[index] for index in kept],
        lines,
        layout.header,
        mark,
        layout.continental,
        notes,
    )
    _refuse_summary_row(table)
    return table


def _read_text(file: str, source: str) -> tuple[bytes, str]:
    """The file's text in UTF-8, and the name of the encoding that it had."""
    for kind, suffixes in _OTHER_FORMATS.items():
        if file.lower().endswith(suffixes):
            raise DataError(f"{source} is {kind}, and only delimited text can be read. Save it as CSV.")
    try:
        raw = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise type(error)(f"Cannot read {source}: {error.strerror}.") from None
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
    delimiter, width, has_quotes = layout.delimiter, len(layout.names), b'"' in text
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
            skip_lines=layout.start - 1,
            schema={f"column_{index + 1}": pl.String for index in range(layout.fields)},
        )
    except pl.exceptions.PolarsError:
        return None
    if not all(_empty(column).all() for column in cells.get_columns()[width:]):
        return None

    def count(character: str) -> pl.Expr:
        """How often each row's cells hold a character, which they can only between quotes."""
        return pl.sum_horizontal(pl.all().str.count_matches(character, literal=True))

    lines = pl.int_range(layout.start, layout.start + cells.height, dtype=pl.UInt32, eager=True)
    if has_quotes and text.count(b"\n") >= layout.start + cells.height - (not text.endswith(b"\n")):
        lines += cells.select(count("\n").cum_sum().shift(fill_value=0)).to_series()
    kept, lines = _without_empty_rows(cells[:, :width], lines)

    # polars pads a short row with nulls, which only the number of delimiters tells from empty cells.
    if kept[:, -1].has_nulls():
        body = text.split(b"\n", layout.start - 1)[-1].rstrip(b"\r\n")
        separating = body.count(delimiter.encode()) - (
            has_quotes and cells.select(count(delimiter).sum()).item()
        )
        if separating != (layout.fields - 1) * (body.count(b"\n") + 1):
            return None
    return kept, lines


def _split_carefully(text: bytes, layout: Layout) -> tuple[pl.DataFrame, pl.Series]:
    """Cells and their lines, row by row, refusing a row that does not fit the table."""
    width = len(layout.names)
    kept, lines = [], []
    for line, cells in rows(text, layout.delimiter, layout.start):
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
    width = len(layout.names)
    if len(cells) < width:
        remedy = "Give the line all its cells, even empty ones, or delete it if it is not data"
    else:
        remedy = "Put quotation marks round a cell that holds the delimiter"
    return DataError(
        f"Line {line} has {plural(len(cells), 'cell')}, but line {layout.top} has {width}: "
        f"{quoted(layout.delimiter.join(cells))}. {remedy}. If the table starts after line N, add --skip N; "
        f"if it is not {_separation(layout)}, add --delimiter."
    )


def _empty(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().fill_null("") == ""


def _without_empty_rows(cells: pl.DataFrame, lines: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    # Sorting before "!" is a quick test that every empty or blank cell passes.
    empty = (cells[:, 0] < "!").fill_null(True).arg_true()
    for column in cells:
        empty = empty.filter(_empty(column.gather(empty)))
    if cells.width == 1:  # A line of just "" is how programs write a missing value, and stays.
        empty = empty.filter(cells[:, 0].gather(empty).ne_missing(""))
    if empty.is_empty():
        return cells, lines
    keep = pl.repeat(True, cells.height, eager=True).scatter(empty, False)
    return cells.filter(keep), lines.filter(keep)


def _refuse_rows_within_cells(cells: pl.DataFrame, lines: pl.Series, layout: Layout, quotes: bool) -> None:
    """Refuse a cell that seems to hold other values: between two stray quotation marks, or as a list."""
    if cells.shape == (1, 1) and layout.header and re.search(r"\d[, ]\d{3}[, ]\d", cells.item()):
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


def _refuse_summary_row(table: Table) -> None:
    """Refuse a row near either end that is labelled as a total, unless its label is a recurring category."""
    height = len(table.lines)
    for row in sorted({*range(height)[:3], *range(height)[-5:]}):
        for column in [column for column in table.columns if (column[row] or "").strip()][:1]:
            if _SUMMARY.fullmatch((cell := column[row] or "").strip()) and (column == cell).sum() == 1:
                raise DataError(
                    f"Line {table.lines[row]} is labelled {quoted(cell.strip())}, so it seems to "
                    "summarise the other rows. Delete the line, or change the label if it is an observation."
                )


def _describe(layout: Layout, lines: pl.Series) -> list[str]:
    header = f"header {quoted(layout.names[0])}" if len(layout.names) == 1 else "header"
    notes = [_separation(layout), f"{header} on line {layout.top}" if layout.header else "no header"]
    if layout.top > 1:
        notes.append(f"{plural(layout.top - 1, 'line')} above the table skipped")
    if passed := lines[-1] - layout.top - layout.header + 1 - len(lines):
        notes.append(plural(passed, "empty or continued line"))
    return notes


def _separation(layout: Layout) -> str:
    names = {mark: f"{name}-separated" for name, mark in DELIMITERS.items()} | {UNDIVIDED: "one column"}
    return names.get(layout.delimiter, f"separated by {quoted(layout.delimiter)}")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
