"""A root R of the expected information R'R of one unit, in the parameters, at each point of a grid.

Bounds are taken from the root, whose square would lose twice the digits to a covariate such as a year.
"""

from typing import Any

import numpy as np

from ..errors import ConvergenceError, ModelError
from ..likelihood.information import InformationRoot, moves_a_sharp_end
from ..models.functions import ATOM
from ..models.model import Model
from ..numerics.lanes import Array, Integers, Lane
from ..symbolic.derivatives import Differentiator
from ..symbolic.primitive import Expr, symbols_in
from .nodes import Formulas, X
from .setting import Setting
from .tails import judged

_UNITS = 512
"""Points of the grid times rows of the design that are integrated at once."""
_TOLERANCE, _ACCEPTABLE, _FINEST = 1e-6, 1e-4, 5


def check_regular(setting: Setting) -> None:
    model = setting.model
    if not model.parameters:
        raise ModelError(f"{model} has no free parameter. Leave an argument out, and give its value in at=.")
    if moves_a_sharp_end(model.structure):
        raise ModelError(
            f"{model} has no Fisher information, and the Cramer-Rao bound does not apply, because its "
            "support moves with a parameter. Estimators can do better than that bound; measure them with "
            "risk()."
        )


def _moves_an_end(model: Model) -> bool:
    formulas = Formulas(model, {})
    return any(symbols_in(end) & set(formulas.parameters) for end in formulas.functions.support)


