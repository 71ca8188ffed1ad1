"""Reads one sheet of an xlsx workbook into a table."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import reduce

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from thetahat.cli.heading import find_heading
from thetahat.cli.settings import MOST_SHEET_CELLS, MOST_UNPACKED_BYTES, Settings, check_size
from thetahat.cli.spelling import folded
from thetahat.cli.table import Column, Table, headed_table
from thetahat.errors import DataError, choices, quoted

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*><(?!/)')
_SHARED_TEXT = re.compile(rb' t="s"[^<>]*><v>(\d{1,9})<')
# A formula that gave empty text is marked t="str". One that was never calculated has no mark.
_UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')


def read_workbook(raw: bytes, source: str, settings: Settings) -> Table:
    try:
        remarks = _inspect(zipfile.ZipFile(io.BytesIO(raw)), source)
        sheet = _choose(CalamineWorkbook.from_filelike(io.BytesIO(raw)), source, settings.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise DataError(
            f"{source} is damaged or too large for a workbook ({quoted(error, limit=100)}). "
            "Save the table alone again, as xlsx or CSV."
        ) from None
    name, (first, _) = f"sheet {quoted(sheet.name)}", sheet.start or (0, 0)
    check_size(f"The filled cells of {name} span", sheet.height * sheet.width, MOST_SHEET_CELLS, "cells")
    grid: Sequence[Sequence[object]] = sheet.to_python(preserve_errors=True)
    numbered = enumerate(grid, first + 1)
    rows = [(line, cells) for line, cells in numbered if line > settings.skip and any(map(_is_filled, cells))]
    heading = find_heading(((line, list(map(_spelled, cells))) for line, cells in rows), settings, "row")
    rows = [(line, cells) for line, cells in rows if line >= heading.start]
    if heading.is_list:
        rows = [(heading.start, [cell]) for cell in rows[0][1][: len(heading.names)]]
    columns = [_column(cells) for cells in zip(*(cells for _, cells in rows), strict=True)]
    return headed_table(source, heading, columns, pl.Series([line for line, _ in rows]), [name, *remarks])


def _inspect(archive: zipfile.ZipFile, source: str) -> list[str]:
    """Refuse a workbook that would fill the memory, and remark on what its cells will not show."""
    names = archive.namelist()
    if "xl/workbook.xml" not in names:
        raise DataError(f"{source} is an archive, but not an xlsx workbook. Save the table as CSV or xlsx.")
    size = sum(part.file_size for part in archive.infolist())
    check_size(f"{source} unpacks to", size, MOST_UNPACKED_BYTES, "bytes")
    shared = archive.read("xl/sharedStrings.xml") if "xl/sharedStrings.xml" in names else b""
    lengths = dict(enumerate(map(len, shared.split(b"<si>")[1:])))
    uncalculated = False
    for cells in (archive.read(name) for name in names if name.startswith("xl/worksheets/")):
        # A text is stored once, however many cells show it.
        size += sum(lengths.get(int(found[1]), 0) for found in _SHARED_TEXT.finditer(cells))
        check_size(f"{source} unpacks to", size, MOST_UNPACKED_BYTES, "bytes")
        # The same limit is checked again later, since a cell need not give its address.
        check_size(f"The filled cells of a sheet in {source} span", _span(cells), MOST_SHEET_CELLS, "cells")
        uncalculated |= b"</f>" in cells and bool(_UNCALCULATED.search(cells))
    return ["formulas with no saved result read as empty"] * uncalculated


def _span(cells: bytes) -> int:
    """The area of the rectangle round a sheet's filled cells, for all of which calamine takes memory."""
    rows, letters = set(), set()
    for found in _FILLED_CELL.finditer(cells):
        letters.add(found[1])
        rows.add(int(found[2]))
    columns = [reduce(lambda number, letter: 26 * number + letter - ord("@"), name, 0) for name in letters]
    return (max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1) if rows else 0


def _choose(book: CalamineWorkbook, source: str, wanted: str | None) -> CalamineSheet:
    names = book.sheet_names
    if wanted is not None:
        found = [name for name in names if folded(name) == folded(wanted)]
        found = found or [name for number, name in enumerate(names, 1) if str(number) == wanted]
        if not found:
            raise DataError(f"There is no sheet {quoted(wanted)} in {source}. {choices(wanted, names)}")
        names = [wanted] if wanted in found else found[:1]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    filled = (sheet for sheet in sheets if sheet.start is not None)
    if (sheet := next(filled, None)) is None:
        what = source if wanted is None else f"Sheet {quoted(names[0])}"
        raise DataError(f"{what} holds no data. Give a sheet with a value on each row.")
    if others := [other.name for other in filled]:
        offer = choices("", [sheet.name, *others])
        raise DataError(f"{source} has several sheets that are not empty. Name one with --sheet. {offer}")
    return sheet


def _is_filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _spelled(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _column(cells: Sequence[object]) -> Column:
    stored = [cell if type(cell) in (int, float) else None for cell in cells]
    text = [_spelled(cell) if number is None else None for cell, number in zip(cells, stored, strict=True)]
    return Column(pl.Series(text, dtype=pl.String), pl.Series(stored, dtype=pl.Float64))
