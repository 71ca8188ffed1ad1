"""What a family declares. Everything else about it is derived."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ..numerics.lanes import Array, Lane
from ..numerics.sketch import Sketch
from ..symbolic.elementary import INFINITY
from ..symbolic.primitive import Expr
from .slots import Arguments, Form, Slot

if TYPE_CHECKING:
    from .model import Model

Start = dict[str, Lane]
Resampled = tuple[Array, Lane] | None
"""Samples ``(m, count, n)``, and the logarithms of their weights."""


TRAITS = (
    *("discrete", "atom", "anchors", "guided", "cornered", "composite", "differenced"),
    *("searches", "advice", "zero_advice"),
)
"""What a wrapper has in common with the model inside."""


class Named(NamedTuple):
    """A family and its arguments, which may be numbers or expressions."""

    family: type["Model"]
    arguments: dict[str, Any]


class Limit(NamedTuple):
    """A distribution that a family tends to as some of its arguments move together."""

    name: str
    model: Any
    """Its text, or the class of a family that has no public name."""
    path: Mapping[str, str]
    """The family's standard arguments, in that model's parameters and a t that falls to 0.

    The log-density differs from its limit by about t. The first argument must change with t.
    """
    rival: bool = False
    """Whether it can be higher than a regular maximum."""
    start: Callable[[Sketch], Start] | None = None
    cut: str = ""
    """The side, if it is reached only under truncation. Its parameter ``end`` is that limit."""


class Law:
    """The mathematics of a family.

    Formulas take the standard arguments as expressions in ``p``, and need only hold inside the support.
    """

    slots: tuple[Slot, ...]
    forms: ClassVar[tuple[Form, ...]] = ()
    discrete: bool = False
    sharp: ClassVar[tuple[bool, bool]] = (False, False)
    """Whether the density stays positive and finite up to the lower, and the upper, end of the support."""
    reaches_limits: ClassVar[bool] = True
    """Whether a sharp end can be at one of the `outer_limits`."""
    anchors: ClassVar[Mapping[str, tuple[str, int]]] = {}
    """A positive argument, and the power of another by which it is divided to make the two uncorrelated."""
    guided: ClassVar[bool] = True
    """Whether `start` gives rough estimates. Without them a fit searches."""
    monotone: ClassVar[tuple[str, ...]] = ()
    """The standard arguments, besides locations and scales, in which the cdf at each x is monotone."""
    latent: tuple[str, ...] = ()
    """Names that the formulas integrate out. They count as fixed, at values that only guide a search."""
    placed: ClassVar[bool] = False
    """Whether the formulas apply the threshold themselves, instead of taking it as 0."""
    limits: tuple[Limit, ...] = ()
    cornered: bool = False
    """Whether the log-density has a corner, written with `symbolic.corners`."""
    circular: bool = False
    """Whether values are angles. The density then repeats beyond the support, which is one turn."""
    atom: bool = False
    """Whether a continuous law has a mass at 0, which its density then gives."""
    composite: bool = False
    """Whether it is made of other laws."""
    differenced: bool = False
    """Whether its log-density is a black box, which may hide a corner."""
    searches: int = 0
    """How many more starts than usual its likelihood needs."""
    advice: str = ""
    """What else to try when a fit has no answer."""
    zero_advice: ClassVar[str] = (
        "If it is below a limit of detection, give it as left-censored. For true zeros, use ZeroInflated."
    )

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return -INFINITY, INFINITY

    @property
    def closed(self) -> tuple[bool, ...]:
        """Whether a value can lie on each end of the support."""
        return self.sharp

    def jumps(self, p: Arguments) -> list[Expr]:
        """Where the density jumps, or counts begin and end."""
        return [end for end, sharp in zip(self.support(p), self.sharp, strict=True) if sharp or self.discrete]

    def breaks(self, p: Arguments) -> list[Expr]:
        """Where the density is not smooth, within the support."""
        return []

    def guides(self, slot: str) -> bool:
        """Whether `start` has a value for this argument."""
        return self.guided

    def outer_limits(self, p: Arguments) -> tuple[Expr, Expr]:
        """What no value passes, wherever the parameters move the support."""
        return -INFINITY, INFINITY

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        raise NotImplementedError

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        """log P(X <= x)."""
        raise NotImplementedError

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        """log P(X > x)."""
        raise NotImplementedError

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr | None:
        """The quantile, given both tails' log-probabilities. A count's may be left to a search."""
        return None

    def expectation(self, p: Arguments) -> Expr:
        raise NotImplementedError

    def central_moment(self, order: int, p: Arguments) -> Expr:
        raise NotImplementedError

    def peak(self, p: Arguments) -> Expr:
        """The mode."""
        raise NotImplementedError

    def foot(self, p: Arguments) -> Expr:
        """Roughly a very low quantile. A free threshold is measured from it, which straightens its ridge."""
        return 0

    def start(self, x: Sketch, p: Arguments) -> Start:
        """Rough estimates from values taken as exact.

        ``p`` holds ``observed``, the share that are not right-censored, and the mean of any ``trials``.
        """
        raise NotImplementedError

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        """Changes to the start that are tried if it fails, or where there may be several maxima."""
        return []

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        """Whether the likelihood in these arguments can have several regular maxima."""
        return False

    def cautions(self, p: Arguments) -> list[tuple[Expr, str]]:
        """Expressions that are negative where the usual theory fails, each with a sentence to say so."""
        return []

    def requirements(self, p: Arguments) -> list[tuple[Expr, str]]:
        """Expressions that must be positive, beyond the range of each argument."""
        return []

    def compound(self, laws: Mapping[str, Named], known: Mapping[str, Any]) -> Named | None:
        """The law of a value whose arguments are themselves random, if it is a named family.

        ``laws`` holds the marginal of each random slot of one form, and ``known`` that form's other values.
        """
        return None

    def widened(self, p: Arguments) -> Named | None:
        """The same law as a member of a wider family, which may be conjugate. ``p`` holds numbers."""
        return None

    def statistics(self, x: Expr, centre: Expr) -> tuple[Expr, Expr]:
        """For a conjugate prior: two functions, zero at the centre, in which its log-density is linear."""
        raise NotImplementedError

    def from_statistics(self, first: Expr, second: Expr, centre: Expr) -> dict[str, Expr]:
        """The standard arguments, from the coefficients of the `statistics`."""
        raise NotImplementedError

    def mapped(self, p: Arguments, slope: Expr, offset: Expr) -> dict[str, Expr] | None:
        """The standard arguments of offset + slope X, if that is of the same family."""
        return vars(p) if (slope, offset) == (1, 0) else None

    def resampled(
        self, x: Array, free: Collection[str], p: Arguments, rng: np.random.Generator, count: int
    ) -> Resampled:
        """Samples with the sufficient statistics of each ``x``, ``(m, 1, n)``, if their law is known.

        ``free`` names the standard arguments that are unknown, and ``p`` holds the others' values.
        """
        return None

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        """Random values for numerical arguments, or None to invert the cdf."""
        return None

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]] | None:
        """The name and the arguments of the same distribution in ``scipy.stats``."""
        return None
