"""A posterior of up to four parameters, by deterministic quadrature."""

from collections.abc import Callable

import numpy as np

from ..estimation.quantities import Target
from ..numerics.lanes import Array, Integers, Lane
from .curves import Curve
from .engine import NumericalEngine
from .grid import Grid, stretched
from .modes import Modes, Status
from .refinement import Refiner, own_error
from .surface import Surface

MOST_PARAMETERS = 4
WORST = 1e-3
"""An answer whose error cannot be brought below this is not given."""


def default_tolerance(size: int, grouped: bool) -> float:
    return max((1e-10, 1e-8, 2e-5, 1e-4)[size - 1], 1e-5 * grouped)


class Quadrature(NumericalEngine):
    method = "quadrature"

    def __init__(
        self, surface: Surface, modes: Modes, status: Integers, tolerance: float, insist: bool
    ) -> None:
        super().__init__(surface, modes, status)
        self.tolerance, self.refiner = tolerance, Refiner(surface, self.modes, tolerance, insist)
        grids, built = self.refiner.build()
        self.status = np.maximum(self.status, built)
        error = self.gather(grids, lambda grid: own_error(grid) * grid.total) / self.gather(
            grids, lambda grid: grid.total
        )
        self.status[(self.status == Status.OK) & ~(error < max(WORST, tolerance))] = Status.FAILED
        self.grids = [g.select(ok) for g in grids if (ok := self.status[g.owner] == Status.OK).any()]
        self.error = np.where(self.status == Status.OK, error, np.nan)
        self.log_integral = np.log(self.totals(self.grids)) + self.refiner.offset

    def gather(self, grids: list[Grid], of: Callable[[Grid], Array]) -> Lane:
        """The sum over each problem's modes."""
        total = np.zeros(self.surface.count)
        for grid in grids:
            np.add.at(total, grid.owner, of(grid))
        return total

    def totals(self, grids: list[Grid]) -> Array:
        total = self.gather(grids, lambda grid: grid.total)
        return np.where(total > 0, total, np.nan)

    def refined(
        self, grids: list[Grid], errors: Callable[[Grid], Array], slack: float = 1
    ) -> tuple[list[Grid], Array]:
        """Grids on which a result's error, as a share of the mass, is small enough; and that error."""
        total, waiting, done, error = self.totals(grids), list(grids), [], np.zeros(self.surface.count)
        while waiting:
            grid = waiting.pop()
            found = errors(grid) / total[grid.owner]
            rough = found > slack * self.refiner.aim(grid)
            finer = self.refiner.finer(grid.select(rough)) if rough.any() else None
            if finer is None:
                rough[:] = False
            waiting += finer or []
            if not rough.all():
                done.append(grid.select(~rough))
                error += np.bincount(grid.owner[~rough], found[~rough], len(error))
        return done, error

    def curve(self, target: Target) -> Curve:
        from .grid_curves import GridCurve, ParameterCurve

        reading, chart, name = self.reading(target), self.surface.frame.chart, target.quantity.parameter
        if name is not None and chart.stands_apart(i := chart.names.index(name)):
            return ParameterCurve(self, reading, i)
        return GridCurve(self, reading)

    def clouds(self, finer: int) -> list[tuple[Array, Integers, Array]] | None:
        grids = [grid.chain()[max(-finer, 0)] for grid in self.grids]
        for _ in range(finer):
            parts = [self.refiner.finer(grid) for grid in grids]
            if any(part is None for part in parts):
                return None
            grids = [grid for part in parts for grid in part or ()]
        total, clouds = self.totals(grids), []
        for grid in grids:
            weights = grid.mass / grid.spread(total[grid.owner])
            kept = weights > 1e-17
            *w, owner = (
                np.broadcast_to(a, kept.shape)[kept] for a in (*grid.points(), grid.spread(grid.owner))
            )
            clouds.append((np.array(w), owner, weights[kept]))
        return clouds

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        draws = np.full((self.surface.size, self.surface.count, size), np.nan)
        places = {int(mode): (grid, i) for grid in self.grids for i, mode in enumerate(grid.mode)}
        for problem in np.flatnonzero(self.status == Status.OK):
            first, last = np.searchsorted(self.modes.owner, [problem, problem + 1])
            own = [grid.select(np.array([i])) for grid, i in map(places.__getitem__, range(first, last))]
            shares = np.array([grid.total[0] for grid in own])
            counts = rng.multinomial(size, shares / shares.sum())
            w = np.hstack([self._draw_from(grid, rng, n) for grid, n in zip(own, counts, strict=True)])
            draws[:, problem] = self.surface.parameters(
                list(rng.permutation(w, axis=1)), np.full(size, problem)
            )
        return draws

    def _draw_from(self, grid: Grid, rng: np.random.Generator, size: int) -> Array:
        """By rejection, under a roof over each cell that is a little above its highest corner."""
        roof = grid.log_mass[0]
        for axis, count in enumerate(grid.shape):
            roof = np.maximum(roof.take(range(count - 1), axis), roof.take(range(1, count), axis))
        roof = roof + 0.1 * len(grid.shape)
        cumulative, found = np.cumsum(np.exp(roof)), np.empty((len(grid.shape), 0))
        while found.shape[1] < size:
            tries = min(int(1.2 * (size - found.shape[1]) * cumulative[-1] / grid.total[0]) + 16, 2**20)
            cells = np.searchsorted(cumulative, rng.random(tries) * cumulative[-1])
            places = np.array(np.unravel_index(cells, roof.shape)) + rng.random((len(grid.shape), tries))
            t = grid.first.T + grid.step.T * places
            w = grid.centre.T + grid.axes[0] @ stretched(t)
            kept = np.log(rng.random(tries)) < self.refiner.between_nodes(grid, t, w) - roof.ravel()[cells]
            found = np.hstack([found, w[:, kept]])
        return found[:, :size]
