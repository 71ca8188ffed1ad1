"""The kinds of estimator that can be studied, each as a function of many simulated samples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..bayes import solving as bayes
from ..bayes.inference import concluded
from ..bayes.priors import Prior
from ..errors import Error, ModelError, choices, quoted
from ..estimation.estimators import ESTIMATORS
from ..estimation.fitting import check_request
from ..estimation.quantities import Target
from ..estimation.results import GroupedFit
from ..estimation.solving import Task, solve_groups
from ..models.model import Model
from ..models.text import ModelLike, as_model
from ..numerics.lanes import Array, Lane
from ..numerics.table import Table
from .samples import Samples
from .setting import Setting

POINTS = ("mean", "median", "mode")
_WORTH_A_TABLE = 200_000


@dataclass(frozen=True)
class Bayes:
    """An estimator for `risk` and `efficiency`: a point of the quantity's posterior.

    Parameters
    ----------
    prior : dict, distribution or str
        As for `posterior`.
    point : {"mean", "median", "mode"}
    model : Model or str, optional
        By default the one that generates the data.
    """

    prior: Any
    point: Literal["mean", "median", "mode"] = "mean"
    model: ModelLike | None = None

    def __post_init__(self) -> None:
        if self.point not in POINTS:
            raise ModelError(f"There is no point {quoted(self.point)}. {choices(str(self.point), POINTS)}")


class Estimator:
    """Samples are the rows of ``x``. One that has no estimate gives NaN."""

    def estimates(self, samples: Samples, x: Array) -> Array:
        raise NotImplementedError

    def intervals(self, samples: Samples, x: Array, level: float) -> Array | None:
        """``(2, samples)``; None if this kind has none."""
        return None


def as_estimator(given: Any, setting: Setting, of: str) -> Estimator:
    if isinstance(given, Bayes):
        return Bayesian(given, setting, of)
    if isinstance(given, str) and given in ESTIMATORS:
        return Fitted(setting.model, given, setting, of)
    if isinstance(given, str | Model) or (isinstance(given, type) and issubclass(given, Model)):
        try:
            model = as_model(given)
        except ModelError as error:
            raise ModelError(f"An estimator is one of {', '.join(ESTIMATORS)}, or a model. {error}") from None
        return Fitted(model, "ml", setting, of)
    if not callable(given):
        raise ModelError(
            f"An estimator is a method's name, a model, a function or th.Bayes, not {quoted(given)}."
        )
    return Function(given)


def _target(model: Model, setting: Setting, of: str) -> Target:
    return Target(model, of, {k: v for k, v in (setting.given or {}).items() if k in model.covariates})


class Fitted(Estimator):
    def __init__(self, model: Model, method: str, setting: Setting, of: str) -> None:
        check_request(model, method, None)
        if (
            method != "ml"
            and not setting.complete
            and (method != "spacings" or setting.window != (None, None))
        ):
            raise ModelError(
                f'The method {quoted(method)} cannot use such censoring or truncation. Use "ml".'
            )
        self.model, self.method, self.target = model, method, _target(model, setting, of)
        self._table: _Tabulated | None = None

    def _task(self, samples: Samples, x: Array) -> Task:
        return Task(self.model, samples.seen(self.model, x), self.method, None)

    def _solved(self, samples: Samples, x: Array) -> Array:
        estimates = solve_groups(self._task(samples, x))[0]
        return np.where(
            np.isnan(estimates.params[0]), np.nan, self.target.at(self.model, list(estimates.usable))
        )

    def estimates(self, samples: Samples, x: Array) -> Array:
        if samples.n > 1:
            return self._solved(samples, x)
        # The estimate from one value is a function of it, so very many need only some fits.
        if samples.setting.model.discrete:
            distinct, which = np.unique(x, return_inverse=True)
            return self._solved(samples, distinct[:, None])[which.ravel()]
        if self._table is None and len(x) >= _WORTH_A_TABLE:
            self._table = _Tabulated(
                lambda values: self._solved(samples, values[:, None]), x[:: len(x) // 4096, 0]
            )
        return self._solved(samples, x) if self._table is None else self._table(x[:, 0])

    def intervals(self, samples: Samples, x: Array, level: float) -> Array:
        task = self._task(samples, x)
        fit = GroupedFit(task, *solve_groups(task))
        if np.isnan(fit.loglik).all():
            return np.full((2, len(x)), np.nan)
        return np.array(list(fit.interval(self.target.text, level=level, given=self.target.given)))


class _Tabulated:
    """A function of a value, on an axis that is linear among the values and logarithmic far beyond them."""

    def __init__(self, function: Callable[[Array], Array], values: Array) -> None:
        low, self._centre, high = np.quantile(values, [0.25, 0.5, 0.75])
        self._function, self._unit = function, (high - low) / 2 or 1.0

    @cached_property
    def _table(self) -> Table:
        return Table(lambda u: self._function(self._centre + self._unit * np.sinh(u)), 3.5, 3000, 3, 1e-6)

    def __call__(self, x: Array) -> Array:
        found = self._table.known(np.arcsinh((x - self._centre) / self._unit))
        if len(missing := np.flatnonzero(np.isnan(found))):
            found[missing] = self._function(x[missing])
        return found


class Bayesian(Estimator):
    def __init__(self, bayes: Bayes, setting: Setting, of: str) -> None:
        self.model = setting.model if bayes.model is None else as_model(bayes.model)
        check_request(self.model, "ml", None)
        self.prior, self._point, self.target = (
            Prior(self.model, bayes.prior),
            bayes.point,
            _target(self.model, setting, of),
        )

    def _summary(self, samples: Samples, x: Array, summary: Callable[[Any], Any], rows: int) -> Array:
        post = concluded(
            bayes.Task(self.model, self.prior, samples.seen(self.model, x), None, None, 0), quiet=True
        )
        if not (post.status == "ok").any():
            return np.full((rows, len(x)), np.nan)
        return np.reshape(summary(post.marginal(self.target.text, given=self.target.given)), (rows, -1))

    def estimates(self, samples: Samples, x: Array) -> Lane:
        return self._summary(samples, x, lambda marginal: getattr(marginal, self._point)(), 1)[0]

    def intervals(self, samples: Samples, x: Array, level: float) -> Array:
        return self._summary(samples, x, lambda marginal: list(marginal.interval(level)), 2)


class Function(Estimator):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __call__(self, x: Array) -> Array:
        """The function may change its argument, so it gets a copy."""
        try:
            found = np.asarray(self._function(x.copy()))
        except Error:
            raise
        except (ValueError, TypeError, IndexError) as error:
            raise ModelError(f"{_LAST_AXIS} Given an array of shape {x.shape}, it raised: {error}") from error
        if found.shape != x.shape[:-1] or found.dtype.kind not in "biuf":
            raise ModelError(
                f"{_LAST_AXIS} Given shape {x.shape}, it returned {found.dtype} of shape {found.shape}."
            )
        return found.astype(float, copy=False)

    def estimates(self, samples: Samples, x: Array) -> Array:
        return self(samples.clipped(x))

    def positions(self, x: Array) -> list[int]:
        """Those along the last axis that it reads: all, unless it reaches its argument by indexing alone."""
        try:
            self._function(watched := _Watched(x))
        except Exception:
            return list(range(x.shape[-1]))
        return sorted(watched.read)


class _Watched:
    """Allows indexing, and notes where. Any other use of it fails."""

    def __init__(self, x: Array) -> None:
        self._x, self.shape, self.ndim, self.read = x, x.shape, x.ndim, set[int]()

    def __getitem__(self, key: Any) -> Any:
        if not all(isinstance(k, int | slice | list) or k is ... for k in np.index_exp[key]):
            raise TypeError
        self.read.update(np.ravel(np.broadcast_to(np.arange(self.shape[-1]), self.shape)[key]).tolist())
        return self._x[key].copy()

    def __array__(self, *_: object, **__: object) -> Any:
        raise TypeError

    __eq__ = __ne__ = __bool__ = __iter__ = __array__


_LAST_AXIS = (
    "An estimator gives a number for each sample on the last axis, as lambda x: x.mean(axis=-1) does."
)
