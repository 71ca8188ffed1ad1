"""Components of a mixture that could trade places are put in order of location."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..likelihood.frame import Frame
from ..likelihood.transforms import LOGIT
from ..models.mixture import Mixture
from ..models.model import Model
from ..models.slots import Arguments
from ..numerics.lanes import Index, Lane, choose, choose_all, some, take
from ..numerics.newton import Climb, Function
from ..symbolic.source import compile_values


def _mixture_in(model: Model) -> Mixture | None:
    """Wrappers keep the names of what they wrap."""
    while not isinstance(model, Mixture) and not model.latent and hasattr(model, "inner"):
        model = model.inner
    return model if isinstance(model, Mixture) else None


class Labels:
    """Points are in a frame's coordinates, which are alike for components that are.

    Attributes
    ----------
    sets : list
        As `Mixture.exchangeable`; empty for any other model.
    """

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self.mixture: Any = _mixture_in(frame.model)
        self.sets = self.mixture.exchangeable if self.mixture else []

    def _places(self, point: Sequence[Lane], index: Index) -> Any:
        frame, mixture = self._frame, self.mixture
        chart = frame.chart

        def derive() -> Any:
            places = mixture.places(Arguments(**mixture.structure.expressions))
            inputs = [chart.structure.symbols[name] for name in chart.names]
            return compile_values(places, [*inputs, *chart.fixed, *chart.columns])

        parameters = chart.natural(*point, *take(frame.constants, index))[: len(point)]
        return chart.keep("places", derive)(*parameters, *take([frame.mean(v) for v in frame.known], index))

    def _swapped(self, point: Sequence[Lane], members: dict[int, list[str]], i: int, j: int) -> list[Lane]:
        names, moved = self._frame.chart.names, list(point)
        for a, b in zip(map(names.index, members[i]), map(names.index, members[j]), strict=True):
            moved[a], moved[b] = point[b], point[a]
        a, *others = (names.index(name) for name in np.roll(self.mixture.weights, -i))
        if j < len(self.mixture.weights):
            b = names.index(self.mixture.weights[j])
            moved[a], moved[b] = point[b], point[a]
        else:
            rest = sum(LOGIT.value(point[k]) for k in others)
            moved[a] = LOGIT.coordinate(LOGIT.value(-point[a]) - rest) if others else -point[a]
        return moved

    def ordered(self, point: Sequence[Lane], index: Index) -> Lane:
        places = self._places(point, index)
        return sum(places[i] > places[j] for members in self.sets for i, j in pairwise(members)) == 0

    def sorted(self, points: list[Sequence[Lane]], index: Index) -> tuple[list[Sequence[Lane]], Lane]:
        """All relabelled so that the first is in order; and where that changed anything."""
        places, changed = list(self._places(points[0], index)), np.False_
        for members in self.sets:
            for i, j in list(pairwise(members)) * (len(members) - 1):
                if some(wrong := places[i] > places[j]):
                    points = [choose_all(wrong, self._swapped(p, members, i, j), p) for p in points]
                    places[i], places[j] = (
                        choose(wrong, places[j], places[i]),
                        choose(wrong, places[i], places[j]),
                    )
                    changed = changed | wrong
        return points, changed

    def relabelled(
        self, function: Function, climb: Climb, start: Sequence[Lane], index: Index
    ) -> tuple[Climb, Sequence[Lane]]:
        """A search, and its start, as if it had ended in order."""
        if not self.sets:
            return climb, start
        (point, start), changed = self.sorted([climb.point, start], index)
        return (climb._replace(point=point, jet=function(point, index)) if some(changed) else climb), start

    def images(self, point: Sequence[Lane]) -> list[Sequence[Lane]]:
        """The point under each labelling, up to 120 of them."""
        found = [point]
        for members in self.sets:
            for last in list(members)[1:]:
                found += [self._swapped(p, members, i, last) for p in found for i in members if i < last]
                found = found[:120]
        return found
