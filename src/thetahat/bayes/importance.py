"""A posterior of many parameters, by adaptive importance sampling at quasi-random points."""

from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..estimation.quantities import Target
from ..numerics.lanes import Array, Integers, Lane
from ..numerics.threads import spread
from .curves import Curve
from .engine import NumericalEngine
from .modes import Modes, Status
from .reading import Reading, unless_divergent
from .surface import Surface

MOST_PARAMETERS = 15
TOLERANCE = 2e-3
WORST = 1e-2
HIGHEST_SHAPE = 0.7
"""Above this Pareto shape of the largest weights, their averages cannot be trusted (Vehtari et al., 2024)."""

_REPLICATES = 16
_FREEDOM, _WIDE_FREEDOM, _WIDE_SHARE = 10.0, 3.0, 0.125
_FIRST, _MOST = 2**11, 2**17
_MOST_WORK = 3e9
_MOST_ODDS, _PER_UNIT = 28, 250


class Cloud(NamedTuple):
    """Points ``(p, n)`` with weights that sum to 1. Replicates are equal runs of them."""

    points: Array
    weights: Array
    log_integral: float
    shape: float


class _Proposal:
    """A mixture of Student's t: for each mode a close one, and a wide one that guards the tails."""

    def __init__(self, centres: Array, axes: Array, shares: Array) -> None:
        self.centres, self.axes, self.shares = centres, axes, np.maximum(shares / shares.sum(), 0.02)

    def sample(self, sobol: Any, count: int) -> tuple[Array, Array, Array]:
        """Points, their log-density, and each mode's claim on each."""
        from scipy.special import gammaln

        parts = [
            (k, freedom, widen, share * self.shares[k] / self.shares.sum())
            for k in range(len(self.shares))
            for freedom, widen, share in ((_FREEDOM, 1.0, 1 - _WIDE_SHARE), (_WIDE_FREEDOM, 1.3, _WIDE_SHARE))
        ]
        uniform = np.clip(sobol.random(count), 1e-12, 1 - 1e-12)
        which = np.searchsorted(np.cumsum([part[3] for part in parts])[:-1], uniform[:, 0])
        points = np.empty((count, uniform.shape[1] - 1))
        for i, (k, freedom, widen, _) in enumerate(parts):
            points[which == i] = (
                self.centres[k] + widen * _student(freedom, uniform[which == i, 1:]) @ self.axes[k].T
            )
        logs = []
        for k, freedom, widen, share in parts:
            z = (points - self.centres[k]) @ np.linalg.inv(widen * self.axes[k]).T
            constant = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(np.pi * freedom) / 2
            size = np.log(share) - np.log(widen * self.axes[k].diagonal()).sum() + z.shape[1] * constant
            logs.append(size - (freedom + 1) / 2 * np.log1p(z * z / freedom).sum(axis=1))
        total = np.logaddexp.reduce(logs)
        return points, total, np.exp(np.array(logs) - total).reshape(len(self.shares), 2, -1).sum(axis=1)

    def adapted(self, points: Array, weights: Array, claims: Array) -> "_Proposal":
        """Match each mode's moments, as far as the weights allow."""
        centres, axes = self.centres.copy(), self.axes.copy()
        for k, claim in enumerate(claims):
            own = np.minimum(weights * claim, np.sqrt(len(weights)) * (weights * claim).mean())
            if own.sum() > 0:
                own = own / own.sum()
                trust = 1 / (1 + 5 * points.shape[1] * (own @ own))
                centres[k] += trust * (own @ points - centres[k])
                gaps = points - centres[k]
                axes[k] = np.linalg.cholesky(
                    trust * (gaps.T * own) @ gaps + (1 - trust) * axes[k] @ axes[k].T
                )
        return _Proposal(centres, axes, claims @ weights)


@cache
def _table(freedom: float) -> Array:
    """The arcsinh of Student's quantiles, at evenly spaced log-odds."""
    from scipy.special import expit, stdtrit

    odds = np.arange(-_MOST_ODDS * _PER_UNIT, _MOST_ODDS * _PER_UNIT + 1) / _PER_UNIT
    table: Array = np.arcsinh(-np.sign(odds) * stdtrit(freedom, expit(-np.abs(odds))))
    return table


