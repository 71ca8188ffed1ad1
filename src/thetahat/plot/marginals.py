"""One quantity's posterior density, with its shortest credible set."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..bayes.marginal import Marginal
from ..numerics.lanes import Array
from .canvas import BLUE, SHADE, ends_text, fenced, finite, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Outline(NamedTuple):
    marginal: Marginal
    level: float
    pieces: list[tuple[float, float]]
    span: tuple[float, float]
    """The range that is worth showing."""
    peak: float
    """The highest density, but for a pole."""


def outline_of(marginal: Marginal, level: float) -> Outline:
    pieces = marginal.hpd(level)
    low, high = fenced(*marginal.quantile([0.0005, 0.05, 0.95, 0.9995]))
    heights = marginal.pdf(np.r_[marginal.quantile(np.linspace(0.02, 0.98, 97)), low, high])
    # A density that is infinite at an end must not flatten the rest.
    peak = min(np.nanmax(heights[:-2]), 6 * np.nanmedian(heights[:-2]))
    return Outline(marginal, level, pieces, (min(low, pieces[0][0]), max(high, pieces[-1][1])), float(peak))


def grid_of(outline: Outline, span: tuple[float, float]) -> Array:
    """Even steps, and more wherever the probability is."""
    dense = outline.marginal.quantile(np.linspace(0.01, 0.99, 50))
    even = np.linspace(*span, 200), np.linspace(*outline.span, 200)
    return np.unique(np.concatenate([*even, dense, np.ravel(outline.pieces)]))


def draw_marginal(ax: Axes, outline: Outline, span: tuple[float, float]) -> None:
    x = grid_of(outline, span)
    x, y = finite(x, outline.marginal.pdf(x))
    ax.plot(x, y, color=BLUE, label="Posterior", zorder=3)
    ends = " and ".join(ends_text(*piece) for piece in outline.pieces) if len(outline.pieces) < 3 else ""
    inside = np.any([(x >= low) & (x <= high) for low, high in outline.pieces], axis=0)
    label = f"{percent(outline.level)} HPD {ends}".strip()
    ax.fill_between(x, y, where=inside.tolist(), color=BLUE, label=label, **SHADE)
    ax.set(xlim=span, ylim=(0, 1.1 * outline.peak))
