import numpy as np
import pytest
from scipy import special

from thetahat.numerics.quadrature import integrate, mode, quantile

INF = np.inf
LINE, HALF, UNIT = (-INF, INF), (0, INF), (0, 1)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def normal(x, mean, sd):
    return -(((x - mean) / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))


def gamma(x, a, scale):
    return (a - 1) * np.log(x / scale) - x / scale - special.gammaln(a) - np.log(scale)


def beta(x, a, b):
    return (a - 1) * np.log(x) + (b - 1) * np.log1p(-x) - special.betaln(a, b)


def lognormal(x, sd):
    return normal(np.log(x), 0, sd) - np.log(x)


def cauchy(x):
    return -np.log(np.pi * (1 + x * x))


def pareto(x, index):
    return np.log(index) - (index + 1) * np.log(x)


def laplace(x, centre):
    return -np.abs(x - centre) - np.log(2)


def triangle(x):
    return np.log(np.maximum(2 * np.minimum(x / 0.3, (1 - x) / 0.7), 0))


def flat(x):
    return 0.0


def two_modes(x, a, b, sd):
    return np.log(0.3 * np.exp(normal(x, a, sd)) + 0.7 * np.exp(normal(x, b, sd)))


def three_modes(x):
    return np.logaddexp(np.logaddexp(normal(x, 100, 0.1), normal(x, 110, 0.1)), normal(x, -7, 2)) - np.log(3)


def poisson(x, mean):
    return x * np.log(mean) - mean - special.gammaln(x + 1)


def geometric(x, p):
    return np.log(p) + x * np.log1p(-p)


def zipf(x, s):
    return np.where(x == np.floor(x), -s * np.log(x) - np.log(special.zeta(s)), -INF)


def yule(x, index):
    return np.log(index) + special.gammaln(index + 1) + (special.gammaln(x) - special.gammaln(x + index + 1))


def expect(guide, support, args=(), weight=lambda x: 1, limits=LINE):
    def integrand(x, *args):
        return weight(x) * np.exp(guide(x, *args))

    return integrate(
        integrand, guide, support, limits, args, discrete=guide in (poisson, geometric, zipf, yule)
    )


def invert(guide, support, p, args=(), *, upper=False, discrete=False):
    logs = (np.log(p), np.log1p(-p))[:: -1 if upper else 1]
    return quantile(lambda *a: 3 * np.exp(guide(*a)), guide, support, *logs, args, discrete=discrete)


def close(found, expected, rtol=1e-11, atol=0):
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol)


@pytest.mark.parametrize(
    ("guide", "support", "args", "mean"),
    [
        (normal, LINE, (1e6, 1e-3), 1e6),
        (normal, HALF, (1e6, 1e-3), 1e6),
        (normal, LINE, (1, 1e-9), 1),
        (normal, LINE, (-3e9, 1e9), -3e9),
        (lambda x: normal(x, 1e6, 1e-3), LINE, (), 1e6),
        (gamma, HALF, (0.5, 1), 0.5),
        (gamma, HALF, (0.1, 1e-20), 1e-21),
        (gamma, HALF, (0.005, 1), 0.005),
        (gamma, HALF, (300, 1e30), 3e32),
        (gamma, (0, 1e6), (1, 1), 1),
        (beta, UNIT, (0.1, 0.5), 1 / 6),
        (beta, UNIT, (2, 300), 2 / 302),
        (lognormal, HALF, (10,), np.exp(50)),
        (pareto, (1, INF), (1.01,), 101),
        (laplace, LINE, (2.7,), 2.7),
        (triangle, UNIT, (), 1.3 / 3),
        (triangle, LINE, (), 1.3 / 3),
        (flat, (4, 5), (), 4.5),
        (two_modes, LINE, (-500, 1000, 0.01), 550),
        (three_modes, LINE, (), 203 / 3),
        (poisson, HALF, (3,), 3),
        (geometric, HALF, (1e-7,), 1e7 - 1),
        (zipf, (1, INF), (2.5,), special.zeta(1.5) / special.zeta(2.5)),
        (zipf, (1, INF), (1.5,), INF),
        (pareto, (1, INF), (1,), INF),
        (pareto, (1, INF), (0.02,), INF),
        (cauchy, LINE, (), np.nan),
    ],
)
def test_total_and_mean(guide, support, args, mean):
    close(expect(guide, support, args), 1)
    close(expect(guide, support, args, lambda x: x), mean)


