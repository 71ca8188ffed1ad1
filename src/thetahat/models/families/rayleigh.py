from math import gamma, pi
from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, exp, log
from ...symbolic.primitive import Expr
from ...symbolic.stable import log_cloglog
from ..law import Start
from ..model import Model
from ..moment_formulas import from_raw
from ..slots import Arguments, Positive, Threshold


class Rayleigh(Model):
    """Rayleigh distribution: F(x) = 1 - exp(-((x - loc)/scale)**2 / 2).

    Examples
    --------
    >>> import thetahat as th
    >>> th.Rayleigh(scale=2).mode()
    2.0
    """

    slots = (Positive("scale"), Threshold("loc"))
    monotone = ("scale",)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log(x) - 2 * log(p.scale) + self.log_above(x, p)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_cloglog(2 * (log(x) - log(p.scale)) - float(np.log(2)))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return -((x / p.scale) ** 2) / 2

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.scale * exp(log(-2 * log_above) / 2)

    def expectation(self, p: Arguments) -> Expr:
        return p.scale * (pi / 2) ** 0.5

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return p.scale**order * from_raw(order, lambda k: 2 ** (k / 2) * gamma(1 + k / 2))

    def peak(self, p: Arguments) -> Expr:
        return p.scale

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {"scale": x.spread(np.sqrt(x.average(x.values**2) / (2 * p.observed)))}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.rayleigh(p.scale, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "rayleigh", {"scale": p.scale}
