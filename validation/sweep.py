"""Seeded samples of each family, fitted in odd units and checked against a slow search with scipy's formulas.

python validation/sweep.py [SAMPLES [SEED [MODEL ...]]]
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from scipy import optimize, special, stats

import thetahat as th
from thetahat.models.slots import Arguments, Location
from thetahat.models.text import as_model

POSITIVE, PLACE = {"scale": (1, 1)}, {"loc": (0, 0), "scale": (1, 1)}
RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "Normal": {"mean": (0, 0), "sd": (1, 1)},
    "LogNormal": {"meanlog": (0, 0), "sdlog": (0.05, 3)},
    "StudentT": {"df": (0.7, 30), **PLACE},
    "SkewNormal": {**PLACE, "shape": (-6, 6)},
    **dict.fromkeys(["Cauchy", "Laplace", "Logistic", "Gumbel", "GumbelMin"], PLACE),
    "Uniform": {"low": (0, 0), "high": (1, 1)},
    "Exponential": {"rate": (1, 1)},
    "Gamma": {"shape": (0.1, 100), "rate": (1, 1)},
    "InverseGamma": {"shape": (0.5, 50), **POSITIVE},
    "InverseGaussian": {"mean": (1, 1), "shape": (0.1, 100)},
    **{name: {"shape": (0.4, 20), **POSITIVE} for name in ("Weibull", "LogLogistic", "Pareto")},
    "BirnbaumSaunders": {"shape": (0.05, 4), **POSITIVE},
    **dict.fromkeys(["HalfNormal", "Rayleigh"], POSITIVE),
    "Rice": {"nu": (0.3, 20), "sigma": (1, 1)},
    "Gompertz": {"shape": (1, 1), "rate": (1e-4, 5)},
    "GeneralizedGamma": {"mu": (0, 0), "sigma": (0.1, 1.5), "q": (-2, 2)},
    "Burr": {"c": (0.7, 10), "k": (0.2, 8), **POSITIVE},
    "PearsonIII": {"mean": (0, 0), "sd": (1, 1), "skew": (-1.5, 1.5)},
    "GEV": {**PLACE, "shape": (-0.5, 0.8)},
    "GPD": {**POSITIVE, "shape": (-0.5, 1)},
    "Beta": {"a": (0.3, 50), "b": (0.5, 50)},
    "VonMises": {"mean": (-0.1, 0.1), "kappa": (0.5, 40)},
    "Bernoulli": {"p": (0.05, 0.95)},
    "Binomial(trials=20)": {"p": (0.02, 0.98)},
    "BetaBinomial(trials=20)": {"a": (0.3, 50), "b": (0.3, 50)},
    "Poisson": {"rate": (0.2, 500)},
    "Geometric": {"p": (0.01, 0.9)},
    "NegativeBinomial": {"mean": (0.5, 200), "size": (0.2, 50)},
    "Weibull(loc='loc')": {"shape": (1.2, 15), **PLACE},
    "LogNormal(loc='loc')": {"meanlog": (0, 0), "sdlog": (0.1, 1.5), "loc": (0, 0)},
    "Gamma(loc='loc')": {"shape": (1.5, 60), "rate": (1, 1), "loc": (0, 0)},
    "LogLogistic(loc='loc')": {"shape": (1.5, 20), **PLACE},
    "InverseGamma(loc='loc')": {"shape": (1.5, 50), **PLACE},
}
"""Where the true values are drawn: evenly, or evenly in the logarithm if they are positive."""
STARTS, CLOSE = 5, 1e-5


class Tally(NamedTuple):
    model: str
    samples: int
    boundary: int
    refused: int
    faults: list[str]


def _loglik(model: Any, values: dict[str, float], x: Any, counts: Any, limits: Any, times: Any) -> float:
    """From scipy's own formulas, without its checks of the arguments, which take most of its time."""
    if (equivalent := model.as_scipy(Arguments(**model.params, **values))) is None:
        return -np.inf
    law, given = getattr(stats, equivalent[0]), {"loc": values.get("loc", 0)} | equivalent[1]
    shapes = [np.array([given[name]]) for name in (law.shapes or "").replace(",", " ").split()]
    scale, (low, high) = given.get("scale", 1.0), law._get_support(*shapes)
    z, beyond = (x - given["loc"]) / scale, (limits - given["loc"]) / scale - model.discrete
    if not scale > 0 or z.min(initial=np.inf) < low or z.max(initial=-np.inf) > high:
        return -np.inf
    total = counts @ ((law._logpmf if model.discrete else law._logpdf)(z, *shapes) - np.log(scale))
    total += times @ law.logsf(beyond, *shapes) if len(limits) else 0.0
    return float(total) if total < np.inf else -np.inf


