"""How a result prints, in a terminal and in a notebook."""

import html
import math
import textwrap
from typing import NamedTuple

_WIDTH = 100


def number(value: float, digits: int = 4) -> str:
    return "-" if value != value else f"{value:.{digits}g}"


def rounded_together(value: float, se: float, *ends: float) -> list[str]:
    """An estimate, its error and its interval, to the third digit of the error."""
    gaps = [abs(end - value) for end in ends]
    spreads = [se] if 0 < se < math.inf else [gap for gap in gaps if 0 < gap < math.inf]
    if not spreads:
        return [number(v, 4 if ends else 6) for v in (value, se, *ends)]
    place = max(_size(min(spreads)) - 2, _size(value) - 14 if 0 < abs(value) < math.inf else -400)
    plain = -8 <= place <= 2 or (place < 0 and abs(value) >= 1e-3)

    def show(v: float, last: int) -> str:
        if not math.isfinite(v) or v == 0:
            return number(v)
        if plain and abs(v) < 1e7 * max(1, abs(value)) and last >= min(place, -8):
            return f"{round(v, -last):z.{max(-last, 0)}f}"
        return "0" if _size(v) < last else f"{v:.{_size(v) - last}e}"

    def end(v: float, gap: float) -> str:
        """An end far from the estimate has fewer digits that matter, and a tiny one keeps two."""
        if not (0 < gap < math.inf and v):
            return show(v, place)
        last = max(place, _size(gap) - 3)
        return show(v, min(last, _size(v) - 1) if v * value > 0 else last)

    return [
        show(value, place),
        show(se, min(place, _size(se) - 1) if 0 < se < math.inf else place),
        *map(end, ends, gaps),
    ]


def _size(value: float) -> int:
    return math.floor(math.log10(abs(value)))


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
