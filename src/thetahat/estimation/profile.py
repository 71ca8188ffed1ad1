"""One end of a profile-likelihood interval, for any quantity, for many problems at once.

The search follows the profile's ridge outward: a step along its tangent, then a climb back to it. Each step
is Newton's on the signed root of the likelihood ratio, which is nearly linear, within a bracket once there
is one. Nothing in it depends on the scale of the quantity.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..numerics.curvature import Jet
from ..numerics.lanes import (
    Lane,
    Roster,
    choose,
    choose_all,
    every,
    finite,
    inner,
    larger,
    negate,
    smaller,
    some,
    take,
)
from ..numerics.newton import Function
from ..numerics.region import Region
from .ridge import Station, heading, return_to_ridge

_TOLERANCE = 2e-4
"""In the signed root. The last step is taken on trust, which leaves an error near its square."""
_LIMIT = 120
_MOST_SLIPS = 8


class End(IntEnum):
    OK = 0
    BOUND = 1
    """The quantity can go no further."""
    UNBOUNDED = 2
    FAILED = 3
    FLAT = 4
    """The quantity has no slope at the estimate, so there is no way to set out."""


class _Trail(NamedTuple):
    """What the steps so far suggest about an end that is not being reached."""

    gain: Lane
    """How much the profile fell over the last step within the interval."""
    advance: Lane
    """How much the quantity rose over it."""
    growing: Lane
    level: Lane
    """For how many long steps the profile has been levelling out."""
    slips: Lane
    """How many climbs back to the ridge have failed."""
    obstacle: Lane


_QUANTITY, _LIKELIHOOD, _LOST, _OPEN = 0.0, 1.0, 2.0, 3.0
"""Obstacles: the quantity stops rising; the likelihood ceases to exist; the ridge is lost; it is lost because
the likelihood rises away from it."""


def profile_end(
    objective: Function,
    quantity: Function,
    region: Region,
    peak: Sequence[Lane],
    jet: Jet,
    top: Lane,
    drop: Lane,
    *,
    singular: bool,
    origin: Sequence[Lane] | None = None,
) -> Sequence[Lane]:
    """The highest value of the quantity at which the profile is within ``drop`` of the top, its `End`, and
    the coordinates of the last point. The search sets out from the peak, or from an ``origin`` on the rim.

    ``singular`` says that the likelihood is unbounded somewhere. A ridge that leads there sets no limit.
    """
    size, roster, zero = len(peak), Roster(peak[0]), 0.0 * peak[0]
    of = quantity(peak, None)
    variance, tangent, cornered, metric = heading(jet, of[1 : size + 1], peak, region)
    slope = larger(-inner(jet[1 : size + 1], tangent), 0.0)
    step = 2 * drop / (slope + np.sqrt(slope * slope + 2 * drop / variance))
    root, start, caution = np.sqrt(2 * drop) + zero, of[0] + zero, zero + 1
    strides: Sequence[Lane] = [
        smaller(np.inf if reach is None else reach, 4 * root * np.sqrt(row[i]))
        for i, (row, reach) in enumerate(zip(metric.inverse(), region.reach, strict=True))
    ]
    here = inside = Station(start, zero, slope, peak, tangent)
    outside = here._replace(value=zero + np.inf)
    trail = _Trail(zero - 1, zero + np.inf, zero, zero, zero, zero)
    stranded = negate(finite(start + step * sum(tangent)) & (variance > 1e-200 * start * start))
    result, end, done = start, zero + choose(stranded, End.FLAT, End.BOUND), cornered | stranded
    if origin is not None:
        of = quantity(origin, None)
        start = of[0] - 50 * sum(abs(a * (u - u0)) for a, u, u0 in zip(of[1:], origin, peak, strict=False))
        inside, step, done = inside._replace(value=start), zero, zero != 0
        here = Station(of[0], root * root / 2, zero, origin, [zero] * size)

    for remaining in range(_LIMIT, -2, -1):
        if some(done):
            running = roster.retire(done, [result, end, *choose_all(end == End.OK, here.point, inside.point)])
            if running is None:
                break
            here, inside, outside = (Station.of(take(s.flat(), running)) for s in (here, inside, outside))
            region, peak, strides = region.take(running), take(peak, running), take(strides, running)
            top, root, start, step, caution, zero = take((top, root, start, step, caution, zero), running)
            trail = _Trail(*take(trail, running))
        index = roster.index

        # No coordinate goes much further in a step than it has come.
        length: Lane = zero + 1
        for u, d, u0, stride in zip(here.point, here.tangent, peak, strides, strict=True):
            length = larger(length, abs(step * d) / larger(stride, abs(u - u0)))
        share = region.room(here.point, [step * d for d in here.tangent], caution / length)
        move = step * share
        guess: Sequence[Lane] = region.clip(
            [u + move * d for u, d in zip(here.point, here.tangent, strict=True)]
        )
        of = quantity(guess, index)
        bracketed = outside.value < np.inf
        if some(astray := bracketed & negate((of[0] > inside.value) & (of[0] < outside.value))):
            middle = [a + (b - a) * caution / 2 for a, b in zip(inside.point, outside.point, strict=True)]
            guess = choose_all(astray, middle, guess)
            of = quantity(guess, index)
        jet = objective(guess, index)
        onward, allowed = finite(sum(of)) & (of[0] > inside.value), finite(sum(jet))
        usable = onward & allowed & (top - jet[0] < here.fall + 10 * root * root)
        jet = [choose(usable, jet[0], np.nan), *jet[1:]]
        found, converged, cornered = return_to_ridge(objective, quantity, index, region, top, guess, jet, of)
        good = converged & (found.value > inside.value) & (found.value < outside.value)

        distance = np.sqrt(2 * larger(found.fall, 0.0))
        newton = (root - distance) * distance / found.slope
        # A probability near 1 runs out of digits long before the likelihood is at its cut-off.
        exhausted = (distance > root / 4) & (abs(newton) < 1e-14 * abs(found.value))
        arrived = good & (found.slope > 0) & ((abs(distance - root) < _TOLERANCE) | exhausted)
        result, end, done = found.value + newton, zero + End.OK, arrived
        if every(arrived):
            here = found
            continue

        nearer, room = good & (distance < root), root * root / 2 - found.fall
        gain, advance = abs(found.fall - inside.fall), found.value - inside.value
        slight = (gain <= 0.8 * trail.gain + 1e-13) & (gain < 2e-3 * room) & negate(bracketed)
        # Just off a limit the profile is level too, but has yet to begin its fall.
        slight = slight & (found.fall > 1e-9) & (length > 1) & (share == 1 / length)
        slipped = usable & negate(good)
        obstacle = choose(
            slipped,
            choose(room > 0, _OPEN, _LOST),
            choose(onward, choose(allowed, _LOST, _LIKELIHOOD), _QUANTITY),
        )
        onward_trail = gain, advance, advance >= 0.95 * trail.advance, choose(slight, trail.level + 1, zero)
        trail = _Trail(
            *choose_all(nearer, onward_trail, trail[:4]),
            trail.slips + slipped,  # type: ignore[call-arg]
            choose(good | (trail.obstacle == _OPEN), trail.obstacle, obstacle),
        )
        inside = Station.of(choose_all(nearer, found.flat(), inside.flat()))
        outside = Station.of(choose_all(good & (distance >= root), found.flat(), outside.flat()))
        here = Station.of(choose_all(good, found.flat(), here.flat()))
        downhill = (found.slope > 0) & (distance > 0)
        step = choose(good, choose(downhill, newton, 1e6 * (root - distance) * (found.value - start)), step)
        caution = choose(good, smaller(2.5 * caution, 1.0), 0.3 * caution)

        covered = inside.value - start
        closed, pinched = nearer & cornered, outside.value - inside.value <= 1e-13 * abs(inside.value)
        level = (trail.level >= 3) & (
            (trail.growing > 0)
            | (trail.advance <= 1e-9 * smaller(covered, abs(inside.value)))
            | (caution < 0.01)
        )
        done = (
            arrived
            | closed
            | pinched
            | level
            | (caution < 1e-7)
            | (trail.slips >= _MOST_SLIPS)
            | (remaining == 0)
        )
        if some(done & negate(arrived)):
            far = region.length([u - u0 for u, u0 in zip(inside.point, peak, strict=True)]) > 100
            vast, saturated = (
                covered > 1e9 * abs(start),
                inside.slope * smaller(covered, abs(inside.value)) > 1e6,
            )
            kind = _unreached(trail, far, vast, saturated, bracketed, size, singular)
            end = choose(arrived, end, choose(closed, End.BOUND, choose(pinched, End.OK, kind))) + zero
            # What closes in on zero has zero as its limit.
            end = choose((end == End.UNBOUNDED) & (abs(inside.value) <= 1e-8 * covered), End.BOUND, end)
            vanishing = (end == End.BOUND) & negate(closed) & (abs(inside.value) <= 1e-8 * covered)
            limit = choose(vanishing & (abs(inside.value) <= 10 * trail.advance), 0.0, inside.value)
            result = choose(
                arrived, result, choose(end <= End.BOUND, limit, choose(end == End.FAILED, np.nan, np.inf))
            )
    return roster.records


def _unreached(
    trail: _Trail, far: Lane, vast: Lane, saturated: Lane, bracketed: Lane, size: int, singular: bool
) -> Lane:
    """The `End` of a search that stopped within the interval."""
    limiting = (trail.level >= 2) | far
    walled = ((trail.obstacle == _QUANTITY) & vast) | ((trail.obstacle == _LIKELIHOOD) & (size == 1))
    kind = choose((trail.growing > 0) & (limiting | vast), End.UNBOUNDED, End.BOUND)
    otherwise = choose(singular & (trail.obstacle == _OPEN), End.UNBOUNDED, End.FAILED)
    return choose(saturated, End.BOUND, choose((limiting | walled) & negate(bracketed), kind, otherwise))
