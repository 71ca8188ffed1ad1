"""Tests of fit. A p-value comes from samples that are simulated, censored and refitted as the data were."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..data.sample import Sample
from ..errors import ConvergenceError, Error, FailedGroupsWarning, ModelError, choices, quoted
from ..likelihood.information import moves_a_sharp_end
from ..models.model import Model
from ..models.truncated import Truncated
from ..nuisance.model import is_own_law
from ..numerics.distances import distance
from ..numerics.lanes import Array, Lane
from ..numerics.special import log1mexp
from .outcomes import Outcome
from .replicates import Problems, one_row_each, opened, replicates
from .results import GroupedFit, Result
from .simulation import MOST_LOST, MOST_WORK, Settings, cost_of
from .solving import Task, solve_groups

_NAMES = {
    "ad": "Anderson-Darling",
    "ks": "Kolmogorov-Smirnov",
    "cvm": "Cramer-von Mises",
    "chi2": "chi-square",
}
_USUAL, _MOST_CELLS, _IN_A_CELL = 999, 20, 5
Measure = Callable[[Model, Array, Array], Lane]
"""Of a distribution for each sample, and the samples' ends, ``(n, samples)``."""


class GoodnessOfFit(NamedTuple):
    """A small p-value is evidence against the model. With groups, each number is an array over them."""

    test: str
    statistic: Any
    pvalue: Any
    error: Any
    """The Monte Carlo standard error of the p-value."""
    replicates: Any
    """How many simulated samples had a fit."""


def goodness_of_fit(result: Result, test: str | None, settings: Settings) -> GoodnessOfFit:
    model, count = result.model, settings.replicates or _USUAL
    test, problems = _chosen(model, test), Problems(model, result._task.sample.whole("A test of fit"))
    fitted = np.flatnonzero(np.ravel(result._estimates.outcome) <= Outcome.OUT_OF_RANGE)
    if cost_of(model, problems.sizes[fitted]).sum() * count > MOST_WORK:
        raise ModelError(
            f"A test would refit more than {MOST_WORK:.0e} rows. Lower replicates=, or test a part."
        )
    found, estimates = np.full((3, problems.count), np.nan), result._estimates
    params = dict(zip(model.parameters, estimates.usable, strict=True))
    reasons: dict[int, str] = {}
    for group in fitted.tolist():
        values = {name: float(np.ravel(value)[group]) for name, value in params.items()}
        task = Task(model, one_row_each(problems.sample(group)), result.method, None)
        try:
            with np.errstate(all="ignore"):
                found[:, group] = _tested(task, values, test, count, settings.seed)
        except Error as error:
            if result._count is None:
                raise
            reasons[group] = str(error)
    if reasons:
        first = min(reasons)
        message = (
            f"{len(reasons):,} fitted group(s) have no test. The first is number {first}: {reasons[first]}"
        )
        warnings.warn(message, FailedGroupsWarning, stacklevel=3)
    statistic, p, kept = found
    numbers = statistic, p, np.sqrt(p * (1 - p) / kept), np.nan_to_num(kept).astype(int)
    return GoodnessOfFit(_NAMES[test], *map(result._shaped, numbers))


def _chosen(model: Model, test: str | None) -> str:
    if not is_own_law(model):
        raise ModelError(
            "A test of fit needs independent values from the model's own law, which a shared nuisance or "
            "the median criterion does not give. Test the model with the nuisance free."
        )
    if model.atom:
        raise ModelError(
            "There is no test of fit for a mass at 0. Test the model inside on the other values."
        )
    # A fitted end of the support has a value on it, to which Anderson-Darling gives infinite weight.
    suited = ["chi2"] if model.discrete else ["ad", "cvm", "ks"][moves_a_sharp_end(model.structure) :]
    if test is not None and test not in suited:
        raise ModelError(f"There is no test {quoted(test)} for {model}. {choices(str(test), suited)}")
    return test or suited[0]


