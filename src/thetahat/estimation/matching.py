"""Estimates that make a model's lowest moments, of one kind or another, equal to the sample's."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..errors import ModelError
from ..likelihood.frame import Frame
from ..likelihood.objective import Objective
from ..numerics.curvature import Jet
from ..numerics.lanes import Array, Index, Lane, choose, inner, is_batch, stack, take
from ..numerics.newton import maximize, restricted
from ..numerics.region import Region
from .maximum import Solution, maximum_likelihood
from .outcomes import Outcome, Verdict
from .search import best_starts, trial_points
from .starts import Starter
from .verdict import QUADRATIC

_MATCHED = 1e-14


class Moments:
    """One kind of moment, for a batch. That of order 1 is the mean less the frame's centre."""

    highest: int
    lacking: str
    """Why a model may have too few of them."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    def of_model(self, orders: Sequence[int], point: Sequence[Lane], index: Index) -> list[Sequence[Lane]]:
        """Each moment, and then its gradient."""
        raise NotImplementedError

    def of_sample(self, orders: Sequence[int], point: Sequence[Lane]) -> list[Lane]:
        raise NotImplementedError

    def covariance(self, orders: Sequence[int], point: Sequence[Lane]) -> list[Lane]:
        """Of the sample's moments under the model, by rows, for a sample of one."""
        raise NotImplementedError

    def unit(self, order: int) -> Lane:
        raise NotImplementedError


def _orders(moments: Moments, starter: Starter, first: Sequence[Lane]) -> list[int]:
    """The lowest orders that each add something, at any one of some trial points."""
    frame, some = starter.frame, np.arange(min(np.size(starter.frame.centre), 4))
    # The start may have no moments where other points do.
    others = trial_points(starter, some, scatter=True)[:, -12:]
    trial = np.hstack([stack(take(first, some), len(some)), others.reshape(len(first), -1)])
    owners = np.tile(some, trial.shape[1] // len(some))
    known = zip(take(starter.units, owners), trial, strict=True)
    units = stack([np.where(u == 0, 1.0, abs(u)) if unit is None else unit for unit, u in known], len(owners))
    orders: list[int] = []
    rows: list[Array] = []
    for order in range(1, moments.highest + 1):
        found = stack(moments.of_model([order], list(trial), owners)[0], len(owners))
        if not (exists := np.isfinite(found).all(axis=0)).any():
            break
        size = np.maximum(take([moments.unit(order)], owners)[0], abs(found[0]) * (order > 1))
        row = np.where(exists, found[1:] * units / size, 0.0)
        if np.linalg.svd(np.array([*rows, row]).transpose(2, 0, 1), compute_uv=False)[:, -1].max() > 1e-9:
            orders, rows = [*orders, order], [*rows, row]
        if len(orders) == len(first):
            return orders
    raise ModelError(f'{frame.model} has too few {moments.lacking}. Use method="ml".')


def matched(moments: Moments, start: Mapping[str, float] | None) -> Solution:
    frame = moments.frame
    chart, starter = frame.chart, Starter(frame, start)
    size, count, batched = len(starter.point), np.size(frame.centre), is_batch(frame.centre)
    first: Sequence[Lane] = starter.point
    if (chart.nonlinear or (frame.model.composite and frame.model.searches)) and not start:
        first = maximum_likelihood(frame, None).verdict.point
    orders = _orders(moments, starter, first)
    targets, scales = moments.of_sample(orders, first), [moments.unit(order) for order in orders]

    def closeness(point: Sequence[Lane], index: Index) -> Jet:
        """Minus half the squared misfit, with the Hessian that makes Newton's step solve the equations."""
        rows = zip(
            moments.of_model(orders, point, index), take(targets, index), take(scales, index), strict=True
        )
        misfits = [[d / scale + 0.0 * point[0] for d in (row[0] - aim, *row[1:])] for row, aim, scale in rows]
        misfit, *slopes = zip(*misfits, strict=True)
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
        [choose(usable, entry, np.nan) for entry in row] for row in _covariance(moments, point, orders)
    ]
    return Solution(frame, objective, region, Verdict(outcome, value, point, sides, ()), covariance)


def covariance_at(moments: Moments, starter: Starter, point: Sequence[Lane]) -> list[list[Lane]]:
    """That of the estimates in the chart's coordinates, if the truth is at this point."""
    return _covariance(moments, point, _orders(moments, starter, point))


def _covariance(moments: Moments, point: Sequence[Lane], orders: list[int]) -> list[list[Lane]]:
    """Each moment is divided by its unit, so that units do not upset the inverse."""
    frame, size = moments.frame, len(point)
    count = np.size(frame.centre)
    scales = stack([moments.unit(order) for order in orders], count).T
    rows = [stack(row[1:], count) for row in moments.of_model(orders, point, None)]
    slopes = np.array(rows).transpose(2, 0, 1) / scales[:, :, None]
    spread = (stack(moments.covariance(orders, point), count) / frame.sketch.total).T.reshape(
        count, size, size
    )
    spread = spread / scales[:, :, None] / scales[:, None, :]
    solvable = np.isfinite(slopes).all(axis=(1, 2)) & (np.linalg.slogdet(np.nan_to_num(slopes))[0] != 0)
    inverse = np.linalg.inv(np.where(solvable[:, None, None], slopes, np.eye(len(point))))
    covariance = np.where(solvable[:, None, None], inverse @ spread @ inverse.transpose(0, 2, 1), np.nan)
    return [list(row) for row in (covariance.transpose(1, 2, 0) if is_batch(frame.centre) else covariance[0])]
