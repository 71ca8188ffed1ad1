"""Derivatives by finite differences, for the few functions that have no formula for them."""

from collections.abc import Callable, Sequence

import numpy as np

from .curvature import triangle
from .lanes import Array, Lane, choose, some

_CENTRAL = {1: (1, -8, 0, 8, -1), 2: (-1, 16, -30, 16, -1)}
_FORWARD = {1: (-25, 48, -36, 16, -3), 2: (35, -104, 114, -56, 11)}


def difference(
    function: Callable[..., Lane],
    arguments: Sequence[Lane],
    orders: Sequence[int],
    steps: Sequence[Lane],
    signed: bool = False,
) -> Lane:
    """A mixed partial derivative, of order at most two in each argument, from five points an argument.

    Unless the varied arguments are ``signed``, the points lie to the right of one that is near zero.
    """
    which = next((i for i, order in enumerate(orders) if order), None)
    if which is None:
        return function(*arguments)
    order, step = orders[which], steps[which]
    others = [0 if i == which else o for i, o in enumerate(orders)]
    forward = not signed and arguments[which] < 2 * step
    total: Lane = 0.0
    for k in range(5):
        weight = choose(forward, _FORWARD[order][k], _CENTRAL[order][k])
        if some(weight != 0):
            moved = list(arguments)
            moved[which] = arguments[which] + choose(forward, k, k - 2) * step
            total = total + weight * difference(function, moved, others, steps, signed)
    # A logarithm that is infinite at the edge of a support stays there as the arguments move.
    value = total / (12 * step**order)
    return choose(np.isfinite(value), value, 0.0)


def adaptive_jet(
    function: Callable[..., Lane], arguments: Sequence[Lane], steps: dict[int, Lane]
) -> list[Lane]:
    """The jet of a function that broadcasts, in the arguments that have steps.

    A step is shortened where it leaves the function's domain, or meets much curvature.
    """
    value = np.asarray(function(*arguments), float)
    shape = np.broadcast_shapes(value.shape, *map(np.shape, arguments))
    offsets = np.array([-2.0, -1.0, 1.0, 2.0]).reshape(-1, *[1] * len(shape))

    def changes(moves: dict[int, Lane], along: Array) -> Lane:
        return function(*(a + along * moves[i] if i in moves else a for i, a in enumerate(arguments))) - value

    first, second, steps = {}, {}, dict(steps)
    for i in steps:
        for remaining in range(4, -1, -1):
            a, b, c, d = changes({i: steps[i]}, offsets)
            rough = ~(np.abs(a + d) < 4e-4 * (1 + np.abs(value))) & np.isfinite(value)
            if not (remaining and rough.any()):
                break
            steps[i] = np.where(rough, steps[i] / 8, steps[i])
        first[i], second[i] = (8 * (c - b) - (d - a)) / 12, (16 * (b + c) - (a + d)) / 12
    varied = list(steps)
    hessian = []
    for i, j in ((varied[k], varied[m]) for k, m in triangle(len(varied))):
        bend = second[i]
        if i != j:
            both = changes({i: steps[i] / 2, j: steps[j] / 2}, offsets[1:3]).sum(axis=0)
            bend = (4 * both - second[i] - second[j]) / 2
        hessian.append(bend / (steps[i] * steps[j]))
    # What is infinite stays so as the arguments move.
    found = [*(first[i] / steps[i] for i in varied), *hessian]
    return [value, *(np.where(np.isinf(value), 0.0, entry) for entry in found)]


def differenced_jet(function: Callable[[Array], Array], point: Array, steps: Array) -> Array:
    """The jets at points ``(p, m)``, from one call that takes ``(k, p, m)`` and gives ``(k, m)``."""
    size = len(point)
    eye, crossed = np.eye(size), [(i, j) for i, j in triangle(size) if i != j]
    ways = np.array([*eye, *(eye[i] + eye[j] for i, j in crossed)]).reshape(-1, size)
    values = function(point + np.vstack([0 * eye[:1], ways, -ways])[:, :, None] * steps)
    up, down = np.split(values[1:] - values[0], 2)
    # Next to a wall there is a slope on one side only.
    up, down = np.where(np.isfinite(up), up, -down), np.where(np.isfinite(down), down, -up)
    second = up + down
    for at, (i, j) in enumerate(crossed, size):
        second[at] = (second[at] - second[i] - second[j]) / 2
    hessian = [
        second[i if i == j else size + crossed.index((i, j))] / (steps[i] * steps[j])
        for i, j in triangle(size)
    ]
    return np.array([values[0], *((up - down)[:size] / (2 * steps)), *hessian])
