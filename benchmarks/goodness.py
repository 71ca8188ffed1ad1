"""A test of fit beside scipy's, with the statistics checked in the same run.

Usage: python benchmarks/goodness.py [SEED]
"""

import sys
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import stats
from side_by_side import Line, compare, race

import thetahat as th

REPLICATES, LOOPED = 999, 49


def gev(rng: np.random.Generator) -> Iterator[Line]:
    warnings.simplefilter("ignore")
    x = th.GEV(loc=5, scale=2, shape=0.1).sample(50, rng=rng)
    peer = partial(stats.goodness_of_fit, stats.genextreme, x, n_mc_samples=LOOPED, rng=0)
    assert np.isclose(th.fit("gev", x).goodness_of_fit().statistic, peer().statistic, rtol=1e-3)
    ours, theirs = race(lambda: th.fit("gev", x).goodness_of_fit(replicates=REPLICATES), peer, rounds=5)
    work = f"Anderson-Darling for a GEV, n = 50, {REPLICATES} simulations"
    yield work, "`scipy.stats.goodness_of_fit`", ours, theirs * (REPLICATES + 1) / (LOOPED + 1), 1000


if __name__ == "__main__":
    compare([gev], ["numpy", "scipy"], sys.argv[1:])
