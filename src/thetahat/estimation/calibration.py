"""Calibrated intervals: the values that a test, with its law found by simulation, does not reject.

With one parameter the test is of the estimate itself. With more it is of the signed root of the likelihood
ratio, simulated where the likelihood is highest for each value of the quantity.
"""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from ..likelihood.chart import chart_of
from ..nuisance.model import Marginalized
from .by_estimate import carried_to, parameter_ends
from .by_ratio import quantity_ends
from .estimates import Estimates
from .maximum import Solution
from .outcomes import Outcome
from .quantities import Target
from .replicates import Problems
from .simulation import Calibrated, Plan, Request
from .solving import Task, solve_groups, solve_sample

_SETTLED = 500
"""From this size on, the law of the likelihood ratio of an end of the support no longer changes."""


class Calibration:
    """The calibrated intervals of one fit."""

    def __init__(self, task: Task, estimates: Estimates, solutions: Callable[[], list[Solution]]) -> None:
        self._task, self._own, self._problems = (
            task,
            (estimates, solutions),
            Problems(task.model, task.sample),
        )
        model, size = task.model, len(task.model.parameters)
        median = isinstance(model, Marginalized) and model.criterion == "median"
        self._answered = np.flatnonzero(np.atleast_1d(estimates.outcome) <= Outcome.BOUNDARY)
        on_edges = np.reshape(estimates.edges, (size, -1))[:, self._answered].any(axis=0).all()
        self._large = (
            not median and on_edges and self._problems.plain and self._problems.sizes.max() > _SETTLED
        )
        self._fitted = model
        if isinstance(model, Marginalized) and median:
            # The median estimates of the other parameters are not consistent, so they cannot be simulated at.
            self._fitted = model.with_criterion("mean") if size > 1 else model.plugged_in()
        self._plan, self._parameter = cache(self._make_plan), cache(self._parameter_ends)

    def _make_plan(self, thinned: bool) -> Plan:
        largest = _SETTLED if thinned else np.inf
        sets = self._problems.alike(self._answered, largest)
        return Plan(self._task, self._fitted, self._problems, sets, largest)

    def _plan_for(self, target: Target | None) -> Plan:
        """A quantity that mixes an end with other parameters changes its law as the sample grows."""
        model = self._task.model
        unmixed = (
            target is None or target.quantity.parameter or len(chart_of(model).edges) == len(model.parameters)
        )
        return self._plan(bool(self._large and unmixed))

    def _is_direct(self, plan: Plan) -> bool:
        return len(self._fitted.parameters) == 1 and plan.largest == np.inf

    def work(self, target: Target | None, request: Request) -> float:
        """Simulated rows at one value of the parameters, if groups share all that they are likely to."""
        plan = self._plan_for(target)
        shared = self._is_direct(plan) or (self._problems.plain and bool(chart_of(self._fitted).edges))
        return sum(
            plan.work(int(members[0]), request) * (1 if shared else len(members)) for members in plan.sets
        )

    @cached_property
    def _solved(self) -> tuple[Estimates, list[Solution]]:
        """The fit whose statistic is calibrated."""
        model = self._task.model
        if self._fitted is model or self._fitted.structure is model.structure:
            return self._own[0], self._own[1]()
        task = self._task._replace(model=self._fitted)
        return solve_sample(task) if task.sample.groups is None else solve_groups(task)[:2]

    def _parameter_ends(self, request: Request) -> Calibrated:
        return parameter_ends(self._plan(False), *self._solved, request)

    def interval(self, target: Target, request: Request) -> Calibrated:
        plan = self._plan_for(target)
        with np.errstate(all="ignore"):
            if not self._is_direct(plan):
                return quantity_ends(plan, *self._solved, target, request)
            # Either limit of the parameter may give the one that is wanted of the quantity.
            found = self._parameter(request if request.side == "both" else request._replace(side="each"))
            return found if target.quantity.parameter else carried_to(target, found, self._task.model)
