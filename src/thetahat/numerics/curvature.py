"""Second-order models of many small functions at once.

A *jet* is a flat list of lanes: a value, its gradient, then the lower triangle of its Hessian by rows.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from .lanes import Array, Lane, choose, every, is_batch, smaller, stack

Jet: TypeAlias = Sequence[Lane]
Triangle: TypeAlias = list[list[Lane]]

SINGULAR = 1e-13
"""A pivot this small beside its diagonal entry is rounding error."""


def information(jet: Jet, size: int, held: Sequence[Lane] | None = None) -> Triangle:
    """Minus the Hessian, with the rows and columns of held coordinates replaced by the identity's."""
    rows, at = [], size + 1
    for i in range(1, size + 1):
        rows.append([-entry for entry in jet[at : at + i]])
        at += i
    if held is not None:
        for i, row in enumerate(rows):
            row[:] = [choose(held[i] | held[j], np.float64(i == j), entry) for j, entry in enumerate(row)]
    return rows


def as_matrices(rows: Triangle, batch: int) -> Array:
    """Symmetric matrices, ``(batch, p, p)``."""
    size = len(rows)
    entries = [rows[max(i, j)][min(i, j)] for i in range(size) for j in range(size)]
    return stack(entries, batch).T.reshape(batch, size, size)


class Metric:
    """The factors L D L' of symmetric matrices, made positive definite where they are not.

    Attributes
    ----------
    margin : lane
        The least ratio of a pivot to its diagonal entry, before any repair: 1 for uncorrelated
        coordinates, near 0 for a singular matrix, and not positive for an indefinite one. Like every
        step made from a metric, it does not depend on the units of the coordinates.
    """

    __slots__ = ("_lower", "_pivots", "definite", "margin")

    def __init__(self, rows: Triangle, gradient: Sequence[Lane] | None = None) -> None:
        self.margin = self._factor(rows)
        self.definite = self.margin > SINGULAR
        if gradient is not None and not every(self.definite):
            self._factor(_repaired(rows, gradient, self.definite))

    def _factor(self, rows: Triangle) -> Lane:
        lower: Triangle = []
        pivots: list[Lane] = []
        margin: Lane = 1.0
        for i, row in enumerate(rows):
            pivot = row[i]
            scaled: list[Lane] = []
            ratios: list[Lane] = []
            for j in range(i):
                entry, earlier = row[j], lower[j]
                for k in range(j):
                    entry = entry - scaled[k] * earlier[k]
                ratio = entry / pivots[j]
                pivot = pivot - entry * ratio
                scaled.append(entry)
                ratios.append(ratio)
            lower.append(ratios)
            pivots.append(pivot)
            margin = smaller(margin, choose(pivot > 0, pivot / row[i], -1.0))
        self._lower, self._pivots = lower, pivots
        return margin

    def solve(self, vector: Sequence[Lane]) -> list[Lane]:
        lower, size = self._lower, len(vector)
        result = list(vector)
        for i in range(1, size):
            for j, ratio in enumerate(lower[i]):
                result[i] = result[i] - ratio * result[j]
        for i in range(size - 1, -1, -1):
            entry = result[i] / self._pivots[i]
            for j in range(i + 1, size):
                entry = entry - lower[j][i] * result[j]
            result[i] = entry
        return result

    def inverse(self) -> list[list[Lane]]:
        size = len(self._pivots)
        return [self.solve([float(i == j) for j in range(size)]) for i in range(size)]


def _repaired(rows: Triangle, gradient: Sequence[Lane], definite: Lane) -> Triangle:
    """Take the eigenvalues' absolute values, so that a step climbs along convex directions too."""
    batch = np.size(definite)
    matrices = as_matrices(rows, batch)
    wrong = np.flatnonzero(np.logical_not(definite))
    chosen = np.nan_to_num(matrices[wrong], nan=0.0, posinf=0.0, neginf=0.0)
    # Where there is no curvature at all, the slope is the only measure of a coordinate's unit.
    slope = np.nan_to_num(stack(gradient, batch).T[wrong], nan=0.0, posinf=0.0, neginf=0.0)
    unit = np.maximum(np.sqrt(np.abs(chosen.diagonal(axis1=1, axis2=2))), 1e-6 * np.abs(slope))
    unit[unit < 1e-150] = 1.0
    units = unit[:, :, None] * unit[:, None, :]
    values, vectors = np.linalg.eigh(np.clip(chosen / units, -1e6, 1e6))
    values = np.abs(values)
    values = np.maximum(values, 1e-11 * np.maximum(values.max(axis=1, keepdims=True), 1.0))
    matrices[wrong] = (vectors * values[:, None, :]) @ vectors.transpose(0, 2, 1) * units
    problems = slice(None) if is_batch(definite) else 0
    return [[matrices[problems, i, j] for j in range(i + 1)] for i in range(len(rows))]
