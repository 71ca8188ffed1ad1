"""An experiment that has not been run: a model, a grid of true values, and how each unit would be seen."""

import numbers
from collections.abc import Mapping
from copy import copy
from typing import Any, TypedDict

import numpy as np

from ..data.columns import Table
from ..errors import ModelError, choices, quoted
from ..estimation.quantities import Target
from ..estimation.results import as_quantity
from ..models.model import Given, Model, as_numbers
from ..models.text import ModelLike, as_model
from ..nuisance.model import is_joint
from ..numerics.lanes import Array, Lane

Ends = tuple[Array | None, Array | None]


class Scheme(TypedDict, total=False):
    """How units are observed. An end of a pair is a number, one for each row of the design, or None."""

    design: Any
    """A table or a dict with a column for each covariate. Its rows share the units equally."""
    censor: Any
    """A time from which values are right-censored; or a pair, for censoring on the left too."""
    truncate: Any
    """A pair: only values in this closed range can be seen."""


class Setting:
    """
    Attributes
    ----------
    shape : tuple
        Of the grid, which ``values`` hold flat: one array for each free parameter.
    design : dict
        A column for each covariate. It has ``rows`` rows, as has each end in ``censor`` and ``window``.
    """

    def __init__(self, model: ModelLike, at: Any, scheme: Scheme, given: Given = None) -> None:
        if unknown := [name for name in scheme if name not in Scheme.__annotations__]:
            raise TypeError(
                f"There is no keyword {quoted(unknown[0])}. {choices(unknown[0], Scheme.__annotations__)}"
            )
        self.model = model = as_model(model)
        if any(map(np.ndim, model.fixed.values())):
            raise ModelError(
                "The model holds an array. Leave that parameter free, and give its values in at=."
            )
        self.shape, self.values = _grid(model, at)
        self.count, self.given = int(np.prod(self.shape)), given
        design = _design(model, given if scheme.get("design") is None else scheme["design"])
        censor = scheme.get("censor")
        pairs = (
            censor if isinstance(censor, tuple) or censor is None else (None, censor),
            scheme.get("truncate"),
        )
        ends = [*_ends(pairs[0], "censor"), *_ends(pairs[1], "truncate")]
        try:
            (self.rows,) = np.broadcast_shapes((1,), *(np.shape(c) for c in (*design.values(), *ends)))
        except ValueError:
            raise ModelError("design=, censor= and truncate= need flat columns of one length.") from None
        if not self.rows:
            raise ModelError("The design has no rows.")
        self.design = {name: np.broadcast_to(column, self.rows) for name, column in design.items()}
        left, right, lower, upper = (end if end is None else np.broadcast_to(end, self.rows) for end in ends)
        self.censor: Ends = left, right
        self.window: Ends = lower, upper
        if model.circular and not self.complete:
            raise ModelError(
                f"Angles cannot take censor= or truncate= here. Use Truncated({model}, ...) for an arc."
            )
        if design:
            model.at(**self.named(slice(None), 1))._values(self.design, "The design")

    @property
    def complete(self) -> bool:
        return all(end is None for end in (*self.censor, *self.window))

    @property
    def joint(self) -> bool:
        return is_joint(self.model)

    def named(self, which: Any, axes: int = 0) -> dict[str, Lane]:
        """The parameters at some points of the grid, before so many further axes."""
        return {
            k: v[which][(..., *[None] * axes)][()]
            for k, v in zip(self.model.parameters, self.values, strict=True)
        }

    def at_point(self, point: int) -> "Setting":
        alone = copy(self)
        alone.shape, alone.count, alone.values = (), 1, [values[point : point + 1] for values in self.values]
        return alone

    def place(self, point: int) -> str:
        return ", ".join(f"{name} = {value:.6g}" for name, value in self.named(point).items())

    def shaped(self, values: Lane) -> Any:
        """From a flat axis over the grid, which is first, to the grid's shape."""
        found = np.reshape(values, (*self.shape, *np.shape(values)[1:]))
        return found if found.ndim else found.item()

    def target(self, of: str | None) -> Target:
        names = self.model.parameters
        if of is None and len(names) != 1:
            raise ModelError(f"Say which quantity, as in of={(names[0] if names else 'mean()')!r}.")
        return Target(self.model, as_quantity(names[0]) if of is None else of, self.given)

    def truth(self, target: Target) -> Array:
        values = np.broadcast_to(target.at(self.model, self.values), self.count)
        if not np.isfinite(values).all():
            place = self.place(int(np.isfinite(values).argmin()))
            raise ModelError(f"{quoted(target.text)} is not finite at {place}. Choose another quantity.")
        return values


def checked_count(value: Any, keyword: str, least: int = 1) -> int:
    whole = isinstance(value, numbers.Real) and not isinstance(value, bool) and float(value) % 1 == 0
    if not (whole and least <= value <= 2**53):
        raise ModelError(f"{keyword}= must be a whole number, {least} or more, but it is {quoted(value)}.")
    return int(value)


def _grid(model: Model, at: Any) -> tuple[tuple[int, ...], list[Array]]:
    at = {} if at is None else at
    if not isinstance(at, Mapping):
        raise ModelError('at= maps each parameter to a value or an array, as in at={"rate": 2}.')
    for name in at:
        if name not in model.parameters:
            hint = "Covariates go in design=. " * (name in model.covariates)
            raise ModelError(
                f"at= names {quoted(name)}, which is not free. {hint}{choices(str(name), model.parameters)}"
            )
    if missing := [name for name in model.parameters if name not in at]:
        raise ModelError(
            f"at= needs a value for every free parameter, and has none for {', '.join(missing)}."
        )
    fixed = model.at(**at).fixed
    values = np.broadcast_arrays(*(fixed[name] for name in model.parameters), 0.0)
    if not values[0].size or np.isnan(values).any():
        raise ModelError("at= holds an empty array, or NaN.")
    return values[0].shape, [value.ravel() for value in values[:-1]]


def _design(model: Model, design: Any) -> dict[str, Array]:
    if design is not None and not model.covariates:
        raise ModelError("The model has no covariates, so it takes no design= or given=.")
    if not model.covariates:
        return {}
    table, columns = Table({} if design is None else design), {}
    for name in model.covariates:
        if name not in table.names:
            raise ModelError(
                f"The model depends on {quoted(name)}. Give its values, as in design={{{name!r}: [...]}}."
            )
        columns[name] = as_numbers(np.asarray(table.fetch(name, name)[0]), f"The design's {quoted(name)}")
        if not np.isfinite(columns[name]).all():
            raise ModelError(f"The design's {quoted(name)} has a value that is missing or infinite.")
    return columns


def _ends(pair: Any, keyword: str) -> list[Any]:
    if pair is None:
        return [None, None]
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise ModelError(f"{keyword}= is a pair (lower, upper), with None for no limit.")
    ends = [None if end is None else as_numbers(end, f"An end of {keyword}=") for end in pair]
    ends = [
        None if end is None or np.all(end == far) else end
        for end, far in zip(ends, (-np.inf, np.inf), strict=True)
    ]
    if not all(end is None or np.isfinite(end).all() for end in ends):
        raise ModelError(f"An end of {keyword}= must be finite in every row, or None. Use a remote limit.")
    if ends[0] is not None and ends[1] is not None and np.any(ends[0] >= ends[1]):
        raise ModelError(f"The ends of {keyword}= must rise.")
    return ends
