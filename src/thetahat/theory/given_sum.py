"""Counts of a one-parameter exponential family, given their sum. That law is free of the parameter."""

from collections.abc import Callable

import numpy as np

from ..errors import ModelError
from ..models.model import Model
from ..numerics.lanes import Array, Lane

_MOST_WORK, _MOST_CELLS, _MOST_USED = 2e10, 2**24, 8


class GivenSum:
    """``law`` is any member of the family."""

    def __init__(self, law: Model, n: int, total: float) -> None:
        self._least, self.n = law.quantile(0), n
        self._total = total = int(total - n * self._least)
        if n * total > 5e7:
            raise ModelError(_TOO_LARGE)
        counts = np.arange(total + 1)
        heights, low, high = law.logpdf(self._least + counts), -800.0, 800.0
        # Tilted to the sample's own mean, the probabilities that matter do not underflow.
        for _ in range(45):
            tilt = (low + high) / 2
            mass = np.exp((tilted := heights + tilt * counts) - tilted.max())
            low, high = (tilt, high) if mass @ counts < mass.sum() * total / n else (low, tilt)
        self._mass = np.trim_zeros(np.where(mass > 1e-100, mass / mass.sum(), 0.0), "b")
        if n * total * len(self._mass) > _MOST_WORK:
            raise ModelError(_TOO_LARGE)
        self._sums = [np.r_[1.0, np.zeros(total)]]
        """The law of the sum of 0, 1, 2, ... counts."""
        for _ in range(n - 1):
            self._sums.append(np.convolve(self._sums[-1], self._mass)[: total + 1])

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

    def exact_mean(
        self, function: Callable[[Array], Array], draws: Array, rng: np.random.Generator
    ) -> float | None:
        """Summed over the counts that the function reads; None if they can fall in too many ways."""
        used = self._read_by(function, draws, rng)
        rows, weights, left = np.empty((1, 0)), np.ones(1), np.array([self._total])
        for k in range(len(used)):
            if len(rows) * len(self._mass) > _MOST_CELLS:
                return None
            chances = self._next(left, self.n - 1 - k, np.arange(len(self._mass)))
            chances *= weights[:, None] / chances.sum(axis=1, keepdims=True)
            row, value = np.nonzero(chances > 1e-200)
            if len(row) * self.n > _MOST_CELLS // 4:
                return None
            rows, weights, left = np.c_[rows[row], value], chances[row, value], left[row] - value
        samples = np.tile(draws[0], (len(rows), 1))
        samples[:, used] = rows + self._least
        return float(weights @ function(samples))

    def _read_by(
        self, function: Callable[[Array], Array], draws: Array, rng: np.random.Generator
    ) -> list[int]:
        """The positions whose values change the function's, in likely samples and in extreme ones."""
        top, some = len(self._mass), draws[:2000]
        level = np.repeat(np.linspace(0, top - 1, 24).round()[:, None], self.n, axis=1)
        wild = np.floor(rng.random((200, self.n)) * (1 + rng.integers(top, size=(200, 1))))
        probes = np.vstack([some, np.vstack([level, wild]) + self._least])
        before, pending, used = function(probes), [np.arange(self.n)], list[int]()
        while pending and len(used) <= _MOST_USED:
            part, changed = pending.pop(), False
            for other in (
                rng.permutation(probes),
                probes[::-1],
                self._least + 0 * probes,
                self._least + top - 1 + 0 * probes,
            ):
                moved = probes.copy()
                moved[:, part] = other[:, part]
                changed = changed or not np.array_equal(function(moved), before, equal_nan=True)
            if changed and len(part) == 1:
                used.append(int(part[0]))
            elif changed:
                pending += np.array_split(part, 2)
        # What is left must not matter even when all of it changes at once.
        moved = rng.permutation(probes)
        moved[:, used] = probes[:, used]
        return (
            used
            if not pending and np.array_equal(function(moved), before, equal_nan=True)
            else list(range(self.n))
        )


_TOO_LARGE = (
    "The counts are too many or too large to condition on their sum. Use the estimate of a fit instead."
)
