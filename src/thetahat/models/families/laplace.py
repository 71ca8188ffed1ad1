from math import factorial
from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.corners import corner, from_corner
from ...symbolic.elementary import exp, if_negative, log, log1p
from ...symbolic.primitive import Expr
from ..law import Start
from ..model import Model
from ..slots import Arguments, Location, Scale


def _log_lower(z: Expr) -> Expr:
    return if_negative(z, z - log(2), log1p(-exp(-z) / 2))


class Laplace(Model):
    """Laplace distribution: f(x) = exp(-|x - loc|/scale) / (2 scale).

    Examples
    --------
    >>> import thetahat as th
    >>> th.Laplace(loc=1, scale=2).pdf(1)
    0.25
    """

    slots = (Location("loc"), Scale("scale"))
    cornered = True

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return -corner(from_corner(x, p.loc, p.scale)) - log(2 * p.scale)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return _log_lower(from_corner(x, p.loc, p.scale))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return _log_lower(-from_corner(x, p.loc, p.scale))

    def breaks(self, p: Arguments) -> list[Expr]:
        return [p.loc]

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.loc + p.scale * if_negative(log_below - log_above, log_below + log(2), -log_above - log(2))

    def expectation(self, p: Arguments) -> Expr:
        return p.loc

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return 0 if order % 2 else factorial(order) * p.scale**order

    def peak(self, p: Arguments) -> Expr:
        return p.loc

    def start(self, x: Sketch, p: Arguments) -> Start:
        loc = x.median
        return {"loc": loc, "scale": x.spread(x.average(np.abs(x.values - loc)))}

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        return [{"loc": loc} for loc in x.landmarks()]

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.laplace(p.loc, p.scale, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "laplace", {"loc": p.loc, "scale": p.scale}
