"""Which errors and intervals a fit has. Those that need simulation are found when they are asked for."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import ModelError
from ..nuisance.model import Marginalized
from ..numerics.lanes import Array, Lane
from .calibration import Calibration
from .estimates import Estimates
from .intervals import OPEN, check_request, gathered, interval_in
from .maximum import Solution
from .median_notes import median_notes
from .notes import NOMINAL, calibration_notes, interval_notes
from .profile import End
from .quantities import Target
from .simulated_errors import SimulatedErrors, with_covariance
from .simulation import MOST_WORK, QUICK_WORK, Settings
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
        return self._solved

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration(self._task, self._estimates, self._solutions)

    @cached_property
    def _errors(self) -> SimulatedErrors:
        return SimulatedErrors(self._task, self._estimates)

    @property
    def is_quick(self) -> bool:
        """Whether the default errors and intervals are found in about a second."""
        return (
            not self._median
            or max(self._errors.work, self._calibration.work * (self._count is None)) <= QUICK_WORK
        )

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

    def _default(self) -> str:
        if self._task.method != "ml":
            return "wald"
        edged = (
            self._estimates.edges.any() and self._calibration.work <= 10 * QUICK_WORK
            if not self._median
            else True
        )
        return "calibrated" if edged else "profile"

    def interval(
        self, target: Target, level: float, method: str | None, side: str, settings: Settings
    ) -> Found:
        method = method or self._default()
        check_request(level, method, side)
        if method != "wald" and self._task.method != "ml":
            raise ModelError(
                f"A {method} interval needs a fit by maximum likelihood. Ask for a Wald interval."
            )
        if method == "calibrated":
            return self._calibrated(target, float(level), side, settings)
        *numbers, edges, split = gathered(
            self._solutions(),
            self._count,
            lambda solution: interval_in(solution, target, float(level), method, side),
            (np.nan, np.nan, np.nan, np.nan, _FAILED, _FAILED, 0, 0),
        )
        notes = interval_notes(self._estimates, np.asarray(edges) * (method == "profile"), np.asarray(split))
        return Found(method, numbers, [NOMINAL] * self._median + notes)

    def _refusal(self, settings: Settings) -> str | None:
        if self._bare:
            return (
                f"With only the median of {self._bare[0]}, no coverage can be claimed: that depends on the "
                'whole prior. Give the prior, or ask for the nominal interval with method="profile".'
            )
        if settings.replicates is None and self._calibration.work > MOST_WORK:
            return (
                f"A calibrated interval would simulate more than {MOST_WORK:,.0f} rows at each step. Say how "
                'many samples to simulate with replicates=, or ask for method="profile".'
            )
        return None

    def _calibrated(self, target: Target, level: float, side: str, settings: Settings) -> Found:
        value, se = self.estimate(target)
        if (refusal := self._refusal(settings)) is not None or target.quantity.stepped:
            nothing = np.nan * value
            return Found(
                "calibrated",
                [value, se, nothing, nothing, *[np.full(np.shape(value), _FAILED)] * 2],
                [refusal] if refusal else [],
                refusal,
            )
        ends, statuses, simulators = self._calibration.interval(target, level, side, settings)
        ends, statuses = ends.copy(), statuses.copy()
        if side != "both":
            sign, at = (1.0, 1) if side == "lower" else (-1.0, 0)
            ends[at], statuses[at] = gathered(
                self._solutions(), self._count, lambda s: (target.limit(s, sign), OPEN), (np.nan, _FAILED)
            )
        notes = calibration_notes(self._task, max((s.lost for s in simulators), default=0.0), ends, statuses)
        shape = np.shape(value)
        return Found("calibrated", [value, se, *ends.reshape(2, *shape), *statuses.reshape(2, *shape)], notes)
