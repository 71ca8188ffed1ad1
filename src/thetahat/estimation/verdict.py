"""What the end of a search really is. A solver's own flag is only the first piece of evidence."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..likelihood.frame import Frame
from ..likelihood.terms import EXACT
from ..likelihood.transforms import LOG
from ..models.slots import LogLocation, Scale
from ..numerics.curvature import Metric, as_matrices
from ..numerics.lanes import Array, Integers, Lane, stack, take, within
from ..numerics.newton import Climb, Function, maximize
from ..numerics.region import Region
from .starts import Starter


class Outcome(IntEnum):
    OK = 0
    BOUNDARY = 1
    OUT_OF_RANGE = 2
    FLAT = 3
    """Some direction leaves the likelihood unchanged."""
    RIDGE = 4
    """The likelihood rises toward a limit that no parameter values reach."""
    UNBOUNDED = 5
    PINCHED = 6
    """The likelihood rises as an end of the support closes on a value."""
    WALLED = 7
    """The search is stopped where an expression leaves its argument's range."""
    NO_START = 8
    STALLED = 9
    NO_SOLUTION = 10
    BAD_DATA = 11


WELL_CONDITIONED = 1e-5
QUADRATIC = 0.05
"""Newton's decrement shrinks by far more than this at a regular maximum."""
VAGUE = 1e3
"""A standard error of this many units may be the flatness of a limit."""

_FAR = 50.0
_LEVEL = 1e-6
_SINGULAR = 1e-12


class Verdict(NamedTuple):
    outcome: Lane
    value: Lane
    point: Sequence[Lane]
    sides: Sequence[Lane]
    """For each coordinate, -1 or 1 if it is at or running toward that end; 2 if it is flat."""
    jet: Sequence[Lane]


