from math import pi
from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, LogExpit, exp, hold, if_negative, log, log1mexp, log_ratio, times
from ...symbolic.opaque import lgamma, log_rising
from ...symbolic.primitive import Expr
from ..law import Limit, Start
from ..model import Model
from ..moment_formulas import from_log_raw, unless_heavy
from ..slots import Arguments, Positive, Threshold


def _log_raw(order: int, p: Arguments) -> Expr:
    return log_rising(p.k, -order / p.c) + lgamma(1 + order / p.c)


def _with_k(logs: Sketch, k: float) -> Start:
    """The c and the scale that give the mean and variance of the logarithms."""
    from scipy.special import psi, zeta

    c = np.sqrt(pi**2 / 6 + zeta(2, k)) / logs.sd
    return {"c": c, "k": np.float64(k), "scale": np.exp(logs.mean + (psi(k) - psi(1)) / c)}


class Burr(Model):
    """Burr distribution of type XII: F(x) = 1 - (1 + ((x - loc)/scale)**c)**-k.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.Burr(c=3, k=2, scale=5).sf(5), 12)
    0.25
    """

    slots = (Positive("c"), Positive("k"), Positive("scale"), Threshold("loc"))
    monotone = ("c", "k", "scale")
    limits = (
        Limit("Weibull", "Weibull", {"k": "1/t", "c": "shape", "scale": "scale*t**(-1/shape)"}),
        Limit("Pareto", "Pareto", {"c": "shape/t", "k": "t", "scale": "scale*exp(-3*t/shape)"}, rival=True),
    )

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        t = log_ratio(x, p.scale)
        constant = log(p.c) + log(p.k) - log(p.scale)
        return constant + times(p.c - 1, t) + (p.k + 1) * LogExpit(-p.c * t)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        power = p.c * log_ratio(x, p.scale)
        return if_negative(power + log(1 + p.k) + 40, power + log(p.k), log1mexp(self.log_above(x, p)))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return p.k * LogExpit(-p.c * log_ratio(x, p.scale))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        share = log_above / p.k
        return p.scale * exp(hold(log1mexp(share) - share) / p.c)

    def expectation(self, p: Arguments) -> Expr:
        return unless_heavy(1, 1 / (p.c * p.k), p.scale * exp(_log_raw(1, p)))

    def central_moment(self, order: int, p: Arguments) -> Expr:
        moment = p.scale**order * from_log_raw(order, lambda r: _log_raw(r, p))
        return unless_heavy(order, 1 / (p.c * p.k), moment)

    def peak(self, p: Arguments) -> Expr:
        return if_negative(1 - p.c, p.scale * exp(log((p.c - 1) / (p.c * p.k + 1)) / p.c), 0)

    def foot(self, p: Arguments) -> Expr:
        return p.scale * exp(-(7 + log(p.k)) / p.c)

    def start(self, x: Sketch, p: Arguments) -> Start:
        return _with_k(x.like(np.log(x.values)), 1.0)

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        logs = x.like(np.log(x.values))
        return [_with_k(logs, k) for k in (0.1, 0.35, 6.0)]

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "burr12", {"c": p.c, "d": p.k, "scale": p.scale}
