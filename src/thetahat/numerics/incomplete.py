"""Logs of the incomplete gamma and beta functions, the tails built on them, and their inverses.

Each function computes the tail on the near side of the mean and takes the other as its complement. SciPy
serves the centre. Continued fractions serve the far tails, where SciPy underflows or, for large shapes, loses
digits. Arguments broadcast, and invalid ones give NaN.
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thetahat.numerics.roots import Floats, first_crossing
from thetahat.numerics.table import Table

_LOG_HALF = -np.log(2.0)
_TINY = 1e-250  # SciPy's intermediate terms underflow somewhat before its results do
_PIECE = 8192  # values at a time, as a quadrature needs dozens of times their memory
_LARGE_SHAPE = 30
_FAR = 4  # standard deviations beyond which the continued fractions take only a few dozen terms
_LIMITING = 1e-20  # a departure from the normal or the Poisson that rounding hides in either tail


def elementwise(function: Callable[..., Floats]) -> Callable[..., Floats]:
    """Let a function of flat float arrays of one length take arguments that broadcast."""

    @wraps(function)
    def broadcasting(*args: ArrayLike, **kwargs: ArrayLike) -> Floats:
        arrays = np.broadcast_arrays(*(np.asarray(arg, float) for arg in (*args, *kwargs.values())))
        flat = [array.ravel() for array in arrays]
        results = []
        for first in range(0, max(len(flat[0]), 1), _PIECE):
            piece = [array[first : first + _PIECE] for array in flat]
            results.append(
                function(*piece[: len(args)], **dict(zip(kwargs, piece[len(args) :], strict=True)))
            )
        return (np.concatenate(results) if results[1:] else results[0]).reshape(arrays[0].shape)[()]

    return broadcasting


def log_gamma_lower(a: ArrayLike, x: ArrayLike) -> Floats:
    """log P(a, x), the regularised lower incomplete gamma function."""
    return log_gamma_tail(a, x, False)


def log_gamma_upper(a: ArrayLike, x: ArrayLike) -> Floats:
    """log Q(a, x), the regularised upper incomplete gamma function."""
    return log_gamma_tail(a, x, True)


@elementwise
def log_gamma_tail(a: Floats, x: Floats, upper: Floats) -> Floats:
    from scipy import special

    valid = (a > 0) & (a < np.inf) & (x >= 0)
    right = x > a
    tail = np.where(valid, 0.0, np.nan)
    central = valid & ((a < _LARGE_SHAPE) | (np.abs(x - a) < _FAR * np.sqrt(a)))
    # Below 1.1 gammaincc is ten times slower than gammainc, so it is kept for where the complement is small.
    fill(tail, central & right & (x <= 1.1), lambda *args: 1 - special.gammainc(*args), a, x)
    fill(tail, central & right & (tail < 0.01), special.gammaincc, a, x)
    fill(tail, central & ~right, special.gammainc, a, x)
    far = (tail < _TINY) & (x > 0) & (x < np.inf)
    tail = np.log(tail)
    fill(tail, far & right, _far_gamma_upper, a, x)
    fill(tail, far & ~right, _far_gamma_lower, a, x)
    return np.where(right == upper, tail, _log_complement(tail))


def _far_gamma_lower(a: Floats, x: Floats) -> Floats:
    return _log_gamma_kernel(a, x) - _log_fraction(a - x, lambda n: (n * x, a - x + n))


def _far_gamma_upper(a: Floats, x: Floats) -> Floats:
    return _log_gamma_kernel(a, x) - _log_fraction(x - a + 1, lambda n: (n * (a - n), x - a + 2 * n + 1))


@elementwise
def log_beta_lower(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    """log I_x(a, b), given also y = 1 - x. The upper tail is ``log_beta_lower(b, a, y, x)``."""
    from scipy import special

    valid = (a > 0) & (b > 0) & (a + b < np.inf) & (x >= 0) & (y >= 0)
    right = a * y < b * x
    a, b, x, y = (np.where(right, *pair) for pair in ((b, a), (a, b), (y, x), (x, y)))
    # For whole shapes SciPy raises a rounded 1 - x to the larger, so the smaller moves off the integers.
    whole = (np.maximum(a, b) > 1000) & (a == np.floor(a)) & (b == np.floor(b))
    if whole.any():
        a, b = (np.where(whole & (shape < 40), np.nextafter(shape, np.inf), shape) for shape in (a, b))
    tail = np.where(valid, 0.0, np.nan)
    central = valid & ((a < _LARGE_SHAPE) | (a * y - b * x < _FAR * np.sqrt((a + b) * x * y + y)))
    # Rounding in x is magnified by a, and by the nearness of x to 1; y has no such trouble.
    by_x = (x <= y) | ((a < _LARGE_SHAPE) & (y > 0.01))
    fill(tail, central & by_x, special.betainc, a, b, x)
    # betaincc is ten times slower than betainc, so it is kept for where the complement would lose digits.
    fill(tail, central & ~by_x, lambda *args: 1 - special.betainc(*args), b, a, y)
    fill(tail, central & ~by_x & (tail < 0.03), special.betaincc, b, a, y)
    far = (tail < _TINY) & (x > 0)
    tail = np.log(tail)
    fill(tail, far, _far_beta_lower, a, b, x, y)
    return np.where(right, _log_complement(tail), tail)


def _far_beta_lower(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    """The even part of the usual fraction, arranged so that nothing cancels when a is huge and x near 1."""
    gap = a * y - b * x + 1

    def terms(n: int) -> tuple[Floats, Floats]:
        odd = a + (2 * n - 1)
        shared = n * (b - n) * x
        numerator = (a + (n - 1)) / odd * ((a + b + (n - 1)) / odd) * shared * x
        return numerator, n + shared / odd + (a + n) / (odd + 2) * (gap + n * (1 + y))

    return _log_beta_kernel(a, b, x, y) - _log_fraction(a / (a + 1) * gap, terms)


@elementwise
def log_student_lower(k: Floats, z: Floats) -> Floats:
    """The log cdf of Student's t with 1/k degrees of freedom; k = 0 is the normal."""
    from scipy import special

    result = np.full(z.shape, np.nan)
    normal = (k == 0) | ((k > 0) & (k * (1 + z * z) < _LIMITING))
    fill(result, normal, special.log_ndtr, z)
    fill(result, ~normal & (k > 0), _log_student_lower, k, z)
    return result


