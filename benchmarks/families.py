"""Every family, small and large, exact and censored, beside scipy. Ours must reach at least its likelihood.

Usage: python benchmarks/families.py [SEED]
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from side_by_side import duration, header, machine, race, row

import thetahat as th

# The truth, and the arguments that scipy must hold fixed to fit the same model.
CONTINUOUS: list[tuple[th.Model, dict[str, float]]] = [
    (th.Normal(mean=5, sd=2), {}),
    (th.LogNormal(meanlog=1, sdlog=0.6), {"floc": 0}),
    (th.StudentT(df=4, loc=5, scale=2), {}),
    (th.Cauchy(loc=5, scale=2), {}),
    (th.Logistic(loc=5, scale=2), {}),
    (th.Uniform(low=2, high=5), {}),
    (th.Exponential(rate=0.5), {"floc": 0}),
    (th.Gamma(shape=2.5, rate=0.5), {"floc": 0}),
    (th.Weibull(shape=1.7, scale=9), {"floc": 0}),
    (th.Gumbel(loc=5, scale=2), {}),
    (th.GumbelMin(loc=5, scale=2), {}),
    (th.InverseGamma(shape=3.5, scale=9), {"floc": 0}),
    (th.LogLogistic(shape=2.7, scale=9), {"floc": 0}),
    (th.BirnbaumSaunders(shape=0.6, scale=9), {"floc": 0}),
    (th.HalfNormal(scale=2), {"floc": 0}),
    (th.Rayleigh(scale=2), {"floc": 0}),
    (th.Pareto(shape=3, scale=2), {"floc": 0}),
    (th.GEV(loc=5, scale=2, shape=0.1), {}),
    (th.GPD(scale=3, shape=0.2), {"floc": 0}),
    (th.Laplace(loc=5, scale=2), {}),
    (th.SkewNormal(loc=5, scale=2, shape=3), {}),
    (th.InverseGaussian(mean=3, shape=7), {"floc": 0}),
    (th.Gompertz(shape=0.1, rate=0.01), {"floc": 0}),
    (th.Rice(nu=5, sigma=2), {"floc": 0}),
    (th.Burr(c=3, k=0.8, scale=5), {"floc": 0}),
    (th.GeneralizedGamma(mu=1, sigma=0.5, q=0.9), {"floc": 0}),
    (th.PearsonIII(mean=5, sd=2, skew=0.6), {}),
    (th.VonMises(mean=0.5, kappa=3), {"fscale": 1}),
    (th.Beta(a=2, b=5), {"floc": 0, "fscale": 1}),
]
# The truth, the model, and the bounds that scipy.stats.fit needs.
DISCRETE: list[tuple[th.Model, th.Model, dict[str, tuple[float, float]]]] = [
    (th.Bernoulli(p=0.3), th.Bernoulli(), {}),
    (th.Binomial(trials=12, p=0.3), th.Binomial(trials=12), {"n": (12, 12)}),
    (
        th.BetaBinomial(trials=12, a=2, b=3),
        th.BetaBinomial(trials=12),
        {"n": (12, 12), "a": (0, 30), "b": (0, 30)},
    ),
    (th.Geometric(p=0.3), th.Geometric(), {"loc": (-1, -1)}),
    (th.Poisson(rate=4), th.Poisson(), {"mu": (0, 20)}),
    (th.NegativeBinomial(mean=4, size=2), th.NegativeBinomial(), {"n": (1, 50)}),
]


def compare(ours: Callable[[], Any], theirs: Callable[[], Any], loglik: Callable[[Any], float]) -> str:
    reached = loglik(theirs())
    assert not ours().loglik < reached - 1e-9 * abs(reached)
    a, b = race(lambda: ours().se, theirs, rounds=3, least=0.02)
    return f"{duration(a)} ({float(f'{b / a:.3g}'):g}x)"


def continuous(truth: th.Model, fixed: dict[str, float], x: Any, limit: float) -> str:
    peer, censored, seen = truth.to_scipy().dist, x > limit, np.minimum(x, limit)
    peer = stats.vonmises if truth.circular else peer
    if truth.circular and censored.any():
        return ""
    flags = censored if censored.any() else None
    data = x if flags is None else stats.CensoredData.right_censored(seen, censored)
    return compare(
        lambda: th.fit(truth.family, seen, right_censored=flags),
        lambda: peer.fit(data, **fixed),
        lambda found: peer.logpdf(x[~censored], *found).sum() + peer.logsf(seen[censored], *found).sum(),
    )


def discrete(truth: th.Model, model: th.Model, bounds: dict[str, tuple[float, float]], x: Any) -> str:
    peer = truth.to_scipy().dist
    return compare(lambda: th.fit(model, x), lambda: stats.fit(peer, x, bounds), lambda found: -found.nllf())


def grouped(model: Any, x: Any) -> str:
    return duration(race(lambda: th.fit(model, x, axis=1).se, rounds=3)[0] / len(x))


def main() -> None:
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    print(machine("numpy", "scipy"), end="\n\n")
    header("Family", "n = 100", "n = 100,000", "n = 100, censored", "Each of 10,000 groups of 100")
    for truth, fixed in CONTINUOUS:
        cases = (100, np.inf), (100_000, np.inf), (100, truth.quantile(0.8))
        cells = [continuous(truth, fixed, truth.sample(n, rng=rng), limit) for n, limit in cases]
        row(truth.family, *cells, grouped(truth.family, truth.sample((10_000, 100), rng=rng)))
    for truth, model, bounds in DISCRETE:
        cells = [discrete(truth, model, bounds, truth.sample(n, rng=rng)) for n in (100, 100_000)]
        row(truth.family, *cells, "", grouped(model, truth.sample((10_000, 100), rng=rng)))


if __name__ == "__main__":
    main()
