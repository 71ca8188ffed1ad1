"""One conformance kit for every family, against textbook formulas in mpmath and against scipy."""

from collections.abc import Callable
from functools import cache, cached_property
from itertools import product
from math import comb, inf, nan
from typing import NamedTuple

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import thetahat as th
from thetahat.models.families import FAMILIES
from thetahat.models.functions import OF_A_PROBABILITY, OF_A_VALUE, Functions
from thetahat.models.slots import Threshold, Trials
from thetahat.symbolic.derivatives import jet
from thetahat.symbolic.primitive import symbol
from thetahat.symbolic.source import compile_values

mp = mpmath.mp.clone()
mp.dps = 75
EPS, TINY = np.finfo(float).eps, np.finfo(float).tiny
STEP = mp.mpf(10) ** -18
TAILS = (1e-200, 1e-30, 1e-8, 0.01, 0.3, 0.5)


# Textbook formulas. A pair of tails is (P(X <= x), P(X > x)), each to full relative precision.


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


class Case:
    """A family at one set of values. Its truths take x and any other values of the arguments."""

    def __init__(self, family, values):
        self.family, self.entry = family, KIT[family]
        self.names = self.entry.names.split()
        self.has_threshold = len(values) > len(self.names)
        self.arguments = dict(zip([*self.names, "loc"], values, strict=False))
        self.values = tuple(map(mp.mpf, values))
        self.model = getattr(th, family)(**self.arguments)
        self.discrete = self.model.discrete
        self.lower, self.upper = self.support(self.values)
        self.origin = abs(self.arguments.get("loc", 0))

    def __repr__(self):
        return repr(self.model).replace(" ", "")

    def split(self, values):
        values = values or self.values
        return (values[-1], values[:-1]) if self.has_threshold else (mp.zero, values)

    def support(self, values):
        origin, rest = self.split(values)
        return [origin + end for end in self.entry.support(*rest)]

    def logpdf(self, x, values=None):
        origin, rest = self.split(values)
        return mp.log(self.entry.density(mp.mpf(x) - origin, *rest))

    def log_tails(self, x, values=None):
        return _log_tails(self, mp.mpf(x), values or self.values)

    def logcdf(self, x, values=None):
        return self.log_tails(x, values)[0]

    def logsf(self, x, values=None):
        return self.log_tails(x, values)[1]

    def log_between(self, low, high, values=None):
        (a, b), (c, d) = self.log_tails(low, values), self.log_tails(high, values)
        return mp.log(mp.exp(c) - mp.exp(a) if c < b else mp.exp(b) - mp.exp(d))

    def mean(self, values=None):
        origin, rest = self.split(values)
        return origin + self.entry.raw_moment(1, *rest)

    def central_moment(self, order):
        rest = self.split(None)[1]
        return shifted(order, -self.entry.raw_moment(1, *rest), 1, lambda k: self.entry.raw_moment(k, *rest))

    def rounding(self, x):
        """How far rounding may move x on its way into a formula."""
        return 0 if self.discrete else 8 * EPS * (abs(x) + self.origin)

    def inside(self, x):
        if self.discrete:
            return self.lower <= x <= self.upper
        margin = 1e4 * self.rounding(x) + 1e-290
        return bool(np.isfinite(x)) and self.lower + margin < x < self.upper - margin

    def points(self, tails=TAILS):
        spread = {*self.model.quantile(tails), *self.model.isf(tails)}
        return [float(x) for x in sorted(spread) if self.inside(x)]

    @cached_property
    def spread(self):
        return max(self.model.isf(0.25) - self.model.quantile(0.25), self.discrete)

    @cached_property
    def scipy(self):
        return self.entry.scipy(*(self.arguments[name] for name in self.names))

    @cached_property
    def free(self):
        """The position of each argument that can be estimated, and whether its reciprocal is what varies."""
        slots = {slot.name: slot for slot in self.model.slots}
        listed = enumerate(slots[name] for name in self.arguments)
        return {i: bool(slot.limit) for i, slot in listed if not isinstance(slot, Trials)}

    @cached_property
    def coordinates(self):
        return [1 / v if self.free.get(i) else v for i, v in enumerate(self.values)]

    def moved(self, changes):
        values = list(self.values)
        for (i, reciprocal), change in zip(self.free.items(), changes, strict=True):
            if change:
                value = self.coordinates[i] + change
                values[i] = 1 / value if reciprocal else value
        return tuple(values)

    @cached_property
    def steps(self):
        units = {"shape": self.family in ("GEV", "GPD"), "df": 1, "size": 1}
        least = [units.get(name, 0) for name in self.arguments]
        sizes = [
            min(v, 1 - v) if name == "p" else v
            for name, v in zip(self.arguments, self.coordinates, strict=True)
        ]
        return [(max(abs(sizes[i]), least[i]) or self.spread) * STEP for i in self.free]

    def derivatives(self, function):
        return forward_differences(lambda changes: function(self.moved(changes)), self.steps)

    @cached_property
    def scores(self):
        """The usual size of each score, which is the unit that a derivative's error is measured in."""
        weights = dict.fromkeys(self.points((0.1, 0.3)), 1.0)
        if self.discrete and len(weights) == 1:
            # Where one count is nearly certain, its rare neighbours hold the information.
            rare = [x for x in np.arange(-2, 3) + min(weights) if self.inside(x)]
            weights = {x: float(mp.exp(self.logpdf(x) / 2)) for x in rare}
        gradients = [w * self.derivatives(lambda v, x=x: self.logpdf(x, v))[1] for x, w in weights.items()]
        return np.abs(gradients).max(axis=0)

    def smooth_at(self, x):
        """Whether x is clear of any end of the support that moves with the parameters."""
        ends = zip(self.support(self.values), self.support(self.moved(self.steps)), strict=True)
        clear = all(abs(x - end) > 1e-9 * (abs(x) + self.spread) for end, moved in ends if end != moved)
        return clear and self.inside(x) and not self.overflows(x, 4)

    def overflows(self, x, power):
        """The limit that `test_known_limits` records."""
        return self.family in ("Cauchy", "StudentT") and abs(x) > 1e300 ** (1 / power) * self.values[-1]


