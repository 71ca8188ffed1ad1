"""Where the coordinates of a search may go."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .lanes import Index, Lane, choose, larger, smaller, some, take


class Corners(NamedTuple):
    radius: float
    """By which a search first rounds them."""
    rugged: bool
    """Whether neighbouring ones may each be a maximum."""


class Region:
    """Bounds on each coordinate, and its *reach*: how far a first step may move it. None means no limit."""

    __slots__ = ("_walls", "corners", "lower", "reach", "upper")

    def __init__(
        self,
        lower: Sequence[Lane | None],
        upper: Sequence[Lane | None],
        reach: Sequence[Lane | None],
        corners: Corners | None = None,
    ) -> None:
        self.lower, self.upper, self.reach, self.corners = lower, upper, reach, corners
        self._walls = [
            (i, bound, side)
            for side in (0, 1)
            for i, bound in enumerate((lower, upper)[side])
            if bound is not None
        ]

    def take(self, index: Index) -> "Region":
        return (
            self
            if index is None
            else Region(
                take(self.lower, index), take(self.upper, index), take(self.reach, index), self.corners
            )
        )

    def clip(self, point: Sequence[Lane]) -> list[Lane]:
        inside = list(point)
        for i, bound, side in self._walls:
            inside[i] = smaller(inside[i], bound) if side else larger(inside[i], bound)
        return inside

    def stops(self, point: Sequence[Lane], push: Sequence[Lane] | None = None) -> list[Lane] | None:
        """Which coordinates lie on a bound (that ``push`` presses them against); None if none does."""
        flags: list[Lane] | None = None
        for i, bound, side in self._walls:
            flag = point[i] >= bound if side else point[i] <= bound
            if some(flag) and (push is None or some(flag := flag & (push[i] > 0 if side else push[i] < 0))):
                flags = flags or [np.False_] * len(point)
                flags[i] = flags[i] | flag
        return flags

    def length(self, step: Sequence[Lane]) -> Lane:
        """The length of a step, in reaches."""
        longest: Lane = 1e-300
        for i, reach in enumerate(self.reach):
            if reach is not None:
                longest = larger(longest, abs(step[i]) / reach)
        return longest

    def room(self, point: Sequence[Lane], step: Sequence[Lane], fraction: Lane) -> Lane:
        """Shorten a fraction of a step to just past the first bound it meets, so that it lands there."""
        for i, bound, _ in self._walls:
            ratio = (bound - point[i]) / step[i] * (1 + 1e-9)
            fraction = choose((ratio > 0) & (ratio < fraction), ratio, fraction)
        return fraction
