import itertools

import mpmath as mp
import numpy as np
import pytest

from thetahat.numerics import incomplete as inc

INF = np.inf
SHAPES = [1e-3, 0.5, 7.3, 45.5, 2000.5, 1e6, 1e9]
SCORES = [-300, -30, -6, -3.9, -1, 0.3, 3.9, 6, 30, 300]


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"), mp.workdps(40):
        yield


def both_tails(log_density, u, mode, curvature):
    """Log masses below and above u, from the integral of a log-concave density away from its mode."""
    side, top = (1 if u > mode else -1), log_density(u)
    step = mp.mpf(1) / 4 / mp.sqrt(1 + curvature)
    nodes, weights = np.polynomial.legendre.leggauss(20)
    total, start = 0, 0
    while log_density(u + side * start) > top - 42:
        while log_density(u + side * (start + step)) < log_density(u + side * start) - 12:
            step /= 4
        heights = [mp.exp(log_density(u + side * (start + step * (1 + mp.mpf(t)) / 2)) - top) for t in nodes]
        total += mp.fdot(weights, heights) * step / 2
        start, step = start + step, step * 1.5
    near = top + mp.log(total)
    return [float(v) for v in (near, mp.log1p(-mp.exp(near)))[::-side]]


def gamma_tails(a, x):
    a = mp.mpf(a)
    constant = mp.loggamma(a)
    return both_tails(lambda u: a * u - mp.exp(u) - constant, mp.log(x), mp.log(a), a)


def beta_tails(a, b, odds):
    a, b = mp.mpf(a), mp.mpf(b)
    constant = mp.log(mp.beta(a, b))
    return both_tails(
        lambda u: a * u - (a + b) * mp.log1p(mp.exp(u)) - constant, mp.log(odds), mp.log(a / b), min(a, b)
    )


def close(found, expected, rtol=5e-13):
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-305)


@pytest.mark.parametrize("a", SHAPES)
def test_gamma(a):
    for x in [1e-300, 900, 1e5, *(a * np.exp(z / np.sqrt(a + 1)) for z in SCORES[:-1])]:
        close([inc.log_gamma_lower(a, x), inc.log_gamma_upper(a, x)], gamma_tails(a, x))


@pytest.mark.parametrize(("a", "b"), list(itertools.combinations_with_replacement(SHAPES, 2)))
def test_beta(a, b):
    for z in SCORES:
        odds = mp.mpf(a / b) * mp.exp(z / np.sqrt(a + 1))
        x, y = float(odds / (1 + odds)), float(1 / (1 + odds))
        # One rounding of x moves a tail by about |z| sqrt(a) roundings.
        rtol = 5e-13 + 4e-16 * (1 + abs(z)) * np.sqrt(a)
        close([inc.log_beta_lower(a, b, x, y), inc.log_beta_lower(b, a, y, x)], beta_tails(a, b, odds), rtol)


@pytest.mark.parametrize("k", [1e-18, 1e-12, 1e-6, 0.01, 0.3, 1, 50])
def test_student(k):
    for z in [1e-9, 0.5, 3, 5, 30, 1e4]:
        tail = beta_tails(0.5 / mp.mpf(k), 0.5, 1 / (k * mp.mpf(z) ** 2))[0] - np.log(2)
        close(inc.log_student_lower(k, [-z, z]), [tail, np.log1p(-np.exp(tail))])


def test_student_limits():
    close(
        inc.log_student_lower(1, [-INF, -1e300, 0, 1e300, INF]),
        [-INF, -np.log(np.pi * 1e300), -np.log(2), -1e-300 / np.pi, 0],
    )
    for z in [-400, -3, 0.1, 20]:
        expected = mp.log(mp.ncdf(z)) if z < 0 else mp.log1p(-mp.ncdf(-z))
        close(inc.log_student_lower([0, 1e-300, 1e-30, 1e-21, 1e-19], z), float(expected))


