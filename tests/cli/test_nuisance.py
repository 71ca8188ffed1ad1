import json

import pytest
from pytest import approx

DATA = "x\n1.83\n-0.47\n2.91\n0.64\n3.52\n1.15\n-1.28\n2.37\n0.09\n1.74\n"
MODEL, PRIOR = ("--model", "Normal(mean='nu', var='theta')"), ("--nuisance", "nu=Normal(mean=0, sd=1)")


@pytest.mark.parametrize(
    ("flags", "estimate", "method"),
    [
        (["--shared"], 2.3271032599, "profile"),
        (["--redrawn"], 2.64514, "profile"),
        (["--shared", "--criterion", "median", "--replicates", "500"], 3.64514, "calibrated"),
    ],
)
def test_the_criteria(run, save, flags, estimate, method):
    status, output, _ = run("fit", save(DATA), *MODEL, *PRIOR, *flags, "--json")
    result = json.loads(output)
    assert (status, result["params"]["theta"]) == (0, approx(estimate))
    assert result["quantities"][0]["method"] == method


def test_a_posterior_with_a_discrete_nuisance(run, save):
    flags = "--nuisance", "nu=Discrete([0, 1], probs=[0.4, 0.6])", "--redrawn", "--prior", "1/theta"
    status, output, _ = run("posterior", save(DATA), *MODEL, *flags)
    assert status == 0
    assert "Discrete([0.0, 1.0], probs=[0.4, 0.6])" in output


def test_a_bare_median_gives_no_interval_unless_asked(run, save):
    flags = "fit", save(DATA), *MODEL, "--nuisance", "nu=0", "--shared", "--criterion", "median"
    assert "no coverage can be claimed" in " ".join(run(*flags)[1].split())
    assert "nominal" in run(*flags, "--interval", "profile")[1]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (PRIOR, "--shared if one draw"),
        (["--redrawn"], "--redrawn describes a nuisance"),
        (["--nuisance", "Normal(mean=0, sd=1)", "--shared"], "NAME=PRIOR"),
        (["--nuisance", "nu=0", "--shared"], "--criterion median"),
    ],
)
def test_refusals(run, save, flags, words):
    status, _, error = run("fit", save(DATA), *MODEL, *flags)
    assert status == 1
    assert words in error