def _log_student_lower(k: Floats, z: Floats) -> Floats:
    # Beyond the cap the tail is a pure power, which is carried on in logs because z**2 may overflow.
    cap = 1e20 / np.sqrt(k)
    odds = (np.minimum(np.abs(z), cap) * np.sqrt(k)) ** 2
    tail = _LOG_HALF + log_beta_lower(0.5 / k, 0.5, 1 / (1 + odds), odds / (1 + odds))
    tail -= np.log(np.maximum(np.abs(z) / cap, 1)) / k
    return np.where(z > 0, _log_complement(tail), tail)


@elementwise
def log_negative_binomial_tail(k: Floats, mean: Floats, count: Floats, upper: Floats) -> Floats:
    """log P(X <= count), or log P(X > count) if `upper`, for size 1/k; k = 0 is the Poisson."""
    valid = (k >= 0) & (k < np.inf) & (mean >= 0)
    result = np.where(valid & ~np.isnan(count), np.where((count < 0) == upper, 0.0, -np.inf), np.nan)
    inside = valid & (count >= 0) & (count < np.inf)
    poisson = (k == 0) | (k * (1 + mean + count) < _LIMITING)
    shape, odds = np.floor(count) + 1, k * mean
    fill(result, inside & poisson, log_gamma_tail, shape, mean, 1 - upper)
    fill(result, inside & ~poisson, _log_beta_tail, 1 / k, shape, 1 / (1 + odds), 1 / (1 + 1 / odds), upper)
    return result


