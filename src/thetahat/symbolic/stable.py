"""Building blocks of log-densities that do not cancel, with their derivatives."""

import math
from functools import cache, partial
from typing import Any

import numpy as np
import sympy

from ..numerics import special
from ..numerics.lanes import choose
from .elementary import HALF, Exp, Expm1, Log, Log1p, hold, log, log1p, times
from .primitive import Expr, primitive

LOG_ROOT_TWO_PI = sympy.Float(math.log(2 * math.pi) / 2)


def _unavailable(what: str) -> Expr:
    raise NotImplementedError(f"{what} has only two derivatives")


@cache
def _stirling_rest(order: int) -> Any:
    return primitive(
        f"stirling_rest_{order}",
        numeric=lambda r: special.stirling_rest(r, order),
        partial=lambda _, r: _stirling_rest(order + 1)(r) if order < 2 else _unavailable("stirling_rest"),
    )


def stirling_rest(reciprocal: Expr) -> Expr:
    """lgamma(a) - (a - 1/2) log(a) + a - log(2 pi)/2 at a = 1/reciprocal, so that a may be infinite."""
    return _stirling_rest(0)(reciprocal)


factorial_rest = primitive("factorial_rest", numeric=special.factorial_rest)
"""log(x!) - x log(x) + x, of a count."""


@cache
def _shape_power(growing: bool, order: int) -> Any:
    """A derivative in k of expm1(k z)/k if growing, else of log1p(k z)/k."""

    def lower(z: Expr, k: Expr) -> Expr:
        return _shape_power(growing, order - 1)(z, k)

    def slope(z: Expr, k: Expr) -> Expr:
        """The derivative in z."""
        if growing:
            return z**order * Exp(k * z)
        return (-1) ** order * math.factorial(order) * z**order / hold(1 + k * z) ** (order + 1)

    def numerator(z: Expr, k: Expr) -> Expr:
        # Leibniz's rule on k f(k) = g(k z) gives k f_n = z**n g_n - n f_(n-1).
        if order == 0:
            return Expm1(k * z) if growing else Log1p(k * z)
        if growing:
            return z**order * Exp(k * z) - order * lower(z, k)
        ratio = kept_product(z / hold(1 + k * z))
        return (-1) ** (order - 1) * math.factorial(order - 1) * ratio**order - order * lower(z, k)

    divided = primitive(
        f"over_shape_{order}", numeric=partial(special.over_shape, growing, order), writes=True
    )
    return primitive(
        f"shape_{'exp' if growing else 'log'}_{order}",
        formula=lambda z, k: divided(numerator(z, k), z, k),
        partial=lambda i, z, k: _shape_power(growing, order + 1)(z, k) if i else slope(z, k),
    )


kept_product = primitive("kept_product", formula=lambda u: u)


def shape_log(z: Expr, shape: Expr) -> Expr:
    """log1p(shape z)/shape, which is z at a shape of zero."""
    return _shape_power(False, 0)(z, shape)


def shape_exp(z: Expr, shape: Expr) -> Expr:
    """expm1(shape z)/shape, the inverse of `shape_log`."""
    return _shape_power(True, 0)(z, shape)


@cache
def _shape_excess(growing: bool, order: int) -> Any:
    """A derivative in k of (f(z, k) - z)/k, where f is `shape_exp` if growing, else `shape_log`."""
    whole = _shape_power(growing, order)

    def numerator(z: Expr, k: Expr) -> Expr:
        return whole(z, k) - (order * _shape_excess(growing, order - 1)(z, k) if order else z)

    def slope(z: Expr, k: Expr) -> Expr:
        return whole(z, k) if growing else -z * whole.partial(0, z, k)

    numeric = partial(special.over_shape, growing, order, depth=1)
    divided = primitive(f"over_shape_again_{order}", numeric=numeric, writes=True)
    return primitive(
        f"shape_{'exp' if growing else 'log'}_excess_{order}",
        formula=lambda z, k: divided(numerator(z, k), z, k),
        partial=lambda i, z, k: _shape_excess(growing, order + 1)(z, k) if i else slope(z, k),
    )


