"""The checks on each row that need no model."""

from typing import Any

import numpy as np

from ..errors import DataError
from ..numerics.lanes import Array, Lane
from .sample import Mask, Sample


def drop_rows(sample: Sample, rows: Mask) -> None:
    if rows.any():
        sample.dropped += int((rows if sample.unused is None else rows & ~sample.unused).sum())
        sample.leave_out(rows)


def check_rows(sample: Sample, columns: dict[str, Array], drop: bool) -> None:
    ranges = "low" in columns
    for key, column in columns.items():
        if key == "high" or key.endswith("limit") or (key == "x" and sample.extent is not None):
            continue
        missing = np.isnan(column) & np.isnan(columns["high"]) if key == "low" else np.isnan(column)
        if drop:
            drop_rows(sample, missing)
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
