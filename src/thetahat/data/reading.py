"""The data keywords, which every verb shares, and the checks on them that need no model."""

import sys
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np

from ..errors import DataError, choices, quoted
from ..numerics.lanes import Array, Lane
from .columns import Table, as_floats, is_lazy, library_of
from .groups import Labels, slices
from .keys import Key, at_rows, by_keys, over_runs, run_heads
from .labelled import is_labelled, unlabelled
from .sample import Mask, Sample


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
_BLOCK = 65_536
_GLIMPSE = 256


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


def sample_of(read: Columns) -> Sample:
    table, labels, given = read.table, dict(read.labels), read.given
    columns = {key: as_floats(column, labels[key]) for key, column in read.values.items()}
    main, before = next(iter(columns)), list(columns.values())
    layout = _align(columns, labels, given.get("axis"))
    if not columns[main].size:
        raise DataError(f"There are no data: {quoted(labels[main])} is empty. Give at least one value.")
    sample = Sample(
        columns[main], columns[main], labels, columns.get("counts"), layout=layout, library=read.library
    )
    sample.place, sample.borrowed = table.place, any(map(np.may_share_memory, before, columns.values()))
    sample.covariates = {
        k.removeprefix("covariate "): v for k, v in columns.items() if k.startswith("covariate ")
    }
    if layout is not None:
        if "by" in given:
            raise DataError("by= cannot be used with axis= or dim=. Reshape the data to one long column.")
        shape, axis = layout
        sample.groups = slices(shape[:axis] + shape[axis + 1 :], shape[axis], read.grid)
    elif "by" in given:
        _group(sample, given["by"], table, read.drop)
    if len(columns) == 1 and len(sample.low) > _BLOCK and sample.groups is None and not read.drop:
        sample.extent = _extent(sample.low[:: len(sample.low) // _GLIMPSE])
        sample.glimpsed = sample.extent is not None
    if not sample.glimpsed:
        _check(sample, columns, read.drop)
    return sample


def look_closely(sample: Sample) -> None:
    """Check every row of a sample that was only glimpsed."""
    if sample.glimpsed:
        sample.glimpsed = False
        _check(sample, {"x": sample.low}, drop=False)


def _check(sample: Sample, columns: dict[str, Array], drop: bool) -> None:
    sample.extent = _extent(sample.low) if "x" in columns else None
    if len(columns) > 1 or sample.extent is None:
        _check_rows(sample, columns, drop)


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


def _align(
    columns: dict[str, Array], labels: dict[str, str], axis: Any
) -> tuple[tuple[int, ...], int] | None:
    """Make the columns flat, slice after slice. If there are several, return the shape and axis."""
    main = next(iter(columns))
    shape = columns[main].shape or (1,)
    if axis is None and len(shape) > 1:
        raise DataError(
            f"{quoted(labels[main])} has the shape {shape}. Give axis= for a fit to each slice, "
            "or flatten it to pool the values."
        )
    if axis is not None and not (isinstance(axis, int | np.integer) and -len(shape) <= axis < len(shape)):
        raise DataError(
            f"axis={quoted(axis)} is not an axis of {quoted(labels[main])}, whose shape is {shape}."
        )
    axis = int(axis or 0) % len(shape)
    for key, column in columns.items():
        if (column.shape == shape and len(shape) == 1) or (column.ndim == 0 and key.endswith("limit")):
            continue
        if column.shape == (shape[axis],):
            column = column.reshape([-1 if i == axis else 1 for i in range(len(shape))])
        stretches = column.ndim == len(shape) > 1 and all(
            m in (1, n) for m, n in zip(column.shape, shape, strict=True)
        )
        if column.ndim and not stretches:
            raise DataError(
                f"{quoted(labels[key])} has the shape {column.shape}, but {quoted(labels[main])} has "
                f"{shape}. Give one entry for each value."
            )
        columns[key] = np.moveaxis(np.broadcast_to(column, shape), axis, -1).ravel()
    return (shape, axis) if len(shape) > 1 else None


def _extent(values: Array) -> tuple[Lane, Lane] | None:
    """One pass through memory serves both ends, and shows whether anything is not finite."""
    if len(values) > _BLOCK:
        blocks = (values[i : i + _BLOCK] for i in range(0, len(values), _BLOCK))
        values = np.array([(block.min(), block.max()) for block in blocks]).ravel()
    least, greatest = np.minimum.reduce(values), np.maximum.reduce(values)
    return (least, greatest) if -np.inf < least <= greatest < np.inf else None


def _group(sample: Sample, by: Any, table: Table, drop: bool) -> None:
    rows = len(sample.low)
    several = False
    if isinstance(by, list | tuple) and by:
        names = all(isinstance(key, str) for key in by)
        several = bool(table.names) and (len(by) != rows or set(by) <= set(table.names)) if names else False
        several = several or any(
            hasattr(key, "__len__") and not isinstance(key, str | bytes | tuple) for key in by[:9]
        )
    columns: dict[str, Any] = {}
    for i, source in enumerate(by if several else [by]):
        column, label = table.fetch(source, f"group_{i}" if several else "group")
        columns[label + "_" * (label in columns)] = column
        sample.library = sample.library or library_of(column)
    if rows > _BLOCK and (heads := run_heads(list(columns.values()), rows)) is not None:
        keys = {label: Key(at_rows(column, heads), label) for label, column in columns.items()}
        if not any(key.missing.any() for key in keys.values()):
            sample.groups = over_runs(by_keys(keys, np.ones(len(heads), bool)), np.diff(heads, append=rows))
            return
    keys, present = {label: Key(column, label) for label, column in columns.items()}, np.ones(rows, bool)
    for label, key in keys.items():
        if len(missing := key.missing) != rows:
            raise DataError(
                f"by= has {len(missing):,} keys for {rows:,} values. Give one key for each value."
            )
        if missing.any() and not (drop and (present & ~missing).any()):
            row = int(missing.argmax())
            where = table.place(row, label)
            message = f'Each row needs a group, but {where} is missing. Fill it in, or give missing="drop".'
            raise DataError(message, row, label)
        present &= ~missing
    sample.groups = by_keys(keys, present)
    _drop(sample, ~present)


def _drop(sample: Sample, rows: Mask) -> None:
    if rows.any():
        sample.dropped += int((rows if sample.unused is None else rows & ~sample.unused).sum())
        sample.leave_out(rows)


def _check_rows(sample: Sample, columns: dict[str, Array], drop: bool) -> None:
    ranges = "low" in columns
    for key, column in columns.items():
        if key == "high" or key.endswith("limit") or (key == "x" and sample.extent is not None):
            continue
        missing = np.isnan(column) & np.isnan(columns["high"]) if key == "low" else np.isnan(column)
        if drop:
            _drop(sample, missing)
        else:
            found = "missing, as is its other end" if key == "low" else "missing (NaN)"
            remedy = 'Fill it in, or give missing="drop".'
            sample.refuse(missing, key, "Every row needs a value", lambda _, text=found: text, remedy)  # type: ignore[misc]
        if key.endswith("censored"):
            rule = "A flag of censoring must be true or false (1 or 0)"
            sample.refuse((column != 0) & (column != 1), key, rule, column, "Recode it, with 1 for censored.")
        elif key != "low":
            remedy = "Correct it; a value known only to exceed a limit is censored at that limit."
            sample.refuse(np.isinf(column), key, "Values must be finite", column, remedy)
    if sample.counts is not None:
        counts = sample.counts
        rule, remedy = (
            "Counts must be whole numbers, 0 or more",
            "They say how often a row occurred, and are not weights.",
        )
        sample.refuse((counts < 0) | (counts != np.floor(counts)), "counts", rule, counts, remedy)
        sample.refuse(counts > 1e15, "counts", "Counts must be at most 1e15", counts, "Correct it.")
        if not counts.all():
            sample.leave_out(counts == 0)
    if ranges:
        _read_ranges(sample, columns["low"], columns["high"])
    elif "right_censored" in columns or "left_censored" in columns:
        _read_flags(sample, columns.get("right_censored", 0.0) == 1, columns.get("left_censored", 0.0) == 1)
    if "lower limit" in columns or "upper limit" in columns:
        _read_window(sample, columns.get("lower limit", np.nan), columns.get("upper limit", np.nan))


def _read_ranges(sample: Sample, low: Array, high: Array) -> None:
    sample.labels["x"] = sample.labels["low"]
    low, high = np.fmax(low, -np.inf), np.fmin(high, np.inf)
    sample.refuse(
        (low > high) | (low == np.inf) | (high == -np.inf),
        "x",
        "A range must run upward, and hold a finite value",
        lambda row: f"{low[row]:.15g}, with the upper end {high[row]:.15g}",
        "Swap or correct its ends.",
    )
    sample.low, sample.high = low, low if (low == high).all() else high


def _read_flags(sample: Sample, right: Any, left: Any) -> None:
    x = sample.low
    rule, remedy = (
        "A value is censored on one side at most",
        "Give a value between two limits as low= and high=.",
    )
    sample.refuse(right & left, "x", rule, lambda _: "censored on both", remedy)
    if np.any(right | left):
        sample.low, sample.high, sample.extent = np.where(left, -np.inf, x), np.where(right, np.inf, x), None


def _read_window(sample: Sample, lower: Lane, upper: Lane) -> None:
    lower, upper = np.fmax(lower, -np.inf), np.fmin(upper, np.inf)
    if np.ndim(lower) == np.ndim(upper) == 0 and not lower < upper:
        raise DataError(
            f"truncate= must run upward, but it is ({lower:g}, {upper:g}). Swap or correct its ends."
        )
    sample.window = lower, upper
    lowers, uppers = np.broadcast_to(lower, sample.low.shape), np.broadcast_to(upper, sample.low.shape)
    sample.refuse(
        (sample.high < lower) | (sample.low > upper) | (lowers > uppers),
        "x",
        "Only values within the limits of truncate= can have been seen",
        lambda row: f"{describe(sample, row)}, outside {lowers[row]:.15g} to {uppers[row]:.15g}",
        "Correct the limits, or leave such rows out.",
    )
    if not sample.exact:
        sample.low, sample.high = np.maximum(sample.low, lower), np.minimum(sample.high, upper)


def describe(sample: Sample, row: int) -> str:
    low, high = sample.low[row], sample.high[row]
    if low == high:
        return f"{low:.15g}"
    if low == -np.inf or high == np.inf:
        return f"at most {high:.15g}" if low == -np.inf else f"at least {low:.15g}"
    return f"between {low:.15g} and {high:.15g}"
