"""The information of a whole sample that one draw of the nuisances served.

It is the mean of minus the Hessian over simulated samples. Sums of the standardised values, whose means are
known, serve as control variates. They leave no error where the model is normal, and little elsewhere.
"""

import numpy as np

from ..errors import ConvergenceError, ModelError
from ..estimation.solving import Task, each_batch
from ..estimation.starts import Starter
from ..likelihood.batches import Batch
from ..likelihood.chart import chart_of
from ..likelihood.frame import Frame
from ..nuisance.model import Marginalized
from ..nuisance.shared import objective_of
from ..numerics.curvature import as_matrices
from ..numerics.lanes import Array, Lane, stack
from .information import check_regular
from .samples import Samples
from .setting import Setting

_ROWS, _FEWEST, _MOST = 2_000_000, 2000, 60_000
LARGEST_SAMPLE, _ACCEPTABLE = 20_000, 0.02


def joint_roots(setting: Setting, n: int) -> Array:
    """Roots of the whole sample's information, ``(points, p, p)``."""
    check_regular(setting)
    if n > LARGEST_SAMPLE:
        raise ModelError(
            f"Under a shared nuisance the information is simulated, for n up to {LARGEST_SAMPLE:,}."
        )
    return np.array([_root(Samples(setting, n, 0), point) for point in range(setting.count)])


def _root(samples: Samples, point: int) -> Lane:
    from scipy.special import ndtri

    setting, n, model = samples.setting, samples.n, samples.setting.model
    assert isinstance(model, Marginalized)
    values, rng, size = setting.named(point), np.random.default_rng(0), len(setting.values)
    count = int(np.clip(_ROWS // n, _FEWEST, _MOST))
    scores: Lane = ndtri(
        (rng.permuted(np.tile(np.arange(count), (len(model.nuisances), 1)), axis=1) + 0.5) / count
    )
    curvatures, controls = np.empty((count, size * size)), []

    def curvature(_: Task, batch: Batch) -> tuple[Lane, Array]:
        frame = Frame(model, chart_of(model), batch)
        truth = Starter(frame).moved(values)
        jet, width = objective_of(frame)(truth), len(truth[0])
        natural = frame.chart.natural(*truth, *frame.constants)[size:]
        inverse = np.linalg.inv(stack(natural, width).T.reshape(width, size, size))
        # In the parameters themselves the Hessian has one more term, which is a multiple of the score.
        return batch.groups, inverse.swapaxes(1, 2) @ as_matrices(jet[size + 1 :], size, width) @ inverse

    for part in np.array_split(np.arange(count), -(-count * n // _ROWS)):
        law = samples.within_window(model.given_scores(scores[:, part, None], values))
        x = law.sample((len(part), n), rng=rng, given=samples.given)
        for groups, found in each_batch(Task(model, samples.seen(model, x), "ml", None), curvature):
            curvatures[part[groups]] = found.reshape(len(found), -1)
        controls.append(_controls(law, x, scores[:, part], samples))
    known = np.hstack(controls).T
    known = known[:, np.isfinite(known).all(axis=0)]
    if not np.isfinite(curvatures).all():
        raise ConvergenceError(
            f"The likelihood of some simulated samples could not be computed at {setting.place(point)}."
        )
    weights = np.linalg.lstsq(known := np.c_[np.ones(count), known], curvatures)[0]
    mean, errors = weights[0].reshape(size, size), (curvatures - known @ weights).std(axis=0) / count**0.5
    if (errors[:: size + 1] > _ACCEPTABLE * np.abs(mean.diagonal())).any():
        raise ConvergenceError(
            f"At {setting.place(point)} the information of a sample varies too much to be simulated to "
            f"{_ACCEPTABLE:.0%}, as it does when nearly every value is censored. Use risk() instead."
        )
    unit = np.sqrt(np.abs(mean.diagonal())) + 1e-300
    sizes, ways = np.linalg.eigh(mean / unit / unit[:, None])
    return np.sqrt(np.where(sizes > 1e-10, sizes, 0.0))[:, None] * ways.T * unit


def _controls(law: Lane, x: Array, scores: Array, samples: Samples) -> Array:
    """Functions of each sample whose means are zero."""
    z = (
        (x - law.mean(given=samples.given)) / law.sd(given=samples.given)
        if not samples.truncated
        else np.nan * x
    )
    total, squares = z.sum(axis=1) / samples.n**0.5, (z * z).mean(axis=1) - 1
    own = np.array([total, total * total - 1, squares, *samples.excess_censored(law, x)])
    return np.vstack([own, scores, scores * scores - 1, *(own * w for w in scores)])
