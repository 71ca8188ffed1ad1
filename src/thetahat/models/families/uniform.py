from collections.abc import Collection
from typing import Any

import numpy as np

from ...numerics.lanes import Array
from ...numerics.sketch import Sketch
from ...symbolic.elementary import exp, hold, if_negative, log, log1p
from ...symbolic.primitive import Expr
from ..law import Named, Resampled, Start
from ..model import Model
from ..slots import Arguments, Location
from .beta import Beta


def _log_share(part: Expr, rest: Expr) -> Expr:
    return -log1p(hold(rest) / hold(part))


class Uniform(Model):
    """Uniform distribution: f(x) = 1/(high - low) from ``low`` to ``high``.

    Examples
    --------
    >>> import thetahat as th
    >>> th.Uniform(low=0, high=4).pdf(1)
    0.25
    """

    slots = (Location("low"), Location("high"))
    sharp = (True, True)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return p.low, p.high

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return -log(hold(p.high - p.low))

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return _log_share(x - p.low, p.high - x)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return _log_share(p.high - x, x - p.low)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        width = hold(p.high - p.low)
        return if_negative(
            log_below - log_above, p.low + width * exp(log_below), p.high - width * exp(log_above)
        )

    def expectation(self, p: Arguments) -> Expr:
        return (p.low + p.high) / 2

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return 0 if order % 2 else (hold(p.high - p.low) / 2) ** order / (order + 1)

    def peak(self, p: Arguments) -> Expr:
        return self.expectation(p)

    def start(self, x: Sketch, p: Arguments) -> Start:
        margin = x.sd / x.total
        return {"low": x.low - margin, "high": x.high + margin}

    def requirements(self, p: Arguments) -> list[tuple[Expr, str]]:
        return [(p.high - p.low, "high to be above low")]

    def widened(self, p: Arguments) -> Named | None:
        return Named(Beta, {"a": 1.0, "b": 1.0}) if np.all((p.low == 0) & (p.high == 1)) else None

    def resampled(
        self, x: Array, free: Collection[str], p: Arguments, rng: np.random.Generator, count: int
    ) -> Resampled:
        shares, (low, high) = rng.random((count, x.shape[-1])), (p.low, p.high)
        first, last = np.zeros((count, 1)), np.ones((count, 1))
        if "low" in free:
            first, low = shares.min(axis=1, keepdims=True), x.min(axis=-1, keepdims=True)
        if "high" in free:
            last, high = shares.max(axis=1, keepdims=True), x.max(axis=-1, keepdims=True)
        shares = (shares - first) / np.maximum(last - first, 1e-300)
        return low * (1 - shares) + high * shares, 0.0

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        return rng.uniform(p.low, p.high, size)

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]]:
        return "uniform", {"loc": p.low, "scale": p.high - p.low}
