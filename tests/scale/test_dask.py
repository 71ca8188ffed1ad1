import os
import pickle
import signal
import threading
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from pytest import approx

import thetahat as th
from thetahat.data import chunks
from thetahat.numerics.threads import threads_for

pytestmark = pytest.mark.filterwarnings("ignore::thetahat.FailedGroupsWarning")
RNG = np.random.default_rng(0)
GRID, X = 3 * RNG.weibull(2, (30, 6, 4)), 3 * RNG.weibull(2, 300_000)
GRID[:, :2, :2] = np.nan


def never(*_, **__):
    raise AssertionError("computed too soon")


def same(found, truth):
    assert (found.status, found.n, found.loglik) == (truth.status, truth.n, approx(truth.loglik, abs=1e-6))
    for name, value in truth.params.items():
        assert found.params[name] == approx(value, abs=1e-6 * np.nan_to_num(truth.se[name]), rel=1e-14)
    assert found.se == approx(truth.se, rel=1e-5, nan_ok=True)


def test_groups_are_lazy_and_equal_those_in_memory():
    rain = xr.DataArray(GRID, {"year": np.arange(30), "lat": np.arange(6) / 2}, ("year", "lat", "lon"))
    model = th.Weibull(scale="exp(a + b*year)", covariates="year")
    with dask.config.set(scheduler=never):
        lazy = th.fit(model, rain.chunk(year=7, lat=2, lon=2), dim="year")
        result, (low, _) = lazy.to_xarray("b"), lazy.interval("median()", given={"year": 9})
        with pytest.raises(th.ModelError, match="shap"):
            lazy.estimate("shap")
    truth = th.fit(model, rain, dim="year")
    xr.testing.assert_allclose(result.compute(), truth.to_xarray("b"))
    xr.testing.assert_allclose(low.compute(), truth.interval("median()", given={"year": 9}).low)
    assert len(lazy.persist().to_frame().compute()) == 24


def test_arrays_posteriors_and_comparisons():
    x, names = da.from_array(GRID, (30, 2, 2)), ["weibull", "exponential"]
    assert_allclose(
        th.fit("weibull", x, axis=0).se["shape"].compute(),
        th.fit("weibull", GRID, axis=0).se["shape"],
        rtol=1e-5,
    )
    lazy, truth = (
        th.posterior("exponential", v, axis=0, prior="1/rate").marginal().mean() for v in (x, GRID)
    )
    assert_allclose(lazy.compute(), truth)
    assert (
        th.compare(names, x, axis=0).best_name.compute() == th.compare(names, GRID, axis=0).best_name
    ).all()


def test_a_table_by_keys():
    table = pd.DataFrame(
        {"part": RNG.choice(list("abc"), 600), "lot": RNG.integers(2, size=600), "x": X[:600]}
    )
    lazy = th.fit("weibull", "x", data=dd.from_pandas(table, npartitions=9), by=["part", "lot"])
    found, truth = lazy.to_frame("median()").compute(), th.fit("weibull", "x", data=table, by=["part", "lot"])
    both = found.merge(truth.to_frame("median()"), on=["part", "lot"])
    assert len(found) == len(both) == 6
    assert_allclose(both["median()_high_x"], both["median()_high_y"])
    keys, shapes = dask.compute(lazy.groups, lazy.params["shape"])
    assert dict(zip(keys, shapes, strict=True)) == approx(
        dict(zip(truth.groups, truth.params["shape"], strict=True))
    )


@pytest.mark.parametrize("model", ["gamma", "weibull", "gev", "uniform", "laplace", "Weibull(loc='loc')"])
def test_one_huge_sample(model):
    same(th.fit(model, da.from_array(X, 70_000)), th.fit(model, X))


