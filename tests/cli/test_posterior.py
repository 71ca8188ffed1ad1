import json

import pytest
from pytest import approx
from scipy import stats


def test_a_named_prior(run, save):
    flags = "--model", "poisson", "--prior", "rate=Gamma(mean=15, sd=5)", "--level", "0.9", "--json"
    status, output, _ = run("posterior", save("n\n31\n29\n"), *flags)
    (rate,) = json.loads(output)["quantities"]
    assert status == 0
    assert (rate["low"], rate["high"]) == approx(stats.gamma(69, scale=1 / 2.6).interval(0.9))


def test_a_joint_prior_and_groups(run, save):
    file = save("g,x\na,1\na,2\na,4\nb,3\nb,9\nb,5\nb,6\n")
    status, output, _ = run("posterior", file, "--model", "normal", "--by", "g", "--prior", "1/sd")
    assert status == 0
    assert "Prior: density 1/sd in mean, sd." in output


@pytest.mark.parametrize(
    ("priors", "words"),
    [([], "needs a prior"), (["1/rate"], "ImproperPosteriorError"), (["flat", "rate=flat"], "NAME=PRIOR")],
)
def test_refusals(run, save, priors, words):
    flags = [word for prior in priors for word in ("--prior", prior)]
    status, _, error = run("posterior", save("n\n0\n0\n"), "--model", "poisson", *flags)
    assert status == 1
    assert words in error