@cache
def _log_tails(case, x, values):
    lower, upper = case.support(values)
    if x < lower or (x == lower and not case.discrete):
        return -mp.inf, mp.zero
    if x >= upper:
        return mp.zero, -mp.inf
    origin, rest = case.split(values)
    below, above = case.entry.tails(x - origin, *rest)
    return (mp.log(below), mp.log1p(-below)) if below < above else (mp.log1p(-above), mp.log(above))


def forward_differences(function, steps, kind=float):
    """The value, gradient and Hessian. One-sided steps also serve a reciprocal that is zero."""

    @cache
    def at(*moves):
        return function([moves.count(i) * step for i, step in enumerate(steps)])

    span = range(len(steps))
    gradient = [(at(i) - at()) / steps[i] for i in span]
    hessian = [
        [(at(*sorted((i, j))) - at(i) - at(j) + at()) / (steps[i] * steps[j]) for j in span] for i in span
    ]
    return float(at()), np.array(gradient, kind), np.array(hessian, kind)


@cache
def _kernel(family, names, free, method, count):
    structure = getattr(th, family)(**{name: name for name in names}).structure
    inputs, points = [symbol(name) for name in names], [symbol(f"point {i}") for i in range(count)]
    slots = {name: 1 / inputs[i] if (i, True) in free else inputs[i] for i, name in enumerate(names)}
    expression = getattr(Functions(structure, structure.standard(slots)), method)(*points)
    return compile_values(jet(expression, [inputs[i] for i, _ in free]), [*points, *inputs], points)


def derived(case, method, *points):
    """The library's value, gradient and Hessian, which must be the same from scalars and from arrays."""
    kernel = _kernel(case.family, tuple(case.arguments), tuple(case.free.items()), method, len(points))
    inputs, size = np.array([*points, *case.coordinates], float), len(case.free)
    with np.errstate(all="ignore"):
        scalars = np.array(kernel(*inputs), float)
        arrays = np.array([np.ravel(v)[-1] for v in kernel(*np.repeat(inputs[:, None], 2, axis=1))])
    for results in scalars, arrays:
        hessian = np.zeros((size, size))
        hessian[np.tril_indices(size)] = results[1 + size :]
        yield results[0], results[1 : 1 + size], hessian + np.tril(hessian, -1).T


