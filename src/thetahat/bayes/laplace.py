"""The normal approximation at the mode of the parameters' own density."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ..errors import ModelError
from ..estimation.quantities import Target
from ..estimation.starts import Starter
from ..models.families.normal import Normal
from ..numerics.curvature import Jet, Metric
from ..numerics.lanes import Array, Index, Integers, is_batch, stack, take
from ..numerics.newton import maximize
from .curves import Curve, NamedCurve
from .engine import Engine, NumericalEngine
from .modes import Status, units_of


class Laplace(Engine):
    """``exact`` is the posterior itself, which shows that there is one and how far off this is."""

    method = "laplace"

    def __init__(self, exact: NumericalEngine, starter: Starter) -> None:
        self.surface = surface = exact.surface
        self._exact, size, count = exact, surface.size, surface.count
        main, w = exact.modes.heaviest(), np.full((size, count), np.nan)
        w[:, main.owner] = main.centre.T
        steps, region = [1e-3 * unit for unit in units_of(starter)], surface.frame.region(starter.reach)

        def function(u: Sequence[Array], index: Index) -> Jet:
            return surface.chart_jet(u, index, take(steps, index), jacobian=False)

        climb = maximize(function, surface.stretch(list(w), None)[0], region, 1e-14)
        stopped = sum(region.stops(climb.point) or [0]) > 0
        regular = (
            climb.converged
            & (climb.margin > 1e-12)
            & ((climb.contraction < 0.05) | (climb.contraction > 0.8))
            & ~np.asarray(stopped)
        )
        self.status = np.where((exact.status == Status.OK) & ~regular, Status.FAILED, exact.status)
        self._absent = np.where(self.status == Status.OK, 0.0, np.nan)
        self._point = list(climb.point)
        self._inner = np.where(
            regular[:, None, None], np.array(Metric(climb.jet, size).inverse()).T, np.eye(size)
        )
        natural = stack(surface.frame.chart.natural(*climb.point, *surface.frame.constants), count)
        self._mode, self._jacobian = (
            natural[:size] + self._absent,
            np.nan_to_num(natural[size:].T.reshape(count, size, size)),
        )
        volume = np.linalg.slogdet(2 * np.pi * self._inner)[1] / 2 + np.linalg.slogdet(self._jacobian)[1]
        self.log_integral = climb.value + volume + self._absent

    def curve(self, target: Target) -> Curve:
        self._exact.reading(target)
        value, *gradient = stack(target.slopes(self.surface.frame)(self._point, None), self.surface.count)
        sd = np.sqrt(np.einsum("im,mij,jm->m", gradient, self._inner, gradient))
        mean, sd = np.where((sd > 0) & (sd < np.inf) & np.isfinite(value), [value, sd], np.nan) + self._absent
        if not is_batch(self.surface.frame.centre):
            if np.isnan(sd[0]):
                raise ModelError(
                    "That quantity is level at the mode, so it is not normal. Leave method= out."
                )
            mean, sd = mean[0], sd[0]
        return _Approximation(
            Normal().at(mean=mean, sd=sd), self.surface.count, lambda: self._exact.curve(target)
        )

    def clouds(self, finer: int) -> list[tuple[Array, Integers, Array]] | None:
        raise ModelError(
            "The normal approximation has no predictive, as it allows any value. Leave method= out."
        )

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        noise = rng.standard_normal((self.surface.count, self.surface.size, size))
        draws: Array = (self._jacobian @ np.linalg.cholesky(self._inner) @ noise).transpose(1, 0, 2)
        draws += self._mode[:, :, None]
        return draws


class _Approximation(NamedCurve):
    def __init__(self, named: Normal, count: int, exact: Callable[[], Curve]) -> None:
        super().__init__(named, count)
        self._exact = exact

    @cached_property
    def _error(self) -> Array:
        exact, x = self._exact(), self._levels(*np.linspace(0.01, 0.99, 50))
        return np.abs(exact.evaluate(x)[0] - self.evaluate(x)[0]).max(axis=0) + exact.error()  # type: ignore[no-any-return]

    def error(self) -> Array:
        return self._error
