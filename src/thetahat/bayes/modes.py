"""The modes of a posterior, with a width in each direction."""

from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from ..estimation.search import trial_points
from ..estimation.starts import Starter
from ..numerics.curvature import as_matrices
from ..numerics.lanes import Array, Integers, Lane, choose, stack, take
from ..numerics.mesh import keys
from ..numerics.newton import Climb, maximize, restricted
from ..numerics.region import Region
from .surface import Surface

_NEGLIGIBLE = 30.0
_MOST_MODES = 40
_SCANS = 6
_CLIMBED = 12


class Status(IntEnum):
    OK = 0
    IMPROPER = 1
    FAILED = 2
    BAD_DATA = 3


class Modes(NamedTuple):
    """Each problem's modes are adjacent, the heaviest first."""

    owner: Integers
    centre: Array
    axes: Array
    """Lower-triangular, ``(m, p, p)``: a unit step along each column is about one standard deviation."""
    height: Array

    def select(self, which: Lane) -> "Modes":
        return Modes(*(column[which] for column in self))  # type: ignore[arg-type]

    @property
    def log_mass(self) -> Array:
        return self.height + np.log(self.axes.diagonal(axis1=1, axis2=2)).sum(axis=1)  # type: ignore[no-any-return]

    def heaviest(self) -> "Modes":
        return self.select(np.flatnonzero(np.diff(self.owner, prepend=-1)))

    def whitened(self, which: Integers, points: Array) -> Array:
        """Points ``(m, p)`` on the axes of one mode each."""
        return np.einsum("mij,mj->mi", np.linalg.inv(self.axes)[which], points - self.centre[which])  # type: ignore[no-any-return]


def units_of(starter: Starter) -> list[Lane]:
    """A marked change in each of the chart's coordinates."""
    pairs = zip(starter.units, starter.point, strict=True)
    return [np.where(u == 0, 1.0, abs(u))[()] if unit is None else unit for unit, u in pairs]


def find_modes(surface: Surface, starter: Starter) -> tuple[Modes, Integers]:
    """The modes, and each problem's status."""
    size, count, frame, units = surface.size, surface.count, surface.frame, units_of(starter)
    function = partial(surface.jet, units=units)
    reach = [2.0 if bounded else own for bounded, own in zip(surface.bounded, starter.reach, strict=True)]
    region = Region([None] * size, [None] * size, reach, frame.region([]).corners)
    free_units = stack([1.0 if b else unit for b, unit in zip(surface.bounded, units, strict=True)], count)

    starts = [surface.relax(starter.point, units)]
    first = maximize(function, starts[0], region, 1e-6)
    ends = [stack(first.flat(), count)]
    # A prior at odds with the data can make a mode of its own.
    reached = frame.chart.natural(*surface.stretch(first.point, None)[0], *frame.constants)
    centres = surface.prior.pulls([choose(first.converged, value, np.nan) for value in reached[:size]])
    singles = [{name: value} for name, value in [*centres.items(), *surface.prior.landmarks()]]
    for values in singles + [centres] * (len(centres) > 1):
        starts.append(surface.relax(starter.moved(values), units))
        ends.append(stack(maximize(function, starts[-1], region, 1e-6).flat(), count))
    origins, owners = [stack(start, count) for start in starts], [np.arange(count)] * len(starts)

    def climb_from(points: Array, whose: Integers) -> None:
        if len(whose):
            ended = maximize(restricted(function, whose), list(points), region.take(whose), 1e-6, limit=300)
            ends.append(stack(ended.flat(), len(whose)))
            origins.append(points)
            owners.append(whose)

    free = [predictor.slot.name for predictor in frame.chart.predictors]
    rough = bool(frame.chart.nonlinear) or frame.model.multimodal(free, bool(frame.chart.inner))
    if len(again := np.flatnonzero(rough | ~np.any([end[0] > 0 for end in ends], axis=0))):
        trials = trial_points(starter, np.arange(count), scatter=True)
        relaxed = np.array(
            [stack(surface.relax(list(point), units), count) for point in trials.transpose(1, 0, 2)]
        )
        climb_from(*_most_promising(surface, relaxed[:, :, again], again))

    def gathered() -> tuple[Modes, Integers]:
        climb = Climb.from_flat(list(np.hstack(ends)), size)
        if surface.in_order:
            climb = climb._replace(value=surface(list(climb.point), np.concatenate(owners)))
        return _sifted(surface, climb, np.hstack(origins), np.concatenate(owners), free_units)

    if surface.labels.sets:
        # Each mode has images under the other labellings: one of them is in order, or all of them count.
        whose, tops = np.concatenate(owners), Climb.from_flat(list(np.hstack(ends)), size)
        kept = np.unique(keys(whose, tops.value.round(3)), return_index=True)[1]
        whose, point = whose[kept], surface.stretch(take(tops.point, kept), whose[kept])[0]
        labels = surface.labels
        for image in labels.sorted([point], whose)[0] if surface.in_order else labels.images(point)[1:]:
            climb_from(np.array(surface.relax(image, take(units, whose), whose)), whose)
    modes, status = gathered()
    if frame.chart.nonlinear or surface.prior.may_undulate:
        # Look out from every mode, until no more come into view.
        growing = np.ones(count, bool)
        for _ in range(_SCANS):
            before = np.bincount(modes.owner, minlength=count)
            climb_from(*_peaks_on_axes(surface, modes.select(growing[modes.owner])))
            modes, status = gathered()
            if not (growing := np.bincount(modes.owner, minlength=count) > before).any():
                break
        status[growing] = Status.FAILED
    return modes.select(status[modes.owner] == Status.OK), status


