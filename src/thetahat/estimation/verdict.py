"""What the end of a search really is. A solver's own flag is only the first piece of evidence."""

from collections.abc import Sequence

import numpy as np

from ..likelihood.frame import Frame
from ..likelihood.terms import EXACT
from ..likelihood.transforms import LOG
from ..models.slots import LogLocation, Scale
from ..numerics.curvature import Metric, as_matrices, diagonal
from ..numerics.lanes import Array, Index, Integers, Lane, choose, some, stack, take
from ..numerics.newton import Climb, Function, maximize, restricted
from ..numerics.region import Region
from .outcomes import Outcome, Verdict
from .starts import Starter

WELL_CONDITIONED = 1e-5
QUADRATIC = 0.05
"""Newton's decrement shrinks by far more than this at a regular maximum."""
VAGUE = 1e3
"""A standard error of this many units may be the flatness of a limit."""

NEARBY = 8.0
"""Further than this from the start, rounding error may pass for curvature."""

_FAR = 50.0
_GONE = 12.0
"""A search that has gone this many units from a family's start is running away."""
_LEVEL = 1e-6
_SINGULAR = 1e-12


def judge(
    function: Function, starter: Starter, region: Region, problems: Integers, start: Array, climb: Climb
) -> Verdict:
    """Examine searches, held in arrays, that ran from ``start``, ``(p, m)``, on these problems."""
    return _Examination(function, starter, region.take(problems), problems, start, climb).verdict()


