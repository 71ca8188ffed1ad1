"""Bessel functions, and the tails in `numerics.tails`, with their derivatives."""

from functools import cache
from typing import Any

from ..numerics import special
from ..numerics.lanes import Lane
from .elementary import PI, Exp, Log, cos, hold, if_negative, log, sin, sqrt
from .opaque import from_library, log_normal_cdf, mills, opaque
from .primitive import Expr, Rule, primitive
from .stable import LOG_ROOT_TWO_PI, shape_exp_excess, stirling_rest


def _tails(name: str, *fixed: object) -> Rule:
    return from_library("..numerics.tails", name, *fixed)


_i0e = primitive("i0e", numeric=from_library("scipy.special", "i0e"))
_i0_slope_from = primitive("i0_slope_from", numeric=special.log_i0e_slope)
_i0_bend = primitive("i0_bend", numeric=special.log_i0e_bend)
_i0_slope: Any = primitive(
    "i0_slope", formula=lambda x: _i0_slope_from(x, _i0e(x)), partial=lambda _, x: _i0_bend(x, _i0_slope(x))
)
log_i0e = primitive("log_i0e", formula=lambda x: Log(_i0e(x)), partial=lambda _, x: _i0_slope(x))
"""log I0(x) - x."""


_i1e = primitive("i1e", numeric=from_library("scipy.special", "i1e"))
bessel_ratio = primitive(
    "bessel_ratio", formula=lambda x: _i1e(x) / _i0e(x), partial=lambda _, x: _i0_bend(x, _i0_slope(x))
)
"""I1(x)/I0(x)."""


def _separate_haversine(factoriser: Any, x: Expr, mean: Expr) -> Expr | None:
    if (pivot := factoriser.pivot(x, mean)) is None:
        return None
    own, other = hold(x - pivot), hold(mean - pivot)
    return sin(own / 2) ** 2 * cos(other) - sin(own) * sin(other) / 2 + sin(other / 2) ** 2


haversine = primitive(
    "haversine",
    formula=lambda x, mean: sin(hold(x - mean) / 2) ** 2,
    partial=lambda i, x, mean: (-1) ** i * sin(hold(x - mean)) / 2,
    separate=_separate_haversine,
)
"""(1 - cos(x - mean))/2."""


def log_von_mises_density(kappa: Expr, x: Expr, mean: Expr) -> Expr:
    return -2 * kappa * haversine(x, mean) - log_i0e(kappa) - Log(2) - Log(PI)


log_von_mises_lower: Any = opaque(
    "log_von_mises_lower",
    _tails("log_von_mises_lower"),
    {0: lambda kappa, _: kappa + 0.5},
    {1: lambda kappa, d: Exp(log_von_mises_density(kappa, d, 0) - log_von_mises_lower(kappa, d))},
)


def log_rice_density(a: Expr, b: Expr, gap: Expr) -> Expr:
    """For a sigma of 1, with gap = b - a."""
    return log(b) - gap**2 / 2 + log_i0e(a * b)


def _rice_tail(upper: bool) -> Any:
    def partial(i: int, a: Expr, b: Expr) -> Expr:
        share = Exp(log_rice_density(a, b, hold(b - a)) - node(a, b))
        return (-1) ** upper * share * (1 if i else -bessel_ratio(a * b))

    node = primitive(f"log_rice_{upper}", numeric=_tails("log_rice_tail", upper), partial=partial)
    return node


log_rice_lower, log_rice_upper = _rice_tail(False), _rice_tail(True)


def log_skew_normal_density(z: Expr, shape: Expr) -> Expr:
    return log(2) - LOG_ROOT_TWO_PI - z**2 / 2 + log_normal_cdf(shape * z)


def _skew_normal_partial(i: int, z: Expr, shape: Expr) -> Expr:
    tail, spread = log_skew_normal_lower(z, shape), hold(1 + shape**2)
    if i:
        return -Exp(-spread * z**2 / 2 - tail) / (PI * spread)
    return Exp(log_skew_normal_density(z, shape) - tail)


log_skew_normal_lower: Any = primitive(
    "log_skew_normal_lower", numeric=_tails("log_skew_normal_lower"), partial=_skew_normal_partial
)


def _separate_reciprocal(factoriser: Any, x: Expr, mean: Expr) -> Expr | None:
    if (pivot := factoriser.pivot(x, mean)) is None:
        return None
    own, other = hold(x - pivot), hold(pivot - mean)
    return (own**2 / x + 2 * other * own / x + other**2 / x) / mean**2


inverse_gaussian_deviance = primitive(
    "inverse_gaussian_deviance",
    formula=lambda x, mean: (hold(x - mean) / mean) ** 2 / x,
    partial=lambda i, x, mean: hold(x - mean) * (-2 / mean**3 if i else hold(x + mean) / (x * mean) ** 2),
    separate=_separate_reciprocal,
)


def log_inverse_gaussian_density(x: Expr, mean: Expr, shape: Expr) -> Expr:
    return (log(shape) - 3 * log(x) - shape * inverse_gaussian_deviance(x, mean)) / 2 - LOG_ROOT_TWO_PI


def _inverse_gaussian_tail(upper: bool) -> Any:
    def partial(i: int, x: Expr, mean: Expr, shape: Expr) -> Expr:
        share = (-1) ** upper * Exp(log_inverse_gaussian_density(x, mean, shape) - node(x, mean, shape))
        in_mean = -2 * sqrt(shape * x) * x / mean**2 / mills(-sqrt(shape / x) * hold(x / mean + 1))
        # Scaling all three together changes nothing.
        return share * (1, in_mean, -hold(x + mean * in_mean) / shape)[i]

    numeric = _tails("log_inverse_gaussian_tail", upper)
    node = primitive(f"log_inverse_gaussian_{upper}", numeric=numeric, partial=partial)
    return node


log_inverse_gaussian_lower = _inverse_gaussian_tail(False)
log_inverse_gaussian_upper = _inverse_gaussian_tail(True)


def log_prentice_density(q: Expr, w: Expr) -> Expr:
    """Of a standardised logarithm of a gamma variable, smooth through the normal at q = 0."""
    return -shape_exp_excess(w, q) - stirling_rest(q**2) - LOG_ROOT_TWO_PI


def _prentice_step(q: Lane, w: Lane) -> Lane:
    return (abs(q) + 2 / (1 + abs(w))) / (1 + abs(q * w) * (q * w > 0))


log_prentice_lower: Any = opaque(
    "log_prentice_lower",
    _tails("log_prentice_lower"),
    {0: _prentice_step},
    {1: lambda q, w: Exp(log_prentice_density(q, w) - log_prentice_lower(q, w))},
    signed=True,
)


def log_prentice_upper(q: Expr, w: Expr) -> Expr:
    return log_prentice_lower(-q, -w)


def rough_prentice_quantile(q: Expr, z: Expr) -> Expr:
    """From the normal's quantile z."""
    return if_negative(q * z, z - q * (z**2 + 2) / 6, z / sqrt(1 + q * z / 3) - q / 3)


@cache
def numerical_moment(family: str, order: int) -> Any:
    """The mean or a central moment, as a function of the family's one shape."""
    return opaque(f"{family}_moment_{order}", _tails(f"{family}_moment", order), {0: lambda s: s + 0.05})
