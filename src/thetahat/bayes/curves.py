"""A distribution on the line for each problem of a batch, and the summaries that any such curve has."""

from functools import cached_property

import numpy as np

from ..models.model import Model
from ..numerics.lanes import Array, Lane, stack


class Curve:
    """Arrays are ``(k, problems)``. A problem with no answer has NaN."""

    count: int
    named: Model | None = None
    tail = 1e-3
    """The density is trusted between this quantile and its complement."""

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        """The cdf and the density."""
        raise NotImplementedError

    def quantile(self, probability: Array) -> Array:
        raise NotImplementedError

    def mean(self) -> Array:
        raise NotImplementedError

    def variance(self) -> Array:
        raise NotImplementedError

    def error(self) -> Array:
        return np.zeros(self.count)

    def _levels(self, *probabilities: float) -> Array:
        return self.quantile(np.repeat(np.array(probabilities)[:, None], self.count, axis=1))

    @cached_property
    def _table(self) -> tuple[Array, Array, Array]:
        """Points spread by probability, with more between them for the valleys; their cdf and density."""
        outer = np.geomspace(self.tail, 0.01, 4)
        marks = self._levels(*outer, *np.linspace(0.03, 0.97, 33), *(1 - outer[::-1]))
        between = marks[:-1, None] + np.arange(4)[:, None] / 4 * np.diff(marks, axis=0)[:, None]
        x = np.vstack([between.reshape(-1, self.count), marks[-1:]])
        return x, *self.evaluate(x)

    def mode(self) -> Lane:
        x, _, density = self._table
        best, each = np.nan_to_num(density, nan=-1.0).argmax(axis=0), np.arange(self.count)
        left, right = x[np.maximum(best - 1, 0), each], x[np.minimum(best + 1, len(x) - 1), each]
        peak, step = x[best, each], (right - left) / 4
        for _ in range(6):
            a, b, c = self.evaluate(peak + np.array([[-1], [0], [1]]) * step)[1]
            peak = np.clip(peak + np.nan_to_num(step * (a - c) / (2 * (a - 2 * b + c))), left, right)
            step = step / 3
        ends = self._levels(0.0, 1.0)
        return np.where(
            (best == 0) & np.isfinite(ends[0]),
            ends[0],
            np.where((best == len(x) - 1) & np.isfinite(ends[1]), ends[1], peak),
        )

    def hpd(self, level: float) -> list[list[tuple[float, float]]]:
        """For each problem, the intervals on which the density is highest."""
        ends, (x, cdf, density) = self._levels(0.0, 1.0), self._table
        if (1 - level) / 20 < self.tail:
            far = self._levels(*(more := (1 - level) * np.array([0.05, 0.2, 0.5, 1.0])), *(1 - more))
            x, cdf, density = _merged((x, cdf, density), (far, *self.evaluate(far)))
        for remaining in range(5, -1, -1):
            cuts, inside = _level_set(x, cdf, density, level)
            if remaining:
                # Each crossing gets nearer neighbours on each side.
                gaps = np.minimum(cuts - x[:-1], x[1:] - cuts)
                most = max(np.isfinite(cuts).sum(axis=0).max(), 1)
                near = np.sort(np.vstack([cuts + k * gaps for k in (-0.5, -0.02, 0.02, 0.5)]), axis=0)[
                    : 4 * most
                ]
                near = np.where(np.isnan(near), x[0], near)
                x, cdf, density = _merged((x, cdf, density), (near, *self.evaluate(near)))
        found = []
        for i in range(self.count):
            points = [
                *ends[:1, i][inside[:1, i]],
                *cuts[np.isfinite(cuts[:, i]), i],
                *ends[1:, i][inside[-1:, i]],
            ]
            found.append([(float(a), float(b)) for a, b in zip(points[::2], points[1::2], strict=False)])
        return found


