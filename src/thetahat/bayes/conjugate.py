"""Posteriors that are a named family.

No pair of names is looked up. When the likelihood factorises into the same functions of the parameters as
the prior does, the log posterior is a sum of a family's own terms: log(t) and t for a gamma, say. Its values
over a wide range give their coefficients, and must then fit them to rounding error. So exposures,
censoring, a user's own density, and priors from scipy or as text are all recognised alike.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..estimation.quantities import Target
from ..estimation.starts import Starter
from ..likelihood.transforms import IDENTITY, LOG, LOGIT
from ..models.families.beta import Beta
from ..models.families.gamma import Gamma
from ..models.families.normal import Normal
from ..models.families.student_t import StudentT
from ..models.model import Model
from ..models.truncated import Truncated
from ..numerics.lanes import Array, Integers, Lane, is_batch, stack
from .curves import Curve, NamedCurve
from .engine import Engine
from .modes import Status, units_of
from .surface import Surface

_SPAN = np.array([-4.0, -2.0, -1.0, -0.4, 0.0, 0.4, 1.0, 2.0, 4.0])[:, None]


class Match(NamedTuple):
    marginals: dict[str, Model]
    """Those that have a name. A precision that is no parameter is under " precision"."""
    proper: Lane
    log_integral: Array
    joint: tuple[int, int, float, Array] | None = None
    """For a normal-gamma: which is the mean and which the spread, the power of it that is the precision, and
    the mean's precision over that."""


def _coefficients(surface: Surface, points: list[Array], terms: list[Array]) -> tuple[Array, Array] | None:
    """Those of a constant and the terms, and the rounding error; None if they do not fit."""
    frame, shape = surface.frame, terms[0].shape
    u = [frame.coordinate(i, values).ravel() for i, values in enumerate(points)]
    values = surface.in_chart(u, np.tile(np.arange(shape[1]), shape[0]), jacobian=False).reshape(shape).T
    design = np.array([np.ones(shape), *terms]).T
    if not (np.isfinite(values).all() and np.isfinite(design).all()):
        return None
    sizes = np.abs(design).max(axis=1, keepdims=True)
    found = (np.linalg.pinv(design / sizes) @ values[:, :, None])[:, :, 0] / sizes[:, 0]
    noise = 2e-13 * np.abs(values).max(axis=1) + 1e-11
    fits = np.abs((design * found[:, None]).sum(axis=2) - values).max(axis=1) <= noise
    return (found.T, 100 * noise) if fits.all() else None


def _tidy(values: Array, proper: Lane, surface: Surface, digits: bool = True) -> Lane:
    """Without the last digits, which are rounding error, so that a shape of 582 is 582."""
    values = np.where(proper, values, np.nan)
    if digits:
        power = 10.0 ** np.maximum(7 - np.floor(np.log10(np.abs(values))), 0)
        short = np.round(values * power) / power
        values = np.where(np.abs(short - values) < 1e-11 * np.abs(values), short, values)
    return values if is_batch(surface.frame.centre) or not proper[0] else values[0]


def _gamma(surface: Surface, middle: Array, width: Array) -> tuple[Model, Lane, Array, Array] | None:
    ratio = np.exp(_SPAN) + 0 * middle
    if (found := _coefficients(surface, [middle * ratio], [np.log(ratio), ratio])) is None:
        return None
    (_, power, slope), noise = found
    proper, shape, rate = (power + 1 > noise) & (-slope > noise), power + 1, -slope / middle
    return (
        Gamma().at(shape=_tidy(shape, proper, surface), rate=_tidy(rate, proper, surface)),
        proper,
        shape / rate,
        width,
    )


def _beta(surface: Surface, middle: Array, width: Array) -> tuple[Model, Lane, Array, Array] | None:
    p = 1 / (1 + (1 / middle - 1) * np.exp(_SPAN))
    terms = [np.log(p), np.log1p(-p)]
    if (found := _coefficients(surface, [p], terms)) is None:
        return None
    (_, a, b), noise = found[0] + 1, found[1]
    proper = (a > noise) & (b > noise)
    return Beta().at(a=_tidy(a, proper, surface), b=_tidy(b, proper, surface)), proper, a / (a + b), width


def _normal(surface: Surface, middle: Array, width: Array) -> tuple[Model, Lane, Array, Array] | None:
    points = middle + width * _SPAN
    z = (points - middle) / width
    if (found := _coefficients(surface, [points], [z, z * z])) is None:
        return None
    (_, slope, bend), noise = found
    proper, mean, sd = -bend > noise, middle - width * slope / (2 * bend), width / np.sqrt(-2 * bend)
    return (
        Normal().at(mean=_tidy(mean, proper, surface, False), sd=_tidy(sd, proper, surface, False)),
        proper,
        mean,
        10 * sd,
    )


