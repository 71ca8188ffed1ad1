import io
import json
from math import log, sqrt
from statistics import NormalDist

import pytest
from pytest import approx

LEVELS = "x\n1\n2\n3\n6\n"
SD = sqrt(3.5)


def test_estimates(fit):
    result = fit(LEVELS, "normal")
    assert result["params"] == approx({"mean": 3, "sd": SD})
    assert (result["n"], result["status"]) == (4, "ok")


def test_report_from_standard_input(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"1 2 3 6\n")))
    status, output, _ = run("fit", "-", "--model", "normal", "--of", "quantile(0.9)")
    assert status == 0
    assert output.startswith("Read 4 rows from standard input (")
    assert "quantile(0.9)" in output


def test_quantities_and_intervals(fit):
    result = fit(LEVELS, "normal", "--of", "-mean/sd", "--interval", "wald", "--level", "0.9")
    mean, _, ratio = result["quantities"]
    assert mean["high"] == approx(3 + NormalDist().inv_cdf(0.95) * SD / 2)
    assert (ratio["of"], ratio["estimate"]) == ("-mean/sd", approx(-3 / SD))


def test_an_open_end_is_null(fit):
    mean = fit(LEVELS, "normal", "--side", "lower")["quantities"][0]
    assert mean["low"] < 3
    assert mean["high"] is None


@pytest.mark.parametrize(
    ("content", "flags", "rate"),
    [
        ("t,running\n1,no\n2,no\n5,yes\n", ["--right-censored", "running"], 2 / 8),
        ("low,high\n1,1\n2,2\n5,\n", ["--low", "low", "--high", "high"], 2 / 8),
        ("low,high\n,1\n1,\n", ["--low", "low", "--high", "high"], log(2)),
        ("t,a,b\n1,1,0\n1,0,1\n", ["--left-censored", "a", "--right-censored", "b"], log(2)),
        ("t;N\n1,5;2\n3;1\n", ["--counts", "n"], 3 / 6),
        (LEVELS, ["--truncate", "0.5", "none"], 4 / 10),
        ("entry,t\n1,2\n2,5\n", ["--truncate", "entry", "none"], 2 / 4),
        ("id,t\n1,1\n2,\n3,3\n", ["--x", "t", "--missing", "drop"], 2 / 4),
        (LEVELS, ["--method", "moments"], 1 / 3),
        (LEVELS, ["--start", "rate=2"], 1 / 3),
    ],
)
def test_flags_reach_the_library(fit, content, flags, rate):
    assert fit(content, "exponential", *flags)["params"]["rate"] == approx(rate, rel=1e-5)


def test_covariates(fit):
    model = "Normal(mean='a + b*year', covariates=['year'])"
    result = fit("Year,level\n0,0\n0,2\n1,2\n1,4\n", model, "--of", "mean()", "--given", "year=-1e1")
    assert result["quantities"][-1]["estimate"] == approx(-19, rel=1e-5)


def test_groups_keep_their_keys(fit):
    groups = fit("site,x\n007,1\n7,10\n007,3\n7,30\n", "normal", "--by", "site")["groups"]
    assert {group["group"]["site"]: group["params"]["mean"] for group in groups} == approx(
        {"007": 2, "7": 20}
    )


def test_a_failed_group_costs_one_line(run, save):
    file = save("site,x\n\x1b[2Ja,1\n\x1b[2Ja,3\nb,-1\nb,2\n")
    status, output, error = run("fit", file, "--model", "exponential", "--by", "site")
    assert status == 0
    assert error.startswith("FailedGroupsWarning: ")
    assert error.count("\n") == 1
    assert "\x1b" not in output + error


@pytest.mark.parametrize(
    ("content", "flags", "name", "words"),
    [
        ("x\n1\n\n2\n-3\n", ["--model", "gamma"], "DataError", "line 5 of column 'x'"),
        ("a,x\n1,1\n2,\n3,2\n", ["--model", "normal", "--x", "x"], "DataError", "line 3 of column 'x'"),
        ("x\n1\nND\n", ["--model", "normal"], "DataError", "line 3 of column 'x'"),
        ("a,b\n1,2\n3,5\n", ["--model", "normal"], "DataError", "--x"),
        (LEVELS, ["--model", "normal", "--x", "y"], "DataError", "no column 'y'"),
        (LEVELS, ["--model", "weibul"], "ModelError", "weibul"),
        (LEVELS, ["--model", "normal", "--of", "nothing"], "ModelError", "nothing"),
        ("t,x\n1,2\n2,5\n3,4\n", ["--model", "Normal(mean='a + b*t')", "--x", "x"], "Error", "covariates"),
    ],
)
def test_errors(run, save, content, flags, name, words):
    status, output, error = run("fit", save(content), *flags)
    assert (status, output) == (1, "")
    assert error.partition(": ")[0].endswith(name)
    assert words in error


def test_a_file_that_is_not_there(run, tmp_path):
    status, _, error = run("fit", str(tmp_path / "absent.csv"), "--model", "normal")
    assert status == 1
    assert error.startswith("FileNotFoundError: Cannot read")


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        ('x,note\n4.1,"\n3.9,ok\n4.4,"\n5.0,ok\n', ["--x", "x"], "quotation mark on line 2"),
        ("12O\n130\n150\n190\n", [], "mistyped value"),
        ("site,2019,2020\nA,1,2\nB,3,5\nC,4,4\n", ["--x", "2020"], "Add --header"),
        ("x\n120,130,125\n", [], "one number or several"),
        ("a,x\n1,\n2,3\n", ["--x", "x"], "give --missing drop"),
        (LEVELS, ["--start", "sd=1", "--start", "sd=2"], "twice"),
        ("g,x\na,1\nb,2\n", ["--by", "g"], "No group has an answer"),
        ("g,x\na,1\na,2\n", ["--by", "g", "--of", "quantile(99)"], "between 0 and 1"),
    ],
)
def test_nothing_is_lost_or_guessed(run, save, content, flags, words):
    status, output, error = run("fit", save(content), "--model", "normal", *flags)
    assert (status, output) == (1, "")
    assert words in error


def test_a_bad_group_is_placed_by_its_line(run, save):
    file = save("site,x\nA,1\nA,2\nB,3\nB,\nB,5\n")
    status, output, error = run("fit", file, "--model", "normal", "--by", "site", "--json")
    assert status == 0
    assert "line 5 of column 'x'" in error
    assert "line 5 of column 'x'" in json.loads(output)["groups"][1]["reason"]
    assert json.loads(output)["read"].startswith("Read 5 rows")
