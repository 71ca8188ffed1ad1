"""The arguments of a family: their ranges and their roles."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from types import SimpleNamespace
from typing import Any, NamedTuple

from ..numerics.lanes import Lane

Arguments = SimpleNamespace
"""A family's arguments by name: expressions inside its formulas, else numbers."""


@dataclass(frozen=True)
class Slot:
    """An argument that may be any real number."""

    name: str
    lower: float = -inf
    upper: float = inf
    closed: bool = False
    """Whether a distribution may have it on a finite end of that range."""
    limit: str = ""
    """The family that infinity gives. Formulas must then be smooth in the reciprocal at zero."""
    at_zero: str = ""
    """The family that zero gives."""
    regular_from: float = -inf
    """Below this the likelihood is unbounded, so an estimate is sought only above it."""

    def allows(self, value: Lane) -> Lane:
        above = value >= self.lower if self.closed and self.lower > -inf else value > self.lower
        reachable = self.limit or (self.closed and self.upper < inf)
        return above & (value <= self.upper if reachable else value < self.upper)

    @property
    def requirement(self) -> str:
        if self.upper < inf:
            return f"{'' if self.closed else 'strictly '}between {self.lower:g} and {self.upper:g}"
        if self.lower > -inf:
            side = "at least" if self.closed else "above"
            return f"{side} {self.lower:g}" + ("" if self.limit else " and finite")
        return "finite"


class Location(Slot):
    """Moves with the data: adding a constant to them adds it to this."""


class Threshold(Location):
    """Where a half-line family starts: 0 unless it is given. The family's formulas take it as 0."""


class LogLocation(Slot):
    """A location of the data's logarithm."""


@dataclass(frozen=True)
class Positive(Slot):
    lower: float = 0.0


class Scale(Positive):
    """The spread about a location."""


@dataclass(frozen=True)
class Probability(Slot):
    lower: float = 0.0
    upper: float = 1.0
    closed: bool = True


@dataclass(frozen=True)
class Trials(Slot):
    """A known whole number, or the name of a column of them."""

    lower: float = 0.0
    closed: bool = True

    def allows(self, value: Lane) -> Lane:
        return super().allows(value) & (value % 1 == 0)

    @property
    def requirement(self) -> str:
        return "a whole number, 0 or more"


class Form(NamedTuple):
    """Another parameterisation. Each conversion gives only the arguments that differ."""

    slots: tuple[Slot, ...]
    to_standard: Callable[[Arguments], dict[str, Any]]
    from_standard: Callable[[Arguments], dict[str, Any]]
