"""How a result prints, exports and is stored."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

import thetahat as th
from thetahat.tables import rounded_together

LIVES = {"hours": [12.0, 30, 41, 55, 60, 60, 18, 25, 33, 47], "running": [0, 0, 0, 0, 1, 1, 0, 0, 0, 0]}
LIVES["lot"] = ["<b>"] * 6 + ["b"] * 4


def lives(**more):
    return th.fit("weibull", "hours", data=LIVES, right_censored="running", **more)


def test_the_report():
    counts = [31, 29, 19, 18, 31, 28, 34, 27, 34, 30, 16, 18, 26, 27, 27, 18, 24, 22, 28, 24, 21, 17, 24]
    assert th.fit("poisson", counts).report(level=0.9).splitlines() == [
        "Poisson() by maximum likelihood, n = 23",
        "",
        "      estimate  std. error    90% interval",
        "rate     24.91        1.04  (23.24, 26.66)",
        "",
        "Log-likelihood -71.465, AIC 144.929, BIC 146.065.",
        "Intervals: profile likelihood.",
        "Note: With 23 values, a large-sample interval may cover less than it says.",
    ]
    assert "n = 10 (2 censored)" in repr(lives())


@pytest.mark.parametrize(
    ("numbers", "shown"),
    [
        ((4.68840, 0.15882, 4.49044, 5.26070), ["4.688", "0.159", "4.490", "5.261"]),
        ((1699999999.99929, 0.00276), ["1699999999.99929", "0.00276"]),
        ((2.16987e-9, 5.0711e-10), ["2.170e-09", "5.07e-10"]),
        ((np.inf, np.nan), ["inf", "-"]),
    ],
)
def test_rounding(numbers, shown):
    assert rounded_together(*numbers) == shown


def test_a_key_is_text_in_a_notebook():
    page = lives(by="lot")._repr_html_()
    assert "&lt;b&gt;" in page
    assert "<td><b>" not in page


def test_plain_data_is_strict_json():
    record = json.loads(json.dumps(th.fit("poisson", [0, 0]).to_dict("1/rate"), allow_nan=False))
    assert (record["params"], record["se"], record["status"]) == ({"rate": 0}, {"rate": None}, "boundary")
    assert record["quantities"][1]["high"] is None
    assert record["quantities"][1]["status"] == ["ok", "unbounded"]
    groups = lives(by="lot").to_dict()["groups"]
    assert [(group["group"], group["n"]) for group in groups] == [({"lot": "<b>"}, 6), ({"lot": "b"}, 4)]


def test_a_table_of_one_fit():
    fit = lives()
    frame = fit.to_frame("mean()", level=0.9)
    assert isinstance(frame, pl.DataFrame)
    assert frame.row(2) == ("mean()", *fit.estimate("mean()"), *fit.interval("mean()", level=0.9))


def test_a_result_cannot_be_changed():
    fit = lives()
    before = fit.params
    fit.params["shape"] = fit.cov[0, 0] = 0
    assert fit.params == before
    assert fit.cov[0, 0] == approx(fit.se["shape"] ** 2)
    with pytest.raises(AttributeError):
        fit.loglik = 0


@pytest.mark.parametrize("more", [{}, {"by": "lot"}, {"truncate": (5, None)}])
def test_pickles(more):
    fit = lives(**more)
    assert pickle.loads(pickle.dumps(fit)).report("mean()") == fit.report("mean()")


def test_version_1_pickles_still_open():
    single, grouped, model = pickle.loads((Path(__file__).parent / "data" / "version_1.pickle").read_bytes())
    assert single.report("mean()") == lives().report("mean()")
    assert grouped.report("mean()") == lives(by="lot").report("mean()")
    assert model == th.Density("(1 + a*x)/2", support=(-1, 1)).at(a=0.5)


def test_version_2_pickles_still_open():
    limit, grouped, model = pickle.loads((Path(__file__).parent / "data" / "version_2.pickle").read_bytes())
    assert (limit.distribution.family, limit.interval("shape").high) == ("GumbelMin", np.inf)
    assert grouped.params["p_zero"] == approx([0.25, 0.5])
    assert model == th.Mixture({"a": "normal", "b": "gamma"}, weight_a=0.3)


def test_a_large_array_that_has_changed_is_not_stored_as_the_data():
    x = np.random.default_rng(0).normal(size=600_000)
    fit = th.fit("normal", x)
    assert pickle.loads(pickle.dumps(fit)).params == fit.params
    x[0] = 9
    with pytest.raises(th.DataError, match="has changed"):
        pickle.dumps(fit)


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"of": "shap"}, "Did you mean 'shape'"),
        ({"of": "shape", "level": 95}, "0.95"),
        ({"of": "shape", "side": "left"}, "lower"),
        ({"of": "shape", "method": "exact"}, "profile"),
        ({"of": "quantile(99)"}, "between 0 and 1"),
        ({"of": "__import__('os')"}, "not arithmetic"),
        ({"of": "shape", "given": {"t": 1}}, "not a covariate"),
        ({}, "which quantity"),
    ],
)
def test_bad_requests(request_, words):
    with pytest.raises(th.ModelError, match=words):
        lives().interval(**request_)


def test_heavy_imports_wait_until_they_are_needed():
    script = """
import sys, thetahat as th
assert not {"sympy", "scipy", "numpy"} & set(sys.modules)
th.fit("gev", [3.1, 4.2, 3.7, 5.9, 4.4, 3.9, 4.0, 4.8])
assert not {"scipy", "polars", "pandas", "narwhals"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
