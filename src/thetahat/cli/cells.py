"""Turns a column of text into numbers, flags or group keys.

A cell that will not convert raises a `BadCell`, whose row the caller can turn into a line.
"""

import re

import polars as pl

from thetahat.cli.layout import MISSING
from thetahat.errors import quoted

_FLAGS = {"1": 1.0, "1.0": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "0.0": 0.0, "false": 0.0, "no": 0.0}
_OTHER_MARK = {".": ",", ",": "."}
_LEADING = r"^[-+]?[1-9]\d{0,2}"  # What stands before the first thousands separator.
_CENSORED = re.compile(r"(?i)[<>≤≥].*|.*\d\s*\+|n\.?d\.?|bdl|lo[dq]")


class BadCell(Exception):
    """Its text is the cell and what is wrong with it."""

    def __init__(self, text: pl.Series, row: int, reason: str) -> None:
        super().__init__(f"{quoted(text[row])}, {reason}")
        self.row = row


def to_keys(cells: pl.Series) -> pl.Series:
    """Group keys: text on one line without surrounding spaces, and null where a cell is empty."""
    return cells.str.strip_chars().str.replace_all("\r?\n", " ").replace("", None)


def to_flags(cells: pl.Series) -> pl.Series:
    """Booleans, or 0, 1 and null where some are missing."""
    text = _tidy(cells)
    flags = text.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Float64)
    if (row := _first(_failed(text, flags))) is not None:
        raise BadCell(text, row, "which is not a flag. Write 1, true or yes, and 0, false or no.")
    return flags if flags.has_nulls() else flags.cast(pl.Boolean)


def to_numbers(cells: pl.Series, decimal: str | None, continental: bool) -> tuple[pl.Series, str]:
    """Numbers, null where they are missing, and the decimal mark with which they were read.

    Where `decimal` is None the cells must settle it. "1.234" is in doubt only in a `continental` file.
    """
    plain = _cast(cells)
    if plain.null_count() == cells.null_count() and (decimal == "." or not (decimal or continental)):
        return plain, "."
    text = _tidy(cells).str.replace("\u2212", "-", literal=True)
    readings = {mark: _read(text, mark) for mark in ([decimal] if decimal else ".,")}
    mark = min(readings, key=lambda mark: readings[mark].null_count())
    numbers = readings[mark]
    if (row := _first(_failed(text, numbers))) is not None:
        raise BadCell(text, row, _why_not_a_number(text[row], mark))
    if not decimal:
        undecided = readings["."].null_count() == readings[","].null_count()
        suspects = ".," if undecided and continental else _OTHER_MARK[mark]
        doubtful = text.str.contains(rf"{_LEADING}[{suspects}]\d{{3}}$")
        # Only a cell such as "1,234.5" or "1,234,567" shows that thousands are separated.
        if (row := _first(doubtful)) is not None and not text.str.contains("[.,].*[.,]").any():
            cell = text[row]
            raise BadCell(
                text,
                row,
                f"which may mean {cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}. "
                "Name the decimal mark with --decimal point or --decimal comma.",
            )
    return numbers, mark


def _tidy(cells: pl.Series) -> pl.Series:
    text = cells.str.strip_chars()
    return text.set(text.is_in(MISSING), None)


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
    if _CENSORED.fullmatch(cell):
        return (
            "which looks like a censored value. Write the limit alone and flag the row in a column named by "
            "--left-censored or --right-censored, or give each row's range with --low and --high."
        )
    if not _read(pl.Series([cell]), _OTHER_MARK[mark]).has_nulls():
        return (
            f"but the column's decimal mark is {quoted(mark)}. Use one mark throughout, and check --decimal."
        )
    return (
        "which is not a number. Correct it, or empty the cell if the value is missing. "
        "If the table starts after line N, add --skip N."
    )


def _failed(text: pl.Series, values: pl.Series) -> pl.Series:
    return text.is_not_null() & values.is_null()


def _first(mask: pl.Series) -> int | None:
    return mask.arg_max() if mask.any() else None
