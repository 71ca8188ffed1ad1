"""Posteriors and quantities that mislead a plain grid, against closed forms."""

from functools import partial

import numpy as np
import pytest
from scipy import integrate, special, stats

import thetahat as th


@pytest.fixture(scope="module")
def normal():
    return th.posterior("Normal(sd=1)", [0.3], prior="flat")


def test_quantities_that_turn_back(normal):
    square, levels = stats.ncx2(1, 0.09), np.array([0.001, 0.025, 0.5, 0.975])
    assert normal.marginal("mean**2").cdf(square.ppf(levels)) == pytest.approx(levels, abs=1e-8)
    assert normal.marginal("abs(mean)").quantile(levels) == pytest.approx(square.ppf(levels) ** 0.5, rel=1e-5)
    assert normal.marginal("1/mean**2").quantile(0.975) == pytest.approx(1 / square.ppf(0.025), rel=1e-5)
    assert normal.marginal("1/mean").cdf(200) == pytest.approx(
        1 - np.diff(stats.norm(0.3).cdf([0, 0.005]))[0], abs=1e-8
    )


def test_ends_of_a_quantity(normal):
    assert normal.marginal("exp(mean**2)").quantile([0, 1]) == pytest.approx([1, np.inf])
    assert list(normal.marginal("1/abs(mean)").quantile([0, 1])) == [0, np.inf]
    even = th.posterior("Binomial(trials=20)", [9], prior="flat")
    assert even.marginal("p*(1-p)").quantile(1) == pytest.approx(0.25, rel=1e-12)
    assert (
        th.posterior("Binomial(trials=10)", [0], prior="jeffreys").marginal("log(p)").quantile(0) == -np.inf
    )


def test_moment_that_the_far_tail_decides(normal):
    assert normal.marginal("exp(5*mean)").sd() == pytest.approx(stats.lognorm(5, scale=np.exp(1.5)).std())


def test_moments_of_odds_whose_denominator_rounds_to_zero():
    def mean(successes, prior, of):
        return th.posterior("Binomial(trials=10)", [successes], prior=prior).marginal(of).mean()

    assert mean(9, "flat", "p/(1-p)") == pytest.approx(10)
    assert mean(10, "jeffreys", "log(p/(1-p))") == pytest.approx(special.psi(10.5) - special.psi(0.5), 1e-5)
    assert not np.isfinite(mean(10, "flat", "p/(1-p)"))


@pytest.mark.parametrize("place", [0, -0.7])
def test_spike_and_slab_as_text(place):
    prior = f"exp(-mean**2/200)/10 + exp(-(mean - {place})**2/0.0002)/0.01"
    centres, variances = np.array([0, place]), np.array([100, 1e-4])
    weights = stats.norm(centres, np.sqrt(1 + variances)).pdf(1)
    expected = np.average((centres + variances) / (1 + variances), weights=weights)
    assert th.posterior("Normal(sd=1)", [1.0], prior=prior).marginal("mean").mean() == pytest.approx(expected)


def test_periodic_likelihood():
    model, a = th.Normal(mean="sin(a)", sd=0.1), np.linspace(0, 100, 200_001)
    density = stats.norm(np.sin(a), 0.1).pdf(0.5) / 100
    found = th.posterior(model, [0.5], prior=th.Uniform(low=0, high=100))
    assert found.log_evidence == pytest.approx(np.log(integrate.simpson(density, x=a)), abs=1e-5)
    with pytest.raises(th.Error):
        th.posterior(model, [0.5], prior="flat")


@pytest.mark.parametrize("half", [5, 10, 40])
def test_plateau(half):
    found = th.posterior("Normal(sd=1)", low=[-half], high=[half], prior="flat")
    assert found.marginal("mean").var() == pytest.approx(half**2 / 3 + 1)


def test_negative_prior_is_refused():
    with pytest.raises(th.ModelError, match="negative"):
        th.posterior("Normal(sd=1)", [0.3], prior="mean")


def test_a_predictive_reaches_as_far_as_its_support_moves():
    new = th.posterior("Uniform(low=0)", [1, 3.0], prior="1/high").predictive()
    assert list(new.quantile([0, 1])) == [0, np.inf]


def test_a_slope_whose_variance_lies_in_the_funnel():
    z, y = np.arange(5.0), [0.3, 1.9, 1.4, 3.6, 3.9]
    found = th.posterior(th.Normal(mean="a + b*z", covariates=["z"]), y, data={"z": z}, prior="1/sd")
    assert found.marginal("b").sd() == pytest.approx(3**0.5 * stats.linregress(z, y).stderr, rel=1e-4)


def test_a_mean_that_diverges_faster_than_floats_can_follow():
    """Gamma(1 + 1/shape) outgrows any power of the shape."""
    prior = {"scale": "1/scale", "shape": th.Gamma(shape=4, rate=2)}
    assert th.posterior("weibull", np.arange(1, 21), prior=prior).marginal("mean()").mean() == np.inf


def test_a_covariate_that_no_model_allows():
    case = {"model": th.Poisson(rate="t*r", covariates=["t"]), "x": [1, 2], "data": {"t": [1, 2]}}
    post, fit = th.posterior(**case, prior="flat"), th.fit(**case)
    for ask in post.predictive, partial(post.marginal, "mean()"), partial(fit.estimate, "rate"):
        with pytest.raises(th.ModelError, match="given= makes rate -"):
            ask(given={"t": -2})


@pytest.mark.parametrize("prior", ["jeffreys", "1/s"])
def test_a_density_that_is_not_normalised(prior):
    model = th.Density("exp(-x/s)", support=(0, None), bounds={"s": (0, None)})
    with pytest.raises(th.ModelError, match="not 1"):
        th.posterior(model, [1, 2, 3, 4.0], prior=prior)


def test_keys_that_became_floats():
    post = th.posterior("poisson", [1, 2], by=[1, 2], prior="flat").update([4, 5], by=[2.0, 3.0])
    assert list(post.to_frame()["group"]) == [1, 2, 3]
