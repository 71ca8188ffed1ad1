"""The logarithm of an expectation, with its gradient and Hessian, for many integrands at once.

A continuous variable is written as its quantile at Phi(w), so every one is a standard normal in w. The
trapezoid rule, whose error falls geometrically there, is tried on one grid for all problems, and then on a
window that closes on each one's mass. Clenshaw-Curtis panels take what is left: corners, jumps and peaks that
lie far apart. Nodes have the shape ``(k, m)``, or ``(k, 1)`` if all problems share them.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from .curvature import triangle
from .lanes import Array, Integers, Lane
from .threads import spread
from .variates import Atoms, Variate

Integrand = Callable[[Sequence[Array], Integers, bool], Sequence[Lane]]
"""From each variable's nodes, their problems, and whether derivatives are wanted, to the jet of a logarithm.
NaN counts as minus infinity."""

OUTSIDE = 1e150
"""A logarithm of zero may be minus this times the distance from where it is finite, to guide the rule."""

_Height = Callable[[Array, Integers], Array]
_CELLS = 2**14
_FIRST, _LATER = np.linspace(-7.97, 8.07, 65)[:, None], np.linspace(0, 1, 49)[:, None]
_NEGLIGIBLE = 27.0
_TOLERANCE, _ACCEPTABLE = 1e-10, 1e-6
_WINDOWS, _SPLITS, _MOST_PANELS = 30, 26, 256
_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


class _Block(NamedTuple):
    """Part of a rule."""

    owners: Integers
    nodes: Array
    masses: Array
    """The integrand times the weights, over ``exp(offset)``."""
    offset: Array


def log_average(
    integrand: Integrand, variates: Sequence[Variate], count: int, size: int, *, smooth: bool
) -> Array:
    """The jets, ``(entries, count)``, in ``size`` parameters; NaN where the error may pass 1e-6.

    ``smooth`` promises that the integrand has no corners in the variables.
    """

    def cleaned(nodes: Sequence[Array], problems: Integers, derivatives: bool) -> Sequence[Lane]:
        value, *rest = integrand(nodes, problems, derivatives)
        return [np.where(value < np.inf, value, -np.inf), *rest]

    return _nested(cleaned, variates, count, size, smooth)


def _nested(integrand: Integrand, variates: Sequence[Variate], count: int, size: int, smooth: bool) -> Array:
    first, *others = variates

    def along(values: Array, problems: Integers, derivatives: bool) -> Sequence[Lane]:
        if not others:
            return integrand([values], problems, derivatives)
        shape = len(values), len(problems)
        outer, owners = np.broadcast_to(values, shape).ravel(), np.tile(problems, len(values))
        found = _nested(
            lambda nodes, which, wanted: integrand([outer[None, which], *nodes], owners[which], wanted),
            others,
            len(outer),
            size * derivatives,
            smooth,
        )
        return list(found.reshape(-1, *shape))

    def piece(start: int) -> Array:
        problems = np.arange(start, min(start + step, count))
        return _average(lambda v, which, d: along(v, problems[which], d), first, len(problems), size, smooth)

    step = max(_CELLS // len(first.values if isinstance(first, Atoms) else _FIRST), 1)
    pieces = spread(piece, range(0, count, step), 1 if count < 8 * step else None)
    return np.hstack([np.empty((1 + size * (size + 3) // 2, 0)), *pieces])


def _average(
    along: Callable[..., Sequence[Lane]], variate: Variate, count: int, size: int, smooth: bool
) -> Array:
    everything = np.arange(count)

    def logs(values: Array, problems: Integers) -> Array:
        return np.broadcast_to(along(values, problems, False)[0], (len(values), len(problems)))

    if isinstance(variate, Atoms):
        values = variate.values[:, None]
        blocks = [_block(everything, values, logs(values, everything) + np.log(variate.weights)[:, None])]
    else:
        blocks = _rule(lambda w, rows: logs(_quantiles(variate, w), rows) - w * w / 2, count, variate, smooth)
    total = _totals(blocks, count)
    jet = np.zeros((1 + size * (size + 3) // 2, count))
    for block in blocks if size else ():
        shares = block.masses * np.exp(block.offset - total[block.owners])
        nodes = block.nodes if isinstance(variate, Atoms) else _quantiles(variate, block.nodes)
        _, *slopes = along(nodes, block.owners, True)
        for at, (i, j) in enumerate(triangle(size), size):
            slopes[at] = slopes[at] + slopes[i] * slopes[j]
        for row, entry in zip(jet[1:], slopes, strict=True):
            sums = (shares * entry).sum(axis=0)
            if not np.isfinite(sums).all():
                sums = np.where(shares > 1e-18, shares * entry, 0.0).sum(axis=0)
            row += np.bincount(block.owners, sums, count)
    for at, (i, j) in enumerate(triangle(size), size + 1):
        jet[at] -= jet[i + 1] * jet[j + 1]
    jet[0] = np.where(total < -1e40, -np.inf, total - _LOG_ROOT_TWO_PI * (not isinstance(variate, Atoms)))
    return jet


@lru_cache(maxsize=64)
def _first_quantiles(variate: Variate) -> Lane:
    return variate.at(_FIRST)


def _quantiles(variate: Variate, w: Array) -> Lane:
    return _first_quantiles(variate) if w is _FIRST else variate.at(w)


def _block(owners: Integers, nodes: Array, logs: Array) -> _Block:
    top = np.maximum(logs.max(axis=0), -1e308)
    return _Block(owners, nodes, np.exp(logs - top), top)


def _part(block: _Block, which: Lane, factor: Lane = 1.0) -> _Block:
    """Some of its problems, with each one's weights multiplied."""
    owners, nodes, masses, offset = block._replace(offset=block.offset + np.log(factor))
    if which.all():
        return _Block(owners, nodes, masses, offset)
    return _Block(
        owners[which], nodes if nodes.shape[1] == 1 else nodes[:, which], masses[:, which], offset[which]
    )


