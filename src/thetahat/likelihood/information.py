"""The expected Fisher information of a design of complete observations, in the chart's coordinates.

A root of one observation's information in the family's standard arguments is carried through their Jacobian.
The determinant is taken from that root, whose square would lose twice the digits.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import ModelError
from ..models.functions import Functions
from ..models.slots import Arguments, Slot
from ..models.structure import Structure
from ..numerics.lanes import Array, Index, Lane, take
from ..symbolic.derivatives import Differentiator
from ..symbolic.elementary import complement
from ..symbolic.primitive import Expr, substitute, symbol, symbols_in
from ..symbolic.source import compile_values
from ..symbolic.sums import WEIGHT
from .chart import Chart
from .frame import Frame
from .information_roots import Observation, root_rule

_CELLS = 2**18
"""Entries of roots that are held at once."""
_DEPENDENT = 1e-11
"""A column with less of its length outside the span of the others has no digits to show for it."""


def expected_information(frame: Frame, point: Sequence[Array], index: Index = None) -> Array:
    """The information of one observation, averaged over any covariates' rows, as ``(m, p, p)``.

    ``point`` holds ``p`` coordinates of shape ``(m,)``, and ``index`` the group of each point. A matrix is
    NaN where it does not exist or cannot be computed.
    """
    information = np.empty((len(point[0]), len(point), len(point)))
    for part, root, jacobian in _pieces(frame, point, index):
        rows = _chained(root, jacobian)
        information[part] = rows.swapaxes(1, 2) @ rows
    information[~np.isfinite(information).all(axis=(1, 2))] = np.nan
    return information


def log_jeffreys(frame: Frame, point: Sequence[Array], index: Index = None) -> Array:
    """Half the log-determinant of `expected_information`, as ``(m,)``; NaN where there is none to be had."""
    result = np.empty(len(point[0]))
    for part, root, jacobian in _pieces(frame, point, index):
        if jacobian.shape[1:3] == (1, len(point)):
            # Both factors are square, so the determinants multiply however unlike their rows are in size.
            sizes = np.abs(jacobian[:, 0]).max(axis=2)
            logs = np.log(np.diagonal(root[:, 0], axis1=1, axis2=2)) + np.log(sizes)
            result[part] = logs.sum(axis=1) + _log_volume(jacobian[:, 0] / sizes[..., None])
        else:
            result[part] = _log_volume(_chained(root, jacobian))
    return np.where(np.isfinite(result), result, np.nan)


def _chained(root: Array, jacobian: Array) -> Array:
    return (root @ jacobian).reshape(len(root), -1, jacobian.shape[-1])


def _log_volume(rows: Array) -> Array:
    """Half of log det(A'A) for each A of ``(m, n, p)``, by modified Gram-Schmidt."""
    columns = np.ascontiguousarray(rows.transpose(2, 1, 0))
    sizes = np.abs(columns).max(axis=1)
    columns = columns / sizes[:, None]
    total: Array = np.log(sizes).sum(axis=0)
    for j, (column, before) in enumerate(zip(columns, np.linalg.norm(columns, axis=1), strict=True)):
        length = np.linalg.norm(column, axis=0)
        total += np.log(np.where(length > _DEPENDENT * before, length, np.nan))
        columns[j + 1 :] -= (columns[j + 1 :] * column).sum(axis=1, keepdims=True) * (column / length**2)
    return total


class _Argument(NamedTuple):
    """A standard argument, written in a symbol that keeps its digits at both ends of the range."""

    slot: Slot
    name: Expr
    standard: Expr
    """The argument in terms of the symbol."""
    value: Expr
    """The symbol in terms of the coordinates."""

    @classmethod
    def of(cls, slot: Slot, value: Expr, varied: bool) -> "_Argument":
        name = symbol(f"standard {slot.name}")
        if slot.limit:
            return cls(slot, name, 1 / name, 1 / value)
        if varied and slot.upper == 1:
            return cls(slot, name, name / (1 + name), value / complement(value))
        return cls(slot, name, name, value)

    def allows(self, value: Lane) -> Lane:
        reached = self.slot.closed or self.slot.limit
        return np.isfinite(value) & (value >= self.slot.lower if reached else value > self.slot.lower)


def moves_a_sharp_end(structure: Structure) -> bool:
    free = {structure.symbols[name] for name in structure.parameters}
    return bool(symbols_in(*Functions(structure, structure.standard()).jumps) & free)


class InformationRoot:
    """For slots that are expressions in the ``variables`` of the information, and in other inputs."""

    def __init__(
        self,
        structure: Structure,
        slots: Mapping[str, Expr],
        variables: Sequence[Expr],
        others: Sequence[Expr],
    ) -> None:
        law, coordinates, given = structure.law, set(variables), vars(structure.standard(slots))
        self.arguments = [
            _Argument.of(slot, given[slot.name], bool(symbols_in(given[slot.name]) & coordinates))
            for slot in law.slots
            if slot.name in given
        ]
        values = {a.name: a.value for a in self.arguments}
        varied = [a for a in self.arguments if symbols_in(a.value) & coordinates]
        observation = Observation(
            structure,
            Arguments(**{a.slot.name: a.standard for a in self.arguments}),
            list(values),
            {a.name: a.name if a.slot.lower == 0 and not a.slot.limit else 1 for a in varied},
        )
        units, self._root = root_rule(observation)
        differentiate, self._size = Differentiator(), len(variables)
        jacobian = [
            differentiate(values[name], u) / substitute(unit, values)
            for name, unit in units.items()
            for u in variables
        ]
        columns = [structure.symbols[name] for name in structure.covariates]
        self._evaluate = compile_values([*values.values(), *jacobian], [*variables, *others], columns)

    def __call__(self, shape: tuple[int, ...], *inputs: Lane) -> tuple[Array, Array]:
        """The root in the standard arguments, ``(*shape, k, k)``, and their Jacobian, ``(*shape, k, p)``."""
        found, width, allowed = self._evaluate(*inputs), len(self.arguments), np.ones(shape, bool)
        for argument, value in zip(self.arguments, found, strict=False):
            allowed &= argument.allows(value)
        root = self._root(found[:width]) * np.where(allowed, 1.0, np.nan)[..., None, None]
        jacobian = np.stack([np.broadcast_to(entry, shape) for entry in found[width:]], axis=-1)
        return root, jacobian.reshape(*shape, -1, self._size)


def _in_chart(chart: Chart) -> InformationRoot:
    if chart.structure.law.atom:
        raise ModelError("Jeffreys' prior is not found for a density with a mass at 0. Give your own prior.")
    if moves_a_sharp_end(chart.structure):
        raise ModelError(
            f"This {type(chart.structure.law).__name__} has no Fisher information, and so no Jeffreys prior, "
            "because a free parameter moves a sharp end of its support. Fix that end, or give a prior of "
            "your own."
        )
    slots = {name: substitute(slot, chart.inner) for name, slot in chart.slots.items()}
    return InformationRoot(chart.structure, slots, chart.variables, [*chart.constants, *chart.columns])


def _design(frame: Frame) -> tuple[list[Array], Array]:
    """The covariates and each row's share, as ``(n, batch)``. One sample's equal rows are merged."""
    survey = frame.batch.survey
    columns = [survey[name] for name in frame.chart.columns]
    if not columns:
        return [], np.ones((1, 1))
    weights = survey.get(WEIGHT, np.ones(columns[0].shape))
    if weights.ndim == 1:
        distinct, places = np.unique(columns, axis=1, return_inverse=True)
        shares = np.bincount(places.ravel(), weights) / weights.sum()
        return list(distinct[..., None]), shares[:, None]
    return columns, weights / weights.sum(axis=0)


def _pieces(frame: Frame, point: Sequence[Array], index: Index) -> Iterator[tuple[slice, Array, Array]]:
    """Runs of the points, with each row's weighted root ``(m, n, k, k)`` and Jacobian ``(m, n, k, p)``."""
    chart, count, size = frame.chart, len(point[0]), len(point)
    derived: InformationRoot = chart.keep("information", lambda: _in_chart(chart))
    columns, shares = _design(frame)
    if index is None:
        index = np.zeros(count, np.intp) if np.size(frame.centre) == 1 else np.arange(count)
    width = len(derived.arguments)
    step = max(_CELLS // (len(shares) * width * size), 1)
    for start in range(0, count, step):
        part = slice(start, start + step)
        groups = index[part]
        *rows, share = (c if c.shape[1] == 1 else c[:, groups] for c in (*columns, shares))
        inputs = *(u[part] for u in point), *take(frame.constants, groups), *rows
        root, jacobian = derived((len(shares), len(groups)), *inputs)
        yield part, (root * np.sqrt(share)[..., None, None]).swapaxes(0, 1), jacobian.swapaxes(0, 1)
