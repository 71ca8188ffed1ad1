"""Reads a file, or standard input, by the reader that its first bytes call for."""

import os
import sys
from functools import partial
from typing import BinaryIO

from thetahat.cli.delimited import read_delimited
from thetahat.cli.parquet import read_parquet
from thetahat.cli.settings import MOST_BYTES, Settings, check_size
from thetahat.cli.table import Table
from thetahat.cli.totals import settle_totals
from thetahat.cli.workbook import read_workbook
from thetahat.errors import DataError, quoted

_OTHER_FORMATS = {
    "a workbook of another kind than xlsx": (".xlsb", ".ods", ".numbers"),
    "an Arrow file": (".arrow", ".feather"),
    "a JSON file": (".json", ".jsonl"),
    "a compressed file": (".gz", ".bz2", ".xz", ".zst", ".zip"),
}
_REMEDY = "Save it as CSV, xlsx or Parquet."
_CHUNK = 1 << 24


def read_table(file: str, settings: Settings) -> Table:
    """Read a file, or standard input for "-"."""
    source = "standard input" if file == "-" else quoted(file, limit=200)
    for kind, suffixes in _OTHER_FORMATS.items():
        if file.lower().endswith(suffixes):
            raise DataError(f"{source} is {kind}, which cannot be read. {_REMEDY}")
    raw = _content(file, source)
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{source} is an xls workbook, or has a password, and cannot be read. {_REMEDY}")
    if raw.startswith(b"PK\x03\x04"):
        read, kind, idle = read_workbook, "a workbook", ["delimiter"]
    elif raw.startswith((b"PAR1\x15", b"PAR1\x00")):
        read, kind, idle = read_parquet, "a Parquet file", ["sheet", "delimiter", "header", "skip"]
    else:
        read, kind, idle = read_delimited, "text", ["sheet"]
    for flag in idle:
        if getattr(settings, flag) != getattr(Settings, flag):
            raise DataError(f"--{flag} does not apply to {source}, which is {kind}. Leave the flag out.")
    return settle_totals(read(raw, source, settings), settings.totals)


def _content(file: str, source: str) -> bytes:
    try:
        if file == "-":
            return _until_the_limit(sys.stdin.buffer, source)
        with open(file, "rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            check_size(f"{source} has", size, MOST_BYTES, "bytes")
            return stream.read() if size else _until_the_limit(stream, source)
    except OSError as error:
        raise type(error)(f"Cannot read {source}: {error.strerror}.") from None


def _until_the_limit(stream: BinaryIO, source: str) -> bytes:
    """The content of a pipe, whose size is not known beforehand."""
    chunks, size = [], 0
    for chunk in iter(partial(stream.read, _CHUNK), b""):
        chunks.append(chunk)
        check_size(f"The content of {source} has", size := size + len(chunk), MOST_BYTES, "bytes")
        if len(chunk) < _CHUNK:
            break  # A terminal would wait for a second end of input.
    return b"".join(chunks)
