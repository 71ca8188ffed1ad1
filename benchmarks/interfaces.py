"""One job through each interface, and what groups cost beside it.

Usage: python benchmarks/interfaces.py [SEED]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from side_by_side import duration, header, machine, race, row

import thetahat as th

QUANTITY = "quantile(0.99)"
WITH_SCIPY = """
import sys, polars
from scipy import stats
x = polars.read_csv(sys.argv[1])["x"].to_numpy()
print(stats.weibull_min.fit(x, floc=0)[0])
"""


def output(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stdout


def one_sample(x: Any, file: str) -> None:
    table = pl.DataFrame({"x": x})
    table.write_csv(file)
    frame, listed, shape = table.to_pandas(), x.tolist(), th.fit("weibull", x).params["shape"]
    command = ["-m", "thetahat", "fit", file, "--model", "weibull", "--of", QUANTITY, "--json"]
    assert np.isclose(json.loads(output(*command))["params"]["shape"], shape, rtol=1e-9)
    assert np.isclose(float(output("-c", WITH_SCIPY, file)), shape, rtol=1e-3)
    times = race(
        lambda: th.fit("weibull", x).interval(QUANTITY),
        lambda: th.fit("weibull", listed).interval(QUANTITY),
        lambda: th.fit("weibull", "x", data=frame).interval(QUANTITY),
        lambda: th.fit("weibull", "x", data=table).interval(QUANTITY),
        lambda: output(*command),
        lambda: output("-c", WITH_SCIPY, file),
        rounds=3,
    )
    row(f"{len(x):,}", *map(duration, times))


def groups(name: str, fit: Any, count: int) -> None:
    result = fit()
    assert np.isfinite(result.interval(QUANTITY).high).all()
    row(name, *(duration(time / count) for time in race(fit, lambda: result.interval(QUANTITY), rounds=3)))


def main() -> None:
    rng = np.random.default_rng(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    print(machine("numpy", "scipy", "polars", "pandas"), end="\n\n")
    header("n", "Array", "List", "pandas", "polars", "Command", "Script with scipy, no interval")
    with tempfile.TemporaryDirectory() as folder:
        for n in 100, 100_000, 3_000_000:
            one_sample(9 * rng.weibull(1.7, n), str(Path(folder) / "lives.csv"))

    print()
    header("20,000 groups of about 50", "Each fit", "Each profile interval")
    x = 9 * rng.weibull(1.7, (20_000, 50))
    groups("`axis=`", lambda: th.fit("weibull", x, axis=1), len(x))
    keys = rng.integers(len(x), size=x.size)
    for order, column in ("sorted", np.sort(keys)), ("shuffled", keys):
        table = pl.DataFrame({"x": x.ravel(), "number": column}).with_columns(
            text=pl.format("unit {}", "number")
        )
        for key in "number", "text":
            groups(
                f"`by=` {key}, {order}", lambda t=table, k=key: th.fit("weibull", "x", data=t, by=k), len(x)
            )


if __name__ == "__main__":
    main()
