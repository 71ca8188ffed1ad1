"""Estimates and confidence intervals of a quantity, over all the batches of a fit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ..errors import ModelError, choices, quoted
from ..numerics.lanes import Lane, choose, choose_all, some
from ..numerics.threads import spread
from .dormant import awake
from .ends import divides_by_zero, interval_end
from .maximum import Solution
from .outcomes import Outcome
from .profile import End
from .quantities import Target

METHODS = ("profile", "wald", "bootstrap", "calibrated")
SIDES = ("both", "lower", "upper")
END_STATUSES = ("ok", "bound", "unbounded", "failed", "open")
OPEN = 4
"""The status of the end that a one-sided interval leaves open."""


class Estimate(NamedTuple):
    """A quantity at the estimates, and its standard error by the delta method."""

    value: Any
    se: Any


@dataclass(frozen=True)
class Interval:
    """A confidence interval, which unpacks as ``low, high``. With groups its numbers are arrays.

    Attributes
    ----------
    status : pair of str
        For each end: "ok"; "bound" if the quantity can go no further; "unbounded" if the data do not limit
        it; "open" for the other side of a one-sided interval; "failed" where the end is NaN.
    """

    low: Any
    high: Any
    of: str
    estimate: Any
    se: Any
    level: float
    method: str
    side: str
    status: tuple[Any, Any]
    notes: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Any]:
        return iter((self.low, self.high))

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int) -> Any:
        return (self.low, self.high)[index]

    def __repr__(self) -> str:
        from .report import describe_interval

        return describe_interval(self)


def check_request(level: Any, method: str, side: str) -> None:
    if method not in METHODS:
        raise ModelError(f"There is no interval method {quoted(method)}. {choices(str(method), METHODS)}")
    if side not in SIDES:
        raise ModelError(f"There is no side {quoted(side)}. {choices(str(side), SIDES)}")
    check_level(level, 0.0 if side == "both" else 0.5)


def check_level(level: Any, least: float = 0.0) -> None:
    if not (isinstance(level, float | np.floating) and least < level < 1):
        raise ModelError(
            f"level must be between {least:g} and 1, as 0.95 is for 95%, but it is {quoted(level)}."
        )


def gathered(
    solutions: list[Solution],
    count: int | None,
    work: Callable[[Solution], Sequence[Lane]],
    fills: Sequence[float],
) -> Sequence[Lane]:
    """Results over all groups, with ``fills`` where a group has no answer; a count of None is one sample."""
    with np.errstate(all="ignore"):
        if count is None:
            return work(solutions[0])
        columns = [np.full(count, fill, float) for fill in fills]

        def write(held: Solution) -> None:
            solution = awake(held)
            answered = np.broadcast_to(
                solution.verdict.outcome <= Outcome.OUT_OF_RANGE, np.shape(solution.frame.centre)
            )
            rows = np.asarray(solution.frame.batch.groups)[answered]
            for column, part in zip(columns, work(solution), strict=True):
                column[rows] = np.broadcast_to(part, answered.shape)[answered]

        spread(write, solutions, what="Finding intervals")
    return columns


def interval_in(solution: Solution, target: Target, level: float, method: str, side: str) -> Sequence[Lane]:
    """The value, its error, the two ends and their statuses; then, for the notes, on how many ends of the
    support it rests and whether it divides by zero."""
    value, se, edges = target.estimate(solution)
    z = -NormalDist().inv_cdf((1 - level) / (2 if side == "both" else 1))
    drop: Lane = np.float64(z * z / 2)
    if method == "profile" and some(edges > 0):
        from scipy.special import gammaincinv

        # Each end of the support adds an exponential variable to the fall, not half a chi-square.
        drop = choose(edges > 0, gammaincinv(np.maximum(edges, 1), level), drop)
    signs = [sign for sign, other in ((-1.0, "upper"), (1.0, "lower")) if side != other]
    ends: dict[float, Sequence[Lane]]
    split: Lane = False
    if method == "wald":
        ends = {sign: (value + sign * z * se, choose(se == se, End.OK, End.FAILED)) for sign in signs}
    else:
        ratio = bool(target.quantity.denominators)
        ends = {
            sign: interval_end(solution, target, sign, drop, value)
            for sign in ((-1.0, 1.0) if ratio else signs)
        }
        ends, split = spanning_poles(solution, target, ends, drop)
    low, high = (
        ends[sign] if sign in signs else (target.limit(solution, sign), OPEN) for sign in (-1.0, 1.0)
    )
    return value, se, low[0], high[0], low[1], high[1], edges, split


def spanning_poles(
    solution: Solution, target: Target, ends: dict[float, Sequence[Lane]], drop: Lane
) -> tuple[dict[float, Sequence[Lane]], Lane]:
    """Where a denominator may be zero, the set is two half-lines or the whole line (Fieller, 1954)."""
    if not target.quantity.denominators:
        return ends, False
    if not some(endless := (ends[-1.0][1] >= End.UNBOUNDED) | (ends[1.0][1] >= End.UNBOUNDED)):
        return ends, False
    split = divides_by_zero(solution, target, drop, endless)
    return {s: choose_all(split, (target.limit(solution, s), End.UNBOUNDED), ends[s]) for s in ends}, split
