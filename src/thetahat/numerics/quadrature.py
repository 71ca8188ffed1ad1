"""Integrals, quantiles and modes of a density whose location and width are not known in advance.

``guide(x, *args)`` is the log of the absolute value of the density, and shows where the mass is. It must be a
pure function, because what is learnt from it is cached. `support` and `limits` are (lower, upper) pairs. Each
element of the broadcast of `support` and `args` is one parameter set, whose mesh serves all its queries.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from thetahat.numerics.mesh import Flags, Function, Indices, Mesh, keys, locate, ragged
from thetahat.numerics.panels import measure, spread
from thetahat.numerics.roots import Floats, first_crossing

Pair = tuple[ArrayLike, ArrayLike]

_SETS = 256  # parameter sets to a mesh, to bound memory
_SHORT = 128
_ACCEPTABLE = 1e-7
_UNDERFLOW = 1e-290  # an error that cannot be told from the density's own underflow


def integrate(
    integrand: Function,
    guide: Function,
    support: Pair,
    limits: Pair,
    args: tuple[ArrayLike, ...],
    *,
    discrete: bool,
) -> Floats:
    """The integral of ``integrand(x, *args)`` over the limits, or its sum over the whole numbers within them.

    The result is infinite if it diverges in one direction. It is NaN if it diverges in both, or if its error
    cannot be shown to be below 1e-7 of the integral of the absolute value. Reversed limits give zero.
    """
    if discrete and np.size(span := np.subtract(support[1], support[0])) and np.all(span < _SHORT):
        return _short_sum(integrand, support, limits, args, int(np.max(span, initial=0)) + 1)
    return _by_mesh(partial(_integrate, integrand), guide, support, args, limits, discrete)


def quantile(
    density: Function,
    guide: Function,
    support: Pair,
    log_below: ArrayLike,
    log_above: ArrayLike,
    args: tuple[ArrayLike, ...],
    *,
    discrete: bool,
) -> Floats:
    """The smallest x below which lies a share p of the density's total, given log(p) and log(1 - p)."""
    return _by_mesh(partial(_quantile, density), guide, support, args, (log_below, log_above), discrete)


def mode(guide: Function, support: Pair, args: tuple[ArrayLike, ...], *, discrete: bool) -> Floats:
    """Where the guide is highest, which may be an end of the support."""
    return _by_mesh(_mode, guide, support, args, (), discrete)


def _short_sum(
    integrand: Function, support: Pair, limits: Pair, args: tuple[ArrayLike, ...], length: int
) -> Floats:
    """Over a few whole numbers, which costs less than finding where the mass is."""
    first, last = np.ceil(np.maximum(support[0], limits[0])), np.minimum(support[1], limits[1])
    total = np.where(
        np.isnan(first) | np.isnan(last), np.nan, np.zeros(np.broadcast_shapes(*map(np.shape, args)))
    )
    for step in range(length):
        if np.any(counted := first + step <= last):
            total = total + np.where(counted, integrand(first + step, *args), 0.0)
    return total[()]


def _by_mesh(
    answer: Callable[..., Floats],
    guide: Function,
    support: Pair,
    args: tuple[ArrayLike, ...],
    queries: tuple[ArrayLike, ...],
    discrete: bool,
) -> Floats:
    """Broadcast, and call ``answer(mesh, sets, *queries)`` on flat arrays for each block of sets."""
    parameters = np.array(np.broadcast_arrays(*support, *args), float)
    table = parameters.reshape(len(parameters), -1)
    if discrete:
        table[:2] = np.ceil(table[0]), np.floor(table[1])
    count = table.shape[1]
    numbers = np.arange(count).reshape(parameters.shape[1:])
    arrays = np.broadcast_arrays(numbers, *(np.asarray(query, float) for query in queries))
    sets, *columns = (array.ravel() for array in arrays)
    blocks = np.argsort(sets).reshape(count, -1) if sets.size else np.empty((0, 0), int)
    result = np.empty(sets.size)
    for start in range(0, len(blocks), _SETS):
        mesh, part = (
            locate(guide, table[:, start : start + _SETS], discrete),
            blocks[start : start + _SETS].ravel(),
        )
        result[part] = answer(mesh, sets[part] - start, *(column[part] for column in columns))
    return result.reshape(arrays[0].shape)[()]