def check_derivatives(case, method, points, truth, unit=1.0):
    _, gradient, hessian = truth
    sizes = case.scores * np.sqrt(unit) + np.sqrt(np.abs(np.diag(hessian)))
    for _, first, second in derived(case, method, *points):
        error = np.abs(first - gradient) / (np.abs(gradient) + unit * case.scores)
        assert error.max() < 1e-7, f"gradient of {method}{points}: {first} for {gradient}"
        error = np.abs(second - hessian) / (np.abs(hessian) + np.outer(sizes, sizes))
        assert error.max() < 1e-5, f"Hessian of {method}{points}: {second} for {hessian}"


CASES = [Case(family, values) for family, entry in KIT.items() for values in entry.sets]
every_case = pytest.mark.parametrize("case", CASES, ids=repr)
every_family = pytest.mark.parametrize("case", [Case(name, e.sets[0]) for name, e in KIT.items()], ids=repr)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_kit_covers_the_family(family):
    entry = KIT[family.__name__]
    assert getattr(th, family.__name__) is family
    assert [slot.name for slot in family.slots if not isinstance(slot, Threshold)] == entry.names.split()
    assert len(entry.forms(*entry.sets[0])) == len(family.forms)
    has_threshold = any(isinstance(slot, Threshold) for slot in family.slots)
    assert any(len(values) > len(entry.names.split()) for values in entry.sets) == has_threshold


# With so small a mean the size has too little effect for its derivatives to stand above rounding.
@pytest.mark.parametrize("case", [*CASES, Case("NegativeBinomial", (1e-8, 1))], ids=repr)
def test_density_tails_and_hazard(case):
    def log_hazard(x):
        return case.logpdf(x) - case.logsf(x - case.discrete)

    points, model = case.points(), case.model
    assert len(points) >= (1 if case.discrete else 5)
    truths = {"pdf": case.logpdf, "cdf": case.logcdf, "sf": case.logsf, "hazard": log_hazard}
    for (name, truth), (i, x) in product(truths.items(), enumerate(points)):
        if name in ("pdf", "hazard") and case.overflows(x, 2):
            continue
        exact = truth(x)
        # A tail near 1 keeps the digits of its logarithm; a density's logarithm passes through 0.
        size = abs(exact) + (name == "pdf") + (name == "hazard") * (1 + abs(case.logpdf(x)))
        moved = abs(truth(x + mp.mpf(case.rounding(x))) - exact) if mp.isfinite(exact) else 0
        allowed = float(1e-11 * size + moved) if mp.isfinite(exact) else 0
        if name != "hazard":
            logarithm = getattr(model, f"log{name}")
            for value in logarithm(x), logarithm(points)[i]:
                assert value == pytest.approx(float(exact), rel=0, abs=allowed + TINY), (name, x)
        expected = pytest.approx(float(mp.exp(exact)), rel=allowed + 4 * EPS, abs=TINY)
        assert getattr(model, name)(x) == expected, (name, x)


@every_case
def test_quantiles_cross_their_probability(case):
    for probability, upper in product((*TAILS, 0.9, 1 - 1e-12), (False, True)):
        x = (case.model.isf if upper else case.model.quantile)(probability)
        # The smaller tail is the sharper test.
        side = upper != (probability > 0.5)
        target = mp.log(min(mp.mpf(probability), 1 - mp.mpf(probability)))
        if np.isinf(x):
            assert case.log_tails(np.sign(x) * 1e300)[side] > target
            continue
        reach = mp.mpf(case.rounding(x) + 1e-13 * abs(x) + TINY)
        ends = (x - 1, x) if case.discrete else (x - reach, x + reach)
        low, high = sorted(case.log_tails(end)[side] for end in ends)
        # A count's tail, once rounded, must still lead back to that count.
        slack = -1e-11 * target + (2 * EPS / (1 - probability) if case.discrete else 0)
        assert low - slack <= target <= high + slack, (probability, upper, x)
    assert case.model.median() == case.model.quantile(0.5)


