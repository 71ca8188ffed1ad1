"""Newton's method for many small maximisations at once, with bounds and a line search."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .corners import rounded
from .curvature import SINGULAR, Jet, Metric
from .lanes import (
    Index,
    Lane,
    Roster,
    choose,
    choose_all,
    every,
    finite,
    inner,
    is_batch,
    smaller,
    some,
    stack,
    take,
    within,
)
from .region import Corners, Region

Function = Callable[[Sequence[Lane], Index], Jet]
"""The jets of the indexed problems at their points. A point that is not allowed has a non-finite jet."""

_ONE: Lane = np.float64(1.0)
_SHRINK, _FINEST, _HOPS = 0.15, 1e-6, 6
_NOISE = 1e-7
"""A Newton decrement below this that no longer shrinks is rounding error."""


class Climb(NamedTuple):
    """Where each search ended. The last step is taken on trust, so ``jet`` is from just before it."""

    converged: Lane
    value: Lane
    margin: Lane
    """As in `Metric`, over the coordinates that no bound holds."""
    contraction: Lane
    """The last decrement over the one before: near 0 at a regular maximum, 1/e on the way to a limit."""
    point: Sequence[Lane]
    step: Sequence[Lane]
    jet: Jet

    def flat(self) -> list[Lane]:
        return [*self[:4], *self.point, *self.step, *self.jet]

    @classmethod
    def from_flat(cls, lanes: Sequence[Lane], size: int) -> "Climb":
        converged, value, margin, contraction = lanes[:4]
        point, step, jet = lanes[4 : 4 + size], lanes[4 + size : 4 + 2 * size], lanes[4 + 2 * size :]
        return cls(converged, value, margin, contraction, point, step, jet)


def restricted(function: Function, problems: Index) -> Function:
    """The function for some of its problems, numbered afresh. A problem may be among them many times."""
    return lambda point, index: function(point, within(problems, index))


def maximize(
    function: Function,
    start: Sequence[Lane],
    region: Region,
    tolerance: Lane,
    *,
    limit: int = 100,
    jet: Jet | None = None,
    stragglers: float = 0.0,
) -> Climb:
    """Climb from ``start`` until the squared distance to the top, in standard errors, is within tolerance.

    Problems leave the batch as they finish. ``jet`` is the function at the start, if that is known.
    It ends early once only a share of ``stragglers`` is left, and those have not converged.
    """
    if region.corners:
        climb = _over_corners(function, start, region, limit)
        return _hopped(function, climb, region, limit) if region.corners.rugged else climb
    size = len(start)
    point: Sequence[Lane] = region.clip(start)
    jet = function(point, None) if jet is None else jet
    roster = Roster(point[0])
    previous: Lane = np.inf
    caution = radius = _ONE
    for remaining in range(limit, -1, -1):
        gradient = jet[1 : size + 1]
        held = region.stops(point, gradient)
        if held is not None:
            gradient = [choose(flag, 0.0, slope) for flag, slope in zip(held, gradient, strict=True)]
        metric = Metric(jet, size, held, repair=True)
        step: Sequence[Lane] = metric.solve(gradient)
        decrement = inner(gradient, step)
        contraction = decrement / previous
        usable = finite(jet[0] + decrement)
        # Along a narrow ridge the Hessian changes faster, and the errors are read from it.
        close = decrement <= tolerance * smaller(10 * metric.margin, 1.0)
        converged = usable & choose(
            metric.definite,
            close | ((decrement < _NOISE) & ((contraction > 0.8) | (caution < 1e-3))),
            decrement <= 1e-13,
        )
        if not remaining:
            # The way to a limit can be long, and this is near enough to it.
            converged = converged | (usable & (decrement < 1e-10))
        done = converged | ~usable | (caution < (1e-14 if remaining else np.inf))
        if stragglers and np.count_nonzero(~done) < stragglers * np.size(start[0]):
            done = done | True
        if some(done):
            trusted = converged & metric.definite
            top = region.clip([u + choose(trusted, d, 0.0) for u, d in zip(point, step, strict=True)])
            value = jet[0] + choose(trusted, decrement / 2, 0.0)
            running = roster.retire(done, [converged, value, metric.margin, contraction, *top, *step, *jet])
            if running is None:
                break
            region = region.take(running)
            point, step, jet = take(point, running), take(step, running), take(jet, running)
            state = take((decrement, previous, caution, radius, tolerance), running)
            decrement, previous, caution, radius, tolerance = state

        allowed = radius / region.length(step)
        fraction = region.room(point, step, smaller(allowed, 1.0)) * caution
        trial = region.clip([u + fraction * d for u, d in zip(point, step, strict=True)])
        found = function(trial, roster.index)
        slack = 1e-13 * abs(jet[0]) + choose(decrement < 10 * _NOISE, _NOISE, 0.0)
        better = finite(sum(found)) & (found[0] >= jet[0] + 1e-4 * fraction * decrement - slack)
        point, jet = choose_all(better, trial, point), choose_all(better, found, jet)
        previous = choose(better, choose(fraction == 1, decrement, np.inf), previous)
        radius = choose(better & (allowed < 1) & (caution == 1), 2 * radius, radius)
        caution = choose(better, smaller(4 * caution, _ONE), 0.3 * caution)
    return Climb.from_flat(roster.records, size)


def _over_corners(function: Function, start: Sequence[Lane], region: Region, limit: int) -> Climb:
    """Climb with the corners rounded less and less. The tops lie on a line in the end, which is followed."""
    assert region.corners is not None
    size, point = len(start), region.clip(start)
    smooth, radius = (
        Region(region.lower, region.upper, region.reach),
        max(region.corners.radius, 10 * _FINEST),
    )
    jet = function(point, None)
    slopes = jet[1 : size + 1]
    converged = there = abs(inner(slopes, Metric(jet, size).solve(slopes))) < 1e-20
    if not every(there):
        guess = last = point
        while True:
            with rounded(radius, searching=True):
                climb = maximize(function, guess, smooth, 1e-4 * radius, limit=max(limit, 50))
                # On a plateau the last step, which is taken on trust, may be long.
                before = [
                    u - choose(climb.margin > SINGULAR, d, 0.0)
                    for u, d in zip(climb.point, climb.step, strict=True)
                ]
                top = choose_all(
                    function(climb.point, None)[0] > climb.jet[0] - 1e-10, climb.point, region.clip(before)
                )
            way = [0.0 if last is point else u - u0 for u, u0 in zip(top, last, strict=True)]
            last = list(top)
            if radius < _FINEST:
                break
            guess, radius = [u + _SHRINK * d for u, d in zip(last, way, strict=True)], radius * _SHRINK
        with rounded(radius, searching=False):
            found = function(last, None)
        beyond = region.clip([u + d * _SHRINK / (1 - _SHRINK) for u, d in zip(last, way, strict=True)])
        value = function(beyond, None)[0]
        value, *last = choose_all(value >= found[0], [value, *beyond], [found[0], *last])
        point, jet = list(choose_all(there, point, last)), choose_all(there, jet, [value, *found[1:]])
        converged = there | climb.converged
    margin = Metric(jet, size, region.stops(point, jet[1 : size + 1])).margin
    return Climb(converged, jet[0], margin, 0.0 * jet[0], point, [0.0 * u for u in point], jet)


def _hopped(function: Function, climb: Climb, region: Region, limit: int) -> Climb:
    """Scan some standard errors along each coordinate's ridge, and climb from the highest few places too."""
    assert region.corners is not None
    size, count, offsets = len(climb.point), np.size(climb.value), np.linspace(-3, 3, 120)[:, None]
    here, inverse = stack(climb.point, count), Metric(climb.jet, size, repair=True).inverse()
    ways = np.nan_to_num([stack(row, count) / np.sqrt(row[i]) for i, row in enumerate(inverse)])
    trials = (here[:, None, None] + ways.transpose(1, 0, 2)[:, :, None] * offsets).reshape(size, -1, count)
    owners = np.tile(np.arange(count), trials.shape[1])
    values = function(region.take(owners).clip(list(trials.reshape(size, -1))), owners)[0].reshape(-1, count)
    peaks = np.where((values >= np.roll(values, 1, 0)) & (values >= np.roll(values, -1, 0)), values, -np.inf)
    chosen, owners = np.argsort(-peaks, axis=0)[:_HOPS].ravel(), owners[: _HOPS * count]
    near = region.take(owners)
    near = Region(near.lower, near.upper, near.reach, Corners(region.corners.radius / 30, False))
    others = _over_corners(restricted(function, owners), list(trials[:, chosen, owners]), near, limit)
    table = np.hstack([stack(climb.flat(), count), stack(others.flat(), len(owners))]).reshape(
        -1, _HOPS + 1, count
    )
    gains = np.where(table[0] > 0, table[1], -np.inf) + 1e-9 * (np.arange(_HOPS + 1) == 0)[:, None]
    best = table[:, gains.argmax(axis=0), np.arange(count)]
    lanes = list(best if is_batch(climb.value) else best[:, 0])
    return Climb.from_flat([lanes[0] > 0, *lanes[1:]], size)
