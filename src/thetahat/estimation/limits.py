"""Suprema at a limiting family, which several parameters approach together along a ridge.

No search can reach such a limit, so the limiting family is fitted in its own right and compared.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..likelihood.batches import total_weight
from ..likelihood.chart import chart_of
from ..likelihood.frame import Frame
from ..likelihood.terms import ABOVE, BELOW, HIGH, X
from ..models.limits import Path, paths_of
from ..models.model import Model
from ..models.truncated import Truncated
from ..numerics.lanes import Lane, choose, choose_all, every, finite, negate, some
from ..numerics.newton import maximize
from ..numerics.region import Region
from .maximum import Solution, maximum_likelihood
from .outcomes import Outcome, Verdict
from .starts import moved

_LADDER = 10.0 ** -np.arange(2, 9)
_NEAR, _LINEAR = 0.05, 1e-3
"""Falls below the limit's log-likelihood: where a profile sets out from, and where its slope is read."""
_CLOSING = np.array([1e-5, 1e-6, 1e-7])


class Approach:
    """One limiting family of a solved batch. It is fitted when it is first needed.

    Attributes
    ----------
    reached : lane
        Where it is the answer.
    """

    def __init__(self, own: Solution, path: Path, model: Model) -> None:
        self._own, self.path, self.model = own, path, model
        self.reached: Lane = np.False_

    @cached_property
    def solution(self) -> Solution:
        frame = Frame(self.model, chart_of(self.model), self._own.frame.batch, whole=True)
        start = self.path.limit.start
        return maximum_likelihood(frame, start and start(frame.sketch))

    @cached_property
    def value(self) -> Lane:
        verdict = self.solution.verdict
        edges, sound = self.solution.frame.edges, verdict.outcome <= Outcome.BOUNDARY
        for i, side in enumerate(verdict.sides):
            # A family that is itself at a limit is no answer, unless that is an end of its support.
            sound = sound & (
                (side == 0)
                | ((side < 0) & edges.get((i, 0), False))
                | ((side > 0) & edges.get((i, 1), False))
            )
        return choose(sound, verdict.value, -np.inf)

    @cached_property
    def values(self) -> dict[str, Lane]:
        """Of the limiting family's parameters."""
        frame = self.solution.frame
        found = frame.chart.natural(*self.solution.verdict.point, *frame.constants)
        return dict(self.model.fixed) | dict(zip(self.model.parameters, found, strict=False))

    def parameters(self, t: Lane) -> list[Lane]:
        return self.path.compute(np.float64(t), self.values)

    @cached_property
    def ends(self) -> list[Lane]:
        """The parameters in the limit."""
        names, renamed = self._own.frame.chart.names, self.path.renamed
        far, further = self.parameters(1e-30), self.parameters(1e-60)
        return [
            self.values[renamed[name]]
            if name in renamed
            else choose(
                abs(b - a) <= 1e-9 * abs(b),
                b,
                np.where(abs(b) > abs(a), b * np.inf, 0.0)[()],
            )
            for name, a, b in zip(names, far, further, strict=True)
        ]

    def limit_of(self, function: Callable[[Sequence[Lane]], Lane]) -> Lane:
        """Of a function of the parameters, by Aitken's extrapolation."""
        first, second, third = (function(self.parameters(t)) for t in _CLOSING)
        before, after = second - first, third - second
        value = third - after * after / (after - before)
        value = choose(abs(value) < 1e-3 * abs(after), 0.0, value)
        value = choose(abs(after) < 0.999 * abs(before), value, np.sign(after) * np.inf)
        return choose((abs(after) <= 1e-7 * abs(third)) | np.isinf(third), third, value)

    def start(self, t: Lane) -> dict[str, Lane]:
        return dict(zip(self._own.frame.chart.names, self.parameters(t), strict=True))

    def _point(self, t: Lane) -> list[Lane]:
        return moved(
            self._own.frame, [0.0 * self._own.frame.centre] * len(self._own.verdict.point), self.start(t)
        )

    @cached_property
    def _descent(self) -> tuple[Lane, Lane]:
        """A t at which the likelihood is near its limit, and whether it rises all the rest of the way."""
        near = fall = np.nan * self.value
        for t in _LADDER:
            gap = self.value - self._own.objective(self._point(t))[0]
            near = choose((near != near) & (abs(gap) < _NEAR), t, near)
            fall = choose((fall != fall) & (abs(gap) < _LINEAR) & (t < 5e-4), gap, fall)
            if every((fall == fall) | (self.value == -np.inf)):
                break
        # A path that stays below the limit to its end is only slow.
        return choose(near == near, near, _LADDER[-1]), ~(
            choose(fall == fall, fall, gap) < -1e-10 - 1e-14 * abs(self.value)
        )

    def has_swallowed(self, point: Sequence[Lane]) -> Lane:
        """Whether a point is so far along the way that only rounding error tells it from the limit."""
        frame, i = self._own.frame, self.path.lead
        lead, rising = (
            frame.chart.natural(*point, *frame.constants)[i],
            self.ends[i] > self.parameters(1e-4)[i],
        )
        if not some(beyond := (lead > self.parameters(1e-4)[i]) == rising):
            return beyond
        return (lead > self.parameters(self._descent[0] / 300)[i]) == rising

    @property
    def is_summit(self) -> Lane:
        return self._descent[1] & (self.value > -np.inf)

    @cached_property
    def _wall(self) -> tuple[list[Lane], bool]:
        """A point on the way, and whether the limit lies above it in the leading coordinate."""
        t, i = self._descent[0], self.path.lead
        point = self._point(t)
        return point, bool(np.any(self._point(t / 2)[i] > point[i]))

    def holds(self, point: Sequence[Lane]) -> Lane:
        """Whether a point is on the last of the way, or stands for the limit itself."""
        (wall, upper), i = self._wall, self.path.lead
        return self.reached | ((point[i] >= wall[i]) == upper)

    def fenced(self, region: Region, wanted: Lane) -> Region:
        """The region without the last of the way, where floats cannot follow the ridge."""
        (point, upper), i = self._wall, self.path.lead
        bounds = [list(region.lower), list(region.upper)]
        before = bounds[upper][i]
        bounds[upper][i] = choose(
            wanted, point[i], (np.inf if upper else -np.inf) if before is None else before
        )
        return Region(bounds[0], bounds[1], region.reach, region.corners)

    @cached_property
    def near(self) -> Verdict:
        """The best point on that fence."""
        own, (point, _), i = self._own, self._wall, self.path.lead
        lower, upper = (
            [point[i] if j == i else b for j, b in enumerate(bounds)]
            for bounds in (own.region.lower, own.region.upper)
        )
        climb = maximize(own.objective, point, Region(lower, upper, own.region.reach), 1e-8)
        return Verdict(Outcome.BOUNDARY, climb.value, climb.point, [0] * len(point), climb.jet)

    def verdict(self) -> Verdict:
        """For the problems that reach it. The point is one on the way."""
        frame, point = self._own.frame, self._wall[0]
        sides = [
            choose(end == low, -1, choose(end == high, 1, 0))
            for end, (low, high) in zip(self.ends, frame.ends, strict=True)
        ]
        return Verdict(Outcome.BOUNDARY, self.value, point, sides, self._own.objective(point))