def _log_beta_tail(a: Floats, b: Floats, x: Floats, y: Floats, upper: NDArray[Any]) -> Floats:
    return log_beta_lower(*(np.where(upper, *pair) for pair in ((b, a), (a, b), (y, x), (x, y))))


@elementwise
def gamma_quantile(a: Floats, log_below: Floats, log_above: Floats) -> Floats:
    """The x with log P(a, x) = `log_below` and log Q(a, x) = `log_above`."""
    from scipy import special

    upper, target = log_above < log_below, np.minimum(log_below, log_above)
    guess = np.empty(a.shape)
    fill(guess, upper, special.gammainccinv, a, np.exp(target))
    fill(guess, ~upper, special.gammaincinv, a, np.exp(target))
    log_slope = _log_gamma_kernel(a, guess)
    return _invert(lambda x, up, a: log_gamma_tail(a, x, up), guess, log_slope, target, upper, np.inf, a)


@lru_cache(maxsize=32)
def _log_gamma_quantiles(log_below: float, log_above: float) -> Table:
    return Table(lambda t: np.log(gamma_quantile(np.exp(t), log_below, log_above)), 6.0, 256, 7, 1e-12)


def log_gamma_quantile(a: Floats, log_below: Floats, log_above: Floats) -> Floats:
    """One quantile for many shapes, as groups and replicates need, comes from a table."""
    if np.size(a) < 200 or np.ndim(log_below) or np.ndim(log_above):
        return np.log(gamma_quantile(a, log_below, log_above))
    return _log_gamma_quantiles(float(log_below), float(log_above))(np.log(a).ravel()).reshape(a.shape)


@elementwise
def beta_quantile(a: Floats, b: Floats, log_below: Floats, log_above: Floats) -> Floats:
    """The x with log I_x(a, b) = `log_below` and log(1 - I_x(a, b)) = `log_above`."""
    from scipy import special

    upper, target = log_above < log_below, np.minimum(log_below, log_above)
    guess = np.full(a.shape, np.nan)
    usual = target > -50  # further out, SciPy's iteration may fail with a warning
    fill(guess, usual & upper, special.betainccinv, a, b, np.exp(target))
    fill(guess, usual & ~upper, special.betaincinv, a, b, np.exp(target))
    log_slope = _log_beta_kernel(a, b, guess, 1 - guess) - np.log1p(-guess)
    return _invert(
        lambda x, up, a, b: _log_beta_tail(a, b, x, 1 - x, up), guess, log_slope, target, upper, 1, a, b
    )


def beta_logit_quantile(a: Floats, b: Floats, log_below: Floats, log_above: Floats) -> Floats:
    """log(x / (1 - x)) for the x of `beta_quantile`, which keeps its digits near 1 too."""
    high = log_below > log_beta_lower(a, b, 0.5, 0.5)
    first, second = np.where(high, b, a), np.where(high, a, b)
    near = beta_quantile(
        first, second, np.where(high, log_above, log_below), np.where(high, log_below, log_above)
    )
    logit: Floats = np.where(high, -1.0, 1.0) * (np.log(near) - np.log1p(-near))
    return logit


@elementwise
def student_quantile(k: Floats, log_below: Floats, log_above: Floats) -> Floats:
    """The quantile of Student's t with 1/k degrees of freedom; k = 0 is the normal."""
    from scipy import special

    target = np.minimum(log_below, log_above)
    size = np.where(k == 0, np.abs(special.ndtri_exp(target)), np.nan)

    def student(k: Floats, target: Floats) -> Floats:
        guess = np.abs(special.stdtrit(1 / k, np.exp(target)))
        odds = k * guess**2
        log_slope = _log_beta_kernel(0.5 / k, np.full_like(k, 0.5), 1 / (1 + odds), odds / (1 + odds))
        upper = np.ones(k.shape, bool)
        return _invert(lambda z, _, k: log_student_lower(k, -z), guess, log_slope, target, upper, np.inf, k)

    fill(size, k > 0, student, k, target)
    return np.where(log_below < log_above, -size, size)


