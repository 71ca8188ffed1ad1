"""Marginal models beside what a user would write with scipy, with the answers checked in the same run.

Usage: python benchmarks/nuisance.py [SEED]
"""

import math
import sys
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from scipy import integrate, optimize, special
from side_by_side import Line, compare, race

import thetahat as th

SCAN, ROOT_TWO_PI = np.linspace(-7.5, 7.5, 65), math.sqrt(2 * math.pi)
Of = Callable[[float], float]


def median_density(cdf: Of, pdf: Of) -> float:
    """Scan, refine the turning points, and solve for the level and its roots by Brent's method.

    Both functions take the nuisance's normal score.
    """
    values = cdf(SCAN)
    steps, cuts = np.diff(values), [SCAN[0], SCAN[-1]]
    for k in np.flatnonzero(steps[1:] * steps[:-1] < 0):
        sign, bounds = np.sign(steps[k + 1]), (SCAN[k], SCAN[k + 2])
        cuts.append(
            optimize.minimize_scalar(lambda w, s=sign: s * cdf(w), bounds=bounds, options={"xatol": 1e-9}).x
        )
    if len(cuts) == 2:
        return pdf(0.0)
    pieces = [(a, b, cdf(a), cdf(b)) for a, b in pairwise(sorted(cuts))]

    def roots(level: float) -> list[float | None]:
        return [
            optimize.brentq(lambda w: cdf(w) - level, a, b) if (fa - level) * (fb - level) < 0 else None
            for a, b, fa, fb in pieces
        ]

    def excess(level: float) -> float:
        mass = -0.5
        for (a, b, fa, fb), root in zip(pieces, roots(level), strict=True):
            if root is not None:
                a, b = (a, root) if fa < fb else (root, b)
            mass += (special.ndtr(b) - special.ndtr(a)) * (root is not None or max(fa, fb) <= level)
        return mass

    ends = [value for piece in pieces for value in piece[2:]]
    found = [w for w in roots(optimize.brentq(excess, min(ends), max(ends), xtol=1e-300)) if w is not None]
    weights = [math.exp(-w * w / 2) / abs(cdf(w + 1e-5) - cdf(w - 1e-5) + 1e-300) for w in found]
    return sum(weight * pdf(w) for weight, w in zip(weights, found, strict=True)) / sum(weights)


def normal_at(x: float) -> float:
    def z(w: float) -> float:
        nu = 0.25 * np.exp(w)
        return (x - nu) / nu**0.5

    return median_density(
        lambda w: special.ndtr(z(w)), lambda w: math.exp(-(z(w) ** 2 + w) / 2) * 2 / ROOT_TWO_PI
    )


def gamma_at(x: float) -> float:
    def pdf(w: float) -> float:
        nu = math.exp(w)
        return math.exp(nu * (w - x) + (nu - 1) * math.log(x) - math.lgamma(nu))

    return median_density(lambda w: special.gammainc(nu := np.exp(w), nu * x), pdf)


def densities(rng: np.random.Generator) -> Iterator[Line]:
    for name, model, meanlog, at in (
        ("Normal with its variance in its mean", th.Normal(mean="nu", var="nu"), math.log(0.25), normal_at),
        ("Gamma with its mean fixed", th.Gamma(shape="nu", mean=1), 0.0, gamma_at),
    ):
        prior = {"nu": th.LogNormal(meanlog=meanlog, sdlog=1)}
        law = th.marginalize(model, prior, shared=False, criterion="median")
        x = law.sample(10_000, rng=rng)
        some = x[::10].tolist()
        assert np.allclose(law.pdf(some), [at(point) for point in some], rtol=1e-5)
        ours, theirs = race(
            lambda law=law, x=x: law.pdf(x), lambda at=at, some=some: [at(p) for p in some], rounds=5
        )
        yield f"Median density at 10,000 points: {name}", "`brentq` at each point", ours, 10 * theirs, 100


def fits(rng: np.random.Generator) -> Iterator[Line]:
    def normal(nu: float, x: float, theta: float) -> float:
        exponent = (x - theta - nu) ** 2 / nu + math.log(4 * nu) ** 2
        return math.exp(-exponent / 2) / (2 * math.pi * nu**1.5)

    def gamma(nu: float, x: float, theta: float) -> float:
        exponent = nu * (math.log(nu * x / theta) - x / theta) - math.lgamma(nu) - 2 * math.log(nu) ** 2
        return math.exp(exponent) * 2 / (ROOT_TWO_PI * nu * x)

    for name, model, prior, joint in (
        (
            "Normal",
            th.Normal(mean="theta + nu", var="nu"),
            th.LogNormal(meanlog=math.log(0.25), sdlog=1),
            normal,
        ),
        ("Gamma", th.Gamma(shape="nu", mean="theta"), th.LogNormal(meanlog=0, sdlog=0.5), gamma),
    ):
        marginal = th.marginalize(model, {"nu": prior}, shared=False)
        x = marginal.at(theta=2).sample(1000, rng=rng)

        def with_scipy(joint: Callable[..., float] = joint, values: list[float] = x.tolist()) -> float:  # noqa: B008
            def cost(theta: float) -> float:
                return -sum(math.log(integrate.quad(joint, 0, np.inf, (v, theta))[0]) for v in values)

            return optimize.minimize_scalar(cost, bounds=(1, 3)).x

        assert abs(th.fit(marginal, x).params["theta"] - with_scipy()) < 1e-4
        ours, theirs = race(lambda m=marginal, x=x: th.fit(m, x).se, with_scipy, rounds=3)
        yield f"Marginal fit, n = 1,000: {name}", "`quad` inside `minimize_scalar`", ours, theirs, 100


if __name__ == "__main__":
    compare([densities, fits], ["numpy", "scipy"], sys.argv[1:])
