"""Chooses a method for each batch of a sample, and runs it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..data.reading import look_closely
from ..data.sample import Sample
from ..errors import ConvergenceError, DataError, Error, ImproperPosteriorError, ModelError
from ..estimation.labels import Labels
from ..estimation.starts import Starter
from ..estimation.verifying import verify_at, verify_near_start
from ..likelihood.admission import admit
from ..likelihood.batches import Batch, Planner, total_weight
from ..likelihood.chart import chart_of
from ..likelihood.frame import Frame
from ..likelihood.objective import vouches_for_its_data
from ..likelihood.terms import sort_rows
from ..likelihood.ties import without_ties
from ..models.model import Model
from ..nuisance.shared import objective_of
from ..numerics.lanes import Array, Integers
from ..numerics.threads import spread
from . import importance, quadrature
from .conjugate import Conjugate, match
from .engine import Engine, NumericalEngine
from .laplace import Laplace
from .modes import Status, find_modes
from .priors import Prior
from .surface import Surface

METHODS = ("conjugate", "quadrature", "importance", "laplace")
STATUSES = ("ok", "improper", "failed", "bad_data")

_CELLS = 2**15
"""Rows times groups in a batch, whose nodes multiply that many times over."""
_NO_DATA = "There are no data that say anything of the parameters. Check for missing values and open ranges."


class Task(NamedTuple):
    """All that a posterior is made from."""

    model: Model
    prior: Prior
    sample: Sample
    method: str | None
    tolerance: float | None
    seed: int


class Solved(NamedTuple):
    engines: list[Engine]
    status: Integers
    n: Array
    reasons: dict[int, str]


def failure(status: int, method: str) -> Error:
    if status == Status.IMPROPER:
        return ImproperPosteriorError(
            "The posterior is improper: the prior times the likelihood has no finite integral, because these "
            "data leave some parameter free to run off. Give it a proper prior, or bounds."
        )
    if method == "laplace":
        return ConvergenceError(
            "The posterior has no smooth inner mode, and so no normal approximation. Leave method= out."
        )
    check = (
        "The importance weights fail their Pareto check, or are too uneven"
        if method == "importance"
        else "The quadrature could not meet its error estimate"
    )
    return ConvergenceError(
        f"{check}: the posterior is too irregular or too spread out, or no parameters make these data "
        "possible. Give narrower priors, bound a shape, or fix a parameter."
    )


def numerical(task: Task, surface: Surface, starter: Starter) -> NumericalEngine:
    modes, status = find_modes(surface, starter)
    size, grouped = surface.size, task.sample.groups is not None
    if task.method != "importance" and size <= quadrature.MOST_PARAMETERS:
        # Laplace's error is needed to two digits only.
        usual = 1e-4 if task.method == "laplace" else quadrature.default_tolerance(size, grouped)
        engine = quadrature.Quadrature(
            surface, modes, status, task.tolerance or usual, task.tolerance is not None
        )
        if task.method == "quadrature" or size < 3 or grouped or engine.status[0] != Status.FAILED:
            return engine
    return importance.Importance(surface, modes, status, task.tolerance or importance.TOLERANCE, task.seed)


def _engine(task: Task, batch: Batch) -> Engine:
    model, prior = task.model, task.prior
    bounded = filter(None, [*prior.domain, model.structure.threshold_parameter])
    frame = Frame(model, chart_of(model, bounded), without_ties(batch, model.discrete), domain=prior.domain)
    objective = objective_of(frame)
    surface, starter = Surface(frame, prior, objective), Starter(frame)
    engine: Engine
    if task.method in (None, "conjugate") and (found := match(surface, starter)) is not None:
        engine = Conjugate(surface, found, lambda: numerical(task, surface, starter))
    elif task.method == "conjugate":
        raise ModelError("That prior is not conjugate to this likelihood. Leave method= out.")
    else:
        engine = numerical(task, surface, starter)
        engine = Laplace(engine, starter) if task.method == "laplace" else engine
    if not model.guided or model.latent:
        answered = (engine.status == Status.OK).any()
        # Jeffreys' rule can gather all its mass where a wrong density happens to integrate to 1.
        if not model.guided and (prior.jeffreys or not answered):
            verify_near_start(frame, objective)
        if answered:
            for draw in engine.draw(np.random.default_rng(0), 4).transpose(2, 0, 1):
                verify_at(frame, list(draw), np.isfinite(draw[0]))
    return engine


def solve(task: Task) -> Solved:
    sample = task.sample
    if (
        sample.glimpsed
        and vouches_for_its_data(task.model)
        and (solved := _solve(task)).status[0] == Status.OK
    ):
        return solved
    look_closely(sample)
    solved = _solve(task)
    if sample.groups is None and solved.status[0] != Status.OK:
        raise failure(solved.status[0], solved.engines[0].method) if solved.engines else DataError(_NO_DATA)
    return solved


def _solve(task: Task) -> Solved:
    groups = task.sample.groups
    survey, terms = sort_rows(task.model, *admit(task.model, task.sample))
    count = 1 if groups is None else groups.count
    status, n, reasons = np.full(count, Status.BAD_DATA), np.zeros(count), dict(task.sample.faults)

    def work(make: Callable[[], Batch]) -> Any:
        batch = make()
        if not any(rows.seen for rows in batch.terms):
            return None
        engine, places = _engine(task, batch), places_of(batch)
        status[places], n[places] = engine.status, np.round(total_weight(batch.survey))
        for kind in Status.IMPROPER, Status.FAILED:
            reasons.update(
                dict.fromkeys(places[engine.status == kind].tolist(), str(failure(kind, engine.method)))
            )
        return engine

    makers = (
        [lambda: Batch(survey.columns, terms, chunks=task.sample.chunks)]
        if groups is None
        else Planner(survey, terms, count).makers(_CELLS)
    )
    engines = [engine for engine in spread(work, makers, what="Integrating") if engine is not None]
    return Solved(engines, status, n, {i: reasons.get(i, _NO_DATA) for i in np.flatnonzero(status).tolist()})


def places_of(batch: Batch) -> Integers:
    return np.zeros(1, np.intp) if batch.groups is None else batch.groups


def log_prior_integral(task: Task, frame: Frame) -> float | None:
    """What the prior must be divided by; None if no finite integral of it is found."""
    prior = task.prior
    if prior.normalized:
        weights = getattr(Labels(frame).mixture, "weights", ())
        simplex = prior.log_share_of_weights(weights) if len(weights) > 1 else 0.0
        return float(np.log(list(prior.shares().values())).sum()) + simplex
    if (
        any(np.isinf(prior.domain.get(name, prior.model.range_of(name))).any() for name in prior.flat)
        and not prior.texts
    ):
        return None
    # The prior alone, in a chart that knows nothing of where these data put the ends of the support.
    survey = {
        name: column if column.ndim == 1 else column[:, 0] for name, column in frame.batch.survey.items()
    }
    bare = Frame(task.model, frame.chart, Batch(survey, []), domain=prior.domain)
    alone = task._replace(method=None, tolerance=None, sample=Sample(np.empty(0), np.empty(0), {}))
    engine = numerical(alone, Surface(bare, prior, None), Starter(bare))
    return float(engine.log_integral[0]) if engine.status[0] == Status.OK else None
