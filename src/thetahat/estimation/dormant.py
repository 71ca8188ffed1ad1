"""A solved batch that has let go of its rows, so that very many groups need little memory."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import DataError
from ..likelihood.frame import Frame
from ..likelihood.objective import Objective
from ..numerics.lanes import Lane
from .maximum import Solution, covariance_of
from .outcomes import Outcome, Verdict


class Dormant(NamedTuple):
    frame_for: Callable[[], Frame]
    verdict: Verdict
    """Without its jet."""
    reach: list[Lane | None]
    rivals: list[Verdict]
    centres: int
    """A hash of them: a shift of the data would move the point with it, and leave the likelihood."""

    @classmethod
    def of(cls, solution: Solution, frame_for: Callable[[], Frame]) -> "Dormant | Solution":
        """The solution itself, if more than its point would be needed to restore it."""
        frame, verdict = solution.frame, solution.verdict
        if solution.limits or frame.model.cornered or frame.chart.latent or np.any(frame.as_written):
            return solution
        outcome, *sides = (np.asarray(lane, np.int8)[()] for lane in (verdict.outcome, *verdict.sides))
        small = Verdict(outcome, np.array(verdict.value), [np.array(u) for u in verdict.point], sides, ())
        return cls(
            frame_for, small, list(solution.region.reach), list(solution.rivals), hash(frame.centre.tobytes())
        )


def awake(held: Dormant | Solution) -> Solution:
    if isinstance(held, Solution):
        return held
    frame = held.frame_for()
    objective = Objective.of(frame)
    verdict = held.verdict._replace(jet=objective(held.verdict.point))
    solution = Solution(
        frame, objective, frame.region(held.reach), verdict, covariance_of(verdict), held.rivals
    )
    check_unchanged(solution, verdict.jet[0] if hash(frame.centre.tobytes()) == held.centres else np.nan)
    return solution


def check_unchanged(solution: Solution, value: Lane = None) -> None:
    """Large data are not copied, so they are read again from where the caller may have changed them."""
    verdict = solution.verdict
    with np.errstate(all="ignore"):
        value = solution.objective(verdict.point)[0] if value is None else value
        same = np.abs(value - verdict.value) <= 1e-6 + 1e-11 * np.abs(verdict.value)
    if np.any(~same & (verdict.outcome == Outcome.OK)):
        raise DataError("The data of this fit have changed since it was made. Fit again, to a copy.")
