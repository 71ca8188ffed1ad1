"""thetahat beside its peers on the main jobs, with the answers checked in the same run.

Usage: python benchmarks/headline.py [SEED]
"""

import itertools
import math
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
import surpyval
from iminuit import Minuit
from scipy import stats
from side_by_side import Line, compare, race

import thetahat as th

SAMPLES = 20
"""Small jobs are timed over this many different samples."""


def numpy_cost(x: Any, loc: float, scale: float, shape: float) -> float:
    t = 1 + shape / scale * (x - loc)
    if scale <= 0 or t.min() <= 0:
        return 1e10
    logs = np.log(t)
    return float(len(x) * math.log(scale) + (1 + 1 / shape) * logs.sum() + np.exp(-logs / shape).sum())


@numba.njit
def numba_cost(x: Any, loc: float, scale: float, shape: float) -> float:
    if scale <= 0:
        return 1e10
    total = len(x) * math.log(scale)
    for value in x:
        t = 1 + shape * (value - loc) / scale
        if t <= 0:
            return 1e10
        log_t = math.log(t)
        total += (1 + 1 / shape) * log_t + math.exp(-log_t / shape)
    return total


def minuit(cost: Callable[..., float], x: Any) -> Minuit:
    scale = 0.78 * x.std()
    m = Minuit(lambda loc, scale, shape: cost(x, loc, scale, shape), x.mean() - 0.577 * scale, scale, 0.1)
    m.errordef = Minuit.LIKELIHOOD
    return m.migrad().hesse()


def agree(loglik: float, params: Any, se: Any, m: Minuit) -> None:
    assert loglik >= -m.fval - 1e-7
    if m.valid and loglik < -m.fval + 0.01:
        assert np.all(np.abs(np.array(params) - m.values) < 0.15 * np.array(se))


def gev_sample(rng: np.random.Generator, size: Any) -> Any:
    return stats.genextreme.rvs(-0.1, loc=10, scale=2, size=size, random_state=rng)


def small_gev(rng: np.random.Generator) -> Iterator[Line]:
    samples = gev_sample(rng, (SAMPLES, 50))
    for x in samples:
        fit = th.fit("gev", x)
        agree(fit.loglik, list(fit.params.values()), list(fit.se.values()), minuit(numpy_cost, x))
        assert fit.loglik >= stats.genextreme.logpdf(x, *stats.genextreme.fit(x)).sum() - 1e-9
    ours, scipy, iminuit = race(
        lambda: [th.fit("gev", x).se for x in samples],
        lambda: [stats.genextreme.fit(x) for x in samples],
        lambda: [minuit(numpy_cost, x) for x in samples],
    )
    work = "One GEV fit with errors, n = 50"
    yield work, "`scipy.stats.genextreme.fit`", ours / SAMPLES, scipy / SAMPLES, 40
    yield work, "iminuit, NumPy cost", ours / SAMPLES, iminuit / SAMPLES, 1


def many_gev(rng: np.random.Generator) -> Iterator[Line]:
    samples, share = gev_sample(rng, (20_000, 50)), 20
    fit = th.fit("gev", samples, axis=1)
    params, se = np.transpose(list(fit.params.values())), np.transpose(list(fit.se.values()))
    for i in range(0, len(samples), share):
        agree(fit.loglik[i], params[i], se[i], minuit(numba_cost, samples[i]))
    ours, peer = race(
        lambda: th.fit("gev", samples, axis=1).se, lambda: [minuit(numba_cost, x) for x in samples[::share]]
    )
    yield "20,000 GEV fits, n = 50, `axis=`", "a loop of iminuit, Numba cost", ours, peer * share, 30


def large_gev(rng: np.random.Generator) -> Iterator[Line]:
    x = gev_sample(rng, 2_000_000)
    fit = th.fit("gev", x)
    agree(fit.loglik + 1e-6, list(fit.params.values()), list(fit.se.values()), minuit(numpy_cost, x))
    ours, peer = race(lambda: th.fit("gev", x).se, lambda: minuit(numpy_cost, x), rounds=5)
    yield "One GEV fit, n = 2,000,000", "iminuit, NumPy cost", ours, peer, 10


def closed_forms(rng: np.random.Generator) -> Iterator[Line]:
    x, y = rng.gamma(3.0, 2.0, 2_000_000), rng.normal(10.0, 2.0, 2_000_000)
    shape, _, scale = stats.gamma.fit(x, floc=0)
    assert np.allclose(list(th.fit("gamma", x).params.values()), [shape, 1 / scale], rtol=1e-9)
    assert np.allclose(list(th.fit("normal", y).params.values()), stats.norm.fit(y), rtol=1e-12)
    ours, peer = race(lambda: th.fit("gamma", x).se, lambda: stats.gamma.fit(x, floc=0), rounds=21)
    yield "Gamma, n = 2,000,000", "`scipy.stats.gamma.fit(floc=0)`", ours, peer, 2
    ours, peer = race(lambda: th.fit("normal", y).se, lambda: stats.norm.fit(y), rounds=21)
    yield "Normal, n = 2,000,000", "`scipy.stats.norm.fit`", ours, peer, 2


def censored_weibull(rng: np.random.Generator) -> Iterator[Line]:
    lives, ends = 100 * rng.weibull(1.8, (5, 50)), rng.uniform(50, 200, (5, 50))
    samples = list(zip(np.minimum(lives, ends), (lives > ends).astype(int), strict=True))

    def with_thetahat(t: Any, censored: Any) -> list[Any]:
        fit = th.fit("weibull", t, right_censored=censored)
        return [tuple(fit.interval(name)) for name in ("scale", "shape")]

    def with_surpyval(t: Any, censored: Any) -> list[Any]:
        model = surpyval.Weibull.fit(t, censored)
        return [model.param_cb(name, method="lr") for name in ("alpha", "beta")]

    for sample in samples:
        assert np.allclose(with_thetahat(*sample), with_surpyval(*sample), rtol=1e-3)
    ours, peer = race(
        lambda: list(itertools.starmap(with_thetahat, samples)),
        lambda: list(itertools.starmap(with_surpyval, samples)),
        rounds=5,
    )
    work = "Censored Weibull, n = 50, both profile intervals"
    yield work, "SurPyval, likelihood-ratio bounds", ours / len(samples), peer / len(samples), 100


def whole_process(rng: np.random.Generator) -> Iterator[Line]:
    data = f"x = {gev_sample(rng, 50).tolist()}"
    ours = f"import thetahat as th; {data}; print(th.fit('gev', x).params['loc'])"
    theirs = f"from scipy import stats; {data}; print(stats.genextreme.fit(x)[1])"

    def run(script: str) -> float:
        return float(subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout)

    assert abs(run(ours) - run(theirs)) < 1e-2
    times = race(lambda: run(ours), lambda: run(theirs))
    yield (
        "A whole process: import, and one GEV fit",
        "the same script with scipy",
        times[0],
        times[1],
        1 / 1.2,
    )


if __name__ == "__main__":
    jobs = [small_gev, many_gev, large_gev, closed_forms, censored_weibull, whole_process]
    compare(jobs, ["numpy", "scipy", "sympy", "iminuit", "numba", "surpyval"], sys.argv[1:])
