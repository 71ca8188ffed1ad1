"""The median criterion is a distribution, is the plug-in only where that is right, and is searched whole."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, special, stats

import thetahat as th

SCORES = special.ndtri((np.arange(200_001) + 0.5) / 200_001)
IRREGULAR = [
    th.Normal(mean="theta + nu", var="nu"),
    th.Gamma(shape="nu", mean="theta"),
    th.Logistic(loc="theta*sin(3*log(nu))", scale=0.5),
    th.Weibull(shape="nu", scale="theta*nu"),
]
models, thetas, spreads = st.sampled_from(IRREGULAR), st.floats(0.3, 3), st.floats(0.1, 1.2)


def median(model, prior, **options):
    return th.marginalize(model, prior, shared=False, criterion="median", **options)


def irregular(model, theta, spread):
    return median(model, {"nu": th.LogNormal(meanlog=0, sdlog=round(spread, 1))}).at(theta=theta)


@given(models, thetas, spreads)
def test_the_cdf_rises_from_0_to_1(model, theta, spread):
    law, levels = irregular(model, theta, spread), special.expit(np.linspace(-25, 25, 101))
    x = law.quantile(levels)
    assert (np.diff(law.cdf(np.linspace(x[0], x[-1], 300))) >= 0).all()
    assert law.cdf(x) == approx(levels, rel=1e-7)
    assert law.sf(x[:60]) == approx(1 - levels[:60], rel=1e-7)
    assert list(law.cdf([-np.inf, -1e30, 1e30, np.inf])) == [0, 0, 1, 1]


@given(models, thetas, spreads, st.floats(0.02, 0.7))
def test_the_density_integrates_to_the_cdf(model, theta, spread, start):
    law = irregular(model, theta, spread)
    x = np.linspace(*law.quantile([start, start + 0.25]), 2001)
    assert integrate.simpson(law.pdf(x), x=x) == approx(0.25, abs=1e-5)


@given(models, thetas, spreads, st.floats(0.001, 0.999))
def test_it_is_the_median_over_the_prior(model, theta, spread, level):
    law = irregular(model, theta, spread)
    values = model.at(theta=theta, nu=np.exp(round(spread, 1) * SCORES)).cdf(law.quantile(level))
    assert (values < level * (1 - 1e-9)).mean() < 0.5001 > (values > level * (1 + 1e-9)).mean()


MONOTONE = [
    (th.Normal, {"mean": 1}, "sd"),
    (th.Normal, {"sd": 2}, "mean"),
    (th.LogNormal, {"meanlog": 0}, "sdlog"),
    (th.StudentT, {"loc": 0, "scale": 1}, "df"),
    (th.Uniform, {"low": 0}, "high"),
    (th.Exponential, {"rate": 2}, "loc"),
    (th.Exponential, {"loc": 1}, "rate"),
    (th.Gamma, {"rate": 2}, "shape"),
    (th.Weibull, {"scale": 2}, "shape"),
    (th.GEV, {"loc": 0, "scale": 1}, "shape"),
    (th.GPD, {"scale": 1}, "shape"),
    (th.Beta, {"a": 2}, "b"),
    (th.Poisson, {}, "rate"),
    (th.NegativeBinomial, {"size": 2}, "mean"),
    (th.BetaBinomial, {"b": 2, "trials": 7}, "a"),
]


@pytest.mark.parametrize(("family", "fixed", "slot"), MONOTONE)
@given(level=st.floats(1e-9, 1 - 1e-9))
def test_it_is_the_plug_in_where_the_model_is_monotone(family, fixed, slot, level):
    prior = {"nu": th.Gamma(shape=4, rate=3)}
    plain = family(**fixed, **{slot: prior["nu"].median()})
    # The second expression is the same function, but hides that it is monotone.
    known, general = (
        median(family(**fixed, **{slot: text}), prior) for text in ("nu", "nu + 1e-300*sin(nu)")
    )
    assert (known.method, general.method) == ("plug-in", "level set")
    x = plain.quantile([level, 0.5])
    for law in known, general:
        assert law.cdf(x) == approx(plain.cdf(x), rel=1e-9)
        assert law.pdf(x) == approx(plain.pdf(x), rel=1e-6, abs=1e-14)


@pytest.mark.parametrize(
    ("model", "monotone"),
    [
        (th.Normal(mean="t*exp(-nu) + 3", sd=1), True),
        (th.Uniform(low="nu", high="nu + t"), True),
        (th.Binomial(p="expit(t + nu*z)", trials=5, covariates="z"), True),
        (th.Poisson(rate="t/nu", bounds={"nu": (0, None)}), True),
        (th.Density("nu*x**(nu - 1)", support=(0, 1), bounds={"nu": (0, None)}), True),
        (th.Normal(mean="nu**2", sd="t"), False),
        (th.Normal(mean="1/(nu - t)", sd=1), False),
        (th.Normal(mean="tan(nu)", sd="t"), False),
        (th.Normal(mean="nu", var="nu"), False),
        (th.Uniform(low="t - nu", high="t + nu"), False),
        (th.Gamma(shape="nu", mean="t"), False),
        (th.NegativeBinomial(size="nu"), False),
        (th.Truncated(th.Cauchy(loc="nu"), lower=0, upper=1), False),
        (th.Density("exp(-nu*x**2)", normalize=True, bounds={"nu": (0, None)}), False),
    ],
    ids=str,
)
def test_a_bare_median_is_enough_only_where_monotonicity_is_shown(model, monotone):
    if monotone:
        assert median(model, {"nu": 0.5}).method == "plug-in"
    else:
        with pytest.raises(th.ModelError, match="median of nu alone is not enough"):
            median(model, {"nu": 0.5})


def test_far_tails():
    """Far to the left the cdf peaks at nu = -x, so the prior's lower half has its lower values."""
    law, x = irregular(IRREGULAR[0], 0.0, 0.5), np.array([-3e4, -300.0])
    assert law.logcdf(x) == approx(stats.norm.logcdf(x, 1), rel=1e-10)
    assert law.logpdf(x) == approx(stats.norm.logpdf(x, 1), rel=1e-10)
    assert law.logsf(-x) == approx(stats.norm.logsf(-x, 1), rel=1e-10)


