"""Maps from the solver's coordinate to a parameter's range."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ..models.slots import Slot
from ..numerics.lanes import Lane
from ..symbolic.elementary import exp, expit, expm1
from ..symbolic.primitive import Expr


class Transform(NamedTuple):
    parameter: Callable[[Expr], Expr]
    coordinate: Callable[[Lane], Lane]
    value: Callable[[Lane], Lane]
    """``parameter``, for numbers."""
    ends: tuple[float, float]
    """The parameter as the coordinate goes to its lowest, and to its highest."""
    floor: float | None = None
    """The lowest coordinate, if that is finite."""

    @property
    def rising(self) -> bool:
        return self.ends[0] < self.ends[1]


IDENTITY = Transform(lambda u: u, lambda value: value, lambda u: u, (-np.inf, np.inf))
LOG = Transform(exp, np.log, np.exp, (0.0, np.inf))
LOGIT = Transform(expit, lambda p: np.log(p) - np.log1p(-p), lambda u: 1 / (1 + np.exp(-u)), (0.0, 1.0))
RECIPROCAL = Transform(
    lambda u: 1 / expm1(u),
    lambda value: np.log1p(1 / value),
    lambda u: 1 / np.expm1(u + 0.0),
    (np.inf, 0.0),
    0.0,
)
"""Puts a limiting family at a coordinate of zero, which the solver can reach and leave again."""


def transform_for(homes: Iterable[Slot]) -> Transform:
    """For a parameter that stands alone in these slots."""
    ranged = [slot for slot in homes if slot.lower == 0]
    if any(slot.upper == 1 for slot in ranged):
        return LOGIT
    ranged = [slot for slot in ranged if slot.upper == np.inf]
    if not ranged:
        return IDENTITY
    return RECIPROCAL if all(slot.limit for slot in ranged) else LOG
