"""Works out, from the first rows of a text or a sheet, what names its columns and where the data begin."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile

from thetahat.cli.settings import MOST_COLUMNS, Settings, check_size
from thetahat.cli.spelling import DATE_OR_TIME, NUMERIC, folded, is_value
from thetahat.errors import DataError, plural, quoted

HEAD = 100  # rows

Row = tuple[int, list[str]]  # The line on which a row starts, counting from 1, and its cells.


@dataclass(frozen=True)
class Heading:
    """The top of a table."""

    names: list[str]  # Empty for a column that has no name.
    header: bool
    top: int  # The line of the header, or of the first data where there is none.
    body: list[Row]  # The first rows of data.
    unit: str  # What the file has: a "line" or a "row".

    @property
    def start(self) -> int:
        return self.body[0][0]

    @property
    def is_list(self) -> bool:
        """Whether the only row holds the values of one column."""
        return not self.header and len(self.body) == 1

    def describe(self, rows: int, last: int) -> list[str]:
        """How a table of so many rows, down to this line, was read."""
        header = f"header {quoted(self.names[0])}" if len(self.names) == 1 else "header"
        notes = [f"{header} on {self.unit} {self.top}" if self.header else "no header"]
        if self.top > 1:
            notes.append(f"{plural(self.top - 1, self.unit)} above the table skipped")
        if self.is_list:
            notes.append(f"one {self.unit} read as a list")
        elif passed := last - self.top - self.header + 1 - rows:
            notes.append(plural(passed, "empty or continued line" if self.unit == "line" else "empty row"))
        return notes


def filled(cells: list[str]) -> int:
    """How many cells there are, up to the last that is not empty."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1].strip()), 0)


def find_heading(rows: Iterable[Row], settings: Settings, unit: str) -> Heading:
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in rows)
    head = _below_comments(list(islice((row for row in stripped if any(row[1])), HEAD)))
    if not head:
        raise DataError(f"The file holds no data. Give one with a value on each {unit}.")
    head = _from_names(head, settings.named) or _below_titles(head)
    top, first = head[0]
    header = _has_header(head, unit) if settings.header is None else settings.header
    body = head[1:] if header else head
    if not body:
        raise DataError(
            f"The file holds no data below {unit} {top}, which was read as a header: "
            f"{quoted(' '.join(first))}. Give one with a value on each {unit}."
        )
    width = min(len(first), max(filled(cells) for _, cells in head))
    if len(head) > 1:
        check_size(f"{unit.capitalize()} {top} has", width, MOST_COLUMNS, "columns")
    return Heading(
        [" ".join(name.split()) if header else "" for name in first[:width]], header, top, body, unit
    )


def _below_comments(head: list[Row]) -> list[Row]:
    while len(head) > 1 and head[0][1][0].startswith("#") and not is_value(head[0][1][0]):
        cells, below = head[0][1], head[1][1]
        if len(cells) == len(below) and any(map(NUMERIC.fullmatch, below)) and filled(cells) > 1:
            break  # A header such as "#,level".
        head = head[1:]
    return head


def _from_names(head: list[Row], named: Sequence[str]) -> list[Row] | None:
    """The rows from the first that holds every named column, unless numbers stand above those names."""
    wanted = set(map(folded, named))
    for index, (_, cells) in enumerate(head if wanted and not any(map(is_value, named)) else ()):
        if wanted <= set(map(folded, cells)):
            places = [place for place, cell in enumerate(cells) if folded(cell) in wanted]
            above = (row[place] for _, row in head[:index] for place in places if place < len(row))
            lost = any(cell and is_value(cell) and not re.fullmatch(DATE_OR_TIME, cell) for cell in above)
            return None if lost else head[index:]
    return None


def _below_titles(head: list[Row]) -> list[Row]:
    """The rows from the header on, where titles of one cell stand above it."""
    words = list(takewhile(lambda row: not any(is_value(cell) for cell in row[1] if cell), head))
    several = [index for index, (_, cells) in enumerate(words) if sum(map(bool, cells)) > 1]
    indented = [index for index, (_, cells) in enumerate(words) if filled(cells) > 1]
    if found := several or indented:
        return head[found[0] :]
    # In one column, only an empty line tells a title and a header from a header and a mistyped value.
    gaps = [below - above > 1 for (above, _), (below, _) in pairwise(head)]
    if 1 < len(words) < len(head) and gaps[len(words) - 2] and not all(gaps):
        return head[len(words) - 1 :]
    return head


def _has_header(head: list[Row], unit: str) -> bool:
    (line, first), *body = head
    words = [index for index, cell in enumerate(first) if not is_value(cell)]
    if len(first) == 1 and words and re.match(r"\d|.*\s\d+[.,]\d+$", first[0]):
        raise DataError(
            f"{unit.capitalize()} {line} may be a header or a mistyped value: {quoted(first[0])}. "
            "Correct it, or add --header."
        )
    if not any(map(NUMERIC.fullmatch, first)):
        return bool(words)
    for index in words:
        below = [cells[index] for _, cells in body if index < len(cells) and cells[index]]
        if below and all(map(is_value, below)) and any(map(NUMERIC.fullmatch, below)):
            raise DataError(
                f"{unit.capitalize()} {line} may be a header or data: it holds numbers, but "
                f"{quoted(first[index])} stands above numbers. Add --header or --no-header, or --skip N if "
                f"the table starts after {unit} N."
            )
    return False
