"""A sample and its fitted law on one scale: the data's own, or that of their residuals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.sample import Sample
from ..errors import ModelError, quoted
from ..estimation.replicates import one_row_each
from ..estimation.results import Result
from ..likelihood.admission import admit
from ..models.families.normal import Normal
from ..models.functions import ATOM
from ..models.model import Given, Model, check_given
from ..models.truncated import Truncated
from ..nuisance.model import is_own_law
from ..numerics.empirical import Steps, nonparametric
from ..numerics.lanes import Array, Lane
from .access import law_of, sample_of
from .canvas import thinned

_MOST_SPREAD = 200_000
"""Of the rows that counts are spread into, for randomised residuals."""


class Unconnected(ModelError):
    """Truncation leaves the data without a distribution of their own."""


@dataclass(frozen=True)
class View:
    steps: Steps
    law: Model
    """Of the values that could be seen."""
    label: str
    """Of the values."""
    name: str
    """Of the law."""
    source: str
    """Of the steps."""
    n: float
    given: Given = None
    share: tuple[float, float] | None = None
    """Under truncation, the whole population's probabilities below the limits and between them."""
    residual: bool = False

    def at(self, function: str, x: Lane) -> Array:
        return np.asarray(getattr(self.law, function)(x, given=self.given))

    def points(self, *, middle: bool) -> tuple[Array, Array]:
        """Values and the data's cdf there. An exact value is half-way up its step.

        ``middle`` says whether that holds for a value that has a probability of its own, too. After a
        range, the point is half-way along the level stretch that follows.
        """
        low, high, mass = self.steps
        halved = (low == high) & (middle | ~has_mass(self.law, high))
        along = (low < high) & (not self.law.discrete)
        x = np.where(along, (high + np.append(low[1:], high[-1])) / 2, high)
        p = self.steps.after - halved * mass / 2
        x, p = x[np.isfinite(x)], p[np.isfinite(x)]
        return x[thinned(len(x))], p[thinned(len(x))]

    def population_points(self) -> tuple[Array, Array]:
        """The fit supplies the probability beyond any limits of truncation."""
        (x, p), (below, within) = self.points(middle=False), self.share or (0.0, 1.0)
        p = below + within * p
        return x[p < 1 - 1e-12], p[p < 1 - 1e-12]


def has_mass(law: Model, x: Array) -> Any:
    return law.discrete | (law.atom & (x == 0))


def just_below(law: Model, x: Lane) -> Lane:
    """Where the cdf is P(X < x)."""
    return np.ceil(x) - 1 if law.discrete else x - ATOM * law.atom


def view_of(fit: Result, given: Given = None, *, residuals: bool = False) -> View:
    """With covariates it is of residuals, unless ``given`` carries those to one distribution."""
    model, values = fit.model, check_given(fit.model, given)
    if not is_own_law(model):
        raise ModelError(
            "Under a shared nuisance or the median criterion the values are not a sample of the fitted "
            "distribution, so they cannot be drawn against it. Use plot.profile(), or free the nuisance."
        )
    if values and residuals:
        raise ModelError("Residuals are the same whatever is given. Leave out given= or residuals=.")
    for name in model.covariates if values else ():
        if name not in values or np.ndim(values[name]) or not np.isfinite(values[name]):
            raise ModelError(f"given= needs one finite number for {quoted(name)}.")
    with np.errstate(all="ignore"):
        law, (rows, support) = law_of(fit), admit(model, sample_of(fit))
        rows = _on_the_circle(law, rows) if law.circular else _within(rows, support)
        if not (residuals or model.covariates):
            return _direct(law, rows, _name(model))
        view = _residuals(law, rows)
        return _carried(view, law, values, _label(rows), _name(model)) if values else view


def _name(model: Model) -> str:
    return f"{model.family}({_name(model.inner)})" if hasattr(model, "inner") else model.family


def _label(rows: Sample) -> str:
    return "Value" if rows.labels["x"] in ("x", "low") else rows.labels["x"]


def _within(rows: Sample, support: tuple[Lane, Lane]) -> Sample:
    if rows.exact:
        return rows
    low, high = np.maximum(rows.low, support[0]), np.minimum(rows.high, support[1])
    return replace(rows, low=low, high=high)


def _on_the_circle(law: Model, rows: Sample) -> Sample:
    if (rows.low < rows.high).any() or rows.window is not None:
        raise ModelError(
            "Censored or truncated angles cannot be drawn, as their arcs have no order. Use plot.profile()."
        )
    start = law.quantile(0.0, given=rows.covariates or None)
    turned = start + (rows.low - start) % (2 * np.pi)
    return replace(rows, low=turned, high=turned)


