import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import optimize, stats

import thetahat as th

CUT = stats.chi2.ppf(0.95, 1) / 2


@given(seed=st.integers(0, 999), n=st.integers(3, 60), digits=st.sampled_from([1, 9]))
def test_laplace_has_the_median_and_its_usual_errors(seed, n, digits):
    x = np.random.default_rng(seed).laplace(3, 20, n).round(digits)
    fit, scale = th.fit("laplace", x), np.abs(x - np.median(x)).mean()
    assert fit.params == approx({"loc": np.median(x), "scale": scale}, abs=1e-6)
    assert fit.se == approx(dict.fromkeys(fit.se, scale / n**0.5), rel=1e-4)


def test_the_profile_of_a_laplace_location():
    x = np.random.default_rng(1).laplace(size=31)
    fit = th.fit("laplace", x)
    for end in fit.interval("loc"):
        assert 31 * np.log(np.abs(x - end).mean() / fit.params["scale"]) == approx(CUT, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_a_laplace_regression_is_least_absolute_deviations(seed):
    rng = np.random.default_rng(seed)
    year = np.arange(1950.0, 2020)
    x, eye = 0.03 * year + rng.laplace(size=70), np.eye(70)
    best = optimize.linprog(
        np.r_[0, 0, np.ones(140)],
        A_eq=np.c_[np.ones(70), year - 1985, eye, -eye],
        b_eq=x,
        bounds=[(None, None)] * 2 + [(0, None)] * 140,
    )
    fit = th.fit(th.Laplace(loc="a + b*year", covariates="year"), x, data={"year": year})
    assert fit.params["scale"] == approx(best.fun / 70, rel=1e-8)
    assert fit.se["b"] == approx(fit.params["scale"] / year.std() / 70**0.5, rel=1e-3)


@pytest.mark.parametrize(("limit", "lower"), [(1.0, None), (-0.3, None), (2.0, -1.0)])
def test_the_errors_of_a_censored_laplace_are_the_spread_of_its_estimates(limit, lower):
    x = th.Truncated("Laplace(loc=0, scale=1)", lower=lower).sample((400, 500), rng=0)
    fits = th.fit("laplace", np.minimum(x, limit), right_censored=x > limit, truncate=(lower, None), axis=1)
    for name, values in fits.params.items():
        assert fits.se[name].mean() == approx(values.std(), rel=0.12)


@pytest.mark.parametrize("mean", [0.3, 3.1, -3.0])
@pytest.mark.parametrize("first", [-np.pi, 0])
def test_angles_may_be_cut_anywhere(mean, first):
    x = (stats.vonmises.rvs(2, mean, size=80, random_state=0) - first) % (2 * np.pi) + first
    fit, (kappa, loc, _) = th.fit("von_mises", x), stats.vonmises.fit(x, fscale=1)
    assert fit.params == approx({"mean": (loc - first) % (2 * np.pi) + first, "kappa": kappa})
    assert fit.goodness_of_fit(replicates=200).pvalue > 0.02
    binned = th.fit("von_mises", low=np.floor(x * 2) / 2, high=np.floor(x * 2) / 2 + 0.5)
    law = stats.vonmises(binned.params["kappa"], binned.params["mean"])
    assert binned.loglik == approx(
        np.log(law.cdf(np.floor(x * 2) / 2 + 0.5) - law.cdf(np.floor(x * 2) / 2)).sum()
    )


def test_an_arc_may_cross_the_far_side():
    arc, whole = th.Truncated("VonMises(mean=0, kappa=1)", 2, 5), stats.vonmises(1)
    assert arc.quantile(0.7) == approx(
        whole.ppf(whole.cdf(2) + 0.7 * (whole.cdf(5) - whole.cdf(2)) - 1) + 2 * np.pi
    )


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"x": [10, 200, 350]}, th.DataError, "radians"),
        ({"x": [1, 2, 3], "right_censored": [0, 0, 1]}, th.DataError, "both ends"),
        ({"x": [1, 2, 3], "truncate": (0, None)}, th.DataError, "both ends"),
        ({"x": [1, 2, 3], "method": "moments"}, th.ModelError, "angles"),
    ],
)
def test_what_makes_no_sense_on_a_circle(keywords, error, words):
    with pytest.raises(error, match=words):
        th.fit("von_mises", **keywords)
