from typing import Any

import numpy as np
import sympy

from ...numerics.lanes import larger, smaller
from ...numerics.sketch import Sketch
from ...symbolic.elementary import HALF, INFINITY, Scaled, if_negative, log, log1mexp, times
from ...symbolic.primitive import Expr
from ...symbolic.stable import shape_exp, shape_log
from ..law import Start
from ..model import Model
from ..moment_formulas import from_raw, unless_heavy
from ..slots import Arguments, Positive, Threshold
from .gev import NOT_REGULAR, TAIL_SHAPE


class GPD(Model):
    """Generalised Pareto distribution: F(x) = 1 - (1 + shape (x - loc)/scale)**(-1/shape).

    ``loc`` is the threshold. A positive shape is heavy-tailed.

    Examples
    --------
    >>> import thetahat as th
    >>> th.GPD(loc=30, scale=6, shape=0.25).mean()
    38.0
    """

    slots = (Positive("scale"), TAIL_SHAPE, Threshold("loc"))
    monotone = ("scale", "shape")
    sharp = (True, False)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, if_negative(p.shape, -p.scale / p.shape, INFINITY)

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return -log(p.scale) - times(1 + p.shape, -self.log_above(x, p))

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log1mexp(self.log_above(x, p))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return -shape_log(Scaled(x, 1 / p.scale), p.shape)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.scale * shape_exp(-log_above, p.shape)

    def expectation(self, p: Arguments) -> Expr:
        return unless_heavy(1, p.shape, p.scale / (1 - p.shape))

    def central_moment(self, order: int, p: Arguments) -> Expr:
        moment = from_raw(order, lambda k: sympy.Mul(*(j / (1 - j * p.shape) for j in range(1, k + 1))))
        return unless_heavy(order, p.shape, p.scale**order * moment)

    def peak(self, p: Arguments) -> Expr:
        return if_negative(p.shape + 1, -p.scale / p.shape, 0)

    def start(self, x: Sketch, p: Arguments) -> Start:
        mean = x.spread(x.mean)
        shape = smaller(larger(2 - mean / x.spread(x.l_moments()[0]), -0.7), 0.8)
        return {"scale": larger(mean * (1 - shape), -1.1 * shape * x.high), "shape": shape}

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        return [{"scale": x.spread(x.quantile(0.5)) / 2**k, "shape": np.float64(k)} for k in (0, 1, 2, 4)]

    def cautions(self, p: Arguments) -> list[tuple[Expr, str]]:
        return [(p.shape + HALF, NOT_REGULAR)]

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "genpareto", {"c": p.shape, "scale": p.scale}
