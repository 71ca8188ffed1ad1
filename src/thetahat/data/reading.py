"""Columns become a sample: aligned, grouped and checked."""

from typing import Any

import numpy as np

from ..errors import DataError, quoted
from ..numerics.lanes import Array, Lane
from .checks import check_rows, drop_rows
from .columns import Table, as_floats, library_of
from .groups import slices
from .keys import Key, at_rows, by_keys, over_runs, run_heads
from .keywords import Columns
from .sample import Sample

_BLOCK = 65_536
_GLIMPSE = 256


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
        check_rows(sample, columns, drop)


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
    drop_rows(sample, ~present)
