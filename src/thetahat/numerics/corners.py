"""The corner of an absolute value, rounded for as long as a search needs it to be.

Outside a search the value is exact, and a likelihood gives its typical curvature in place of the true one,
which is zero or infinite.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from .lanes import Lane

_STATE: ContextVar[tuple[float, bool]] = ContextVar("corners", default=(1e-12, False))


@contextmanager
def rounded(radius: float, *, searching: bool) -> Iterator[None]:
    token = _STATE.set((radius, searching))
    try:
        yield
    finally:
        _STATE.reset(token)


def state() -> tuple[float, bool]:
    return _STATE.get()


def height(z: Lane) -> Lane:
    radius, searching = _STATE.get()
    return np.sqrt(z * z + radius * radius) if searching else abs(z)


def slope(z: Lane) -> Lane:
    return z / np.sqrt(z * z + _STATE.get()[0] ** 2)


def bend(z: Lane) -> Lane:
    """Outside a search it is what the square of the slope lacks of 1."""
    radius, searching = _STATE.get()
    square = z * z + radius * radius
    return radius * radius / (square * np.sqrt(square) if searching else square)


def typical(curvature: Lane) -> Lane:
    return 0.0 * curvature if _STATE.get()[1] else curvature
