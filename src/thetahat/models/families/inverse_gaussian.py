from typing import Any

import numpy as np
import sympy

from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, arcsinh, exp, hold, sqrt
from ...symbolic.opaque import normal_quantile
from ...symbolic.primitive import Expr
from ...symbolic.tails import (
    log_inverse_gaussian_density,
    log_inverse_gaussian_lower,
    log_inverse_gaussian_upper,
)
from ..law import Limit, Start
from ..model import Model
from ..moment_formulas import from_cumulants
from ..searched import searched_quantile
from ..slots import Arguments, Form, Positive, Threshold


class InverseGaussian(Model):
    """Inverse Gaussian distribution: f(x) = sqrt(shape/(2 pi x**3)) exp(-shape (x/mean - 1)**2/(2 x)).

    It also takes (``mean``, ``sd``). With a threshold, ``mean`` is that of x - loc.

    Examples
    --------
    >>> import thetahat as th
    >>> th.InverseGaussian(mean=2, shape=4).var()
    2.0
    """

    slots = (Positive("mean"), Positive("shape"), Threshold("loc"))
    monotone = ("mean",)
    forms = (
        Form(
            (Positive("mean"), Positive("sd")),
            lambda p: {"shape": p.mean * (p.mean / p.sd) ** 2},
            lambda p: {"sd": p.mean * (p.mean / p.shape) ** 0.5},
        ),
    )
    limits = (Limit("Normal", "Normal", {"mean": "sd/t", "shape": "sd/t**3", "loc": "mean - sd/t"}),)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log_inverse_gaussian_density(x, p.mean, p.shape)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_inverse_gaussian_lower(x, p.mean, p.shape)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_inverse_gaussian_upper(x, p.mean, p.shape)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        ratio = p.mean / p.shape
        guess = exp(2 * arcsinh(sqrt(ratio) * normal_quantile(log_below, log_above) / 2)) / (1 + ratio / 2)
        return searched_quantile(self, log_below, log_above, p, p.mean * guess)

    def expectation(self, p: Arguments) -> Expr:
        return p.mean

    def central_moment(self, order: int, p: Arguments) -> Expr:
        ratio = p.mean / p.shape
        return p.mean**order * from_cumulants(order, lambda k: sympy.factorial2(2 * k - 3) * ratio ** (k - 1))

    def peak(self, p: Arguments) -> Expr:
        ratio = 3 * p.mean / (2 * p.shape)
        return p.mean / hold(sqrt(1 + ratio**2) + ratio)

    def foot(self, p: Arguments) -> Expr:
        return p.mean * exp(-3 * sqrt(p.mean / p.shape))

    def start(self, x: Sketch, p: Arguments) -> Start:
        ratio = x.values / x.mean
        spread = x.average((ratio - 1) ** 2 / ratio)
        return {"mean": x.mean, "shape": x.mean / np.where(spread > 0, spread, 1.0)[()]}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        # One of the two roots (Michael, Schucany and Haas, 1976), in a form that does not cancel.
        ratio = np.exp(2 * np.arcsinh(np.sqrt(p.mean / p.shape) * np.abs(rng.standard_normal(size)) / 2))
        return p.mean * np.where(rng.random(size) * (1 + ratio) < 1, ratio, 1 / ratio)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "invgauss", {"mu": p.mean / p.shape, "scale": p.shape}
