"""Contours of two parameters' profile likelihood.

With the first held at a value on its own profile, the contour passes through the ends of an interval for
the second. So every point is exact, however narrow the ridge.
"""

from contextlib import suppress

import numpy as np

from ..errors import Error
from ..estimation.results import Result, as_quantity
from ..numerics.lanes import Array
from .access import refitted, values_at

_CUTS = 33


def contour(fit: Result, first: str, second: str, drop: float) -> tuple[Array, Array]:
    """A closed line on which the log-likelihood has fallen so far, with NaN where the data leave it open."""
    angles, radius = np.linspace(-np.pi / 2, np.pi / 2, _CUTS), np.sqrt(2 * drop)
    roots, rests = radius * np.sin(angles), radius * np.cos(angles).round(12)
    x, y = values_at(fit, as_quantity(first), roots), np.full((_CUTS, 2), np.nan)
    for i in np.flatnonzero(np.isfinite(x)):
        if (held := _held(fit, first, float(x[i]), fit.loglik - roots[i] ** 2 / 2)) is not None:
            y[i] = values_at(held, as_quantity(second), rests[i] * np.array([-1, 1]))
    return np.r_[x, x[::-1]], np.r_[y[:, 0], y[::-1, 1]]


def _held(fit: Result, name: str, value: float, loglik: float) -> Result | None:
    """The fit with one parameter fixed, if it finds the maximum that the profile did."""
    near = {other: estimate for other, estimate in fit.params.items() if other != name}
    for start in near, None:
        with suppress(Error):
            held = refitted(fit, fit.model.at(**{name: value}), start)
            if abs(held.loglik - loglik) < 1e-3:
                return held
    return None
