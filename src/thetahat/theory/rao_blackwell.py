"""An estimator's mean given the sufficient statistics, which has the same bias and no more variance."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..data.keywords import read_columns
from ..data.reading import sample_of
from ..errors import DataError, ModelError, quoted
from ..estimation.simulation import Settings
from ..likelihood.admission import admit
from ..models.model import as_numbers
from ..models.text import ModelLike, as_model
from ..numerics.lanes import Array
from ..symbolic.primitive import symbols_in
from .estimators import Function
from .factorization import factorize
from .given_sum import GivenSum
from .setting import checked_count
from .simulated import with_error
from .textbook import trial_values

_DRAWS, _FEWEST, _CELLS, _BUDGET = 100_000, 1000, 2**22, 2e8
_NODES = 96


def rao_blackwell(
    model: ModelLike,
    estimator: Callable[[Any], Any],
    *,
    draws: int | None = None,
    rng: int | np.random.Generator | None = 0,
) -> "RaoBlackwellized":
    """Improve an estimator, a function of an array's last axis, by conditioning on sufficient statistics.

    Parameters
    ----------
    draws : int, optional
        How many samples are drawn where the mean cannot be summed. By default up to 100,000.

    Returns
    -------
    callable
        It acts on the last axis too. Its result has an ``error``: the Monte Carlo standard error, or 0.

    Examples
    --------
    >>> import thetahat as th
    >>> improved = th.rao_blackwell("poisson", lambda x: x[..., 0] == 0)
    >>> value = improved([2, 0, 3, 1, 4, 2, 0, 1, 3, 2])
    >>> round(value / 0.9**18, 12), value.error
    (1.0, 0.0)
    """
    if not callable(estimator):
        raise ModelError(
            f"The estimator is a function, such as lambda x: x[..., 0], but it is {quoted(estimator)}."
        )
    draws = None if draws is None else checked_count(draws, "draws", 100)
    return RaoBlackwellized(model, estimator, draws, Settings.read(rng, None).seed)


class RaoBlackwellized:
    """
    Attributes
    ----------
    statistics : list of str
        Sufficient statistics of the model.
    """

    def __init__(
        self, model: ModelLike, estimator: Callable[[Any], Any], draws: int | None, seed: int
    ) -> None:
        self.model = model = as_model(model)
        self._function, self._draws, self._seed = Function(estimator), draws, seed
        self.statistics, structure = factorize(model).statistics, model.structure
        self._summed = model.discrete and self.statistics == ["sum(x)"]
        refused = bool(model.covariates or structure.law.latent or not self.statistics)
        if not refused:
            self._member = model.at(**{name: values[0] for name, values in trial_values(model, 1).items()})
            free = {structure.symbols[name] for name in model.parameters}
            self._free = {
                name for name, value in vars(structure.standard()).items() if symbols_in(value) & free
            }
            # Tied arguments can leave fewer statistics than the family's law conditions on.
            tied, trial = len(self._free) != len(self.statistics), self._member.sample((1, 3), rng=0)
            with np.errstate(all="ignore"):
                refused = not self._summed and (tied or self._resampled(trial, 2, 0) is None)
        if refused:
            cause = (
                "is not known here" if self.statistics else "does not help, as they do not reduce the sample"
            )
            raise ModelError(
                f"For {model}, the law of a sample given its sufficient statistics {cause}. Use the "
                "estimate of a fit, which depends on those statistics alone."
            )

    def __repr__(self) -> str:
        return f"An estimator's mean given {' and '.join(self.statistics)}, under {self.model}"

    def __call__(self, x: ArrayLike) -> Any:
        values = as_numbers(x, "The sample")
        if not np.ndim(values) or not values.size:
            raise DataError("The sample must be an array with at least one value along its last axis.")
        rows = values.reshape(-1, values.shape[-1])
        with np.errstate(all="ignore"):
            admit(self.model, sample_of(read_columns(rows.ravel(), {}, ())))
            means, errors = self._of_counts(rows) if self._summed else self._of_values(rows)
        return with_error(means.reshape(values.shape[:-1]), errors.reshape(values.shape[:-1]))

    def _count(self, rows: int, n: int) -> int:
        return self._draws or int(np.clip(_BUDGET / 4 / rows / n, _FEWEST, _DRAWS))

    def _of_counts(self, rows: Array) -> Array:
        totals, which = np.unique(rows.sum(axis=1), return_inverse=True)
        n, found = rows.shape[1], np.zeros((2, len(totals)))
        count = self._count(len(totals), 4 * n)
        for i, total in enumerate(totals):
            law, rng = GivenSum(self._member, n, total), np.random.default_rng(self._seed)
            some = law.draw(rng, 3)
            used = self._function.positions(some)
            if (listed := law.listed(len(used))) is not None:
                samples = np.tile(some[0], (len(listed[0]), 1))
                samples[:, used] = listed[0]
                found[0, i] = listed[1] @ self._function(samples)
            else:
                values = np.concatenate([self._function(law.draw(rng, size)) for size in _pieces(count, n)])
                found[:, i] = _mean(values, np.zeros(count))
        return found[:, which]

    def _resampled(self, rows: Array, count: int, piece: int) -> Any:
        """Samples ``(rows, count, n)`` with the statistics of each row, and their log-weights."""
        p, threshold = self._member._standard_values(None, "rao_blackwell"), self.model.structure.threshold
        origin = 0.0 if threshold is None or threshold in self._free else getattr(p, threshold)
        rng = np.random.default_rng([self._seed, piece])
        found = self.model.structure.law.resampled(rows[:, None] - origin, self._free, p, rng, count)
        return found and (found[0] + origin, found[1])

    def _of_values(self, rows: Array) -> Array:
        if len(rows) <= 4 * _NODES or len(self.statistics) > 1:
            return self._averaged(rows)
        # The same random numbers serve every row, so with one statistic the mean is a curve in it.
        key = self._resampled(rows, 1, 0)[0].sum(axis=(1, 2))
        order = np.argsort(key)
        by_rank, by_size = np.linspace(0, len(rows) - 1, _NODES), np.linspace(key.min(), key.max(), _NODES)
        nodes = order[
            np.unique(np.r_[by_rank.astype(int), np.searchsorted(key[order], by_size).clip(0, len(rows) - 1)])
        ]
        if np.ptp(key) <= 1e-9 * np.abs(key).max():
            return self._averaged(rows)
        nodes = nodes[np.r_[True, np.diff(key[nodes]) > 0]]
        places, (means, errors) = key[nodes], self._averaged(rows[nodes])
        found = np.array([np.interp(key, places, curve) for curve in (means, errors)])
        # Where a node is off the line between its neighbours, the curve may have a step.
        between = means[:-2] + (means[2:] - means[:-2]) * (places[1:-1] - places[:-2]) / (
            places[2:] - places[:-2]
        )
        bent = np.r_[False, np.abs(means[1:-1] - between) > errors[1:-1] + 1e-9 * np.abs(between), False]
        cell = np.searchsorted(places, key).clip(1, len(places) - 1)
        if (again := bent[cell] | bent[cell - 1] | (len(places) < 3)).any():
            found[:, again] = self._averaged(rows[again])
        return found

    def _averaged(self, rows: Array) -> Array:
        n, found = rows.shape[1], []
        count = self._count(len(rows), n)
        for part in np.array_split(
            rows, -(-len(rows) * count * n // _CELLS) if count * n < _CELLS else len(rows)
        ):
            values, logs = [], []
            for piece, size in enumerate(_pieces(count, n) if len(part) else ()):
                samples, log_weights = self._resampled(part, size, piece)
                values.append(self._function(samples.reshape(-1, n)).reshape(len(part), size))
                logs.append(np.broadcast_to(log_weights, values[-1].shape))
            if values:
                found.append(_mean(np.hstack(values), np.hstack(logs)))
        return np.hstack(found)


def _mean(values: Array, logs: Array) -> Array:
    """With weights that have these logarithms, along the last axis; and its standard error."""
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    means = (weights * values).sum(axis=-1)
    errors = np.linalg.norm(weights * (values - means[..., None]), axis=-1)
    # An event that no draw has met, or that all have, may still have a probability near this.
    unseen = (values == 0).all(axis=-1) | (values == 1).all(axis=-1)
    return np.array([means, np.where(unseen, 1 / values.shape[-1], errors)])


def _pieces(count: int, n: int) -> list[int]:
    """Numbers of samples that fit in memory."""
    step = max(_CELLS // n, 1)
    return [min(step, count - start) for start in range(0, count, step)]
