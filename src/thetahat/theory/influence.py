"""n times an estimator's variance as n grows: the mean square of its influence function."""

import numpy as np

from ..errors import ModelError
from ..estimation.estimates import natural
from ..estimation.estimators import moments_of
from ..estimation.matching import covariance_at
from ..estimation.outcomes import Outcome
from ..estimation.quantities import Target
from ..estimation.solving import Task, solve_batch
from ..estimation.starts import Starter
from ..likelihood.batches import Batch
from ..likelihood.chart import chart_of
from ..likelihood.frame import Frame
from ..likelihood.information import moves_a_sharp_end
from ..likelihood.terms import EXACT, Rows
from ..models.model import Model
from ..numerics.curvature import as_matrices
from ..numerics.lanes import Array, Lane, inner, stack
from ..symbolic.derivatives import jet
from ..symbolic.sums import WEIGHT
from .bounds import least_variance
from .contamination import SIMULATE, limit_and_variance
from .estimators import Bayesian, Estimator, Fitted, Function
from .nodes import Formulas, X
from .setting import Setting
from .tails import judged


def asymptotic_variance(estimator: Estimator, setting: Setting, target: Target) -> Lane:
    if setting.joint:
        raise ModelError(f"Under a shared nuisance, variances need not fall as 1/n. {SIMULATE}")
    method = getattr(estimator, "method", "ml")
    if isinstance(estimator, Bayesian) and estimator.model == setting.model:
        for name, (low, high) in estimator.prior.domain.items():
            if not np.all(
                (low < (truth := setting.values[setting.model.parameters.index(name)])) & (truth < high)
            ):
                raise ModelError(
                    f"A true value of {name} is not inside the range of its prior, {low:g} to {high:g}, "
                    f"so the posterior is not normal about it in the limit. {SIMULATE}"
                )
    if (
        isinstance(estimator, Fitted | Bayesian)
        and estimator.model == setting.model
        and method in ("ml", "spacings")
    ):
        return least_variance(setting, target, None)
    if not setting.complete or setting.design:
        raise ModelError(
            "With censoring, truncation or covariates, only the model's own likelihood has a limit here. "
            f"{SIMULATE}"
        )
    found = []
    for point, truth in enumerate(setting.truth(target)):
        if method in ("moments", "lmoments"):
            found.append(_of_moments(method, setting, point, target))
            continue
        if isinstance(estimator, Function):
            limit, variance = limit_and_variance(estimator, setting.model.at(**setting.named(point)))
            slack = 0.02
        else:
            assert isinstance(estimator, Fitted | Bayesian)
            limit, variance, slack = _of_another_model(estimator.model, estimator.target, setting, point)
        if not abs(limit - truth) <= slack * variance**0.5:
            raise ModelError(
                f"At {setting.place(point)} an estimator tends to {limit:.6g}, where {target.text} is "
                f"{truth:.6g}. It is not consistent, so it has no asymptotic efficiency. Compare mean "
                "squared errors with risk()."
            )
        found.append(variance)
    return np.array(found)


def _batch(x: Array, weights: Array | None = None) -> Batch:
    columns = {X: x} if weights is None else {X: x, WEIGHT: weights}
    return Batch(columns, [Rows(EXACT, columns)])


def _of_moments(method: str, setting: Setting, point: int, target: Target) -> Lane:
    model, values = setting.model, setting.named(point)
    x = model.at(**values).quantile(np.linspace(0.01, 0.99, 50))
    starter = Starter(frame := Frame(model, chart_of(model), _batch(x)))
    truth = starter.moved(values)
    _, *slopes = target.slopes(frame)(truth, None)
    variance = len(x) * inner(
        slopes, [inner(row, slopes) for row in covariance_at(moments_of(method, frame), starter, truth)]
    )
    # Where the moments of twice the order do not exist, the estimates converge more slowly.
    return variance if variance >= 0 else np.inf


def _of_another_model(
    model: Model, target: Target, setting: Setting, point: int
) -> tuple[float, float, float]:
    """The limit of its estimate, and Huber's sandwich there."""
    nodes = Formulas(setting.model, setting.named(point)).nodes(None, None, 2)
    x, weights = (np.ravel(part)[np.ravel(nodes[1]) > 1e-40] for part in nodes)
    problem = moves_a_sharp_end(model.structure) or (model.discrete and not setting.model.discrete)
    solution = None if problem else solve_batch(Task(model, None, "ml", None), _batch(x, 1e6 * weights))  # type: ignore[arg-type]
    if solution is None or solution.verdict.outcome != Outcome.OK:
        raise ModelError(
            f"At {setting.place(point)}, the likelihood of {model} has no regular maximum in the limit. "
            f"{SIMULATE}"
        )
    params = natural(solution)[0]
    formulas, size = Formulas(model, dict(zip(model.parameters, params, strict=True))), len(params)
    found = stack(
        formulas("jet", lambda: jet(formulas.functions.log_density_inside(X), formulas.parameters), x), len(x)
    )
    curvature = as_matrices(list(found[size + 1 :] @ weights), size, 1)[0]
    influence = (
        np.linalg.solve(curvature, np.array(target.gradient(model, params), float)) @ found[1 : size + 1]
    )
    rows = np.sqrt(weights) * influence
    if not setting.model.discrete:
        rows, x, weights = (part.reshape(1, 1, -1, 1) for part in (rows, x, weights))
        rows, error = judged(rows, x, weights)
        if error[0] > 1e-3:
            raise ModelError(
                f"At {setting.place(point)}, an estimator's variance is nearly infinite. {SIMULATE}"
            )
    return float(target.at(model, params)), float((rows * rows).sum()), 1e-5
