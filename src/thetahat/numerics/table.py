"""A function of one variable that is needed very often, as a polynomial on each of many equal panels."""

from collections.abc import Callable

import numpy as np

from .lanes import Array, Lane

_BLOCK = 2**14


class Table:
    """Over ``-reach`` to ``reach``. Beyond, and where no polynomial will do, the function itself is called.

    Attributes
    ----------
    errors : array
        Each panel's, beside how much the function changes over it.
    """

    def __init__(
        self, function: Callable[[Array], Lane], reach: float, panels: int, degree: int, tolerance: float
    ) -> None:
        self._function, self._density, self._panels = function, panels / 2 / reach, panels
        fitted = np.cos(np.pi * np.arange(degree + 1) / degree)
        checked = np.array([0.0, -0.77, 0.86] + [-0.97, 0.35] * (degree > 4))
        places = (2 * np.arange(panels) + 1 + np.r_[fitted, checked][:, None]) * reach / panels - reach
        values = np.reshape(function(places.ravel()), places.shape)
        with np.errstate(all="ignore"):
            middle, spans = values[degree + 1], np.abs(values[0] - values[degree])
            powers = np.linalg.inv(np.vander(fitted)) @ (values[: degree + 1] - middle)
            powers[-1] += middle
            misses = np.abs(np.vander(checked, degree + 1) @ powers - values[degree + 1 :]).max(axis=0)
            self.errors = np.maximum(misses - 1e-15 * np.abs(middle), 0.0) / (spans + 1e-300)
        powers = np.where(self.errors < tolerance, powers, np.nan)
        self._powers = np.pad(powers, [(0, 0), (1, 1)], constant_values=np.nan)

    def known(self, x: Array) -> Array:
        """At a flat array; NaN where the table has nothing."""
        found, (first, *powers) = np.empty(len(x)), self._powers
        for start in range(0, len(x), _BLOCK):
            place = x[start : start + _BLOCK] * self._density + (self._panels / 2 + 1)
            place = np.fmin(np.fmax(place, 0.0, out=place), self._panels + 1.0, out=place)
            panel = place.astype(np.intp)
            u, values = (
                2 * (place - panel) - 1,
                first.take(panel, out=found[start : start + _BLOCK], mode="clip"),
            )
            for row in powers:
                values *= u
                values += row.take(panel, mode="clip")
        return found

    def __call__(self, x: Array) -> Array:
        found = self.known(x)
        if len(missing := np.flatnonzero(np.isnan(found))):
            found[missing] = self._function(x[missing])
        return found
