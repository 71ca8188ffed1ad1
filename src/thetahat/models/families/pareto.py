from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, exp, hold, log, log1mexp, log1p, log_ratio
from ...symbolic.primitive import Expr
from ..law import Start
from ..model import Model
from ..moment_formulas import unless_heavy
from ..slots import Arguments, Positive, Threshold
from .gpd import GPD


class Pareto(Model):
    """Pareto distribution: F(x) = 1 - ((x - loc)/scale)**-shape, from ``loc + scale`` on.

    Examples
    --------
    >>> import thetahat as th
    >>> th.Pareto(shape=3, scale=2).mean()
    3.0
    """

    slots = (Positive("shape"), Positive("scale"), Threshold("loc"))
    monotone = ("shape", "scale")
    sharp = (True, False)
    reaches_limits = False

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return p.scale, INFINITY

    def outer_limits(self, p: Arguments) -> tuple[Expr, Expr]:
        return getattr(p, "loc", 0), INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log(p.shape) - log(x) - p.shape * log_ratio(x, p.scale)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log1mexp(self.log_above(x, p))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return -p.shape * log1p(hold(x - p.scale) / p.scale)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.scale * exp(-log_above / p.shape)

    def expectation(self, p: Arguments) -> Expr:
        return unless_heavy(1, 1 / p.shape, p.scale * p.shape / (p.shape - 1))

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return GPD().central_moment(order, Arguments(scale=p.scale / p.shape, shape=1 / p.shape))

    def peak(self, p: Arguments) -> Expr:
        return p.scale

    def start(self, x: Sketch, p: Arguments) -> Start:
        logs = x.like(np.log(x.values / x.low))
        mean = logs.spread(logs.mean)
        return {"shape": p.observed / mean, "scale": x.low * np.exp(-mean / x.total)}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return p.scale * np.exp(rng.standard_exponential(size) / p.shape)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "pareto", {"b": p.shape, "scale": p.scale}
