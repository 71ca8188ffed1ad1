from collections.abc import Mapping
from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import HALF, complement, if_negative, log, log1p, times
from ...symbolic.primitive import Expr
from ..law import Named, Start
from ..model import Model
from ..moment_formulas import from_variance
from ..slots import Arguments, Probability
from .beta import Beta


class Bernoulli(Model):
    """Bernoulli distribution: 1 with probability ``p``, else 0.

    Examples
    --------
    >>> import thetahat as th
    >>> th.Bernoulli(p=0.25).sf(0)
    0.25
    """

    slots = (Probability("p"),)
    monotone = ("p",)
    discrete = True

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, 1

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return times(x, log(p.p)) + times(complement(x), log1p(-p.p))

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log1p(-p.p)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log(p.p)

    def expectation(self, p: Arguments) -> Expr:
        return p.p

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return from_variance(order, p.p, 1, -1)

    def peak(self, p: Arguments) -> Expr:
        return if_negative(HALF - p.p, 1, 0)

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {"p": (x.mean * x.total + 0.01) / (x.total + 0.02)}

    def compound(self, laws: Mapping[str, Named], known: Mapping[str, Any]) -> Named | None:
        q = Beta.arguments_of(laws, "p")
        return None if q is None else Named(Bernoulli, {"p": q.a / (q.a + q.b)})

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.binomial(1, p.p, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "bernoulli", {"p": p.p}
