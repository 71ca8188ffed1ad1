"""Return levels against return periods."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ModelError, quoted
from ..estimation.results import Result
from ..models.model import Given
from ..numerics.lanes import Array
from .access import check_kind, one_sample
from .bands import curve_of, draw_curve
from .canvas import PALE, caption, finish, logarithmic, padded, panel, whole_ticks
from .views import population_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHORTEST = 1.01
"""In observations. At 1 the level is the lower end of the support."""


def return_levels(
    fit: Result,
    *,
    per_year: float | None = None,
    longest: float | None = None,
    level: float | None = 0.95,
    method: str | None = None,
    given: Given = None,
    group: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The level that is exceeded once in each period on average, with a pointwise confidence band.

    Parameters
    ----------
    per_year : float, optional
        How many values a year brings: 1 for annual maxima, or the mean number of excesses of a threshold.
        It is taken as known. Without it, periods are counted in observations.
    longest : float, optional
        The longest period. By default the power of ten that is at least five times the record's length.
    level, method, given, group, ax
        As for `probability`.

    Examples
    --------
    >>> import thetahat as th
    >>> fit = th.fit("gumbel", [3.9, 4.4, 3.7, 4.1, 5.0, 3.8, 4.2])
    >>> th.plot.return_levels(fit, per_year=1).get_xlabel()
    'Return period (years)'
    """
    check_kind(fit, Result, "return_levels", "fit")
    for name, value in ("per_year", per_year), ("longest", longest):
        if value is not None and not (isinstance(value, Real) and 0 < value < np.inf):
            raise ModelError(f"{name}= is a number above 0, but it is {quoted(value)}.")
    fit, title = one_sample(fit, group)
    view, rate = population_view(fit, given, "return_levels"), float(per_year or 1)
    x, p = view.population_points()
    record = max(view.n, 0.5 / (1 - p.max(initial=0.0))) / rate
    longest = float(longest or 10 ** np.ceil(np.log10(5 * record)))
    if not _SHORTEST < longest * rate <= 1e12:
        raise ModelError(f"longest= must span from 2 to 1e12 values, but it spans {longest * rate:g}.")

    def spread(count: int) -> Array:
        """Even on Gumbel's scale, so closer where the curve bends."""
        ends = -np.log1p(-1 / np.array([_SHORTEST, longest * rate]))
        return np.asarray(-np.expm1(-np.geomspace(ends[0], ends[1], count)))

    curve = curve_of(fit, view, spread, level, method)
    ax = panel(ax)
    shown = curve.reach(x[(1 - p) * rate * longest >= 1])
    usual = view.at("quantile", 0.5)
    if 0 < usual < 1000 * shown.min() and shown.max() > 100 * usual:
        logarithmic(ax, "y", *np.exp(padded(np.log(shown))))
    else:
        ax.set_ylim(padded(shown))
    logarithmic(ax, "x", 0.93 / rate, longest)
    draw_curve(ax, view, curve, lambda above: 1 / (rate * above), ax.get_ylim(), upright=True)
    if view.law.discrete:
        whole_ticks(ax, "y")
    ax.grid(color=PALE, linewidth=0.5)
    ax.set_axisbelow(True)
    across = f"Return period ({'observations' if per_year is None else 'years'})"
    vertical = "Return level" if view.label == "Value" else f"Return level of {view.label}"
    return finish(ax, across, vertical, caption(title, given=view.given))
