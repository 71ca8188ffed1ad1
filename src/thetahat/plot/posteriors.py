"""A quantity's prior, likelihood and posterior."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..bayes.results import Posterior
from ..errors import Error
from ..estimation.quantities import Target
from ..estimation.results import as_quantity
from ..models.model import Given
from ..numerics.lanes import Array
from .access import check_kind, lead_of, loglik_near, one_sample, prior_of, refitted, values_at
from .canvas import GREY, RED, broken, caption, finish, finite, panel
from .marginals import draw_marginal, grid_of, outline_of
from .pairs import corner
from .priors import prior_curve

_ROOTS = np.linspace(-4, 4, 81)


def posterior(
    post: Posterior,
    of: str | Sequence[str] | None = None,
    *,
    level: float = 0.95,
    given: Given = None,
    group: Any = None,
    ax: Any = None,
) -> Any:
    """A quantity's posterior density with its HPD set shaded, over its prior and its likelihood.

    The likelihood is scaled to the posterior's height. With several parameters it is the profile, which is
    left out if it has no maximum. So is a prior that gives the quantity no density of its own.

    Parameters
    ----------
    of : str or list of str, optional
        Several quantities give a `corner` plot, as does leaving it out with several parameters.
    level : float
        Of the HPD set.
    given : dict, optional
        The values of the covariates that the quantity depends on.
    group, ax
        As for `fit`.

    Returns
    -------
    Axes, or for a corner plot a square array of them.

    Examples
    --------
    >>> import thetahat as th
    >>> post = th.posterior("poisson", [3, 5, 4], prior=th.Gamma(shape=2, rate=1))
    >>> [line.get_label() for line in th.plot.posterior(post).lines]
    ['Prior', 'Likelihood (scaled)', 'Posterior']
    """
    check_kind(post, Posterior, "posterior", "posterior")
    several = len(post.model.parameters) > 1
    if (of is None and several) or (isinstance(of, list | tuple) and len(of) != 1):
        return corner(post, of, level=level, given=given, group=group, ax=ax)
    post, title = one_sample(post, group)
    single: Any = of[0] if isinstance(of, list | tuple) else of
    outline = outline_of(post.marginal(single, given=given), level)
    target, (low, high) = Target(post.model, outline.marginal.of, given), outline.span
    # Room for a prior and a likelihood that disagree, but not for all of one that says little.
    widest, prior = grid_of(outline, (2.5 * low - 1.5 * high, 2.5 * high - 1.5 * low)), prior_of(post)
    values, heights = _likelihood(post, target, widest)
    bulk, top = np.r_[low, high, values[heights > 0.02].clip(widest[0], widest[-1])], outline.peak
    with np.errstate(all="ignore"):
        curve = prior and prior_curve(prior, target, widest)
        if curve and curve[2]:
            bulk = np.r_[bulk, curve[0][curve[1] > 0.08 * outline.peak]]
        span = bulk.min(), bulk.max()
        curve = prior and prior_curve(prior, target, grid_of(outline, span))
    ax = panel(ax)
    if curve:
        x, y = finite(*curve[:2])
        y = y if curve[2] else y * outline.peak / 4 / np.interp(outline.marginal.median(), x, y)
        ax.plot(x, y, color=GREY, linestyle=":", label="Prior" if curve[2] else "Prior (scaled)")
        top = np.clip(y.max(initial=0.0), top, 1.3 * top)
    if len(values) > 1:
        label = "Profile likelihood (scaled)" if several else "Likelihood (scaled)"
        ax.plot(values, heights * outline.peak, color=RED, linestyle="--", label=label)
    draw_marginal(ax, outline, span)
    ax.set_ylim(0, 1.4 * top)
    return finish(ax, target.text.replace("`", ""), "Density", caption(title, given=given))


def _likelihood(post: Posterior, target: Target, grid: Array) -> list[Array]:
    """Values of the quantity, and the profile likelihood there as a share of its maximum."""
    model = post.model
    if model.parameters == (name := target.text.strip().strip("`"),):
        low, high = model.range_of(name)
        grid, loglik = loglik_near(post, grid[(grid > low) & (grid < high)])
        return finite(grid, np.exp(loglik - np.nanmax(loglik)))
    start = {name: post.marginal(as_quantity(name)).median() for name in model.periodic}
    try:
        fit = refitted(post, model, start or None)
        x, y = finite(values_at(fit, target.text, _ROOTS, target.given), np.exp(-(_ROOTS**2) / 2))
    except Error:
        return [np.empty(0), np.empty(0)]
    # The profile leaps the valley before another maximum.
    return broken(x, y) if lead_of(fit) < _ROOTS[-1] ** 2 / 2 else [x, y]
