"""Simulated samples of a setting."""

from functools import cached_property
from typing import Any

import numpy as np

from ..data.groups import slices
from ..data.sample import Sample
from ..errors import ModelError
from ..estimation.replicates import redrawn_until_seen
from ..models.model import Model
from ..models.truncated import Truncated
from ..nuisance.model import Marginalized
from ..nuisance.priors import as_variate
from ..numerics.lanes import Array, Lane
from ..numerics.threads import spread
from .setting import Setting

LARGEST_SAMPLE = 10_000_000
_PROBE, _WORTH_HALVING = 200, 2**16


class Samples:
    """Of ``n`` units each, which take the design's rows in turn."""

    def __init__(self, setting: Setting, n: int, seed: int) -> None:
        if n % setting.rows or n > LARGEST_SAMPLE:
            raise ModelError(
                f"n must be a multiple of the design's {setting.rows:,} rows, and at most {LARGEST_SAMPLE:,}."
            )
        self.setting, self.n, self._seed = setting, n, seed
        self.given = {
            name: np.tile(column, n // setting.rows) for name, column in setting.design.items()
        } or None
        ends = (*setting.censor, *setting.window)
        self._left, self._right, *self._window = (
            far if end is None else end[0] if setting.rows == 1 else np.tile(end, n // setting.rows)
            for end, far in zip(ends, [-np.inf, np.inf] * 2, strict=True)
        )
        self.truncated = any(end is not None for end in setting.window)

    def within_window(self, law: Model) -> Model:
        return Truncated(law, *self._window) if self.truncated else law

    def _drawn(self, point: int, count: int, rng: np.random.Generator, inverting: bool) -> Lane:
        model, values, shape = self.setting.model, self.setting.named(point), (count, self.n)
        if isinstance(model, Marginalized) and model.criterion == "mean":
            law = model.given_scores(
                rng.standard_normal((len(model.latent), count, 1 if model.shared else self.n)), values
            )
            if self.truncated and not model.shared:
                drawn = law.sample(shape, rng=rng, given=self.given)
                return redrawn_until_seen(model, values, drawn, self.given or {}, self._window, rng)
        else:
            law = model.at(**values)
            law = law.plugged_in() if isinstance(law, Marginalized) and law.recipe.plug_in else law
        law = self.within_window(law)
        if not inverting:
            return law.sample(shape, rng=rng, given=self.given)
        from scipy.special import ndtr

        scores = rng.standard_normal(shape)
        if self.given or any(map(np.ndim, law.fixed.values())) or (law.discrete and law.sd() > 1000):
            return law.quantile(ndtr(scores), given=self.given)
        return as_variate(law).at(scores)

    @cached_property
    def _inverting(self) -> bool:
        """Whether the family's own sampler uses more random numbers at some true values than at others."""
        states = set()
        for point in range(self.setting.count if self.setting.count > 1 else 0):
            self._drawn(point, -(-_PROBE // self.n), rng := np.random.default_rng(0), False)
            states.add(rng.random())
        return len(states) > 1

    def draw(self, point: int, chunk: int, count: int) -> Lane:
        """``(count, n)``. A chunk has the same random numbers at every point of the grid."""
        inverting, halves = self._inverting, count > 1 and count * self.n >= _WORTH_HALVING
        sizes = [count // 2, count - count // 2] if halves else [count]

        def half(i: int) -> Lane:
            return self._drawn(point, sizes[i], np.random.default_rng([self._seed, chunk, i]), inverting)

        return np.concatenate(spread(half, range(len(sizes))))

    def clipped(self, x: Array) -> Array:
        """A censored value stands at its limit."""
        return x if self.setting.censor[0] is self.setting.censor[1] else np.clip(x, self._left, self._right)

    def excess_censored(self, law: Model, x: Array) -> list[Array]:
        """For each side that is censored, a sample's share of such values less its expectation."""
        ends = (self._left, self._right - law.discrete * 0.5)
        return [
            ((x <= end) - law.cdf(end, given=self.given)).mean(axis=1)
            for end, stated in zip(ends, self.setting.censor, strict=True)
            if stated is not None
        ]

    def seen(self, model: Model, x: Array) -> Sample:
        """Rows of values as one group each, for a model that may use fewer covariates."""
        count, given = len(x), self.given or {}
        if missing := [name for name in model.covariates if name not in given]:
            raise ModelError(f"An estimator depends on {missing[0]!r}, which the generating model does not.")

        def tiled(column: Any) -> Lane:
            return np.tile(column, count) if np.ndim(column) else np.float64(column)

        low = high = np.asarray(x, float).ravel()
        if self.setting.censor[0] is not self.setting.censor[1]:
            left, right, (lower, upper) = self._left, self._right, self._window
            if model.discrete:
                left, right, lower, upper = np.floor(left), np.ceil(right), np.ceil(lower), np.floor(upper)
            low = np.where(x <= left, lower, np.maximum(np.minimum(x, right), lower)).ravel()
            high = np.where(x >= right, upper, np.minimum(np.maximum(x, left), upper)).ravel()
        return Sample(
            low,
            high,
            {},
            window=(tiled(self._window[0]), tiled(self._window[1])) if self.truncated else None,
            covariates={name: tiled(given[name]) for name in model.covariates},
            groups=slices((count,), self.n),
            extent=(low.min(), low.max()) if low is high else None,
        )
