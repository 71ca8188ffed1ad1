"""Works out, from a text's first lines, what separates its columns, what names them and where data begin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from thetahat.errors import DataError, quoted

DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
DECIMALS = {"point": ".", "comma": ","}
UNDIVIDED = "\0"  # The delimiter of a single column: no text holds it.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")

_HEAD = 100  # rows
_COMMA_NUMBER = r"[-+]?\d[\d.]*,\d+(?:[eE][-+]?\d+)?"
_COMMA_NUMBERS = re.compile(rf"(?:\s*(?:{_COMMA_NUMBER}|[-+]?\d+)(?!\S))+\s*")
# Wider than a number, so that a first value such as "<0.5" or "4.1 m" is not lost as a column's name.
_VALUE = re.compile(r"[<>≤≥~$€£=]*\s*[-+\u2212]?(?:\d*[.,]\d.*|\d[^A-Za-z]*|\d+[eE][-+]?\d+)")
_VALUE_WORDS = {
    *MISSING,
    "ND",
    "n.d.",
    "inf",
    "-inf",
    "Inf",
    "-Inf",
    "#DIV/0!",
    "#VALUE!",
    "#NUM!",
    "#REF!",
    "#NAME?",
}

Row = tuple[int, list[str]]  # The line on which a row starts, counting from 1, and its cells.


@dataclass(frozen=True)
class Layout:
    """How a text is laid out as a table."""

    delimiter: str
    names: list[str]  # Empty for a column that has no name.
    header: bool
    top: int  # The line of the header, or of the first data where there is none.
    start: int  # The line of the first data.
    fields: int  # The cells on that line, with those that trailing delimiters add.
    continental: bool  # Whether there are signs that a point may separate thousands.


def rows(text: bytes, delimiter: str, start: int) -> Iterator[Row]:
    """The rows of UTF-8 text, from a line on."""
    lines = ("\n" if line.isspace() else line for line in _lines(text, start))
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise DataError(
            f"Line {line} cannot be split into cells ({error}). Check that each quotation mark that opens "
            "a cell is closed at its end, or name the delimiter with --delimiter."
        ) from None


def filled(cells: list[str]) -> int:
    """How many cells there are, up to the last that is not empty."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1].strip()), 0)


def find_layout(
    text: bytes, *, delimiter: str | None, decimal: str | None, header: bool | None, skip: int
) -> Layout:
    """The layout of UTF-8 text. What is given is taken as it is, and what is None is worked out."""
    lines = _lines(text, skip + 1)
    sample = list(islice((line[:10_000].rstrip("\r\n") for line in lines if line.strip()), _HEAD))
    if not skip and (declared := re.match(rb'(?i)"?sep=([\t -~])"?[,;\t\r]*\n', text)):
        delimiter, skip = delimiter or declared[1].decode(), 1
    delimiter = delimiter or _delimiter(sample, decimal)

    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in rows(text, delimiter, skip + 1))
    head = _below_titles(list(islice((row for row in stripped if any(row[1])), _HEAD)))
    if not head:
        raise DataError("The file holds no data. Give one with a value on each line.")
    top, first = head[0]
    if header is None:
        header = _has_header(head)
    body = head[1:] if header else head
    if not body:
        raise DataError(
            f"The file holds no data below line {top}, which was read as a header: "
            f"{quoted(' '.join(first))}. Give one with a value on each line."
        )
    width = min(len(first), max(filled(cells) for _, cells in head))
    return Layout(
        delimiter=delimiter,
        names=[" ".join(name.split()) if header else "" for name in first[:width]],
        header=header,
        top=top,
        start=body[0][0],
        fields=max(width, len(body[0][1])),
        continental=delimiter == ";"
        or any(re.fullmatch(_COMMA_NUMBER, cell) for _, cells in body for cell in cells),
    )


def _lines(text: bytes, start: int) -> Iterator[str]:
    return map(bytes.decode, islice(io.BytesIO(text), start - 1, None))


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """The delimiter that splits the most lines evenly. Spaces count only where no other does."""
    lines = [line for line in lines if not line.startswith("#")] or lines
    best = max("\t;|,", key=lambda delimiter: _evenness(lines, delimiter))
    if _evenness(lines, best) and not (best == "," and _commas_are_in_numbers(lines, decimal)):
        return best
    return " " if _evenness([" ".join(line.split()) for line in lines], " ") else UNDIVIDED


def _evenness(lines: list[str], delimiter: str) -> int:
    """How many lines have the usual number of cells, or 0 if most lines are not split at all."""
    widths = [len(next(csv.reader([line.replace("\r", "")], delimiter=delimiter))) for line in lines]
    split = [width for width in widths if width > 1]
    return max(Counter(split).values()) if 2 * len(split) > len(widths) else 0


def _commas_are_in_numbers(lines: list[str], decimal: str | None) -> bool:
    first, *rest = lines
    if not all(map(_COMMA_NUMBERS.fullmatch, rest)):
        return False
    if not _COMMA_NUMBERS.fullmatch(first):
        return "," not in first
    if decimal is None:
        example = next(line for line in lines if "," in line)
        raise DataError(
            f"With no header, the comma in {quoted(example)} may be a decimal mark or may separate columns. "
            "Add --decimal comma or --delimiter comma."
        )
    return decimal == ","


def _below_titles(head: list[Row]) -> list[Row]:
    """The rows that follow opening comments, and titles of one cell above a header of several."""
    while len(head) > 1 and head[0][1][0].startswith("#") and head[0][1][0] not in _VALUE_WORDS:
        cells, below = head[0][1], head[1][1]
        if len(cells) == len(below) and any(map(_VALUE.fullmatch, below)) and filled(cells) > 1:
            break  # A header such as "#,level".
        head = head[1:]
    for index, (_, cells) in enumerate(head):
        if any(is_value(cell) for cell in cells if cell):
            break
        if filled(cells) > 1:
            return head[index:]
    return head


def is_value(cell: str) -> bool:
    return cell in _VALUE_WORDS or bool(_VALUE.fullmatch(cell))


def _has_header(head: list[Row]) -> bool:
    (line, first), *body = head
    words = [index for index, cell in enumerate(first) if not is_value(cell)]
    if len(first) == 1 and words and re.match(r"\d|.*\s\d+[.,]\d+$", first[0]):
        raise DataError(
            f"Line {line} may be a header or a mistyped value: {quoted(first[0])}. Correct it, "
            "or add --header."
        )
    if not any(map(_VALUE.fullmatch, first)):
        return bool(words)
    for index in words:
        below = [cells[index] for _, cells in body if index < len(cells) and cells[index]]
        if below and all(map(_VALUE.fullmatch, below)):
            raise DataError(
                f"Line {line} may be a header or data: it holds numbers, but {quoted(first[index])} stands "
                "above numbers. Add --header or --no-header, or --skip N if the table starts after line N."
            )
    return False
