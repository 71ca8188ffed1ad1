"""The influence function of an estimator that is given as code: what a few added values do to it."""

import numpy as np

from ..errors import ModelError
from ..models.model import Model
from ..numerics.lanes import Array
from .estimators import Function

_PROBES, _CELLS = 240, 1_000_000
_LADDER = ((20_000, 1), (500_000, 100)), ((200_000, 200), (1_000_000, 400))
"""A sample's size and the copies added to it, with a larger pair to confirm them. One value is enough for
most estimators, but moves one such as the median absolute deviation by whole gaps."""
SIMULATE = "Give n= to simulate instead."


class _Influence:
    def __init__(self, function: Function, law: Model, size: int, copies: int) -> None:
        self._function, self._copies = function, copies
        self.base = np.random.default_rng(0).permutation(law.quantile((np.arange(size) + 0.5) / size))
        self.limit = float(function(self.base[None])[0])

    def __call__(self, values: Array) -> Array:
        size = len(self.base) + self._copies
        parts = [
            self._function(np.c_[np.tile(self.base, (len(part), 1)), np.tile(part[:, None], self._copies)])
            for part in np.array_split(values, min(-(-len(values) * size // _CELLS), len(values)))
        ]
        return (np.concatenate(parts) - self.limit) * size / self._copies


def limit_and_variance(function: Function, law: Model) -> tuple[float, float]:
    """The estimate from evenly spread quantiles, and the variance of its influence function."""
    from scipy.special import ndtr

    scores = (np.arange(_PROBES) + 0.5) * 12 / _PROBES - 6
    values, weights = law.quantile(ndtr(scores)), np.exp(-scores * scores / 2)
    if law.discrete and values[-1] - values[0] < _PROBES:
        weights = law.pdf(values := np.arange(values[0], values[-1] + 1))
    weights = weights / weights.sum()
    for pair, larger in _LADDER:
        influence = _Influence(function, law, *pair)
        found = influence(values)
        shares = weights if law.discrete else _around_jumps(influence, law, scores, found, weights)
        squares = shares * (found - shares @ found) ** 2
        variance = float(squares.sum())
        if abs(function(np.sort(influence.base)[None])[0] - influence.limit) > 1e-4 * variance**0.5:
            raise ModelError(
                f"An estimator depends on the order of the values, and has no limit here. {SIMULATE}"
            )
        # The check goes to the values that make up the variance, and those that make up the law.
        mixed = squares / variance + shares
        if not law.discrete:
            mixed[np.convolve(_jumps(found), [1, 1]) > 0] = 0.0
        places = np.searchsorted(mixed.cumsum(), (np.arange(10) + 0.5) / 10 * mixed.sum())
        places = places.clip(0, len(values) - 1)
        misses = _Influence(function, law, *larger)(values[places]) - found[places]
        steady = np.mean(misses**2 * (2 * shares / mixed)[places]) < 0.02**2 * variance
        if steady and (squares * (weights < 1e-6))[[0, -1]].sum() < 1e-3 * variance:
            return influence.limit, variance
    raise ModelError(f"An estimator has no influence function with a finite, steady mean square. {SIMULATE}")


def _jumps(found: Array) -> Array:
    """The steps between probes that stand out, and 0 for the rest. A probe on a jump splits it in two."""
    steps = np.abs(np.diff(found))
    around = np.pad(steps, 2, constant_values=np.inf)
    return np.where(steps > 3 * np.maximum(around[:-4], around[4:]), steps, 0.0)


def _around_jumps(influence: _Influence, law: Model, scores: Array, found: Array, weights: Array) -> Array:
    """The weights, once the two probes beside each jump have divided the probability at the jump itself."""
    from scipy.special import ndtr

    sizes = _jumps(found) ** 2 * weights[1:]
    jumps = np.argsort(-sizes)[: min(6, np.count_nonzero(sizes > 1e-6 * (weights @ found**2)))]
    low, high, weights = scores[jumps], scores[jumps + 1], weights.copy()
    for _ in range(8 if len(jumps) else 0):
        there = influence(law.quantile(ndtr(middle := (low + high) / 2)))
        before = np.abs(there - found[jumps]) < np.abs(there - found[jumps + 1])
        low, high = np.where(before, middle, low), np.where(before, high, middle)
    moved = ndtr((low + high) / 2) - ndtr((scores[jumps] + scores[jumps + 1]) / 2)
    weights[jumps] += moved
    weights[jumps + 1] -= moved
    return weights