def _totals(blocks: Sequence[_Block], count: int) -> Array:
    total = np.full(count, -np.inf)
    for block in blocks:
        np.logaddexp.at(total, block.owners, np.log(block.masses.sum(axis=0)) + block.offset)
    return total


def _ceilings(heights: Array, stretch: float = 1.0) -> Lane:
    """How high a concave function may rise next to each node: a narrow peak can hide between two."""
    rises = np.zeros((len(heights) + 1, heights.shape[1]))
    np.subtract(heights[1:], heights[:-1], out=rises[1:-1])
    rises[~np.isfinite(rises)] = 0.0
    left, right = rises[:-1], -rises[1:]
    return heights + stretch * np.maximum(left, right) * (np.minimum(left, right) >= 0)


def _rule(height: _Height, count: int, variate: Variate, smooth: bool) -> list[_Block]:
    assert not isinstance(variate, Atoms)
    blocks: list[_Block] = []
    rough: list[tuple[Integers, Array, Array]] = []
    problems, w = np.arange(count), _FIRST
    for remaining in range(_WINDOWS, -1, -1):
        heights = height(w, problems)
        block, step = _block(problems, w, heights), np.broadcast_to(w[1] - w[0], problems.shape)
        fine, half, quarter = (k * block.masses[::k].sum(axis=0) for k in (1, 2, 4))
        change, before = np.abs(fine - half) / fine, np.abs(half - quarter) / fine
        leaks = block.masses[[0, -1]] > 1e-11
        exact = (change * change < _TOLERANCE * before) | (change < 1e-8)
        done = ~(fine > 0) | (exact & (fine > 3.5) & ~leaks.any(axis=0) & (smooth and variate.smooth))
        if done.any():
            blocks.append(_part(block, done, step))
        if done.all():
            break
        w, each = np.broadcast_to(w, heights.shape), np.arange(len(problems))
        matters = _ceilings(heights) >= block.offset - _NEGLIGIBLE
        low = w[matters.argmax(axis=0), each] - step
        high = w[len(w) - 1 - matters[::-1].argmax(axis=0), each] + step
        width = w[-1] - w[0]
        low, high = np.clip(
            [low - leaks[0] * 3 * width, high + leaks[1] * 3 * width], -variate.reach, variate.reach
        )
        stuck = (leaks[0] & (w[0] <= -variate.reach)) | (leaks[1] & (w[-1] >= variate.reach))
        lost = ~done & (stuck | (not remaining) | ~(high - low > 1e-13 * np.abs(high)))
        if lost.any():
            blocks.append(_part(block, lost, np.where(block.offset < -650, 0.0, np.nan)))
        settled = ~(done | lost | leaks.any(axis=0)) & (high - low > 0.7 * width)
        rough.append((problems[settled], low[settled], high[settled]))
        if not (again := ~(done | lost | settled)).any():
            break
        problems, w = problems[again], low[again] + (high - low)[again] * _LATER
    if any(len(problems) for problems, *_ in rough):
        blocks += _panels(height, count, *map(np.concatenate, zip(*rough, strict=True)))
    return blocks


@cache
def _clenshaw_curtis(cells: int) -> tuple[Array, Array]:
    """Nodes and weights on the unit interval."""
    angles, orders = np.linspace(0, np.pi, cells + 1), np.arange(cells + 1)
    integrals = np.where(orders % 2, 0.0, 1 / (1 - orders**2 + orders % 2))
    return (1 - np.cos(angles))[:, None] / 2, np.linalg.solve(np.cos(orders[:, None] * angles), integrals)


def _panels(height: _Height, count: int, owners: Integers, low: Array, high: Array) -> list[_Block]:
    (nodes, weights), coarse = _clenshaw_curtis(16), _clenshaw_curtis(8)[1]
    blocks: list[_Block] = []
    width, doubt, pieces = high - low, np.full(count, -np.inf), 8
    for remaining in range(_SPLITS, -1, -1):
        low = (low[:, None] + width[:, None] * np.arange(pieces) / pieces).ravel()
        owners, width, pieces = np.repeat(owners, pieces), np.repeat(width / pieces, pieces), 4
        heights = height(w := low + width * nodes, owners) + np.log(width)
        block = _block(owners, w, heights)
        error = np.log(np.abs(weights @ block.masses - coarse @ block.masses[::2])) + block.offset
        block = block._replace(masses=block.masses * weights[:, None])
        total, ceiling = _totals([*blocks, block], count)[owners], _ceilings(heights, 3.0).max(axis=0)
        hidden = (ceiling > block.offset + 12) & (ceiling > total - _NEGLIGIBLE)
        split = hidden | (error > total + np.log(_TOLERANCE / 100 + 1e-15 * np.abs(total)))
        split &= (np.bincount(owners, split, count)[owners] <= _MOST_PANELS) & (remaining > 0)
        split &= width > 1e-14 * np.abs(low)
        if not split.all():
            blocks.append(_part(block, ~split))
            np.logaddexp.at(doubt, owners[~split], error[~split])
        if not split.any():
            break
        owners, low, width = owners[split], low[split], width[split]
    total = _totals(blocks, count)
    failed = (doubt > total + np.log(_ACCEPTABLE)) & (total > -1e40)
    return [block._replace(offset=np.where(failed[block.owners], np.nan, block.offset)) for block in blocks]