@pytest.mark.parametrize("k", [0, 1e-300, 1e-19, 1e-12, 1e-5, 0.2, 30])
def test_negative_binomial(k):
    for mean, count in [(3, 0), (3, 4), (3, 150), (1e-5, 2), (900, 3), (1e4, 10100), (1e4, 10700)]:
        if k < 1e-100:
            expected = gamma_tails(count + 1, mean)[::-1]
        else:
            with mp.workdps(60):
                expected = beta_tails(1 / mp.mpf(k), count + 1, 1 / (mp.mpf(k) * mean))
        close([inc.log_negative_binomial_tail(k, mean, count, upper) for upper in (False, True)], expected)
    close(inc.log_negative_binomial_tail(k, [2, 2, 0], [-1, INF, 0], False), [-INF, 0, 0])
    close(inc.log_negative_binomial_tail(k, [2, 2, 0], [-1, INF, 0], upper=True), [0, -INF, -INF])


SMALL = np.log([1e-300, 1e-100, 1e-20, 1e-7, 0.01, 0.4])
BELOW = np.r_[SMALL, np.log1p(-np.exp(SMALL))]
ABOVE = np.roll(BELOW, SMALL.size)


def brackets(x, log_below, log_above, lower, upper, rtol=1e-12):
    """Whether the true quantile lies within rtol of x."""
    margin = np.minimum(np.abs(x), 1e308) * rtol + 1e-307
    left, right = (
        np.clip(np.minimum(x, 1e308) - margin, lower, upper),
        np.clip(np.maximum(x, -1e308) + margin, lower, upper),
    )
    by_below = (log_below(left) <= BELOW) & (log_below(right) >= BELOW)
    by_above = (log_above(left) >= ABOVE) & (log_above(right) <= ABOVE)
    return np.where(BELOW < ABOVE, by_below, by_above).all()


@pytest.mark.parametrize("a", SHAPES)
def test_quantiles(a):
    x = inc.gamma_quantile(a, BELOW, ABOVE)
    assert brackets(x, lambda x: inc.log_gamma_lower(a, x), lambda x: inc.log_gamma_upper(a, x), 0, INF)
    z = inc.student_quantile(1 / a, BELOW, ABOVE)
    assert brackets(
        z, lambda z: inc.log_student_lower(1 / a, z), lambda z: inc.log_student_lower(1 / a, -z), -INF, INF
    )
    b = np.array(SHAPES)[:, None]
    x = inc.beta_quantile(a, b, BELOW, ABOVE)
    assert brackets(
        x, lambda x: inc.log_beta_lower(a, b, x, 1 - x), lambda x: inc.log_beta_lower(b, a, 1 - x, x), 0, 1
    )


def test_ends():
    ends = [-INF, 0], [0, -INF]
    close(inc.gamma_quantile(2, *ends), [0, INF])
    close(inc.beta_quantile(2, 3, *ends), [0, 1])
    close(inc.student_quantile([[0], [0.2]], *ends), [[-INF, INF]] * 2)
    close(inc.student_quantile([0, 0.2], np.log(0.5), np.log(0.5)), 0)
    close(inc.log_gamma_lower([[2], [1e5]], [0, INF]), [ends[0]] * 2)
    close(inc.log_gamma_upper(2, [0, INF]), ends[1])
    close(inc.log_beta_lower([[2], [1e5]], 3, [0, 1], [1, 0]), [ends[0]] * 2)


@pytest.mark.parametrize(
    ("function", "rest"),
    [
        (inc.log_gamma_lower, (1.0,)),
        (inc.log_gamma_upper, (1.0,)),
        (inc.log_beta_lower, (2.0, 0.25, 0.75)),
        (inc.log_student_lower, (1.0,)),
        (lambda *args: inc.log_negative_binomial_tail(*args, True), (2.0, 3.0)),
        (inc.gamma_quantile, (np.log(0.2), np.log(0.8))),
        (inc.gamma_quantile, (-INF, 0.0)),
        (inc.beta_quantile, (2.0, np.log(0.2), np.log(0.8))),
        (inc.student_quantile, (np.log(0.2), np.log(0.8))),
    ],
)
def test_shapes_and_invalid_arguments(function, rest):
    assert type(function(np.float64(2), *rest)) is np.float64
    assert function(np.ones((2, 0)), *rest).shape == (2, 0)
    assert np.isnan(function([-1, np.nan, INF], *rest)).all()
    for i in range(len(rest)):
        assert np.isnan(function(2.0, *rest[:i], np.nan, *rest[i + 1 :]))
