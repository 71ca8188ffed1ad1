"""Large samples take shorter ways, which must end at the same answers."""

import os

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import thetahat as th
from thetahat.numerics import threads

N = 300_001


@pytest.mark.parametrize(("shape", "unit"), [(3, 1), (0.05, 1), (3, 1e-30), (3, 1e18), (300, 1), (1e4, 1)])
def test_gamma(shape, unit):
    x = np.random.default_rng(0).gamma(shape, unit, N)
    fit = th.fit("gamma", x)
    a = fit.params["shape"]
    assert np.log(a) - special.digamma(a) == approx(-np.log(x / x.mean()).mean(), rel=1e-9)
    assert a / fit.params["rate"] == approx(x.mean(), rel=1e-12)


def test_normal_far_from_zero():
    x = 1.7e9 + np.sort(np.random.default_rng(0).normal(0, 1e-3, N))
    assert th.fit("normal", x).params == approx({"mean": x.mean(), "sd": (x - 1.7e9).std()}, rel=1e-12)


@pytest.mark.parametrize("shape", [-0.45, 0.2])
def test_gev_from_a_pilot(shape):
    x = th.GEV(loc=10, scale=2, shape=shape).sample(N, rng=0)
    fit = th.fit("gev", x)
    top = np.array(list(fit.params.values()))

    def loglik(p):
        return stats.genextreme.logpdf(x, -p[2], p[0], p[1]).sum()

    assert fit.loglik == approx(loglik(top), abs=1e-6)
    for axis in 0.01 * np.linalg.cholesky(fit.cov).T:
        assert fit.loglik - loglik(top + axis) == approx(0.5e-4, rel=0.05)


@pytest.mark.parametrize("model", ["normal", "gamma", "lognormal", "beta", "exponential", "weibull"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -0.5, 1e200])
def test_bad_values_cannot_hide(model, bad):
    x = np.random.default_rng(0).beta(2, 3, N)
    # These two meet in one folded product.
    x[[77_777, 77_777 + 512]] = bad
    if (model, bad) not in [("normal", -0.5), ("lognormal", 1e200)]:
        with pytest.raises(th.DataError, match="row 77777") as caught:
            th.fit(model, x)
        assert caught.value.row == 77_777


def test_merged_ties_are_the_counted_rows():
    low = np.floor(np.random.default_rng(0).gamma(3, 2, 5000))
    values, counts = np.unique(low, return_counts=True)
    long, short = (
        th.fit("gamma", low=low, high=low + 1),
        th.fit("gamma", low=values, high=values + 1, counts=counts),
    )
    assert (long.n, long.loglik) == (5000, approx(short.loglik, abs=1e-8))
    assert th.fit("poisson", low).loglik == approx(stats.poisson.logpmf(low, low.mean()).sum(), abs=1e-8)


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    x = th.Gumbel(loc=10, scale=2).sample(1_500_000, rng=0)
    found = []
    for cores in 1, 3:
        monkeypatch.setattr(os, "sched_getaffinity", lambda _, n=cores: range(n), raising=False)
        assert threads.threads_for(10) == cores
        found.append((th.fit("gev", x).params, list(th.fit("gumbel", x.reshape(-1, 500), axis=1).loglik)))
    assert found[0] == found[1]


def test_a_later_change_to_the_array_reaches_no_interval():
    for n in 50, N:
        x = np.random.default_rng(0).exponential(size=n)
        fit = th.fit("gpd", x)
        before = list(fit.interval("shape"))
        x *= 3
        assert list(fit.interval("shape")) == before


def test_a_few_rows_may_be_all_that_matter():
    lives = np.sort(np.random.default_rng(0).weibull(2, N))
    long = th.fit("weibull", np.minimum(lives, lives[10]), right_censored=lives >= lives[10])
    short = th.fit("weibull", lives[:11], right_censored=np.arange(11) == 10, counts=[1] * 10 + [N - 10])
    assert long.params == approx(short.params, rel=1e-7)
    x = np.random.default_rng(0).gumbel(size=5000)
    x[11] = -999
    assert list(th.fit("gumbel", x).params.values()) == approx(stats.gumbel_r.fit(x), rel=1e-7)
