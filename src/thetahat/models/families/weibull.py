from collections.abc import Collection
from math import pi
from typing import Any

import numpy as np

from ...numerics.lanes import Array
from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, exp, if_negative, log, log1p, log_ratio, times
from ...symbolic.opaque import lgamma
from ...symbolic.primitive import Expr
from ...symbolic.stable import log_cloglog
from ..law import Limit, Resampled, Start
from ..model import Model
from ..moment_formulas import extreme_moment
from ..slots import Arguments, Positive, Threshold


class Weibull(Model):
    """Weibull distribution: F(x) = 1 - exp(-((x - loc)/scale)**shape).

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.Weibull(shape=2, scale=100).quantile(0.1), 3)
    32.459
    """

    slots = (Positive("shape"), Positive("scale"), Threshold("loc"))
    monotone = ("shape", "scale")
    limits = (Limit("GumbelMin", "GumbelMin", {"shape": "1/t", "scale": "scale/t", "loc": "loc - scale/t"}),)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        t = log_ratio(x, p.scale)
        return log(p.shape) - log(p.scale) + times(p.shape - 1, t) - exp(p.shape * t)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_cloglog(p.shape * log_ratio(x, p.scale))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return -exp(p.shape * log_ratio(x, p.scale))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.scale * exp(log(-log_above) / p.shape)

    def expectation(self, p: Arguments) -> Expr:
        return p.scale * exp(lgamma(1 + 1 / p.shape))

    def central_moment(self, order: int, p: Arguments) -> Expr:
        # It is a reflected GEV with shape k.
        k = -1 / p.shape
        return (p.scale * k) ** order * extreme_moment(order, k)

    def peak(self, p: Arguments) -> Expr:
        return if_negative(1 - p.shape, p.scale * exp(log1p(-1 / p.shape) / p.shape), 0)

    def foot(self, p: Arguments) -> Expr:
        return p.scale * exp(-7 / p.shape)

    def start(self, x: Sketch, p: Arguments) -> Start:
        logs = x.like(np.log(x.values))
        shape = pi / 6**0.5 / logs.sd
        # The best scale for that shape.
        power = x.average(np.exp(shape * (logs.values - logs.high))) / p.observed
        return {"shape": shape, "scale": np.exp(logs.high + np.log(power) / shape)}

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        return [{"shape": np.float64(1.0), "scale": x.high}]

    def resampled(
        self, x: Array, free: Collection[str], p: Arguments, rng: np.random.Generator, count: int
    ) -> Resampled:
        if set(free) != {"scale"}:
            return None
        top, shares = x.max(axis=-1, keepdims=True), rng.dirichlet(np.ones(x.shape[-1]), count)
        return top * (((x / top) ** p.shape).sum(axis=-1, keepdims=True) * shares) ** (1 / p.shape), 0.0

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return p.scale * rng.weibull(p.shape, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "weibull_min", {"c": p.shape, "scale": p.scale}
