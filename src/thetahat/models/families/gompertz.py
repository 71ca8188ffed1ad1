from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, if_negative, log
from ...symbolic.primitive import Expr, as_expr
from ...symbolic.stable import log_cloglog, shape_exp, shape_log
from ...symbolic.tails import numerical_moment
from ..law import Start
from ..model import Model
from ..slots import Arguments, Positive, Threshold


def _cumulative_hazard(x: Expr, p: Arguments) -> Expr:
    return if_negative(p.shape * x - 1e4, p.rate * x * shape_exp(as_expr(1), p.shape * x), INFINITY)


class Gompertz(Model):
    """Gompertz distribution, whose hazard is rate exp(shape (x - loc)). A shape of 0 is the exponential.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.Gompertz(shape=0.1, rate=0.002).hazard(10), 6)
    0.005437
    """

    slots = (Positive("shape", closed=True, at_zero="Exponential"), Positive("rate"), Threshold("loc"))
    monotone = ("shape", "rate")
    sharp = (True, False)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log(p.rate) + p.shape * x - _cumulative_hazard(x, p)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_cloglog(log(_cumulative_hazard(x, p)))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return -_cumulative_hazard(x, p)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return shape_log(-log_above, p.shape / p.rate) / p.rate

    def expectation(self, p: Arguments) -> Expr:
        return self.central_moment(1, p)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return numerical_moment("gompertz", order)(p.shape / p.rate) / p.rate**order

    def peak(self, p: Arguments) -> Expr:
        return if_negative(p.rate - p.shape, log(p.shape / p.rate) / p.shape, 0)

    def start(self, x: Sketch, p: Arguments) -> Start:
        # Far from the origin it is a Gumbel for minima. The rate is the best for the shape.
        mean = x.spread(x.mean)
        shape = np.minimum(np.maximum(1.28 / x.sd - 1.2 / mean, 0.1 / mean), 600 / x.spread(x.high))
        return {"shape": shape, "rate": p.observed * shape / x.spread(x.average(np.expm1(shape * x.values)))}

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        # scipy has no shape of 0, and this one differs from it by less than rounding.
        shape = np.maximum(p.shape, 1e-30 * p.rate)
        return "gompertz", {"c": p.rate / shape, "scale": 1 / shape}
