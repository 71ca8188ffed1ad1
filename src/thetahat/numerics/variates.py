"""Random variables as the rules of integration see them: weighted atoms, or a function of a normal score."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .lanes import Array, Lane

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
    def _table(self) -> tuple[Array, Array]:
        """A polynomial for each panel, NaN where none is exact to rounding; and each one's relative error."""
        fitted = np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE)
        checked = np.array([-0.97, -0.61, 0.0, 0.35, 0.86])
        centres = (2 * np.arange(_PANELS) + 1) * _RANGE / _PANELS - _RANGE
        values = self._exact(centres + np.r_[fitted, checked][:, None] * _RANGE / _PANELS)
        middle, spans = values[_DEGREE + 3], np.abs(values[0] - values[_DEGREE])
        with np.errstate(all="ignore"):
            powers = np.linalg.inv(np.vander(fitted)) @ (values[: _DEGREE + 1] - middle)
            powers[-1] += middle
            misses = np.abs(np.vander(checked, _DEGREE + 1) @ powers - values[_DEGREE + 1 :]).max(axis=0)
            errors = np.maximum(misses - 1e-15 * np.abs(middle), 0.0) / (spans + 1e-300)
        return np.pad(
            np.where(errors < 2e-12, powers, np.nan), [(0, 0), (1, 1)], constant_values=np.nan
        ), errors

    @cached_property
    def smooth(self) -> bool:
        """Whether the density has no corner, jump or gap where it matters."""
        return bool((self._table[1][_PANELS // 4 : -_PANELS // 4] < 1e-7).all()) or self.reach > 100

    def at(self, w: Lane) -> Lane:
        """The quantile at Phi(w)."""
        if np.size(w) < _WORTH_A_TABLE and self.reach > 100:
            return self._exact(w)
        place = np.fmin(
            np.fmax(np.atleast_1d(w) * (_PANELS / 2 / _RANGE) + (_PANELS / 2 + 1), 0.0), _PANELS + 1.0
        )
        panel = place.astype(np.intp)
        u, (first, *powers) = 2 * (place - panel) - 1, self._table[0]
        values = first.take(panel)
        for row in powers:
            values *= u
            values += row.take(panel)
        if (missing := np.isnan(values)).any():
            values[missing] = self._exact(np.atleast_1d(w)[missing])
        return values.reshape(np.shape(w))[()]


Variate = Atoms | Continuous
