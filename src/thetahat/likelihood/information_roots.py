"""The covariance of one observation's scores in a family's standard arguments, as a triangular root."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np
import sympy

from ..models.functions import Functions
from ..models.slots import Arguments
from ..models.structure import Structure
from ..numerics.lanes import Array, Lane
from ..numerics.quadrature import integrate
from ..symbolic.derivatives import Differentiator
from ..symbolic.elementary import Expit, Hold, IfNegative, LogExpit, Scaled, exp, times
from ..symbolic.primitive import Expr, Primitive, as_expr, nodes, substitute, symbol, symbols_in
from ..symbolic.source import compile_values
from ..symbolic.stable import relative_excess
from .terms import X

Root = Callable[[Sequence[Lane]], Array]
"""From the arguments' values to an upper triangle R, ``(..., k, k)``, of which R'R is the information."""
Units = dict[Expr, Expr]
"""The varied arguments in the order of the root, each with the unit in which its changes are measured."""

_LOGIT = symbol("logit")
_SETS = 256
_TINY = np.finfo(float).tiny
_EXACT_CANCELLATION, _RULE_CANCELLATION = 1e-13, 1e-10
"""The least share of its terms that a sum must keep, for a few of its digits to be right."""
_TOLERANCE = 1e-6

# A tanh-sinh rule in logit(F), whose steps level off so that a power-law tail ends as a geometric series.
_STEPS = np.arange(-63.5, 64) / 5
_NODES = 24 * np.arcsinh(np.sinh(_STEPS) / 72)
_WIDTHS = np.cosh(_STEPS) / np.hypot(1, np.sinh(_STEPS) / 72) / 15
_RULES = {False: (_NODES, _WIDTHS), True: (_NODES - np.tanh(_NODES), _WIDTHS * np.tanh(_NODES) ** 2)}
"""The second crowds its nodes about the median, for a corner there."""


class Observation(NamedTuple):
    structure: Structure
    p: Arguments
    names: list[Expr]
    """The symbols that ``p`` is written in."""
    units: Units


def root_rule(observation: Observation) -> tuple[Units, Root]:
    """By algebra where that serves, else by a fixed rule over the quantiles, else by adaptive quadrature."""
    structure, p, names, units = observation
    functions, differentiate = Functions(structure, p), Differentiator()
    density = functions.log_density_inside(X)
    scores = {name: differentiate(density, name) for name in units}
    # A user's formula declares no ranges, so only its integral shows where it is a density.
    declared = structure.law.guided and not (structure.law.composite or structure.law.differenced)
    if declared and (exact := _expected_curvature(scores)) is not None:
        return _from_minors(exact, names, units)
    if structure.law.discrete or not declared:
        products = [scores[name] * unit for name, unit in units.items()]
        return units, _adaptive(density, products, functions.support, names, structure.law.discrete)
    return _over_quantiles(observation, scores)


def _opened(node: Expr) -> Expr:
    """With the arithmetic that primitives keep whole laid open to algebra."""
    if not node.args:
        return sympy.Rational(node) if node.is_Float else node
    parts = [_opened(argument) for argument in node.args]
    if isinstance(node, Hold | Scaled | times):
        return sympy.Mul(*parts)
    return parts[0] / parts[1] - 1 if isinstance(node, relative_excess) else node.func(*parts)


def _cancelled(expression: Expr) -> tuple[Expr, Expr]:
    """The numerator and denominator in lowest terms, many times faster than by ``sympy.cancel``."""
    whole = [node for node in nodes(expression) if isinstance(node, Primitive)]
    atoms = {node: sympy.Dummy() for node in [X, *symbols_in(expression), *whole]}
    ratio = sympy.field(list(atoms.values()), sympy.QQ)[0](substitute(expression, atoms))
    return ratio.numer.as_expr(*atoms), ratio.denom.as_expr(*atoms)


def _expected_curvature(scores: dict[Expr, Expr]) -> Any:
    """Minus the expected Hessian, if E[score] = 0 gives the mean of every statistic in it; else None."""
    differentiate = Differentiator()
    entries = [-differentiate(score, name) for score in scores.values() for name in scores]

    def linear(expressions: list[Expr]) -> list[Expr] | None:
        expressions = [_opened(e) for e in expressions]
        inside = [symbols_in(n) for n in nodes(*expressions) if isinstance(n, Primitive)]
        if any(X in symbols and symbols & scores.keys() for symbols in inside):
            return None
        if any(n.is_Pow and not n.exp.is_Integer for n in nodes(*expressions)):
            return None
        ratios = [_cancelled(e) for e in expressions]
        if any(X in symbols_in(below) for _, below in ratios):
            return None
        split = [[t.as_independent(X, as_Add=False) for t in sympy.Add.make_args(a)] for a, _ in ratios]
        return [
            sympy.Add(*(c * means.setdefault(statistic, sympy.Dummy()) for c, statistic in terms)) / below
            for terms, (_, below) in zip(split, ratios, strict=True)
        ]

    means = {sympy.S.One: sympy.S.One}
    curvature = linear(entries)
    if curvature is not None and len(means) > 1:
        equations = linear(list(scores.values()))
        solutions = sympy.solve(equations, list(means.values())[1:], dict=True) if equations else []
        curvature = [sympy.cancel(substitute(e, solutions[0])) for e in curvature] if solutions else None
    if curvature is None or symbols_in(*curvature) & set(means.values()):
        return None
    return sympy.Matrix(len(scores), len(scores), curvature)


def _minor(matrix: Any, columns: list[int]) -> Expr:
    """Of the first rows, by Leibniz's formula: ``Matrix.det`` spends seconds on simplifying."""
    return sum(
        sympy.sign(sympy.LeviCivita(*order)) * sympy.Mul(*(matrix[i, j] for i, j in enumerate(order)))
        for order in permutations(columns)
    )


