"""Logarithms of tails that no library gives to full relative precision, and moments with no closed form.

Each function finds the tail that is away from the mode, as a sum of positive terms, and takes the other as
its complement. Arguments broadcast.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from .incomplete import elementwise, fill, log_gamma_tail
from .lanes import Array, Lane
from .special import log1mexp, polynomial

_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2
_DEPTH = 44.0
"""An integral ends where its integrand has fallen by this many powers of e."""


@cache
def _legendre(count: int) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes[:, None] + 1) / 2, weights / 2


def _integral(function: Callable[[Array], Array], width: Array, count: int = 40) -> Lane:
    """From 0 to each width. The function takes ``(count, m)``."""
    nodes, weights = _legendre(count)
    return width * np.einsum("k,km->m", weights, function(nodes * width))


def _either(tail: Array, wanted: Lane) -> Array:
    return np.where(wanted, tail, log1mexp(tail))


def _mills(z: Array) -> Lane:
    """The normal tail beyond z, over the density there."""
    from scipy.special import erfcx

    return np.sqrt(np.pi / 2) * erfcx(z * np.sqrt(0.5))


def _mills_descent(z: Array) -> Array:
    """1 - z `_mills`(z), which is minus its slope."""
    rest = np.zeros_like(z)
    for k in range(30, 0, -1):
        rest = k / (z + rest)
    return np.where(z > 6, rest / (z + rest), 1 - z * _mills(z))


@elementwise
def log_inverse_gaussian_tail(x: Array, mean: Array, shape: Array, upper: Array) -> Array:
    root = np.sqrt(shape) / np.sqrt(x)
    a = root * ((x - mean) / mean)
    # With a small shape nearly all the mass is below the mean, and the median is where a is about -0.7.
    right = a > -0.4
    tail = _mills(np.where(right, a, -a)) + np.where(right, -1, 1) * _mills(a + 2 * root)
    narrow = right & (root < 0.01 * np.maximum(a, 1))
    tail = np.log(tail)

    def close(a: Array, root: Array) -> Lane:
        return np.log(_integral(lambda u: _mills_descent(a + u), 2 * root, 4))

    fill(tail, narrow, close, a, root)
    return _either(np.where(np.isinf(a), -np.inf, tail - a * a / 2 - _LOG_ROOT_TWO_PI), right == upper)


@elementwise
def log_skew_normal_lower(z: Array, shape: Array) -> Array:
    from scipy.special import erf, log_ndtr

    size = np.abs(z)
    thin, both = _log_thin_tail(size, np.abs(shape)), np.log(2) + log_ndtr(-size)
    thick = np.where(both > -np.inf, both + np.log1p(-np.exp(thin - both) * (thin < both)), both)
    # Where the thick tail is nearly all the mass, what is left is the thin tail and the middle.
    rest = np.log(erf(size * np.sqrt(0.5)) + np.exp(thin))
    on_thin_side = (z < 0) == (shape > 0)
    beyond = np.where(on_thin_side, thin, np.where(thick > -0.5, log1mexp(rest), thick))
    within = np.where(on_thin_side | (thick <= -0.5), log1mexp(beyond), rest)
    return np.where(z < 0, beyond, within)


def _log_thin_tail(h: Array, a: Array) -> Array:
    """The integral from a of exp(-h**2 (1 + t**2)/2) / (pi (1 + t**2)): a complement of Owen's T."""
    from scipy.special import erf, ndtr, owens_t

    def gentle(h: Array, a: Array) -> Lane:
        part = _integral(lambda t: np.exp(-((h * t) ** 2) / 2) / (1 + t * t), a, 16)
        return np.log(_mills(h) / np.sqrt(2 * np.pi) - part / np.pi) - h * h / 2

    def steep(h: Array, a: Array) -> Lane:
        return np.log(2 * owens_t(a * h, 1 / a) - erf(h * np.sqrt(0.5)) * ndtr(-a * h))

    def far(h: Array, a: Array) -> Lane:
        s = a * h
        width = 2 * _DEPTH / (s + np.hypot(s, np.sqrt(2 * _DEPTH)))
        part = _integral(lambda u: np.exp(-u * (s + u / 2)) / (1 + (a + u / h) ** 2), width)
        return np.where(s < 1e150, np.log(part) - np.log(np.pi * h), 0.0) - (h * h + s * s) / 2

    tail, near = np.full(h.shape, np.nan), a * h < 2
    fill(tail, near & (a <= 1), gentle, h, a)
    fill(tail, near & (a > 1), steep, h, a)
    fill(tail, ~near, far, h, a)
    return tail


