"""A model as the user wrote it: arguments, covariates, bounds and fixed values, checked."""

import numbers
import unicodedata
from collections.abc import Hashable, Iterable, Mapping
from keyword import iskeyword
from math import inf
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from ..errors import ModelError, choices, quoted
from ..numerics.lanes import Lane, every
from ..symbolic.parser import Tree, parse
from ..symbolic.primitive import symbols_in
from ..symbolic.source import compile_values
from .law import Law
from .slots import Form, Threshold, Trials
from .structure import Structure

Bounds = Mapping[str, tuple[float | None, float | None]]

_STRUCTURES: dict[Hashable, Structure] = {}
_MOST_STRUCTURES = 256


class Specification(Law):
    """The immutable description of a model."""

    structure: Structure
    covariates: tuple[str, ...]
    """The columns that the model reads."""
    bounds: Mapping[str, tuple[float, float]]
    fixed: Mapping[str, Lane]
    _texts: dict[str, str]
    _form: Form | None

    def __init__(
        self,
        /,
        *positional: object,
        covariates: str | Iterable[str] | None = None,
        bounds: Bounds | None = None,
        **arguments: float | str,
    ) -> None:
        if positional:
            example = ", ".join(f"{s.name}=..." for s in self.slots if not isinstance(s, Threshold))
            raise ModelError(f"{self.family} takes its arguments by name: {self.family}({example}).")
        given = {name: value for name, value in arguments.items() if value is not None}
        form = self._form_with(given)
        texts = {name: value for name, value in given.items() if isinstance(value, str)}
        columns = as_names(covariates)
        for slot in self.slots:
            if isinstance(slot, Trials):
                if slot.name not in given:
                    raise ModelError(
                        f"{self.family} needs {slot.name}=, as a number or the name of a column."
                    )
                if slot.name in texts:
                    column = texts[slot.name].strip().strip("`")
                    texts[slot.name], columns = f"`{column}`", (*columns, column)
        fixed = {name: value for name, value in given.items() if name not in texts}
        self._settle(form, texts, columns, {} if bounds is None else bounds, fixed)

    def _form_with(self, names: Iterable[str]) -> Form | None:
        options: list[Form | None] = [None, *self.forms]
        offered = [[slot.name for slot in (self.slots if f is None else f.slots)] for f in options]
        for form, slots in zip(options, offered, strict=True):
            if all(name in slots for name in names):
                return form
        known = dict.fromkeys(name for slots in offered for name in slots)
        if unknown := [name for name in names if name not in known]:
            raise ModelError(
                f"{self.family} has no argument {quoted(unknown[0])}. {choices(unknown[0], known)}"
            )
        sets = "; ".join(", ".join(slots) for slots in offered)
        raise ModelError(
            f"{self.family} cannot take {' and '.join(names)} together. Choose from one of: {sets}."
        )

    def _settle(
        self,
        form: Form | None,
        texts: dict[str, str],
        covariates: Iterable[str],
        bounds: Bounds,
        fixed: Mapping[str, object],
    ) -> None:
        columns = tuple(dict.fromkeys(covariates))
        state = self.__dict__
        state.update(_form=form, _texts=texts, covariates=columns)
        key = self._identity(), form, tuple(sorted(texts.items())), columns, frozenset(fixed)
        structure = _STRUCTURES.get(key)
        if structure is None:
            if len(_STRUCTURES) >= _MOST_STRUCTURES:
                _STRUCTURES.clear()
            structure = _STRUCTURES[key] = Structure(self._law(), form, texts, columns, frozenset(fixed))
        if clash := [name for name in fixed if name in columns]:
            raise ModelError(
                f"{quoted(clash[0])} is both a covariate and a fixed argument. Rename the column."
            )
        state["structure"] = structure
        state["bounds"] = MappingProxyType(self._checked_bounds(bounds))
        state["fixed"] = MappingProxyType({name: as_value(name, fixed[name]) for name in structure.fixed})
        self._check_values()

    def _law(self) -> Law:
        return self

    def _identity(self) -> Hashable:
        """Whatever the law's formulas depend on."""
        return type(self)  # type: ignore[return-value]

    def _checked_bounds(self, bounds: Bounds) -> dict[str, tuple[float, float]]:
        if not isinstance(bounds, Mapping):
            raise ModelError('bounds= maps names to pairs, as in bounds={"rate": (0, None)}.')
        checked = {}
        for name, pair in bounds.items():
            if name not in self.structure.names:
                advice = choices(str(name), self.structure.names)
                raise ModelError(f"bounds= names {quoted(name)}, which is not a parameter. {advice}")
            try:
                if isinstance(pair, str):
                    raise TypeError
                low, high = pair
                low, high = -inf if low is None else float(low), inf if high is None else float(high)
            except (TypeError, ValueError, OverflowError):
                raise ModelError(
                    f"The bounds of {quoted(name)} must be two numbers, or None for no limit."
                ) from None
            if not low < high:
                raise ModelError(f"The bounds of {quoted(name)} must rise. To fix it, use .at({name}=...).")
            for slot in self.structure.homes(name):
                if high <= slot.lower or low >= slot.upper:
                    raise ModelError(
                        f"The bounds of {quoted(name)} leave no value that is {slot.requirement}."
                    )
            checked[name] = low, high
        return checked

    def _check_values(self) -> None:
        """Check whatever the fixed values settle. NaN in an array marks a group that has no estimate."""
        for name, value in self.fixed.items():
            low, high = self.bounds.get(name, (-inf, inf))
            if not every(((value >= low) & (value <= high)) | (value != value)):
                raise ModelError(f"{name} is {_shown(value)}, outside its bounds ({low:g}, {high:g}).")
        self._check_arguments(self.fixed)

    def _check_arguments(self, values: Mapping[str, Lane]) -> None:
        structure = self.structure
        if shapes := {name: value.shape for name, value in values.items() if value.shape}:
            try:
                np.broadcast_shapes(*shapes.values())
            except ValueError:
                listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
                raise ModelError(f"The arrays of values do not broadcast together: {listed}.") from None
        slots, sentences, compute = structure.keep(
            ("checks", *values), lambda: _checks(structure, list(values))
        )
        with np.errstate(all="ignore"):
            results = compute(*values.values())
            absent = sum(value != value for value in values.values()) > 0
            for slot, value in zip(slots, results, strict=False):
                if not every(slot.allows(value) | absent):
                    needed = f"{slot.name} to be {slot.requirement}"
                    raise ModelError(f"{self.family} needs {needed}, but it is {_shown(value)}.")
            for sentence, value in zip(sentences, results[len(slots) :], strict=True):
                if not every((value > 0) | absent):
                    raise ModelError(f"{self.family} needs {sentence}.")

    @property
    def family(self) -> str:
        return type(self).__name__

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the free parameters, in order."""
        return self.structure.parameters

    def range_of(self, name: str) -> tuple[float, float]:
        """What its bounds, and the slots in which it stands alone, allow a parameter."""
        limits = [(slot.lower, slot.upper) for slot in self.structure.homes(name)]
        lows, highs = zip(self.bounds.get(name, (-inf, inf)), *limits, strict=True)
        return max(lows), min(highs)

    @property
    def periodic(self) -> list[str]:
        """The free parameters inside a periodic function."""
        inside = self.structure.keep(
            "periodic", lambda: set().union(*(t.periodic_names() for t in self._trees()))
        )
        return [name for name in self.parameters if name in inside]

    def _trees(self) -> Iterable[Tree]:
        """The expressions, as they were written."""
        return self.structure.trees.values()

    def at(self, /, **values: Any) -> Self:
        """The model with some or all of its parameters fixed. Arrays give one distribution for each element.

        Examples
        --------
        >>> import thetahat as th
        >>> th.Normal(mean="nu", var="theta").at(theta=2).parameters
        ('nu',)
        """
        for name in values:
            if name not in self.structure.names:
                hint = "Covariates go in given=. " if name in self.covariates else ""
                advice = choices(name, self.structure.names)
                raise ModelError(f"{self} has no parameter {quoted(name)}. {hint}{advice}")
        model = object.__new__(type(self))
        model.__dict__.update(self.__dict__)
        model._settle(self._form, self._texts, self.covariates, self.bounds, {**self.fixed, **values})
        return model

    def _keywords(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments of the constructor, and of `at`, that make this model."""
        later = self.params
        keywords: dict[str, Any] = {}
        columns = list(self.covariates)
        for slot in self.structure.slots:
            if slot.name in self._texts:
                keywords[slot.name] = self._texts[slot.name]
                if isinstance(slot, Trials):
                    keywords[slot.name] = parse(self._texts[slot.name]).label
                    columns.remove(keywords[slot.name])
            elif slot.name in later:
                keywords[slot.name] = later.pop(slot.name)
        return keywords | self._options(columns), later

    @property
    def params(self) -> dict[str, Any]:
        """The values of the parameters that are fixed."""
        return {name: value if np.ndim(value) else float(value) for name, value in self.fixed.items()}

    def _options(self, columns: list[str]) -> dict[str, Any]:
        bounds = {
            name: tuple(None if abs(b) == inf else b for b in pair) for name, pair in self.bounds.items()
        }
        return {key: value for key, value in {"covariates": columns, "bounds": bounds}.items() if value}

    def __repr__(self) -> str:
        keywords, later = self._keywords()
        text = f"{self.family}({listed_keywords(keywords)})"
        return f"{text}.at({listed_keywords(later)})" if later else text

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (type(self), *self._keywords())

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Specification)
            and repr(self) == repr(other)
            and all(np.array_equal(v, other.fixed[name], equal_nan=True) for name, v in self.fixed.items())
        )

    def __hash__(self) -> int:
        return hash(repr(self))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A model cannot be changed. Use .at(...) for one with other values.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)


