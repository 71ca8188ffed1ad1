"""The ends of a quantity's profile interval, within one solved batch."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..likelihood.transforms import LOG
from ..models.functions import Functions
from ..models.slots import Location
from ..numerics.curvature import Jet
from ..numerics.lanes import (
    Index,
    Lane,
    choose,
    choose_all,
    every,
    finite,
    inner,
    is_batch,
    negate,
    some,
    stack,
    take,
)
from ..numerics.newton import Function, restricted
from ..numerics.region import Region
from ..symbolic.primitive import symbols_in
from .limits import Approach
from .maximum import Solution
from .outcomes import Outcome
from .profile import End, profile_end
from .quantities import Target
from .starts import Starter
from .survey import Survey, is_rugged


def interval_end(solution: Solution, target: Target, sign: float, drop: Lane, value: Lane) -> Sequence[Lane]:
    """The upper end for a sign of 1, the lower for -1, and its `End`. ``value`` is the estimate.

    Other maxima within ``drop`` of the top belong to the confidence set too, and the interval spans them.
    """
    wanted = (solution.verdict.outcome <= Outcome.BOUNDARY) & (value == value) & (not target.quantity.stepped)
    top, limits, inner = solution.verdict.value, solution.limits, wanted
    within = [wanted & (top - approach.value < drop) for approach in limits]
    for approach, near in zip(limits, within, strict=True):
        if some(near):
            inner = inner & negate(near & approach.holds(solution.verdict.point))
            solution = solution._replace(region=approach.fenced(solution.region, near))
    end: Sequence[Lane] = _end_near(solution, target, sign, drop, value, inner)
    for approach, near in zip(limits, within, strict=True):
        if some(near):
            found = _end_by_limit(solution, approach, target, sign, drop, near)
            further = approach.holds(solution.verdict.point) | (
                (end[0] == end[0]) & ~(sign * (found[0] - end[0]) <= 0)
            )
            end = choose_all(near & (further | (sign * found[0] == np.inf)), found, end)
    for rival in solution.rivals:
        lower = solution.verdict.value - rival.value
        # A nonlinear expression can give the same distribution in two ways, and those are not rivals.
        if some(near := wanted & (lower < drop) & (lower > (1e-7 if solution.frame.chart.nonlinear else -1))):
            other = solution._replace(verdict=rival, limits=())
            found = _end_near(other, target, sign, drop - lower, target.estimate(other)[0], near)
            end = choose_all(near & (end[0] == end[0]) & ~(sign * (found[0] - end[0]) <= 0), found, end)
    if solution.frame.model.circular:
        limit = target.limit(solution, sign)
        endless = limit, choose(finite(limit), End.BOUND, End.UNBOUNDED)
        end = choose_all(wanted & _has_no_direction(solution, target, drop), endless, end)
    if sign > 0 and target.quantity.parameter == solution.frame.threshold:
        least = solution.frame.extreme(upper=False)
        end = choose_all(end[0] > least, (least, End.BOUND), end)
    if is_rugged(solution.frame.model) and some(wanted):
        found = _outermost(solution, target, sign, drop), np.float64(End.OK)
        end = choose_all(wanted & ~(sign * (found[0] - end[0]) <= 1e-6 * abs(found[0] - value)), found, end)
    return end


def _has_no_direction(solution: Solution, target: Target, drop: Lane) -> Lane:
    """Whether angles may be uniform, so that nothing which depends on their mean is limited."""
    chart, verdict = solution.frame.chart, solution.verdict
    places = {chart.names[i] for p in chart.predictors if isinstance(p.slot, Location) for i in p.members}
    point = [
        u - 50.0 * (transform is LOG) for u, transform in zip(verdict.point, chart.transforms, strict=True)
    ]
    level = verdict.value - solution.objective(point)[0] < drop
    return level & bool(LOG in chart.transforms and places & target.quantity.names)


def _end_by_limit(
    solution: Solution, approach: Approach, target: Target, sign: float, drop: Lane, wanted: Lane
) -> Sequence[Lane]:
    """The end within a limiting family, or on the ridge that leads to it."""
    top, value = solution.verdict.value, target.in_limit(solution.frame.model, approach)[0]
    end: Sequence[Lane] = value, choose(finite(value), End.BOUND, End.UNBOUNDED)
    if (other := target.counterpart(approach)) is not None:
        end = interval_end(approach.solution, other, sign, drop - (top - approach.value), value)
    only = approach.holds(solution.verdict.point)
    wanted = wanted & (only | (approach.path.limit.rival & approach.is_summit))
    wanted = wanted & ~(sign * end[0] >= sign * target.limit(solution, sign))
    if some(wanted) and some(wanted := wanted & (top - approach.near.value < drop)):
        ridge = solution._replace(
            verdict=approach.near, region=approach.fenced(solution.region, wanted), limits=()
        )
        there = target.evaluator(solution.frame)(ridge.verdict.point, None)[0]
        found = _end_near(ridge, target, sign, drop - (top - ridge.verdict.value), there, wanted)
        further = (sign * (found[0] - end[0]) > 0) | (end[0] != end[0])
        end = choose_all(wanted & (further | (only & (found[0] != found[0]))), found, end)
    return end


def _outermost(solution: Solution, target: Target, sign: float, drop: Lane) -> Lane:
    """For a criterion whose confidence set may be in more pieces than the maxima that are kept."""
    frame, peak = solution.frame, solution.verdict.point
    way = search_function(solution, target, sign)(peak, None)[1 : len(peak) + 1]
    survey = Survey(frame, solution.objective, Starter(frame), solution.region)
    point = survey.furthest(peak, way, solution.verdict.value - drop)
    return target.evaluator(frame)(list(point if is_batch(peak[0]) else point[:, 0]), None)[0]


def _own_coordinate(solution: Solution, target: Target) -> int | None:
    """That of a quantity which is a parameter, and a function of one coordinate alone."""
    name, chart = target.quantity.parameter, solution.frame.chart
    return i if name is not None and chart.stands_apart(i := chart.names.index(name)) else None


def search_function(solution: Solution, target: Target, sign: float) -> Function:
    """A function of the coordinates that rises with the quantity times the sign."""
    if (i := _own_coordinate(solution, target)) is None:
        return target.function(solution.frame, target.quantity.stretched, sign)
    return _coordinate(
        i, sign if solution.frame.chart.transforms[i].rising else -sign, len(solution.verdict.point)
    )


def profile_point(solution: Solution, target: Target, sign: float, drop: Lane) -> tuple[Lane, Sequence[Lane]]:
    """How the search for an end came out, and the last point that it stood on."""
    _, end, *point = _follow(solution, search_function(solution, target, sign), drop, np.True_)
    return end, point


def _end_near(
    solution: Solution, target: Target, sign: float, drop: Lane, value: Lane, wanted: Lane
) -> tuple[Lane, Lane]:
    quantity, function = target.quantity, search_function(solution, target, sign)
    if (i := _own_coordinate(solution, target)) is not None:
        return _parameter_end(solution, i, function, sign, drop, wanted, target.limit(solution, sign))

    reached, end, *last = _follow(solution, function, drop, wanted)
    if some(again := wanted & (end >= End.FAILED)):
        reached, end = choose_all(
            again, _second_try(solution, target, function, drop, again, last), (reached, end)
        )
    found = quantity.restore(sign * reached) + 0.0
    # An estimate at a limit is known more exactly than any point that the search can stand on.
    found = choose((end == End.BOUND) & ~(sign * (found - value) > 0), value, found)
    limited = (end == End.BOUND) | (end == End.UNBOUNDED)
    return found, choose(limited, choose(finite(found), End.BOUND, End.UNBOUNDED), end)


def divides_by_zero(solution: Solution, target: Target, drop: Lane, wanted: Lane) -> Lane:
    """Whether a denominator has both signs within the region, which leaves the quantity no limits."""
    found: Lane = np.False_
    for denominator in target.quantity.denominators:
        ends = (
            _follow(solution, target.function(solution.frame, denominator, s), drop, wanted)[0]
            for s in (-1, 1)
        )
        found = found | (np.minimum(*ends) > 0)
    return found


def _second_try(
    solution: Solution, target: Target, function: Function, drop: Lane, wanted: Lane, last: Sequence[Lane]
) -> Sequence[Lane]:
    """For a search that stopped at ``last``. The cause is usually in the quantity."""
    reached, end = _crest(solution, function, drop, last)
    if not some(wanted := wanted & (end == End.FAILED)):
        return reached, end
    # The quantity may be flat at the estimate, as a probability is beyond the end of the support, and yet
    # change within the region. So start again from its best value on the region's rim.
    origin = solution.verdict.point
    best = first = function(origin, None)[0]
    spread: Lane = 0.0
    for point in _rim(solution, target, drop, wanted):
        found = function(point, None)
        better = (found[0] > best) & finite(sum(found))
        best, origin = choose(better, found[0], best), choose_all(better, point, origin)
        spread = np.fmax(spread, abs(found[0] - first))
    moved = wanted & (best > first)
    second, ending, *further = _follow(solution, function, drop, moved, origin)
    if some(lost := moved & (ending == End.FAILED)):
        second, ending = choose_all(lost, _crest(solution, function, drop, further), (second, ending))
    still = wanted & ~moved & ~(function(last, None)[0] - first > 1e-9 * spread)
    return choose_all(moved, (second, ending), choose_all(still, (first, End.BOUND), (reached, end)))


def _crest(solution: Solution, function: Function, drop: Lane, last: Sequence[Lane]) -> tuple[Lane, Lane]:
    """Look just past the last point for a pole of the quantity, or for its own maximum, within the region."""
    peak = solution.verdict.point
    way = [u - u0 for u, u0 in zip(last, peak, strict=True)]

    def point(share: Lane) -> list[Lane]:
        return solution.region.clip([u + share * d for u, d in zip(last, way, strict=True)])

    before = top = function(last, None)[0]
    low, width = 0.0 * last[0], 1.0
    for _ in range(50):
        width /= 2
        found = function(point(low + width), None)
        rising = finite(found[0]) & (found[0] >= top) & (inner(way, found[1:]) > 0)
        low, top = choose(rising, low + width, low), choose(rising, found[0], top)
    covered = top - function(peak, None)[0]
    inside = (
        (solution.verdict.value - solution.objective(point(low))[0] < drop) & (low < 0.99) & (covered > 0)
    )
    far, near, nearest = (function(point(low - gap), None)[0] for gap in (1e-5, 1e-8, 1e-11))
    pole = inside & (nearest - near > 0.9 * (near - far)) & (near - far > 1e-9 * abs(near))
    zero = (abs(top) <= 1e-7 * covered) & (abs(top) <= 2 * abs(nearest - far))
    level = inside & (zero | (top - before <= 1e-6 * covered))
    value = choose(pole, np.inf, choose(level, choose(zero, 0.0, top), np.nan))
    return value, choose(pole, End.UNBOUNDED, choose(level, End.BOUND, End.FAILED)) + np.zeros_like(low)


def _parameter_end(
    solution: Solution, i: int, function: Function, sign: float, drop: Lane, wanted: Lane, limit: Lane
) -> tuple[Lane, Lane]:
    """A parameter with a coordinate of its own is profiled in that, which also works at its limits."""
    frame, peak = solution.frame, solution.verdict.point
    way = sign if frame.chart.transforms[i].rising else -sign
    there = wanted & (solution.verdict.sides[i] == way)
    reached, end, *_ = _follow(solution, function, drop, wanted & ~there)
    point = [way * reached if j == i else u for j, u in enumerate(peak)]
    bound = (solution.region.upper if way > 0 else solution.region.lower)[i]
    on_bound = bound is not None and abs(point[i] - bound) <= 0.05 * abs(peak[i] - bound)
    at_limit = there | (end == End.UNBOUNDED) | ((end == End.BOUND) & on_bound)
    end = choose(
        at_limit, choose(finite(limit), End.BOUND, End.UNBOUNDED), choose(end == End.FLAT, End.FAILED, end)
    )
    return choose(at_limit, limit, frame.chart.natural(*point, *frame.constants)[i]), end


def _coordinate(i: int, way: float, size: int) -> Function:
    slopes = [np.float64(way * (j == i)) for j in range(size * (size + 3) // 2)]

    def function(point: Sequence[Lane], index: Index) -> Jet:
        return [way * point[i], *slopes]

    return function


def _rim(solution: Solution, target: Target, drop: Lane, wanted: Lane) -> Iterator[Sequence[Lane]]:
    """The confidence region's furthest points in each coordinate, and in each end of the support."""
    frame, size = solution.frame, len(solution.verdict.point)
    structure = frame.chart.structure
    functions = [_coordinate(i, way, size) for i in range(size) for way in (-1.0, 1.0)]
    unknown = {
        structure.symbols[name] for name in structure.covariates if name not in target.quantity.covariates
    }
    ends = Functions(structure, structure.standard()).support
    for sign, end, moving in zip((-1.0, 1.0), ends, frame.chart.moving, strict=True):
        if moving and not symbols_in(end) & unknown:
            functions.append(target.function(frame, end, sign))
    for function in functions:
        yield _follow(solution, function, drop, wanted)[2:]


