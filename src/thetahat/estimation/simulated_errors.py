"""The covariance of median-criterion estimates, from their spread under the model as it was declared."""

import numpy as np

from ..likelihood.batches import Batch
from ..likelihood.chart import chart_of
from ..likelihood.frame import Frame
from ..likelihood.objective import Objective
from ..nuisance.model import Marginalized
from ..numerics.lanes import Array, Integers, Lane, stack
from .estimates import Estimates, natural
from .maximum import Solution
from .outcomes import Outcome
from .replicates import Problems, one_row_each
from .simulation import Simulator, afforded, cost_of, estimates_in
from .solving import Task
from .starts import Starter
from .survey import Survey, is_rugged

_NODES = 17
"""Groups of one design and one parameter share this many simulations, and interpolate between them."""
_FEWEST_RUGGED, _SCANNED = 200, 30


class SimulatedErrors:
    def __init__(self, task: Task, estimates: Estimates) -> None:
        self._model, self._estimates, self._problems = (
            task.model,
            estimates,
            Problems(task.model, task.sample),
        )
        self._size, self._rugged = len(task.model.parameters), is_rugged(task.model)
        self._known = ~np.isnan(np.reshape(estimates.cov, (self._size, self._size, -1)))
        answered = (np.atleast_1d(estimates.outcome) <= Outcome.BOUNDARY) & self._known.any(axis=(0, 1))
        assert isinstance(task.model, Marginalized)
        self._sets = self._problems.alike(np.flatnonzero(answered & (not task.model.recipe.bare)))

    def _effort(self, members: Integers) -> tuple[float, int]:
        """The cost of a replicate, and how many there are."""
        size = self._problems.sizes[members[0]]
        if not self._rugged:
            return (cost := cost_of(self._model, size)), int(afforded(cost))
        cost = size * self._model.recipe.effort * _SCANNED * self._size / 3  # type: ignore[attr-defined]
        return cost, int(afforded(cost / 10, _FEWEST_RUGGED))

    @property
    def work(self) -> float:
        most = _NODES if self._size == 1 else np.inf
        return float(sum(np.prod(self._effort(members)) * min(len(members), most) for members in self._sets))

    def covariance(self) -> Array:
        """Of the shape of the estimates' own, and NaN wherever that is."""
        model, size = self._model, self._size
        params, found = np.reshape(self._estimates.params, (size, -1)), np.full(self._known.shape, np.nan)
        for members in self._sets:
            design = one_row_each(self._problems.sample(int(members[0])))
            simulator = Simulator(model, model, design, self._effort(members)[1], 0)
            nodes = members[np.argsort(params[0, members])]
            if size == 1 and len(members) > _NODES:
                nodes = nodes[
                    np.round((1 - np.cos(np.linspace(0, np.pi, _NODES))) / 2 * (len(nodes) - 1)).astype(int)
                ]
            for node in nodes:
                values = dict(zip(model.parameters, params[:, node].tolist(), strict=True))
                if (estimates := simulator.run(values, _rough if self._rugged else estimates_in)) is not None:
                    found[:, :, node] = np.cov(estimates)
            if len(nodes) < len(members):
                found[0, 0, members] = (
                    np.interp(params[0, members], params[0, nodes], found[0, 0, nodes] ** 0.5) ** 2
                )
        return np.where(self._known, found, np.nan).reshape(self._estimates.cov.shape)


def _rough(task: Task, batch: Batch) -> list[Lane]:
    frame = Frame(task.model, chart_of(task.model), batch)
    starter = Starter(frame)
    points = Survey(frame, Objective.of(frame), starter, frame.region(starter.reach)).rough()
    return list(frame.chart.natural(*points, *frame.constants)[: len(points)])


def with_covariance(solution: Solution, cov: Array) -> Solution:
    """The solution with the parameters' covariance, over all groups, carried into its coordinates."""
    groups, size = solution.frame.batch.groups, len(cov)
    own = cov[None] if groups is None else np.moveaxis(cov[:, :, groups], -1, 0)
    jacobian = stack(natural(solution)[1], len(own)).T.reshape(own.shape)
    usable = np.isfinite(jacobian).all(axis=(1, 2)) & (np.linalg.det(np.nan_to_num(jacobian)) != 0)
    inverse = np.linalg.inv(np.where(usable[:, None, None], jacobian, np.eye(size)))
    unknown = np.isnan(own).all(axis=(1, 2), keepdims=True)
    carried = np.where(unknown, np.nan, inverse @ np.nan_to_num(own) @ inverse.swapaxes(1, 2))
    return solution._replace(
        covariance=[list(row) for row in (carried[0] if groups is None else np.moveaxis(carried, 0, -1))]
    )