def information_roots(setting: Setting) -> Array:
    """``(points, p, p)``, and infinite where the information is."""
    check_regular(setting)
    size, step = len(setting.values), max(_UNITS // setting.rows, 1)
    roots = np.full((setting.count, size, size), np.nan)
    if setting.complete and not setting.model.structure.law.placed:
        for points in np.array_split(np.arange(setting.count), -(-setting.count // (64 * step))):
            roots[points] = _triangular(_complete(setting, points) / setting.rows**0.5)
        if _moves_an_end(setting.model):
            for points in np.array_split(np.arange(setting.count), -(-setting.count // step)):
                roots[points[_Unit(setting, points, slice(_UNITS)).irregular()]] = np.inf
    todo = np.flatnonzero(np.isnan(roots).any(axis=(1, 2)))
    step = max(step // 32, 1) if setting.model.discrete else step
    for start in range(0, len(todo), step):
        points = todo[start : start + step]
        parts = [
            _Unit(setting, points, slice(row, row + _UNITS)).root() for row in range(0, setting.rows, _UNITS)
        ]
        roots[points] = _triangular(np.concatenate(parts, axis=1) / setting.rows**0.5)
    return roots


def _triangular(rows: Array) -> Lane:
    """From ``(points, ..., p)``. NaN, or else infinite, if any entry is."""
    size = rows.shape[-1]
    rows = np.concatenate([rows.reshape(len(rows), -1, size), np.zeros((len(rows), size, size))], axis=1)
    worst = np.abs(rows).max(axis=(1, 2), keepdims=True)
    return np.where(
        np.isfinite(worst), np.linalg.qr(np.where(np.isfinite(worst), rows, 0.0), mode="r"), worst
    )


def _complete(setting: Setting, points: Integers) -> Array:
    model, structure = setting.model, setting.model.structure
    variables = [structure.symbols[name] for name in model.parameters]
    others = [structure.symbols[name] for name in (*model.fixed, *model.covariates)]
    derived = structure.keep(
        "information", lambda: InformationRoot(structure, structure.expressions, variables, others)
    )
    values = *setting.named(points, 1).values(), *model.fixed.values(), *setting.design.values()
    root, jacobian = derived((len(points), setting.rows), *values)
    return np.where(np.isfinite(found := root @ jacobian), found, np.nan)


class _Unit:
    """Every outcome of a unit, with its score and probability, in arrays of ``(points, rows, outcomes)``."""

    def __init__(self, setting: Setting, points: Integers, rows: slice) -> None:
        self._setting, self._points, self._discrete = setting, points, setting.model.discrete
        self._shape = len(points), len(range(setting.rows)[rows])
        design = {name: column[rows, None] for name, column in setting.design.items()}
        self._formulas = Formulas(setting.model, setting.named(points, 2) | design)
        lower, upper, left, right = (
            e if e is None else e[rows, None] for e in (*setting.window, *setting.censor)
        )
        if self._discrete:
            # Ranges are (low, high], and a count on a limit of censoring is censored.
            lower, right = (end if end is None else np.ceil(end) - 1 for end in (lower, right))
            upper, left = (end if end is None else np.floor(end) for end in (upper, left))
        elif setting.model.atom:
            lower, right = (end if end is None else end - ATOM for end in (lower, right))
        left, right = (
            end if end is None or (lower is upper) else np.clip(end, lower, upper) for end in (left, right)
        )
        self._window = lower, upper
        self._cells = [(lower, left)] * (left is not None) + [(right, upper)] * (right is not None)
        self._split(lower if left is None else left, upper if right is None else right)

    def _split(self, low: Lane | None, high: Lane | None) -> None:
        """The range of exact values, in pieces on which the density is smooth. A mass at 0 is a cell."""
        formulas, atom = self._formulas, self._setting.model.atom
        found = () if self._discrete else formulas("breaks", lambda: formulas.functions.breaks)
        cuts = list(np.sort(np.broadcast_arrays(*found, np.empty((*self._shape, 1)))[:-1], axis=0))

        def inside(x: Lane) -> Lane:
            return x if low is None and high is None else np.clip(x, low, high)

        starts, ends = [low, *map(inside, cuts)], [*(inside(x - ATOM * atom) for x in cuts), high]
        self._pieces = list(zip(starts, ends, strict=True))
        self._cells += [(inside(-ATOM), inside(0.0))] * atom

    def _slopes(self, key: Any, expression: Any, **where: Lane) -> tuple[Lane, Array]:
        """A log-probability, and its gradient along a last axis."""
        formulas = self._formulas

        def make() -> list[Expr]:
            value, differentiate = expression(), Differentiator()
            return [value, *(differentiate(value, name) for name in formulas.parameters)]

        value, *slopes, _ = np.broadcast_arrays(
            *formulas(("score", key), make, **where), np.empty((*self._shape, 1))
        )
        return value, np.stack(slopes, axis=-1)

    def _range(self, low: Lane | None, high: Lane | None) -> tuple[Lane, Array]:
        closed = low is not None, high is not None
        ends = {name: end for name, end in (("low", low), ("high", high)) if end is not None}
        return self._slopes(closed, lambda: self._formulas.log_mass(closed), **ends)

    def _rows(self, fineness: int) -> tuple[Array, Array]:
        """Each outcome's score times the root of its probability; and the relative error at each point."""
        total, centre = self._range(*self._window)
        if not (total > -650).all():
            raise ModelError("The range of truncate= has no probability, or too little to compute. Widen it.")

        def weighted(weights: Array, scores: Array) -> Array:
            same = np.abs(scores - centre) < 1e-14 * np.abs(centre)
            return np.where((weights > 0) & ~same, np.sqrt(weights) * (scores - centre), 0.0)

        pieces = []
        for low, high in self._pieces:
            x, weights = self._formulas.nodes(low, high, fineness)
            weights = np.broadcast_to(weights * np.exp(-total), (*self._shape, x.shape[-1]))[..., None]
            _, scores = self._slopes("exact", lambda: self._formulas.functions.log_density_inside(X), x=x)
            pieces.append((weighted(weights, scores), x[..., None], weights))
        sums = [np.nansum(rows * rows, axis=2, keepdims=True) for rows, _, _ in pieces]
        parts, errors = [], np.zeros(self._shape[0])
        for i, ((low, high), piece) in enumerate(zip(self._pieces, pieces, strict=True)):
            if self._discrete:
                parts.append(np.where(np.isnan(piece[0]), np.inf, piece[0]))
                continue
            cut = (
                low is not None and self._range(None, low)[0][..., None] > -np.inf,
                high is not None and self._range(high, None)[0][..., None] > -np.inf,
            )
            part, error = judged(*piece, cut, sum(sums[:i] + sums[i + 1 :]))
            parts, errors = [*parts, part], np.maximum(errors, error)
        rows, weights = np.concatenate(parts, axis=2), np.concatenate([w for _, _, w in pieces], axis=2)
        for cell in self._cells:
            mass, score = self._range(*cell)
            share = np.exp(np.fmax(mass - total, -np.inf))[..., None]
            rows, weights = (
                np.concatenate(p, axis=2) for p in ((rows, weighted(share, score)), (weights, share))
            )
        # Where a change of a parameter makes impossible values possible, the scores do not average to 0.
        drift, size = (rows * np.sqrt(weights)).sum(axis=2), np.sqrt((rows * rows).sum(axis=2))
        irregular = (np.abs(drift) > np.maximum(0.01 * size, 1e-12 * self._discrete)).any(axis=(1, 2))
        irregular &= errors <= _ACCEPTABLE
        return np.where(irregular[:, None, None, None], np.inf, rows), errors

    def irregular(self) -> Lane:
        return np.isinf(self._rows(0)[0]).any(axis=(1, 2, 3))

    def root(self) -> Lane:
        errors = np.full(self._shape[0], np.inf)
        for fineness in range(_FINEST + 1):
            before, (rows, errors) = errors, self._rows(fineness)
            # More nodes do nothing for the error of an extrapolated tail.
            settled = (errors <= _ACCEPTABLE) & (errors > before / 3) & (before <= _ACCEPTABLE)
            if not ((errors > _TOLERANCE) & ~settled).any():
                break
        found = _triangular(rows)
        if (failed := (errors > _ACCEPTABLE) | np.isnan(found).any(axis=(1, 2))).any():
            raise ConvergenceError(
                "The information could not be integrated at "
                f"{self._setting.place(self._points[failed.argmax()])}. It may be nearly infinite there, or "
                "the values too near an end of their range for floats. Use risk() to measure an estimator."
            )
        return found
