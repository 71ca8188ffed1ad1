"""Fits to published data, against answers polished at 40 digits."""

import json

import polars as pl
import pytest

import thetahat as th
from thetahat.cli.main import main

CASES = [
    "portpirie_gev",
    "fremantle_gev_trend",
    "rain_gpd",
    "bearing_cage_weibull",
    "shock_absorber_weibull",
    "ball_bearings_weibull",
    "ball_bearings_lognormal",
    "motorettes_lognormal",
    "motorettes_weibull",
    "horse_kicks_poisson",
    "rutherford_geiger_poisson",
    "berkson_exponential",
    "danish_lognormal_truncated",
    "challenger_binomial",
    "bioassay_binomial",
    "rat_tumours_betabinomial",
]


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_the_reference(reference, name):
    case = json.loads((reference / "real.json").read_text())[name]
    table = pl.read_csv(reference / "data" / case["file"], infer_schema_length=None)
    fit = th.fit(case["model"], data=table, **case["keywords"])
    assert fit.status == "ok"
    assert fit.loglik == pytest.approx(case["loglik"], abs=1e-7)
    for quantity in case["quantities"]:
        interval, se = fit.interval(quantity["of"], given=quantity.get("given")), quantity["se"]
        assert interval.estimate == pytest.approx(quantity["estimate"], abs=1e-4 * se)
        assert interval.se == pytest.approx(se, rel=1e-4)
        assert list(interval) == pytest.approx(quantity["profile95"], abs=1e-3 * se)
        assert interval.status == ("ok", "ok")


@pytest.mark.parametrize(
    ("unit", "printed"), [(1, ["4.688", "(4.490, 5.261)"]), (1000, ["4688", "(4490, 5261)"])]
)
def test_the_hundred_year_sea_level(reference, tmp_path, capsys, unit, printed):
    levels = pl.read_csv(reference / "data" / "portpirie.csv").with_columns(pl.col("x") * unit)
    levels.write_csv(tmp_path / "levels.csv")
    assert (
        main(["fit", str(tmp_path / "levels.csv"), "--model", "gev", "--x", "x", "--of", "quantile(0.99)"])
        == 0
    )
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith("quantile"))
    assert line.split()[1] == printed[0]
    assert line.endswith(printed[1])
