"""A quantity's value, standard error and profile interval within one solved batch."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..errors import ModelError, quoted
from ..likelihood.chart import Chart
from ..models.model import Given, Model, check_given
from ..models.quantity import Quantity, read_quantity
from ..numerics.curvature import Jet
from ..numerics.lanes import Index, Lane, choose, every, inner, is_batch, some, take, within
from ..numerics.newton import Function
from ..symbolic.derivatives import Differentiator, jet
from ..symbolic.source import compile_values
from .estimates import natural
from .maximum import Solution
from .profile import End, profile_end
from .verdict import Outcome


class Target:
    """A quantity, with the values of its covariates."""

    def __init__(self, model: Model, text: str, given: Given) -> None:
        self.text = text
        self.quantity: Quantity = read_quantity(model.structure, text)
        values: Mapping[str, Lane] = check_given(model, given)
        for name in self.quantity.covariates:
            if name not in values:
                raise ModelError(
                    f"{quoted(text)} depends on the covariate {quoted(name)}. Add given={{{name!r}: ...}}."
                )
            if np.ndim(values[name]) or not np.isfinite(values[name]):
                raise ModelError(
                    f"given= needs one finite number for {quoted(name)}. Ask once for each value."
                )
        self._inputs = [
            *self.quantity.numbers,
            *(model.structure.symbols[n] for n in self.quantity.covariates),
        ]
        self._values = [*self.quantity.numbers.values(), *(values[name] for name in self.quantity.covariates)]

    def _compiled(self, chart: Chart, order: int) -> Any:
        """The value and its derivatives up to an order, in the coordinates; order 0 is in the parameters."""

        def derive() -> Any:
            if order == 0:
                names = [chart.structure.symbols[name] for name in chart.names]
                return compile_values([expression], [*names, *chart.constants, *self._inputs])
            composed, differentiate = chart.compose(expression), Differentiator()
            outputs = (
                jet(composed, chart.variables)
                if order == 2
                else [composed, *(differentiate(composed, u) for u in chart.variables)]
            )
            return compile_values(outputs, [*chart.variables, *chart.constants, *self._inputs])

        expression = self.quantity.expression
        return chart.keep((expression, order, len(self._inputs)), derive)

    def estimate(self, solution: Solution) -> tuple[Lane, Lane, Lane]:
        """The value, its standard error, and on how many ends of the support it rests if on nothing else."""
        frame, verdict = solution.frame, solution.verdict
        value, *gradient = self._compiled(frame.chart, 1)(*verdict.point, *frame.constants, *self._values)
        se = np.sqrt(inner(gradient, [inner(row, gradient) for row in solution.covariance]))
        edges: Lane = 0
        if not every(verdict.outcome == Outcome.OK):
            (exact,) = self._compiled(frame.chart, 0)(*natural(solution)[0], *frame.constants, *self._values)
            value = choose((verdict.outcome == Outcome.BOUNDARY) & (exact == exact), exact, value)
            for (i, side), sharp in frame.edges.items():
                edges = edges + (sharp & (verdict.sides[i] == 2 * side - 1) & (gradient[i] != 0))
            edges = choose(sum(slope != 0 for slope in gradient) == edges, edges, 0)
            for side, slope in zip(verdict.sides, gradient, strict=True):
                se = choose((side != 0) & (slope != 0), np.nan, se)
        return value, choose(self.quantity.stepped or abs(value) == np.inf, np.nan, se), edges

    def limit(self, solution: Solution, sign: float) -> Lane:
        """The highest value that a parameter may have for a sign of 1, the lowest for -1."""
        chart = solution.frame.chart
        if self.quantity.parameter is None:
            return sign * np.inf
        i = chart.names.index(self.quantity.parameter)
        return solution.frame.ends[i][(sign > 0) == chart.transforms[i].rising]

    def profile(self, solution: Solution, sign: float, drop: Lane, value: Lane) -> tuple[Lane, Lane]:
        """The upper end of the interval for a sign of 1, the lower for -1, and its `End`."""
        frame, verdict = solution.frame, solution.verdict
        chart, size = frame.chart, len(verdict.point)
        i = None if self.quantity.parameter is None else chart.names.index(self.quantity.parameter)
        # A parameter with a coordinate of its own is profiled in that, which also works at its limits.
        own = i is not None and not chart.parameters[i].free_symbols & (
            set(chart.variables) - {chart.variables[i]}
        )
        function: Function
        if i is not None and own:
            way = sign if chart.transforms[i].rising else -sign
            slopes = [np.float64(way * (j == i)) for j in range(size)] + [np.float64(0.0)] * (
                size * (size + 1) // 2
            )

            def function(point: Sequence[Lane], index: Index) -> Jet:
                return [way * point[i], *slopes]
        else:
            compute = self._compiled(chart, 2)

            def function(point: Sequence[Lane], index: Index) -> Jet:
                return [
                    sign * entry for entry in compute(*point, *take(frame.constants, index), *self._values)
                ]

        reached, end = _profiled(
            solution,
            function,
            drop,
            (verdict.outcome <= Outcome.BOUNDARY) & (value == value) & (not self.quantity.stepped),
        )
        if i is None or not own:
            # Where the quantity cannot move at all, its end is its estimate, which may be a limit.
            return choose(
                sign * (sign * reached - value) >= 0, sign * reached, choose(end == End.FAILED, np.nan, value)
            ), end
        point = [way * reached if j == i else u for j, u in enumerate(verdict.point)]
        limit = self.limit(solution, sign)
        inside = chart.natural(*point, *frame.constants)[i]
        bound = (solution.region.upper if way > 0 else solution.region.lower)[i]
        on_bound = bound is not None and abs(point[i] - bound) <= 0.05 * abs(verdict.point[i] - bound)
        at_limit = (end == End.UNBOUNDED) | ((end == End.BOUND) & on_bound) | (verdict.sides[i] == way)
        end = choose(at_limit, choose(abs(limit) == np.inf, End.UNBOUNDED, End.BOUND), end)
        return choose(at_limit, limit, inside), end


def _profiled(solution: Solution, function: Function, drop: Lane, wanted: Lane) -> tuple[Lane, Lane]:
    verdict, objective = solution.verdict, solution.objective
    frame = solution.frame
    follow = partial(profile_end, singular=any(frame.chart.moving) or frame.model.multimodal((), False))
    if every(wanted):
        return follow(objective, function, solution.region, verdict.point, verdict.jet, verdict.value, drop)
    reached, end = np.full(np.shape(wanted), np.nan), np.full(np.shape(wanted), float(End.FAILED))
    if is_batch(wanted) and some(wanted):
        some_of = np.flatnonzero(wanted)
        reached[some_of], end[some_of] = follow(
            lambda point, index: objective(point, within(some_of, index)),
            lambda point, index: function(point, within(some_of, index)),
            solution.region.take(some_of),
            take(verdict.point, some_of),
            take(verdict.jet, some_of),
            *take([verdict.value, drop], some_of),
        )
    return reached[()], end[()]
