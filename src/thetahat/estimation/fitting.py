"""The front door of estimation."""

import numbers
import warnings
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from ..data.columns import Table
from ..data.reading import DataKeywords, read_sample
from ..data.sample import Sample
from ..errors import FailedGroupsWarning, ModelError, choices, quoted
from ..likelihood.admission import check_names
from ..likelihood.objective import vouches_for_its_data
from ..models.model import Model
from ..models.text import ModelLike, as_model
from .estimators import Method, check_method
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
        Exact values. This and each keyword below may name a column of ``data``.
    method : {"ml", "moments", "lmoments", "spacings"}
        Maximum likelihood, moments, L-moments, or the maximum product of spacings.
    start : dict, optional
        Where the search begins. A built-in family needs none.
    data : table or dict
        A pandas, polars or Arrow table, or a dict of arrays.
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
    missing : {"raise", "drop"}
        What to do with a row that lacks a value.

    Returns
    -------
    Fit, or GroupedFit with ``by`` or ``axis``.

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
        sample = read_for(model, x, keywords)
        check_method(model, method, sample)
        result = solved(Task(model, sample, method, dict(start) if start else None))
    if sample.groups is not None and (reasons := result._reasons):
        first, summary = min(reasons), failure_summary(result._estimates)
        message = f"{summary} The first is {sample.groups.label(first)}: {reasons[first]}"
        warnings.warn(message, FailedGroupsWarning, stacklevel=2)
    return result


def solved(task: Task) -> Fit | GroupedFit:
    if task.sample.groups is None:
        return Fit(task, *solve_sample(task), {})
    return GroupedFit(task, *solve_groups(task))


def read_for(model: Model, x: Any, keywords: DataKeywords) -> Sample:
    """The data as a result keeps them."""
    table = Table(keywords.get("data"))
    if table.names:
        check_names(model, table.names)
    sample = read_sample(x, keywords, table, model.covariates)
    return sample.owned(reduced=sample.glimpsed and vouches_for_its_data(model))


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
