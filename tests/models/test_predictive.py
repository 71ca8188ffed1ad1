"""Named posterior predictives, against the integrals that they stand for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate

import thetahat as th

GAMMA, BETA, NORMAL = th.Gamma(mean=2, sd=0.8), th.Beta(a=3, b=5), th.Normal(mean=1, var=0.5)


@pytest.mark.parametrize(
    ("family", "name", "marginal", "known", "result"),
    [
        (th.Poisson, "rate", GAMMA, {}, th.NegativeBinomial),
        (th.Exponential, "rate", GAMMA, {}, th.GPD),
        (th.Exponential, "rate", GAMMA, {"loc": 0.5}, th.GPD),
        (th.Bernoulli, "p", BETA, {}, th.Bernoulli),
        (th.Binomial, "p", BETA, {"trials": 6}, th.BetaBinomial),
        *((th.Normal, "mean", NORMAL, {spread: 3}, th.Normal) for spread in ("sd", "var", "precision")),
        (th.Normal, "precision", GAMMA, {"mean": 2}, th.StudentT),
    ],
)
def test_one_free_argument(family, name, marginal, known, result):
    model, x = family(**{name: name}, **known), np.arange(5)
    predictive = model.predictive({name: marginal}, known)
    ends = marginal.quantile([1e-14, 1 - 1e-14])
    exact = integrate.quad_vec(lambda v: model.at(**{name: v}).pdf(x) * marginal.pdf(v), *ends)[0]
    assert type(predictive) is result
    assert_allclose(predictive.pdf(x), exact, rtol=1e-8)
    groups = marginal.at(**{key: [value, np.nan] for key, value in marginal.params.items()})
    assert_allclose(model.predictive({name: groups}, known).pdf(1), [exact[1], np.nan], rtol=1e-8)


def test_a_normal_with_both_free():
    shape, rate, centre, weight, x = 4, 3, 1, 2.5, np.arange(5)
    precision = th.Gamma(shape=shape, rate=rate)
    mean = th.StudentT(df=2 * shape, loc=centre, scale=(rate / shape / weight) ** 0.5)
    exact = integrate.quad_vec(
        lambda v: th.Normal(mean=centre, var=(1 + 1 / weight) / v).pdf(x) * precision.pdf(v), 0, 30
    )[0]
    assert_allclose(
        th.Normal().predictive({"mean": mean, "precision": precision}, {}).pdf(x), exact, rtol=1e-8
    )


@pytest.mark.parametrize(
    ("model", "posterior"),
    [
        (th.Weibull(shape=2), {"scale": GAMMA}),
        (th.Poisson(), {"rate": th.Truncated(GAMMA, upper=3)}),
        (th.Poisson(), {"rate": th.Gamma(shape=2, rate=1, loc=1)}),
        (th.Exponential(scale="scale"), {"scale": GAMMA}),
        (th.Exponential(loc="loc"), {"rate": GAMMA, "loc": NORMAL}),
        (th.Normal(), {"mean": NORMAL, "precision": GAMMA}),
        (th.Truncated("poisson", lower=1), {"rate": GAMMA}),
    ],
)
def test_other_pairs_have_no_name(model, posterior):
    assert model.predictive(posterior, {}) is None
