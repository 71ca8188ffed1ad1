"""Each verb, for each family, on small, large and grouped inputs from fresh seeds, through each interface.

The interfaces take turns over the cells, unless --full asks for every one in each. --csv lists all cells.

Usage: python benchmarks/matrix.py [SEED] [--full] [--csv FILE]
"""

import argparse
import contextlib
import io
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import dask.array
import numpy as np
import pandas as pd
import polars as pl
import xarray
from families import CONTINUOUS, DISCRETE
from scipy import stats
from side_by_side import duration, header, machine, peak_memory, rounded, row

import thetahat as th
from thetahat.cli.main import main as command

INTERFACES = ("array", "pandas", "polars", "xarray", "dask", "command")
SHAPES = {
    "fit": {"small": (100,), "large": (200_000,), "groups": (1000, 100)},
    "interval": {"small": (100,), "large": (200_000,), "groups": (1000, 100)},
    "compare": {"small": (100,), "large": (200_000,), "groups": (1000, 100)},
    "summarize": {"small": (100,), "large": (200_000,), "groups": (1000, 100)},
    "bootstrap": {"small": (100,), "large": (1000,), "groups": (5, 100)},
    "goodness_of_fit": {"small": (100,), "large": (1000,), "groups": (5, 100)},
    "posterior": {"small": (100,), "large": (2000,), "groups": (10, 100)},
}
MODELS = [(truth, type(truth)(), fixed) for truth, fixed in CONTINUOUS] + [
    (t, m, None) for t, m, _ in DISCRETE
]


def priors(truth: th.Model, model: th.Model) -> dict[str, str]:
    values = truth.params
    return {
        name: f"Normal(mean={values[name]}, sd={abs(values[name]) + 1})"
        if model.range_of(name)[1] > 1
        else "flat"
        for name in model.parameters
    }


def by_python(verb: str, truth: th.Model, model: th.Model, data: dict[str, Any]) -> Any:
    """Some of the result's numbers, so that a lazy one is computed."""
    of = "mean()" if model.discrete else "quantile(0.9)"
    if verb == "summarize":
        return th.summarize(model, **data).n
    if verb == "posterior":
        return (
            th.posterior(model, prior=priors(truth, model), **data)
            .marginal(model.parameters[0])
            .interval()
            .low
        )
    if verb == "compare":
        return th.compare(
            {"own": model, "other": "Poisson()" if model.discrete else "normal"}, **data
        ).best_name
    fit = th.fit(model, **data)
    if verb == "goodness_of_fit":
        return fit.goodness_of_fit(replicates=200).pvalue
    options = {"method": "bootstrap", "replicates": 200} if verb == "bootstrap" else {"method": "profile"}
    return fit.loglik if verb == "fit" else fit.interval(of, **options).low


def by_command(verb: str, truth: th.Model, model: th.Model, path: Path, grouped: bool) -> None:
    flags = {
        "fit": ["--interval", "wald"],
        "interval": ["--interval", "profile"],
        "bootstrap": ["--interval", "bootstrap", "--replicates", "200"],
        "compare": ["--model", "Poisson(rate='r')" if model.discrete else "Normal(mean='m')"],
        "posterior": [
            word for name, prior in priors(truth, model).items() for word in ("--prior", f"{name}={prior}")
        ],
    }
    if verb not in flags:
        raise th.ModelError("There is no such command.")
    words = [
        verb if verb in ("compare", "posterior") else "fit",
        str(path),
        "--model",
        repr(model),
        "--x",
        "x",
    ]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        if command([*words, *flags[verb], *["--by", "key"] * grouped, "--json"]):
            raise th.Error("The command refused.")


def job_for(verb: str, truth: Any, model: Any, x: Any, interface: str, folder: Path) -> Callable[[], Any]:
    grouped = x.ndim > 1
    columns = {"x": x.ravel(), "key": np.arange(x.size) // x.shape[-1]}
    if interface == "command":
        pl.DataFrame(columns).write_csv(path := folder / "data.csv")
        return lambda: by_command(verb, truth, model, path, grouped)
    table = {"x": "x", "by": "key" if grouped else None}
    data = {
        "array": lambda: {"x": x, "axis": -1},
        "pandas": lambda: {**table, "data": pd.DataFrame(columns)},
        "polars": lambda: {**table, "data": pl.DataFrame(columns)},
        "xarray": lambda: {"x": xarray.DataArray(x, dims=["cell", "year"][-x.ndim :]), "dim": "year"},
        "dask": lambda: {"x": dask.array.from_array(x, (-(-len(x) // 2), *x.shape[1:])), "axis": -1},
    }[interface]()
    return lambda: np.asarray(by_python(verb, truth, model, data))


def timed(job: Callable[[], Any]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def scipy_time(truth: th.Model, fixed: Any, x: Any) -> float | None:
    """For groups, from a loop over the first five."""
    peer = stats.vonmises if truth.circular else truth.to_scipy().dist
    rows = x.reshape(-1, x.shape[-1])
    return (
        None
        if fixed is None
        else timed(lambda: [peer.fit(v, **fixed) for v in rows[:5]]) * len(rows) / len(rows[:5])
    )


def cells(rng: np.random.Generator, full: bool, folder: Path) -> Iterator[dict[str, Any]]:
    for (i, verb), (j, (truth, model, fixed)) in product(enumerate(SHAPES), enumerate(MODELS)):
        for k, (size, shape) in enumerate(SHAPES[verb].items()):
            x, turn = truth.sample(shape, rng=rng), (i + j + 2 * k) % len(INTERFACES)
            for interface in INTERFACES if full else (INTERFACES[turn], "array"):
                job = job_for(verb, truth, model, x, interface, folder)
                try:
                    # This first call derives the kernels, which counts in its memory but not in the time.
                    peak, seconds = peak_memory(job), timed(job)
                except th.Error:
                    continue
                peer = scipy_time(truth, fixed, x) if verb == "fit" else None
                names = {"verb": verb, "family": truth.family, "input": size, "interface": interface}
                yield names | {"values": x.size, "seconds": seconds, "peak": peak, "scipy": peer}
                if not full:
                    break


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("seed", nargs="?", type=int)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--csv")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        found = pl.DataFrame(list(cells(np.random.default_rng(options.seed), options.full, Path(folder))))
    found = found.with_columns(cost=pl.col("seconds") / pl.col("values"))
    if options.csv:
        found.write_csv(options.csv)
    print(f"{machine('numpy', 'scipy')} {len(found)} cells.", end="\n\n")
    header(
        "Verb", "Input", "Values", "Median time", "Slowest family", "Most memory", "Median speed over scipy"
    )
    for (verb, size), part in found.group_by("verb", "input", maintain_order=True):
        worst, speed = part.sort("seconds").row(-1, named=True), (part["scipy"] / part["seconds"]).median()
        slowest, shape = (
            f"{worst['family']}, {duration(worst['seconds'])}",
            " x ".join(f"{n:,}" for n in SHAPES[verb][size]),
        )
        memory, peer = f"{part['peak'].max() / 1e6:.0f} MB", "" if speed is None else f"{rounded(speed)}x"
        row(verb, size, shape, duration(part["seconds"].median()), slowest, memory, peer)
    print("\nThe ten cells that cost the most for each value:\n")
    header("Verb", "Family", "Input", "Interface", "Time", "For each value", "Peak memory")
    for cell in found.sort("cost", descending=True).head(10).iter_rows(named=True):
        names = [cell[key] for key in ("verb", "family", "input", "interface")]
        row(*names, duration(cell["seconds"]), duration(cell["cost"]), f"{cell['peak'] / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