@every_case
def test_round_trips(case):
    model, x = case.model, np.array(case.points())
    for forward, back in (model.cdf, model.quantile), (model.sf, model.isf):
        probability = forward(x)
        kept = (probability > 1e-300) & (probability < 1 - 1e-6)
        slack = 0 if case.discrete else 1e-9 * case.spread
        assert_allclose(back(probability[kept]), x[kept], rtol=0 if case.discrete else 1e-9, atol=slack)


@every_case
def test_ends_of_the_support_and_beyond(case):
    model, lower, upper = case.model, float(case.lower), float(case.upper)
    assert_allclose(model.quantile([0, 1]), [lower, upper], rtol=4 * EPS)
    assert_allclose(model.isf([1, 0]), [lower, upper], rtol=4 * EPS)
    left = [-inf, *([] if lower == -inf else [lower - 1 - abs(lower), lower - 1e-9 * (1 + abs(lower))])]
    right = [inf, *([] if upper == inf else [upper + 1 + abs(upper), upper + 1e-9 * (1 + abs(upper))])]
    for points, below in (left, 0), (right, 1):
        for x in points, *points:
            assert_array_equal(model.pdf(x), 0)
            assert_array_equal(model.logpdf(x), -inf)
            assert_array_equal(model.cdf(x), below)
            assert_array_equal(model.sf(x), 1 - below)
            assert_array_equal(model.logcdf(x), 0 if below else -inf)
            assert_array_equal(model.logsf(x), -inf if below else 0)
    assert_array_equal(model.hazard(left), 0)
    first, last = model.quantile([0, 1])
    assert (model.cdf(last), model.sf(last)) == (1, 0)
    assert model.cdf(first) == pytest.approx(model.pdf(first) if case.discrete else 0, rel=1e-10, abs=0)
    for name in *OF_A_VALUE, *OF_A_PROBABILITY:
        assert np.isnan(getattr(model, name)(nan))
        assert np.isnan(getattr(model, name)([0.5, nan])[1])


@every_case
def test_tails_are_monotone_over_all_doubles(case):
    sizes = 10.0 ** np.arange(-300, 301, 12)
    x = np.concatenate([-sizes[::-1], [0], sizes])
    below, above = case.model.cdf(x), case.model.sf(x)
    assert_allclose(below + above, 1, rtol=1e-13)
    assert np.all(np.diff(below) >= -4 * EPS)
    assert np.all(case.model.pdf(x) >= 0)


@pytest.mark.parametrize(
    ("model", "x", "density"),
    [
        (th.Exponential(rate=2, loc=1), 1, 2),
        (th.Gamma(shape=1, rate=2), 0, 2),
        (th.Gamma(shape=0.5, rate=2), 0, inf),
        (th.Gamma(shape=3, rate=2), 0, 0),
        (th.Weibull(shape=1, scale=4), 0, 0.25),
        (th.Weibull(shape=0.5, scale=4), 0, inf),
        (th.Weibull(shape=3, scale=4), 0, 0),
        (th.LogNormal(meanlog=0, sdlog=1), 0, 0),
        (th.LogLogistic(shape=1, scale=4), 0, 0.25),
        (th.LogLogistic(shape=0.5, scale=4), 0, inf),
        (th.InverseGamma(shape=2, scale=4), 0, 0),
        (th.BirnbaumSaunders(shape=2, scale=4), 0, 0),
        (th.Rayleigh(scale=4), 0, 0),
        (th.Pareto(shape=2, scale=4), 4, 0.5),
        (th.Beta(a=1, b=3), [0, 1], [3, 0]),
        (th.Beta(a=0.5, b=1), [0, 1], [inf, 0.5]),
        (th.Uniform(low=1, high=5), [1, 5], 0.25),
        (th.GPD(scale=2, shape=-1), [0, 2], 0.5),
        (th.GPD(scale=2, shape=-0.5), [0, 4], [0.5, 0]),
        (th.GPD(scale=2, shape=-2), 1, inf),
        (th.GEV(loc=0, scale=2, shape=-1), 2, 0.5),
        (th.GEV(loc=0, scale=2, shape=0.5), -4, 0),
        (th.GEV(loc=0, scale=2, shape=-0.5), 4, 0),
    ],
    ids=repr,
)
def test_the_density_at_an_end_is_its_limit(model, x, density):
    assert_allclose(model.pdf(x), density, rtol=1e-13)


