from collections.abc import Collection, Mapping
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np

from ...numerics.given_means import given_both_means, given_geometric_mean
from ...numerics.lanes import Array, Lane, choose
from ...numerics.sketch import Sketch
from ...numerics.special import stirling_rest
from ...numerics.table import Table
from ...symbolic.elementary import INFINITY, exp, hold, if_negative, log, sqrt
from ...symbolic.opaque import log_gamma_density, log_gamma_lower, log_gamma_quantile, log_gamma_upper
from ...symbolic.primitive import Expr
from ..law import Limit, Resampled, Start
from ..model import Model
from ..moment_formulas import from_variance
from ..slots import Arguments, Form, Positive, Threshold


def _rough_shape(s: Lane) -> Lane:
    """Within 1.5% of the root of log(shape) - digamma(shape) = s (Minka, 2002)."""
    return (3 - s + np.sqrt((s - 3) ** 2 + 24 * s)) / (12 * s)


@cache
def _shapes() -> Table:
    """That root itself, from log(s): a start that leaves very many fits one step to take."""

    def solved(logs: Array) -> Lane:
        s = np.exp(logs)
        r = 1 / _rough_shape(s)
        for _ in range(4):
            first, second = stirling_rest(r, 1), stirling_rest(r, 2)
            r = r - (r / 2 + r * r * first - s) / (0.5 + r * (2 * first + r * second))
        return 1 / r

    return Table(solved, 8.0, 128, 7, 1e-11)


class Gamma(Model):
    """Gamma distribution: f(x) = rate**shape x**(shape - 1) exp(-rate x) / gamma(shape), from ``loc`` on.

    It also takes (``shape``, ``scale``), (``shape``, ``mean``) or (``mean``, ``sd``).

    Examples
    --------
    >>> import thetahat as th
    >>> th.Gamma(shape=9, rate=0.6).mean()
    15.0
    """

    slots = (Positive("shape"), Positive("rate"), Threshold("loc"))
    monotone = ("shape", "rate")
    limits = (Limit("Normal", "Normal", {"shape": "1/t**2", "rate": "1/(sd*t)", "loc": "mean - sd/t"}),)
    forms = (
        Form(
            (Positive("shape"), Positive("scale"), Threshold("loc")),
            lambda p: {"rate": 1 / p.scale},
            lambda p: {"scale": 1 / p.rate},
        ),
        Form(
            (Positive("shape"), Positive("mean")),
            lambda p: {"rate": p.shape / p.mean},
            lambda p: {"mean": p.shape / p.rate},
        ),
        Form(
            (Positive("mean"), Positive("sd")),
            lambda p: {"shape": (p.mean / p.sd) ** 2, "rate": p.mean / p.sd**2},
            lambda p: {"mean": p.shape / p.rate, "sd": p.shape**0.5 / p.rate},
        ),
    )
    anchors: ClassVar[Mapping[str, tuple[str, int]]] = {"rate": ("shape", 1), "scale": ("shape", -1)}

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log_gamma_density(p.shape, x, p.shape / p.rate)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_gamma_lower(p.shape, p.rate * x)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_gamma_upper(p.shape, p.rate * x)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return exp(log_gamma_quantile(p.shape, log_below, log_above) - log(p.rate))

    def expectation(self, p: Arguments) -> Expr:
        return p.shape / p.rate

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return from_variance(order, p.shape / p.rate, 0, 1 / p.shape)

    def peak(self, p: Arguments) -> Expr:
        return if_negative(p.shape - 1, 0, (p.shape - 1) / p.rate)

    def foot(self, p: Arguments) -> Expr:
        return p.shape / p.rate * exp(-4 / sqrt(p.shape))

    def start(self, x: Sketch, p: Arguments) -> Start:
        ratio = x.values / x.mean
        logs = np.log(ratio)
        s = x.average(np.subtract(np.subtract(ratio, 1, out=ratio), logs, out=ratio))
        shape = choose(s > 0, _shapes()(np.log(s)) if np.size(s) > 1000 else _rough_shape(s), np.float64(1.0))
        return {"shape": shape, "rate": shape / x.mean}

    def statistics(self, x: Expr, centre: Expr) -> tuple[Expr, Expr]:
        return log(x / centre), hold(x - centre)

    def from_statistics(self, first: Expr, second: Expr, centre: Expr) -> dict[str, Expr]:
        return {"shape": first + 1, "rate": -second}

    def mapped(self, p: Arguments, slope: Expr, offset: Expr) -> dict[str, Expr] | None:
        return {"shape": p.shape, "rate": p.rate / slope} if offset == 0 else None

    def resampled(
        self, x: Array, free: Collection[str], p: Arguments, rng: np.random.Generator, count: int
    ) -> Resampled:
        if "loc" in free:
            return None
        if "shape" in free:
            draw: Any = given_both_means if "rate" in free else partial(given_geometric_mean, rate=p.rate)
            samples, weights = zip(*(draw(row[0], rng=rng, count=count) for row in x), strict=True)
            return np.array(samples), np.array(weights)
        return x.sum(axis=-1, keepdims=True) * rng.dirichlet(np.full(x.shape[-1], p.shape), count), 0.0

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.standard_gamma(p.shape, size) / p.rate

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "gamma", {"a": p.shape, "scale": 1 / p.rate}
