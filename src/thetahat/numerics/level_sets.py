"""The median of g(w) for a standard normal w, and where g takes that value, for many functions at once.

A scan, with its turning points refined, cuts the line into monotone cells. The mass below a level then needs
one root in each cell that crosses it, and Newton's method finds the level at which that mass is a half.
A problem may be a weighted mixture of several such functions, its *lines*: line l of problem i has the
number ``i * lines + l``. Scans have the shape ``(nodes, lines of all problems)``.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from .lanes import Array, Integers, Lane
from .variates import TIE

Function = Callable[[Array, Integers], Array]
"""Of w and the lines' numbers, which broadcast."""

_HUGE = 1e300
_TRUSTED = 4.5
"""Beyond this score a formula may overflow, and its last good value stands in."""
_FLAT = 1e-8
_STEP, _EXACT = 1e-3, 1e-14


class LevelSet(NamedTuple):
    level: Array
    """For each problem; NaN if it has no single median, or g could not be computed."""
    doubt: Array
    """How far a second set of the lines' weights would move the level."""
    unresolved: Array
    """The mass over which g turns too often for the scan to follow."""
    flat: Lane
    """Whether g hardly changes at all."""
    lines: Integers
    scores: Array
    shares: Array
    """For each point of the level set, the density of g that it gives within its line."""


@cache
def scan_nodes(count: int) -> Lane:
    """An odd number of scores out to 7.5, closest together where the mass is."""
    return 7.5 * np.sinh(2.0 * np.linspace(-1, 1, count | 1)) / np.sinh(2.0)


def level_set(g: Function, count: int, weights: Array, scan: int) -> LevelSet:
    """``weights`` has the shape ``(2, lines)``: the rule, and a coarser one to judge it by."""
    return _Search(g, count, weights, scan_nodes(scan)).run()


def _all_but_equal(a: Array, b: Array) -> Lane:
    return (np.abs(a - b) <= 1e-14 * np.abs(a)) & (a != b)


