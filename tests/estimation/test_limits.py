"""Estimates and interval ends at limits, and samples with no answer. The truths are closed forms."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import thetahat as th

CUT = stats.chi2.ppf(0.95, 1) / 2
RNG = np.random.default_rng(4)
UNIFORM, GAMMA, T = RNG.uniform(2, 5, 20), RNG.gamma(3, 2, 40), np.linspace(0, 10, 40)
NO_EVENTS = {"x": [1.0, 2.0, 3.0], "right_censored": [1, 1, 1]}


@pytest.mark.parametrize(
    ("model", "quantity", "ends"),
    [
        ("poisson", "rate", (0, CUT / 4)),
        ("poisson", "1/rate", (4 / CUT, np.inf)),
        ("poisson", "1 - pdf(0)", (0, -np.expm1(-CUT / 4))),
        ("poisson", "sf(50)", (0, stats.poisson.sf(50, CUT / 4))),
        ("Poisson(rate='exp(b)')", "b", (-np.inf, np.log(CUT / 4))),
        ("Poisson(rate='s + b', bounds={'s': (0, None)}).at(b=1)", "s", (0, CUT / 4)),
        ("Binomial(trials=5)", "p", (0, -np.expm1(-CUT / 20))),
    ],
)
def test_no_counts(model, quantity, ends):
    fit = th.fit(model, [0, 0, 0, 0])
    assert fit.status == "boundary"
    assert list(fit.interval(quantity)) == approx(ends, rel=1e-4, abs=0)


def test_no_counts_over_exposures_that_include_zero():
    fit = th.fit(th.Poisson(rate="r*t", covariates=["t"]), 0 * T, data={"t": T})
    assert (fit.status, fit.params["r"]) == ("boundary", 0)
    assert fit.interval().high == approx(CUT / T.sum(), rel=1e-6)


@pytest.mark.parametrize(
    ("model", "quantity", "ends"),
    [
        ("exponential", "rate", (0, CUT / 6)),
        ("Exponential(scale='s')", "mean()", (6 / CUT, np.inf)),
        ("Weibull(shape=2)", "scale", ((14 / CUT) ** 0.5, np.inf)),
    ],
)
def test_no_failures(model, quantity, ends):
    fit = th.fit(model, **NO_EVENTS)
    assert fit.status == "boundary"
    assert list(fit.interval(quantity)) == approx(ends, rel=1e-6, abs=0)


def test_all_successes():
    interval = th.fit("Binomial(trials=10)", [10, 10]).interval("cdf(8)")
    assert list(interval) == approx([0, stats.binom.cdf(8, 10, np.exp(-CUT / 20))], rel=1e-5, abs=0)


def test_a_bound_holds_one_parameter_and_leaves_the_other_its_error():
    fit = th.fit(th.Gamma(bounds={"shape": (None, 1.5)}), GAMMA)
    assert (fit.status, fit.params["shape"]) == ("boundary", 1.5)
    assert fit.estimate("rate") == approx((1.5 / GAMMA.mean(), 1.5 / GAMMA.mean() / 60**0.5))
    assert fit.se["rate"] == approx(fit.estimate("rate").se)
    with pytest.raises(th.ModelError, match="no standard error"):
        fit.interval("shape", method="wald")


@pytest.mark.parametrize("model", [th.Uniform(low=0), th.Density("1/high", support=(0, "high"))], ids=repr)
def test_an_end_of_the_support_has_its_exact_interval(model):
    fit = th.fit(model, UNIFORM)
    assert (fit.status, fit.params["high"]) == ("boundary", UNIFORM.max())
    assert list(fit.interval(level=0.9)) == approx([UNIFORM.max(), UNIFORM.max() * 10 ** (1 / 20)], rel=1e-7)


def test_a_threshold_at_the_least_value():
    fit = th.fit("Exponential(loc='theta')", GAMMA + 1e6)
    assert fit.params == approx(
        {"rate": 1 / (GAMMA.mean() - GAMMA.min()), "theta": GAMMA.min() + 1e6}, rel=1e-9
    )
    assert th.fit("uniform", UNIFORM).params == {"low": UNIFORM.min(), "high": UNIFORM.max()}


def test_a_nuisance_parameter_comes_back_from_its_limit():
    """At the estimate df is infinite; at the lower end of scale it is not."""
    x = stats.norm.ppf((np.arange(30) + 0.5) / 30)
    fit = th.fit("student_t", x)
    assert fit.params["df"] == np.inf
    scale = fit.interval("scale").low
    best = max(stats.t.logpdf(x, df, 0, scale).sum() for df in np.geomspace(2, 1e4, 4000))
    assert fit.loglik - best == approx(CUT, abs=1e-4)
    assert scale < th.fit("normal", x).interval("sd").low - 0.01


def test_a_probability_beyond_the_fitted_end_still_has_an_upper_limit():
    fit = th.fit("gev", th.GEV(loc=0, scale=1, shape=-0.35).sample(60, rng=3))
    beyond = fit.distribution.quantile(1) + 0.5
    interval = fit.interval(f"sf({beyond!r})")
    assert interval.estimate == interval.low == 0 < interval.high
    assert fit.interval(f"isf({interval.high!r})").high == approx(beyond, rel=1e-6)


def test_poles_and_turning_points_of_a_quantity():
    fit = th.fit("normal", [-1.0, 1.0, 2.0])
    low, high = fit.interval("mean")
    assert low < 0
    assert list(fit.interval("sd/mean")) == [-np.inf, np.inf]
    assert list(fit.interval("1/mean", side="lower")) == [-np.inf, np.inf]
    assert list(fit.interval("log(mean)")) == approx([-np.inf, np.log(high)])
    assert list(fit.interval("mean**2")) == approx([0, high**2])
    assert list(fit.interval("2")) == [2, 2]


def test_a_moment_that_may_not_exist_has_no_upper_limit():
    fit = th.fit("student_t", np.random.default_rng(2).standard_t(3, 30))
    assert fit.interval("df").low < 2 < fit.params["df"]
    assert fit.interval("sd()").status == ("ok", "unbounded")


def test_one_sided_limits_are_the_ends_of_a_wider_level():
    fit = th.fit("weibull", GAMMA)
    for method in "profile", "wald":
        low, high = fit.interval("shape", level=0.9, method=method)
        assert list(fit.interval("shape", side="lower", method=method)) == approx([low, np.inf])
        assert list(fit.interval("shape", side="upper", method=method)) == approx([0, high])
    assert fit.interval("sf(3)", side="lower").high == 1


@pytest.mark.parametrize(
    ("model", "x", "error", "words"),
    [
        ("normal", [3.0], th.NoMaximumError, "all the values are equal"),
        ("gamma", [0.1] * 7, th.NoMaximumError, "all the values are equal"),
        ("weibull", [0.1] * 7, th.NoMaximumError, "all the values are equal"),
        ("lognormal", [0.1] * 7, th.NoMaximumError, "all the values are equal"),
        ("uniform", [0.1] * 7, th.NoMaximumError, "all the values are equal"),
        ("Normal(mean='a*b')", GAMMA, th.NotIdentifiedError, "a and b"),
        ("Normal(mean='a + b')", GAMMA, th.NotIdentifiedError, "determine b"),
        ("Normal(mean='a + b*t + c*(3*t - 1)', covariates='t')", GAMMA, th.NotIdentifiedError, "determine c"),
        (
            "Poisson(rate='s + b', bounds={'s': (0, None), 'b': (0, None)})",
            T // 1,
            th.NotIdentifiedError,
            "s and b",
        ),
        ("Normal(mean='a + b*t', covariates='t')", 2 * T + 1, th.NoMaximumError, "sd falls"),
        ("Bernoulli(p='expit(a + b*t)', covariates='t')", T > 5, th.NoMaximumError, "b rises"),
        ("Uniform(low='m - w', high='m + w')", GAMMA, th.ModelError, "linear in one parameter"),
        ("Normal(mean='sin(w*t)', covariates='t')", GAMMA, th.ModelError, "start="),
        ("Normal(mean=0, sd=1)", GAMMA, th.ModelError, "nothing to estimate"),
        ("Density('exp(-a*x)', support=(0, None))", GAMMA, th.ModelError, "not 1"),
        ("Density('(1 + a*x)/2', support=(-1, 1))", [0.9, 0.5, 0.7, -0.1], th.ModelError, "negative"),
    ],
)
def test_no_answer(model, x, error, words):
    with pytest.raises(error, match=words):
        th.fit(model, x, data={"t": T})


@pytest.mark.parametrize(
    ("model", "data", "limit", "low"),
    [
        (
            "Bernoulli(p='1 - exp(-t)', bounds={'t': (0, None)})",
            [1] * 3,
            np.inf,
            -np.log(-np.expm1(-CUT / 3)),
        ),
        (
            "Bernoulli(p='1 - (1 - t)**10', bounds={'t': (0, 1)})",
            [1] * 3,
            1,
            1 - (-np.expm1(-CUT / 3)) ** 0.1,
        ),
        ("Bernoulli(p='t/(1 + t)')", [1] * 3, np.inf, 1 / np.expm1(CUT / 3)),
        ("Poisson(rate='1/t')", [0] * 3, np.inf, 3 / CUT),
    ],
)
def test_a_limit_however_it_is_spelled(model, data, limit, low):
    fit = th.fit(model, data)
    assert (fit.status, fit.params["t"]) == ("boundary", limit)
    assert list(fit.interval()) == approx([low, limit], rel=1e-6)


def test_rounding_error_on_the_way_to_a_limit_is_no_maximum():
    fit = th.fit("poisson", [3, 3, 3], truncate=(0, 3))
    assert (fit.status, fit.params["rate"], fit.interval().high) == ("boundary", np.inf, np.inf)


def test_an_end_of_the_support_within_the_limits_of_truncation():
    fit = th.fit("Exponential(loc='t')", [3, 4, 5, 7], truncate=(2.9, None))
    assert fit.params == approx({"rate": 4 / 7, "t": 3})
    assert th.fit("Uniform(low=0)", [1, 2, 3, 4, 5], truncate=(None, 5.1)).params == {"high": 5}


def test_binned_values_let_the_shape_pass_minus_one():
    low, counts = np.arange(7.0), np.array([5, 3, 8, 3, 5, 3, 3])
    fit = th.fit("gpd", low=low, high=low + 1, counts=counts)
    shape = fit.interval("shape").low
    cells = np.diff(stats.genpareto.cdf(np.arange(8), shape, scale=np.linspace(9.1, 11, 20_000)[:, None]))
    assert shape < -1
    assert fit.loglik - (np.log(cells) @ counts).max() == approx(CUT, abs=1e-4)


def test_an_interval_spans_maxima_that_are_nearly_as_high():
    x = [-10, -10.2, 10, 10.3]
    fit, grid = th.fit("Cauchy(scale=1)", x), np.linspace(-15, 15, 300_001)
    inside = grid[stats.cauchy.logpdf(x, grid[:, None]).sum(axis=1) > fit.loglik - CUT]
    assert list(fit.interval()) == approx(inside[[0, -1]], abs=2e-4)
    assert "Another maximum" in fit.notes[0]


def test_an_arm_with_no_events():
    data = {"y": [2, 3, 4, 0, 0, 0], "arm": [0, 0, 0, 1, 1, 1]}
    fit = th.fit("Poisson(rate='exp(a + b*arm)', covariates='arm')", "y", data=data)
    assert (fit.status, fit.params) == ("boundary", approx({"a": np.log(3), "b": -np.inf}))
    # Given the total of 9, the second arm's count is binomial with odds exp(b).
    assert fit.interval("b").high == approx(np.log(np.expm1(CUT / 9)), rel=1e-6)


def test_one_slope_that_separates_the_outcomes():
    fit = th.fit("Bernoulli(p='expit(b*t)', covariates='t')", T > 5, data={"t": T - 5})
    assert (fit.status, fit.params["b"]) == ("boundary", np.inf)
    assert stats.logistic.logcdf(fit.interval().low * np.abs(T - 5)).sum() == approx(-CUT, rel=1e-6)


def test_a_corner_is_refused_by_name():
    with pytest.raises(th.ConvergenceError, match="corner"):
        th.fit(th.Density("exp(-abs(x - m)/s)/(2*s)", bounds={"s": (0, None)}), [1, 2, 4, 7, 11])


def test_a_limit_that_two_tied_parameters_share():
    fit = th.fit("BetaBinomial(trials=10)", [4, 5, 5, 5, 6, 5])
    assert (fit.status, fit.params) == ("boundary", {"a": np.inf, "b": np.inf})
    assert fit.estimate("mean()").value == approx(5)


def test_a_value_beyond_a_truncated_models_limit_is_named():
    with pytest.raises(th.DataError, match="row 1"):
        th.fit(th.Truncated("gev", lower=0), [1, -1, 2, 3, 5])


@pytest.mark.parametrize("seed", range(6))
def test_no_events_still_limit_a_rate_times_an_exposure(seed):
    hours = np.random.default_rng(seed).random(3)
    fit = th.fit(th.Poisson(rate="r*hours", covariates="hours"), "n", data={"n": [0, 0, 0], "hours": hours})
    assert list(fit.interval()) == approx([0, 1.920729410347 / hours.sum()])
