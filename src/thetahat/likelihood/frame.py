"""A chart laid over the data of a batch: its constants, the bounds on each coordinate, and their units."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..models.model import Model
from ..numerics.lanes import Lane, choose, larger, smaller, some
from ..numerics.region import Corners, Region
from ..numerics.sketch import Sketch
from ..symbolic.sums import WEIGHT
from .batches import Batch, thinned
from .chart import Chart, Predictor
from .terms import ABOVE, BELOW, EXACT, HIGH, X
from .transforms import IDENTITY

_SURVEYED = 1024
_COLLINEAR = 1e-13
REGULAR_MARGIN = 1e-3


class Design(NamedTuple):
    """A predictor's numbers. Each is a lane, or a column if it varies by row."""

    factor: Lane
    offset: Lane
    columns: list[Lane]
    squares: list[Lane]
    """The mean square of each column."""


_ONE = np.float64(1.0)
_ALONE = Design(_ONE, np.float64(0.0), [_ONE], [_ONE])


class Frame:
    """The numbers that a chart needs for one batch.

    Attributes
    ----------
    ends : list of [lane, lane]
        Each parameter where its coordinate is lowest, and where it is highest.
    edges : dict
        For a coordinate and a side (0 or 1), whether that bound is an end of the support meeting the data.
    redundant : dict
        For a coordinate, whether its column is a combination of others.
    """

    def __init__(
        self,
        model: Model,
        chart: Chart,
        batch: Batch,
        *,
        whole: bool = False,
        as_written: Lane = False,
        domain: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        """``whole`` surveys every row; ``as_written`` leaves some problems' covariates as they are.

        ``domain`` is for an integral. It replaces the model's bounds, and nothing else limits a shape.
        """
        self.model, self.chart, self.batch = model, chart, batch
        survey = batch.survey
        if batch.groups is None and not (whole or model.cornered or chart.columns or len(batch.terms) > 1):
            survey = thinned(survey, _SURVEYED, X if any(chart.moving) else None)
        self.thinned, self.as_written = survey is not batch.survey, as_written
        self.singular = any(chart.moving) and any(rows.kind == EXACT for rows in batch.terms)
        """Whether an end of the support can close on an exact value."""
        self.sketch = Sketch(survey[X], survey.get(WEIGHT))
        self.centre = self.sketch.mean
        self.known = [*model.fixed.values(), *(survey[name] for name in chart.columns)]
        self.constants: list[Lane] = [*model.fixed.values(), self.centre]
        for name, neutral in chart.references:
            self.constants.append(np.clip(neutral, survey[name].min(axis=0), survey[name].max(axis=0)))
        self.redundant: dict[int, Lane] = {}
        self.designs = [_ALONE if p.measure is None else self._design(p) for p in chart.predictors]
        self.ends: list[list[Lane]] = [list(transform.ends) for transform in chart.transforms]
        self.edges: dict[tuple[int, int], Lane] = {}
        self.irregular: dict[int, Lane] = {}
        """Where a coordinate's lower bound only keeps the search from an unbounded likelihood."""
        self._bounds: list[list[Lane | None]] = [
            [t.floor for t in chart.transforms],
            [None] * len(chart.names),
        ]
        self._open = domain is not None
        self._place_bounds(domain)

    def mean(self, column: Lane) -> Lane:
        """The mean of a column; a lane is its own."""
        return self.sketch.average(column) if np.ndim(column) == self.sketch.values.ndim else column

    def _design(self, predictor: Predictor) -> Design:
        assert predictor.measure is not None
        factor, offset, *originals = predictor.measure(*self.known)
        columns: list[Lane] = []
        squares: list[Lane] = []
        for j, column in enumerate(originals):
            size = self.mean(column * column)
            for i in range(min(j, predictor.absorbing)):
                share = choose(
                    self.as_written, 0.0 * self.centre, self.mean(column * columns[i]) / squares[i]
                )
                self.constants.append(share)
                column = column - share * columns[i]
            square = self.mean(column * column)
            lost = square <= _COLLINEAR**2 * size
            if j < predictor.absorbing and some(lost):
                self.redundant[predictor.members[j]] = lost
            columns.append(column)
            squares.append(choose(lost, _ONE, square))
        return Design(factor, offset, columns, squares)

    def coordinate(self, i: int, value: Lane) -> Lane:
        """The coordinate of a parameter that no other takes part in."""
        centred = any(p.centred and p.members[0] == i for p in self.chart.predictors)
        return value - self.centre if centred else self.chart.transforms[i].coordinate(value)

    def _place_bounds(self, domain: Mapping[str, tuple[float, float]] | None) -> None:
        chart = self.chart
        for i, name in enumerate(chart.names):
            for upper, bound in enumerate((self.model.bounds if domain is None else domain).get(name, ())):
                lowest, highest = sorted(chart.transforms[i].ends)
                if lowest < bound < highest:
                    self._bound(i, bool(upper), bound)
            for slot in chart.homes[i] if chart.transforms[i] is IDENTITY else ():
                for upper, bound in enumerate((slot.lower, slot.upper)):
                    if np.isfinite(bound):
                        self._bound(i, bool(upper), bound)
            for slot in chart.homes[i] if domain is None else ():
                floor, before = slot.regular_from + REGULAR_MARGIN, self._bounds[0][i]
                if (
                    np.all(floor > (-np.inf if before is None else before))
                    and chart.transforms[i] is IDENTITY
                ):
                    self.irregular[i] = self._touching()
                    self._bounds[0][i] = choose(
                        self.irregular[i], floor, -np.inf if before is None else before
                    )
        for predictor, design in zip(chart.predictors, self.designs, strict=True):
            # A rate times an exposure can no more be negative than the rate alone.
            i, parts = predictor.members[0], predictor.parts
            scaled = predictor.slot.lower == 0 and parts.link is None and parts.core.is_Symbol
            if scaled and chart.transforms[i] is IDENTITY and np.all(design.factor >= 0):
                self._bound(i, False, 0.0)
        if domain is not None and self.batch.terms and self.threshold in chart.bounded and not chart.edges:
            # An integral must not cross the wall where the threshold meets the least value.
            least = self.extreme(upper=False)
            self._limit(chart.names.index(self.threshold), True, least, least)
        for edge in chart.edges if self.batch.terms else ():
            offset, slope = edge.measure(*self.model.fixed.values())
            value = (self.extreme(edge.upper) - offset) / slope
            upper = bool(slope > 0) != edge.upper
            side, tighter = self._limit(edge.parameter, upper, value, value)
            self.edges[edge.parameter, side] = self.edges.get((edge.parameter, side), False) | tighter

    def _touching(self) -> Lane:
        """Whether the support's upper end can close on an exact value, which no censored one lies beyond."""
        exact, *others = self.batch.terms
        touching: Lane = self.singular
        for rows in others if self.singular and not self.chart.columns else ():
            if rows.seen and rows.kind != BELOW:
                touching = touching & (rows.columns[X].max(axis=0) < exact.columns[X].max(axis=0))
        return touching

    def _bound(self, i: int, upper: bool, bound: float) -> None:
        # Just inside, where x log(p) is still 0 at x = 0 and a bound of p = 0.
        inside = bound + (-1) ** upper * max(abs(np.spacing(bound)), 1e-100)
        self._limit(i, upper, np.float64(bound), np.float64(bound if self._open else inside))

    def _limit(self, i: int, upper: bool, value: Lane, inside: Lane) -> tuple[int, Lane]:
        """Bound a parameter. Return the coordinate's side, and where this is tighter than what was there."""
        side = int(upper == self.chart.transforms[i].rising)
        tighter = value < self.ends[i][side] if upper else value > self.ends[i][side]
        before = self._bounds[side][i]
        before = (np.inf if side else -np.inf) if before is None else before
        self._bounds[side][i] = choose(tighter, self.coordinate(i, inside), before)
        self.ends[i][side] = choose(tighter, value, self.ends[i][side])
        return side, tighter

    def extreme(self, upper: bool) -> Lane:
        """The highest value that the data certainly reach, or the lowest."""
        extreme: Lane = np.float64(-np.inf if upper else np.inf)
        for rows in self.batch.terms:
            if rows.seen and upper and rows.kind != BELOW:
                past = self.model.discrete and rows.kind != EXACT
                extreme = larger(extreme, rows.columns[X].max(axis=0) + past)
            elif rows.seen and not upper and rows.kind != ABOVE:
                extreme = smaller(extreme, rows.columns.get(HIGH, rows.columns[X]).min(axis=0))
        return extreme

    def region(self, reach: list[Lane | None]) -> Region:
        if not self.model.cornered:
            return Region(self._bounds[0], self._bounds[1], reach)
        # A standard error spans enough corners for their sum to be smooth, but would hide a lone peak.
        radius = float(np.min(self.sketch.total)) ** (-0.75 if self.rugged else -0.5)
        return Region(self._bounds[0], self._bounds[1], reach, Corners(radius, self.rugged))

    @property
    def threshold(self) -> str:
        return self.chart.structure.threshold_parameter

    @property
    def rugged(self) -> bool:
        """Whether the likelihood has corners and is convex between them, so that each may be a maximum."""
        model = self.model
        return model.cornered and (model.placed or not all(rows.seen for rows in self.batch.terms))
