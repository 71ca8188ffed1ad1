"""How often each kind of interval holds the true 90% quantile.

python validation/intervals.py [SAMPLES]
"""

import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import thetahat as th

TRUTHS = [
    th.Normal(mean=5, sd=2),
    th.Exponential(rate=0.5),
    th.Weibull(shape=1.7, scale=9),
    th.LogNormal(meanlog=1, sdlog=0.6),
    th.Gumbel(loc=5, scale=2),
    th.Gamma(shape=2.5, rate=0.5),
]
SIZES, LEVEL = (5, 10, 30, 100), 0.9
METHODS: dict[str, dict[str, Any]] = {
    "Wald": {"method": "wald"},
    "Profile": {"method": "profile"},
    "Bootstrap, parametric": {"method": "bootstrap", "replicates": 1000},
    "Bootstrap, nonparametric": {"method": "bootstrap", "kind": "nonparametric", "replicates": 1000},
    "Calibrated": {"method": "calibrated", "replicates": 1000},
}
_PARTS = 10


def shares(cell: tuple[Any, int], count: int) -> list[float]:
    """An interval that fails counts as a miss. Each tenth of the samples has its own seed."""
    (truth, n), held = cell, np.zeros(len(METHODS))
    for part in range(_PARTS):
        with warnings.catch_warnings(action="ignore"):
            x = truth.sample((count // _PARTS, n), rng=np.random.default_rng([n, TRUTHS.index(truth), part]))
            fits = th.fit(truth.family, x, axis=1)
            for i, options in enumerate(METHODS.values()):
                low, high = fits.interval("quantile(0.9)", level=LEVEL, rng=part, **options)
                held[i] += np.sum((low <= truth.quantile(0.9)) & (truth.quantile(0.9) <= high))
    return list(held / (count // _PARTS * _PARTS))


def coverage(count: int = 2000) -> Iterator[tuple[str, int, list[float]]]:
    cells = list(product(TRUTHS, SIZES))
    with ProcessPoolExecutor() as pool:
        for (truth, n), found in zip(cells, pool.map(partial(shares, count=count), cells), strict=True):
            yield truth.family, n, found


if __name__ == "__main__":
    for family, n, found in coverage(*map(int, sys.argv[1:])):
        print(family, n, *(f"{share:.1%}" for share in found), flush=True)
