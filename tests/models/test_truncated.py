"""Truncated models, against mpmath, plain sums and fits with truncate=."""

import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import integrate, stats

import thetahat as th
from thetahat.models.functions import Functions
from thetahat.models.text import as_model
from thetahat.symbolic.primitive import symbol
from thetahat.symbolic.source import compile_values

mp = mpmath.mp.clone()
mp.dps = 80
STANDARD = th.Normal(mean=0, sd=1)


@pytest.mark.parametrize(
    ("lower", "upper"), [(-1, 2), (0, np.inf), (-np.inf, -50), (40, np.inf), (40, 41), (-1e-12, 2e-12)]
)
def test_a_normal_in_any_range(lower, upper):
    def mass(a, b):
        return mp.ncdf(-a) - mp.ncdf(-b) if a > 0 else mp.ncdf(b) - mp.ncdf(a)

    model, total, shares = th.Truncated(STANDARD, lower, upper), mass(lower, upper), [1e-3, 0.3, 0.9]
    x = model.quantile(shares)
    assert_allclose([float(mass(lower, v) / total) for v in x], shares, rtol=1e-9)
    assert_allclose(model.isf(1 - np.array(shares)), x, rtol=1e-10)
    assert_allclose(model.cdf(x), shares, rtol=1e-9)
    assert_allclose(model.sf(x), 1 - np.array(shares), rtol=1e-9)
    assert_allclose(model.pdf(x), [float(mp.npdf(v) / total) for v in x], rtol=1e-11)
    assert_allclose(model.hazard(x), model.pdf(x) / model.sf(x), rtol=1e-11)
    mean = (mp.npdf(lower) - mp.npdf(upper)) / total
    square = 1 + sum(s * mp.npdf(e) * e for s, e in ((1, lower), (-1, upper)) if np.isfinite(e)) / total
    assert_allclose([model.mean(), model.var()], [float(mean), float(square - mean**2)], rtol=1e-9)
    assert model.mode() == approx(np.clip(0, lower, upper))
    assert model.quantile([0, 1]).tolist() == [lower, upper]
    assert model.cdf([lower - 1, lower, upper, upper + 1]).tolist() == [0, 0, 1, 1]
    assert model.pdf([lower - 1, upper + 1]).tolist() == [0, 0]
    assert stats.kstest(model.sample(2000, rng=0), model.cdf).pvalue > 1e-3


def test_far_tails_keep_their_digits():
    half, x = th.Truncated(STANDARD, lower=0), 1e-200 * (np.pi / 2) ** 0.5
    assert_allclose([half.quantile(1e-200), half.cdf(x), -half.logsf(x)], [x, 1e-200, 1e-200], rtol=1e-12)
    assert half.logsf(100) == approx(STANDARD.logsf(100) + np.log(2), rel=1e-14)
    assert half.isf(1e-300) == approx(STANDARD.isf(5e-301), rel=1e-14)


@pytest.mark.parametrize(
    ("inner", "lower", "upper", "ends"),
    [
        ("Gamma(mean=15, sd=5)", -3, 25, (0, 25)),
        ("Weibull(shape=2, scale=3, loc=10)", 11, None, (11, np.inf)),
        ("GEV(loc=0, scale=1, shape=-0.5)", 0, 9, (0, 2)),
        ("Beta(a=0.5, b=0.5)", 0.3, 0.9, (0.3, 0.9)),
        ("Uniform(low=0, high=4)", 1, 9, (1, 4)),
        ("Cauchy(loc=0, scale=1)", -2, 5, (-2, 5)),
        ("Density('exp(-lower*x**4)', normalize=True).at(lower=2)", 0.2, 1, (0.2, 1)),
    ],
)
def test_any_continuous_model(inner, lower, upper, ends):
    model, whole = th.Truncated(inner, lower, upper), as_model(inner)
    assert model.quantile([0, 1]) == approx(ends)
    x = model.quantile([0.01, 0.3, 0.6, 0.99])
    total = whole.cdf(ends[1]) - whole.cdf(ends[0])
    assert_allclose((whole.cdf(x) - whole.cdf(ends[0])) / total, [0.01, 0.3, 0.6, 0.99], rtol=1e-8)
    assert_allclose(model.to_scipy().pdf(x), whole.pdf(x) / total, rtol=1e-10)
    mean, square = (integrate.quad(lambda v, k=k: v**k * model.pdf(v), *ends)[0] for k in (1, 2))
    assert (model.mean(), model.var()) == approx((mean, square - mean**2), rel=1e-6)
    assert model.pdf(model.mode()) >= model.pdf(x).max()


