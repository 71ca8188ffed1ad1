"""A fit on probability paper."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ModelError
from ..estimation.results import Result
from ..models.model import Given
from .access import check_kind, one_sample
from .bands import curve_of, draw_curve
from .canvas import PALE, caption, check_choice, finish, logarithmic, padded, panel, whole_ticks
from .scales import PAPERS, paper_for
from .views import population_view

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def probability(
    fit: Result,
    *,
    paper: str | None = None,
    level: float | None = 0.95,
    method: str | None = None,
    given: Given = None,
    group: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The data and the fitted cdf on probability paper, with a pointwise confidence band.

    The vertical axis is in probabilities from 0 to 1, so more points can be added as they are.

    Parameters
    ----------
    paper : str, optional
        "normal", "lognormal", "weibull", "gumbel", "gumbelmin", "logistic", "loglogistic", "exponential",
        "pareto", "laplace", "cauchy" or "uniform". By default the one that suits the family.
    level : float or None
        Of the band; None for no band.
    method : str, optional
        As for `Fit.interval`. By default the profile likelihood, or the bootstrap for other estimators.
    given : dict, optional
        The values of the covariates, to which the data are carried.
    group, ax
        As for `fit`.

    Examples
    --------
    >>> import thetahat as th
    >>> th.plot.probability(th.fit("weibull", [61, 84, 97, 120, 133, 150])).get_ylabel()
    'Probability (Weibull paper)'
    """
    check_kind(fit, Result, "probability", "fit")
    if paper is not None:
        check_choice("paper", paper := str(paper).casefold().replace("_", ""), PAPERS)
    fit, title = one_sample(fit, group)
    view = population_view(fit, given, "probability")
    (x, p), law = view.population_points(), view.law
    least, most = min(0.01, p.min(initial=1) / 2), max(0.99, (1 + p.max(initial=0)) / 2)
    positive = bool(view.at("quantile", least) > 0 and (x > 0).all())
    bottom, top = view.at("quantile", [0.0, 1.0])
    # The zeros of a zero-inflated law lie off logarithmic paper, and only lift the other points.
    positive |= law.atom and bottom == 0
    half_line = bottom >= 0 and top == np.inf and not law.discrete
    ruled = PAPERS[paper] if paper else paper_for(law, positive=positive, half_line=half_line)
    if ruled.logarithmic and not positive:
        raise ModelError(
            f"{ruled.name.capitalize()} paper is for values above 0, but these data or their fit reach "
            "lower. Leave paper= out."
        )
    if law.atom and ruled.logarithmic:
        zeros = float(view.at("cdf", 0.0))
        least, most = zeros + (1 - zeros) * min(0.01, 0.5 / view.n), max(most, 1 - (1 - zeros) / 100)
    start, stop = ruled.height([least, most]).tolist()
    curve = curve_of(
        fit, view, lambda count: 1 - ruled.probability(np.linspace(start, stop, count)), level, method
    )
    shown, ax = curve.reach(x), panel(ax)
    if ruled.logarithmic:
        own = np.r_[x[x > 0], curve.values]
        floor = own.min() * max(own.min() / own.max(), 0.1)
        low, high = np.exp(padded(np.log(np.maximum(shown[shown > 0], floor)), share=0.02))
        logarithmic(ax, "x", low, high)
    else:
        low, high = ax.set_xlim(padded(shown, share=0.02))
        if law.discrete:
            whole_ticks(ax, "x")
    if law.discrete or law.atom:
        ends = padded(ruled.height(np.r_[p, 1 - curve.above, most]), share=0.06)
        least, most = ruled.probability(ends)
    ruled.rule(ax, least, most)
    draw_curve(ax, view, curve, lambda above: 1 - above, (low, high), upright=False)
    ax.grid(color=PALE, linewidth=0.5)
    ax.set_axisbelow(True)
    vertical = f"Probability ({ruled.name} paper)"
    return finish(ax, view.label, vertical, caption(title, given=view.given))
