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
