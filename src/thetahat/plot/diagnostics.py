"""A fit against its data."""

from typing import Any

import numpy as np

from ..estimation.results import Result
from ..models.model import Given
from .access import check_kind, one_sample
from .canvas import caption, check_choice, panel, panels
from .histogram import check_bins
from .panels import KINDS, draw
from .views import Unconnected, view_of

_TITLES = {"density": "Density", "cdf": "Distribution function", "qq": "Q-Q", "pp": "P-P"}


def fit(
    fit: Result,
    *,
    kind: str | None = None,
    given: Given = None,
    residuals: bool = False,
    bins: int | None = None,
    group: Any = None,
    ax: Any = None,
) -> Any:
    """The fitted density over a histogram, the cdf, and Q-Q and P-P plots.

    Censored and truncated data are drawn by their nonparametric maximum-likelihood distribution.

    Parameters
    ----------
    kind : {"density", "cdf", "qq", "pp"}, optional
        One panel alone. With one Axes the default is "density".
    given : dict, optional
        Values of the covariates, to which the data are carried. Without it, their residuals are drawn.
    residuals : bool
        Draw quantile residuals even with no covariates.
    bins : int, optional
        About how many bars.
    group : optional
        Which of ``fit.groups``.
    ax : Axes, or four of them, optional

    Returns
    -------
    Axes, or a 2 by 2 array of them.

    Examples
    --------
    >>> import thetahat as th
    >>> th.plot.fit(th.fit("gamma", [1.2, 0.7, 3.1, 2.2, 1.6])).shape
    (2, 2)
    """
    check_kind(fit, Result, "fit", "fit")
    check_bins(bins)
    if kind is not None:
        check_choice("kind", kind, KINDS)
    fit, title = one_sample(fit, group)
    try:
        view = view_of(fit, given, residuals=residuals)
    except Unconnected:
        view = view_of(fit, residuals=True)
    title = caption(title, given=view.given)
    if kind is not None or (ax is not None and np.size(ax) == 1):
        return draw(panel(ax), kind or "density", [view], bins, title)
    axes = panels(ax, (2, 2), (8.4, 6.4))
    for each, name in zip(axes.flat, KINDS, strict=True):
        draw(each, name, [view], bins, f"{_TITLES[name]}: {title}" if title else _TITLES[name])
    return axes
