"""Adaptive integrals and sums over ranges of a mesh, each accurate relative to its own size.

A range is cut into panels, which are split until a polynomial fits each. What lies between the outermost
panel and an end of the support is extrapolated as a power law. Ranges are half-open, which matters for sums.
An estimate has shape (3, ranges): the value, the integral of the absolute value, and the likely error.
"""

import numpy as np
from numpy.polynomial import legendre

from thetahat.numerics.mesh import Function, Indices, Mesh, keys, ragged
from thetahat.numerics.roots import Floats

# Lobatto's nodes include the edges, so neither a steep flank nor a jump can hide beside one.
_ORDER = 21
_DEGREES = np.arange(_ORDER)
_NODES = (1 + np.r_[-1, legendre.legroots(legendre.legder(np.eye(_ORDER)[-1])).real, 1]) / 2
_TO_SERIES = np.linalg.inv(legendre.legvander(2 * _NODES - 1, _ORDER - 1)).T
_WEIGHTS = _TO_SERIES[:, 0].copy()
_EDGE_SLOPES = (_DEGREES * (_DEGREES + 1) * np.array([-((-1.0) ** _DEGREES), np.ones(_ORDER)])).T
_QUARTERS = np.linspace(0, 1, 5)
_RUNGS = np.r_[0, 1, 2, 4, 8, 16, 32:1400:32].astype(float)  # log distances along a tail

_TOLERANCE = 3e-12
_RANGES = 4096  # ranges and panels handled at a time, to bound memory
_PANELS = 2048


def measure(mesh: Mesh, integrand: Function, sets: Indices, a: Floats, b: Floats) -> Floats:
    """The estimate over each range [a, b) of the support."""
    estimate = np.zeros((3, sets.size))
    unknown = np.isnan(mesh.top[sets]) | np.isnan(a) | np.isnan(b)
    unknown |= (a < b) & (np.where(b < np.inf, b, a) > mesh.horizon[sets] + 1)
    estimate[:, unknown] = np.nan
    todo = np.flatnonzero((a < b) & ~unknown)
    for start in range(0, todo.size, _RANGES):
        part = todo[start : start + _RANGES]
        estimate[:, part] = _measure(mesh, integrand, sets[part], a[part], b[part])
    return estimate


def _measure(mesh: Mesh, integrand: Function, sets: Indices, a: Floats, b: Floats) -> Floats:
    below = np.isinf(a) if mesh.discrete else a == mesh.lower[sets]
    above = np.isinf(b) if mesh.discrete else b == mesh.upper[sets]
    a, b = (
        np.where(below, np.minimum(mesh.first[sets], b), a),
        np.where(above, np.maximum(mesh.last[sets], a), b),
    )
    start = np.searchsorted(mesh.knots, keys(sets, a), "right")
    inner = np.maximum(np.searchsorted(mesh.knots, keys(sets, b)) - start, 0)
    owner, place = ragged(np.where(a < b, inner + 1, 0))
    knots, at = mesh.knots.imag, start[owner] + place
    left = np.where(place == 0, a[owner], knots[at - 1])
    right = np.where(place == inner[owner], b[owner], knots[at % knots.size])
    estimate = _refine(mesh, integrand, sets, owner, left, right, np.zeros(sets.size))
    if below.any() or above.any():
        owner = np.concatenate([np.flatnonzero(below), np.flatnonzero(above)])
        side = np.repeat([-1.0, 1.0], [below.sum(), above.sum()])
        edge = np.concatenate([a[below], b[above]])
        estimate += _totals(
            owner, _tails(mesh, integrand, sets[owner], edge, side, estimate[1, owner]), sets.size
        )
    return estimate


def _totals(owner: Indices, estimate: Floats, count: int) -> Floats:
    return np.array([np.bincount(owner, row, count) for row in estimate], float)


