"""Turns the flags that describe data into the library's keywords."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from thetahat.cli.columns import Columns
from thetahat.cli.table import read_table
from thetahat.errors import DataError, choices


def read_sample(options: Namespace, covariates: Iterable[str]) -> tuple[Columns, dict[str, Any]]:
    """The file's columns, and the keywords that say what each is for."""
    table = read_table(
        options.file,
        delimiter=options.delimiter,
        decimal=options.decimal,
        header=options.header,
        skip=options.skip,
    )
    truncate = tuple(options.truncate) if options.truncate else None
    numbers = {"x": options.x, "low": options.low, "high": options.high, "counts": options.counts}
    flags = {"right_censored": options.right_censored, "left_censored": options.left_censored}
    columns = Columns(
        table,
        numbers=_names([*numbers.values(), *(truncate or ()), *covariates]),
        flags=_names(flags.values()),
        keys=options.by,
    )
    if not _names([options.x, options.low, options.high]):
        if len(columns.unclaimed) != 1:
            offer = choices("", columns.unclaimed or table.names)
            raise DataError(f"Say which column holds the values, with --x. {offer}\n{columns.describe()}")
        numbers["x"] = columns.unclaimed[0]
    rest = {"truncate": truncate, "by": list(dict.fromkeys(options.by)) or None, "missing": options.missing}
    return columns, numbers | flags | rest


def _names(values: Iterable[object]) -> list[str]:
    return [value for value in values if isinstance(value, str)]
