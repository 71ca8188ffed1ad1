"""The law of what lies in a closed range."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ModelError
from ..numerics.lanes import Lane
from ..numerics.sketch import Sketch
from ..symbolic.elementary import (
    INFINITY,
    absolute,
    exp,
    hold,
    if_negative,
    larger_of,
    log_sum,
    tails_from_smaller,
)
from ..symbolic.integrals import Calculus
from ..symbolic.parser import Tree
from ..symbolic.primitive import Expr, as_expr, primitive, substitute, symbol, symbols_in
from .functions import ATOM, LARGEST, Functions, known_support
from .law import TRAITS, Start
from .model import Model
from .searched import searched_quantile
from .slots import Arguments, Slot, Threshold
from .specification import as_value, listed_keywords

_NAMES = ("lower limit", "upper limit")
_OPEN = (-INFINITY, INFINITY)
_X, _CENTRE, _LOG_TOTAL = symbol("own x"), symbol("own centre"), symbol("own log total")

_rounding = primitive("rounding", numeric=np.positive)
"""A correction of rounding error, which has no derivative."""


class _Limit(Slot):
    """A known end of the range, which an array may leave infinite in places."""

    def allows(self, value: Lane) -> Lane:
        return ~np.isnan(value)


class Truncated(Model):
    """The law of a model's values that lie in a closed range: f(x) / P(lower <= X <= upper).

    Parameters
    ----------
    model : Model or str
        Its parameters, free or fixed, are those of the result.
    lower, upper : number or array, optional
        None for no limit. Both are included, for counts too.

    Attributes
    ----------
    inner : Model
        The model before truncation. Truncating twice keeps the one inner model, and the narrower limits.
    lower, upper : number, array or None

    Examples
    --------
    >>> import thetahat as th
    >>> round(th.Truncated(th.Normal(mean=0, sd=1), lower=0).mean(), 6)
    0.797885
    >>> th.Truncated("poisson", lower=1).parameters
    ('rate',)
    """

    placed = True
    inner: Model
    lower: Any
    upper: Any
    _moving: tuple[bool, ...]
    """Whether a free parameter moves each end of the inner model's support."""

    def __init__(
        self,
        model: Model | type[Model] | str | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        **unknown: object,
    ) -> None:
        from .text import as_model

        if model is None or unknown:
            raise ModelError(
                "Truncated takes a model and its limits, as in Truncated(Gamma(shape=2), lower=0, upper=25). "
                "Every other argument goes to the model inside."
            )
        inner = as_model(model)
        if inner.latent:
            raise ModelError(
                "Truncated cannot take a marginalised model. Truncate the one inside, or use truncate=."
            )
        ends = _checked_range(inner, lower, upper)
        inner = inner.inner if isinstance(inner, Truncated) else inner
        given = [bool(np.any(end != float(far))) for end, far in zip(ends, _OPEN, strict=True)]
        cuts = (np.ceil(ends[0]), np.floor(ends[1])) if inner.discrete else ends
        limits = {name: cut for name, cut, used in zip(_NAMES, cuts, given, strict=True) if used}
        moving, (first, last) = _own_support(inner)
        if inner.circular:
            if not np.all(ends[1] - ends[0] <= 2 * np.pi):
                raise ModelError(f"{inner.family} is truncated to an arc: give two limits within one turn.")
            moving, first, last = (False, False), -np.inf, np.inf
        cutting = ~(ends[0] <= first), ~(ends[1] >= last)
        extra, own = tuple(map(_Limit, limits)), inner.structure
        self.__dict__.update(
            {name: getattr(inner, name) for name in TRAITS},
            inner=inner,
            lower=_plain(ends[0]) if given[0] else None,
            upper=_plain(ends[1]) if given[1] else None,
            slots=(*(s for s in inner.slots if own.threshold or not isinstance(s, Threshold)), *extra),
            sharp=tuple(
                inner.sharp[i] or bool(given[i] and not moving[i] and cutting[i].any()) for i in (0, 1)
            ),
            _moving=moving,
        )
        form = own.form and own.form._replace(slots=(*own.form.slots, *extra))
        self._settle(form, inner._texts, inner.covariates, inner.bounds, {**inner.fixed, **limits})

    def _identity(self) -> Any:
        return type(self), self.inner._identity()

    def _trees(self) -> Iterable[Tree]:
        return self.inner._trees()

    def _keywords(self) -> tuple[dict[str, Any], dict[str, Any]]:
        keywords = {"model": self.inner, "lower": self.lower, "upper": self.upper}
        return {name: value for name, value in keywords.items() if value is not None}, {}

    def __repr__(self) -> str:
        return f"{self.family}({listed_keywords(self._keywords()[0]).removeprefix('model=')})"

    @property
    def params(self) -> dict[str, Any]:
        """The values of the inner model's parameters that are fixed."""
        return self.inner.params

    def at(self, /, **values: Any) -> Self:
        """The same range of the inner model with some or all of its parameters fixed."""
        return type(self)(self.inner.at(**values), self.lower, self.upper)

    def verify(self, values: Mapping[str, Lane]) -> None:
        self.inner.verify(values)

    def _whole(self, p: Arguments) -> Functions:
        return Functions(self.inner.structure, p)

    def _range(self, p: Arguments) -> tuple[Expr, Expr]:
        """The limits as (low, high]."""
        lower, upper = _limits(p)
        return lower - (ATOM if self.atom else int(self.discrete)), upper

    def _log_mass(self, low: Expr, high: Expr, p: Arguments) -> Expr:
        whole = self._whole(p)
        if low == -INFINITY:
            return as_expr(0) if high == INFINITY else whole.logcdf(high)
        return whole.logsf(low) if high == INFINITY else whole.log_between(low, high)

    def _log_total(self, p: Arguments) -> Expr:
        return hold(self._log_mass(*self._range(p), p))

    def _ends(self, p: Arguments) -> tuple[Expr, Expr]:
        (first, last), (lower, upper) = self._whole(p).support, _limits(p)
        if self.inner.circular:
            return lower, upper
        return larger_of(first, lower), -larger_of(-last, -upper)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        # A fit must see an end that it moves as the inner model has it. The formulas then apply the limit.
        lower, upper = ((self._whole(p).support if self._moving[i] else self._ends(p))[i] for i in (0, 1))
        return lower, upper

    def outer_limits(self, p: Arguments) -> tuple[Expr, Expr]:
        return _limits(p)

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        value = self._whole(p).log_density_inside(x) - self._log_total(p)
        for moving, limit, sign in zip(self._moving, _limits(p), (1, -1), strict=True):
            if moving and limit not in _OPEN:
                value = if_negative(sign * (x - limit), -INFINITY, value)
        return value

    def _log_tails(self, x: Expr, p: Arguments) -> tuple[Expr, Expr]:
        (low, high), total = self._range(p), self._log_total(p)
        below, above = self._log_mass(low, x, p) - total, self._log_mass(x, high, p) - total
        below, above = tails_from_smaller(below, above)
        if low != -INFINITY:
            below, above = if_negative(low - x, below, -INFINITY), if_negative(low - x, above, 0)
        if high != INFINITY:
            below, above = if_negative(x - high, below, 0), if_negative(x - high, above, -INFINITY)
        return below, above

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return self._log_tails(x, p)[0]

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return self._log_tails(x, p)[1]

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr | None:
        if self.discrete:
            return None
        if self.inner.circular:
            return searched_quantile(self, log_below, log_above, p, sum(_limits(p)) / 2)
        whole, total, (low, high), (first, last) = (
            self._whole(p),
            self._log_total(p),
            self._range(p),
            self._ends(p),
        )
        below = log_below + total if low == -INFINITY else log_sum(whole.logcdf(low), log_below + total)
        above = log_above + total if high == INFINITY else log_sum(whole.logsf(high), log_above + total)
        side = log_below - log_above
        target = if_negative(side, log_below, log_above)

        def clipped(x: Expr) -> Expr:
            return hold(-larger_of(-larger_of(x, first), -last))

        def tail(x: Expr) -> Expr:
            return if_negative(side, *self._log_tails(x, p))

        # Next to a limit, the mass cut off swamps the mass asked for. A Newton step restores its digits.
        x = clipped(whole.inverse(*tails_from_smaller(below, above)))
        height = self.log_density(x, p)
        better = clipped(x + if_negative(side, 1, -1) * hold(exp(target - height) - exp(tail(x) - height)))
        gain = absolute(tail(better) - target) - absolute(tail(x) - target)
        return x if self.atom else x + _rounding(if_negative(gain, better - x, 0))

    @cached_property
    def _calculus(self) -> tuple[Calculus, Expr]:
        """The density is divided by its total, so that it does not underflow in a range far out."""
        generic = {slot.name: symbol(f"own slot {slot.name}") for slot in self.slots}
        size = self._whole(Arguments(**generic)).log_density_inside(_X) - _LOG_TOTAL
        return Calculus(_X, [*generic.values(), _LOG_TOTAL], exp(size), size, discrete=self.discrete), exp(
            size
        )

    def _actual(self, p: Arguments) -> list[Expr]:
        return [*(getattr(p, slot.name) for slot in self.slots), _rounding(self._log_total(p))]

    def _average(self, function: Expr, p: Arguments, extra: dict[Expr, Expr] | None = None) -> Expr:
        (calculus, density), ends = self._calculus, self._ends(p)
        # An end at which the density fades adds nothing to a derivative by moving.
        low, high = ((ends if self.inner.sharp[i] else _limits(p))[i] for i in (0, 1))
        integral = partial(calculus.integral, support=ends, limits=(low, high), values=self._actual(p))
        if not self.atom:
            return integral(function * density, extra=extra) / integral(density)
        mass = Functions(self.structure, p).pdf(as_expr(0))
        at_zero = substitute(function, {_X: as_expr(0), **(extra or {})})
        return (integral(function * density, extra=extra) + mass * at_zero) / (integral(density) + mass)

    def expectation(self, p: Arguments) -> Expr:
        return self._average(_X, p)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        mean = self.expectation(p)
        moment = self._average((_X - _CENTRE) ** order, p, {_CENTRE: mean})
        return if_negative(LARGEST - absolute(mean), mean**order, moment)

    def peak(self, p: Arguments) -> Expr:
        mode, (first, last) = self._whole(p).mode(), self._ends(p)
        found = self._calculus[0].mode((first, last), self._actual(p))
        return if_negative(mode - first, found, if_negative(last - mode, found, mode))

    def jumps(self, p: Arguments) -> list[Expr]:
        return [*super().jumps(p), *self._whole(p).jumps]

    def breaks(self, p: Arguments) -> list[Expr]:
        return self._whole(p).breaks

    @property
    def closed(self) -> tuple[bool, ...]:
        return tuple(a or b for a, b in zip(self.sharp, self.inner.closed, strict=True))

    def guides(self, slot: str) -> bool:
        return self.inner.guides(slot)

    def foot(self, p: Arguments) -> Expr:
        return self.inner.foot(p)

    def start(self, x: Sketch, p: Arguments) -> Start:
        return self.inner.start(x, p)

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        return self.inner.other_starts(x, p)

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        return self.inner.multimodal(free, regression)

    def cautions(self, p: Arguments) -> list[tuple[Expr, str]]:
        return self.inner.cautions(p)

    def requirements(self, p: Arguments) -> list[tuple[Expr, str]]:
        first, last = self._ends(p)
        return [
            *self.inner.structure.law.requirements(p),
            (last - first + int(self.discrete), f"limits that overlap the support of {self.inner.family}"),
            (self._log_total(p) + LARGEST, f"limits between which {self.inner.family} has some probability"),
        ]


