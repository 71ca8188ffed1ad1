"""Neyman's construction by simulation: where a quantile of an estimator meets each of its observed values.

Each simulation is a *node* of a curve that all the observed values share. Nodes are added where interpolation
puts the ends, until those that are added bear it out.
"""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .lanes import Array, Lane

Simulate = Callable[[float], Array | None]
"""Simulated estimates at a true value, in rising order; None where there can be none."""

_ROUNDS = 30
_CLOSE = 0.1
"""In standard deviations. What remains is then interpolated, with an error near its square."""
_TIE = 1e-3
_NORMAL = NormalDist()


class _Node(NamedTuple):
    place: float
    gaps: Array
    """The quantile less each observed value. Only the sign is kept if there are ties."""
    unit: float
    tied: bool


def _node(place: float, estimates: Array, observed: Array, share: float) -> _Node:
    from scipy.special import ndtri

    score, count = _NORMAL.inv_cdf(share), len(estimates)
    ranks = np.array([_NORMAL.cdf(score + step) for step in (-0.25, 0.0, 0.25)]) * count - 0.5
    below, quantile, above = np.interp(ranks, np.arange(count), estimates.clip(-1e300, 1e300))
    finite = estimates[np.isfinite(estimates)]
    whole = float(finite[-1 - len(finite) // 6] - finite[len(finite) // 6]) / 2 if len(finite) else 0.0
    unit = next(size for size in (2 * (above - below), whole, 1.0) if 1e-6 * whole < size < 1e290)
    equal = np.searchsorted(estimates, quantile + 1e-6 * unit) - np.searchsorted(
        estimates, quantile - 1e-6 * unit
    )
    tied = bool(equal > max(0.002 * count, 3) or abs(quantile) > 1e290)
    gaps = quantile - observed
    if tied or np.isinf(observed).any():
        # The quantile moves in steps, but the share at or below a value moves smoothly.
        unit = max(unit, whole)
        shares = np.searchsorted(estimates, observed + _TIE * unit, "right") / count
        smooth = unit * (score - ndtri(shares.clip(0.5 / count, 1 - 0.5 / count)))
        beyond = (shares % 1 == 0) & (np.abs(gaps) < 1e290) & (gaps / smooth > 1)
        gaps = np.where((tied & ~beyond) | np.isinf(observed), smooth, gaps)
    return _Node(place, gaps, unit, tied)


def both_limits(
    simulate: Simulate,
    observed: Array,
    share: float,
    start: float,
    limits: Array,
    *,
    edged: bool = False,
    side: str = "both",
    far: Array | None = None,
) -> Array:
    """The lower and the upper limit, each with the risk ``share``; the observed value for one not wanted.

    With ``edged``, if the estimate is never on one side of the truth, the other end takes all the risk.
    """
    blocked = [False, False]
    if edged and (first := simulate(start)) is not None:
        slack = 1e-3 * (first[-len(first) // 4] - first[len(first) // 4])
        blocked = [first[-1] <= start + slack, first[0] >= start - slack]
        blocked = [False, False] if all(blocked) else blocked
    share, ends = share * (1 + any(blocked)), np.array([observed] * 2)

    def mirrored(place: float) -> Array | None:
        return None if (found := simulate(-place + 0.0)) is None else -found[::-1]

    if not blocked[0] and side != "upper":
        ends[0] = -_upper_limits(
            mirrored, -observed, share, -start, -limits[::-1], None if far is None else -far[0]
        )
    if not blocked[1] and side != "lower":
        ends[1] = _upper_limits(simulate, observed, share, start, limits, None if far is None else far[1])
    return ends


def _upper_limits(
    simulate: Simulate, observed: Array, share: float, start: float, limits: Array, far: float | None
) -> Lane:
    """The highest true value at which ``share`` of the estimates are at or below each observed one.

    It is infinite if it lies beyond the limits, and NaN if it is not found. ``far`` is a place to try as
    well, for an estimator whose quantiles may turn back.
    """
    if (first := simulate(start)) is None:
        return np.full(len(observed), np.nan)
    observed, original = np.unique(observed, return_inverse=True)
    nodes, each = [_node(start, first, observed, share)], np.arange(len(observed))
    if far is not None and far > start and (estimates := simulate(far)) is not None:
        node = _node(far, estimates, observed, share)
        nodes += [node] * bool((node.gaps <= 0).any())
    noise = np.sqrt(share * (1 - share) / len(first)) / _NORMAL.pdf(_NORMAL.inv_cdf(share))
    tolerance, settled = max(_CLOSE, 2.5 * noise), np.zeros(len(observed), bool)
    for remaining in range(_ROUNDS, -1, -1):
        nodes.sort(key=lambda node: node.place)
        places, gaps = np.array([node.place for node in nodes]), np.array([node.gaps for node in nodes])
        scores = gaps / np.array([[node.unit] for node in nodes])
        # How many nodes lie at or below each end.
        inside = (np.arange(1, len(nodes) + 1)[:, None] * (gaps <= 0)).max(axis=0)
        left, right = np.maximum(inside - 1, 0), np.minimum(inside, len(nodes) - 1)
        low, high = gaps[left, each], gaps[right, each]
        ends = places[left] + (places[right] - places[left]) * low / (low - high)
        for side, outer in (0, inside == 0), (-1, inside == len(nodes)):
            ends = np.where(outer, _extrapolated(nodes if side else nodes[::-1]), ends)
            if places[side] == limits[side]:
                ends[outer] = np.inf if side else -np.inf
        before, after = np.abs(scores[left, each]), np.abs(scores[right, each])
        distances = np.minimum(np.abs(ends - places[left]), np.abs(ends - places[right]))
        # Where the quantile hardly moves, a small gap can still leave a long way to go.
        near = (left < right) | (distances < 1.5 * tolerance * np.array([node.unit for node in nodes])[left])
        settled |= np.isinf(ends) | (near & (np.minimum(before, after) < tolerance))
        settled |= (left < right) & (
            (before + after < 0.7) | (places[right] - places[left] < _TIE * nodes[0].unit * _TIE)
        )
        if settled.all() or not remaining:
            break
        for cell in np.unique(inside[~settled]):
            (members,) = np.nonzero(~settled & (inside == cell))
            furthest = members[distances[members].argmax()]
            nearest = places[np.abs(places - ends[furthest]).argmin()]
            wanted = float(np.clip(ends[furthest], *limits))
            if 0 < cell < len(places) and remaining < _ROUNDS - 4 and remaining % 2:
                wanted = float(places[cell - 1] + places[cell]) / 2
            for place in nearest + (wanted - nearest) * 0.5 ** np.arange(1, 7) * 2:
                place = wanted if abs(place - wanted) < 1e-9 * abs(wanted - nearest) else float(place)
                if (estimates := simulate(place)) is not None:
                    nodes.append(node := _node(place, estimates, observed, share))
                    borne_out = place == ends[furthest] and abs(node.gaps[furthest]) < tolerance * node.unit
                    settled[members] = (
                        borne_out & (not node.tied) & (distances[members] < 0.9 * distances[furthest])
                    )
                    break
            else:
                remaining = 0
        if not remaining:
            break
    ends = np.where(ends < limits[0], -np.inf, np.where(ends > limits[1], np.inf, ends))
    return np.where(settled, ends, np.nan)[original]


def _extrapolated(nodes: list[_Node]) -> Lane:
    """Beyond the last node. An estimate is taken to follow the truth until two nodes say otherwise."""
    last = nodes[-1]
    for other in nodes[-2::-1]:
        span = last.place - other.place
        if abs(span) > 0.3 * min(last.unit, other.unit):
            slope = (last.gaps - other.gaps) / span
            return last.place - last.gaps / np.maximum(slope, np.minimum(np.abs(last.gaps / span) / 30, 1.0))
    return last.place - last.gaps
