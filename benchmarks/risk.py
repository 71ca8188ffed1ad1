"""Risk studies beside loops and scripts that a user would write, with the answers checked in the same run.

Usage: python benchmarks/risk.py [SEED]
"""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
from side_by_side import Line, compare, race

import thetahat as th

REPS, LOOPED, N = 10_000, 500, 20


def shapes(peer: Any, samples: Any) -> Any:
    return np.array([peer.fit(x, floc=0)[0] for x in samples])


def loops(rng: np.random.Generator) -> Iterator[Line]:
    for model, at, peer, aim in (
        ("gamma", {"shape": 2.5, "rate": 0.5}, stats.gamma, 20),
        ("weibull", {"shape": 1.8, "scale": 100}, stats.weibull_min, 300),
    ):
        seen: list[Any] = []
        study = partial(th.risk, model, at=at, n=N, of="shape", rng=int(rng.integers(2**31)))
        some = study({"ml": "ml", "copy": lambda x, seen=seen: seen.append(x) or x[:, 0]}, reps=LOOPED)
        assert np.isclose(some.mse["ml"], np.mean((shapes(peer, seen[0]) - at["shape"]) ** 2), rtol=1e-3)
        ours, theirs = race(partial(study, "ml", reps=REPS), partial(shapes, peer, seen[0]), rounds=5)
        work = f"{model.capitalize()} shape, {REPS:,} samples of {N}"
        yield work, f"a loop of `{peer.name}.fit(floc=0)`", ours, theirs * REPS / LOOPED, aim


def curves(rng: np.random.Generator) -> Iterator[Line]:
    model, prior = th.Normal(mean="nu", var="theta"), {"nu": th.Normal(mean=0, sd=1)}
    criteria = {
        name: th.marginalize(model, prior, shared=False, criterion=name) for name in ("mean", "median")
    }
    grid, reps = 0.01 + np.arange(100) / 10, 200_000

    def with_thetahat() -> Any:
        return th.risk(criteria["mean"], criteria, at={"theta": grid}, n=1, reps=reps, rng=rng)

    def with_numpy() -> Any:
        found = []
        for theta in grid:
            squares = rng.normal(rng.standard_normal(reps), theta**0.5) ** 2
            found.append([np.abs(np.maximum(squares - 1, 0) - theta).mean(), np.abs(squares - theta).mean()])
        return np.transpose(found)

    study = with_thetahat()
    for name, errors in zip(criteria, with_numpy(), strict=True):
        assert (np.abs(study.mae[name] - errors) < 7 * study.se.mae[name]).all()
    ours, theirs = race(with_thetahat, with_numpy, rounds=3)
    yield (
        "Median against marginal, 100 values x 200,000 draws",
        "NumPy with both closed forms",
        ours,
        theirs,
        1 / 20,
    )


if __name__ == "__main__":
    compare([loops, curves], ["numpy", "scipy"], sys.argv[1:])
