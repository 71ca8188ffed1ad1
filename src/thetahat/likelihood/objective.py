"""The log-likelihood of a batch, with its gradient and Hessian in the chart's coordinates."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from operator import add
from typing import Any, NamedTuple

import numpy as np
import sympy

from ..errors import ModelError
from ..models.functions import Functions
from ..models.model import Model
from ..models.structure import Structure
from ..numerics.curvature import Jet
from ..numerics.lanes import Array, Index, Lane, is_batch, take
from ..symbolic.corners import jet_with_corners
from ..symbolic.derivatives import jet
from ..symbolic.elementary import Expit, guard, is_positive
from ..symbolic.factorize import Factoriser
from ..symbolic.primitive import Expr, substitute, symbol, symbols_in
from ..symbolic.stable import plain_ratios, ratio_deviance
from ..symbolic.sums import SumKernel, compile_sums
from .batches import thinned, total_weight
from .blocks import sum_rows
from .chart import CENTRE, Chart, chart_of
from .frame import Frame
from .terms import ABOVE, BELOW, EXACT, HIGH, X

_LONG = 65_536
_PILOT_SHARE = 24
_LEAST_PILOT = 4096

SCORING = 2
"""As ``derivatives``, asks for Gauss and Newton's Hessian."""

Term = Callable[[Chart, str], Expr]
"""Like `log_term`, but with the latent names left in it."""


def log_term(
    chart: Chart, kind: str, structure: Structure | None = None, handled: tuple[bool, bool] = (False, False)
) -> Expr:
    """What one row adds to the log-likelihood.

    Another ``structure`` with the same slots may stand in for the chart's. ``handled`` names the ends of its
    support that latent names move, and that the caller sees to.
    """
    structure = structure or chart.structure
    p = structure.standard(chart.slots)
    functions = Functions(
        structure, p, (not (chart.moving[0] or handled[0]), not (chart.moving[1] or handled[1]))
    )
    if structure.law.composite and symbols_in(*functions.jumps) & {*chart.variables, *chart.inner}:
        raise ModelError(
            "A free parameter moves a point where one component's density jumps, such as an end of a "
            "Uniform, so the likelihood jumps at every value. Fix that end."
        )
    margins = [margin for margin, _ in structure.law.requirements(p)] if kind != EXACT else []
    if kind == EXACT:
        term = functions.log_density_inside(X)
        bounded = {edge.upper for edge in chart.edges}
        for upper, end in enumerate(functions.support):
            if (
                structure.law.sharp[upper]
                and chart.moving[upper]
                and upper not in bounded
                and not handled[upper]
            ):
                if structure.law.guided:
                    raise ModelError(
                        "This model is fitted where its support ends at a value, so "
                        "that end must be linear in one parameter, with no covariates. Make the end a "
                        "parameter, as Uniform does, and ask for the rest as quantities."
                    )
                margins.append(end - X if upper else X - end)
    elif kind in (ABOVE, BELOW):
        term = functions.logsf(X) if kind == ABOVE else functions.logcdf(X)
    else:
        term = functions.log_between(X, HIGH)
    # A formula need not notice that an expression has left its argument's range.
    values = vars(p)
    for slot in dict.fromkeys((*structure.slots, *structure.law.slots)):
        value = values.get(slot.name)
        transformed = any(slot in homes for homes in chart.homes)
        if value is None or transformed or not symbols_in(value) & {*chart.variables, *chart.inner}:
            continue
        if slot.lower > -inf and not is_positive(value):
            margins.append(1 / value if slot.limit else value - slot.lower)
        if slot.upper < inf and not isinstance(value, Expit):
            margins.append(slot.upper - value)
    return term + sympy.Add(*map(guard, margins))


def _derive(
    chart: Chart,
    kind: str,
    columns: tuple[Expr, ...],
    plain: bool,
    derivatives: int,
    conditional: Term | None,
) -> SumKernel:
    term, variables = (conditional or log_term)(chart, kind), chart.variables
    if conditional is not None:
        latent = {name: symbol(f"latent {i}") for i, name in enumerate(chart.latent)}
        term, variables = substitute(term, latent), [*variables, *latent.values()]
    separated = Factoriser(columns, variables, {X: CENTRE})(substitute(term, chart.inner))
    if plain and separated is not None and separated.has(ratio_deviance):
        separated = substitute(separated, plain_ratios(X, CENTRE))
    term, inner = (term, chart.inner) if separated is None else (separated, {})
    differentiate = partial(jet, scoring=True) if derivatives == SCORING else jet_with_corners
    outputs = differentiate(term, chart.variables, inner) if derivatives else [term]
    return compile_sums(outputs, variables, chart.constants, columns, chart.inner)


def kernel_of(
    chart: Chart,
    kind: str,
    columns: tuple[Expr, ...],
    plain: bool = False,
    derivatives: int = True,
    conditional: Term | None = None,
) -> SumKernel:
    key = kind, columns, plain, derivatives, conditional
    return chart.keep(key, lambda: _derive(chart, *key))  # type: ignore[no-any-return]


def vouches_for_its_data(model: Model) -> bool:
    """Whether the model has sufficient statistics that no value outside its open support leaves finite."""
    return not (
        model.discrete
        or model.structure.law.latent
        or model.circular
        or any(model.sharp)
        or kernel_of(chart_of(model), EXACT, (X,)).stored
    )


