"""Counts of a one-parameter exponential family, given their sum. That law is free of the parameter."""

import numpy as np

from ..errors import ModelError
from ..models.model import Model
from ..numerics.lanes import Array, Lane

_MOST_KEPT, _MOST_WORK, _MOST_CELLS = 5e7, 2e10, 2**24
_TOO_LARGE = "The counts are too many or too large to condition on their sum. Use the estimate of a fit."


class GivenSum:
    """``law`` is any member of the family."""

    def __init__(self, law: Model, n: int, total: float) -> None:
        self._least, self.n = law.quantile(0), n
        self._total = total = int(total - n * self._least)
        if n * total > _MOST_KEPT:
            raise ModelError(_TOO_LARGE)
        counts = np.arange(total + 1)
        heights, low, high = law.logpdf(self._least + counts), -800.0, 800.0
        # Tilted to the sample's own mean, the probabilities that matter do not underflow.
        for _ in range(45):
            tilt = (low + high) / 2
            mass = np.exp((tilted := heights + tilt * counts) - tilted.max())
            low, high = (tilt, high) if mass @ counts < mass.sum() * total / n else (low, tilt)
        self._mass, self._values = mass / mass.sum(), np.flatnonzero(mass > 1e-100)
        first, last = self._values[[0, -1]]
        if (last - first) ** 2 * n**1.5 > _MOST_WORK:
            raise ModelError(_TOO_LARGE)
        self._sums = np.zeros((n, total + 1))
        """The law of the sum of 0, 1, 2, ... counts."""
        self._sums[0, 0] = 1.0
        for before, after in zip(self._sums, self._sums[1:], strict=False):
            start, stop = np.flatnonzero(before > 1e-150)[[0, -1]]
            found = np.convolve(before[start : stop + 1], self._mass[first : last + 1])[
                : total + 1 - start - first
            ]
            after[start + first :][: len(found)] = found

    def _next(self, left: Lane, after: int, values: Lane) -> Array:
        """The weight of each value of a count, ``(len(left), values)``, with so many more to come."""
        rest = left[:, None] - values
        return np.where(rest >= 0, self._mass[values] * self._sums[after][rest.clip(0)], 0.0)

    def draw(self, rng: np.random.Generator, count: int) -> Lane:
        drawn, left = np.empty((count, self.n)), np.full(count, self._total)
        values = np.flatnonzero(self._mass > 1e-20)
        for i in range(self.n):
            states, which = np.unique(left, return_inverse=True)
            cumulative = self._next(states, self.n - 1 - i, values).cumsum(axis=1)
            table = (cumulative / cumulative[:, -1:] + np.arange(len(states))[:, None]).ravel()
            drawn[:, i] = chosen = values[
                np.searchsorted(table, which + rng.random(count), "right") - which * len(values)
            ]
            left = left - chosen
        return drawn + self._least

    def listed(self, count: int) -> tuple[Array, Array] | None:
        """Every way that so many counts can fall, and its probability; None if there are too many."""
        rows, weights, left = np.empty((1, 0)), np.ones(1), np.array([self._total])
        for k in range(count):
            if len(rows) * len(self._values) > _MOST_CELLS:
                return None
            chances = self._next(left, self.n - 1 - k, self._values)
            chances *= weights[:, None] / chances.sum(axis=1, keepdims=True)
            row, place = np.nonzero(chances > 1e-120)
            if len(row) * self.n > _MOST_CELLS // 2:
                return None
            values = self._values[place]
            rows, weights, left = np.c_[rows[row], values], chances[row, place], left[row] - values
        return rows + self._least, weights
