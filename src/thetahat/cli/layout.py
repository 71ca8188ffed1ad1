"""Works out, from a text's first lines, what separates its columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from thetahat.cli.heading import HEAD, Heading, Row, find_heading
from thetahat.cli.settings import DELIMITERS, Settings
from thetahat.cli.spelling import COMMA_NUMBER, MISSING, NOT_DETECTED, SIGN, is_value
from thetahat.errors import DataError, quoted

UNDIVIDED = "\0"  # The delimiter of a single column: no text holds it.

_NO_NUMBER = "|".join([NOT_DETECTED, *map(re.escape, filter(None, MISSING))])
_COMMA_NUMBERS = re.compile(
    rf"(?>\s*(?:(?:{SIGN}\s*)?(?:{COMMA_NUMBER}|[-+]?\d+)\+?|{_NO_NUMBER})(?!\S))+\s*"
)


@dataclass(frozen=True)
class Layout:
    """How a text is laid out as a table."""

    delimiter: str
    heading: Heading

    @property
    def fields(self) -> int:
        """The cells on the first line of data, with those that trailing delimiters add."""
        return max(len(self.heading.names), len(self.heading.body[0][1]))

    @property
    def separation(self) -> str:
        names = {mark: f"{name}-separated" for name, mark in DELIMITERS.items()} | {UNDIVIDED: "one column"}
        return names.get(self.delimiter, f"separated by {quoted(self.delimiter)}")

    @property
    def continental(self) -> bool:
        """Whether there are signs that a point may separate thousands."""
        cells = (cell for _, row in self.heading.body for cell in row)
        return self.delimiter == ";" or any(re.fullmatch(COMMA_NUMBER, cell) for cell in cells)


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


def find_layout(text: bytes, settings: Settings) -> Layout:
    """The layout of UTF-8 text."""
    delimiter, skip = DELIMITERS.get(settings.delimiter or ""), settings.skip
    lines = _lines(text, skip + 1)
    sample = list(islice((line[:10_000].rstrip("\r\n") for line in lines if line.strip()), HEAD))
    if not skip and (declared := re.match(rb'(?i)"?sep=([\t -~])"?[,;\t\r]*\n', text)):
        delimiter, skip = delimiter or declared[1].decode(), 1
    delimiter = delimiter or _delimiter(sample, settings.mark)
    return Layout(delimiter, find_heading(rows(text, delimiter, skip + 1), settings, "line"))


def _lines(text: bytes, start: int) -> Iterator[str]:
    return map(bytes.decode, islice(io.BytesIO(text), start - 1, None))


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """The delimiter that splits the most lines evenly. Spaces count only where no other does."""
    lines = [line for line in lines if not line.startswith("#")] or lines
    best = max("\t;|,", key=lambda delimiter: _evenness(lines, delimiter))
    if _evenness(lines, best) and not (best == "," and _commas_are_in_numbers(lines, decimal)):
        return best
    spaced = [re.sub(f"({SIGN}) ", r"\1", " ".join(line.split())) for line in lines]
    return " " if _evenness(spaced, " ") else UNDIVIDED


def _evenness(lines: list[str], delimiter: str) -> int:
    """How many lines have the usual number of cells, or 0 if most lines are not split at all."""
    widths = [len(next(csv.reader([line.replace("\r", "")], delimiter=delimiter))) for line in lines]
    top = next((index for index, width in enumerate(widths[:-1]) if width > 1), 0)
    if top and delimiter != " " and widths[top] == widths[top + 1] and not re.search(r"\d", lines[top]):
        widths = widths[top:]  # The titles above a header may outnumber the rows.
    split = [width for width in widths if width > 1]
    return max(Counter(split).values()) if 2 * len(split) > len(widths) else 0


def _starts_as_a_value(line: str) -> bool:
    return any(map(is_value, line.split()[:1]))


def _commas_are_in_numbers(lines: list[str], decimal: str | None) -> bool:
    while len(lines) > 2 and not any("," in line or _starts_as_a_value(line) for line in lines[:2]):
        lines = lines[1:]  # A title above the header.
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
