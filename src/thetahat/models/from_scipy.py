"""Any distribution of scipy as a family. Its functions are opaque, so their derivatives are differenced."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cache, cached_property, partial
from math import inf
from typing import Any

import numpy as np

from ..errors import ModelError
from ..numerics.differences import adaptive_jet
from ..numerics.lanes import Array, Lane, choose
from ..numerics.sketch import Sketch
from ..symbolic.bundles import bundled
from ..symbolic.elementary import exp, if_negative, log, standardized
from ..symbolic.integrals import Calculus
from ..symbolic.primitive import Expr, Rule, as_expr, primitive, symbol
from .families.laplace import Laplace
from .families.von_mises import VonMises
from .law import Start
from .model import Model
from .scipy_source import Source, source_of, storable
from .searched import searched_quantile
from .slots import Arguments, Location, Scale, Slot, Threshold, Trials
from .specification import Bounds, listed_keywords, restore

_Z = symbol("own z")


def _differenced(source: Source, name: str, function: Rule, of_value: bool) -> Any:
    """A primitive of the shapes, after a standardised value if it has one."""

    def compute(varied: Sequence[int], *arguments: Lane) -> Sequence[Lane]:
        shapes = arguments[of_value:]
        sizes = [
            np.minimum(np.minimum(v - slot.lower, slot.upper - v), np.maximum(abs(v), 0.3))
            for slot, v in zip(source.shapes, shapes, strict=True)
        ]
        if not (of_value and 0 in varied):
            return adaptive_jet(function, arguments, {i: 2e-3 * sizes[i - of_value] for i in varied})
        z, (low, high) = arguments[0], (source.end(upper, *shapes) for upper in (False, True))
        # A fit rests on a sharp end, so slopes there are carried over from just inside it.
        margin = 1e-4 * np.minimum(1 + abs(z), high - low)
        z = np.where(abs(z - (edge := np.clip(z, low, high))) < 1e-10 * margin, edge, z)
        inner = np.clip(
            z, low + margin if source.sharp[0] else -inf, high - margin if source.sharp[1] else inf
        )
        inner = np.where(z == edge, inner, z)
        sizes.insert(0, np.minimum(np.minimum(inner - low, high - inner), 1 + abs(z)))
        jet = adaptive_jet(function, [inner, *shapes], {i: 2e-3 * sizes[i] for i in varied})
        if np.any(inner != z):
            bends = (jet[len(varied) + 1 + k * (k + 1) // 2] for k in range(len(varied)))
            slopes = [slope + bend * (z - inner) for slope, bend in zip(jet[1:], bends, strict=False)]
            jet[: len(varied) + 1] = np.asarray(function(z, *shapes)), *slopes
        return jet

    return bundled(f"scipy_{name}", compute)


@cache
def _function(source: Source, method: str) -> Any:
    return _differenced(source, method, partial(source, method), True)


@cache
def _summary(source: Source, method: str, which: int) -> Any:
    function = partial(getattr(source, method), which)
    return (
        _differenced(source, method, function, False) if source.shapes else lambda: as_expr(float(function()))
    )


@cache
def _rough_quantile(source: Source) -> Any:
    return primitive("scipy_quantile", numeric=partial(source, "ppf"))


class FromScipy(Model):
    """What `from_scipy` returns."""

    differenced = True
    advice = "Where thetahat has the family itself, that is more robust."
    _source: Source
    _loc: str | None
    _scale: str | None

    def __init__(
        self,
        distribution: Any = None,
        *others: object,
        covariates: str | Iterable[str] | None = None,
        bounds: Bounds | None = None,
        **arguments: float | str,
    ) -> None:
        if hasattr(distribution, "dist") and hasattr(distribution, "kwds"):
            names = [*(slot.name for slot in source_of(distribution.dist).shapes), "loc", "scale"]
            frozen = dict(zip(names, distribution.args, strict=False)) | distribution.kwds
            scaled = {} if source_of(distribution.dist).discrete else {"scale": 1.0}
            distribution, arguments = (
                _generator(distribution.dist),
                {"loc": 0.0, **scaled, **frozen, **arguments},
            )
        source = source_of(distribution if isinstance(distribution, Hashable) else None)
        given = {name for name, value in arguments.items() if value is not None}
        loc, scale = source.roles.get("loc", "loc"), source.roles.get("scale", "scale")
        low, high = source.ends
        bounded = low is not None and high is not None and high - low < inf
        natural = source.discrete or source.is_instance or (bounded and bool(source.shapes))
        natural = natural or (not source.classic and low is None and high is None and all(source.sharp))
        rooted = not bounded and any(end is not None and abs(end) < inf for end in source.ends)
        slots: list[Slot] = [*source.shapes]
        has_scale = not source.discrete and (scale in given or "scale" in source.roles or not natural)
        has_loc = loc in given or "loc" in source.roles or not (natural or rooted)
        if source.discrete or (rooted and low is not None and low > -inf and "loc" not in source.roles):
            slots += [Scale(scale)] * has_scale + [Threshold(loc)]
            has_loc = False
        else:
            slots += [Location(loc)] * has_loc + [Scale(scale)] * has_scale
        self.__dict__.update(
            _source=source,
            _loc=loc if has_loc else None,
            _scale=scale if has_scale else None,
            slots=tuple(slots),
            discrete=source.discrete,
            sharp=source.sharp,
        )
        super().__init__(*others, covariates=covariates, bounds=bounds, **arguments)

    @property
    def family(self) -> str:
        return self._source.name

    def _identity(self) -> Any:
        return type(self), self._source, self.slots

    def _keywords(self) -> tuple[dict[str, Any], dict[str, Any]]:
        from scipy import stats

        keywords, later = super()._keywords()
        name, given = self._source.name, self._source.given
        return {"distribution": name if vars(stats).get(name) is given else given} | keywords, later

    def __reduce__(self) -> tuple[Any, ...]:
        keywords, later = self._keywords()
        return restore, (type(self), storable(keywords), later)

    def __repr__(self) -> str:
        keywords, later = self._keywords()
        given = keywords.pop("distribution")
        first = repr(given) if isinstance(given, str) or self._source.is_instance else f"<{self.family}>"
        text = f"from_scipy({', '.join(filter(None, [first, listed_keywords(keywords)]))})"
        return f"{text}.at({listed_keywords(later)})" if later else text

    def _check_values(self) -> None:
        super()._check_values()
        if self.discrete and ("loc" in self.parameters or np.any(self.fixed.get("loc", 0) % 1)):
            raise ModelError("For counts, loc must be a known whole number. Give one, or leave it out.")
        if not self.parameters and not self.covariates:
            p = vars(self._standard_values(None, "from_scipy"))
            shapes = [p[slot.name] for slot in self._source.shapes]
            if np.any(np.isnan(self._source.end(False, *shapes)) & ~np.isnan(sum(shapes))):
                raise ModelError(
                    f"scipy does not allow these shapes for {self.family}. See its documentation."
                )

    def _parts(self, p: Arguments) -> tuple[Expr, Expr, list[Expr]]:
        loc, scale = (
            as_expr(unit if name is None else getattr(p, name))
            for name, unit in ((self._loc, 0), (self._scale, 1))
        )
        return loc, scale, [getattr(p, slot.name) for slot in self._source.shapes]

    def _at(self, method: str, x: Expr, p: Arguments) -> Expr:
        loc, scale, shapes = self._parts(p)
        return _function(self._source, method)(x if self.discrete else standardized(x, loc, scale), *shapes)

    def _unit_support(self, shapes: list[Expr]) -> tuple[Expr, Expr]:
        lower, upper = (
            _summary(self._source, "end", i)(*shapes)
            if end is None
            else as_expr(int(end) if end % 1 == 0 else end)
            for i, end in enumerate(self._source.ends)
        )
        return lower, upper

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        loc, scale, shapes = self._parts(p)
        lower, upper = (end if end.is_infinite else loc + scale * end for end in self._unit_support(shapes))
        return lower, upper

    def outer_limits(self, p: Arguments) -> tuple[Expr, Expr]:
        low, high = super().outer_limits(p)
        positive = self._loc is None and not hasattr(p, "loc") and (self._source.ends[0] or 0) > 0
        return as_expr(0) if positive else low, high

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return self._at("logpdf", x, p) - log(self._parts(p)[1])

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return self._at("logcdf", x, p)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return self._at("logsf", x, p)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr | None:
        if self.discrete:
            return None
        loc, scale, shapes = self._parts(p)
        unit = Arguments(
            **vars(p) | {name: as_expr(v) for name, v in ((self._loc, 0), (self._scale, 1)) if name}
        )
        guess = _rough_quantile(self._source)(exp(if_negative(log_above + 30, -1e-13, log_below)), *shapes)
        return loc + scale * searched_quantile(self, log_below, log_above, unit, guess)

    def expectation(self, p: Arguments) -> Expr:
        return self._parts(p)[0] + self.central_moment(1, p)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        _, scale, shapes = self._parts(p)
        return scale**order * _summary(self._source, "moment", order)(*shapes)

    @cached_property
    def _calculus(self) -> Calculus:
        shapes = [symbol(f"own shape {i}") for i in range(len(self._source.shapes))]
        size = _function(self._source, "logpdf")(_Z, *shapes)
        return Calculus(_Z, shapes, exp(size), size, discrete=self.discrete)

    def peak(self, p: Arguments) -> Expr:
        loc, scale, shapes = self._parts(p)
        return loc + scale * self._calculus.mode(self._unit_support(shapes), shapes)

    def _candidates(self, x: Sketch) -> list[Start]:
        """Trial shapes, each with the location and the scale that match the sample's quartiles."""
        source, fixed = self._source, {name: float(v) for name, v in self.fixed.items() if not np.ndim(v)}
        table, own = self.structure.keep(("trials", *fixed.items()), partial(_trials, source, fixed))
        low, middle, high = (x.quantile(share) for share in (0.25, 0.5, 0.75))
        found = []
        for shapes, (first, a, b, c, last) in zip(table, own, strict=True):
            start, margin = (
                {slot.name: v for slot, v in zip(source.shapes, shapes, strict=True)},
                (c - a) / 100,
            )
            scale = x.spread(high - low) / (c - a) if self._loc else x.spread(abs(middle)) / abs(b)
            if self._loc:
                scale = (
                    np.maximum(scale, (x.high - x.low) / (last - first - 2 * margin)) if self._scale else 1.0
                )
                loc = np.minimum((low + high - scale * (a + c)) / 2, x.low - scale * (first + margin))
                start[self._loc] = np.maximum(loc, x.high - scale * (last - margin))
            elif first > 0 or 0 < last < inf:
                scale = (
                    np.minimum(scale, x.low / (first + margin))
                    if first > 0
                    else np.maximum(scale, x.high / (last - margin))
                )
            found.append(start | ({self._scale: scale} if self._scale else {}))
        return found

    def start(self, x: Sketch, p: Arguments) -> Start:
        best: Start = {}
        top: Lane = -np.inf
        for start in self._candidates(x):
            loc, scale = start.get(self._loc or "", 0.0), start.get(self._scale or "", 1.0)
            shapes = [start[slot.name] for slot in self._source.shapes]
            height = x.average(self._source("logpdf", (x.values - loc) / scale, *shapes)) - np.log(scale)
            better = ((height > top) & (height < inf)) | (top == -inf)
            best = {name: choose(better, value, best.get(name, value)) for name, value in start.items()}
            top = choose(better & (abs(height) < inf), height, top)
        return best

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        return self._candidates(x)

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        return True

    def draw(self, rng: np.random.Generator, p: Arguments, size: tuple[int, ...]) -> Any:
        loc, scale = (
            unit if name is None else getattr(p, name) for name, unit in ((self._loc, 0), (self._scale, 1))
        )
        shapes = [getattr(p, slot.name) for slot in self._source.shapes]
        if self._source.classic:
            whole = [
                np.asarray(v).astype(int) if isinstance(s, Trials) else v
                for s, v in zip(self._source.shapes, shapes, strict=True)
            ]
            return loc + scale * np.asarray(self._source.given.rvs(*whole, size=size, random_state=rng))
        return None

    def as_scipy(self, p: Arguments) -> tuple[str, dict[str, Any]] | None:
        named = isinstance(self._keywords()[0]["distribution"], str) and self._source.classic
        return (self.family, dict(vars(p))) if named else None


