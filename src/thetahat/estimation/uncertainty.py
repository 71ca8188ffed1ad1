"""Which errors and intervals a fit has. Those that need simulation are found when they are asked for."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..errors import ModelError
from ..models.model import Model
from ..nuisance.model import Marginalized
from ..numerics.lanes import Array, Lane
from ..numerics.threads import spread
from .bootstrap import USUAL, Bootstrap, Ends
from .calibration import Calibration
from .dormant import check_unchanged
from .estimates import Estimates
from .intervals import OPEN, check_request, gathered, interval_in
from .maximum import Solution
from .median_notes import median_notes
from .notes import NOMINAL, bootstrap_notes, calibration_notes, interval_notes
from .profile import End
from .profile_curve import curve_in
from .quantities import Target
from .simulated_errors import SimulatedErrors, with_covariance
from .simulation import IN_A_TAIL, MOST_WORK, QUICK_WORK, Request, Settings, TooMuchWork
from .solving import Task, solve_groups, solve_sample

_FAILED = float(End.FAILED)


class Found(NamedTuple):
    method: str
    numbers: Sequence[Lane]
    """The value, its error, the two ends, and their statuses."""
    notes: list[str]
    refusal: str | None = None
    """Why the ends were not looked for."""


class Uncertainty:
    def __init__(self, task: Task, estimates: Estimates, solutions: list[Solution] | None) -> None:
        self._task, self._estimates, self._solved = task, estimates, solutions
        model = task.model
        self._count = None if task.sample.groups is None else task.sample.groups.count
        self._median = isinstance(model, Marginalized) and model.criterion == "median"
        self._bare = model.recipe.bare if isinstance(model, Marginalized) else []

    def _solutions(self) -> list[Solution]:
        """A result that was stored is solved again when its likelihood is first needed."""
        if self._solved is None:
            with np.errstate(all="ignore"):
                self._solved = (solve_sample if self._count is None else solve_groups)(self._task)[1]
        elif self._task.sample.chunks is not None:
            check_unchanged(self._solved[0])
        return self._solved

    def limiting_distribution(self) -> Model:
        approach = next(approach for approach in self._solutions()[0].limits if approach.reached)
        return approach.model.at(**{name: approach.values[name] for name in approach.model.parameters})

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration(self._task, self._estimates, self._solutions)

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self._task, self._estimates)

    @cached_property
    def _errors(self) -> SimulatedErrors:
        return SimulatedErrors(self._task, self._estimates)

    @property
    def is_quick(self) -> bool:
        """Whether the default errors and intervals are found in about a second."""
        if self._task.method != "ml":
            return (
                not self.bootstrap.work(Settings()) * (1 if self._task.method == "moments" else 20)
                > QUICK_WORK
            )
        if not self._median or self._bare:
            return True
        intervals = (
            self._calibration.work(None, Request(0.025, "both", Settings(), np.inf))
            if self._count is None
            else 0
        )
        return max(self._errors.work, intervals) <= QUICK_WORK

    @property
    def has_quick_errors(self) -> bool:
        return self._task.method != "ml" or self.is_quick

    @cached_property
    def cov(self) -> Array:
        if not self._median:
            return self._estimates.cov
        if self._errors.work > MOST_WORK:
            return np.full(self._estimates.cov.shape, np.nan)
        with np.errstate(all="ignore"):
            return self._errors.covariance()

    @property
    def notes(self) -> list[str]:
        if not self._median:
            return []
        notes = median_notes(self._task, self._estimates, self._solutions)
        if self._errors.work > MOST_WORK:
            notes.append(
                "There is too much to simulate for standard errors. A Wald interval has nominal ones."
            )
        return notes

    def estimate(self, target: Target) -> Sequence[Lane]:
        def work(solution: Solution) -> Sequence[Lane]:
            return target.estimate(with_covariance(solution, cov) if self._median else solution)

        cov = self.cov
        return gathered(self._solutions(), self._count, work, (np.nan, np.nan, 0))[:2]

    def interval(
        self, target: Target, level: float, method: str | None, side: str, settings: Settings
    ) -> Found:
        asked, estimates = method is not None or self._median, self._estimates
        edged = self._median or estimates.edges.any()
        method = method or (
            "bootstrap" if self._task.method != "ml" else "calibrated" if edged else "profile"
        )
        check_request(level, method, side)
        slow = []
        if method in ("profile", "calibrated") and self._task.method != "ml":
            raise ModelError(
                f'A {method} interval needs a fit by maximum likelihood. Ask for "bootstrap" or "wald".'
            )
        if method != "bootstrap" and not settings.parametric:
            raise ModelError('kind= is for a bootstrap. Add method="bootstrap".')
        if method in ("calibrated", "bootstrap"):
            unasked = QUICK_WORK * (2 if self._count else 10)
            most = (
                np.inf if settings.replicates else MOST_WORK if asked or not settings.parametric else unasked
            )
            request = Request((1 - level) / (1 + (side == "both")), side, settings, most)
            found = self._simulated(target, method, request)
            if found.refusal != _too_slow(method) or most != unasked:
                return found
            slow = [f'Simulation would be slow here, so it is done only for method="{method}".']
            method = "profile" if method == "calibrated" else "wald"
        *numbers, edges, split = gathered(
            self._solutions(),
            self._count,
            lambda solution: interval_in(solution, target, float(level), method, side),
            (np.nan, np.nan, np.nan, np.nan, _FAILED, _FAILED, 0, 0),
        )
        notes = interval_notes(self._estimates, np.asarray(edges) * (method == "profile"), np.asarray(split))
        return Found(method, numbers, [NOMINAL] * self._median + slow + notes)

    def _simulated(self, target: Target, method: str, request: Request) -> Found:
        value, se = self.estimate(target)
        shape, side, count = np.shape(value), request.side, request.settings.replicates
        if count is not None and count * request.share < IN_A_TAIL / 5:
            needed = np.ceil(IN_A_TAIL / 5 / request.share)
            raise ModelError(f"At that level replicates= must be {needed:,.0f} or more, to reach the tails.")

        def refused(refusal: str | None) -> Found:
            nothing = [np.full(shape, fill)[()] for fill in (np.nan, np.nan, _FAILED, _FAILED)]
            return Found(method, [value, se, *nothing], [refusal] if refusal else [], refusal)

        if self._bare:
            return refused(
                f"With only the median of {self._bare[0]}, no coverage can be claimed: that depends on the "
                'whole prior. Give the prior, or ask for the nominal interval with method="profile".'
            )
        if target.quantity.stepped:
            return refused(None)
        if method == "bootstrap":
            if self.bootstrap.work(request.settings) > request.most:
                return refused(_too_slow(method))
            ends, statuses, notes, refusal = self._bootstrapped(target, np.ravel(value), request)
            if refusal and self._count is None:
                return refused(refusal)
        else:
            try:
                if self._calibration.work(target, request) > request.most:
                    raise TooMuchWork
                ends, statuses, lost = self._calibration.interval(target, request)
            except TooMuchWork:
                return refused(_too_slow(method))
            notes = calibration_notes(self._task, lost, ends, statuses)
        ends, statuses = ends.copy(), statuses.copy()
        if side != "both":
            sign, at = (1.0, 1) if side == "lower" else (-1.0, 0)
            ends[at], statuses[at] = gathered(
                self._solutions(), self._count, lambda s: (target.limit(s, sign), OPEN), (np.nan, _FAILED)
            )
        numbers = [value, se, *ends.reshape(2, *shape), *statuses.reshape(2, *shape)]
        return Found(method, numbers, notes)

    def _bootstrapped(
        self, target: Target, values: Array, request: Request
    ) -> tuple[Array, Array, list[str], str | None]:
        bootstrap, found = self.bootstrap, [Ends(np.nan, np.nan)] * len(values)
        if request.settings.replicates is None:
            request = request._replace(
                settings=request.settings._replace(replicates=max(USUAL, round(IN_A_TAIL / request.share)))
            )

        def work(problem: int) -> None:
            try:
                found[problem] = bootstrap.ends(problem, target, values[problem], request)
            except ModelError as error:
                found[problem] = Ends(np.nan, np.nan, refusal=str(error))

        with np.errstate(all="ignore"):
            spread(work, bootstrap.answered.tolist(), what="Bootstrapping")
        low, high, lost, extreme, refusals = zip(*found, strict=True)
        ends = np.array([low, high])
        statuses = np.where(np.isnan(ends), End.FAILED, np.where(np.isinf(ends), End.UNBOUNDED, End.OK))
        notes = bootstrap_notes(self._estimates, max(lost), np.array(extreme), np.array(refusals, object))
        return ends, statuses, notes, refusals[0]

    def profile(self, target: Target, roots: Sequence[float]) -> Sequence[Lane]:
        work = partial(curve_in, target=target, roots=roots)
        return gathered(self._solutions(), self._count, work, [np.nan] * len(roots))


def _too_slow(method: str) -> str:
    other = "wald" if method == "bootstrap" else "profile"
    return (
        f"A {method} interval would take too long to simulate, for so many rows or so high a level. "
        f'To go ahead, say how many samples with replicates=; or ask for method="{other}".'
    )
