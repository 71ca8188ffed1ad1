"""How often the median criterion's 90% intervals cover the truth, under the model as it is declared.

Usage: python benchmarks/median_coverage.py [SEED]
"""

import sys
from itertools import product

import numpy as np
from side_by_side import header, row

import thetahat as th

SAMPLES, ALONE = 20_000, 5
PROBLEMS = {
    "Normal variance": (th.Normal(mean="nu", var="theta"), {"nu": th.Normal(mean=0, sd=1)}, 2.0),
    "Shifted exponential": (th.Exponential(rate="nu", loc="theta"), {"nu": th.Exponential(rate=1)}, 1.0),
    "Poisson signal": (th.Poisson(rate="theta + b"), {"b": th.Gamma(shape=3, rate=1.5)}, 4.0),
}


def main(rng: np.random.Generator) -> None:
    header("Problem", "n", "Nuisance", "Default interval", "Nominal profile")
    for (name, (model, prior, truth)), n, shared in product(PROBLEMS.items(), (10, 100), (True, False)):
        x = th.marginalize(model, prior, shared=shared).at(theta=truth).sample((SAMPLES, n), rng=rng)
        median = th.marginalize(model, prior, shared=shared, criterion="median")
        fit = th.fit(median, x, axis=1)
        default, nominal = fit.interval(level=0.9), fit.interval(level=0.9, method="profile")
        for i in range(ALONE):
            together = np.array([default.low[i], default.high[i]])
            alone = list(th.fit(median, x[i]).interval(level=0.9))
            assert np.allclose(alone, together, atol=0.05 * np.ptp(together) + 0.01)
        shares = [((low <= truth) & (truth <= high)).mean() for low, high in (default, nominal)]
        met = shares[0] >= 0.88 and (model.discrete or shares[0] < 0.93)
        kind = "shared" if shared else "redrawn"
        row(name, n, kind, f"{shares[0]:.1%}" + " (missed)" * (not met), f"{shares[1]:.1%}")


if __name__ == "__main__":
    main(np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0))
