"""The prior median of a function of the nuisances, and the average of another where the first is at it."""

from collections.abc import Callable, Sequence
from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np

from ..numerics.lanes import Array, Integers, Lane
from ..numerics.level_sets import level_set, weighted_medians
from ..numerics.threads import spread
from ..numerics.variates import Atoms, Variate

Function = Callable[[Sequence[Lane], Integers], Lane]
"""Of each nuisance's values and the problems' numbers, which broadcast."""

_CELLS, _LONGEST = 2**17, 2**14
_TOLERANCE = 2e-6
"""In the difference from a rule of half the nodes, whose own error is then far smaller."""


class Medians(NamedTuple):
    """The first two have the shape ``(2, problems)``: at the lower median, and at the upper."""

    level: Array
    log_average: Array
    error: Array
    """The larger of the estimated errors of the two."""
    point: Array
    """Values of the nuisances, ``(nuisances, problems)``, at which the function is at its median."""


def medians(
    g: Function, log_f: Function | None, variates: Sequence[Variate], count: int, scan: int, further: int = 0
) -> Medians:
    """The average of f has the weights of the level set, so it is the density of a median of cdfs.

    ``further`` allows finer rules than are affordable for every row of a sample.
    """
    level, average = np.full((2, 2, count), np.nan)
    found = Medians(level, average, np.zeros(count), np.empty((len(variates), count)))

    axes = [i for i, variate in enumerate(variates) if not isinstance(variate, Atoms)]
    if not count:
        return found
    if not axes:
        values, weights = _product([_atom_rule(variate) for variate in variates])
        _fill(
            found,
            lambda some: _among_atoms(g, log_f, values, weights[0], some),
            np.arange(count),
            weights.shape[1],
        )
        return found
    chosen = _steepest(g, variates, axes, count) if len(axes) > 1 else np.full(count, axes[0])
    scan = scan if len(axes) == 1 else scan // 2 + 1
    for axis in np.unique(chosen):
        problems = np.flatnonzero(chosen == axis)
        for fineness in range(1 if len(axes) == 1 else 2 + (len(axes) == 2) + further):
            lines = _Lines(g, log_f, variates, axis, fineness, scan)
            _fill(found, lines.solve, problems, lines.width * scan)
            if not len(problems := problems[~(found.error[problems] <= _TOLERANCE * (not further))]):
                break
    return found


