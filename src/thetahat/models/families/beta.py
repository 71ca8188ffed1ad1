from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ...numerics.lanes import larger
from ...numerics.sketch import Sketch
from ...symbolic.elementary import complement, expit, hold, if_negative
from ...symbolic.opaque import log_beta_density, log_beta_lower
from ...symbolic.primitive import Expr
from ..law import Start
from ..model import Model
from ..searched import logit_beta_quantile
from ..slots import (
    Arguments,
    Form,
    Positive,
    Probability,
)


def _from_moments(p: Arguments) -> dict[str, Any]:
    total = p.mean * (1 - p.mean) / p.sd**2 - 1
    return {"a": p.mean * total, "b": (1 - p.mean) * total}


def _to_moments(p: Arguments) -> Start:
    total = p.a + p.b
    return {"mean": p.a / total, "sd": np.sqrt(p.a * p.b / (total + 1)) / total}


class Beta(Model):
    """Beta distribution: f(x) = x**(a - 1) (1 - x)**(b - 1) / B(a, b) between 0 and 1.

    ``mean=`` and ``sd=`` may replace the two.

    Examples
    --------
    >>> import thetahat as th
    >>> th.Beta(a=1, b=3).mean()
    0.25
    """

    slots = (Positive("a"), Positive("b"))
    monotone = ("a", "b")
    forms = (Form((Probability("mean", closed=False), Positive("sd")), _from_moments, _to_moments),)
    anchors: ClassVar[Mapping[str, tuple[str, int]]] = {"b": ("a", 1)}
    zero_advice = "If it is a rounded value, give it as an interval with low= and high=."

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, 1

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log_beta_density(p.a, p.b, x, complement(x))

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_beta_lower(p.a, p.b, x, complement(x))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_beta_lower(p.b, p.a, complement(x), x)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return expit(logit_beta_quantile(p.a, p.b, log_below, log_above))

    def expectation(self, p: Arguments) -> Expr:
        return p.a / (p.a + p.b)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        # Pearson's recurrence.
        total = p.a + p.b
        earlier, moment = 1, 0
        for k in range(1, order):
            following = hold(p.b - p.a) / total * moment + p.a * p.b / total**2 * earlier
            earlier, moment = moment, k / (total + k) * following
        return moment

    def peak(self, p: Arguments) -> Expr:
        inside = if_negative(1 - p.a, if_negative(1 - p.b, (p.a - 1) / (p.a + p.b - 2), 1), 0)
        return if_negative(p.b - 1, if_negative(p.b - p.a, 1, 0), inside)

    def start(self, x: Sketch, p: Arguments) -> Start:
        total = larger(x.mean * (1 - x.mean) / x.sd**2 - 1, 0.05)
        return {"a": x.mean * total, "b": (1 - x.mean) * total}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.beta(p.a, p.b, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "beta", {"a": p.a, "b": p.b}
