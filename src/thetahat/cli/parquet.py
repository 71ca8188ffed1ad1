"""Reads a Parquet file into a table."""

import io

import polars as pl

from thetahat.cli.settings import MOST_PARQUET_CELLS, Settings, check_size
from thetahat.cli.table import Column, Table
from thetahat.errors import DataError, quoted


def read_parquet(raw: bytes, source: str, settings: Settings) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(raw))
        cells = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        check_size(f"{source} has", cells, MOST_PARQUET_CELLS, "cells")
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise DataError(f"{source} is a damaged Parquet file ({quoted(error)}). Write it again.") from None
    if not cells:
        raise DataError(f"{source} holds no data. Give a file with at least one row.")
    names = [" ".join(name.split()) for name in frame.columns]
    rows = pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True)
    return Table(source, names, list(map(_column, frame)), rows, "row", ["Parquet"])


def _column(cells: pl.Series) -> Column:
    kind, nothing = cells.dtype, pl.Series(dtype=pl.String)
    if kind.is_numeric():
        return Column(nothing.clear(len(cells)), stored=cells)
    if kind.is_nested() or kind == pl.Binary:
        return Column(nothing.clear(len(cells)), unreadable=kind.base_type().__name__)
    return Column(cells.dt.to_string() if kind == pl.Duration else cells.cast(pl.String))