def _cut_at(frame: Frame, side: str) -> float | None:
    """A number just beyond the lower, or the upper, limit of truncation, if every value has one."""
    model, batch, sign = frame.model, frame.batch, 1 if side == "lower" else -1
    if (limit := getattr(model, side, None)) is None:
        cuts = [r.columns for r in batch.terms if not r.seen and r.kind != (BELOW if sign > 0 else ABOVE)]
        if not cuts or some(sum(map(total_weight, cuts)) != -total_weight(batch.survey)):
            return None
        limit = sign * min((sign * c[X if sign > 0 or HIGH not in c else HIGH]).min() for c in cuts)
    room = np.min(np.abs(frame.centre - limit))
    return float(limit - sign * 1e-3 * min(room, abs(limit) or room))


def _limiting_model(frame: Frame, path: Path) -> Model | None:
    own, model = frame.model, path.model
    if path.limit.cut:
        if (end := _cut_at(frame, path.limit.cut)) is None or (
            end <= 0 and not model.structure.threshold and path.limit.cut == "lower"
        ):
            return None
        model = model.at(end=end)
    elif isinstance(own, Truncated) and any(model.sharp):
        return None
    return Truncated(model, own.lower, own.upper) if isinstance(own, Truncated) else model


def _merged(solution: Solution, wanted: Lane, verdict: Verdict, covariance: Any) -> Solution:
    merged = Verdict.of(choose_all(wanted, verdict.flat(), solution.verdict.flat()), len(verdict.point))
    rows = [
        list(choose_all(wanted, new, old)) for new, old in zip(covariance, solution.covariance, strict=True)
    ]
    return solution._replace(verdict=merged, covariance=rows, rivals=[solution.verdict, *solution.rivals])


