"""A nuisance parameter's prior, checked and made ready for the rules of integration."""

import numbers
import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..errors import ModelError, quoted
from ..models.density import Density
from ..models.discrete import Discrete
from ..models.families.uniform import Uniform
from ..models.functions import Functions
from ..models.model import Model
from ..models.priors import (
    as_distribution,
    described,
    has_atoms,
    is_distribution_text,
    method_of,
    share_within,
    support_of,
)
from ..numerics.lanes import Lane
from ..numerics.variates import Atoms, Continuous, Variate
from ..symbolic.parser import parse
from ..symbolic.primitive import Expr, symbol
from ..symbolic.source import compile_values

MOST_ATOMS = 100_000
NEGLIGIBLE, FAR = 1e-12, 7.0
"""A share of a prior that may lie on invalid values, and about its normal score."""
_HOW = "a distribution such as th.Normal(mean=0, sd=1), or th.Discrete([...])"
_IMPROPER = (
    "The prior of {} is improper: it has no finite integral, so neither a mean nor a median. "
    "Give a distribution, or leave the parameter free to profile it."
)


class Nuisance(NamedTuple):
    name: str
    distribution: Any
    """None if only the median is known."""
    variate: Variate
    """For a bare median, an atom there."""
    ends: tuple[float, float]
    """The least and the greatest value that the model must allow."""

    @property
    def symbol(self) -> Expr:
        return symbol(f"name {self.name}")

    @property
    def median(self) -> float:
        return float(self.variate.at(0.0))

    @property
    def is_family(self) -> bool:
        """Whether the prior is one of the continuous families, which have no atoms or spikes."""
        return isinstance(self.variate, Continuous) and self.variate.reach > 100

    @property
    def has_one_median(self) -> bool:
        if isinstance(self.variate, Atoms):
            return bool(self.variate.at(0.0) == self.variate.at(1e-11))
        low, left, right, high = self.variate.at(np.array([-0.5, -1e-9, 1e-9, 0.5]))
        return bool(right - left <= 1e-2 * (high - low))

    def within_range(self, score: Lane) -> Lane:
        """The quantile at a normal score, which rounding may not put on an end of a continuous prior."""
        if isinstance(self.variate, Atoms):
            return self.variate.at(score)
        low, high = (
            np.nextafter(end, self.median) if end else np.sign(self.median) * 1e-300 for end in self.ends
        )
        return np.clip(self.variate.at(score), low, high)

    def __str__(self) -> str:
        return described(self.median if self.distribution is None else self.distribution)


def read_nuisance(model: Model, name: str, given: Any) -> Nuisance:
    low, high = model.range_of(name)
    if isinstance(given, numbers.Real) and not isinstance(given, bool):
        model.at(**{name: given})
        return Nuisance(name, None, Atoms(np.array([float(given)]), np.ones(1)), (low, high))
    if isinstance(given, str) and not is_distribution_text(given):
        given = _from_density(name, given, low, high)
    if (distribution := as_distribution(name, given)) is None:
        raise ModelError(f"The prior of {name} must be {_HOW}, but it is {quoted(given)}.")
    own = isinstance(distribution, Model | Discrete)
    variate = (_kept_variate if own else as_variate)(distribution)
    if isinstance(variate, Atoms):
        valid = (variate.values >= low) & (variate.values <= high)
        for slot in model.structure.homes(name):
            valid &= slot.allows(variate.values)
        outside, ends = float(variate.weights[~valid].sum()), variate.ends
    else:
        outside = (
            0.0
            if low <= variate.ends[0] and variate.ends[1] <= high
            else 1 - share_within(distribution, low, high)
        )
        ends = max(variate.ends[0], low), min(variate.ends[1], high)
    if outside > NEGLIGIBLE:
        raise ModelError(
            f"The prior of {name} puts {100 * outside:.3g}% of its mass on invalid values: {name} must lie "
            f"between {low:g} and {high:g}. Choose a prior within that range, or cut it with th.Truncated."
        )
    return Nuisance(name, distribution, variate, ends)


def _from_density(name: str, text: str, low: float, high: float) -> Model:
    word = text.strip().casefold()
    if word == "flat" and np.isfinite(high - low):
        return Uniform(low=low, high=high)
    if word in ("flat", "jeffreys"):
        raise ModelError(_IMPROPER.format(name))
    if others := [label for label in parse(text).labels("name") if label != name]:
        raise ModelError(
            f"The prior of {name} mentions {quoted(others[0])}, and may depend on {name} alone. Give {_HOW}."
        )
    in_x = re.sub(rf"`{re.escape(name)}`|(?<![\w.`]){re.escape(name)}(?![\w`]|\s*\()", "x", text)
    try:
        return Density(in_x, support=(low, high), normalize=True)
    except ModelError as error:
        if "no finite" not in str(error):
            raise
        raise ModelError(_IMPROPER.format(name)) from None


def as_variate(distribution: Any) -> Variate:
    if isinstance(distribution, Discrete):
        return _atoms(distribution.values, distribution.probs)
    if has_atoms(distribution):
        return _atoms(*_counts(distribution))
    below, above = method_of(distribution, "quantile", "ppf", "icdf"), method_of(distribution, "isf", "iccdf")
    ends = support_of(distribution)
    if not (isinstance(distribution, Model) and distribution.guided and not distribution.latent):

        def inverse(log_below: Lane, log_above: Lane) -> Lane:
            lower, p = log_below < log_above, np.exp(np.minimum(log_below, log_above))
            values = np.empty(np.shape(p))
            values[lower], values[~lower] = below(p[lower]), above(p[~lower])
            return values

        return Continuous(inverse, distribution.logpdf, ends, 37.0)
    structure, logs = distribution.structure, [symbol("log below"), symbol("log above")]
    inputs = [*logs, *(structure.symbols[name] for name in structure.fixed)]
    compute = structure.keep(
        "inverse", lambda: compile_values([Functions(structure, structure.standard()).inverse(*logs)], inputs)
    )
    numbers = list(distribution.fixed.values())
    return Continuous(lambda *tails: compute(*tails, *numbers)[0], distribution.logpdf, ends, 1e5)


_kept_variate = lru_cache(maxsize=128)(as_variate)


def _counts(distribution: Any) -> tuple[Lane, Lane]:
    """The values of a law of counts, well into its tails, and their probabilities."""
    mass, (low, high) = method_of(distribution, "pmf", "pdf"), support_of(distribution)
    if (listed := getattr(getattr(distribution, "dist", distribution), "xk", None)) is not None:
        return listed + (low - listed[0]), getattr(distribution, "dist", distribution).pk
    middle = float(distribution.median())
    for reach in 2 ** np.arange(4, 17):
        values = np.arange(max(low, middle - reach), min(high, middle + reach) + 1)
        if (weights := mass(values)).sum() > 1 - 1e-11 and max(
            weights[0] * (values[0] > low), weights[-1] * (values[-1] < high)
        ) < 1e-60:
            break
    if not weights.sum() > 1 - 1e-11:
        raise ModelError(
            f"The prior {described(distribution)} has too long a tail to sum. Cut it with th.Discrete."
        )
    return values, weights


def _atoms(values: Lane, weights: Lane) -> Atoms:
    if len(values) > MOST_ATOMS:
        raise ModelError(f"A discrete prior may have {MOST_ATOMS:,} values. Thin it, or fit a family to it.")
    return Atoms(values[weights > 0], weights[weights > 0] / weights.sum())