def _confirmed(estimate: Floats) -> Floats:
    value, size, error = estimate
    return np.where(error <= _ACCEPTABLE * size + _UNDERFLOW, value, np.nan)


def _range_sums(values: Floats, start: Indices, stop: Indices) -> Floats:
    """Sums of ``values[..., start:stop]`` from a binary tree; differences of running totals would cancel."""
    total = np.zeros((*values.shape[:-1], start.size))
    while (open_ := start < stop).any():
        for odd, at in ((start & 1, start), (stop & 1, stop - 1)):
            total += np.where(open_ & (odd == 1), values.take(at, axis=-1, mode="clip"), 0)
        start, stop = (start + 1) >> 1, stop >> 1
        values = values[..., :-1:2] + values[..., 1::2]
    return total


def _integrate(integrand: Function, mesh: Mesh, sets: Indices, a: Floats, b: Floats) -> Floats:
    if mesh.discrete:
        a, b = np.ceil(a), np.floor(b) + 1
    a, b = (np.clip(limit, mesh.lower[sets], mesh.upper[sets] + mesh.discrete) for limit in (a, b))
    if sets.size == mesh.lower.size:
        return _confirmed(measure(mesh, integrand, sets, a, b))
    # The limits of a set cut its support into cells, each integrated once and accurate relative to itself.
    valid = ~(np.isnan(a) | np.isnan(b) | np.isnan(mesh.top[sets]))
    cuts, places = np.unique(keys(np.tile(sets[valid], 2), np.r_[a[valid], b[valid]]), return_inverse=True)
    estimate = np.full((3, sets.size), np.nan)
    estimate[:, valid] = _range_sums(
        _cells(mesh, integrand, cuts.real.astype(int), cuts.imag), *places.reshape(2, -1)
    )
    return _confirmed(estimate)


def _cells(mesh: Mesh, integrand: Function, sets: Indices, cuts: Floats) -> Floats:
    """The estimate from each of the sorted cuts to the next; zero after the last of a set."""
    return measure(
        mesh, integrand, sets[:-1], cuts[:-1], np.where(sets[1:] == sets[:-1], cuts[1:], cuts[:-1])
    )


def _quantile(density: Function, mesh: Mesh, sets: Indices, log_below: Floats, log_above: Floats) -> Floats:
    upper, log_share = log_above < log_below, np.minimum(log_below, log_above)
    total = _integrate(density, mesh, np.arange(mesh.lower.size), mesh.lower, mesh.upper)[sets]
    valid = (total > 0) & (total < np.inf) & (log_share <= 0)
    result = np.where(valid, np.where(upper, mesh.upper[sets], mesh.lower[sets]), np.nan)
    target = np.exp(log_share + np.log(total))
    if mesh.discrete:
        target *= np.where(upper, 1 + 1e-12, 1 - 1e-12)  # a cdf that equals p must not miss it by rounding
    todo = valid & (target > 0)
    # Cuts that crowd against a singular end spoil the cells there, so what fails is tried without them.
    for divisions in 2, 0:
        if todo.any():
            task = density, mesh, sets[todo], upper[todo], target[todo]
            result[todo] = _solve(*task, *_bracket(*task, divisions))
            todo = todo & np.isnan(result)
    return result


