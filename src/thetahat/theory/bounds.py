"""Fisher information, the Cramer-Rao bound, and the sample size that it implies."""

import numbers
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any, Unpack

import numpy as np

from ..errors import ModelError, NotIdentifiedError, quoted
from ..estimation.intervals import check_level
from ..estimation.quantities import Target
from ..models.model import Given
from ..models.text import ModelLike
from ..numerics.lanes import Lane, stack
from .information import information_roots
from .joint_information import LARGEST_SAMPLE, joint_roots
from .setting import Scheme, Setting, checked_count

At = Mapping[str, Any] | None
_SINGULAR = 1e-12


def fisher_information(
    model: ModelLike, at: At = None, *, n: int | None = None, given: Given = None, **scheme: Unpack[Scheme]
) -> Any:
    """The expected information of one observation, as a matrix in the order of ``model.parameters``.

    Parameters
    ----------
    at : dict
        A value of each free parameter. Arrays broadcast to a grid, whose axes come before the matrix's.
    n : int, optional
        For that of a whole sample. A model with a shared nuisance needs it, and has it simulated.
    design : table or dict
        A column for each covariate. The information is the mean over its rows. ``given`` may stand in.
    censor : number or pair
        Values from this time on are right-censored. A pair (lower, upper) censors on the left too.
    truncate : pair
        Only values in this closed range can be seen.

    Returns
    -------
    array
        ``(..., p, p)``. Where some of the information is infinite, the whole matrix is.

    Examples
    --------
    >>> import thetahat as th
    >>> th.fisher_information("normal", at={"mean": 0, "sd": 2}).round(9) + 0
    array([[0.25, 0.  ],
           [0.  , 0.5 ]])
    """
    with np.errstate(all="ignore"):
        setting = Setting(model, at, scheme, given)
        roots = _roots(setting, n)
        return setting.shaped(np.where(np.isinf(roots), np.inf, roots.swapaxes(1, 2) @ roots))


def cramer_rao(
    model: ModelLike,
    at: At = None,
    *,
    n: int | None = None,
    of: str | None = None,
    given: Given = None,
    **scheme: Unpack[Scheme],
) -> Any:
    """The least variance of an unbiased estimator of a quantity from n observations, by default one.

    Every free parameter counts as unknown. ``given`` holds the quantity's covariates, and the other keywords
    are as for `fisher_information`.

    Raises
    ------
    ModelError
        Where the bound does not apply: the support moves with a parameter, or the information is infinite.
    NotIdentifiedError

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.cramer_rao("poisson", at={"rate": 2}, n=10, of="exp(-rate)"), 9)
    0.003663128
    """
    with np.errstate(all="ignore"):
        setting = Setting(model, at, scheme, given)
        return setting.shaped(least_variance(setting, setting.target(of), n))


def sample_size(
    model: ModelLike,
    at: At = None,
    *,
    of: str | None = None,
    se: Any = None,
    within: Any = None,
    level: float = 0.95,
    given: Given = None,
    **scheme: Unpack[Scheme],
) -> Any:
    """The fewest observations at which the Cramer-Rao bound allows a precision.

    Parameters
    ----------
    se : float
        The standard error that is wanted.
    within, level : float
        Or the half-width of an interval at that level, as a share of the quantity: 0.1 for "to within 10%".

    Examples
    --------
    >>> import thetahat as th
    >>> th.sample_size("normal", at={"mean": 0, "sd": 3}, of="mean", se=0.5)
    36
    """
    wanted = within if se is None else se
    if (se is None) == (within is None) or not (
        isinstance(wanted, numbers.Real) and 0 < float(wanted) < np.inf
    ):
        raise ModelError("Give one positive number: se=, or within= as a share of the quantity, such as 0.1.")
    check_level(level)
    with np.errstate(all="ignore"):
        setting = Setting(model, at, scheme, given)
        target, variance = setting.target(of), np.full(setting.count, float(wanted) ** 2)
        if se is None:
            variance *= (setting.truth(target) / NormalDist().inv_cdf((1 + level) / 2)) ** 2
        if setting.joint:
            sizes = [_searched(setting.at_point(i), target, v) for i, v in enumerate(variance)]
            return setting.shaped(np.array(sizes))
        needed = np.ceil(least_variance(setting, target, None) / variance * (1 - 1e-10))
    if not (needed < 2**53).all():
        raise ModelError(
            "No sample could reach that precision. For a quantity of 0, give se= instead of within=."
        )
    return setting.shaped(np.maximum(needed, 1).astype(np.int64))


