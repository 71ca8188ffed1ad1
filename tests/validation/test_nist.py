"""NIST's Statistical Reference Datasets."""

import json

import numpy as np
import polars as pl
import pytest

import thetahat as th

REGRESSIONS = """Bennett5 BoxBOD Chwirut1 Chwirut2 DanWood ENSO Eckerle4 Gauss1 Gauss2 Gauss3 Hahn1 Kirby2
Lanczos1 Lanczos2 Lanczos3 MGH09 MGH10 MGH17 Misra1a Misra1b Misra1c Misra1d Nelson Rat42 Rat43 Roszman1
Thurber"""
SAMPLES = "Lew Lottery Mavro Michelso NumAcc1 NumAcc2 NumAcc3 NumAcc4 PiDigits"


def read(reference, kind, name):
    case = json.loads((reference / "nist.json").read_text())[kind][name]
    return case, pl.read_csv(reference / "nist" / case["file"], infer_schema_length=None)


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", REGRESSIONS.split())
def test_regressions(reference, name, start):
    case, table = read(reference, "nonlinear", name)
    model = th.Normal(mean=case["mean"], covariates=case["covariates"])
    fit = th.fit(model, "y", data=table, start=case["starts"][start])
    found, certified = [fit.params[name] for name in case["certified"]], list(case["certified"].values())
    if (name, start) == ("Lanczos1", 0):
        # Two of its exponentials trade places.
        found, certified = sorted(found), sorted(certified)
    assert found == pytest.approx(certified, rel=1e-8, abs=0)
    # The residuals of Lanczos1 are near the rounding error of its values.
    assert fit.params["sd"] == pytest.approx((case["rss"] / fit.n) ** 0.5, rel=1e-8, abs=1e-15)


@pytest.mark.parametrize("name", SAMPLES.split())
def test_samples(reference, name):
    case, table = read(reference, "univariate", name)
    fit, n = th.fit("normal", table.to_series()), case["n"]
    assert fit.params["mean"] == pytest.approx(case["mean"], rel=1e-13)
    assert fit.params["sd"] * (n / (n - 1)) ** 0.5 == pytest.approx(
        case["sample_sd"], rel=1e-12, abs=np.spacing(abs(case["mean"]))
    )
