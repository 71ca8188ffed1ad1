"""The rulings of probability paper, and which suits a family."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..models.model import Model
from ..models.text import as_model
from ..numerics.lanes import Array, Lane
from .canvas import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TICKS = (0.5, 0.9, 0.1, 0.99, 0.01, *(p for k in range(3, 10) for p in (1 - 0.1**k, 0.1**k)))
_LESSER_TICKS = (0.95, 0.05, 0.7, 0.3, 0.8, 0.2, 0.98, 0.02, 0.995, 0.005, 0.998, 0.002, 0.6, 0.4)


class Paper(NamedTuple):
    """On it, the cdf of any shift and stretch of a standard law is straight."""

    name: str
    standard: str
    logarithmic: bool = False

    def height(self, probability: Lane) -> Array:
        return np.asarray(as_model(self.standard).quantile(np.clip(probability, 1e-15, 1 - 1e-15)))

    def probability(self, height: Lane) -> Array:
        return np.asarray(as_model(self.standard).cdf(height))

    def rule(self, ax: Axes, low: float, high: float) -> None:
        """Scale the vertical axis between two probabilities, with the roundest ticks that have room."""
        ax.set_yscale("function", functions=(self.height, self.probability))
        room, ticks = (self.height(high) - self.height(low)) / 16, list[float]()
        for tick in (*_TICKS, *_LESSER_TICKS):
            if low <= tick <= high and (np.abs(self.height(ticks) - self.height(tick)) > room).all():
                ticks.append(tick)
        ax.set_yticks(sorted(ticks), [percent(tick) for tick in sorted(ticks)])
        ax.set_ylim(low, high)


_NORMAL, _LEAST = "Normal(mean=0, sd=1)", "GumbelMin(loc=0, scale=1)"
_LOGISTIC, _EXPONENTIAL = "Logistic(loc=0, scale=1)", "Exponential(rate=1)"
PAPERS = {
    "normal": Paper("normal", _NORMAL),
    "lognormal": Paper("lognormal", _NORMAL, True),
    "weibull": Paper("Weibull", _LEAST, True),
    "gumbel": Paper("Gumbel", "Gumbel(loc=0, scale=1)"),
    "gumbelmin": Paper("minimum Gumbel", _LEAST),
    "logistic": Paper("logistic", _LOGISTIC),
    "loglogistic": Paper("log-logistic", _LOGISTIC, True),
    "exponential": Paper("exponential", _EXPONENTIAL),
    "pareto": Paper("Pareto", _EXPONENTIAL, True),
    "laplace": Paper("Laplace", "Laplace(loc=0, scale=1)"),
    "cauchy": Paper("Cauchy", "Cauchy(loc=0, scale=1)"),
    "uniform": Paper("uniform", "Uniform(low=0, high=1)"),
}
_BORROWED = {"gev": "gumbel", "gpd": "exponential", "rayleigh": "weibull", "gompertz": "gumbelmin"}


def paper_for(law: Model, *, positive: bool, half_line: bool) -> Paper:
    """The family's own or a relative's, else normal or lognormal. Only ``positive`` values have logs."""
    while hasattr(law, "inner"):
        law = law.inner
    family = law.family.casefold()
    paper = PAPERS.get(_BORROWED.get(family, family), PAPERS["lognormal" if half_line else "normal"])
    if positive or not paper.logarithmic:
        return paper
    return next(p for p in PAPERS.values() if p.standard == paper.standard and not p.logarithmic)
