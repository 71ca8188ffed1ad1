"""What textbooks say of each family, in mpmath.

A pair of tails is (P(X <= x), P(X > x)), each to full relative precision.
"""

from collections.abc import Callable
from functools import cache
from math import comb, inf, nan
from typing import NamedTuple

import mpmath
import numpy as np
from scipy import stats

mp = mpmath.mp.clone()
mp.dps = 75


log_gamma = cache(mp.loggamma)


def fraction(term):
    """1/(1 + t1/(1 + t2/(1 + ...))), by Lentz's method."""
    value, forward, backward, enough = mp.one, mp.one, mp.zero, mp.mpf(10) ** -60
    for n in range(1, 100_000, 2):
        before = value
        for t in term(n), term(n + 1):
            forward, backward = 1 + t / forward, 1 / (1 + t * backward)
            value *= forward * backward
        if abs(value / before - 1) < enough:
            return 1 / value
    raise ArithmeticError


def gamma_tails(a, x):
    """Continued fractions, since mpmath's own series give up on large shapes."""
    front = mp.exp(a * mp.log(x) - x - log_gamma(a))
    if x < a + 20 + mp.sqrt(a):
        below = front / a * fraction(lambda n: (-a - n // 2 if n % 2 else n // 2) * x / (a + n - 1) / (a + n))
        return below, 1 - below
    above = front / x * fraction(lambda n: (n // 2 + 1 - a if n % 2 else n // 2) / x)
    return 1 - above, above


def log_beta(a, b):
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)


def beta_tails(a, b, x, y):
    if x * (b + 1) > y * (a + 1):
        return beta_tails(b, a, y, x)[::-1]

    def term(n):
        m = n // 2
        return (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) * x / (a + n - 1) / (a + n)

    below = x**a * y**b / mp.exp(log_beta(a, b)) / a * fraction(term)
    return below, 1 - below


def normal_tails(z):
    return mp.ncdf(z), mp.ncdf(-z)


def hazard_tails(cumulative):
    return -mp.expm1(-cumulative), mp.exp(-cumulative)


def student_density(z, df):
    if df == inf:
        return mp.npdf(z)
    return (1 + z**2 / df) ** (-(df + 1) / 2) / mp.sqrt(df) / mp.exp(log_beta(df / 2, mp.mpf(0.5)))


def student_tails(z, df):
    if df == inf or z == 0:
        return normal_tails(z)
    tail = beta_tails(df / 2, mp.mpf(0.5), df / (df + z**2), z**2 / (df + z**2))[0] / 2
    return (tail, 1 - tail) if z < 0 else (1 - tail, tail)


def student_moment(k, df):
    if df <= k:
        return nan if k % 2 or df <= 1 else inf
    return 0 if k % 2 else mp.fprod((j - 1) / (1 - j / df) for j in range(2, k + 1, 2))


def pareto_power(z, shape):
    """(1 + shape z)**(-1/shape)."""
    return mp.exp(-mp.log1p(shape * z) / shape if shape else -z)


def gev_density(z, shape):
    return pareto_power(z, shape) ** (1 + shape) * mp.exp(-pareto_power(z, shape))


def gev_moment(k, shape):
    if k * shape >= 1:
        return inf
    if k == 1 and shape == 0:
        return +mp.euler
    with mp.workdps(75 + 20 * k):
        shape = shape or mp.mpf(10) ** -18
        return sum(comb(k, j) * (-1) ** (k - j) * mp.gamma(1 - j * shape) for j in range(k + 1)) / shape**k


def gev_support(loc, scale, shape):
    end = loc - scale / shape if shape else None
    return (end if shape > 0 else -inf), (end if shape < 0 else inf)


def shifted(k, loc, scale, moment):
    """E (loc + scale Z)**k from the moments of Z."""
    if not mp.isfinite(moment(k)):
        return moment(k)
    return loc**k + sum(comb(k, j) * loc ** (k - j) * scale**j * moment(j) for j in range(1, k + 1))


def from_factorial(k, moment):
    return sum(mp.stirling2(k, j) * moment(j) for j in range(1, k + 1))


def poisson_mass(x, rate):
    return rate**x * mp.exp(-rate - log_gamma(x + 1))


def negative_binomial_mass(x, mean, size):
    if size == inf:
        return poisson_mass(x, mean)
    ways = mp.exp(log_gamma(x + size) - log_gamma(size) - log_gamma(x + 1))
    return ways * (size / (size + mean)) ** size * (mean / (size + mean)) ** x


def negative_binomial_tails(x, mean, size):
    if size == inf:
        return gamma_tails(x + 1, mean)[::-1]
    return beta_tails(size, x + 1, size / (size + mean), mean / (size + mean))


def beta_binomial_mass(x, a, b, n):
    return mp.binomial(n, x) * mp.exp(log_beta(a + x, b + (n - x)) - log_beta(a, b))


@cache
def beta_binomial_masses(a, b, n):
    masses = [beta_binomial_mass(0, a, b, n)]
    for k in range(int(n)):
        masses.append(masses[-1] * (n - k) * (a + k) / (k + 1) / (b + (n - k - 1)))
    return masses


def beta_binomial_tails(x, a, b, n):
    masses = beta_binomial_masses(a, b, n)
    return mp.fsum(masses[: int(x) + 1]), mp.fsum(masses[int(x) + 1 :])


def skew_normal_tails(z, a):
    """Owen's series, with enough digits for all that cancels in it."""
    if abs(a * z) > 40:
        thick = mp.erfc(abs(z) / mp.sqrt(2))
        small = mp.exp(-(z**2) * (1 + a**2) / 2) / (mp.pi * abs(a) * z**2 * (1 + a**2))
        pair = (small, 1 - small) if a * z < 0 else (thick, mp.erf(abs(z) / mp.sqrt(2)))
        return pair if z < 0 else pair[::-1]
    size = z**2 * max(1, a**2) / 2
    with mp.workdps(90 + int(size)):
        masses, mean = [mp.exp(-(z**2) / 2)], z**2 / 2
        for j in range(1, int(4 * size) + 120):
            masses.append(masses[-1] * mean / j)
        total = beyond = mp.zero
        for j in reversed(range(len(masses) - 1)):
            beyond += masses[j + 1]
            total = beyond / (2 * j + 1) - a**2 * total
        owen = (mp.atan(a) - a * total) / mp.pi
        return mp.ncdf(z) - owen, mp.ncdf(-z) + owen


def skew_normal_moment(k, a):
    delta, b = a / mp.sqrt(1 + a**2), mp.sqrt(2 / mp.pi)
    return [1, b * delta, 1, b * delta * (3 - delta**2), 3][k]


def inverse_gaussian_tails(x, m, s):
    below, above = normal_tails(mp.sqrt(s / x) * (x / m - 1))
    second = mp.exp(2 * s / m) * mp.ncdf(-mp.sqrt(s / x) * (x / m + 1))
    return below + second, above - second


def bessel_series(x, coefficient, digits):
    """The sum over k >= 1 of coefficient(k) I_k(x)/I_0(x), by the backward recurrence."""
    ratio = total = mp.zero
    for k in range(int(3 * (x * digits) ** 0.5) + digits, 0, -1):
        ratio = x / (2 * k + x * ratio)
        total = ratio * (coefficient(k) + total)
    return total


def rice_density(b, a):
    return b * mp.exp(-(a**2 + b**2) / 2) * mp.besseli(0, a * b)


def rice_tails(b, a):
    if b < max(a, 1):
        below = rice_density(b, a) / b * bessel_series(a * b, lambda k: (b / a) ** k, 75)
        return below, 1 - below
    above = rice_density(b, a) / b * (1 + bessel_series(a * b, lambda k: (a / b) ** k, 75))
    return 1 - above, above


def von_mises_tails(d, kappa):
    digits = 100 + int(min(kappa * d**2 / 4, 500))
    with mp.workdps(digits):
        half = d / 2 / mp.pi + bessel_series(kappa, lambda k: mp.sin(k * d) / k, digits) / mp.pi
        return 0.5 + half, 0.5 - half


@cache
def von_mises_moment(k, kappa):
    if k % 2:
        return 0
    cuts = [0, min(1, 5 / mp.sqrt(kappa)), mp.pi]
    return mp.quad(lambda d: d**k * mp.exp(kappa * mp.cos(d)), cuts) / mp.pi / mp.besseli(0, kappa)


@cache
def gompertz_moment(k, c, r):
    if k == 1:
        return mp.exp(r / c) * mp.e1(r / c) / c
    with mp.workdps(30):
        return mp.quad(lambda e: mp.log1p(c / r * e) ** k * mp.exp(-e), [0, 1e-9, 1e-4, 1, 9, 99]) / c**k


def signed_gamma_tails(q, y):
    """Of y, which is gamma with the shape 1/q**2 and the mean 1, and falls with x if q is negative."""
    return gamma_tails(q**-2, y * q**-2)[:: 1 if q > 0 else -1]


def unit_gamma_density(q, y):
    a = q**-2
    return a**a * y ** (a - 1) * mp.exp(-a * y - log_gamma(a))


def prentice_variate(x, m, s, q):
    return mp.exp(q * (mp.log(x) - m) / s)


def prentice_in_scipy(m, s, q):
    return stats.gengamma(q**-2, q / s, scale=np.exp(m) * (q * q) ** (s / q))


class Entry(NamedTuple):
    """What is known of a family. Functions take its arguments in order, without any threshold."""

    names: str
    sets: list
    """Values for those names, an ordinary set first. One value more is a threshold."""
    density: Callable
    tails: Callable
    raw_moment: Callable
    scipy: Callable
    support: Callable = lambda *_: (-inf, inf)
    forms: Callable = lambda *_: []
    orders: int = 4


def half_line(*_):
    return 0, inf


def mean_and_sd(frozen):
    return {"mean": frozen.mean(), "sd": frozen.std()}


LOCATION_SCALE = [(1.5, 2), (0, 1e-12), (-3e9, 1e8), (1e6, 0.01)]
TAIL_SHAPES = [0.1, 0, 1e-9, -1e-9, 1e-3, -1e-3, 9e-4, 0.03, -0.06, -0.4, 0.6, 2.5, -1, -1.5]

KIT = {
    "Normal": Entry(
        "mean sd",
        LOCATION_SCALE,
        lambda x, m, s: mp.npdf(x, m, s),
        lambda x, m, s: normal_tails((x - m) / s),
        lambda k, m, s: shifted(k, m, s, lambda j: 0 if j % 2 else mp.fac2(j - 1)),
        stats.norm,
        forms=lambda m, s: [{"mean": m, "var": s**2}, {"mean": m, "precision": s**-2}],
    ),
    "LogNormal": Entry(
        "meanlog sdlog",
        [(0.5, 0.8), (-20, 3), (12, 1e-4), (0, 10), (1, 0.5, -7)],
        lambda x, m, s: mp.npdf(mp.log(x), m, s) / x,
        lambda x, m, s: normal_tails((mp.log(x) - m) / s),
        lambda k, m, s: mp.exp(k * m + (k * s) ** 2 / 2),
        lambda m, s: stats.lognorm(s, scale=np.exp(m)),
        half_line,
        lambda m, s: [mean_and_sd(stats.lognorm(s, scale=np.exp(m)))],
    ),
    "StudentT": Entry(
        "df loc scale",
        [(9.5, 1, 2), (0.3, 0, 1), (1, 0, 1e-9), (2, 5, 1), (3.5, -1e7, 1e6), (1e7, 0, 1), (inf, 1, 2)],
        lambda x, df, m, s: student_density((x - m) / s, df) / s,
        lambda x, df, m, s: student_tails((x - m) / s, df),
        lambda k, df, m, s: shifted(k, m, s, lambda j: student_moment(j, df)),
        stats.t,
        orders=8,
    ),
    "Cauchy": Entry(
        "loc scale",
        LOCATION_SCALE,
        lambda x, m, s: s / mp.pi / (s**2 + (x - m) ** 2),
        lambda x, m, s: (mp.atan2(s, m - x) / mp.pi, mp.atan2(s, x - m) / mp.pi),
        lambda k, m, s: nan,
        stats.cauchy,
    ),
    "Logistic": Entry(
        "loc scale",
        LOCATION_SCALE,
        lambda x, m, s: mp.sech((x - m) / s / 2) ** 2 / (4 * s),
        lambda x, m, s: (1 / (1 + mp.exp((m - x) / s)), 1 / (1 + mp.exp((x - m) / s))),
        lambda k, m, s: shifted(k, m, s, lambda j: mp.pi**j * (2**j - 2) * abs(mp.bernoulli(j))),
        stats.logistic,
    ),
    "Uniform": Entry(
        "low high",
        [(-1, 3), (0, 1e-12), (-1e15, 0), (1e6, 1e6 + 1)],
        lambda x, a, b: 1 / (b - a),
        lambda x, a, b: ((x - a) / (b - a), (b - x) / (b - a)),
        lambda k, a, b: (b ** (k + 1) - a ** (k + 1)) / (k + 1) / (b - a),
        lambda a, b: stats.uniform(a, b - a),
        lambda a, b: (a, b),
    ),
    "Exponential": Entry(
        "rate",
        [(0.7,), (1e-12,), (1e12,), (2, 100)],
        lambda x, r: r * mp.exp(-r * x),
        lambda x, r: hazard_tails(r * x),
        lambda k, r: mp.factorial(k) / r**k,
        lambda r: stats.expon(scale=1 / r),
        half_line,
        lambda r: [{"scale": 1 / r}, {"mean": 1 / r}],
    ),
    "Gamma": Entry(
        "shape rate",
        [(2.5, 0.7), (0.02, 3), (1, 1e-9), (40, 1e9), (1e5, 2), (3, 2, -5)],
        lambda x, a, r: r**a * x ** (a - 1) * mp.exp(-r * x - log_gamma(a)),
        lambda x, a, r: gamma_tails(a, r * x),
        lambda k, a, r: mp.rf(a, k) / r**k,
        lambda a, r: stats.gamma(a, scale=1 / r),
        half_line,
        lambda a, r: [
            {"shape": a, "scale": 1 / r},
            {"shape": a, "mean": a / r},
            mean_and_sd(stats.gamma(a, scale=1 / r)),
        ],
    ),
    "Weibull": Entry(
        "shape scale",
        [(1.7, 3), (0.05, 1), (1, 1e-9), (25, 1e9), (1e4, 2), (2, 5, 40)],
        lambda x, c, s: c / s * (x / s) ** (c - 1) * mp.exp(-((x / s) ** c)),
        lambda x, c, s: hazard_tails((x / s) ** c),
        lambda k, c, s: s**k * mp.gamma(1 + k / c),
        lambda c, s: stats.weibull_min(c, scale=s),
        half_line,
    ),
    "InverseGamma": Entry(
        "shape scale",
        [(5.5, 0.7), (0.05, 3), (1.5, 1e-9), (40, 1e9), (1e5, 2), (3, 2, -5)],
        lambda x, a, s: s**a * x ** (-a - 1) * mp.exp(-s / x - log_gamma(a)),
        lambda x, a, s: gamma_tails(a, s / x)[::-1],
        lambda k, a, s: s**k * mp.rf(a, -k) if k < a else inf,
        lambda a, s: stats.invgamma(a, scale=s),
        half_line,
        lambda a, s: [mean_and_sd(stats.invgamma(a, scale=s))],
    ),
    "LogLogistic": Entry(
        "shape scale",
        [(4.7, 3), (0.2, 1), (1, 1e-9), (2.5, 1), (25, 1e9), (1e4, 2), (2, 5, 40)],
        lambda x, c, s: c / s * (x / s) ** (c - 1) / (1 + (x / s) ** c) ** 2,
        lambda x, c, s: (1 / (1 + (s / x) ** c), 1 / (1 + (x / s) ** c)),
        lambda k, c, s: s**k / mp.sincpi(k / c) if k < c else inf,
        lambda c, s: stats.fisk(c, scale=s),
        half_line,
    ),
    "Pareto": Entry(
        "shape scale",
        [(4.7, 3), (0.2, 1), (1.5, 1e-9), (25, 1e9), (1e4, 2), (3, 5, -4)],
        lambda x, c, s: c / x * (s / x) ** c,
        lambda x, c, s: hazard_tails(c * mp.log(x / s)),
        lambda k, c, s: c * s**k / (c - k) if k < c else inf,
        lambda c, s: stats.pareto(c, scale=s),
        lambda c, s: (s, inf),
    ),
    "BirnbaumSaunders": Entry(
        "shape scale",
        [(0.6, 3), (20, 1), (1, 1e-9), (2.5, 1e9), (1e-4, 2), (0.3, 5, 40)],
        lambda x, c, s: mp.npdf((x - s) / mp.sqrt(x * s) / c) * (x + s) / (2 * c * x * mp.sqrt(x * s)),
        lambda x, c, s: normal_tails((x - s) / mp.sqrt(x * s) / c),
        lambda k, c, s: (
            s**k * (mp.besselk(k + 0.5, c**-2) + mp.besselk(k - 0.5, c**-2)) / mp.besselk(0.5, c**-2) / 2
        ),
        lambda c, s: stats.fatiguelife(c, scale=s),
        half_line,
    ),
    "HalfNormal": Entry(
        "scale",
        [(2,), (1e-9,), (1e9,), (3, -5)],
        lambda x, s: 2 * mp.npdf(x, 0, s),
        lambda x, s: (mp.erf(x / s / mp.sqrt(2)), mp.erfc(x / s / mp.sqrt(2))),
        lambda k, s: (s * mp.sqrt(2)) ** k * mp.gamma(mp.mpf(k + 1) / 2) / mp.sqrt(mp.pi),
        lambda s: stats.halfnorm(scale=s),
        half_line,
    ),
    "Rayleigh": Entry(
        "scale",
        [(2,), (1e-9,), (1e9,), (3, -5)],
        lambda x, s: x / s**2 * mp.exp(-((x / s) ** 2) / 2),
        lambda x, s: hazard_tails((x / s) ** 2 / 2),
        lambda k, s: (s * mp.sqrt(2)) ** k * mp.gamma(1 + mp.mpf(k) / 2),
        lambda s: stats.rayleigh(scale=s),
        half_line,
    ),
    "Laplace": Entry(
        "loc scale",
        LOCATION_SCALE,
        lambda x, m, s: mp.exp(-abs(x - m) / s) / (2 * s),
        lambda x, m, s: hazard_tails(abs(x - m) / s + mp.log(2))[:: 1 if x > m else -1],
        lambda k, m, s: shifted(k, m, s, lambda j: 0 if j % 2 else mp.factorial(j)),
        stats.laplace,
    ),
    "SkewNormal": Entry(
        "loc scale shape",
        [(1, 2, 2.5), (0, 1e-9, -0.4), (-3e9, 1e8, 0.01), (1, 1, -60), (0, 1, 100)],
        lambda x, m, s, a: 2 * mp.npdf(x, m, s) * mp.ncdf(a * (x - m) / s),
        lambda x, m, s, a: skew_normal_tails((x - m) / s, a),
        lambda k, m, s, a: shifted(k, m, s, lambda j: skew_normal_moment(j, a)),
        lambda m, s, a: stats.skewnorm(a, m, s),
    ),
    "InverseGaussian": Entry(
        "mean shape",
        [(2, 5), (1, 1e-3), (1e-9, 1e-9), (1e9, 4e10), (2, 1e4), (3, 2, -5)],
        lambda x, m, s: mp.sqrt(s / (2 * mp.pi * x**3)) * mp.exp(-s * (x / m - 1) ** 2 / (2 * x)),
        inverse_gaussian_tails,
        lambda k, m, s: m**k * mp.besselk(k - 0.5, s / m) / mp.besselk(0.5, s / m),
        lambda m, s: stats.invgauss(m / s, scale=s),
        half_line,
        lambda m, s: [{"mean": m, "sd": (m**3 / s) ** 0.5}],
    ),
    "Gompertz": Entry(
        "shape rate",
        [(0.5, 0.2), (0.09, 1e-5), (1e-9, 3e-9), (2e9, 1e9), (0.01, 1), (0.5, 0.2, 40)],
        lambda x, c, r: r * mp.exp(c * x - r / c * mp.expm1(c * x)),
        lambda x, c, r: hazard_tails(r / c * mp.expm1(c * x)),
        gompertz_moment,
        lambda c, r: stats.gompertz(r / c, scale=1 / c),
        half_line,
    ),
    "Rice": Entry(
        "nu sigma",
        [(3, 2), (0.1, 1), (6e-9, 1e-9), (4e10, 1e9), (2, 1, -5)],
        lambda x, v, s: rice_density(x / s, v / s) / s,
        lambda x, v, s: rice_tails(x / s, v / s),
        lambda k, v, s: (
            (2 * s**2) ** (k / 2) * mp.gamma(1 + k / 2) * mp.hyp1f1(-k / 2, 1, -((v / s) ** 2) / 2)
        ),
        lambda v, s: stats.rice(v / s, scale=s),
        half_line,
    ),
    "VonMises": Entry(
        "mean kappa",
        [(0.5, 2), (-3, 0.05), (6, 45)],
        lambda x, m, k: mp.exp(k * mp.cos(x - m)) / (2 * mp.pi * mp.besseli(0, k)),
        lambda x, m, k: von_mises_tails(x - m, k),
        lambda n, m, k: shifted(n, m, 1, lambda j: von_mises_moment(j, k)),
        lambda m, k: stats.vonmises_line(k, m),
        lambda m, k: (m - mp.pi, m + mp.pi),
    ),
    "Burr": Entry(
        "c k scale",
        [(3, 2, 5), (0.3, 0.5, 1), (1, 6, 1e-9), (25, 0.3, 1e9), (2, 1e6, 1), (3, 2, 5, 40)],
        lambda x, c, k, s: c * k / s * (x / s) ** (c - 1) * (1 + (x / s) ** c) ** (-k - 1),
        lambda x, c, k, s: hazard_tails(k * mp.log1p((x / s) ** c)),
        lambda r, c, k, s: s**r * k * mp.beta(k - r / c, 1 + r / c) if r < c * k else inf,
        lambda c, k, s: stats.burr12(c, k, scale=s),
        half_line,
    ),
    "GeneralizedGamma": Entry(
        "mu sigma q",
        [
            (1, 0.5, 0.7),
            (-20, 1.5, 2),
            (20, 0.1, -1.2),
            (0, 0.8, -0.9),
            (1, 0.1, 0.02),
            (0, 0.1, 6),
            (1, 1, 1, -5),
        ],
        lambda x, *p: unit_gamma_density(p[2], y := prentice_variate(x, *p)) * y * abs(p[2]) / p[1] / x,
        lambda x, *p: signed_gamma_tails(p[2], prentice_variate(x, *p)),
        lambda k, m, s, q: (
            mp.exp(k * m) * (q * q) ** (k * s / q) * mp.rf(q**-2, k * s / q) if k * s * q > -1 else inf
        ),
        prentice_in_scipy,
        half_line,
    ),
    "PearsonIII": Entry(
        "mean sd skew",
        [(7, 2, 0.8), (0, 1e-9, -0.5), (-3e9, 1e8, 0.03), (1, 1, -0.009), (0, 1, 1.3)],
        lambda x, m, s, g: unit_gamma_density(g / 2, 1 + g * (x - m) / s / 2) * abs(g) / s / 2,
        lambda x, m, s, g: signed_gamma_tails(g / 2, 1 + g * (x - m) / s / 2),
        lambda k, m, s, g: shifted(k, m, s, lambda j: [1, 0, 1, g, 3 + 1.5 * g**2][j]),
        lambda m, s, g: stats.pearson3(g, m, s),
        lambda m, s, g: gev_support(m, s, g / 2),
    ),
    "GumbelMin": Entry(
        "loc scale",
        LOCATION_SCALE,
        lambda x, m, s: gev_density((m - x) / s, 0) / s,
        lambda x, m, s: hazard_tails(mp.exp((x - m) / s)),
        lambda k, m, s: shifted(k, m, -s, lambda j: gev_moment(j, 0)),
        stats.gumbel_l,
    ),
    "Gumbel": Entry(
        "loc scale",
        LOCATION_SCALE,
        lambda x, m, s: gev_density((x - m) / s, 0) / s,
        lambda x, m, s: hazard_tails(mp.exp((m - x) / s))[::-1],
        lambda k, m, s: shifted(k, m, s, lambda j: gev_moment(j, 0)),
        stats.gumbel_r,
    ),
    "GEV": Entry(
        "loc scale shape",
        [*((1, 2, shape) for shape in TAIL_SHAPES), (0, 1e-9, 0.2), (5e9, 1e8, -0.2)],
        lambda x, m, s, c: gev_density((x - m) / s, c) / s,
        lambda x, m, s, c: hazard_tails(pareto_power((x - m) / s, c))[::-1],
        lambda k, m, s, c: shifted(k, m, s, lambda j: gev_moment(j, c)),
        lambda m, s, c: stats.genextreme(-c, m, s),
        gev_support,
        orders=6,
    ),
    "GPD": Entry(
        "scale shape",
        [*((2, shape) for shape in TAIL_SHAPES), (1e-9, 0.2), (1e9, -0.2), (6, 0.2, 30)],
        lambda x, s, c: pareto_power(x / s, c) ** (1 + c) / s,
        lambda x, s, c: hazard_tails(mp.log1p(c * x / s) / c if c else x / s),
        lambda k, s, c: mp.fprod(j * s / (1 - j * c) for j in range(1, k + 1)) if k * c < 1 else inf,
        lambda s, c: stats.genpareto(c, scale=s),
        lambda s, c: (0, -s / c if c < 0 else inf),
    ),
    "Beta": Entry(
        "a b",
        [(2, 3.5), (0.05, 0.4), (1, 1), (1, 4), (3, 1), (3, 0.5), (0.5, 1e6), (2e4, 5e4), (1e5, 2)],
        lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / mp.exp(log_beta(a, b)),
        lambda x, a, b: beta_tails(a, b, x, 1 - x),
        lambda k, a, b: mp.rf(a, k) / mp.rf(a + b, k),
        stats.beta,
        lambda a, b: (0, 1),
        lambda a, b: [mean_and_sd(stats.beta(a, b))],
    ),
    "Bernoulli": Entry(
        "p",
        [(0.3,), (0.5,), (1e-12,), (1 - 1e-12,)],
        lambda x, p: p if x else 1 - p,
        lambda x, p: (1 - p, p),
        lambda k, p: p,
        stats.bernoulli,
        lambda p: (0, 1),
    ),
    "Binomial": Entry(
        "p trials",
        [(0.3, 12), (0.5, 1), (1e-10, 50), (1 - 1e-10, 50), (0.4, 10**5), (2e-9, 10**9)],
        lambda x, p, n: mp.binomial(n, x) * p**x * (1 - p) ** (n - x),
        lambda x, p, n: beta_tails(n - x, x + 1, 1 - p, p),
        lambda k, p, n: from_factorial(k, lambda j: mp.ff(n, j) * p**j),
        lambda p, n: stats.binom(n, p),
        lambda p, n: (0, n),
    ),
    "BetaBinomial": Entry(
        "a b trials",
        [
            (2, 3.5, 12),
            (0.05, 0.4, 30),
            (1, 1, 7),
            (3, 0.5, 200),
            (0.5, 1e4, 50),
            (2e5, 5e5, 40),
            (300, 90, 3000),
        ],
        beta_binomial_mass,
        beta_binomial_tails,
        lambda k, a, b, n: from_factorial(k, lambda j: mp.ff(n, j) * mp.rf(a, j) / mp.rf(a + b, j)),
        lambda a, b, n: stats.betabinom(n, a, b),
        lambda a, b, n: (0, n),
    ),
    "Geometric": Entry(
        "p",
        [(0.3,), (0.5,), (1e-9,), (1 - 1e-9,)],
        lambda x, p: p * (1 - p) ** x,
        lambda x, p: hazard_tails(-(x + 1) * mp.log1p(-p)),
        lambda k, p: from_factorial(k, lambda j: mp.factorial(j) * (1 / p - 1) ** j),
        lambda p: stats.geom(p, loc=-1),
        half_line,
    ),
    "Poisson": Entry(
        "rate",
        [(3.5,), (1e-10,), (1,), (800,), (1e6,)],
        poisson_mass,
        lambda x, r: gamma_tails(x + 1, r)[::-1],
        lambda k, r: from_factorial(k, lambda j: r**j),
        stats.poisson,
        half_line,
    ),
    "NegativeBinomial": Entry(
        "mean size",
        [(4, 2.5), (3, 0.01), (0.02, 1), (1e6, 3), (2000, 500), (6, 1e9), (6.5, inf)],
        negative_binomial_mass,
        negative_binomial_tails,
        lambda k, m, r: from_factorial(k, lambda j: m**j * mp.fprod(1 + i / r for i in range(j))),
        lambda m, r: stats.poisson(m) if r == inf else stats.nbinom(r, r / (r + m)),
        half_line,
    ),
}
