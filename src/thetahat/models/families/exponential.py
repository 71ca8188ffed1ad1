from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ...numerics.lanes import Array
from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, log
from ...symbolic.primitive import Expr
from ...symbolic.stable import log_cloglog
from ..law import Named, Resampled, Start
from ..model import Model
from ..moment_formulas import from_variance
from ..slots import Arguments, Form, Positive, Threshold
from .gamma import Gamma
from .gpd import GPD


class Exponential(Model):
    """Exponential distribution: f(x) = rate exp(-rate (x - loc)).

    ``scale=`` or ``mean=``, both 1/rate, may replace ``rate=``.

    Examples
    --------
    >>> import thetahat as th
    >>> th.Exponential(rate=4).mean()
    0.25
    """

    slots = (Positive("rate"), Threshold("loc"))
    monotone = ("rate",)
    forms = (
        Form(
            (Positive("scale"), Threshold("loc")),
            lambda p: {"rate": 1 / p.scale},
            lambda p: {"scale": 1 / p.rate},
        ),
        Form(
            (Positive("mean"),),
            lambda p: {"rate": 1 / p.mean},
            lambda p: {"mean": 1 / p.rate},
        ),
    )
    sharp = (True, False)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log(p.rate) - p.rate * x

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_cloglog(log(p.rate) + log(x))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return -p.rate * x

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return -log_above / p.rate

    def expectation(self, p: Arguments) -> Expr:
        return 1 / p.rate

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return from_variance(order, 1 / p.rate, 0, 1)

    def peak(self, p: Arguments) -> Expr:
        return 0

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {"rate": 1 / x.spread(x.mean)}

    def compound(self, laws: Mapping[str, Named], known: Mapping[str, Any]) -> Named | None:
        q = Gamma.arguments_of(laws, "rate")
        return None if q is None else Named(GPD, {"scale": q.rate / q.shape, "shape": 1 / q.shape, **known})

    def widened(self, p: Arguments) -> Named:
        return Named(Gamma, {"shape": 1.0, "rate": p.rate})

    def resampled(
        self, x: Array, free: Collection[str], p: Arguments, rng: np.random.Generator, count: int
    ) -> Resampled:
        gaps, origin = rng.standard_exponential((count, x.shape[-1])), np.zeros(1)
        if "loc" in free:
            gaps, origin = gaps - gaps.min(axis=1, keepdims=True), x.min(axis=-1, keepdims=True)
        if "rate" not in free:
            return origin + gaps / p.rate, 0.0
        shares = gaps / np.maximum(gaps.sum(axis=1, keepdims=True), 1e-300)
        return origin + (x - origin).sum(axis=-1, keepdims=True) * shares, 0.0

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.standard_exponential(size) / p.rate

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "expon", {"scale": 1 / p.rate}
