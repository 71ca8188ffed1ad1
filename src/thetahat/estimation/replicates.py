"""Samples like the one at hand, simulated under a model as it was declared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..data.groups import slices
from ..data.sample import Sample
from ..errors import ConvergenceError
from ..likelihood.admission import admit
from ..likelihood.chart import chart_of
from ..models.model import Model
from ..models.truncated import Truncated
from ..nuisance.model import Marginalized
from ..numerics.lanes import Array, Integers, Lane
from .censoring import censored_like

_CELLS = 2**21
_MOST_REDRAWS = 300
_STRIDES = np.array([0.6180339887498949, 0.4142135623730951, 0.7320508075688772, 0.6457513110645906])
"""Multiples of these fall evenly in the unit cube."""


class Problems:
    """The samples of a fit: one, or each group's rows."""

    def __init__(self, model: Model, sample: Sample) -> None:
        if not sample.exact or sample.covariates or any(map(np.ndim, sample.window or ())):
            sample = sample.whole("A simulation with censoring, covariates or limits for each row")
        self._rows = replace(admit(model, sample)[0], chunks=None)
        self.count = 1 if sample.groups is None else sample.groups.count
        groups = self._rows.groups
        self._codes = np.zeros(len(self._rows.low), np.intp) if groups is None else groups.codes
        self.sizes = np.bincount(self._codes, self._rows.counts, self.count).round().astype(np.int64)
        self.rows = np.bincount(self._codes, minlength=self.count)
        rows = self._rows
        self.plain = rows.exact and not rows.covariates and not any(map(np.ndim, rows.window or ()))
        """Whether a sample's size is all that tells its design."""

    @cached_property
    def _members(self) -> list[Integers]:
        ends = self.rows.cumsum()
        return np.split(np.argsort(self._codes, kind="stable"), ends[:-1])

    def sample(self, problem: int) -> Sample:
        rows = self._members[problem]
        own = replace(
            self._rows.mapped(lambda column: column[rows]),
            groups=None,
            layout=None,
            faults={},
            glimpsed=False,
        )
        return replace(own, high=own.low) if np.array_equal(own.low, own.high) else own

    def alike(self, problems: Integers, largest: float = np.inf) -> list[Integers]:
        """These problems, in sets that have the same design. Sizes above ``largest`` count as that."""
        keys: Any = np.minimum(self.sizes[problems], largest)
        if not self.plain:
            known: dict[Any, int] = {}
            keys = [known.setdefault(self._design(problem), len(known)) for problem in problems.tolist()]
        order = np.argsort(keys, kind="stable")
        return (
            np.split(problems[order], np.flatnonzero(np.diff(np.asarray(keys)[order])) + 1)
            if len(problems)
            else []
        )

    def _design(self, problem: int) -> Any:
        own = self.sample(problem)
        columns = [own.counts, *own.covariates.values(), *(own.window or ())]
        return (len(own.low), *(np.asarray(c, float).tobytes() for c in columns)) if own.exact else problem


def one_row_each(sample: Sample, largest: float = np.inf) -> Sample:
    """A design with no counts, of at most ``largest`` rows."""
    ends = np.arange(1, len(sample.low) + 1) if sample.counts is None else sample.counts.cumsum()
    size = round(min(ends[-1], largest))
    rows = np.searchsorted(ends, (np.arange(size) + 0.5) * ends[-1] / size)
    return replace(sample.mapped(lambda column: column[rows]), counts=None)


