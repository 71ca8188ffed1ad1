"""A user's own density, against the closed forms of distributions that scipy knows."""

from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import thetahat as th

MUON = th.Density("(1 + alpha*x)/2", support=(-1, 1), bounds={"alpha": (-1, 1)})
BELL = th.Density("exp(-((x - m)/s)**2/2)", normalize=True)
KNOWN = {
    "pdf": (MUON.at(alpha=1), stats.triang(1, -1, 2), 1),
    "logpdf": (th.Density(logpdf="log(x) - x", support=(0, None)), stats.gamma(2), 1),
    "cdf": (
        th.Density("r*exp(-r*x)", cdf="1 - exp(-r*x)", support=(0, None)).at(r=3),
        stats.expon(scale=1 / 3),
        0,
    ),
    "normalize": (BELL.at(m=1, s=2), stats.norm(1, 2), 1),
    "far and narrow": (BELL.at(m=5000, s=0.01), stats.norm(5000, 0.01), 5000),
    "kink": (th.Density("exp(-abs(x - 2))/2"), stats.laplace(2), 2),
    "pole": (th.Density("1/(2*sqrt(x))", support=(0, 1)), stats.beta(0.5, 1), 0),
    "moving end": (
        th.Density("a*m**a/x**(a + 1)", support=("m", None)).at(a=4, m=2),
        stats.pareto(4, 0, 2),
        2,
    ),
    "constant": (th.Density("1/w", support=(0, "w")).at(w=4), stats.uniform(0, 4), None),
    "counts": (th.Density("p*(1 - p)**x", discrete=True).at(p=0.3), stats.geom(0.3, -1), 0),
    "normalized counts": (
        th.Density(logpdf="x*log(r) - lgamma(x + 1)", discrete=True, normalize=True).at(r=40.5),
        stats.poisson(40.5),
        40,
    ),
    "die": (th.Density("1/6", support=(1, 6), discrete=True), stats.randint(1, 7), None),
}
every_density = pytest.mark.parametrize(("model", "truth", "mode"), KNOWN.values(), ids=KNOWN)


@every_density
def test_functions(model, truth, mode):
    probabilities = np.array([1e-6, 0.01, 0.31, 0.6, 0.99, 1 - 1e-6])
    x = truth.ppf(probabilities)
    density = truth.pmf(x) if model.discrete else truth.pdf(x)
    assert_allclose(model.pdf(x), density, rtol=1e-8)
    assert_allclose(model.cdf(x), truth.cdf(x), rtol=1e-7)
    assert_allclose(model.sf(x), truth.sf(x), rtol=1e-7)
    assert_allclose(model.hazard(x), density / truth.sf(x - model.discrete), rtol=1e-7)
    assert_allclose(model.quantile(probabilities), x, rtol=1e-8)
    assert_allclose(model.isf(1 - probabilities), x, rtol=1e-8)


@every_density
def test_summaries(model, truth, mode):
    assert_allclose([model.mean(), model.var(), model.sd()], [*truth.stats(), truth.std()], rtol=1e-8)
    if mode is not None:
        assert model.mode() == pytest.approx(mode, abs=1e-6 * truth.std())


@every_density
def test_ends(model, truth, mode):
    lower, upper = truth.support()
    x = [-inf, lower - 1, upper + 1, inf, nan]
    assert_array_equal(model.pdf(x), [0, 0, 0, 0, nan])
    assert_array_equal(model.cdf(x), [0, 0, 1, 1, nan])
    assert_array_equal(model.sf(x), [1, 1, 0, 0, nan])
    assert_array_equal(model.quantile([0, 1, nan]), [lower, upper, nan])


@every_density
def test_samples(model, truth, mode):
    x = model.sample(500, rng=1)
    assert x.dtype == (np.int64 if model.discrete else np.float64)
    for cut in truth.ppf([0.1, 0.4, 0.8]):
        assert stats.binomtest(int((x <= cut).sum()), x.size, truth.cdf(cut)).pvalue > 1e-3