def test_sums():
    close(expect(poisson, HALF, (1e6,)), 1, 1e-9)  # the formula itself is no better
    close(
        integrate(lambda x: x, flat, (1, 1e6), ([0.5, 3, 7.2], [INF, 3, 7.9]), (), discrete=True),
        [500000500000, 3, 0],
    )
    counts = np.array([0, 2, 20, 150])
    close(expect(poisson, HALF, (3,), limits=(counts + 1, INF)), special.pdtrc(counts, 3))
    starts = np.array([2, 1e3, 1e12, 1e100])
    close(expect(zipf, (1, INF), (1.5,), limits=(starts, INF)), special.zeta(1.5, starts) / special.zeta(1.5))
    close(expect(poisson, HALF, (500,), lambda x: x % 2), 0.5)


def test_a_formula_that_cancels_far_out():
    close(expect(yule, (1, INF), ([0.7, 1, 2, 5],)), 1, 1e-9)
    close(expect(yule, (1, INF), ([2, 5],), lambda x: x), [2, 1.25], 1e-9)
    assert np.isnan(expect(yule, (1, INF), (2,), limits=(1e20, INF)))


def test_extreme_scales_are_right_or_refused():
    close(expect(flat, (0, 1e-120)), 1e-120)
    close(expect(gamma, HALF, (2, [1e-150, 1e-102, 1e150])), [np.nan, 1, 1])
    assert invert(gamma, HALF, 1e-5, (0.01, 1)) < 2e-300


def test_derivatives_of_densities():
    close(expect(gamma, HALF, (0.1, 1), np.log), special.digamma(0.1))
    close(
        expect(beta, UNIT, (2, 0.5), lambda x: np.log1p(-x)),
        special.digamma(0.5) - special.digamma(2.5),
        1e-7,
    )
    close(expect(laplace, LINE, (2.7,), lambda x: np.sign(x - 2.7), (2, INF)), np.exp(-0.7) / 2)


def test_divergence_and_doubt():
    for power in (2, 4, 10):
        assert expect(cauchy, LINE, (), lambda x, power=power: x**power) == INF
    assert expect(cauchy, LINE, (), lambda x: x, (-INF, 3)) == -INF
    assert expect(gamma, HALF, (1, 1), lambda x: 1 / x) == INF
    assert expect(flat, UNIT, (), lambda x: 1 / (1 - x)) == INF
    assert expect(flat, LINE) == INF
    assert np.isnan(expect(normal, LINE, (0, 1), lambda x: np.sin(1e9 * x)))
    assert np.isnan(expect(normal, LINE, (0, 1), np.sqrt))
    close(expect(normal, LINE, ([0, np.nan, 0], [1, 1, -1])), [1, np.nan, np.nan])
    close(expect(normal, LINE, (0, 1), limits=([np.nan, 0, 2, 50], [1, INF, 1, INF])), [np.nan, 0.5, 0, 0])


@pytest.mark.parametrize("sd", [1e-9, 1, 1e9])
def test_far_tails(sd):
    z = np.array([-35.5, -20, -3, 0.1, 9])
    close(expect(normal, LINE, (0, sd), limits=(-INF, z * sd)), special.ndtr(z))
    close(expect(normal, LINE, (0, np.full(5, sd)), limits=(-z * sd, INF)), special.ndtr(z))
    close(expect(cauchy, LINE, limits=(1e100 * sd, INF)), 1e-100 / sd / np.pi)
    close(expect(gamma, HALF, (2, sd), limits=(0, 1e-120 * sd)), 5e-241)


