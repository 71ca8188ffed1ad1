"""Compared models over their data."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ModelError, quoted
from ..estimation.comparison import CRITERIA, Comparison
from .access import check_kind, group_place, one_sample
from .canvas import check_choice, panel
from .histogram import check_bins
from .panels import KINDS, draw
from .views import Unconnected, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def compare(
    comparison: Comparison,
    *,
    kind: str | None = None,
    top: int = 5,
    bins: int | None = None,
    group: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The best models over the data, each labelled with how far its criterion is from the best.

    Parameters
    ----------
    kind : {"density", "cdf", "qq", "pp"}, optional
        By default "density"; "cdf" for censored data; and "pp" of residuals where the models share no
        scale, as with covariates.
    top : int
        How many models at most.
    bins, group, ax
        As for `fit`.

    Examples
    --------
    >>> import thetahat as th
    >>> ranked = th.compare(["gamma", "normal"], [1.2, 0.7, 3.1, 2.2, 1.6, 5.9])
    >>> th.plot.compare(ranked).lines[0].get_label()
    'gamma (ΔAIC 0.0)'
    """
    check_kind(comparison, Comparison, "compare", "compare")
    check_bins(bins)
    if kind is not None:
        check_choice("kind", kind, KINDS)
    if not (isinstance(top, int | np.integer) and top >= 1):
        raise ModelError(f"top= is a whole number, 1 or more, but it is {quoted(top)}.")
    place, title = group_place(next(iter(comparison.fits.values())), group)
    delta = {name: float(np.ravel(comparison.delta[name])[place or 0]) for name in comparison.fits}
    names = sorted((name for name in delta if not np.isnan(delta[name])), key=delta.__getitem__)[:top]
    if not names:
        raise ModelError(
            f"No model has a fit in the group {quoted(group)}. The comparison's reasons say why."
        )
    fits = [one_sample(comparison.fits[name], group)[0] for name in names]
    # Each law of angles cuts the circle in its own place.
    circular = [fit.model.circular for fit in fits]
    apart = any(fit.model.covariates for fit in fits) or (any(circular) and not all(circular))
    try:
        views = [view_of(fit, residuals=apart) for fit in fits]
    except Unconnected:
        apart, views = True, [view_of(fit, residuals=True) for fit in fits]
    censored = (views[0].steps.low < views[0].steps.high).any()
    kind = kind or ("pp" if apart else "cdf" if censored else "density")
    if (apart and kind in ("density", "cdf")) or (sum(circular) > 1 and kind == "cdf"):
        raise ModelError(
            f"These models have no common {kind} to draw, because of covariates, angles or limits of "
            'truncation that overlap too little. Use kind="pp" or "qq".'
        )
    criterion = CRITERIA[comparison.criterion]
    named = [
        replace(view, name=f"{name} (Δ{criterion} {delta[name]:.1f})", share=None)
        for name, view in zip(names, views, strict=True)
    ]
    return draw(panel(ax), kind, named, bins, title)