@pytest.mark.parametrize("case", [case for case in CASES if case.discrete], ids=repr)
def test_between_counts(case):
    x = np.array(case.points())
    assert_array_equal(case.model.pdf(x + 0.5), 0)
    assert_array_equal(case.model.logcdf(x + 0.5), case.model.logcdf(x))
    assert_array_equal(case.model.logsf(x + 0.5), case.model.logsf(x))


@pytest.mark.parametrize(
    ("model", "atom"),
    [
        (th.Bernoulli(p=0), 0),
        (th.Bernoulli(p=1), 1),
        (th.Binomial(p=0, trials=5), 0),
        (th.Binomial(p=1, trials=5), 5),
        (th.Binomial(p=0.3, trials=0), 0),
        (th.BetaBinomial(a=2, b=3, trials=0), 0),
        (th.Geometric(p=1), 0),
        (th.Poisson(rate=0), 0),
        (th.NegativeBinomial(mean=0, size=2), 0),
    ],
    ids=repr,
)
def test_a_count_that_is_certain(model, atom):
    x = np.arange(-1, 8)
    assert_allclose(model.pdf(x), x == atom, rtol=1e-14)
    assert_array_equal(model.cdf(x), x >= atom)
    assert_array_equal(model.sf(x), x < atom)
    assert_array_equal([model.quantile([1e-9, 0.5, 1 - 1e-9]), model.sample(3, rng=0)], atom)
    assert (model.mean(), model.mode(), model.var()) == (atom, atom, 0)
    assert central_moments(model, 4) == [0, 0, 0]


