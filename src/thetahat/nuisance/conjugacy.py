"""Nuisances that the mean criterion removes in closed form, leaving another named family."""

from collections.abc import Sequence
from typing import Any

from ..models.law import Law, Named
from ..models.model import Model
from ..models.slots import Arguments
from ..models.structure import Structure
from ..symbolic.derivatives import Differentiator
from ..symbolic.primitive import Expr, as_expr, substitute, symbols_in
from .priors import Nuisance


def compounded(
    structure: Structure, p: Arguments, nuisances: Sequence[Nuisance]
) -> tuple[Structure, Arguments, list[Nuisance]]:
    """The family and its arguments once each conjugate nuisance is removed, and those that remain."""
    for nuisance in nuisances:
        if (found := _without(structure, p, nuisance)) is not None:
            names: dict[str, Any] = {slot: slot for slot in found.arguments}
            structure = found.family(**names).structure
            p = structure.standard({name: as_expr(value) for name, value in found.arguments.items()})
            return compounded(structure, p, [other for other in nuisances if other is not nuisance])
    return structure, p, list(nuisances)


def _without(structure: Structure, p: Arguments, nuisance: Nuisance) -> Named | None:
    prior, law, variable = nuisance.distribution, structure.law, nuisance.symbol
    if not isinstance(prior, Model) or prior.placed or not prior.guided or prior.discrete:
        return None
    family, numbers = prior._named()
    if family is Model or type(law).compound is Law.compound:
        return None
    q = Arguments(**{name: as_expr(float(value)) for name, value in numbers.items()})
    for form in None, *law.forms:
        values = vars(p) | ({} if form is None else form.from_standard(p))
        slots = [slot.name for slot in (form or law).slots if slot.name in values]
        if structure.threshold not in (None, *slots):
            continue
        known: dict[str, Expr] = {name: as_expr(values[name]) for name in slots}
        moved = [name for name in slots if variable in symbols_in(known[name])]
        if len(moved) == 1:
            expression = known.pop(moved[0])
            slope = Differentiator()(expression, variable)
            if variable not in symbols_in(slope):
                mapped = family().mapped(q, slope, substitute(expression, {variable: as_expr(0)}))
                if mapped is not None and (found := law.compound({moved[0]: Named(family, mapped)}, known)):
                    return found
    return None
