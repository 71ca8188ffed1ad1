"""The four ways of drawing laws against a sample. The first view supplies the data where they are shared."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..numerics.lanes import Array
from .canvas import (
    DOTS,
    GREY,
    INK,
    PALE,
    fenced,
    finish,
    finite,
    literal,
    padded,
    stroke,
    thinned,
    whole_ticks,
)
from .histogram import histogram, mass_at_zero
from .views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS, _MOST_MARKED = 400, 70
_MARKERS = "os^Dv"


def _name(view: View) -> str:
    return literal(view.name + ", truncated" * (view.share is not None and view.share[1] < 1))


def _grid(view: View, low: float, high: float) -> Array:
    """Even steps, and more wherever the law's probability is."""
    x = np.r_[np.linspace(low, high, _POINTS), view.at("quantile", np.linspace(0, 1, 101))]
    x = np.unique(np.round(x) if view.law.discrete else x)
    return np.asarray(x[(x >= low) & (x <= high)])


def density(ax: Axes, views: Sequence[View], bins: int | None = None) -> Axes:
    data, tops = views[0], [0.0]
    discrete, atom = data.law.discrete, data.law.atom

    def zeros(share: float) -> str:
        return f" ({share:.1%} at 0)" * atom

    if (bars := histogram(data, bins)) is None:
        span = padded(*data.steps[:2], data.at("quantile", [0.01, 0.99]))
    else:
        share = "<0.1%" if bars.beyond < 0.001 else ">99.9%" if bars.beyond > 0.999 else f"{bars.beyond:.1%}"
        outside = f", {share} beyond the bars" * (bars.beyond > 1e-9)
        label, widths = data.source + zeros(mass_at_zero(data)) + outside, np.diff(bars.edges)
        ax.bar(bars.edges[:-1], bars.heights, widths, align="edge", color=PALE, ec="w", lw=0.5, label=label)
        span, tops = padded(bars.edges), [bars.heights.max()]
    for number, view in enumerate(views):
        x = _grid(view, *span)
        x = x[view.at("pdf", x) > 0] if discrete else x
        y = np.where(atom & (x == 0), np.nan, view.at("pdf", x))
        marks = {"marker": _MARKERS[number % 5], "markersize": 3.5, "linewidth": 0.8}
        style: dict[str, Any] = stroke(number) | (marks if discrete and len(x) <= _MOST_MARKED else {})
        ax.plot(x, y, label=_name(view) + zeros(float(view.at("pdf", 0.0)) if atom else 0), **style)
        # A density that is infinite at an end must not flatten the rest.
        tops.append(min(y[np.isfinite(y)].max(initial=0.0), 1.6 * tops[0] or np.inf))
    ax.set(xlim=span, ylim=(0, 1.25 * max(tops) or 1))
    if discrete:
        whole_ticks(ax, "x")
    return finish(ax, data.label, "Probability" if discrete else "Density")


def _reach(view: View) -> tuple[float, float]:
    """The range of the data's steps, less any very long tail."""
    ends = np.c_[view.steps.low, view.steps.high].ravel()
    ends, p = finite(ends, np.c_[view.steps.before, view.steps.after].ravel())
    if not len(ends):
        return padded(view.at("quantile", [0.01, 0.99]))
    low, high = np.interp([0.02, 0.98], (p - p[0]) / (np.ptp(p) or 1.0), ends)
    return padded(fenced(ends[0], low, high, ends[-1]))


def cdf(ax: Axes, views: Sequence[View]) -> Axes:
    data = views[0]
    span, kept = _reach(data), thinned(len(data.steps.mass))
    low, high = (np.clip(ends[kept], *span) for ends in data.steps[:2])
    before, after, ranged = data.steps.before[kept], data.steps.after[kept], low < high
    # Across a range the cdf is only known to lie within a box.
    x, y = np.c_[low, low, high].ravel(), np.c_[before, np.where(ranged, np.nan, after), after].ravel()
    y = np.r_[np.nan if data.steps.low[0] < span[0] else 0, y, np.nan if data.steps.high[-1] > span[1] else 1]
    ax.plot(np.r_[span[0], x, span[1]], y, color=INK, linewidth=1, label=data.source)
    if (boxed := ranged & np.isfinite(data.steps.high - data.steps.low)[kept]).any():
        ax.bar(low[boxed], (after - before)[boxed], (high - low)[boxed], before[boxed], align="edge", fc=PALE)
    for number, view in enumerate(views):
        x = _grid(view, np.floor(span[0]) if view.law.discrete else span[0], span[1])
        x = np.union1d(x, [span[1], *[-1e-300, 0.0] * view.law.atom])
        drawstyle = "steps-post" if view.law.discrete else "default"
        ax.plot(x, view.at("cdf", x), label=_name(view), drawstyle=drawstyle, **stroke(number))
    # Under heavy censoring the cdf stays low.
    known = after[np.isfinite(data.steps.high[kept])].max(initial=0.0)
    top = min(1.0, 1.3 * max(known, *(float(view.at("cdf", span[1])) for view in views))) or 1.0
    ax.set(xlim=span, ylim=(-0.02 * top, 1.02 * top))
    if data.law.discrete:
        whole_ticks(ax, "x")
    return finish(ax, data.label, "Cumulative probability")


def _against_the_diagonal(ax: Axes, views: Sequence[View], pairs: list[list[Array]]) -> None:
    for number, (view, pair) in enumerate(zip(views, pairs, strict=True)):
        style: dict[str, Any] = DOTS | {"color": stroke(number)["color"], "marker": _MARKERS[number % 5]}
        ax.plot(*pair, label=_name(view), **style)
    every = np.concatenate([column for pair in pairs for column in pair])
    span = padded(every if len(every) else [0, 1])
    ax.plot(span, span, color=GREY, linewidth=0.8, zorder=1)
    ax.set(xlim=span, ylim=span)


def qq(ax: Axes, views: Sequence[View]) -> Axes:
    pairs = []
    for view in views:
        x, p = view.points(middle=True)
        pairs.append(finite(view.at("quantile", p[p < 1]), x[p < 1]))
    _against_the_diagonal(ax, views, pairs)
    if views[0].law.discrete:
        whole_ticks(ax, "x")
        whole_ticks(ax, "y")
    across = "Normal quantile" if views[0].residual else "Fitted quantile"
    return finish(ax, across, views[0].label, legend="upper left" if len(views) > 1 else None)


def pp(ax: Axes, views: Sequence[View]) -> Axes:
    points = [view.points(middle=False) for view in views]
    _against_the_diagonal(ax, views, [[v.at("cdf", x), p] for v, (x, p) in zip(views, points, strict=True)])
    legend = "upper left" if len(views) > 1 else None
    return finish(ax, "Fitted probability", "Empirical probability", legend=legend)


KINDS: dict[str, Callable[..., Axes]] = {"density": density, "cdf": cdf, "qq": qq, "pp": pp}


def draw(ax: Axes, kind: str, views: Sequence[View], bins: int | None, title: str) -> Axes:
    KINDS[kind](ax, views, *[bins] * (kind == "density"))
    if title:
        ax.set_title(literal(title), fontsize="medium")
    return ax
