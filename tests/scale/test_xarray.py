import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from pytest import approx

import thetahat as th

pytestmark = pytest.mark.filterwarnings("ignore::thetahat.FailedGroupsWarning", "ignore:numpy.ndarray size")


@pytest.fixture
def rain():
    coords = {"year": np.arange(1980, 2020), "lat": ("lat", [50.0, 51, 52], {"units": "deg"}), "lon": [3, 4]}
    values = th.Gumbel(loc=30, scale=8).sample((40, 3, 2), rng=0)
    values[:, 0, 0], values[5:9, 1, 1] = np.nan, np.nan
    return xr.DataArray(values, coords, ("year", "lat", "lon"), name="rain")


def test_coordinates_masks_and_gaps(rain):
    fits = th.fit("gumbel", rain, dim="year", missing="drop")
    assert (fits.params["loc"].dims, fits.params["loc"].lat.attrs) == (("lat", "lon"), {"units": "deg"})
    assert (fits.status.sel(lat=50, lon=3), fits.n.sel(lat=51, lon=4)) == ("bad_data", 36)
    alone = th.fit("gumbel", rain.sel(lat=51, lon=4), missing="drop")
    assert fits.interval("quantile(0.99)").high.sel(lat=51, lon=4) == approx(
        alone.interval("quantile(0.99)").high
    )
    assert fits.to_frame().row(3, named=True)["lat"] == 51
    assert "lat = 50.0, lon = 3" in repr(fits)
    assert "row 5" in th.fit("gumbel", rain, dim="year").reasons.sel(lat=51, lon=4).item()
    xr.testing.assert_identical(pickle.loads(pickle.dumps(fits)).to_xarray(), fits.to_xarray())
    assert fits.distribution.median().shape == (3, 2)
    assert fits.profile("loc").values.shape == (3, 2, 41)
    assert fits.goodness_of_fit(replicates=100).pvalue.dims == ("lat", "lon")


def test_coordinates_and_variables_as_covariates(rain):
    model = th.Gumbel(loc="a + b*year + c*heat", covariates=["year", "heat"])
    data = rain.to_dataset().assign(heat=(("lon", "year"), np.random.default_rng(0).normal(size=(2, 40))))
    fits = th.fit(model, "rain", data=data, dim="year", right_censored=rain > 55)
    cell = data.sel(lat=52, lon=4).to_dataframe().reset_index()
    alone = th.fit(model, "rain", data=cell, right_censored=cell.rain > 55)
    assert {k: float(v.sel(lat=52, lon=4)) for k, v in fits.params.items()} == approx(alone.params)


def test_several_dimensions_and_keys(rain):
    pooled = th.fit("normal", rain, dim=["lon", "year"], missing="drop")
    assert_allclose(pooled.params["mean"], rain.mean(["lon", "year"]))
    series = rain.sel(lat=52, lon=4).assign_coords(era=rain.year // 20)
    assert_allclose(th.fit("normal", series, by="era").to_xarray()["mean"], series.groupby("era").mean())


@pytest.mark.parametrize("engine", ["netcdf4", "scipy"])
def test_every_result_writes_to_netcdf(rain, tmp_path, engine):
    results = (
        th.fit("gumbel", rain, dim="year").to_xarray(["sf(60)/sf(50)", "-loc", "quantile(0.99)"]),
        th.posterior("gumbel", rain, dim="year", prior="1/scale").to_xarray("median()"),
        th.compare(["gumbel", "Gamma(shape=9)"], rain, dim="year").to_xarray(),
    )
    for i, result in enumerate(results):
        result.to_netcdf(tmp_path / f"{i}.nc", engine=engine)
        xr.testing.assert_equal(xr.load_dataset(tmp_path / f"{i}.nc", engine=engine), result)


def test_a_posterior_keeps_the_coordinates(rain):
    posterior = th.posterior("gumbel", rain[:20], dim="year", prior="1/scale").update(rain[20:], dim="year")
    assert posterior.marginal("loc").interval(0.9).low.dims == ("lat", "lon")
    assert posterior.to_datatree(8).posterior["loc"].lat.to_numpy().tolist() == [50, 51, 52]
    with pytest.raises(th.DataError, match="coordinates"):
        posterior.update(rain.isel(lat=[2, 1, 0]), dim="year")


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, "dim="),
        ({"dim": "yaer"}, "Did you mean 'year'"),
        ({"dim": "year", "counts": xr.DataArray([1, 2, 3], {"lat": [52.0, 51, 50]})}, "Align"),
        ({"dim": "year", "counts": "weight"}, "no variable"),
    ],
)
def test_refusals(rain, keywords, words):
    with pytest.raises(th.DataError, match=words):
        th.fit("gumbel", rain, **keywords)


def test_the_example_map(tmp_path):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "return_level_map.py"))["main"](tmp_path)
    maps = xr.load_dataset(tmp_path / "return_levels.nc")
    assert 0.3 < ((maps.low < maps.estimate) & (maps.estimate < maps.high)).mean() < 0.7
    assert (tmp_path / "return_level_map.png").stat().st_size > 10_000


def test_the_distribution_matches_a_labelled_argument_by_name():
    values = np.array([-1.0, 1])[:, None, None] + np.array([[0, 0], [100, 100]])
    grid = xr.DataArray(values, {"lat": [50, 51]}, ["t", "lat", "lon"])
    law = th.fit("normal", grid, dim="t").distribution
    for middle in grid.mean(["t", "lon"]), grid.mean("t").T:
        assert law.cdf(middle) == pytest.approx(np.full((2, 2), 0.5))
    with pytest.raises(th.DataError, match="lat"):
        law.cdf(grid.sortby("lat", ascending=False))


def test_stacked_cells_write_to_netcdf(rain, tmp_path):
    fits = th.fit("gumbel", rain.fillna(30).stack(p=["lat", "lon"]), dim="year").to_xarray()
    fits.to_netcdf(tmp_path / "a.nc")
    assert fits.set_index(p=["lat", "lon"]).unstack("p")["loc"].dims == ("lat", "lon")
