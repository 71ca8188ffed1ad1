from typing import Any

import numpy as np

from ...numerics.lanes import Lane, larger, smaller
from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, exp, hold, if_negative, log, log1p, sqrt, standardized
from ...symbolic.primitive import Expr
from ...symbolic.stable import shape_log, shape_log_excess, stirling_rest
from ...symbolic.tails import log_prentice_density, log_prentice_lower, log_prentice_upper
from ..law import Limit, Start
from ..model import Model
from ..moment_formulas import from_log_raw, unless_heavy
from ..searched import prentice_quantile
from ..slots import Arguments, LogLocation, Scale, Slot, Threshold
from .power import Power


def _score(x: Expr, p: Arguments) -> Expr:
    return standardized(log(x), p.mu, p.sigma)


def _log_raw(order: int, p: Arguments) -> Expr:
    """For a mu of 0: Stirling's formula for both gamma functions, in terms that are smooth at q = 0."""
    t = order * p.sigma
    rests = stirling_rest(p.q**2 / hold(1 + t * p.q)) - stirling_rest(p.q**2)
    return shape_log_excess(t, p.q) + t * shape_log(t, p.q) - log1p(t * p.q) / 2 + rests


def _with_q(logs: Sketch, q: Lane) -> Start:
    """The sigma that gives the variance of the logarithms, and the best mu for the two."""
    from scipy.special import zeta

    sigma = logs.sd * abs(q) / np.sqrt(zeta(2, q**-2.0))
    powers = logs.like((logs.values - logs.mean) * (q / sigma))
    shift = powers.high + np.log(logs.average(np.exp(powers.values - powers.high)))
    return {"mu": logs.mean + shift * sigma / q, "sigma": sigma, "q": q}


class GeneralizedGamma(Model):
    """Generalised gamma distribution in the form of Prentice (1974).

    With w = (log(x - loc) - mu)/sigma, exp(q w)/q**2 is gamma with the shape 1/q**2. It is the lognormal
    at q = 0, the Weibull at q = 1, and the gamma at q = sigma.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.GeneralizedGamma(mu=0, sigma=0.5, q=0.5).mean(), 12)
    1.0
    """

    slots = (LogLocation("mu"), Scale("sigma"), Slot("q"), Threshold("loc"))
    limits = (
        Limit(
            "Pareto",
            "Pareto",
            {"q": "-t**-0.5", "sigma": "t**0.5/shape", "mu": "log(scale) - (log(t) + 2)*t/shape"},
            rival=True,
        ),
        Limit(
            "power",
            Power,
            {"q": "t**-0.5", "sigma": "t**0.5/shape", "mu": "log(scale) + (log(t) + 2)*t/shape"},
            rival=True,
        ),
    )

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log_prentice_density(p.q, _score(x, p)) - log(p.sigma) - log(x)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_prentice_lower(p.q, _score(x, p))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_prentice_upper(p.q, _score(x, p))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return exp(p.mu + p.sigma * prentice_quantile(p.q, log_below, log_above))

    def expectation(self, p: Arguments) -> Expr:
        return unless_heavy(1, -p.sigma * p.q, exp(p.mu + _log_raw(1, p)))

    def central_moment(self, order: int, p: Arguments) -> Expr:
        moment = exp(order * p.mu) * from_log_raw(order, lambda r: _log_raw(r, p))
        return unless_heavy(order, -p.sigma * p.q, moment)

    def peak(self, p: Arguments) -> Expr:
        return if_negative(p.sigma * p.q - 1, exp(p.mu + p.sigma * shape_log(-p.sigma, p.q)), 0)

    def foot(self, p: Arguments) -> Expr:
        return exp(p.mu - 3 * p.sigma * sqrt(1 + p.q**2))

    def start(self, x: Sketch, p: Arguments) -> Start:
        logs = x.like(np.log(x.values))
        skew = logs.moment(3) / logs.sd**3
        return _with_q(logs, np.copysign(smaller(larger(abs(skew), 0.05), 1.5) * 0.9, -skew))

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        logs = x.like(np.log(x.values))
        return [_with_q(logs, np.float64(q)) for q in (-2.5, -0.7, 0.7, 2.5)]

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        # A small shape's gamma variable underflows, so its logarithm comes from that of the next shape.
        q = np.copysign(np.maximum(np.abs(p.q), 1e-7), p.q)
        logs = np.log(q * q * rng.standard_gamma(1 + q**-2.0, size)) - q * q * rng.standard_exponential(size)
        return np.exp(p.mu + p.sigma * logs / q)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]] | None:
        scale = np.exp(p.mu + p.sigma * np.log(p.q**2) / p.q)
        if np.all(p.q == 0):
            return "lognorm", {"s": p.sigma, "scale": np.exp(p.mu)}
        if not np.all((scale > 1e-100) & (scale < 1e100)):
            return None
        return "gengamma", {"a": p.q**-2.0, "c": p.q / p.sigma, "scale": scale}
