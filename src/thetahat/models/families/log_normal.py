from collections.abc import Collection
from typing import Any

import numpy as np
import sympy

from ...numerics.lanes import Array
from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, exp, expm1, log, log1p, sqrt, standardized
from ...symbolic.opaque import log_normal_cdf, normal_quantile
from ...symbolic.primitive import Expr, substitute, symbol
from ...symbolic.stable import LOG_ROOT_TWO_PI
from ..law import Limit, Resampled, Start
from ..model import Model
from ..moment_formulas import from_raw
from ..slots import Arguments, Form, LogLocation, Positive, Scale, Threshold
from .normal import Normal


def _from_moments(p: Arguments) -> dict[str, Expr]:
    variance = log1p((p.sd / p.mean) ** 2)
    return {"meanlog": log(p.mean) - variance / 2, "sdlog": sqrt(variance)}


def _to_moments(p: Arguments) -> Start:
    mean = np.exp(p.meanlog + p.sdlog**2 / 2)
    return {"mean": mean, "sd": mean * np.sqrt(np.expm1(p.sdlog**2))}


class LogNormal(Model):
    """Log-normal distribution: log(x - loc) is normal with mean ``meanlog`` and sd ``sdlog``.

    The distribution's own ``mean=`` and ``sd=`` may replace the two.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.LogNormal(meanlog=0, sdlog=2).median(), 12)
    1.0
    """

    slots = (LogLocation("meanlog"), Scale("sdlog"), Threshold("loc"))
    limits = (
        Limit("Normal", "Normal", {"sdlog": "t", "meanlog": "log(sd/t)", "loc": "mean - sd/t"}),
        Limit(
            "Pareto",
            "Pareto(scale='end')",
            {"sdlog": "t**-0.5/shape", "meanlog": "log(end) - 1/(shape*t)"},
            cut="lower",
        ),
    )
    forms = (Form((Positive("mean"), Positive("sd")), _from_moments, _to_moments),)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return -log(x) - log(p.sdlog) - LOG_ROOT_TWO_PI - standardized(log(x), p.meanlog, p.sdlog) ** 2 / 2

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_normal_cdf(standardized(log(x), p.meanlog, p.sdlog))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_normal_cdf(-standardized(log(x), p.meanlog, p.sdlog))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return exp(p.meanlog + p.sdlog * normal_quantile(log_below, log_above))

    def expectation(self, p: Arguments) -> Expr:
        return exp(p.meanlog + p.sdlog**2 / 2)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        # As a polynomial in exp(sdlog**2) - 1 it has no negative terms to cancel.
        w = symbol("w")
        polynomial = sympy.expand(from_raw(order, lambda k: (1 + w) ** (k * (k - 1) // 2)))
        return self.expectation(p) ** order * substitute(polynomial, {w: expm1(p.sdlog**2)})

    def peak(self, p: Arguments) -> Expr:
        return exp(p.meanlog - p.sdlog**2)

    def foot(self, p: Arguments) -> Expr:
        return exp(p.meanlog - 3 * p.sdlog)

    def start(self, x: Sketch, p: Arguments) -> Start:
        logs = x.like(np.log(x.values))
        return {"meanlog": logs.mean, "sdlog": logs.sd}

    def resampled(
        self, x: Array, free: Collection[str], p: Arguments, rng: np.random.Generator, count: int
    ) -> Resampled:
        if "loc" in free:
            return None
        roles = {"meanlog": "mean", "sdlog": "sd"}
        logs = Normal().resampled(
            np.log(x), [roles[name] for name in free], Arguments(mean=p.meanlog, sd=p.sdlog), rng, count
        )
        return logs and (np.exp(logs[0]), 0.0)

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.lognormal(p.meanlog, p.sdlog, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "lognorm", {"s": p.sdlog, "scale": np.exp(p.meanlog)}
