"""The global search for a criterion with many maxima, corners or jumps, as the general median has.

The model at its priors' medians gives a centre and a metric. The criterion is scanned about that centre, and
each peak of the scan is polished: by Newton's method, or where that fails, without derivatives.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ..likelihood.batches import total_weight
from ..likelihood.frame import Frame
from ..likelihood.objective import Objective
from ..nuisance.model import Marginalized
from ..nuisance.shared import conditional_objective
from ..numerics.curvature import as_matrices, triangle
from ..numerics.lanes import Array, Integers, Lane, stack, take
from ..numerics.newton import maximize, restricted
from ..numerics.region import Region
from .outcomes import Outcome, Verdict
from .search import best_starts
from .starts import Starter
from .verdict import judge

Score = Callable[[Array, Array, Integers], Array]
"""From points, the criterion there and their problems, to what a search maximises in its place."""

_RADIUS, _WIDENINGS = 6.0, 5
_WITHIN, _MOST_PEAKS = 8.0, 12
"""How far below the top a peak of the scan is still polished, and how many are."""


def is_rugged(model: object) -> bool:
    return isinstance(model, Marginalized) and model.method == "level set"


@cache
def _stencil(size: int, count: int) -> tuple[Array, Integers]:
    """Points ``(count, size)`` of the unit ball, densest at its centre; and each one's neighbours."""
    if size == 1:
        points = np.sinh(1.5 * np.linspace(-1, 1, count | 1))[:, None] / np.sinh(1.5)
        return points, np.clip(np.arange(len(points))[:, None] + [-1, 1], 0, len(points) - 1)
    ways = np.random.default_rng(size).standard_normal((count, size))
    points = (
        ways / np.linalg.norm(ways, axis=1, keepdims=True) * np.linspace(0, 1, count)[:, None] ** (1.5 / size)
    )
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return points, np.argsort(distances, axis=1)[:, 1 : 3 * size + 1]


