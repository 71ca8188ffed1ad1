import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats

from thetahat.numerics.curvature import Metric, triangle
from thetahat.numerics.lanes import take
from thetahat.numerics.newton import maximize
from thetahat.numerics.region import Region
from thetahat.numerics.sketch import Sketch

FREE = Region([None] * 2, [None] * 2, [None] * 2)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def valley(a):
    """Minus Rosenbrock's function, whose top is at (a, a**2)."""

    def jet(point, index):
        (x, y), (own,) = point, take([a], index)
        gap = y - x * x
        value, slopes = -((own - x) ** 2) - 100 * gap**2, [2 * (own - x) + 400 * x * gap, -200 * gap]
        return [value, *slopes, -2 + 400 * gap - 800 * x * x, 400 * x, -200 + 0 * x]

    return jet


def test_a_batch_and_a_scalar_take_the_same_path():
    a = np.linspace(-2, 2, 9)
    batch = maximize(valley(a), [np.full(9, -1.2), np.full(9, 3.0)], FREE, 1e-16)
    assert batch.converged.all()
    assert np.array(batch.point) == approx(np.array([a, a * a]), abs=1e-9)
    for i in range(9):
        one = maximize(valley(a[i]), [np.float64(-1.2), np.float64(3.0)], FREE, 1e-16)
        assert one.point == [lane[i] for lane in batch.point]


def test_a_start_that_is_not_allowed_ends_at_once():
    climb = maximize(valley(np.ones(2)), [np.array([np.nan, 0.0]), np.zeros(2)], FREE, 1e-16)
    assert list(climb.converged) == [False, True]


@given(seed=st.integers(0, 10_000), size=st.integers(1, 6))
def test_bounded_least_squares(seed, size):
    rng = np.random.default_rng(seed)
    design, y = rng.normal(size=(size + 3, size)), 3 * rng.normal(size=size + 3)
    gram = design.T @ design

    def jet(point, index):
        left = y - design @ point
        return [-left @ left / 2, *(design.T @ left), *(-gram[pair] for pair in triangle(size))]

    climb = maximize(jet, list(np.zeros(size)), Region([-0.5] * size, [1.0] * size, [None] * size), 1e-18)
    assert climb.point == approx(optimize.lsq_linear(design, y, (-0.5, 1), method="bvls").x, abs=1e-9)
    assert np.array(Metric(jet(np.zeros(size), None), size).inverse()) == approx(np.linalg.inv(gram))


def test_weighted_summaries_are_those_of_the_repeated_values():
    rng = np.random.default_rng(0)
    x, counts = rng.gamma(2, size=30), rng.integers(0, 4, 30)
    long = np.repeat(x, counts)
    for sketch in Sketch(x, counts.astype(float)), Sketch(long):
        assert (sketch.mean, sketch.sd) == approx((long.mean(), long.std()))
        assert sketch.l_moments() == approx(stats.lmoment(long, [2, 3], standardize=False))
        assert sketch.quantile(0.3) == np.sort(long)[int(0.3 * len(long))]
