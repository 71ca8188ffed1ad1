"""The distribution of any quantity under a grid's mass.

Along each line of nodes the mass is interpolated, and cut exactly where the quantity crosses a value. The
lines run in the direction in which it changes most, so that what is summed across them is smooth.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ..numerics.lanes import Array, Index, Integers, Lane, stack
from .grid import BEND, Grid, below, stretched

Slopes = Callable[[Sequence[Lane], Index], Sequence[Lane]]
"""A quantity and its gradient on the free axes."""

_SLIGHT = 1e-13
_CELLS = 2**17


class Lines:
    def __init__(self, grid: Grid, values: Array, slopes: Slopes, axis: int, tolerance: float) -> None:
        self._precision = 10 * tolerance
        self._grid, self._slopes, self._axis = grid, slopes, axis
        count = grid.shape[axis]

        def lined(array: Array) -> Array:
            return np.moveaxis(np.broadcast_to(array, grid.log_mass.shape), axis + 1, -1)

        mass = lined(grid.mass)
        totals = mass.sum(axis=-1)
        live = np.nonzero(totals > _SLIGHT * grid.total.reshape(-1, *[1] * (totals.ndim - 1)))
        self._mode, self._totals = live[0], totals[live]
        self._mass, self._values = mass[live], lined(values)[live]
        self._starts = np.array([lined(w)[..., count // 2][live] for w in grid.points()])
        self._way = grid.axes[self._mode, :, axis].T
        self._starts -= self._way * stretched(grid.nodes(axis)[:, count // 2])[self._mode]
        self._places = np.broadcast_to(np.arange(count, dtype=float), self._mass.shape)
        self.turns = self._move_to_turns()
        """The mode and the value wherever the quantity turns back along a line."""

    def _at(self, line: Integers, place: Lane) -> tuple[Lane, Lane]:
        """The quantity and its slope along some lines, at places counted in nodes."""
        grid, mode = self._grid, self._mode[line]
        step = grid.step[mode, self._axis]
        t, way = grid.first[mode, self._axis] + step * place, self._way[:, line]
        value, *gradient = self._slopes(list(self._starts[:, line] + way * stretched(t)), grid.owner[mode])
        return value, (stack(gradient, len(line)) * way).sum(axis=0) * np.cosh(t / BEND) * step

    def _move_to_turns(self) -> tuple[Integers, Array]:
        """Reads the quantity at each peak, trough and pole, so that it is monotone between readings."""
        rises = np.sign(np.diff(self._values))
        heavy = self._mass[:, 1:-1] > _SLIGHT * self._grid.total[self._mode, None]
        line, node = np.nonzero((rises[:, :-1] != 0) & (rises[:, :-1] != rises[:, 1:]) & heavy)
        sign, node = rises[line, node], node + 1
        place, best = node + 0.0, self._values[line, node]
        nearly = best
        if len(line):
            way = np.sign(sign * self._at(line, place)[1])
            for step in 0.5 ** np.arange(1, 3 - 1.3 * np.log2(min(self._precision, 1e-3))):
                value, slope = self._at(line, place + way * step)
                better = (sign * value >= sign * best) & (sign * slope * way >= 0)
                place, best = np.where(better, place + way * step, place), np.where(better, value, best)
                nearly = best if step > self._precision**0.5 else nearly
            self._places = self._places.copy()
            self._places[line, node], self._values[line, node] = place, best
        # A peak has all but stopped rising by then, and a pole has not.
        return self._mode[line], np.where(sign * best > 30 * np.abs(nearly), sign * np.inf, best)

    def cut(self, limits: Array) -> Array:
        """The mass at or below limits ``(k, modes)``, and its derivative. A NaN limit is skipped."""
        found = np.zeros((2, limits.size))
        rows, lines = np.nonzero(~np.isnan(limits[:, self._mode]))
        for start in range(0, len(rows), step := max(_CELLS // self._mass.shape[1], 1)):
            row, line = rows[start : start + step], lines[start : start + step]
            cell = row * limits.shape[1] + self._mode[line]
            limit = limits.ravel()[cell]
            under = self._values[line] <= limit[:, None]
            event, node = np.nonzero(under[:, 1:] != under[:, :-1])
            place, slope = self._crossings(line[event], node, limit[event])
            part, height = below(self._mass[line[event]], place)
            density = height / np.abs(slope)
            found[0] += np.bincount(cell, self._totals[line] * under[:, -1], limits.size)
            found[0] += np.bincount(cell[event], np.where(under[event, node], part, -part), limits.size)
            found[1] += np.bincount(cell[event], np.where(np.isfinite(density), density, 0.0), limits.size)
        return found.reshape(2, *limits.shape)

    def _crossings(self, line: Integers, node: Integers, limit: Array) -> tuple[Lane, Lane]:
        """Where the quantity meets the limit between a node and the next, and its slope there."""
        grid, mode = self._grid, self._mode[line]
        left, right = self._values[line, node], self._values[line, node + 1]
        geometric = np.log(limit / left) / np.log(right / left)
        share = np.where(
            (right > 2 * left) & (left > 0) | (left > 2 * right) & (right > 0),
            geometric,
            (limit - left) / (right - left),
        )
        low, high = self._places[line, node], self._places[line, node + 1]
        place = low + (high - low) * np.where((share >= 0) & (share <= 1), share, 0.5)
        slope = np.full(len(line), np.inf)
        heavy = np.maximum(self._mass[line, node], self._mass[line, node + 1]) > _SLIGHT * grid.total[mode]
        active = np.flatnonzero(heavy)
        low, high, rising = low[active], high[active], left[active] <= limit[active]
        for _ in range(50):
            if not len(active):
                break
            here = place[active]
            value, change = self._at(line[active], here)
            slope[active] = change
            before = (value <= limit[active]) == rising
            low, high = np.where(before, here, low), np.where(before, high, here)
            newton = here - (value - limit[active]) / change
            place[active] = following = np.where((newton >= low) & (newton <= high), newton, (low + high) / 2)
            going = np.abs(following - here) > self._precision
            active, low, high, rising = active[going], low[going], high[going], rising[going]
        return place, slope


class CoordinateLines:
    """`Lines` for a free coordinate. It is linear along them, and the axes after its own do not move it."""

    def __init__(self, grid: Grid, i: int) -> None:
        size, count = len(grid.shape), len(grid.mode)
        axis = int(
            np.abs(grid.axes[:, i] / np.linalg.norm(grid.axes[:, i], axis=1, keepdims=True))
            .sum(axis=0)
            .argmax()
        )
        mass = grid.mass.reshape(count, *grid.shape[: i + 1], -1).sum(axis=-1) if i + 1 < size else grid.mass
        starts = grid.centre[:, i, None]
        for j in (j for j in range(i + 1) if j != axis):
            starts = (
                starts[:, :, None] + (grid.axes[:, i, j, None] * stretched(grid.nodes(j)))[:, None]
            ).reshape(count, -1)
        mass = np.moveaxis(mass, axis + 1, -1).reshape(count, -1, grid.shape[axis])
        totals = mass.sum(axis=-1)
        live = np.nonzero(totals > _SLIGHT * grid.total[:, None])
        self._mode, self._mass, self._totals, self._starts = live[0], mass[live], totals[live], starts[live]
        self._way, self._first, self._step = (
            a[live[0]] for a in (grid.axes[:, i, axis], grid.first[:, axis], grid.step[:, axis])
        )

    def cut(self, limits: Array) -> Array:
        found = np.zeros((2, *limits.shape))
        for row, limit in enumerate(limits):
            z = (limit[self._mode] - self._starts) / self._way
            part, height = below(
                self._mass, (BEND * np.arcsinh(np.nan_to_num(z) / BEND) - self._first) / self._step
            )
            density = height / (np.abs(self._way) * self._step * np.hypot(1, z / BEND))
            for whole, terms in zip(
                found, (np.where(self._way > 0, part, self._totals - part), density), strict=True
            ):
                whole[row] = np.bincount(self._mode, terms, len(limit))
        return found


def steepest_axis(grid: Grid, slopes: Slopes) -> int:
    gradient = stack(slopes(list(grid.centre.T), grid.owner)[1:], len(grid.owner))
    change = np.nan_to_num(np.abs(np.einsum("im,mij->mj", gradient, grid.axes)), posinf=0.0)
    return int((change / (change.sum(axis=1, keepdims=True) + 1e-300)).sum(axis=0).argmax())