class Setup(NamedTuple):
    """What rows are prepared for."""

    chart: Chart
    constants: Sequence[Lane]
    derivatives: int = True
    conditional: Term | None = None
    widely_spread: bool = False
    """Whether the values' spread is not small beside their mean, which allows faster statistics."""

    @classmethod
    def of(cls, frame: Frame, derivatives: int = True, conditional: Term | None = None) -> "Setup":
        rows = frame.batch.terms[0].columns[X] if frame.batch.terms else ()
        wide = np.ndim(rows) == 1 and len(rows) > _LONG and bool(frame.sketch.sd > abs(frame.centre) / 20)
        return cls(frame.chart, frame.constants, derivatives, conditional, wide)


class Prepared:
    """One kind of row: what does not depend on the parameters is already computed."""

    __slots__ = ("fixed", "kernel", "stored")

    @classmethod
    def again(cls, setup: Setup, kind: str, names: tuple[Expr, ...], fixed: Any, stored: Any) -> "Prepared":
        """From the numbers of one that was prepared elsewhere."""
        term = object.__new__(cls)
        term.kernel, term.fixed, term.stored = (
            kernel_of(setup.chart, kind, names, False, setup.derivatives),
            fixed,
            stored,
        )
        return term

    def __init__(self, setup: Setup, kind: str, columns: dict[Expr, Array]) -> None:
        chart, names, data = setup.chart, tuple(columns), list(columns.values())
        shape = data[0].shape
        plain = setup.widely_spread and shape[0] > _LONG and not kernel_of(chart, kind, names).stored
        self.kernel = kernel_of(chart, kind, names, plain, setup.derivatives, setup.conditional)
        self.stored = [np.empty(shape, order="F") for _ in range(self.kernel.stored)]
        scratch, width = self.kernel.prepare.scratch, shape[1] if len(shape) > 1 else 0
        self.fixed = self.kernel.prepare.outer(
            lambda rows, shared: sum_rows(rows, scratch, shared, data + self.stored, width),
            *setup.constants,
            total_weight(columns),
        )

    def __call__(self, point: Sequence[Lane], index: Index) -> Jet:
        outer, scratch = self.kernel.evaluate
        width = len(point[0]) if is_batch(point[0]) else 0
        return outer(
            lambda rows, shared: sum_rows(rows, scratch, shared, self.stored, width, index),
            *point,
            *take(self.fixed, index),
        )


class Objective:
    """Call it with a point for each of any problems; ``index`` says which group's data each one uses."""

    def __init__(self, terms: list[Prepared], multiples: list[Lane] | None = None) -> None:
        self._terms, self._multiples = terms, multiples

    @property
    def reduced(self) -> bool:
        """Whether sufficient statistics have replaced the rows."""
        return not any(term.stored for term in self._terms)

    @classmethod
    def of(cls, frame: Frame, conditional: Term | None = None, *, derivatives: int = True) -> "Objective":
        """With ``conditional``, a point ends with the values of the latent names."""
        if frame.batch.chunks is None:
            return cls.of_rows(frame, conditional, derivatives)
        if frame.chart.latent:
            raise ModelError("A marginalised model cannot be fitted in chunks. Fit the data in memory.")
        from .streaming import Streamed

        return Streamed(frame, derivatives)

    @staticmethod
    def of_rows(frame: Frame, conditional: Term | None = None, derivatives: int = True) -> "Objective":
        setup = Setup.of(frame, derivatives, conditional)
        return Objective([Prepared(setup, rows.kind, rows.columns) for rows in frame.batch.terms])

    def values_only(self, frame: Frame) -> "Objective":
        """An objective whose jets may stop at the value. Sufficient statistics are not summed again."""
        pairs = zip(self._terms, frame.batch.terms, strict=True)
        return Objective(
            [Prepared(Setup.of(frame, False), r.kind, r.columns) if t.stored else t for t, r in pairs]
        )

    def pilot(self, frame: Frame) -> "Objective | None":
        """A cheap likeness from a share of the rows, if this is one large sample."""
        lengths = [len(term.stored[0]) if term.stored else 0 for term in self._terms]
        least = _LEAST_PILOT // 32 if frame.chart.latent else _LEAST_PILOT
        if frame.batch.groups is not None or max(lengths) < (4 if frame.chart.latent else 8) * least:
            return None
        terms, multiples = [], []
        for term, rows, length in zip(self._terms, frame.batch.terms, lengths, strict=True):
            size, extremes = max(length // _PILOT_SHARE, least), X if any(frame.chart.moving) else None
            columns = thinned(rows.columns, size, extremes) if length else rows.columns
            terms.append(term if columns is rows.columns else Prepared(Setup.of(frame), rows.kind, columns))
            multiples.append(total_weight(rows.columns) / total_weight(columns))
        return Objective(terms, multiples)

    def __call__(self, point: Sequence[Lane], index: Index = None) -> Jet:
        total: Jet | None = None
        for i, term in enumerate(self._terms):
            found = term(point, index)
            if self._multiples is not None:
                found = [self._multiples[i] * entry for entry in found]
            total = found if total is None else list(map(add, total, found))
        assert total is not None
        if is_batch(point[0]):
            return [entry if is_batch(entry) else np.full(len(point[0]), entry) for entry in total]
        return total
