"""Data in each form give one answer, and bad data an error with its cause and its row."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from scipy import stats

import thetahat as th

VALUES = [3, 200, 41, 7, 19]


@pytest.mark.parametrize(
    "x",
    [
        VALUES,
        tuple(VALUES),
        np.array(VALUES, np.uint8),
        np.array(VALUES, np.float32),
        np.repeat(VALUES, 2)[::2],
        list(map(Decimal, VALUES)),
        pd.Series(VALUES, index=list("edcba"), dtype="Int64"),
        pl.Series(VALUES),
        pa.chunked_array([VALUES[:2], VALUES[2:]]),
    ],
    ids=lambda x: type(x).__name__,
)
def test_any_container(x):
    assert th.fit("normal", x).params == approx({"mean": 54, "sd": np.std(VALUES)}, rel=1e-13)


def test_three_ways_to_say_censored():
    ranges = th.fit("normal", low=[1, 2, 3, None, 2], high=[1, 2, 3, 1, np.inf])
    flags = th.fit("normal", [1, 2, 3, 1, 2], left_censored=[0, 0, 0, 1, 0], right_censored=np.arange(5) == 4)
    theirs = th.fit("normal", stats.CensoredData(uncensored=[1, 2, 3], left=[1], right=[2]))
    law = ranges.distribution.to_scipy()
    assert ranges.loglik == approx(law.logpdf([1, 2, 3]).sum() + law.logcdf(1) + law.logsf(2))
    assert flags.params == theirs.params == ranges.params


def test_limits_of_truncation_for_each_row():
    lives, entries = np.array([3.0, 5, 9, 4]), [1, None, 6, 0]
    assert th.fit("exponential", lives, truncate=(entries, None)).params["rate"] == approx(4 / 14)


@pytest.mark.parametrize(
    "x",
    [
        [1, None, 2, 6],
        np.ma.array([1, 99, 2, 6], mask=[0, 1, 0, 0]),
        pd.Series([1, None, 2, 6], dtype="Int64"),
        pl.Series([1, None, 2, 6]),
    ],
    ids=lambda x: type(x).__name__,
)
def test_missing_values_are_named_or_dropped_and_counted(x):
    with pytest.raises(th.DataError, match=r"row 1 .* missing"):
        th.fit("normal", x)
    fit = th.fit("normal", x, missing="drop")
    assert (fit.n, fit.params["mean"], fit.notes) == (3, approx(3), ["Dropped 1 row with a missing value."])


def test_a_missing_key():
    keys = ["a", None, "a", "a"]
    with pytest.raises(th.DataError, match=r"row 1 .* missing"):
        th.fit("normal", [1, 2, 3, 5], by=keys)
    assert th.fit("normal", [1, 2, 3, 5], by=keys, missing="drop").params["mean"] == approx([3])


@pytest.mark.parametrize(
    ("model", "keywords", "row", "words"),
    [
        ("normal", {"x": [1, 2, np.inf]}, 2, "finite"),
        ("normal", {"x": [1, 2, "3,5"]}, 2, "the text '3,5'"),
        ("normal", {"x": [1, 2e200, 3]}, 1, "Change their unit"),
        ("gamma", {"x": [None, 1, 0, 0], "missing": "drop"}, 2, r"above 0.*and 1 more row.*left-censored"),
        ("beta", {"x": [0.5, 1]}, 1, "below 1"),
        ("GPD(loc=30)", {"x": [31, 29]}, 1, "at least 30"),
        ("poisson", {"x": [1, 2.5]}, 1, "whole numbers"),
        ("poisson", {"x": [1, -2]}, 1, "at least 0"),
        ("bernoulli", {"x": [1, 2]}, 1, "at most 1"),
        ("Binomial(trials='n')", {"x": [1, 5], "data": {"n": [3, 4]}}, 1, "number of trials"),
        ("Binomial(trials='n')", {"x": [1, 2], "data": {"n": [3, 4.5]}}, 1, "whole number"),
        ("normal", {"x": [1, 2], "counts": [1, 0.5]}, 1, "not weights"),
        ("normal", {"x": [1, 2], "right_censored": [2, 0]}, 0, "true or false"),
        ("normal", {"x": [1, 2], "right_censored": [0, 1], "left_censored": [0, 1]}, 1, "one side"),
        ("normal", {"low": [1, 2], "high": [2, 1]}, 1, "upward"),
        ("normal", {"low": [1, None], "high": [2, None]}, 1, "missing"),
        ("weibull", {"x": [1, 0], "left_censored": [0, 1]}, 1, "at most 0"),
        ("normal", {"x": [4, 2], "truncate": (3, None)}, 1, "outside 3 to inf"),
        ("normal", {"x": []}, None, "no data"),
        ("normal", {"x": [1, 2], "counts": [0, 0]}, None, "no data"),
        ("normal", {"x": np.ones((3, 2))}, None, "axis="),
        ("normal", {"x": np.ones((3, 2)), "axis": 2}, None, "not an axis"),
        ("normal", {"x": [[1, 2], [3]], "axis": 1}, None, "differ in length"),
        ("normal", {"x": [1, 2], "counts": [1]}, None, "one entry for each"),
        ("normal", {"x": [1, 2], "by": [1]}, None, "one key for each"),
        ("normal", {"x": [1, 2], "weights": [1, 1]}, None, "no keyword 'weights'"),
        ("normal", {"x": [1, 2], "low": [1, 2], "high": [1, 2]}, None, "once"),
        ("normal", {"x": "levl", "data": {"level": [1, 2]}}, None, "Did you mean 'level'"),
        ("normal", {"x": "level"}, None, "Add data="),
        ("normal", {"x": np.array(["2020", "2021"], "M8[Y]")}, None, "dates"),
        ("normal", {"x": [1, 2], "truncate": (3, 1)}, None, "upward"),
        ("weibull", {"low": [0, 0], "high": [None, None]}, None, "whole support"),
    ],
)
def test_bad_data(model, keywords, row, words):
    with pytest.raises(th.DataError, match=words) as caught:
        th.fit(model, **keywords)
    assert caught.value.row == row


def test_rows_that_may_not_match_are_refused():
    table = pd.DataFrame({"x": [1.0, 2, 3, 10, 20, 30], "g": list("aaabbb")})
    with pytest.raises(th.DataError, match="another index"):
        th.fit("normal", table.x.sort_values(ascending=False), by=table.g)
    with pytest.raises(th.DataError, match="order of its rows"):
        th.fit("normal", stats.CensoredData.right_censored(table.x, [1, 0, 0, 0, 0, 1]), by=table.g)
    with pytest.raises(th.DataError, match="named by text"):
        th.fit("poisson", 1, data=pd.DataFrame({0: [1, 2], 1: [3, 4]}))


def test_a_list_of_masked_arrays_keeps_its_masks():
    row = np.ma.array([1, 2, -999, 6], mask=[0, 0, 1, 0])
    assert th.fit("normal", [row, row], axis=1, missing="drop").params["mean"] == approx([3, 3])


@pytest.mark.parametrize(
    "keys",
    [
        pd.array([2**60, 2**60 + 1, None] * 2, dtype="Int64"),
        pa.array([2**60, 2**60 + 1, None] * 2),
        pl.Series([1.0, 2.0, np.nan, 1.0, 2.0, None]),
        pd.Series(pd.to_datetime(["2020", "2021", None] * 2).tz_localize("UTC")),
        pd.Categorical(["b", "a", None] * 2),
        np.array(["2020-01", "2020-02", "NaT"] * 2, "M8[M]"),
        [1, "1", None] * 2,
        [1, 2.5, None] * 2,
    ],
    ids=lambda keys: type(keys).__name__,
)
def test_keys_of_any_kind(keys):
    fit = th.fit("normal", [1, 10, 99, 3, 30, 99], by=keys, missing="drop")
    assert fit.params["mean"] == approx([2, 20])
    assert len(fit.to_frame()) == 2


@pytest.mark.parametrize(
    "keywords",
    [
        {"x": pd.Series([np.array([1, 2]), np.array([3, 4, 5])])},
        {"x": [1, 2], "by": pl.Series([[1], [2]])},
        {"x": [1, 2], "counts": [1e19, 1e19]},
    ],
)
def test_absurd_columns(keywords):
    with pytest.raises(th.DataError):
        th.fit("normal", **keywords)
