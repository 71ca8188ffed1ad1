import numpy as np
import pytest

from thetahat.numerics.roots import first_crossing

INF = np.inf


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def counted(function):
    def excess(x, *args):
        assert np.isfinite(x).all()
        excess.sizes.append(x.size)
        return function(x, *args)

    excess.sizes = []
    return excess


@pytest.mark.parametrize("guess", [None, -1e300, 0.0, 7.0, np.nan])
@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("shape", [np.subtract, lambda x, r: np.where(x >= r, 0.0, -INF)])
def test_roots_are_exact_in_any_units(guess, discrete, shape):
    roots = np.array([-1e300, -1e200, -3.3, -1e-200, 0, 1e-200, 0.7, 12345.6, 2.0**53 + 2, 1e200, 1.7e308])
    excess = counted(shape)
    found = first_crossing(excess, -INF, INF, (roots,), discrete=discrete, guess=guess)
    np.testing.assert_array_equal(found, np.ceil(roots) if discrete else roots)
    assert len(excess.sizes) < 135
    assert excess.sizes[-1] < roots.size


@pytest.mark.parametrize("discrete", [False, True])
def test_ends_and_nan(discrete):
    lower, upper = [2, 2, 2, -INF, 0, 0, 5, np.nan], [5, 5, 2, 0, INF, 1, 2, 1]
    roots = np.array([0, 9, 9, -INF, INF, np.nan, 3, 0])
    found = first_crossing(np.subtract, lower, upper, (roots,), discrete=discrete)
    np.testing.assert_array_equal(found, [2, 5, 2, -INF, INF, np.nan, np.nan, np.nan])


def test_a_good_whole_guess_costs_few_evaluations():
    excess = counted(np.subtract)
    found = first_crossing(excess, 0, INF, (1e9,), discrete=True, guess=1e9 + np.arange(-2, 3))
    assert (found == 1e9).all()
    assert len(excess.sizes) <= 5


def test_smooth_functions_beat_bisection():
    levels = np.random.default_rng(1).uniform(0.01, 50, 1000)
    excess = counted(lambda x, level: np.expm1(x) - level)
    found = first_crossing(excess, -INF, INF, (levels,), discrete=False)
    np.testing.assert_allclose(found, np.log1p(levels), rtol=1e-15)
    assert sum(excess.sizes) < 25 * levels.size


def test_shapes():
    assert type(first_crossing(lambda x: x - 2, 0, 9, (), discrete=False)) is np.float64
    assert first_crossing(np.subtract, np.zeros((2, 1)), 9, (np.ones(3),), discrete=True).shape == (2, 3)
    assert first_crossing(np.subtract, 0, 9, (np.ones(0),), discrete=False).shape == (0,)
