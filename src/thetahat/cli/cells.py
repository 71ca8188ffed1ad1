"""Turns a column of cells into numbers, flags or group keys.

A cell that will not convert raises a `BadCell`, whose row the caller can turn into a line.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from thetahat.cli.settings import Settings
from thetahat.cli.spelling import DATE_OR_TIME, MISSING, NOT_DETECTED, SIGN, SPREADSHEET_ERROR, TRUTH
from thetahat.cli.table import Column
from thetahat.errors import quoted

UNDETECTED = "ND"

_FLAGS = {"1": 1.0, "1.0": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "0.0": 0.0, "false": 0.0, "no": 0.0}
_OTHER_MARK = {".": ",", ",": "."}
_LEADING = r"^[-+]?[1-9]\d{0,2}"  # What stands before the first thousands separator.
_SIGNED = rf"^(?<before>{SIGN})\s*(?<limit>[-+.,\d].*)$|^(?<least>.*\d)\s*\+$"
_IF_MISSING = "or add --na with that text if it marks a missing value."
_NOT_NUMBERS = {
    SPREADSHEET_ERROR: f"which is a spreadsheet's error. Mend the formula, {_IF_MISSING}",
    DATE_OR_TIME: "which is a date or a time. Write it as a number in the unit that you want, such as days.",
    TRUTH: "among numbers. Write 1 or 0 for it, or make the whole column true and false.",
}


class BadCell(Exception):
    """Its text is the cell and what is wrong with it."""

    def __init__(self, text: pl.Series, row: int, reason: str) -> None:
        super().__init__(f"{quoted(text[row].strip())}, {reason}")
        self.row = row


class Numbers(NamedTuple):
    values: pl.Series  # Null where a cell is missing. A censored cell gives its limit, if it has one.
    censored: pl.DataFrame  # The "row" of each censored cell, and its "sign": <, <=, >, >= or UNDETECTED.
    notes: list[str]  # How the cells were read.


def to_keys(column: Column) -> pl.Series:
    """Group keys: text on one line without surrounding spaces, and null where a cell is empty."""
    cells = column.spelled()
    found = cells.unique()
    keys = found.str.strip_chars().str.replace_all("\r?\n", " ").str.normalize("NFC").replace("", None)
    return cells if keys.equals(found) else cells.replace(found, keys)


def to_flags(column: Column, settings: Settings) -> pl.Series:
    """Booleans, or 0, 1 and null where some are missing."""
    text = _tidy(column.spelled(), settings.na)
    flags = text.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Float64)
    if (row := _first(_failed(text, flags))) is not None:
        raise BadCell(text, row, "which is not a flag. Write 1, true or yes, and 0, false or no.")
    return flags if flags.has_nulls() else flags.cast(pl.Boolean)


def to_numbers(column: Column, settings: Settings, continental: bool) -> Numbers:
    """Without --decimal the cells must settle the mark. "1.234" is in doubt only in a `continental` file."""
    cells, decimal = column.text, settings.mark
    values = _cast(cells)
    # Only the cells that are not plain numbers get a closer look, which keeps a long column quick.
    odd = _failed(cells, values).arg_true()
    text, signs = _without_signs(_tidy(cells.gather(odd), settings.na))
    censored = pl.DataFrame({"row": odd, "sign": signs}).drop_nulls()
    stored = None if column.stored is None else column.stored.cast(pl.Float64)
    wordy = values.count() == 0 and (stored is None or stored.count() == 0) and text.count() > 0
    if wordy and text.str.contains(f"^{TRUTH}$").all():
        truths = (text.str.to_lowercase() == "true").cast(pl.Float64)
        return Numbers(values.scatter(odd, truths), censored, ["true as 1 and false as 0"])
    limits, mark = _cast(text), "."
    if (decimal == "." or not (decimal or continental)) and limits.null_count() == text.null_count():
        values = values.scatter(odd, limits) if len(odd) else values
    else:
        values, mark = _by_decimal_mark(cells.clone().scatter(odd, text), cells, decimal, continental)
    if stored is not None:
        values = values.fill_null(stored) if values.count() else stored
    if codes := _read(pl.Series(settings.na, dtype=pl.String), mark).drop_nulls().to_list():
        values = values.set(values.is_in(codes).scatter(censored["row"], False).fill_null(False), None)
    return Numbers(values, censored, ["decimal commas"] * (mark == ","))


def _without_signs(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells without their signs of censoring, and those signs."""
    cell, before = pl.col("cell"), pl.col("before")
    undetected = cell.str.contains(f"^{NOT_DETECTED}$")
    cells = text.str.replace_all("\u2212", "-", literal=True).to_frame("cell")
    rows = cells.select(cell.str.contains(r"^[<>≤≥]|\+$") | undetected).to_series().arg_true()
    found = cells[rows].with_columns(parts=cell.str.extract_groups(_SIGNED)).unnest("parts")
    limits, signs = found.select(
        limit=pl.when(~undetected).then(pl.coalesce("limit", "least", "cell")),
        sign=pl.when(undetected)
        .then(pl.lit(UNDETECTED))
        .when(pl.col("least").is_not_null())
        .then(pl.lit(">="))
        .otherwise(before.replace({"≤": "<=", "≥": ">="})),
    )
    return cells.to_series().scatter(rows, limits), text.clear(len(text)).scatter(rows, signs)


