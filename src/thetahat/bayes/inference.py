"""The front door of Bayesian estimation."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from ..data.keywords import Columns, DataKeywords
from ..data.sample import Sample
from ..errors import FailedGroupsWarning, ModelError, choices, quoted
from ..estimation.fitting import check_free
from ..estimation.inputs import read_for
from ..estimation.lazy import lazily
from ..estimation.storage import VERSION, packed, unpacked
from ..models.model import as_generator
from ..models.scipy_source import storable
from ..models.text import ModelLike, as_model
from . import importance, quadrature
from .priors import Prior
from .report import failure_summary
from .results import GroupedPosterior, Posterior
from .solving import METHODS, Task, solve


def posterior(
    model: ModelLike,
    x: Any = None,
    *,
    prior: Any = None,
    method: Literal["conjugate", "quadrature", "importance", "laplace"] | None = None,
    tolerance: float | None = None,
    rng: int | np.random.Generator | None = 0,
    **keywords: Unpack[DataKeywords],
) -> Any:
    """The posterior distribution of a model's free parameters, without Markov chains.

    The data and their keywords are as for `fit`.

    Parameters
    ----------
    prior : dict, distribution or str
        For each free parameter a distribution (thetahat's, its text, or scipy's), an unnormalised density
        as text, or "flat". Or one joint density as text, "flat" or "jeffreys".
    method : {"conjugate", "quadrature", "importance", "laplace"}, optional
        By default the first of these that applies. "laplace" is never chosen for you.
    tolerance : float, optional
        The error to aim at in a marginal cdf.
    rng : int or numpy.random.Generator
        For importance sampling. The default repeats.

    Returns
    -------
    Posterior, or GroupedPosterior with ``by`` or ``axis``.

    Raises
    ------
    DataError, ModelError, ImproperPosteriorError, ConvergenceError

    Examples
    --------
    >>> import thetahat as th
    >>> post = th.posterior("Binomial(trials=20)", [13], prior="flat")
    >>> post.marginal("p").params
    {'a': 14.0, 'b': 8.0}
    """
    model = as_model(model)
    check_free(model)
    size = len(model.parameters)
    if method is not None and method not in METHODS:
        raise ModelError(f"There is no method {quoted(method)}. {choices(str(method), METHODS)}")
    most = quadrature.MOST_PARAMETERS if method == "quadrature" else importance.MOST_PARAMETERS
    if size > most:
        raise ModelError(f"The model has {size} free parameters, and the limit here is {most}. Fix some.")
    if tolerance is not None and not (isinstance(tolerance, float) and 1e-12 <= tolerance <= 0.01):
        raise ModelError(f"tolerance must be between 1e-12 and 0.01, but it is {quoted(tolerance)}.")
    seed = int(rng) if isinstance(rng, int) and rng >= 0 else int(as_generator(rng).integers(2**63))
    with np.errstate(all="ignore"):
        task = partial(Task, model, Prior(model, prior), method=method, tolerance=tolerance, seed=seed)
        sample = read_for([model], x, keywords)
        return (
            lazily(partial(_in_block, task), sample)
            if isinstance(sample, Columns)
            else concluded(task(sample))
        )


def _in_block(task: Callable[[Sample], Task], sample: Sample) -> Posterior:
    return concluded(task(sample), quiet=True)


def concluded(task: Task, *, quiet: bool = False) -> Posterior:
    solved, groups = solve(task), task.sample.groups
    if groups is None:
        return Posterior(task, solved)
    if solved.reasons and not quiet:
        first = min(solved.reasons)
        message = f"{failure_summary(solved)} The first is {groups.label(first)}: {solved.reasons[first]}"
        warnings.warn(message, FailedGroupsWarning, stacklevel=3)
    return GroupedPosterior(task, solved)


def stored(task: Task) -> dict[str, Any]:
    return {
        "version": VERSION,
        **task._asdict(),
        "prior": storable(task.prior.given),
        "sample": packed(task.sample),
    }


def restore(state: dict[str, Any]) -> Posterior:
    """Stored pickles name this function, so it keeps its place. The posterior is computed again."""
    sample, model = unpacked(state), state["model"]
    with np.errstate(all="ignore"):
        task = Task(
            model, Prior(model, state["prior"]), sample, state["method"], state["tolerance"], state["seed"]
        )
        return concluded(task, quiet=True)
