"""The front door of estimation."""

import numbers
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, Unpack

import numpy as np

from ..data.keywords import Columns, DataKeywords
from ..data.sample import Sample
from ..errors import FailedGroupsWarning, ModelError, choices, quoted
from ..models.model import Model
from ..models.text import ModelLike, as_model
from .estimators import Method, check_method
from .inputs import read_for
from .lazy import lazily
from .notes import failure_summary
from .results import Fit, GroupedFit
from .solving import Task, solve_groups, solve_sample


def fit(
    model: ModelLike,
    x: Any = None,
    *,
    method: Method = "ml",
    start: Mapping[str, float] | None = None,
    **keywords: Unpack[DataKeywords],
) -> Any:
    """Estimate a model's free parameters.

    Parameters
    ----------
    model : Model or str
        Such as ``th.Weibull()``, ``"gev"`` or ``"Weibull(shape=2)"``.
    x : array-like or str
        Exact values. This and each keyword below may name a column of ``data``. It may also be an xarray
        or a Dask array, or a `Summary`.
    method : {"ml", "moments", "lmoments", "spacings"}
        Maximum likelihood, moments, L-moments, or the maximum product of spacings.
    start : dict, optional
        Where the search begins. A built-in family needs none.
    data : table or dict
        A pandas, polars, Arrow or Dask table, an xarray Dataset, or a dict of arrays.
    low, high : array-like
        Instead of ``x``: each value lies in the closed range. A missing or infinite end is open.
    right_censored, left_censored : array-like
        Flags beside ``x``: the value is at least, or at most, ``x``.
    counts : array-like
        How many times each row occurred.
    truncate : pair
        Only values in this closed range could be seen. Each end is a number, None, or one for each row.
    by : array-like, str or list of str
        One fit for each group.
    axis : int
        One fit for each slice along this axis.
    dim : str or list of str
        For xarray, the dimensions that a sample runs along.
    missing : {"raise", "drop"}
        What to do with a row that lacks a value.

    Returns
    -------
    Fit, or GroupedFit with ``by``, ``axis`` or ``dim``; a Lazy one of those if Dask holds the groups.

    Raises
    ------
    DataError, ModelError, NoMaximumError, NotIdentifiedError, ConvergenceError
        A group with no answer holds NaN instead, and one `FailedGroupsWarning` counts such groups.

    Examples
    --------
    >>> import thetahat as th
    >>> result = th.fit("exponential", [2.0, 3.0, 7.0, 8.0], right_censored=[0, 0, 0, 1])
    >>> round(result.params["rate"], 9)
    0.15
    """
    model = as_model(model)
    check_request(model, method, start)
    with np.errstate(all="ignore"):
        sample, verb = (
            read_for([model], x, keywords),
            partial(_fitted, model, method, dict(start) if start else None),
        )
        if isinstance(sample, Columns):
            return lazily(verb, sample)
        result = verb(sample)
    if sample.groups is not None and (reasons := result._reasons):
        first, summary = min(reasons), failure_summary(result._estimates)
        message = f"{summary} The first is {sample.groups.label(first)}: {reasons[first]}"
        warnings.warn(message, FailedGroupsWarning, stacklevel=2)
    return result


def _fitted(model: Model, method: str, start: Mapping[str, float] | None, sample: Sample) -> Fit | GroupedFit:
    sample = sample if method == "ml" else sample.whole(f'method="{method}"')
    check_method(model, method, sample)
    return solved(Task(model, sample, method, start))


def solved(task: Task) -> Fit | GroupedFit:
    if task.sample.groups is None:
        return Fit(task, *solve_sample(task), {})
    return GroupedFit(task, *solve_groups(task))


def check_free(model: Model) -> None:
    if not model.parameters:
        raise ModelError(f"{model} has nothing to estimate. Leave an argument out, or use its logpdf().")
    for name, value in model.fixed.items():
        if np.ndim(value):
            raise ModelError(
                f"{name} is an array, and a fit needs a number. Give what varies by row as a covariate."
            )


def check_request(model: Model, method: str, start: Mapping[str, float] | None) -> None:
    check_method(model, method)
    check_free(model)
    if start is not None and not isinstance(start, Mapping):
        raise ModelError('start= maps parameters to values, as in start={"shape": 2}.')
    for name, value in (start or {}).items():
        if name not in model.parameters:
            raise ModelError(
                f"start= names {quoted(name)}, which is not free. {choices(str(name), model.parameters)}"
            )
        if not isinstance(value, numbers.Real):
            raise ModelError(f"The start of {name} must be a number, but it is {quoted(value)}.")
        model.at(**{name: value})
    for name in model.periodic:
        if name not in (start or ()):
            raise ModelError(
                f"{quoted(name)} is inside a periodic function, so the likelihood has many maxima. "
                f"Say which one with start={{{name!r}: ...}}."
            )
