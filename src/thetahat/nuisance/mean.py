"""The mean criterion by quadrature: the prior mean of the conditional density, and of each tail."""

from collections.abc import Sequence
from functools import cache, partial
from math import comb
from typing import Any

import numpy as np

from ..models.functions import LARGEST
from ..numerics.averaging import log_average
from ..numerics.lanes import Array, Integers, Lane, take
from ..numerics.special import log1mexp
from ..numerics.variates import Atoms
from ..symbolic.bundles import Abstraction, bundled
from ..symbolic.derivatives import Differentiator
from ..symbolic.elementary import INFINITY, absolute, exp, if_negative
from ..symbolic.integrals import Calculus
from ..symbolic.primitive import Expr, primitive, symbols_in
from ..symbolic.source import compile_values
from .conditional import Conditional, X, guided_outside
from .criterion import Criterion
from .priors import Nuisance


class Mean(Criterion):
    def __init__(self, conditional: Conditional) -> None:
        super().__init__(conditional)
        functions = conditional.functions
        moving = [
            e if m else far
            for e, m, far in zip(functions.support, conditional.moving, (-INFINITY, INFINITY), strict=True)
        ]
        density = guided_outside(functions.log_density_inside(X), X, X, moving)
        below, above = functions.logcdf(X), functions.logsf(X)
        self.log_density = self._averaged("mean_density", density, None)
        self.log_below = self._averaged("mean_below", guided_outside(below, -INFINITY, X, moving), above)
        self.log_above = self._averaged("mean_above", guided_outside(above, X, INFINITY, moving), below)

    def _averaged(self, name: str, expression: Expr, complement: Expr | None) -> Expr:
        compute, conditional = partial(self._jet, expression, complement), self.conditional
        if any(conditional.moving):
            # An end that moves adds to a derivative, which is then more than the integral of one.
            return conditional.differenced(name, lambda *values: compute((), *values)[0])(
                *conditional.symbols
            )
        return bundled(
            name, lambda varied, *values: conditional.tabulated(partial(compute, varied), *values)
        )(*conditional.symbols)

    def _jet(
        self, expression: Expr, complement: Expr | None, varied: tuple[int, ...], *columns: Lane
    ) -> Lane:
        """At a flat array of x. The other arguments are as long, or scalars."""
        conditional = self.conditional

        def integrand(nodes: Sequence[Array], rows: Integers, derivatives: bool) -> Sequence[Lane]:
            return conditional.compiled(expression, varied if derivatives else ())(
                *take(columns, rows), *nodes
            )

        jet = log_average(integrand, self.variates, len(columns[0]), len(varied), smooth=conditional.smooth)
        if complement is not None and len(high := np.flatnonzero(jet[0] > -1e-4)):
            # Only the smaller tail holds the digits of both.
            jet[0, high] = log1mexp(
                np.fmax(self._jet(complement, None, (), *take(columns, high))[0], -np.inf)
            )
        return jet

    def _end(self, upper: bool, *columns: Array) -> Lane:
        grid = np.meshgrid(
            *([*n.ends, *n.variate.at(np.linspace(-4, 4, 9))] for n in self.conditional.nuisances)
        )
        function = self.conditional.compiled(self.conditional.functions.support[upper])
        (ends,) = function(*columns, *(values.reshape(-1, 1) for values in grid))
        return (np.fmax if upper else np.fmin).reduce(ends)

    def _expected(self, expression: Expr) -> Expr:
        for nuisance in self.conditional.nuisances:
            abstraction = Abstraction([nuisance.symbol])
            if nuisance.symbol in symbols_in(expression):
                generic = abstraction(expression)
                expression = _expectation(nuisance, generic, {s: e for e, s in abstraction.arguments.items()})
        return expression

    def mean(self) -> Expr:
        return self._expected(self.conditional.functions.mean())

    def central_moment(self, order: int) -> Expr:
        functions, mean = self.conditional.functions, self.mean()
        shift = functions.mean() - mean
        parts = (
            comb(order, k) * functions.central_moment(k) * shift ** (order - k) for k in range(2, order + 1)
        )
        return if_negative(LARGEST - absolute(mean), mean**order, self._expected(sum(parts, shift**order)))


def _expectation(nuisance: Nuisance, expression: Expr, values: dict[Expr, Expr]) -> Expr:
    """Of an expression in the nuisance and in symbols that have these values."""
    variate, names = nuisance.variate, list(values)
    if not isinstance(variate, Atoms):
        height = primitive("prior", numeric=variate.logpdf)(nuisance.symbol)
        calculus = Calculus(nuisance.symbol, [], exp(height), height, discrete=False)
        return calculus.integral(expression * exp(height), nuisance.ends, nuisance.ends, [], values)

    @cache
    def average(term: Expr) -> Any:
        compute = compile_values([term], [nuisance.symbol, *names])

        def numeric(*arguments: Lane) -> Lane:
            (found,) = compute(variate.values, *(np.asarray(a)[..., None] for a in arguments[1:]))
            return (found * variate.weights).sum(axis=-1)

        return primitive(
            "atom_average",
            numeric=numeric,
            partial=lambda i, *a: average(Differentiator()(term, names[i - 1]))(*a),
        )

    return average(expression)(0, *values.values())