def test_a_huge_table_with_every_kind_of_column():
    z, ends = RNG.normal(size=len(X)), RNG.uniform(2, 9, len(X))
    table = pd.DataFrame(
        {"t": np.minimum(X, ends), "alive": ends < X, "z": z, "entry": X * RNG.random(len(X)) / 9}
    )
    table.loc[::1000, "z"] = np.nan
    model = th.Weibull(scale="exp(a + b*z)", covariates="z")
    keywords = {"right_censored": "alive", "truncate": ("entry", None), "missing": "drop"}
    table["entry"] = table["entry"].clip(upper=1)
    found, truth = (
        th.fit(model, "t", data=t, **keywords) for t in (dd.from_pandas(table, npartitions=4), table)
    )
    same(found, truth)
    assert found.notes == truth.notes
    assert list(found.interval("b")) == approx(list(truth.interval("b")), abs=1e-4 * truth.se["b"])


def test_the_other_verbs_on_a_huge_sample():
    x = da.from_array(X, 70_000)
    same(th.fit("gamma", th.summarize("gamma", x)), th.fit("gamma", X))
    found, truth = (th.posterior("gamma", v, prior="flat").marginal("rate").sd() for v in (x, X))
    assert found == approx(truth, rel=1e-5)
    assert th.compare(["gamma", "weibull"], x).delta == approx(th.compare(["gamma", "weibull"], X).delta)
    for call in pickle.dumps, th.Fit.goodness_of_fit:
        with pytest.raises(th.ModelError, match="never gathers"):
            call(th.fit("gamma", x))


@pytest.mark.parametrize("bad", [np.nan, -1.0])
def test_a_bad_row_is_named(bad):
    with pytest.raises(th.DataError, match="row 212345 ") as caught:
        th.fit("weibull", da.from_array(np.where(np.arange(len(X)) == 212_345, bad, X), 70_000))
    assert caught.value.row == 212_345


def test_a_huge_sample_in_memory_is_read_in_pieces(monkeypatch):
    x, flags = np.minimum(X, 4), X > 4
    truth = th.fit("weibull", x, right_censored=flags)
    monkeypatch.setattr(chunks, "_HUGE", 1000)
    monkeypatch.setattr(chunks, "_PIECE", 2**16)
    found = th.fit("weibull", x, right_censored=flags)
    same(pickle.loads(pickle.dumps(found)), truth)
    x[:1000] /= 2
    with pytest.raises(th.DataError, match="changed"):
        found.interval("shape")


@pytest.mark.filterwarnings("ignore")
def test_on_a_cluster_that_loses_a_worker():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        lazy = th.fit("weibull", da.from_array(GRID, (30, 3, 2)), axis=0)
        assert (lazy.map(lambda fit: 0 * fit.n + threads_for(8)).compute() == 1).all()
        before = client.run(os.getpid)
        killer = threading.Timer(0.4, os.kill, (next(iter(before.values())), signal.SIGKILL))
        killer.start()
        found = th.fit(
            "weibull", da.from_array(X, 20_000).map_blocks(lambda b: time.sleep(0.05) or b, dtype=float)
        )
        assert killer.finished.is_set()
        same(found, th.fit("weibull", X))
        assert_allclose(lazy.params["shape"].compute(), th.fit("weibull", GRID, axis=0).params["shape"])
        assert client.run(os.getpid) != before


def test_a_derived_column_is_not_taken_for_the_tables_own():
    frame = pd.DataFrame({"x": np.arange(1.0, 61), "k": ["u", "v", None] * 20})
    table = dd.from_pandas(frame, npartitions=5)
    assert th.fit("normal", np.log(table.x), data=table).params["mean"] == pytest.approx(
        np.log(frame.x).mean()
    )
    assert th.fit("normal", "x", counts=table.x * 2, data=table).n == 2 * frame.x.sum()
    assert th.fit("normal", table.x, truncate=(table.x.min() - 99, None)).status == "ok"
    with pytest.raises(th.DataError, match="assign"):
        th.fit("normal", np.log(table.x), by="k", data=table)
    fits = th.fit("normal", "x", by="k", missing="drop", data=table).to_frame().compute()
    assert sorted(fits["mean"]) == pytest.approx([29.5, 30.5])


def test_one_fraction_among_counts_makes_them_continuous():
    x = 1 + np.random.default_rng(0).poisson(4, 120_000).astype(float)
    x[9001] = 2.5
    assert not th.compare(None, da.from_array(x, 50_000)).best.model.discrete
