"""More starts, for a problem whose first has failed or whose likelihood may have several maxima."""

import numpy as np

from ..models.slots import Scale
from ..numerics.lanes import Array, Integers, inner, stack, take
from ..numerics.newton import Function
from ..numerics.region import Region
from .outcomes import Verdict
from .starts import Starter

_SEED = 20_240_229
_SCATTERED, _TILTED = 12, 200
_MOST_TRIED = 2**18


def best_starts(
    function: Function,
    starter: Starter,
    region: Region,
    problems: Integers,
    *,
    scatter: bool,
    peak: Verdict | None = None,
) -> tuple[Array, Integers]:
    """The most promising of many trial points, ``(p, m)``, and the problem that each belongs to.

    Given a ``peak``, a point is passed over if the function may be concave all the way to it.
    """
    blind = len(starter.frame.chart.nonlinear)
    # With its scale fixed, a heavy-tailed family can have a maximum at every cluster of values.
    scaled = any(isinstance(predictor.slot, Scale) for predictor in starter.frame.chart.predictors)
    wanted = min((3 if scaled or blind else 10) + 3 * blind, 16) + 2 * scatter + starter.frame.model.searches
    found = []
    share = max(1, _MOST_TRIED // (32 + _draws(starter, scatter) + _TILTED * starter.frame.model.composite))
    for first in range(0, len(problems), share):
        some = problems[first : first + share]
        trials = trial_points(starter, some, scatter=scatter)
        size, count, _ = trials.shape
        owners = np.tile(some, count)
        points = np.array(region.take(owners).clip(list(trials.reshape(size, -1))))
        jets = function(list(points), owners)
        values = np.where(np.isfinite(sum(jets)), jets[0], -np.inf).reshape(count, len(some))
        if peak is not None:
            way = [u0 - u for u0, u in zip(take(peak.point, owners), points, strict=True)]
            rise, slope = take([peak.value], owners)[0] - jets[0], inner(way, jets[1 : size + 1])
            values[((slope >= rise) & (rise >= 0)).reshape(values.shape)] = -np.inf
        order, each = np.argsort(-values, axis=0, kind="stable"), np.arange(len(some))
        ordered = points.reshape(size, count, -1)[:, order, each]
        # A point that was suggested twice is tried once.
        values[order[1:], each] = np.where(
            (np.diff(ordered, axis=1) == 0).all(axis=0), -np.inf, values[order[1:], each]
        )
        best = np.argsort(-values, axis=0, kind="stable")[:wanted]
        usable = np.take_along_axis(values, best, 0) > -np.inf
        chosen = (best * len(some) + np.arange(len(some)))[usable]
        found.append((points[:, chosen], owners[chosen]))
    return np.concatenate([p for p, _ in found], axis=1), np.concatenate([o for _, o in found])


def trial_points(starter: Starter, problems: Integers, *, scatter: bool) -> Array:
    """The family's starts and random ones, ``(p, k, problems)``."""
    suggested = [starter.point, *starter.alternatives()]
    trials = np.stack([stack(take(point, problems), len(problems)) for point in suggested], axis=1)
    if (
        starter.frame.model.composite
        and starter.frame.model.searches
        and starter.frame.chart.inner
        and scatter
    ):
        trials = _tilted(starter, trials, problems)
    return np.concatenate([trials, _random(starter, trials, problems, _draws(starter, scatter))], axis=1)


def _tilted(starter: Starter, around: Array, problems: Integers) -> Array:
    """A mixture's components with slopes of their own, which no split of the ordered values suggests."""
    rng, points = np.random.default_rng(_SEED), around[:, np.arange(_TILTED) % around.shape[1]].copy()
    for predictor in starter.frame.chart.predictors:
        for i in predictor.members[1:]:
            if (unit := take(starter.units, problems)[i]) is not None:
                points[i] += unit * rng.choice([-1, 1], (_TILTED, 1)) * rng.uniform(0.3, 1.5, (_TILTED, 1))
    return points


def _draws(starter: Starter, scatter: bool) -> int:
    frame = starter.frame
    widths = [frame.ends[i][1] - frame.ends[i][0] for i in frame.chart.nonlinear]
    count = int(np.prod([6.0 if np.all(np.isfinite(width)) else 24.0 for width in widths]).clip(0, 1024))
    return max(2 * count if widths else 0, _SCATTERED * scatter)


def _random(starter: Starter, around: Array, problems: Integers, count: int) -> Array:
    """Trial points ``(p, count, problems)``. Every problem gets the same draws, so groups do not interact."""
    frame, rng = starter.frame, np.random.default_rng(_SEED)
    width = len(problems)
    points = around[:, np.arange(count) % around.shape[1]].copy()
    blind = frame.chart.nonlinear
    scales = stack(take(starter.scales(), problems), width) if blind else np.empty(0)
    for i, unit in enumerate(take(starter.units, problems)):
        if i not in blind:
            if unit is not None and not blind:
                points[i] += unit * rng.standard_normal((count, 1)) * 1.5
            continue
        low, high = take(frame.ends[i], problems)
        sizes = scales[rng.integers(len(scales), size=count)] * 10 ** rng.uniform(-1.2, 0.8, (count, 1))
        anywhere = sizes * rng.choice([-1.0, 1.0, 1.0], (count, 1))
        # A parameter may also be a place among the values or a covariate's.
        places = [frame.sketch, *map(frame.sketch.like, frame.known[len(frame.model.fixed) :])]
        for k in range(0, count, 4):
            anywhere[k] = take([places[k // 4 % len(places)].quantile(rng.random())], problems)[0]
        between = low + (high - low) * ((rng.permutation(count) + 0.5) / count)[:, None]
        outside = (anywhere <= low) | (anywhere >= high)
        one_sided = np.where(np.isfinite(low), low + sizes, high - sizes)
        values = np.where(outside, one_sided, anywhere)
        bounded = np.isfinite(high - low) & (outside | (np.arange(count) % 2 == 1)[:, None])
        points[i] = frame.chart.transforms[i].coordinate(np.where(bounded, between, values))
    return points
