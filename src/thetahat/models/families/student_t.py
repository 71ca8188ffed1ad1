from collections.abc import Collection
from typing import Any

import numpy as np
import sympy

from ...numerics.sketch import Sketch
from ...symbolic.elementary import if_negative, log, standardized
from ...symbolic.opaque import log_student_density, log_student_lower, student_quantile
from ...symbolic.primitive import Expr
from ..law import Start
from ..model import Model
from ..moment_formulas import unless_heavy
from ..slots import Arguments, Location, Positive, Scale


class StudentT(Model):
    """Student's t: f(x) is proportional to (1 + z**2/df)**(-(df + 1)/2), z = (x - loc)/scale.

    An infinite ``df`` is the normal distribution.

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.StudentT(df=4, loc=0, scale=1).quantile(0.975), 3)
    2.776
    """

    slots = (Positive("df", limit="Normal"), Location("loc"), Scale("scale"))
    monotone = ("df",)

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return log_student_density(1 / p.df, standardized(x, p.loc, p.scale)) - log(p.scale)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_student_lower(1 / p.df, standardized(x, p.loc, p.scale))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_student_lower(1 / p.df, -standardized(x, p.loc, p.scale))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.loc + p.scale * student_quantile(1 / p.df, log_below, log_above)

    def expectation(self, p: Arguments) -> Expr:
        return if_negative(1 / p.df - 1, p.loc, sympy.nan)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        k = 1 / p.df
        if order % 2:
            return if_negative(order * k - 1, 0, sympy.nan)
        moment = p.scale**order * sympy.Mul(*((j - 1) / (1 - j * k) for j in range(2, order + 1, 2)))
        return if_negative(k - 1, unless_heavy(order, k, moment), sympy.nan)

    def peak(self, p: Arguments) -> Expr:
        return p.loc

    def start(self, x: Sketch, p: Arguments) -> Start:
        scale = x.spread(x.quantile(0.75) - x.quantile(0.25)) / 1.45
        return {"df": np.float64(5.0), "loc": x.quantile(0.5), "scale": scale}

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        light = {"df": np.float64(200.0), "loc": x.mean, "scale": x.sd}
        return [light, {"df": np.float64(1.0)}, *({"loc": loc} for loc in x.landmarks())]

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        return True

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        shape = np.minimum(p.df, 1e30) / 2
        return p.loc + p.scale * rng.standard_normal(size) / np.sqrt(rng.standard_gamma(shape, size) / shape)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "t", {"df": p.df, "loc": p.loc, "scale": p.scale}