def _from_minors(matrix: Any, names: list[Expr], units: Units) -> tuple[Units, Root]:
    """Cholesky's factor from minors, whose leading terms have cancelled in the algebra and not in floats."""
    scaling = sympy.diag(*units.values())
    order = sorted(range(len(units)), key=lambda i: len(nodes(matrix[i, i])))
    matrix, size = (scaling * matrix * scaling).extract(order, order), len(order)
    minors = {
        (i, j): _careful(_minor(matrix, [*range(i), j]), names) for i in range(size) for j in range(i, size)
    }

    def root(values: Sequence[Lane]) -> Array:
        result, before = np.zeros((*np.broadcast(*values).shape, size, size)), 1.0
        for i in range(size):
            minor, terms = minors[i, i](values)
            result[..., i, i] = np.sqrt(
                np.where(minor >= _EXACT_CANCELLATION * terms, minor / before, np.nan)
            )
            for j in range(i + 1, size):
                result[..., i, j] = minors[i, j](values)[0] / minor * result[..., i, i]
            before = minor
        return result

    return dict(list(units.items())[i] for i in order), root


def _careful(expression: Expr, names: list[Expr]) -> Callable[[Sequence[Lane]], tuple[Lane, Lane]]:
    """A polynomial in special functions, and the size of its terms. No partial product can overflow."""
    above, below = _cancelled(expression)
    collected: dict[Expr, Expr] = {}
    for term in sympy.Add.make_args(above):
        rational, special = term.as_independent(Primitive, as_Add=False)
        collected[special] = collected.get(special, 0) + rational
    below, powers = sympy.factor(below), []
    for special, rational in collected.items():
        # A sum is taken term by term, as its own powers may overflow.
        factors = sympy.Mul.make_args(special * sympy.factor(rational) / below)
        for parts in product(*map(sympy.Add.make_args, factors)):
            number, rest = sympy.Mul(*parts).as_coeff_Mul()
            powers.append((float(number), rest.as_powers_dict()))
    bases = list(dict.fromkeys(base for _, term in powers for base in term))
    evaluate = compile_values(bases, names)

    def value(values: Sequence[Lane]) -> tuple[Lane, Lane]:
        # A special function this small has underflowed on the way, and may stand for a term of any size.
        parts = {
            base: np.frexp(
                np.where(abs(v) < _TINY ** (2 / 3), np.nan, v) if isinstance(base, Primitive) else v
            )
            for base, v in zip(bases, evaluate(*values), strict=True)
        }
        total = size = 0.0
        for number, term in powers:
            mantissa: Lane = number
            exponent: Lane = 0
            for base, power in term.items():
                fraction, shift = parts[base]
                mantissa, exponent = mantissa * fraction ** int(power), exponent + shift * int(power)
            found = np.ldexp(mantissa, exponent)
            total, size = total + found, size + abs(found)
        return total, np.where((size > 0) & (size < _TINY), np.nan, size)

    return value


