"""Whether every value that the priors allow keeps each of a family's arguments in its range."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from math import inf
from typing import Any

import numpy as np

from ..errors import ModelError
from ..models.model import Model
from ..models.slots import Slot
from ..numerics.lanes import Array, Lane
from ..numerics.variates import Atoms
from ..symbolic.derivatives import Differentiator
from ..symbolic.primitive import as_expr, substitute, symbols_in
from ..symbolic.source import compile_values
from .priors import FAR, Nuisance


def trial_values(nuisances: Sequence[Nuisance], *, ends: bool = False) -> Array:
    """``(nuisances, trials)``: far out in each prior and within it; or with its finite ends."""
    each = []
    for nuisance in nuisances:
        variate, many = nuisance.variate, {1: 29, 2: 9, 3: 5}.get(len(nuisances), 2)
        values = np.clip(variate.at(np.linspace(-FAR, FAR, many)), *nuisance.ends)
        if isinstance(variate, Atoms) and len(nuisances) == 1:
            values = np.r_[variate.values[:: -(-len(variate.values) // 256)], variate.ends[1]]
        elif ends and nuisance.distribution is not None:
            values[[0, -1]] = np.where(np.isfinite(nuisance.ends), nuisance.ends, values[[0, -1]])
        each.append(np.unique(values))
    return np.array(list(product(*each))).T


def check_valid(model: Model, nuisances: Sequence[Nuisance], values: Mapping[str, Lane]) -> None:
    """Raise if, at these values of other names, the priors put mass where the model is no distribution."""
    rank = max(map(np.ndim, [0.0, *values.values()]))
    trials = {
        n.name: row.reshape(-1, *[1] * rank)
        for n, row in zip(nuisances, trial_values(nuisances), strict=True)
    }
    complete = {*values, *trials} >= set(model.structure.symbols)
    try:
        model._check_arguments(values)
    except ModelError:
        return
    try:
        model._check_arguments({**values, **trials})
        if complete:
            model.verify({**values, **trials})
    except ModelError as error:
        names = " and ".join(trials)
        cause = str(error).partition(", but it is")[0].removesuffix(".")
        raise ModelError(
            f"The prior of {names} puts mass on invalid values. {cause}, whatever the nuisance is. "
            "Choose a narrower prior, cut it with th.Truncated, or give the other parameters bounds=."
        ) from None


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
            offsets, slopes = np.broadcast_arrays(*compute(*trial_values(nuisances, ends=True)))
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
