from collections.abc import Mapping
from typing import Any

import numpy as np

from ...numerics.sketch import Sketch
from ...symbolic.elementary import log, sqrt, standardized
from ...symbolic.opaque import log_normal_cdf, normal_quantile
from ...symbolic.primitive import Expr
from ...symbolic.stable import LOG_ROOT_TWO_PI
from ..law import Start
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

    def predictive(self, posterior: Mapping[str, Model], known: Mapping[str, Any]) -> Model | None:
        """With both free, ``posterior`` holds the marginals of a normal-gamma: "mean" and "precision"."""
        if mean := Normal.arguments_of(posterior, "mean"):
            return Normal(mean=mean.mean, sd=np.hypot(mean.sd, Normal(mean=0, **known).sd()))
        if q := Gamma.arguments_of(posterior, "precision"):
            return StudentT(df=2 * q.shape, loc=known["mean"], scale=np.sqrt(q.rate / q.shape))
        mean, q = StudentT.arguments_of(posterior, "mean", 2), Gamma.arguments_of(posterior, "precision", 2)
        if mean is None or q is None:
            return None
        return StudentT(df=2 * q.shape, loc=mean.loc, scale=np.hypot(mean.scale, np.sqrt(q.rate / q.shape)))

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.normal(p.mean, p.sd, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "norm", {"loc": p.mean, "scale": p.sd}
