import inspect
import os
import subprocess
import sys
import warnings
from types import SimpleNamespace

import pytest

import thetahat as th
from thetahat.cli.arguments import parse
from thetahat.data.keywords import DataKeywords

FIT = ["fit", "data.csv", "--model", "normal"]


@pytest.fixture
def run_as_fit(monkeypatch, run):
    """Run the command line with a function in place of the command."""

    def run_as_fit(command):
        monkeypatch.setitem(sys.modules, "thetahat.cli.fit", SimpleNamespace(run=command))
        return run(*FIT)

    return run_as_fit


def test_values_may_start_with_a_minus_sign():
    options = parse([*FIT, "--of", "-alpha/beta", "--of", "-high", "--truncate", "-1e3", "None"])
    assert options.of == ["-alpha/beta", "-high"]
    assert options.truncate == [-1000, None]
    assert parse([*FIT, "--start", "a=-1e3", "--truncate", "entry", "inf"]).start == [("a", -1000)]
    assert parse(["fit", "-", "--model", "gev"]).file == "-"


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--level", "95"], "0.95"), (["--start", "a"], "shape=1.5"), (["--skip", "-1"], "number of lines")],
)
def test_a_bad_flag_is_a_usage_error(run, flags, message):
    status, _, error = run(*FIT, *flags)
    assert status == 2
    assert message in error


def test_version(run):
    status, output, _ = run("--version")
    assert (status, output.split()[0]) == (0, "thetahat")


def test_help_has_examples_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "thetahat", "fit", "-h"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "examples:" in done.stdout
    assert not {"numpy", "polars", "scipy", "sympy"} & set(done.stderr.split())


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (th.NoMaximumError("None here."), (1, "", "NoMaximumError: None here.\n")),
        (PermissionError("Cannot read."), (1, "", "PermissionError: Cannot read.\n")),
        (KeyboardInterrupt(), (130, "", "")),
    ],
)
def test_no_traceback(run_as_fit, problem, expected):
    def command(_):
        raise problem

    assert run_as_fit(command) == expected


def test_a_warning_is_one_plain_line(run_as_fit):
    def command(_):
        warnings.warn("1 group failed.", th.FailedGroupsWarning, stacklevel=1)
        return "result"

    assert run_as_fit(command) == (0, "result\n", "FailedGroupsWarning: 1 group failed.\n")


def test_control_characters_are_escaped(run_as_fit):
    assert run_as_fit(lambda _: "é\x1b[2J\r\x9b\u202e\nb")[1] == "é\\x1b[2J\\r\\x9b\\u202e\nb\n"


def test_a_closed_pipe_is_quiet(run_as_fit, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert run_as_fit(lambda _: "result") == (141, "", "")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["fit", "data.csv", "--modle", "gev"], "Did you mean --model?"),
        ([*FIT, "--right_censored=c"], "Did you mean --right-censored?"),
        ([*FIT, "-x", "level"], "Did you mean --x?"),
        ([*FIT, "--method", "moment"], "Did you mean 'moments'?"),
        (["compare", "data.csv", "--out", "a.csv"], "Did you mean --output?"),
        (["postrior", "data.csv"], "Did you mean 'posterior'?"),
    ],
)
def test_a_mistyped_word_gets_the_nearest(run, words, advice):
    status, _, error = run(*words)
    assert status == 2
    assert advice in error


@pytest.mark.parametrize(
    ("command", "functions"),
    [("fit", [th.fit, th.Fit.interval]), ("posterior", [th.posterior]), ("compare", [th.compare])],
)
def test_every_keyword_has_a_flag(command, functions):
    keywords = {name for function in functions for name in inspect.signature(function).parameters}
    keywords |= DataKeywords.__optional_keys__
    not_for_a_file = {"self", "keywords", "models", "data", "axis", "dim"}
    assert keywords - not_for_a_file <= set(vars(parse([command, *FIT[1:]])))
