"""Builds each mode's grid: wide enough for its tails, and then finer until its error estimate is met."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..numerics.lanes import Array, Integers, Lane
from .grid import BEND, Field, Grid, estimated_error, margins, per_mode
from .lines import CoordinateLines
from .modes import Modes, Status
from .surface import Surface

_FIRST_STEP, _RATIO = 1.45, 2**-0.5
_FIRST_REACH = 6.5
_FURTHEST = 240.0
"""Before stretching; after it, 1e26 widths."""
_CHUNK = 2**18
_MOST_NODES = 6_000_000
_MOST_ALONG_AN_AXIS = 6000
_MOST_WORK = 1.5e9
"""Nodes times rows, for one grid."""
_CHEAP_WORK, _FIVE_DIGITS = 4e6, 1e-5
_PROBES = np.array([[-1.2], [-0.15], [0.95]])
_FREEDOM = 10.0


class _Job(NamedTuple):
    mode: Integers
    low: Array
    high: Array
    level: int
    previous: Grid | None
    widened: bool = False

    def select(self, which: Lane) -> "_Job":
        previous = self.previous and self.previous.select(which)
        return _Job(self.mode[which], self.low[which], self.high[which], self.level, previous, self.widened)


class Refiner:
    def __init__(self, surface: Surface, modes: Modes, tolerance: float, insist: bool) -> None:
        self._insist = insist
        self.finer = lru_cache(8)(self._finer)
        self._surface, self.modes, self.tolerance = surface, modes, tolerance
        heaviest = modes.heaviest()
        self.offset = np.full(surface.count, np.nan)
        """What the nodes' log masses are relative to."""
        self.offset[heaviest.owner] = heaviest.log_mass
        self._siblings = np.searchsorted(modes.owner, modes.owner), np.bincount(modes.owner)[modes.owner]

    def build(
        self, tilt: Field | None = None, start: list[Grid] | None = None
    ) -> tuple[list[Grid], Integers]:
        """Grids, and each problem's status. They also cover the density times exp(tilt), if that is given."""
        size, count = self._surface.size, len(self.modes.owner)
        reach = np.full((count, size), _FIRST_REACH)
        jobs = (
            [_Job(np.arange(count), -reach, reach, 0, None)]
            if start is None
            else [_after(g, 0, None) for g in start]
        )
        grids: list[Grid] = []
        status = np.full(self._surface.count, Status.OK)
        while jobs:
            job = jobs.pop()
            if not len(job.mode):
                continue
            if (halves := self._divided(job)) is not None:
                jobs += halves
            elif self._affordable(job, 1 if tilt is None else 10):
                jobs += self._advance(job, tilt, grids, status)
            elif not job.widened and job.previous is not None and len(job.previous.chain()) == 3:
                grids.append(job.previous)
            else:
                status[self.modes.owner[job.mode]] = Status.FAILED
        return [
            grid.select(status[grid.owner] == Status.OK)
            for grid in grids
            if (status[grid.owner] == Status.OK).any()
        ], status

    def aim(self, grid: Grid) -> float:
        """Digits beyond the fifth are sought only while they are cheap, unless they were asked for."""
        dear = not self._insist and grid.log_mass[0].size * self._surface.cost > _CHEAP_WORK
        return max(self.tolerance, _FIVE_DIGITS * dear)

    def _finer(self, grid: Grid) -> list[Grid] | None:
        """The next grids over the same ranges, or None if they would cost too much."""
        jobs, grids = [_after(grid, grid.level + 1, grid)], []
        while jobs:
            job = jobs.pop()
            if (halves := self._divided(job)) is not None:
                jobs += halves
            elif self._affordable(job):
                grids.append(self._evaluated(job, grid.whole))
            else:
                return None
        return grids

    def _counts(self, job: _Job) -> Integers:
        return np.ceil((job.high - job.low) / (_FIRST_STEP * _RATIO**job.level) - 1e-9).astype(np.intp) + 1

    def _divided(self, job: _Job) -> list[_Job] | None:
        """Modes share a grid's shape only while that wastes little, and fits in memory."""
        counts = self._counts(job)
        nodes, shared = counts.prod(axis=1, dtype=float), counts.max(axis=0).prod(dtype=float)
        work = len(nodes) * shared
        if len(nodes) == 1 or (work <= _CHUNK and (work < _CHUNK / 16 or shared < 2 * nodes.mean())):
            return None
        return [
            job.select(part)
            for part in np.array_split(
                np.argsort(nodes, kind="stable"), max(2, min(int(work // _CHUNK) + 1, len(nodes)))
            )
        ]

    def _affordable(self, job: _Job, thrift: float = 1) -> bool:
        counts = self._counts(job).max(axis=0)
        nodes = thrift * counts.prod(dtype=float)
        # However many rows there are, the first three grids are needed.
        cheap = nodes * self._surface.cost <= _MOST_WORK or job.level <= 4
        return bool(nodes <= _MOST_NODES and counts.max() <= _MOST_ALONG_AN_AXIS and cheap)

    def _evaluated(self, job: _Job, whole: bool) -> Grid:
        modes, counts = self.modes.select(job.mode), self._counts(job).max(axis=0)
        step = (job.high - job.low) / (counts - 1)
        blank = np.broadcast_to(0.0, (len(job.mode), *counts))
        grid = Grid(
            job.mode, modes.owner, modes.centre, modes.axes, job.low, step, blank, job.level, job.previous
        )
        where = None if whole else _worth_evaluating(grid, self.tolerance)
        log_mass = self._log_mass(grid, where)
        while where is not None and (more := _frontier(log_mass, where, self.tolerance)).any():
            log_mass, where = np.maximum(log_mass, self._log_mass(grid, more)), where | more
        previous = job.previous and replace(
            job.previous, coarser=job.previous.coarser and replace(job.previous.coarser, coarser=None)
        )
        return replace(grid, log_mass=log_mass, coarser=previous, whole=whole)

    def _log_mass(self, grid: Grid, where: Lane) -> Lane:
        stretch = sum(grid.spread(np.log(np.cosh(grid.nodes(j) / BEND)), j) for j in range(len(grid.shape)))
        share = self._share(grid.mode, grid.points, grid.spread)
        return np.fmax(
            grid.at_nodes(self._surface, where) + (stretch + grid.spread(self._volume(grid)) + share), -np.inf
        )

    def between_nodes(self, grid: Grid, t: Array, w: Array) -> Array:
        """What `Grid.log_mass` would be at other points, ``(p, k)``, of a grid of one mode."""
        values = self._surface(list(w), np.repeat(grid.owner, w.shape[1])) + np.log(np.cosh(t / BEND)).sum(
            axis=0
        )
        return values + self._volume(grid) + self._share(grid.mode, lambda: list(w), np.positive)  # type: ignore[no-any-return]

    def _volume(self, grid: Grid) -> Array:
        return np.log(grid.step * grid.axes.diagonal(axis1=1, axis2=2)).sum(axis=1) - self.offset[grid.owner]  # type: ignore[no-any-return]

    def _share(
        self, mode: Integers, points: Callable[[], list[Array]], spread: Callable[[Lane], Lane]
    ) -> Lane:
        """Where there are several modes, each grid takes the part of the density that is nearest its own."""
        first, count = (column[mode] for column in self._siblings)
        if count.max() == 1:
            return 0.0
        modes, w = self.modes, points()

        def claim(which: Integers) -> Lane:
            inverse = np.linalg.inv(modes.axes[which])
            gaps = [point - spread(centre) for point, centre in zip(w, modes.centre[which].T, strict=True)]
            z = (sum(spread(inverse[:, i, j]) * gaps[j] for j in range(i + 1)) for i in range(len(w)))
            return spread(modes.height[which]) - (_FREEDOM + len(w)) / 2 * np.log1p(
                sum(a * a for a in z) / _FREEDOM
            )

        claims = [
            claim(first + np.minimum(k, count - 1)) + spread(np.log(1.0 * (k < count)))
            for k in range(count.max())
        ]
        return claim(mode) - np.logaddexp.reduce(claims)

    def _on_bound(self, grid: Grid) -> Lane:
        return self._surface.on_bound(grid.points(), grid.spread(grid.owner))

    def _advance(self, job: _Job, tilt: Field | None, finished: list[Grid], status: Integers) -> list[_Job]:
        grid = self._evaluated(job, whole=tilt is not None)
        weights = grid.mass
        if tilt is not None:
            logs = np.fmax(grid.log_mass + grid.at_nodes(tilt), grid.log_mass)
            tilted = np.exp(logs - grid.spread(per_mode(logs, np.max)))
            weights = tilted + weights / grid.spread(per_mode(weights, np.max))
        low, high, open_ended = job.low.copy(), job.high.copy(), np.zeros(len(job.mode), bool)
        for axis, margin in enumerate(margins(weights)):
            share, nodes = margin / margin.sum(axis=1, keepdims=True), grid.nodes(axis)
            for ends, way, order in (low, -1, slice(None)), (high, 1, slice(None, None, -1)):
                # The outermost node that matters, and then one more.
                matters = share[:, order].cumsum(axis=1) > self.tolerance / 20
                inner = np.take_along_axis(
                    nodes[:, order], np.maximum(matters.argmax(axis=1) - 1, 0)[:, None], 1
                )[:, 0]
                cut = share[:, order][:, 0] > self.tolerance / 4
                ends[:, axis] = np.where(
                    cut, 1.4 * ends[:, axis] + way, np.where(way * inner > 1, inner, way)
                )
                open_ended |= cut
        endless = (np.maximum(-low, high) > _FURTHEST).any(axis=1) | ~(per_mode(weights) < np.inf)
        status[grid.owner[endless]] = Status.IMPROPER
        status[grid.owner[~(grid.total > 0)]] = Status.FAILED
        if any(self._surface.bounded) and np.any(near := self._on_bound(grid)):
            sums = (per_mode(part) for part in (weights * near, weights))
            proper = tilt is None and self._surface.prior.normalized
            status[grid.owner[next(sums) > 1e-3 * next(sums)]] = Status.FAILED if proper else Status.IMPROPER
        alive = status[grid.owner] == Status.OK
        done = alive & ~open_ended
        # The coarsest grids are only ever good for two or three digits.
        aim = self.aim(grid)
        least = 2 + (aim < 3e-3) + (aim < 1e-6)
        done &= job.level >= least and own_error(grid) <= aim
        if done.any():
            finished.append(grid.select(done))
        following = _Job(job.mode, low, high, max(job.level + 1, least - 2), grid)
        wider = following._replace(level=job.level, previous=job.previous, widened=True)
        return [following.select(alive & ~open_ended & ~done), wider.select(alive & open_ended)]


def _after(grid: Grid, level: int, previous: Grid | None) -> _Job:
    return _Job(grid.mode, grid.first, grid.first + grid.step * (np.array(grid.shape) - 1), level, previous)


def _probed(grid: Grid) -> Array:
    widths = np.linalg.norm(grid.axes, axis=2)
    cuts = [
        CoordinateLines(grid, i).cut(centre + _PROBES * widths[:, i])[0]
        for i, centre in enumerate(grid.centre.T)
    ]
    return np.vstack([grid.total, *cuts]).T


def own_error(grid: Grid) -> Array:
    """The estimated error in the distribution of any free coordinate."""
    if len(chain := grid.chain()) < 3:
        return np.full(len(grid.mode), np.inf)
    for rule in chain:
        if rule.probed is None:
            rule.probed = _probed(rule)
    return estimated_error(*(rule.probed.T / grid.total for rule in chain))


def _worth_evaluating(grid: Grid, tolerance: float) -> Lane:
    """In three or more dimensions most of a box is empty, as the grid before shows. None means all."""
    before = grid.coarser
    if before is None or len(grid.shape) < 3 or len(grid.mode) > 1 or grid.log_mass.size < 5000:
        return None
    heavy = (before.log_mass > before.log_mass.max() + np.log(tolerance / 30))[0]
    for axis, count in enumerate(before.shape):
        places = (grid.nodes(axis)[0] - before.first[0, axis]) / before.step[0, axis]
        left, right = (np.clip(f(places), 0, count - 1).astype(np.intp) for f in (np.floor, np.ceil))
        heavy = heavy.take(left, axis) | heavy.take(right, axis)
    return heavy[None]


def _frontier(log_mass: Array, where: Lane, tolerance: float) -> Lane:
    """The nodes that were passed over although mass lies near them, as along a thin ridge."""
    near = log_mass > log_mass.max() + np.log(tolerance)
    for rounds in range(2):
        for axis in range(1, where.ndim):
            view = np.moveaxis(near, axis, 0)
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
        if not rounds and not (near & ~where).any():
            break
    return near & ~where