def _most_promising(surface: Surface, points: Array, problems: Integers) -> tuple[Array, Integers]:
    """The best few of points ``(k, p, m)`` for each problem."""
    flat, whose = points.transpose(1, 0, 2).reshape(surface.size, -1), np.tile(problems, len(points))
    values = surface(list(flat), whose).reshape(len(points), -1)
    best = np.argsort(-values, axis=0)[:_CLIMBED]
    chosen = (best * len(problems) + np.arange(len(problems)))[np.take_along_axis(values, best, 0) > -np.inf]
    return flat[:, chosen], whose[chosen]


def _along_axes(
    surface: Surface, owner: Integers, centre: Array, widths: Array, offsets: Array
) -> tuple[Array, Array]:
    """Points ``(p, k, m, p)`` on each axis through each centre, and the log-density there."""
    moves = np.eye(surface.size)[:, None, None, :] * offsets[:, None, None] * widths
    points = centre + moves
    flat = points.reshape(-1, surface.size)
    return points, surface(list(flat.T), np.tile(owner, len(flat) // max(len(owner), 1))).reshape(
        points.shape[:3]
    )


def _peaks_on_axes(surface: Surface, modes: Modes) -> tuple[Array, Integers]:
    offsets = 4 * np.sinh(np.linspace(-9, 9, 241))
    points, values = _along_axes(
        surface, modes.owner, modes.centre, np.linalg.norm(modes.axes, axis=2), offsets
    )
    middle = values[:, 1:-1]
    peaks = (middle > values[:, :-2]) & (middle > values[:, 2:]) & (middle > modes.height - 1e3)
    peaks[:, len(offsets) // 2 - 1] = False
    return points[:, 1:-1][peaks].T, np.broadcast_to(modes.owner, peaks.shape)[peaks]


def _sifted(
    surface: Surface, climb: Climb, origins: Array, owner: Integers, units: Array
) -> tuple[Modes, Integers]:
    """The distinct modes that matter among the ends of some searches."""
    size, count = surface.size, surface.count
    centre, height, units = np.array(climb.point).T, np.array(climb.value), units[:, owner].T
    regular = (climb.converged > 0) & (climb.margin > 1e-12)
    covariance = np.linalg.inv(
        np.where(regular[:, None, None], as_matrices(climb.jet[size + 1 :], size, len(owner)), np.eye(size))
    )
    widths = np.sqrt(covariance.diagonal(axis1=1, axis2=2))
    regular &= np.isfinite(widths).all(axis=1)
    # A search that runs off, or ends on level ground, has found no finite mass.
    gone = (np.abs(centre - origins.T) > 12 * units).any(axis=1)
    level = regular & (climb.contraction > 0.05) & (widths > 1e3 * units).any(axis=1)
    endless = np.isfinite(height) & (
        level | (~regular & (gone | (climb.converged > 0) & (not surface.prior.normalized)))
    )
    if size == 1 and len(
        flat := np.flatnonzero((endless | (widths > 8 * units)[:, 0]) & np.isfinite(height))
    ):
        # A plateau has next to no curvature, and yet it ends.
        reach = np.where(regular[flat, None], widths[flat] / 4, 2.0**12 * units[flat])
        sides = _along_axes(surface, owner[flat], centre[flat], reach, np.array([-1.0, 1.0]))[1][0]
        flat = flat[(sides < height[flat] - _NEGLIGIBLE).all(axis=0) & ~gone[flat]]
        regular[flat] = endless[flat] = False
    axes = np.linalg.cholesky(
        np.where(
            (regular & ~endless)[:, None, None],
            (covariance + covariance.transpose(0, 2, 1)) / 2,
            np.eye(size),
        )
    )

    if len(odd := np.flatnonzero(~regular & ~endless & np.isfinite(height))):
        # At a corner there is no curvature, so each width is where the density has fallen markedly.
        offsets = 2.0 ** np.arange(-30, 12)
        falls = [
            height[odd] - _along_axes(surface, owner[odd], centre[odd], units[odd], s * offsets)[1]
            for s in (-1, 1)
        ]
        within = (np.minimum(*falls) < 1).sum(axis=1).clip(1)
        axes[odd] = np.eye(size) * (offsets[within - 1].T * units[odd])[:, None, :]

    modes = Modes(owner, centre, axes, height).select(np.isfinite(height) & ~endless)
    modes = modes.select(np.lexsort((-modes.log_mass, modes.owner)))
    status, top = np.full(count, Status.FAILED), np.full(count, -np.inf)
    status[modes.owner] = Status.OK
    np.maximum.at(top, modes.owner, modes.height)
    status[
        owner[
            endless
            & (height > top[owner] - _NEGLIGIBLE)
            & (np.isinf(top[owner]) | (not surface.prior.normalized))
        ]
    ] = Status.IMPROPER
    left, kept, floor = (
        status[modes.owner] == Status.OK,
        np.zeros(len(modes.owner), bool),
        np.full(count, -np.inf),
    )
    for _ in range(_MOST_MODES):
        if not left.any():
            break
        whose, first = np.unique(modes.owner[left], return_index=True)
        chosen, lead = np.flatnonzero(left)[first], np.zeros(count, np.intp)
        kept[chosen], lead[whose] = True, chosen
        floor[whose] = np.maximum(floor[whose], modes.log_mass[chosen] - _NEGLIGIBLE)
        apart = (modes.whitened(lead[modes.owner], modes.centre) ** 2).sum(axis=1) > 1
        left &= apart & (modes.log_mass > floor[modes.owner])
    status[modes.owner[left]] = Status.FAILED
    return modes.select(kept & (status[modes.owner] == Status.OK)), status
