"""How far the empirical cdf of probabilities lies from the diagonal, for a sample in each column."""

import numpy as np

from .lanes import Array, Lane


def distance(kind: str, log_below: Array, log_above: Array, censored: Lane | None) -> Lane:
    """Of the kind "ks", "cvm" or "ad". Under right censoring the cdf is Kaplan-Meier's, to the last value."""
    n, count = log_below.shape
    zero = np.zeros((1, count))
    if censored is None:
        below, above = np.sort(log_below, axis=0), np.sort(log_above, axis=0)[::-1]
        left = 1 - np.arange(n + 1)[:, None] / n
    else:
        order = np.lexsort((censored, log_below - log_above), axis=0)
        below, above, censored = (np.take_along_axis(a, order, 0) for a in (log_below, log_above, censored))
        left = np.vstack(
            [zero + 1, np.cumprod(1 - np.logical_not(censored) / (n - np.arange(n)[:, None]), axis=0)]
        )
    below, above = np.vstack([zero - np.inf, below, zero]), np.vstack([zero, above, zero - np.inf])
    # The empirical cdf has one height between each value and the next.
    u, height = np.exp(below), 1 - left
    if kind == "ks":
        parts = np.maximum(np.abs(height - u[:-1]), np.abs(height - u[1:]))
    elif kind == "cvm":
        parts = ((u[1:] - height) ** 3 - (u[:-1] - height) ** 3) / 3
    else:
        parts = np.where(height > 0, height**2 * np.diff(below, axis=0), 0.0) - np.diff(u, axis=0)
        parts -= np.where(left > 0, left**2 * np.diff(above, axis=0), 0.0)
        parts[np.isnan(parts) & ~np.isnan(u[:-1] + u[1:])] = 0.0
    if censored is not None:
        parts[-1, censored[-1]] = 0.0
    return parts.max(axis=0) if kind == "ks" else n * parts.sum(axis=0)
