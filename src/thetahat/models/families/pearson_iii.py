from math import factorial
from typing import Any

import numpy as np

from ...numerics.lanes import choose, larger, smaller
from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, if_negative, log, log1p, standardized
from ...symbolic.primitive import Expr
from ...symbolic.stable import LOG_ROOT_TWO_PI, shape_exp, shape_log, shape_log_excess, stirling_rest
from ...symbolic.tails import log_prentice_lower, log_prentice_upper
from ..law import Start
from ..model import Model
from ..moment_formulas import from_cumulants
from ..searched import prentice_quantile
from ..slots import Arguments, Location, Scale, Slot


def _score(x: Expr, p: Arguments) -> Expr:
    return shape_log(standardized(x, p.mean, p.sd), p.skew / 2)


def _holding_all(x: Sketch, skew: Any, room: float) -> Start:
    """The sample's mean and sd, with as much of a skew as leaves every value inside the support."""
    most = 2 * x.sd / x.spread(choose(skew > 0, x.mean - x.low, x.high - x.mean)) / room
    return {"mean": x.mean, "sd": x.sd, "skew": np.copysign(smaller(abs(skew), smaller(most, 1.7)), skew)}


class PearsonIII(Model):
    """Pearson's type III distribution: a gamma, shifted and perhaps mirrored, named by its moments.

    A ``skew`` of 0 is the normal distribution.

    Examples
    --------
    >>> import thetahat as th
    >>> th.PearsonIII(mean=10, sd=3, skew=1).quantile(0)
    4.0
    """

    slots = (Location("mean"), Scale("sd"), Slot("skew"))

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        end = p.mean - 2 * p.sd / p.skew
        return if_negative(-p.skew, end, -INFINITY), if_negative(p.skew, end, INFINITY)

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        z, q = standardized(x, p.mean, p.sd), p.skew / 2
        return shape_log_excess(z, q) - log1p(q * z) - stirling_rest(q**2) - LOG_ROOT_TWO_PI - log(p.sd)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_prentice_lower(p.skew / 2, _score(x, p))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_prentice_upper(p.skew / 2, _score(x, p))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.mean + p.sd * shape_exp(prentice_quantile(p.skew / 2, log_below, log_above), p.skew / 2)

    def expectation(self, p: Arguments) -> Expr:
        return p.mean

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return p.sd**order * from_cumulants(order, lambda k: factorial(k - 1) * (p.skew / 2) ** (k - 2))

    def peak(self, p: Arguments) -> Expr:
        return p.mean - p.sd * if_negative(p.skew**2 - 4, p.skew / 2, 2 / p.skew)

    def start(self, x: Sketch, p: Arguments) -> Start:
        return _holding_all(x, x.moment(3) / x.sd**3, 1 + larger(2 / x.total, 0.02))

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        return [_holding_all(x, np.float64(skew), 1.02) for skew in (-1.5, -0.5, 0.0, 0.5, 1.5)]

    def cautions(self, p: Arguments) -> list[tuple[Expr, str]]:
        sentence = (
            "With a skew beyond 1.41 in size, the usual theory of standard errors and intervals does not "
            "hold (Smith, 1985)."
        )
        return [(2 - p.skew**2, sentence)]

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        q = np.copysign(np.maximum(np.abs(p.skew) / 2, 1e-7), p.skew)
        return p.mean - p.sd / q + p.sd * q * rng.standard_gamma(q**-2.0, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "pearson3", {"skew": p.skew, "loc": p.mean, "scale": p.sd}
