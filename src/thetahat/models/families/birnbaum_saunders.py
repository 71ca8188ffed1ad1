from collections.abc import Collection
from math import comb
from typing import Any

import numpy as np
import sympy

from ...numerics.lanes import Lane
from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, LogExpit, arcsinh, exp, log, log_ratio, sinh
from ...symbolic.opaque import log_normal_cdf, normal_quantile
from ...symbolic.primitive import Expr, primitive, substitute, symbol
from ...symbolic.stable import LOG_ROOT_TWO_PI
from ..law import Limit, Start
from ..model import Model
from ..moment_formulas import from_raw
from ..slots import Arguments, Positive, Threshold


def _score(x: Expr, p: Arguments) -> Expr:
    return 2 * sinh(log_ratio(x, p.scale) / 2) / p.shape


def _cubic_slope(t: Any, v: Any) -> Any:
    return 3 * t**2 + 2 * (1 + v) * t + 3 * v - 1


def _cubic_root(v: Lane) -> Lane:
    """The cubic is convex, so Newton's method falls to its root from any point above."""
    t = 1 / np.maximum(3 * v - 1, 1.0)
    for _ in range(12):
        t = t - (((t + 1 + v) * t + 3 * v - 1) * t - 1) / _cubic_slope(t, v)
    return t


_mode: Any = primitive(
    "birnbaum_saunders_mode",
    numeric=_cubic_root,
    partial=lambda _, v: -_mode(v) * (_mode(v) + 3) / _cubic_slope(_mode(v), v),
)
"""In units of the scale, from the square of the shape."""


class BirnbaumSaunders(Model):
    """Birnbaum-Saunders distribution: (sqrt(t) - 1/sqrt(t))/shape is standard normal, t = (x - loc)/scale.

    Examples
    --------
    >>> import thetahat as th
    >>> th.BirnbaumSaunders(shape=2, scale=5).mean()
    15.0
    """

    slots = (Positive("shape"), Positive("scale"), Threshold("loc"))
    monotone = ("shape", "scale")
    limits = (Limit("Normal", "Normal", {"shape": "t", "scale": "sd/t", "loc": "mean - sd/t"}),)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        t = log_ratio(x, p.scale)
        slope = t / 2 - LogExpit(t) - log(x) - log(2 * p.shape)
        return slope - LOG_ROOT_TWO_PI - _score(x, p) ** 2 / 2

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_normal_cdf(_score(x, p))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_normal_cdf(-_score(x, p))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.scale * exp(2 * arcsinh(p.shape * normal_quantile(log_below, log_above) / 2))

    def expectation(self, p: Arguments) -> Expr:
        return p.scale * (1 + p.shape**2 / 2)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        w = symbol("w")

        def raw(k: int) -> Expr:
            """The mean of (u + sqrt(u**2 + 1))**(2 k), where u is normal with variance w."""
            terms = [(comb(2 * k, 2 * j) * comb(j, i), k - j + i) for j in range(k + 1) for i in range(j + 1)]
            return sum(c * sympy.factorial2(2 * m - 1) * w**m for c, m in terms)

        return p.scale**order * substitute(sympy.expand(from_raw(order, raw)), {w: p.shape**2 / 4})

    def peak(self, p: Arguments) -> Expr:
        return p.scale * _mode(p.shape**2)

    def foot(self, p: Arguments) -> Expr:
        return p.scale * exp(-3 * p.shape)

    def start(self, x: Sketch, p: Arguments) -> Start:
        scale = np.sqrt(x.mean) / np.sqrt(x.average(1 / x.values))
        # The best shape for that scale.
        t = x.values / scale
        shape = np.sqrt(x.average((t - 1) ** 2 / t))
        return {"shape": np.where(shape > 0, shape, 1.0)[()], "scale": scale}

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        # Above a shape of 2, the density of the logarithm has two peaks.
        return regression or "shape" not in free

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return p.scale * np.exp(2 * np.arcsinh(p.shape * rng.standard_normal(size) / 2))

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "fatiguelife", {"c": p.shape, "scale": p.scale}
