"""The risk of estimators, with its Monte Carlo error."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ModelError, quoted
from ..numerics.lanes import Array
from ..theory.study import Study
from .access import check_kind
from .canvas import GREY, SHADE, caption, check_choice, finish, literal, logarithmic, padded, panel, stroke

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEASURES = {
    "mse": "Mean squared error",
    "mae": "Mean absolute error",
    "bias": "Bias",
    "variance": "Variance",
    "coverage": "Coverage",
}


def risk(
    study: Study,
    measure: str = "mse",
    *,
    along: str | None = None,
    at: Mapping[str, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each estimator's risk against the true value, within two Monte Carlo standard errors.

    A study of one true value gives a point and a bar for each estimator.

    Parameters
    ----------
    measure : {"mse", "mae", "bias", "variance", "coverage"}
    along : str, optional
        The parameter on the horizontal axis; by default the first that varies.
    at : dict, optional
        On a grid of several parameters, the values of the others.
    ax : Axes, optional

    Examples
    --------
    >>> import thetahat as th
    >>> study = th.risk("exponential", "ml", at={"rate": [1, 2, 3]}, n=10, reps=500)
    >>> th.plot.risk(study, "bias").get_ylabel()
    'Bias for rate'
    """
    check_kind(study, Study, "risk", "risk")
    check_choice("measure", measure, _MEASURES)
    along, places = _line(study, along, at or {})
    values, errors = getattr(study, measure), getattr(study.se, measure)
    found = {
        name: (np.ravel(values[name])[places], 2 * np.ravel(errors[name])[places])
        for name in values
        if np.isfinite(np.ravel(values[name])[places]).any()
    }
    if not found:
        raise ModelError(
            f"No estimator has a {measure} here. A function has no interval, and so no coverage."
        )
    ax, label = panel(ax), f"{_MEASURES[measure]} for {study.of.replace('`', '')}"
    held = {name: np.ravel(v)[places[0]] for name, v in study.at.items() if _is_constant(np.ravel(v)[places])}
    title = f"{caption(f'n = {study.n:,}', given=held)}; ±2 Monte Carlo standard errors"
    if (aim := {"bias": 0.0, "coverage": study.level}.get(measure)) is not None:
        (ax.axvline if along is None else ax.axhline)(aim, color=GREY, linewidth=0.8, zorder=1)
    if along is None:
        for number, (value, error) in enumerate(found.values()):
            ax.errorbar(value, [number], xerr=error, fmt="o", capsize=3, color=stroke(number)["color"])
        ax.set_yticks(range(len(found)), [literal(name) for name in found])
        ax.set_ylim(len(found) - 0.5, -0.5)
        return finish(ax, label, "", title)
    x = np.ravel(study.at[along])[places]
    for number, (name, (value, error)) in enumerate(found.items()):
        style = stroke(number)
        ax.plot(x, value, label=literal(name), marker="o" if len(x) < 16 else "", markersize=3, **style)
        ax.fill_between(x, value - error, value + error, color=style["color"], **SHADE)
    if x[0] > 0 and x[-1] > 20 * x[0] and np.median(x) < (x[0] + x[-1]) / 4:
        logarithmic(ax, "x", *np.exp(padded(np.log(x))))
    every = np.concatenate([value[np.isfinite(value)] for value, _ in found.values()])
    if aim is None and 0 < 300 * every.min() < every.max():
        logarithmic(ax, "y", *np.exp(padded(np.log(every))))
    return finish(ax, f"True {along}", label, title)


def _is_constant(values: Array) -> bool:
    return bool((values == values[0]).all())


def _line(study: Study, along: str | None, at: Mapping[str, float]) -> tuple[str | None, Any]:
    """The parameter that varies, if any, and the places on the grid in its order."""
    grid = {name: np.ravel(values) for name, values in study.at.items()}
    places = np.arange(np.size(study.truth))
    if not isinstance(at, Mapping) or not all(isinstance(value, Real) for value in at.values()):
        raise ModelError('at= maps parameters to one number each, as in at={"sd": 1}.')
    for name, value in at.items():
        check_choice("parameter", name, grid)
        places = places[np.isclose(grid[name][places], value, rtol=1e-5, atol=1e-12 * np.ptp(grid[name]))]
        if not len(places):
            known = ", ".join(f"{v:g}" for v in np.unique(grid[name])[:20])
            raise ModelError(f"The study has no point with {name} = {value:g}. Choose from {known}.")
    varying = [name for name in grid if not _is_constant(grid[name][places])]
    if along is not None:
        check_choice("varying parameter", along, varying)
    if not varying:
        return None, places[:1]
    along = along or varying[0]
    x, others = grid[along][places], [name for name in varying if name != along]
    if others and len(np.unique(x)) < len(x):
        raise ModelError(
            f"The study varies {quoted(others[0])} as well as {quoted(along)}. "
            f"Choose one value, as in at={{{others[0]!r}: {grid[others[0]][places[0]]:g}}}."
        )
    return along, places[np.argsort(x)]
