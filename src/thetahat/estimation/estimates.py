"""Solves every batch of a sample, and gathers the answers in the model's own parameters."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..data.reading import look_closely
from ..data.sample import Sample
from ..errors import DataError, Error
from ..likelihood.admission import admit
from ..likelihood.batches import Batch, plan_batches, total_weight, weight_of
from ..likelihood.chart import chart_of
from ..likelihood.frame import Frame
from ..likelihood.objective import vouches_for_its_data
from ..likelihood.terms import ABOVE, BELOW, BETWEEN, EXACT, sort_rows
from ..likelihood.ties import without_ties
from ..models.model import Model
from ..numerics.lanes import Array, Lane, choose, every, finite, is_batch, some, stack
from ..numerics.threads import spread
from .diagnosis import error_kind, explain
from .maximum import Solution, maximum_likelihood
from .outcomes import Outcome
from .starts import Starter

_SILENT = "No row says anything of the parameters: each range covers the whole support. Check low= and high=."


class Task(NamedTuple):
    """All that a fit is made from."""

    model: Model
    sample: Sample
    method: str
    start: Mapping[str, float] | None


class Estimates(NamedTuple):
    """For one sample. With groups, each gains a last axis over them."""

    outcome: Any
    loglik: Any
    n: Any
    events: Any
    """The observations that are not censored on one side."""
    lead: Any
    """How far the log-likelihood is above that of the next maximum found."""
    params: Array
    sides: Array
    """Not zero for a parameter that is at a limit."""
    edges: Array
    """Whether that limit is an end of the support meeting the data."""
    cov: Array


def _solve(task: Task, batch: Batch) -> Solution:
    model = task.model
    frame_for = partial(Frame, model, chart_of(model), without_ties(batch, model.discrete))
    if task.method == "moments":
        from .moments import method_of_moments

        return method_of_moments(frame_for(whole=True), task.start)
    solution = maximum_likelihood(frame_for(), task.start)
    if solution.frame.thinned and solution.verdict.outcome > Outcome.BOUNDARY:
        # The rows that were passed over in making a start may be the ones that matter.
        solution = maximum_likelihood(frame_for(whole=True), task.start)
    if solution.frame.chart.straightened and some(ridge := solution.verdict.outcome == Outcome.RIDGE):
        # It may be one coefficient alone that is infinite, as for an arm with no events.
        second = maximum_likelihood(frame_for(as_written=ridge), task.start)
        if some(limited := ridge & (second.verdict.outcome == Outcome.BOUNDARY)):
            solution = (
                second
                if every(limited == ridge)
                else maximum_likelihood(frame_for(as_written=limited), task.start)
            )
    return solution


def natural(solution: Solution) -> tuple[list[Lane], list[Lane]]:
    """The parameters, exactly at their limits where they reach one, and their Jacobian by rows."""
    frame, verdict = solution.frame, solution.verdict
    size = len(verdict.point)
    found = frame.chart.natural(*verdict.point, *frame.constants)
    values = list(found[:size])
    if not every(verdict.outcome == Outcome.OK):
        limited = verdict.outcome == Outcome.BOUNDARY
        for i, (side, ends) in enumerate(zip(verdict.sides, frame.ends, strict=True)):
            values[i] = choose(limited & (side != 0), choose(side > 0, ends[1], ends[0]), values[i])
    return values, list(found[size:])


def _summarize(solution: Solution) -> Estimates:
    frame, verdict = solution.frame, solution.verdict
    values, slopes = natural(solution)
    size, batch = len(values), frame.batch
    if is_batch(frame.centre):
        count = len(frame.centre)
        params, sides = stack(values, count), stack(verdict.sides, count)
        jacobian = stack(slopes, count).T.reshape(count, size, size)
        inner = stack([entry for row in solution.covariance for entry in row], count).T.reshape(
            count, size, size
        )
        cov = (jacobian @ inner @ jacobian.transpose(0, 2, 1)).transpose(1, 2, 0)
    else:
        params, sides, square = (
            np.array(values),
            np.array(verdict.sides),
            np.array(slopes).reshape(size, size),
        )
        cov = square.dot(np.array(solution.covariance)).dot(square.T)
    edges = np.zeros(sides.shape, bool)
    if not every(verdict.outcome == Outcome.OK):
        pinned = (sides != 0) | ~(cov.diagonal().T >= 0)
        cov = np.where(pinned[:, None] | pinned[None, :], np.nan, cov)
        for (i, side), sharp in frame.edges.items():
            edges[i] |= sharp & (sides[i] == 2 * side - 1)
    if not frame.model.guided:
        _verify(solution, values)
    n = total_weight(batch.survey)
    events = n if len(batch.terms) == 1 and batch.terms[0].kind == EXACT else weight_of(batch, EXACT, BETWEEN)
    lead = verdict.value - solution.rivals[0].value if solution.rivals else np.inf
    return Estimates(verdict.outcome, verdict.value, n, events, lead, params, sides, edges, cov)


def _verify(solution: Solution, values: list[Lane]) -> None:
    """Check a user's density at the estimates or, if there are none, near the start: it may be why."""
    frame, outcome = solution.frame, solution.verdict.outcome
    model = frame.model
    known = dict(zip([*model.fixed, *model.covariates], frame.known, strict=True))
    known |= {name: known[name][0] for name in model.covariates}
    trials = [(values, outcome <= Outcome.BOUNDARY)]
    if every(outcome > Outcome.OUT_OF_RANGE):
        start = Starter(frame).point
        points = [solution.region.clip([u * stretch for u in start]) for stretch in (1.0, 1.3)]
        trials = [
            (list(frame.chart.natural(*u, *frame.constants)), finite(solution.objective(u)[0]))
            for u in points
        ]
    for point, usable in trials:
        model.verify(
            known
            | {name: choose(usable, v, np.nan) for name, v in zip(model.parameters, point, strict=False)}
        )


