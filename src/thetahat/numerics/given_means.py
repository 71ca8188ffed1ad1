"""Weighted gamma samples with a given geometric mean, and perhaps a given arithmetic mean too.

Each function takes one sample, and gives ``(count, n)`` others with the logarithms of their weights. Both
start from the centred logarithms y of gamma samples, whose density goes as sum(exp(y))**(-n shape).
"""

import numpy as np

from .lanes import Array, Lane

_STEPS = np.linspace(-3.2, 2.4, 29)


def _centred_logs(shape: float, rng: np.random.Generator, size: tuple[int, int]) -> Lane:
    logs = np.log(rng.standard_gamma(shape + 1, size)) - rng.standard_exponential(size) / shape
    return logs - logs.mean(axis=1, keepdims=True)


def given_geometric_mean(x: Array, rate: float, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    centre = np.log(rate * x).mean()
    # Near the root of digamma(shape) = centre (Minka, 2000).
    shape = np.exp(centre) + 0.5 if centre > -2.22 else -1 / (centre + np.euler_gamma)
    samples = np.exp(centre + _centred_logs(shape, rng, (count, len(x))))
    means = samples.mean(axis=1)
    return samples / rate, len(x) * (shape * np.log(means / shape) - (means - shape))


def given_both_means(x: Array, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """The logarithms are uniform on that surface, and each direction from their mean meets it once."""
    n, mean = len(x), x.mean()
    gap = np.mean(x / mean - 1 - np.log(x / mean))
    if n < 2 or not gap > 1e-28:
        return np.tile(x, (count, 1)), np.zeros(count)
    shape = min((1 + 2 * gap) / (2 * gap * (1 + gap)) * (n - 1) / n, 1e18)
    ways = _centred_logs(shape, rng, (count, n))
    ways -= ways.mean(axis=1, keepdims=True)
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    top = ways.max(axis=1, keepdims=True)

    def excess(radius: Array) -> tuple[Array, Array]:
        """The logarithm of the ratio of the two means, and its slope."""
        shift = np.maximum(radius * top - 30, 0.0)
        rises = np.expm1(radius * ways - shift)
        average = rises.mean(axis=1, keepdims=True)
        return np.log1p(average) + shift, (rises * ways).mean(axis=1, keepdims=True) / (1 + average)

    radius = np.full((count, 1), np.sqrt(2 * n * gap))
    for _ in range(100):
        found, slope = excess(radius)
        radius = radius - (step := (found - gap) / slope)
        if (np.abs(step) < 1e-9 * radius + 1e-14).all():
            break
    offsets, power = (
        np.sinh(_STEPS) / np.sqrt(n - 1),
        n * (shape if shape < 1e18 else (n - 1) / (2 * n * gap)),
    )
    heights = [(n - 1) * t - power * (excess(radius * np.exp(t))[0] - gap) for t in offsets]
    proposal = np.logaddexp.reduce(np.array(heights)[..., 0] + np.log(np.cosh(_STEPS))[:, None])
    return mean * np.exp(radius * ways - gap), -np.log(radius * slope)[:, 0] - proposal