@pytest.mark.parametrize(
    ("inner", "lower", "upper"),
    [
        ("Poisson(rate=2)", 1, None),
        ("Poisson(rate=2)", 300, None),
        ("Poisson(rate=9)", 3, 3),
        ("Binomial(p=0.4, trials=20)", 2.5, 6.5),
        ("Geometric(p=0.2)", None, 7),
    ],
)
def test_counts_include_both_limits(inner, lower, upper):
    model, k = th.Truncated(inner, lower, upper), np.arange(400)
    logs = np.where((k >= (lower or 0)) & (k <= (upper or 400)), model.inner.logpdf(k), -np.inf)
    mass = np.exp(logs - np.logaddexp.reduce(logs))
    assert_allclose(model.pdf(k), mass, rtol=1e-10, atol=1e-300)
    assert_allclose(model.cdf(k), mass.cumsum(), rtol=1e-10)
    assert_allclose(model.sf(k[:340] - 1), mass[::-1].cumsum()[::-1][:340], rtol=1e-10, atol=1e-300)
    assert (model.mean(), model.var()) == approx((k @ mass, (k - k @ mass) ** 2 @ mass))
    assert model.pdf(model.mode()) == approx(mass.max())
    assert model.quantile(model.cdf(k[mass > 1e-4])).tolist() == k[mass > 1e-4].tolist()
    assert mass[model.sample(200, rng=0)].min() > 0


def test_a_heavy_tail_keeps_its_infinite_moments():
    model = th.Truncated("Cauchy(loc=0, scale=1)", lower=0)
    assert (model.mean(), model.var(), model.median()) == (np.inf, np.inf, approx(1))


def test_arrays_are_one_distribution_each():
    model = th.Truncated(th.Normal(sd=1), lower=[-np.inf, 1, 0], upper=3).at(mean=[0, 2, np.nan])
    each = [th.Truncated(STANDARD, upper=3), th.Truncated(th.Normal(mean=2, sd=1), 1, 3)]
    for name, *x in ("mean",), ("sd",), ("mode",), ("cdf", 1.5), ("pdf", 1.5), ("quantile", 0.2):
        assert_allclose(getattr(model, name)(*x), [*(getattr(m, name)(*x) for m in each), np.nan])


def test_description_text_and_pickle():
    text = "Truncated(Gamma(shape=2, rate=1), lower=0, upper=25)"
    model = as_model(text)
    assert (repr(model), model.family, model.params) == (text, "Truncated", {"shape": 2, "rate": 1})
    assert (model.inner, model.lower, model.upper) == (th.Gamma(shape=2, rate=1), 0, 25)
    assert model == th.Truncated(th.Gamma, 0, 25).at(shape=2, rate=1) != th.Truncated(model.inner, 0, 26)
    assert model.structure is th.Truncated(model.inner, 1, 2).structure
    assert as_model("truncated(model=normal, lower=-inf, upper=1)") == th.Truncated("normal", upper=1)
    assert th.Truncated(model, 3, 40) == th.Truncated(model.inner, 3, 25)
    for other in model, th.Truncated(th.Poisson(rate="lambda*t", covariates="t").at(**{"lambda": 2}), 1):
        assert as_model(repr(other)) == other == pickle.loads(pickle.dumps(other))


