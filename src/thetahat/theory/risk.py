"""How estimators fare in simulation, over a grid of true values."""

from collections.abc import Iterator, Mapping
from typing import Any, Unpack

import numpy as np

from ..errors import ModelError
from ..estimation.intervals import check_level
from ..estimation.simulation import Settings
from ..models.model import Given
from ..models.text import ModelLike
from ..numerics.lanes import Array
from ..numerics.progress import with_progress
from .bounds import At
from .estimators import as_estimator
from .samples import Samples
from .setting import Scheme, Setting, checked_count
from .study import Study
from .tally import Tally

_CHUNK, _BLOCK = 2**17, 2**21
"""Values that are drawn from one seed, and that are fitted at once."""


def risk(
    model: ModelLike,
    estimators: Any = "ml",
    at: At = None,
    *,
    n: int,
    reps: int = 10_000,
    rng: int | np.random.Generator | None = 0,
    of: str | None = None,
    level: float = 0.95,
    given: Given = None,
    **scheme: Unpack[Scheme],
) -> Study:
    """The bias, variance, mean squared and mean absolute error, and coverage of estimators, by simulation.

    Every estimator sees the same samples, and every true value the same random numbers.

    Parameters
    ----------
    model : Model or str
        It generates the data.
    estimators : dict, list, or one estimator
        Each is a method's name (as for `fit`), a model that is fitted by its likelihood, a function of the
        last axis of an array, or a `Bayes`.
    at : dict
        The true value of each free parameter. Arrays broadcast to a grid.
    n, reps : int
        The size of a sample, and how many there are at each point of the grid.
    of : str
        The quantity that is estimated. May be left out with one parameter.
    level : float
        Of the intervals whose coverage is measured.
    design, censor, truncate, given
        As for `cramer_rao`. A function sees a censored value at its limit.

    Examples
    --------
    >>> import thetahat as th
    >>> study = th.risk("Normal(mean=0)", {"ml": "ml"}, at={"sd": [1, 2]}, n=5, of="sd**2", reps=100_000)
    >>> study.mse["ml"].round(1)
    array([0.4, 6.4])
    """
    check_level(level)
    with np.errstate(all="ignore"):
        experiment = Experiment(Setting(model, at, scheme, given), _named(estimators), n, reps, rng, of)
        return Study(experiment, experiment.tallies(), level)


def _named(estimators: Any) -> dict[str, Any]:
    if isinstance(estimators, Mapping):
        named = {str(name): estimator for name, estimator in estimators.items()}
    else:
        estimators = list(estimators) if isinstance(estimators, list | tuple) else [estimators]
        named = {e if isinstance(e, str) else getattr(e, "__name__", None) or repr(e): e for e in estimators}
    if not named or len(named) < len(estimators):
        raise ModelError('Give each estimator a name of its own, as in {"ml": "ml", "median": function}.')
    return named


class Experiment:
    def __init__(
        self, setting: Setting, estimators: Mapping[str, Any], n: Any, reps: Any, rng: Any, of: Any
    ) -> None:
        target = setting.target(of)
        self.setting, self.of, self.truth = setting, target.text, setting.truth(target)
        self.samples = Samples(setting, checked_count(n, "n"), Settings.read(rng, None).seed)
        self.reps = checked_count(reps, "reps", 2)
        self.estimators = {name: as_estimator(given, setting, self.of) for name, given in estimators.items()}

    def blocks(self, what: str) -> Iterator[tuple[range, Array]]:
        """Points of the grid, and a chunk of samples at each, one after another."""
        samples, count = self.samples, self.setting.count
        length = min(max(_CHUNK // samples.n, 1), self.reps)
        width = max(_BLOCK // (length * samples.n), 1)
        across = -(-count // width)
        for step in with_progress(range(-(-self.reps // length) * across), what):
            chunk, first = step // across, step % across * width
            points, size = range(first, min(first + width, count)), min(length, self.reps - chunk * length)
            drawn = [samples.draw(point, chunk, size) for point in points]
            yield points, np.concatenate(drawn) if len(drawn) > 1 else drawn[0]

    def tallies(self) -> dict[str, Tally]:
        tallies = {name: Tally(self.setting.count) for name in self.estimators}
        for points, x in self.blocks("Simulating"):
            for name, estimator in self.estimators.items():
                found = estimator.estimates(self.samples, x).reshape(len(points), -1)
                for point, estimates in zip(points, found, strict=True):
                    tallies[name].add(point, estimates - self.truth[point])
        return tallies

    def covered(self, level: float) -> dict[str, Array]:
        """The share of all replicates whose interval holds the truth. One with no interval is a miss."""
        counts = {name: np.zeros(self.setting.count) for name in self.estimators}
        for points, x in self.blocks("Simulating intervals"):
            for name, estimator in self.estimators.items():
                if (ends := estimator.intervals(self.samples, x, level)) is None:
                    counts[name][:] = np.nan
                else:
                    (low, high), truth = ends.reshape(2, len(points), -1), self.truth[points, None]
                    counts[name][points] += ((low <= truth) & (truth <= high)).sum(axis=1)
        return {name: count / self.reps for name, count in counts.items()}