shape_exp_excess, shape_log_excess = _shape_excess(True, 0), _shape_excess(False, 0)
"""(expm1(k z) - k z)/k**2 and (log1p(k z) - k z)/k**2, which are z**2/2 and its negative at k = 0."""


# A deviance D obeys D(x, mean) = D(x, m) + D(m, mean) + (x - m) c(m, mean) for any m. About a pivot m
# among the data no term is much larger than the sum, so the sufficient statistics do not cancel.


def _separate_ratio(factoriser: Any, x: Expr, mean: Expr) -> Expr | None:
    pivot = factoriser.pivot(x, mean)
    if pivot is None:
        return None
    return (
        ratio_deviance(x, pivot)
        + ratio_deviance(pivot, mean)
        + relative_excess(x, pivot) * relative_excess(pivot, mean)
    )


def _separate_excess(factoriser: Any, x: Expr, mean: Expr) -> Expr | None:
    pivot = factoriser.pivot(x, mean)
    return None if pivot is None else relative_excess(x, pivot) * pivot / mean + relative_excess(pivot, mean)


relative_excess = primitive(
    "relative_excess",
    formula=lambda x, mean: hold(x / mean - 1),
    partial=lambda i, x, mean: -x / mean**2 if i else 1 / mean,
    separate=_separate_excess,
)
"""x/mean - 1."""

ratio_deviance = primitive(
    "ratio_deviance",
    formula=lambda x, mean: relative_excess(x, mean) - Log(x / mean),
    partial=lambda i, x, mean: relative_excess(x, mean) * (-1 / mean if i else 1 / x),
    separate=_separate_ratio,
)
"""x/mean - 1 - log(x/mean): half the deviance of a gamma variable."""


folded_log = primitive("folded_log", numeric=lambda x, factor: np.log(x * factor))
"""log(x factor), whose sum over rows may be taken as logarithms of products."""


def plain_ratios(x: Expr, pivot: Expr) -> dict[Expr, Expr]:
    """Faster forms of the statistics about a pivot. They lose digits as (pivot / spread of x)**2."""
    excess = x / pivot - 1
    logarithm = folded_log(x, 1 / pivot)
    return {
        relative_excess(x, pivot): excess,
        ratio_deviance(x, pivot): excess - logarithm,
        Log(x): logarithm + Log(pivot),
    }


def _separate_count(factoriser: Any, x: Expr, mean: Expr) -> Expr | None:
    pivot = factoriser.pivot(x, mean)
    if pivot is None:
        return None
    pivot = hold(pivot + 1e-100)  # every count may be zero
    return count_deviance(x, pivot) + count_deviance(pivot, mean) + hold(x - pivot) * Log(pivot / mean)


count_deviance = primitive(
    "count_deviance",
    numeric=special.count_deviance,
    partial=lambda i, x, mean: hold(1 - times(x, 1 / mean)) if i else Log(x / mean),
    separate=_separate_count,
)
"""x log(x/mean) + mean - x: half the deviance of a count."""


def log_beta_rest(a: Expr, b: Expr) -> Expr:
    """log B(a, b) - a log(a/(a + b)) - b log(b/(a + b))."""
    rests = stirling_rest(1 / a) + stirling_rest(1 / b) - stirling_rest(1 / (a + b))
    return LOG_ROOT_TWO_PI + HALF * (log1p(a / b) - log(a)) + rests


log_cloglog: Any = primitive(
    "log_cloglog",
    numeric=lambda s: choose(s < -30, s - np.exp(s) / 2, special.log1mexp(-np.exp(s))),
    partial=lambda _, s: Exp(s - Exp(s) - log_cloglog(s)),
)
"""log(1 - exp(-exp(s))): the short tail of the extreme-value families."""

arccot = primitive("arccot", numeric=lambda z: np.arctan2(1.0, z), partial=lambda _, z: -1 / (1 + z**2))
"""From pi down to 0 as z rises."""
