"""How simulated values are censored, so that they are seen as the sample's were.

A censored row keeps its limit. Any other draws one from the Kaplan-Meier estimate of the limits, given that
it lies beyond the row's own value (the conditional bootstrap of Davison and Hinkley, 1997, section 3.5).
"""

import numpy as np

from ..numerics.lanes import Array, Lane


def censored_like(
    values: Array, low: Array, high: Array, rng: np.random.Generator, *, discrete: bool
) -> tuple[Array, Array]:
    """The ranges, ``(replicates, n)``, in which values are seen, given those of the sample's rows."""
    ranged = np.isfinite(high - low) & (low < high)
    floors, ceilings = values, values
    if ranged.any():
        binned = ranged | (low < high).all()
        cells = _cells(values, low, high + discrete, ranged)
        floors, ceilings = np.where(binned, cells[0], values), np.where(binned, cells[1] - discrete, values)
    most = _limits(low, high == np.inf, rng, len(values))
    least = -_limits(-high, low == -np.inf, rng, len(values))
    above, below = values >= most, values <= least
    floors, ceilings = np.maximum(floors, least + discrete), np.minimum(ceilings, most - discrete)
    floors, ceilings = (
        np.where(above, most, np.where(below, -np.inf, floors)),
        np.where(below, least, np.where(above, np.inf, ceilings)),
    )
    return np.where(above & below, -np.inf, floors), np.where(above & below, np.inf, ceilings)


def _limits(reached: Array, stopped: Lane, rng: np.random.Generator, replicates: int) -> Lane:
    """The value at which each row would be censored on the right."""
    if not stopped.any():
        return np.inf
    times, counts = np.unique(reached[stopped], return_counts=True)
    others = np.sort(reached[~stopped])
    at_risk = counts[::-1].cumsum()[::-1] + len(others) - np.searchsorted(others, times, "right")
    survival = np.cumprod(np.r_[1.0, 1 - counts / at_risk])
    levels = survival[np.searchsorted(times, reached, "right")] * rng.random((replicates, len(reached)))
    return np.where(stopped, reached, np.r_[times, np.inf][np.searchsorted(-survival[1:], -levels)])


def _cells(values: Array, low: Array, high: Array, ranged: Lane) -> tuple[Array, Array]:
    """Bins of unequal widths that never overlap are shared. Otherwise a row's own range tiles the line."""
    widths, edges = (high - low)[ranged], np.unique(np.r_[low[ranged], high[ranged]])
    edges = edges[np.r_[True, np.diff(edges) > 1e-9 * widths.min()]]
    crossed = np.searchsorted(edges, high[ranged] - 1e-6 * widths) - np.searchsorted(
        edges, low[ranged] + 1e-6 * widths
    )
    if widths.max() > 1.001 * widths.min() and not crossed.any():
        place, ends = np.searchsorted(edges, values, "right"), np.r_[-np.inf, edges, np.inf]
        return ends[place], ends[place + 1]
    usual = np.flatnonzero(ranged)[np.argsort(widths)[len(widths) // 2]]
    origin, width = (np.where(ranged, column, column[usual]) for column in (low, high - low))
    floors = origin + width * np.floor((values - origin) / width)
    return floors, floors + width
