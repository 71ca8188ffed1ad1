"""The calibrated interval of a model's only parameter, from the law of its estimate; and of its functions."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from ..errors import ModelError
from ..likelihood.chart import chart_of
from ..models.model import Model
from ..numerics.inversion import both_limits
from ..numerics.lanes import Array, Lane
from .ends import interval_end
from .estimates import Estimates
from .maximum import Solution
from .profile import End
from .quantities import Target
from .simulation import Calibrated, Plan, Request, Simulator, estimates_in

_FURTHEST_LOG, _FURTHEST = 30.0, 1e7
"""An end that lies beyond these, in a logarithm or in multiples of the estimates' size, is the limit."""


class _Axis:
    """The parameter's coordinate, made to rise with it."""

    def __init__(self, model: Model) -> None:
        (self.name,), (self._transform,) = model.parameters, chart_of(model).transforms
        self._way, self.extent = (
            1 if self._transform.rising else -1,
            np.array(model.range_of(self.name), float),
        )
        self.linear = self._transform.ends[0] == -np.inf

    def place(self, value: Lane) -> Lane:
        return self._way * self._transform.coordinate(value)

    def value(self, place: Lane) -> Lane:
        return np.clip(self._transform.value(self._way * place), *self.extent)


def parameter_ends(
    plan: Plan, estimates: Estimates, solutions: list[Solution], request: Request
) -> Calibrated:
    axis, estimated = _Axis(plan.task.model), np.ravel(estimates.params)
    anchors = observed = axis.place(estimated)
    if (limited := (np.ravel(estimates.sides) != 0) & ~np.ravel(estimates.edges)).any():
        # An estimate at a limit gives no place to start from, but the other end of its profile does.
        target = Target(plan.fitted, f"`{axis.name}`", None)
        for sign in -1.0, 1.0:
            search = partial(interval_end, target=target, sign=sign, drop=1.0, value=0.0)
            end, status = plan.over_problems(solutions, search, (np.nan, End.FAILED))
            anchors = np.where(limited & (status == End.OK), axis.place(end), anchors)
    ends, statuses = np.full((2, len(observed)), np.nan), np.full((2, len(observed)), End.FAILED)
    lost = 0.0
    for members in plan.sets:
        if len(members := members[np.isfinite(anchors[members])]):
            simulator = plan.simulator(int(members[0]), request)
            edged = request.side == "both" and bool(np.any(estimates.edges))
            places, extent = _limits(
                simulator, axis, observed[members], anchors[members], request.share, edged
            )
            beyond, same = np.isinf(places), places == observed[members]
            values = np.where(beyond, extent[(places > 0).astype(int)], axis.value(places))
            ends[:, members] = values = np.where(same, estimated[members], values)
            kinds = [End.FAILED, End.UNBOUNDED, End.BOUND]
            statuses[:, members] = np.select(
                [np.isnan(values), np.isinf(values), beyond | same], kinds, End.OK
            )
            lost = max(lost, simulator.lost)
    return Calibrated(ends, statuses, lost)


def _limits(
    simulator: Simulator, axis: _Axis, observed: Array, anchors: Array, share: float, edged: bool
) -> tuple[Array, Array]:
    """The places of both ends, infinite beyond the parameter's range; and that range."""

    @cache
    def simulate(place: float) -> Array | None:
        found = simulator.run({axis.name: float(axis.value(place))}, estimates_in)
        return None if found is None else np.sort(axis.place(found[0]))

    def allowed(place: float) -> bool:
        try:
            simulator.truth.at(**{axis.name: axis.value(place)})._values(simulator.design.covariates, "fit")
        except ModelError:
            return False
        return True

    places = np.sort(anchors)
    start, size, reach = float(places[len(places) // 2]), 0.25, _FURTHEST_LOG
    if axis.linear and (first := simulate(start)) is not None:
        size = float(np.abs([*first[[len(first) // 10, -len(first) // 10]], places[0], places[-1]]).max())
        reach = _FURTHEST * size
    limits, extent = np.clip(places[[0, -1]] + [-reach, reach], *axis.place(axis.extent)), axis.extent.copy()
    for side, limit in enumerate(limits):
        if not allowed(limit):
            wall = _wall(allowed, start, limit)
            limits[side], extent[side] = (
                wall + 1e-9 * (start - wall),
                axis.value(wall * (abs(wall) > 1e-12 * size)),
            )
    far = (
        np.clip(places[[0, -1]] + 30 * size * np.array([-1, 1]), *limits) if simulator.truth.latent else None
    )
    return both_limits(simulate, observed, share, start, limits, edged=edged, far=far), extent


def _wall(allowed: Callable[[float], bool], inside: float, outside: float) -> float:
    """Where an expression in the parameter leaves its argument's range."""
    for _ in range(70):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if allowed(middle) else (inside, middle)
    return inside


def carried_to(target: Target, found: Calibrated, model: Model) -> Calibrated:
    """The range of a quantity over the parameter's interval."""
    axis, costly = _Axis(model), bool(model.structure.law.latent) or not model.guided
    low, high = axis.place(found.ends)
    middle = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0.0))
    size = np.where(axis.linear & (middle != 0), np.abs(middle), 1.0)

    def at(shares: Array, expression: object = None) -> Array:
        """From one end at a share of 0 to the other at 1."""
        endless = np.clip(middle + size * np.tan(np.pi * (shares - 0.5)), low, high)
        values = axis.value(np.where(np.isfinite(high - low), low + (high - low) * shares, endless))
        values = np.where(shares == 0, found.ends[0], np.where(shares == 1, found.ends[1], values))
        return np.broadcast_to(target.at(model, [values], expression), values.shape)

    grid, each = np.linspace(0, 1, 9 if costly else 129)[:, None], np.arange(len(low))
    values, ends = at(grid), np.empty(found.ends.shape)
    for side, sign in enumerate((1, -1)):
        shares, heights = np.broadcast_to(grid, values.shape), sign * values
        for _ in range(8):
            best = np.where(np.isnan(heights), np.inf, heights).argmin(axis=0)
            ends[side] = sign * heights[best, each]
            if ((ends[side] == values[0]) | (ends[side] == values[-1]) | np.isnan(ends[side])).all():
                break
            # An extreme within the interval is closed in on.
            left, right = (shares[np.clip(best + k, 0, len(grid) - 1), each] for k in (-1, 1))
            heights = sign * at(shares := left + (right - left) * grid)
    statuses = np.select([values[0] == ends, values[-1] == ends], list(found.statuses), -1)
    ends = np.where((statuses < 0) & (np.abs(ends) < 1e-12 * np.abs(ends[::-1])), 0.0, ends)
    for denominator in target.quantity.denominators:
        signs = at(grid, denominator)
        ends = np.where((signs > 0).any(axis=0) & (signs < 0).any(axis=0), [[-np.inf], [np.inf]], ends)
    failed = (found.statuses == End.FAILED).any(axis=0) | np.isnan(ends)
    statuses = np.select(
        [failed, np.isinf(ends), statuses == End.OK], [End.FAILED, End.UNBOUNDED, End.OK], End.BOUND
    )
    return Calibrated(np.where(failed, np.nan, ends), statuses, found.lost)
