"""Calibrated intervals: the values that a test, with its law found by simulation, does not reject.

With one parameter the test is of the estimate itself. With more it is of the signed root of the likelihood
ratio, simulated where the likelihood is highest for each value of the quantity.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..likelihood.batches import Batch
from ..likelihood.chart import chart_of
from ..nuisance.model import Marginalized
from ..numerics.inversion import Simulate, upper_limits
from ..numerics.lanes import Array, Integers, Lane, choose_all, some, stack
from .ends import interval_end, profile_point, search_function
from .estimates import Estimates
from .intervals import gathered, spanning_poles
from .maximum import Solution
from .outcomes import Outcome
from .profile import End
from .quantities import Target
from .replicates import Problems, one_row_each
from .ridge import root_at
from .simulation import Settings, Simulator, afforded, cost_of, estimates_in, reached
from .solving import Task, solve_batch, solve_groups, solve_sample
from .starts import Starter

_EVEN, _SETTLED = 4000, 500
"""From the second size on, the law of the likelihood ratio at an end of the support no longer changes."""
_FURTHEST_ROOT, _FURTHEST_LOG, _FURTHEST = 12.0, 30.0, 1e7


class Calibrated(NamedTuple):
    ends: Array
    """``(2, problems)``, and so is the `End` of each."""
    statuses: Array
    simulators: list[Simulator]


class Calibration:
    """The calibrated intervals of one fit."""

    def __init__(self, task: Task, estimates: Estimates, solutions: Callable[[], list[Solution]]) -> None:
        self._task, self._own, self._problems = (
            task,
            (estimates, solutions),
            Problems(task.model, task.sample),
        )
        model, problems = task.model, self._problems
        median = isinstance(model, Marginalized) and model.criterion == "median"
        answered = np.flatnonzero(np.atleast_1d(estimates.outcome) <= Outcome.BOUNDARY)
        on_edges = np.reshape(estimates.edges, (len(model.parameters), -1))[:, answered].any(axis=0).all()
        large = not median and on_edges and problems.plain and problems.sizes.max() > _SETTLED
        self._largest, self._direct = _SETTLED if large else np.inf, len(model.parameters) == 1 and not large
        self._fitted = model
        if isinstance(model, Marginalized) and median:
            # The median estimates of the other parameters are not consistent, so they cannot be simulated at.
            self._fitted = model.plugged_in() if self._direct else model.with_criterion("mean")
        self._sets = problems.alike(answered, self._largest)
        self._parameter = cache(self._parameter_ends)

    @property
    def work(self) -> float:
        """Simulated rows at one value of the parameters."""
        shared = self._direct or (self._problems.plain and bool(chart_of(self._fitted).edges))
        costs = [(self._cost(members), 1 if shared else len(members)) for members in self._sets]
        return float(sum(cost * self._count(cost) * times for cost, times in costs))

    def _cost(self, members: Integers) -> float:
        return float(cost_of(self._fitted, min(self._problems.sizes[members[0]], self._largest)))

    def _count(self, cost: float) -> int:
        """Where only the extreme values matter, they are spread evenly, and fewer replicates do as well."""
        model = self._task.model
        extremes = (
            len(chart_of(model).edges) == len(model.parameters) and not model.latent and self._problems.plain
        )
        return min(int(afforded(cost)), _EVEN) if extremes else int(afforded(cost))

    def _simulator(self, problem: int, settings: Settings) -> Simulator:
        count = settings.replicates or self._count(self._cost(np.array([problem])))
        design = one_row_each(self._problems.sample(problem), self._largest)
        return Simulator(self._task.model, self._fitted, design, count, settings.seed)

    @cached_property
    def _solved(self) -> tuple[Estimates, list[Solution]]:
        """The fit whose statistic is calibrated."""
        if self._fitted is self._task.model or (
            getattr(self._task.model, "method", None) == "plug-in" and self._direct
        ):
            return self._own[0], self._own[1]()
        task = self._task._replace(model=self._fitted)
        return solve_sample(task) if task.sample.groups is None else solve_groups(task)[:2]

    def _over_problems(self, work: Callable[[Solution], Sequence[Lane]], fills: Sequence[float]) -> Array:
        count = self._problems.count
        return stack(
            gathered(self._solved[1], None if self._task.sample.groups is None else count, work, fills), count
        )

    def interval(self, target: Target, level: float, side: str, settings: Settings) -> Calibrated:
        share, whole = (1 - level) / (2 if side == "both" else 1), side == "both"
        with np.errstate(all="ignore"):
            if not self._direct:
                return self._by_likelihood_ratio(target, share, side, settings)
            found = self._parameter(share, whole, settings)
            model = self._task.model
            costly = bool(model.structure.law.latent) or not model.guided
            return (
                found
                if target.quantity.parameter
                else _carried_to(target, found, model, 9 if costly else 129)
            )

    def _parameter_ends(self, share: float, whole: bool, settings: Settings) -> Calibrated:
        model, (estimates, _) = self._task.model, self._solved
        (name,), (transform,) = model.parameters, chart_of(model).transforms
        way, extent = 1 if transform.rising else -1, np.array(model.range_of(name), float)
        limits = way * transform.coordinate(extent)
        observed = way * transform.coordinate(np.ravel(estimates.params))
        anchors = observed
        if np.isinf(observed).any():
            # An estimate at a limit gives no place to start from, but the other end of its profile does.
            target = Target(self._fitted, f"`{name}`", None)
            for sign in -1.0, 1.0:
                search = partial(interval_end, target=target, sign=sign, drop=1.0, value=0.0)
                end, _ = self._over_problems(search, (np.nan, 0))
                anchors = np.where(observed == -sign * np.inf, way * transform.coordinate(end), anchors)
        ends, simulators = np.full((2, len(observed)), np.nan), []
        for members in self._sets:
            members = members[np.isfinite(anchors[members])]
            if not len(members):
                continue
            simulators.append(simulator := self._simulator(int(members[0]), settings))

            @cache
            def simulate(place: float, simulator: Simulator = simulator) -> Array | None:
                value = float(np.clip(transform.value(way * place), *extent))
                found = simulator.run({name: value}, estimates_in)
                return None if found is None else np.sort(way * transform.coordinate(found[0]))

            places = np.sort(anchors[members])
            start = float(places[len(places) // 2])
            reach = _FURTHEST_LOG
            if transform.ends[0] == -np.inf and (first := simulate(start)) is not None:
                reach = _FURTHEST * float(np.abs(first[np.isfinite(first)] - start).max(initial=1e-100))
            within = max(limits[0], places[0] - reach), min(limits[1], places[-1] + reach)
            ends[:, members] = _inverted(
                simulate, observed[members], share, whole and np.any(estimates.edges), start, within
            )
        statuses = np.where(
            np.isnan(ends), End.FAILED, np.where(np.isinf(ends) | (ends == observed), End.BOUND, End.OK)
        )
        values = np.where(
            np.isinf(ends), extent[(ends > 0).astype(int)], np.clip(transform.value(way * ends), *extent)
        )
        values = np.where(ends == observed, np.ravel(estimates.params), values)
        return Calibrated(values, np.where(np.isinf(values), End.UNBOUNDED, statuses), simulators)

    def _by_likelihood_ratio(self, target: Target, share: float, side: str, settings: Settings) -> Calibrated:
        estimates = self._solved[0]
        params = np.reshape(estimates.params, (len(self._fitted.parameters), -1))
        roots, simulators = np.full((2, params.shape[1]), np.nan), []

        def law_for(problem: int) -> Simulate:
            simulators.append(simulator := self._simulator(problem, settings))
            own = self._task._replace(model=self._fitted, sample=self._problems.sample(problem))
            solution = self._solved[1][0] if self._task.sample.groups is None else solve_sample(own)[1][0]
            return _RootLaw(simulator, solution, target)

        for members in self._sets:
            members = members[np.atleast_1d(estimates.outcome)[members] <= Outcome.BOUNDARY]
            common = len(members) > 4 and _is_pivotal(law_for, members, params)
            for problem in members[:1] if common else members:
                edged = side == "both" and np.reshape(estimates.edges, params.shape)[:, problem].any()
                limits = -_FURTHEST_ROOT * (1 + edged), _FURTHEST_ROOT * (1 + edged)
                found = _inverted(law_for(int(problem)), np.zeros(1), share, edged, 0.0, limits, side)
                roots[:, members if common else [problem]] = np.clip(found, *limits)
        found = self._over_problems(lambda s: _ends_at(s, target, roots), (np.nan, End.FAILED) * 2)
        return Calibrated(found[::2], found[1::2], simulators)


def _inverted(
    simulate: Simulate,
    observed: Array,
    share: float,
    edged: Any,
    start: float,
    limits: tuple[float, float],
    side: str = "both",
) -> Array:
    """Both ends. If the estimate is never on one side of the truth, the other end takes all the risk."""
    blocked = [False, False]
    if edged and (first := simulate(start)) is not None:
        slack = 1e-3 * (first[-len(first) // 4] - first[len(first) // 4])
        blocked = [first[-1] <= start + slack, first[0] >= start - slack]
        blocked = [False, False] if all(blocked) else blocked
    share, ends = share * (1 + any(blocked)), np.array([observed] * 2)

    def mirrored(place: float) -> Array | None:
        return None if (found := simulate(-place + 0.0)) is None else -found[::-1]

    if not blocked[0] and side != "upper":
        ends[0] = -upper_limits(mirrored, -observed, share, -start, (-limits[1], -limits[0]))
    if not blocked[1] and side != "lower":
        ends[1] = upper_limits(simulate, observed, share, start, limits)
    return ends


class _RootLaw:
    """A place is a signed root of the sample's own profile. A replicate's estimate is that plus its root."""

    def __init__(self, simulator: Simulator, solution: Solution, target: Target) -> None:
        self._simulator, self._solution, self._target = simulator, solution, target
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
            end, point = profile_point(
                solution, self._target, float(np.sign(place)), np.float64(place * place / 2)
            )
            if end > End.BOUND:
                return None
        values = dict(
            zip(frame.chart.names, map(float, frame.chart.natural(*point, *frame.constants)), strict=False)
        )

        def roots(task: Task, batch: Batch) -> list[Lane]:
            found = solve_batch(task, batch)
            truth = found.region.clip(Starter(found.frame).moved(values))
            quantity = search_function(found, self._target, 1.0)
            root = root_at(found.objective, quantity, found.region, found.verdict, truth)
            return [np.where(reached(found), root, np.nan)]

        found = self._simulator.run(values, roots)
        return None if found is None else np.sort(found[0])


def _is_pivotal(law_for: Callable[[int], Simulate], members: Integers, params: Array) -> bool:
    """Whether the root has one law for the most unlike of these problems, as in a location-scale family."""
    unlike = np.unique(members[np.r_[params[:, members].argmin(axis=1), params[:, members].argmax(axis=1)]])
    first = law_for(int(members[0]))(0.0)
    for problem in unlike:
        other = law_for(int(problem))(0.0)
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


def _carried_to(target: Target, found: Calibrated, model: Any, points: int = 129) -> Calibrated:
    """The range of a quantity over the interval of the only parameter."""
    (transform,) = chart_of(model).transforms
    low, high = transform.coordinate(found.ends)
    middle = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0.0))
    shares = np.linspace(0, 1, points)[1:-1, None]
    reach = (np.maximum(np.abs(middle), 1.0) if transform.ends[0] == -np.inf else 1.0) * np.tan(
        np.pi * (shares - 0.5)
    )
    inside = np.where(
        np.isfinite(high - low),
        low + (high - low) * shares,
        np.clip(middle + reach, np.minimum(low, high), np.maximum(low, high)),
    )
    grid = np.vstack([found.ends[:1], transform.value(inside), found.ends[1:]])
    values = np.broadcast_to(target.at(model, [grid]), grid.shape)
    steps = np.diff(values, axis=0)
    if points < 129 and ((steps > 0).any(axis=0) & (steps < 0).any(axis=0)).any():
        return _carried_to(target, found, model)
    places = np.array([np.where(np.isnan(values), np.inf, sign * values).argmin(axis=0) for sign in (1, -1)])
    each = np.arange(grid.shape[1])
    ends = values[places, each]
    statuses = np.select([values[0] == ends, values[-1] == ends], list(found.statuses), End.BOUND)
    for denominator in target.quantity.denominators:
        signs = np.broadcast_to(target.at(model, [grid], denominator), grid.shape)
        ends = np.where((signs > 0).any(axis=0) & (signs < 0).any(axis=0), [[-np.inf], [np.inf]], ends)
    failed = (found.statuses == End.FAILED).any(axis=0) | np.isnan(ends) | target.quantity.stepped
    statuses = np.where(np.isinf(ends), End.UNBOUNDED, np.minimum(statuses, End.BOUND))
    return Calibrated(
        np.where(failed, np.nan, ends), np.where(failed, End.FAILED, statuses), found.simulators
    )
