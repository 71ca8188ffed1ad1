"""Finite mixtures."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import combinations
from typing import Any

import numpy as np

from ..errors import ModelError
from ..numerics.lanes import Lane
from ..numerics.sketch import Sketch
from ..symbolic.elementary import complement, exp, hold, if_negative, larger_of
from ..symbolic.integrals import Calculus
from ..symbolic.primitive import Expr, as_expr, symbol
from .composite import Composite
from .law import Start
from .model import Model
from .searched import searched_quantile
from .slots import Arguments, Location, LogLocation
from .specification import Bounds

MOST_COMPONENTS = 8
_X = symbol("own mixed x")
Spans = Sequence[tuple[Lane, Lane]]
"""For each component, the shares of the ordered values between which it starts."""


class Mixture(Composite):
    """A value comes from one of several components, each with its weight.

    Parameters
    ----------
    components : list or dict of models
        In a list, names gain a number: ``weight1``, ``mean1``, ``mean2``. In a dict they gain the key:
        ``weight_signal``, ``mean_signal``. A name that is written in an expression stays as it is, so
        components can share it. The last weight is what the others leave.
    **weights : number or str
        Fixes a weight, or gives its expression.

    Examples
    --------
    >>> import thetahat as th
    >>> th.Mixture([th.Normal(), th.Normal()]).parameters
    ('weight1', 'mean1', 'sd1', 'mean2', 'sd2')
    >>> th.Mixture({"signal": th.Normal(), "noise": th.Uniform(low=0, high=9)}).parameters
    ('weight_signal', 'mean_signal', 'sd_signal')
    """

    advice = "Or use fewer components: the data may not show so many."
    _keys: list[str] | None

    def __init__(
        self,
        components: Sequence[Any] | Mapping[str, Any] | None = None,
        *others: object,
        covariates: str | Iterable[str] | None = None,
        bounds: Bounds | None = None,
        **weights: float | str,
    ) -> None:
        from .text import as_model

        keys = list(components) if isinstance(components, Mapping) else None
        listed = list(components.values()) if isinstance(components, Mapping) else components
        if others or not isinstance(listed, list | tuple) or not 2 <= len(listed) <= MOST_COMPONENTS:
            raise ModelError(
                f"Mixture takes a list or a dict of 2 to {MOST_COMPONENTS} models, as in "
                "Mixture([Normal(), Normal()])."
            )
        if keys is not None and not all(isinstance(key, str) and key and "`" not in key for key in keys):
            raise ModelError("The keys of a Mixture name its components. Give text, without backticks.")
        parts = [as_model(part) for part in listed]
        if len({(part.discrete, part.atom) for part in parts}) > 1:
            raise ModelError(
                "A Mixture cannot add probabilities to densities, which depend on the unit. For an excess of "
                "zeros, put ZeroInflated around the mixture."
            )
        suffixes = [str(i + 1) for i in range(len(parts))] if keys is None else [f"_{key}" for key in keys]
        self.__dict__.update(_keys=keys, atom=parts[0].atom, searches=5 * len(parts))
        self._assemble(parts, suffixes, [f"weight{s}" for s in suffixes[:-1]], weights, covariates, bounds)

    def _parts_as_given(self) -> dict[str, Any]:
        parts = list(self.parts)
        return {"components": parts if self._keys is None else dict(zip(self._keys, parts, strict=True))}

    @property
    def components(self) -> list[Model]:
        """With whatever is fixed in the mixture."""
        return [self._settled(i) for i in range(len(self.parts))]

    @property
    def weights(self) -> list[str]:
        """The names of all the weights but the last."""
        return [f"weight{suffix}" for suffix in self._suffixes[:-1]]

    @property
    def closed(self) -> tuple[bool, ...]:
        return tuple(any(part.closed[i] for part in self.parts) for i in (0, 1))

    def _weights(self, p: Arguments) -> list[Expr]:
        first, *others = (getattr(p, name) for name in self.weights)
        return [first, *others, hold(complement(first) - sum(others))]

    def _shares(self, p: Arguments) -> list[Lane]:
        return [*(getattr(p, name) for name in self.weights), 1.0]

    def requirements(self, p: Arguments) -> list[tuple[Expr, str]]:
        total = [(self._weights(p)[-1], "weights that leave some for the last component")]
        return super().requirements(p) + total * (len(self.parts) > 2)

    def breaks(self, p: Arguments) -> list[Expr]:
        """Also a point between each two components, where the quantile may all but jump."""
        if self.discrete or self.atom:
            return super().breaks(p)
        quartiles = [[f.quantile(as_expr(share)) for share in (0.25, 0.75)] for f in self._functions(p)]
        valleys = [(b * d - a * c) / (b - a + d - c) for (a, b), (c, d) in combinations(quartiles, 2)]
        return [*super().breaks(p), *valleys]

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr | None:
        if self.discrete:
            return None
        own = [f.inverse(log_below, log_above) for f in self._functions(p)]
        # It lies between the components' own quantiles.
        ends = -reduce(larger_of, (-x for x in own)), reduce(larger_of, own)
        return searched_quantile(self, log_below, log_above, p, self._average(own, p), ends)

    @cached_property
    def _calculus(self) -> Calculus:
        generic = {slot.name: symbol(f"own mixed {slot.name}") for slot in self.slots}
        size = self.log_density(_X, Arguments(**generic))
        return Calculus(_X, list(generic.values()), exp(size), size, discrete=self.discrete)

    def peak(self, p: Arguments) -> Expr:
        if self.atom:
            return 0
        best = self._calculus.mode(self.support(p), [getattr(p, slot.name) for slot in self.slots])
        # A scan can miss a narrow component.
        for other in (f.mode() for f in self._functions(p)):
            best = if_negative(self.log_density(best, p) - self.log_density(other, p), other, best)
        return best

    def places(self, p: Arguments) -> list[Expr]:
        """What components are ordered by: a location if they have one, else the mean or the median."""
        found = []
        for part, q, f in zip(self.parts, self._arguments(p), self._functions(p), strict=True):
            own = [getattr(q, s.name) for s in part.slots if type(s) in (Location, LogLocation)]
            found.append(own[0] if own else f.mean() if self.discrete else f.median())
        return found

    @property
    def exchangeable(self) -> list[dict[int, list[str]]]:
        """Sets of components that could trade places, each with its own free names."""
        plain = [name for name in self.parameters if name not in {*self.bounds, *self.structure.written}]
        if not set(self.weights) <= set(plain):
            return []
        sets: dict[Any, dict[int, list[str]]] = {}
        for i, part in enumerate(self.parts):
            own = [self.name_of(i, name) for name in part.parameters if name not in part.structure.written]
            inside = {self.name_of(i, name): pair for name, pair in part.bounds.items()}
            if own and all(n in self.parameters and self.bounds.get(n) == inside.get(n) for n in own):
                sets.setdefault(part, {})[i] = own
        return [members for members in sets.values() if len(members) > 1]

    def _start_from(self, x: Sketch, spans: Spans, facts: Arguments) -> Start:
        ordered, cumulative = x.in_order()
        before, total = cumulative - ordered.weights / ordered.total, sum(b - a for a, b in spans)
        start = {name: (b - a) / total for name, (a, b) in zip(self.weights, spans, strict=False)}
        for i, (a, b) in enumerate(spans):
            shares = np.maximum(np.minimum(cumulative, b) - np.maximum(before, a), 0.0)
            start |= self._part_start(i, ordered, shares * ordered.total, facts)
        return start

    def start(self, x: Sketch, p: Arguments) -> Start:
        count = len(self.parts)
        return self._start_from(x, [(i / count, (i + 1) / count) for i in range(count)], p)

    def _spans(self, x: Sketch) -> Iterator[Spans]:
        """Splits at wide gaps, at even values and at random; and narrow components upon a broad one."""
        (ordered, cumulative), count, rng = (
            x.in_order(),
            len(self.parts),
            np.random.default_rng(len(self.parts)),
        )
        widest = np.sort(np.argsort(np.diff(ordered.values, axis=0), axis=0)[1 - count :], axis=0)
        cuts: list[Any] = [
            [x.average(x.values <= x.low + (x.high - x.low) * i / count) for i in range(1, count)]
        ]
        cuts += [list(np.take_along_axis(cumulative, widest, 0))] * (len(widest) == count - 1)
        even = [[share] for share in (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)]
        cuts += even if count == 2 else list(np.sort(rng.random((5 * count, count - 1))))
        alike = len(set(self.parts)) == 1 and len(self.exchangeable) == 1
        for shares in cuts:
            spans = list(zip([0.0, *shares], [*shares, 1.0], strict=True))
            for turn in range(1 if alike else count):
                yield spans[turn:] + spans[:turn]
        for broad in range(1 if alike else count):
            for middle, width in (0.5, 0.25), *((m, 0.1) for m in (0.1, 0.3, 0.5, 0.7, 0.9)):
                middles = [middle, *rng.uniform(width, 1 - width, count - 2)]
                spans = [(m - width, m + width) for m in middles]
                yield [*spans[:broad], (0.0, 1.0), *spans[broad:]]

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        return [self._start_from(x, spans, p) for spans in self._spans(x)]

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        return bool(set(free) - set(self.weights)) or not free or regression
