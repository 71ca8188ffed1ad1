import numpy as np
import pytest
from pytest import approx
from scipy import stats

import thetahat as th

TRUTHS = [
    th.Normal(mean=5, sd=2),
    th.LogNormal(meanlog=1, sdlog=0.3),
    th.StudentT(df=25, loc=5, scale=2),
    th.Logistic(loc=5, scale=2),
    th.Uniform(low=2, high=5),
    th.Exponential(rate=0.5),
    th.Gamma(shape=2.5, rate=0.5),
    th.Weibull(shape=1.7, scale=9),
    th.Gumbel(loc=5, scale=2),
    th.GEV(loc=5, scale=2, shape=-0.1),
    th.GPD(scale=3, shape=-0.1),
    th.Beta(a=2, b=5),
    th.Bernoulli(p=0.3),
    th.Poisson(rate=4),
    th.Geometric(p=0.3),
    th.NegativeBinomial(mean=4, size=2),
]


@pytest.mark.parametrize("truth", TRUTHS, ids=repr)
def test_the_moments_match(truth):
    x = truth.sample(20_000, rng=1)
    fit = th.fit(truth.family, x, method="moments")
    used = "mvk" if truth.family == "StudentT" else "mvs"[: len(truth.params)]
    wanted = {"m": x.mean(), "v": x.var(), "s": stats.skew(x), "k": stats.kurtosis(x)}
    assert np.ravel(fit.distribution.to_scipy().stats(used)) == approx(
        [wanted[key] for key in used], rel=1e-7
    )


@pytest.mark.parametrize("truth", TRUTHS, ids=repr)
def test_the_errors_are_the_spread_over_replicates(truth):
    fits = th.fit(truth.family, truth.sample((600, 2000), rng=2), axis=1, method="moments")
    name = "loc" if truth.family == "StudentT" else fits.model.parameters[-1]
    assert np.nanmedian(fits.se[name]) == approx(fits.params[name].std(), rel=0.1)


def test_a_beta_binomial_matches_its_mean_and_variance():
    x = th.BetaBinomial(a=2, b=5, trials=20).sample(500, rng=1)
    fitted = th.fit("BetaBinomial(trials=20)", x, method="moments").distribution
    assert fitted.to_scipy().stats("mv") == approx((x.mean(), x.var()), rel=1e-7)


def test_a_known_mean_leaves_the_variance_about_it():
    x = np.random.default_rng(0).normal(1, 2, 30)
    fit = th.fit("Normal(mean=0)", x, method="moments")
    assert fit.estimate("sd") == approx((np.mean(x**2) ** 0.5, np.mean(x**2) ** 0.5 / 60**0.5))
    assert fit.interval().method == "bootstrap"


def test_out_of_range_and_boundary():
    under = th.fit("negative_binomial", [3, 4, 4, 5], method="moments")
    assert (under.status, under.params["size"]) == ("out_of_range", approx(16 / (0.5 - 4)))
    assert th.fit("uniform", [0, 4, 5, 5, 5, 5, 6], method="moments").status == "out_of_range"
    none = th.fit("poisson", [0, 0], method="moments")
    assert (none.status, none.params["rate"]) == ("boundary", 0)


def test_refusals():
    with pytest.raises(th.ModelError, match="finite moments"):
        th.fit("cauchy", [1, 2, 4], method="moments")
    with pytest.raises(th.ModelError, match="censoring"):
        th.fit("normal", [1, 2, 4], right_censored=[0, 0, 1], method="moments")
    with pytest.raises(th.ModelError, match="maximum likelihood"):
        th.fit("normal", [1, 2, 4], method="moments").interval("sd", method="profile")
