from typing import Any

import numpy as np

from ...numerics.lanes import choose, larger, smaller
from ...numerics.sketch import Sketch
from ...symbolic.elementary import HALF, INFINITY, exp, if_negative, log, log1p, standardized, times
from ...symbolic.primitive import Expr
from ...symbolic.stable import log_cloglog, shape_exp, shape_log
from ..law import Start
from ..model import Model
from ..moment_formulas import extreme_moment, unless_heavy
from ..slots import Arguments, Location, Scale, Slot

TAIL_SHAPE = Slot("shape", regular_from=-1.0)
NOT_REGULAR = (
    "With a shape below -0.5 the usual theory of standard errors and intervals does not hold (Smith, 1985)."
)


def _gumbel_variate(x: Expr, p: Arguments) -> Expr:
    return shape_log(standardized(x, p.loc, p.scale), p.shape)


class GEV(Model):
    """Generalised extreme-value distribution: F(x) = exp(-(1 + shape z)**(-1/shape)), z = (x - loc)/scale.

    A positive shape is heavy-tailed; scipy's ``c`` is its negative.

    Examples
    --------
    >>> import thetahat as th
    >>> th.GEV(loc=0, scale=1, shape=-0.25).quantile(1)
    4.0
    """

    slots = (Location("loc"), Scale("scale"), TAIL_SHAPE)
    monotone = ("shape",)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        end = p.loc - p.scale / p.shape
        return if_negative(-p.shape, end, -INFINITY), if_negative(p.shape, end, INFINITY)

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        y = _gumbel_variate(x, p)
        return -log(p.scale) - times(1 + p.shape, y) - exp(-y)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return -exp(-_gumbel_variate(x, p))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_cloglog(-_gumbel_variate(x, p))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.loc + p.scale * shape_exp(-log(-log_below), p.shape)

    def expectation(self, p: Arguments) -> Expr:
        return unless_heavy(1, p.shape, p.loc + p.scale * extreme_moment(1, p.shape))

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return unless_heavy(order, p.shape, p.scale**order * extreme_moment(order, p.shape))

    def peak(self, p: Arguments) -> Expr:
        return p.loc + p.scale * if_negative(-1 - p.shape, shape_exp(-log1p(p.shape), p.shape), -1 / p.shape)

    def start(self, x: Sketch, p: Arguments) -> Start:
        # L-moments (Hosking, Wallis and Wood, 1985), in their k = -shape.
        second, third = x.l_moments()
        second = x.spread(second)
        c = 2 / (3 + third / second) - 0.63093
        k = smaller(larger(c * (7.859 + 2.9554 * c), -0.8), 0.7) + 1e-9
        gamma = np.exp(k * (0.422784 + k * (0.322467 + k * (0.0206 * k - 0.067352)))) / (1 + k)
        scale = second * k / ((1 - 2.0**-k) * gamma)
        loc = x.mean - scale * (1 - gamma) / k
        holding_all = 1.1 * k * (choose(k > 0, x.high, x.low) - loc)
        return {"loc": loc, "scale": larger(scale, holding_all), "shape": -k}

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        # Quantiles serve where the tail is too heavy for L-moments.
        loc = x.quantile(0.37)
        gap = x.spread(loc - x.low)
        heavy = [{"loc": loc, "scale": 1.1 * k * gap, "shape": np.float64(k)} for k in (0.5, 1.0, 2.0, 4.0)]
        return [{"loc": loc, "scale": x.sd, "shape": np.float64(0.0)}, *heavy]

    def cautions(self, p: Arguments) -> list[tuple[Expr, str]]:
        return [(p.shape + HALF, NOT_REGULAR)]

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "genextreme", {"c": -p.shape, "loc": p.loc, "scale": p.scale}
