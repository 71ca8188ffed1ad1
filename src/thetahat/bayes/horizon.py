"""A look at the posterior far beyond its bulk, where an integral can diverge unseen.

Points lie on the plane of each pair of axes, at distances that grow fourfold. They form nested shells, and an
integral is finite only if the shells' shares of it die away.
"""

from functools import cache, cached_property, reduce
from itertools import combinations

import numpy as np

from ..numerics.lanes import Array, Integers, Lane
from .grid import Field
from .modes import Modes
from .surface import Surface

_SHELLS = 10
_FIRST = 2.0
_BEYOND_FLOATS = 2000.0
_LEVELS = (18.0, 22.0, 26.0, 100.0)
_TRUSTED = 30.0
"""Under truncation the likelihood is a difference of huge terms beyond this distance in a logarithm."""


@cache
def _pattern(size: int) -> tuple[Array, Integers, Array]:
    """Offsets in widths, ``(k, p)``; the shell of each; and the log-volume that it stands for."""
    levels = np.arange(-_SHELLS, _SHELLS + 1)
    pairs = np.stack(np.meshgrid(levels, levels), axis=-1).reshape(-1, 2)
    eye = np.eye(size, dtype=int)
    steps = np.unique(
        np.vstack([pairs @ eye[[i, j]] for i, j in combinations(range(size), 2)] or [levels[:, None]]), axis=0
    )
    steps = steps[np.argsort(np.abs(steps).max(axis=1), kind="stable")][1:]
    offsets = np.sign(steps) * _FIRST * 4.0 ** (np.abs(steps) - 1)
    return offsets, np.abs(steps).max(axis=1) - 1, np.log(np.maximum(np.abs(offsets), 1)).sum(axis=1)


def _undiminished(near: Array, middle: Array, far: Array) -> Lane:
    """Whether log-masses at three distances along a path do not fall."""
    return (near > -np.inf) & (middle > near - 0.01) & (far > middle - 0.01)


