"""Weighted values that stand for a distribution within a range, for many sets of its arguments at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import ConvergenceError
from ..models.functions import Functions
from ..models.model import Model
from ..numerics.lanes import Array, Lane
from ..numerics.special import log1mexp
from ..symbolic.primitive import Expr, as_expr, symbol
from ..symbolic.source import compile_values

X, LOW, HIGH = symbol("x"), symbol("low"), symbol("high")
_MOST_COUNTS = 2_000_000


class Formulas:
    """Compiles a model's expressions in `X`, `LOW` and `HIGH`, and applies them at values of its names."""

    def __init__(self, model: Model, values: Mapping[str, Lane]) -> None:
        self.model, self._values = model, {**model.fixed, **values}
        self.functions = Functions(model.structure, model.structure.standard())
        self.parameters = [model.structure.symbols[name] for name in model.parameters]

    def __call__(
        self, key: Any, make: Any, x: Lane = 0.0, low: Lane = 0.0, high: Lane = 0.0
    ) -> Sequence[Lane]:
        """``make`` gives the expressions that ``key`` names."""
        structure = self.model.structure
        inputs = [X, LOW, HIGH, *structure.symbols.values()]
        compute = structure.keep(("formulas", key), lambda: compile_values(make(), inputs, [X]))
        return compute(x, low, high, *(self._values[name] for name in structure.symbols))

    def log_mass(self, closed: tuple[bool, bool]) -> Expr:
        """Of (`LOW`, `HIGH`], without the ends that are not ``closed``."""
        if closed[0]:
            return self.functions.log_between(LOW, HIGH) if closed[1] else self.functions.logsf(LOW)
        return self.functions.logcdf(HIGH) if closed[1] else as_expr(0)

    def _quantiles(self, scores: Array, low: Lane | None, high: Lane | None) -> tuple[Array, Lane]:
        """At normal scores within (low, high]; and the logarithm of that range's probability."""
        from scipy.special import log_ndtr

        functions, closed = self.functions, (low is not None, high is not None)
        ends = {"low": 0.0 if low is None else low, "high": 0.0 if high is None else high}
        (mass,) = self(("mass", closed), lambda: [self.log_mass(closed)], **ends)
        before = -np.inf if low is None else self("below", lambda: [functions.logcdf(X)], low)[0]
        after = -np.inf if high is None else self("above", lambda: [functions.logsf(X)], high)[0]
        mass = np.fmax(mass, -np.inf)
        below, above = (
            np.logaddexp(before, mass + log_ndtr(scores)),
            np.logaddexp(after, mass + log_ndtr(-scores)),
        )
        below, above = np.where(below < above, [below, log1mexp(below)], [log1mexp(above), above])
        (x,) = self("inverse", lambda: [functions.inverse(LOW, HIGH)], 0.0, below, above)
        return np.clip(x, None if low is None else low + self.model.discrete, high) if any(
            closed
        ) else x, mass

    def nodes(self, low: Lane | None, high: Lane | None, fineness: int) -> tuple[Array, Array]:
        """Values in (low, high] and their probabilities, along a last axis.

        Counts are all there. Of other values, every second one is a rule too.
        """
        reach = 9.0 if self.model.structure.law.latent or self.model.discrete else 13.0
        if not self.model.discrete:
            scores = np.linspace(-reach, reach, 128 * 2**fineness + 1)
            x, mass = self._quantiles(scores, low, high)
            heights = np.exp(-scores * scores / 2)
            return x, np.exp(mass) * heights / heights.sum()
        ends, mass = self._quantiles(np.array([-reach, reach]), low, high)
        first, span = np.nan_to_num(ends[..., :1]), np.nan_to_num(np.diff(ends))
        if span.max() > _MOST_COUNTS:
            raise ConvergenceError(
                f"{self.model} spreads over more than {_MOST_COUNTS:,} counts, too many to sum. Use a "
                "continuous family."
            )
        x = first + np.arange(span.max() + 1)
        (heights,) = self("pdf", lambda: [self.functions.pdf(X)], x)
        return x, np.where((x <= first + span) & (mass > -np.inf), heights, 0.0)
