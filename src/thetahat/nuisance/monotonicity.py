"""Proofs that a model's cdf is monotone in a nuisance. Where none is found, nothing is assumed."""

from collections.abc import Collection, Mapping

import numpy as np
import sympy

from ..models.functions import Functions
from ..models.model import Model
from ..models.slots import Location, LogLocation, Scale
from ..symbolic.derivatives import Differentiator
from ..symbolic.elementary import INFINITY, Exp, Expit, Hold, Scaled, absolute, tan, times
from ..symbolic.opaque import lgamma
from ..symbolic.primitive import Expr, nodes, substitute, symbol, symbols_in

Signs = Mapping[Expr, int]
"""1 or -1 for each symbol that is known never to be negative, or never positive."""


def sign_between(low: float, high: float) -> int:
    return 1 if low >= 0 else -1 if high <= 0 else 0


def _sign(node: Expr, signs: Signs) -> int:
    """0 if it is not known."""
    if not node.args:
        return int(np.sign(float(node))) if node.is_Number else signs.get(node, 0)
    if isinstance(node, Exp | Expit) or (node.is_Pow and node.exp.is_Number and float(node.exp) % 2 != 1):
        return 1
    parts = [_sign(part, signs) for part in node.args]
    if node.is_Pow and not node.exp.is_Number:
        return max(parts[0], 0)
    if node.is_Add:
        return parts[0] if len(set(parts)) == 1 else 0
    if node.is_Pow or isinstance(node, Hold):
        return parts[0]
    return int(np.prod(parts)) if node.is_Mul or isinstance(node, Scaled | times) else 0


def _keeps_sign(node: Expr, moving: Collection[Expr], signs: Signs) -> bool:
    """Whether its sign, whatever that is, stays the same as some symbols move."""
    if not symbols_in(node) & set(moving) or _sign(node, signs):
        return True
    if node.is_Mul or isinstance(node, Scaled | times | Hold):
        return all(_keeps_sign(part, moving, signs) for part in node.args)
    return bool(node.is_Pow) and _keeps_sign(node.base, moving, signs)


def _one_way(slope: Expr, whole: Expr, moving: Collection[Expr], signs: Signs) -> bool:
    """Whether a derivative keeps its sign, with no pole at which the function could start again."""
    for node in nodes(whole, slope):
        if symbols_in(node) & set(moving):
            pole = node.is_Pow and not node.exp.is_positive and not _keeps_sign(node.base, moving, signs)
            if pole or isinstance(node, tan | lgamma):
                return False
    return _keeps_sign(slope, moving, signs)


def is_monotone(model: Model, nuisance: Expr, signs: Signs, merged: Mapping[Expr, Expr]) -> bool:
    """``merged`` replaces a combination of several nuisances by the one symbol."""
    structure, differentiate = model.structure, Differentiator()
    p = structure.standard({k: substitute(e, dict(merged)) for k, e in structure.expressions.items()})
    moved = [(slot, e) for slot in model.slots if nuisance in symbols_in(e := getattr(p, slot.name, 0))]
    if not model.guided:
        return _density_is_monotone(Functions(structure, p), nuisance, signs)
    slopes = {differentiate(expression, nuisance) for _, expression in moved}
    if not all(isinstance(slot, Location) for slot, _ in moved):
        slot = moved[0][0]
        if len(moved) > 1 or not (isinstance(slot, LogLocation | Scale) or slot.name in model.monotone):
            return False
    # Truncation can undo what holds for the whole family.
    return not model.placed and len(slopes) == 1 and _one_way(slopes.pop(), moved[0][1], (nuisance,), signs)


def _density_is_monotone(functions: Functions, nuisance: Expr, signs: Signs) -> bool:
    """For a user's density: the nuisance is a location, or the likelihood ratio is monotone in x, as in an
    exponential family with a monotone statistic."""
    x, differentiate, support = symbol("x"), Differentiator(), functions.support
    if nuisance in symbols_in(*support):
        return False
    density = functions.log_density_inside(x)
    kernel = sympy.Add(*(term for term in sympy.Add.make_args(density) if x in symbols_in(term)))
    sums = [node for node in nodes(kernel) if node.is_Add and x in node.args and nuisance in symbols_in(node)]
    shifts = dict.fromkeys(sums, symbol("shifted"))
    if len(shifts) == 1 and not symbols_in(substitute(kernel, shifts)) & {x, nuisance}:
        (shift,) = shifts
        if support == (-INFINITY, INFINITY) and x not in symbols_in(shift - x):
            return _one_way(differentiate(shift, nuisance), shift, (nuisance,), signs)
    if any(isinstance(node, absolute) and symbols_in(node) >= {x, nuisance} for node in nodes(density)):
        return False
    positive = bool(support[0].is_zero) or _sign(support[0], signs) > 0
    return _one_way(
        differentiate(differentiate(density, x), nuisance),
        density,
        (x, nuisance),
        {**signs, x: int(positive)},
    )


def combination(expression: Expr, nuisances: Collection[Expr]) -> tuple[Expr, Expr, Expr] | None:
    """If several nuisances act only through one function of themselves alone: that function, the part of the
    expression that holds it, and that part with the symbol "combined" in its place."""
    bound, combined = set(nuisances), symbol("combined")
    if symbols_in(expression) == bound:
        return expression, expression, combined
    tied = [part for part in expression.args if symbols_in(part) & bound]
    if len(tied) == 1:
        return combination(tied[0], nuisances)
    if not (expression.is_Add or expression.is_Mul) or symbols_in(*tied) != bound:
        return None
    rest = [part for part in expression.args if part not in tied]
    return expression.func(*tied), expression, expression.func(combined, *rest)
