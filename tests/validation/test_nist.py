"""NIST's nonlinear regressions, from the nearer of their two starts."""

import json

import polars as pl
import pytest

import thetahat as th

# The three Lanczos problems are left out: their exponentials can trade places.
PROBLEMS = """Bennett5 BoxBOD Chwirut1 Chwirut2 DanWood ENSO Eckerle4 Gauss1 Gauss2 Gauss3 Hahn1 Kirby2 MGH09
MGH10 MGH17 Misra1a Misra1b Misra1c Misra1d Nelson Rat42 Rat43 Roszman1 Thurber"""


@pytest.mark.parametrize("name", PROBLEMS.split())
def test_certified_values(reference, name):
    case = json.loads((reference / "nist.json").read_text())["nonlinear"][name]
    table = pl.read_csv(reference / "nist" / case["file"], infer_schema_length=None)
    model = th.Normal(mean=case["mean"], covariates=case["covariates"])
    fit = th.fit(model, "y", data=table, start=case["starts"][1])
    assert fit.params == pytest.approx(
        {**case["certified"], "sd": (case["rss"] / fit.n) ** 0.5}, rel=1e-8, abs=0
    )