def _searched(setting: Setting, target: Target, variance: float) -> int:
    """Under a shared nuisance the variance need not fall as 1/n, nor to zero."""

    def enough(times: int) -> bool:
        try:
            return bool(least_variance(setting, target, times * setting.rows)[0] <= variance)
        except NotIdentifiedError:
            return False

    low, high, most = 0, 1, LARGEST_SAMPLE // setting.rows
    while not enough(high):
        if high >= most:
            raise ModelError(
                f"No sample of up to {LARGEST_SAMPLE:,} reaches that precision: a shared nuisance sets a "
                "floor that more values do not lower. Narrow its prior, or ask for less."
            )
        low, high = high, min(4 * high, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return int(high * setting.rows)


def _roots(setting: Setting, n: Any) -> Lane:
    if not setting.joint:
        return information_roots(setting) * float(1 if n is None else checked_count(n, "n")) ** 0.5
    if n is None:
        raise ModelError(
            "Under a shared nuisance the values are not independent. Give the sample's size, n=."
        )
    return joint_roots(setting, checked_count(n, "n"))


def _slopes(setting: Setting, target: Target) -> tuple[Lane, Lane]:
    """The gradient, ``(points, p)``, with NaN at a corner; and where it is 0 at that very point alone."""

    def at(j: int, steps: int) -> Lane:
        values = list(setting.values)
        values[j] = values[j] + steps * np.maximum(1e-14 * np.abs(values[j]), 1e-30)
        return stack(target.gradient(setting.model, values), setting.count).T

    slopes = at(0, 0)
    flat, size = np.zeros(slopes.shape, bool), np.linalg.norm(slopes, axis=1)
    for j in np.flatnonzero((slopes == 0).any(axis=0)):
        near, far = (np.abs(at(int(j), steps)[:, j]) for steps in (1, 8))
        flat[:, j] = (slopes[:, j] == 0) & (near > 0)
        slopes[flat[:, j] & (far < 1.01 * near) & (near > 1e-9 * size), j] = np.nan
    return slopes, flat


def least_variance(setting: Setting, target: Target, n: Any) -> Lane:
    if target.quantity.stepped:
        raise ModelError(
            f'{quoted(target.text)} moves in whole steps, so it has no bound. Ask for "sf(5)", say.'
        )
    roots = _roots(setting, n)
    if (infinite := np.isinf(roots).any(axis=(1, 2))).any():
        raise ModelError(
            f"The Cramer-Rao bound does not apply at {setting.place(int(infinite.argmax()))}: the "
            "information is infinite, or all but, or the support moves, so the model is not regular there. "
            "Measure estimators with risk()."
        )
    setting.truth(target)
    slopes, flat = _slopes(setting, target)
    if not (smooth := np.isfinite(slopes).all(axis=1)).all():
        raise ModelError(f"{quoted(target.text)} has no derivative at {setting.place(int(smooth.argmin()))}.")
    units = np.linalg.norm(roots, axis=1)
    unseen = (flat & (units == 0)).any(axis=1)
    slopes = slopes / (units := np.where(units > 0, units, 1.0))
    _, sizes, ways = np.linalg.svd(roots / units[:, None])
    parts, blind = (ways @ slopes[..., None])[..., 0], sizes <= _SINGULAR
    if (
        lost := unseen
        | (np.abs(parts) * blind > 1e-7 * np.linalg.norm(slopes, axis=1, keepdims=True)).any(axis=1)
    ).any():
        raise NotIdentifiedError(
            f"Such data say nothing of {quoted(target.text)} at {setting.place(int(lost.argmax()))}, while "
            "the other parameters are unknown. Fix one of them, or add rows to the design."
        )
    return (np.where(blind, 0.0, parts / sizes) ** 2).sum(axis=1)
