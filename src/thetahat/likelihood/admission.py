"""The checks that need both the model and the data, and the rows that remain after them."""

from functools import partial
from typing import Any

import numpy as np

from ..data.checks import describe
from ..data.sample import Sample
from ..errors import DataError, ModelError, quoted
from ..models.functions import Functions
from ..models.model import Model
from ..models.structure import Structure
from ..numerics.lanes import Lane
from ..symbolic.elementary import INFINITY
from ..symbolic.primitive import symbols_in
from ..symbolic.source import compile_values

_LARGEST, _SMALLEST = 1e140, 1e-140
"""Squares of the data must be representable."""


def check_names(model: Model, columns: list[str]) -> None:
    """A parameter named like a column is nearly always a covariate that was not declared."""
    folded = {name.strip().casefold(): name for name in columns}
    for name in model.parameters:
        if name in model.structure.written and name.casefold() in folded:
            column = folded[name.casefold()]
            spelling = "" if column == name else f"spell it {quoted(column)} and "
            raise ModelError(
                f"{quoted(name)} is a parameter, but the data have a column {quoted(column)}. "
                f"If you mean the column, {spelling}add covariates=[{column!r}]; "
                "if not, rename the parameter."
            )


def _known_parts(structure: Structure) -> tuple[Any, ...]:
    """What the data settle without the free parameters: ends of the support, and arguments in covariates."""
    free = {structure.symbols[name] for name in structure.parameters}
    columns = [structure.symbols[name] for name in structure.covariates]
    ends = Functions(structure, structure.standard()).support
    limits = structure.law.outer_limits(structure.standard())
    known = [far if symbols_in(end) & free else end for end, far in zip(ends, limits, strict=True)]
    known = list(limits) if structure.law.circular else known
    closed = [
        sharp and (structure.law.reaches_limits or not symbols_in(end) & free)
        for sharp, end in zip(structure.law.closed, ends, strict=True)
    ]
    known = [
        side * INFINITY if symbols_in(end) & free else end for side, end in zip((-1, 1), known, strict=True)
    ]
    inside = {slot: symbols_in(structure.expressions[slot.name]) for slot in structure.slots}
    slots = [slot for slot, names in inside.items() if names & set(columns) and not names & free]
    inputs = [*(structure.symbols[name] for name in structure.fixed), *columns]
    return (
        slots,
        closed,
        compile_values([*known, *(structure.expressions[slot.name] for slot in slots)], inputs),
    )


def admit(model: Model, sample: Sample) -> tuple[Sample, tuple[Lane, Lane]]:
    """The usable rows, and the ends of the support that are known: numbers, or one for each row."""
    try:
        return _admitted(model, sample)
    except DataError:
        if sample.chunks is not None:
            # Only the chunks know the number of the row.
            sample.chunks.map(partial(_check_chunk, model))
        raise


def _check_chunk(model: Model, sample: Sample) -> None:
    _admitted(model, sample.for_covariates(model.covariates))


def _admitted(model: Model, sample: Sample) -> tuple[Sample, tuple[Lane, Lane]]:
    structure = model.structure
    slots, closed, compute = structure.keep("known parts", lambda: _known_parts(structure))
    lower, upper, *values = compute(*model.fixed.values(), *sample.covariates.values())
    for slot, value in zip(slots, values, strict=True):
        column = next(name for name in structure.trees[slot.name].labels("name") if name in model.covariates)
        rule = f"{model.family} needs {slot.name} to be {slot.requirement}"
        sample.refuse(
            ~slot.allows(value), f"covariate {column}", rule, sample.covariates[column], "Correct it."
        )
    extent = sample.extent
    inside = extent is not None and not sample.covariates and lower < extent[0] and extent[1] < upper
    if not inside:
        _check_support(model, sample, lower, upper, closed)
    if model.discrete:
        rule, remedy = f"{model.family} needs whole numbers", "Correct it, or choose a continuous family."
        fractional = sample.low != np.floor(sample.low)
        if not sample.exact:
            fractional |= sample.high != np.floor(sample.high)
        sample.refuse(fractional, "x", rule, lambda row: describe(sample, row), remedy)
    elif sample.window is not None and np.any(closed := sample.window[0] == sample.window[1]):
        rule, remedy = "The limits of truncate= must differ", "Widen them, or leave such rows out."
        sample.refuse(closed, "x", rule, lambda _: "the only value that they allow", remedy)
    if model.circular:
        _check_angles(model, sample)
    ordinary = extent is not None and _SMALLEST < max(-extent[0], extent[1]) < _LARGEST
    # A group may be tiny though the whole is not, unless every value is well away from zero.
    if not ordinary or (
        sample.groups is not None and not (extent and max(extent[0], -extent[1]) > _SMALLEST)
    ):
        _check_size(sample)

    if sample.unused is None:
        return sample, (lower, upper)
    kept = ~sample.unused
    if not kept.any() and sample.groups is None:
        raise DataError(
            "There are no data: every row is missing or has a count of 0. Give at least one value."
        )
    rows = sample.kept(kept)
    return rows, (lower[kept] if np.ndim(lower) else lower, upper[kept] if np.ndim(upper) else upper)


