import _thread
import threading
import time
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pytest import approx

import thetahat as th
from thetahat.numerics.threads import spread

pytestmark = pytest.mark.filterwarnings("ignore::thetahat.FailedGroupsWarning")


@pytest.fixture
def threads():
    yield th.set_threads
    th.set_threads(None)


@pytest.mark.parametrize("model", ["gev", "weibull", "gamma", "normal"])
@settings(max_examples=2)
@given(seed=st.integers(0, 999), shuffled=st.booleans())
def test_many_ragged_groups_equal_their_own_fits(model, seed, shuffled):
    rng = np.random.default_rng(seed)
    sizes = rng.permutation([1, 2, 3, 70_000, *rng.integers(5, 30, 300), *rng.integers(30, 400, 200)])
    key, x = np.repeat(np.arange(len(sizes)), sizes), 2 + rng.weibull(2, sizes.sum())
    x[key == 7], x[key == 9] = 3.0, np.nan
    rows = rng.permutation(len(x)) if shuffled else slice(None)
    fits = th.fit(model, x[rows], by=key[rows])
    high = fits.interval("quantile(0.9)").high
    for at in np.r_[:12, np.argsort(sizes[fits.groups])[[*range(25), -1]]]:
        try:
            alone = th.fit(model, x[key == fits.groups[at]])
        except th.Error:
            assert (np.isnan(fits.loglik[at]), bool(fits.reasons[at])) == (True, True)
            continue
        for name, value in alone.params.items():
            assert fits.params[name][at] == approx(value, abs=1e-6 * alone.se[name])
        if alone.n > 15:
            assert high[at] == approx(alone.interval("quantile(0.9)").high, rel=1e-6)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table, dict])
@pytest.mark.parametrize("order", [[3, 1, 2, 0], [3, 1, 3, 0]])
def test_keys_in_runs_keep_their_type_and_order(table, order):
    names, days = np.array(["007", "7", "b", "a"])[order], np.array([0, 1, 1, 1], "M8[ms]")[order]
    columns = {"name": names.repeat(20_000), "day": days.repeat(20_000), "x": np.repeat(order, 20_000) + 1}
    fits = th.fit("poisson", "x", data=table(columns), by=["name", "day"])
    assert [key[0] for key in fits.groups] == list(dict.fromkeys(names))
    assert fits.groups[0][1] == days[0]
    assert fits.params["rate"] == approx(np.add(list(dict.fromkeys(order)), 1))


def test_results_do_not_depend_on_the_threads(threads):
    x, found = np.random.default_rng(0).gumbel(size=(40_000, 30)), []
    for count in 1, 3:
        threads(count)
        fits = th.fit("gumbel", x, axis=1)
        found.append([*fits.interval("quantile(0.99)"), np.full(len(x), th.fit("gev", x.ravel()).loglik)])
    assert_array_equal(*found)


def test_the_setting(threads, monkeypatch):
    monkeypatch.setenv("THETAHAT_THREADS", "3")
    assert th.get_threads() == 3
    threads(1)
    assert set(spread(lambda _: threading.get_ident(), range(50))) == {threading.get_ident()}
    with pytest.raises(th.Error, match="whole number"):
        threads(0)


def test_an_interrupt_leaves_the_rest_undone(threads):
    threads(2)
    done = []

    def work(i):
        if i == 3:
            _thread.interrupt_main()
        done.append(time.sleep(0.01))

    with pytest.raises(KeyboardInterrupt):
        spread(work, range(500))
    time.sleep(0.1)
    assert len(done) < 50


def test_a_changed_array_is_noticed(monkeypatch):
    monkeypatch.setattr("thetahat.data.sample._LARGEST_COPIED", 0)
    x = np.random.default_rng(0).gumbel(size=(40_000, 30))
    fits = th.fit("gumbel", x, axis=1)
    x[5] += 1
    with pytest.raises(th.DataError, match="changed"):
        fits.interval("loc")


def test_memory_stays_within_twice_the_input(threads):
    threads(1)
    x = np.random.default_rng(0).weibull(2, (20_000, 200))
    th.fit("weibull", x[:9], axis=1).interval("shape")
    tracemalloc.start()
    th.fit("weibull", x, axis=1).interval("shape")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * x.nbytes
