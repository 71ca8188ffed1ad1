"""Risk and efficiency, against exact values. Simulated ones must lie within four of their own errors."""

import io
import json
import pickle
import runpy
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import thetahat as th
from thetahat.numerics import progress

FIGURE = json.loads((Path(__file__).parent / "data" / "worked.json").read_text())["figure1"]["rows"]
VARIANCE, STANDARD = th.Normal(mean="nu", var="theta"), {"nu": th.Normal(mean=0, sd=1)}


def agrees(study, measure, name, exact):
    return np.all(np.abs(getattr(study, measure)[name] - exact) < 4 * getattr(study.se, measure)[name])


def median(x):
    return np.median(x, axis=-1)


@pytest.mark.parametrize("reps", [5000, 200_000])
def test_the_paper_s_figure(reps):
    marginal, other = (
        th.marginalize(VARIANCE, STANDARD, shared=False, criterion=c) for c in ("mean", "median")
    )
    estimators = {
        "marginal": marginal,
        "median": other,
        "formula": lambda x: np.maximum(x[..., 0] ** 2 - 1, 0),
    }
    study = th.risk(
        marginal, estimators, at={"theta": [row["theta"] for row in FIGURE]}, n=1, reps=reps, rng=0
    )
    for name in "marginal", "median":
        assert agrees(study, "mae", name, [row[f"mae_{name}"] for row in FIGURE])
        assert agrees(study, "mse", name, [row[f"mse_{name}"] for row in FIGURE])
    assert study.mse["marginal"] == approx(study.mse["formula"], rel=1e-7)
    errors = np.array([row["monte_carlo_se_median_200000"] for row in FIGURE]) * (200_000 / reps) ** 0.5
    assert study.se.mae["median"] == approx(errors, rel=0.15)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (0, 1e-60)])
def test_every_measure_of_a_normal_s_variance(offset, unit):
    sd = unit * np.array([[1.0], [3.0]])
    study = th.risk(
        "normal", ["ml", "moments"], at={"mean": [offset, offset + unit], "sd": sd}, n=5, of="sd**2"
    )
    assert study.truth.shape == study.at["mean"].shape == (2, 2)
    law = stats.chi2(4, scale=0.2)
    for measure, exact in ("bias", -0.2 * sd**2), ("variance", 0.32 * sd**4), ("mse", 0.36 * sd**4):
        assert agrees(study, measure, "ml", exact)
    assert agrees(study, "mae", "moments", law.expect(lambda v: abs(v - 1)) * sd**2)
    v = np.linspace(0, 12, 200_001)[1:]
    assert agrees(study, "coverage", "ml", (law.pdf(v) * (5 * (v - 1 - np.log(v)) < 3.841459)).sum() * v[0])


def test_the_errors_are_the_spread_over_seeds():
    studies = [
        th.risk("exponential", lambda x: x.max(axis=-1), at={"rate": 1}, n=3, reps=2000, rng=k)
        for k in range(150)
    ]
    for measure in "bias", "variance", "mse", "mae":
        values, errors = np.array([[getattr(s, measure)["<lambda>"] for s in (t, t.se)] for t in studies]).T
        assert values.std() == approx(errors.mean(), rel=0.2)


@pytest.mark.parametrize(
    ("model", "name"), [("poisson", "rate"), ("Gamma(rate=1)", "shape"), ("Normal(sd=1)", "mean")]
)
def test_the_grid_shares_its_random_numbers(model, name):
    study = th.risk(model, {"mean": lambda x: x.mean(axis=-1)}, at={name: [20, 20.01, 20.3]}, n=4, reps=3000)
    assert np.ptp(study.bias["mean"]) < 0.2 * study.se.bias["mean"].min()


def test_failures_are_counted():
    study = th.risk("weibull", "ml", at={"shape": 2, "scale": 1}, n=3, of="shape", censor=0.5, reps=4000)
    assert study.failures["ml"] / 4000 == approx(np.exp(-0.75), abs=0.03)
    assert f"no estimate in {study.failures['ml']:,}" in " ".join(repr(study).split())
    assert study.coverage["ml"] <= 1 - study.failures["ml"] / 4000
    endless = th.risk("poisson", "ml", at={"rate": 0.1}, n=2, of="1/rate", reps=100)
    assert (endless.failures["ml"], endless.mse["ml"]) == (0, np.inf)


def test_bayes_and_another_model():
    estimators = {"bayes": th.Bayes(th.Gamma(shape=2, rate=1)), "normal": "normal"}
    study = th.risk("poisson", estimators, at={"rate": 3}, n=10, of="mean()", reps=4000)
    assert agrees(study, "mse", "bayes", 31 / 121)
    assert agrees(study, "mse", "normal", 0.3)
    totals = np.arange(100)
    low, high = stats.gamma(totals + 2, scale=1 / 11).interval(0.95)
    assert agrees(study, "coverage", "bayes", stats.poisson(30).pmf(totals) @ ((low < 3) & (high > 3)))


