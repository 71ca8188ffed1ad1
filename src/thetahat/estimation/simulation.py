"""Fits to replicates, and how many of them are afforded."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..data.sample import Sample
from ..errors import Error, ModelError, choices, quoted
from ..likelihood.batches import Batch
from ..likelihood.chart import chart_of
from ..models.model import Model, as_generator
from ..nuisance.model import Marginalized
from ..numerics.lanes import Array, Integers, Lane, stack
from .estimates import natural
from .intervals import gathered
from .maximum import Solution
from .outcomes import Outcome
from .replicates import Problems, one_row_each, replicates
from .solving import Task, each_batch, solve_batch

MOST_WORK, QUICK_WORK = 2e9, 3e7
"""Simulated rows at one value of the parameters: the most that are done unasked, and done at a glance."""
_BUDGET, _OVERHEAD = 8e5, 30
_FEWEST, _EVEN, _MOST, _MOST_ASKED = 1000, 4000, 20_000, 10_000_000
IN_A_TAIL = 25
"""Replicates beyond an end, at the least."""
MOST_LOST = 0.2
KINDS = ("parametric", "nonparametric")


class Settings(NamedTuple):
    seed: int = 0
    replicates: int | None = None
    parametric: bool = True

    @classmethod
    def read(cls, rng: Any, count: Any, kind: Any = "parametric") -> "Settings":
        if kind not in KINDS:
            raise ModelError(f"There is no kind of bootstrap {quoted(kind)}. {choices(str(kind), KINDS)}")
        if count is not None and not (isinstance(count, int | np.integer) and 100 <= count <= _MOST_ASKED):
            raise ModelError(
                f"replicates= must be a whole number from 100 to 10,000,000, but it is {quoted(count)}."
            )
        seed = rng if isinstance(rng, int) and rng >= 0 else int(as_generator(rng).integers(2**63))
        return cls(seed, None if count is None else int(count), kind == "parametric")


class Request(NamedTuple):
    share: float
    """The risk at each end."""
    side: str
    settings: Settings
    most: float
    """The work beyond which `TooMuchWork` is raised."""


class TooMuchWork(Exception):
    """Groups turn out to need simulations of their own, and too many."""


class Calibrated(NamedTuple):
    ends: Array
    """``(2, problems)``, and so is the `End` of each."""
    statuses: Lane
    lost: float


def cost_of(model: Model, size: Lane) -> Lane:
    """The work of fitting one replicate, in rows."""
    return (size + _OVERHEAD) * (model.recipe.effort**0.7 if isinstance(model, Marginalized) else 1.0)


def afforded(cost: Lane, fewest: int = _FEWEST) -> Lane:
    return np.clip(np.round(_BUDGET / cost, -2), fewest, _MOST).astype(int)


class Simulator:
    """Draws under one model and fits another, which may be the same.

    Attributes
    ----------
    lost : float
        The largest share of replicates so far that had no estimate.
    """

    def __init__(self, truth: Model, fitted: Model, design: Sample, count: int, seed: int) -> None:
        self.truth, self.fitted, self.design, self.count, self._seed = truth, fitted, design, count, seed
        self.lost = 0.0

    def run(
        self, values: Mapping[str, float], measure: Callable[[Task, Batch], Sequence[Lane]]
    ) -> Array | None:
        """The measures, ``(k, replicates)``, that are not NaN; None if the values allow too few."""

        def work(task: Task, batch: Batch) -> Array:
            assert batch.groups is not None
            return stack(measure(task, batch), len(batch.groups))

        try:
            tasks = (
                Task(self.fitted, s, "ml", None)
                for s in replicates(self.truth, self.design, values, self.count, self._seed)
            )
            parts = [part for task in tasks for part in each_batch(task, work)]
        except Error:
            return None
        found = np.hstack(parts) if parts else np.empty((1, 0))
        found = found[:, ~np.isnan(found).any(axis=0)]
        if (lost := 1 - found.shape[1] / self.count) > MOST_LOST:
            return None
        self.lost = max(self.lost, lost)
        return found


class Plan(NamedTuple):
    """What is simulated for the intervals of a fit."""

    task: Task
    fitted: Model
    problems: Problems
    sets: list[Integers]
    """Problems that have one design."""
    largest: float
    """The most rows that a replicate has."""

    def _effort(self, problem: int, request: Request) -> tuple[float, int]:
        """The cost of a replicate, and how many there are."""
        model, cost = (
            self.task.model,
            float(cost_of(self.fitted, min(self.problems.sizes[problem], self.largest))),
        )
        count = int(afforded(cost))
        extremes = len(chart_of(model).edges) == len(model.parameters) and not model.latent
        if extremes and (self.problems.plain or self.problems.sample(problem).exact):
            # Only the extreme values matter, and they are spread evenly.
            count = min(count, _EVEN)
        return cost, request.settings.replicates or max(count, round(IN_A_TAIL / request.share))

    def work(self, problem: int, request: Request) -> float:
        cost, count = self._effort(problem, request)
        return cost * count * (1 if count <= _MOST_ASKED else np.inf)

    def simulator(self, problem: int, request: Request) -> Simulator:
        design = one_row_each(self.problems.sample(problem), self.largest)
        return Simulator(
            self.task.model, self.fitted, design, self._effort(problem, request)[1], request.settings.seed
        )

    def over_problems(
        self, solutions: list[Solution], work: Callable[[Solution], Sequence[Lane]], fills: Sequence[float]
    ) -> Array:
        count = self.problems.count
        return stack(
            gathered(solutions, None if self.task.sample.groups is None else count, work, fills), count
        )


def reached(solution: Solution) -> Lane:
    """Whether the search found the likelihood's supremum, if only as a limit."""
    outcome = solution.verdict.outcome
    return (outcome <= Outcome.KINKED) & (outcome != Outcome.FLAT)


def estimates_in(task: Task, batch: Batch) -> list[Lane]:
    solution = solve_batch(task, batch)
    return [np.where(reached(solution), value, np.nan) for value in natural(solution)[0]]