def _checked_range(model: Model, lower: object, upper: object) -> tuple[Lane, Lane]:
    """The limits as numbers, narrowed to those that the model already has."""
    low = as_value("lower", -np.inf if lower is None else lower)
    high = as_value("upper", np.inf if upper is None else upper)
    try:
        np.broadcast_shapes(low.shape, high.shape, *map(np.shape, model.fixed.values()))
    except ValueError:
        raise ModelError("The arrays in lower=, upper= and the model do not broadcast together.") from None
    if isinstance(model, Truncated):
        low = low if model.lower is None else as_value("lower", np.maximum(low, model.lower))
        high = high if model.upper is None else as_value("upper", np.minimum(high, model.upper))
    if model.discrete and np.any((np.ceil(low) > np.floor(high)) | (low == np.inf) | (high == -np.inf)):
        raise ModelError("Truncated needs a whole number from lower to upper. Widen the range.")
    if not model.discrete and np.any(low >= high):
        raise ModelError("Truncated needs upper to be above lower. Widen the range, or swap them.")
    return low, high


def _own_support(model: Model) -> tuple[tuple[bool, ...], tuple[Lane, ...]]:
    """Whether free parameters move each end, and its value: NaN where the fixed values leave it open."""
    structure = model.structure

    def moving() -> tuple[bool, ...]:
        free = {structure.symbols[name] for name in structure.parameters}
        return tuple(
            bool(symbols_in(end) & free) for end in Functions(structure, structure.standard()).support
        )

    return structure.keep("moving", moving), known_support(structure, model.fixed)


def _plain(value: Lane) -> Any:
    return value if np.ndim(value) else float(value)


def _limits(p: Arguments) -> tuple[Expr, Expr]:
    return getattr(p, _NAMES[0], -INFINITY), getattr(p, _NAMES[1], INFINITY)
