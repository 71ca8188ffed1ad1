"""Edges of regularity, of the range of floats, and of what an influence function can describe."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import thetahat as th

Z, QUARTILE = stats.norm(), stats.norm.ppf(0.75)
MAD = 8 * (QUARTILE * Z.pdf(QUARTILE)) ** 2


@pytest.mark.parametrize(
    ("model", "function", "at", "of", "right"),
    [
        ("Normal(mean=0)", lambda x: np.median(abs(x), axis=-1) / QUARTILE, {"sd": 1}, None, MAD),
        (
            "Normal(mean=0)",
            lambda x: stats.median_abs_deviation(x, axis=-1, scale="normal"),
            {"sd": 2},
            None,
            MAD,
        ),
        ("bernoulli", lambda x: x.mean(-1), {"p": [0.1, 0.03, 0.01]}, None, 1),
        ("poisson", lambda x: x.mean(-1), {"rate": 0.01}, None, 1),
        (
            "Normal(sd=1)",
            lambda x: np.quantile(x, 0.99, axis=-1),
            {"mean": 0},
            "quantile(0.99)",
            Z.pdf(Z.ppf(0.99)) ** 2 / 0.0099,
        ),
        (
            "Normal(sd=1)",
            lambda x: (x > 2.52).mean(-1),
            {"mean": 0},
            "sf(2.52)",
            Z.pdf(2.52) ** 2 / (Z.sf(2.52) * Z.cdf(2.52)),
        ),
    ],
)
def test_efficiency_of_a_rough_function(model, function, at, of, right):
    assert th.efficiency(model, function, at, of=of) == approx(right, rel=0.01)


def test_a_function_that_depends_on_order_is_refused():
    with pytest.raises(th.ModelError, match="order"):
        th.efficiency("Normal(sd=1)", lambda x: x[..., ::2].mean(-1), {"mean": 0})


def test_a_variance_that_converges_slowly():
    found = th.efficiency("StudentT(df=2.2, scale=1)", "Normal(sd=1)", {"loc": 0}, of="mean()")
    assert found == approx(5.2 / 3.2 / 11, rel=1e-3)
    assert th.efficiency("StudentT(df=2, scale=1)", "Normal(sd=1)", {"loc": 0}, of="mean()") == 0


def test_no_efficiency_where_both_variances_vanish():
    with pytest.raises(th.ModelError, match="neither"):
        th.efficiency("normal", "ml", {"mean": 0, "sd": 1}, of="mean**2")


@pytest.mark.parametrize("scheme", [{}, {"censor": (-0.5, None)}])
@pytest.mark.parametrize(
    ("model", "at"),
    [
        ("Weibull(loc='l', scale=1, shape=1)", {"l": -1}),
        ("Weibull(loc='l', scale=1, shape=2)", {"l": -1}),
        ("Gamma(loc='l', rate=1, shape=1)", {"l": -1}),
        ("GEV(scale=1, shape=-1)", {"loc": 0}),
        ("GPD(shape=-1)", {"scale": 1}),
    ],
)
def test_an_end_that_moves_is_refused_unless_it_is_hidden(model, at, scheme):
    if scheme and "l" in at:
        assert 0 < th.cramer_rao(model, at, **scheme) < np.inf
    else:
        with pytest.raises(th.ModelError, match="not regular"):
            th.cramer_rao(model, at, **scheme)


@pytest.mark.parametrize("shape", [0.002, 0.005, 0.01])
def test_values_that_underflow_are_not_dropped(shape):
    with pytest.raises(th.ConvergenceError, match="floats"):
        th.cramer_rao("Gamma(rate=1)", {"shape": shape}, censor=50)


def test_values_that_round_onto_an_end():
    mirrored = th.Density("b*(1 - x)**(b - 1)", support=(0, 1), bounds={"b": (0, None)})
    assert th.cramer_rao(mirrored, {"b": 0.5}) == approx(0.25, rel=1e-4)
    found = th.cramer_rao("Gamma(loc=100, rate=1)", {"shape": 0.5}, censor=150)
    assert found == approx(1 / special.polygamma(1, 0.5), rel=1e-4)
    life, at = "Weibull(loc='l')", {"l": 0, "scale": 1000, "shape": 2.3}
    assert th.cramer_rao(life, at, censor=1e4, of="l") == approx(th.cramer_rao(life, at, of="l"), rel=1e-4)


def test_singular_points_have_no_bound():
    with pytest.raises(th.NotIdentifiedError):
        th.cramer_rao("Normal(mean='a**3', sd=1)", {"a": 0}, of="a**3")
    with pytest.raises(th.NotIdentifiedError):
        th.cramer_rao("Binomial(trials=1)", {"p": 0.3}, truncate=(1, None))
    with pytest.raises(th.ModelError, match="no derivative"):
        th.cramer_rao("normal", {"mean": 0, "sd": 1}, of="abs(mean)")
    assert th.cramer_rao("normal", {"mean": 0, "sd": 1}, of="mean**2") == 0


def test_censored_information_under_a_shared_nuisance():
    prior = {"u": th.Gamma(shape=2, rate=2)}
    shared, redrawn = (th.marginalize(th.Exponential(rate="t*u"), prior, shared=s) for s in (True, False))
    for limit in 0.003, 1:
        right = th.fisher_information(redrawn, {"t": 1}, censor=limit)
        assert th.fisher_information(shared, {"t": 1}, n=1, censor=limit) == approx(right, rel=0.01)
    noisy = th.marginalize(th.Normal(mean="nu", var="theta"), {"nu": th.Normal(mean=0, sd=1)}, shared=True)
    with pytest.raises(th.ConvergenceError, match="varies too much"):
        th.fisher_information(noisy, {"theta": 0.0001}, n=1, censor=0)


@pytest.mark.parametrize(
    ("model", "odd", "plain"),
    [
        (
            "exponential",
            {"censor": [0.5, 3], "truncate": (1, None)},
            {"censor": [1, 3], "truncate": (1, None)},
        ),
        ("poisson", {"censor": 4, "truncate": (None, 6.5)}, {"censor": 4, "truncate": (None, 6)}),
        (
            "poisson",
            {"censor": (2, None), "truncate": (0.5, None)},
            {"censor": (2, None), "truncate": (1, None)},
        ),
    ],
)
def test_limits_beside_a_window(model, odd, plain):
    one, other = (th.risk(model, "ml", {"rate": 2}, n=100, reps=100, **scheme) for scheme in (odd, plain))
    assert np.ravel(one.mse) == approx(np.ravel(other.mse))


def test_an_error_survives_pickling():
    found = th.efficiency("Normal(sd=1)", lambda x: x[..., 0], {"mean": [0, 1]}, n=3, reps=100)
    assert pickle.loads(pickle.dumps(found)).error == approx(found.error)


def test_a_prior_that_excludes_the_truth():
    narrow = th.Bayes(prior={"mean": th.Uniform(low=1, high=2)})
    assert th.efficiency("Normal(sd=1)", narrow, {"mean": 1.5}) == 1
    with pytest.raises(th.ModelError, match="range of its prior"):
        th.efficiency("Normal(sd=1)", narrow, {"mean": 0})


def test_censoring_at_a_large_offset():
    near, far = (th.cramer_rao("normal", {"mean": m, "sd": 1}, of="mean", censor=m) for m in (0, 1e11))
    assert far == approx(near, rel=1e-4)
