from math import pi
from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import LogExpit, hold, log, standardized
from ...symbolic.primitive import Expr
from ..law import Start
from ..model import Model
from ..moment_formulas import from_cumulants, gumbel_cumulant
from ..slots import Arguments, Location, Scale


class Logistic(Model):
    """Logistic distribution: F(x) = 1 / (1 + exp(-(x - loc)/scale)).

    Examples
    --------
    >>> import thetahat as th
    >>> th.Logistic(loc=3, scale=2).cdf(3)
    0.5
    """

    slots = (Location("loc"), Scale("scale"))

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        z = standardized(x, p.loc, p.scale)
        return LogExpit(z) + LogExpit(-z) - log(p.scale)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return LogExpit(standardized(x, p.loc, p.scale))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return LogExpit(-standardized(x, p.loc, p.scale))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.loc + p.scale * hold(log_below - log_above)

    def expectation(self, p: Arguments) -> Expr:
        return p.loc

    def central_moment(self, order: int, p: Arguments) -> Expr:
        # It is the difference of two Gumbel variables.
        return p.scale**order * from_cumulants(order, lambda k: 0 if k % 2 else 2 * gumbel_cumulant(k))

    def peak(self, p: Arguments) -> Expr:
        return p.loc

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {"loc": x.mean, "scale": x.sd * 3**0.5 / pi}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.logistic(p.loc, p.scale, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "logistic", {"loc": p.loc, "scale": p.scale}
