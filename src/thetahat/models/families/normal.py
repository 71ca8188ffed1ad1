from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ...numerics.lanes import Array
from ...numerics.sketch import Sketch
from ...symbolic.elementary import hold, log, sqrt, standardized
from ...symbolic.opaque import log_normal_cdf, normal_quantile
from ...symbolic.primitive import Expr
from ...symbolic.stable import LOG_ROOT_TWO_PI
from ..law import Limit, Named, Resampled, Start
from ..model import Model
from ..moment_formulas import from_cumulants
from ..slots import Arguments, Form, Location, Positive, Scale
from .gamma import Gamma
from .student_t import StudentT


class Normal(Model):
    """Normal distribution: f(x) = exp(-z**2/2) / (sd sqrt(2 pi)), z = (x - mean)/sd.

    ``var=`` or ``precision=`` may replace ``sd=``.

    Examples
    --------
    >>> import thetahat as th
    >>> th.Normal(mean=1, var=4).sd()
    2.0
    """

    slots = (Location("mean"), Scale("sd"))
    limits = (
        Limit(
            "Exponential",
            "Exponential(loc='end')",
            {"sd": "t**-0.5/rate", "mean": "end - 1/(rate*t)"},
            cut="lower",
        ),
        Limit(
            "mirrored Exponential",
            "Density('rate*exp(rate*(x - end))', support=(None, 'end'), cdf='exp(rate*(x - end))', "
            "bounds={'rate': (0, None)})",
            {"sd": "t**-0.5/rate", "mean": "end + 1/(rate*t)"},
            start=lambda x: {"rate": 1 / x.sd},
            cut="upper",
        ),
    )
    forms = (
        Form((Location("mean"), Positive("var")), lambda p: {"sd": sqrt(p.var)}, lambda p: {"var": p.sd**2}),
        Form(
            (Location("mean"), Positive("precision")),
            lambda p: {"sd": 1 / sqrt(p.precision)},
            lambda p: {"precision": p.sd**-2},
        ),
    )

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return -log(p.sd) - LOG_ROOT_TWO_PI - standardized(x, p.mean, p.sd) ** 2 / 2

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log_normal_cdf(standardized(x, p.mean, p.sd))

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return log_normal_cdf(-standardized(x, p.mean, p.sd))

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return p.mean + p.sd * normal_quantile(log_below, log_above)

    def expectation(self, p: Arguments) -> Expr:
        return p.mean

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return from_cumulants(order, lambda k: p.sd**2 if k == 2 else 0)

    def peak(self, p: Arguments) -> Expr:
        return p.mean

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {"mean": x.mean, "sd": x.sd}

    def compound(self, laws: Mapping[str, Named], known: Mapping[str, Any]) -> Named | None:
        """With both random, ``laws`` holds the marginals of a normal-gamma: "mean" and "precision"."""
        if mean := Normal.arguments_of(laws, "mean"):
            ((name, spread),) = known.items()
            variance = spread ** {"sd": 2, "var": 1, "precision": -1}[name]
            return Named(Normal, {"mean": mean.mean, "var": mean.sd**2 + variance})
        if q := Gamma.arguments_of(laws, "precision"):
            centre, variance = known["mean"], 0
        elif (t := StudentT.arguments_of(laws, "mean", 2)) and (
            q := Gamma.arguments_of(laws, "precision", 2)
        ):
            centre, variance = t.loc, t.scale**2
        else:
            return None
        scale = (variance + q.rate / q.shape) ** 0.5
        return Named(StudentT, {"df": 2 * q.shape, "loc": centre, "scale": scale})

    def statistics(self, x: Expr, centre: Expr) -> tuple[Expr, Expr]:
        return hold(x - centre), hold(x - centre) ** 2

    def from_statistics(self, first: Expr, second: Expr, centre: Expr) -> dict[str, Expr]:
        return {"mean": centre - first / (2 * second), "sd": (-2 * second) ** -0.5}

    def mapped(self, p: Arguments, slope: Expr, offset: Expr) -> dict[str, Expr]:
        """The sign of the sd does not matter, as a compound takes its square."""
        return {"mean": offset + slope * p.mean, "sd": slope * p.sd}

    def resampled(
        self, x: Array, free: Collection[str], p: Arguments, rng: np.random.Generator, count: int
    ) -> Resampled:
        z, centre = rng.standard_normal((count, x.shape[-1])), p.mean
        if "mean" in free:
            z, centre = z - z.mean(axis=1, keepdims=True), x.mean(axis=-1, keepdims=True)
        if "sd" not in free:
            return centre + p.sd * z, 0.0
        lengths = np.linalg.norm(x - centre, axis=-1, keepdims=True), np.linalg.norm(z, axis=1, keepdims=True)
        return centre + lengths[0] * (z / np.maximum(lengths[1], 1e-300)), 0.0

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.normal(p.mean, p.sd, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "norm", {"loc": p.mean, "scale": p.sd}
