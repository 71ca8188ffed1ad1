"""Random variables as the rules of integration see them: weighted atoms, or a function of a normal score."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .lanes import Array, Lane
from .table import Table

_RANGE, _PANELS, _DEGREE = 10.0, 80, 9
_WORTH_A_TABLE = 256
TIE = 1e-12
"""A cumulative weight this near to a half is a half."""


class Atoms:
    """Distinct values in rising order, with positive weights that sum to 1."""

    def __init__(self, values: Array, weights: Array) -> None:
        self.values, self.weights = values, weights
        self.ends = float(values[0]), float(values[-1])

    def at(self, w: Lane) -> Lane:
        """The quantile at Phi(w)."""
        from scipy.special import ndtr

        return self.values[np.searchsorted(np.cumsum(self.weights)[:-1], ndtr(w) - TIE)]


class Continuous:
    """``inverse`` gives the quantile from both tails' log-probabilities, up to a score of ``reach``."""

    def __init__(
        self,
        inverse: Callable[[Lane, Lane], Lane],
        logpdf: Callable[[Lane], Lane],
        ends: tuple[float, float],
        reach: float,
    ) -> None:
        self._inverse, self.logpdf, self.ends, self.reach = inverse, logpdf, ends, reach

    def _exact(self, w: Lane) -> Lane:
        from scipy.special import log_ndtr

        with np.errstate(all="ignore"):
            return self._inverse(log_ndtr(w), log_ndtr(-w))

    @cached_property
    def _table(self) -> Table:
        return Table(self._exact, _RANGE, _PANELS, _DEGREE, 2e-12)

    @cached_property
    def smooth(self) -> bool:
        """Whether the density has no corner, jump or gap where it matters."""
        return self.reach > 100 or bool((self._table.errors[_PANELS // 4 : -_PANELS // 4] < 1e-7).all())

    def at(self, w: Lane) -> Lane:
        """The quantile at Phi(w)."""
        if np.size(w) < _WORTH_A_TABLE and self.reach > 100:
            return self._exact(w)
        return self._table(np.ravel(w)).reshape(np.shape(w))[()]


Variate = Atoms | Continuous
