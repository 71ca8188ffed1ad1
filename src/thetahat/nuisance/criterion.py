"""What the two criteria share where they have no closed form."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..numerics.lanes import Array, Lane
from ..numerics.roots import first_crossing
from ..symbolic.elementary import exp, hold
from ..symbolic.integrals import Calculus
from ..symbolic.primitive import Expr, primitive, substitute, symbols_in
from ..symbolic.source import compile_values
from .conditional import Conditional, X


class Criterion:
    """The functions of a marginal model, as expressions in `X` and the conditional's other symbols."""

    log_density: Expr
    log_below: Expr
    log_above: Expr

    def __init__(self, conditional: Conditional) -> None:
        self.conditional, self.arguments = conditional, conditional.symbols[1:]
        self.variates = [nuisance.variate for nuisance in conditional.nuisances]

    def mean(self) -> Expr:
        raise NotImplementedError

    def central_moment(self, order: int) -> Expr:
        raise NotImplementedError

    def _end(self, upper: bool, *columns: Array) -> Array:
        """An end of the support that the nuisances move. The first column is not used."""
        raise NotImplementedError

    def error(self, x: Array, *arguments: Array) -> Array:
        """The estimated relative error of the density, or of the smaller tail, where it may pass 1e-6."""
        return np.zeros(len(x))

    @cached_property
    def support(self) -> list[Expr]:
        ends = list(self.conditional.functions.support)
        for upper in np.flatnonzero(self.conditional.moving):
            compute = _broadcasting(partial(self._end, bool(upper)))
            used = [a if a in symbols_in(ends[upper]) else 0 for a in self.arguments]
            ends[upper] = primitive("end", numeric=compute)(0, *used)
        return ends

    @cached_property
    def _outline(self) -> Any:
        return compile_values(self.support, self.arguments), *(
            compile_values([tail], self.conditional.symbols, [X]) for tail in (self.log_below, self.log_above)
        )

    def _quantile(self, odds: Array, *arguments: Array) -> Array:
        """From the logarithm of the odds, by a search of the smaller tail."""
        conditional, (ends, below, above) = self.conditional, self._outline
        discrete = conditional.law.discrete

        def excess(x: Array, odds: Array, *arguments: Array) -> Array:
            found, target = np.empty(len(x)), -np.logaddexp(0, np.abs(odds))
            for sign, tail, side in (1, below, odds <= 0), (-1, above, odds > 0):
                if side.any():
                    found[side] = sign * (tail(x[side], *(a[side] for a in arguments))[0] - target[side])
            # A probability that is a count's tail, rounded, must give that count.
            return found + 1e-9 * discrete

        typical = [nuisance.median for nuisance in conditional.nuisances]
        (guess,) = conditional.compiled(conditional.quantile)(odds, *arguments, *typical)
        lower, upper = ends(*arguments)
        return first_crossing(excess, lower, upper, (odds, *arguments), discrete=discrete, guess=guess)

    @cached_property
    def quantile(self) -> Expr:
        """Here `X` is the logarithm of the odds."""
        return self.conditional.differenced("quantile", self._quantile, of_x=False)(*self.conditional.symbols)

    @cached_property
    def calculus(self) -> Calculus:
        discrete = self.conditional.law.discrete
        return Calculus(X, self.arguments, exp(self.log_density), self.log_density, discrete=discrete)

    def mode(self) -> Expr:
        return self.calculus.mode((self.support[0], self.support[1]), self.arguments)


class Applied:
    """A criterion at actual arguments and moved by ``shift``, with the methods of `Functions`."""

    def __init__(self, criterion: Criterion, arguments: Sequence[Expr], shift: Expr) -> None:
        self._criterion, self._arguments, self._shift = criterion, arguments, shift

    def _at(self, expression: Expr, x: Expr = X) -> Expr:
        return substitute(
            expression, dict(zip([X, *self._criterion.arguments], [x, *self._arguments], strict=True))
        )

    def _of_a_value(self, expression: Expr, x: Expr) -> Expr:
        return self._at(expression, hold(x - self._shift))

    @property
    def support(self) -> tuple[Expr, Expr]:
        lower, upper = (e if e.is_infinite else self._shift + self._at(e) for e in self._criterion.support)
        return lower, upper

    def log_density_inside(self, x: Expr) -> Expr:
        return self._of_a_value(self._criterion.log_density, x)

    def logcdf(self, x: Expr) -> Expr:
        return self._of_a_value(self._criterion.log_below, x)

    def logsf(self, x: Expr) -> Expr:
        return self._of_a_value(self._criterion.log_above, x)

    def error(self, x: Expr) -> Expr:
        compute = primitive("error", numeric=_broadcasting(self._criterion.error))
        return self._of_a_value(compute(X, *self._criterion.arguments), x)

    def inverse(self, log_below: Expr, log_above: Expr) -> Expr:
        return self._shift + self._at(self._criterion.quantile, log_below - log_above)

    def mean(self) -> Expr:
        return self._shift + self._at(self._criterion.mean())

    def central_moment(self, order: int) -> Expr:
        return self._at(self._criterion.central_moment(order))

    def mode(self) -> Expr:
        return self._shift + self._at(self._criterion.mode())


def _broadcasting(function: Callable[..., Array]) -> Callable[..., Lane]:
    """Let a function of flat arrays of one length take any that broadcast."""

    def compute(*arguments: Lane) -> Lane:
        table = np.array(np.broadcast_arrays(*arguments), float)
        return np.broadcast_to(function(*table.reshape(len(table), -1)), table[0].size).reshape(
            table.shape[1:]
        )[()]

    return compute
