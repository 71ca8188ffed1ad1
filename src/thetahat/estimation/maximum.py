"""Maximum likelihood for one batch: a start, a climb, a verdict, and more starts where that is needed."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..likelihood.batches import weight_of
from ..likelihood.frame import Frame
from ..likelihood.objective import SCORING, Objective
from ..likelihood.terms import EXACT
from ..nuisance.model import Marginalized
from ..nuisance.shared import objective_of
from ..numerics.curvature import Metric, diagonal
from ..numerics.lanes import (
    Array,
    Integers,
    Lane,
    choose,
    choose_all,
    every,
    is_batch,
    larger,
    smaller,
    stack,
    take,
)
from ..numerics.newton import Climb, Function, maximize, restricted
from ..numerics.region import Region
from .labels import Labels
from .outcomes import Outcome, Verdict
from .search import best_starts
from .starts import Starter
from .survey import Survey, is_rugged
from .verdict import NEARBY, QUADRATIC, VAGUE, WELL_CONDITIONED, collapsed, judge, unless_cornered

if TYPE_CHECKING:
    from .limits import Approach

_STEPS, _NONLINEAR_STEPS = 100, 1000
_STRAGGLERS = 0.04
_MOST_RIVALS, _MANY = 4, 100


class Solution(NamedTuple):
    """The estimates of a batch, in its chart's coordinates."""

    frame: Frame
    objective: Objective
    region: Region
    verdict: Verdict
    covariance: list[list[Lane]]
    """Given the coordinates that are at an end; their own entries are zero."""
    rivals: Sequence[Verdict] = ()
    """Other maxima that were found, highest first. A problem with fewer has the value -inf."""
    limits: Sequence["Approach"] = ()


class _Found(NamedTuple):
    verdict: Verdict
    covariance: list[list[Lane]] | None
    rivals: Sequence[Verdict] = ()


def maximum_likelihood(frame: Frame, start: Mapping[str, Lane] | None, *, hurried: bool = False) -> Solution:
    """If ``hurried``, a few problems that are not quickly solved are left as `Outcome.BAD_DATA`."""
    objective, starter = objective_of(frame), Starter(frame, start)
    region, size = frame.region(starter.reach), len(starter.point)
    # The Hessian is from one step before the top, and its error is that step over the root of the count.
    events = smaller(larger(weight_of(frame.batch, EXACT), 1.0), 1e6)
    tolerance = (1e-20 if objective.reduced else 1e-12) * events
    search = not start and _may_have_rivals(frame)

    if is_rugged(frame.model):
        table, owners = Survey(frame, objective, starter, region).maxima(tolerance)
        verdict, covariance, rivals = _best(table, owners, size, is_batch(frame.centre))
    else:
        first, pilot = starter.point, objective.pilot(frame)
        if start and frame.chart.nonlinear and frame.chart.inner and not frame.chart.latent:
            # Far from the top, exact curvature can fling a search to another maximum than the nearest.
            scored = maximize(Objective.of(frame, derivatives=SCORING), first, region, 1e-2, limit=_STEPS)
            first = list(choose_all(scored.converged & (scored.margin > 1e-10), scored.point, first))
        elif pilot is not None:
            rough, _, others = _climb(pilot, starter, region, first, 1e-2, search)
            if rough.outcome == Outcome.OK:
                # A few rows cannot rank maxima.
                first, search = list(rough.point), bool(others and frame.chart.latent)
        verdict, covariance, rivals = _climb(objective, starter, region, first, tolerance, search, hurried)

    if frame.model.differenced:
        verdict = unless_cornered(objective, verdict)
    for i, lost in frame.redundant.items():
        sides = [choose(lost, 2 * (j == i), side) for j, side in enumerate(verdict.sides)]
        verdict = verdict._replace(outcome=choose(lost, Outcome.FLAT, verdict.outcome), sides=sides)
    return Solution(frame, objective, region, verdict, covariance or covariance_of(verdict), rivals)


def covariance_of(verdict: Verdict) -> list[list[Lane]]:
    pinned = [side != 0 for side in verdict.sides]
    inverse = Metric(verdict.jet, len(pinned), pinned).inverse()
    return [[choose(pinned[i], 0.0, entry) for entry in row] for i, row in enumerate(inverse)]


def _may_have_rivals(frame: Frame) -> bool:
    chart = frame.chart
    free = [predictor.slot.name for predictor in chart.predictors]
    return bool(chart.nonlinear) or frame.rugged or frame.model.multimodal(free, bool(chart.inner))


