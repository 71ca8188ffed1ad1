"""The derived Fisher information, against closed forms."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import thetahat as th
from thetahat.likelihood.information import expected_information, log_jeffreys

RNG = np.random.default_rng(0)
DATA = {
    "unit": RNG.beta(2, 3, 40),
    "count": RNG.poisson(3, 40) % 6,
    "t": RNG.normal(size=40).round(1),
    "n": RNG.integers(5, 9, 40),
    "g": np.arange(40) // 23,
}
EULER, ZETA = np.euler_gamma, np.pi**2 / 6


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def frame_of(model, **options):
    return (
        th.fit(model, "count" if model.discrete else "unit", data=DATA, **options)
        ._uncertainty._solutions()[0]
        .frame
    )


def at(*coordinates):
    return [np.atleast_1d(np.asarray(u, float)) for u in np.broadcast_arrays(*coordinates)]


def natural(frame, point):
    found, size = np.array(frame.chart.natural(*np.array(point)[:, 0], *frame.constants)), len(point)
    return found[:size], found[size:].reshape(size, size)


def trigamma(a):
    return special.polygamma(1, a)


def location_scale(a, b, c):
    return lambda _, s: np.array([[a, b], [b, c]]) / s**2


def student(n, _, s):
    mixed = -2 / (s * (n + 1) * (n + 3))
    df = (trigamma(n / 2) - trigamma((n + 1) / 2)) / 4 - (n + 5) / (2 * n * (n + 1) * (n + 3))
    return [[df, 0, mixed], [0, (n + 1) / (n + 3) / s**2, 0], [mixed, 0, 2 * n / (n + 3) / s**2]]


def pareto(s, k):
    return np.array([[(1 + k) / s**2, 1 / s], [1 / s, 2]]) / ((1 + k) * (1 + 2 * k))


def extreme(_, s, k):
    g = special.gamma(2 + k)
    p, q = (1 + k) ** 2 * special.gamma(1 + 2 * k), g * (special.psi(1 + k) + (1 + k) / k)
    a, b = -(p - g) / (s * s * k), -(q - p / k) / (s * k)
    c = -(1 - EULER + (1 - g) / k - q + p / k) / (s * k * k)
    shape = (ZETA + (1 - EULER + 1 / k) ** 2 - 2 * q / k + p / k**2) / k**2
    return [[p / s**2, a, b], [a, (1 - 2 * g + p) / (s * k) ** 2, c], [b, c, shape]]


def weibull(k, s):
    return [[((1 - EULER) ** 2 + ZETA) / k**2, (EULER - 1) / s], [(EULER - 1) / s, (k / s) ** 2]]


def negative_binomial(m, r):
    x = np.arange(2000)
    size = (stats.nbinom.sf(x, r, r / (r + m)) / (r + x) ** 2).sum() - m / (r * (r + m))
    return np.diag([r / (m * (r + m)), size])


CASES = [
    (th.Normal(), (1, -2), location_scale(1, 0, 2), 1e-13),
    (th.LogNormal(), (1, 2), location_scale(1, 0, 2), 1e-13),
    (th.Exponential(), (2,), lambda r: [[r**-2]], 1e-13),
    (th.Gamma(), (1, 2), lambda a, r: [[trigamma(a), -1 / r], [-1 / r, a / r**2]], 1e-13),
    (th.Beta(), (1, -2), lambda a, b: np.diag(trigamma([a, b])) - trigamma(a + b), 1e-13),
    (th.Binomial(trials=5), (1,), lambda p: [[5 / (p * (1 - p))]], 1e-13),
    (th.Binomial(trials="n"), (1,), lambda p: [[DATA["n"].mean() / (p * (1 - p))]], 1e-13),
    (th.Poisson(), (1,), lambda r: [[1 / r]], 1e-13),
    (th.NegativeBinomial(size=2), (1,), lambda m: [[2 / (m * (2 + m))]], 1e-13),
    (th.NegativeBinomial(), (1, 0.4), negative_binomial, 1e-8),
    (th.Cauchy(), (1e9, -2), location_scale(0.5, 0, 0.5), 1e-10),
    (th.Logistic(), (1, 2), location_scale(1 / 3, 0, (3 + np.pi**2) / 9), 1e-10),
    (th.Gumbel(), (1e9, -9), location_scale(1, EULER - 1, (1 - EULER) ** 2 + ZETA), 1e-10),
    (th.Weibull(), (-1, 2), weibull, 1e-10),
    *((th.StudentT(), (u, 1e9, 1), student, 1e-8) for u in (0.05, 0.7)),
    *((th.GPD(), (1, k), pareto, 1e-8) for k in (-0.499, -0.4, 0, 3)),
    *((th.GEV(), (1e9, 1, k), extreme, 1e-8) for k in (-0.49, -0.2, 0.3, 2)),
    (th.Density("a*x**(a - 1)", support=(0, 1)), (2,), lambda a: [[a**-2]], 1e-8),
    (th.Density("x**a", support=(0, 1), normalize=True), (2,), lambda a: [[(a + 1) ** -2]], 1e-8),
]


@pytest.mark.parametrize(
    ("model", "coordinates", "formula", "tolerance"), CASES, ids=[repr(c[0]) for c in CASES]
)
def test_closed_forms(model, coordinates, formula, tolerance):
    frame, point = frame_of(model), at(*coordinates)
    values, jacobian = natural(frame, point)
    truth = jacobian.T @ np.array(formula(*values)) @ jacobian
    sizes = np.sqrt(np.outer(np.diag(truth), np.diag(truth)))
    assert expected_information(frame, point, None)[0] / sizes == approx(truth / sizes, abs=tolerance)
    assert log_jeffreys(frame, point, None) == approx(np.linalg.slogdet(truth)[1] / 2, abs=10 * tolerance)


FAR = np.array([-300.0, -30, 30, 300])


@pytest.mark.parametrize(
    ("model", "point", "truth"),
    [
        (th.Normal(), at(1e9, FAR), np.log(2) / 2 - FAR),
        (th.Poisson(), at(FAR), FAR / 2),
        (th.Binomial(trials=5), at(FAR), (np.log(5) - abs(FAR)) / 2),
        (th.Gamma(), at(FAR[1:], 3), (FAR[1:] - np.log(2) * (FAR[1:] > 0)) / 2),
        (th.Beta(), at(FAR[2:], 0), FAR[2:] / 2 - np.log(2)),
        (th.Weibull(), at(FAR, -FAR), FAR + np.log(ZETA) / 2),
        (th.Cauchy(), at(0, FAR), -FAR - np.log(2)),
    ],
)
def test_far_out(model, point, truth):
    assert log_jeffreys(frame_of(model), point, None) == approx(truth, abs=1e-10)


@pytest.mark.parametrize(
    ("model", "point"),
    [
        (th.GEV(), at(0, 0, [-0.5, -0.6, -3, 1e5, np.nan])),
        (th.GPD(), at(0, [-0.5, -0.51, -3])),
        (th.Normal(), at(0, [-1e4, 1e4, np.inf])),
        (th.Weibull(loc="c"), at(np.log([0.5, 1.5, 2]), 0, -1)),
        (th.Poisson(rate="a + b*t", covariates="t"), at(1, 5)),
        (th.Density("a*x**(a - 1)", support=(0, 1)), at([-1, np.nan])),
    ],
)
def test_nan_where_there_is_none(model, point):
    frame = frame_of(model)
    assert np.isnan(log_jeffreys(frame, point, None)).all()
    assert np.isnan(expected_information(frame, point, None)).all()


@pytest.mark.parametrize("model", [th.Uniform(), th.Exponential(loc="c"), th.GPD(loc="c")], ids=repr)
def test_a_moving_sharp_end_is_refused(model):
    with pytest.raises(th.ModelError, match=r"no Fisher information.*Fix that end"):
        log_jeffreys(frame_of(model), at(*[0.0] * len(model.parameters)), None)


def test_another_form_changes_only_the_coordinates():
    total = 0.25 / 0.1**2 - 1
    plain = log_jeffreys(frame_of(th.Beta()), at(np.log(total / 2), 0), None)
    moments = log_jeffreys(frame_of(th.Beta(mean="m", sd="s")), at(0, np.log([0.1, 0.6])), None)
    assert moments == approx([plain[0] + np.log(2 * (total + 1) / total), np.nan], nan_ok=True)


def test_a_regression_averages_each_groups_own_rows(monkeypatch):
    monkeypatch.setattr("thetahat.likelihood.information._CELLS", 100)
    model = th.Poisson(rate="exp(a + b*t)", covariates="t")
    frame, index = frame_of(model, by="g"), np.array([1, 0, 0, 1, 1])
    point = at(np.linspace(-1, 1, 5), 0.7)
    found, logs = expected_information(frame, point, index), log_jeffreys(frame, point, index)
    for i, group in enumerate(frame.batch.groups[index]):
        t = DATA["t"][DATA["g"] == group]
        design = np.array([np.ones_like(t), t - t.mean()])
        truth = design * np.exp([point[0][i], 0.7] @ design) @ design.T / len(t)
        assert found[i] == approx(truth, rel=1e-12)
        assert logs[i] == approx(np.linalg.slogdet(truth)[1] / 2, abs=1e-12)
