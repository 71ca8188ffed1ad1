"""The likelihood-ratio test, once it is shown that one model lies within the other, and where.

The larger model is fitted to an ideal sample, huge and without noise, of the smaller one's distribution. It
must reproduce that distribution, and the shape of its likelihood there tells which null law applies.
"""

from typing import Any, NamedTuple

import numpy as np

from ..errors import ConvergenceError, DataError, Error, ModelError
from ..likelihood.information import moves_a_sharp_end
from ..models.model import Model
from ..nuisance.model import is_own_law
from ..numerics.lanes import Lane
from ..symbolic.primitive import symbols_in
from .fitting import fit
from .results import Result, as_quantity

_IDEAL, _ROWS, _WIDEST = 1e8, 500, 2000
"""The ideal sample's size, the most rows of covariates in it, and the most counts for one row."""
_INSTEAD = "Rank the models with compare() instead."


class RatioTest(NamedTuple):
    """Twice the gain in log-likelihood, and the chance of as much if the smaller model is true."""

    statistic: Any
    df: int
    pvalue: Any
    boundary: bool
    """Whether the smaller model is at a limit of the larger, so that the chi-square's tail is halved."""


def likelihood_ratio_test(smaller: Result, larger: Result) -> RatioTest:
    """The large-sample test of a fit against that of a model that includes it, on the same data.

    With groups, each is tested; one where either fit fails or the smaller is at a limit holds NaN.

    Raises
    ------
    ModelError
        If the models are not nested, or neither a chi-square nor half of one is the statistic's law.

    Examples
    --------
    >>> import thetahat as th
    >>> x = [0.5, 2.1, 3.8, 5.2, 4.6, 1.9, 2.5]
    >>> round(th.likelihood_ratio_test(th.fit("exponential", x), th.fit("weibull", x)).pvalue, 3)
    0.063
    """
    from scipy.special import chdtrc

    _check(smaller, larger)
    df, regular = len(larger.params) - len(smaller.params), np.ravel(smaller.status) == "ok"
    if df < 1:
        raise ModelError(f"The fit with fewer free parameters comes first. If they have as many: {_INSTEAD}")
    if not regular.any():
        raise ModelError(f"The smaller fit is at a limit, or failed, so no chi-square law holds. {_INSTEAD}")
    group = int((regular & np.isfinite(np.ravel(larger.loglik))).argmax())
    null = smaller.model.at(**{name: float(np.ravel(value)[group]) for name, value in smaller.params.items()})
    with np.errstate(all="ignore"):
        limits = _limits_reached(null, larger.model, _design(smaller, larger, group))
        gain = np.where(regular, 2 * np.ravel(larger.loglik - smaller.loglik), np.nan)
    if limits and (df, len(limits)) != (1, 1):
        raise ModelError(
            f"The smaller model has {limits[0]} at a limit of its range, and differs in more than that, so "
            "the statistic is no chi-square. Test one parameter at a time, or use compare()."
        )
    slack = 1e-7 + 1e-12 * np.abs(np.ravel(smaller.loglik))
    if smaller._count is None and gain[0] < -100 * slack[0]:
        raise ConvergenceError("The larger fit is at a lower maximum than the smaller. Refit it with start=.")
    gain = np.where(gain < -100 * slack, np.nan, np.where(gain < slack, 0.0, gain))
    pvalue = chdtrc(df, gain) / np.where(gain > 0, 1 + len(limits), 1)
    return RatioTest(smaller._shaped(gain), df, smaller._shaped(pvalue), bool(limits))


