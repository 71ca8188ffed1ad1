"""Second-order models of many small functions at once.

A *jet* is a flat list of lanes: a value, its gradient, then the lower triangle of its Hessian by rows.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from .lanes import Array, Lane, choose, every, is_batch, smaller, stack

Jet: TypeAlias = Sequence[Lane]

SINGULAR = 1e-13
"""A pivot this small beside its diagonal entry is rounding error."""


@cache
def triangle(size: int) -> list[tuple[int, int]]:
    """The row and column of each entry of a jet's Hessian."""
    return [(i, j) for i in range(size) for j in range(i + 1)]


def diagonal(jet: Jet, size: int) -> list[Lane]:
    return [jet[size + 1 + i * (i + 3) // 2] for i in range(size)]


def as_matrices(hessian: Sequence[Lane], size: int, batch: int) -> Array:
    """Minus the Hessians as symmetric matrices, ``(batch, p, p)``."""
    matrices = np.empty((batch, size, size))
    rows, columns = np.transpose(triangle(size))
    matrices[:, rows, columns] = matrices[:, columns, rows] = -stack(hessian, batch).T
    return matrices


@cache
def _unrolled(size: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The factorisation H = L D L' and the solution of -H x = b, written out for one size.

    For one small problem, loops or LAPACK would cost more than the likelihood does.
    """

    def less(terms: Any) -> str:
        return "".join(f" - {a} * {b}" for a, b in terms)

    factors = ", ".join(f"d{i}" if i == j else f"l{i}_{j}" for i, j in triangle(size))
    lines = [f"def factor({', '.join(f'h{i}_{j}' for i, j in triangle(size))}):", " margin = 1.0"]
    for i, j in triangle(size):
        entry = f"h{i}_{j}" + less((f"s{k}", f"l{j}_{k}") for k in range(j))
        if j < i:
            lines.append(f" s{j} = {entry}; l{i}_{j} = s{j} / d{j}")
        else:
            lines.append(
                f" d{i} = {entry}; margin = smaller(margin, choose(d{i} < 0, d{i} / h{i}_{i}, -1.0))"
            )
    lines += [
        f" return margin, ({factors},)",
        f"def solve({factors}, {', '.join(f'b{i}' for i in range(size))}):",
    ]
    lines += [f" b{i} = b{i}" + less((f"l{i}_{j}", f"b{j}") for j in range(i)) for i in range(1, size)]
    for i in reversed(range(size)):
        lines.append(f" x{i} = -b{i} / d{i}" + less((f"l{j}_{i}", f"x{j}") for j in range(i + 1, size)))
    lines.append(f" return [{', '.join(f'x{i}' for i in range(size))}]")
    names: dict[str, Any] = {"choose": choose, "smaller": smaller}
    exec("\n".join(lines), names)
    return names["factor"], names["solve"]


class Metric:
    """Minus a jet's Hessian, factorised. Held coordinates get the identity's rows and columns.

    With ``repair``, a matrix that is not positive definite is made so.

    Attributes
    ----------
    margin : lane
        The least ratio of a pivot to its diagonal entry, before any repair: 1 for uncorrelated
        coordinates, near 0 for a singular matrix, and negative for an indefinite one. Like every step
        made from a metric, it does not depend on the units of the coordinates.
    """

    __slots__ = ("_factors", "_size", "_solve", "definite", "margin")

    def __init__(
        self, jet: Jet, size: int, held: Sequence[Lane] | None = None, *, repair: bool = False
    ) -> None:
        hessian = jet[size + 1 :]
        if held is not None:
            entries = zip(triangle(size), hessian, strict=True)
            hessian = [choose(held[i] | held[j], -np.float64(i == j), entry) for (i, j), entry in entries]
        factor, self._solve = _unrolled(size)
        self.margin, self._factors = factor(*hessian)
        self._size, self.definite = size, self.margin > SINGULAR
        if repair and not every(self.definite):
            self._factors = factor(*_repaired(hessian, jet[1 : size + 1], self.definite))[1]

    def solve(self, vector: Sequence[Lane]) -> list[Lane]:
        return self._solve(*self._factors, *vector)  # type: ignore[no-any-return]

    def inverse(self) -> list[list[Lane]]:
        return [self._solve(*self._factors, *unit) for unit in _identity(self._size)]


@cache
def _identity(size: int) -> Any:
    return np.eye(size).tolist()


def _repaired(hessian: Sequence[Lane], gradient: Sequence[Lane], definite: Lane) -> list[Lane]:
    """Take the eigenvalues' absolute values, so that a step climbs along convex directions too."""
    batch, size = np.size(definite), len(gradient)
    entries, slopes = stack(hessian, batch), stack(gradient, batch)
    wrong = np.flatnonzero(np.logical_not(definite) & np.isfinite(entries.sum(axis=0) + slopes.sum(axis=0)))
    if len(wrong):
        chosen = as_matrices(list(entries[:, wrong]), size, len(wrong))
        # Where there is no curvature at all, the slope is the only measure of a coordinate's unit.
        unit = np.maximum(np.sqrt(np.abs(chosen.diagonal(axis1=1, axis2=2))), 1e-6 * np.abs(slopes.T[wrong]))
        unit[(unit < 1e-150) | (unit > 1e150)] = 1.0
        units = unit[:, :, None] * unit[:, None, :]
        values, vectors = np.linalg.eigh(np.minimum(np.maximum(chosen / units, -1e6), 1e6))
        values = np.abs(values)
        values = np.maximum(values, 1e-11 * np.maximum(values.max(axis=1, keepdims=True), 1.0))
        matrices = (vectors * values[:, None, :]) @ vectors.transpose(0, 2, 1) * units
        rows, columns = np.transpose(triangle(size))
        entries[:, wrong] = -matrices[:, rows, columns].T
    return list(entries if is_batch(definite) else entries[:, 0])
