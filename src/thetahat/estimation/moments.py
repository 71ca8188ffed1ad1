"""The method of moments for one batch: the lowest moments that tell the parameters apart are matched."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..errors import ModelError
from ..likelihood.batches import total_weight
from ..likelihood.chart import Chart
from ..likelihood.frame import Frame
from ..likelihood.objective import Objective
from ..models.functions import Functions
from ..numerics.curvature import Jet
from ..numerics.lanes import Array, Index, Lane, choose, inner, is_batch, stack, take
from ..numerics.newton import maximize, restricted
from ..numerics.region import Region
from ..numerics.tabulation import tabulated
from ..symbolic.derivatives import Differentiator
from ..symbolic.source import compile_values
from .maximum import Solution, maximum_likelihood
from .outcomes import Outcome, Verdict
from .search import best_starts
from .starts import Starter
from .verdict import QUADRATIC

_HIGHEST_ORDER = 8
_MATCHED = 1e-14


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


def _orders(starter: Starter, points: list[Sequence[Lane]]) -> list[int]:
    """The lowest orders that each add something, at any one of some trial points."""
    frame, size = starter.frame, len(starter.point)
    count = np.size(frame.centre)
    some = np.arange(min(count, 4))
    owners = np.tile(some, len(points))
    trial = np.concatenate([stack(take(point, some), len(some)) for point in points], axis=1)
    known = zip(take(starter.units, owners), trial, strict=True)
    units = stack([np.where(u == 0, 1.0, abs(u)) if unit is None else unit for unit, u in known], len(owners))
    (sd,) = take([frame.sketch.sd], owners)
    orders: list[int] = []
    rows: list[Array] = []
    for order in range(1, _HIGHEST_ORDER + 1):
        found = stack(_moment(frame.chart, order)(*trial, *take(frame.constants, owners)), len(owners))
        exists = np.isfinite(found).all(axis=0)
        if not exists.any():
            break
        row = np.where(exists, found[1:] * units / np.maximum(sd**order, abs(found[0]) * (order > 1)), 0.0)
        matrices = np.array([*rows, row]).transpose(2, 0, 1)
        if np.linalg.svd(matrices, compute_uv=False)[:, -1].max() > 1e-9:
            orders, rows = [*orders, order], [*rows, row]
        if len(orders) == size:
            return orders
    raise ModelError(
        f"{frame.model} has too few finite moments that depend on its parameters for the method of moments. "
        'Use method="ml".'
    )


def method_of_moments(frame: Frame, start: Mapping[str, float] | None) -> Solution:
    chart, sketch, starter = frame.chart, frame.sketch, Starter(frame, start)
    size, count, batched = len(starter.point), np.size(frame.centre), is_batch(frame.centre)
    first: Sequence[Lane] = starter.point
    if chart.nonlinear and not start:
        first = maximum_likelihood(frame, None).verdict.point
    orders = _orders(starter, [first, *starter.alternatives()[:2]])
    moments = [_moment(chart, order) for order in orders]
    # A mean that no parameter moves is known, and deviations are taken from it.
    mean = sketch.average(sketch.values - frame.centre)
    about = mean if 1 in orders else _moment(chart, 1)(*first, *frame.constants)[0]
    deviations = sketch.values - frame.centre - about
    targets = [mean if order == 1 else sketch.average(deviations**order) for order in orders]
    sd = sketch.spread(np.sqrt(sketch.average(deviations**2)))
    scales = [sd**order for order in orders]

    def misfits(point: Sequence[Lane], index: Index) -> list[list[Lane]]:
        """For each moment, its misfit and that misfit's gradient."""
        constants, zero = take(frame.constants, index), 0.0 * point[0]
        rows = [moment(*point, *constants) for moment in moments]
        pairs = zip(rows, take(targets, index), take(scales, index), strict=True)
        return [
            [(row[0] - target) / scale + zero, *(d / scale + zero for d in row[1:])]
            for row, target, scale in pairs
        ]

    def closeness(point: Sequence[Lane], index: Index) -> Jet:
        """Minus half the squared misfit, with the Hessian that makes Newton's step solve the equations."""
        misfit, *slopes = zip(*misfits(point, index), strict=True)
        hessian = [-inner(a, b) for i, a in enumerate(slopes) for b in slopes[: i + 1]]
        return [-inner(misfit, misfit) / 2, *(-inner(misfit, slope) for slope in slopes), *hessian]

    # Bounds do not hold the equations: a solution beyond them is reported as such.
    free = Region([None] * size, [None] * size, starter.reach)
    climb = maximize(closeness, first, free, 1e-22)
    table = stack([climb.jet[0], climb.contraction, *climb.point, *climb.step], count)
    if len(unsolved := np.flatnonzero(~(table[0] > -_MATCHED))):
        origins, owners = best_starts(closeness, starter, free, unsolved, scatter=True)
        if len(owners):
            more = maximize(restricted(closeness, owners), list(origins), free.take(owners), 1e-22)
            solved = np.flatnonzero(more.jet[0] > -_MATCHED)[::-1]
            table[:, owners[solved]] = np.array([more.jet[0], more.contraction, *more.point, *more.step])[
                :, solved
            ]
    misfit, contraction, *rest = table if batched else table[:, 0]
    point, step = rest[:size], rest[size:]

    region, objective = frame.region(starter.reach), Objective.of(frame)
    outcome: Lane = choose(misfit > -_MATCHED, Outcome.OK, Outcome.NO_SOLUTION)
    sides = []
    for i, reach in enumerate(starter.reach):
        # Equations that are met only in a limit, as by a rate of zero.
        drifting = (contraction > QUADRATIC) & (abs(step[i]) > (np.inf if reach is None else reach / 20))
        closed = any(slot.closed for slot in chart.homes[i])
        outcome = choose(
            drifting & (outcome == Outcome.OK), Outcome.BOUNDARY if closed else Outcome.NO_SOLUTION, outcome
        )
        sides.append(choose(drifting, np.sign(step[i]), 0.0))
    value = objective(point, None)[0]
    beyond = sum(u != inside for u, inside in zip(point, region.clip(point), strict=True)) > 0
    value = choose(beyond | (value != value), -np.inf, value)
    outcome = choose((value == -np.inf) & (outcome == Outcome.OK), Outcome.OUT_OF_RANGE, outcome)

    # Beyond its bounds the model is no distribution, and has no moments to give an error.
    usable = np.logical_not(beyond) | bool(chart.edges)
    covariance = [
        [choose(usable, entry, np.nan) for entry in row] for row in _covariance(frame, point, orders, sd)
    ]
    return Solution(frame, objective, region, Verdict(outcome, value, point, sides, ()), covariance)


