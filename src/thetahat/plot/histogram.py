"""A histogram whose bars are the rises of a nonparametric cdf, so that it holds under censoring too."""

from typing import NamedTuple

import numpy as np

from ..errors import ModelError, quoted
from ..numerics.empirical import Steps
from ..numerics.lanes import Array
from .canvas import fenced
from .views import View

_MOST_BARS = 60


class Histogram(NamedTuple):
    edges: Array
    heights: Array
    beyond: float
    """The probability outside the bars, but for a mass at 0."""


def check_bins(bins: object) -> None:
    if bins is not None and not (isinstance(bins, int | np.integer) and 1 <= bins <= 10_000):
        raise ModelError(f"bins= is a whole number from 1 to 10,000, but it is {quoted(bins)}.")


def mass_at_zero(view: View) -> float:
    low, high, mass = view.steps
    return float(mass[(low == 0) & (high == 0)].sum())


def histogram(view: View, bins: int | None) -> Histogram | None:
    """None if no probability is known to lie in a finite range."""
    low, high, mass = view.steps
    apart = view.law.atom & (low == 0) & (high == 0)
    kept = np.isfinite(low) & np.isfinite(high) & ~apart
    if not kept.any():
        return None
    half = view.law.discrete / 2
    steps = Steps(low[kept] - half, high[kept] + half, mass[kept])
    edges = _edges(view, steps, bins)
    # The data do not say how a range's probability is shared, so no edge may divide one.
    place = np.minimum(np.searchsorted(steps.high, edges, "right"), len(steps.low) - 1)
    bottom, top = steps.low[place], steps.high[place]
    nearer = np.where(edges - bottom < top - edges, bottom, top)
    nearer[0], nearer[-1] = bottom[0], top[-1]
    edges = np.unique(np.where((bottom < edges) & (edges < top), nearer, edges))
    shares = np.histogram((steps.low + steps.high) / 2, edges, weights=steps.mass)[0]
    return Histogram(edges, shares / np.diff(edges), float(1 - mass[apart].sum() - shares.sum()))


def _edges(view: View, steps: Steps, bins: int | None) -> Array:
    places = np.searchsorted(steps.after, [0.05, 0.25, 0.75, 0.95])
    low, high = steps.low[places], steps.high[places]
    least, most = fenced(steps.low[0], low[0], high[3], steps.high[-1])
    if least == most:
        return np.array(least + np.array([-0.05, 0.05]) * (abs(least) or 1.0))
    if bins is None and view.law.discrete and most - least <= _MOST_BARS:
        bins = _MOST_BARS
    binned = (steps.low < steps.high).all() and (steps.low[1:] == steps.high[:-1]).all()
    if bins is None and binned and len(steps.low) <= _MOST_BARS / 2:
        return np.append(steps.low, steps.high[-1])
    if bins is None:
        # The finer of Sturges' rule and Freedman and Diaconis'.
        n = max(view.n * steps.mass.sum(), 1.0)
        if steps.mass[steps.low + view.law.discrete < steps.high].sum() > steps.mass.sum() / 2:
            # Turnbull's estimate gathers into a few lumps, however many rows there are.
            n = min(n, len(steps.mass))
        spread = 2 * (high[2] - low[1]) / n ** (1 / 3) or np.inf
        bins = int(min(np.ceil(max(np.log2(n) + 1, (most - least) / spread)), _MOST_BARS))
    unit = 1.0 if view.law.discrete else _rounding(steps)
    if not unit:
        return np.linspace(least, most, bins + 1)
    # Bars of rounded values must each hold equally many of the possible ones.
    start = steps.low[0] - unit / 2 * (not view.law.discrete)
    start += unit * np.floor((least - start) / unit)
    width = unit * np.ceil((most - start) / bins / unit)
    edges = start + width * np.arange(np.ceil((most - start) / width) + 1)
    if view.law.discrete:
        return np.asarray(np.minimum(edges, steps.high[-1]))
    return np.asarray(np.clip(edges, *np.sort(np.r_[view.at("quantile", [0, 1]), least, most])[[0, -1]]))


def _rounding(steps: Steps) -> float:
    """The unit to which exact values have been rounded, if it is coarse enough to show; or 0."""
    if (steps.low < steps.high).any() or len(steps.low) < 5:
        return 0.0
    gaps = np.diff(steps.low)
    if gaps.sum() > 150 * gaps.min():
        return 0.0
    multiples = gaps / gaps.min()
    return float(gaps.min()) if np.allclose(multiples, multiples.round(), atol=1e-6) else 0.0
