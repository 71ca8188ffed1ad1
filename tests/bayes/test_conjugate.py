"""Conjugate posteriors against their formulas, and the numerical route against each of them."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import thetahat as th

RNG = np.random.default_rng(0)
X, K, T = RNG.gamma(3, 2, 12), RNG.poisson(2, 12), RNG.uniform(0.5, 2, 12)
BETA, GAMMA = th.Beta(a=2, b=3), th.Gamma(shape=2, rate=3)
UPDATED = {"shape": 2 + K.sum(), "rate": 15}

# The model, its data, the prior, the posterior's arguments, and the predictive's family.
CASES = {
    "bernoulli": (
        "bernoulli",
        {"x": K > 1},
        BETA,
        {"a": 2 + (K > 1).sum(), "b": 3 + (K <= 1).sum()},
        "Bernoulli",
    ),
    "binomial": (
        "Binomial(trials=9)",
        {"x": K},
        BETA,
        {"a": 2 + K.sum(), "b": 111 - K.sum()},
        "BetaBinomial",
    ),
    "geometric": ("geometric", {"x": K}, BETA, {"a": 14, "b": 3 + K.sum()}, None),
    "poisson": ("poisson", {"x": K}, GAMMA, UPDATED, "NegativeBinomial"),
    "scipy's prior": ("poisson", {"x": K}, stats.gamma(2, scale=1 / 3), UPDATED, "NegativeBinomial"),
    "prior as text": ("poisson", {"x": K}, "rate*exp(-3*rate)", UPDATED, "NegativeBinomial"),
    "jeffreys": ("poisson", {"x": K}, "jeffreys", {"shape": 0.5 + K.sum(), "rate": 12}, "NegativeBinomial"),
    "exposure": (
        "Poisson(rate='r*t', covariates='t')",
        {"x": K, "data": {"t": T}},
        GAMMA,
        {**UPDATED, "rate": 3 + T.sum()},
        None,
    ),
    "censored": (
        "exponential",
        {"x": X, "right_censored": K > 2},
        GAMMA,
        {"shape": 2 + (K <= 2).sum(), "rate": 3 + X.sum()},
        "GPD",
    ),
    "own density": (
        "Density('r*exp(-r*x)', support=(0, None))",
        {"x": X},
        GAMMA,
        {"shape": 14, "rate": 3 + X.sum()},
        None,
    ),
    "gamma rate": ("Gamma(shape=3)", {"x": X}, GAMMA, {"shape": 38, "rate": 3 + X.sum()}, None),
    "precision": (
        "Normal(mean=5, precision='xi')",
        {"x": X},
        GAMMA,
        {"shape": 8, "rate": 3 + ((X - 5) ** 2).sum() / 2},
        "StudentT",
    ),
    "mean": (
        "Normal(sd=2)",
        {"x": X + 1e6},
        th.Normal(mean=1e6, sd=1),
        {"mean": 1e6 + X.sum() / 16, "sd": 0.5},
        "Normal",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_update_and_its_numerical_twin(name):
    model, data, prior, arguments, family = CASES[name]
    exact, numerical = (th.posterior(model, prior=prior, method=m, **data) for m in (None, "quadrature"))
    assert (exact.method, exact.error) == ("conjugate", 0)
    assert exact.marginal().params == approx(arguments, rel=1e-11)
    levels = [0.01, 0.5, 0.99]
    assert numerical.marginal().cdf(exact.marginal().quantile(levels)) == approx(levels, abs=1e-9)
    assert numerical.log_evidence == (exact.log_evidence and approx(exact.log_evidence, abs=1e-8))

    given = {"t": 2} if exact.model.covariates else None
    named, mixed = exact.predictive(given=given), numerical.predictive(given=given)
    assert named.family == family
    x = named.quantile([0.1, 0.6, 0.95])
    assert mixed.quantile([0.1, 0.6, 0.95]) == approx(x, rel=1e-7)
    assert np.array([mixed.cdf(x), mixed.pdf(x)]) == approx(np.array([named.cdf(x), named.pdf(x)]), abs=1e-7)
    assert [mixed.mean(), mixed.sd()] == approx([named.mean(), named.sd()], rel=1e-6)


def test_an_unnamed_predictive():
    """A gamma with a gamma rate is a beta prime."""
    new = th.posterior("Gamma(shape=3)", X, prior=GAMMA).predictive()
    truth = stats.betaprime(3, 38, scale=3 + X.sum())
    assert [new.cdf(4), new.mean(), new.sd()] == approx([truth.cdf(4), truth.mean(), truth.std()], rel=1e-7)
    assert stats.kstest(new.sample(5000, rng=0), truth.cdf).pvalue > 0.01


@pytest.mark.parametrize(("form", "prior"), [("sd", "1/s"), ("var", "1/s"), ("precision", "1/s")])
def test_students_t_in_any_form(form, prior):
    post = th.posterior(th.Normal(**{form: "s"}), X, prior=prior)
    scale = X.std(ddof=1) / 12**0.5
    assert post.marginal("mean").params == approx({"df": 11, "loc": X.mean(), "scale": scale})
    assert post.predictive().params == approx({"df": 11, "loc": X.mean(), "scale": scale * 13**0.5})
    variance, draws = stats.invgamma(5.5, scale=12 * X.var() / 2), post.sample(5000, rng=0)
    assert post.marginal("var()").quantile([0.05, 0.95]) == approx(variance.ppf([0.05, 0.95]), rel=1e-6)
    assert stats.kstest(draws["mean"], stats.t(11, X.mean(), scale).cdf).pvalue > 0.01
    assert stats.kstest(draws["s"] ** {"sd": 2, "var": 1, "precision": -1}[form], variance.cdf).pvalue > 0.01


def test_a_prior_that_is_only_near_conjugate_is_not_taken_for_it():
    x = RNG.poisson(3, 1_000_000)
    assert th.posterior("poisson", x, prior=th.LogNormal(meanlog=1, sdlog=3)).method == "quadrature"
    with pytest.raises(th.ModelError, match="not conjugate"):
        th.posterior("poisson", K, prior=th.LogNormal(meanlog=1, sdlog=3), method="conjugate")


def test_a_truncated_prior():
    post = th.posterior("poisson", K, prior=th.Truncated(GAMMA, upper=1.5))
    whole = stats.gamma(UPDATED["shape"], scale=1 / 15)
    assert post.marginal().cdf(1.2) == approx(whole.cdf(1.2) / whole.cdf(1.5), rel=1e-10)
    plain = th.posterior("poisson", K, prior=GAMMA)
    assert post.bayes_factor(plain) == approx(whole.cdf(1.5) / GAMMA.cdf(1.5), rel=1e-10)