def _estimate(law: Model, rows: Sample) -> tuple[Steps, str]:
    """The data's own distribution, and the name of its estimator."""
    low, high = rows.low, rows.high
    ranged = low < high
    right, left = ranged & (high == high.max()), ranged & (low == low.min())
    one_sided = (right == ranged).all() or (left == ranged).all()
    # Ties go as is usual: a range is (low, high], and a value below a limit of detection is not on it.
    excluded = ranged & ~has_mass(law, low), left & ~right & one_sided & ~has_mass(law, high)
    if (steps := nonparametric(low, high, rows.counts, rows.window, excluded)) is None:
        raise Unconnected(
            "The rows' limits of truncation overlap too little for the data to have a distribution of their "
            "own. Use plot.fit(), which then draws residuals."
        )
    if not ranged.any():
        return steps, "Data, adjusted for truncation" if any(map(np.ndim, rows.window or ())) else "Data"
    return steps, "Data (Kaplan-Meier)" if one_sided else "Data (Turnbull)"


def _size(rows: Sample) -> float:
    return float(len(rows.low) if rows.counts is None else rows.counts.sum())


def _direct(law: Model, rows: Sample, name: str) -> View:
    steps, source = _estimate(law, rows)
    view = View(steps, law, _label(rows), name, source, _size(rows))
    if rows.window is None:
        return view
    lower, upper = float(np.min(rows.window[0])), float(np.max(rows.window[1]))
    below = law.cdf(just_below(law, lower))
    return replace(view, law=Truncated(law, lower, upper), share=(below, law.cdf(upper) - below))


def _residuals(law: Model, rows: Sample) -> View:
    """Each row's probability under its own covariates and limits, as a normal score.

    A value that has a probability of its own gets a random place within that (Dunn and Smyth, 1996).
    """
    from scipy.special import ndtri

    size, lumpy = _size(rows), law.discrete or law.atom
    rows = one_row_each(rows, max(_MOST_SPREAD, len(rows.low))) if lumpy else rows
    seen = law if rows.window is None else Truncated(law, *rows.window)
    given, exact = rows.covariates or None, rows.low == rows.high
    bottom, top = (
        np.array([seen.cdf(x, given=given), seen.sf(x, given=given)])
        for x in (just_below(law, rows.low), rows.high)
    )
    inside = bottom + np.random.default_rng(0).random(len(exact)) * (top - bottom)
    low, high = (
        np.where(below < 0.5, ndtri(below), -ndtri(above))
        for below, above in (np.where(exact, inside, bottom), np.where(exact, inside, top))
    )
    # A value on a fitted end of the support has no finite score, and goes where the extreme is expected.
    far = max(-ndtri(0.5 / size), np.abs(low[exact & np.isfinite(low)]).max(initial=0.0))
    low, high = (np.where(low >= high, np.clip(end, -far, far), end) for end in (low, high))
    normal = Normal(mean=0, sd=1)
    steps, source = _estimate(normal, replace(rows, low=low, high=high, window=None))
    label = "Randomised quantile residual" if lumpy else "Quantile residual"
    source = source.replace("Data", "Residuals")
    return View(steps, normal, label, "Standard normal", source, size, residual=True)


def _carried(view: View, law: Model, given: Given, label: str, name: str) -> View:
    """The values that have the same residuals under the given covariates."""
    from scipy.special import ndtr

    low, high = (
        np.where(z < 0, law.quantile(ndtr(z), given=given), law.isf(ndtr(-z), given=given))
        for z in view.steps[:2]
    )
    # Many residuals become one count, which may also end a range of them.
    firsts = np.flatnonzero(np.append(True, (low[1:] > high[:-1]) | ~has_mass(law, low[1:])))
    steps = Steps(low[firsts], np.maximum.reduceat(high, firsts), np.add.reduceat(view.steps.mass, firsts))
    return View(steps, law, label, name, "Data, adjusted for covariates", view.n, given)


def population_view(fit: Result, given: Given, picture: str) -> View:
    """For a picture of one distribution's tails."""
    if fit.model.circular:
        raise ModelError(f"Angles have no tails for plot.{picture}() to draw. Use plot.fit().")
    if fit.model.covariates and not given:
        name = fit.model.covariates[0]
        raise ModelError(
            f"plot.{picture}() draws one distribution, but this one depends on {quoted(name)}. "
            f"Add given={{{name!r}: ...}}, or use plot.fit() for the residuals."
        )
    view = view_of(fit, given)
    if view.law.discrete and np.ptp(view.at("quantile", [1e-12, 1 - 1e-12])) < 2:
        raise ModelError(
            f"The fit allows only one or two values, which leaves plot.{picture}() no curve to draw. "
            "Use plot.fit()."
        )
    if sample_of(fit).window is None:
        return view
    source = "Data, adjusted for truncation" if view.source == "Data" else view.source
    return replace(view, law=fit.distribution, name=f"{view.name}, whole population", source=source)