def covariance_at(starter: Starter, point: Sequence[Lane]) -> list[list[Lane]]:
    """That of the estimates in the chart's coordinates, if the truth is at this point."""
    orders = _orders(starter, [point, *starter.alternatives()[:2]])
    return _covariance(starter.frame, point, orders, starter.frame.sketch.sd)


def _covariance(frame: Frame, point: Sequence[Lane], orders: list[int], sd: Lane) -> list[list[Lane]]:
    """Each moment is divided by its power of ``sd``, so that units do not upset the inverse."""
    count, scales = np.size(frame.centre), [sd**order for order in orders]
    rows = (_moment(frame.chart, order)(*point, *frame.constants)[1:] for order in orders)
    slopes = np.array([stack(row, count) / scale for row, scale in zip(rows, scales, strict=True)]).transpose(
        2, 0, 1
    )
    spread = _moment_covariance(frame, point, orders) / np.einsum("ib,jb->bij", *[stack(scales, count)] * 2)
    solvable = np.isfinite(slopes).all(axis=(1, 2)) & (np.linalg.slogdet(np.nan_to_num(slopes))[0] != 0)
    inverse = np.linalg.inv(np.where(solvable[:, None, None], slopes, np.eye(len(point))))
    covariance = np.where(solvable[:, None, None], inverse @ spread @ inverse.transpose(0, 2, 1), np.nan)
    return [list(row) for row in (covariance.transpose(1, 2, 0) if is_batch(frame.centre) else covariance[0])]


def _moment_covariance(frame: Frame, point: Sequence[Lane], orders: list[int]) -> Array:
    """Of the sample moments under the fitted model, ``(batch, p, p)``, by the delta method."""
    count = np.size(frame.centre)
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

    entries = stack([entry(j, k) / total_weight(frame.batch.survey) for j in orders for k in orders], count)
    return entries.T.reshape(count, len(orders), len(orders))
