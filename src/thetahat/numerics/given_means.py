"""Positive values with a given arithmetic and geometric mean, as a gamma sample has given its statistics.

Their logarithms are uniform on that surface, and each direction from their mean meets it once. Directions are
taken from gamma samples, and weighted by the ratio of the two densities.
"""

import numpy as np

from .lanes import Array

_STEPS = np.linspace(-3.2, 2.4, 29)


def given_both_means(x: Array, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """For one sample: ``(count, n)`` others, and the logarithms of their weights."""
    n, centre = len(x), np.log(x).mean()
    gap = np.log(x.mean()) - centre
    if n < 2 or not gap > 1e-15:
        return np.tile(x, (count, 1)), np.zeros(count)
    shape = (1 + 2 * gap) / (2 * gap * (1 + gap)) * (n - 1) / n
    ways = np.log(rng.standard_gamma(shape + 1, (count, n))) - rng.standard_exponential((count, n)) / shape
    ways -= ways.mean(axis=1, keepdims=True)
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    top = ways.max(axis=1, keepdims=True)

    def excess(radius: Array) -> tuple[Array, Array]:
        """The logarithm of the ratio of the two means, and the values over the largest."""
        shares = np.exp(radius * (ways - top))
        return np.log(shares.mean(axis=1, keepdims=True)) + radius * top, shares

    radius = np.full((count, 1), np.sqrt(2 * n * gap))
    for _ in range(100):
        found, shares = excess(radius)
        slope = (shares * ways).sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
        radius = radius - (step := (found - gap) / slope)
        if np.abs(step / radius).max() < 1e-9:
            break
    offsets = np.sinh(_STEPS) / np.sqrt(n - 1)
    heights = [(n - 1) * t - n * shape * (excess(radius * np.exp(t))[0] - gap) for t in offsets]
    proposal = np.logaddexp.reduce(np.array(heights)[..., 0] + np.log(np.cosh(_STEPS))[:, None])
    return np.exp(centre + radius * ways), -np.log(radius * slope)[:, 0] - proposal