class Survey:
    """Points have the shape ``(p, m)``."""

    def __init__(self, frame: Frame, objective: Objective, starter: Starter, region: Region) -> None:
        self._frame, self._objective, self._starter, self._region = frame, objective, starter, region
        self._values = objective.values_only(frame)
        self._size, self._count = size, count = len(starter.point), int(np.size(frame.centre))
        inner, typical = (
            conditional_objective(frame),
            [frame.model.fixed[name] for name in frame.model.latent],
        )
        pilot = maximize(
            lambda point, index: inner([*point, *typical], index), starter.point, region, 1e-3, limit=30
        )
        start = stack(starter.point, count)
        own = np.where(start == 0, 1.0, np.abs(start))
        units = stack(
            [u if unit is None else unit for unit, u in zip(starter.units, own, strict=True)], count
        ).T
        # No direction is scanned more widely than the start's own units suggest.
        curvature = np.nan_to_num(as_matrices(pilot.jet[size + 1 :], size, count), posinf=0.0, neginf=0.0)
        values, vectors = np.linalg.eigh(curvature * units[:, :, None] * units[:, None, :])
        sound = np.atleast_1d(pilot.converged) & (values[:, 0] > 0.05)
        values = np.where(sound[:, None], np.maximum(values, 0.5), 1.0)
        self._axes = units[:, :, None] * vectors / np.sqrt(values)[:, None, :]
        self._centre = np.where(sound, stack(pilot.point, count), start)

        self._recipe = frame.model.recipe  # type: ignore[attr-defined]
        # The likely values narrow as the sample grows, but the ripples that each value makes do not.
        rows = float(np.min(total_weight(frame.batch.survey)))
        self._fine = min(size, 3) * (601 if self._recipe.jumps else int(np.clip(1250 / rows**0.5, 41, 501)))

    def _around(self, centres: Array, owners: Integers, radii: Array, stencil: Array) -> tuple[Array, Array]:
        """Points ``(p, k, m)`` about each centre, and the criterion there."""
        points = centres[:, None] + radii * np.einsum("mij,kj->ikm", self._axes[owners], stencil)
        whose = np.tile(owners, len(stencil))
        flat = np.array(self._region.take(whose).clip(list(points.reshape(self._size, -1))))
        values = self._values(list(flat), whose)[0].reshape(len(stencil), -1)
        return flat.reshape(points.shape), np.where(values < np.inf, values, -np.inf)

    def peaks(self, count: int, radius: float = _RADIUS) -> tuple[Array, Integers, Array]:
        """The scan's peaks, their problems and its spacing there. The best of each problem comes first."""
        stencil, neighbours = _stencil(self._size, count)
        rim = np.linalg.norm(stencil, axis=1) > 0.85
        centres, owners, found = self._centre, np.arange(self._count), []
        for _ in range(_WIDENINGS):
            points, values = self._around(centres, owners, np.full(len(owners), radius), stencil)
            best, each = values.argmax(axis=0), np.arange(len(owners))
            around = values[neighbours]
            summit = (values >= around.max(axis=1)) & (values > around.min(axis=1)) & ~rim[:, None]
            summit[best, each] = True
            spacing = np.full(summit.sum(), 3 * radius / count ** (1 / self._size))
            found.append(
                [*points[:, summit], np.broadcast_to(owners, summit.shape)[summit], values[summit], spacing]
            )
            inside = np.abs(points - centres[:, None]).sum(axis=0) > 0
            wider = ~(
                np.where(rim[:, None] & inside, values, -np.inf).max(axis=0) < values.max(axis=0) - radius / 3
            )
            if not wider.any():
                break
            centres = np.where(values.max(axis=0) > -np.inf, points[:, best, each], centres)[:, wider]
            owners, radius = owners[wider], 2.5 * radius
        *coordinates, whose, heights, spacings = np.hstack(found)
        order = np.lexsort((-heights, whose))
        first = np.searchsorted(whose[order], whose[order])
        rank = np.arange(len(order)) - first
        kept = (rank == 0) | ((rank < _MOST_PEAKS) & (heights[order] > heights[order][first] - _WITHIN))
        order = order[kept][np.argsort(rank[kept], kind="stable")]
        return np.array(coordinates)[:, order], whose[order].astype(np.intp), spacings[order]

    def closed_in(
        self, points: Array, owners: Integers, radii: Array, tolerance: float, score: Score | None = None
    ) -> tuple[Array, Array, Lane]:
        """A pattern search from each point: its end, the criterion there, and whether it came to rest."""
        size, points, radii = self._size, points.copy(), radii.copy()
        pattern = _stencil(size, 7 if size == 1 else 12 * size)[0]
        pattern = pattern[np.argsort(np.linalg.norm(pattern, axis=1), kind="stable")]
        heights, todo, rng = np.full(len(owners), -np.inf), np.arange(len(owners)), np.random.default_rng(0)
        for _ in range(60 * size):
            # It turns each time, so that it can follow the line of a jump.
            turned = pattern @ np.linalg.qr(rng.standard_normal((size, size)))[0]
            trials, values = self._around(points[:, todo], owners[todo], radii[todo], turned)
            values = values if score is None else score(trials, values, owners[todo])
            best = values.argmax(axis=0)
            points[:, todo], heights[todo] = trials[:, best, np.arange(len(todo))], values.max(axis=0)
            radii[todo] *= np.clip(
                1.3 * np.linalg.norm(pattern[best], axis=1), 0.3 if size == 1 else 0.6, None
            )
            if not len(todo := todo[radii[todo] > tolerance]):
                break
        return points, heights, (radii < 1e-4) & (heights > -np.inf)

    def rough(self) -> Array:
        """Each problem's best point, to a small part of a standard error."""
        (points, owners, radii), count = self.peaks(24 * self._size, 4.0), self._count
        points, heights, _ = self.closed_in(points[:, :count], owners[:count], radii[:count] / 2, 0.12)
        return np.where(heights > -np.inf, points, np.nan)

    def furthest(self, peak: Sequence[Lane], way: Sequence[Lane], floor: Lane) -> Array:
        """The point that lies furthest in a direction among those where the criterion is above a floor."""
        owners, stencil = np.arange(self._count), _stencil(self._size, self._fine)[0]
        centres, ways, floors = stack(peak, self._count), stack(way, self._count), floor + 0 * owners

        def score(points: Array, values: Array, whose: Integers) -> Array:
            reach = ((points - centres[:, None, whose]) * ways[:, None, whose]).sum(axis=0)
            return np.where(values >= floors[whose], reach, -np.inf)

        points, values = self._around(centres, owners, np.full(self._count, 1.5 * _RADIUS), stencil)
        best = points[:, score(points, values, owners).argmax(axis=0), owners]
        radii = np.full(self._count, 4 * _RADIUS / self._fine ** (1 / self._size))
        return self.closed_in(best, owners, radii, 1e-7, score)[0]

    def maxima(self, tolerance: Lane) -> tuple[Array, Integers]:
        """A flat `Verdict` on each peak, and its problem."""
        size, objective, region = self._size, self._objective, self._region
        origins, owners, radii = self.peaks(self._fine)
        # A narrow atom can raise a spike at a value, which is too thin for the scan.
        more, whose = best_starts(self._values, self._starter, region, np.arange(self._count), scatter=False)
        heights = self._values(
            list(np.hstack([origins[:, : self._count], more])), np.r_[: self._count, whose]
        )[0]
        high = heights[self._count :] > heights[whose] - 0.5
        origins, owners = np.hstack([origins, more[:, high]]), np.r_[owners, whose[high]]
        radii = np.r_[radii, radii[whose[high]]]
        (close,) = take([tolerance], owners)
        climb = maximize(
            restricted(objective, owners),
            list(origins),
            region.take(owners),
            close,
            limit=15 if self._recipe.jumps else 45,
        )
        table = stack(judge(objective, self._starter, region, owners, origins, climb).flat(), len(owners))
        unsettled = (Outcome.KINKED, Outcome.WALLED, Outcome.STALLED, Outcome.NO_START, Outcome.PINCHED)
        if len(again := np.flatnonzero(np.isin(table[0], unsettled))):
            points, heights, rested = self.closed_in(
                np.array(climb.point)[:, again], owners[again], radii[again], 1e-9
            )
            # A corner has no curvature, so a profile takes its first step by the scan's.
            metric = np.linalg.inv(self._axes @ self._axes.swapaxes(1, 2))[owners[again]]
            jet = [heights, *[0.0] * size, *(-metric[:, i, j] for i, j in triangle(size))]
            lower, upper = (
                [far if b is None else b for b in take(bounds, owners[again])]
                for bounds, far in ((region.lower, -np.inf), (region.upper, np.inf))
            )
            sides = (points >= stack(upper, len(again))).astype(int) - (points <= stack(lower, len(again)))
            corner = Verdict(sides.any(axis=0) * Outcome.BOUNDARY, heights, list(points), list(sides), jet)
            table[:, again[rested]] = stack(corner.flat(), len(again))[:, rested]
        return table, owners
