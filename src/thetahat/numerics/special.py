"""Special functions that keep their accuracy where the textbook formula cancels.

Each takes NumPy scalars or arrays. An ``order`` asks for that derivative in the last named argument.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .lanes import Array, Lane, choose, every, is_batch, some

_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400)
_STIRLING_FROM = 12
_SMALL_SHAPE = ((1e-100, 1e-4, 1e-3), (0.03, 0.03, 0.03))
_BESSEL_FROM = 30
_TABULATED_COUNTS = 1024


def polynomial(coefficients: Sequence[float], x: Lane) -> Lane:
    total: Lane = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


@cache
def _stirling_series(order: int) -> tuple[float, ...]:
    """Coefficients, in powers of r**2, of the series' derivative once any odd factor r is taken out."""
    terms = [c * math.perm(2 * j + 1, order) for j, c in enumerate(_STIRLING)]
    return tuple(terms[order // 2 :])


def stirling_rest(r: Lane, order: int = 0) -> Lane:
    """What Stirling's formula leaves of lgamma(1/r): r/12 - r**3/360 + ..., which is smooth at r = 0."""
    near = abs(r) <= 1 / _STIRLING_FROM
    series = polynomial(_stirling_series(order), r * r) * (1.0 if order % 2 else r) if some(near) else np.nan
    if every(near):
        return series
    a = 1 / r
    if order == 0:
        from scipy.special import gammaln

        direct = gammaln(a) - (a - 0.5) * np.log(a) + a - math.log(2 * math.pi) / 2
    else:
        slope = _digamma(a) - np.log(a) + r / 2
        direct = -a * a * slope if order == 1 else a**3 * (2 * slope + a * trigamma(a) - 1 - r / 2)
    return choose(near, series, choose(r > 0, direct, np.nan))


def _recurrence(a: Lane, power: int) -> tuple[Lane, Lane] | None:
    """The sum of 1/(a + k)**power up to where Stirling's series holds, and the reciprocal of that place.

    For long arrays this is several times faster than scipy's functions. None for others.
    """
    if not is_batch(a) or a.size < 200 or not (a > 0).all():
        return None
    total, term = np.zeros_like(a), np.empty_like(a)
    for k in range(_STIRLING_FROM):
        np.reciprocal(np.add(a, k, out=term), out=term)
        total += term if power == 1 else np.square(term, out=term)
    return total, 1 / (a + _STIRLING_FROM)


def _digamma(a: Lane) -> Lane:
    if (found := _recurrence(a, 1)) is None:
        from scipy.special import psi

        return psi(a)
    total, r = found
    return -np.log(r) - total - r * (0.5 + r * stirling_rest(r, 1))


def trigamma(a: Lane) -> Lane:
    """The second derivative of lgamma."""
    if (found := _recurrence(a, 2)) is None:
        from scipy.special import zeta

        return zeta(2.0, a)
    total, r = found
    return total + r + r * r * (0.5 + r * (2 * stirling_rest(r, 1) + r * stirling_rest(r, 2)))


def _factorial_rest(x: Lane) -> Lane:
    return choose(x == 0, 0.0, stirling_rest(1 / x) + np.log(2 * math.pi * x) / 2)


@cache
def _factorial_table() -> Array:
    return np.asarray(_factorial_rest(np.arange(_TABULATED_COUNTS, dtype=float)))


def factorial_rest(x: Lane) -> Lane:
    """log(x!) - (x log x - x), for whole numbers."""
    if is_batch(x) and x.size and x.min() >= 0 and x.max() < _TABULATED_COUNTS:
        counts = x.astype(np.intp)
        if (counts == x).all():
            return _factorial_table()[counts]
    return _factorial_rest(x)


def count_deviance(x: Lane, mean: Lane) -> Lane:
    """x log(x/mean) + mean - x, accurate where x is near the mean and at x = 0."""
    ratio = mean / x
    return choose(x == 0, mean, x * ((ratio - 1) - np.log(ratio)))


def times(weight: Lane, value: Lane) -> Lane:
    """A product in which a weight of zero silences an infinite value."""
    return choose(weight == 0, 0.0, weight * value)


def guard(margin: Lane) -> Lane:
    """Zero where the margin is not negative, else NaN."""
    return choose(margin >= 0, 0.0, np.nan)


def log1mexp(a: Lane) -> Lane:
    """log(1 - exp(a)) for a <= 0."""
    return choose(a > -math.log(2), np.log(-np.expm1(a)), np.log1p(-np.exp(a)))


def log_sum(a: Lane, b: Lane) -> Lane:
    """``np.logaddexp``, which is not vectorised."""
    return np.maximum(a, b) + np.log1p(np.exp(np.fmin(-abs(a - b), 0.0)))


@cache
def _bessel_series(order: int) -> list[float]:
    """A derivative of log(I0(x) exp(-x)) for a large x: coefficients in 1/x, once x**-order is taken out."""
    terms, logs = [1.0], [0.0]
    for k in range(1, 18):
        terms.append(terms[-1] * (2 * k - 1) ** 2 / (8 * k))
        logs.append(terms[k] - sum(j * logs[j] * terms[k - j] for j in range(k)) / k)
    slopes = [-0.5, *(-k * logs[k] for k in range(1, 18))]
    return slopes if order == 1 else [-(k + 1) * c for k, c in enumerate(slopes)]


def _or_asymptotic(direct: Lane, x: Lane, order: int) -> Lane:
    if not some(large := x > _BESSEL_FROM):
        return direct
    return choose(large, polynomial(_bessel_series(order), 1 / x) / x**order, direct)


def log_i0e_slope(x: Lane, i0e: Lane) -> Lane:
    """I1(x)/I0(x) - 1, given the scaled I0."""
    from scipy.special import i1e

    return _or_asymptotic(np.nan if every(x > _BESSEL_FROM) else i1e(x) / i0e - 1, x, 1)


def log_i0e_bend(x: Lane, slope: Lane) -> Lane:
    """The derivative of `log_i0e_slope`, given its value."""
    direct = -slope * (2 + slope) - (1 + slope) / x
    return _or_asymptotic(choose(x < 1e-3, 0.5 - 3 * x * x / 16, direct), x, 2)


@cache
def _shape_series(growing: bool, depth: int, order: int) -> tuple[float, ...]:
    """Taylor coefficients of a derivative of expm1(u)/u if growing, else of log1p(u)/u.

    At a depth of 1, the function has lost its first term and is divided by u again.
    """
    powers = range(depth, depth + order + 10)
    terms = [1 / math.factorial(j + 1) if growing else (-1) ** j / (j + 1) for j in powers]
    return tuple(c * math.perm(j, order) for j, c in enumerate(terms))[order:]


def over_shape(
    growing: bool, order: int, numerator: Lane, z: Lane, shape: Lane, out: Any = None, *, depth: int = 0
) -> Lane:
    """Finish a shape derivative of log1p(shape z)/shape, or of expm1(shape z)/shape if growing.

    Each is some numerator over the shape. Its absolute error is about ``eps z / shape**order``, so only
    a small shape needs the series, and the usual case costs one multiplication.
    """
    small, series = abs(shape) < _SMALL_SHAPE[depth][order], (growing, depth, order)
    result = numerator * (1 / shape) if out is None else np.multiply(numerator, 1 / shape, out)
    if not some(small):
        return result
    if out is not None and is_batch(shape) and shape.ndim == 1 and out.ndim == 2:
        which = np.flatnonzero(small)
        part = np.broadcast_to(z, out.shape)[:, which]
        out[:, which] = _near_zero(out[:, which], part, shape[which], *series)
        return out
    if out is not None and np.shape(shape) == out.shape and not is_batch(z):
        out[small] = _near_zero(out[small], z, shape[small], *series)
        return out
    result = _near_zero(result, z, shape, *series)
    if out is None:
        return result
    out[...] = result
    return out


def _near_zero(direct: Lane, z: Lane, shape: Lane, growing: bool, depth: int, order: int) -> Lane:
    u = choose(shape == 0, 0.0, shape * z)
    series = z ** (order + 1 + depth) * polynomial(_shape_series(growing, depth, order), u)
    return choose(abs(u) < 0.02, series, direct)
