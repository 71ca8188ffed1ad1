"""A product rule about one mode, for many problems at once.

The rule is the trapezoid's, which converges exponentially for a smooth density. Its axes are whitened, and
stretched by sinh so that evenly spaced nodes reach far into a heavy tail.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..numerics.lanes import Array, Index, Integers, Lane

Field = Callable[[Sequence[Lane], Index], Lane]
"""A function of points on the free axes."""

_DEGREE = 12
_EXPONENTS = np.arange(1.0, _DEGREE + 1)

BEND = 4.0
"""The axes are nearly straight within this many widths of the mode."""


def stretched(t: Lane) -> Lane:
    return BEND * np.sinh(t / BEND)


@dataclass(eq=False)
class Grid:
    """Arrays have one entry for each of ``m`` modes, which may belong to different problems."""

    mode: Integers
    owner: Integers
    centre: Array
    axes: Array
    first: Array
    """The first node of each axis before stretching, ``(m, p)``."""
    step: Array
    log_mass: Array
    """Of each node, ``(m, *shape)``, relative to its problem's heaviest mode."""
    level: int
    coarser: "Grid | None" = None
    whole: bool = False
    """Whether nodes of slight mass must be kept, as for a moment that the far tails decide."""
    probed: Any = None
    """The whole mass, and that below a few values of each free coordinate: ``(m, k)``."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.log_mass.shape[1:]

    def select(self, which: Lane) -> "Grid":
        if which.dtype == bool and which.all():
            return self
        arrays = {
            name: getattr(self, name)[which]
            for name in ("mode", "owner", "centre", "axes", "first", "step", "log_mass")
        }
        arrays["probed"] = None if self.probed is None else self.probed[which]
        return replace(self, **arrays, coarser=self.coarser and self.coarser.select(which))

    def chain(self) -> list["Grid"]:
        """This rule and the two before it."""
        return [self, *(self.coarser.chain() if self.coarser else ())][:3]

    def nodes(self, axis: int) -> Array:
        """Before stretching, ``(m, count)``."""
        return self.first[:, axis, None] + self.step[:, axis, None] * np.arange(self.shape[axis])

    def spread(self, values: Lane, axis: int | None = None) -> Lane:
        """Values ``(m,)``, or ``(m, count)`` along an axis, shaped to broadcast over the nodes."""
        return values.reshape(len(values), *(n if i == axis else 1 for i, n in enumerate(self.shape)))

    def points(self) -> list[Array]:
        """Each free coordinate of the nodes, shaped to broadcast."""
        z = [self.spread(stretched(self.nodes(j)), j) for j in range(len(self.shape))]
        return [
            sum(
                (self.spread(self.axes[:, i, j]) * z[j] for j in range(i + 1)), self.spread(self.centre[:, i])
            )
            for i in range(len(z))
        ]

    def at_nodes(self, field: Field, where: Lane = None) -> Array:
        """A function at the nodes, or at some of them with NaN for the rest."""
        shape = self.log_mass.shape
        arrays: list[Lane] = [np.broadcast_to(a, shape) for a in (*self.points(), self.spread(self.owner))]
        *w, index = (a.ravel() if where is None else a[where] for a in arrays)
        if where is None:
            return np.broadcast_to(field(w, index), index.shape).reshape(shape)
        values = np.full(shape, np.nan)
        values[where] = field(w, index)
        return values

    @cached_property
    def mass(self) -> Array:
        return np.exp(self.log_mass)

    @cached_property
    def total(self) -> Array:
        total: Array = per_mode(self.mass)
        return total


def per_mode(values: Lane, reduce: Callable[..., Lane] = np.sum) -> Lane:
    """A reduction over each mode's nodes."""
    return reduce(values.reshape(len(values), -1), axis=1)


def on_faces(mass: Array) -> Lane:
    """The sum over the outermost nodes, ``(m,)``."""
    return sum(per_mode(mass.take([0, -1], axis)) for axis in range(1, mass.ndim))


def margins(mass: Array) -> list[Array]:
    """The mass along each axis, ``(m, count)``."""
    axes = range(1, mass.ndim)
    return [mass.sum(axis=tuple(a for a in axes if a != axis)) for axis in axes]


def below(mass: Array, places: Array) -> tuple[Array, Array]:
    """The integral and the value of each row's sinc interpolant, at a place counted in nodes."""
    lines, count = mass.shape
    nearest = np.minimum(np.maximum(np.rint(places), 0), count - 1)
    rest = np.minimum(np.maximum(places - nearest, -0.5), 0.5)
    # Near a node the interpolant is a short power series, whose coefficients are linear in the masses.
    around = np.zeros((lines, 2 * count - 1))
    windows = as_strided(around, (lines, count, count), (around.strides[0], 8, 8))
    windows[np.arange(lines), count - 1 - nearest.astype(np.intp)] = mass
    series = _series(count) @ around.T
    powers = np.empty((_DEGREE + 1, lines))
    powers[0], powers[1:] = 1.0, rest
    np.multiply.accumulate(powers, out=powers)
    integral = np.einsum("kl,kl->l", series, powers)
    value = np.einsum("kl,kl,k->l", series[1:], powers[:-1], _EXPONENTS)
    return integral, np.where(np.abs(places - nearest) <= 0.5, value, 0.0)


@cache
def _series(count: int) -> Lane:
    """For each offset from a node, the integral of its sinc function as a polynomial within half a step."""
    from scipy.special import sici

    rest = np.cos(np.pi * (np.arange(_DEGREE + 1) + 0.5) / (_DEGREE + 1)) / 2
    values = 0.5 + sici(np.pi * (rest[:, None] - np.arange(1 - count, count)))[0] / np.pi
    return np.linalg.solve(np.vander(rest, increasing=True), values)


def estimated_error(finest: Array, coarser: Array, coarsest: Array) -> Array:
    """The error of the finest of three results, ``(k, m)`` each, from how fast they converge."""
    last, before = np.abs(finest - coarser).max(axis=0), np.abs(coarser - coarsest).max(axis=0)
    ratio = np.clip(np.nan_to_num(last / before, nan=1.0), 0.02, 0.5)
    return last * np.minimum(4 * ratio / (1 - ratio), 2)  # type: ignore[no-any-return]
