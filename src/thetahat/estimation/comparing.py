"""Several models fitted to the same data."""

import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from ..data.keywords import Columns, DataKeywords
from ..data.sample import Sample
from ..errors import Error, FailedGroupsWarning, ModelError, quoted
from ..models.model import Model
from ..models.text import ModelLike, as_model
from ..nuisance.model import Marginalized
from ..numerics.lanes import Array
from .comparison import CRITERIA, Comparison
from .fitting import check_request, solved
from .inputs import read_for
from .lazy import lazily
from .solving import Task

Models = Mapping[str, ModelLike] | Iterable[ModelLike] | ModelLike | None

_COUNTS = ("poisson", "geometric", "negative_binomial")
_POSITIVE = (
    "exponential",
    "gamma",
    "weibull",
    "lognormal",
    "loglogistic",
    "inverse_gamma",
    "birnbaum_saunders",
)
_REAL = ("normal", "logistic", "student_t", "gumbel", "gumbel_min", "gev")
_SMALL_COUNT = 50


def compare(
    models: Models = None,
    x: Any = None,
    *,
    criterion: Literal["aic", "aicc", "bic"] = "aic",
    **keywords: Unpack[DataKeywords],
) -> Any:
    """Fit models to the same data by maximum likelihood, and rank them.

    Parameters
    ----------
    models : list or dict, optional
        Models or their texts; a dict names them. By default, the families that suit the range of the data.
    x : array-like or str
        This and the other keywords are as for `fit`.
    criterion : {"aic", "aicc", "bic"}
        What ranks and weights them. A model that has no fit is listed with its reason.

    Examples
    --------
    >>> import thetahat as th
    >>> th.compare(["exponential", "gamma"], [4.1, 3.8, 5.2, 4.6, 4.9]).best_name
    'gamma'
    """
    if criterion not in CRITERIA:
        raise ModelError(f"There is no criterion {quoted(criterion)}. Choose from 'aic', 'aicc', 'bic'.")
    if x is None and models is not None and "low" not in keywords and "high" not in keywords:
        raise ModelError("Give the models and then the data, or the data alone as compare(x=values).")
    named = named_models(models)
    with np.errstate(all="ignore"):
        sample, verb = read_for(list(named.values()), x, keywords), partial(_compared, named, criterion)
        if isinstance(sample, Columns):
            if not named:
                raise ModelError("Dask solves each block apart, so name the models to compare.")
            return lazily(verb, sample)
        result = verb(sample)
    if sample.groups is not None and (count := np.count_nonzero(result.best_name == "")):
        message = f"{count:,} of {sample.groups.count:,} groups have no best model; see reasons."
        warnings.warn(message, FailedGroupsWarning, stacklevel=2)
    return result


def _compared(named: dict[str, Model], criterion: str, sample: Sample) -> Comparison:
    fits, errors, notes = {}, {}, list[str]()
    if not named:
        families, notes = _suited(sample)
        named = named_models(families)
    for name, model in named.items():
        try:
            fits[name] = solved(Task(model, sample.for_covariates(model.covariates), "ml", None))
        except Error as error:
            errors[name] = error
    if not fits:
        name, first = next(iter(errors.items()))
        first.args = (f"No model could be fitted. For {name}: {first}",)
        raise first
    return Comparison(fits, {name: str(error) for name, error in errors.items()}, criterion, notes)


def named_models(models: Models) -> dict[str, Model]:
    """Checked, and empty for None."""
    if models is None:
        return {}
    if isinstance(models, Mapping):
        pairs = [(str(name), as_model(model)) for name, model in models.items()]
    else:
        listed: Any = models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        pairs = [
            (m if isinstance(m, str) else repr(as_model(m)).removesuffix("()"), as_model(m)) for m in listed
        ]
    if not pairs or len(named := dict(pairs)) < len(pairs) or "" in named:
        raise ModelError("Give at least one model, and each under a name of its own.")
    for model in named.values():
        check_request(model, "ml", None)
        if isinstance(model, Marginalized) and model.criterion == "median":
            raise ModelError(
                "The median criterion is not the likelihood of the data, so it cannot be ranked. Compare "
                "the models under the mean criterion."
            )
    if len(kinds := {model.discrete: name for name, model in reversed(pairs)}) > 1:
        raise ModelError(
            f"{quoted(kinds[True])} gives probabilities and {quoted(kinds[False])} densities, which "
            "depend on the unit, so they cannot be ranked together. Compare each kind apart."
        )
    if len(kinds := {model.atom: name for name, model in reversed(pairs)}) > 1:
        raise ModelError(
            f"{quoted(kinds[True])} gives a zero a probability and {quoted(kinds[False])} a density, so they "
            "cannot be ranked together. Put ZeroInflated around each."
        )
    return named


def _ends(sample: Sample) -> Array:
    used = sample.used
    ends: Array = np.r_[sample.low[used], [] if sample.exact else sample.high[used]]
    return ends[np.isfinite(ends)]


def _is_whole(sample: Sample) -> bool:
    if sample.chunks is not None:
        return all(sample.chunks.map(_is_whole))
    return bool((_ends(sample) % 1 == 0).all())


def _suited(sample: Sample) -> tuple[tuple[str, ...], list[str]]:
    ends = _ends(sample)
    if not len(ends) or ends.min() < 0:
        return _REAL, []
    if np.median(ends) <= _SMALL_COUNT and _is_whole(sample):
        return _COUNTS, ["These small whole numbers are taken as counts. If they are not, name the families."]
    return (*_POSITIVE, *["beta"] * bool(ends.max() <= 1), *_REAL), []