def _invert(
    log_tail: Callable[..., Floats],
    guess: Floats,
    log_slope: Floats,
    target: Floats,
    upper: NDArray[np.bool_],
    end: float,
    *shapes: Floats,
) -> Floats:
    """Solve ``log_tail(x, upper, *shapes) = target`` on [0, end]; `log_slope` is log(x f(x)) at the guess.

    One Newton step finishes a good guess, and a bracketing search replaces a poor one.
    """

    def excess(x: Floats, target: Floats, upper: NDArray[np.bool_], *shapes: Floats) -> Floats:
        return np.where(upper, -1, 1) * (log_tail(x, upper, *shapes) - target)

    def search(guess: Floats, *args: Floats) -> Floats:
        return first_crossing(excess, 0, end, args, discrete=False, guess=np.where(guess > 0, guess, np.nan))

    miss = excess(guess, target, upper, *shapes)
    step = miss * np.exp(target - log_slope)
    x = guess - guess * step
    at_end = target == -np.inf
    fill(x, ~at_end & ~(np.abs(miss) + np.abs(step) < 1e-8), search, guess, target, upper, *shapes)
    fill(x, at_end, lambda up, *s: np.where(up, end, 0) + 0 * log_tail(0.5, up, *s), upper, *shapes)
    return x


def fill(out: Floats, where: NDArray[np.bool_], function: Callable[..., Any], *args: NDArray[Any]) -> None:
    if where.any():
        out[where] = function(*(arg[where] for arg in args))


def _log_complement(log_p: Floats) -> Floats:
    return np.where(log_p > _LOG_HALF, np.log(-np.expm1(log_p)), np.log1p(-np.exp(log_p)))


def _log_fraction(first: Floats, terms: Callable[[int], tuple[Floats, Floats]]) -> Floats:
    """log(first + a1 / (b1 + a2 / (b2 + ...))) by Lentz's method, where ``terms(n)`` is (an, bn)."""
    value, forward, backward = first, first, np.zeros_like(first)
    going = np.ones(first.shape, bool)
    for n in range(1, 500):
        numerator, denominator = terms(n)
        forward, backward = denominator + numerator / forward, 1 / (denominator + numerator * backward)
        value = np.where(going, value * (forward * backward), value)
        going &= np.abs(forward * backward - 1) > 5e-16
        if not going.any():
            break
    return np.where(going, np.nan, np.log(value))


def _log_gamma_kernel(a: Floats, x: Floats) -> Floats:
    """log(x**a exp(-x) / gamma(a))."""
    return _log_peak(a) - _deviance(a, x - a, x, a)


def _log_beta_kernel(a: Floats, b: Floats, x: Floats, y: Floats) -> Floats:
    """log(x**a y**b / B(a, b))."""
    total, gap = a + b, b * x - a * y
    deviance = _deviance(a, gap, x, a / total) + _deviance(b, -gap, y, b / total)
    return _log_peak(a) + _log_peak(b) - _log_peak(total) - deviance


def _log_peak(a: Floats) -> Floats:
    """log(a**a exp(-a) / gamma(a)), by Stirling's series where the terms would cancel."""
    from scipy import special

    series = np.polyval([-691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12], a**-2.0) / a
    return np.where(a < 12, a * np.log(a) - a - special.gammaln(a), np.log(a / (2 * np.pi)) / 2 - series)


def _deviance(a: Floats, gap: Floats, x: Floats, mean: Floats) -> Floats:
    """gap - a log(x / mean), where x / mean = 1 + gap / a, without cancellation near the mean."""
    v = gap / (2 * a + gap)
    near = gap * v - 2 * a * v**3 * np.polyval(1 / np.arange(37.0, 2, -2), v * v)
    log_ratio = np.log(x / mean)
    log_ratio = np.where(np.abs(log_ratio) < 700, log_ratio, np.log(x) - np.log(mean))
    return np.where(np.abs(v) < 1 / 3, near, gap - a * log_ratio)