def _merged(table: tuple[Array, ...], more: tuple[Array, ...]) -> list[Array]:
    columns = [np.vstack(pair) for pair in zip(table, more, strict=True)]
    order = np.argsort(columns[0], axis=0)
    return [np.take_along_axis(column, order, 0) for column in columns]


def _level_set(x: Array, cdf: Array, density: Array, level: float) -> tuple[Array, Lane]:
    """Where the density crosses the height above which that much mass lies, and which points are above it."""
    left, right, mass = density[:-1], density[1:], np.diff(cdf, axis=0)
    higher, lower = np.maximum(left, right), np.minimum(left, right)
    low, high = np.full(x.shape[1], -750.0), np.log(density.max(axis=0))
    for _ in range(60):
        height = np.exp(middle := (low + high) / 2)
        share = np.clip(np.nan_to_num((higher - height) / (higher - lower)), 0, 1)
        held = (
            (mass * share).sum(axis=0)
            + cdf[0] * (density[0] >= height)
            + (1 - cdf[-1]) * (density[-1] >= height)
        )
        low, high = np.where(held >= level, middle, low), np.where(held >= level, high, middle)
    inside = density >= (height := np.exp(low))
    cuts = x[:-1] + np.diff(x, axis=0) * (height - left) / (right - left)
    return np.where(inside[:-1] != inside[1:], cuts, np.nan), inside


class NamedCurve(Curve):
    tail = 1e-7
    named: Model

    def __init__(self, named: Model, count: int) -> None:
        self.named, self.count = named, count

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        return self.named.cdf(x), self.named.pdf(x)

    def quantile(self, probability: Array) -> Array:
        return self.named.quantile(probability)  # type: ignore[no-any-return]

    def _lane(self, value: Lane) -> Array:
        return stack([value], self.count)[0]  # type: ignore[no-any-return]

    def mean(self) -> Array:
        return self._lane(self.named.mean())

    def variance(self) -> Array:
        return self._lane(self.named.var())

    def mode(self) -> Array:
        return self._lane(self.named.mode())


def invert(
    curve: Curve,
    probability: Array,
    guess: Array,
    low: Array,
    high: Array,
    precision: float,
    width: Array | None = None,
) -> Array:
    """Quantiles by Newton's method on the normal scores, within a bracket.

    Without a typical ``width``, a quantity that is positive is sought in logarithms.
    """
    from scipy.special import ndtri

    logged = (low > 0) & (high > 3 * low) & (width is None)
    y, low, high = (np.where(logged, np.log(v), v) + 0 * probability for v in (guess, low, high))
    target, active = ndtri(probability), np.isfinite(y) & (probability > 0) & (probability < 1)
    centre, unit = y, np.maximum(np.where(logged, 1.0, np.abs(y) / 100), 1e-300) if width is None else width
    for _ in range(200):
        x = np.where(logged, np.exp(y), y)
        if not active.any():
            break
        cdf, density = curve.evaluate(np.where(active, x, np.nan))
        low, high = (
            np.where(active & (cdf < probability), y, low),
            np.where(active & (cdf >= probability), y, high),
        )
        score = ndtri(np.clip(cdf, 1e-300, 1 - 1e-16))
        newton = y + (target - score) * np.exp(-score * score / 2) / np.sqrt(2 * np.pi) / (
            density * np.where(logged, x, 1)
        )
        sound = (newton >= low) & (newton <= high)
        # The bracket may be vast, so it is halved on a scale that is logarithmic far from the guess.
        middle = centre + unit * np.sinh(
            (np.arcsinh((low - centre) / unit) + np.arcsinh((high - centre) / unit)) / 2
        )
        following = np.where(sound, newton, np.clip(middle, low, high))
        settled = (
            sound & (np.abs(target - score) < precision)
            | (high - low <= 1e-14 * np.abs(y))
            | (following == y)
        )
        y, active = np.where(active, following, y), active & ~settled
    return np.where(logged, np.exp(y), y)
