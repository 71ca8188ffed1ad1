"""What pictures need from inside a result. No other module here reads a private attribute."""

from typing import Any, TypeVar

import numpy as np

from ..bayes.inference import concluded
from ..bayes.priors import Prior
from ..bayes.results import Posterior
from ..data.keys import instant
from ..data.sample import Sample
from ..errors import ModelError, choices, quoted
from ..estimation.fitting import solved
from ..estimation.intervals import Interval
from ..estimation.quantities import Target
from ..estimation.replicates import Problems
from ..estimation.results import Result
from ..estimation.simulation import Settings
from ..estimation.solving import Task
from ..models.model import Given, Model
from ..numerics.lanes import Array

R = TypeVar("R", Result, Posterior)


def check_kind(result: object, kind: type, picture: str, maker: str) -> None:
    if not isinstance(result, kind):
        raise ModelError(
            f"plot.{picture}() draws what th.{maker}() returns, but was given a {type(result).__name__}."
        )


def group_place(result: Result | Posterior, group: Any) -> tuple[int | None, str]:
    """The group's number, or None for one sample; and a title that names it."""
    groups = result._task.sample.groups
    if groups is None:
        if group is not None:
            raise ModelError("This result has no groups. Leave group= out.")
        return None, ""
    keys = groups.listed().ravel()
    if group is None:
        example = keys[0].item() if isinstance(keys[0], np.generic) else keys[0]
        raise ModelError(f"A picture shows one group. Say which, as in group={example!r}.")
    wanted = instant(tuple(group) if isinstance(group, list) else group)
    # A date equals its group as NumPy's or as Python's, depending on its unit.
    for candidates in keys.tolist(), keys if keys.dtype.kind in "mM" else ():
        for place, key in enumerate(candidates):
            if isinstance(key, tuple) == isinstance(wanted, tuple) and instant(key) == wanted:
                return place, ", ".join(f"{name} = {v[place]}" for name, v in groups.columns().items())
    known = ", ".join(map(repr, keys[:10].tolist())) + ", ..." * (len(keys) > 10)
    advice = choices(group, keys.tolist()) if keys.dtype.kind == "U" and isinstance(group, str) else ""
    raise ModelError(f"There is no group {group!r}. {advice or f'Choose from {known}.'}")


def one_sample(result: R, group: Any) -> tuple[R, str]:
    """The result itself, or that of one group alone; and a title that names the group."""
    place, title = group_place(result, group)
    if place is None:
        return result, title
    if reason := np.ravel(getattr(result, "reasons"))[place]:  # noqa: B009
        raise ModelError(f"The group {quoted(group)} has no answer to draw. {reason}")
    with np.errstate(all="ignore"):
        sample = Problems(result.model, result._task.sample).sample(place)
        task: Any = result._task._replace(sample=sample)
        alone: Any = solved(task) if isinstance(result, Result) else concluded(task)
    return alone, title


def sample_of(fit: Result) -> Sample:
    return fit._task.sample.whole("A picture of the data")


def law_of(fit: Result) -> Model:
    """The fitted distribution. Under truncation, one close to a limit that only the seen values have."""
    try:
        return fit.distribution
    except ModelError:
        return fit._model_at(near=True)


def is_at_an_edge(fit: Result) -> bool:
    """Whether an end of the support meets the data."""
    return bool(fit._estimates.edges.any())


def lead_of(fit: Result) -> float:
    """How far the log-likelihood is above that of the next separate maximum."""
    return np.inf if fit.model.cornered else float(fit._estimates.lead)


def loglik_near(post: Posterior, values: Array) -> tuple[Array, Array]:
    """For a model with one parameter: these rising values, to rounding error, and their log-likelihood."""
    surface = post._solved.engines[0].surface
    frame, index = surface.frame, np.zeros(len(values), np.intp)
    assert surface.objective is not None
    with np.errstate(all="ignore"):
        # A chart may also shift or stretch its coordinate, as for a threshold or an amplitude.
        plain = frame.coordinate(0, values)
        ends = plain[[0, -1]]
        moved = frame.coordinate(0, frame.chart.natural(ends, *frame.constants)[0])
        point = ends[0] + (plain - moved[0]) * (ends[1] - ends[0]) / (moved[1] - moved[0])
        loglik = surface.objective.values_only(frame)([point], index)[0]
        return frame.chart.natural(point, *frame.constants)[0], np.asarray(loglik)


def interval_of(fit: Result, of: str, level: float, method: str | None, given: Given) -> Interval:
    """As `Fit.interval`, but an end that is not found is NaN."""
    return fit._interval(of, level, method, "both", given, Settings(), strict=True)


def values_at(fit: Result, of: str, roots: Array, given: Given = None) -> Array:
    """Where the signed root of a quantity's likelihood ratio has these values; NaN where it never does."""
    return np.array(fit._uncertainty.profile(Target(fit.model, of, given), roots.tolist()), float)


def refitted(result: Result | Posterior, model: Model, start: dict[str, float] | None = None) -> Result:
    """A model's maximum-likelihood fit to a result's data."""
    with np.errstate(all="ignore"):
        return solved(Task(model, result._task.sample, "ml", start))


def prior_of(post: Posterior) -> Prior | None:
    """None where a mixture's order or weights tie its factors together."""
    surface = post._solved.engines[0].surface
    tied = surface.in_order or len(getattr(surface.labels.mixture, "weights", ())) > 1
    return None if tied else post._task.prior