class _Search:
    def __init__(self, g: Function, count: int, weights: Array, nodes: Array) -> None:
        self.count, self.weights, self.width = count, weights, weights.shape[1]
        self.g: Function = lambda w, lines: np.clip(g(w, lines), -_HUGE, _HUGE)
        lines, middle = np.arange(count * self.width), len(nodes) // 2
        self.values = np.array(np.broadcast_to(self.g(nodes[:, None], lines), (len(nodes), len(lines))))
        if np.isnan(self.values).any():
            for k in sorted(np.flatnonzero(np.abs(nodes) > _TRUSTED), key=lambda k: abs(k - middle)):
                np.copyto(
                    self.values[k], self.values[k + np.sign(middle - k)], where=np.isnan(self.values[k])
                )
        for k in np.flatnonzero(_all_but_equal(self.values[1:], self.values[:-1]).any(axis=1)):
            # Rounding must not break up a flat stretch.
            level = self.values[k]
            np.copyto(self.values[k + 1 :], level, where=_all_but_equal(self.values[k + 1 :], level))
        self.scores = np.repeat(nodes[:, None], len(lines), axis=1)
        self._refine_turns()
        # Any stretch with more than half of the mass has values on both sides of the median.
        self.low, self.high = self._range(np.abs(nodes) <= nodes[np.searchsorted(nodes, 0.7) + 1])
        least, most = self._range(np.abs(nodes) < _TRUSTED)
        self.flat = most - least <= _FLAT * np.abs(most)
        self.valid = ~np.isnan(most)
        self.last = np.full((2, *self.values.shape), np.nan)
        """The latest score tried in each cell, and its value."""

    def _range(self, nodes: Lane) -> tuple[Array, Array]:
        (chosen,) = nodes.nonzero()
        values = self.values[chosen[0] : chosen[-1] + 1]
        least, most = (ends.reshape(self.count, -1) for ends in (values.min(axis=0), values.max(axis=0)))
        return least.min(axis=1), most.max(axis=1)

    def _refine_turns(self) -> None:
        """Move the node nearest to each turning point onto it, by parabolas within a bracket."""
        falls = self.values[1:] < self.values[:-1]
        node, lines = np.divmod(np.flatnonzero(falls[1:] != falls[:-1]), falls.shape[1])
        around = node + np.arange(3)[:, None], lines
        node, sign = node + 1, np.where(falls[node, lines], 1.0, -1.0)
        (a, b, c), (fa, fb, fc) = self.scores[around], sign * self.values[around]
        busy = (np.minimum(fa, fc) > fb) & (np.maximum(fa, fc) - fb > 1e-13 * np.abs(fb))
        marked = np.minimum(fa, fc) - fb > 1e-9 * np.abs(fb)
        self.unresolved = self._crowded(node[marked], lines[marked])
        for turn in range(40):
            node, lines, sign, a, b, c, fa, fb, fc = (
                v[busy] for v in (node, lines, sign, a, b, c, fa, fb, fc)
            )
            if not len(node):
                break
            left, right = (b - a) * (fc - fb), (c - b) * (fa - fb)
            step = ((c - b) * right - (b - a) * left) / (2 * (left + right))
            wider = np.where(c - b > b - a, c - b, a - b)
            # A long side is brought in, or the parabolas would close from one side only.
            lopsided = np.abs(wider) > 20 * np.minimum(b - a, c - b)
            near = np.sign(wider) * np.maximum(2 * np.minimum(b - a, c - b), 2 * np.abs(step))
            step = np.where(lopsided & (np.abs(near) < np.abs(wider) / 2), near, step)
            step = np.where(np.isfinite(step) & (turn % 4 < 3 or turn < 7), step, 0.4 * wider)
            w = b + np.where(np.abs(step) < 3e-7, 3e-7 * np.sign(wider), step)
            found = sign * self.g(w, lines)
            better, beyond = found < fb, w > b
            (b, w), (fb, found) = np.where(better, [w, b], [b, w]), np.where(better, [found, fb], [fb, found])
            (a, c), (fa, fc) = (
                np.where(beyond == better, [new, last], [first, new])
                for first, new, last in ((a, w, c), (fa, found, fc))
            )
            self.scores[node, lines], self.values[node, lines] = b, sign * fb
            busy = (c - a > 2e-6) & (np.maximum(fa, fc) - fb > 1e-13 * np.abs(fb))
            busy &= ~(self._far_from_centre(node, lines, np.maximum(fa, fc) - fb))

    def _crowded(self, node: Integers, lines: Integers) -> Array:
        """For each problem, the mass between turning points that are within a few nodes of each other."""
        nodes = scan_nodes(len(self.values))
        lines, node = np.divmod(np.sort(lines * len(nodes) + node), len(nodes))
        close = (lines[1:] == lines[:-1]) & (np.diff(node) < 3)
        masses = np.diff(ndtr(nodes[node]))[close] * self.weights[0, lines[1:][close] % self.width]
        return np.bincount(lines[1:][close] // self.width, masses, self.count).astype(float)

    def _far_from_centre(self, node: Integers, lines: Integers, margin: Array) -> Lane:
        """Whether a turning point is too high or too low to be the median, however it is refined."""
        if self.width > 1:
            return np.zeros(len(node), bool)
        # It is so if a stretch on its other side holds more than half of the mass.
        middle = len(self.values) // 2
        turn = self.values[node, lines]
        reach = np.searchsorted(scan_nodes(len(self.values)), 0.7) - middle
        values = self.values[middle - reach : middle + reach + 1, lines]
        outer = np.abs(node - middle) > reach + 1
        return outer & ((turn < values.min(axis=0) - 30 * margin) | (turn > values.max(axis=0) + 30 * margin))

    def _roots(self, cell: Integers, lines: Integers, level: Array, slack: Array) -> tuple[Array, Array]:
        """Where each cell crosses the level, and the slope there: secants, kept within a bracket."""
        (a, b), (fa, fb) = (table[[cell, cell + 1], [lines, lines]] for table in (self.scores, self.values))
        slope, rising = (fb - fa) / (b - a), fb > fa
        w = a + (level - fa) / slope
        roots, slopes = np.where(fb == level, b, w), slope.copy()
        before, previous = self.last[:, cell, lines]
        cold = np.isnan(before)
        before = np.where(cold, np.where(w - a < b - w, a, b), before)
        previous = np.where(cold, np.where(w - a < b - w, fa, fb), previous)
        warm = before + (level - previous) / slope
        w = np.where(~cold & (warm > a) & (warm < b), warm, w)
        which, busy = np.arange(len(cell)), (fa != level) & (fb != level)
        for turn in range(120):
            state = which, a, b, w, before, previous, level, rising, slack
            which, a, b, w, before, previous, level, rising, slack = (v[busy] for v in state)
            if not len(which):
                break
            w = (
                np.where(np.abs(w - before) < 1e-7, before + np.where(w < before, -1e-7, 1e-7), w)
                if turn < 8
                else w
            )
            found = self.g(w, lines[which])
            past = (found > level) == rising
            a, b = np.where(past, a, np.maximum(a, w)), np.where(past, np.minimum(b, w), b)
            slope, gap = (found - previous) / (w - before), np.abs(w - before)
            step = (level - found) / slope
            inside = (w + step >= a - 1e-12) & (w + step <= b + 1e-12)
            busy = ~(
                (inside & (gap < np.where(slack > _EXACT, 0.1, 1e-3)) & (np.abs(step) * gap < slack))
                | (b - a < 1e-14)
            )
            before, previous = w, found
            w = np.where(inside & (~busy | (turn < 8 or turn % 2 > 0)), w + step, (a + b) / 2)
            roots[which], slopes[which] = w, slope
            self.last[:, cell[which], lines[which]] = before, previous
        return roots, slopes

    def run(self) -> LevelSet:
        count, width, weights = self.count, self.width, self.weights
        centre = self.values[len(self.values) // 2].reshape(count, width)
        level = centre[:, 0].copy() if width == 1 else weighted_medians(centre, weights[0])[0]
        low, high = np.nextafter(self.low, -np.inf), self.high
        result, doubt = np.where(self.flat, level, np.nan), np.zeros(count)
        points: list[tuple[Integers, Array, Array]] = [(np.empty(0, np.intp), np.empty(0), np.empty(0))]
        todo, slack = np.flatnonzero(self.valid & ~self.flat), np.full(count, 1e-4)
        for turn in range(200):
            if not len(todo):
                break
            lines, t = (todo[:, None] * width + np.arange(width)).ravel(), level[todo]
            values = self.values if len(todo) == count else self.values[:, lines]
            below = values <= np.repeat(t, width)
            cell, line = np.divmod(np.flatnonzero(below[1:] != below[:-1]), len(lines))
            owner = line // width
            roots, slopes = self._roots(cell, lines[line], t[owner], slack[todo][owner])
            rough = (values[cell, line] != t[owner]) & (values[cell + 1, line] != t[owner])
            masses = below[-1] + np.bincount(line, (2 * below[cell, line] - 1) * ndtr(roots), len(lines))
            mass, other = weights @ masses.reshape(-1, width).T
            density = weights[0, line % width] * np.exp(-roots * roots / 2) / np.sqrt(2 * np.pi)
            rate = np.bincount(owner, density / np.abs(slopes), len(todo))
            step = np.where(mass == 0.5, 0.0, (0.5 - mass) / rate)
            # Roots need be no closer than the next step will bring the level. Rough ones prove nothing.
            exact = (slack[todo] <= _EXACT) | (np.bincount(owner, rough, len(todo)) == 0)
            slack[todo] = np.where(
                (turn < 5) & (np.abs(mass - 0.5) > 1e-4), 0.1 * (mass - 0.5) ** 4, 0.0
            ).clip(_EXACT, 1e-4)
            ends = np.where(mass < 0.5, [t, high[todo]], [low[todo], t])
            low[todo], high[todo] = np.where(exact, ends, [low[todo], high[todo]])
            closed = high[todo] - low[todo] <= 1e-15 * np.abs(t)
            # With a mass that is all but a half, it is rounding in g that has closed the bracket.
            arrived, closed = (
                ((np.abs(mass - 0.5) < 1e-9) & exact) | closed,
                closed & (np.abs(mass - 0.5) > 1e-5),
            )
            step = np.where(closed | ~np.isfinite(step), 0.0, step)
            # Between two heaps of equal mass every level is a median.
            single = np.bincount(owner, density, len(todo)) > 1e-6
            result[todo] = np.where(arrived & (single | closed), t + step, np.nan)
            doubt[todo] = np.where(closed, 0.0, np.abs(other - mass) / rate)
            kept = (arrived & ~closed)[owner]
            shift = np.nan_to_num(step[owner] / slopes).clip(-1e-6, 1e-6)
            points.append((lines[line[kept]], (roots + shift)[kept], slopes[kept]))
            if closed.any():
                points.append(self._stretch(todo[closed], low, high, result))
            todo, t = todo[~arrived], (t + step)[~arrived]
            astray = ~((t > low[todo]) & (t < high[todo])) | (turn > 7 and turn % 2 > 0)
            if astray.any():
                t[astray] = self._between(todo[astray], low[todo[astray]], high[todo[astray]])
            level[todo] = t
        found = (np.concatenate(parts) for parts in zip(*points, strict=True))
        result = np.where(np.abs(result) >= _HUGE, result * np.inf, result)
        doubt, unresolved = np.where(self.flat, 0.0, [doubt, self.unresolved])
        return LevelSet(result, doubt, unresolved, self.flat, *self._shares(*found))

    def _of(self, table: Array, problems: Integers) -> Array:
        """``(problems, nodes * lines)``."""
        return (
            table.reshape(len(table), self.count, -1)[:, problems].swapaxes(0, 1).reshape(len(problems), -1)
        )

    def _between(self, problems: Integers, low: Array, high: Array) -> Array:
        """A level within each bracket: the middle of the scan's values there, which finds a flat stretch."""
        values = self._of(self.values, problems)
        inside = (values > low[:, None]) & (values < high[:, None])
        ordered = np.sort(np.where(inside, values, np.inf), axis=1)
        middle = ordered[np.arange(len(problems)), (inside.sum(axis=1) - 1).clip(0) // 2]
        apart = np.abs(np.arcsinh(high) - np.arcsinh(low)) > 1
        halfway = np.where(apart, np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2), low + (high - low) / 2)
        flats = (values == high[:, None]).sum(axis=1) > self.width
        return np.where(
            middle < np.inf, middle, np.where(flats & (halfway < high), np.nextafter(high, low), halfway)
        )

    def _stretch(
        self, problems: Integers, low: Array, high: Array, result: Array
    ) -> tuple[Integers, Array, Array]:
        """Where the mass leaps past a half, g is constant along a stretch, or has a turning point."""
        values, each = self._of(self.values, problems), np.arange(len(problems))
        gaps = np.minimum(np.abs(values - low[problems, None]), np.abs(values - high[problems, None]))
        nearest = values[each, gaps.argmin(axis=1)]
        owner, place = np.nonzero(values == nearest[:, None])
        result[problems] = np.where(
            np.abs(nearest - result[problems]) <= 1e-9 * np.abs(nearest), nearest, np.nan
        )
        node, line = np.divmod(place, self.width)
        lines = problems[owner] * self.width + line
        return lines, self.scores[node, lines], np.full(len(lines), np.nan)

    def _shares(self, lines: Integers, scores: Array, slopes: Array) -> tuple[Integers, Array, Array]:
        owners = lines // self.width
        several = (np.bincount(owners, minlength=self.count)[owners] > 1) & ~np.isnan(slopes)
        if several.any():
            around = self.g(scores[several] + _STEP * np.array([-2.0, -1, 1, 2])[:, None], lines[several])
            exact = ((around[2] - around[1]) * 8 - (around[3] - around[0])) / (12 * _STEP)
            slopes[several] = np.where(np.isfinite(exact), exact, slopes[several])
        steepness = np.where(np.isnan(slopes), 1.0, np.maximum(np.abs(slopes), 1e-300))
        return lines, scores, np.exp(-scores * scores / 2) / steepness


def weighted_medians(values: Array, weights: Array) -> tuple[Array, Array]:
    """The lower and the upper median of each row."""
    if (weights == weights[0]).all():
        middle = [(len(weights) - 1) // 2, len(weights) // 2]
        lower, upper = np.sort(values, axis=1)[:, middle].T
        return lower, upper
    order, each = np.argsort(values, axis=1), np.arange(len(values))
    cumulative = np.cumsum(weights[order], axis=1)
    lower, upper = (
        values[each, order[each, (cumulative < half).sum(axis=1)]] for half in (0.5 - TIE, 0.5 + TIE)
    )
    return lower, upper
