"""The mean and the central moments, for the method of moments."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..likelihood.chart import Chart
from ..models.functions import Functions
from ..numerics.lanes import Index, Lane, take
from ..numerics.tabulation import tabulated
from ..symbolic.derivatives import Differentiator
from ..symbolic.source import compile_values
from .matching import Moments


def _moment(chart: Chart, order: int, *, gradient: bool = True) -> Callable[..., tuple[Lane, ...]]:
    """The mean less the centre, or a central moment, and then its gradient."""

    def derive() -> Callable[..., tuple[Lane, ...]]:
        functions = Functions(chart.structure, chart.structure.standard(chart.slots))
        moment = (
            functions.mean() - chart.constants[len(chart.fixed)]
            if order == 1
            else functions.central_moment(order)
        )
        differentiate = Differentiator()
        slopes = [differentiate(moment, u) for u in chart.variables] if gradient else []
        compute = compile_values([moment, *slopes], [*chart.variables, *chart.constants])
        integrated = not chart.structure.law.guided and len(chart.variables) == 1
        return partial(_interpolated, compute, len(chart.fixed), order) if integrated else compute

    return chart.keep(("moment", order, gradient), derive)  # type: ignore[no-any-return]


def _interpolated(compute: Callable[..., Any], fixed: int, order: int, u: Lane, *constants: Lane) -> Any:
    """A user's density needs an integral for each moment, so many groups share a table of them."""
    if np.size(u) < 500 or len(constants) > fixed + 1:
        return compute(u, *constants)

    def moments(u: Lane) -> Lane:
        return np.array(np.broadcast_arrays(*compute(u, *constants[:fixed], 0.0), u)[:-1])

    value, *slopes = tabulated(moments, u, smooth=True, relative=True)
    return value - constants[fixed] * (order == 1), *slopes


class CentralMoments(Moments):
    _sd: Lane = None
    highest = 8
    lacking = "finite moments that depend on its parameters for the method of moments"

    def of_model(self, orders: Sequence[int], point: Sequence[Lane], index: Index) -> list[Sequence[Lane]]:
        constants = take(self.frame.constants, index)
        return [_moment(self.frame.chart, order)(*point, *constants) for order in orders]

    def of_sample(self, orders: Sequence[int], point: Sequence[Lane]) -> list[Lane]:
        sketch, centre = self.frame.sketch, self.frame.centre
        mean = sketch.average(sketch.values - centre)
        # A mean that no parameter moves is known, and deviations are taken from it.
        deviations = sketch.values - centre - (mean if 1 in orders else self.of_model([1], point, None)[0][0])
        self._sd = sketch.spread(np.sqrt(sketch.average(deviations**2)))
        return [mean if order == 1 else sketch.average(deviations**order) for order in orders]

    def unit(self, order: int) -> Lane:
        return (self.frame.sketch.sd if self._sd is None else self._sd) ** order

    def covariance(self, orders: Sequence[int], point: Sequence[Lane]) -> list[Lane]:
        frame = self.frame
        central: list[Lane] = [1.0, 0.0]
        central += [
            _moment(frame.chart, k, gradient=False)(*point, *frame.constants)[0]
            for k in range(2, 2 * orders[-1] + 1)
        ]

        def entry(j: int, k: int) -> Lane:
            # A moment about the sample's mean feels that mean's error too.
            a, b = (order * central[order - 1] if order > 1 and 1 in orders else 0.0 for order in (j, k))
            return (
                central[j + k]
                - central[j] * central[k]
                - a * central[k + 1]
                - b * central[j + 1]
                + a * b * central[2]
            )

        return [entry(j, k) for j in orders for k in orders]
