from collections.abc import Collection
from typing import Any

import numpy as np

from ...numerics.lanes import larger
from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, exp, log, sqrt, standardized
from ...symbolic.implicit import root
from ...symbolic.opaque import normal_quantile
from ...symbolic.primitive import Expr
from ...symbolic.tails import bessel_ratio, log_rice_density, log_rice_lower, log_rice_upper, numerical_moment
from ..law import Limit, Start
from ..model import Model
from ..searched import searched_quantile
from ..slots import Arguments, Positive, Threshold


class Rice(Model):
    """Rice distribution: the length of a normal vector in the plane whose mean has the length ``nu``.

    Each coordinate has the standard deviation ``sigma``. A ``nu`` of 0 is the Rayleigh distribution.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.Rice(nu=3, sigma=1).mean(), 4)
    3.1726
    """

    slots = (Positive("nu", closed=True), Positive("sigma"), Threshold("loc"))
    monotone = ("nu",)
    limits = (
        Limit(
            "Rayleigh", "Rayleigh", {"nu": "scale*t**0.25", "sigma": "scale*sqrt(1 - sqrt(t)/2)"}, rival=True
        ),
        Limit("Normal", "Normal", {"nu": "sd/t**0.5", "sigma": "sd", "loc": "mean - sd*sqrt(1/t + 1)"}),
    )

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log_rice_density(p.nu / p.sigma, x / p.sigma, standardized(x, p.nu, p.sigma)) - log(p.sigma)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_rice_lower(p.nu / p.sigma, x / p.sigma)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_rice_upper(p.nu / p.sigma, x / p.sigma)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        a = p.nu / p.sigma
        shifted = a + normal_quantile(log_below, log_above)
        guess = sqrt(shifted**2 * a / (1 + a) - 2 * log_above / (1 + a) ** 2)
        return p.sigma * searched_quantile(self, log_below, log_above, Arguments(nu=a, sigma=1), guess)

    def expectation(self, p: Arguments) -> Expr:
        return p.nu + self.central_moment(1, p)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return p.sigma**order * numerical_moment("rice", order)(p.nu / p.sigma)

    def peak(self, p: Arguments) -> Expr:
        a = p.nu / p.sigma
        return p.sigma * root(lambda b: b - 1 / b - a * bessel_ratio(a * b), 0, INFINITY, sqrt(1 + a**2))

    def foot(self, p: Arguments) -> Expr:
        return p.nu * exp(-3 * p.sigma / p.nu)

    def start(self, x: Sketch, p: Arguments) -> Start:
        # From the second and fourth moments, in a form that keeps a small sigma.
        squares = x.like((x.values / x.mean) ** 2)
        excess = squares.moment(2) / squares.mean**2
        share = np.sqrt(larger(1 - excess, 0.04))
        noise = np.minimum(excess, 0.96) / (1 + share)
        size = x.mean * np.sqrt(squares.mean)
        return {"nu": size * np.sqrt(share), "sigma": x.spread(size * np.sqrt(noise / 2))}

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        middle = x.quantile(0.5)
        return [{"nu": middle, "sigma": x.spread(x.quantile(0.75) - x.quantile(0.25)) / 1.35}]

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        return regression

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return np.hypot(rng.normal(p.nu, p.sigma, size), rng.normal(0, p.sigma, size))

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "rice", {"b": p.nu / p.sigma, "scale": p.sigma}
