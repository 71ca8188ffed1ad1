"""The methods of estimation, and what each one cannot use."""

from collections.abc import Mapping
from typing import Literal

from ..data.sample import Sample
from ..errors import ModelError, choices, quoted
from ..likelihood.frame import Frame
from ..models.model import Model
from ..nuisance.model import is_own_law
from .matching import Moments, matched
from .maximum import Solution

Method = Literal["ml", "moments", "lmoments", "spacings"]
ESTIMATORS = {
    "ml": "maximum likelihood",
    "moments": "the method of moments",
    "lmoments": "the method of L-moments",
    "spacings": "the maximum product of spacings",
}


def check_method(model: Model, method: str, sample: Sample | None = None) -> None:
    if not isinstance(method, str) or method not in ESTIMATORS:
        raise ModelError(f"There is no method {quoted(method)}. {choices(str(method), ESTIMATORS)}")
    if method == "ml":
        return
    obstacles = {
        "a shared nuisance or the median criterion, whose values are no sample of the model's own law": (
            not is_own_law(model)
        ),
        "angles, which have no order": model.circular,
        "covariates": bool(model.covariates),
        "counts or a mass at 0": method != "moments" and (model.discrete or model.atom),
        "censoring": method != "spacings" and sample is not None and not sample.exact,
        "truncate=; it can fit a Truncated model": sample is not None and sample.window is not None,
    }
    for obstacle, met in obstacles.items():
        if met:
            raise ModelError(
                f'{ESTIMATORS[method].replace("the", "The", 1)} cannot use {obstacle}. Use method="ml".'
            )


def moments_of(method: str, frame: Frame) -> Moments:
    if method == "moments":
        from .moments import CentralMoments

        return CentralMoments(frame)
    from .l_moments import LMoments

    return LMoments(frame)


def by_other_method(method: str, frame: Frame, start: Mapping[str, float] | None) -> Solution:
    if method == "spacings":
        from .spacings import maximum_spacings

        return maximum_spacings(frame, start)
    return matched(moments_of(method, frame), start)
