from math import gamma, pi
from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import HALF, INFINITY, exp, if_negative, log, log1p
from ...symbolic.opaque import erf, erfc, log_gamma_quantile, log_normal_cdf
from ...symbolic.primitive import Expr
from ...symbolic.stable import LOG_ROOT_TWO_PI
from ..law import Start
from ..model import Model
from ..moment_formulas import from_raw
from ..slots import Arguments, Positive, Threshold

_LOG_TWO = float(np.log(2))


class HalfNormal(Model):
    """Half-normal distribution: x - loc is the size of a normal value with mean 0 and sd ``scale``.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.HalfNormal(scale=1).cdf(1), 4)
    0.6827
    """

    slots = (Positive("scale"), Threshold("loc"))
    monotone = ("scale",)
    sharp = (True, False)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return _LOG_TWO - LOG_ROOT_TWO_PI - log(p.scale) - (x / p.scale) ** 2 / 2

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        z = x / p.scale
        return if_negative(z - 1, log(erf(z / 2**0.5)), log1p(-erfc(z / 2**0.5)))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        z = x / p.scale
        return if_negative(z - 1, log1p(-erf(z / 2**0.5)), _LOG_TWO + log_normal_cdf(-z))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        z = exp((_LOG_TWO + log_gamma_quantile(HALF, log_below, log_above)) / 2)
        # Near 0 the cdf is a straight line, and the square of z would underflow.
        return p.scale * if_negative(log_below + 20, exp(log_below) * (pi / 2) ** 0.5, z)

    def expectation(self, p: Arguments) -> Expr:
        return p.scale * (2 / pi) ** 0.5

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return p.scale**order * from_raw(order, lambda k: 2 ** (k / 2) * gamma((k + 1) / 2) / pi**0.5)

    def peak(self, p: Arguments) -> Expr:
        return 0

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {"scale": x.spread(np.sqrt(x.average(x.values**2) / p.observed))}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return p.scale * np.abs(rng.standard_normal(size))

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "halfnorm", {"scale": p.scale}