def _bracket(
    density: Function, mesh: Mesh, sets: Indices, upper: Flags, target: Floats, divisions: int
) -> tuple[Floats, ...]:
    """The cell [a, b) in which each tail reaches its target, and the tail's mass without and with the cell.

    Cells that hold many targets are divided, so that those share the work of closing in.
    """
    used = np.unique(sets)
    ends = keys(np.tile(used, 2), np.r_[mesh.lower[used], mesh.upper[used] + mesh.discrete])
    cuts = np.union1d(mesh.knots[np.isin(mesh.knots.real, used)], ends)
    for remaining in range(divisions, -1, -1):
        owner, x, at = cuts.real.astype(int), cuts.imag, np.arange(cuts.size)
        cells = _cells(mesh, density, owner, x)
        below = _range_sums(cells, np.searchsorted(owner, owner), at)
        above = _range_sums(cells, at, np.searchsorted(owner, owner, "right") - 1)
        cell = np.empty(sets.size, int)
        cell[upper] = np.searchsorted(keys(owner, -above[0]), keys(sets[upper], -target[upper])) - 1
        cell[~upper] = np.searchsorted(keys(owner, below[0]), keys(sets[~upper], target[~upper])) - 1
        crowd = np.bincount(cell, minlength=cuts.size)[:-1]
        pieces = np.minimum(crowd, np.diff(x)) if mesh.discrete else crowd // 8
        pieces = np.where(np.isfinite(np.diff(x)) & (pieces > 1), pieces, 0).astype(int)
        if not remaining or not pieces.any():
            break
        parent, place = ragged(pieces)
        extra = spread(mesh, owner[parent], x[parent], x[parent + 1], (place / pieces[parent])[:, None])
        cuts = np.union1d(cuts, keys(owner[parent], np.fmax(extra[:, 0], x[parent])))
    outer, inner = (np.where(upper, above[:, cell + k], below[:, cell + 1 - k]) for k in (1, 0))
    return x[cell], x[cell + 1], outer, inner[0]


def _solve(
    density: Function, mesh: Mesh, sets: Indices, upper: Flags, target: Floats, *bracket: Floats
) -> Floats:
    """Newton's method on the log of the tail where it converges, and a bracketing search elsewhere."""
    a, b, outer, inner = bracket
    sign = np.where(upper, -1, 1)

    def excess(x: Floats, rows: Indices) -> Floats:
        cut = x + mesh.discrete
        left, right = np.where(upper[rows], cut, a[rows]), np.where(upper[rows], b[rows], cut)
        found = outer[:, rows] + measure(mesh, density, sets[rows], left, right)
        # So near an end, floats are too coarse to confirm the tail, and its error hardly moves the answer.
        beside = np.abs(x - np.where(upper[rows], mesh.upper[sets[rows]], mesh.lower[sets[rows]]))
        tail = np.where(beside < 1e-11 * np.abs(x), found[0], _confirmed(found))
        return np.asarray(sign[rows] * np.log(tail / target[rows]))

    fraction = np.nan_to_num(np.log(target / outer[0]) / np.log(inner / outer[0]), nan=0.5)
    x = spread(mesh, sets, a, b, np.where(upper, 1 - fraction, fraction)[:, None])[:, 0]
    solved, rows = np.zeros(sets.size, bool), np.arange(sets.size)
    for _ in range(0 if mesh.discrete else 8):
        rows = rows[(x[rows] > a[rows]) & (x[rows] < b[rows])]
        if not rows.size:
            break
        miss = excess(x[rows], rows)
        slope = (
            mesh.evaluate(density, sets[rows], x[rows, None])[:, 0] / target[rows] / np.exp(sign[rows] * miss)
        )
        step = np.where(miss == 0, 0, miss / slope)
        x[rows] -= step
        solved[rows] = np.abs(miss) + np.abs(step) / mesh.length(sets[rows], x[rows]) < 1e-7
        rows = rows[~solved[rows]]
    rows = np.flatnonzero(~solved)
    guess = np.clip(x, a, b)[rows]
    start = np.where(a == 0, mesh.margin(a), a)[rows]  # a singular density overflows nearer to zero
    x[rows] = first_crossing(
        excess, start, b[rows] - mesh.discrete, (rows,), discrete=mesh.discrete, guess=guess
    )
    return x


def _mode(mesh: Mesh, sets: Indices) -> Floats:
    x = mesh.mode[sets]
    if mesh.discrete:
        return x
    # Comparing heights finds a smooth peak to only half the digits. A Newton step supplies most of the rest,
    # and is refused at a kink, where it leads downhill.
    step = 1e-3 * mesh.length(sets, x)
    height = mesh.height(sets, x[:, None] + step[:, None] * np.arange(-2, 3))
    better = x - step * (height @ [1, -8, 0, 8, -1]) / (height @ [-1, 16, -30, 16, -1])
    top = height[:, 2]
    level = mesh.height(sets, better[:, None])[:, 0] >= top - 1e-14 * (1 + np.abs(top))
    return np.where(level & (np.abs(better - x) < step), better, x)
