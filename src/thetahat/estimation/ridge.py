"""Points of a profile likelihood, found by climbing back to its ridge from a point nearby.

A penalty holds the quantity near its value at that point. The top of a penalised likelihood lies exactly
on the profile, however loosely the penalty holds, so no constraint has to be solved.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..numerics.curvature import Jet, Metric, diagonal, triangle
from ..numerics.lanes import Index, Lane, choose, inner, negate, some, take, within
from ..numerics.newton import Function, maximize
from ..numerics.region import Region
from .outcomes import Verdict

_STIFFNESS = 20.0
_CLOSE = 1e-5
_PATIENCE = 100
_TRIES, _NEAR = 6, 0.05


class Station(NamedTuple):
    """A point of the profile."""

    value: Lane
    fall: Lane
    """How far the log-likelihood is below its top."""
    slope: Lane
    """Of the fall, in the quantity."""
    point: Sequence[Lane]
    tangent: Sequence[Lane]
    """The change of the point for a unit change of the quantity."""

    def flat(self) -> list[Lane]:
        return [self.value, self.fall, self.slope, *self.point, *self.tangent]

    @classmethod
    def of(cls, lanes: Sequence[Lane]) -> "Station":
        middle = (len(lanes) + 3) // 2
        return cls(lanes[0], lanes[1], lanes[2], lanes[3:middle], lanes[middle:])


class Heading(NamedTuple):
    variance: Lane
    """Of the quantity, by the local curvature."""
    tangent: list[Lane]
    cornered: Lane
    """Whether bounds keep the quantity from rising at all. The tangent then only leads back."""
    metric: Metric


def heading(jet: Jet, rise: Sequence[Lane], point: Sequence[Lane], region: Region) -> Heading:
    """The ridge's direction for a quantity with the gradient ``rise``.

    A coordinate on a bound stays there, unless the quantity can change in no other way.
    """
    held, cornered = region.stops(point), False
    if held is not None:
        blocked = region.stops(point, rise) or [False] * len(point)
        tied, cornered = (
            sum(choose(f, 0.0, abs(a)) for f, a in zip(flags, rise, strict=True)) == 0
            for flags in (held, blocked)
        )
        held = [
            h & (negate(tied) | (b & negate(cornered)) | (a == 0))
            for h, b, a in zip(held, blocked, rise, strict=True)
        ]
        rise = [choose(flag, 0.0, a) for flag, a in zip(held, rise, strict=True)]
    metric = Metric(jet, len(point), held, repair=True)
    direction = metric.solve(rise)
    variance = inner(rise, direction)
    return Heading(variance, [d / variance for d in direction], cornered, metric)


def _penalised(jet: Jet, of: Jet, size: int, anchor: Lane, tilt: Lane, stiffness: Lane) -> Jet:
    gap = of[0] - anchor
    pull = tilt - stiffness * gap
    result = [a + pull * b for a, b in zip(jet, of, strict=True)]
    result[0] = jet[0] + (tilt + pull) / 2 * gap
    for at, (i, j) in enumerate(triangle(size), size + 1):
        result[at] = result[at] - stiffness * of[i + 1] * of[j + 1]
    return result


def return_to_ridge(
    objective: Function,
    quantity: Function,
    index: Index,
    region: Region,
    top: Lane,
    guess: Sequence[Lane],
    jet: Jet,
    of: Jet,
) -> tuple[Station, Lane, Lane]:
    """The station near a guess, whose jets are given; whether it was found; whether it is cornered."""
    size = len(guess)
    variance, tangent, pressed, _ = heading(jet, of[1 : size + 1], guess, region)
    tilt = -inner(jet[1 : size + 1], tangent)
    bend: Lane = 0.0
    for at, (i, j) in enumerate(triangle(size), size + 1):
        bend = bend + of[at] * tangent[i] * tangent[j] * (1 if i == j else 2)
    # At a corner the tilt is only a guess, so the penalty must do the work.
    stiffness = _STIFFNESS * (1 / variance + abs(tilt * bend) + tilt * tilt) * (1e3 if region.corners else 1)
    if some(pressed):
        # Lean on the bound, or the search would creep up to it and never learn whether it can be reached.
        tilt = choose(pressed, tilt + stiffness**0.5, tilt)
    terms = of[0], tilt, stiffness

    def function(point: Sequence[Lane], which: Index) -> Jet:
        problems = within(index, which)
        return _penalised(objective(point, problems), quantity(point, problems), size, *take(terms, which))

    climb = maximize(function, guess, region, _CLOSE, limit=_PATIENCE, jet=_penalised(jet, of, size, *terms))
    reached = quantity(climb.point, index)
    gap = reached[0] - of[0]
    pull = tilt - stiffness * gap
    fall = top - climb.value + (tilt + pull) / 2 * gap
    place = climb.point
    if (stops := region.stops(guess)) is not None:
        # A ridge that runs into a bound comes ever nearer to it. Once it is close, it follows the bound.
        curvatures = diagonal(climb.jet, size)
        slight = [(u - guess[i]) ** 2 * abs(curvatures[i]) < 10 * _CLOSE for i, u in enumerate(place)]
        place = [choose(stops[i] & slight[i], guess[i], u) for i, u in enumerate(place)]
    _, tangent, cornered, _ = heading(climb.jet, reached[1 : size + 1], place, region)
    if some(cornered):
        pull = choose(cornered, pull - inner(climb.jet[1 : size + 1], tangent), pull)
    return Station(reached[0], fall, pull, climb.point, tangent), climb.converged, cornered


def root_at(
    objective: Function, quantity: Function, region: Region, verdict: Verdict, point: Sequence[Lane]
) -> Lane:
    """The signed root of the profile's fall where the quantity has its value at a point; NaN if not found.

    The problems are replicates of one sample, so the spread of their estimates tells how stiff a penalty is.
    """
    anchor, known = quantity(point, None)[0], verdict.value - objective(point, None)[0]
    offset = quantity(verdict.point, None)[0] - anchor
    size, todo = len(point), np.arange(len(offset))
    fall = known if size == 1 else np.full(len(todo), np.nan)
    usual = (
        np.median(np.abs(offset[np.isfinite(offset) & (offset != 0)])) if np.any(np.abs(offset) > 0) else 1.0
    )
    terms = np.array([anchor, 0 * known, 0 * known + _STIFFNESS / usual**2])

    def function(point: Sequence[Lane], which: Index) -> Jet:
        problems = within(todo, which)
        return _penalised(objective(point, problems), quantity(point, problems), size, *terms[:, problems])

    for _ in range(_TRIES * (size > 1)):
        climb = maximize(function, point, region.take(todo), _CLOSE, limit=_PATIENCE)
        _, tilt, stiffness = terms[:, todo]
        gap = quantity(climb.point, todo)[0] - anchor[todo]
        pull = tilt - stiffness * gap
        # The penalised top is on the profile, whose slope there is the pull.
        there = verdict.value[todo] - climb.value + (tilt + pull) / 2 * gap
        fall[todo] = np.where(climb.converged, np.minimum(there - pull * gap, known[todo]), fall[todo])
        terms[1:, todo] = pull, 3 * stiffness
        if not len(again := np.flatnonzero(~climb.converged | (np.abs(gap) > _NEAR * np.abs(offset[todo])))):
            break
        todo, point = todo[again], take(climb.point, again)
    return np.sign(offset) * np.sqrt(2 * np.maximum(fall, 0.0))
