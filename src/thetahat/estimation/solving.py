"""Solves a sample, or every batch of its groups."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..data.reading import look_closely
from ..data.sample import Sample
from ..errors import DataError, Error
from ..likelihood.admission import admit
from ..likelihood.batches import Batch, Planner
from ..likelihood.chart import chart_of
from ..likelihood.frame import Frame
from ..likelihood.objective import vouches_for_its_data
from ..likelihood.terms import sort_rows
from ..likelihood.ties import without_ties
from ..models.model import Model
from ..numerics.lanes import every, some
from ..numerics.threads import spread
from .diagnosis import error_kind
from .dormant import Dormant
from .estimates import Estimates, reasons_in, summarize
from .estimators import by_other_method
from .limits import with_limits
from .maximum import Solution, maximum_likelihood
from .outcomes import Outcome

T = TypeVar("T")

_FEW_BATCHES = 3
_SILENT = "No row says anything of the parameters: each range covers the whole support. Check low= and high=."


class Task(NamedTuple):
    """All that a fit is made from."""

    model: Model
    sample: Sample
    method: str
    start: Mapping[str, float] | None


def _frames(model: Model, batch: Batch) -> Callable[..., Frame]:
    return partial(Frame, model, chart_of(model), without_ties(batch, model.discrete))


def solve_batch(task: Task, batch: Batch, *, hurried: bool = False) -> Solution:
    frame_for = _frames(task.model, batch)
    if task.method != "ml":
        return by_other_method(task.method, frame_for(whole=True), task.start)
    solution = maximum_likelihood(frame_for(), task.start, hurried=hurried)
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
    return with_limits(solution)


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
    solution = solve_batch(task, Batch(survey.columns, terms, chunks=task.sample.chunks))
    estimates = summarize(solution)
    if estimates.outcome > Outcome.OUT_OF_RANGE:
        raise error_kind(int(estimates.outcome))(reasons_in(solution)[0])
    return estimates, [solution]


def _planner(task: Task) -> Planner:
    assert task.sample.groups is not None
    return Planner(*sort_rows(task.model, *admit(task.model, task.sample)), task.sample.groups.count)


def each_batch(task: Task, work: Callable[[Task, Batch], T]) -> list[T]:
    """The work on each batch of a grouped sample, unless its rows say nothing."""

    def run(make: Callable[[], Batch]) -> list[T]:
        batch = make()
        return [work(task, batch)] if any(rows.seen for rows in batch.terms) else []

    return [done for found in spread(run, _planner(task).makers()) for done in found]


def solve_groups(task: Task) -> tuple[Estimates, list[Solution], dict[int, str]]:
    """Also why each failed group failed. Many batches leave their hard groups to be solved together."""
    assert task.sample.groups is not None
    planner, whole = _planner(task), Estimates.blank(len(task.model.parameters), task.sample.groups.count)
    makers, reasons, later = planner.makers(), dict[int, str](), np.zeros(len(whole.outcome), bool)
    many = len(makers) > _FEW_BATCHES

    def work(hurried: bool, make: Callable[[], Batch]) -> Any:
        batch = make()
        assert batch.groups is not None
        if not any(rows.seen for rows in batch.terms):
            return reasons.update(dict.fromkeys(batch.groups.tolist(), _SILENT))
        solution = solve_batch(task, batch, hurried=hurried)
        for column, part in zip(whole, summarize(solution), strict=True):
            column[..., batch.groups] = part
        reasons.update({int(batch.groups[i]): text for i, text in reasons_in(solution).items()})
        later[batch.groups] = solution.verdict.outcome == Outcome.BAD_DATA
        return (
            Dormant.of(solution, lambda: _frames(task.model, make())())
            if many and task.method == "ml"
            else solution
        )

    solutions = spread(partial(work, many), makers, what="Fitting")
    if later.any():
        solutions += spread(partial(work, False), planner.makers(among=later), what="Fitting the hard groups")
    solutions, reasons = [s for s in solutions if s is not None], task.sample.faults | reasons
    failed = whole.outcome > Outcome.OUT_OF_RANGE
    for column in whole.loglik, whole.params, whole.cov:
        column[..., failed] = np.nan
    empty = "The group has no data: each of its rows is missing or has a count of 0."
    return whole, solutions, {group: reasons.get(group, empty) for group in np.flatnonzero(failed).tolist()}
