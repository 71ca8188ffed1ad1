"""Reads delimited text into a table."""

import codecs
import math
import re
from collections.abc import Sequence

import charset_normalizer
import polars as pl

from thetahat.cli.heading import Heading
from thetahat.cli.layout import UNDIVIDED, Layout, find_layout
from thetahat.cli.settings import Settings
from thetahat.cli.spelling import folded, is_value
from thetahat.cli.splitting import split_carefully, split_quickly
from thetahat.cli.table import Table, column_of, headed_table
from thetahat.errors import DataError, quoted

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_PLAIN = re.compile(r"(-?\d+(\.\d+)?([eE][-+]?\d+)?)?")


def read_delimited(raw: bytes, source: str, settings: Settings) -> Table:
    text, encoding = _decoded(raw, source)
    layout = find_layout(text, settings)
    heading = layout.heading
    if heading.is_list:
        cells = pl.DataFrame({"values": heading.body[0][1][: len(heading.names)]})
        lines = pl.repeat(heading.start, cells.height, eager=True)
    else:
        idle = _idle_columns(heading, settings.named)
        cells, lines = split_quickly(text, layout, idle) or split_carefully(text, layout)
        _refuse_rows_within_cells(cells, lines, layout, b'"' in text)
    notes = [encoding, layout.separation]
    return headed_table(source, heading, list(map(column_of, cells)), lines, notes, layout.continental)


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


def _idle_columns(heading: Heading, named: Sequence[str]) -> set[int]:
    """The columns that no flag names, and that start with plain numbers."""
    wanted = set(map(folded, named))
    others = [index for index, name in enumerate(heading.names) if name and folded(name) not in wanted]
    # A single column that is left over may be the values.
    if not 1 < len(others) < len(heading.names):
        return set()
    whole = [cells for _, cells in heading.body if len(cells) >= len(heading.names)]
    return {index for index in others if all(_PLAIN.fullmatch(cells[index]) for cells in whole)}


def _refuse_rows_within_cells(cells: pl.DataFrame, lines: pl.Series, layout: Layout, quotes: bool) -> None:
    """Refuse a cell that seems to hold other values: between two stray quotation marks, or as a list."""
    if cells.shape == (1, 1) and layout.heading.header and re.search(r"\d[, ]\d{3}[, ]\d", cells.item()):
        raise DataError(f"Line {lines[0]} may be one number or several. Put one value on each line.")
    if not quotes:
        return
    tall = (lines.diff(-1) < -1).fill_null(True).arg_true()
    for column in cells.select(pl.col(pl.String)):
        for row in tall.filter(column.gather(tall).str.contains("\n", literal=True)):
            for line in column[row].splitlines()[1:]:
                parts = line.split(layout.delimiter)
                if len(parts) == cells.width and any(
                    is_value(part.strip()) for part in parts if part.strip()
                ):
                    raise DataError(
                        f"A quotation mark on line {lines[row]} opens a cell that takes in {quoted(line)}, "
                        "which looks like a row. Delete the mark, or put that cell on one line."
                    )
