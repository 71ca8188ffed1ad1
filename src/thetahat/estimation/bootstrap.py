"""The bootstrap: samples drawn from the fit or from the rows, and fitted again as one batch.

An interval is the bias-corrected and accelerated one (Efron, 1987). Its acceleration is a sixth of the
skewness of the samples' scores at the estimate, in the direction that moves the quantity.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..data.groups import slices
from ..data.sample import Sample
from ..errors import ModelError
from ..likelihood.batches import Batch
from ..likelihood.chart import chart_of
from ..likelihood.information import moves_a_sharp_end
from ..nuisance.model import is_own_law
from ..numerics.lanes import Array, Lane, choose_all, some, stack
from .estimates import Estimates, natural
from .outcomes import Outcome
from .quantities import Target
from .replicates import Problems, one_row_each, replicates
from .simulation import MOST_LOST, Request, Settings, cost_of, reached
from .solving import Task, each_batch, solve_batch
from .starts import moved

USUAL = 2000
_CELLS = 2**19


class Refits(NamedTuple):
    """Each is ``(p, replicates)``, and NaN for a replicate with no estimate."""

    params: Array
    near: Array
    """The same, but finite where a limiting family is reached."""
    scores: Array


class Ends(NamedTuple):
    low: float
    high: float
    lost: float = 0.0
    extreme: bool = False
    """Whether an end lies among the last few replicates."""
    refusal: str | None = None


def _resampled(sample: Sample, count: int, seed: int) -> Iterator[Sample]:
    rng, size = np.random.default_rng(seed), len(sample.low)
    for part in np.array_split(np.arange(count), min(-(-count * size // _CELLS), count)):
        if sample.counts is None:
            rows = rng.integers(size, size=size * len(part))
            drawn = sample.mapped(itemgetter(rows))
        else:
            total = sample.counts.sum()
            counts = rng.multinomial(int(total), sample.counts / total, len(part)).ravel().astype(float)
            drawn = sample.mapped(partial(np.tile, reps=len(part)))
            drawn = replace(drawn, counts=counts, unused=counts == 0)
        yield replace(drawn, groups=slices((len(part),), size), faults={})


class Bootstrap:
    def __init__(self, task: Task, estimates: Estimates) -> None:
        if not is_own_law(task.model):
            raise ModelError(
                "Under a shared nuisance or the median criterion, a bootstrap describes the estimate's limit "
                'and not the parameter. Ask for method="calibrated".'
            )
        self._task, self.problems = task, Problems(task.model, task.sample)
        self._outcomes, size = np.ravel(estimates.outcome), len(task.model.parameters)
        self._params = estimates.usable.reshape(size, -1)
        self.answered = np.flatnonzero(self._outcomes <= Outcome.OUT_OF_RANGE)
        self._pivotal = moves_a_sharp_end(task.model.structure)
        self.refits = lru_cache(maxsize=256)(self._refits)

    def work(self, settings: Settings) -> float:
        sizes = self.problems.sizes if settings.parametric or self._task.sample.chunks else self.problems.rows
        return float(cost_of(self._task.model, sizes[self.answered]).sum()) * (settings.replicates or USUAL)

    def _refits(self, problem: int, settings: Settings) -> Refits:
        model, count, problems = self._task.model, settings.replicates or USUAL, self.problems
        if (
            not settings.parametric
            and (whole := self._task.sample.whole("Resampling")) is not self._task.sample
        ):
            problems = Problems(model, whole)
        design = problems.sample(problem)
        values = dict(zip(model.parameters, self._params[:, problem].tolist(), strict=True))
        if not settings.parametric:
            if self._pivotal:
                raise ModelError(
                    "Resampled rows never pass the most extreme value, so they say nothing of an end of the "
                    'support. Use kind="parametric".'
                )
            samples = _resampled(design, count, settings.seed)
        else:
            try:
                model.at(**values)
            except ModelError:
                raise ModelError(
                    'The estimates are no distribution to draw from. Use kind="nonparametric", or the '
                    "profile interval of a fit by maximum likelihood."
                ) from None
            samples = replicates(model, one_row_each(design), values, count, settings.seed)
        start = self._task.start and {name: values[name] for name in self._task.start}
        # An angle must stay on the turn of the estimate.
        start = values if model.circular else start
        parts = []
        for sample in samples:
            assert sample.groups is not None
            parts.append(np.full((3 * len(values), sample.groups.count), np.nan))

            def work(task: Task, batch: Batch) -> None:
                solution = solve_batch(task, batch)
                frame, point = solution.frame, solution.verdict.point
                found = near = natural(solution)[0]
                for approach in (approach for approach in solution.limits if some(approach.reached)):
                    near = list(choose_all(approach.reached, approach.parameters(1e-6), near))
                scores = solution.objective(moved(frame, point, values))[1 : len(point) + 1]
                table = stack([*found, *near, *scores], len(point[0]))
                parts[-1][:, batch.groups] = np.where(reached(solution), table, np.nan)

            each_batch(Task(model, sample, self._task.method, start), work)
        return Refits(*np.split(np.hstack(parts), 3))

    def values(self, problem: int, target: Target, settings: Settings) -> Array:
        params = self.refits(problem, settings)[target.quantity.parameter is None]
        return np.where(np.isnan(params).any(axis=0), np.nan, target.at(self._task.model, list(params)))

    def ends(self, problem: int, target: Target, estimate: float, request: Request) -> Ends:
        from scipy.special import ndtr, ndtri

        values = self.values(problem, target, request.settings)
        kept = ~np.isnan(values)
        if (lost := 1 - kept.mean()) > MOST_LOST:
            refusal = f"{lost:.0%} of the bootstrap's samples have no estimate. Fix a poorly known parameter."
            return Ends(np.nan, np.nan, refusal=refusal)
        values, shares = values[kept], np.array([request.share, 1 - request.share])
        ties = (values == estimate) | (np.abs(values - estimate) <= 1e-9 * _spread(values))
        bias = ndtri(np.mean((values < estimate) & ~ties) + np.mean(ties) / 2)
        ends = {self._task.model.parameters[edge.parameter] for edge in chart_of(self._task.model).edges}
        own = target.quantity.names & set(self._task.model.parameters)
        if self._pivotal and (own <= ends or (own & ends and abs(bias) > 1)):
            # An estimate of an end errs to one side, so its errors are turned about it.
            high, low = 2 * estimate - np.quantile(values, shares, method="inverted_cdf")
            return Ends(low, high, lost)
        if ties.mean() > 0.45 or np.isinf(bias) or np.isinf(estimate):
            refusal = (
                "The estimate is at a limit, where a bootstrap fails. Use the profile interval of a fit by "
                "maximum likelihood."
            )
            return Ends(np.nan, np.nan, refusal=refusal)
        z, scores = bias + ndtri(shares), self.refits(problem, request.settings).scores[:, kept]
        shares = ndtr(bias + z / np.maximum(1 - _acceleration(values, scores) * z, 1e-9))
        low, high = np.quantile(values, shares, method="inverted_cdf")
        wanted = np.array([shares[0], 1 - shares[1]])[[request.side != "upper", request.side != "lower"]]
        return Ends(low, high, lost, bool(wanted.min() * len(values) < 2))


def _spread(values: Array) -> Lane:
    finite = values[np.isfinite(values)]
    return np.ptp(np.quantile(finite, [0.1, 0.9])) + 1e-3 * np.abs(np.median(finite)) if len(finite) else 0.0


def _acceleration(values: Array, scores: Array) -> float:
    """The direction is that which best predicts the values' normal scores, so their scale does not matter."""
    from scipy.special import ndtri

    if not np.isfinite(scores).all():
        return 0.0
    low, middle, high = np.quantile(scores, [0.16, 0.5, 0.84], axis=1, keepdims=True)
    # Near a moving end of the support a score has no third moment, and a few samples would decide.
    scores = np.clip((scores - middle) / np.maximum(high - low, 1e-300), -2.5, 2.5)
    scores = scores - scores.mean(axis=1, keepdims=True)
    normal = ndtri((values.argsort().argsort() + 0.5) / len(values))
    linear = np.linalg.lstsq(scores.T, normal, rcond=1e-8)[0] @ scores
    return float(np.nan_to_num(np.mean(linear**3) / np.mean(linear**2) ** 1.5 / 6))