def _check(smaller: Result, larger: Result) -> None:
    for result in smaller, larger:
        if not isinstance(result, Result) or result.method != "ml":
            raise ModelError("likelihood_ratio_test takes two results of fit(), by maximum likelihood.")
        if not is_own_law(model := result.model):
            raise ModelError("Under a shared nuisance or the median criterion the ratio is no chi-square.")
        if moves_a_sharp_end(model.structure):
            raise ModelError(f"{model} fits an end of its support, so the ratio is no chi-square. {_INSTEAD}")

    def data(result: Result) -> list[Any]:
        sample = result._task.sample
        used = sample.used
        if sample.groups is not None:
            used = np.isfinite(np.ravel(larger.loglik + smaller.loglik))[sample.groups.codes] & used
        window, codes = sample.window or (-np.inf, np.inf), sample.groups.codes if sample.groups else None
        columns = sample.low, sample.high, sample.counts, codes, *window
        return [used, *(np.broadcast_to(1 if c is None else c, used.shape)[used] for c in columns)]

    if np.shape(smaller.n) != np.shape(larger.n) or not all(map(np.array_equal, data(smaller), data(larger))):
        raise DataError(
            "The two fits have different data, or dropped different rows. Fit both to the same rows."
        )


def _design(smaller: Result, larger: Result, group: int) -> dict[str, Lane]:
    """Distinct rows of the group's covariates, as columns, with those that hold each one's extremes."""
    sample = larger._task.sample
    if not (columns := smaller._task.sample.covariates | sample.covariates):
        return {}
    used = sample.used
    used &= True if sample.groups is None else sample.groups.codes == group
    rows = np.unique([column[used] for column in columns.values()], axis=1)
    kept = np.r_[: rows.shape[1] : rows.shape[1] // _ROWS + 1, rows.argmin(axis=1), rows.argmax(axis=1)]
    return dict(zip(columns, rows[:, np.unique(kept), None], strict=True))


def _limits_reached(null: Model, model: Model, design: dict[str, Lane]) -> list[str]:
    """The parameters that are at an end of their range where the model is the null distribution."""
    from scipy.special import ndtr

    def given(law: Model, columns: dict[str, Lane]) -> Any:
        return {name: columns[name] for name in law.covariates} or None

    rough = null.cornered or model.cornered or (null.composite and not null.discrete)
    scores = np.linspace(-6, 6, 1201 if rough else 49)
    design = {name: column[:: -(-len(column) // 40) if rough else 1] for name, column in design.items()}
    x, weights = null.quantile(ndtr(scores), given=given(null, design)), np.exp(-scores * scores / 2)
    if null.discrete and (span := (x[..., -1] - x[..., 0]).max()) < _WIDEST:
        x = x[..., :1] + np.arange(span + 1)
        weights = null.pdf(x, given=given(null, design))
    x, weights, *columns = np.broadcast_arrays(x, weights, *design.values())
    counts = np.round(_IDEAL * weights / weights.sum())
    data = {name: column[counts > 0] for name, column in zip(design, columns, strict=True)}
    x, counts = x[counts > 0], counts[counts > 0]
    apart = ModelError(f"{model} does not include the smaller model as a regular case. {_INSTEAD}")
    try:
        ideal = fit(model, x, counts=counts, data=given(model, data))
        gaps = ideal.distribution.logpdf(x, given=given(model, data)) - null.logpdf(
            x, given=given(null, data)
        )
        if (null.discrete, null.atom) != (model.discrete, model.atom) or not np.average(
            gaps**2, weights=counts
        ) < 1e-4**2:
            raise apart
        intervals = {name: ideal.interval(as_quantity(name)) for name in model.parameters}
    except Error as error:
        raise apart from None if error is apart else error
    limits = [name for name, interval in intervals.items() if interval.status != ("ok", "ok")]
    # However many parameters move toward a limiting family, that is one boundary.
    limits = limits[:1] if ideal._estimates.limit else limits
    # Where the information is singular or infinite, the likelihood is no parabola however large the sample.
    lopsided = [abs((i.high - i.low) / (2 * 1.96 * i.se) - 1) > 0.02 for i in intervals.values()]
    structure = model.structure
    origin = symbols_in(structure.expressions[structure.threshold]) if structure.threshold else set()
    if origin & {structure.symbols[name] for name in model.parameters} or (
        not limits and any(lopsided) and not model.cornered
    ):
        raise ModelError(
            f"{model} is not known to be regular where it is the smaller model, as with a free threshold, so "
            f"the ratio need not be a chi-square. {_INSTEAD}"
        )
    return limits