@every_density
def test_to_scipy(model, truth, mode):
    frozen, x = model.to_scipy(), truth.ppf([0.1, 0.7])
    assert_allclose(frozen.cdf(x), truth.cdf(x), rtol=1e-8)
    assert_allclose(frozen.ppf([0.1, 0.7]), x, rtol=1e-8)
    assert_allclose(frozen.stats(), truth.stats(), rtol=1e-8)
    assert frozen.support() == truth.support()
    assert frozen.rvs(3, random_state=0).shape == (3,)


def test_far_tails():
    model = BELL.at(m=0, s=1)
    assert_allclose([model.logsf(30), model.logcdf(-30)], stats.norm.logsf(30), rtol=1e-9)
    assert model.logpdf(100) == pytest.approx(stats.norm.logpdf(100), rel=1e-12)
    assert model.isf(1e-100) == pytest.approx(stats.norm.isf(1e-100), rel=1e-9)


def test_moments_that_do_not_exist():
    assert not np.isfinite(th.Density("1/(pi*(1 + x**2))").var())
    assert not np.isfinite(th.Density("1/x**2", support=(1, None)).mean())


def test_parameters_covariates_and_arrays():
    model = th.Density("exp(-x/(a + b*t))", support=("start", None), normalize=True, covariates=["t"])
    assert model.parameters == ("a", "b", "start")
    assert_allclose(model.at(a=1, b=2, start=5).mean(given={"t": [0, 1]}), [6, 8])
    assert_allclose(MUON.at(alpha=[-0.6, nan, 0.3]).mean(), [-0.2, nan, 0.1])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: th.Density("1 + x", support=(-1, 1)), "integrates to 2, not 1"),
        (lambda: th.Density("exp(-r*x)", support=(0, None)).at(r=4), "At r=4 the density integrates to 0.25"),
        (lambda: th.Density("0.5**x", discrete=True), "sums to 2"),
        (lambda: th.Density("t", support=(0, 1), covariates="t").mean(given={"t": 2}), "integrates to 2"),
        (lambda: th.Density("(1 + 3*x)/2", support=(-1, 1)), "negative in places"),
        (lambda: th.Density("exp(-x)", normalize=True), "no finite, positive integral"),
        (lambda: th.Density("1/x", support=(1, None), normalize=True), "no finite, positive integral"),
        (lambda: th.Density("1", discrete=True, normalize=True), "no finite, positive integral"),
        (lambda: th.Density("0", support=(0, 1), normalize=True), "no finite, positive integral"),
        (lambda: th.Density("exp(-x)", cdf="1 - exp(-2*x)", support=(0, None)), "does not match cdf="),
        (lambda: th.Density(), "one formula"),
        (lambda: th.Density("1", logpdf="0"), "one formula"),
        (lambda: th.Density(np.exp), "one formula"),
        (lambda: th.Density("1", (0, 1)), "support="),
        (lambda: th.Density("r*exp(-r*x)", r=2), r"\.at"),
        (lambda: th.Density("1", cdf="x", normalize=True), "already normalised"),
        (lambda: th.Density("f(a*x)"), "function 'f' is unknown"),
        (lambda: th.Density("x^2"), r"\*\*"),
        (lambda: th.Density("1", support=1), "pair"),
        (lambda: th.Density("1", support="01"), "pair"),
        (lambda: th.Density("1", support=(0, 1, 2)), "pair"),
        (lambda: th.Density("a", support=(1, 0)), "upper end"),
        (lambda: th.Density("a", support=(nan, 1)), "support"),
        (lambda: th.Density("1/w", support=(0, "w")).at(w=-1), "upper end"),
        (lambda: th.Density("1", support=(0, "x")), "observed value"),
        (lambda: th.Density("a*x", covariates=["x"]), "observed value"),
        (lambda: th.Density("a", support=(0.5, 3), discrete=True), "whole numbers"),
        (lambda: MUON.at(alpha=2), "outside its bounds"),
        (lambda: MUON.at(alpha=[0, 0.5]).to_scipy(), "one distribution"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(th.ModelError, match=message):
        mistake()


def test_many_quantiles_beside_a_singular_end():
    law = th.Density("0.5/sqrt(1 - x)", support=(0, 1))
    p = stats.norm.cdf(np.linspace(-8, 8, 4000))
    assert law.quantile(p) == pytest.approx(p * (2 - p), rel=1e-7)
