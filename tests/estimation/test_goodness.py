"""Tests of fit: statistics against scipy and quadrature, and p-values against their promised level."""

from itertools import pairwise

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import thetahat as th

X = th.Weibull(shape=1.5, scale=7).sample(40, rng=3)


@pytest.mark.parametrize("test", ["ad", "cvm", "ks"])
def test_statistic_and_p_value_are_scipys(test):
    found = th.fit("normal", X).goodness_of_fit(test, replicates=4999)
    known = dict(zip(["loc", "scale"], stats.norm.fit(X), strict=True))
    fixed = stats.goodness_of_fit(stats.norm, X, known_params=known, statistic=test, n_mc_samples=9, rng=0)
    assert found.statistic == approx(fixed.statistic, rel=1e-9)
    peer = stats.goodness_of_fit(stats.norm, X, statistic=test, n_mc_samples=4999, rng=0)
    assert found.pvalue == approx(peer.pvalue, abs=5 * found.error + 0.005)


def test_a_censored_statistic_is_its_integral():
    limits = np.random.default_rng(0).uniform(2, 12, 40)
    x, censored = np.minimum(X, limits), limits < X
    fit = th.fit("gumbel", x, right_censored=censored)
    law, steps = fit.distribution, stats.ecdf(stats.CensoredData.right_censored(x, censored)).cdf

    def part(t):
        return (steps.evaluate(t) - law.cdf(t)) ** 2 * law.pdf(t) / (law.cdf(t) * law.sf(t))

    ends = np.r_[law.quantile(1e-14), np.sort(x)]
    assert censored[x.argmax()]
    right = 40 * sum(integrate.quad(part, a, b)[0] for a, b in pairwise(ends))
    assert fit.goodness_of_fit().statistic == approx(right, rel=1e-7)
    assert th.fit("gumbel_min", -x, left_censored=censored).goodness_of_fit().statistic == approx(
        right, rel=1e-6
    )


def p_values(model, make, count=150):
    rng = np.random.default_rng(1)
    return np.array(
        [th.fit(model, **make(rng)).goodness_of_fit(replicates=100, rng=rng).pvalue for _ in range(count)]
    )


def censored(rng):
    x, limits = rng.weibull(2, 40), rng.uniform(0.3, 2, 40)
    return {"x": np.minimum(x, limits), "right_censored": x > limits}


T = np.linspace(0, 1, 60)
TRUE = {
    "weibull": censored,
    "exponential": lambda rng: {"x": T + rng.exponential(size=60), "truncate": (T, None)},
    "rayleigh": lambda rng: {**censored(rng), "truncate": (None, 9)},
    "uniform": lambda rng: {"x": rng.random(20)},
    "poisson": lambda rng: {"x": rng.poisson(4, 80)},
    "Poisson(rate='exp(a + b*t)', covariates=['t'])": lambda rng: {
        "x": rng.poisson(3 + 0 * T),
        "data": {"t": T},
    },
    "Normal(mean='a + b*t', covariates=['t'])": lambda rng: {"x": rng.normal(9 * T), "data": {"t": T}},
}


@pytest.mark.parametrize("model", TRUE)
def test_p_values_are_uniform_under_the_model(model):
    assert stats.kstest(p_values(model, TRUE[model]), "uniform").statistic < 0.14


def test_wrong_models_are_rejected():
    assert np.median(p_values("exponential", censored, 20)) < 0.05
    assert np.median(p_values("poisson", lambda rng: {"x": rng.negative_binomial(2, 0.3, 80)}, 20)) < 0.05


def test_counts_and_groups_equal_plain_samples():
    plain = th.fit("gamma", np.repeat(X, 2)).goodness_of_fit()
    assert th.fit("gamma", X, counts=[2] * 40).goodness_of_fit()[1:] == approx(plain[1:])
    with pytest.warns(th.FailedGroupsWarning):
        grouped = th.fit("gamma", [-np.repeat(X, 2), np.repeat(X, 2)], axis=1).goodness_of_fit()
    assert grouped.pvalue == approx([np.nan, plain.pvalue], nan_ok=True)


@pytest.mark.parametrize(
    ("model", "data", "test", "words"),
    [
        ("gamma", {"low": X, "high": X + 1}, None, "ranges"),
        ("normal", {"x": [1, 2]}, None, "more values"),
        ("uniform", {"x": X}, "ad", "no test"),
        ("poisson", {"x": X.round()}, "ks", "no test"),
        ("bernoulli", {"x": X > 5}, None, "nothing to test"),
    ],
)
def test_refusals(model, data, test, words):
    with pytest.raises(th.ModelError, match=words):
        th.fit(model, **data).goodness_of_fit(test)


def test_a_distant_limit_of_truncation_changes_no_simulation():
    data = {"x": np.minimum(X, 8), "right_censored": X > 8}
    plain, cut = th.fit("exponential", **data), th.fit("exponential", **data, truncate=(None, 1000))
    ends = [list(fit.interval(method="calibrated")) for fit in (plain, cut)]
    assert ends[1] == approx(ends[0], rel=0.02)
    assert cut.goodness_of_fit().pvalue == approx(plain.goodness_of_fit().pvalue, abs=0.04)