def restore(kind: type[Specification], keywords: dict[str, Any], later: dict[str, Any]) -> Specification:
    """Stored pickles name this function, so it keeps its place and its arguments."""
    model = kind(**keywords)
    return model.at(**later) if later else model


def as_names(names: str | Iterable[str] | None) -> tuple[str, ...]:
    listed = () if names is None else tuple(names) if isinstance(names, list | tuple | set) else (names,)
    if not all(isinstance(name, str) for name in listed):
        raise ModelError('covariates= lists the names of columns, as in covariates=["year"].')
    return listed


def as_value(name: str, value: object) -> Lane:
    try:
        array = np.asarray(float(value) if isinstance(value, numbers.Real) else value)
    except (ValueError, OverflowError):
        array = np.asarray(None)
    if array.dtype.kind not in "iuf" or (array.ndim == 0 and np.isnan(array)):
        raise ModelError(f"{name} must be a number, but it is {quoted(value)}.")
    array = array.astype(float)
    array.flags.writeable = False
    return array[()]


def _checks(structure: Structure, names: list[str]) -> tuple[Any, ...]:
    """The slots and the requirements that these names settle, and a function for their values."""
    known = [structure.symbols[name] for name in names]
    p = structure.standard()
    slots = {slot: getattr(p, slot.name, None) for slot in (*structure.slots, *structure.law.slots)}
    settled = {slot: e for slot, e in slots.items() if e is not None and symbols_in(e) <= set(known)}
    needs = {e: text for e, text in structure.law.requirements(p) if symbols_in(e) <= set(known)}
    return list(settled), list(needs.values()), compile_values([*settled.values(), *needs], known)


def _shown(value: Lane) -> str:
    return f"{value:g}" if np.ndim(value) == 0 else np.array2string(value, threshold=6, precision=6)


def listed_keywords(keywords: Mapping[str, Any]) -> str:
    def show(value: Any) -> str:
        if isinstance(value, np.ndarray):
            return f"<array of shape {value.shape}>"
        return repr(value).removesuffix(".0") if isinstance(value, float) else repr(value)

    def pair(name: str, value: Any) -> str:
        plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name) and not iskeyword(name)
        return f"{name}={show(value)}" if plain or name == "lambda" else f"**{{{name!r}: {show(value)}}}"

    return ", ".join(pair(name, value) for name, value in keywords.items())