def test_many_limits_and_many_sets():
    rng = np.random.default_rng(1)
    a = rng.uniform(0, 600, 50_000)
    b = a + 10 ** rng.uniform(-12, 1, a.size)
    close(expect(gamma, HALF, (1, 1), limits=(a, b)), np.exp(-a) * -np.expm1(a - b))
    shape, scale = 10 ** rng.uniform(-1, 2.5, (1000, 1)), 10 ** rng.uniform(-9, 9, (1000, 1))
    x = shape * [0.5, 2]
    close(expect(gamma, HALF, (shape, scale), limits=(x * scale, INF)), special.gammaincc(shape, x))


def test_shapes():
    assert type(expect(cauchy, LINE)) is np.float64
    assert expect(normal, LINE, (np.zeros(0), 1)).shape == (0,)
    assert expect(normal, LINE, (np.zeros(3), 1), limits=(np.zeros((2, 1)), 1)).shape == (2, 3)


def test_continuous_quantiles():
    p = np.r_[0, 1e-250, 1e-30, 1e-5, np.random.default_rng(2).uniform(size=20_000), 1]
    close(invert(normal, LINE, p, (0, 1e-9)), 1e-9 * special.ndtri(p), atol=1e-20)
    p = np.array([1e-25, 1e-5, 0.2, 0.45])
    close(invert(cauchy, LINE, p, upper=True), 1 / np.tan(np.pi * p))
    shape = np.array([[0.1], [1], [50]])
    close(invert(gamma, HALF, p, (shape, 1)), special.gammaincinv(shape, p), 1e-10)
    close(invert(gamma, HALF, p, (shape, 1), upper=True), special.gammainccinv(shape, p))
    close(invert(flat, (4, 5), p), 4 + p)
    close(invert(two_modes, LINE, np.array([0.15, 0.65]), (-500, 1000, 0.01)), [-500, 1000])
    close(invert(normal, LINE, np.array([0.5, np.nan, 0.5]), (1, [1, 1, -1])), [1, np.nan, np.nan])
    assert np.isnan(invert(flat, LINE, 0.3))


def test_discrete_quantiles():
    p = np.r_[1e-200, np.random.default_rng(3).uniform(size=5000)]
    for mean in (3, 1e4):
        k = invert(poisson, HALF, p, (mean,), discrete=True)
        assert ((special.gammaincc(k + 1, mean) >= p) & (special.gammaincc(k, mean) < p)).all()
    p = np.array([0.5, 1e-2, 1e-4])
    k = invert(zipf, (1, INF), p, (1.5,), upper=True, discrete=True)
    tail = special.zeta(1.5, [k + 1, k]) / special.zeta(1.5)
    assert ((tail[0] <= p) & (tail[1] > p)).all()
    close(invert(flat, (1, 6), np.arange(7) / 6, discrete=True), [1, 1, 2, 3, 4, 5, 6])


def test_modes():
    close(mode(gamma, HALF, ([0.5, 1, 3.3, np.nan], 1e-9), discrete=False), [0, 0, 2.3e-9, np.nan], 1e-10)
    close(mode(beta, UNIT, ([2, 3], [0.5, 1]), discrete=False), 1)
    close(mode(triangle, UNIT, (), discrete=False), 0.3)
    close(mode(lognormal, HALF, (3,), discrete=False), np.exp(-9), 1e-9)
    close(mode(two_modes, LINE, (-500, 1000, 0.01), discrete=False), 1000)
    close(mode(normal, (2, 3), (0, 1), discrete=False), 2)
    close(mode(poisson, HALF, ([0.2, 3.5, 10000.5],), discrete=True), [0, 3, 10000])
