from math import pi
from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import exp, log, standardized
from ...symbolic.primitive import Expr
from ...symbolic.stable import log_cloglog
from ..law import Start
from ..model import Model
from ..moment_formulas import from_cumulants, gumbel_cumulant
from ..slots import Arguments, Location, Scale


class GumbelMin(Model):
    """Smallest-value Gumbel distribution: F(x) = 1 - exp(-exp((x - loc)/scale)).

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.GumbelMin(loc=3, scale=2).cdf(3), 4)
    0.6321
    """

    slots = (Location("loc"), Scale("scale"))

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        z = standardized(x, p.loc, p.scale)
        return -log(p.scale) + z - exp(z)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_cloglog(standardized(x, p.loc, p.scale))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return -exp(standardized(x, p.loc, p.scale))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.loc + p.scale * log(-log_above)

    def expectation(self, p: Arguments) -> Expr:
        return p.loc - p.scale * np.euler_gamma

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return (-p.scale) ** order * from_cumulants(order, gumbel_cumulant)

    def peak(self, p: Arguments) -> Expr:
        return p.loc

    def start(self, x: Sketch, p: Arguments) -> Start:
        scale = x.sd * 6**0.5 / pi
        # The best location for that scale.
        power = x.average(np.exp((x.values - x.high) / scale)) / p.observed
        return {"loc": x.high + scale * np.log(power), "scale": scale}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return p.loc - rng.gumbel(0.0, p.scale, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "gumbel_l", {"loc": p.loc, "scale": p.scale}
