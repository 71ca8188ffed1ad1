"""A costly function of x at many points, from Chebyshev series on panels that the points themselves choose.

A panel whose series has not converged is split, and one with few points is computed point by point.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from .lanes import Array, Lane
from .mesh import ragged

Function = Callable[..., Lane]
"""Of x and more arguments, as flat arrays of one length or as scalars, to an array ``(entries, points)``."""

_DEGREE = 14
_FEWEST, _WORTH_IT, _A_CALL = 36, 100, 400
"""Points in a panel; for one set of the arguments; and that cost as much as another call."""
_TOLERANCE, _LOOSER = 2e-10, 1e-5
"""For the last terms of the first entry, and of the others beside their own size."""


@cache
def _basis() -> tuple[Lane, Lane]:
    """Nodes on the unit interval, and the matrix from values there to coefficients."""
    nodes = np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE)
    return (1 + nodes[:, None]) / 2, np.linalg.inv(np.polynomial.chebyshev.chebvander(nodes, _DEGREE))


def tabulated(
    function: Function,
    x: Lane,
    *arguments: Lane,
    smooth: bool,
    discrete: bool = False,
    relative: bool = False,
) -> Lane:
    """The function, ``(entries, *shape)``, at arguments that broadcast. Counts are each computed once.

    The first entry is a logarithm, unless its error is to be ``relative``.
    """
    inner = np.broadcast_shapes(*map(np.shape, arguments))
    shape, count = np.broadcast_shapes(inner, np.shape(x)), int(np.prod(inner))
    points = np.broadcast_to(np.asarray(x, float), shape).ravel()
    sets = np.broadcast_to(np.arange(count).reshape(inner), shape).ravel()
    columns: list[Lane] = [
        np.broadcast_to(a, inner).ravel() if np.ndim(a) else np.float64(a) for a in arguments
    ]

    def compute(x: Array, sets: Lane) -> Lane:
        return function(x, *(column[sets] if np.ndim(column) else column for column in columns))

    if len(points) < (8 * count + 1 if discrete else _WORTH_IT * count + _A_CALL) or not (smooth or discrete):
        found = compute(points, sets)
    else:
        order = np.argsort(points) if count == 1 else np.lexsort((points, sets))
        points, sets = points[order], sets[order]
        if discrete:
            new = np.r_[True, (points[1:] != points[:-1]) | (sets[1:] != sets[:-1])]
            ordered = compute(points[new], sets[new])[:, np.cumsum(new) - 1]
        else:
            ordered = _by_panels(compute, points, sets, count, relative)
        found = np.empty_like(ordered)
        found[:, order] = ordered
    return found.reshape(len(found), *shape)


def _by_panels(
    compute: Callable[[Array, Lane], Array], x: Array, sets: Lane, count: int, relative: bool
) -> Lane:
    """For points in order within each set, which all have as many."""
    (nodes, to_series), length = _basis(), len(x) // count
    start, size, pieces = (
        np.arange(count) * length,
        np.full(count, length),
        int(np.clip(length // 100, 2, 12)),
    )
    found: Lane = None
    while len(start):
        cuts = start[:, None] + size[:, None] * np.arange(pieces + 1) // pieces
        start, size, pieces = cuts[:, :-1].ravel(), np.diff(cuts).ravel(), 4
        few = (size < _FEWEST) | (size.sum() < _A_CALL) | ~np.isfinite(x[start + size - 1] - x[start])
        panel, place = ragged(size[few])
        single, start, size = start[few][panel] + place, start[~few], size[~few]
        low, width = x[start], x[start + size - 1] - x[start]
        values = compute(
            np.r_[x[single], (low + width * nodes).ravel()],
            np.r_[sets[single], np.tile(sets[start], len(nodes))],
        )
        found = np.empty((len(values), len(x))) if found is None else found
        found[:, single] = values[:, : len(single)]
        series = to_series @ values[:, len(single) :].reshape(len(values), len(nodes), -1)
        tails, sizes = np.abs(series[:, -3:]).max(axis=1), np.abs(series[:, :2]).sum(axis=1)
        good = (tails[0] <= (1e-12 * sizes[0] if relative else _TOLERANCE + 1e-14 * sizes[0])) & (
            tails[1:] <= _LOOSER * sizes[1:]
        ).all(axis=0)
        good &= np.isfinite(sizes).all(axis=0)
        if good.any():
            # The panels are nearly of one size, so the shorter repeat their last point.
            rows = start[good, None] + np.minimum(np.arange(size[good].max()), size[good, None] - 1)
            u = 2 * (x[rows] - low[good, None]) / np.maximum(width[good, None], 1e-300) - 1
            terms = np.polynomial.chebyshev.chebvander(u, _DEGREE)
            found[:, rows] = (terms @ series[:, :, good].T).transpose(2, 0, 1)
        start, size = start[~good], size[~good]
    return found
