"""The median criterion in general: the prior median of the conditional cdf, and its derivative."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..models.functions import LARGEST
from ..numerics.lanes import Array, Integers, Lane
from ..numerics.special import log1mexp
from ..numerics.variates import Atoms
from ..symbolic.elementary import LogExpit, absolute, exp, hold, if_negative
from ..symbolic.elementary import log1mexp as log_complement
from ..symbolic.primitive import Expr, substitute, symbol
from ..symbolic.source import compile_values
from .conditional import STEP, Conditional, X
from .criterion import Criterion
from .medians import Function, Medians, medians

_CENTRE = symbol("own centre")
_WORST = 0.05
"""A value whose estimated relative error is above this is not given."""


class Median(Criterion):
    def __init__(self, conditional: Conditional, convention: str, scan: int) -> None:
        super().__init__(conditional)
        self._convention, self._scan, functions = convention, scan, conditional.functions
        self._moment = cache(self._make_moment)
        self._tails, self._density = (functions.logcdf(X), functions.logsf(X)), functions.logpdf(X)
        odds = conditional.differenced("median_odds", self._odds)(*conditional.symbols)
        self.log_below, self.log_above = LogExpit(odds), LogExpit(-odds)
        if conditional.law.discrete:
            before = substitute(odds, {X: X - 1})
            mass = LogExpit(odds) + LogExpit(-before) + log_complement(hold(before - odds))
            self.log_density = if_negative(
                before + LARGEST, LogExpit(odds), if_negative(LARGEST - odds, LogExpit(-before), mass)
            )
        else:
            self.log_density = conditional.differenced("median_density", self._log_density)(
                *conditional.symbols
            )

    def _function(self, expression: Expr, columns: Sequence[Array]) -> Function:
        compute = self.conditional.compiled(expression)
        # What all problems share is worked on once for each node.
        known = [column[0] if len(column) and (column == column[0]).all() else column for column in columns]

        def function(values: Sequence[Array], rows: Integers) -> Lane:
            return compute(*(c[rows] if np.ndim(c) else c for c in known), *values)[0]

        return function

    def _medians(self, expression: Expr, columns: Sequence[Array], *, density: bool = False) -> Medians:
        log_f = self._function(self._density, columns) if density else None
        return medians(self._function(expression, columns), log_f, self.variates, len(columns[0]), self._scan)

    def _solve(self, columns: Sequence[Array], *, density: bool) -> Array:
        """The logarithms of both tails and of the density, and the error."""
        typical = [np.float64(nuisance.median) for nuisance in self.conditional.nuisances]
        # A family's logarithm keeps its digits near 0, so the lower tail serves nearly everywhere.
        todo, near = np.arange(len(columns[0])), 1e-6 if self.conditional.law.guided else 0.5
        upper = self._function(self._tails[0], columns)(typical, todo) + 0 * todo > -near
        found = np.full((4, len(todo)), np.nan)
        for _ in range(2):
            for side, tail in enumerate(self._tails):
                if len(rows := todo[upper[todo] == side]):
                    level, slope, found[3, rows], _ = self._medians(
                        tail, [c[rows] for c in columns], density=density
                    )
                    ends = np.array([level, log1mexp(level), slope])
                    if self._convention != "midpoint":
                        chosen = ends[:, int((self._convention == "upper") != side)]
                    else:
                        chosen = np.where(
                            ends[:, 0] == ends[:, 1],
                            ends[:, 0],
                            np.logaddexp(ends[:, 0], ends[:, 1]) - np.log(2),
                        )
                    found[side, rows], found[1 - side, rows], found[2, rows] = chosen
            todo = todo[found[upper[todo].astype(int), todo] > -near / 100]
            upper[todo] = ~upper[todo]
        found[:3, found[3] > _WORST] = np.nan
        return found

    def _odds(self, *columns: Array) -> Lane:
        below, above, *_ = self._solve(columns, density=False)
        return below - above

    def _log_density(self, *columns: Array) -> Lane:
        return self._solve(columns, density=True)[2]

    def error(self, x: Array, *arguments: Array) -> Lane:
        return self._solve([x, *arguments], density=not self.conditional.law.discrete)[3]

    def _quantile(self, odds: Array, *arguments: Array) -> Lane:
        """The median of the conditional quantiles, where those are continuous and that is unique."""
        if self.conditional.law.discrete or all(isinstance(v, Atoms) for v in self.variates):
            return super()._quantile(odds, *arguments)
        return self._medians(self.conditional.quantile, [odds, *arguments]).level[0]

    def _end(self, upper: bool, *columns: Array) -> Lane:
        ends = self._medians(self.conditional.functions.support[upper], columns).level
        return ends[{"midpoint": int(upper), "lower": 1, "upper": 0}[self._convention]]

    def _integral(self, factor: Expr, extra: Any = None) -> Expr:
        ends = self.support[0], self.support[1]
        return self.calculus.integral(factor * exp(self.log_density), ends, ends, self.arguments, extra)

    def _make_moment(self, order: int) -> Expr:
        """Differenced as a whole: the density's own differences are too noisy to integrate."""
        moment = mean = self._integral(X)
        if order > 1:
            central = self._integral((X - _CENTRE) ** order, {_CENTRE: mean})
            moment = if_negative(LARGEST - absolute(mean), mean**order, central)
        compute = compile_values([moment], self.conditional.symbols)

        def values(zeros: Array, *arguments: Array) -> Lane:
            return compute(zeros, *arguments)[0] + zeros

        return self.conditional.differenced("median_moment", values, step=30 * STEP)(0, *self.arguments)

    def mean(self) -> Expr:
        return self._moment(1)

    def central_moment(self, order: int) -> Expr:
        return self._moment(order)