@elementwise
def log_rice_tail(a: Array, b: Array, upper: Array) -> Array:
    """For a sigma of 1, a nu of a, and the value b. The upper tail is Marcum's Q."""
    from scipy.special import i0e

    right = b > np.hypot(a, 1.2)
    way = np.where(right, 1.0, -1.0)
    gap = way * (b - a)
    width = 2 * _DEPTH / (gap + np.hypot(gap, np.sqrt(2 * _DEPTH)))
    width = np.where(right, width, np.minimum(width, b))

    def density(u: Array) -> Lane:
        t = b + way * u
        return t / b * i0e(a * t) * np.exp(-u * (gap + u / 2))

    tail = np.log(_integral(density, width)) + np.log(b) - gap * gap / 2
    return _either(np.where((gap > 1e150) | (b == 0), -np.inf, tail), right == upper)


@elementwise
def log_von_mises_lower(kappa: Array, angle: Array) -> Array:
    """For an angle from the mean, between -pi and pi."""
    from scipy.special import i0e

    d = np.minimum(np.abs(angle), np.pi)
    depth = np.sin(d / 2) ** 2
    width = 2 * np.arcsin(np.sqrt(np.minimum(depth + _DEPTH / 2 / kappa, 1))) - d
    width = np.maximum(width, np.minimum(_DEPTH / kappa, np.pi - d))
    part = _integral(lambda u: np.exp(-2 * kappa * np.sin(d + u / 2) * np.sin(u / 2)), width)
    tail = np.log(part / (2 * np.pi * i0e(kappa))) - 2 * kappa * depth
    return _either(np.minimum(tail, np.log(0.5)), angle < 0)


@elementwise
def log_prentice_lower(q: Array, w: Array) -> Array:
    """Of w = log(G q**2)/q, where G is gamma with the shape 1/q**2. At q = 0 it is normal."""
    from scipy.special import gammaln

    def by_gamma(q: Array, w: Array) -> Lane:
        shape = q**-2.0
        logs = np.log(shape) + q * w
        tiny = _either(shape * logs - gammaln(shape + 1), q > 0)
        return np.where(logs < -600, tiny, log_gamma_tail(shape, shape * np.exp(q * w), q < 0))

    tail, near = np.full(q.shape, np.nan), (q == 0) | ((np.abs(q) < 0.005) & (np.abs(q * w) < 0.05))
    fill(tail, near, _nearly_normal, q, w)
    fill(tail, ~near, by_gamma, q, w)
    return tail


def _nearly_normal(q: Array, w: Array) -> Array:
    """Two terms of the uniform expansion of the incomplete gamma function (Temme, 1979)."""
    factorials = np.cumprod(np.arange(2.0, 11))
    z = w * np.sqrt(2 * polynomial((1 / factorials).tolist(), np.where(q == 0, 0.0, q * w)))
    eta = np.where(q == 0, 0.0, q * z)
    first = polynomial((-1 / 3, 1 / 12, -2 / 135, 1 / 864, 1 / 2835, -139 / 777600, 1 / 25515), eta)
    correction = q * (first + q * q * polynomial((-1 / 540, -1 / 288, 1 / 378), eta))
    tail = np.log(_mills(np.abs(z)) + np.where(z < 0, -correction, correction))
    return _either(tail - z * z / 2 - _LOG_ROOT_TWO_PI, z < 0)


def _moment(values: Array, weights: Array, order: Array) -> Lane:
    """The mean for an order of 1, else a central moment, of weighted nodes ``(count, m)``."""
    weights = weights / weights.sum(axis=0)
    mean = (weights * values).sum(axis=0)
    return np.where(order == 1, mean, (weights * (values - mean) ** order).sum(axis=0))


@elementwise
def rice_moment(a: Array, order: Array) -> Lane:
    """Of the value less nu, for a sigma of 1."""
    from scipy.special import i0e

    (nodes, weights), first = _legendre(96), np.maximum(-a, -13.0)
    d = first + nodes * (13 - first)
    return _moment(d, weights[:, None] * (a + d) * i0e(a * (a + d)) * np.exp(-d * d / 2), order)


@elementwise
def von_mises_moment(kappa: Array, order: Array) -> Lane:
    nodes, weights = _legendre(96)
    d = (2 * nodes - 1) * np.minimum(np.pi, 14 / np.sqrt(kappa))
    return _moment(d, weights[:, None] * np.exp(-2 * kappa * np.sin(d / 2) ** 2), order)


@elementwise
def gompertz_moment(shape: Array, order: Array) -> Lane:
    """For a rate of 1, where the value is log1p(shape E)/shape for an exponential E."""
    exponential = np.exp(np.arange(-45, 4.6, 0.25))[:, None]
    values = np.where(shape > 0, np.log1p(shape * exponential) / shape, exponential)
    return _moment(values, exponential * np.exp(-exponential), order)
