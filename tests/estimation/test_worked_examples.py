"""Textbook examples, against values computed with mpmath."""

import json
from pathlib import Path

import pytest
from pytest import approx

import thetahat as th

WORKED = json.loads((Path(__file__).parent / "data" / "worked.json").read_text())
MUON = th.Density("(1 + alpha*x)/2", support=(-1, 1), bounds={"alpha": (-1, 1)})


def test_asbestos():
    case = WORKED["asbestos"]
    fit = th.fit("poisson", case["counts"])
    assert fit.params["rate"] == approx(case["estimate"], rel=1e-12)
    assert fit.se["rate"] == approx(case["se"], rel=1e-10)
    assert fit.loglik == approx(case["max_loglik"], rel=1e-12)
    assert list(fit.interval(level=0.9, method="wald")) == approx(case["wald_90"], rel=1e-10)
    assert list(fit.interval(level=0.9)) == approx(case["likelihood_interval_90"], abs=1e-6)


def test_muon_inside_its_bounds():
    case = WORKED["muon"]["interior_fit"]
    fit = th.fit(MUON, case["data"])
    assert fit.status == "ok"
    assert fit.params["alpha"] == approx(case["mle"], abs=1e-9)
    assert fit.se["alpha"] == approx(case["se_observed"], rel=1e-6)
    assert fit.loglik == approx(case["max_loglik"], abs=1e-9)


def test_muon_on_its_bound():
    case = WORKED["muon"]["boundary_fit"]
    fit = th.fit(MUON, case["data"])
    assert (fit.status, fit.params["alpha"]) == ("boundary", 1.0)
    assert fit.se["alpha"] != fit.se["alpha"]
    assert fit.loglik == approx(case["max_loglik"], abs=1e-9)
    assert fit.interval().status == ("ok", "bound")
    assert fit.interval().high == 1.0


@pytest.mark.parametrize(("name", "status"), [("interior_fit", "ok"), ("boundary_fit", "out_of_range")])
def test_muon_by_moments(name, status):
    case = WORKED["muon"][name]
    fit = th.fit(MUON, case["data"], method="moments")
    assert fit.status == status
    assert fit.params["alpha"] == approx(case["moments_estimate"], abs=1e-9)
    if status == "ok":
        assert fit.se["alpha"] ** 2 == approx((3 - case["moments_estimate"] ** 2) / fit.n, rel=1e-8)