def _degree(expression: Expr, name: Expr) -> Expr:
    """The power of a positive symbol to which an expression is proportional, or NaN."""
    degrees: dict[Expr, Expr] = {}
    for node in nodes(expression):
        parts = [degrees[argument] for argument in node.args]
        if not any(part != 0 for part in parts):
            degrees[node] = as_expr(int(node == name))
        elif node.is_Mul or isinstance(node, Scaled | times):
            degrees[node] = sum(parts)
        elif node.is_Pow and node.exp.is_Number:
            degrees[node] = parts[0] * node.exp
        elif isinstance(node, IfNegative):
            degrees[node] = parts[1] if parts[0] == 0 and parts[1] == parts[2] else sympy.nan
        else:
            alike = (node.is_Add or isinstance(node, Hold)) and len(set(parts)) == 1
            degrees[node] = parts[0] if alike else sympy.nan
    return degrees[expression]


def _over_quantiles(observation: Observation, direct: dict[Expr, Expr]) -> tuple[Units, Root]:
    structure, p, names, _ = observation
    origin = as_expr(0 if structure.threshold is None else getattr(p, structure.threshold))
    quantile = origin + structure.law.inverse(LogExpit(_LOGIT), LogExpit(-_LOGIT), p)
    searched = any(
        not (n.numeric is None or isinstance(type(n).numeric, np.ufunc)) and symbols_in(n) & direct.keys()
        for n in nodes(quantile)
        if isinstance(n, Primitive)
    )
    differentiate, units, scores = Differentiator(), {}, []
    for name in direct:
        if searched:
            score = substitute(direct[name], {X: quantile})
        else:
            # The score is d/dF of dF/d(name). From the quantile alone, no x is rounded beside an end.
            shift = differentiate(quantile, name) / differentiate(quantile, _LOGIT)
            score = shift * (Expit(_LOGIT) - Expit(-_LOGIT)) - differentiate(shift, _LOGIT)
        # Scales move into the unit, so that the integrals depend on shapes alone.
        units[name] = as_expr(1)
        for slot in structure.law.slots:
            other = getattr(p, slot.name, None)
            if other in names and slot.lower == 0 and (degree := _degree(score, other)).is_Rational:
                score, units[name] = substitute(score, {other: as_expr(1)}), units[name] / other**degree
        scores.append(score)
    used = [name for name in names if name in symbols_in(*scores)]
    evaluate = compile_values(scores, [_LOGIT, *used], [_LOGIT])

    def covariance(*values: Array) -> Array:
        logits, widths = _RULES[structure.law.cornered]
        found = evaluate(logits, *(value[:, None] for value in values))
        return _covariance(np.stack(np.broadcast_arrays(*found, logits[None])[:-1], axis=1), logits, widths)

    return units, partial(_once_each, covariance, [names.index(name) for name in used], len(scores))


