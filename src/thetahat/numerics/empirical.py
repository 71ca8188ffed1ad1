"""The nonparametric maximum-likelihood distribution of censored, truncated and counted values.

The line is cut into numbered places: each end of a range, and each gap between two. Mass can only lie in
the innermost runs of places (Turnbull, 1976; under truncation, Frydman, 1994), which are here called cells.
"""

from typing import NamedTuple

import numpy as np

from .lanes import Array, Integers, Lane

Span = tuple[Integers, Integers]
"""The first and the last place, or cell, of each row."""

_MOST_STEPS, _TOLERANCE = 2000, 1e-10


class Steps(NamedTuple):
    """Rising ranges that do not overlap, each with its probability. Where in a range that lies is unknown."""

    low: Array
    high: Array
    mass: Array

    @property
    def after(self) -> Array:
        """The cdf at the top of each range."""
        total = self.mass.cumsum()
        return np.asarray(total / total[-1])

    @property
    def before(self) -> Array:
        return np.append(0.0, self.after[:-1])


def nonparametric(
    low: Array,
    high: Array,
    counts: Array | None = None,
    window: tuple[Lane, Lane] | None = None,
    excluded: tuple[Lane, Lane] = (False, False),
) -> Steps | None:
    """The distribution within the widest limits of ``window``; None if they leave parts of it unconnected.

    Ranges and windows are closed, but for the ends of ranges that are ``excluded``.
    """
    weights = np.ones(len(low)) if counts is None else counts
    limits = np.atleast_1d(*(window or (-np.inf, np.inf)))
    ends = np.unique(np.concatenate([low, high, *limits]))
    first, last, start, stop = np.broadcast_arrays(
        *(2 * np.searchsorted(ends, column) for column in (low, high, *limits))
    )
    first, last = first + excluded[0], last - excluded[1]
    rows, seen = (first, last), (np.maximum(start, first.min()), np.minimum(stop, last.max()))
    upward = ((first == last) | (last == last.max())).all() and (seen[1] == last.max()).all()
    downward = ((first == last) | (first == first.min())).all() and (seen[0] == first.min()).all()
    cells = _cells(rows, None if upward or downward else seen)
    rows, seen, size = _among(cells, rows), _among(cells, seen), len(cells[0])
    if not _connected(rows, seen, size):
        return None
    if upward:
        mass = _product_limit(rows, seen[0], weights, size)
    elif downward:
        mirrored = size - 1 - rows[1], size - 1 - rows[0]
        mass = _product_limit(mirrored, size - 1 - seen[1], weights, size)[::-1]
    else:
        mass = _turnbull(rows, seen, weights, size)
    kept = mass > 0
    return Steps(ends[cells[0][kept] // 2], ends[(cells[1][kept] + 1) // 2], mass[kept] / mass.sum())


def _cells(rows: Span, seen: Span | None) -> Span:
    starts, stops = rows
    if seen is not None:
        starts, stops = np.append(starts, seen[1] + 1), np.append(stops, seen[0] - 1)
    starts, stops = np.unique(starts), np.unique(stops)
    stops = stops[stops >= starts[0]]
    nearest, innermost = np.unique(np.searchsorted(starts, stops, "right") - 1, return_index=True)
    cells = starts[nearest], stops[innermost]
    covered = _covering(_among(cells, rows), 1.0, len(nearest)) > 0
    return cells[0][covered], cells[1][covered]


def _among(cells: Span, places: Span) -> Span:
    return np.searchsorted(cells[0], places[0]), np.searchsorted(cells[1], places[1], "right") - 1


def _covering(span: Span, weights: Lane, size: int) -> Array:
    """The total weight of the spans that hold each cell."""
    weights = np.broadcast_to(weights, span[0].shape)
    changes = np.bincount(span[0], weights, size + 1) - np.bincount(span[1] + 1, weights, size + 1)
    return np.asarray(changes.cumsum()[:size], float)


def _connected(rows: Span, seen: Span, size: int) -> bool:
    """Whether, at each cut, some row on either side could have been seen on the other."""
    crossings = (rows[0], seen[1] - 1), (seen[0], rows[1] - 1)
    return all((_covering(span, 1.0, size)[:-1] > 0).all() for span in crossings)


def _product_limit(rows: Span, entry: Integers, weights: Array, size: int) -> Array:
    """Kaplan and Meier's estimate, with late entry."""
    event = rows[0] == rows[1]
    at_risk = _covering((entry, rows[0] - ~event), weights, size)
    hazard = np.bincount(rows[0], weights * event, size) / at_risk
    return np.asarray(hazard * np.cumprod(np.append(1.0, 1 - hazard[:-1])))


def _turnbull(rows: Span, seen: Span, weights: Array, size: int) -> Array:
    """Steps of self-consistency, each followed by one of the convex minorant (Wellner and Zhan, 1997)."""
    from scipy.optimize import isotonic_regression

    distinct, which = np.unique(np.array([*rows, *seen]), axis=1, return_inverse=True)
    rows, seen = (distinct[0], distinct[1]), (distinct[2], distinct[3])
    weights = np.asarray(np.bincount(which.ravel(), weights), float)

    def chance(cdf: Array, span: Span) -> Array:
        return np.asarray(cdf[span[1] + 1] - cdf[span[0]])

    def at_ends(span: Span, values: Array, sign: int) -> Array:
        total = np.bincount(span[1] + 1, values, size + 1) + sign * np.bincount(span[0], values, size + 1)
        return np.asarray(total[1:-1], float)

    def loglik(cdf: Array) -> float:
        own = chance(cdf, rows)
        return float(weights @ np.log(own / chance(cdf, seen))) if (own > 0).all() else -np.inf

    cdf = np.linspace(0.0, 1.0, size + 1)
    for _ in range(_MOST_STEPS if size > 1 else 0):
        found, expected = (_covering(span, weights / chance(cdf, span), size) for span in (rows, seen))
        previous, cdf = cdf, np.append(0.0, (np.diff(cdf) * found / expected).cumsum())
        cdf /= cdf[-1]
        own, reached = chance(cdf, rows), loglik(cdf)
        slope = at_ends(rows, weights / own, -1) - at_ends(seen, weights / chance(cdf, seen), -1)
        bend = np.maximum(at_ends(rows, weights / own**2, 1), weights.min())
        aim = np.r_[0.0, isotonic_regression(cdf[1:-1] + slope / bend, weights=bend).x.clip(0, 1), 1.0]
        trials = (share * aim + (1 - share) * cdf for share in (1.0, 0.5, 0.25, 0.05))
        cdf = next((trial for trial in trials if loglik(trial) > reached), cdf)
        if np.abs(cdf - previous).max() < _TOLERANCE:
            break
    mass = np.diff(cdf)
    # What is left in a cell that the iterations are still emptying.
    return np.where(mass > 1e-4 / weights.sum(), mass, 0.0)