def _tested(
    task: Task, values: dict[str, float], test: str, count: int, seed: int
) -> tuple[float, float, int]:
    model, design = task.model, task.sample
    given = {name: column[:, None] for name, column in design.covariates.items()} or None

    def seen(law: Model) -> Model:
        ends = (end[:, None] if np.ndim(end) else end for end in design.window or ())
        return law if design.window is None else Truncated(law, *ends)

    if len(design.low) <= len(values):
        raise ModelError("A test of fit needs more values than parameters. Add data.")
    right = _censored_on_the_right(model, design)
    law = seen(model.at(**values))
    measure = (
        _counted(law, design, given, len(values)) if test == "chi2" else partial(_spaced, test, given, right)
    )
    observed, others = float(measure(law, design.low[:, None], design.high[:, None])[0]), []
    for sample in replicates(model, design, values, count, seed):
        low, high = (ends.reshape(-1, len(design.low)).T for ends in (sample.low, sample.high))
        own = Task(model, sample, task.method, None)
        others.append(measure(seen(GroupedFit(own, *solve_groups(own))._model_at(near=True)), low, high))
    simulated = np.concatenate(others)
    if (kept := int(np.count_nonzero(~np.isnan(simulated)))) < (1 - MOST_LOST) * count or np.isnan(observed):
        raise ConvergenceError("Too many simulated samples have no fit. Fix a poorly known parameter.")
    return observed, (1 + int(np.count_nonzero(simulated >= observed * (1 - 1e-9)))) / (1 + kept), kept


def _censored_on_the_right(model: Model, design: Sample) -> bool | None:
    """False if on the left, and None if every value is exact."""
    if not (inexact := design.low < design.high).any():
        return None
    left, right = (np.isinf(ends[inexact]) for ends in opened(model, design))
    if model.discrete or (left & right).any() or not (left.all() or right.all()):
        raise ModelError(
            "There is no test of fit for ranges, for censoring on both sides, or for censored counts. Rank "
            "models with compare() instead."
        )
    return bool(right.all())


def _spaced(test: str, given: Any, right: bool | None, law: Model, low: Array, high: Array) -> Lane:
    x = low if right else high
    if law.circular and right is None:
        start = law.quantile(0.0, given=given)
        x = start + (x - start) % (2 * np.pi)
    below = law.logcdf(x, given=given)
    above = log1mexp(below)
    censored = None if right is None else low < high
    return distance(test, below, above, censored) if right else distance(test, above, below, censored)


def _counted(law: Model, design: Sample, given: Any, free: int) -> Measure:
    """Pearson's statistic, in cells that the fit expects to be about equally full."""

    def expected(law: Model, ends: Array) -> Array:
        below = [np.atleast_2d(law.cdf(end, given=given)).mean(axis=0) for end in ends]
        return np.diff(below, axis=0, prepend=0.0, append=1.0) * len(design.low)

    shares = np.arange(1, 4 * _MOST_CELLS) / (4 * _MOST_CELLS)
    candidates = np.unique(np.quantile(law.quantile(shares, given=given), shares, method="lower"))
    kept, done, n = list[float](), 0.0, len(design.low)
    for end, total in zip(candidates, expected(law, candidates)[:-1, 0].cumsum(), strict=True):
        if total - done >= max(_IN_A_CELL, n / _MOST_CELLS) and n - total >= _IN_A_CELL:
            kept, done = [*kept, end], total
    if len(ends := np.array(kept)) <= (1 if given else free):
        raise ModelError(
            f"These counts fill only {len(ends) + 1} cell(s) of {_IN_A_CELL} or more expected values, which "
            "leaves nothing to test once the parameters are fitted. Add data."
        )

    def measure(law: Model, low: Array, _: Array) -> Lane:
        counts = np.diff([(low <= end).sum(axis=0) for end in ends], axis=0, prepend=0, append=n)
        means = expected(law, ends)
        return ((counts - means) ** 2 / np.maximum(means, 1e-300)).sum(axis=0)

    return measure
