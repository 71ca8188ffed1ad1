"""The log-likelihood of a huge sample: each chunk gives its partial sums, and no rows are kept.

What has sufficient statistics is read once. The rest is read at each point.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..data.sample import Sample
from ..models.model import Model
from ..numerics import corners
from ..numerics.curvature import Jet
from ..numerics.lanes import Index, Lane, is_batch
from .admission import admit
from .batches import Batch
from .chart import chart_of
from .frame import Frame
from .objective import Objective, Prepared, Setup, kernel_of
from .terms import Rows, sort_rows
from .ties import without_ties

_FEW_ROWS = 2000


class _Job(NamedTuple):
    """All that a worker needs to derive the same kernels."""

    model: Model
    bounded: frozenset[str]
    constants: list[Lane]
    derivatives: int

    @property
    def setup(self) -> Setup:
        return Setup(chart_of(self.model, self.bounded), self.constants, self.derivatives)

    def terms(self, sample: Sample) -> tuple[list[Rows], list[Rows]]:
        """Those that are kept in a few numbers, and the others."""
        survey, terms = sort_rows(
            self.model, *admit(self.model, sample.for_covariates(self.model.covariates))
        )
        terms, chart = without_ties(Batch(survey.columns, terms), self.model.discrete).terms, self.setup.chart
        small = [
            r.length <= _FEW_ROWS or not kernel_of(chart, r.kind, tuple(r.columns)).stored for r in terms
        ]
        return [r for r, s in zip(terms, small, strict=True) if s], [
            r for r, s in zip(terms, small, strict=True) if not s
        ]


def _first_reading(job: _Job, sample: Sample) -> tuple[list[Any], bool]:
    small, large = job.terms(sample)
    prepared = [Prepared(job.setup, rows.kind, rows.columns) for rows in small]
    return [
        (rows.kind, tuple(rows.columns), p.fixed, p.stored) for rows, p in zip(small, prepared, strict=True)
    ], bool(large)


def _reading(job: _Job, point: Sequence[Lane], state: tuple[float, bool], sample: Sample) -> Any:
    with corners.rounded(state[0], searching=state[1]):
        terms = [Prepared(job.setup, rows.kind, rows.columns) for rows in job.terms(sample)[1]]
        return np.array(Objective(terms)(point, None)) if terms else None


class Streamed(Objective):
    def __init__(self, frame: Frame, derivatives: int = True) -> None:
        self._frame = frame
        self._job = _Job(frame.model, frame.chart.bounded, frame.constants, derivatives)

    @cached_property
    def _kept(self) -> tuple[Objective | None, bool]:
        """The terms that are kept, and whether there are others."""
        found = self._frame.batch.chunks.map(partial(_first_reading, self._job))
        terms = [Prepared.again(self._job.setup, *term) for terms, _ in found for term in terms]
        return Objective(terms) if terms else None, any(more for _, more in found)

    @property
    def reduced(self) -> bool:
        return not self._kept[1]

    def values_only(self, frame: Frame) -> Objective:
        return self if self.reduced else Streamed(frame, False)

    def pilot(self, frame: Frame) -> Objective:
        return Objective.of_rows(frame)

    def __call__(self, point: Sequence[Lane], index: Index = None) -> Jet:
        (kept, more), sums = self._kept, list[Any]()
        if more:
            sums = self._frame.batch.chunks.map(partial(_reading, self._job, list(point), corners.state()))
        total = np.sum(sums + ([] if kept is None else [np.array(kept(point, None))]), axis=0)
        return list(total) if is_batch(point[0]) else [np.float64(entry) for entry in total]