@pytest.mark.parametrize("trials", [1, 20, 10**9])
def test_beta_binomial_at_extreme_shapes(trials):
    for a, b in product(np.exp([-300, -40, 0.5, 20, 40, 300]), repeat=2):
        model = th.BetaBinomial(a=a, b=b, trials=trials)
        x = [0, 1, trials // 3, round(model.mean()), trials - 1, trials]
        with mp.workdps(400):
            shapes = mp.mpf(a), mp.mpf(b)
            rising = [
                (
                    mp.loggamma(s + k) - mp.loggamma(s)
                    for s, k in zip((*shapes, sum(shapes)), (j, trials - j, trials), strict=True)
                )
                for j in x
            ]
            exact = [
                float(mp.log(mp.binomial(trials, j)) + u + v - w)
                for j, (u, v, w) in zip(x, rising, strict=True)
            ]
        assert_allclose(model.logpdf(x), exact, rtol=1e-12, atol=1e-11, err_msg=repr(model))
        if trials == 20:
            assert_allclose(model.cdf(range(21)), model.pdf(range(21)).cumsum(), rtol=1e-11, atol=1e-290)


def central_moments(model, orders):
    structure = model.structure

    def derive():
        functions = Functions(structure, structure.standard())
        moments = [functions.central_moment(order) for order in range(2, orders + 1)]
        return compile_values(moments, [structure.symbols[name] for name in model.params])

    with np.errstate(all="ignore"):
        return list(structure.keep(("test moments", orders), derive)(*model.params.values()))


@every_case
def test_moments(case):
    model, variance = case.model, float(case.central_moment(2))
    assert_allclose(model.mean(), float(case.mean()), rtol=1e-12)
    assert_allclose([model.var(), model.sd() ** 2], variance, rtol=1e-10)
    for order, value in enumerate(central_moments(model, case.entry.orders), start=2):
        unit = variance ** (order / 2) if np.isfinite(variance) and order % 2 else 0
        truth = float(case.central_moment(order))
        assert_allclose(
            value, truth, rtol=1e-10 if order < 4 else 1e-7, atol=1e-10 * unit, err_msg=f"{order}"
        )


@every_case
def test_the_mode_is_highest(case):
    mode, step = case.model.mode(), 1 if case.discrete else 1e-5 * case.spread
    assert float(case.lower) <= mode <= float(case.upper)
    if case.inside(mode):
        rivals = [x for x in (mode - step, mode + step, *case.points()) if case.inside(x)]
        assert case.logpdf(mode) >= max(map(case.logpdf, rivals)) - 1e-25
    else:
        assert min(abs(mode - case.lower), abs(mode - case.upper)) <= case.rounding(mode)
        heights = [case.logpdf(x) for x in case.points()]
        nearest = heights[0] if mode < case.model.median() else heights[-1]
        assert nearest >= max(heights) - 1e-25


@every_case
@pytest.mark.parametrize("method", ["log_density_inside", "logcdf", "logsf"])
def test_derivatives_at_a_value(case, method):
    truth = getattr(case, method.replace("log_density_inside", "logpdf"))
    for x in case.points((1e-30, 1e-4, 0.3)):
        if mp.isfinite(truth(x)) and case.smooth_at(x):
            check_derivatives(case, method, (x,), case.derivatives(lambda v, x=x: truth(x, v)))


def intervals(case):
    far_left, left, centre = case.model.quantile([1e-30, 1e-4, 0.3])
    far_right, right, shoulder = case.model.isf([1e-30, 1e-3, 0.3])
    pairs = [(centre, shoulder), (left, right), (far_left, left), (right, far_right)]
    if case.discrete:
        return {
            (low - 1, high)
            for low, high in [
                *pairs,
                (centre, centre + case.spread // 1000),
                (far_right, far_right + case.spread // 1000),
            ]
        }
    # Widths as shares of the tail, on both sides of the change to quadrature.
    for x, share in product((centre, right), (1e-9, 9e-4, 2e-3)):
        if case.inside(x):
            pairs.append((x, x + share * float(mp.exp(min(case.log_tails(x)) - case.logpdf(x)))))
    return [(low, high) for low, high in pairs if low < high and case.smooth_at(low) and case.smooth_at(high)]


@every_case
def test_intervals_and_their_derivatives(case):
    for low, high in intervals(case):
        truth = case.derivatives(lambda v, ends=(low, high): case.log_between(*ends, v))
        for value, _, _ in derived(case, "log_between", low, high):
            assert value == pytest.approx(truth[0], rel=1e-8, abs=1e-8), (low, high)
        check_derivatives(case, "log_between", (low, high), truth)


@pytest.mark.parametrize("case", [case for case in CASES if not case.discrete], ids=repr)
def test_derivatives_of_quantiles(case):
    for probability in 1e-6, 0.3, 0.99:
        x = case.model.quantile(probability)
        if not case.smooth_at(x):
            continue
        # Implicit differentiation of logcdf(x, parameters) = log(probability).
        _, first, second = forward_differences(
            lambda changes, x=x: case.logcdf(x + changes[0], case.moved(changes[1:])),
            [abs(x) * STEP, *case.steps],
            object,
        )
        slopes = -first[1:] / first[0]
        paths = np.vstack([slopes, np.eye(len(slopes), dtype=int)])
        truth = x, slopes.astype(float), (-paths.T @ second @ paths / first[0]).astype(float)
        check_derivatives(case, "quantile", (probability,), truth, case.spread + abs(x - case.model.median()))


@pytest.mark.parametrize("case", [case for case in CASES if mp.isfinite(case.mean())], ids=repr)
def test_derivatives_of_the_mean(case):
    check_derivatives(case, "mean", (), case.derivatives(case.mean), unit=case.spread)


@every_case
def test_agreement_with_scipy(case):
    """Only the body of each distribution, to the accuracy of scipy's own formulas."""
    model, x = case.model, np.array(case.points((0.01, 0.3)))
    shift = case.arguments["loc"] if case.has_threshold else 0
    for frozen, origin in (case.scipy, shift), (model.to_scipy(), 0):
        density = frozen.pmf if case.discrete else frozen.pdf
        assert_allclose(model.pdf(x), density(x - origin), rtol=1e-6)
        assert_allclose(model.cdf(x), frozen.cdf(x - origin), rtol=1e-6)
        assert_allclose(model.sf(x), frozen.sf(x - origin), rtol=1e-6)
        assert_allclose(model.quantile([0.1, 0.7]), origin + frozen.ppf([0.1, 0.7]), rtol=1e-6)
    assert model.to_scipy().dist.name == case.scipy.dist.name


@every_case
def test_samples_follow_the_distribution(case):
    n = 20_000
    x = case.model.sample(n, rng=7)
    assert x.dtype == (np.int64 if case.discrete else np.float64)
    assert float(case.lower) <= x.min() <= x.max() <= float(case.upper)
    for cut in case.points((0.01, 0.3, 0.5)):
        assert stats.binomtest(int((x <= cut).sum()), n, float(mp.exp(case.logcdf(cut)))).pvalue > 1e-4


@every_family
def test_shapes_and_seeds(case):
    model = case.model
    assert type(model.sample(rng=0)) is (int if case.discrete else float)
    assert [model.sample(size, rng=0).shape for size in (0, 1, (2, 3))] == [(0,), (1,), (2, 3)]
    assert_array_equal(model.sample(50, rng=3), model.sample(50, rng=np.random.default_rng(3)))
    assert not np.array_equal(model.sample(50, rng=3), model.sample(50, rng=4))
    for name in *OF_A_VALUE, *OF_A_PROBABILITY:
        method = getattr(model, name)
        assert type(method(0.5)) is float
        assert [method(np.full(shape, 0.5)).shape for shape in ((0,), (1,), (2, 3))] == [(0,), (1,), (2, 3)]


@every_family
def test_arrays_of_parameters_are_one_distribution_each(case):
    cases = [other for other in CASES if other.family == case.family and not other.has_threshold]
    batch = case.model.at(**{name: [other.arguments[name] for other in cases] for name in case.names})
    x = batch.quantile([[0.2], [0.9]])
    for name in "mean", "var", "median", "mode":
        assert_allclose(getattr(batch, name)(), [getattr(c.model, name)() for c in cases], rtol=1e-10)
    for name in "logpdf", "logcdf", "logsf":
        each = [getattr(other.model, name)(column) for other, column in zip(cases, x.T, strict=True)]
        assert_allclose(getattr(batch, name)(x).T, each, rtol=1e-10, atol=1e-14)
    assert batch.sample((4, len(cases)), rng=0).shape == (4, len(cases))


@pytest.mark.parametrize("case", [case for case in CASES if case.model.forms], ids=repr)
def test_other_parameterisations(case):
    family, x = type(case.model), np.array(case.points((0.01, 0.3)))
    forms = case.entry.forms(*(case.arguments[name] for name in case.names))
    for form, arguments in zip(family.forms, forms, strict=True):
        if not np.isfinite(list(arguments.values())).all():
            continue  # A heavy tail has no mean and sd to be named by.
        converted = form.from_standard(type("Standard", (), case.arguments))
        assert converted == pytest.approx({name: arguments[name] for name in converted}, rel=1e-7)
        if case.has_threshold:
            if not any(isinstance(slot, Threshold) for slot in form.slots):
                continue
            arguments["loc"] = case.arguments["loc"]
        model = family(**arguments)
        assert dict(model.params) == arguments
        assert_allclose(model.pdf(x), case.model.pdf(x), rtol=1e-6)
        assert_allclose(model.cdf(x), case.model.cdf(x), rtol=1e-6)
        assert_allclose([model.mean(), model.sd()], [case.model.mean(), case.model.sd()], rtol=1e-6)


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the price of the fastest log-density")
@pytest.mark.parametrize(
    ("case", "x"),
    [
        pytest.param(Case("Cauchy", (0, 1)), 1e160, id="z**2 overflows in Cauchy"),
        pytest.param(Case("StudentT", (3, 0, 1)), 1e160, id="z**2 overflows in StudentT"),
        pytest.param(Case("Binomial", (0.4, 10**9)), 400_001_000, id="rounding grows with the successes"),
    ],
)
def test_known_limits(case, x):
    assert case.model.logpdf(x) == pytest.approx(float(case.logpdf(x)), rel=1e-11)