def replicates(
    model: Model, design: Sample, values: Mapping[str, float], count: int, seed: int
) -> Iterator[Sample]:
    """Grouped samples that hold ``count`` replicates between them, at these values of the parameters.

    The same seed gives the same random numbers at other values.
    """
    rng, size = np.random.default_rng(seed), len(design.low)
    # The few random numbers that matter most are spread evenly: a shared nuisance, and the extreme values.
    even = np.vstack(
        [np.arange(count) / count + 0.5 / count, (np.arange(count) + 0.5) * _STRIDES[:, None] % 1]
    )
    for columns in np.array_split(
        even[:, rng.permutation(count)], min(-(-count * size // _CELLS), count), axis=1
    ):
        shape = columns.shape[1], size
        low = high = _drawn(model, design, values, shape, list(columns), rng).astype(float)
        if not design.exact:
            low, high = censored_like(low, *opened(model, design), rng, discrete=model.discrete)
            if design.window is not None:
                low, high = np.maximum(low, design.window[0]), np.minimum(high, design.window[1])
        tiled = design.mapped(lambda column, times=shape[0]: np.tile(column, times))  # type: ignore[misc]
        flat = low.ravel()
        extent = (flat.min(), flat.max()) if design.exact else None
        yield replace(
            tiled,
            low=flat,
            high=flat if design.exact else high.ravel(),
            groups=slices(shape[:1], size),
            extent=extent,
            faults={},
        )


def opened(model: Model, design: Sample) -> tuple[Lane, Lane]:
    """The rows' ends. A range that was cut at a limit of truncation is a censored value."""
    (lower, upper), inexact = design.window or (-np.inf, np.inf), design.low < design.high
    if model.discrete:
        lower, upper = np.ceil(lower), np.floor(upper)
    return (
        np.where(inexact & (design.low <= lower), -np.inf, design.low),
        np.where(inexact & (design.high >= upper), np.inf, design.high),
    )


def _drawn(
    model: Model,
    design: Sample,
    values: Mapping[str, float],
    shape: tuple[int, int],
    even: list[Array],
    rng: np.random.Generator,
) -> Lane:
    from scipy.special import ndtri

    given, window, edges = design.covariates or None, design.window, chart_of(model).edges
    if not isinstance(model, Marginalized):
        law = model.at(**values)
    elif model.shared:
        scores = [
            ndtri(even.pop(0) if len(even) > 2 else rng.random(shape[0]))[:, None] for _ in model.nuisances
        ]
        law = model.given_scores(scores, values)
    else:
        law = model.given_scores(rng.standard_normal((len(model.nuisances), *shape)), values)
        if window is not None:
            drawn = law.sample(shape, rng=rng, given=given)
            return redrawn_until_seen(model, values, drawn, design.covariates, window, rng)
    law = law if window is None else Truncated(law, *window)
    if not edges:
        return law.sample(shape, rng=rng, given=given)
    uniforms = _with_even_extremes(shape, even, rng)
    return law.quantile(1 - uniforms if edges[0].upper else uniforms, given=given)


def _with_even_extremes(shape: tuple[int, int], even: list[Array], rng: np.random.Generator) -> Lane:
    """Independent uniform values in each row, whose least and greatest come from evenly spread numbers."""
    count, size = shape
    uniforms, each = rng.random(shape), np.arange(count)
    first = rng.integers(size, size=count)
    if size > 1:
        greatest = even[1] ** (1 / (size - 1))
        uniforms *= greatest[:, None]
        uniforms[each, (first + rng.integers(1, size, size=count)) % size] = greatest
    uniforms[each, first] = 0.0
    least = -np.expm1(np.log1p(-even[0]) / size)[:, None]
    return least + (1 - least) * uniforms


def redrawn_until_seen(
    model: Marginalized,
    values: Mapping[str, float],
    drawn: Array,
    covariates: Mapping[str, Array],
    window: Sequence[Lane],
    rng: np.random.Generator,
) -> Array:
    """A value that could not be seen is drawn again together with its nuisances."""
    for _ in range(_MOST_REDRAWS):
        replicate, row = np.nonzero((drawn < window[0]) | (drawn > window[1]))
        if not len(row):
            return drawn
        law = model.given_scores(rng.standard_normal((len(model.nuisances), len(row))), values)
        drawn[replicate, row] = law.sample(
            len(row), rng=rng, given={k: c[row] for k, c in covariates.items()}
        )
    raise ConvergenceError("Too few simulated values lie within truncate=.")
