"""The calibrated interval of a quantity among several parameters, from the law of the likelihood ratio."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..likelihood.batches import Batch
from ..numerics.inversion import both_limits
from ..numerics.lanes import Array, Integers, Lane, choose_all, some
from .ends import interval_end, profile_point, search_function
from .estimates import Estimates
from .intervals import spanning_poles
from .maximum import Solution
from .outcomes import Outcome
from .profile import End
from .quantities import Target
from .ridge import root_at
from .simulation import Calibrated, Plan, Request, Simulator, TooMuchWork, reached
from .solving import Task, solve_batch, solve_sample
from .starts import Starter

_FURTHEST_ROOT = 24.0


def quantity_ends(
    plan: Plan, estimates: Estimates, solutions: list[Solution], target: Target, request: Request
) -> Calibrated:
    edges = np.reshape(estimates.edges, (len(plan.fitted.parameters), -1))
    (level,) = plan.over_problems(solutions, lambda solution: [_is_level(solution, target)], [0])
    level = (level > 0) & edges.any(axis=0)
    roots, lost = _roots(plan, estimates, solutions, target, request, ~level)
    for name, wanted in zip(plan.fitted.parameters, edges & level, strict=True):
        # Beyond the fitted support a quantity moves only when an end of it does, so it takes that cut-off.
        whole = request._replace(share=request.share / (1 + (request.side != "both")), side="both")
        own, _ = _roots(plan, estimates, solutions, Target(plan.fitted, f"`{name}`", None), whole, wanted)
        roots[:, wanted] = np.fmax(roots[1], np.abs(own).max(axis=0))[wanted] * [[-1], [1]]
    found = plan.over_problems(solutions, lambda s: _ends_at(s, target, roots), (np.nan, End.FAILED) * 2)
    return Calibrated(found[::2], found[1::2], lost)


def _is_level(solution: Solution, target: Target) -> Lane:
    point = solution.verdict.point
    value, *slopes = search_function(solution, target, 1.0)(point, None)[: len(point) + 1]
    return ~(np.isfinite(value) & (sum(map(np.abs, slopes)) > 0))


def _roots(
    plan: Plan,
    estimates: Estimates,
    solutions: list[Solution],
    target: Target,
    request: Request,
    wanted: Lane,
) -> tuple[Array, float]:
    """The signed root of the profile at each end, ``(2, problems)``; and the share of replicates lost."""
    params = np.reshape(estimates.params, (len(plan.fitted.parameters), -1))
    roots, wanted = np.full((2, len(wanted)), np.nan), wanted & (estimates.outcome <= Outcome.BOUNDARY)
    limits, lost = np.array([-_FURTHEST_ROOT, _FURTHEST_ROOT]), 0.0

    def law_for(problem: int) -> _RootLaw:
        own = plan.task._replace(model=plan.fitted, sample=plan.problems.sample(problem))
        solution = solutions[0] if plan.task.sample.groups is None else solve_sample(own)[1][0]
        return _RootLaw(plan.simulator(problem, request), solution, target)

    for members in plan.sets:
        members = members[wanted[members]]
        common = len(members) > 4 and _agree([law_for(problem) for problem in _unlike(members, params)])
        if len(members) and not common and plan.work(int(members[0]), request) * len(members) > request.most:
            raise TooMuchWork
        for problem in members[:1] if common else members:
            law = law_for(int(problem))
            edged = request.side == "both" and any(np.reshape(estimates.edges, params.shape)[:, problem])
            found = both_limits(law, np.zeros(1), request.share, 0.0, limits, edged=edged, side=request.side)
            roots[:, members if common else [problem]] = np.clip(found, *limits)
            lost = max(lost, law.simulator.lost)
    return roots, lost


class _RootLaw:
    """A place is a signed root of the sample's own profile. A replicate's estimate is that plus its root."""

    def __init__(self, simulator: Simulator, solution: Solution, target: Target) -> None:
        self.simulator, self._solution, self._target = simulator, solution, target
        self._roots = cache(self._simulated)

    def __call__(self, place: float) -> Array | None:
        # Where the profile ends, the law of the root is taken from as near as it can be found.
        for share in 1.0, 0.6, 0.3, 0.0:
            if (roots := self._roots(share * place + 0.0)) is not None:
                return place + roots
        return None

    def _simulated(self, place: float) -> Array | None:
        solution, frame = self._solution, self._solution.frame
        point = solution.verdict.point
        if place:
            end, point = profile_point(solution, self._target, np.sign(place), np.float64(place * place / 2))
            if end > End.BOUND:
                return None
        natural = frame.chart.natural(*point, *frame.constants)
        values = dict(zip(frame.chart.names, map(float, natural), strict=False))

        def roots(task: Task, batch: Batch) -> list[Lane]:
            found = solve_batch(task, batch)
            truth = found.region.clip(Starter(found.frame).moved(values))
            quantity = search_function(found, self._target, 1.0)
            root = root_at(found.objective, quantity, found.region, found.verdict, truth)
            return [np.where(reached(found), root, np.nan)]

        found = self.simulator.run(values, roots)
        return None if found is None else np.sort(found[0])


def _unlike(members: Integers, params: Array) -> list[int]:
    """The problems with the least and the greatest estimate of each parameter."""
    return sorted({int(members[pick(row[members])]) for row in params for pick in (np.argmin, np.argmax)})


def _agree(laws: list[_RootLaw]) -> bool:
    """Whether the root has one law for all, as it has in a location-scale family."""
    first = laws[0](0.0)
    for law in laws[1:]:
        other = law(0.0)
        if first is None or other is None or len(first) != len(other) or np.abs(first - other).mean() > 1e-3:
            return False
    return True


def _ends_at(solution: Solution, target: Target, roots: Array) -> list[Lane]:
    """Each end and its status, where the signed root of the profile has these values."""
    groups, value = solution.frame.batch.groups, target.estimate(solution)[0]
    roots = roots[:, 0] if groups is None else roots[:, groups]
    ends: dict[float, Sequence[Lane]] = {}
    for side, root in zip((-1.0, 1.0), roots, strict=True):
        ends[side] = np.where(root == 0, value, np.nan)[()], np.where(root == 0, End.BOUND, End.FAILED)[()]
        for sign in -1.0, 1.0:
            if some(wanted := sign * root > 0):
                drop = np.where(wanted, root * root / 2, 1.0)[()]
                ends[side] = choose_all(wanted, interval_end(solution, target, sign, drop, value), ends[side])
    ends, _ = spanning_poles(solution, target, ends, np.fmax(np.abs(roots).max(axis=0), 0.1) ** 2 / 2)
    return [*ends[-1.0], *ends[1.0]]