def _reasons(solution: Solution) -> dict[int, str]:
    """Why each problem of a batch that has no answer has none."""
    frame, verdict = solution.frame, solution.verdict
    count, kinds = np.size(frame.centre), {rows.kind for rows in frame.batch.terms if rows.seen}
    outcome, equal = stack([verdict.outcome, frame.sketch.low == frame.sketch.high], count).astype(int)
    sides = stack(verdict.sides, count).astype(int)

    @cache
    def words(outcome: int, equal: bool, *sides: int) -> str:
        return explain(
            outcome,
            frame.chart,
            sides,
            equal=equal and kinds == {EXACT},
            eventless=kinds in ({ABOVE}, {BELOW}),
        )

    return {
        i: words(outcome[i], equal[i], *sides[:, i])
        for i in np.flatnonzero(outcome > Outcome.OUT_OF_RANGE).tolist()
    }


def solve_sample(task: Task) -> tuple[Estimates, list[Solution]]:
    if task.sample.glimpsed and task.method == "ml" and vouches_for_its_data(task.model):
        # Checking would take as long as fitting. A bad value makes the fit fail, and is then looked for.
        with suppress(Error):
            found = _solve_sample(task)
            if all(1e-280 < variance < 1e280 for variance in found[0].cov.diagonal()):
                return found
    look_closely(task.sample)
    return _solve_sample(task)


def _solve_sample(task: Task) -> tuple[Estimates, list[Solution]]:
    survey, terms = sort_rows(task.model, *admit(task.model, task.sample))
    if not any(rows.seen for rows in terms):
        raise DataError(_SILENT)
    solution = _solve(task, Batch(survey.columns, terms))
    estimates = _summarize(solution)
    if estimates.outcome > Outcome.OUT_OF_RANGE:
        raise error_kind(int(estimates.outcome))(_reasons(solution)[0])
    return estimates, [solution]


def solve_groups(task: Task) -> tuple[Estimates, list[Solution], dict[int, str]]:
    """Also why each failed group failed."""
    sample, size = task.sample, len(task.model.parameters)
    assert sample.groups is not None
    count = sample.groups.count
    survey, terms = sort_rows(task.model, *admit(task.model, sample))
    shapes = (), (size,), (size, size)
    loglik, params, cov = (np.full((*shape, count), np.nan) for shape in shapes)
    n, events, sides, edges = (
        np.zeros(count),
        np.zeros(count),
        np.zeros((size, count)),
        np.zeros((size, count), bool),
    )
    whole = Estimates(
        np.full(count, Outcome.BAD_DATA), loglik, n, events, np.full(count, np.inf), params, sides, edges, cov
    )
    reasons = dict(sample.faults)

    def work(make: Callable[[], Batch]) -> Solution | None:
        batch = make()
        assert batch.groups is not None
        if not any(rows.seen for rows in batch.terms):
            reasons.update(dict.fromkeys(batch.groups.tolist(), _SILENT))
            return None
        solution = _solve(task, batch)
        for column, part in zip(whole, _summarize(solution), strict=True):
            column[..., batch.groups] = part
        reasons.update({int(batch.groups[i]): text for i, text in _reasons(solution).items()})
        return solution

    solutions = spread(work, plan_batches(survey, terms, count))
    failed = whole.outcome > Outcome.OUT_OF_RANGE
    for column in loglik, params, cov:
        column[..., failed] = np.nan
    empty = "The group has no data: each of its rows is missing or has a count of 0."
    reasons = {group: reasons.get(group, empty) for group in np.flatnonzero(failed).tolist()}
    return whole, [solution for solution in solutions if solution is not None], reasons
