from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, exp, hold, if_negative, log, log1mexp, log_ratio
from ...symbolic.primitive import Expr
from ..law import Start
from ..model import Model
from ..slots import Arguments, Positive
from .beta import Beta


class Power(Model):
    """The power distribution, F(x) = (x/scale)**shape up to ``scale``: a limit of `GeneralizedGamma`."""

    slots = (Positive("shape"), Positive("scale"))
    sharp = (False, True)
    reaches_limits = False

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, p.scale

    def outer_limits(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log(p.shape) - log(x) + self.log_below(x, p)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return p.shape * log_ratio(x, p.scale)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log1mexp(self.log_below(x, p))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.scale * exp(log_below / p.shape)

    def expectation(self, p: Arguments) -> Expr:
        return p.scale * p.shape / hold(p.shape + 1)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return p.scale**order * Beta().central_moment(order, Arguments(a=p.shape, b=1))

    def peak(self, p: Arguments) -> Expr:
        return if_negative(p.shape - 1, 0, p.scale)

    def start(self, x: Sketch, p: Arguments) -> Start:
        logs = x.like(np.log(x.high / x.values))
        mean = logs.spread(logs.mean)
        return {"shape": 1 / mean, "scale": x.high * np.exp(mean / x.total)}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return p.scale * np.exp(-rng.standard_exponential(size) / p.shape)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "powerlaw", {"a": p.shape, "scale": p.scale}
