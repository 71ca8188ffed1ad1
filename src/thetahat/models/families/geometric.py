from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, complement, log, log1mexp, log1p, times
from ...symbolic.primitive import Expr
from ..law import Start
from ..model import Model
from ..moment_formulas import from_variance
from ..slots import Arguments, Probability


class Geometric(Model):
    """Geometric distribution of the failures before the first success: P(x) = p (1 - p)**x, from 0.

    Examples
    --------
    >>> import thetahat as th
    >>> th.Geometric(p=0.25).mean()
    3.0
    """

    slots = (Probability("p"),)
    monotone = ("p",)
    discrete = True

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log(p.p) + times(x, log1p(-p.p))

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log1mexp(self.log_above(x, p))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return (x + 1) * log1p(-p.p)

    def expectation(self, p: Arguments) -> Expr:
        return complement(p.p) / p.p

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return from_variance(order, self.expectation(p), 1, 1)

    def peak(self, p: Arguments) -> Expr:
        return 0

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {"p": 1 / (1 + x.mean + 0.01 / x.total)}

    def requirements(self, p: Arguments) -> list[tuple[Expr, str]]:
        return [(p.p, "p to be above 0")]

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        tries = rng.geometric(p.p, size)
        if np.any(tries == np.iinfo(np.int64).max):
            raise OverflowError
        return tries - 1

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "geom", {"p": p.p, "loc": -1}
