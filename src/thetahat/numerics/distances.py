"""How far the empirical cdf of probabilities lies from the diagonal, for a sample in each column."""

import numpy as np

from .lanes import Array, Lane


def distance(kind: str, log_below: Array, log_above: Array, censored: Lane | None) -> Lane:
    """Of the kind "ks", "cvm" or "ad". Under right censoring the cdf is Kaplan-Meier's, to the last value."""
    (n, count), odds = log_below.shape, log_below - log_above
    order = np.argsort(odds, axis=0) if censored is None else np.lexsort((censored, odds), axis=0)
    zero, ranks = np.zeros((1, count)), np.arange(n)[:, None]
    below = np.vstack([zero - np.inf, np.take_along_axis(log_below, order, 0), zero])
    above = np.vstack([zero, np.take_along_axis(log_above, order, 0), zero - np.inf])
    if censored is None:
        left = 1 - np.arange(n + 1)[:, None] / n
    else:
        censored = np.take_along_axis(censored, order, 0)
        left = np.vstack([zero + 1, np.cumprod(1 - ~censored / (n - ranks), axis=0)])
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
