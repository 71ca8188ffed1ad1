"""Maximum likelihood for one batch: a start, a climb, a verdict, and more starts where that is needed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..likelihood.batches import weight_of
from ..likelihood.frame import Frame
from ..likelihood.objective import Objective
from ..likelihood.terms import EXACT
from ..numerics.curvature import Metric
from ..numerics.lanes import (
    Array,
    Integers,
    Lane,
    choose,
    every,
    is_batch,
    larger,
    smaller,
    stack,
    take,
    within,
)
from ..numerics.newton import Climb, Function, maximize
from ..numerics.region import Region
from .search import best_starts
from .starts import Starter
from .verdict import QUADRATIC, VAGUE, WELL_CONDITIONED, Outcome, Verdict, collapsed, judge


class Solution(NamedTuple):
    """The estimates of a batch, in its chart's coordinates."""

    frame: Frame
    objective: Objective
    region: Region
    verdict: Verdict
    covariance: list[list[Lane]]
    """Given the coordinates that are at an end; their own entries are zero."""


def maximum_likelihood(frame: Frame, start: Mapping[str, float] | None) -> Solution:
    objective, starter = Objective.of(frame), Starter(frame, start)
    region, size = frame.region(starter.reach), len(starter.point)
    # The Hessian is from one step before the top, and its error is that step over the root of the count.
    events = smaller(larger(weight_of(frame.batch, EXACT), 1.0), 1e6)
    tolerance = (1e-20 if objective.reduced else 1e-12) * events
    rivals = not start and _may_have_rivals(frame)

    first, pilot = starter.point, objective.pilot(frame)
    if pilot is not None:
        rough = _climb(pilot, starter, region, first, 1e-2, rivals)[0]
        if rough.outcome <= Outcome.BOUNDARY:
            first, rivals = list(rough.point), False
    verdict, covariance = _climb(objective, starter, region, first, tolerance, rivals)

    for i, lost in frame.redundant.items():
        sides = [choose(lost, 2 * (j == i), side) for j, side in enumerate(verdict.sides)]
        verdict = verdict._replace(outcome=choose(lost, Outcome.FLAT, verdict.outcome), sides=sides)
    if covariance is None:
        pinned = [side != 0 for side in verdict.sides]
        inverse = Metric(verdict.jet, size, pinned).inverse()
        covariance = [[choose(pinned[i], 0.0, entry) for entry in row] for i, row in enumerate(inverse)]
    return Solution(frame, objective, region, verdict, covariance)


def _may_have_rivals(frame: Frame) -> bool:
    chart = frame.chart
    free = [predictor.slot.name for predictor in chart.predictors]
    return bool(chart.nonlinear) or frame.model.multimodal(free, bool(chart.inner))


def _climb(
    function: Function, starter: Starter, region: Region, start: Sequence[Lane], tolerance: Lane, rivals: bool
) -> tuple[Verdict, list[list[Lane]] | None]:
    """The verdict on each problem, and the covariance if it came as a by-product."""
    size = len(start)
    climb = maximize(function, start, region, tolerance)
    covariance = Metric(climb.jet, size).inverse()
    clean = climb.converged & (climb.margin > WELL_CONDITIONED) & (climb.contraction < QUADRATIC)
    for i, unit in enumerate(starter.units):
        clean = clean & (covariance[i][i] < (VAGUE * (climb.point[i] if unit is None else unit)) ** 2)
    travel = [u - u0 for u, u0 in zip(climb.point, start, strict=True)]
    for flag in [
        *(region.stops(climb.point) or ()),
        *collapsed(starter.frame, climb.point, travel, None).values(),
    ]:
        clean = choose(flag, False, clean)
    verdict = Verdict(Outcome.OK, climb.value, climb.point, [0] * size, climb.jet)
    if every(clean) and not rivals:
        return verdict, covariance

    count = np.size(clean)
    table = stack(_flat(verdict), count)

    def examined(problems: Integers, origin: Array, ended: Climb) -> Array:
        return stack(_flat(judge(function, starter, region, problems, origin, ended)), len(problems))

    if len(unclear := np.flatnonzero(np.logical_not(clean))):
        lanes = [np.atleast_1d(lane)[unclear] for lane in climb.flat()]
        table[:, unclear] = examined(unclear, stack(start, count)[:, unclear], Climb.from_flat(lanes, size))
    failed = table[0] > Outcome.BOUNDARY
    for scatter, again in (False, ~failed & rivals), (True, failed):
        if not again.any():
            continue
        origins, owners = best_starts(function, starter, region, np.flatnonzero(again), scatter=scatter)
        if len(owners):
            ended = maximize(
                lambda point, index, owners=owners: function(point, within(owners, index)),  # type: ignore[misc]
                list(origins),
                region.take(owners),
                take([tolerance], owners)[0],
            )
            table = _best(table, examined(owners, origins, ended), owners)
    rows: Sequence[Lane] = list(table if is_batch(clean) else table[:, 0])
    return Verdict(
        rows[0], rows[1], rows[2 : 2 + size], rows[2 + size : 2 + 2 * size], rows[2 + 2 * size :]
    ), None


def _flat(verdict: Verdict) -> list[Lane]:
    return [verdict.outcome, verdict.value, *verdict.point, *verdict.sides, *verdict.jet]


def _best(table: Array, others: Array, owners: Integers) -> Array:
    """Each problem's highest finite supremum. Where the likelihood is unbounded, a regular maximum wins."""
    table, owners = np.hstack([table, others]), np.concatenate([np.arange(table.shape[1]), owners])
    outcome, value = table[:2]
    reached = outcome <= Outcome.RIDGE
    # Among equals the first search stands, and an answer is preferred to a diagnosis.
    bonus = 1e-6 * (outcome <= Outcome.BOUNDARY) + 1e-9 * (np.arange(len(owners)) == owners)
    score = np.where(reached, value + bonus, -np.maximum(outcome, Outcome.WALLED - 1))
    order = np.lexsort((-score, ~reached, owners))
    return table[:, order[np.flatnonzero(np.diff(owners[order], prepend=-1))]]
