"""A quantity of a solved batch: its value, its standard error, and its derivatives in the coordinates."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..errors import ModelError, quoted
from ..likelihood.chart import Chart, chart_of
from ..likelihood.frame import Frame
from ..models.model import Given, Model, check_given
from ..models.quantity import Quantity, read_quantity
from ..models.truncated import Truncated
from ..numerics.curvature import Jet
from ..numerics.lanes import Index, Lane, choose, choose_all, every, inner, some, take
from ..numerics.newton import Function
from ..symbolic.derivatives import Differentiator, jet
from ..symbolic.parser import parse
from ..symbolic.primitive import Expr, symbols_in
from ..symbolic.source import compile_values
from .estimates import natural
from .limits import Approach
from .maximum import Solution
from .outcomes import Outcome


class Target:
    """A quantity, with the values of its covariates."""

    def __init__(self, model: Model, text: str, given: Given) -> None:
        self.text = text
        self.quantity: Quantity = read_quantity(model.structure, text)
        if model.latent:
            _check_known(model, text)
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
        self.given = given
        self._inputs = (
            *self.quantity.numbers,
            *(model.structure.symbols[n] for n in self.quantity.covariates),
        )
        self._values = [*self.quantity.numbers.values(), *(values[name] for name in self.quantity.covariates)]

    def at(self, model: Model, parameters: Sequence[Lane], expression: Expr = None) -> Lane:
        """The value, of the quantity or a part of it, at values of the parameters."""
        chart = chart_of(model)
        compute = self._compiled(chart, self.quantity.expression if expression is None else expression, 0)
        unused = [np.nan] * (len(chart.constants) - len(model.fixed))
        return compute(*parameters, *model.fixed.values(), *unused, *self._values)[0]

    def gradient(self, model: Model, parameters: Sequence[Lane]) -> Lane:
        """In the parameters themselves."""
        structure, expression = model.structure, self.quantity.expression
        names = [structure.symbols[name] for name in (*model.parameters, *model.fixed)]

        def derive() -> Any:
            slopes = [Differentiator()(expression, name) for name in names[: len(parameters)]]
            return compile_values(slopes, [*names, *self._inputs])

        compute = structure.keep(("gradient", expression, self._inputs), derive)
        return compute(*parameters, *model.fixed.values(), *self._values)

    def _compiled(self, chart: Chart, expression: Expr, order: int) -> Any:
        """The value and its derivatives up to an order, in the coordinates; order 0 is in the parameters."""

        def derive() -> Any:
            if order == 0:
                names = [chart.structure.symbols[name] for name in chart.names]
                return compile_values([expression], [*names, *chart.constants, *self._inputs])
            composed, differentiate = chart.compose(expression), Differentiator()
            if order == 2:
                outputs = jet(composed, chart.variables)
            else:
                outputs = [composed, *(differentiate(composed, u) for u in chart.variables)]
            return compile_values(outputs, [*chart.variables, *chart.constants, *self._inputs])

        return chart.keep((expression, order, self._inputs), derive)

    def function(self, frame: Frame, expression: Expr, sign: float) -> Function:
        """The jets of plus or minus an expression in this quantity's numbers and covariates."""
        compute = self._compiled(frame.chart, expression, 2)

        def signed(point: Sequence[Lane], index: Index) -> Jet:
            zero = 0.0 * point[0]
            value, *rest = compute(*point, *take(frame.constants, index), *self._values)
            return [sign * value + zero, *(sign * entry for entry in rest)]

        return signed

    def evaluator(
        self, frame: Frame, rewrite: Callable[[Expr], Expr] | None = None, expression: Expr = None
    ) -> Function:
        """The value alone, of the quantity or a part of it, perhaps rewritten once in the coordinates."""
        chart, expression = frame.chart, self.quantity.expression if expression is None else expression

        def derive() -> Any:
            composed = chart.compose(expression)
            return compile_values(
                [rewrite(composed) if rewrite else composed],
                [*chart.variables, *chart.constants, *self._inputs],
            )

        return self._bound(frame, chart.keep((expression, rewrite, self._inputs), derive))

    def slopes(self, frame: Frame) -> Function:
        """The value and the gradient."""
        return self._bound(frame, self._compiled(frame.chart, self.quantity.expression, 1))

    def _bound(self, frame: Frame, compute: Any) -> Function:
        return lambda point, index: compute(*point, *take(frame.constants, index), *self._values)

    def check_given(self, frame: Frame, point: Sequence[Lane], index: Index = None) -> None:
        """Refuses covariates that put an argument of the family out of its range, at all these points."""
        model = frame.model
        for slot in model.structure.slots if self.quantity.covariates else ():
            used = set(model.structure.trees[slot.name].labels("name")) & set(model.covariates)
            latent = set(model.structure.trees[slot.name].labels("name")) & set(model.latent)
            if (
                used
                and not latent
                and used <= set(self.quantity.covariates)
                and np.isfinite([slot.lower, slot.upper]).any()
            ):
                values = np.ravel(Target(model, slot.name, self.given).evaluator(frame)(point, index)[0])
                values = values[~np.isnan(values)]
                if len(values) and ((values < slot.lower) | (values > slot.upper)).all():
                    raise ModelError(
                        f"given= makes {slot.name} {values[0]:.4g}, but its range is {slot.lower:g} to "
                        f"{slot.upper:g}. Check the value of {', '.join(sorted(used))}."
                    )

    def estimate(self, solution: Solution) -> tuple[Lane, Lane, Lane]:
        """The value, its standard error, and on how many ends of the support it rests if on nothing else."""
        frame, verdict, quantity = solution.frame, solution.verdict, self.quantity
        self.check_given(frame, verdict.point)
        compute = self._compiled(frame.chart, quantity.expression, 1)
        value, *gradient = compute(*verdict.point, *frame.constants, *self._values)
        se = np.sqrt(inner(gradient, [inner(row, gradient) for row in solution.covariance]))
        edges: Lane = 0
        if not every(verdict.outcome == Outcome.OK):
            compute = self._compiled(frame.chart, quantity.expression, 0)
            (exact,) = compute(*natural(solution)[0], *frame.constants, *self._values)
            value = choose((verdict.outcome == Outcome.BOUNDARY) & (exact == exact), exact, value)
            for (i, side), sharp in frame.edges.items():
                edges = edges + (sharp & (verdict.sides[i] == 2 * side - 1) & (gradient[i] != 0))
            edges = choose(sum(slope != 0 for slope in gradient) == edges, edges, 0)
            for name, side in zip(frame.chart.names, verdict.sides, strict=True):
                if name in quantity.names:
                    se = choose(side != 0, np.nan, se)
            for approach in solution.limits:
                if some(approach.reached):
                    value, se = choose_all(
                        approach.reached, self.in_limit(frame.model, approach), (value, se)
                    )
        return value, choose(quantity.stepped or abs(value) == np.inf, np.nan, se), edges

    def counterpart(self, approach: Approach) -> "Target | None":
        """The same quantity of a limiting family, if it has one."""
        if (name := self.quantity.parameter) in approach.path.renamed:
            return Target(approach.model, approach.path.renamed[name], None)
        whole = not approach.path.limit.cut or isinstance(approach.model, Truncated)
        return (
            Target(approach.model, self.text, self.given)
            if whole and not parse(self.text).labels("name")
            else None
        )

    def in_limit(self, model: Model, approach: Approach) -> tuple[Lane, Lane]:
        """The value and its standard error in a limiting family."""
        if (other := self.counterpart(approach)) is not None:
            return other.estimate(approach.solution)[:2]
        if (name := self.quantity.parameter) is not None:
            return approach.ends[model.parameters.index(name)], np.nan
        return approach.limit_of(partial(self.at, model)), np.nan

    def limit(self, solution: Solution, sign: float) -> Lane:
        """The highest value that the quantity is known to allow for a sign of 1, the lowest for -1."""
        chart = solution.frame.chart
        if self.quantity.parameter is None:
            return self.quantity.restore(np.float64(sign * np.inf))
        i = chart.names.index(self.quantity.parameter)
        return solution.frame.ends[i][(sign > 0) == chart.transforms[i].rising]


def _check_known(model: Model, text: str) -> None:
    """A nuisance has no estimate, nor has an argument of the family that depends on one."""
    structure = model.structure
    latent = {structure.symbols[name] for name in model.latent}
    known = vars(structure.standard()) | structure.symbols
    for name in parse(text).labels("name"):
        if symbols_in(known[name]) & latent:
            raise ModelError(
                f"{quoted(name)} depends on a nuisance, which has been removed and has no estimate. Ask for "
                f"{', '.join(model.parameters)}, or for a function such as mean() or quantile(0.9)."
            )
