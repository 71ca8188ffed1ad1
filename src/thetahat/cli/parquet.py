"""Reads a Parquet file into a table."""

import io

import polars as pl

from thetahat.cli.settings import MOST_PARQUET_CELLS, Settings, check_size
from thetahat.cli.table import Table, column_of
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
    return Table(source, names, list(map(column_of, frame)), rows, "row", ["Parquet"])