def _check_angles(model: Model, sample: Sample) -> None:
    angles, (lower, upper) = sample.low, sample.window or (0.0, 0.0)
    if not sample.exact or sample.window is not None:
        sample.refuse(
            np.isinf(sample.high - sample.low) | (np.isinf(lower) != np.isinf(upper)),
            "x",
            f"{model.family} needs both ends of a range or of a truncation, as a circle has no last angle",
            lambda row: f"{describe(sample, row)}{'' if sample.window is None else ', under truncate='}",
            "Give each arc, as with low= and high=.",
        )
    if (known := np.isfinite(angles) & sample.used).any():
        rule = f"{model.family} needs angles in radians, all within two turns of the least"
        remedy = "Multiply degrees by pi/180, or take away whole turns."
        sample.refuse(known & (angles > angles[known].min() + 4 * np.pi), "x", rule, angles, remedy)


def _check_support(model: Model, sample: Sample, lower: Lane, upper: Lane, reached: list[bool]) -> None:
    exact = sample.low == sample.high
    for end, beyond, touching, closed, words in (
        (lower, sample.high < lower, sample.high == lower, reached[0], ("at least", "above")),
        (upper, sample.low > upper, sample.low == upper, reached[1], ("at most", "below")),
    ):
        closed = closed or model.discrete
        if not model.discrete and not (model.atom and np.all(end == 0)):
            beyond = beyond | (touching & ~(exact & closed))
        if not beyond.any():
            continue
        limit = "the end of its support in that row" if np.ndim(end) else f"{end:.15g}"
        remedy = "Correct it, or choose a family that allows it."
        if model.structure.trials is not None and end is upper:
            limit, remedy = "the number of trials", "Correct it, or trials=."
        elif (touching & exact)[beyond.argmax()]:
            remedy = model.zero_advice
        elif model.structure.threshold is not None:
            remedy = "Keep only the values past the threshold, or lower loc=."
        rule = f"{model.family} needs values {'of ' * closed}{words[not closed]} {limit}"
        sample.refuse(beyond, "x", rule, lambda row: describe(sample, row), remedy)


def _is_ordinary(values: Lane) -> bool:
    sizes = np.abs(values)
    return not (((sizes > _LARGEST) & (sizes < np.inf)) | ((sizes < _SMALLEST) & (sizes > 0))).any()


def _check_size(sample: Sample) -> None:
    ends = (sample.low,) if sample.exact else (sample.low, sample.high)
    if all(_is_ordinary(end[i : i + 2**16]) for end in ends for i in range(0, len(end), 2**16)):
        return
    sizes = [np.abs(end) for end in ends]
    huge = np.logical_or.reduce([(size > _LARGEST) & (size < np.inf) for size in sizes])
    rule, remedy = "The data must be of a size between 1e-140 and 1e140", "Change their unit."
    sample.refuse(huge, "x", rule, lambda row: describe(sample, row), remedy)
    tiny = (sizes[0] > 0) & (sizes[0] < _SMALLEST)
    if tiny.any():
        # Tiny values beside ordinary ones do no harm, and a gamma of small shape makes them.
        codes = np.zeros(len(tiny), np.intp) if sample.groups is None else sample.groups.codes
        ordinary = np.bincount(codes, (sizes[0] >= _SMALLEST) & (sizes[0] < np.inf)) > 0
        sample.refuse(tiny & ~ordinary[codes], "x", rule, lambda row: describe(sample, row), remedy)
