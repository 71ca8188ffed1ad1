"""A corner plot: each quantity's posterior, and each pair's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..bayes.results import Posterior
from ..errors import ModelError
from ..estimation.quantities import Target
from ..estimation.results import as_quantity
from ..models.model import Given
from ..numerics.lanes import Array
from .access import check_kind, one_sample
from .canvas import BLUE, caption, fenced, finish, finite, literal, panels, percent
from .marginals import draw_marginal, outline_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DRAWS, _CELLS, _BLUR = 100_000, 120, 3.5
_OPACITIES = 0.2, 0.55


def corner(
    post: Posterior,
    of: Sequence[str] | None = None,
    *,
    level: float = 0.95,
    given: Given = None,
    group: Any = None,
    ax: Any = None,
) -> Any:
    """Marginal densities on the diagonal, and below it the densest regions of each pair.

    The regions come from 100,000 draws with a fixed seed, and hold the probabilities 0.5 and ``level``.

    Parameters
    ----------
    of : list of str, optional
        Any quantities; by default the parameters.
    level, given, group
        As for `posterior`.
    ax : square array of Axes, optional

    Returns
    -------
    A square array of Axes. Those above the diagonal are blank.

    Examples
    --------
    >>> import thetahat as th
    >>> post = th.posterior("normal", [1.8, -0.5, 2.9, 0.6, 3.5], prior="1/sd")
    >>> th.plot.corner(post).shape
    (2, 2)
    """
    check_kind(post, Posterior, "corner", "posterior")
    post, title = one_sample(post, group)
    model = post.model
    names = [*map(as_quantity, model.parameters)] if of is None else [of] if isinstance(of, str) else [*of]
    if not names or len(set(names)) < len(names):
        raise ModelError("A corner plot needs some quantities, each named once.")
    outlines = [outline_of(post.marginal(name, given=given), level) for name in names]
    parameters, size = list(post.sample(_DRAWS, rng=0).values()), len(names)
    with np.errstate(all="ignore"):
        draws = [Target(model, name, given).at(model, parameters) for name in names]
    side, shares = max(1.9 * size, 5.0), sorted({0.5, level}, reverse=True)
    axes = panels(ax, (size, size), (side, side))
    for (row, column), each in np.ndenumerate(axes):
        if column > row:
            each.set_axis_off()
            continue
        if column == row:
            draw_marginal(each, outlines[row], outlines[row].span)
            each.set_yticks([])
            each.spines["left"].set_visible(False)
        else:
            x, y = finite(draws[column], draws[row])
            _regions(each, x, y, shares)
            each.set(xlim=outlines[column].span, ylim=outlines[row].span)
            each.locator_params(axis="y", nbins=4)
        each.locator_params(axis="x", nbins=4 if size < 3 else 3)
        last, first = row == size - 1, column == 0 < row
        each.tick_params(labelbottom=last, labelleft=first)
        each.xaxis.offsetText.set_visible(last)
        each.yaxis.offsetText.set_visible(first)
        finish(each, names[column].replace("`", "") * last, names[row].replace("`", "") * first, legend=None)
    if size > 1:
        _key(axes[0, -1], shares, caption(title, given=given))
    return axes


def _regions(ax: Axes, x: Array, y: Array, shares: list[float]) -> None:
    from scipy.ndimage import gaussian_filter, map_coordinates

    # Sheared, so that a narrow ridge is smoothed along itself.
    slope = _ridge(x, y)
    points = np.array([x, y - slope * x])
    tail = min(0.0005, (1 - shares[0]) / 20)
    spans = [fenced(*np.quantile(row, [tail, 40 * tail, 1 - 40 * tail, 1 - tail])) for row in points]
    if spans[1][1] - spans[1][0] <= 1e-9 * np.ptp(y):
        ends = np.array(spans[0])
        ax.plot(ends, spans[1][0] + slope * ends, color=BLUE)
        return
    counts, *edges = np.histogram2d(points[0], points[1], _CELLS, spans)
    density = gaussian_filter(counts, _BLUR, mode="reflect")
    places = [(row - e[0]) / (e[1] - e[0]) - 0.5 for row, e in zip(points, edges, strict=True)]
    inside = np.all([(place >= -0.5) & (place <= _CELLS - 0.5) for place in places], axis=0)
    heights = map_coordinates(density, places, order=1, mode="nearest") * inside
    across, up = np.meshgrid(*(np.r_[e[0], (e[1:] + e[:-1]) / 2, e[-1]] for e in edges), indexing="ij")
    surface = across, up + slope * across, np.pad(density, 1, "edge")
    for share, opacity in zip(shares, _OPACITIES, strict=False):
        least = max(np.quantile(heights, 1 - share), 1e-9)
        ax.contourf(*surface, levels=[least, 2 * density.max()], colors=[BLUE], alpha=opacity)


def _ridge(x: Array, y: Array) -> float:
    """The slope of y on x among the central draws, if they are strongly correlated; or 0."""
    central = np.all([(v >= np.quantile(v, 0.02)) & (v <= np.quantile(v, 0.98)) for v in (x, y)], axis=0)
    (xx, xy), (_, yy) = np.cov(x[central], y[central])
    return float(xy / xx) if abs(xy) > 0.7 * np.sqrt(xx) * np.sqrt(yy) else 0.0


def _key(ax: Axes, shares: list[float], title: str) -> None:
    from matplotlib.patches import Patch

    patches = [
        Patch(facecolor=BLUE, alpha=opacity, label=f"{percent(share)} HPD")
        for share, opacity in zip(shares, _OPACITIES, strict=False)
    ]
    ax.legend(handles=patches, title=literal(title), loc="center", fontsize="small", frameon=False)
