from collections.abc import Collection
from typing import Any

import sympy

from ...numerics.sketch import Sketch
from ...symbolic.elementary import PI, exp, if_negative, log, log1p, standardized, tan
from ...symbolic.primitive import Expr
from ...symbolic.stable import arccot
from ..law import Start
from ..model import Model
from ..slots import Arguments, Location, Scale


def _log_tail(z: Expr) -> Expr:
    return if_negative(z, log1p(-arccot(-z) / PI), log(arccot(z) / PI))


class Cauchy(Model):
    """Cauchy distribution: f(x) = 1 / (pi scale (1 + z**2)), z = (x - loc)/scale. It has no moments.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.Cauchy(loc=0, scale=2).cdf(2), 12)
    0.75
    """

    slots = (Location("loc"), Scale("scale"))

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return -log(PI * p.scale) - log1p(standardized(x, p.loc, p.scale) ** 2)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return _log_tail(-standardized(x, p.loc, p.scale))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return _log_tail(standardized(x, p.loc, p.scale))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        z = if_negative(log_below - log_above, -1 / tan(PI * exp(log_below)), 1 / tan(PI * exp(log_above)))
        return p.loc + p.scale * z

    def expectation(self, p: Arguments) -> Expr:
        return sympy.nan

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return sympy.nan

    def peak(self, p: Arguments) -> Expr:
        return p.loc

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {"loc": x.quantile(0.5), "scale": x.spread(x.quantile(0.75) - x.quantile(0.25)) / 2}

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        return [{"loc": loc} for loc in x.landmarks()]

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        # With both free there is one maximum (Copas, 1975).
        return regression or "loc" not in free or "scale" not in free

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "cauchy", {"loc": p.loc, "scale": p.scale}