def test_functions_serve_as_a_prior():
    model, x = th.Truncated(th.Gamma(mean=15, sd=5), -1, 25), symbol("x")
    structure = model.structure
    functions = Functions(structure, structure.standard())
    inputs = [x, *(structure.symbols[name] for name in model.fixed)]
    compute = compile_values([*functions.support, functions.log_density_inside(x)], inputs)
    with np.errstate(all="ignore"):
        assert compute(np.float64(9), *model.fixed.values()) == approx((0, 25, model.logpdf(9)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: as_model("truncated"), "takes a model and its limits"),
        (lambda: th.Truncated("gamma", shape=2), "goes to the model inside"),
        (lambda: as_model("Truncated(Gama(), lower=1)"), "no family 'Gama'"),
        (lambda: th.Truncated("normal", 2, 2), "upper to be above lower"),
        (lambda: th.Truncated("poisson", 2.2, 2.8), "a whole number"),
        (lambda: th.Truncated("normal", "a"), "lower must be a number"),
        (lambda: th.Truncated("normal", [0, 1], [2, 3, 4]), "broadcast"),
        (lambda: th.Truncated("gamma", upper=0), "overlap the support"),
        (lambda: th.Truncated("Poisson(rate=0)", 1), "some probability"),
        (lambda: th.Truncated("normal", 1).mean(), "needs every parameter"),
        (lambda: th.fit(th.Truncated("normal", 1), [0.5, 2, 3]), "at least 1"),
        (lambda: th.fit(th.Truncated("gamma", 0, 9), [0, 2, 3]), "above 0"),
    ],
)
def test_errors(make, message):
    with pytest.raises(th.Error, match=message):
        make()


@pytest.mark.parametrize(
    ("free", "truth", "window"),
    [
        ("normal", {"mean": 2, "sd": 1}, (1, None)),
        ("gamma", {"shape": 3, "rate": 1}, (0, 6)),
        ("poisson", {"rate": 2}, (1, None)),
        ("Weibull(loc=10)", {"shape": 2, "scale": 3}, (11, None)),
        ("gev", {"loc": 0, "scale": 1, "shape": 0.1}, (-1, None)),
        ("Uniform(low=0)", {"high": 4}, (1, 9)),
    ],
)
def test_a_fit_is_that_with_truncate(free, truth, window):
    model = th.Truncated(free, *window)
    x = model.at(**truth).sample(300, rng=1)
    cut = np.sort(x)[-20]
    censored = {"x": np.minimum(x, cut), "right_censored": x >= cut}
    for data in [{"x": x}, censored][: 1 if "high" in truth else 2]:
        fit, usual = th.fit(model, **data), th.fit(free, **data, truncate=window)
        assert (fit.status, fit.loglik) == (usual.status, approx(usual.loglik, abs=1e-8))
        assert fit.params == approx(usual.params, rel=1e-6)
        assert fit.se == approx(usual.se, rel=1e-5, nan_ok=True)
    assert fit.distribution == model.at(**fit.params)


def test_quantities_describe_the_truncated_law():
    x = th.Truncated(th.Normal(mean=2, sd=1), lower=1).sample(200, rng=0)
    fit = th.fit(th.Truncated(th.Normal(), lower=1), x)
    # In an exponential family the fitted mean is the sample's.
    assert fit.estimate("mean()") == approx((x.mean(), x.std() / 200**0.5), rel=1e-6)
    assert fit.interval(f"cdf({fit.interval('median()').low!r})").high == approx(0.5, rel=1e-5)
    assert th.fit(fit.model, x, method="moments").params == approx(fit.params, rel=1e-6)
    assert pickle.loads(pickle.dumps(fit)).params == fit.params


def test_covariates_and_groups():
    t = np.linspace(0, 1, 400)
    inner = th.Normal(mean="a + b*t", covariates="t")
    x = th.Truncated(inner, lower=1).at(a=1, b=2, sd=1).sample(rng=0, given={"t": t})
    data = {"data": {"x": x, "t": t}, "by": np.arange(400) % 2}
    fit, usual = (
        th.fit(th.Truncated(inner, lower=1), "x", **data),
        th.fit(inner, "x", truncate=(1, None), **data),
    )
    assert_allclose(fit.params["b"], usual.params["b"], rtol=1e-6)
