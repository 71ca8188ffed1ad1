"""The answers of a solved batch, in the model's own parameters."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from ..likelihood.batches import total_weight, weight_of
from ..likelihood.terms import ABOVE, BELOW, BETWEEN, EXACT
from ..numerics.lanes import Array, Lane, choose, choose_all, every, is_batch, some, stack
from .diagnosis import explain
from .limits import Approach
from .maximum import Solution
from .outcomes import Outcome
from .verifying import verify_at, verify_near_start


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
    edges: Any
    """Whether that limit is an end of the support meeting the data."""
    cov: Array
    limit: Any = ""
    """The name of the limiting family, if that is the answer."""
    near: Any = np.nan
    """Parameters that then give a distribution very close to it."""

    @property
    def usable(self) -> Array:
        """The parameters, or those `near` a limiting family."""
        return np.where(self.limit == "", self.params, self.near)

    @classmethod
    def blank(cls, size: int, count: int) -> "Estimates":
        """For groups that have no answer until one is written in."""
        loglik, params, cov = (np.full((*shape, count), np.nan) for shape in ((), (size,), (size, size)))
        n, events = np.zeros((2, count))
        sides, edges = np.zeros((size, count)), np.zeros((size, count), bool)
        outcome, lead = np.full(count, Outcome.BAD_DATA), np.full(count, np.inf)
        return cls(
            outcome,
            loglik,
            n,
            events,
            lead,
            params,
            sides,
            edges,
            cov,
            np.full(count, "", object),
            params.copy(),
        )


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
        for i, (j, power) in frame.chart.anchors.items():
            tied = limited & ((values[j] == 0) | (values[j] == np.inf)) & (verdict.sides[i] == 0)
            values[i] = choose(tied, np.power(values[j], float(power)), values[i])
        for approach in solution.limits:
            if some(approach.reached):
                values = list(choose_all(approach.reached, approach.ends, values))
    return values, list(found[size:])


def summarize(solution: Solution) -> Estimates:
    frame, verdict, found = solution.frame, solution.verdict, _summarized(solution)
    if not frame.model.guided or frame.model.latent:
        if every(verdict.outcome > Outcome.OUT_OF_RANGE) and not frame.model.guided:
            verify_near_start(frame, solution.objective)
        else:
            verify_at(frame, list(found.params), verdict.outcome <= Outcome.BOUNDARY)
    return found


def _summarized(solution: Solution) -> Estimates:
    frame, verdict = solution.frame, solution.verdict
    values, slopes = natural(solution)
    size, batch = len(values), frame.batch
    if is_batch(frame.centre):
        count = len(frame.centre)
        params, sides = stack(values, count), stack(verdict.sides, count)
        jacobian = stack(slopes, count).reshape(size, size, count)
        inner = stack([entry for row in solution.covariance for entry in row], count).reshape(jacobian.shape)
        cov = np.einsum("ikb,jkb->ijb", np.einsum("ijb,jkb->ikb", jacobian, inner), jacobian)
    else:
        params, sides = np.array(values), np.array(verdict.sides)
        square = np.array(slopes).reshape(size, size)
        cov = square.dot(np.array(solution.covariance)).dot(square.T)
    edges = np.zeros(sides.shape, bool)
    if not every(verdict.outcome == Outcome.OK):
        pinned = (sides != 0) | np.isinf(params) | ~(cov.diagonal().T >= 0)
        cov = np.where(pinned[:, None] | pinned[None, :], np.nan, cov)
        for (i, side), sharp in frame.edges.items():
            edges[i] |= sharp & (sides[i] == 2 * side - 1)
    n = total_weight(batch.survey)
    events = n if len(batch.terms) == 1 and batch.terms[0].kind == EXACT else weight_of(batch, EXACT, BETWEEN)
    lead = verdict.value - reduce(np.maximum, (rival.value for rival in solution.rivals), -np.inf)
    if frame.model.cornered:
        lead = choose(_is_level(solution), 0.0, lead)
    found = Estimates(verdict.outcome, verdict.value, n, events, lead, params, sides, edges, cov)
    for approach in solution.limits:
        found = _in_limit(found, approach, frame.model.parameters) if some(approach.reached) else found
    return found


def _is_level(solution: Solution) -> Lane:
    """Whether the top is a plateau, along some coordinate."""
    point, level = solution.verdict.point, np.False_
    top = solution.objective(point)[0]
    for i, row in enumerate(solution.covariance):
        moved = ([u + (j == i) * way * np.sqrt(row[i]) for j, u in enumerate(point)] for way in (-1e-4, 1e-4))
        fall = top - np.maximum(*(solution.objective(there)[0] for there in moved))
        level = level | ((row[i] > 0) & (fall < 1e-10))
    return level


def _in_limit(found: Estimates, approach: Approach, names: Sequence[str]) -> Estimates:
    """The parameters that the limiting family shares have its errors, and the others none."""
    other, cov = _summarized(approach.solution), np.full_like(found.cov, np.nan)
    places = {names.index(a): approach.model.parameters.index(b) for a, b in approach.path.renamed.items()}
    cov[np.ix_([*places], [*places])] = other.cov[np.ix_([*places.values()], [*places.values()])]
    return found._replace(
        cov=np.where(approach.reached, cov, found.cov),
        limit=choose(approach.reached, approach.path.limit.name, found.limit),
        near=np.where(approach.reached, np.broadcast_arrays(*approach.parameters(1e-6)), found.near),
    )


def reasons_in(solution: Solution) -> dict[int, str]:
    """Why each problem of a batch that has no answer has none."""
    frame, verdict = solution.frame, solution.verdict
    count, kinds = np.size(frame.centre), {rows.kind for rows in frame.batch.terms if rows.seen}
    outcome, equal = stack([verdict.outcome, frame.sketch.low == frame.sketch.high], count).astype(int)
    sides = stack(verdict.sides, count).astype(int)

    @cache
    def words(outcome: int, equal: bool, *sides: int) -> str:
        eventless = kinds in ({ABOVE}, {BELOW})
        cause = explain(outcome, frame.chart, sides, equal=equal and kinds == {EXACT}, eventless=eventless)
        return f"{cause} {frame.model.advice}".rstrip()

    return {
        i: words(outcome[i], equal[i], *sides[:, i])
        for i in np.flatnonzero((outcome > Outcome.OUT_OF_RANGE) & (outcome != Outcome.BAD_DATA)).tolist()
    }
