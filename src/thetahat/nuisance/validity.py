"""Whether every value that the priors allow keeps each of a family's arguments in its range."""

from collections.abc import Callable, Mapping, Sequence
from math import inf, prod
from typing import Any

import numpy as np

from ..errors import ModelError
from ..models.model import Model
from ..models.slots import Slot
from ..numerics.lanes import Array, Lane
from ..numerics.variates import Atoms
from ..symbolic.derivatives import Differentiator
from ..symbolic.elementary import absolute, is_positive
from ..symbolic.primitive import Expr, as_expr, substitute, symbols_in
from ..symbolic.source import compile_values
from .priors import FAR, Nuisance

_TRIALS, _CELLS = 14_000, 2**21


def _trials(nuisances: Sequence[Nuisance], count: int, *, ends: bool = False) -> Array:
    """About so many values, ``(nuisances, trials)``, out to the priors' far tails or to their finite ends."""
    each = []
    for nuisance in nuisances:
        variate, many = nuisance.variate, max(int(count ** (1 / len(nuisances))) // 2 * 2, 2)
        if isinstance(variate, Atoms):
            values = np.r_[variate.values[:: -(-len(variate.values) // many)], variate.ends[1]]
        else:
            values = nuisance.within_range(np.linspace(-FAR, FAR, many))
            values[[0, -1]] = np.where(ends & np.isfinite(nuisance.ends), nuisance.ends, values[[0, -1]])
        each.append(values)
    return np.array(np.meshgrid(*each)).reshape(len(each), -1)


def _margins(model: Model, latent: frozenset[Expr], names: Sequence[str]) -> tuple[list[str], Any]:
    """What must not be negative, among what the nuisances and these names settle; and its sentence."""
    structure = model.structure
    known = [structure.symbols[name] for name in names]
    needs = structure.law.requirements(structure.standard())
    for slot in structure.slots:
        # A nuisance that stands alone has had its whole prior checked.
        if (value := structure.expressions[slot.name]) not in latent:
            sentence = f"{slot.name} to be {slot.requirement}"
            needs += [(value - slot.lower, sentence)] * (slot.lower > -inf and not is_positive(value))
            needs += [(slot.upper - value, sentence)] * (slot.upper < inf)
            needs += [(absolute(value), sentence)] * (not value.is_polynomial())
    needs = [(e, text) for e, text in needs if symbols_in(e) & latent and symbols_in(e) <= set(known)]
    return [text for _, text in needs], compile_values([margin for margin, _ in needs], known)


def check_valid(model: Model, nuisances: Sequence[Nuisance], values: Mapping[str, Lane]) -> None:
    """Raise if, at these values of other names, the priors put mass where the model is no distribution."""
    names, shape = (
        [*values, *(n.name for n in nuisances)],
        np.broadcast_shapes(*map(np.shape, values.values())),
    )
    latent = frozenset(nuisance.symbol for nuisance in nuisances)
    sentences, compute = model.structure.keep(
        ("margins", latent, tuple(names)), lambda: _margins(model, latent, names)
    )

    def trials(count: int) -> list[Array]:
        return [row.reshape(-1, *[1] * len(shape)) for row in _trials(nuisances, count)]

    with np.errstate(all="ignore"):
        count = int(np.clip(_CELLS // max(prod(shape), 1), 30, _TRIALS))
        margins = compute(*values.values(), *trials(count)) if sentences else ()
        absent = np.isnan(sum(values.values()))
    # An atom cannot stand on an open end of a range, but a density may touch it.
    atoms = all(isinstance(nuisance.variate, Atoms) for nuisance in nuisances)
    causes = [
        f"{model.family} needs {s}"
        for s, m in zip(sentences, margins, strict=True)
        if not np.all((m >= 0) | absent)
    ]
    if not causes and (atoms or not model.guided):
        try:
            whole = dict(zip(names, [*values.values(), *trials(256 if atoms else 16)], strict=True))
            model._check_arguments(whole)
            if whole.keys() >= model.structure.symbols.keys():
                model.verify(whole)
        except ModelError as error:
            causes = [str(error).partition(", but it is")[0].removesuffix(".")]
    if causes:
        raise ModelError(
            f"The prior of {' and '.join(names[len(values) :])} puts mass on invalid values. {causes[0]}. "
            "Choose a narrower prior, cut it with th.Truncated, or give the other parameters bounds=."
        )


def implied_bounds(model: Model, nuisances: Sequence[Nuisance]) -> dict[str, tuple[float, float]]:
    """The model's bounds, narrowed where an argument such as signal + background must stay in its range."""
    structure, differentiate = model.structure, Differentiator()
    latent, bounds = [nuisance.symbol for nuisance in nuisances], dict(model.bounds)
    for slot in structure.slots:
        expression = structure.expressions[slot.name]
        inside = symbols_in(expression)
        free = [name for name in structure.parameters if structure.symbols[name] in inside - set(latent)]
        if len(free) != 1 or not inside & set(latent) or inside - {*latent, structure.symbols[free[0]]}:
            continue
        name, variable = free[0], structure.symbols[free[0]]
        slope = differentiate(expression, variable)
        if variable in symbols_in(slope) or (slot.lower, slot.upper) == (-inf, inf):
            continue
        compute = compile_values([substitute(expression, {variable: as_expr(0)}), slope], latent)
        with np.errstate(all="ignore"):
            offsets, slopes = np.broadcast_arrays(*compute(*_trials(nuisances, _TRIALS // 10, ends=True)))
            limits = np.sort([(end - offsets) / slopes for end in (slot.lower, slot.upper)], axis=0)
        limits = limits[:, (slopes != 0) & np.isfinite(slopes + offsets)]
        low, high = model.range_of(name)
        low, high = max(low, limits[0].max(initial=-inf)) + 0.0, min(high, limits[1].min(initial=inf)) + 0.0
        # A bound that the prior's far tail sets, and not the end of its support, is no bound of the model.
        if not low < high or _set_by_a_tail(compute, nuisances, slot):
            raise ModelError(
                f"The prior of {' and '.join(n.name for n in nuisances)} puts mass on invalid values: "
                f"whatever {name} is, {slot.name} is not always {slot.requirement}. Choose a prior with a "
                "narrower range, or cut it with th.Truncated."
            )
        if (low, high) != model.range_of(name):
            bounds[name] = float(low), float(high)
    return bounds


def _set_by_a_tail(compute: Callable[..., Any], nuisances: Sequence[Nuisance], slot: Slot) -> bool:
    """Whether an unbounded prior drives the argument out of its range while it is still far from rare."""
    for i, nuisance in enumerate(nuisances):
        for side, end in zip((-FAR, FAR), nuisance.ends, strict=True):
            values = [np.float64(other.median) for other in nuisances]
            values[i] = nuisance.variate.at(np.array([0.0, side]))
            with np.errstate(all="ignore"):
                offsets, slopes = (np.broadcast_to(part, 2) for part in compute(*values))
            leaves = slot.allows(offsets[0]) or offsets[0] == slot.lower
            if (
                np.isinf(end)
                and nuisance.distribution is not None
                and (
                    (leaves and not slot.allows(offsets[1]) and offsets[1] != slot.lower)
                    or slopes[0] * slopes[1] < 0
                )
            ):
                return True
    return False
