from collections.abc import Mapping
from functools import cache
from math import comb
from typing import Any, ClassVar

import numpy as np

from ...numerics.lanes import larger, smaller
from ...numerics.sketch import Sketch
from ...symbolic.elementary import HALF, exp, floor, hold, if_negative, log, log1p
from ...symbolic.integrals import Calculus
from ...symbolic.primitive import Expr, symbol
from ...symbolic.stable import count_deviance, factorial_rest, log_beta_rest, shape_log
from ..law import Limit, Start
from ..model import Model
from ..slots import Arguments, Positive, Trials


def _log_mass(x: Expr, a: Expr, b: Expr, n: Expr) -> Expr:
    """Bayes' rule at the posterior mean, in deviances: the log-gammas of the usual form cancel."""
    y, total = hold(n - x), hold(a + b + n)
    gain = hold(x * b / total - y * a / total)
    value = factorial_rest(n) + log_beta_rest(a + x, b + y) - log_beta_rest(a, b)
    for shape, count, change in (a, x, gain), (b, y, -gain):
        # shape log(posterior mean/prior mean), where that ratio is 1 + change/shape.
        far = shape * hold(log1p(count / shape) - log1p(n / (a + b)))
        value += if_negative(change + shape / 2, far, shape_log(change, 1 / shape))
        value -= factorial_rest(count) + count_deviance(count, n * hold(shape + count) / total)
    return if_negative(-n, value, 0)


@cache
def _sums() -> tuple[Calculus, Expr]:
    x, *arguments = (symbol(f"own {name}") for name in "xabn")
    log_mass = _log_mass(x, *arguments)
    return Calculus(x, arguments, exp(log_mass), log_mass, discrete=True), exp(log_mass)


def _log_tails(x: Expr, p: Arguments) -> tuple[Expr, Expr]:
    calculus, mass = _sums()
    below, above = (
        calculus.integral(mass, (0, p.trials), limits, [p.a, p.b, p.trials])
        for limits in ((0, x), (x + 1, p.trials))
    )
    side = below - HALF
    return if_negative(side, log(below), log1p(-above)), if_negative(side, log1p(-below), log(above))


class BetaBinomial(Model):
    """Beta-binomial distribution: P(x) = C(trials, x) B(a + x, b + trials - x) / B(a, b).

    It is a binomial count whose probability is drawn from ``Beta(a, b)``. ``trials`` is known: a number, or
    the name of a column.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.BetaBinomial(a=1, b=1, trials=4).pdf(3), 12)
    0.2
    """

    slots = (Positive("a"), Positive("b"), Trials("trials"))
    monotone = ("a", "b")
    anchors: ClassVar[Mapping[str, tuple[str, int]]] = {"b": ("a", 1)}
    limits = (Limit("Binomial", "Binomial(trials=1)", {"a": "p/t", "b": "(1 - p)/t"}),)
    discrete = True

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, p.trials

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return _log_mass(x, p.a, p.b, p.trials)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return _log_tails(x, p)[0]

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return _log_tails(x, p)[1]

    def expectation(self, p: Arguments) -> Expr:
        return p.trials / (1 + p.b / p.a)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        # With z = x - mean, (a + b) E z**(k + 1) = E (mean + z) (rest - z) (z**k - (z - 1)**k).
        mean, rest = self.expectation(p), hold(p.b + p.trials / (1 + p.a / p.b))
        moments = [1, 0]
        for k in range(1, order):
            m = [*moments, 0]
            terms = (mean * rest * m[j] + hold(rest - mean) * m[j + 1] - m[j + 2] for j in range(k))
            total = sum((-1) ** (k - j + 1) * comb(k, j) * term for j, term in enumerate(terms))
            moments.append(total / (p.a + p.b + k))
        return moments[order]

    def peak(self, p: Arguments) -> Expr:
        end = if_negative(p.b - p.a, p.trials, 0)
        inside = floor((p.trials + 1) / (1 + hold(p.b - 1) / hold(p.a - 1)))
        inside = if_negative(inside - p.trials, inside, p.trials)
        return if_negative(1 - p.a, if_negative(1 - p.b, inside, end), end)

    def start(self, x: Sketch, p: Arguments) -> Start:
        share = (x.mean * x.total + 0.01) / (p.trials * x.total + 0.02)
        excess = x.moment(2) / (larger(p.trials, 1.0) * share * (1 - share)) - 1
        total = 1 / smaller(larger(excess, 0.1) / larger(p.trials - 1, 1.0), 0.9) - 1
        return {"a": share * total, "b": (1 - share) * total}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.binomial(p.trials.astype(np.int64), rng.beta(p.a, p.b, size), size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "betabinom", {"n": p.trials, "a": p.a, "b": p.b}