def _with_strides(solution: Solution) -> Region:
    """At a limit a standard error is no guide to the length of a step, but the coordinate's size is."""
    region, verdict = solution.region, solution.verdict
    if every(verdict.outcome == Outcome.OK):
        return region
    stops = region.stops(verdict.point) or [False] * len(verdict.point)
    reach = [
        choose((abs(side) == 1) & negate(stop), 0.4 * abs(u), np.inf) if own is None else own
        for own, side, stop, u in zip(region.reach, verdict.sides, stops, verdict.point, strict=True)
    ]
    return Region(region.lower, region.upper, reach, region.corners)


def _follow(
    solution: Solution, function: Function, drop: Lane, wanted: Lane, origin: Sequence[Lane] | None = None
) -> Sequence[Lane]:
    """The result of `profile_end` for the wanted problems, and a failure for the others."""
    verdict, frame = solution.verdict, solution.frame
    failure = [np.float64(np.nan), np.float64(End.FAILED), *(np.nan * u for u in verdict.point)]
    if not some(wanted):
        return failure
    index = None if every(wanted) else np.flatnonzero(wanted)
    found = profile_end(
        restricted(solution.objective, index),
        restricted(function, index),
        _with_strides(solution).take(index),
        take(verdict.point, index),
        take(verdict.jet, index),
        *take([verdict.value, drop], index),
        singular=frame.singular or frame.model.multimodal((), False),
        origin=None if origin is None else take(origin, index),
    )
    if frame.threshold and frame.singular and some(lost := found[1] == End.FAILED):
        # A ridge that is lost as the threshold closes on a value leads to where the likelihood is unbounded.
        at, constants = frame.chart.names.index(frame.threshold), take(frame.constants, index)
        (least,) = take([frame.extreme(upper=False)], index)
        before, after = (
            least - frame.chart.natural(*p, *constants)[at] for p in (take(verdict.point, index), found[2:])
        )
        found = choose_all(lost & (after < before / 3), (np.inf, End.UNBOUNDED, *found[2:]), found)
    if index is None:
        return found
    results = stack(failure, len(wanted))
    results[:, index] = found
    return list(results)