def _student(freedom: float, uniform: Array) -> Lane:
    """Quantiles through a fine table, which is many times faster than computing each."""
    places, table = (np.log(uniform / (1 - uniform)) + _MOST_ODDS) * _PER_UNIT, _table(freedom)
    cells = places.astype(np.intp)
    return np.sinh(table[cells] + (places - cells) * np.diff(table)[cells])


def pareto_shape(weights: Array) -> float:
    """The shape of a generalised Pareto law for the largest weights (Zhang and Stephens, 2009)."""
    count = int(min(len(weights) / 5, 3 * np.sqrt(len(weights))))
    largest = np.sort(np.partition(weights, -count - 1)[-count - 1 :])
    excess = largest[1:] - largest[0]
    if excess[-1] <= 0.1 * largest[0]:
        return 0.0
    quartile = max(excess[count // 4], 1e-300)
    rates = 1 / excess[-1] + (1 - np.sqrt(60 / (np.arange(60) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    profile = count * (np.log(-rates / shapes) - shapes - 1)
    support = np.exp(profile - np.nanmax(profile))
    return float(np.log1p(-np.nansum(rates * support) / np.nansum(support) * excess).mean())


def replicate_error(cloud: Cloud, values: Array) -> float:
    """Four standard errors of the cdf, at its least certain decile, from the independent replicates."""
    order = np.argsort(values[: _REPLICATES * _FIRST])
    cumulative = np.cumsum(cloud.weights[order])
    marks = values[order[np.searchsorted(cumulative, np.linspace(0.1, 0.9, 9) * cumulative[-1])]]
    replicates = zip(values.reshape(_REPLICATES, -1), cloud.weights.reshape(_REPLICATES, -1), strict=True)
    shares = np.transpose([(own <= marks[:, None]) @ weights / weights.sum() for own, weights in replicates])
    return float(4 * shares.std(axis=1, ddof=1).max() / np.sqrt(_REPLICATES))


class Importance(NumericalEngine):
    method = "importance"

    def __init__(self, surface: Surface, modes: Modes, status: Integers, tolerance: float, seed: int) -> None:
        super().__init__(surface, modes, status)
        self.found: dict[int, Cloud] = {}
        self.log_integral = np.full(surface.count, np.nan)
        for problem in np.flatnonzero(self.status == Status.OK).tolist():
            cloud = self._sample(problem, tolerance, np.random.default_rng(seed))
            if cloud is None:
                self.status[problem] = Status.FAILED
            else:
                self.found[problem], self.log_integral[problem] = cloud, cloud.log_integral

    def _sample(self, problem: int, tolerance: float, rng: np.random.Generator) -> Cloud | None:
        from scipy.stats import qmc

        surface, modes = self.surface, self.modes.select(self.modes.owner == problem)
        proposal = _Proposal(modes.centre, modes.axes, np.exp(modes.log_mass - modes.log_mass[0]))

        def weighed(sobol: Any, count: int) -> tuple[Array, Array, Array]:
            points, density, claims = proposal.sample(sobol, count)
            return points, surface(list(points.T), np.full(count, problem)) - density, claims

        for _ in range(5):
            points, logs, claims = weighed(qmc.Sobol(surface.size + 1, rng=rng), 4 * _FIRST)
            if not np.isfinite(logs.max()):
                return None
            proposal = proposal.adapted(points, np.exp(logs - logs.max()), claims)

        sequences = [qmc.Sobol(surface.size + 1, rng=rng) for _ in range(_REPLICATES)]
        points, logs, count = np.empty((_REPLICATES, 0, surface.size)), np.empty((_REPLICATES, 0)), _FIRST
        while True:
            more = [found[:2] for found in spread(partial(weighed, count=count), sequences)]
            points, logs = (
                np.concatenate([old, new], axis=1)
                for old, new in zip((points, logs), zip(*more, strict=True), strict=True)
            )
            count, weights = logs.shape[1], np.exp(logs - logs.max()).ravel()
            cloud = Cloud(
                points.reshape(-1, surface.size).T,
                weights / weights.sum(),
                logs.max() + np.log(weights.mean()),
                pareto_shape(weights),
            )
            error = max(replicate_error(cloud, w) for w in cloud.points)
            trusted = cloud.shape < HIGHEST_SHAPE
            if (
                (trusted and error <= tolerance)
                or count >= _MOST
                or 2 * logs.size * surface.cost > _MOST_WORK
            ):
                return cloud if trusted and error <= max(WORST, tolerance) else None

    def curve(self, target: Target) -> Curve:
        return CloudCurve(self, self.reading(target))

    def clouds(self, finer: int) -> list[tuple[Array, Integers, Array]] | None:
        if finer > 0:
            return None
        parts = [(problem, c, slice(len(c.weights) >> -finer)) for problem, c in self.found.items()]
        return [
            (c.points[:, part], np.full(part.stop, problem), c.weights[part] / c.weights[part].sum())
            for problem, c, part in parts
        ]

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        draws = np.full((self.surface.size, self.surface.count, size), np.nan)
        for problem, cloud in self.found.items():
            chosen = cloud.points[:, rng.choice(len(cloud.weights), size, p=cloud.weights)]
            draws[:, problem] = self.surface.parameters(list(chosen), np.full(size, problem))
        return draws


class CloudCurve(Curve):
    tail = 5e-3

    def __init__(self, engine: Importance, reading: Reading) -> None:
        self._engine, self._reading, self.count = engine, reading, engine.surface.count
        self._values, self._sorted = {}, {}
        for problem, cloud in engine.found.items():
            values = reading(list(cloud.points), np.full(len(cloud.weights), problem))
            if cloud.weights[np.isnan(values)].sum() > 1e-5:
                raise reading.undefined()
            order = np.flatnonzero(~np.isnan(values) & (cloud.weights > 0))
            order = order[np.argsort(values[order])]
            weights = cloud.weights[order]
            self._values[problem], self._sorted[problem] = (
                values,
                (values[order], np.cumsum(weights) - weights / 2, weights),
            )

    def _each(self, shape: tuple[int, ...], compute: Any) -> Array:
        found = np.full((*shape, self.count), np.nan)
        for problem in self._sorted:
            found[..., problem] = compute(problem, *self._sorted[problem])
        return found

    def error(self) -> Array:
        return self._each((), lambda i, *_: replicate_error(self._engine.found[i], self._values[i]))

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        from scipy.special import ndtr, ndtri

        def compute(i: int, values: Array, cumulative: Array, _: Array) -> Any:
            cdf = np.interp(x[:, i], values, cumulative, 0.0, 1.0)
            # The quantile is a smooth function of the normal score, so a wide local fit gives its slope.
            score, offsets = ndtri(cdf), np.linspace(-0.5, 0.5, 21)
            around = np.interp(ndtr(score[:, None] + offsets), cumulative, values)
            slope = around @ np.linalg.pinv(np.vander(offsets, 5, increasing=True))[1]
            return cdf, np.where(
                np.isfinite(score), np.exp(-score * score / 2) / np.sqrt(2 * np.pi) / np.abs(slope), 0 * cdf
            )

        cdf, density = self._each((2, len(x)), compute)
        return cdf, density

    def quantile(self, probability: Array) -> Array:
        found = self._each(
            (len(probability),),
            lambda i, values, cumulative, _: np.interp(probability[:, i], cumulative, values),
        )
        if ((probability == 0) | (probability == 1)).any():
            outline = self._each((3,), lambda _, values, *__: values[[0, -1, len(values) // 2]])
            low, high = self._reading.ends(*outline)
            found = (
                np.where(probability == 0, low, np.where(probability == 1, high, found))
                + 0 * self._engine.log_integral
            )
        return found

    def _moment(self, order: int, about: Array) -> Lane:
        def compute(i: int, values: Array, _: Array, weights: Array) -> float:
            terms = weights * (values - about[i]) ** order
            return (
                terms.sum()
                if np.isfinite(terms).all() and pareto_shape(np.abs(terms)) < HIGHEST_SHAPE
                else np.nan
            )

        return self._each((), compute)

    @cached_property
    def _mean(self) -> Array:
        middle = self._levels(0.5)[0]
        return unless_divergent(middle + self._moment(1, middle), self._reading.divergence(1)) + 0 * middle  # type: ignore[no-any-return]

    def mean(self) -> Array:
        return self._mean

    def variance(self) -> Lane:
        diverges = self._reading.divergence(2).any(axis=0) | np.isinf(self._mean)
        return np.where(diverges & ~np.isnan(self._mean), np.inf, self._moment(2, self._mean))
