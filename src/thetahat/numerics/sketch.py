"""Summaries of many samples at once, each computed when it is first asked for."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

import numpy as np

from .lanes import Array, Lane, choose, larger, smaller

T = TypeVar("T")


class _kept(Generic[T]):
    """``functools.cached_property`` without the lock that, before Python 3.12, all instances share."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self._name = compute, compute.__name__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._name] = self._compute(instance)
        return value


class Sketch:
    """Values of shape ``(n,)`` or ``(n, batch)``, with weights that may be zero."""

    def __init__(self, values: Array, weights: Array | None = None) -> None:
        self.values, self.weights = values, weights
        self.total: Lane = np.float64(len(values)) if weights is None else np.add.reduce(weights)

    def like(self, values: Array) -> "Sketch":
        return Sketch(values, self.weights)

    def among(self, weights: Array) -> "Sketch":
        """With other weights. A value that has none is replaced, so that it cannot be an extreme."""
        weights = weights + np.where(weights.any(axis=0), 0.0, 1.0)
        heaviest = np.take_along_axis(self.values, weights.argmax(axis=0, keepdims=True), 0)
        return Sketch(np.where(weights > 0, self.values, heaviest), weights)

    def in_order(self) -> tuple[Any, Array]:
        """The sketch of the ordered values, which has weights, and the share of them up to each."""
        values, cumulative = self._ordered
        if cumulative is None:
            cumulative = np.ones(values.shape).cumsum(axis=0) / len(values)
        return Sketch(values, np.diff(cumulative, axis=0, prepend=0.0) * self.total), cumulative

    def average(self, values: Array) -> Lane:
        return np.add.reduce(values if self.weights is None else values * self.weights) / self.total

    @_kept
    def low(self) -> Lane:
        ordered = self.__dict__.get("_ordered")
        return np.minimum.reduce(self.values) if ordered is None else ordered[0][0]

    @_kept
    def high(self) -> Lane:
        ordered = self.__dict__.get("_ordered")
        return np.maximum.reduce(self.values) if ordered is None else ordered[0][-1]

    @_kept
    def mean(self) -> Lane:
        """Never outside the values, so that equal values have exactly no spread about it."""
        return smaller(larger(self.average(self.values), self.low), self.high)

    def moment(self, order: int) -> Lane:
        """A central moment."""
        return self.average((self.values - self.mean) ** order)

    @_kept
    def sd(self) -> Lane:
        return self.spread(np.sqrt(self.moment(2)))

    def spread(self, estimate: Lane) -> Lane:
        """An estimate of spread, or something positive in its place where ties make it zero."""
        return choose(estimate > 0, estimate, self._unit)

    @_kept
    def _unit(self) -> Lane:
        width, size = self.high - self.low, abs(self.high)
        return choose(width > 0, width / 4, choose(size > 0, size, np.float64(1.0)))

    @_kept
    def _ordered(self) -> tuple[Array, Array | None]:
        """The values in order, and the fraction of the weight up to each."""
        if self.weights is None:
            return np.sort(self.values, axis=0), None
        if self.values.ndim > 1 and self.weights.shape == self.values.shape and _is_padding(self.weights):
            # A plain sort is several times faster, and the padding can go last.
            values = np.sort(np.where(self.weights, self.values, self.high), axis=0)
            return values, np.minimum(np.arange(1.0, len(values) + 1) / self.total[:, None], 1.0).T
        order = np.argsort(self.values, axis=0)
        cumulative = np.take_along_axis(self.weights, order, 0).cumsum(axis=0) / self.total
        return np.take_along_axis(self.values, order, 0), cumulative

    def quantile(self, probability: float) -> Lane:
        values, cumulative = self._ordered
        if cumulative is None:
            return values[int(probability * len(values))]
        position = np.add.reduce(cumulative <= probability, keepdims=True)
        return np.take_along_axis(values, position, 0)[0]

    @property
    def median(self) -> Lane:
        """Halfway between the two middle values, if there are two."""
        return (
            self.quantile(0.5 - 0.25 / self.total.max()) + self.quantile(0.5 + 0.25 / self.total.max())
        ) / 2

    def landmarks(self, most: int = 24) -> list[Lane]:
        """Values spread evenly through the sample."""
        count = min(most, len(self.values))
        return [self.quantile((i + 0.5) / count) for i in range(count)]

    def l_moments(self) -> tuple[Lane, Lane]:
        """The unbiased second and third L-moments."""
        values, cumulative = self._ordered
        n = larger(self.total, 3.0)
        if cumulative is None:
            second, third = _equal_cells(len(values)) @ values
        else:
            # Summed by parts: each integral is 0 at both ends, so only the gaps between values count.
            below = cumulative[:-1]
            terms = np.diff(values, axis=0) * below * (1 - below)
            second = np.add.reduce(terms)
            third = 2 * np.add.reduce(terms * below) - second
        return second * n / (n - 1), third * n * n / ((n - 1) * (n - 2))


def _is_padding(weights: Array) -> bool:
    return bool(((weights == 0) | (weights == 1)).all())


@lru_cache(maxsize=16)
def _equal_cells(n: int) -> Array:
    """Integrals of two shifted Legendre polynomials over each value's share of the probability."""
    cumulative = np.arange(1, n + 1) / n
    second = cumulative * (cumulative - 1)
    return np.diff([second, second * (2 * cumulative - 1)], axis=1, prepend=0.0)