def _covariance(scores: Array, logits: Array, widths: Array) -> Array:
    """From scores at the nodes, ``(m, k, nodes)``. NaN if it diverges, or if their means are not zero."""
    density = 0.25 / np.cosh(logits / 2) ** 2
    usable: Lane = np.isfinite(scores * scores).all(axis=1, keepdims=True)
    scores = np.where(usable, scores, 0.0)
    heights = scores * scores * density
    total = (scores * (density * widths)) @ scores.swapaxes(1, 2)
    variances = np.diagonal(total, axis1=1, axis2=2).copy()
    # Scores may overflow only beyond nodes that no longer matter.
    beside = ~(usable[..., :-2] & usable[..., 2:])
    good = (heights[..., 1:-1] * beside).max(axis=2) <= _TOLERANCE**2 * variances
    good &= np.abs(scores @ (density * widths)) <= _TOLERANCE * np.sqrt(variances)
    for last, inner in (0, 1), (-1, -2):
        matters = heights[..., last] > 1e-18 * variances
        decay = np.log(heights[..., inner] / heights[..., last]) * widths[0] / (logits[1] - logits[0])
        good &= ~matters | (decay > _TOLERANCE)
        beyond = np.where(matters, 1 / np.expm1(decay), 0.0).max(axis=1) * density[0] * widths[0]
        total += beyond[:, None, None] * scores[:, :, None, last] * scores[:, None, :, last]
    return np.where(good.all(axis=1)[:, None, None], total, np.nan)


def _adaptive(
    density: Expr, scores: list[Expr], support: tuple[Expr, Expr], names: list[Expr], discrete: bool
) -> Root:
    # What is free of x, such as a normalising integral, is computed once and not at every node.
    calls = [n for n in nodes(density, *scores) if isinstance(n, Primitive) and X not in symbols_in(n)]
    hoisted = {call: symbol(f"hoisted {i}") for i, call in enumerate(calls)}
    prepare = compile_values([*support, *names, *hoisted], names)

    def compiled(expression: Expr) -> Callable[..., Lane]:
        function = compile_values([substitute(expression, hoisted)], [X, *names, *hoisted.values()], [X])
        return lambda *values: function(*values)[0]

    guide, mass, size = compiled(density), compiled(exp(density)), len(scores)
    pairs = [(i, j) for i in range(size) for j in range(i + 1)]
    products = [compiled(times(exp(density), scores[i] * scores[j])) for i, j in pairs]

    def covariance(*values: Array) -> Array:
        lower, upper, *args = np.broadcast_arrays(*prepare(*values))
        ends, result = (lower, upper), np.empty((len(lower), size, size))
        total, *found = (
            integrate(f, guide, ends, ends, tuple(args), discrete=discrete) for f in (mass, *products)
        )
        for (i, j), entry in zip(pairs, found, strict=True):
            result[:, i, j] = result[:, j, i] = np.where(abs(total - 1) < _TOLERANCE, entry, np.nan)
        return result

    return partial(_once_each, covariance, list(range(len(names))), size)


def _once_each(covariance: Callable[..., Array], used: list[int], size: int, values: Sequence[Lane]) -> Array:
    """Cholesky's factor of the covariance, which is integrated once for each distinct set of arguments."""
    table = np.array(np.broadcast_arrays(0.0, *(values[i] for i in used)))
    flat = table.reshape(len(table), -1)
    order = np.lexsort(flat)
    fresh = np.r_[True, (np.diff(flat[:, order]) != 0).any(axis=0)]
    distinct, places = flat[1:, order[fresh]], np.empty_like(order)
    places[order] = np.cumsum(fresh) - 1
    rest = np.full((distinct.shape[1], size, size), np.nan)
    finite = np.flatnonzero(np.isfinite(distinct).all(axis=0))
    for start in range(0, len(finite), _SETS):
        part = finite[start : start + _SETS]
        rest[part] = covariance(*distinct[:, part])
    root, least = np.zeros_like(rest), _RULE_CANCELLATION * np.diagonal(rest, axis1=1, axis2=2)
    for i in range(size):
        pivot = np.where(rest[:, i, i] > least[:, i], rest[:, i, i], np.nan)
        root[:, i, i:] = rest[:, i, i:] / np.sqrt(pivot)[:, None]
        rest -= root[:, i, :, None] * root[:, i, None, :]
    return root[places.reshape(table.shape[1:])]