def _one_parameter(surface: Surface, middle: Array, width: Array) -> Match | None:
    frame = surface.frame
    (name,), (transform,), (low, high) = frame.chart.names, frame.chart.transforms, sorted(frame.ends[0])
    kinds = {
        _gamma: transform is not LOGIT and low >= 0,
        _beta: low >= 0 and high <= 1,
        _normal: transform is IDENTITY,
    }
    for kind in (kind for kind, possible in kinds.items() if possible):
        first = (
            np.clip(middle, 1e-90, 0.999)
            if kind is _beta
            else np.where(middle > 0, middle, 1.0)
            if kind is _gamma
            else middle
        )
        # The second look is about the posterior's own middle, wherever the prior has pulled that.
        if (rough := kind(surface, first, width)) is None:
            continue
        there, reach = np.where(rough[1], rough[2], first), np.where(rough[1], rough[3], width)
        if (found := kind(surface, there, reach)) is None:
            continue
        named, proper = found[:2]
        whole = {_gamma: (0, np.inf), _beta: (0, 1), _normal: (-np.inf, np.inf)}[kind]
        # A likelihood that does not factorise may only be level where it was tried.
        if not proper.all() and (
            (low, high) != whole or not (surface.objective and surface.objective.reduced)
        ):
            return None
        log_integral = surface.in_chart([frame.coordinate(0, there)], None, jacobian=False) - named.logpdf(
            there
        )
        if (low, high) != whole and np.any((outside := named.cdf(low) + named.sf(high)) > 1e-17):
            inside = np.maximum(named.cdf(high) - named.cdf(low), named.sf(low) - named.sf(high))
            if not np.all(inside > 1e-250):
                return None
            ends = {
                key: float(end)
                for key, end, own in zip(("lower", "upper"), (low, high), whole, strict=True)
                if end != own
            }
            named, log_integral = (
                Truncated(named, **ends),
                log_integral + np.where(outside < 0.5, np.log1p(-outside), np.log(inside)),
            )
        return Match({name: named}, proper, log_integral)
    return None


def _normal_gamma(surface: Surface, start: Array, widths: Array) -> Match | None:
    from scipy.special import gammaln

    chart = surface.frame.chart
    if (
        any(surface.bounded)
        or {*chart.transforms} != {IDENTITY, LOG}
        or not all(map(chart.stands_apart, (0, 1)))
    ):
        return None
    at = chart.transforms.index(IDENTITY)
    ratio, offset = (a.reshape(-1, 1) for a in np.meshgrid(np.exp(_SPAN[::2]), _SPAN[::2]))
    for power in 1.0, -1.0, -2.0:
        middle, width, precision = start[at], widths[at], start[1 - at] ** power
        for _ in range(2):
            means, r = middle + width * offset, ratio + 0 * middle
            z, points = (means - middle) / width, [means, (precision * r) ** (1 / power)]
            if (
                found := _coefficients(surface, points[:: -1 if at else 1], [np.log(r), r, r * z, r * z * z])
            ) is None:
                break
            (constant, exponent, linear, slope, bend), noise = found
            shape, rate = exponent + 1 / power - 0.5, (slope * slope / (4 * bend) - linear) / precision
            mean, weight = middle - width * slope / (2 * bend), -2 * bend / (precision * width**2)
            proper = (shape > noise) & (-bend > noise) & (rate * precision > noise)
            log_integral = (
                constant - exponent * np.log(precision) - np.log(abs(power)) + np.log(2 * np.pi / weight) / 2
            )
            log_integral += gammaln(shape) - shape * np.log(rate)
            scale = np.sqrt(rate / (shape * weight))
            middle, width = np.where(proper, mean, middle), np.where(proper, 10 * scale, width)
            precision = np.where(proper, shape / rate, precision)
        else:
            a, b, df = (_tidy(value, proper, surface) for value in (shape, rate, 2 * shape))
            loc, spread = (_tidy(value, proper, surface, False) for value in (mean, scale))
            marginals: dict[str, Model] = {chart.names[at]: StudentT().at(df=df, loc=loc, scale=spread)}
            marginals[chart.names[1 - at] if power == 1 else " precision"] = Gamma().at(shape=a, rate=b)
            return Match(marginals, proper, log_integral, (at, 1 - at, power, weight))
    return None


def match(surface: Surface, starter: Starter) -> Match | None:
    frame, size = surface.frame, surface.size
    if frame.edges or size > 2 or (size == 2 and not (surface.objective and surface.objective.reduced)):
        return None
    if surface.prior.mixed:  # A narrow part of it could lie between the points that are tried.
        return None
    start = stack(frame.chart.natural(*starter.point, *frame.constants)[:size], surface.count)
    widths = stack(units_of(starter), surface.count)
    return (
        _one_parameter(surface, start[0], widths[0]) if size == 1 else _normal_gamma(surface, start, widths)
    )


class Conjugate(Engine):
    """Quantities with no named marginal are left to a numerical engine."""

    method = "conjugate"

    def __init__(self, surface: Surface, found: Match, numerical: Callable[[], Engine]) -> None:
        self.surface, self.match, self._make = surface, found, numerical
        self.status = np.where(found.proper, Status.OK, Status.IMPROPER)
        self.log_integral = np.where(found.proper, found.log_integral, np.nan)

    @cached_property
    def numerical(self) -> Engine:
        return self._make()

    def curve(self, target: Target) -> Curve:
        named = self.match.marginals.get(target.quantity.parameter or "")
        return self.numerical.curve(target) if named is None else NamedCurve(named, self.surface.count)

    def clouds(self, finer: int) -> list[tuple[Array, Integers, Array]] | None:
        return self.numerical.clouds(finer)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        proper, count = self.match.proper, self.surface.count
        draws = np.full((self.surface.size, count, size), np.nan)

        def values(model: Model) -> dict[str, Array]:
            return {key: stack([value], count)[0, proper] for key, value in model.params.items()}

        first, *rest = self.match.marginals.values()
        if self.match.joint is None:
            draws[0, proper] = first.at(**values(first)).sample((size, proper.sum()), rng=rng).T
            return draws
        at, other, power, weight = self.match.joint
        precision = rest[0].at(**values(rest[0])).sample((size, proper.sum()), rng=rng)
        means = values(first)["loc"] + rng.standard_normal(precision.shape) / np.sqrt(
            weight[proper] * precision
        )
        draws[at, proper], draws[other, proper] = means.T, precision.T ** (1 / power)
        return draws
