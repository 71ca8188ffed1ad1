"""The special functions that must not cancel, against mpmath."""

from math import inf, nan

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from thetahat.numerics import special
from thetahat.numerics.differences import difference

mp = mpmath.mp.clone()
mp.dps = 80


@pytest.fixture(autouse=True)
def quiet_floating_point():
    """As in the kernels, which compute both sides of a choice."""
    with np.errstate(all="ignore"):
        yield


def check(function, points, truth, **tolerances):
    points, expected = np.array(points, float), [float(truth(mp.mpf(point))) for point in points]
    assert_allclose(function(points), expected, **tolerances)
    assert_allclose([function(point) for point in points], expected, **tolerances)


@pytest.mark.parametrize(("order", "rtol"), [(0, 1e-12), (1, 1e-11), (2, 1e-8)])
def test_stirling_rest(order, rtol):
    def rest(r):
        return mp.loggamma(1 / r) + (1 / r - 0.5) * mp.log(r) + 1 / r - mp.log(2 * mp.pi) / 2

    points = [1e-12, 1e-3, 0.083, 0.084, 0.5, 1, 30, 1e8]
    check(lambda r: special.stirling_rest(r, order), points, lambda r: mp.diff(rest, r, order), rtol=rtol)
    assert special.stirling_rest(np.float64(0), order) == (0, 1 / 12, 0)[order]


@pytest.mark.parametrize("size", [5, 250])
def test_trigamma(size):
    check(special.trigamma, np.geomspace(1e-8, 1e12, size), lambda a: mp.psi(1, a), rtol=1e-13)


def test_trigamma_below_zero():
    check(special.trigamma, [-0.6, -7.25, 2], lambda a: mp.psi(1, a), rtol=1e-12)


@pytest.mark.parametrize("counts", [[0, 1, 2, 11, 12, 1023], [0, 5, 1024, 1e15], [0.5, 3]])
def test_factorial_rest(counts):
    check(special.factorial_rest, counts, lambda x: mp.loggamma(x + 1) - mp.log(x**x) + x, rtol=1e-13)


@pytest.mark.parametrize("mean", [1e-200, 0.5, 1e6])
def test_count_deviance(mean):
    check(
        lambda x: special.count_deviance(x, np.float64(mean)),
        [0, 1, 999_000, 1e6, 1e15],
        lambda x: mp.log((x / mean) ** x) + mean - x,
        rtol=1e-11,
    )


def test_log1mexp():
    points = [-1e-300, -1e-9, -0.69, -0.7, -40, -700]
    check(special.log1mexp, points, lambda a: mp.log1p(-mp.exp(a)) if a < -1 else mp.log(-mp.expm1(a)))
    assert_array_equal(special.log1mexp(np.array([0, -inf, 1])), [-inf, 0, nan])


def test_times_and_guard():
    assert_array_equal(special.times(np.array([0, 2, 2]), np.array([-inf, -inf, 3])), [0, -inf, 6])
    assert_array_equal(special.guard(np.array([1, 0, -1e-300, nan])), [0, 0, nan, nan])


@pytest.mark.parametrize("growing", [False, True])
@pytest.mark.parametrize("order", [0, 1, 2])
def test_over_shape_with_and_without_an_array_to_write_to(growing, order):
    def truth(z, k):
        function = mp.expm1 if growing else mp.log1p
        return mp.diff(lambda k: function(k * z) / k, mp.mpf(k) or mp.mpf(10) ** -30, order)

    z, shapes = np.array([[-1.5], [0.01], [30.0]]), np.array([0, 1e-9, -9e-4, 1e-3, 0.3])
    expected = np.array([[truth(value, k) for k in shapes] for value in z[:, 0]], float)
    numerator = expected * shapes
    for out in None, np.empty(expected.shape):
        assert_allclose(special.over_shape(growing, order, numerator, z, shapes, out), expected, rtol=1e-13)


@pytest.mark.parametrize("orders", [(0, 0), (1, 0), (0, 2), (1, 1), (2, 0)])
def test_differences_stay_at_or_above_zero(orders):
    def function(a, b):
        assert np.all(a >= 0)
        return np.exp(2 * a - 3 * b)

    a, b = np.array([0, 1e-4, 1.0]), np.float64(0.5)
    expected = 2 ** orders[0] * (-3) ** orders[1] * function(a, b)
    assert_allclose(difference(function, (a, b), orders, (1e-3, 1e-3)), expected, rtol=1e-7)
