from math import inf
from typing import Any

import numpy as np

from ...numerics.lanes import larger
from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, floor, if_negative
from ...symbolic.opaque import (
    log_negative_binomial_lower,
    log_negative_binomial_mass,
    log_negative_binomial_upper,
)
from ...symbolic.primitive import Expr
from ..law import Start
from ..model import Model
from ..moment_formulas import from_variance
from ..slots import Arguments, Positive


class NegativeBinomial(Model):
    """Negative binomial distribution of counts from 0, with variance mean + mean**2/size.

    An infinite ``size`` is the Poisson distribution.

    Examples
    --------
    >>> import thetahat as th
    >>> th.NegativeBinomial(mean=4, size=2).var()
    12.0
    """

    slots = (Positive("mean", closed=True), Positive("size", limit="Poisson"))
    monotone = ("mean",)
    discrete = True

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log_negative_binomial_mass(1 / p.size, p.mean, x)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_negative_binomial_lower(1 / p.size, p.mean, x)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_negative_binomial_upper(1 / p.size, p.mean, x)

    def expectation(self, p: Arguments) -> Expr:
        return p.mean

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return from_variance(order, p.mean, 1, 1 / p.size)

    def peak(self, p: Arguments) -> Expr:
        return if_negative(1 - p.size, floor(p.mean * (1 - 1 / p.size)), 0)

    def start(self, x: Sketch, p: Arguments) -> Start:
        mean = larger(x.mean, 0.01 / x.total)
        return {"mean": mean, "size": mean**2 / larger(x.moment(2) - mean, 0.01 * mean)}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        shape = np.minimum(p.size, 1e30)
        return rng.poisson(p.mean * rng.standard_gamma(shape, size) / shape)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        if np.all(p.size == inf):
            return "poisson", {"mu": p.mean}
        # scipy has no infinite size, and this one is as near the Poisson as its formula can come.
        size = np.minimum(p.size, 1e8 * (1 + p.mean))
        return "nbinom", {"n": size, "p": size / (size + p.mean)}
