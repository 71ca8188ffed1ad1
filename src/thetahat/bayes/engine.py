"""What every method of finding a posterior offers, for one batch."""

from functools import cached_property

import numpy as np

from ..estimation.quantities import Target
from ..numerics.lanes import Array, Integers
from .curves import Curve
from .horizon import Horizon
from .modes import Modes, Status
from .reading import Reading
from .surface import Surface


class Engine:
    """Arrays have one entry for each problem, and NaN for one that has no answer."""

    method: str
    surface: Surface
    status: Integers
    log_integral: Array
    """Of the likelihood times the prior as it was given."""

    def curve(self, target: Target) -> Curve:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """The parameters, ``(p, problems, size)``."""
        raise NotImplementedError

    def clouds(self, finer: int) -> list[tuple[Array, Integers, Array]] | None:
        """Weighted points for an expectation: their free coordinates, problems and weights.

        ``finer`` asks for a rule that much finer than the engine's own, or coarser. None if there is none.
        """
        raise NotImplementedError


class NumericalEngine(Engine):
    """One that integrates about the modes."""

    def __init__(self, surface: Surface, modes: Modes, status: Integers) -> None:
        self.surface, self.modes, self.status = surface, modes, status.copy()
        remote = (np.linalg.norm(modes.axes, axis=2) > 5).any()
        if len(modes.owner) and (remote or not surface.prior.normalized):
            horizon = self._horizon
            if surface.prior.texts:
                surface.check_sign(horizon.u, horizon.index)
            self.status[horizon.owner[horizon.out_of_reach()]] = Status.FAILED
            if not surface.prior.normalized:
                self.status[horizon.owner[horizon.diverges() | horizon.levels_off()]] = Status.IMPROPER
            self.modes = modes.select(self.status[modes.owner] == Status.OK)

    @cached_property
    def _horizon(self) -> Horizon:
        return Horizon(self.surface, self.modes)

    def reading(self, target: Target) -> Reading:
        centres = self.surface.stretch(list(self.modes.centre.T), self.modes.owner)[0]
        target.check_given(self.surface.frame, centres, self.modes.owner)
        return Reading(self.surface, target, lambda: self._horizon)