def _refine(
    mesh: Mesh, integrand: Function, sets: Indices, owner: Indices, a: Floats, b: Floats, floor: Floats
) -> Floats:
    """Total the panels of each owner, splitting those whose error matters beside its size plus `floor`."""
    count, result = sets.size, np.zeros((3, sets.size))
    estimate, noisy = _rule(mesh, integrand, sets[owner], a, b), np.zeros(owner.size, bool)
    for remaining in range(60, -1, -1):
        size = floor + np.bincount(owner, estimate[1], count)
        split = (
            (estimate[2] > _TOLERANCE * size[owner] + 1e-305) & ~noisy & (b - a > 4 * np.spacing(np.abs(a)))
        )
        wanted = np.bincount(owner[split], minlength=count)
        # An owner that wants more than its share of the work is left with the error it has.
        share = min(2048, 2**16 // max(int(np.count_nonzero(wanted)), 1)) if remaining else 0
        going = ((wanted > 0) & (wanted <= share))[owner]
        result += _totals(owner[~going], estimate[:, ~going], count)
        if not going.any():
            break
        split, kept = split & going, ~split & going
        edges = spread(mesh, sets[owner[split]], a[split], b[split], _QUARTERS)
        edges[:, 0], edges[:, -1] = a[split], b[split]
        heirs, left, right = np.repeat(owner[split], 4), edges[:, :-1].ravel(), edges[:, 1:].ravel()
        finer = _rule(mesh, integrand, sets[heirs], left, right)
        # A small error that splitting fails to reduce in any quarter is rounding in the integrand.
        before, after = estimate[2, split] / estimate[1, split], (finer[2] / finer[1]).reshape(-1, 4)
        rounding = (after.min(axis=1) > before / 8) & (after.max(axis=1) < 5e-8)
        owner, noisy = np.r_[owner[kept], heirs], np.r_[noisy[kept], np.repeat(rounding, 4)]
        a, b, estimate = np.r_[a[kept], left], np.r_[b[kept], right], np.hstack([estimate[:, kept], finer])
    return result


def _stretch(mesh: Mesh, sets: Indices, a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """The map x = origin + unit * expm1(rate * s) of s in [0, 1], with spacing as the mesh's length.

    The origin is the edge where points crowd, so that they keep their digits there. Shapes are (n, 1).
    """
    at_a, at_b = np.log(mesh.length(sets, np.array([a, b])))
    rate = np.minimum(np.maximum(np.abs(at_b - at_a), 1e-6), 700)
    backward = at_b < at_a
    unit = np.where(backward, a - b, b - a) / np.expm1(rate)
    return np.where(backward, b, a)[:, None], unit[:, None], rate[:, None]


def spread(mesh: Mesh, sets: Indices, a: Floats, b: Floats, fractions: Floats) -> Floats:
    """Points of shape (n, points) at fractions of the way from a to b on the stretched axis."""
    origin, unit, rate = _stretch(mesh, sets, a, b)
    x = origin + unit * np.expm1(rate * np.where(unit < 0, 1 - fractions, fractions))
    return np.clip(mesh.snap(x), a[:, None], b[:, None])


def _rule(mesh: Mesh, integrand: Function, sets: Indices, a: Floats, b: Floats) -> Floats:
    estimate = np.zeros((3, sets.size))
    short = (b - a <= _ORDER) & (np.abs(a) < 2**52) & mesh.discrete
    for rule, chosen in ((_add_terms, short), (_fit_series, ~short)):
        todo = np.flatnonzero(chosen & (a < b))
        for start in range(0, todo.size, _PANELS):
            part = todo[start : start + _PANELS]
            estimate[:, part] = rule(mesh, integrand, sets[part], a[part], b[part])
    return estimate


def _values(mesh: Mesh, integrand: Function, sets: Indices, x: Floats) -> Floats:
    """The integrand, with zero for its failures where there is no mass to speak of."""
    values = mesh.evaluate(integrand, sets, x)
    finite = np.isfinite(values)
    if finite.all():
        return values
    mass = mesh.height(sets, x) + np.log(mesh.length(sets, x.T).T)
    return np.where(finite | (mass > mesh.top[sets, None] - 70), values, 0)


def _add_terms(mesh: Mesh, integrand: Function, sets: Indices, a: Floats, b: Floats) -> Floats:
    x, stop = a[:, None] + _DEGREES, b[:, None]
    terms = np.where(x < stop, _values(mesh, integrand, sets, np.minimum(x, stop - 1)), 0)
    return np.array([terms.sum(axis=1), np.abs(terms).sum(axis=1), np.zeros(a.size)])


def _fit_series(mesh: Mesh, integrand: Function, sets: Indices, a: Floats, b: Floats) -> Floats:
    """Integrate a Legendre series through the nodes; its last coefficients measure the error."""
    b = b - mesh.discrete
    origin, unit, rate = _stretch(mesh, sets, a, b)
    offset = unit * np.expm1(rate * _NODES)
    x = mesh.snap(origin + offset)
    x[:, -1] = np.where(unit[:, 0] < 0, a, b)
    values, slope = _values(mesh, integrand, sets, x), rate * np.abs(unit + offset)
    weighted = values * slope
    series, size = weighted @ _TO_SERIES, np.abs(weighted) @ _WEIGHTS

    # Nodes are rounded to floats or to whole numbers. Where that shows, fit through the points actually used.
    edges = np.s_[:, :: _ORDER - 1]
    grain = (np.maximum(np.spacing(np.abs(x[edges])), mesh.discrete) / slope[edges]).max(axis=1)
    distinct = grain < 6e-3
    moved = distinct & (grain * (np.abs(series[:, 1]) + np.abs(series[:, 2])) > 1e-13 * size)
    if moved.any():
        ratio = (x[moved] - origin[moved]) / unit[moved]
        basis = legendre.legvander(2 * np.log1p(ratio) / rate[moved] - 1, _ORDER - 1)
        actual = values[moved] * (rate * np.abs(unit))[moved] * (1 + ratio)
        series[moved] = np.linalg.solve(basis, actual[..., None])[..., 0]

    value, error = series[:, 0], np.abs(series[:, -4:]).sum(axis=1) / 4
    if mesh.discrete:
        # Euler-Maclaurin to the first derivative, with a bound on the third for the error.
        derivative = (series @ _EDGE_SLOPES - rate * weighted[edges]) / slope[edges] / slope[edges]
        value = value + values[edges].sum(axis=1) / 2 + (derivative[:, 1] - derivative[:, 0]) / 12
        omitted = (np.abs(values[edges]) * (20 / slope[edges]) ** 3).sum(axis=1) / 720
        error = error + np.where(distinct | (np.abs(a) >= 2**52), omitted, size)
    return np.array([value, size, np.where(np.isfinite(size), error, 0)])


def _tails(
    mesh: Mesh, integrand: Function, sets: Indices, edge: Floats, side: Floats, size: Floats
) -> Floats:
    """The estimate from each edge out to the end of the support on that side, given the size of the rest.

    Panels climb a ladder of log distances until the integrand is negligible or can no longer be computed.
    """
    end = np.where(side < 0, mesh.lower[sets], mesh.upper[sets])
    endless = np.isinf(end)
    origin = np.where(endless, edge - side * mesh.length(sets, edge), end)
    log_start, heading = np.log(np.abs(edge - origin)), np.where(endless, 1, -1)
    furthest = np.maximum(np.where(endless, 690 - log_start, log_start - np.log(mesh.margin(end))), 0)

    def climb(rows: Indices, rungs: Floats) -> tuple[Floats, Floats, Floats]:
        """The points, their distances from the origin, and the integrand per unit of log distance."""
        distance = np.exp(log_start[rows, None] + heading[rows, None] * rungs)
        x = np.where(
            rungs == 0,
            edge[rows, None],
            mesh.snap(origin[rows, None] + (side * heading)[rows, None] * distance),
        )
        distance = np.abs(x - origin[rows, None])
        return x, distance, mesh.evaluate(integrand, sets[rows], x) * distance

    def computable(rows: Indices, x: Floats, flow: Floats) -> Floats:
        return np.where(mesh.height(sets[rows], x) > -700, np.abs(flow), np.nan)

    # Most tails are negligible from the start.
    flow = np.abs(climb(np.arange(sets.size), np.minimum(_RUNGS[:2], furthest[:, None]))[2])
    estimate = np.zeros((3, sets.size))
    rows = np.flatnonzero(~((flow[:, 0] < 1e-16 * size) & (flow[:, 1] <= flow[:, 0])) & np.isfinite(size))
    if not rows.size:
        return estimate

    rungs, each = np.minimum(_RUNGS, furthest[rows, None]), np.arange(rows.size)
    x, _, flow = climb(rows, rungs)
    level = computable(rows, x, flow)
    blocked = ~(level < 1e280) | (rungs == furthest[rows, None])
    scale = np.fmax(size[rows, None], np.fmax.accumulate(level, axis=1))
    faded = (level < 1e-16 * scale) & ~(np.roll(level, -1, axis=1) > level)
    stop = (blocked | faded).argmax(axis=1)
    cut = np.flatnonzero(~faded[each, stop])
    if cut.size:
        good, bad = rungs[cut, np.maximum(stop[cut] - 1, 0), None], rungs[cut, stop[cut], None]
        for _ in range(3):
            trial = good + (bad - good) * np.linspace(0, 1, 33)
            fine = np.cumprod(computable(rows[cut], *climb(rows[cut], trial)[::2]) < 1e280, axis=1).sum(
                axis=1
            )
            good, bad = (np.take_along_axis(trial, np.clip(fine + k, 0, 32)[:, None], 1) for k in (-1, 0))
        points, distance, flow = climb(rows[cut], good - np.maximum(good / 8, 1) * np.arange(3))
        x[cut, stop[cut]] = points[:, 0]
        dead = mesh.height(sets[rows[cut]], points[:, :1])[:, 0] < -745
        estimate[:, rows[cut]] = np.where(
            dead & ~np.isfinite(flow[:, 0]), 0, _extrapolate(np.log(distance), flow)
        )
    owner, place = ragged(stop)
    a, b = np.sort([x[owner, place], x[owner, place + 1]], axis=0)
    estimate[:, rows] += _refine(mesh, integrand, sets[rows], owner, a, b, size[rows])
    return estimate


def _extrapolate(log_distance: Floats, flow: Floats) -> Floats:
    """What lies beyond the first of three points, if the flow decays exponentially in log distance.

    The change in the rate of decay between the points gives the error. A flow that is not decaying, and shows
    no sign of starting to, diverges.
    """
    steps = np.abs(np.diff(log_distance))
    rate, earlier = (np.log(flow[:, 1:] / flow[:, :-1]) / steps).T
    step, outermost = steps[:, 0], flow[:, 0]
    bend = (rate - earlier) / step
    value = outermost / rate
    error = np.abs(value * bend) * (1 / rate + step / 2) / rate
    diverges = (rate + 4 * np.maximum(rate - earlier, 0) < 1e-9) & (bend < 1e-4)
    none, decays = np.zeros_like(value), (rate > 0) & np.isfinite(error)
    unknown = np.where(decays, [value, np.abs(value), error], [none, none, 1e3 * np.abs(outermost)])
    return np.where(diverges, [outermost * np.inf, none, none], unknown)