def _trials(source: Source, fixed: dict[str, float]) -> tuple[Array, Array]:
    """The trial shapes, and for each the ends of the support with the quartiles between them."""
    table = source.trials(fixed)
    shares = np.array([0.25, 0.5, 0.75])
    # One at a time, so that a failure of scipy's search costs only its own.
    quartiles = np.array([shares if source.discrete else source("ppf", shares, *row) for row in table]).T
    own = np.broadcast_arrays(
        source.end(False, *table.T), *quartiles, source.end(True, *table.T), np.zeros(len(table))
    )
    return table, np.array(own[:-1]).T


def _generator(copy: Any) -> Any:
    """A frozen distribution holds a copy of the object that made it."""
    from scipy import stats

    return known if type(known := vars(stats).get(copy.name)) is type(copy) else copy


def from_scipy(
    distribution: Any,
    *,
    covariates: str | Iterable[str] | None = None,
    bounds: Bounds | None = None,
    **arguments: float | str,
) -> Model:
    """A family from a classic scipy distribution, a new distribution class, or the name of either.

    Its arguments are scipy's shapes, ``loc`` and ``scale``. On a half-line ``loc`` is 0 unless it is given,
    and so for counts. On an interval a family with shapes also keeps a ``scale`` of 1 unless that is given.
    A frozen distribution or an instance has nothing free.

    Examples
    --------
    >>> import scipy.stats
    >>> import thetahat as th
    >>> th.from_scipy(scipy.stats.fisk).parameters
    ('c', 'scale')
    >>> th.from_scipy(scipy.stats.Normal, mu=1).parameters
    ('sigma',)
    """
    model = FromScipy(distribution, covariates=covariates, bounds=bounds, **arguments)
    keywords = model._keywords()[0]
    # A corner cannot be differenced, and an angle has no scale. thetahat has both families.
    if (name := keywords.pop("distribution")) == "vonmises":
        if keywords.pop("scale", 1) != 1:
            raise ModelError("An angle has no scale. Leave scale= out, or use vonmises_line.")
        return VonMises(mean=keywords.pop("loc", "loc"), **keywords)
    return Laplace(**keywords) if name == "laplace" else model
