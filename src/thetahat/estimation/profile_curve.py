"""A quantity's profile likelihood, as points of its curve."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..numerics.lanes import Lane, choose
from .ends import interval_end
from .export import table_of
from .maximum import Solution
from .profile import End
from .quantities import Target


@dataclass(frozen=True)
class Profile:
    """The best log-likelihood at each of some rising values of a quantity.

    With groups, each array has a last axis over the values, and NaN where a group's curve has no such point.
    """

    of: str
    values: Any
    loglik: Any
    estimate: Any
    _library: str | None = field(default=None, repr=False)

    def to_frame(self) -> Any:
        """With groups, a first column numbers them."""
        groups = [("group", np.arange(self.values.size) // self.values.shape[-1])] * (self.values.ndim > 1)
        return table_of([*groups, (self.of, self.values), ("loglik", self.loglik)], self._library)


def curve_in(solution: Solution, target: Target, roots: Sequence[float]) -> list[Lane]:
    """The values at which the signed root of the likelihood ratio has these values."""
    value = target.estimate(solution)[0]

    def at(root: float) -> Lane:
        end, status = interval_end(solution, target, float(np.sign(root)), np.float64(root**2 / 2), value)
        return choose(status == End.OK, end, np.nan)

    return [at(root) if root else value for root in roots]
