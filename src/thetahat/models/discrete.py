"""A distribution on a list of values."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DataError, ModelError
from ..numerics.lanes import Array
from ..numerics.variates import TIE
from .model import as_generator, as_numbers

_SHOWN = 12


class Discrete:
    """Atoms, or a sample, as the prior of a nuisance parameter.

    Parameters
    ----------
    values : array-like
        Equal values are merged.
    probs : array-like, optional
        They sum to 1. By default each value has the same.

    Examples
    --------
    >>> import thetahat as th
    >>> th.Discrete([1, 0.25, 1, 1])
    Discrete([0.25, 1.0], probs=[0.25, 0.75])
    """

    family, discrete, parameters = "Discrete", True, ()
    values: Array
    probs: Array

    def __init__(self, values: ArrayLike = (), *, probs: ArrayLike | None = None) -> None:
        try:
            atoms = np.atleast_1d(as_numbers(values, "Each value of Discrete"))
            weights = np.ones(atoms.shape) if probs is None else np.atleast_1d(as_numbers(probs, "probs="))
        except DataError as error:
            raise ModelError(str(error)) from None
        if atoms.ndim > 1 or not len(atoms) or not np.isfinite(atoms).all():
            raise ModelError("Discrete takes a flat list of finite values, as in Discrete([0.25, 1]).")
        if weights.shape != atoms.shape or not (weights >= 0).all():
            raise ModelError(f"probs= needs a number, 0 or more, for each of the {len(atoms):,} values.")
        if probs is not None and not abs(weights.sum() - 1) < 1e-6:
            raise ModelError(f"probs= must sum to 1, but they sum to {weights.sum():.7g}. Divide by that.")
        atoms, which = np.unique(atoms[weights > 0], return_inverse=True)
        weights = np.bincount(which, weights[weights > 0]) / weights.sum()
        atoms.flags.writeable = weights.flags.writeable = False
        self.__dict__.update(values=atoms, probs=weights)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A distribution cannot be changed.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Discrete) and np.array_equal(self._table, other._table)

    def __hash__(self) -> int:
        return hash((self._table + 0.0).tobytes())

    def __repr__(self) -> str:
        if len(self.values) > _SHOWN:
            return (
                f"Discrete(<{len(self.values):,} values from {self.values[0]:.6g} to {self.values[-1]:.6g}>)"
            )
        return f"Discrete({self.values.tolist()}, probs={self.probs.tolist()})"

    @property
    def _table(self) -> Array:
        return np.array([self.values, self.probs])

    @property
    def params(self) -> dict[str, Array]:
        return {"values": self.values, "probs": self.probs}

    def _look_up(self, table: Array, x: ArrayLike, side: Any = "right") -> Any:
        points = as_numbers(x, "The argument")
        found = np.where(np.isnan(points), np.nan, table[np.searchsorted(self.values, points, side)])
        return found if found.ndim else float(found)

    def cdf(self, x: ArrayLike) -> Any:
        return self._look_up(np.r_[0.0, np.cumsum(self.probs)[:-1], 1.0], x)

    def sf(self, x: ArrayLike) -> Any:
        return self._look_up(np.r_[1.0, np.cumsum(self.probs[::-1])[-2::-1], 0.0], x)

    def pdf(self, x: ArrayLike) -> Any:
        """The probability of each value."""
        return self._look_up(np.r_[0.0, self.probs], x) * np.isin(as_numbers(x, "The argument"), self.values)

    def quantile(self, probability: ArrayLike) -> Any:
        """The least value with cdf(x) >= probability."""
        p = as_numbers(probability, "The argument of quantile()")
        if not np.all((p >= 0) & (p <= 1)):
            raise DataError("quantile() takes probabilities, from 0 to 1. For a percentage, divide by 100.")
        found = self.values[np.searchsorted(np.cumsum(self.probs)[:-1], np.where(p < 1, p - TIE, 2.0))]
        return found if found.ndim else float(found)

    def mean(self) -> float:
        return float(self.probs @ self.values)

    def var(self) -> float:
        return float(self.probs @ (self.values - self.mean()) ** 2)

    def sd(self) -> float:
        return float(np.sqrt(self.var()))

    def median(self) -> float:
        return float(self.quantile(0.5))

    def mode(self) -> float:
        return float(self.values[self.probs.argmax()])

    def sample(self, size: int | tuple[int, ...] | None = None, *, rng: Any = None) -> Any:
        return as_generator(rng).choice(self.values, size, p=self.probs)
