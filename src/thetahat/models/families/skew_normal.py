from collections.abc import Collection
from math import comb, gamma, pi
from typing import Any

import numpy as np

from ...numerics.lanes import Lane, larger, smaller
from ...numerics.sketch import Sketch
from ...symbolic.elementary import INFINITY, absolute, hold, log, sqrt, standardized
from ...symbolic.implicit import root
from ...symbolic.opaque import mills, normal_quantile
from ...symbolic.primitive import Expr
from ...symbolic.tails import log_skew_normal_density, log_skew_normal_lower
from ..law import Limit, Start
from ..model import Model
from ..moment_formulas import from_raw
from ..searched import searched_quantile
from ..slots import Arguments, Location, Scale, Slot

_HALF_MEAN = (2 / pi) ** 0.5
_MIRRORED = (
    "Density(logpdf='log(2/pi)/2 - log(scale) - ((x - loc)/scale)**2/2', support=(None, 'loc'), "
    "cdf='erfc((loc - x)/scale/sqrt(2))', bounds={'scale': (0, None)})"
)


def _delta(p: Arguments) -> Expr:
    return p.shape / sqrt(1 + p.shape**2)


def _with_shape(x: Sketch, shape: Lane) -> Start:
    """The location and the scale that give the sample's mean and variance."""
    shift = _HALF_MEAN * shape / np.sqrt(1 + shape * shape)
    scale = x.sd / np.sqrt(1 - shift * shift)
    return {"loc": x.mean - scale * shift, "scale": scale, "shape": shape}


class SkewNormal(Model):
    """Skew-normal distribution: f(x) = 2 phi(z) Phi(shape z) / scale, z = (x - loc)/scale (Azzalini, 1985).

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.SkewNormal(loc=0, scale=1, shape=1).cdf(0), 12)
    0.25
    """

    slots = (Location("loc"), Scale("scale"), Slot("shape"))
    monotone = ("shape",)
    searches = 2
    limits = (
        Limit(
            "HalfNormal",
            "HalfNormal(loc='loc')",
            {"shape": "1/t", "loc": "loc - 2*scale*t", "scale": "scale"},
            rival=True,
        ),
        Limit(
            "mirrored HalfNormal",
            _MIRRORED,
            {"shape": "-1/t", "loc": "loc + 2*scale*t", "scale": "scale"},
            rival=True,
            start=lambda x: {"loc": x.high, "scale": np.hypot(x.sd, x.high - x.mean)},
        ),
    )

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log_skew_normal_density(standardized(x, p.loc, p.scale), p.shape) - log(p.scale)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_skew_normal_lower(standardized(x, p.loc, p.scale), p.shape)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_skew_normal_lower(-standardized(x, p.loc, p.scale), -p.shape)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        unit = Arguments(loc=0, scale=1, shape=p.shape)
        spread = sqrt(self.central_moment(2, unit))
        guess = self.expectation(unit) + spread * normal_quantile(log_below, log_above)
        return p.loc + p.scale * searched_quantile(self, log_below, log_above, unit, guess)

    def expectation(self, p: Arguments) -> Expr:
        return p.loc + p.scale * _HALF_MEAN * _delta(p)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        # It is delta |U| + sqrt(1 - delta**2) V, for independent normal U and V.
        def half(k: int) -> float:
            return float(2 ** (k / 2) * gamma((k + 1) / 2) / pi**0.5)

        terms = (
            comb(order, k)
            * half(k)
            * hold(1 + p.shape**2) ** -(k // 2)
            * (from_raw(order - k, half) * _delta(p) ** (order - k) if k < order else 1)
            for k in range(0, order + 1, 2)
        )
        return p.scale**order * sum(terms)

    def peak(self, p: Arguments) -> Expr:
        guess = p.shape / (1 + p.shape**2)
        return p.loc + p.scale * root(lambda z: z - p.shape * mills(p.shape * z), -INFINITY, INFINITY, guess)

    def start(self, x: Sketch, p: Arguments) -> Start:
        # A shape of 0 is always a stationary point, so a search that ends there is repeated from both sides.
        skew = x.moment(3) / x.sd**3
        ratio = (2 * smaller(larger(abs(skew), 0.002), 0.9) / (4 - pi)) ** (2 / 3)
        square = ratio / (1 + ratio) / _HALF_MEAN**2
        return _with_shape(x, np.copysign(np.sqrt(square / (1 - square)), skew))

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        return [_with_shape(x, np.float64(shape)) for shape in (-8, -2, 2, 8)]

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        return "shape" in free and (regression or len(free) < 3)

    def cautions(self, p: Arguments) -> list[tuple[Expr, str]]:
        sentence = "Near a shape of 0 the information is singular, and standard errors are no guide."
        return [(absolute(p.shape) - 0.5, sentence)] if "shape" in self.structure.parameters else []

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        half, whole = np.abs(rng.standard_normal(size)), rng.standard_normal(size)
        return p.loc + p.scale * (p.shape * half + whole) / np.hypot(1, p.shape)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "skewnorm", {"a": p.shape, "loc": p.loc, "scale": p.scale}