class Horizon:
    """Arrays are ``(points, problems)``, over the problems that have a mode."""

    def __init__(self, surface: Surface, modes: Modes) -> None:
        self._surface, self._main = surface, modes.heaviest()
        self._offsets, self._shells, volume = _pattern(surface.size)
        self._widths, self.owner = np.linalg.norm(self._main.axes, axis=2), self._main.owner
        moves, transforms = self._offsets[:, None, :] * self._widths, surface.frame.chart.transforms
        self._logarithms = np.array(
            [b or t.ends[0] > -np.inf for b, t in zip(surface.bounded, transforms, strict=True)]
        )
        distance = reduce(np.maximum, np.abs(moves * self._logarithms).transpose(2, 0, 1))
        self.u, self.index, values = self._at(moves, np.arange(len(self.owner)), distance)
        self._truncated = not all(rows.seen for rows in surface.frame.batch.terms)
        if self._truncated:
            values[(distance > _TRUSTED) | (np.abs(self._offsets).max(axis=1, keepdims=True) > 1e4)] = -np.inf
        self.log_mass, self.overflowing = values + volume[:, None], distance > 150

    def _at(
        self, moves: Array, which: Integers, distance: Array | None = None
    ) -> tuple[list[Lane], Integers, Array]:
        """Chart coordinates, problems and relative log-densities, for moves ``(k, m, p)`` from some modes."""
        w = list((self._main.centre[which] + moves).reshape(-1, self._surface.size).T)
        index = np.tile(self.owner[which], len(moves))
        surface, values = self._surface, np.full(len(index), -np.inf)
        wanted: Lane = slice(None)
        if distance is not None and len(which) > 1 and surface.prior.normalized:
            # Where a parameter overflows, and its prior has all but vanished, the data need not be read.
            prior = Surface(surface.frame, surface.prior, None)(w, index)
            wanted = np.flatnonzero((distance.ravel() < 700) | (prior > -100 * distance.ravel()))
        values[wanted] = surface([lane[wanted] for lane in w], index[wanted])
        return surface.stretch(w, index)[0], index, values.reshape(moves.shape[:2]) - self._main.height[which]

    def _by_shell(self, log_mass: Array) -> Array:
        return np.maximum.reduceat(log_mass, np.searchsorted(self._shells, np.arange(_SHELLS)))

    def diverges(self, log_factor: Field | None = None) -> Lane:
        """Whether the integral of the density times a factor, a function in the chart, is infinite."""

        def weighted(values: Array, u: list[Lane], index: Integers) -> Array:
            total = values if log_factor is None else values + log_factor(u, index).reshape(values.shape)
            return np.fmax(total, -np.inf)

        masses = weighted(self.log_mass, self.u, self.index)
        shells, each = self._by_shell(masses), np.arange(len(self.owner))
        last = np.maximum(_SHELLS - 1 - (shells[::-1] > -np.inf).argmax(axis=0), 2)
        outer, middle, inner = (shells[last - back, each] for back in range(3))
        # One shell can look heavy by luck, but not a shell that matters, nor two in a row.
        rising = (outer > middle - 0.05) & (
            ((middle > inner - 0.05) & (last > 2)) | ((outer > -3) & (last > 3))
        )
        if len(which := np.flatnonzero(rising)) and not self._truncated:
            # In the mouth of a funnel the density is level for a long way, but not for ever.
            offsets = self._offsets[
                np.where(self._shells[:, None] == last[which], masses[:, which], -np.inf).argmax(axis=0)
            ]
            pushed = np.eye(self._surface.size)[np.abs(offsets).argmax(axis=1)]
            stretch = 10.0 ** np.arange(0, 42, 1.5)[:, None]
            u, index, values = self._at(
                offsets * self._widths[which] * (1 + pushed * (stretch[:, :, None] - 1)), which
            )
            further = weighted(values + np.log(stretch), u, index)
            overflow = (values == -np.inf) & (pushed * self._logarithms).any(axis=1)
            rising[which] = ~((further < further[0] - 5) & ~overflow).any(axis=0)
        if log_factor is not None:
            # A factor may overflow before the last shell, but by then it has passed every float.
            rising |= (shells > _BEYOND_FLOATS).any(axis=0)
        if self._funnel is not None:
            u, index, values = self._funnel
            rising |= _undiminished(*weighted(values, u, index).reshape(3, -1, len(each))).any(axis=0)
        return rising | (shells == np.inf).any(axis=0)

    @cached_property
    def _funnel(self) -> tuple[list[Lane], Integers, Array] | None:
        """Points where a scale is huge and the locations have spread in proportion, with their log-masses."""
        scales, spreading = np.eye(self._surface.size)[self._logarithms], ~self._logarithms
        if not (len(scales) and spreading.any()):
            return None
        # A truncated normal tends to an exponential as its mean recedes with its variance.
        depths, power = (
            (np.array([6.0, 9.0, 12.0]), 2) if self._truncated else (np.array([20.0, 40.0, 60.0]), 1)
        )
        moves = [
            depth * scale + sign * np.exp(power * depth) * spreading * self._widths
            for depth in depths
            for scale in scales
            for sign in (-1, 1)
        ]
        u, index, values = self._at(np.array(moves), np.arange(len(self.owner)))
        return u, index, values + power * spreading.sum() * np.repeat(depths, 2 * len(scales))[:, None]

    def levels_off(self) -> Lane:
        """Whether the density stops falling as a parameter nears an end of its range, however low it is."""
        ways = np.eye(self._surface.size)[self._logarithms]
        if not len(ways):
            return np.zeros(len(self.owner), bool)
        # Off the mode's own axes, which may run down the neck of a funnel.
        moves = [
            depth * way + 0.37 * self._widths * (way == 0) for depth in _LEVELS for way in (*ways, *-ways)
        ]
        values = self._at(np.array(moves), np.arange(len(self.owner)))[2]
        near, middle, far, furthest = values.reshape(len(_LEVELS), -1, len(self.owner))
        ends = (furthest < far - 5) & (not self._truncated)
        return (_undiminished(near, middle, far) & ~ends).any(axis=0)

    def out_of_reach(self) -> Lane:
        """Whether mass that matters lies where parameters underflow or overflow."""
        shells = self._by_shell(np.where(self.overflowing, self.log_mass, -np.inf))
        return ((shells[:-1] > -9) & (shells[1:] == -np.inf)).any(axis=0)
