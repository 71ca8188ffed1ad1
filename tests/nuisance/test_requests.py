"""Priors in all their forms, what is refused, and the model as an object."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import thetahat as th

VARIANCE, BOTH = th.Normal(mean="nu", var="theta"), th.Normal(mean="theta + nu", var="nu")
SIGNAL, STANDARD = th.Poisson(rate="theta + nu"), th.Normal(mean=0, sd=1)
X = [1.83, -0.47, 2.91, 0.64, 3.52, 1.15]


@pytest.mark.parametrize("criterion", ["mean", "median"])
@pytest.mark.parametrize(
    "priors",
    [
        [th.Exponential(rate=2), "Exponential(rate=2)", "exp(-2*nu)", stats.expon(scale=0.5)],
        [
            th.Discrete([1, 2, 3], probs=[0.25, 0.5, 0.25]),
            "Discrete([2, 1, 3, 2])",
            stats.binom(2, 0.5, loc=1),
        ],
    ],
    ids=["continuous", "discrete"],
)
def test_ways_to_write_a_prior(priors, criterion):
    first, *others = (
        th.marginalize(BOTH, {"nu": p}, shared=True, criterion=criterion).at(theta=0) for p in priors
    )
    for law in others:
        assert law.pdf(X) == approx(first.pdf(X), rel=1e-7)


@pytest.mark.parametrize("criterion", ["mean", "median"])
@pytest.mark.parametrize(
    ("model", "prior", "words"),
    [
        (VARIANCE, "flat", "improper"),
        (VARIANCE, "jeffreys", "improper"),
        (BOTH, "1/nu", "improper"),
        (BOTH, STANDARD, "50% of its mass on invalid values"),
        (BOTH, th.Discrete([0, 1]), "invalid values"),
        (SIGNAL, th.Normal(mean=2, sd=1), "invalid values"),
        (th.Normal(sd="1 - nu"), th.Exponential(rate=1), "invalid values"),
        (th.Bernoulli(p="theta*nu"), STANDARD, "invalid values"),
        (VARIANCE, th.Normal(), "one number for each argument"),
        (VARIANCE, [1, 2], "must be a distribution"),
        (VARIANCE, "exp(-theta*nu)", "may depend on nu alone"),
    ],
    ids=str,
)
def test_bad_priors(model, prior, words, criterion):
    with pytest.raises(th.ModelError, match=words):
        th.marginalize(model, {"nu": prior}, shared=True, criterion=criterion)


@pytest.mark.parametrize(
    ("prior", "options", "words"),
    [
        ({"nu": 0.0}, {}, "whole prior"),
        ({"mu": STANDARD}, {}, "not free"),
        (STANDARD, {}, "maps each nuisance"),
        ({"nu": STANDARD}, {"shared": None}, "True, if one draw"),
        ({"nu": STANDARD}, {"criterion": "mode"}, "no criterion"),
        ({"nu": STANDARD}, {"median": "low"}, "Did you mean 'lower'"),
        ({"nu": STANDARD}, {"scan": 3}, "scan="),
    ],
)
def test_bad_requests(prior, options, words):
    with pytest.raises(th.ModelError, match=words):
        th.marginalize(VARIANCE, prior, **{"shared": True} | options)


def test_shared_has_no_default():
    with pytest.raises(TypeError, match="shared"):
        th.marginalize(VARIANCE, {"nu": STANDARD})


def test_what_does_not_apply_is_refused():
    model = th.marginalize(VARIANCE, {"nu": STANDARD}, shared=True)
    for ask, words in [
        (lambda: model.at(nu=1), "has been removed"),
        (lambda: th.Truncated(model, lower=0), "marginalised"),
        (lambda: th.marginalize(model, {"theta": th.Exponential(rate=1)}, shared=True), "one call"),
        (lambda: th.fit(model, X).estimate("mean"), "depends on a nuisance"),
        (lambda: th.fit(model, X, method="moments"), "cannot use a shared"),
        (lambda: th.fit("Discrete([1, 2])", X), "is a prior"),
        (lambda: th.posterior("Normal(sd=1)", X, prior=th.Discrete([0, 1])), "marginalize"),
    ]:
        with pytest.raises(th.ModelError, match=words):
            ask()


def test_the_prior_bounds_a_signal():
    model = th.marginalize(SIGNAL, {"nu": th.Gamma(shape=3, rate=1.5)}, shared=True, criterion="median")
    assert th.fit(model, [0, 1, 0]).params == {"theta": 0}
    with pytest.raises(th.ModelError, match="outside its bounds"):
        model.at(theta=-0.5)


def test_a_bare_median_claims_no_coverage():
    fit = th.fit(th.marginalize(VARIANCE, {"nu": 0}, shared=True, criterion="median"), X)
    plain = th.fit(VARIANCE.at(nu=0), X)
    assert fit.params == plain.params
    assert np.isnan(fit.se["theta"])
    with pytest.raises(th.ModelError, match="no coverage can be claimed"):
        fit.interval()
    assert list(fit.interval(method="profile")) == list(plain.interval())
    assert "no coverage can be claimed" in repr(fit)


@pytest.mark.parametrize("prior", [th.Gamma(shape=2, rate=3), th.Discrete([0.25, 1]), stats.gamma(2)])
@pytest.mark.parametrize("criterion", ["mean", "median"])
def test_pickles(prior, criterion):
    model = th.marginalize(BOTH, {"nu": prior}, shared=True, criterion=criterion)
    fit = th.fit(model, X)
    again, law = pickle.loads(pickle.dumps((fit, fit.distribution)))
    assert (again.model, again.params, again.notes, law) == (model, fit.params, fit.notes, fit.distribution)
    assert list(again.interval(method="profile")) == list(fit.interval(method="profile"))
    assert law.params == fit.params
    assert model != th.marginalize(BOTH, {"nu": prior}, shared=False, criterion=criterion)


def test_version_1_pickles_still_open():
    *fits, law = pickle.loads((Path(__file__).parent / "data" / "version_1.pickle").read_bytes())
    priors = {"mean": th.Gamma(shape=2, rate=3), "median": th.Discrete([0.25, 1])}
    for fit, (criterion, prior) in zip(fits, priors.items(), strict=True):
        again = th.fit(th.marginalize(BOTH, {"nu": prior}, shared=True, criterion=criterion), X)
        assert (fit.model, fit.params) == (again.model, approx(again.params))
        assert list(fit.interval(method="profile")) == approx(list(again.interval(method="profile")))
    assert law == fits[0].distribution


def test_a_marginal_model_as_a_prior():
    prior = th.marginalize(th.Normal(sd=3), {"mean": th.Normal(mean=1, sd=4)}, shared=False)
    found, exact = (
        th.posterior("Normal(sd=9)", X, prior=p).marginal() for p in (prior, th.Normal(mean=1, sd=5))
    )
    assert (found.mean(), found.sd()) == approx((exact.mean(), exact.sd()))


def test_discrete():
    law = th.Discrete([3, 1, 3, 2], probs=[0.25, 0.25, 0.25, 0.25])
    assert list(law.cdf([0, 1, 2.5, 3])) == [0, 0.25, 0.5, 1] == list(1 - law.sf([0, 1, 2.5, 3]))
    assert list(law.pdf([1, 1.5, 3])) == [0.25, 0, 0.5]
    assert list(law.quantile([0, 0.5, 0.51, 1])) == [1, 2, 3, 3]
    assert (law.mean(), law.var(), law.mode()) == (2.25, 0.6875, 3)
    assert law.sample(4000, rng=0).mean() == approx(2.25, abs=0.05)
    for values, probs in ([], None), ([1, np.nan], None), ([1, 2], [0.5, 0.6]), ([1, 2], [1]), (["a"], None):
        with pytest.raises(th.ModelError):
            th.Discrete(values, probs=probs)
