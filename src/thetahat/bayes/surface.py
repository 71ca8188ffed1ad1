"""The log posterior of a batch, on axes without bounds.

A chart's coordinate that has bounds is stretched over the whole line. With the Jacobian, the density then
falls away smoothly in every direction, even if the parameter's own mode is on a bound.
"""

from collections.abc import Sequence
from functools import cached_property
from math import lgamma
from typing import Any

import numpy as np
import sympy

from ..errors import ModelError
from ..estimation.labels import Labels
from ..likelihood.chart import Chart
from ..likelihood.frame import Frame
from ..likelihood.objective import Objective
from ..models.density import log_of_product
from ..numerics.curvature import Jet, triangle
from ..numerics.differences import differenced_jet
from ..numerics.lanes import Array, Index, Lane, choose, is_batch, stack, take
from ..symbolic.derivatives import Differentiator, jet
from ..symbolic.source import compile_values
from .priors import Prior


def _derive(chart: Chart, prior: Prior, jacobian: bool, derivatives: bool) -> Any:
    total, inputs = prior.expression(chart)
    if jacobian:
        # Every chart is triangular.
        differentiate = Differentiator()
        slopes = [differentiate(value, u) for value, u in zip(chart.parameters, chart.variables, strict=True)]
        total += sympy.Add(
            *(log_of_product(-s if s.could_extract_minus_sign() else s, set(), False) for s in slopes)
        )
    outputs = jet(total, chart.variables) if derivatives else [total]
    return compile_values(outputs, [*chart.variables, *chart.constants, *inputs])


