"""How a search can end."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from ..numerics.lanes import Lane


class Outcome(IntEnum):
    """In order: the answers, the finite suprema that are no answer, and then from more telling to less."""

    OK = 0
    BOUNDARY = 1
    OUT_OF_RANGE = 2
    FLAT = 3
    """Some direction leaves the likelihood unchanged."""
    RIDGE = 4
    """The likelihood rises toward a limit that no parameter values reach."""
    KINKED = 5
    """The top is a corner, where there is no curvature to measure."""
    UNBOUNDED = 6
    PINCHED = 7
    """The likelihood rises as an end of the support closes on a value."""
    WALLED = 8
    """The search is stopped where an expression leaves its argument's range."""
    STALLED = 9
    NO_START = 10
    NO_SOLUTION = 11
    BAD_DATA = 12


class Verdict(NamedTuple):
    outcome: Lane
    value: Lane
    point: Sequence[Lane]
    sides: Sequence[Lane]
    """For each coordinate, -1 or 1 if it is at or running toward that end; 2 if it is flat."""
    jet: Sequence[Lane]

    def flat(self) -> list[Lane]:
        return [self.outcome, self.value, *self.point, *self.sides, *self.jet]

    @classmethod
    def of(cls, lanes: Sequence[Lane], size: int) -> "Verdict":
        return cls(
            lanes[0], lanes[1], lanes[2 : 2 + size], lanes[2 + size : 2 + 2 * size], lanes[2 + 2 * size :]
        )
