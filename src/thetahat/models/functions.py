"""A model's functions as expressions: the law's formulas, moved by a threshold and ended at the support."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..numerics.lanes import Lane
from ..symbolic.elementary import (
    INFINITY,
    PI,
    absolute,
    exp,
    floor,
    hold,
    if_negative,
    log,
    log1mexp,
    log1p,
    log_sum,
    sqrt,
)
from ..symbolic.primitive import Expr, Rule, as_expr, primitive, symbol
from ..symbolic.source import compile_values
from .slots import Arguments
from .structure import Structure

LARGEST = as_expr(np.finfo(float).max)
ATOM = 1e-300
"""A range (low, high] holds a mass at 0 if low is minus this."""
_NARROW = 1e-3
"""Below this relative difference between two cdf values, an interval's probability comes from the density."""


class Functions:
    """The functions of a structure at given arguments.

    ``checked`` says, for each end of the support, whether values are known to lie within it.
    """

    def __init__(
        self, structure: Structure, p: Arguments, checked: tuple[bool, bool] = (False, False)
    ) -> None:
        self._structure, self._law, self._p = structure, structure.law, p
        self._checked = (False, False) if self._law.circular else checked
        threshold = None if self._law.placed else structure.threshold
        self._origin = as_expr(0 if threshold is None else getattr(p, threshold))
        self._lower, self._upper = map(as_expr, self._law.support(p))
        self._slack = 2.0**-52 if self._law.discrete else 0
        """A probability that is a count's tail, rounded, must give that count."""
        self.support = self._origin + self._lower, self._origin + self._upper

    @property
    def jumps(self) -> list[Expr]:
        return [self._origin + x for x in self._law.jumps(self._p)]

    @property
    def breaks(self) -> list[Expr]:
        return [self._origin + x for x in self._law.breaks(self._p)]

    def _from_origin(self, x: Expr) -> Expr:
        return hold(x - self._origin)

    def log_density_inside(self, x: Expr) -> Expr:
        return self._law.log_density(self._from_origin(x), self._p)

    def logpdf(self, x: Expr) -> Expr:
        y, value = self._from_origin(x), self.log_density_inside(x)
        if self._law.circular:
            return value
        if self._law.discrete:
            value = if_negative(-absolute(y - floor(y)), -INFINITY, value)
        if self._lower != -INFINITY:
            value = if_negative(y - self._lower, -INFINITY, value)
        return value if self._upper == INFINITY else if_negative(self._upper - y, -INFINITY, value)

    def logpdf_within(self, x: Expr) -> Expr:
        """As `logpdf`, but an end at which the density may be infinite is not in the support."""
        y, value = self._from_origin(x), self.logpdf(x)
        for end, closed, way in zip((self._lower, self._upper), self._law.closed, (1, -1), strict=True):
            if not (closed or self._law.discrete or end.is_infinite):
                value = if_negative(way * (end - y), value, -INFINITY)
        return value

    def _tail(self, formula: Rule, x: Expr, below: Expr, above: Expr) -> Expr:
        y = self._from_origin(x)
        if self._law.discrete:
            y = floor(y)
        value = formula(y, self._p)
        if not self._checked[0]:
            first = self._lower - 1 if self._law.discrete or self._law.atom else self._lower
            value = if_negative((-LARGEST if first == -INFINITY else first) - y, value, below)
        if not self._checked[1]:
            value = if_negative(y - (LARGEST if self._upper == INFINITY else self._upper), value, above)
        return value

    def logcdf(self, x: Expr) -> Expr:
        return self._tail(self._law.log_below, x, -INFINITY, 0)

    def logsf(self, x: Expr) -> Expr:
        return self._tail(self._law.log_above, x, 0, -INFINITY)

    def log_between(self, low: Expr, high: Expr) -> Expr:
        """log P(low < X <= high). Between two angles, that of the arc."""
        if not self._law.circular:
            return self._log_within(low, high)
        turns = 2 * PI * floor((low - self._lower) / (2 * PI))
        low, high = hold(low - turns), hold(high - turns)
        around = log_sum(self.logsf(low), self.logcdf(high - 2 * PI))
        arc = if_negative(high - self._upper, self._log_within(low, high), around)
        return if_negative(high - low - 2 * PI, arc, 0)

    def _log_within(self, low: Expr, high: Expr) -> Expr:
        """From whichever tail keeps its digits."""
        below, above = self.logcdf(high), self.logsf(low)
        left, right = hold(self.logcdf(low) - below), hold(self.logsf(high) - above)
        side = below - above
        value = if_negative(side, below + log1mexp(left), above + log1mexp(right))
        if self._law.discrete or self._law.atom:
            return value
        middle, width = hold((low + high) / 2), hold(high - low)
        one, other = (self.log_density_inside(hold(middle + s * width / 12**0.5)) for s in (-1, 1))
        gauss = log(width / 2) + one + log1p(exp(hold(other - one)))
        narrow = -if_negative(side, left, right) - _NARROW
        # An interval that overlaps the support's end can be improbable without being narrow.
        smooth = absolute(other - one) - 30 * _NARROW
        return if_negative(narrow, if_negative(smooth, gauss, value), value)

    def pdf(self, x: Expr) -> Expr:
        return exp(self.logpdf(x))

    def cdf(self, x: Expr) -> Expr:
        return exp(self.logcdf(x))

    def sf(self, x: Expr) -> Expr:
        return exp(self.logsf(x))

    def hazard(self, x: Expr) -> Expr:
        """For a count, P(X = x given X >= x)."""
        return exp(self.logpdf(x) - self.logsf(x - 1 if self._law.discrete else x))

    def inverse(self, log_below: Expr, log_above: Expr) -> Expr:
        """The quantile, given both tails' log-probabilities."""
        value = self._law.inverse(log_below, log_above, self._p)
        if value is None:
            search = self._structure.keep("count quantile", lambda: _count_quantile(self._structure))
            value = search(
                log_below,
                *(getattr(self._p, slot.name) for slot in self._law.slots if hasattr(self._p, slot.name)),
            )
        # At a probability of 0 or 1 the quantile is the end of the support.
        value = if_negative(log_below + LARGEST, self._lower, value)
        return self._origin + if_negative(log_above + LARGEST, self._upper, value)

    def quantile(self, probability: Expr) -> Expr:
        return self.inverse(log(probability) - self._slack, log1p(-probability))

    def isf(self, probability: Expr) -> Expr:
        raised = probability * (1 + self._slack)
        return self.inverse(log1p(-if_negative(raised - 1, raised, probability)), log(probability))

    def mean(self) -> Expr:
        return self._origin + self._law.expectation(self._p)

    def central_moment(self, order: int) -> Expr:
        return as_expr(self._law.central_moment(order, self._p))

    def var(self) -> Expr:
        return self.central_moment(2)

    def sd(self) -> Expr:
        return sqrt(self.var())

    def median(self) -> Expr:
        return self.quantile(as_expr(0.5))

    def mode(self) -> Expr:
        return self._origin + self._law.peak(self._p)