def _distinct(solution: Solution, approaches: list[Approach]) -> list[Verdict]:
    """The rivals that are regular maxima, and neither the answer nor a limit under another name."""
    rivals = []
    for rival in solution.rivals:
        same = (rival.outcome != Outcome.OK) | (abs(rival.value - solution.verdict.value) < 1e-9)
        for approach in approaches:
            same = same | approach.has_swallowed(rival.point)
        rivals.append(rival._replace(value=choose(same, -np.inf, rival.value)))
    return rivals


def with_limits(solution: Solution) -> Solution:
    """The solution once it has been compared with each limiting family."""
    frame = solution.frame
    if not (paths := paths_of(frame.model)):
        return solution
    approaches = [Approach(solution, p, m) for p in paths if (m := _limiting_model(frame, p)) is not None]
    for i, approach in enumerate(approaches):
        outcome, value, lead = solution.verdict.outcome, solution.verdict.value, approach.path.lead
        put_off = outcome == Outcome.BAD_DATA
        firm = put_off | ((outcome == Outcome.OK) & (solution.covariance[lead][lead] < 1))
        if every(firm) and not approach.path.limit.rival and frame.chart.footed is None:
            continue
        spike = (outcome == Outcome.PINCHED) | ((outcome == Outcome.UNBOUNDED) & frame.singular)
        # Far along a ridge, rounding error can lift a value above its limit.
        slack = choose(outcome <= Outcome.BOUNDARY, 1e-9, 1e-3) + 1e-14 * abs(approach.value)
        higher = (
            spike | negate(value > approach.value + slack) | approach.has_swallowed(solution.verdict.point)
        )
        higher = higher & finite(approach.value) & negate(put_off)
        if not some(higher):
            continue
        if some(inner := higher & negate(approach.is_summit)):
            # The likelihood rises away from the limit, perhaps to a maximum that was missed.
            again = maximum_likelihood(frame, approach.start(0.01))
            better = inner & (again.verdict.outcome == Outcome.OK) & (again.verdict.value > approach.value)
            solution = _merged(solution, better, again.verdict, again.covariance)
            higher = higher & (approach.is_summit | better)
        if some(reached := higher & approach.is_summit):
            solution = _merged(solution, reached, approach.verdict(), solution.covariance)
            approach.reached = reached
        for earlier in approaches[:i]:
            earlier.reached = earlier.reached & negate(higher)
    for approach in approaches:
        if approach.path.limit.rival:
            # That family's own likelihood is higher still, and has no maximum.
            other, own = approach.solution.verdict, solution.verdict
            lost = (
                (other.outcome <= Outcome.RIDGE)
                & (approach.value == -np.inf)
                & (other.value > own.value + 1e-6)
            )
            solution = solution._replace(
                verdict=own._replace(
                    outcome=choose(lost & (own.outcome <= Outcome.BOUNDARY), Outcome.RIDGE, own.outcome)
                )
            )
    return solution._replace(limits=approaches, rivals=_distinct(solution, approaches))