class _Examination:
    def __init__(
        self,
        function: Function,
        starter: Starter,
        region: Region,
        problems: Integers,
        start: Array,
        climb: Climb,
    ) -> None:
        self.function, self.frame, self.problems, self.start, self.climb = (
            function,
            starter.frame,
            problems,
            start,
            climb,
        )
        self.size, self.count = start.shape
        self.point, self.jet = stack(climb.point, self.count), stack(climb.jet, self.count)
        self.value = np.array(climb.value)
        self._polish(region)
        self.lower, self.upper = (
            stack([far if bound is None else bound for bound in bounds], self.count)
            for bounds, far in ((region.lower, -np.inf), (region.upper, np.inf))
        )
        own = np.maximum(np.abs(self.point), np.abs(start)) / 5
        known = zip(take(starter.units, problems), own, strict=True)
        units = stack([size if unit is None else unit for unit, size in known], self.count)
        self.first_units = np.where(units > 0, units, 1.0)
        self.travel = (self.point - start) / self.first_units
        # A coordinate that is no logarithm is measured by its own size once it has gone far.
        self.linear = np.array([reach is None for reach in region.reach])[:, None]
        units = np.where(self.linear & (np.abs(self.travel) > _FAR), own, units)
        self.units = np.where(units > 0, units, 1.0)
        self.sides = (self.point >= self.upper).astype(int) - (self.point <= self.lower)
        slope, self.curvature = self.jet[1 : self.size + 1], -np.array(diagonal(list(self.jet), self.size))
        self.held = (self.sides * slope > 0) & (slope**2 > 1e-14 * self.curvature)
        self.outcome = np.where(self.sides.any(axis=0), Outcome.BOUNDARY, Outcome.OK)

    def _polish(self, region: Region) -> None:
        """On a curved flat ridge the Hessian is singular only at the very top."""
        rough = np.flatnonzero(self.climb.converged & (self.climb.margin < WELL_CONDITIONED))
        if len(rough):
            finer = maximize(
                restricted(self.function, self.problems[rough]),
                list(self.point[:, rough]),
                region.take(rough),
                0.0,
                limit=3,
            )
            self.point[:, rough], self.jet[:, rough], self.value[rough] = finer.point, finer.jet, finer.value

    def verdict(self) -> Verdict:
        frame, climb = self.frame, self.climb
        margin, vagueness = self._firmness(self.held)
        regular = (margin > WELL_CONDITIONED) & (climb.contraction < QUADRATIC) & (vagueness < VAGUE)
        regular &= np.abs(self.travel).max(axis=0) < NEARBY
        if len(doubtful := np.flatnonzero(climb.converged & ~regular)):
            self._probe(doubtful)
            weak = np.where(climb.contraction > QUADRATIC, 1e-2, WELL_CONDITIONED)
            slow = (np.minimum(margin, climb.margin) < weak) & (self.outcome == Outcome.OK)
            self._walk(doubtful[slow[doubtful]])
        if len(stuck := np.flatnonzero(~climb.converged)):
            self._blame(stuck)
            self._look_through_noise(stuck[margin[stuck] > _SINGULAR])
        if len(unexplained := np.flatnonzero(np.isin(self.outcome, (Outcome.FLAT, Outcome.STALLED)))):
            self._look_for_corners(unexplained)
        outcome, sides = self.outcome, self.sides
        if all(frame.chart.moving) and frame.edges:
            # Two sharp ends close on one value.
            equal = np.equal(*take([frame.sketch.low, frame.sketch.high], self.problems))
            outcome[equal & (outcome > Outcome.RIDGE)] = Outcome.PINCHED
        for i, floored in frame.irregular.items():
            outcome[take([floored], self.problems)[0] & (self.point[i] <= self.lower[i] + 1e-6)] = (
                Outcome.PINCHED
            )
        for i, gone in collapsed(frame, list(self.point), list(self.travel), self.problems).items():
            outcome[gone], sides[:, gone] = Outcome.UNBOUNDED, 0
            sides[i, gone] = np.where(self.travel[i, gone] > _GONE, 1, -1)
        return Verdict(outcome, self.value, list(self.point), list(sides), list(self.jet))

    def _jets(self, which: Integers, points: Array) -> Array:
        """At points ``(k, p, m)`` of these problems, kept within their bounds."""
        inside = np.clip(points, self.lower[:, which], self.upper[:, which]).transpose(1, 0, 2)
        found = self.function(list(inside.reshape(self.size, -1)), np.tile(self.problems[which], len(points)))
        return np.array(found).reshape(-1, len(points), len(which))

    def _falls(self, which: Integers, distances: Array) -> tuple[Array, Lane]:
        """The fall down and up each axis, ``(2, p, m)``, and where a bound cut the move short."""
        moves = np.eye(self.size)[:, :, None] * distances[:, which]
        points = self.point[:, which] + np.concatenate([-moves, moves])
        short = ((points < self.lower[:, which]) | (points > self.upper[:, which])).any(axis=1)
        falls = self.value[which] - self._jets(which, points)[0]
        return np.where(np.isfinite(falls), falls, np.inf).reshape(2, self.size, -1), short.reshape(
            2, self.size, -1
        )

    def _firmness(self, pinned: Lane) -> tuple[Lane, Lane]:
        """The Hessian's margin, and the largest standard error in units, with some coordinates fixed."""
        metric = Metric(list(self.jet), self.size, list(pinned))
        variances = stack([row[i] for i, row in enumerate(metric.inverse())], self.count)
        return metric.margin, np.where(pinned, 0.0, np.sqrt(variances) / self.units).max(axis=0)

    def _loose(self, which: Integers) -> Lane:
        """For each coordinate, the side on which the likelihood stays level, or 2 for both."""
        errors = np.where(self.curvature > 0, np.abs(self.curvature) ** -0.5, self.units)
        falls, short = self._falls(which, errors / 10)
        solid = np.zeros(self.point.shape, bool)
        solid[:, which] = ((np.abs(falls / 0.005 - 1) < 0.5) | short).all(axis=0) & ~short.all(axis=0)
        self.units = np.where(solid & self.linear, np.maximum(self.units, errors), self.units)

        falls, short = self._falls(which, _FAR * self.units)
        level = (np.abs(falls) < _LEVEL) & ~short
        # Far out, rounding error may stop a search and spoil a probe. What counts is that nothing falls.
        falls, _ = self._falls(which, 3 * self.units)
        # A maximum close to a limit is still one, if Newton's method closed on it and both sides fall.
        peaked = (falls > 1e-10 * (1 + np.abs(self.value[which]))).all(axis=0) & np.isfinite(falls).all(
            axis=0
        )
        solid[:, which] |= peaked & (self.climb.contraction[which] < QUADRATIC)
        suspect = (errors > 30 * self.units) | (np.abs(self.travel) > NEARBY)
        headed = np.array([suspect & (self.travel < 0), suspect & (self.travel > 0)])[:, :, which]
        vague = (errors > 30 * self.units)[:, which]
        level |= headed & ((falls < 10 * _LEVEL) & (falls > -1e-2) | np.isinf(falls) & vague)
        loose = np.zeros_like(self.sides)
        loose[:, which] = np.where(level.all(axis=0), 2, level[1].astype(int) - level[0])
        # After a long climb, the way back is level for a long way too.
        loose = np.where(
            (loose == 2) & (np.abs(self.travel) > _GONE), np.where(self.travel > 0, 1, -1), loose
        )
        # But if it is level all the way to the start, and past it, rounding error alone has moved the search.
        idle = np.zeros(loose.shape, bool)
        changes = [
            np.abs(self._falls(which, (np.abs(self.travel) + more) * self.first_units)[0]) for more in (0, 3)
        ]
        idle[:, which] = np.all(
            [np.where(self.travel[:, which] > 0, fall[0], fall[1]) < 1e-3 * _LEVEL for fall in changes],
            axis=0,
        )
        loose = np.where(idle & (loose != 0), 2, loose)
        return np.where(self.held | solid, 0, loose)

    def _probe(self, which: Integers) -> None:
        """For searches that converged, but not as they do at a regular maximum."""
        loose = self._loose(which)
        margin, vagueness = self._firmness(self.held | (loose != 0))
        ends = np.array([stack(take(pair, self.problems), self.count) for pair in self.frame.ends])
        limited = np.abs(loose) == 1
        infinite = (np.isinf(np.where(loose > 0, ends[:, 1], ends[:, 0])) & limited).any(axis=0)
        limits, idle, singular = limited.sum(axis=0), (loose == 2).any(axis=0), ~(margin > _SINGULAR)
        step = stack(self.climb.step, self.count) / self.units
        stride = np.abs(step).max(axis=0)
        drifting = (
            (self.climb.contraction > QUADRATIC) & (stride > 1e-2) & (limits == 0) & (vagueness > VAGUE)
        )
        gone = singular & (np.abs(self.travel).max(axis=0) > _GONE)
        ridge = (
            drifting | gone | (limits > 0) & (idle | singular | (vagueness > VAGUE) | (limits > 1) & infinite)
        )
        flat = (idle | singular) & ~ridge

        heading = np.where(drifting, np.sign(step) * (np.abs(step) > stride / 10), self._runners())
        marks = np.where(flat & ~idle, 2 * self._weakest(), np.where(ridge & (loose == 0), heading, loose))
        marks = np.where(ridge | flat | (loose != 0), marks, self.sides)
        kinds = [Outcome.RIDGE, Outcome.FLAT, Outcome.BOUNDARY]
        self.outcome[which] = np.select([ridge, flat, limits > 0], kinds, self.outcome)[which]
        self.sides[:, which] = marks[:, which]
        for i in np.flatnonzero(self.linear[:, 0]):
            self._draw_back(int(i), np.flatnonzero(limited[i] & (self.outcome == Outcome.BOUNDARY)))

    def _walk(self, which: Integers) -> None:
        """Beside a curved flat ridge the Hessian is not quite singular. But along it nothing falls."""
        if not len(which):
            return
        inverse: Array = np.array(Metric(list(self.jet[:, which]), self.size).inverse())
        loosest = np.arange(self.size)[:, None] == (inverse.diagonal().T / self.units[:, which] ** 2).argmax(
            axis=0
        )
        function, level = restricted(self.function, self.problems[which]), np.zeros(len(which), bool)
        for way in -0.5, 0.5:
            moved = np.clip(self.point + way * self.units, self.lower, self.upper)[:, which]
            lower, upper = (
                list(np.where(loosest, moved, ends[:, which])) for ends in (self.lower, self.upper)
            )
            climb = maximize(
                function, list(self.point[:, which]), Region(lower, upper, [None] * self.size), 1e-14
            )
            level |= climb.converged & (np.abs(climb.value - self.value[which]) < 1e-7)
        self.outcome[which[level]], self.sides[:, which[level]] = (
            Outcome.FLAT,
            2 * self._weakest()[:, which[level]],
        )

    def _draw_back(self, i: int, which: Integers) -> None:
        """Return from a limit as far as changes nothing, so that a profile can set out from there."""
        if len(which):
            points = np.repeat(self.point[None, :, which], 64, axis=0)
            start = self.start[i, which]
            points[:, i] = start + (points[:, i] - start) * 0.5 ** np.arange(64)[:, None]
            jets = self._jets(which, points)
            same = np.isfinite(jets.sum(axis=0)) & (self.value[which] - jets[0] < 1e-9)
            nearest, each = (same * np.arange(64)[:, None]).argmax(axis=0), np.arange(len(which))
            self.point[i, which], self.jet[:, which] = points[nearest, i, each], jets[:, nearest, each]

    def _runners(self) -> Array:
        return np.sign(np.nan_to_num(self.travel)) * (np.abs(self.travel) > 3)

    def _blame(self, which: Integers) -> None:
        """For searches that did not converge."""
        frame = self.frame
        walled = np.isinf(self._falls(which, 1e-5 * self.units)[0]).any(axis=(0, 1))
        pinchable = frame.singular and not all(frame.model.sharp)
        causes = {
            Outcome.NO_START: ~np.isfinite(self.jet[:, which].sum(axis=0)),
            Outcome.PINCHED: walled & pinchable,
            Outcome.UNBOUNDED: (np.abs(self.travel[:, which]) > _GONE).any(axis=0),
            Outcome.WALLED: walled,
        }
        self.outcome[which] = np.select(list(causes.values()), list(causes), Outcome.STALLED)
        self.sides[:, which] = self._runners()[:, which]

    def _look_through_noise(self, which: Integers) -> None:
        """With residuals near rounding error no search settles, yet a parabola shows on a larger scale."""
        if not len(which := which[np.isfinite(self.jet[:, which]).all(axis=0)]):
            return
        jet = self.jet[:, which]
        curvature = as_matrices(list(jet[self.size + 1 :]), self.size, len(which))
        unit = np.sqrt(np.abs(curvature.diagonal(axis1=1, axis2=2))) + 1e-300
        values, vectors = np.linalg.eigh(curvature / unit[:, :, None] / unit[:, None, :])
        axes = (vectors / np.sqrt(values)[:, None, :] / unit[:, :, None]).T
        falls = self.value[which] - self._jets(which, self.point[:, which] + np.concatenate([axes, -axes]))[0]
        level = (np.abs((axes * jet[1 : self.size + 1]).sum(axis=1)) < 0.05).all(axis=0)
        fine = np.abs(self.point[:, which]) > 1e9 * np.abs(axes).max(axis=0)
        peaked = which[level & (np.abs(falls - 0.5) < 0.15).all(axis=0) & fine.any(axis=0)]
        self.outcome[peaked], self.sides[:, peaked] = Outcome.OK, 0

    def _look_for_corners(self, which: Integers) -> None:
        """From a corner the likelihood falls in proportion to the distance, on both sides."""
        near, far = (self._falls(which, distance * self.units)[0].sum(axis=0) for distance in (1e-5, 1e-4))
        corner = (near > 1e-10 * (1 + np.abs(self.value[which]))) & (np.abs(far / near - 10) < 3)
        self.outcome[which[corner.any(axis=0)]] = Outcome.KINKED

    def _weakest(self) -> Array:
        """Which coordinates, ``(p, m)``, take part in the directions of least curvature."""
        held, matrices = self.held.T, as_matrices(list(self.jet[self.size + 1 :]), self.size, self.count)
        matrices = np.where(held[:, :, None] | held[:, None, :], np.eye(self.size), np.nan_to_num(matrices))
        unit = np.sqrt(np.abs(matrices.diagonal(axis1=1, axis2=2)))
        unit[~(unit > 1e-150)] = 1.0
        values, vectors = np.linalg.eigh(
            np.clip(np.nan_to_num(matrices / unit[:, :, None] / unit[:, None, :]), -1e6, 1e6)
        )
        weak = values <= np.maximum(values[:, :1], 1e-10)
        return ((np.abs(vectors) * weak[:, None, :]).max(axis=2) > 1e-3).T  # type: ignore[no-any-return]


