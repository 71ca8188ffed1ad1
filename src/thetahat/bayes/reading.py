"""A quantity as the engines read it: on the free axes, and far out where its moments may diverge."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import sympy

from ..errors import ModelError, quoted
from ..estimation.quantities import Target
from ..numerics.lanes import Array, Index, Lane, stack
from ..symbolic.elementary import Exp, IfNegative, Log, absolute, if_negative
from ..symbolic.primitive import Expr
from .horizon import Horizon
from .surface import Surface

_INFINITE = 1e200
"""The logarithm of a value that is infinite by its formula, as a moment may be, and not by overflow."""


def _log_size(expression: Expr) -> Expr:
    """log|expression|, without overflow where it is a product of exponentials."""
    if isinstance(expression, IfNegative):
        test, yes, no = expression.args
        return if_negative(test, _log_size(yes), _log_size(no))
    if expression in (sympy.oo, -sympy.oo):
        return sympy.Float(_INFINITE)
    if expression.is_Mul:
        return sympy.Add(*map(_log_size, expression.args))
    if expression.is_Pow:
        return expression.exp * _log_size(expression.base)
    return expression.args[0] if isinstance(expression, Exp) else Log(absolute(expression))


class Reading:
    def __init__(self, surface: Surface, target: Target, horizon: Callable[[], Horizon]) -> None:
        if target.quantity.stepped:
            raise ModelError(
                f'{quoted(target.text)} moves in whole steps. Ask for a probability, such as "sf(5)".'
            )
        if not target.quantity.names & set(surface.frame.chart.names):
            raise ModelError(
                f"{quoted(target.text)} depends on no free parameter, so it has no distribution."
            )
        self._surface, self.target, self._horizon = surface, target, horizon
        self._value, self._slopes = target.evaluator(surface.frame), target.slopes(surface.frame)

    def __call__(self, w: Sequence[Lane], index: Index) -> Lane:
        return self._value(self._surface.stretch(w, index)[0], index)[0]

    def slopes(self, w: Sequence[Lane], index: Index) -> list[Lane]:
        u, stretches, _ = self._surface.stretch(w, index)
        value, *gradient = self._slopes(u, index)
        return [value, *(slope * stretch for slope, stretch in zip(gradient, stretches, strict=True))]

    def undefined(self) -> ModelError:
        return ModelError(
            f"{quoted(self.target.text)} is not defined over all of the posterior. A probability must be "
            "between 0 and 1, and a logarithm or a moment must exist; a narrower prior can ensure that."
        )

    def _far(self, expression: Expr = None) -> Array:
        horizon = self._horizon()
        (values,) = self.target.evaluator(self._surface.frame, None, expression)(horizon.u, horizon.index)
        return np.broadcast_to(values, horizon.index.shape).reshape(horizon.log_mass.shape)

    def ends(self, least: Array, greatest: Array, typical: Lane = 0.0) -> Array:
        """The ends of its support, ``(2, problems)``, given its range over the bulk of the posterior."""
        frame, name, count = self._surface.frame, self.target.quantity.parameter, self._surface.count
        if name is not None:
            return np.sort(stack(frame.ends[frame.chart.names.index(name)], count), axis=0)
        horizon, ends = self._horizon(), np.array([least, greatest])
        values = self._far()
        values = np.where((horizon.log_mass > -np.inf) | horizon.overflowing, values, np.nan)
        ends[0, horizon.owner] = np.fmin(least[horizon.owner], np.fmin.reduce(values))
        ends[1, horizon.owner] = np.fmax(greatest[horizon.owner], np.fmax.reduce(values))
        runaway = np.abs(ends - [least, greatest]) > 100 * (greatest - least)
        vanishing = np.abs(ends) < np.maximum(1e-9 * np.abs(typical), 1e-4 * np.abs([least, greatest]))
        return np.where(runaway | np.isinf(ends), [[-np.inf], [np.inf]], np.where(vanishing, 0.0, ends))

    def divergence(self, order: int) -> Lane:
        """Whether the moment of this order diverges downward, and upward: ``(2, problems)``."""
        found, sides = np.zeros((2, self._surface.count), bool), [0, 1]
        if self.target.quantity.parameter is not None:
            sides = np.flatnonzero(np.isinf(self.ends(*np.empty((2, 0)))).any(axis=1)).tolist()
        if not sides:
            return found
        horizon = self._horizon()
        log_size = self.target.evaluator(self._surface.frame, _log_size)

        def factor(sign: int, u: Sequence[Lane], index: Index) -> Lane:
            size = np.fmax(log_size(u, index)[0], -np.inf) + 0 * u[0].clip(-1, 1)
            size = np.where(size == np.inf, -np.inf, np.where(size > _INFINITE / 100, np.inf, order * size))
            return np.where(sign * self._value(u, index)[0] > 0, size, -np.inf)

        for side in sides:
            found[side, horizon.owner] = horizon.diverges(partial(factor, 2 * side - 1))
        # A denominator that passes through zero, however improbably, leaves no moment.
        for denominator in self.target.quantity.denominators:
            signs = np.where(horizon.log_mass > -np.inf, self._far(expression=denominator), 0.0)
            found[:, horizon.owner] |= (signs > 0).any(axis=0) & (signs < 0).any(axis=0)
        return found


def unless_divergent(value: Array, divergence: Lane) -> Array:
    down, up = divergence
    return np.where(down & up, np.nan, np.where(up, np.inf, np.where(down, -np.inf, value)))