def _by_decimal_mark(
    text: pl.Series, cells: pl.Series, decimal: str | None, continental: bool
) -> tuple[pl.Series, str]:
    """The numbers that `text` spells, and their decimal mark. Messages quote the `cells`."""
    readings = {mark: _read(text, mark) for mark in ([decimal] if decimal else ".,")}
    mark = min(readings, key=lambda mark: readings[mark].null_count())
    numbers = readings[mark]
    if (row := _first(_failed(text, numbers))) is not None:
        raise BadCell(cells, row, _why_not_a_number(text[row], mark))
    if not decimal:
        undecided = readings["."].null_count() == readings[","].null_count()
        suspects = ".," if undecided and continental else _OTHER_MARK[mark]
        doubtful = text.str.contains(rf"{_LEADING}[{suspects}]\d{{3}}$")
        # Only a cell such as "1,234.5" or "1,234,567" shows that thousands are separated.
        if (row := _first(doubtful)) is not None and not text.str.contains("[.,].*[.,]").any():
            cell = text[row]
            raise BadCell(
                cells,
                row,
                f"which may mean {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}. "
                "Name the decimal mark with --decimal point or --decimal comma.",
            )
    return numbers, mark


def _tidy(cells: pl.Series, missing: Sequence[str]) -> pl.Series:
    text = cells.str.strip_chars()
    return text.set(text.is_in([*MISSING, *missing]), None)


def _cast(text: pl.Series) -> pl.Series:
    # The streaming engine spreads one column over all cores.
    return text.to_frame().lazy().cast(pl.Float64, strict=False).collect(engine="streaming").to_series()


def _read(text: pl.Series, mark: str) -> pl.Series:
    """Numbers with this decimal mark and well-placed thousands separators; null for any other cell."""
    other = _OTHER_MARK[mark]
    separator = rf"[{other}\s'\u2019]"
    separated = text.str.contains(separator).arg_true()
    cells = text.gather(separated)
    well_placed = cells.str.contains(rf"{_LEADING}({separator}\d{{3}})+([{mark}]\d*)?$")
    joined = cells.str.replace_all(separator, "").set(~well_placed, None)
    return _cast(text.clone().scatter(separated, joined).str.replace(",", ".", literal=True))


def _why_not_a_number(cell: str, mark: str) -> str:
    for pattern, reason in _NOT_NUMBERS.items():
        if re.fullmatch(pattern, cell):
            return reason
    if not _read(pl.Series([cell]), _OTHER_MARK[mark]).has_nulls():
        return (
            f"but the column's decimal mark is {quoted(mark)}. Use one mark throughout, and check --decimal."
        )
    return f"which is not a number. Correct it, {_IF_MISSING} If the table starts after line N, add --skip N."


def _failed(text: pl.Series, values: pl.Series) -> pl.Series:
    return text.is_not_null() & values.is_null()


def _first(mask: pl.Series) -> int | None:
    return mask.arg_max() if mask.any() else None
