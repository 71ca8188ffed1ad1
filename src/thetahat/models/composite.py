"""What mixtures and zero-inflated models share: weighted parts, each a model under new names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from math import comb
from typing import Any

import numpy as np

from ..errors import ModelError, choices, quoted
from ..numerics.lanes import Lane
from ..numerics.sketch import Sketch
from ..symbolic.elementary import INFINITY, hold, if_negative, larger_of, log, log_sum, tails_from_smaller
from ..symbolic.parser import Tree
from ..symbolic.primitive import Expr
from .functions import LARGEST, Functions, known_support
from .law import Start
from .model import Given, Model, as_generator
from .slots import Arguments, Location, Probability, Slot, Threshold, Trials
from .specification import Bounds, as_names, listed_keywords


def unless_nil(value: Expr) -> Expr:
    """A logarithm so low that its derivatives overflow is minus infinity, which has none."""
    return if_negative(hold(value + 1e100), -INFINITY, value)


class Composite(Model):
    """A part's names gain its suffix, except those that were written in an expression."""

    placed = True
    composite = True
    parts: tuple[Model, ...]
    _suffixes: tuple[str, ...]
    _own: dict[str, Any]
    """The keywords that the constructor was given besides the parts."""

    def _assemble(
        self,
        parts: Sequence[Model],
        suffixes: Sequence[str],
        weights: Sequence[str],
        arguments: Mapping[str, Any],
        covariates: str | Iterable[str] | None,
        bounds: Bounds | None,
    ) -> None:
        """``weights`` names the slots that ``arguments`` may fill. In a mixture they come first."""
        if any(part.latent or part.circular for part in parts):
            raise ModelError(f"{self.family} cannot take a marginalised model, or one of angles.")
        given = {name: value for name, value in arguments.items() if value is not None}
        for name in given.keys() - set(weights):
            raise ModelError(
                f"{self.family} has no argument {quoted(name)}. {choices(name, weights)} Any other "
                "goes to a model inside, or to .at(...)."
            )
        self.__dict__.update(parts=tuple(parts), _suffixes=tuple(suffixes))
        texts = {name: value for name, value in given.items() if isinstance(value, str)}
        fixed = {name: value for name, value in given.items() if name not in texts}
        slots, limits = list[Slot](), dict[str, Any]()
        for i, part in enumerate(parts):
            for slot in part.structure.slots:
                name = slot.name + suffixes[i]
                slots.append(Location(name) if isinstance(slot, Threshold) else replace(slot, name=name))
                if slot.name in part._texts or slot.name in part.structure.written:
                    texts[name] = part._texts.get(slot.name, f"`{slot.name}`")
            for name, value in part.fixed.items():
                if not np.array_equal(fixed.setdefault(self.name_of(i, name), value), value):
                    raise ModelError(f"Two components fix {quoted(name)} differently. Rename it in one.")
            limits |= {self.name_of(i, name): pair for name, pair in part.bounds.items()}
        shares = [Probability(name) for name in weights]
        slots = shares + slots if len(parts) > 1 else slots + shares
        if len({slot.name for slot in slots}) < len(slots):
            raise ModelError(
                f"Two arguments of this {self.family} would have one name. Name the parts apart."
            )
        self.__dict__.update(
            slots=tuple(slots),
            discrete=parts[0].discrete,
            guided=all(part.guided for part in parts),
            cornered=any(part.cornered for part in parts),
            differenced=any(part.differenced for part in parts),
            anchors={
                slot + suffix: (other + suffix, power)
                for part, suffix in zip(parts, suffixes, strict=True)
                for slot, (other, power) in part.anchors.items()
            },
            _own=given | {k: v for k, v in (("covariates", covariates), ("bounds", bounds)) if v},
        )
        columns = [*(name for part in parts for name in part.covariates), *as_names(covariates)]
        self._settle(None, texts, columns, limits | dict(bounds or {}), fixed)
        self.__dict__["_fixed_at_first"] = dict(self.fixed)

    def name_of(self, i: int, name: str) -> str:
        """What a name of a part is called here."""
        return name if name in self.parts[i].structure.written else name + self._suffixes[i]

    def _identity(self) -> Any:
        return (
            type(self),
            self._suffixes,
            *((p._identity(), p._form, p.structure.threshold) for p in self.parts),
        )

    def _trees(self) -> Iterable[Tree]:
        return [*super()._trees(), *(tree for part in self.parts for tree in part._trees())]

    def _parts_as_given(self) -> dict[str, Any]:
        raise NotImplementedError

    def _keywords(self) -> tuple[dict[str, Any], dict[str, Any]]:
        first = self.__dict__["_fixed_at_first"]
        later = {k: v for k, v in self.params.items() if k not in first or not np.array_equal(v, first[k])}
        return self._parts_as_given() | self._own, later

    def __repr__(self) -> str:
        keywords, later = self._keywords()
        text = f"{self.family}({listed_keywords(keywords).partition('=')[2]})"
        return f"{text}.at({listed_keywords(later)})" if later else text

    @property
    def params(self) -> dict[str, Any]:
        """The values of the parameters that are fixed."""
        hidden = {
            self.name_of(i, n) for i, part in enumerate(self.parts) for n in part.fixed.keys() - part.params
        }
        return {name: value for name, value in super().params.items() if name not in hidden}

    def _values_of(self, i: int, values: Mapping[str, Lane]) -> dict[str, Lane]:
        part = self.parts[i]
        names = {name: self.name_of(i, name) for name in (*part.structure.names, *part.covariates)}
        return {name: values[own] for name, own in names.items() if own in values}

    def _settled(self, i: int) -> Model:
        """A part with what is fixed here."""
        return self.parts[i].at(**self._values_of(i, self.params))

    def verify(self, values: Mapping[str, Lane]) -> None:
        for i, part in enumerate(self.parts):
            part.verify(self._values_of(i, values))

    def _check_values(self) -> None:
        super()._check_values()
        if not (self.guided or self.parameters or self.covariates):
            self.verify(self.fixed)

    def _arguments(self, p: Arguments) -> list[Arguments]:
        """Each part's standard arguments."""
        return [
            part.structure.standard({s.name: getattr(p, s.name + suffix) for s in part.structure.slots})
            for part, suffix in zip(self.parts, self._suffixes, strict=True)
        ]

    def _functions(self, p: Arguments) -> list[Any]:
        return [Functions(part.structure, q) for part, q in zip(self.parts, self._arguments(p), strict=True)]

    def _weights(self, p: Arguments) -> list[Expr]:
        """One for each of the `_functions`."""
        raise NotImplementedError

    def _log_total(self, logs: Iterable[Expr], p: Arguments) -> Expr:
        terms = [log(w) + unless_nil(value) for w, value in zip(self._weights(p), logs, strict=True)]
        return unless_nil(reduce(log_sum, terms))

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        lows, highs = zip(*(f.support for f in self._functions(p)), strict=True)
        return -reduce(larger_of, (-low for low in lows)), reduce(larger_of, highs)

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return self._log_total((f.logpdf_within(x) for f in self._functions(p)), p)

    def _log_tails(self, x: Expr, p: Arguments) -> tuple[Expr, Expr]:
        functions = self._functions(p)
        return tails_from_smaller(
            self._log_total((f.logcdf(x) for f in functions), p),
            self._log_total((f.logsf(x) for f in functions), p),
        )

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return self._log_tails(x, p)[0]

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return self._log_tails(x, p)[1]

    def _average(self, values: Iterable[Expr], p: Arguments) -> Expr:
        """A part with no weight adds nothing, even if its value is infinite."""
        pairs = zip(self._weights(p), values, strict=True)
        return sum(if_negative(-weight, weight * value, 0) for weight, value in pairs)

    def expectation(self, p: Arguments) -> Expr:
        return self._average((f.mean() for f in self._functions(p)), p)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        mean = self.expectation(p)

        def about_mean(f: Functions) -> Expr:
            gap, own = hold(f.mean() - mean), f.central_moment(order)
            terms = (comb(order, k) * f.central_moment(k) * gap ** (order - k) for k in range(2, order))
            return if_negative(own - LARGEST, own + sum(terms) + gap**order, own)

        return self._average(map(about_mean, self._functions(p)), p)

    def jumps(self, p: Arguments) -> list[Expr]:
        return [x for f in self._functions(p) for x in f.jumps]

    def breaks(self, p: Arguments) -> list[Expr]:
        places = (x for f in self._functions(p) for x in (*f.support, *f.breaks))
        return [x for x in dict.fromkeys(places) if x not in (-INFINITY, INFINITY)]

    def _listed(self, method: str, p: Arguments) -> list[tuple[Expr, str]]:
        pairs = zip(self.parts, self._arguments(p), strict=True)
        return [entry for part, q in pairs for entry in getattr(part.structure.law, method)(q)]

    def cautions(self, p: Arguments) -> list[tuple[Expr, str]]:
        return self._listed("cautions", p)

    def requirements(self, p: Arguments) -> list[tuple[Expr, str]]:
        found = self._listed("requirements", p)
        for part, q, suffix in zip(self.parts, self._arguments(p), self._suffixes, strict=True):
            derived = [s.name for s in part.slots if s.lower == 0 and s not in part.structure.slots]
            found += [(getattr(q, name), f"{name}{suffix} to be above 0") for name in derived]
        return found

    def guides(self, slot: str) -> bool:
        pairs = zip(self.parts, self._suffixes, strict=True)
        return all(p.guides(s.name) for p, end in pairs for s in p.structure.slots if s.name + end == slot)

    def _free_in(self, i: int, free: Collection[str]) -> list[str]:
        return [s.name for s in self.parts[i].structure.slots if s.name + self._suffixes[i] in free]

    def _part_start(self, i: int, x: Sketch, weights: Lane, facts: Arguments) -> Start:
        """From the values with these weights that the part allows."""
        part, known = self.parts[i], self._values_of(i, self.fixed)
        structure, (lower, upper) = part.structure, known_support(part.structure, known)
        beyond = (x.values < lower) | (x.values > upper)
        weights = weights * ~(beyond if part.discrete else beyond | (x.values == lower) | (x.values == upper))
        x = x.among(weights)
        own, origin = Arguments(observed=facts.observed), {}
        if isinstance(structure.trials, Trials) and self.structure.trials is not None:
            own.trials = known.get("trials", getattr(facts, self.structure.trials.name, None))
        if (name := structure.threshold) is not None:
            origin[name] = known.get(structure.trees[name].label, x.low - x.sd / 3)
            x = x.like(x.values - origin[name])
        standard = part.start(x, own) | origin
        slots = standard | (structure.form.from_standard(Arguments(**standard)) if structure.form else {})
        return {name + self._suffixes[i]: value for name, value in slots.items()}

    def sample(
        self,
        size: int | tuple[int, ...] | None = None,
        *,
        rng: int | np.random.Generator | None = None,
        given: Given = None,
    ) -> Any:
        p, generator = self._standard_values(given, "sample"), as_generator(rng)
        shape = self._sample_shape(size, vars(p).values())
        uniform, values, reached = (
            generator.random(shape),
            np.zeros(shape, np.int64 if self.discrete else float),
            0.0,
        )
        for i, weight in enumerate(self._shares(p)):
            own = {name: value for name, value in (given or {}).items() if name in self.parts[i].covariates}
            drawn = self._settled(i).sample(shape, rng=generator, given=own)
            values, reached = (
                np.where((uniform >= reached) & (uniform < reached + weight), drawn, values),
                reached + weight,
            )
        return values if shape else values.item()

    def _shares(self, p: Arguments) -> list[Lane]:
        """The parts' weights, as numbers."""
        raise NotImplementedError
