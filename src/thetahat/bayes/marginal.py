"""The posterior distribution of one quantity, or of a new value."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..data.groups import Groups
from ..errors import ConvergenceError, DataError, ModelError, quoted
from ..estimation.intervals import Interval, check_request
from ..models.model import Model, as_generator, as_numbers
from ..numerics.lanes import Array, Integers
from ..numerics.threads import spread
from ..tables import rounded_together
from .curves import Curve

Parts = list[tuple[Integers, Curve]]

_WORST = 0.02


class Marginal:
    """A distribution, with credible intervals. With groups, each number is an array over them.

    An argument then broadcasts against the groups, which are its last axes.
    """

    def __init__(
        self,
        of: str,
        parts: Parts,
        groups: Groups | None,
        *,
        exact: bool = True,
        discrete: bool = False,
        draw: Callable[[int, np.random.Generator], Any] | None = None,
        again: tuple[Any, ...] = (),
    ) -> None:
        shape = () if groups is None else groups.shape
        self.__dict__.update(
            _groups=groups, of=of, _parts=parts, _shape=shape, _count=int(np.prod(shape)), _exact=exact
        )
        self.__dict__.update(_discrete=discrete, _draw=draw, _again=again)

    of: str
    _parts: Parts
    _groups: Groups | None
    _shape: tuple[int, ...]
    _count: int
    _exact: bool
    _discrete: bool
    _draw: Callable[[int, np.random.Generator], Any] | None
    _again: tuple[Any, ...]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A result cannot be changed.")

    def __reduce__(self) -> tuple[Any, ...]:
        return self._again

    def _gathered(self, compute: Callable[[Curve, Array], Array], rows: Array | None = None) -> Array:
        rows = np.empty((1, self._count)) if rows is None else rows
        found = np.full(rows.shape, np.nan)
        with np.errstate(all="ignore"):
            results = spread(lambda part: compute(part[1], rows[:, part[0]]), self._parts)
        for (places, _), result in zip(self._parts, results, strict=True):
            found[:, places] = result
        return found

    def _summary(self, compute: Callable[[Curve], Array]) -> Any:
        found = self._gathered(lambda curve, _: compute(curve)).reshape(self._shape)
        return self._shaped(found)

    def _shaped(self, found: Array) -> Any:
        if self._groups is not None and found.shape == self._shape:
            return self._groups.shaped(found)
        return found if found.shape else float(found)

    def _at(self, x: ArrayLike, compute: Callable[[Curve, Array], Array]) -> Any:
        values = as_numbers(x, "The argument")
        try:
            shape = np.broadcast_shapes(np.shape(values), self._shape)
            rows = np.broadcast_to(values, (*shape[: len(shape) - len(self._shape)], *self._shape)).reshape(
                -1, self._count
            )
        except ValueError:
            raise DataError(
                f"The argument's last axes must match the groups, whose shape is {self._shape}."
            ) from None
        unsure = self._unsure
        found = np.where(unsure, np.nan, self._gathered(compute, rows)).reshape(shape)
        return self._shaped(found)

    @cached_property
    def _unsure(self) -> Any:
        unsure = self._exact and (np.ravel(self.error) > _WORST) | (
            np.isnan(np.ravel(self.error)) & (not self._shape)
        )
        if not self._shape and np.any(unsure):
            raise ConvergenceError(
                f"The distribution of {quoted(self.of)} could not be found to two digits. "
                "Give narrower priors, or use sample()."
            )
        return unsure

    @cached_property
    def error(self) -> Any:
        """The estimated largest error of `cdf`."""
        return self._summary(lambda curve: curve.error())

    @cached_property
    def distribution(self) -> Model | None:
        """The named family that it is, if any."""
        named = [curve.named for _, curve in self._parts]
        first = named[0] if named else None
        if first is None or any(other is None or other.structure is not first.structure for other in named):
            return None
        if not self._shape:
            return first

        def argument(key: str, curve: Curve) -> Any:
            return curve.named and curve.named.params[key]

        return first.at(**{key: self._summary(partial(argument, key)) for key in first.params})

    @property
    def family(self) -> str | None:
        return self.distribution.family if self.distribution else None

    @property
    def params(self) -> dict[str, Any]:
        """Those of the named family; empty if there is none."""
        return self.distribution.params if self.distribution else {}

    def pdf(self, x: ArrayLike) -> Any:
        return self._at(x, lambda curve, rows: curve.evaluate(rows)[1])

    def cdf(self, x: ArrayLike) -> Any:
        return self._at(x, lambda curve, rows: curve.evaluate(rows)[0])

    def sf(self, x: ArrayLike) -> Any:
        return self.distribution.sf(x) if self.distribution else 1 - self.cdf(x)

    def _log(self, name: str, x: ArrayLike) -> Any:
        with np.errstate(divide="ignore"):
            return (
                getattr(self.distribution, f"log{name}")(x)
                if self.distribution
                else np.log(getattr(self, name)(x))
            )

    def logpdf(self, x: ArrayLike) -> Any:
        return self._log("pdf", x)

    def logcdf(self, x: ArrayLike) -> Any:
        return self._log("cdf", x)

    def logsf(self, x: ArrayLike) -> Any:
        return self._log("sf", x)

    def hazard(self, x: ArrayLike) -> Any:
        with np.errstate(all="ignore"):
            return np.divide(self.pdf(x), self.sf(np.subtract(x, int(self._discrete))))

    def quantile(self, probability: ArrayLike) -> Any:
        values = as_numbers(probability, "The probability")
        if np.any((values < 0) | (values > 1)):
            raise DataError("quantile() takes probabilities, from 0 to 1. For a percentage, divide by 100.")
        return self._at(values, lambda curve, rows: curve.quantile(rows))

    def isf(self, probability: ArrayLike) -> Any:
        return (
            self.distribution.isf(probability)
            if self.distribution
            else self.quantile(1 - as_numbers(probability, "The probability"))
        )

    def mean(self) -> Any:
        """Infinite or NaN where it does not exist."""
        return self._summary(lambda curve: curve.mean())

    def var(self) -> Any:
        return self._summary(lambda curve: curve.variance())

    def sd(self) -> Any:
        return self.var() ** 0.5

    def median(self) -> Any:
        return self.quantile(0.5)

    def mode(self) -> Any:
        """Where the density is highest, on the scale of this quantity."""
        return self._summary(lambda curve: curve.mode())

    def interval(self, level: float = 0.95, *, side: str = "both") -> Interval:
        """The equal-tailed credible interval, or a one-sided one."""
        check_request(level, "profile", side)
        tails = {
            "both": ((1 - level) / 2, (1 + level) / 2),
            "lower": (1 - level, 1.0),
            "upper": (0.0, level),
        }[side]
        low, high = self.quantile(np.reshape(tails, (2,) + (1,) * len(self._shape)))
        words = [
            np.where(np.isnan(end), "failed", "open" if side == other else "ok")
            for end, other in ((low, "upper"), (high, "lower"))
        ]
        if not self._shape:
            low, high, words = float(low), float(high), [word.item() for word in words]
        else:
            low, high, *words = map(self._shaped, (low, high, *words))
        return Interval(
            low, high, self.of, np.nan, np.nan, float(level), "credible", side, (words[0], words[1])
        )

    def hpd(self, level: float = 0.95) -> Any:
        """The shortest set with this probability, as a list of intervals. With groups, an array of lists."""
        check_request(level, "profile", "both")
        if self._discrete:
            raise ModelError("A count has no set of exactly that probability. Use interval().")
        found, unsure = (
            np.fromiter(([] for _ in range(self._count)), object),
            np.broadcast_to(self._unsure, self._count),
        )
        with np.errstate(all="ignore"):
            for places, curve in self._parts:
                for place, pieces in zip(places, curve.hpd(level), strict=True):
                    found[place] = [] if unsure[place] else pieces
        return found.reshape(self._shape) if self._shape else found[0]

    def sample(self, size: int, *, rng: int | np.random.Generator | None = None) -> Any:
        """Random values, along a first axis."""
        generator = as_generator(rng)
        if self._draw is not None:
            return self._draw(size, generator)
        return self.quantile(
            (generator.integers(2**52, size=(checked_size(size), *self._shape)) + 0.5) / 2**52
        )

    def to_scipy(self) -> Any:
        if self.distribution:
            return self.distribution.to_scipy()
        raise ModelError(
            f"The distribution of {quoted(self.of)} is no named family. Use its own methods, or sample()."
        )

    def __repr__(self) -> str:
        if self._shape:
            return f"The posterior of {self.of} in {self._count:,} groups"
        mean, sd, low, high = rounded_together(self.mean(), self.sd(), *self.interval())
        named = f" ~ {self.distribution}" if self.distribution else ""
        return f"{self.of}{named}: mean {mean}, sd {sd}, 95% credible interval ({low}, {high})"


def checked_size(size: Any) -> int:
    if not isinstance(size, int | np.integer) or size < 1:
        raise ModelError(f"size must be a whole number, 1 or more, but it is {quoted(size)}.")
    return int(size)
