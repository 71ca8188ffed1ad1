from math import pi
from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, LogExpit, exp, hold, if_negative, log, log1p, log_ratio, times
from ...symbolic.opaque import lgamma
from ...symbolic.primitive import Expr
from ..law import Limit, Start
from ..model import Model
from ..moment_formulas import extreme_moment, unless_heavy
from ..slots import Arguments, Positive, Threshold


class LogLogistic(Model):
    """Log-logistic distribution: F(x) = 1 / (1 + ((x - loc)/scale)**-shape).

    Examples
    --------
    >>> import thetahat as th
    >>> th.LogLogistic(shape=3, scale=2).median()
    2.0
    """

    slots = (Positive("shape"), Positive("scale"), Threshold("loc"))
    limits = (Limit("Logistic", "Logistic", {"shape": "1/t", "scale": "scale/t", "loc": "loc - scale/t"}),)
    monotone = ("shape", "scale")

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return (
            log(p.shape) - log(p.scale) + times(p.shape - 1, log_ratio(x, p.scale)) + 2 * self.log_above(x, p)
        )

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return LogExpit(p.shape * log_ratio(x, p.scale))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return LogExpit(-p.shape * log_ratio(x, p.scale))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.scale * exp(hold(log_below - log_above) / p.shape)

    def expectation(self, p: Arguments) -> Expr:
        k = 1 / p.shape
        return unless_heavy(1, k, p.scale * exp(lgamma(1 + k) + lgamma(1 - k)))

    def central_moment(self, order: int, p: Arguments) -> Expr:
        k = 1 / p.shape
        return unless_heavy(order, k, (p.scale * k) ** order * extreme_moment(order, k, ratio=True))

    def peak(self, p: Arguments) -> Expr:
        return if_negative(1 - p.shape, p.scale * exp(log1p(-2 / (p.shape + 1)) / p.shape), 0)

    def foot(self, p: Arguments) -> Expr:
        return p.scale * exp(-7 / p.shape)

    def start(self, x: Sketch, p: Arguments) -> Start:
        logs = x.like(np.log(x.values))
        return {"shape": pi / 3**0.5 / logs.sd, "scale": np.exp(logs.mean)}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return p.scale * np.exp(rng.logistic(size=size) / p.shape)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "fisk", {"c": p.shape, "scale": p.scale}
