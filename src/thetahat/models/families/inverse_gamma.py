from collections.abc import Collection, Mapping
from typing import Any, ClassVar

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, exp, log, sqrt
from ...symbolic.opaque import log_gamma_density, log_gamma_lower, log_gamma_quantile, log_gamma_upper
from ...symbolic.primitive import Expr
from ..law import Limit, Start
from ..model import Model
from ..moment_formulas import unless_heavy
from ..slots import Arguments, Form, Positive, Threshold
from .gamma import Gamma


def _from_moments(p: Arguments) -> dict[str, Any]:
    ratio = (p.mean / p.sd) ** 2
    return {"shape": ratio + 2, "scale": p.mean * (ratio + 1)}


def _to_moments(p: Arguments) -> Start:
    mean = p.scale / np.maximum(p.shape - 1, 0.1)
    return {"mean": mean, "sd": mean / np.sqrt(np.maximum(p.shape - 2, 0.1))}


class InverseGamma(Model):
    """Inverse gamma distribution: 1/(x - loc) is gamma with this shape, and with ``scale`` as its rate.

    It also takes (``mean``, ``sd``).

    Examples
    --------
    >>> import thetahat as th
    >>> th.InverseGamma(shape=3, scale=8).mean()
    4.0
    """

    slots = (Positive("shape"), Positive("scale"), Threshold("loc"))
    limits = (Limit("Normal", "Normal", {"shape": "1/t**2", "scale": "sd/t**3", "loc": "mean - sd/t"}),)
    monotone = ("shape", "scale")
    forms = (Form((Positive("mean"), Positive("sd")), _from_moments, _to_moments),)
    anchors: ClassVar[Mapping[str, tuple[str, int]]] = {"scale": ("shape", 1)}

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return 0, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log_gamma_density(p.shape, 1 / x, p.shape / p.scale) - 2 * log(x)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_gamma_upper(p.shape, p.scale / x)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_gamma_lower(p.shape, p.scale / x)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return exp(log(p.scale) - log_gamma_quantile(p.shape, log_above, log_below))

    def expectation(self, p: Arguments) -> Expr:
        return unless_heavy(1, 1 / p.shape, p.scale / (p.shape - 1))

    def central_moment(self, order: int, p: Arguments) -> Expr:
        # Pearson's recurrence, in units of the mean, has no terms that cancel.
        before, moment = 1, 0
        for n in range(1, order):
            before, moment = moment, n * (2 * moment + before) / (p.shape - 1 - n)
        return unless_heavy(order, 1 / p.shape, (p.scale / (p.shape - 1)) ** order * moment)

    def peak(self, p: Arguments) -> Expr:
        return p.scale / (p.shape + 1)

    def foot(self, p: Arguments) -> Expr:
        return p.scale / p.shape * exp(-3 / sqrt(p.shape))

    def start(self, x: Sketch, p: Arguments) -> Start:
        found = Gamma().start(x.like(1 / x.values), p)
        return {"shape": found["shape"], "scale": found["rate"]}

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        return "loc" in free

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return p.scale / rng.standard_gamma(p.shape, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "invgamma", {"a": p.shape, "scale": p.scale}
