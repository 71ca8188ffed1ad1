"""Posteriors of published data."""

import json

import numpy as np
import polars as pl
import pytest
from pytest import approx

import thetahat as th

CASES = "portpirie_gev bearing_cage_weibull shock_absorber_weibull bioassay_binomial rat_tumours_betabinomial"


@pytest.mark.parametrize("name", CASES.split())
def test_agrees_with_the_reference(reference, name):
    case = json.loads((reference / "real.json").read_text())[name]
    truth, table = case["posterior"], pl.read_csv(reference / "data" / case["file"], infer_schema_length=None)
    post = th.posterior(case["model"], data=table, prior=truth["prior"], **case["keywords"])
    assert post.log_evidence == (truth["log_evidence"] and approx(truth["log_evidence"], abs=1e-6))
    assert post.error < 3e-5
    for quantity in truth["quantities"]:
        marginal, points = post.marginal(quantity["of"]), [quantity[key] for key in ("q025", "q50", "q975")]
        sd = min(quantity.get("sd", np.inf), (points[2] - points[0]) / 4)
        assert marginal.quantile([0.025, 0.5, 0.975]) == approx(points, abs=5e-3 * sd), quantity["of"]
        if "mean" in quantity:
            assert [marginal.mean(), marginal.sd()] == approx(
                [quantity["mean"], quantity["sd"]], abs=1e-3 * sd
            ), quantity["of"]
    for of in truth.get("no_finite_mean", ()):
        assert not np.isfinite(post.marginal(of).mean()), of


@pytest.mark.parametrize("name", CASES.split())
def test_the_error_estimate_bounds_the_error(reference, name):
    """The reference's own quantiles are coarser than ours, so the truth is a far finer rule."""
    case = json.loads((reference / "real.json").read_text())[name]
    table = pl.read_csv(reference / "data" / case["file"], infer_schema_length=None)
    options = {"data": table, "prior": case["posterior"]["prior"], **case["keywords"]}
    fine = th.posterior(case["model"], tolerance=1e-7 if "gev" in name else 1e-11, **options)
    for tolerance in None, 1e-3:
        post = th.posterior(case["model"], tolerance=tolerance, **options)
        for of in post.model.parameters:
            x = fine.marginal(of).quantile(np.linspace(0.01, 0.99, 15))
            assert np.abs(post.marginal(of).cdf(x) - fine.marginal(of).cdf(x)).max() <= post.error
