"""A fitted distribution's curve of values against probabilities, with a pointwise confidence band."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..estimation.results import Result
from ..numerics.lanes import Array
from .access import interval_of
from .canvas import BLUE, DOTS, INK, SHADE, literal, percent
from .views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NODES = 33


class Band(NamedTuple):
    """Probabilities are those of exceeding a value. At each node, one of the two has a range."""

    nodes: Array
    low: Array
    high: Array
    of_values: bool
    """Whether the nodes are probabilities, and the ranges those of their values."""
    label: str


class Curve(NamedTuple):
    values: Array
    above: Array
    band: Band | None

    def reach(self, points: Array) -> Array:
        """The values that the picture must show. A band that runs far off is cut."""
        shown = np.r_[points, self.values]
        if self.band is None or not self.band.of_values:
            return np.asarray(shown)
        ends, width = np.r_[self.band.low, self.band.high], np.ptp(shown)
        return np.asarray(np.r_[shown, ends[~np.isnan(ends)].clip(shown.min() - width, shown.max() + width)])


def curve_of(
    fit: Result, view: View, spread: Callable[[int], Array], level: float | None, method: str | None
) -> Curve:
    """``spread`` gives so many probabilities of exceeding, evenly across the picture."""
    law, above, nodes = view.law, spread(8 * _NODES - 7), spread(_NODES)
    values, lumpy = view.at("isf", above), law.discrete or law.atom
    if lumpy:
        # A quantile that sticks at a value has no interval, but the probability beyond a value has.
        values = np.unique(values)
        values = values[view.at("sf", values) > 0]
        above = view.at("sf", values)
        nodes = values[np.unique(np.linspace(0, len(values) - 1, min(_NODES, len(values))).astype(int))]
    if level is None or not len(nodes):
        return Curve(values, above, None)
    method = method or ("profile" if fit.method == "ml" else None)
    function = "sf" if lumpy else "isf"
    found = [interval_of(fit, f"{function}({node!r})", level, method, view.given) for node in nodes.tolist()]
    low, high = np.array([tuple(interval) for interval in found]).T
    label = f"{percent(level)} {found[0].method.replace('wald', 'Wald')} band"
    return Curve(values, above, Band(nodes, low, high, not lumpy, label))


def draw_curve(
    ax: Axes,
    view: View,
    curve: Curve,
    place: Callable[[Array], Array],
    limits: tuple[float, float],
    *,
    upright: bool,
) -> None:
    """``place`` puts a probability of exceeding on its axis. Values run up if ``upright``, else across."""

    def ordered(values: Array, above: Array) -> tuple[Array, Array]:
        return (place(above), values) if upright else (values, place(above))

    x, p = view.population_points()
    ax.plot(*ordered(x, 1 - p), color=INK, label=view.source, zorder=3, **DOTS)
    few = view.law.discrete and len(curve.values) <= _NODES
    marks: dict[str, Any] = {"marker": "s", "markersize": 3, "linewidth": 1} if few else {}
    ax.plot(*ordered(curve.values, curve.above), color=BLUE, label=literal(view.name), **marks)
    if (band := curve.band) is None:
        return
    if band.of_values:
        # Cut well past the frame, so that the edge leaves it at its true slope.
        nodes, low = place(band.nodes), band.low.clip(*limits)
        high = band.high.clip(limits[0], 3 * limits[1] - 2 * limits[0])
    else:
        nodes, low, high = band.nodes, *(place(end.clip(1e-15, 1 - 1e-15)) for end in (band.low, band.high))
    fill = ax.fill_between if upright == band.of_values else ax.fill_betweenx
    fill(nodes, low, high, color=BLUE, label=band.label, **SHADE)
