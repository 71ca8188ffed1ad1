from collections.abc import Mapping
from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import complement, floor, hold, if_negative, log, log1p, times
from ...symbolic.opaque import log_beta_lower
from ...symbolic.primitive import Expr
from ...symbolic.stable import factorial_rest
from ..law import Named, Start
from ..model import Model
from ..moment_formulas import from_variance
from ..slots import Arguments, Probability, Trials
from .beta import Beta
from .beta_binomial import BetaBinomial


class Binomial(Model):
    """Binomial distribution: the successes in ``trials`` tries, each of probability ``p``.

    ``trials`` is known: a number, or the name of a column.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.Binomial(trials=4, p=0.5).pdf(2), 12)
    0.375
    """

    slots = (Probability("p"), Trials("trials"))
    monotone = ("p",)
    discrete = True

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, p.trials

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        n, failures = p.trials, hold(p.trials - x)
        rests = factorial_rest(n) - factorial_rest(x) - factorial_rest(failures)
        log_ways = rests + hold(times(x, log1p(failures / x)) + times(failures, log1p(x / failures)))
        return log_ways + times(x, log(p.p)) + times(failures, log1p(-p.p))

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_beta_lower(p.trials - x, x + 1, complement(p.p), p.p)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_beta_lower(x + 1, p.trials - x, p.p, complement(p.p))

    def expectation(self, p: Arguments) -> Expr:
        return p.trials * p.p

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return (
            p.trials * p.p * complement(p.p)
            if order == 2
            else from_variance(order, p.trials * p.p, 1, -1 / p.trials)
        )

    def peak(self, p: Arguments) -> Expr:
        return if_negative(p.p - 1, floor((p.trials + 1) * p.p), p.trials)

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {"p": (x.mean * x.total + 0.01) / (p.trials * x.total + 0.02)}

    def compound(self, laws: Mapping[str, Named], known: Mapping[str, Any]) -> Named | None:
        q = Beta.arguments_of(laws, "p")
        return None if q is None else Named(BetaBinomial, {"a": q.a, "b": q.b, **known})

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.binomial(p.trials.astype(np.int64), p.p, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "binom", {"n": p.trials, "p": p.p}
