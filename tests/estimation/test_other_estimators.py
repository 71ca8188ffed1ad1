"""L-moments, spacings, the bootstrap and the profile's curve."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, special, stats

import thetahat as th
from thetahat.models.families import FAMILIES

X = stats.gamma.rvs(6, size=60, random_state=1)
ORDERED = [f for f in FAMILIES if not (f.discrete or f.circular or f is th.Cauchy)]


@pytest.mark.parametrize("family", ORDERED)
def test_l_moments_are_matched(family):
    x = (
        X / 20
        if family is th.Beta
        else stats.t.rvs(5, size=200, random_state=0)
        if family is th.StudentT
        else X
    )
    x = stats.rice.rvs(3, size=60, random_state=0) if family is th.Rice else x
    x = stats.fisk.ppf((np.arange(60) + 0.5) / 60, 5) if family is th.Burr else x
    fit = th.fit(family, x, method="lmoments")
    orders = [1, 2, 4] if family is th.StudentT else range(1, len(fit.params) + 1)
    law = fit.distribution
    for order in orders:
        own = integrate.tanhsinh(
            lambda u, r=order: law.quantile(u) * special.eval_sh_legendre(r - 1, u), [0, 0.5], [0.5, 1]
        )
        assert own.integral.sum() == approx(stats.lmoment(x, order, standardize=False), rel=1e-6)


def test_l_moments_of_counted_rows_and_their_errors():
    counts = np.arange(60) % 3
    short, long = (
        th.fit("gev", x, counts=c, method="lmoments") for x, c in ((X, counts), (X.repeat(counts), None))
    )
    assert short.params == approx(long.params)
    # Hosking, Wallis and Wood (1985) give 0.5633/n for the shape's variance at 0.
    assert th.efficiency("gev", "lmoments", at={"loc": 0, "scale": 1, "shape": 0}, of="shape") == approx(
        th.cramer_rao("gev", at={"loc": 0, "scale": 1, "shape": 0}, n=1, of="shape") / 0.5633, rel=1e-3
    )


@pytest.mark.parametrize("x", [X, X.round()], ids=["distinct", "tied"])
def test_spacings(x):
    values, counts = np.unique(x, return_counts=True)

    def product(p):
        return np.log(np.diff(stats.gamma.cdf(values, p[0], scale=1 / p[1]), prepend=0, append=1)) @ [
            *counts,
            1,
        ]

    fit = th.fit("gamma", x, method="spacings")
    best = optimize.minimize(lambda p: -product(p), [6, 1], method="Nelder-Mead", tol=1e-10).x
    assert list(fit.params.values()) == approx(best, rel=1e-5)
    assert fit.loglik == approx(stats.gamma.logpdf(x, best[0], scale=1 / best[1]).sum(), abs=1e-4)
    ragged = th.fit("gamma", np.r_[x, x[:9]], by=np.arange(69) < 60, method="spacings")
    assert ragged.params["shape"] == approx(
        [best[0], th.fit("gamma", x[:9], method="spacings").params["shape"]], rel=1e-5
    )


def test_spacings_where_the_likelihood_fails():
    gap = np.ptp(X) / 59
    assert th.fit("uniform", X, method="spacings").params == approx(
        {"low": X.min() - gap, "high": X.max() + gap}
    )
    x = 10 + stats.weibull_min.ppf(np.arange(1, 31) / 31, 0.6)
    assert th.fit("Weibull(loc='loc')", x, method="spacings").params == approx(
        {"shape": 0.6, "scale": 1, "loc": 10}, rel=1e-5
    )
    assert th.fit("exponential", [0, 1, 2, 4], method="spacings").status == "ok"


def test_the_parametric_bootstrap_is_close_to_exact():
    x = stats.expon.rvs(size=12, random_state=0)
    interval = th.fit("exponential", x).interval(method="bootstrap", level=0.9, replicates=40_000)
    assert list(interval) == approx(stats.gamma.ppf([0.05, 0.95], 12) / x.sum(), rel=0.02)


@pytest.mark.parametrize("counted", [False, True])
def test_the_nonparametric_bootstrap_agrees_with_scipy(counted):
    x = stats.lognorm.rvs(0.8, size=40, random_state=0).round(1)
    values, counts = np.unique(x, return_counts=True) if counted else (x, None)
    fit = th.fit("normal", values, counts=counts)
    ours = fit.interval("mean", method="bootstrap", kind="nonparametric", replicates=40_000)
    theirs = stats.bootstrap([x], np.mean, n_resamples=40_000, rng=0).confidence_interval
    assert list(ours) == approx(theirs, abs=0.08 * fit.se["mean"])


def test_replicates_repeat_and_serve_groups():
    fits = th.fit("weibull", X.reshape(2, 30), axis=1, method="lmoments")
    alone = th.fit("weibull", X[30:], method="lmoments")
    assert alone.interval("shape").method == "bootstrap"
    assert np.array(list(fits.interval("median()")))[:, 1] == approx(list(alone.interval("median()")))
    drawn = fits.bootstrap("mean()", replicates=500)
    assert {name: values.shape for name, values in drawn.items()} == dict.fromkeys(
        ["shape", "scale", "mean()"], (2, 500)
    )
    assert drawn["shape"].std(axis=1) == approx(fits.se["shape"], rel=0.2)


def test_the_bootstrap_at_an_end_of_the_support():
    x = np.random.default_rng(0).random((200, 25))
    low, high = th.fit("Uniform(low=0)", x, axis=1, method="spacings").interval(level=0.8, replicates=200)
    assert np.mean((low < 1) & (high > 1)) == approx(0.8, abs=0.08)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: th.fit("poisson", [0, 0, 0]).interval(method="bootstrap"), "at a limit"),
        (lambda: th.fit("uniform", X).interval("low", method="bootstrap", kind="nonparametric"), "extreme"),
        (lambda: th.fit("gamma", X).interval("rate", kind="nonparametric"), "for a bootstrap"),
        (lambda: th.fit("gamma", X, method="spacings").profile("rate"), "maximum likelihood"),
        (lambda: th.fit("poisson", [1, 2], method="spacings"), "counts"),
        (lambda: th.fit("gamma", X, right_censored=X > 9, method="lmoments"), "censoring"),
        (lambda: th.fit("cauchy", X, method="lmoments"), "mean"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(th.ModelError, match=words):
        call()


def test_the_profile_curve():
    curve = th.fit("normal", X).profile("mean")
    truth = [stats.norm.logpdf(X, m, np.mean((X - m) ** 2) ** 0.5).sum() for m in curve.values]
    assert (curve.loglik, curve.estimate) == (approx(truth, abs=1e-5), approx(X.mean()))
    assert curve.to_frame().columns == ["mean", "loglik"]
