from collections.abc import Mapping
from typing import Any

import numpy as np

from ...numerics.lanes import larger
from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, floor
from ...symbolic.opaque import log_gamma_lower, log_gamma_upper
from ...symbolic.primitive import Expr
from ...symbolic.stable import count_deviance, factorial_rest
from ..law import Named, Start
from ..model import Model
from ..moment_formulas import from_variance
from ..slots import Arguments, Positive
from .gamma import Gamma
from .negative_binomial import NegativeBinomial


class Poisson(Model):
    """Poisson distribution: P(x) = rate**x exp(-rate) / x!.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.Poisson(rate=2).sf(0), 4)
    0.8647
    """

    slots = (Positive("rate", closed=True),)
    monotone = ("rate",)
    discrete = True

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return -count_deviance(x, p.rate) - factorial_rest(x)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_gamma_upper(x + 1, p.rate)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_gamma_lower(x + 1, p.rate)

    def expectation(self, p: Arguments) -> Expr:
        return p.rate

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return from_variance(order, p.rate, 1, 0)

    def peak(self, p: Arguments) -> Expr:
        return floor(p.rate)

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {"rate": larger(x.mean, 0.01 / x.total)}

    def compound(self, laws: Mapping[str, Named], known: Mapping[str, Any]) -> Named | None:
        q = Gamma.arguments_of(laws, "rate")
        return None if q is None else Named(NegativeBinomial, {"mean": q.shape / q.rate, "size": q.shape})

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.poisson(p.rate, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "poisson", {"mu": p.rate}