def _is_regular(function: Callable[[Any], float], point: Any) -> bool:
    """Whether the function falls as a parabola from there, out to a tenth of a standard error."""
    steps, top = 1e-4 * np.eye(len(point)), function(point)
    bend = [
        [sum(s * t * function(point + s * a + t * b) for s in (1, -1) for t in (1, -1)) for b in steps]
        for a in steps
    ]
    if not np.isfinite(bend).all():
        return False
    values, vectors = np.linalg.eigh(-np.array(bend) / 4e-8)
    if values.min() < 1e-3:
        return False
    falls = np.array(
        [top - function(point + s * axis) for axis in (vectors / values**0.5).T for s in (0.1, -0.1)]
    )
    return bool(np.all(np.abs(falls / 0.005 - 1) < 0.5))


def _reference(model: Any, truth: dict[str, float], data: tuple[Any, ...], rng: Any) -> tuple[float, float]:
    """The highest log-likelihood that is found, and the highest at a regular maximum."""
    ranges = [model.range_of(name) for name in model.parameters]
    outward = [special.expit if high == 1 else np.exp if low == 0 else float for low, high in ranges]
    inward = [special.logit if high == 1 else np.log if low == 0 else float for low, high in ranges]

    def named(point: Any) -> dict[str, float]:
        return {name: back(u) for name, back, u in zip(model.parameters, outward, point, strict=True)}

    def function(point: Any) -> float:
        return _loglik(model, named(point), *data) if np.abs(point).max() < 700 else -np.inf

    origin = np.array([to(truth[name]) for name, to in zip(model.parameters, inward, strict=True)])
    best = regular = -np.inf
    for attempt in range(STARTS):
        point = origin + rng.standard_normal(len(origin)) * (attempt > 0)
        while not np.isfinite(function(point)) and np.abs(point - origin).max() > 1e-9:
            point = (point + origin) / 2
        simplex = point + np.vstack([0 * point, 0.1 * np.eye(len(point))])
        options = {"xatol": 1e-5, "fatol": 1e-8, "maxfev": 250 * len(point), "initial_simplex": simplex}
        point = optimize.minimize(lambda u: -function(u), point, method="Nelder-Mead", options=options).x
        # Far out scipy's formulas lose their digits, so the height is from those that mpmath has checked.
        try:
            law, (x, counts, limits, times) = model.at(**named(point)), data
        except th.Error:
            continue
        height = counts @ law.logpdf(x) + times @ law.logsf(limits - model.discrete)
        if abs(height - function(point)) < 1e-6:
            best = max(best, height)
            regular = height if height > regular and _is_regular(function, point) else regular
    return best, regular


def case(text: str, seed: int, number: int) -> tuple[Any, dict[str, float], Any, Any, float, float]:
    """A model, the truth, values with their flags of censoring, and an odd offset and unit."""
    model, rng = as_model(text), np.random.default_rng([seed, crc32(text.encode()), number])
    truth = {
        name: float(np.exp(rng.uniform(*np.log(ends))) if ends[0] > 0 else rng.uniform(*ends))
        for name, ends in RANGES[text].items()
    }
    law, n = model.at(**truth), round(10 * 500 ** rng.random())
    x = law.sample(n, rng=rng).astype(float)
    limits = rng.choice(law.quantile(rng.uniform(0.5, 0.99, 3)) + model.discrete, n)
    censored = (x >= limits) & (number % 2 == 1 and not model.circular)
    free = not (model.discrete or model.circular or model.family == "Beta")
    moves = any(isinstance(slot, Location) for slot in model.structure.slots) and free
    offset, unit = rng.choice([0, 1e3, -1e6]) * moves, 10 ** rng.uniform(-8, 8) if free else 1.0
    return model, truth, np.where(censored, limits, x), censored, offset, unit


def check(text: str, count: int, seed: int) -> Tally:
    boundary = refused = 0
    faults = []
    for number in range(count):
        model, truth, x, censored, offset, unit = case(text, seed, number)
        odd = (x + offset) * unit
        x = ((odd.astype(np.longdouble) / unit) - offset).astype(float)
        data = *np.unique(x[~censored], return_counts=True), *np.unique(x[censored], return_counts=True)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            best, regular = _reference(model, truth, data, np.random.default_rng(number))
        try:
            fit = th.fit(model, odd, right_censored=censored)
        except th.Error as error:
            refused += 1
            faults += [f"{number}: n = {len(x)}, {error}"] * bool(regular > -np.inf)
            continue
        # These likelihoods are unbounded somewhere, so only their regular maxima count.
        spiked = "loc=" in text or model.family in ("GEV", "GPD", "PearsonIII", "StudentT")
        gap = (regular if spiked else best) - fit.loglik - np.log(unit) * np.sum(~censored)
        boundary += fit.status == "boundary"
        faults += [f"{number}: n = {len(x)}, {fit.status}, {gap:.3g} below"] * bool(gap > CLOSE)
    return Tally(text, count, boundary, refused, faults)


def sweep(count: int = 200, seed: int = 0, models: list[str] | None = None) -> Iterator[Tally]:
    with ProcessPoolExecutor() as pool:
        yield from pool.map(partial(check, count=count, seed=seed), models or RANGES)


if __name__ == "__main__":
    for tally in sweep(*map(int, sys.argv[1:3]), models=sys.argv[3:]):
        print(*tally[:4], *(f"\n  {fault}" for fault in tally.faults), flush=True)