def _fill(found: Medians, solve: Callable[[Integers], Medians], problems: Integers, cost: int) -> None:
    """Write in the answers to some problems, a few at a time to bound memory."""
    pieces = np.array_split(problems, min(-(-len(problems) * cost // _CELLS), len(problems)))
    for piece, parts in zip(pieces, spread(solve, pieces), strict=True):
        for whole, part in zip(found, parts, strict=True):
            whole[..., piece] = part


def _among_atoms(
    g: Function, log_f: Function | None, values: Array, weights: Array, problems: Integers
) -> Medians:
    shape = len(problems), len(weights)
    levels = np.broadcast_to(g(list(values), problems[:, None]), shape)
    ends = np.array(weighted_medians(levels, weights))
    ends[:, np.isnan(levels).any(axis=1)] = np.nan
    side, row, atom = np.nonzero(levels == ends[:, :, None])
    owners, averages = side * len(problems) + row, np.zeros(ends.size)
    if log_f is not None:
        averages = _log_means(log_f(list(values[:, atom]), problems[row]), weights[atom], owners, ends.size)
    point = np.empty((len(values), len(problems)))
    point[:, row] = values[:, atom]
    return Medians(ends, averages.reshape(ends.shape), np.zeros(len(problems)), point)


def _log_means(logs: Lane, weights: Array, owners: Integers, count: int) -> Lane:
    logs, top = np.broadcast_to(logs, weights.shape), np.full(count, -1e308)
    np.fmax.at(top, owners, logs)
    sums = np.bincount(owners, np.where(weights == 0, 0.0, weights * np.exp(logs - top[owners])), count)
    return np.log(sums / np.bincount(owners, weights, count)) + top


def _steepest(g: Function, variates: Sequence[Variate], axes: list[int], count: int) -> Lane:
    """The nuisance to treat exactly: what is left for the quadrature is then smoothest."""
    centre, changes = [np.full((2, 1), variate.at(0.0)) for variate in variates], []
    for axis in axes:
        values = [*centre[:axis], variates[axis].at(np.array([[-0.7], [0.7]])), *centre[axis + 1 :]]
        low, high = np.broadcast_to(g(values, np.arange(count)), (2, count))
        changes.append(np.nan_to_num(np.abs(high - low)))
    return np.array(axes)[np.argmax(changes, axis=0)]


def _atom_rule(variate: Variate) -> tuple[Array, Array]:
    assert isinstance(variate, Atoms)
    return variate.values[None], np.array([variate.weights] * 2)


def _product(rules: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Values ``(variables, nodes)`` and two sets of weights, for independent variables."""
    shape = [weights.shape[1] for _, weights in rules]
    places = np.indices(shape).reshape(len(shape), prod(shape))
    values = [rule[0][:, place] for rule, place in zip(rules, places, strict=True)]
    weights = prod(
        (rule[1][:, place] for rule, place in zip(rules, places, strict=True)), start=np.ones((2, 1))
    )
    return np.vstack([np.empty((0, prod(shape))), *values]), weights


@cache
def _scores(dimensions: int, fineness: int) -> tuple[Array, Array]:
    """A rule for independent normal scores, and the weights of one with half of its nodes."""
    if dimensions > 2:
        from scipy.special import ndtri
        from scipy.stats import qmc

        scores = ndtri(qmc.Sobol(dimensions, rng=0).random_base2(10 + 2 * fineness)).T
        weights = np.array([np.ones(scores.shape[1]), np.arange(scores.shape[1]) < scores.shape[1] // 2])
    else:
        line = np.linspace(-7, 7, (48 * 4**fineness if dimensions == 1 else 24 * 2**fineness) + 1)
        heights = np.exp(-line * line / 2)
        scores, weights = _product(
            [(line[None], np.array([heights, heights * (np.arange(len(line)) % 2 == 0)]))] * dimensions
        )
        scores, weights = scores[:, weights[0] > 1e-11], weights[:, weights[0] > 1e-11]
    return scores, weights / weights.sum(axis=1, keepdims=True)


class _Lines:
    """One continuous nuisance runs along each line, and the others are fixed at the nodes of a rule."""

    def __init__(
        self,
        g: Function,
        log_f: Function | None,
        variates: Sequence[Variate],
        axis: int,
        fineness: int,
        scan: int,
    ) -> None:
        self._g, self._log_f, self._variates, self._axis, self._scan = g, log_f, variates, axis, scan
        atoms = [i for i, variate in enumerate(variates) if isinstance(variate, Atoms)]
        smooth = [i for i in range(len(variates)) if i != axis and i not in atoms]
        rules = [_atom_rule(variates[i]) for i in atoms]
        if smooth:
            scores, weights = _scores(len(smooth), fineness)
            rules.append(
                (np.array([variates[i].at(w) for i, w in zip(smooth, scores, strict=True)]), weights)
            )
        values, self._weights = _product(rules)
        self._others, self.width = dict(zip(atoms + smooth, values, strict=True)), self._weights.shape[1]

    def _values(self, w: Array, lines: Integers) -> list[Array]:
        return [
            variate.at(w) if i == self._axis else self._others[i][lines % self.width]
            for i, variate in enumerate(self._variates)
        ]

    def solve(self, problems: Integers, function: Function | None = None, scan: int = 0) -> Medians:
        """Where the function turns faster than the scan can follow, the scan is made denser."""
        scan = scan or self._scan
        count, width, g = len(problems), self.width, function or self._g
        owners = np.repeat(problems, width)
        found = level_set(
            lambda w, lines: g(self._values(w, lines), owners[lines]), count, self._weights, scan
        )
        values, which = self._values(found.scores, found.lines), found.lines // width
        point = np.repeat([[variate.at(0.0)] for variate in self._variates], count, axis=1)
        point[:, which] = values
        average, error = np.zeros(count), found.doubt
        if self._log_f is not None and function is None:
            logs = self._log_f(values, problems[which])
            average, other = (
                _log_means(logs, found.shares * w[found.lines % width], which, count) for w in self._weights
            )
            error = np.maximum(error, np.where(average == other, 0.0, np.abs(average - other)))
            if len(flat := np.flatnonzero(found.flat)):
                # Where all the cdfs meet, the median of their slopes is the slope of their median.
                _, _, error[flat], _ = limit = self.solve(problems[flat], self._log_f)
                average[flat] = limit.level[0]
        error = np.maximum(np.nan_to_num(error, nan=1.0), 3 * found.unresolved)
        result = Medians(np.array([found.level] * 2), np.array([average] * 2), error, point)
        crowded, denser = np.flatnonzero(found.unresolved > _TOLERANCE / 10), 4 * scan
        if len(crowded) and denser * width <= _LONGEST:
            _fill(result, lambda some: self.solve(problems[some], function, denser), crowded, denser * width)
        return result
