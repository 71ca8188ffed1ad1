"""The variance of one estimator against another's: in the limit, or simulated at a sample size."""

from typing import Any, Unpack

import numpy as np

from ..errors import ModelError
from ..models.model import Given
from ..models.text import ModelLike
from ..numerics.lanes import Array
from .bounds import At
from .estimators import as_estimator
from .influence import asymptotic_variance
from .risk import Experiment
from .setting import Scheme, Setting
from .simulated import with_error


def efficiency(
    model: ModelLike,
    estimator: Any,
    at: At = None,
    *,
    versus: Any = "ml",
    of: str | None = None,
    n: int | None = None,
    reps: int = 20_000,
    rng: int | np.random.Generator | None = 0,
    given: Given = None,
    **scheme: Unpack[Scheme],
) -> Any:
    """The variance of ``versus`` over that of ``estimator``: below 1 if the estimator is the worse.

    Estimators and the other keywords are as for `risk`. Variances ignore bias, which `risk` measures.

    Parameters
    ----------
    n : int, optional
        Simulate samples of this size; the result's ``error`` is then its Monte Carlo standard error. Without
        it, the variances are the asymptotic ones, from each estimator's influence function.

    Examples
    --------
    >>> import numpy as np
    >>> import thetahat as th
    >>> muon = th.Density("(1 + alpha*x)/2", support=(-1, 1), bounds={"alpha": (-1, 1)})
    >>> round(th.efficiency(muon, "moments", at={"alpha": 0.5}), 6)
    0.921884
    >>> round(th.efficiency("Normal(sd=1)", lambda x: np.median(x, axis=-1), at={"mean": 0}), 3)
    0.637
    """
    with np.errstate(all="ignore"):
        setting = Setting(model, at, scheme, given)
        if n is not None:
            ratio, error = _simulated(
                Experiment(setting, {"estimator": estimator, "versus": versus}, n, reps, rng, of)
            )
            return with_error(setting.shaped(ratio), setting.shaped(error))
        target = setting.target(of)
        own, other = (
            asymptotic_variance(as_estimator(given, setting, target.text), setting, target)
            for given in (estimator, versus)
        )
        if (undefined := np.isnan(ratio := other / own)).any():
            raise ModelError(
                f"At {setting.place(int(undefined.argmax()))} neither variance falls as 1/n, so they have no "
                "ratio in the limit. Give n= to simulate instead."
            )
        return setting.shaped(ratio)


def _simulated(experiment: Experiment) -> tuple[Array, Array]:
    """Both estimators see the same samples, so the error of the ratio allows for their correlation."""
    count, powers = experiment.setting.count, np.arange(5)[:, None]
    sums, (pivots, units) = np.zeros((count, 5, 5)), np.full((2, count, 2, 1), np.nan)
    for points, x in experiment.blocks("Simulating"):
        found = np.array([e.estimates(experiment.samples, x) for e in experiment.estimators.values()])
        for point, pair in zip(points, np.split(found, len(points), axis=1), strict=True):
            if not np.isfinite(pair).all():
                name = list(experiment.estimators)[np.isfinite(pair).all(axis=1).argmin()]
                raise ModelError(
                    f"At {experiment.setting.place(point)} and this n, the {name} has no finite estimate for "
                    "some samples, so it has no variance. risk() counts those, and measures the rest."
                )
            if np.isnan(pivots[point]).any():
                pivots[point], spread = pair.mean(axis=1, keepdims=True), pair.std(axis=1, keepdims=True)
                units[point] = np.where(spread > 0, spread, 1.0)
            a, b = (pair - pivots[point]) / units[point]
            sums[point] += np.einsum("ik,jk->ij", a**powers, b**powers)
    m = sums.transpose(1, 2, 0) / experiment.reps
    own, other = m[2, 0] - m[1, 0] ** 2, m[0, 2] - m[0, 1] ** 2
    # The pivots are near enough to the means for the error's own formula.
    spread = m[4, 0] / m[2, 0] ** 2 + m[0, 4] / m[0, 2] ** 2 - 2 * m[2, 2] / (m[2, 0] * m[0, 2])
    ratio = other / own * (units[:, 1, 0] / units[:, 0, 0]) ** 2
    return ratio, ratio * np.sqrt(np.maximum(spread, 0.0) / experiment.reps)
