from typing import Any

import numpy as np

from ...numerics.lanes import choose, larger
from ...numerics.sketch import Sketch
from ...symbolic.elementary import PI, arctan, hold, sqrt
from ...symbolic.opaque import normal_quantile
from ...symbolic.primitive import Expr
from ...symbolic.tails import log_von_mises_density, log_von_mises_lower, numerical_moment
from ..law import Start
from ..model import Model
from ..searched import searched_quantile
from ..slots import Arguments, Location, Positive


class VonMises(Model):
    """Von Mises distribution of angles in radians: f(x) = exp(kappa cos(x - mean)) / (2 pi I0(kappa)).

    The density repeats with each turn. The cdf, quantiles and samples run from mean - pi to mean + pi.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.fit("von_mises", [3.0, -3.1, 2.8, 3.1, -2.9]).params["mean"], 3)
    3.093
    """

    slots = (Location("mean"), Positive("kappa", closed=True, at_zero="Uniform"))
    circular = True

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return p.mean - PI, p.mean + PI

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log_von_mises_density(p.kappa, x, p.mean)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_von_mises_lower(p.kappa, hold(x - p.mean))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_von_mises_lower(p.kappa, hold(p.mean - x))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        guess = 2 * arctan(normal_quantile(log_below, log_above) / sqrt(4 * p.kappa + 0.5))
        centred = Arguments(mean=0 * PI, kappa=p.kappa)
        return p.mean + searched_quantile(self, log_below, log_above, centred, guess)

    def expectation(self, p: Arguments) -> Expr:
        return p.mean

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return 0 if order % 2 else numerical_moment("von_mises", order)(p.kappa)

    def peak(self, p: Arguments) -> Expr:
        return p.mean

    def start(self, x: Sketch, p: Arguments) -> Start:
        # Within half a turn of the middle of the values, so in the range in which they were given.
        middle = (x.low + x.high) / 2
        angles = x.values - middle
        mean = np.arctan2(x.average(np.sin(angles)), x.average(np.cos(angles)))
        lack = x.average(2 * np.sin((angles - mean) / 2) ** 2)
        length = larger(1 - lack, 1e-3)
        kappa = length * (2 - length**2) / (lack * (1 + length))
        return {"mean": middle + mean, "kappa": choose(lack > 0, kappa, np.float64(1.0))}

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return p.mean + rng.vonmises(0.0, p.kappa, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "vonmises_line", {"kappa": np.maximum(p.kappa, 1e-300), "loc": p.mean}
