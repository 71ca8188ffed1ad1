"""The profile likelihood of a quantity, or of two parameters."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ConvergenceError, ModelError
from ..estimation.intervals import check_request
from ..estimation.results import Result
from ..models.model import Given
from .access import check_kind, interval_of, is_at_an_edge, lead_of, one_sample
from .canvas import (
    BLUE,
    GREY,
    INK,
    SHADE,
    broken,
    caption,
    check_choice,
    ends_text,
    finish,
    finite,
    logarithmic,
    padded,
    panel,
    percent,
    stroke,
)
from .contours import contour

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TALLER = 1.22
"""Room for the legend above the curve."""


def profile(
    fit: Result,
    of: str | Sequence[str] | None = None,
    *,
    level: float | Sequence[float] | None = None,
    given: Given = None,
    group: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """A quantity's profile log-likelihood with its cut-off, or two parameters' joint confidence regions.

    Parameters
    ----------
    of : str, or a pair of parameters
        May be left out if the model has one or two parameters.
    level : float, or for a pair several
        By default 0.95; for a pair, 0.5 and 0.95.
    given : dict, optional
        The values of the covariates that the quantity depends on.
    group, ax
        As for `fit`.

    Examples
    --------
    >>> import thetahat as th
    >>> ax = th.plot.profile(th.fit("poisson", [3, 5, 4, 4]))
    >>> ax.get_legend_handles_labels()[1]
    ['95% cut-off', '95% interval (2.35, 6.29)']
    """
    check_kind(fit, Result, "profile", "fit")
    fit, title = one_sample(fit, group)
    if fit.method != "ml":
        raise ModelError('A profile needs a fit by maximum likelihood. Fit with method="ml".')
    if of is None and len(fit.model.parameters) == 2:
        of = fit.model.parameters
    if isinstance(of, list | tuple) and len(of) != 1:
        if given is not None:
            raise ModelError("Parameters do not depend on covariates. Leave given= out.")
        levels: list[Any] = [0.5, 0.95] if level is None else np.ravel(level).tolist()
        return _regions(fit, of, levels, title, ax)
    single: Any = of[0] if isinstance(of, list | tuple) else of
    return _curve(fit, single, 0.95 if level is None else level, given, title, ax)


def _curve(fit: Result, of: str | None, level: Any, given: Given, title: str, ax: Axes | None) -> Axes:
    check_request(level, "profile", "both")
    edged = is_at_an_edge(fit)
    curve = fit.profile(of, level=1 - (1 - level) / (500 if edged else 10), given=given)
    x, y = finite(curve.values, curve.loglik - fit.loglik)
    if len(x) < 2 or x[0] == x[-1]:
        raise ModelError(f"The profile of {curve.of} has no curve: it is level, or the value is fixed.")
    interval = interval_of(fit, curve.of, level, "profile", given)
    cut = -(NormalDist().inv_cdf((1 + level) / 2) ** 2) / 2
    if edged and (ends := [e for e, word in zip(interval, interval.status, strict=True) if word == "ok"]):
        # At an end of the support the cut-off is not a chi-square's.
        cut = float(np.interp(ends, x, y).min())
    ax = panel(ax)
    if x[0] > 0 and x[-1] > 100 * x[0]:
        logarithmic(ax, "x", *np.exp(padded(np.log(x))))
    else:
        ax.set_xlim(padded(x))
    # The profile leaps the valley before another maximum.
    ax.plot(*(broken(x, y) if lead_of(fit) < -y.min() else (x, y)), color=BLUE)
    ax.axhline(cut, color=GREY, linestyle="--", linewidth=1, label=f"{percent(level)} cut-off")
    if not np.isnan(tuple(interval)).any():
        label = f"{percent(level)} interval {ends_text(*interval)}"
        low, high = np.clip(tuple(interval), *ax.get_xlim())
        ax.axvspan(low, high, ymax=1 / _TALLER, color=BLUE, label=label, **SHADE)
    ax.plot([curve.estimate], [0.0], "o", color=INK, markersize=4)
    bottom = min(y.min(), 1.5 * cut)
    ax.set_ylim(bottom, (1 - _TALLER) * bottom)
    ax.set_yticks([tick for tick in ax.get_yticks() if bottom <= tick <= 0])
    name = "Profile log-likelihood" if len(fit.model.parameters) > 1 else "Log-likelihood"
    return finish(ax, curve.of.replace("`", ""), f"{name} less its maximum", caption(title, given=given))


def _regions(fit: Result, pair: Sequence[str], levels: list[Any], title: str, ax: Axes | None) -> Axes:
    names = [str(name).strip("`") for name in pair]
    if len(names) != 2 or names[0] == names[1]:
        raise ModelError("A profile is of one quantity, or of two different parameters.")
    for name in names:
        check_choice("free parameter", name, fit.model.parameters)
    for level in levels:
        check_request(level, "profile", "both")
    if is_at_an_edge(fit):
        raise ModelError(
            "An end of the support is fitted, so the chi-square law of a joint region does not hold. "
            "Draw one quantity at a time."
        )
    # Half a chi-square with two degrees of freedom is exponential.
    lines = {level: contour(fit, names[0], names[1], -np.log1p(-level)) for level in sorted(levels)[::-1]}
    if not any(len(finite(*line)[0]) for line in lines.values()):
        raise ConvergenceError("No contour was found: the data barely limit these two. Try a lower level.")
    ax = panel(ax)
    for number, (level, line) in enumerate(lines.items()):
        label = f"{percent(level)} region" + ", open" * (not np.isfinite(line).all())
        label += ", spanning several maxima" * bool(lead_of(fit) < -np.log1p(-level))
        ax.plot(*line, label=label, **stroke(number))
    ax.plot(*([fit.params[name]] for name in names), "o", color=INK, markersize=4, label="Estimate")
    low, high = ax.get_ylim()
    ax.set_ylim(low, low + _TALLER * (high - low))
    return finish(ax, names[0], names[1], title)
