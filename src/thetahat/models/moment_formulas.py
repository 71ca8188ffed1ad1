"""Ways to write a family's central moments from what is known about it."""

from collections.abc import Callable
from functools import cache
from math import comb, factorial

import numpy as np
import sympy

from ..symbolic.elementary import INFINITY, absolute, exp, expm1, hold, if_negative
from ..symbolic.opaque import lgamma
from ..symbolic.primitive import Expr, as_expr, substitute, symbol


def from_cumulants(order: int, cumulant: Callable[[int], Expr]) -> Expr:
    moments = [as_expr(1), as_expr(0)]
    for n in range(2, order + 1):
        moments.append(sum(comb(n - 1, k - 1) * cumulant(k) * moments[n - k] for k in range(2, n + 1)))
    return moments[order]


def from_variance(order: int, mean: Expr, linear: Expr, quadratic: Expr) -> Expr:
    """For an exponential family with variance V = linear mean + quadratic mean**2.

    Each cumulant is V times the derivative, in the mean, of the one before.
    """
    m, a, b = symbol("m"), symbol("a"), symbol("b")
    cumulants = [m]
    for _ in range(order - 1):
        cumulants.append(m * (a + b * m) * sympy.diff(cumulants[-1], m))
    return substitute(
        from_cumulants(order, lambda k: cumulants[k - 1]),
        {m: mean, a: as_expr(linear), b: as_expr(quadratic)},
    )


def from_raw(order: int, raw: Callable[[int], Expr]) -> Expr:
    return sum(comb(order, k) * (raw(k) if k else 1) * (-raw(1)) ** (order - k) for k in range(order + 1))


def from_log_raw(order: int, log_raw: Callable[[int], Expr]) -> Expr:
    """From the logarithms of the raw moments, which leaves less to cancel in a narrow distribution."""
    excesses = (
        (-1) ** (order - k) * comb(order, k) * expm1(log_raw(k) - k * log_raw(1)) for k in range(2, order + 1)
    )
    return exp(order * log_raw(1)) * hold(sympy.Add(*excesses))


def gumbel_cumulant(order: int) -> float:
    return factorial(order - 1) * float(sympy.zeta(order))


def unless_heavy(order: int, shape: Expr, moment: Expr) -> Expr:
    """Infinity where a tail that falls like x**(-1/shape) is too heavy for the moment."""
    return if_negative(order * shape - 1, moment, INFINITY)


def _extreme(order: int, shape: Expr, gamma: Callable[[Expr], Expr], ratio: bool) -> Expr:
    def raw(k: int) -> Expr:
        return gamma(1 - k * shape) * (gamma(1 + k * shape) if ratio else 1)

    return (raw(1) - 1 if order == 1 else from_raw(order, raw)) / shape**order


@cache
def _extreme_series(order: int, ratio: bool) -> list[float]:
    """Taylor coefficients by Cauchy's formula, on a circle inside the pole at 1/order."""
    from scipy.special import gamma

    radius, points = 0.7 / order, 128
    circle = radius * np.exp(2j * np.pi * np.arange(points) / points)
    coefficients = np.fft.fft(_extreme(order, circle, gamma, ratio)).real / points
    return [float(coefficients[k]) / radius**k for k in range(20)]


def extreme_moment(order: int, shape: Expr, ratio: bool = False) -> Expr:
    """The mean (order 1) or a central moment of the standard GEV. The formula cancels near a shape of 0.

    That variable is (E**-shape - 1)/shape for an exponential E. With ``ratio``, E is the ratio of two.
    """
    series = sympy.Add(*(c * shape**k for k, c in enumerate(_extreme_series(order, ratio))))
    return if_negative(
        absolute(shape) - 0.15 / order, series, _extreme(order, shape, lambda u: exp(lgamma(u)), ratio)
    )
