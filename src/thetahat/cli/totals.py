"""Finds rows that summarise the others, such as a total, and stops at them or drops them."""

import math

import polars as pl

from thetahat.cli.table import Column, Table
from thetahat.errors import DataError, plural, quoted

_TOTAL = r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt)"
_AVERAGE = r"(?:mean|average|median)"
_ALONE = r"(?i)^\s*{}\s*(?::|\(.*\))?\s*$"
_QUALIFIED = r"(?i)^\s*(?:sub-?)?total\s|\s(?:sub-?)?total:?\s*$"  # As in "North total", or "total loss".
_REACH = 550_000  # Rows searched from each end. Totals come from spreadsheets, and no sheet is twice as long.


def settle_totals(table: Table, choice: str | None) -> Table:
    """The table as --totals asks: whole for "keep", and without such rows for "drop"."""
    if choice == "keep":
        return table
    labels: dict[int, str] = {}
    for column in table.columns:
        labels |= _summaries(column, table)
    if not labels or len(labels) == len(table.lines):
        return table
    rows = sorted(labels)
    # The figure of a label that stands alone is on another row, which would stay among the data.
    alone = next((row for row in rows if _filled_cells(table, row) == 1), None)
    if choice == "drop" and alone is None:
        shown = ", ".join(str(table.lines[row]) for row in rows[:5]) + ", ..." * (len(rows) > 5)
        return table.without(rows, f"{plural(len(rows), 'summary row')} dropped: {table.unit} {shown}")
    row = rows[0] if alone is None else alone
    others = f" (and {plural(len(rows) - 1, 'more such row')})" if len(rows) > 1 else ""
    remedy = (
        "Add --totals drop to leave it out" if alone is None else "Delete it and any figure that it labels"
    )
    raise DataError(
        f"{table.place(row).capitalize()} is labelled {quoted(labels[row].strip())}, so it seems to "
        f"summarise the other rows{others}. {remedy}, or add --totals keep if it is an observation."
    )


def _summaries(column: Column, table: Table) -> dict[int, str]:
    """The labels in one column that mark a summary, by row. One that recurs may just be a category."""
    height = len(table.lines)
    rest = max(_REACH, height - _REACH)
    pattern = f"(?i){_TOTAL}|{_AVERAGE}"
    head, tail = (
        cells.str.contains(pattern).arg_true() for cells in (column.text[:_REACH], column.text[rest:])
    )
    if (rows := pl.concat([head, tail + rest])).is_empty():
        return {}
    label = pl.col("label")
    found = pl.DataFrame({"row": rows, "label": column.text.gather(rows)}).with_columns(
        single=label.is_unique() & ~label.str.contains(_QUALIFIED)
    )
    totals = found.filter(label.str.contains(f"{_ALONE.format(_TOTAL)}|{_QUALIFIED}"))
    certain = totals["single"].any() or totals["label"].str.contains(r"(?i)^\s*(grand |sub-?)total").any()
    if not (certain or (totals.height and _adds_up(table, totals["row"][0]))):
        totals = totals.clear()
    at_an_end = (pl.col("row") < 3) | (pl.col("row") >= max(height - 5, 0))
    averages = found.filter(label.str.contains(_ALONE.format(_AVERAGE)), "single", at_an_end)
    return dict(pl.concat([totals, averages]).select("row", "label").rows())


def _adds_up(table: Table, row: int) -> bool:
    """Whether some cell of a row is the sum of those above it."""
    for column in table.columns if row > 1 else ():
        cells = column.spelled()[: row + 1].str.strip_chars().str.replace(",", ".", literal=True)
        *above, last = cells.cast(pl.Float64, strict=False).fill_null(0).to_list()
        numbering = above == [1, 2]
        if last and not numbering and math.isclose(sum(above), last, rel_tol=1e-4):
            return True
    return False


def _filled_cells(table: Table, row: int) -> int:
    return sum(
        bool((column.text[row] or "").strip())
        or (column.stored is not None and column.stored[row] is not None)
        for column in table.columns
    )