def _climb(
    function: Function,
    starter: Starter,
    region: Region,
    start: Sequence[Lane],
    tolerance: Lane,
    search: bool,
    hurried: bool = False,
) -> _Found:
    """The verdict on each problem, and the covariance if it came as a by-product."""
    size, nonlinear = len(start), bool(starter.frame.chart.nonlinear)
    hurried = hurried and not (search or nonlinear or starter.frame.edges or region.corners)
    limit = _NONLINEAR_STEPS if nonlinear and not search else _STEPS
    climb = maximize(function, start, region, tolerance, limit=limit, stragglers=_STRAGGLERS * hurried)
    labels = Labels(starter.frame)
    climb, start = labels.relabelled(function, climb, start, None)
    covariance = Metric(climb.jet, size).inverse()
    clean = climb.converged & (climb.margin > WELL_CONDITIONED) & (climb.contraction < QUADRATIC)
    travel = [u - u0 for u, u0 in zip(climb.point, start, strict=True)]
    for i, unit in enumerate(starter.units):
        clean = clean if unit is None else clean & (abs(travel[i]) < NEARBY * unit)
        clean = clean & (covariance[i][i] < (VAGUE * (climb.point[i] / 5 if unit is None else unit)) ** 2)
    for flag in [
        *(region.stops(climb.point) or ()),
        *collapsed(starter.frame, climb.point, travel, None).values(),
    ]:
        clean = choose(flag, False, clean)
    verdict = Verdict(Outcome.OK, climb.value, climb.point, [0] * size, climb.jet)
    if every(clean) and not search:
        return _Found(verdict, covariance)

    if hurried and np.mean(clean) > 1 - 2 * _STRAGGLERS:
        return _Found(verdict._replace(outcome=choose(clean, Outcome.OK, Outcome.BAD_DATA)), covariance)
    if hurried:
        return _climb(function, starter, region, start, tolerance, search)

    count, examine = np.size(clean), partial(judge, function, starter, region)
    tables, owners = [stack(verdict.flat(), count)], [np.arange(count)]
    if len(unclear := np.flatnonzero(np.logical_not(clean))):
        ended = Climb.from_flat([np.atleast_1d(lane)[unclear] for lane in climb.flat()], size)
        tables[0][:, unclear] = examine(unclear, stack(start, count)[:, unclear], ended).flat()
    # Many values, each averaged over a smooth prior, leave no narrow maxima.
    model, rows = starter.frame.model, len(starter.frame.sketch.values)
    gentle = isinstance(model, Marginalized) and model.recipe.is_gentle and rows >= _MANY
    failed, sketch = tables[0][0] > Outcome.BOUNDARY, starter.frame.sketch
    lines = bool(search and model.composite and model.searches and starter.frame.chart.inner)
    # No other start can find a spread in values that are all equal.
    hopeless = (
        (sketch.low == sketch.high)
        & (tables[0][0] != Outcome.NO_START)
        & (
            size > 1
            and not nonlinear
            and len(starter.frame.batch.terms) == 1
            and not starter.frame.chart.columns
        )
    )
    # A stationary point that Newton's method closed on slowly may be an inflection.
    doubtful = (tables[0][0] == Outcome.OK) & (climb.contraction > QUADRATIC)
    for scatter, again in (False, ~failed & (search | doubtful)), (True, (failed & ~hopeless) | lines):
        if again.any():
            peak = verdict if gentle and not scatter else None
            problems = np.flatnonzero(again)
            origins, whose = best_starts(function, starter, region, problems, scatter=scatter, peak=peak)
            if len(whose):
                (close,), limit = take([tolerance], whose), _STEPS * (3 if nonlinear else 1)
                ended = maximize(
                    restricted(function, whose), list(origins), region.take(whose), close, limit=limit
                )
                ended, begun = labels.relabelled(function, ended, list(origins), whose)
                tables.append(np.array(examine(whose, np.array(begun), ended).flat()))
                owners.append(whose)
    return _best(np.hstack(tables), np.concatenate(owners), size, is_batch(clean))


def _best(table: Array, owners: Integers, size: int, batched: bool) -> _Found:
    ranked = _ranked(table, owners, size)
    best, *rivals = (Verdict.of(list(table if batched else table[:, 0]), size) for table in ranked)
    return _Found(best, None, rivals)


def _ranked(table: Array, owners: Integers, size: int) -> list[Array]:
    """For each problem the best of its searches, and then its other distinct maxima.

    The best is the highest finite supremum. Where the likelihood is unbounded, a regular maximum wins.
    """
    outcome, value = table[:2]
    reached = outcome <= Outcome.KINKED
    # Among equals the first search stands, and an answer is preferred to a diagnosis.
    first = np.arange(len(owners)) == owners
    bonus = 1e-6 * (outcome <= Outcome.BOUNDARY) + 1e-9 * first
    score = np.where(reached, value + bonus, first / 2 - np.maximum(outcome, Outcome.PINCHED))
    order = np.lexsort((-score, ~reached, owners))
    table, owners = table[:, order], owners[order]
    found = [table[:, np.flatnonzero(np.diff(owners, prepend=-1))]]
    left = (table[0] == Outcome.OK) & (found[0][0, owners] <= Outcome.BOUNDARY)
    curvature = -np.array(diagonal(list(table[2 + 2 * size :]), size))
    for _ in range(_MOST_RIVALS):
        gaps = table[2 : 2 + size] - found[-1][2 : 2 + size, owners]
        left &= (gaps * gaps * curvature).sum(axis=0) > 1e-3
        if not left.any():
            break
        whose, places = np.unique(owners[left], return_index=True)
        rival = found[0].copy()
        rival[1] = -np.inf
        rival[:, whose] = table[:, np.flatnonzero(left)[places]]
        found.append(rival)
    return found
