"""Calibrated intervals, against exact ones. A tolerance is three or four errors of the simulation."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import thetahat as th
from thetahat.estimation.censoring import censored_like

X = np.array([1.83, 0.47, 2.91, 0.64, 3.52])
SHARES = np.array([0.025, 0.975])
VARIANCE, STANDARD = th.Normal(mean="nu", var="theta"), {"nu": th.Normal(mean=0, sd=1)}


def near(interval, exact, share=0.025):
    return list(interval) == approx(list(exact), abs=share * (exact[1] - exact[0]))


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-8, 0), (1e8, 1e13)])
def test_a_normal_sample(unit, offset):
    x = X * unit + offset
    fit, s = th.fit("normal", x), x.std(ddof=1)
    exact = {
        "mean": x.mean() + s * stats.t.ppf(SHARES, 4) / 5**0.5,
        "sd": s * np.sqrt(4 / stats.chi2.isf(SHARES, 4)),
        "quantile(0.9)": x.mean() + s * stats.nct.ppf(SHARES, 4, stats.norm.ppf(0.9) * 5**0.5) / 5**0.5,
    }
    for of, ends in exact.items():
        assert near(fit.interval(of, method="calibrated"), ends)


def test_a_slope():
    z, y = np.arange(2001.0, 2007), np.array([1.1, 1.9, 3.4, 3.7, 5.6, 5.7])
    fit, line = (
        th.fit(th.Normal(mean="a + b*z", covariates="z"), "y", data={"y": y, "z": z}),
        stats.linregress(z, y),
    )
    assert near(fit.interval("b", method="calibrated"), line.slope + line.stderr * stats.t.ppf(SHARES, 4))


@pytest.mark.parametrize("total", [0, 1, 9, 400])
def test_counts_are_conservative(total):
    interval = th.fit("poisson", [total, 0], counts=[1, 2]).interval(method="calibrated")
    assert near(interval, np.nan_to_num(stats.gamma.ppf(SHARES, [total, total + 1])) / 3)
    binomial = th.fit("Binomial(trials=400)", [total]).interval(method="calibrated")
    assert near(binomial, stats.binomtest(total, 400).proportion_ci())


def test_other_quantities_of_one_parameter():
    fit = th.fit("exponential", X)
    low, high = fit.interval(method="calibrated")
    assert near((low, high), stats.gamma.ppf(SHARES, 5) / X.sum())
    assert list(fit.interval("mean()", method="calibrated")) == approx([1 / high, 1 / low])
    assert fit.interval("pdf(2)", method="calibrated").high == approx(np.exp(-1) / 2, rel=1e-3)
    assert list(fit.interval("1/(rate - 0.5)", method="calibrated")) == [-np.inf, np.inf]
    one_sided = fit.interval("sf(1)", method="calibrated", side="upper", level=0.975)
    assert (*one_sided, one_sided.status) == (0, approx(np.exp(-low)), ("open", "ok"))


@pytest.mark.parametrize("n", [1, 5, 100_000])
def test_an_edge_is_calibrated_by_default(n):
    x = np.random.default_rng(n).uniform(0, 3, n)
    fit = th.fit("Uniform(low=0)", x)
    interval = fit.interval()
    assert (interval.method, interval.status) == ("calibrated", ("bound", "ok"))
    assert near(interval, [x.max(), x.max() / 0.05 ** (1 / n)], 0.002)
    assert fit.interval(side="lower").low - x.max() == approx(x.max() * (0.95 ** (-1 / n) - 1), rel=0.01)


def test_two_edges_and_an_edge_beside_a_rate():
    fit, reach = th.fit("uniform", X), np.ptp(X) * (0.05**-0.25 - 1)
    assert near(fit.interval("high"), [X.max(), X.max() + reach])
    assert near(fit.interval("mean()"), (X.max() + X.min() + np.array([-reach, reach])) / 2)
    fit, total = th.fit(th.Exponential(loc="theta"), X), (X - X.min()).sum()
    assert near(fit.interval("theta"), [X.min() - total / 5 * (0.05**-0.25 - 1), X.min()], 0.04)
    assert near(fit.interval("rate"), stats.gamma.ppf(SHARES, 4) / total)


@pytest.mark.parametrize("model", ["uniform", "Uniform(low=0)", "exponential"])
def test_groups_agree_with_single_fits(model):
    rng = np.random.default_rng(0)
    keys = np.repeat(np.arange(40), np.arange(40) % 2 + 4)
    x = rng.uniform(0, 10.0 ** (keys % 7))
    grouped = th.fit(model, x, by=keys).interval("mean()", method="calibrated")
    for i in 3, 20:
        alone = th.fit(model, x[keys == i]).interval("mean()", method="calibrated")
        assert near((grouped.low[i], grouped.high[i]), list(alone), 0.003)


def test_the_seed():
    fit = th.fit("exponential", X)
    first, again, other = (list(fit.interval(method="calibrated", rng=r, replicates=500)) for r in (0, 0, 1))
    assert first == again != other
    for request in {"replicates": 5}, {"rng": "a"}:
        with pytest.raises(th.ModelError):
            fit.interval(method="calibrated", **request)


def test_too_much_simulation_is_refused():
    with pytest.raises(th.ModelError, match="replicates="):
        th.fit("poisson", [3, 4], counts=[10**9, 10**9]).interval(method="calibrated")


@pytest.mark.parametrize("shared", [True, False])
def test_the_median_s_error_is_its_spread_under_the_declared_model(shared):
    fit = th.fit(th.marginalize(VARIANCE, STANDARD, shared=shared, criterion="median"), np.tile(X, 20))
    theta = fit.params["theta"]
    exact = np.sqrt((2 * theta**2 + 4 * theta) / 100 + 2 if shared else 2 * (theta + 1) ** 2 / 100)
    assert fit.se["theta"] == approx(exact, rel=0.04)
    assert fit.estimate("2*theta").se == approx(2 * fit.se["theta"]) == 2 * fit.cov[0, 0] ** 0.5


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    ("model", "prior"),
    [(VARIANCE, STANDARD), (th.Exponential(loc="theta + nu", rate=1), STANDARD)],
    ids=["variance", "moving edge"],
)
def test_the_median_s_interval_covers(model, prior, shared):
    x = th.marginalize(model, prior, shared=shared).at(theta=2).sample((3000, 30), rng=5)
    low, high = th.fit(th.marginalize(model, prior, shared=shared, criterion="median"), x, axis=1).interval(
        level=0.9
    )
    assert ((low <= 2) & (high >= 2)).mean() == approx(0.9, abs=0.02)


def test_a_median_with_several_parameters_is_not_simulated_at_its_own_estimates():
    """A redrawn nuisance adds its variance to the estimate of the sd, which the interval must take out."""
    model = th.marginalize(th.Normal(mean="mu + nu"), STANDARD, shared=False, criterion="median")
    x = np.random.default_rng(2).normal(0, 2, 60)
    exact = np.sqrt(60 * x.var() / stats.chi2.isf(SHARES, 59) - 1)
    assert near(th.fit(model, x).interval("sd"), exact, 0.03)


def test_a_censored_and_truncated_sample():
    """Past its limit of truncation an exponential value starts afresh, so the two fits have one law."""
    flags = X > 2.5
    first = th.fit("exponential", X.clip(0, 2.5), right_censored=flags).interval(method="calibrated")
    moved = th.fit("exponential", X.clip(0, 2.5) + 40, right_censored=flags, truncate=(40, None))
    assert near(moved.interval(method="calibrated"), list(first))
    lives = np.random.default_rng(1).exponential(1 / first.high, (100_000, 5))
    estimates = (lives < 2.5).sum(axis=1) / lives.clip(0, 2.5).sum(axis=1)
    assert (estimates <= first.estimate).mean() == approx(0.025, abs=0.004)


@pytest.mark.parametrize(
    ("low", "high", "discrete", "expected"),
    [
        ([1, 3, 3], [1, np.inf, np.inf], False, [(0.2, 0.2), (2.6, 2.6), (3, np.inf)]),
        ([-np.inf, 2, 5], [1, 2, 5], False, [(-np.inf, 1), (2.6, 2.6), (7, 7)]),
        ([0.5, 9.5, 3.5], [1.5, 10.5, 4.5], False, [(-0.5, 0.5), (2.5, 3.5), (6.5, 7.5)]),
        ([0, 1, 5], [1, 5, np.inf], False, [(0, 1), (1, 5), (5, np.inf)]),
        ([0, 1, 4], [0, 3, np.inf], True, [(0, 0), (1, 3), (4, np.inf)]),
    ],
)
def test_simulated_values_are_seen_as_the_sample_s_were(low, high, discrete, expected):
    values = np.array([[0.2, 2.6, 7.0]])
    ends = np.array(low, float), np.array(high, float)
    seen = censored_like(
        np.floor(values) if discrete else values, *ends, np.random.default_rng(0), discrete=discrete
    )
    assert list(zip(seen[0][0], seen[1][0], strict=True)) == expected


def test_a_quantity_that_mixes_an_edge_with_a_rate_is_simulated_at_full_size():
    x = np.random.default_rng(0).exponential(size=(1000, 3000))
    interval = th.fit(th.Exponential(loc="t"), x, axis=1).interval("quantile(0.01)", level=0.9)
    assert (interval.high < -np.log(0.99)).mean() == approx(0.05, abs=0.025)


def test_a_high_level_takes_more_replicates_or_is_refused():
    fit = th.fit("Uniform(low=0)", X)
    assert near(fit.interval(level=0.9999), [X.max(), X.max() * 1e4**0.2], 0.005)
    assert fit.interval(level=1 - 1e-9).high == approx(X.max() * 1e9**0.2)
    for request in {"level": 1 - 1e-9}, {"level": 0.999, "replicates": 100}:
        with pytest.raises(th.ModelError, match="replicates="):
            fit.interval(method="calibrated", **request)


def test_an_estimate_that_can_have_either_sign_sets_no_limit():
    model = th.marginalize(
        th.Normal(mean="t*nu", sd=0.1), {"nu": th.Normal(mean=1, sd=1)}, shared=True, criterion="median"
    )
    assert list(th.fit(model, [1, 1.1, 0.9]).interval()) == [-np.inf, np.inf]


@pytest.mark.parametrize("unit", [1e-6, 2.0])
def test_few_events_over_an_exposure(unit):
    for total in 0, 1:
        interval = th.fit(th.Poisson(rate=f"{unit}*r"), [0, total]).interval(method="calibrated")
        assert near(interval, np.nan_to_num(stats.gamma.ppf(SHARES, [total, total + 1])) / 2 / unit)
        assert (interval.low == 0) == (total == 0)
    model = th.marginalize(
        th.Poisson(rate="s*e"), {"e": th.Gamma(shape=20, rate=20 / unit)}, shared=True, criterion="median"
    )
    assert near(th.fit(model, [0, 0]).interval(), [0, 10 * (40**0.05 - 1) / unit])


def test_groups_of_very_different_sizes():
    high = th.fit("Uniform(low=0)", [X, X, X * 1e9], axis=1).interval().high
    assert high == approx(X.max() * 20**0.2 * np.array([1, 1, 1e9]), rel=1e-3)


def test_bounds_on_a_location():
    assert th.fit(th.Exponential(loc="t", bounds={"t": (0, None)}), X).interval("t").low == 0
    bounded = th.Normal(sd=1, bounds={"mean": (0, 2)})
    assert near(th.fit(bounded, X).interval(method="calibrated"), [X.mean() - 1.96 / 5**0.5, 2], 0.04)
    assert list(th.fit(bounded, [X, X + 1], axis=1).params["mean"]) == approx([X.mean(), 2])


def test_a_probability_beyond_the_fitted_support():
    fit = th.fit("uniform", X)
    end = fit.interval("high").high
    assert list(fit.interval("sf(4)")) == approx([0, (end - 4) / (end - X.min())], rel=1e-3)


def test_an_estimate_at_a_limiting_family():
    interval = th.fit(th.StudentT(loc=0, scale=1), [0.1, -0.5, 0.7, 1, -0.3]).interval(
        method="calibrated", replicates=1000
    )
    assert (interval.status, interval.high) == (("ok", "unbounded"), np.inf)
    assert 0.3 < interval.low < 2


def test_an_extreme_within_the_interval():
    assert th.fit(th.Normal(sd=1), [0.1]).interval("abs(mean)", method="calibrated").low == 0
