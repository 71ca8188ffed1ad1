"""Likelihoods with many maxima, flat directions or walls, where a search can rest in the wrong place."""

import numpy as np
import pytest
from numpy.random import default_rng
from pytest import approx
from scipy import stats

import thetahat as th


@pytest.mark.parametrize("seed", range(3))
def test_two_lines_that_cross(seed):
    rng = default_rng(seed)
    t = rng.uniform(0, 10, 200)
    y = np.where(rng.random(200) < 0.5, 1 + 2 * t, 20 - 2 * t) + rng.normal(size=200)
    model = th.Mixture([th.Normal(mean=f"a{i} + b{i}*t", covariates="t") for i in (1, 2)])
    found = th.fit(model, y, data={"t": t}).params
    assert sorted([found["b1"], found["b2"]]) == approx([-2, 2], abs=0.15)


def test_a_trend_in_angles_that_cross_the_cut():
    z = np.arange(40.0)
    fit = th.fit(
        th.VonMises(mean="a + b*z", covariates="z"), default_rng(0).vonmises(2 + 0.05 * z, 4), data={"z": z}
    )
    assert fit.params["b"] == approx(0.05, abs=0.01)


def test_intervals_of_angles():
    fit = th.fit("von_mises", default_rng(0).vonmises(3, 2, 40))
    resampled = fit.interval("mean", method="bootstrap", kind="nonparametric")
    assert list(resampled) == approx(list(fit.interval("mean")), abs=0.1)
    assert list(th.fit("von_mises", default_rng(3).vonmises(0, 0.8, 25)).interval("cdf(-2.9)")) == [0, 1]


SHORT = pytest.mark.xfail(strict=True, raises=AssertionError, reason="A profile's end is 0.2% short.")


@pytest.mark.parametrize("seed", [4, pytest.param(5, marks=SHORT), 21])
def test_a_truncated_laplace_is_highest_at_one_of_many_corners(seed):
    x = default_rng(seed).laplace(10, 2, 40).round(2)
    x, scales = x[x > 9], np.geomspace(0.5, 8, 3000)
    heights = [
        stats.laplace.logpdf(x[:, None], m, scales).sum(axis=0) - len(x) * stats.laplace.logsf(9, m, scales)
        for m in x
    ]
    fit, profile = th.fit("laplace", x, truncate=(9, None)), np.max(heights, axis=0)
    assert fit.loglik == approx(profile.max(), abs=1e-5)
    assert fit.interval("scale").high >= scales[profile > profile.max() - 1.9207].max()


@pytest.mark.parametrize(
    ("model", "keywords"),
    [
        ("ZeroInflated(poisson)", {"x": [1, 2, 2, 3, 3, 3, 4, 5], "truncate": (1, None)}),
        ("ZeroInflated(poisson)", {"x": [1, 1, 2, 3, 6], "truncate": (1, None)}),
        ("ZeroInflated(bernoulli)", {"x": [0, 1], "counts": [10, 30]}),
    ],
)
def test_what_cancels_has_no_estimate(model, keywords):
    with pytest.raises(th.NotIdentifiedError, match="p_zero"):
        th.fit(model, **keywords)


def test_a_ridge_that_leads_nowhere():
    x = default_rng(0).normal(size=30)
    with pytest.raises(th.NoMaximumError):
        th.fit("skew_normal", x[x > -0.718], truncate=(-0.718, None))
    with pytest.raises(th.NoMaximumError):
        th.fit("from_scipy('nbinom')", [2, 3, 3, 4, 3, 2, 4, 3, 1, 5] * 5)


def test_profiles_beside_a_limit_or_a_spike():
    x = [1.67, 2.67, 1.39, 1.62, 1.31, 1.35, 0.05, 1.36, 0.55, 1.05, 2.14, 1.26, 2.51, 1.02, 0.77, 0.98, 1.35]
    x += [2.37, 0.39, 1.13, 1, 0.9, 0.21, 0.42, 0.93]
    assert (
        th.fit("rice", x).interval("quantile(0.9)").low
        <= th.fit("rayleigh", x).interval("quantile(0.9)").low + 1e-3
    )
    y = 10 + default_rng(0).weibull(2.2, 30)
    limit = np.sort(y)[20] + 0.01
    fit = th.fit("Weibull(loc='loc')", np.minimum(y, limit), right_censored=y > limit)
    assert (fit.interval("shape").low, fit.interval("loc").high) == (0, y.min())


def test_a_threshold_posterior_ends_at_the_least_value():
    x = 5 + default_rng(1).weibull(1.5, 20)
    prior = {"shape": th.Uniform(low=1, high=5), "loc": th.Uniform(low=3, high=6)}
    found = th.posterior("Weibull(scale=1, loc='loc')", x, prior=prior).marginal("loc")
    assert found.quantile([0.9, 0.975, 0.99]) == approx([5.0769, 5.0900, 5.0932], abs=1e-3)


def test_the_bootstrap_beside_an_end_or_a_limit():
    x = stats.pareto.rvs(1.5, size=(100, 30), random_state=0)
    low, high = th.fit("pareto", x, axis=1).interval("quantile(0.99)", method="bootstrap", replicates=400)
    assert low.min() > 1
    assert np.mean((low < 100 ** (1 / 1.5)) & (high > 100 ** (1 / 1.5))) >= 0.88
    drawn = th.fit("burr", default_rng(1).weibull(2, 60)).bootstrap("median()", replicates=200)
    assert (np.isinf(drawn["k"]).mean() > 0.1, np.isfinite(drawn["median()"]).all()) == (True, True)


def test_a_ratio_test_at_a_corner():
    x = default_rng(0).laplace(size=50)
    test = th.likelihood_ratio_test(th.fit("Laplace(loc=0)", x), th.fit("laplace", x))
    assert test.statistic == approx(100 * np.log(np.abs(x).sum() / np.abs(x - np.median(x)).sum()))
