"""How a result prints, in a terminal and in a notebook."""

import html
import math
import textwrap
from typing import NamedTuple

_WIDTH = 100


def number(value: float, digits: int = 4) -> str:
    return "-" if value != value else f"{value:.{digits}g}"


def rounded_together(value: float, se: float, *ends: float) -> list[str]:
    """An estimate, its error and its interval, to the digits that the uncertainty makes worth reading."""
    spreads = [s for s in (se, *(abs(end - value) for end in ends)) if 0 < s < math.inf]
    if not spreads or not math.isfinite(value):
        return [number(v, 6 if not spreads else 4) for v in (value, se, *ends)]
    place = math.floor(math.log10(min(spreads))) - 2

    def show(v: float) -> str:
        if not math.isfinite(v) or v == 0:
            return number(v)
        size = math.floor(math.log10(abs(v)))
        # An end far from the estimate has fewer digits that matter, and one near zero needs more.
        last = max(place, math.floor(math.log10(abs(v - value))) - 3) if v not in (value, se) else place
        last = max(min(last, size - 1), size - 14)
        if -5 <= size < 10 and last >= -10:
            return f"{v:.{max(-last, 0)}f}"
        return f"{v:.{size - last}e}"

    return [show(v) for v in (value, se, *ends)]


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class Page(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int
    """How many columns are words, set to the left."""
    facts: list[str]
    notes: list[str]

    def __str__(self) -> str:
        cells = [[_printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        pads = [str.ljust if i < self.labels else str.rjust for i in range(len(widths))]
        table = [
            "  ".join(pad(c, w) for pad, c, w in zip(pads, row, widths, strict=True)).rstrip()
            for row in cells
        ]
        notes = [
            textwrap.fill(f"Note: {_printable(note)}", _WIDTH, subsequent_indent="  ") for note in self.notes
        ]
        return "\n".join(
            [_printable(self.title), "", *table, "", *map(_printable, self.facts), *notes]
        ).rstrip()

    def html(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            sides = ("left" if i < self.labels else "right" for i in range(len(cells)))
            inside = (
                f'<{tag} style="text-align:{s}">{html.escape(c)}</{tag}>'
                for s, c in zip(sides, cells, strict=True)
            )
            return f"<tr>{''.join(inside)}</tr>"

        table = row(self.header, "th") + "".join(row(cells, "td") for cells in self.rows)
        text = "".join(
            f"<p>{html.escape(line)}</p>" for line in (*self.facts, *(f"Note: {n}" for n in self.notes))
        )
        return f"<div><p><b>{html.escape(self.title)}</b></p><table>{table}</table>{text}</div>"
