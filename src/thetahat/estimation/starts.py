"""Where a search begins: the family's rough estimates, carried through the model's expressions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..likelihood.batches import weight_of
from ..likelihood.chart import Chart, Predictor
from ..likelihood.frame import Design, Frame
from ..likelihood.terms import ABOVE, BELOW, BETWEEN, EXACT
from ..likelihood.transforms import IDENTITY, RECIPROCAL
from ..models.law import Start
from ..models.slots import Arguments, Location, LogLocation
from ..numerics.lanes import Lane, choose, choose_all, finite, larger
from ..numerics.sketch import Sketch
from ..symbolic.primitive import symbols_in
from ..symbolic.source import compile_values

_SHAPE_UNIT = 0.25


def _known_slots(chart: Chart) -> Any:
    """The threshold and the trials, where the data settle them."""
    structure, inputs = chart.structure, [*chart.fixed, *chart.columns]
    names = [name for name in (structure.threshold, structure.trials and structure.trials.name) if name]
    names = [name for name in names if symbols_in(structure.expressions[name]) <= set(inputs)]
    return names, compile_values([structure.expressions[name] for name in names], inputs)


def _circular_slope(sketch: Sketch, angles: Lane, column: Lane, size: Lane) -> Lane:
    """The one that leaves the angles closest together, among those of up to a few turns over the data."""
    best, top = 0.0 * size, 0.0 * size
    for turn in sorted(np.arange(-40, 41) / 8, key=abs):
        length = abs(sketch.average(np.exp(1j * (angles - turn / size * column))))
        # Evenly spaced covariates give equal peaks, and the gentlest slope then stands.
        best, top = choose_all(length > 1.02 * top, (turn / size, length), (best, top))
    return best


class Starter:
    """The starting points of one batch.

    Attributes
    ----------
    point : list of lanes
        The first start.
    units : list
        A change in each coordinate that alters the distribution markedly; None where nothing tells it.
    """

    def __init__(self, frame: Frame, chosen: Mapping[str, float] | None = None) -> None:
        self.frame, self._chosen = frame, chosen
        chart, batch = frame.chart, frame.batch
        self._slopes: dict[int, Lane] = {}
        self._residuals = frame.sketch
        for predictor, design in zip(chart.predictors, frame.designs, strict=True):
            if predictor.measure is not None and predictor.absorbing and predictor.parts.link is None:
                self._regress(predictor, design)

        self._facts = Arguments(observed=1.0)
        if len(batch.terms) > 1:
            events = weight_of(batch, EXACT, BELOW, BETWEEN)
            self._facts.observed = larger(events, 0.5) / (events + weight_of(batch, ABOVE))
        self._origin: Lane = None
        if chart.structure.threshold is not None or chart.structure.trials is not None:
            names, compute = chart.keep("known slots", lambda: _known_slots(chart))
            for name, value in zip(names, compute(*frame.known), strict=True):
                if name == chart.structure.threshold:
                    self._origin = value
                else:
                    setattr(self._facts, name, frame.mean(value))

        self._values, self._first = self._family_start(1.0)
        self.units: list[Lane | None] = [None] * len(chart.names)
        self.reach: list[Lane | None] = [None] * len(chart.names)
        self.point = self._coordinates(self._first, measure=True)
        if not all(rows.seen for rows in batch.terms):
            # Beyond a limit of truncation the likelihood is level in an end of the support.
            for i, side in frame.edges:
                bound = frame.region([]).upper[i] if side else frame.region([]).lower[i]
                self.point[i] = choose(finite(bound), bound, self.point[i])
        if chosen:
            self.point = self.moved(chosen)

    def _regress(self, predictor: Predictor, design: Design) -> None:
        """Least squares for a location, so that the family's start sees only what is left."""
        slot, sketch = predictor.slot, self._residuals
        if type(slot) not in (Location, LogLocation) or any(self.frame.model.sharp):
            return
        if self.frame.chart.structure.threshold is not None or self.frame.model.composite:
            return
        logged = type(slot) is LogLocation
        left = (np.log(sketch.values) if logged else sketch.values) - design.offset
        left = left - self.frame.centre if predictor.centred else left
        for j in range(predictor.absorbing):
            slope = sketch.average(left * design.columns[j]) / design.squares[j]
            if self.frame.model.circular and np.ndim(design.columns[j]) == left.ndim:
                slope = _circular_slope(sketch, left, design.columns[j], np.sqrt(design.squares[j]))
            self._slopes[predictor.members[j]] = slope
            left = left - slope * design.columns[j]
        self._residuals = sketch.like(np.exp(left) if logged else left)

    def _family_start(self, gap: float) -> tuple[Sketch, Start]:
        """The values from their threshold, and the standard arguments that they suggest."""
        law, values = self.frame.model, self._residuals
        threshold = self.frame.chart.structure.threshold
        if threshold is None:
            return values, law.start(values, self._facts)
        origin = self._origin
        if origin is None:
            origin = values.low - gap * values.sd / (values.total if law.sharp[0] else 3.0)
        values = values.like(values.values - origin)
        return values, law.start(values, self._facts) | {threshold: origin}

    def _coordinates(self, standard: Start, *, measure: bool = False) -> list[Lane]:
        frame = self.frame
        chart, form = frame.chart, frame.chart.structure.form
        slots = standard if form is None else standard | form.from_standard(Arguments(**standard))
        point: list[Lane | None] = [None] * len(chart.names)
        for predictor, design in zip(chart.predictors, frame.designs, strict=True):
            if (value := slots.get(predictor.slot.name)) is None:
                continue
            if predictor.measure is None:
                i = predictor.members[0]
                point[i] = (
                    value - frame.centre if predictor.centred else chart.transforms[i].coordinate(value)
                )
                if measure:
                    self._measure(i, predictor, value, 1.0)
                continue
            target = predictor.parts.unlink(value / frame.mean(design.factor))
            aim = target
            if predictor.members[0] not in self._slopes:
                aim = target - frame.mean(design.offset) - (frame.centre if predictor.centred else 0.0)
            for j, i in enumerate(predictor.members):
                if point[i] is None and chart.transforms[i] is IDENTITY and not chart.homes[i]:
                    weight = (
                        1.0
                        if j < predictor.absorbing
                        else 0.0
                        if predictor.absorbing
                        else 1 / len(predictor.members)
                    )
                    point[i] = weight * aim * frame.mean(design.columns[j]) / design.squares[
                        j
                    ] + self._slopes.get(i, 0.0)
                    if measure:
                        self._measure(i, predictor, target, np.sqrt(design.squares[j]))
        for i, (j, power) in chart.anchors.items():
            point[i] = point[i] - power * point[j]  # type: ignore[operator]
        zero = frame.centre * 0.0
        found = [self._blind(i) + zero if u is None else u + zero for i, u in enumerate(point)]
        if (at := chart.footed) is not None:
            found[at] = 2 * found[at] + frame.centre - chart.natural(*found, *frame.constants)[at]
        return found

    def _measure(self, i: int, predictor: Predictor, target: Lane, size: Lane) -> None:
        slot, transform = predictor.slot, self.frame.chart.transforms[i]
        self.reach[i] = None
        if predictor.parts.pure or transform is not IDENTITY:
            unit = (_SHAPE_UNIT if transform is RECIPROCAL else 1.0) / size
            self.units[i], self.reach[i] = unit, 2 * unit
        elif predictor.parts.link is not None or slot.lower == 0:
            self.units[i] = abs(target) / size
        elif isinstance(slot, Location):
            self.units[i] = self._residuals.spread(self._residuals.high - self._residuals.low) / 4 / size
        elif isinstance(slot, LogLocation):
            self.units[i] = 1 / size
        else:
            self.units[i], self.reach[i] = _SHAPE_UNIT / size, 2 * _SHAPE_UNIT / size

    def _blind(self, i: int) -> Lane:
        """A start for a parameter that nothing guides: 1, or a point well within its bounds."""
        low, high = self.frame.ends[i]
        inside = choose(
            finite(low),
            low + choose(low == 0, 1.0, abs(low) / 10),
            high - choose(high == 0, 1.0, abs(high) / 10),
        )
        inside = choose(finite(high - low), (low + high) / 2, inside)
        value = choose((low < 1) & (high > 1) & ~finite(np.float64(0) + high - low), 1.0, inside)
        return self.frame.coordinate(i, value) if self.frame.chart.transforms[i] is IDENTITY else 0.0

    def moved(self, chosen: Mapping[str, Lane]) -> list[Lane]:
        return moved(self.frame, self.point, chosen)

    def alternatives(self) -> list[list[Lane]]:
        """The other starts that the family suggests."""
        model, structure = self.frame.model, self.frame.chart.structure
        standards = [self._first | change for change in model.other_starts(self._values, self._facts)]
        if self._chosen or self.frame.edges:
            standards.append(self._first)
        if structure.threshold is not None and self._origin is None:
            standards += [self._family_start(gap)[1] for gap in (0.03, 10.0)]
        points = [self._coordinates(standard) for standard in standards]
        for guide in model.other_guides():
            other = Starter(Frame(guide, self.frame.chart, self.frame.batch))
            points += [
                other._coordinates(other._first | c)
                for c in [{}, *model.other_starts(other._values, other._facts)]
            ]
        return points

    def scales(self) -> list[Lane]:
        """Sizes that a parameter of unknown meaning may well have."""
        sketch = self.frame.sketch
        sizes = [sketch.sd, larger(abs(sketch.mean), sketch.sd)]
        for column in self.frame.known[len(self.frame.model.fixed) :]:
            other = sketch.like(column)
            size = larger(abs(other.mean), other.sd)
            sizes += [size, sizes[1] / size, sizes[1] * size]
        return [1.0, 1.0, *sizes, *(1 / size for size in sizes)]


def moved(frame: Frame, point: Sequence[Lane], chosen: Mapping[str, Lane]) -> list[Lane]:
    """A point with some parameters at chosen values, and the others as they are."""
    chart, size = frame.chart, len(point)
    now = chart.natural(*point, *frame.constants)[:size]
    wanted = [np.float64(chosen[name]) if name in chosen else now[i] for i, name in enumerate(chart.names)]
    result = [
        t.coordinate(value) + 0.0 * u for t, value, u in zip(chart.transforms, wanted, point, strict=True)
    ]
    for i, (j, power) in chart.anchors.items():
        result[i] = result[i] - power * result[j]
    # What is left is triangular and linear in each coordinate, so every sweep settles one more.
    for i in chart.amplitudes:
        result[i] = 0.0 * result[i]
    for _ in range(size):
        reached = chart.natural(*result, *frame.constants)
        for i, transform in enumerate(chart.transforms):
            if transform is IDENTITY:
                result[i] = result[i] + (wanted[i] - reached[i]) / reached[size + i * (size + 1)]
    return result
