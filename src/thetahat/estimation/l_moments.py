"""L-moments (Hosking, 1990): integrals of the quantile function against shifted Legendre polynomials."""

from collections.abc import Sequence
from functools import cache
from math import comb
from typing import Any, NamedTuple

import numpy as np

from ..likelihood.chart import CENTRE, Chart
from ..models.functions import Functions
from ..numerics.lanes import Array, Index, Lane, is_batch, take
from ..symbolic.derivatives import Differentiator
from ..symbolic.elementary import LogExpit
from ..symbolic.primitive import symbol
from ..symbolic.source import compile_values
from .matching import Moments

_LOGIT = symbol("logit")
_HIGHEST = 8


def _coefficients(order: int) -> list[int]:
    degree = order - 1
    return [(-1) ** (degree - k) * comb(degree, k) * comb(degree + k, k) for k in range(order)]


class _Rule(NamedTuple):
    """A tanh-sinh rule over the probability."""

    logits: Array
    weights: Array
    heights: Array
    """Of each order's polynomial, ``(orders, nodes)``."""
    slopes: Array
    beyond: Array
    """The share of each node's weight that lies above each other node."""


@cache
def _rule(step: float) -> _Rule:
    from scipy.special import expit, sici

    places = np.arange(-round(6 / step), round(6 / step) + 1)
    logits = np.pi * np.sinh(step * places)
    weights = step * np.pi * np.cosh(step * places) * expit(logits) * expit(-logits)
    polynomials = [np.polynomial.Polynomial(_coefficients(order)) for order in range(1, _HIGHEST + 1)]
    heights, slopes = (np.array([p.deriv(k)(expit(logits)) for p in polynomials]) for k in (0, 1))
    return _Rule(logits, weights, heights, slopes, 0.5 - sici(np.pi * (places[:, None] - places))[0] / np.pi)


def _derive(chart: Chart) -> tuple[Any, ...]:
    functions, differentiate = (
        Functions(chart.structure, chart.structure.standard(chart.slots)),
        Differentiator(),
    )
    inputs = [*chart.variables, *chart.constants]
    quantile, mean = (
        functions.inverse(LogExpit(_LOGIT), LogExpit(-_LOGIT)) - CENTRE,
        functions.mean() - CENTRE,
    )
    quantiles, means = ([e, *(differentiate(e, u) for u in chart.variables)] for e in (quantile, mean))
    return compile_values(quantiles, [_LOGIT, *inputs], [_LOGIT]), compile_values(means, inputs)


class LMoments(Moments):
    highest = _HIGHEST
    lacking = "L-moments that depend on its parameters; they exist only if the mean does"

    @property
    def _nodes(self) -> _Rule:
        model = self.frame.model
        return _rule(0.01 if model.cornered or model.composite else 0.2)

    def _evaluated(self, point: Sequence[Lane], index: Index) -> tuple[list[Array], Sequence[Lane]]:
        """The quantiles less the median, ``(nodes, batch)``, and the mean; each with its gradient."""
        chart, logits = self.frame.chart, self._nodes.logits[:, None]
        quantiles, means = chart.keep("l-moments", lambda: _derive(chart))
        inputs = *point, *take(self.frame.constants, index)
        tables = []
        for table in np.broadcast_arrays(*quantiles(logits, *inputs), logits + 0.0 * point[0])[:-1]:
            table = table - table[len(table) // 2]
            # Where the mean exists, nothing that overflows in the far tails matters.
            table[~np.isfinite(table) & (np.abs(logits) > 40)] = 0.0
            tables.append(table)
        return tables, means(*inputs)

    def of_model(self, orders: Sequence[int], point: Sequence[Lane], index: Index) -> list[Sequence[Lane]]:
        (tables, mean), rule = self._evaluated(point, index), self._nodes
        weights = rule.heights[np.subtract(orders, 1)] * rule.weights
        sums = np.array([np.einsum("on,nb->ob", weights, table) for table in tables]) + 0.0 * mean[0]
        sums = sums if is_batch(point[0]) else sums[..., 0]
        return [mean if order == 1 else list(sums[:, i]) for i, order in enumerate(orders)]

    def of_sample(self, orders: Sequence[int], point: Sequence[Lane]) -> list[Lane]:
        """The unbiased ones, from the expected greatest of each number of values."""
        ordered, cumulative = self.frame.sketch.in_order()
        values, n = ordered.values - self.frame.centre, ordered.total
        ranks, share, greatest = np.round(cumulative * n), 1.0, []
        for k in range(orders[-1]):
            share = share * (ranks - k) / (n - k)
            greatest.append((np.diff(share, axis=0, prepend=0.0) * values).sum(axis=0) / (k + 1))
        return [sum(c * b for c, b in zip(_coefficients(order), greatest, strict=False)) for order in orders]

    def unit(self, order: int) -> Lane:
        return self.frame.sketch.sd

    def covariance(self, orders: Sequence[int], point: Sequence[Lane]) -> list[Lane]:
        """From each one's influence function. There is none unless the variance is finite."""
        chart, rule, quantiles = self.frame.chart, self._nodes, self._evaluated(point, None)[0][0]
        variance = chart.keep(
            "variance",
            lambda: compile_values(
                [Functions(chart.structure, chart.structure.standard(chart.slots)).var()],
                [*chart.variables, *chart.constants],
            ),
        )(*point, *self.frame.constants)[0]
        influences = []
        for k in np.subtract(orders, 1):
            rest = (rule.beyond * rule.slopes[k] * rule.weights) @ quantiles
            influence = quantiles * rule.heights[k][:, None] + rest
            influences.append((influence - rule.weights @ influence) * np.sqrt(rule.weights)[:, None])
        return [(a * b).sum(axis=0) + 0.0 * variance for a in influences for b in influences]