class Surface:
    """Points are lists of lanes: ``w`` on the free axes, ``u`` in the chart.

    With no objective it is the prior alone.
    """

    def __init__(self, frame: Frame, prior: Prior, objective: Objective | None) -> None:
        self.frame, self.prior, self.objective = frame, prior, objective
        self.size, self.count = len(frame.chart.names), int(np.size(frame.centre))
        region = frame.region([])
        self._bounds = [
            [None if bound is None or not np.isfinite(bound).all() else bound for bound in bounds]
            for bounds in (region.lower, region.upper)
        ]
        self.bounded = [low is not None or high is not None for low, high in zip(*self._bounds, strict=True)]
        rows = sum(len(next(iter(term.columns.values()))) for term in frame.batch.terms)
        self.cost = (
            10_000 if objective is None else 20 + rows * (not objective.reduced) + 200 * prior.jeffreys
        )
        """The work of one point, in rows. A prior alone is worth little."""
        self._numbers = prior.numbers
        self.labels = Labels(frame)
        self.in_order = bool(self.labels.sets) and prior.treats_alike(self.labels)
        """Whether a mixture's components are kept in order, since nothing else tells them apart."""

    @cached_property
    def _values(self) -> Objective | None:
        return self.objective and self.objective.values_only(self.frame)

    def _compiled(self, jacobian: bool, derivatives: bool) -> Any:
        chart, prior = self.frame.chart, self.prior
        # Jeffreys' prior is the same rule in any coordinates, so it needs no Jacobian.
        jacobian = jacobian and not prior.jeffreys
        return chart.keep(
            ("prior", prior.key, jacobian, derivatives), lambda: _derive(chart, prior, jacobian, derivatives)
        )

    def check_sign(self, u: Sequence[Lane], index: Index) -> None:
        """Refuses a density given as text that is negative at any of these points."""
        chart, prior = self.frame.chart, self.prior
        density = chart.keep(
            ("sign", prior.key),
            lambda: compile_values([prior.text_density(chart)], [*chart.variables, *chart.constants]),
        )
        if np.any(density(*u, *take(self.frame.constants, index))[0] < -1e-12):
            raise ModelError(
                "The prior's density is negative for some values of the parameters. "
                "Correct it, or give the model bounds within which it is positive."
            )

    def stretch(self, w: Sequence[Lane], index: Index) -> tuple[list[Lane], list[Lane], list[Lane]]:
        """The chart's coordinates, their slopes in w, and the slopes of those slopes' logarithms."""
        u, slopes, bends = list(w), [1.0] * self.size, [0.0] * self.size
        for i, (low, high) in enumerate(zip(*(take(bounds, index) for bounds in self._bounds), strict=True)):
            if low is not None and high is not None:
                tail, half = 1 / (1 + np.exp(abs(w[i]))), np.tanh(w[i] / 2)
                near = choose(w[i] < 0, low + (high - low) * tail, high - (high - low) * tail)
                u[i] = choose(tail < 0.25, near, (low + high) / 2 + (high - low) / 2 * half)
                slopes[i], bends[i] = (high - low) * tail * (1 - tail), -half
            elif self.bounded[i]:
                bends[i] = 1.0 if high is None else -1.0
                slopes[i] = np.exp(bends[i] * w[i])
                u[i] = (low if high is None else high) + bends[i] * slopes[i]
        return u, slopes, bends

    def on_bound(self, w: Sequence[Lane], index: Index) -> Lane:
        """Whether a point is so near a bound that its distance from it has few digits left."""
        u, slopes, _ = self.stretch(w, index)
        return (
            sum(s < 1e-12 * abs(c) for s, c, bounded in zip(slopes, u, self.bounded, strict=True) if bounded)
            > 0
        )

    def relax(self, u: Sequence[Lane], units: Sequence[Lane], index: Index = None) -> list[Lane]:
        """The free point for one in the chart, moved within the bounds if it is not."""
        w = list(u)
        for i, (low, high) in enumerate(zip(*(take(ends, index) for ends in self._bounds), strict=True)):
            if low is not None and high is not None:
                gap = np.minimum(units[i], high - low) / 20
                inside = choose(u[i] <= low, low + gap, choose(u[i] >= high, high - gap, u[i]))
                w[i] = np.log(inside - low) - np.log(high - inside)
            elif self.bounded[i]:
                gap = u[i] - low if high is None else high - u[i]
                w[i] = np.log(choose(gap > 0, gap, units[i] / 20)) * (1 if high is None else -1)
        return w

    def parameters(self, w: Sequence[Lane], index: Index) -> Array:
        found = self.frame.chart.natural(*self.stretch(w, index)[0], *take(self.frame.constants, index))
        return stack(found[: self.size], len(w[0]))

    def _numeric(self, u: Sequence[Lane], index: Index, jacobian: bool) -> Lane:
        """The factors of the prior that have no formula."""
        natural = self.frame.chart.natural(*u, *take(self.frame.constants, index))
        if not self.prior.jeffreys:
            return self.prior.foreign_density(natural)
        from ..likelihood.information import log_jeffreys

        total = log_jeffreys(self.frame, u, index)
        return (
            total
            if jacobian
            else total - sum(np.log(abs(slope)) for slope in natural[self.size :: self.size + 1])
        )

    def in_chart(self, u: Sequence[Lane], index: Index, *, jacobian: bool) -> Array:
        """The log-density of the chart's coordinates, or without the Jacobian that of the parameters."""
        (total,) = self._compiled(jacobian, False)(*u, *take(self.frame.constants, index), *self._numbers)
        if self.prior.jeffreys or self.prior.foreign:
            total = total + self._numeric(u, index, jacobian)
        if self.in_order:
            orders = sum(lgamma(len(members) + 1) for members in self.labels.sets)
            total = np.where(self.labels.ordered(u, index), total + orders, -np.inf)
        return total + (0.0 * u[0] if self._values is None else self._values(u, index)[0])  # type: ignore[no-any-return]

    def __call__(self, w: Sequence[Lane], index: Index) -> Array:
        """The log-density at arrays of points: minus infinity where it cannot be computed."""
        u, slopes, _ = self.stretch(w, index)
        total = self.in_chart(u, index, jacobian=True)
        for slope, bounded in zip(slopes, self.bounded, strict=True):
            total = total + np.log(slope) if bounded else total
        return np.where(total < np.inf, total, -np.inf)

    def chart_jet(
        self, u: Sequence[Lane], index: Index, steps: Sequence[Lane], *, jacobian: bool
    ) -> list[Lane]:
        """``steps`` are for the factors that must be differenced."""
        total = self._compiled(jacobian, True)(*u, *take(self.frame.constants, index), *self._numbers)
        others: list[Jet] = [] if self.objective is None else [self.objective(u, index)]
        if self.prior.jeffreys or self.prior.foreign:
            others.append(self._differenced(u, index, steps, jacobian))
        zero = 0.0 * u[0]
        return [sum(entries, zero) for entries in zip(total, *others, strict=True)]

    def _differenced(self, u: Sequence[Lane], index: Index, steps: Sequence[Lane], jacobian: bool) -> Jet:
        width = int(np.size(u[0]))

        def values(points: Array) -> Array:
            owners = np.tile(np.arange(width) if index is None else index, len(points))
            flat = points.transpose(1, 0, 2).reshape(self.size, -1)
            return np.reshape(self._numeric(list(flat), owners, jacobian), (-1, width))

        table = differenced_jet(values, stack(u, width), stack(steps, width))
        return list(table if is_batch(u[0]) else table[:, 0])

    def jet(self, w: Sequence[Lane], index: Index, units: Sequence[Lane]) -> Jet:
        u, slopes, bends = self.stretch(w, index)
        size = self.size
        steps = [
            1e-3 * (np.minimum(s, unit) if b else unit)
            for s, b, unit in zip(slopes, self.bounded, take(units, index), strict=True)
        ]
        total = self.chart_jet(u, index, steps, jacobian=True)
        if not any(self.bounded):
            return total
        for at, (i, j) in enumerate(triangle(size), size + 1):
            total[at] = total[at] * slopes[i] * slopes[j]
            if i == j and self.bounded[i]:
                total[at] = total[at] + total[i + 1] * slopes[i] * bends[i] - (1 - bends[i] ** 2) / 2
        for i in range(size):
            total[0], total[i + 1] = total[0] + np.log(slopes[i]), total[i + 1] * slopes[i] + bends[i]
        return total
