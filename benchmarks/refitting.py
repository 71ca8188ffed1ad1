"""A test of fit, a bootstrap and a regression beside their peers, with the answers checked in the same run.

Usage: python benchmarks/refitting.py [SEED]
"""

import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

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


def bootstrap(rng: np.random.Generator) -> Iterator[Line]:
    x = th.Weibull(shape=1.7, scale=9).sample(50, rng=rng)

    def ours() -> Any:
        return th.fit("weibull", x).interval(
            "shape", method="bootstrap", kind="nonparametric", replicates=1000
        )

    def peer() -> Any:
        found = stats.bootstrap([x], lambda y: stats.weibull_min.fit(y, floc=0)[0], n_resamples=1000, rng=0)
        return found.confidence_interval

    assert np.allclose(list(ours()), peer(), atol=0.5 * ours().se)
    yield "1,000 Weibull refits, n = 50, BCa", "`scipy.stats.bootstrap`", *race(ours, peer, rounds=3), 200


def regression(rng: np.random.Generator) -> Iterator[Line]:
    import pandas as pd
    from lifelines import WeibullAFTFitter

    table = pd.DataFrame(rng.normal(size=(100_000, 3)), columns=["u", "v", "w"])
    life, end = np.exp(1 + table @ [0.3, -0.2, 0.1]) * rng.weibull(1.7, 100_000), rng.uniform(0, 9, 100_000)
    seen, marked = table.assign(t=np.minimum(life, end), event=life <= end), life > end
    model = th.Weibull(scale="exp(a + b*u + c*v + d*w)", covariates=["u", "v", "w"])
    ours = partial(th.fit, model, "t", right_censored=marked, data=seen)
    peer = partial(WeibullAFTFitter().fit, seen, "t", "event")
    assert ours().loglik >= peer().log_likelihood_ - 1e-6
    yield "Censored Weibull regression, n = 100,000", "lifelines", *race(ours, peer, rounds=3), 10


if __name__ == "__main__":
    compare([gev, bootstrap, regression], ["numpy", "scipy", "lifelines"], sys.argv[1:])