def unless_cornered(function: Function, verdict: Verdict) -> Verdict:
    """Differences across a corner pass for curvature, but the likelihood does not then fall as a parabola."""
    outcome, point = verdict.outcome, verdict.point
    for i, bend in enumerate(diagonal(verdict.jet, len(point))):
        sides = ([u + (j == i) * way / np.sqrt(-bend) for j, u in enumerate(point)] for way in (-0.05, 0.05))
        fall = sum(verdict.value - function(side, None)[0] for side in sides)
        outcome = choose(
            (outcome == Outcome.OK) & ~(abs(fall / 0.05**2 - 1) < 0.25),
            Outcome.KINKED,
            outcome,
        )
    # Far along a ridge, differences of rounding error pass for curvature too.
    for i, row in enumerate(Metric(verdict.jet, len(point)).inverse()):
        sides = (
            [u + way * d / np.sqrt(row[i]) for u, d in zip(point, row, strict=True)] for way in (-0.3, 0.3)
        )
        fall = sum(verdict.value - function(side, None)[0] for side in sides)
        outcome = choose((outcome == Outcome.OK) & (fall < 0.3**2 / 3), Outcome.RIDGE, outcome)
    return verdict._replace(outcome=outcome)


def collapsed(
    frame: Frame, point: Sequence[Lane], travel: Sequence[Lane], problems: Index
) -> dict[int, Lane]:
    """Where a spread has shrunk to the data's rounding error, which gives a false maximum."""
    low, high = take([frame.sketch.low, frame.sketch.high], problems)
    if frame.model.discrete or not (frame.chart.inner or frame.model.composite or some(low == high)):
        return {}
    if getattr(frame.model, "criterion", None) == "mean":
        # The prior's own spread remains, so a spread of zero can be a true maximum.
        return {}
    found = {}
    for i, transform in enumerate(frame.chart.transforms):
        if transform is LOG and any(rows.kind == EXACT for rows in frame.batch.terms):
            found[i] = (low == high) & (abs(travel[i]) > 2 * _GONE)
            if (frame.chart.inner or frame.model.composite) and type(frame.chart.homes[i][0]) is Scale:
                logged = type(frame.model.slots[0]) is LogLocation
                size = abs(np.log(high)) + abs(np.log(low)) + 1 if logged else abs(high) + abs(low)
                found[i] = found[i] | (point[i] < np.log(4e-16 * size))
    return found