def test_a_design_a_window_and_a_shared_nuisance():
    line = th.Normal(mean="a + b*z", sd=2, covariates="z")
    study = th.risk(line, "ml", at={"a": 0, "b": 1}, n=6, of="b", design={"z": [0, 1, 2]})
    assert agrees(study, "mse", "ml", 1.0)
    assert agrees(
        th.risk("Exponential()", "ml", at={"rate": 1}, n=4, of="mean()", truncate=(50, None)),
        "mse",
        "ml",
        0.25,
    )
    offset = th.marginalize(th.Normal(mean="m + nu", sd=2), STANDARD, shared=True)
    assert agrees(th.risk(offset, "ml", at={"m": 0}, n=8), "mse", "ml", 1.5)


def test_threads_change_nothing(monkeypatch):
    def run():
        return th.risk("gamma", "ml", at={"shape": [1, 2], "rate": 1}, n=20, of="shape", reps=9000).to_dict()

    usual = run()
    monkeypatch.setenv("THETAHAT_THREADS", "1")
    assert run() == usual


def test_memory_does_not_grow_with_the_replicates():
    tracemalloc.start()
    th.risk("Normal(sd=1)", lambda x: x[..., 0], at={"mean": 0}, n=1, reps=10_000_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_is_shown_on_a_terminal_alone(monkeypatch, terminal):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda _: terminal})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_PATIENCE", 0.0)
    monkeypatch.setattr(progress, "_PAUSE", 0.0)
    th.risk("Normal(sd=1)", median, at={"mean": 0}, n=64, reps=4096)
    assert ("Simulating: 50%" in stream.getvalue()) == terminal == bool(stream.getvalue())


def test_tables_and_pickles():
    study = th.risk(
        "Normal(sd='bias')", {"<b>": median}, at={"mean": 0, "bias": [1, 2]}, n=3, of="mean", reps=50
    )
    frame = study.to_frame(coverage=True)
    assert (frame["bias"].to_list(), frame["bias_"].to_list()) == ([1, 2], list(study.bias["<b>"]))
    assert json.loads(json.dumps(study.to_dict(), allow_nan=False))["rows"][1]["at"] == {"mean": 0, "bias": 2}
    assert "&lt;b&gt;" in study._repr_html_()
    assert repr(pickle.loads(pickle.dumps(study))) == repr(study)


@pytest.mark.parametrize(
    ("estimators", "words"),
    [
        (np.mean, "last axis"),
        (lambda x: max(x), "last axis"),
        ("mle", "one of ml"),
        (3, "method's name"),
        ({}, "a name"),
    ],
)
def test_bad_estimators(estimators, words):
    with pytest.raises(th.ModelError, match=words):
        th.risk("poisson", estimators, at={"rate": 1}, n=3)


@pytest.mark.parametrize(
    ("model", "estimator", "at", "of", "exact", "tolerance"),
    [
        (
            "gamma",
            "moments",
            {"shape": 2, "rate": 1e6},
            "shape",
            1 / (12 * special.polygamma(1, 2) - 6),
            1e-9,
        ),
        ("Logistic(scale=1)", "Normal(mean='loc', sd=1)", {"loc": 2}, None, 9 / np.pi**2, 1e-9),
        ("Normal(sd=1)", median, {"mean": 5}, None, 2 / np.pi, 1e-3),
        ("Cauchy(scale=3)", median, {"loc": 0}, None, 8 / np.pi**2, 1e-3),
        ("poisson", lambda x: (x == 0).mean(axis=-1), {"rate": 2}, "pdf(0)", 2 / np.expm1(2), 1e-3),
        ("poisson", th.Bayes("flat"), {"rate": 2}, None, 1, 1e-12),
        ("StudentT(df=3, loc=0)", "moments", {"scale": 1}, None, 0, 0),
    ],
)
def test_asymptotic_efficiencies(model, estimator, at, of, exact, tolerance):
    assert th.efficiency(model, estimator, at=at, of=of) == approx(exact, rel=tolerance)


@pytest.mark.parametrize(
    ("model", "estimator", "at", "words"),
    [
        ("Exponential(mean='m')", median, {"m": 1}, "not consistent"),
        ("Cauchy(scale=1)", lambda x: x.mean(axis=-1), {"loc": 0}, "no influence function"),
        ("Uniform(low=0)", "moments", {"high": 1}, "support moves"),
    ],
)
def test_no_asymptotic_efficiency(model, estimator, at, words):
    with pytest.raises(th.ModelError, match=words):
        th.efficiency(model, estimator, at=at)


def test_a_simulated_efficiency():
    found = th.efficiency("Uniform(low=0)", "moments", at={"high": [1, 3]}, n=10)
    assert (np.abs(found - 10 / (121 * 12) * 30) < 4 * found.error).all()
    assert type(2 * found) is np.ndarray


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("muon_efficiency", ["60"], "0.922"),
        ("life_test", ["50"], "697"),
        ("median_risk", ["risk.png", "3000"], "at 0 of"),
    ],
)
def test_the_examples(name, arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))
    assert words in capsys.readouterr().out
    assert (tmp_path / "risk.png").exists() == (name == "median_risk")


def test_version_1_pickles_still_open():
    study = pickle.loads((Path(__file__).parent / "data" / "version_1.pickle").read_bytes())
    assert (np.abs(study.mse["ml"] - [0.4, 6.4]) < 4 * study.se.mse["ml"]).all()
    assert study.coverage["ml"] == approx(0.94, abs=0.02)
    assert "ml" in repr(study)
