"""Axes, colours and lettering that all pictures share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ModelError, choices, extra, quoted
from ..numerics.lanes import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which stay distinct under colour blindness."""
BLUE, RED = COLOURS[:2]
INK, GREY, PALE = "#222222", "#777777", "#D4D4D4"
DOTS: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 3.5, "markeredgewidth": 0}
SHADE: dict[str, Any] = {"alpha": 0.2, "linewidth": 0}

_DASHES = ("-", "--", "-.", ":")
_PANEL = 5.6, 3.9


def stroke(number: int) -> dict[str, Any]:
    """A colour and dashes, so that lines also differ in grey."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": _DASHES[number % len(_DASHES)]}


def panels(ax: Any, shape: tuple[int, ...], size: tuple[float, float] = _PANEL) -> Any:
    """An array of Axes: the caller's, or those of a new figure."""
    extra("matplotlib", "plot", "A picture")
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=size, layout="constrained").subplots(*shape, squeeze=False)
    given, count = np.array(ax, object), int(np.prod(shape))
    if given.size != count or not all(isinstance(each, Axes) for each in given.flat):
        wanted = "one Axes" if count == 1 else f"{count} Axes, as from plt.subplots{shape}"
        raise ModelError(f"This picture needs ax= to be {wanted}.")
    return given.reshape(shape)


def panel(ax: Any) -> Axes:
    return panels(ax, (1, 1))[0, 0]  # type: ignore[no-any-return]


def literal(text: object) -> str:
    """Text that matplotlib neither reads as mathematics nor, for a leading underscore, hides."""
    from matplotlib import rcParams

    shown = str(text).replace("$", r"\$") if rcParams["text.parse_math"] else str(text)
    return " " * shown.startswith("_") + shown


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def ends_text(low: float, high: float) -> str:
    """To three digits, or as many more as tell the ends apart."""
    size = max(abs(low), abs(high)) / (high - low) if 0 < high - low < np.inf else 1.0
    digits = 3 + int(np.log10(max(size, 1.0)))
    return f"({float(f'{low:.{digits}g}'):.15g}, {float(f'{high:.{digits}g}'):.15g})".replace("inf", "∞")


def caption(*parts: str, given: Any = None) -> str:
    values = [f"{name} = {float(value):g}" for name, value in (given or {}).items()]
    return ", ".join(part for part in (*parts, *values) if part)


def finish(ax: Axes, x: str, y: str, title: str = "", legend: Any = "best") -> Axes:
    """``legend`` is its place, or None for none."""
    ax.set_xlabel(literal(x))
    ax.set_ylabel(literal(y))
    if title:
        ax.set_title(literal(title), fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    if legend and ax.get_legend_handles_labels()[0]:
        ax.legend(loc=legend, fontsize="small", framealpha=0.85, edgecolor="none")
    return ax


def logarithmic(ax: Axes, which: str, low: float, high: float) -> None:
    """A logarithmic axis between these limits, with plain numbers at its ticks."""
    from matplotlib import ticker

    axis, decades = getattr(ax, f"{which}axis"), np.log10(high / low)
    ax.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    if decades < 1:
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif decades < 2.6:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    if low > 1e-5 and high < 1e6:
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:.10g}"))
    elif decades < 2.6:
        axis.set_major_formatter(ticker.ScalarFormatter())
    axis.set_minor_formatter(ticker.NullFormatter())


def whole_ticks(ax: Axes, which: str) -> None:
    getattr(ax, f"{which}axis").get_major_locator().set_params(integer=True)


def padded(*values: Any, share: float = 0.04) -> tuple[float, float]:
    """Limits a little beyond the finite values."""
    every = np.concatenate([np.ravel(part) for part in values])
    low, high = every[np.isfinite(every)].min(), every[np.isfinite(every)].max()
    gap = share * ((high - low) or abs(high) or 1.0)
    return float(low - gap), float(high + gap)


def fenced(least: float, low: float, high: float, most: float) -> tuple[float, float]:
    """The outer two, brought in where a long tail would flatten the bulk between the inner two."""
    reach = 1.5 * (high - low) or np.inf
    return float(max(least, low - reach)), float(min(most, high + reach))


def thinned(count: int, most: int = 1500) -> Any:
    """Which of so many ordered points to draw: all in the tails, and fewer where they would merge."""
    if count <= most:
        return slice(None)
    tail = np.geomspace(1, count / 2, most // 3).astype(int) - 1
    return np.unique(np.r_[tail, count - 1 - tail, np.linspace(0, count - 1, most // 3).astype(int)])


def finite(*columns: Array) -> list[Array]:
    kept = np.isfinite(columns).all(axis=0)
    return [column[kept] for column in columns]


def broken(x: Array, y: Array) -> list[Array]:
    """A line with a break wherever one step is far longer than those beside it."""
    gaps = np.pad(np.diff(x), 1, constant_values=np.inf)
    places = np.flatnonzero(gaps[1:-1] > 4 * np.maximum(gaps[:-2], gaps[2:])) + 1
    return [np.insert(column, places, np.nan) for column in (x, y)]


def check_choice(keyword: str, value: object, known: Any) -> None:
    if not isinstance(value, str) or value not in known:
        raise ModelError(f"There is no {keyword} {quoted(value)}. {choices(str(value), known)}")
