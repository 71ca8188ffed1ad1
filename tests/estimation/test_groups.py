"""A group's answer is that of its own fit, whatever else is in the batch."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import thetahat as th

MODELS = [
    "weibull",
    "gamma",
    "gev",
    "student_t",
    "uniform",
    "poisson",
    "Gumbel(loc='a + b*t', covariates='t')",
]
STATUS = {th.NoMaximumError: "no_maximum", th.NotIdentifiedError: "not_identified", th.DataError: "bad_data"}


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=5)
@given(seed=st.integers(0, 10_000), censored=st.booleans(), truncated=st.booleans())
def test_groups_equal_separate_fits(model, seed, censored, truncated):
    rng = np.random.default_rng(seed)
    keys = rng.permutation(np.repeat(np.arange(5), rng.integers(25, 300, 5)))
    x = rng.poisson(9 + keys) + 1.0 if model == "poisson" else 1 + rng.weibull(2, len(keys)) * 10.0**keys
    columns = {"x": x, "t": rng.normal(size=len(x)), "counts": rng.integers(1, 3, len(x))}
    columns["flag"] = censored & (keys > 1) & (rng.random(len(x)) < 0.2)
    options = {"counts": "counts", "right_censored": "flag"}
    options["truncate"] = (1, None) if truncated and model != "uniform" else None
    with warnings.catch_warnings(action="ignore", category=th.FailedGroupsWarning):
        together = th.fit(model, "x", data=columns, by=keys, **options)
    quantity = {"of": "sf(9)" if model == "poisson" else "quantile(0.9)"}
    quantity["method"] = "profile"
    quantity["given"] = {"t": 1} if "covariates" in model else None
    interval = together.interval(**quantity)
    for i, key in enumerate(together.groups):
        try:
            alone = th.fit(model, "x", data={k: v[keys == key] for k, v in columns.items()}, **options)
        except tuple(STATUS) as error:
            assert together.status[i] == STATUS[type(error)]
            continue
        assert (together.status[i], together.n[i]) == (alone.status, alone.n)
        assert together.loglik[i] == approx(alone.loglik, abs=1e-8)
        for name, value in alone.params.items():
            assert together.params[name][i] == approx(value, abs=np.nan_to_num(1e-6 * alone.se[name]))
        assert [interval.low[i], interval.high[i]] == approx(list(alone.interval(**quantity)), rel=1e-5)


def test_a_failed_group_costs_no_other_its_answer():
    x = np.random.default_rng(0).gamma(3, size=(6, 20))
    x[1, 7], x[2], x[4, 3] = np.nan, 2.0, -1.0
    with pytest.warns(th.FailedGroupsWarning, match="3 of 6 groups") as caught:
        fit = th.fit("gamma", x, axis=1)
    assert len(caught) == 1
    assert list(fit.status) == ["ok", "bad_data", "no_maximum", "ok", "bad_data", "ok"]
    assert "(1, 7)" in fit.reasons[1]
    interval, good = fit.interval("mean()"), fit.status == "ok"
    for values in (
        fit.params["shape"],
        fit.se["rate"],
        fit.loglik,
        fit.aic,
        interval.low,
        fit.distribution.mean(),
    ):
        assert list(np.isfinite(values)) == list(good)
    assert fit.distribution.mean()[good] == approx(x[good].mean(axis=1))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_slices_of_an_array(axis):
    x = np.random.default_rng(1).normal(size=(4, 5, 6))
    fit = th.fit("normal", x, axis=axis)
    assert fit.params["mean"] == approx(x.mean(axis))
    assert fit.params["sd"] == approx(x.std(axis))
    assert fit.cov[..., 0, 0] == approx(x.var(axis) / x.shape[axis])


def test_a_covariate_runs_along_the_axis():
    x, t = np.random.default_rng(1).normal(size=(30, 3)), np.arange(30.0)
    fit = th.fit("Normal(mean='a + b*t', covariates='t')", x, axis=0, data={"t": t})
    assert fit.params["b"] == approx(np.polyfit(t, x, 1)[0])


def test_many_groups_of_very_different_sizes():
    rng = np.random.default_rng(2)
    keys = np.repeat(np.arange(3000), np.concatenate([[20_000, 20_001], rng.integers(3, 400, 2998)]))
    x = rng.weibull(2, len(keys))
    fit = th.fit("weibull", x, by=keys)
    powers = (x / fit.params["scale"][keys]) ** fit.params["shape"][keys]
    assert np.bincount(keys, powers) == approx(fit.n, rel=1e-8)
    assert np.bincount(keys, (powers - 1) * np.log(powers)) == approx(fit.n, rel=1e-8)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_keys_keep_their_type_and_order_and_the_table_its_kind(table):
    data = table({"site": ["7", "007", "7", "007"] * 4, "n": [2, 2, 1, 1] * 4, "x": np.arange(16.0) ** 2})
    fit = th.fit("normal", "x", data=data, by=["site", "n"])
    assert list(fit.groups) == [("7", 2), ("007", 2), ("7", 1), ("007", 1)]
    frame = fit.to_frame("mean()")
    assert type(frame) is type(data)
    assert np.asarray(frame["mean()"]) == approx((np.arange(16.0) ** 2).reshape(4, 4).mean(axis=0))
    assert list(np.asarray(frame["n"])) == [2, 2, 1, 1]
    assert list(np.asarray(frame["n_"])) == [4] * 4


def test_a_group_at_a_limit_leaves_the_others_their_distributions():
    fit = th.fit("exponential", [[1, 2], [1, 3]], right_censored=[[1, 1], [0, 0]], axis=1)
    assert list(fit.status) == ["boundary", "ok"]
    assert fit.distribution.mean() == approx([np.nan, 2], nan_ok=True)