def test_a_stretch_where_the_cdf_is_zero():
    model, prior = th.Exponential(loc="(nu - 1)**2", rate=1), {"nu": th.Normal(mean=1, sd=1)}
    law, exact = median(model, prior), stats.expon(stats.chi2(1).median())
    x = np.array([0.1, 0.45, 0.46, 2.0])
    assert law.cdf(x) == approx(exact.cdf(x), rel=1e-8)
    assert law.pdf(x) == approx(exact.pdf(x), rel=1e-8)
    assert law.quantile(0) == approx(exact.ppf(0))


def test_the_scan_grows_denser_where_the_cdf_turns_often():
    model, prior = th.Normal(mean="sin(60*nu)", sd=1), {"nu": th.Normal(mean=0.3, sd=1)}
    assert median(model, prior).cdf(0.5) == approx(special.ndtr(0.5), abs=1e-7)


def test_a_denser_scan_sees_a_narrow_dip():
    """The dip moves its own mass from the upper half to the lower."""
    model, prior = (
        th.Normal(mean="nu - 9*exp(-((nu - 0.73)/0.003)**8)", sd=1),
        {"nu": th.Normal(mean=0, sd=1)},
    )
    means = model.at(nu=SCORES).mean()
    assert median(model, prior, scan=5001).median() == approx(np.median(means), abs=3e-5)


def test_discrete_and_continuous_nuisances_together():
    prior = {"a": th.Normal(mean=0, sd=1), "s": th.Discrete([0.5, 2], probs=[0.3, 0.7])}
    z = special.ndtri(median(th.Normal(mean="a", sd="s"), prior).cdf(1))
    assert special.ndtr(z * np.array([0.5, 2]) - 1) @ [0.3, 0.7] == approx(0.5, abs=1e-10)


def test_many_nuisances_report_their_error():
    prior = dict.fromkeys("abcd", th.Normal(mean=1, sd=1))
    law = median(th.Normal(mean="a + b + c + d", sd=1), prior)
    assert abs(law.cdf(3) / special.ndtr(-1) - 1) < 5 * law.error(3) < 0.05


def test_samples_and_moments_are_those_of_the_median_law():
    law = irregular(IRREGULAR[0], 0.0, 1.0)
    draws = law.sample(20_000, rng=3)
    assert stats.kstest(draws, law.cdf).pvalue > 0.01
    quantiles = law.quantile(special.ndtr(SCORES[5::10]))
    assert (law.mean(), law.sd()) == approx((quantiles.mean(), quantiles.std()), abs=2e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "prior",
    [th.LogNormal(meanlog=-1.4, sdlog=1), th.Discrete([0.1, 0.3, 0.5, 1, 4])],
    ids=["smooth", "atoms"],
)
def test_the_fit_is_the_global_maximum_and_its_profile_spans_the_set(prior, seed):
    model = median(IRREGULAR[0], {"nu": prior})
    x = np.random.default_rng(seed).normal(1, 0.8, (2, 7))
    fit, grid = th.fit(model, x, axis=1), np.linspace(-2, 3, 2001)
    scan = model.at(theta=grid[:, None, None]).logpdf(x).sum(axis=2)
    assert (fit.loglik >= scan.max(axis=0) - 1e-9).all()
    assert fit.loglik == approx(fit.distribution.logpdf(x.T).sum(axis=0))
    assert th.fit(model, x[0]).loglik == approx(fit.loglik[0])
    low, high = fit.interval(method="profile")
    for i in 0, 1:
        inside = grid[scan[:, i] > fit.loglik[i] - 1.920729]
        assert (low[i], high[i]) == approx((inside[0], inside[-1]), abs=0.006)


def test_a_search_in_two_parameters():
    model = median(th.Normal(mean="m + nu", var="v*nu"), {"nu": th.LogNormal(meanlog=-1.4, sdlog=1)})
    x = [0.62, 0.85, 1.1, 1.35, 1.7, 2.2]
    scan = model.at(m=np.linspace(0, 2, 81)[:, None, None], v=np.geomspace(0.2, 6, 61)[:, None]).logpdf(x)
    assert th.fit(model, x).loglik >= scan.sum(axis=2).max()
