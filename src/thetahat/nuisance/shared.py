"""The likelihood of a sample that one draw of the nuisances served: the prior mean of the whole product."""

from collections.abc import Sequence

import numpy as np

from ..likelihood.batches import total_weight
from ..likelihood.chart import Chart
from ..likelihood.frame import Frame
from ..likelihood.objective import Objective, log_term
from ..likelihood.terms import ABOVE, BELOW, EXACT, HIGH, X
from ..models.functions import Functions
from ..numerics.averaging import log_average
from ..numerics.curvature import Jet
from ..numerics.differences import differenced_jet
from ..numerics.lanes import Array, Index, Integers, Lane, is_batch, stack, take
from ..symbolic.elementary import INFINITY
from ..symbolic.primitive import Expr, substitute
from .conditional import STEP, guided_outside, unit_finder
from .model import Marginalized, is_joint


def objective_of(frame: Frame) -> Objective:
    return SharedObjective(frame) if is_joint(frame.model) else Objective.of(frame)


def conditional_objective(frame: Frame, *, derivatives: bool = True) -> Objective:
    """The inner model's. Its points end with the nuisances, in which it has no derivatives."""
    return Objective.of(frame, _conditional_term, derivatives=derivatives)


def _conditional_term(chart: Chart, kind: str) -> Expr:
    model = chart.structure.law
    assert isinstance(model, Marginalized)
    structure, moving = model.inner.structure, model.recipe.moving
    term = log_term(chart, kind, structure, (moving[0], moving[1]))
    ends = Functions(structure, structure.standard(chart.slots)).support
    low, high = {EXACT: (X, X), ABOVE: (X, INFINITY), BELOW: (-INFINITY, X)}.get(kind, (X, HIGH))
    return guided_outside(
        term, low, high, [ends[0] if moving[0] else -INFINITY, ends[1] if moving[1] else INFINITY]
    )


class SharedObjective(Objective):
    def __init__(self, frame: Frame, *, derivatives: bool = True) -> None:
        model = frame.model
        assert isinstance(model, Marginalized)
        self._frame, self._model = frame, model
        self._size = len(frame.chart.names) * derivatives
        self._differenced = any(model.recipe.moving)
        exact = all(rows.kind == EXACT for rows in frame.batch.terms)
        self._updating = model.recipe.updating if exact else None
        self._values = conditional_objective(frame, derivatives=False)
        self._jets = conditional_objective(frame) if derivatives and not self._differenced else self._values

    @property
    def reduced(self) -> bool:
        return False

    def values_only(self, frame: Frame) -> Objective:
        return SharedObjective(frame, derivatives=False)

    def pilot(self, frame: Frame) -> None:
        return None

    def _average(self, points: Array, groups: Integers, size: int) -> Lane:
        def integrand(nodes: Sequence[Array], problems: Integers, derivatives: bool) -> Sequence[Lane]:
            shape = max(map(len, nodes)), len(problems)
            which, latent = np.tile(problems, shape[0]), [np.broadcast_to(n, shape).ravel() for n in nodes]
            found = (self._jets if derivatives else self._values)([*points[:, which], *latent], groups[which])
            return [entry.reshape(shape) for entry in found[: None if derivatives else 1]]

        if self._updating is not None:
            everything = np.arange(len(groups))
            return self._updating.log_average(
                lambda nodes, wanted: integrand([nodes], everything, wanted), size
            )
        variates = [nuisance.variate for nuisance in self._model.nuisances]
        return log_average(integrand, variates, len(groups), size, smooth=self._model.recipe.smooth)

    def _steps(self, points: Array, groups: Integers) -> Lane:
        """The support ends near the most extreme of n values, so the likelihood varies n times faster."""
        frame, chart, structure = self._frame, self._frame.chart, self._model.inner.structure

        def derive() -> object:
            slots = {name: substitute(slot, chart.inner) for name, slot in chart.slots.items()}
            inputs = [*chart.variables, *chart.constants, *chart.columns]
            return unit_finder(Functions(structure, structure.standard(slots)), chart.variables, inputs)

        sizes = [np.abs(frame.batch.survey[name]).max(axis=0) for name in chart.columns]
        known = [*take([*frame.constants, *sizes], groups)]
        units = chart.keep("units", derive)(*points[:, None], *known)
        return STEP * units / take([total_weight(frame.batch.survey)], groups)[0]

    def __call__(self, point: Sequence[Lane], index: Index = None) -> Jet:
        count = int(np.size(point[0]))
        points, groups = stack(point, count), np.arange(count) if index is None else index
        if not (self._differenced and self._size):
            jet = self._average(points, groups, self._size)
        else:

            def values(stencil: Array) -> Lane:
                flat = stencil.swapaxes(0, 1).reshape(self._size, -1)
                return self._average(flat, np.tile(groups, len(stencil)), 0).reshape(-1, count)

            jet = differenced_jet(values, points, self._steps(points, groups))
        return list(jet if is_batch(point[0]) else jet[:, 0])
