"""Suprema that several parameters approach together, against scipy's fits of the limiting families."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import thetahat as th

SHARES = (np.arange(40) + 0.5) / 40
LEFT_SKEWED, CUT = -stats.gamma.ppf(SHARES, 2), stats.chi2.ppf(0.95, 1) / 2
CASES = [
    ("Weibull(loc='loc')", LEFT_SKEWED, "GumbelMin", stats.gumbel_l, {}),
    ("LogLogistic(loc='loc')", LEFT_SKEWED, "Logistic", stats.logistic, {}),
    *(
        (f"{name}(loc='loc')", LEFT_SKEWED, "Normal", stats.norm, {})
        for name in ("Gamma", "LogNormal", "InverseGamma", "InverseGaussian", "BirnbaumSaunders", "Rice")
    ),
    ("Gamma(scale='s', loc='start')", LEFT_SKEWED, "Normal", stats.norm, {}),
    ("Rice", -LEFT_SKEWED, "Rayleigh", stats.rayleigh, {"floc": 0}),
    ("Burr", SHARES, "Weibull", stats.weibull_min, {"floc": 0}),
    ("Burr", stats.pareto.ppf(SHARES, 2), "Pareto", stats.pareto, {"floc": 0}),
    ("GeneralizedGamma", stats.pareto.ppf(SHARES, 2), "Pareto", stats.pareto, {"floc": 0}),
    ("GeneralizedGamma", SHARES, "power", stats.powerlaw, {"floc": 0}),
    ("SkewNormal", stats.expon.ppf(SHARES), "HalfNormal", stats.halfnorm, {}),
]


@pytest.mark.parametrize(("model", "x", "name", "law", "fixed"), CASES, ids=[f"{c[0]}-{c[2]}" for c in CASES])
def test_the_limit_is_named_and_is_the_answer(model, x, name, law, fixed):
    fit, limit = th.fit(model, x), law(*law.fit(x, **fixed))
    assert fit.status == "boundary"
    assert fit.loglik == approx(limit.logpdf(x).sum(), abs=1e-6)
    for result in fit, pickle.loads(pickle.dumps(fit)):
        assert f"the {name} distribution" in result.notes[0]
        assert result.distribution.quantile(0.9) == approx(limit.ppf(0.9), rel=1e-4)
    interval = fit.interval("quantile(0.9)")
    assert interval.estimate == approx(limit.ppf(0.9), rel=1e-4)
    assert (interval.status, interval.low < interval.estimate < interval.high) == (("ok", "ok"), True)
    scaled = th.fit(model, x * 1e-7)
    assert scaled.loglik + len(x) * np.log(1e-7) == approx(fit.loglik, abs=1e-6)


def test_an_interval_reaches_back_from_the_limit():
    fit = th.fit("Weibull(loc='loc')", LEFT_SKEWED)
    assert fit.params == {"shape": np.inf, "scale": np.inf, "loc": -np.inf}
    assert fit.estimate("loc + scale").value == approx(stats.gumbel_l.fit(LEFT_SKEWED)[0], abs=1e-4)
    low, high = fit.interval("shape")
    best = optimize.minimize(
        lambda u: -stats.weibull_min.logpdf(LEFT_SKEWED, low, u[0] - low * u[1], low * u[1]).sum(),
        [-1.4, 1.0],
        method="Nelder-Mead",
        tol=1e-9,
    )
    assert (fit.loglik + best.fun, high) == (approx(CUT, abs=1e-3), np.inf)


def test_the_mirror_image():
    x = stats.expon.ppf(SHARES)
    right, left = th.fit("skew_normal", x), th.fit("skew_normal", -x)
    assert left.params == approx({"loc": -x[0], "scale": right.params["scale"], "shape": -np.inf})
    assert left.distribution.cdf(-1) == approx(right.distribution.sf(1))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_truncated_normal_that_is_an_exponential(sign):
    y = stats.gamma.ppf(SHARES, 0.7)
    window = (5 * sign, None)[::sign]
    for fit in (
        th.fit("normal", sign * (5 + y), truncate=window),
        th.fit(th.Truncated("normal", *window), sign * (5 + y)),
    ):
        assert (fit.status, fit.params) == ("boundary", {"mean": -sign * np.inf, "sd": np.inf})
        assert fit.loglik == approx(-len(y) * (1 + np.log(y.mean())))
    assert fit.estimate("median()").value == approx(sign * (5 + y.mean() * np.log(2)))
    assert th.fit("normal", sign * (5 + y), truncate=window).estimate("median()").value == -sign * np.inf


def test_counts_that_are_binomial():
    x = [5, 6, 7, 6, 5, 6, 7, 6]
    fit = th.fit("BetaBinomial(trials=20)", x)
    assert fit.loglik == approx(stats.binom.logpmf(x, 20, 0.3).sum())
    assert fit.estimate("a/(a + b)").value == approx(0.3)
    wide = [2, 11, 7, 3, 5, 9, 12, 6]
    test = th.likelihood_ratio_test(*(th.fit(f"{m}(trials=20)", wide) for m in ("Binomial", "BetaBinomial")))
    assert (test.boundary, test.pvalue) == (True, approx(stats.chi2.sf(test.statistic, 1) / 2))


def test_groups_reach_their_limits_apart():
    samples = np.array([stats.pareto.ppf(SHARES, 2), SHARES, stats.fisk.ppf(SHARES, 3)])
    fits = th.fit("burr", samples, axis=1)
    assert fits.status.tolist() == ["boundary", "boundary", "ok"]
    for i, x in enumerate(samples):
        alone = th.fit("burr", x)
        assert {name: value[i] for name, value in fits.params.items()} == approx(alone.params)
        assert fits.distribution.median()[i] == approx(alone.distribution.median(), rel=1e-4)
        assert np.array(list(fits.interval("median()")))[:, i] == approx(list(alone.interval("median()")))


def test_a_skew_normal_does_not_rest_at_a_shape_of_zero():
    x = stats.skewnorm.ppf((np.arange(400) + 0.5) / 400, 5)
    fit = th.fit("skew_normal", np.minimum(x, 0.75), right_censored=x > 0.75)
    assert fit.params["shape"] == approx(5, abs=0.3)
