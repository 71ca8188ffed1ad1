"""Writes the files that --output and --plot name."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from thetahat.errors import Error, quoted

# A spreadsheet that splits at semicolons or tabs starts a cell after those too.
_FORMULA = r"(^|[;\t\r\n])([\s\"]*[-=+@\uff0d\uff1d\uff0b\uff20])"
_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"


def check_destination(output: str, flag: str, file: str) -> None:
    """Refuse, before any work is done, a place that cannot or must not be written."""
    path, name = Path(os.path.realpath(output)), f"{flag} {quoted(output, limit=200)}"
    if not path.parent.is_dir():
        raise Error(f"The folder of {name} does not exist. Create it, or name another.")
    if not path.exists():
        return
    if not path.is_file():
        raise Error(f"{name} exists and is not a regular file. Name another.")
    with suppress(OSError):  # An input that cannot be examined is reported when it is read.
        if os.path.samestat(path.stat(), os.stat(sys.stdin.fileno() if file == "-" else file)):
            raise Error(f"{name} is the file that holds the data. Name another.")


@contextmanager
def replacing(output: str, flag: str) -> Iterator[BinaryIO]:
    """Write all or nothing: an earlier file stays until the new one is complete."""
    path = Path(os.path.realpath(output))
    draft = path.with_name(f".thetahat-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except (OSError, pl.exceptions.ComputeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise OSError(f"Cannot write {quoted(output, limit=200)}: {reason}. Name another {flag}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def save(frame: pl.DataFrame, output: str) -> None:
    frame = frame.fill_nan(None)
    with replacing(output, "--output") as stream:
        if output.lower().endswith(".csv"):
            header = pl.Series(frame.columns).to_frame().select(_inert(pl.all())).transpose()
            for part in header, frame.with_columns(_inert(cs.string())):
                part.write_csv(stream, include_header=False, quote_style="non_numeric")
        else:
            frame.write_parquet(stream)


def _inert(text: pl.Expr) -> pl.Expr:
    """Text with an apostrophe before whatever a spreadsheet would take for a formula."""
    guarded = text.str.replace_all(_FORMULA, "${1}'${2}")
    return pl.when(text.str.contains(_NEGATIVE_NUMBER)).then(text).otherwise(guarded)
