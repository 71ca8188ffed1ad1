"""Turns the flags that describe data into the library's keywords."""

from argparse import Namespace
from collections.abc import Collection, Iterable
from dataclasses import fields
from typing import Any

from thetahat.cli.censoring import read_values
from thetahat.cli.columns import Columns
from thetahat.cli.reading import read_table
from thetahat.cli.settings import Settings
from thetahat.errors import DataError, choices
from thetahat.models.model import Model


class FileSample:
    """A file's columns, and what each is for."""

    has_censored_cells = False

    def __init__(self, options: Namespace, covariates: Iterable[str]) -> None:
        truncate = tuple(options.truncate) if options.truncate else None
        numbers = {"x": options.x, "low": options.low, "high": options.high, "counts": options.counts}
        flags = {"right_censored": options.right_censored, "left_censored": options.left_censored}
        self._detection = options.detection_limit
        roles = {
            "numbers": _names([*numbers.values(), *(truncate or ()), self._detection, *covariates]),
            "flags": _names(flags.values()),
            "keys": list(dict.fromkeys(options.by)),
        }
        given: dict[str, Any] = vars(options) | {
            "named": [name for names in roles.values() for name in names]
        }
        settings = Settings(**{field.name: given[field.name] for field in fields(Settings)})
        table = read_table(options.file, settings)
        self.columns = columns = Columns(table, settings, **roles)
        if not _names([options.x, options.low, options.high]):
            if len(columns.unclaimed) != 1:
                offer = choices("", columns.unclaimed or table.names)
                raise DataError(f"Say which column holds the values, with --x. {offer}\n{columns.describe()}")
            numbers["x"] = columns.unclaimed[0]
        rest = {"truncate": truncate, "by": roles["keys"] or None, "missing": options.missing}
        self._keywords: dict[str, Any] = {"data": columns} | numbers | flags | rest

    def keywords(self, models: Collection[Model]) -> dict[str, Any]:
        """The data keywords for these models, on which the meaning of a cell such as ``<3`` depends."""
        if self._keywords["x"] is None:
            return self._keywords
        flags = read_values(self.columns, self._keywords, self._detection, models)
        self.has_censored_cells = bool(flags)
        return self._keywords | flags


def _names(values: Iterable[object]) -> list[str]:
    return [value for value in values if isinstance(value, str)]
