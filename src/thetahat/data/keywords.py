"""The data keywords, which every verb shares, and the columns that they name or hold."""

import sys
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np

from ..errors import DataError, choices, quoted
from .columns import Table, is_lazy, library_of
from .groups import Labels
from .labelled import is_labelled, unlabelled


class DataKeywords(TypedDict, total=False):
    """Each is an array-like, or the name of a column of ``data``."""

    data: Any
    low: Any
    high: Any
    right_censored: Any
    left_censored: Any
    counts: Any
    truncate: Any
    by: Any
    axis: int | None
    dim: Any
    missing: Literal["raise", "drop"]


_COLUMNS = ("low", "high", "right_censored", "left_censored", "counts")
_KEYWORDS = DataKeywords.__optional_keys__


class Columns(NamedTuple):
    """What the keywords hold, before any check. The main column is first."""

    values: dict[str, Any]
    labels: dict[str, str]
    table: Table
    given: dict[str, Any]
    grid: Labels | None

    @property
    def lazy(self) -> bool:
        return any(map(is_lazy, self.values.values()))

    @property
    def library(self) -> str | None:
        return self.table.library or next(filter(None, map(library_of, self.values.values())), None)

    @property
    def numbers(self) -> dict[str, Any]:
        """What is one number for all rows."""
        return {key: value for key, value in self.values.items() if not np.ndim(value)}

    @property
    def drop(self) -> bool:
        return self.given.get("missing") == "drop"


def read_columns(x: Any, keywords: DataKeywords, covariates: Sequence[str]) -> Columns:
    given: dict[str, Any] = {key: value for key, value in keywords.items() if value is not None}
    for key in given:
        if key not in _KEYWORDS:
            raise DataError(f"There is no keyword {quoted(key)}. {choices(key, sorted(_KEYWORDS))}")
    if given.get("missing", "raise") not in ("raise", "drop"):
        raise DataError('missing= is "raise" or "drop".')
    sources, grid = _sources(x, given, covariates), None
    if "xarray" in sys.modules and is_labelled(next(iter(sources.values())), given.get("data")):
        sources, given, grid = unlabelled(sources, given)
    elif "dim" in given:
        raise DataError("dim= names a dimension of an xarray input. For other arrays, give axis=.")
    table, values, labels = Table(given.get("data")), {}, {}
    for key, source in sources.items():
        values[key], labels[key] = table.fetch(source, key)
    return Columns(values, labels, table, given, grid)


def _sources(x: Any, given: dict[str, Any], covariates: Sequence[str]) -> dict[str, Any]:
    """What each keyword holds, the main column first."""
    sources = {key: given[key] for key in _COLUMNS if key in given}
    if type(x).__name__ == "CensoredData":
        window = given.get("truncate", ())
        rows = isinstance(window, tuple | list) and any(
            isinstance(end, str) or np.ndim(end) for end in window
        )
        if sources or rows or "by" in given or covariates:
            raise DataError(
                "A CensoredData has lost the order of its rows, so no other column can go with it. "
                "Give the values with right_censored=, or as low= and high=."
            )
        x, sources = None, _censored_data(x)
    if ("low" in sources or "high" in sources) == (x is not None):
        raise DataError("Give the data once: as x for exact values, or as low= and high= for ranges.")
    if x is None and ("right_censored" in sources or "left_censored" in sources):
        raise DataError("Flags of censoring go with x. With low= and high=, leave a censored end empty.")
    if x is None and not ("low" in sources and "high" in sources):
        raise DataError("low= and high= go together. An end that is open is NaN, None or infinite.")
    if "truncate" in given:
        window = given["truncate"]
        if not (isinstance(window, tuple | list) or np.ndim(window)) or len(window) != 2:
            raise DataError("truncate= is a pair (lower, upper), with None for no limit.")
        ends = zip(("lower limit", "upper limit"), window, strict=True)
        sources |= {key: end for key, end in ends if end is not None}
    sources |= {f"covariate {name}": name for name in covariates}
    return sources if x is None else {"x": x} | sources


def _censored_data(x: Any) -> dict[str, Any]:
    """scipy's class has no public way to its values."""
    low = x._uncensored, np.full(len(x._left), -np.inf), x._right, x._interval[:, 0]
    high = x._uncensored, x._left, np.full(len(x._right), np.inf), x._interval[:, 1]
    return {"low": np.concatenate(low), "high": np.concatenate(high)}
