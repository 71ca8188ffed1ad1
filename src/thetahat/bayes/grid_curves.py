"""The distribution of a quantity, read from a posterior's grids."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from ..numerics.lanes import Array, Index, Lane
from .curves import Curve, invert
from .grid import Grid, estimated_error, on_faces, per_mode
from .lines import CoordinateLines, Lines, steepest_axis
from .modes import Status
from .quadrature import WORST, Quadrature
from .reading import Reading, unless_divergent


class GridCurve(Curve):
    def __init__(self, engine: Quadrature, reading: Reading) -> None:
        self._engine, self._reading, self.count = engine, reading, engine.surface.count
        self.tail = float(np.clip(engine.tolerance * 1e3, 1e-6, 2e-3))
        self._known: dict[int, tuple[Grid, Array]] = {}
        self._lined: dict[tuple[int, int], Lines] = {}
        self._check_defined()

    def _check_defined(self) -> None:
        for grid in self._engine.grids:
            lost = per_mode(grid.mass * np.isnan(self._values(grid)))
            if (lost > self._engine.tolerance * grid.total).any():
                raise self._reading.undefined()

    def _values(self, grid: Grid) -> Array:
        if id(grid) not in self._known:
            self._known[id(grid)] = grid, grid.at_nodes(self._reading)
        return self._known[id(grid)][1]

    def _lines(self, grid: Grid, axis: int) -> Lines:
        if (id(grid), axis) not in self._lined:
            self._lined[id(grid), axis] = Lines(
                grid, self._values(grid), self._reading.slopes, axis, self._engine.tolerance
            )
        return self._lined[id(grid), axis]

    def _rough_quantiles(self, grid: Grid, probability: Array) -> Array:
        """Of the nodes of each mode, ``(k, m)``."""
        coarse = grid.chain()[1]
        values, mass = (a.reshape(len(grid.mode), -1) for a in (self._values(coarse), coarse.mass))
        order = np.argsort(values, axis=1)
        cumulative = np.take_along_axis(mass, order, 1).cumsum(axis=1) / coarse.total[:, None]
        each = np.arange(len(values))
        places = (
            np.searchsorted((cumulative + 2 * each[:, None]).ravel(), np.nan_to_num(probability) + 2 * each)
            - each * values.shape[1]
        )
        return values[each, order[each, np.clip(places, 0, values.shape[1] - 1)]]  # type: ignore[no-any-return]

    def _errors(self, grid: Grid) -> Array:
        """Of the mass below a few values."""
        probes = self._rough_quantiles(grid, np.array([[0.1], [0.45], [0.85]]))
        # A value that a node has exactly would flatter the rule that it came from.
        probes = np.array([[0.9, 0.1, 0], [0, 0.87, 0.13], [0, 0.11, 0.89]]) @ np.nan_to_num(
            probes, posinf=1e300, neginf=-1e300
        )
        axis, found = steepest_axis(grid, self._reading.slopes), []
        for rule in grid.chain():
            found.append(self._lines(rule, axis).cut(probes)[0])
        return estimated_error(*found)

    @cached_property
    def _settled(self) -> tuple[list[tuple[Grid, Lines]], Array, Array]:
        """The grids that are fine enough for this quantity, each problem's total mass, and its error."""
        engine = self._engine
        grids, error = engine.refined(engine.grids, self._errors)
        lines = [(grid, self._lines(grid, steepest_axis(grid, self._reading.slopes))) for grid in grids]
        return lines, engine.totals(grids), error + engine.tolerance / 2

    def error(self) -> Array:
        return self._settled[2] + 0 * self._settled[1]

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        lines, total, _ = self._settled
        return _summed(lines, x, total)

    @cached_property
    def _range(self) -> Array:
        least, greatest = np.full((2, self.count), np.nan)
        for grid, lines in self._settled[0]:
            values = np.where(grid.mass > 0, self._values(grid), np.nan).reshape(len(grid.mode), -1)
            np.fmin.at(least, grid.owner[lines.turns[0]], lines.turns[1])
            np.fmax.at(greatest, grid.owner[lines.turns[0]], lines.turns[1])
            np.fmin.at(least, grid.owner, np.fmin.reduce(values, axis=1))
            np.fmax.at(greatest, grid.owner, np.fmax.reduce(values, axis=1))
        return np.array([least, greatest])

    def quantile(self, probability: Array) -> Array:
        guess = np.full(probability.shape, np.nan)
        for grid, _ in self._settled[0]:
            guess[:, grid.owner] = self._rough_quantiles(grid, probability[:, grid.owner])
        low, high = np.clip(self._range, -1e300, 1e300)
        found = invert(self, probability, np.clip(guess, low, high), low, high, self._engine.tolerance**0.5)
        found = np.where(np.abs(found) > 0.99e300, found * np.inf, found)
        if ((probability == 0) | (probability == 1)).any():
            low, high = (
                self._reading.ends(self._range[0], self._range[1], self._middle[0]) + 0 * self._settled[1]
            )
            found = np.where(probability == 0, low, np.where(probability == 1, high, found))
        return found

    def _moment(self, order: int, about: Array, unit: Array) -> Array:
        """The mean of ((quantity - about)/unit)**order, or NaN if it cannot be found."""
        engine = self._engine

        @cache
        def sums(grid: Grid) -> Array:
            """Of the terms; of their sizes; and of those on the faces."""
            gap = (self._values(grid) - grid.spread(about[grid.owner])) / grid.spread(unit[grid.owner])
            terms = grid.mass * gap**order
            if not np.isfinite(terms).all():
                terms = np.where(np.isfinite(terms), terms, 0.0)
                # Rounding can make the quantity infinite, which is harmless if the terms have died away.
                reach = np.where(np.isfinite(gap**order) & (grid.mass > 0), np.abs(gap), 0.0)
                last = np.abs(terms) * (reach > grid.spread(per_mode(reach, np.max)) / 1.01)
                rounded = per_mode(np.isinf(gap**order) & (grid.mass > 0), np.any)
                terms = terms * grid.spread(
                    np.where(rounded & (per_mode(last, np.max) > 2e-5 * grid.total), np.nan, 1)
                )
            sizes = np.abs(terms) if order % 2 else terms
            rim = on_faces(sizes)
            if len(grid.shape) > 2 and not grid.whole:
                rim = rim + per_mode(sizes * (grid.mass < grid.mass.max() * engine.tolerance / 30))
            return np.array([per_mode(terms), per_mode(sizes), rim])

        def total(grid: Grid) -> Array:
            return sums(grid)[0]  # type: ignore[no-any-return]

        def tilt(w: Sequence[Lane], index: Index) -> Lane:
            size = order * np.log(np.abs(self._reading(w, index) - about[index]) / unit[index])
            return np.where(size < np.inf, size, -np.inf)

        def spills(grid: Grid) -> Lane:
            _, sizes, faces = sums(grid)
            return ~(faces <= 30 * engine.tolerance * (grid.total + sizes))

        def errors(grid: Grid) -> Lane:
            found = [(total(rule) / rule.total)[None] for rule in grid.chain()]
            return grid.total * estimated_error(*found) / (1 + np.abs(found[0][0]))

        exists = np.isfinite(about)
        grids = [grid.select(exists[grid.owner]) for grid in engine.grids if exists[grid.owner].any()]
        cut = [spills(grid) for grid in grids]
        wider, status = engine.refiner.build(
            tilt, [g.select(c) for g, c in zip(grids, cut, strict=True) if c.any()]
        )
        grids = wider + [g.select(~c) for g, c in zip(grids, cut, strict=True) if not c.all()]
        grids, error = engine.refined(grids, errors, 5 * order**2)
        lost = engine.gather(grids, lambda grid: sums(grid)[2] / (grid.total + sums(grid)[1]))
        found = (error < WORST) & (lost < WORST) & (status == Status.OK)
        return np.where(found, engine.gather(grids, total) / engine.totals(grids), np.nan)

    @cached_property
    def _middle(self) -> Array:
        """A typical value and a typical spread."""
        found = np.full((2, self.count), np.nan)
        for grid in self._engine.grids:
            low, middle, high = self._rough_quantiles(grid, np.array([[0.05], [0.5], [0.95]]))
            found[:, grid.owner] = middle, np.maximum((high - low) / 3, 1e-300)
        return found

    @cached_property
    def _heavy(self) -> Lane:
        """Whether there is no variance."""
        return self._reading.divergence(2).any(axis=0)

    @cached_property
    def _mean(self) -> Array:
        middle, unit = self._middle
        divergence = self._reading.divergence(1) if self._heavy.any() else np.zeros((2, self.count), bool)
        value = middle + unit * self._moment(1, np.where(divergence.any(axis=0), np.nan, middle), unit)
        return unless_divergent(value, divergence) + 0 * self._engine.log_integral

    def mean(self) -> Array:
        return self._mean

    def variance(self) -> Array:
        unit, diverges = self._middle[1], self._heavy | np.isinf(self._mean)
        value = unit**2 * self._moment(2, np.where(diverges, np.nan, self._mean), unit)
        return np.where(diverges & ~np.isnan(self._mean), np.inf, value)


