"""One end of a profile-likelihood interval, for any quantity, for many problems at once.

The search follows the profile's ridge outward. A step along its tangent predicts a point; Newton's method
then climbs back to the ridge, with a penalty that holds the quantity near its predicted value. The top of
a penalised likelihood lies exactly on the profile, however loosely the penalty holds, so no constraint has
to be solved. The next step is Newton's on the signed root of the likelihood ratio, which is nearly linear.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..numerics.curvature import Jet, Metric, information
from ..numerics.lanes import (
    Index,
    Lane,
    Roster,
    choose,
    choose_all,
    finite,
    inner,
    larger,
    negate,
    smaller,
    some,
    take,
    within,
)
from ..numerics.newton import Function, Region, maximize

_TOLERANCE = 2e-4
"""In the signed root. The last step is taken on trust, which leaves an error near its square."""
_STIFFNESS = 20.0
_LIMIT = 120


class End(IntEnum):
    OK = 0
    BOUND = 1
    """The quantity can go no further."""
    UNBOUNDED = 2
    FAILED = 3


class _Station(NamedTuple):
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
    def of(cls, lanes: Sequence[Lane]) -> "_Station":
        middle = (len(lanes) + 3) // 2
        return cls(lanes[0], lanes[1], lanes[2], lanes[3:middle], lanes[middle:])


def _heading(
    jet: Jet, rise: Sequence[Lane], point: Sequence[Lane], region: Region, outward: bool
) -> tuple[Lane, list[Lane], Metric]:
    """The quantity's local variance and the ridge's tangent, for a quantity with the gradient ``rise``.

    A coordinate on a bound stays there, unless the quantity can change in no other way.
    """
    held = region.stops(point)
    if held is not None:
        stuck = sum(choose(flag, 0.0, abs(a)) for flag, a in zip(held, rise, strict=True)) == 0
        blocked = (region.stops(point, rise) if outward else None) or [False] * len(point)
        held = [h & (negate(stuck) | b | (a == 0)) for h, b, a in zip(held, blocked, rise, strict=True)]
        rise = [choose(flag, 0.0, a) for flag, a in zip(held, rise, strict=True)]
    metric = Metric(information(jet, len(point), held), jet[1 : len(point) + 1])
    direction = metric.solve(rise)
    variance = inner(rise, direction)
    return variance, [d / variance for d in direction], metric


def _penalised(jet: Jet, of: Jet, size: int, anchor: Lane, tilt: Lane, stiffness: Lane) -> Jet:
    gap = of[0] - anchor
    pull = tilt - stiffness * gap
    result = [a + pull * b for a, b in zip(jet, of, strict=True)]
    result[0] = jet[0] + (tilt + pull) / 2 * gap
    at = size + 1
    for i in range(1, size + 1):
        scaled = stiffness * of[i]
        for j in range(1, i + 1):
            result[at] = result[at] - scaled * of[j]
            at += 1
    return result


def _return_to_ridge(
    objective: Function,
    quantity: Function,
    index: Index,
    region: Region,
    top: Lane,
    guess: Sequence[Lane],
    jet: Jet,
    of: Jet,
) -> tuple[Lane, _Station]:
    size = len(guess)
    variance, tangent, _ = _heading(jet, of[1 : size + 1], guess, region, outward=False)
    tilt = -inner(jet[1 : size + 1], tangent)
    bend = sum(
        entry * tangent[i] * tangent[j] * (2 - (i == j))
        for i, row in enumerate(information(of, size))
        for j, entry in enumerate(row)
    )
    terms = of[0], tilt, _STIFFNESS * (1 / variance + abs(tilt * bend) + tilt * tilt)

    def function(point: Sequence[Lane], which: Index) -> Jet:
        problems = within(index, which)
        return _penalised(objective(point, problems), quantity(point, problems), size, *take(terms, which))

    climb = maximize(function, guess, region, 1e-5, limit=40, jet=_penalised(jet, of, size, *terms))
    reached = quantity(climb.point, index)
    gap = reached[0] - of[0]
    slope = tilt - terms[2] * gap
    fall = top - climb.value + (tilt + slope) / 2 * gap
    tangent = _heading(climb.jet, reached[1 : size + 1], climb.point, region, outward=True)[1]
    return climb.converged, _Station(reached[0], fall, slope, climb.point, tangent)


def profile_end(
    objective: Function,
    quantity: Function,
    region: Region,
    peak: Sequence[Lane],
    jet: Jet,
    top: Lane,
    drop: Lane,
) -> tuple[Lane, Lane]:
    """The highest value of the quantity at which the profile is within ``drop`` of the top, and its `End`."""
    size, roster = len(peak), Roster(peak[0])
    of = quantity(peak, None)
    variance, tangent, metric = _heading(jet, of[1 : size + 1], peak, region, outward=True)
    slope = larger(-inner(jet[1 : size + 1], tangent), 0.0)
    zero = 0.0 * peak[0]
    step = 2 * drop / (slope + np.sqrt(slope * slope + 2 * drop / variance))
    root = np.sqrt(2 * drop) + zero
    strides = [
        4 * root * np.sqrt(row[i]) if reach is None else reach + zero
        for i, (row, reach) in enumerate(zip(metric.inverse(), region.reach, strict=True))
    ]
    here = inside = _Station(of[0] + zero, zero, slope, peak, tangent)
    outside = here._replace(value=zero + np.inf)
    start, caution, gain, advance, level, growing, wall = (
        of[0],
        zero + 1,
        zero - 1,
        zero + np.inf,
        zero,
        zero,
        zero,
    )
    result, end, done = here.value, End.BOUND, negate(finite(step * sum(tangent)))

    for remaining in range(_LIMIT, -1, -1):
        if some(done):
            running = roster.retire(done, [result + zero, end + zero])
            if running is None:
                break
            here, inside, outside = (_Station.of(take(s.flat(), running)) for s in (here, inside, outside))
            region, peak, strides = region.take(running), take(peak, running), take(strides, running)
            state = take(
                (top, root, start, step, caution, gain, advance, level, growing, wall, zero), running
            )
            top, root, start, step, caution, gain, advance, level, growing, wall, zero = state
        index = roster.index

        # No coordinate goes much further in a step than it has come.
        length: Lane = zero + 1
        for u, d, origin, stride in zip(here.point, here.tangent, peak, strides, strict=True):
            length = larger(length, abs(step * d) / larger(stride, abs(u - origin)))
        move = step / length * caution
        guess: Sequence[Lane] = region.clip(
            [u + move * d for u, d in zip(here.point, here.tangent, strict=True)]
        )
        of = quantity(guess, index)
        bracketed = outside.value < np.inf
        astray = bracketed & negate((of[0] > inside.value) & (of[0] < outside.value))
        if some(astray):
            middle = [a + (b - a) * caution / 2 for a, b in zip(inside.point, outside.point, strict=True)]
            guess = choose_all(astray, middle, guess)
            of = quantity(guess, index)
        jet = objective(guess, index)
        onward = finite(sum(of)) & (of[0] > inside.value)
        allowed = finite(sum(jet))
        usable = onward & allowed & (top - jet[0] < here.fall + 10 * root * root)
        jet = [choose(usable, jet[0], np.nan), *jet[1:]]
        converged, found = _return_to_ridge(objective, quantity, index, region, top, guess, jet, of)
        good = converged & (found.value > inside.value) & (found.value < outside.value)

        distance = np.sqrt(2 * larger(found.fall, 0.0))
        newton = (root - distance) * distance / found.slope
        within_drop = good & (distance < root)
        arrived = good & (found.slope > 0) & (abs(distance - root) < _TOLERANCE)

        # The profile has levelled out if, over long steps, it falls by less and less of what is left.
        gained, advanced = abs(found.fall - inside.fall), found.value - inside.value
        slight = (
            (gained <= 0.8 * gain + 1e-13) & (gained < 2e-3 * (root * root / 2 - found.fall)) & (caution == 1)
        )
        level = choose(within_drop, choose(slight & negate(bracketed), level + 1, zero), level)
        growing = choose(within_drop, (advanced >= 0.95 * advance) + zero, growing)
        gain, advance = choose(within_drop, gained, gain), choose(within_drop, advanced, advance)
        inside = _Station.of(choose_all(within_drop, found.flat(), inside.flat()))
        outside = _Station.of(choose_all(good & (distance >= root), found.flat(), outside.flat()))
        here = _Station.of(choose_all(good, found.flat(), here.flat()))
        forward = choose(
            (found.slope > 0) & (distance > 0), newton, 1e6 * (root - distance) * abs(found.value - start)
        )
        step = choose(good, forward, step)
        caution = choose(good, smaller(2.5 * caution, 1.0), 0.3 * caution)
        wall = choose(good, wall, choose(onward, choose(allowed, 2.0, 1.0), 0.0))

        covered = inside.value - start
        cornered = within_drop & negate(arrived) & negate(finite(sum(found.tangent)))
        settled = (level >= 3) & ((growing > 0) | (advance <= 1e-9 * covered))
        pinched = outside.value - inside.value <= 1e-11 * covered
        stuck = (caution < 1e-7) | (remaining == 0) | ((level >= 3) & (caution < 0.01))
        done = arrived | cornered | settled | pinched | stuck
        if some(done):
            far = region.length([u - origin for u, origin in zip(inside.point, peak, strict=True)]) > 100
            natural = (level >= 2) | far | (wall == 0) | ((wall == 1) & (size == 1))
            lost = stuck & negate(settled | pinched | cornered) & (bracketed | negate(natural))
            endless = (
                (growing > 0)
                & negate(cornered | pinched)
                & ((level >= 2) | far | (covered > 1e9 * abs(start)))
            )
            end = choose(arrived, End.OK, choose(lost, End.FAILED, choose(endless, End.UNBOUNDED, End.BOUND)))
            result = choose(
                arrived, found.value + newton, choose(lost, np.nan, choose(endless, np.inf, inside.value))
            )
            # What closes in on zero has zero as its limit.
            result = choose((end == End.BOUND) & (abs(result) <= 1e-8 * covered), 0.0, result)
    else:
        roster.retire(done, [result + zero, end + zero])
    return roster.records[0], roster.records[1]
