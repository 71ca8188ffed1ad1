"""Covariates, nonlinear expressions and users' own densities."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats

import thetahat as th

RNG = np.random.default_rng(7)
T, NOISE, LIVES = np.linspace(0, 10, 50), RNG.normal(size=50), RNG.gamma(3, 2, 50)


@pytest.mark.parametrize("origin", [0, 1980, 1.7e9])
def test_least_squares_from_any_origin(origin):
    y = 3 + 0.5 * T + NOISE
    fit = th.fit("Normal(mean='a + b*t', covariates=['t'])", y, data={"t": T + origin})
    line = stats.linregress(T + origin - origin, y)
    assert fit.params["b"] == approx(line.slope, rel=1e-9)
    assert fit.se["b"] == approx(line.stderr * (48 / 50) ** 0.5, rel=1e-6)
    # The likelihood-ratio interval of a linear function is Student's with another multiplier.
    half = line.intercept_stderr * np.sqrt(48 * np.expm1(stats.chi2.ppf(0.95, 1) / 50))
    assert list(fit.interval("mean()", given={"t": origin})) == approx(
        line.intercept + np.array([-half, half]), rel=1e-6
    )


def test_a_cubic_in_the_calendar_year():
    fit = th.fit(
        "Normal(mean='a + b*y + c*y**2 + d*y**3', covariates='y')", LIVES, data={"y": 1980 + np.arange(50)}
    )
    assert fit.params["d"] == approx(np.polyfit(np.arange(50), LIVES, 3)[0], rel=1e-7)


def test_counts_over_exposures():
    counts = RNG.poisson(2 * T)
    fit = th.fit("Poisson(rate='r*t', covariates='t')", counts, data={"t": T})
    assert fit.estimate("r") == approx((counts.sum() / T.sum(), counts.sum() ** 0.5 / T.sum()), rel=1e-6)


def test_logistic_regression_solves_the_score_equations():
    design = np.stack([np.ones(50), T, NOISE])
    trials = RNG.integers(0, 6, 50)
    k = RNG.binomial(trials, special.expit([-2, 0.4, 1] @ design))
    model = th.Binomial(trials="n", p="expit(a + b*t + c*z)", covariates=["t", "z"])
    fit = th.fit(model, k, data={"n": trials, "t": T, "z": NOISE})
    p = special.expit(list(fit.params.values()) @ design)
    assert design @ (k - trials * p) == approx(0, abs=1e-8)
    assert fit.cov == approx(np.linalg.inv(design * trials * p * (1 - p) @ design.T), rel=1e-5)
    assert fit.loglik == approx(stats.binom.logpmf(k, trials, p).sum())


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_nonlinear_curve_needs_no_start(unit):
    y = 300 * np.exp(-0.4 * T) + 20 + NOISE
    best = optimize.curve_fit(lambda t, a, k, c: a * np.exp(-k * t) + c, T, y, [300, 0.4, 20], xtol=1e-14)[0]
    fit = th.fit("Normal(mean='a*exp(-k*t) + c', covariates='t')", y * unit, data={"t": T / unit})
    assert [fit.params[name] / unit for name in "akc"] == approx(best, rel=1e-6)
    assert any("local" in note for note in fit.notes)


def test_start_chooses_among_periods():
    model = "Normal(mean='a*sin(w*t)', covariates='t')"
    fit = th.fit(model, 30 * np.sin(2 * T) + NOISE, data={"t": T}, start={"w": 2.05})
    assert fit.params["w"] == approx(2, abs=3 * fit.se["w"])


def test_a_parameter_shared_between_slots():
    fit = th.fit(th.Normal(mean="m", var="m"), LIVES)
    assert fit.params["m"] == approx((np.sqrt(1 + 4 * np.mean(LIVES**2)) - 1) / 2, rel=1e-10)


def test_covariates_must_be_declared_and_given():
    with pytest.raises(th.ModelError, match=r"covariates=\['year'\]"):
        th.fit("Normal(mean='a + b*Year')", LIVES, data={"year": T})
    fit = th.fit("Normal(mean='a + b*t', covariates='t')", LIVES, data={"t": T})
    with pytest.raises(th.ModelError, match="given="):
        fit.interval("quantile(0.9)")


@pytest.mark.parametrize("unit", [1e-5, 1, 1e5])
@pytest.mark.parametrize(
    ("own", "family", "name"),
    [
        (th.Density("rate*exp(-rate*x)", support=(0, None)), "exponential", "rate"),
        (th.Density("x**(shape - 1)*exp(-rate*x)", support=(0, None), normalize=True), "gamma", "shape"),
        (th.Density(logpdf="-log(scale) - (x - loc)/scale - exp((loc - x)/scale)"), "gumbel", "scale"),
    ],
)
def test_an_own_density_is_the_built_in_family(own, family, name, unit):
    data = {"x": np.minimum(LIVES, 9) * unit, "right_censored": LIVES > 9}
    mine, theirs = th.fit(own, **data), th.fit(family, **data)
    assert mine.loglik == approx(theirs.loglik, abs=1e-7)
    assert mine.estimate(name) == approx(theirs.estimate(name), rel=1e-5)
    assert list(mine.interval("quantile(0.3)")) == approx(list(theirs.interval("quantile(0.3)")), rel=1e-5)


def test_an_own_law_of_counts():
    x = RNG.zipf(2.2, 200)
    fit = th.fit(th.Density("x**(-s)", support=(1, None), discrete=True, normalize=True), x)
    best = optimize.minimize_scalar(lambda s: -stats.zipf.logpmf(x, s).sum(), (1.5, 2.2, 4), tol=1e-12)
    assert (fit.params["s"], fit.loglik) == approx((best.x, -best.fun), rel=1e-7)


def test_growth_from_the_year_zero():
    years = 1990 + np.arange(50.0)
    data = {"y": np.round(100 * np.exp(0.05 * (years - 1990)) + 5 * NOISE), "year": years}
    product = th.fit("Poisson(rate='a*exp(b*year)', covariates='year')", "y", data=data)
    linear = th.fit("Poisson(rate='exp(c + b*year)', covariates='year')", "y", data=data)
    assert product.estimate("log(a)") == approx(linear.estimate("c"), rel=1e-6)
    assert list(product.interval("a")) == approx(list(linear.interval("exp(c)")), rel=1e-4, abs=0)