class _Coordinate(Curve):
    """The distribution of a free coordinate, for which the grids were refined."""

    def __init__(self, engine: Quadrature, i: int) -> None:
        self._total, self.count = engine.totals(engine.grids), engine.surface.count
        self._lines = [(grid, CoordinateLines(grid, i)) for grid in engine.grids]
        self._precision, main = engine.tolerance**0.5, engine.modes.heaviest()
        self.centre, self.width, self._low, self._high = np.full((4, self.count), np.nan)
        self.centre[main.owner], self.width[main.owner] = (
            main.centre[:, i],
            np.linalg.norm(main.axes[:, i], axis=1),
        )
        for grid in engine.grids:
            w = grid.points()[i].reshape(len(grid.mode), -1)
            np.fmin.at(self._low, grid.owner, w.min(axis=1))
            np.fmax.at(self._high, grid.owner, w.max(axis=1))

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        return _summed(self._lines, x, self._total)

    def quantile(self, probability: Array) -> Array:
        from scipy.special import ndtri

        guess = np.clip(self.centre + self.width * ndtri(probability), self._low, self._high)
        return invert(self, probability, guess, self._low, self._high, self._precision, self.width)


class ParameterCurve(GridCurve):
    """A parameter that is a monotone function of one free coordinate, which makes everything simpler."""

    def __init__(self, engine: Quadrature, reading: Reading, i: int) -> None:
        self._i, self._coordinate = i, _Coordinate(engine, i)
        self._rising = engine.surface.frame.chart.transforms[i].rising
        super().__init__(engine, reading)

    def _check_defined(self) -> None:
        pass

    def _at(self, w: Array, index: Index = None) -> list[Array]:
        """The parameter and its slope. The other coordinates do not matter."""
        point = [w if j == self._i else np.float64(0.0) for j in range(self._engine.surface.size)]
        value, *slopes = self._reading.slopes(point, index)
        return [value, slopes[self._i]]

    def _values(self, grid: Grid) -> Array:
        if id(grid) not in self._known:
            self._known[id(grid)] = grid, self._at(grid.points()[self._i], grid.spread(grid.owner))[0]
        return self._known[id(grid)][1]

    def error(self) -> Array:
        return self._engine.error + self._engine.tolerance / 2

    @cached_property
    def _range(self) -> Array:
        return self._reading.ends(*np.empty((2, 0))) + 0 * self._engine.log_integral

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        surface, (low, high) = self._engine.surface, self._range
        point = [
            surface.frame.coordinate(self._i, x) if j == self._i else np.nan for j in range(surface.size)
        ]
        w = surface.relax(point, [np.nan] * surface.size)[self._i]
        cdf, density = self._coordinate.evaluate(w)
        cdf, density = cdf if self._rising else 1 - cdf, density / np.abs(self._at(w)[1])
        return np.where(x <= low, 0.0, np.where(x >= high, 1.0, cdf)), np.where(
            (x <= low) | (x >= high), 0.0, density
        )

    def quantile(self, probability: Array) -> Array:
        found = self._at(self._coordinate.quantile(probability if self._rising else 1 - probability))[0]
        return np.where(probability == 0, self._range[0], np.where(probability == 1, self._range[1], found))

    @cached_property
    def _middle(self) -> Array:
        own = self._coordinate
        low, middle, high = self._at(own.centre + np.array([[-1.0], [0.0], [1.0]]) * own.width)[0]
        return np.array([middle, np.abs(high - low) / 2])


def _summed(
    lines: Sequence[tuple[Grid, Lines | CoordinateLines]], x: Array, total: Array
) -> tuple[Array, Array]:
    """The cdf and the density, over all of each problem's modes."""
    found: Lane = np.zeros((2, *x.shape))
    for grid, along in lines:
        if (wanted := ~np.isnan(limits := x[:, grid.owner]).all(axis=1)).any():
            cells: Lane = slice(None), np.flatnonzero(wanted)[:, None], grid.owner
            np.add.at(found, cells, along.cut(limits[wanted]))
    cdf, density = found / np.where(np.isnan(x), np.nan, total)
    return np.minimum(np.maximum(cdf, 0), 1), np.maximum(density, 0)
