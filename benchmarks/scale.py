"""Many groups and huge samples, with the answers checked in the same run.

Usage: python benchmarks/scale.py [SEED]
"""

import sys
import time
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import stats
from side_by_side import duration, header, machine, peak_memory, race, rounded, row

import thetahat as th

CELLS, YEARS, LOOPED = 100_000, 50, 40
GEV, WEIBULL = th.GEV(loc=30, scale=8, shape=0.1), th.Weibull(shape=1.7, scale=9)
Line = tuple[str, str, float, str, float]
"""The work, the figures behind the result, the result, "at least" or "at most", and the aim."""


def ratio(work: str, first: Any, second: Any, way: str, aim: float, factor: float = 1.0) -> Line:
    a, b = race(first, second, rounds=3)
    return work, f"{duration(a)} against {duration(b)}", a / b * factor, way, aim


def levels(x: Any) -> Any:
    return th.fit("gev", x, axis=1).interval("quantile(0.99)")


def grid(rng: np.random.Generator) -> Iterator[Line]:
    x = GEV.sample((CELLS, YEARS), rng=rng)

    def loop() -> Any:
        return [stats.genextreme.isf(0.01, *stats.genextreme.fit(cell)) for cell in x[:LOOPED]]

    found = levels(x)
    assert np.median(np.abs(loop() / found.estimate[:LOOPED] - 1)) < 1e-3
    assert np.mean((found.low < GEV.quantile(0.99)) & (GEV.quantile(0.99) < found.high)) > 0.92
    ours, theirs = race(partial(levels, x), loop, rounds=3)
    work, theirs = (
        "100,000 GEV cells of 50, with the 100-year level's interval: speed over scipy",
        theirs * CELLS / LOOPED,
    )
    yield work, f"{duration(ours)} against {duration(theirs)}", theirs / ours, "at least", 1000
    used = peak_memory(partial(levels, x))
    yield "The same: peak extra memory over the input", f"{used / 1e6:.0f} MB", used / x.nbytes, "at most", 2
    yield ratio(
        "The same: time over a tenth of the cells",
        partial(levels, x),
        partial(levels, x[: CELLS // 10]),
        "at most",
        11,
    )

    def on(threads: int) -> None:
        th.set_threads(threads)
        levels(x)
        th.set_threads(None)

    yield ratio("The same: time on one thread over two", partial(on, 1), partial(on, 2), "at least", 1.5)
    for kind, bad in (
        ("missing", np.nan),
        ("constant", 7.0),
        ("without a maximum", -rng.gamma(0.5, size=(1000, YEARS))),
    ):
        spoilt = x.copy()
        spoilt[::100] = bad
        assert np.isnan(levels(spoilt).estimate[::100]).mean() > 0.99
        yield ratio(
            f"The same: time with 1% of cells {kind}",
            partial(levels, spoilt),
            partial(levels, x),
            "at most",
            1.3,
        )


def ragged(rng: np.random.Generator) -> Iterator[Line]:
    sizes = rng.integers(5, 501, CELLS)
    key = np.repeat(np.arange(CELLS), sizes)
    for truth in GEV, WEIBULL:
        table = pl.DataFrame({"key": key, "x": truth.sample(len(key), rng=rng)})
        square = table["x"].to_numpy()[: len(key) // CELLS * CELLS].reshape(CELLS, -1)
        by, axis = partial(th.fit, truth.family, "x", by="key"), partial(th.fit, truth.family, square, axis=1)
        last = th.fit(truth.family, table["x"][-int(sizes[-1]) :]).loglik
        for order, data in ("in order", table), ("shuffled", table.sample(fraction=1, shuffle=True, seed=0)):
            fits = by(data=data)
            assert np.isclose(fits.loglik[fits.groups == CELLS - 1], last)
            work = (
                f"100,000 {truth.family} groups of 5 to 500 from a table, {order}: cost of a row over `axis=`"
            )
            yield ratio(work, partial(by, data=data), axis, "at most", 1.5, square.size / len(key))
            if truth is WEIBULL:
                used = peak_memory(partial(by, data=data))
                yield (
                    "The same: peak extra memory over the input",
                    f"{used / 1e6:.0f} MB",
                    used / 16 / len(key),
                    "at most",
                    2,
                )


def one_sample(rng: np.random.Generator) -> Iterator[Line]:
    x = WEIBULL.sample(100_000_000, rng=rng)
    fit = partial(th.fit, "weibull")
    yield ratio(
        "One Weibull sample: time for 1e8 values over 1e7",
        partial(fit, x),
        partial(fit, x[: 10**7]),
        "at most",
        11,
    )
    flags = x > 12
    for kind, job in ("exact", partial(fit, x)), ("censored", partial(fit, x, right_censored=flags)):
        yield f"1e8 {kind} values: peak extra memory in MB", "", peak_memory(job) / 1e6, "at most", 200


def huge(seed: int) -> None:
    import dask.array
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB", "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster):
        for name, shape in ("gamma", 2.5), ("weibull", 1.7):
            x = getattr(dask.array.random.default_rng(seed), name)(shape, size=500_000_000, chunks=8_000_000)
            part, direct = th.fit(name, x[:7_000_000].rechunk(10**6)), th.fit(name, x[:7_000_000].compute())
            gap = max(abs(part.params[k] - value) / direct.se[k] for k, value in direct.params.items())
            start = time.perf_counter()
            fit = th.fit(name, x)
            spent = time.perf_counter() - start
            assert abs(fit.params["shape"] - shape) < 5 * fit.se["shape"]
            work = f"4 GB of {fit.model.family} values as a Dask array, on two workers of 1 GB"
            row(
                work,
                duration(spent),
                f"On 56 MB, {gap:.0e} errors from the fit in memory",
                "Runs, and agrees",
            )


def main() -> None:
    warnings.simplefilter("ignore")
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    print(machine("numpy", "scipy", "polars", "dask"), end="\n\n")
    header("Work", "Measured", "Result", "Aim")
    for job in grid, ragged, one_sample:
        for work, figures, result, way, aim in job(np.random.default_rng(seed)):
            missed = result < aim if way == "at least" else result > aim
            row(work, figures, rounded(result), f"{way.capitalize()} {aim:,g}{' (missed)' * bool(missed)}")
    huge(seed)


if __name__ == "__main__":
    main()
