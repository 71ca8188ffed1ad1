"""`thetahat fit` on a large CSV beside a script of `polars.read_csv` and `th.fit`, each a whole process.

The aim is at most 1.5 times the script's time. The answers are checked in the same run.

Usage: python benchmarks/reading.py [SEED [ROWS]]
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from side_by_side import duration, header, machine, race, row

AIM = 1.5
SCRIPT = """\
import json, sys
import polars as pl
import thetahat as th
print(json.dumps(th.fit("gamma", "x", data=pl.read_csv(sys.argv[1]), by=sys.argv[2:] or None).to_dict([])))
"""


def tables(rng: np.random.Generator, rows: int) -> Iterator[tuple[str, pl.DataFrame, list[str]]]:
    """The work, its table, and the columns that group it."""
    x = rng.gamma(3, 2, rows)
    sites = pl.Series([f"site {number}" for number in range(100)]).gather(rng.integers(0, 100, rows))
    three = pl.DataFrame({"id": np.arange(rows), "site": sites, "x": x.round(4)})
    yield "One column, 17 digits", pl.DataFrame({"x": x}), []
    yield "Three columns", three, []
    yield "Three columns, 100 groups", three, ["site"]
    yield (
        "Ten columns",
        three.with_columns(**{f"other{i}": rng.normal(size=rows).round(2) for i in range(7)}),
        [],
    )


def answer(*arguments: str) -> Any:
    return json.loads(subprocess.run([sys.executable, *arguments], capture_output=True, check=True).stdout)


def figures(result: Any) -> list[list[float]]:
    return [[fit["n"], fit["loglik"], *fit["params"].values()] for fit in result.get("groups", [result])]


def main(seed: int = 0, rows: int = 10_000_000) -> None:
    print(machine("numpy", "polars"), end="\n\n")
    header(f"Gamma fit to {rows:,} rows", "`thetahat fit`", "Script", "Ratio", "Aim")
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder, "data.csv"))
        for work, table, by in tables(np.random.default_rng(seed), rows):
            table.write_csv(file)
            flags = ["--model=gamma", "--x=x", "--json", *(f"--by={name}" for name in by)]
            command = partial(answer, "-m", "thetahat", "fit", file, *flags)
            script = partial(answer, "-c", SCRIPT, file, *by)
            assert np.allclose(figures(command()), figures(script()), rtol=1e-10, atol=0)
            ours, theirs = race(command, script, rounds=5)
            verdict = f"at most {AIM:g}x" + ("" if ours <= AIM * theirs else " (missed)")
            row(work, duration(ours), duration(theirs), f"{ours / theirs:.2f}x", verdict)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