def judge(
    function: Function, starter: Starter, region: Region, problems: Integers, start: Array, climb: Climb
) -> Verdict:
    """Examine searches, held in arrays, that ran from ``start`` on these problems."""
    frame, (size, count) = starter.frame, start.shape
    region = region.take(problems)
    point, jet, step = stack(climb.point, count), stack(climb.jet, count), stack(climb.step, count)
    converged, value = np.array(climb.converged), np.array(climb.value)

    # On a curved flat ridge the Hessian is singular only at the very top.
    if len(rough := np.flatnonzero(converged & (climb.margin < WELL_CONDITIONED))):
        finer = maximize(
            lambda u, index: function(u, problems[within(rough, index)]),
            list(point[:, rough]),
            region.take(rough),
            0.0,
            limit=3,
        )
        point[:, rough], jet[:, rough], value[rough] = finer.point, finer.jet, finer.value

    wild = np.maximum(np.abs(point), np.abs(start)) / 5
    units = np.array(
        [w if u is None else u + 0 * w for u, w in zip(take(starter.units, problems), wild, strict=True)]
    )
    units[~(units > 0)] = 1.0
    lower, upper = (
        stack([far if bound is None else bound for bound in bounds], count)
        for bounds, far in ((region.lower, -np.inf), (region.upper, np.inf))
    )
    sides = (point >= upper).astype(int) - (point <= lower)
    curvature = as_matrices(list(jet[size + 1 :]), size, count)
    diagonal = curvature.diagonal(axis1=1, axis2=2).T
    slope = jet[1 : size + 1]
    held = (sides * slope > 0) & (slope**2 > 1e-14 * diagonal)

    def falls(which: Integers, moves: Array) -> Array:
        """How far the likelihood falls over moves ``(k, p, m)``; NaN where a bound is in the way."""
        trials = point[:, which] + moves
        blocked = ((trials < lower[:, which]) | (trials > upper[:, which])).any(axis=1)
        flat = list(np.clip(trials, lower[:, which], upper[:, which]).transpose(1, 0, 2).reshape(size, -1))
        found = function(flat, np.tile(problems[which], len(moves)))[0].reshape(len(moves), -1)
        return np.where(blocked, np.nan, np.where(np.isfinite(found), value[which] - found, np.inf))

    def along_axes(which: Integers, distance: float) -> tuple[Array, Array]:
        moves = np.eye(size)[:, :, None] * units[:, which] * distance
        both = falls(which, np.concatenate([-moves, moves]))
        return both[:size], both[size:]

    def firmness(pinned: Lane) -> tuple[Lane, Lane]:
        metric = Metric(list(jet), size, list(pinned))
        variances = stack([row[i] for i, row in enumerate(metric.inverse())], count)
        return metric.margin, np.where(pinned, 0.0, np.sqrt(variances) / units).max(axis=0)

    outcome = np.where(sides.any(axis=0), Outcome.BOUNDARY, Outcome.OK)
    margin, vagueness = firmness(held)
    regular = (margin > WELL_CONDITIONED) & (climb.contraction < QUADRATIC) & (vagueness < VAGUE)
    travel = (point - start) / units

    if len(doubtful := np.flatnonzero(converged & ~regular)):
        # A coordinate is loose on a side where a long way off the likelihood is no lower.
        down, up = (np.abs(fall) < _LEVEL for fall in along_axes(doubtful, _FAR))
        loose = np.zeros_like(sides)
        loose[:, doubtful] = np.where(down & up, 2, up.astype(int) - down)
        loose[held] = 0
        margin, vagueness = firmness(held | (loose != 0))
        ends = np.array([stack(take(pair, problems), count) for pair in frame.ends])
        infinite = (np.isinf(np.where(loose > 0, ends[:, 1], ends[:, 0])) & (np.abs(loose) == 1)).any(axis=0)
        limits, idle = (np.abs(loose) == 1).sum(axis=0), (loose == 2).any(axis=0)
        stride = np.abs(step / units).max(axis=0)
        drifting = (climb.contraction > QUADRATIC) & (stride > 1e-2) & (limits == 0)
        singular = ~(margin > _SINGULAR)
        ridge = drifting | (
            (limits > 0) & (idle | singular | (vagueness > VAGUE) | ((limits > 1) & infinite))
        )
        ridge |= singular & (np.abs(travel).max(axis=0) > 2 * _FAR)
        flat = (idle | singular) & ~ridge
        heading = np.sign(step) * (np.abs(step / units) > stride / 10)
        marks = np.where(flat & ~idle, 2 * _weakest(curvature, held), np.where(drifting, heading, loose))
        marks = np.where(ridge | flat, marks, np.where(loose != 0, loose, sides))
        found = np.select([ridge, flat, limits > 0], [Outcome.RIDGE, Outcome.FLAT, Outcome.BOUNDARY], outcome)
        outcome[doubtful], sides[:, doubtful] = found[doubtful], marks[:, doubtful]

    if len(stuck := np.flatnonzero(~converged)):
        gone = np.abs(travel[:, stuck]) > 12
        walled = np.isinf(np.concatenate(along_axes(stuck, 1e-5))).any(axis=0)
        wall = Outcome.PINCHED if any(frame.chart.moving) and not all(frame.model.sharp) else Outcome.WALLED
        causes = [
            ~np.isfinite(jet[:, stuck].sum(axis=0)),
            walled & (wall == Outcome.PINCHED),
            gone.any(axis=0),
            walled,
        ]
        outcome[stuck] = np.select(causes, [Outcome.NO_START, wall, Outcome.UNBOUNDED, wall], Outcome.STALLED)
        sides[:, stuck] = np.sign(np.nan_to_num(travel[:, stuck])) * (np.abs(travel[:, stuck]) > 3)
    for i in frame.irregular:
        outcome[point[i] <= lower[i] + 1e-6] = Outcome.PINCHED
    for i, gone in collapsed(frame, list(point), list(travel), problems).items():
        outcome[gone] = Outcome.UNBOUNDED
        sides[:, gone] = 0
        sides[i, gone] = np.where(travel[i, gone] > 12, 1, -1)
    return Verdict(outcome, value, list(point), list(sides), list(jet))


def collapsed(
    frame: Frame, point: Sequence[Lane], travel: Sequence[Lane], problems: Integers | None
) -> dict[int, Lane]:
    """Where a spread has shrunk to the data's rounding error, which gives a false maximum."""
    low, high = take([frame.sketch.low, frame.sketch.high], problems)
    found = {}
    uncensored = not frame.model.discrete and any(rows.kind == EXACT for rows in frame.batch.terms)
    for i, transform in enumerate(frame.chart.transforms):
        if transform is LOG:
            found[i] = (low == high) & (abs(travel[i]) > 25) & uncensored
            if frame.chart.inner and type(frame.chart.homes[i][0]) is Scale:
                logged = type(frame.model.slots[0]) is LogLocation
                size = abs(np.log(high)) + abs(np.log(low)) + 1 if logged else abs(high) + abs(low)
                found[i] = found[i] | (point[i] < np.log(4e-16 * size))
    return found


def _weakest(curvature: Array, held: Lane) -> Array:
    """Which coordinates, ``(p, m)``, take part in the directions of least curvature."""
    matrices = np.where(held.T[:, :, None] | held.T[:, None, :], np.eye(len(held)), np.nan_to_num(curvature))
    unit = np.sqrt(np.abs(matrices.diagonal(axis1=1, axis2=2)))
    unit[~(unit > 1e-150)] = 1.0
    values, vectors = np.linalg.eigh(np.nan_to_num(matrices / unit[:, :, None] / unit[:, None, :]))
    weak = values <= np.maximum(values[:, :1], 1e-10)
    return ((np.abs(vectors) * weak[:, None, :]).max(axis=2) > 1e-3).T  # type: ignore[no-any-return]
