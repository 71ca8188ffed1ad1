"""Whether a sum of squares over nodes at even normal scores converges, and how well it is known."""

import numpy as np

from ..numerics.lanes import Array, Lane

_SPAN = 26
"""The nodes reach over about so many standard deviations."""


def judged(
    rows: Array, x: Array, weights: Array, cut: tuple[Lane, Lane] = (False, False), others: Lane = 0.0
) -> tuple[Array, Array]:
    """The rows, infinite where their sum of squares diverges; and its relative error at each point.

    All three are ``(points, design, nodes, ...)``. What lies beyond the last nodes that floats can tell from
    an end of the range is extrapolated, and added to those nodes. An end that is ``cut`` inside the support
    has no such trouble. ``others`` is the sum of squares over other ranges, which counts in the total.
    """
    length, x = rows.shape[2], np.broadcast_to(x, (*rows.shape[:3], 1))
    usable: Lane = np.isfinite(rows).all(axis=-1, keepdims=True)
    for end, inside in zip((x[:, :, :1], x[:, :, -1:]), cut, strict=True):
        usable &= inside | ~(np.abs(x - end) <= np.maximum(30 * np.abs(np.spacing(end)), 1e-300))
    rows, lost = np.where(usable, rows, 0.0), (weights * ~usable).sum(axis=2, keepdims=True)
    squares, stride = rows * rows, length // _SPAN
    total = squares.sum(axis=2, keepdims=True) + others + 1e-300
    errors = np.abs((2 * squares[:, :, ::2].sum(axis=2, keepdims=True) + others) / total - 1) * (
        total > 1e-290
    )
    diverges: Lane = False
    for order in 1, -1:
        outer = usable[:, :, ::order].argmax(axis=2, keepdims=True)
        last, before = (
            np.take_along_axis(squares[:, :, ::order], np.minimum(outer + k, length - 1), 2)
            for k in (0, stride)
        )
        diverges = diverges | ((last > 0.7 * before) & (last * length > 1e-3 * total) & (lost < 1e-4))
        # As a geometric series, from the last node on.
        factor = 1 / (1 - np.fmin(last / before, 0.7) ** (1 / stride))
        errors = np.maximum(errors, 0.2 * last * factor / total)
        rows = rows * np.where(np.arange(length)[::order, None] == outer, np.sqrt(factor), 1.0)
    infinite, errors = diverges.any(axis=(1, 2, 3)), np.maximum(errors, lost).max(axis=(1, 2, 3))
    return np.where(infinite[:, None, None, None], np.inf, rows), np.where(infinite, 0.0, errors)