OF_A_VALUE = ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "hazard")
OF_A_PROBABILITY = ("quantile", "isf")
SUMMARIES = ("mean", "var", "sd", "median", "mode")


def known_support(structure: Structure, values: Mapping[str, Lane]) -> Any:
    """Its ends at these values of some names; NaN where they leave one open."""

    def derive() -> Any:
        ends = Functions(structure, structure.standard()).support
        return compile_values(ends, list(structure.symbols.values()))

    with np.errstate(all="ignore"):
        return structure.keep("support", derive)(
            *(values.get(n, np.float64("nan")) for n in structure.symbols)
        )


def _count_quantile(structure: Structure) -> Any:
    """A primitive, of log(p) and the standard arguments, that searches the cdf."""
    x, slots = symbol("x"), {slot.name: symbol(f"slot {slot.name}") for slot in structure.law.slots}
    slots |= {structure.threshold: as_expr(0)} if structure.threshold and not structure.law.placed else {}
    slots = {name: value for name, value in slots.items() if name in vars(structure.standard())}
    inputs = [symbol(f"slot {name}") for name in slots]
    functions = Functions(structure, Arguments(**slots))
    logcdf = compile_values([functions.logcdf(x)], [x, *inputs], [x])
    outline = compile_values([*functions.support, functions.mean()], inputs)

    def excess(count: Lane, log_below: Lane, *values: Lane) -> Lane:
        return logcdf(count, *values)[0] - log_below * (1 + 1e-13)

    def numeric(log_below: Lane, *values: Lane) -> Lane:
        from ..numerics.roots import first_crossing

        lower, upper, mean = outline(*values)
        return first_crossing(excess, lower, upper, (log_below, *values), discrete=True, guess=np.floor(mean))

    return primitive("count_quantile", numeric=numeric)
