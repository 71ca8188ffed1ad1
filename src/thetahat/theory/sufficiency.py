"""Whether statistics are sufficient: shown by recovering the factorisation's own from them, or refuted."""

from collections.abc import Iterable
from typing import Any
from zlib import crc32

import numpy as np
import sympy

from ..errors import ModelError, quoted
from ..models.model import Model
from ..models.text import ModelLike, as_model
from ..nuisance.model import Marginalized
from ..symbolic.elementary import exp, log, sqrt
from ..symbolic.parser import build, parse
from ..symbolic.primitive import Expr, as_expr, nodes, primitive, symbol, symbols_in
from .counterexamples import N, X, is_refuted
from .factorization import MAX, MIN, SUM, Names, expanded, factorize
from .textbook import textbook

_MOST = 20


def _reduction(name: str) -> Any:
    function = getattr(np, name)
    return primitive(name, numeric=lambda values, x: function(values + 0 * x, axis=-1, keepdims=True))


_SUM, _MIN, _MAX = map(_reduction, ("sum", "min", "max"))


def _mean(u: Expr) -> Expr:
    return _SUM(u, X) / N


_FUNCTIONS = {
    "sum": lambda u: _SUM(u, X),
    "min": lambda u: _MIN(u, X),
    "max": lambda u: _MAX(u, X),
    "mean": _mean,
    "prod": lambda u: exp(_SUM(log(u), X)),
    "var": lambda u: _mean((u - _mean(u)) ** 2),
    "sd": lambda u: sqrt(_mean((u - _mean(u)) ** 2)),
}


def is_sufficient(model: ModelLike, statistics: str | Iterable[str]) -> bool | None:
    """True if the statistics are shown to be jointly sufficient, False if that is refuted, else None.

    Parameters
    ----------
    statistics : list of str
        Expressions in ``sum``, ``mean``, ``var``, ``sd``, ``prod``, ``min`` and ``max`` of expressions in
        ``x`` and the covariates. ``n`` is the sample's size.

    Examples
    --------
    >>> import thetahat as th
    >>> th.is_sufficient("normal", ["mean(x)", "sum((x - mean(x))**2)"])
    True
    >>> th.is_sufficient("normal", ["sum(x)"])
    False
    """
    model = as_model(model)
    texts = (
        [statistics]
        if isinstance(statistics, str) or not isinstance(statistics, Iterable)
        else list(statistics)
    )
    if len(texts) > _MOST or not all(isinstance(text, str) for text in texts):
        raise ModelError(f'Give up to {_MOST} statistics as text, as in ["sum(x)", "max(x)"].')
    expressions, factors = [_read(model, text) for text in texts], factorize(model)
    joint = isinstance(model, Marginalized) and model.shared and model.criterion == "mean"
    names = Names(model.with_nuisances() if isinstance(model, Marginalized) and joint else model)
    if factors.reduces and _Recovery(names, expressions).yields(factors.symbols.values()):
        return True
    # Under a shared nuisance the likelihood is no sum over the values, which the search needs.
    return None if joint or not is_refuted(model, expressions) else False


def _read(model: Model, text: str) -> Expr:
    known = {"x": X, "n": N} | {name: model.structure.symbols[name] for name in model.covariates}
    tree = parse(text)
    if free := [name for name in tree.labels("name") if name in model.parameters and name not in known]:
        raise ModelError(
            f"A statistic is a function of the data alone, but {quoted(text)} has the parameter {free[0]}."
        )
    expression = as_expr(build(tree, known, {name: (1, rule) for name, rule in _FUNCTIONS.items()}))
    reduced = {node: symbol("reduced") for node in nodes(expression) if isinstance(node, _SUM | _MIN | _MAX)}
    if symbols_in(expression.xreplace(reduced)) & set(known.values()) - {N}:
        raise ModelError(
            f"{quoted(text)} is not one number for the sample. Put x inside sum(), min() or max()."
        )
    return expression


class _Recovery:
    """Each statistic is a known function of *atoms*: plain sums, and extremes. This finds those it fixes."""

    def __init__(self, names: Names, expressions: list[Expr]) -> None:
        self._names, self._atoms = names, dict[Expr, Expr]()
        rules = {
            "sum": self._sum,
            "min": lambda u, _: self._extreme(u, -1),
            "max": lambda u, _: self._extreme(u, 1),
        }
        self._statistics = [textbook(e, names.of | {X: names.x, N: names.n}, rules) for e in expressions]

    def _atom(self, formula: Expr, positive: Any) -> Expr:
        return self._atoms.setdefault(
            formula, sympy.Symbol(f"atom {formula}", real=True, positive=positive or None)
        )

    def _sum(self, inside: Expr, _: Expr = None) -> Expr:
        names, total = self._names, sympy.S.Zero
        ends = [inside.xreplace({names.x: end}) for end in names.support] if names.binary else []
        if ends and not any(end.has(sympy.nan, sympy.zoo) for end in ends):
            # Any function of 0 or 1 is a straight line.
            inside = ends[0] + (ends[1] - ends[0]) * names.x
        for term in sympy.Add.make_args(expanded(inside, names.x)):
            factor, data = term.as_independent(names.x, *names.covariates, as_Add=False)
            if data.has(names.x):
                total += factor * self._atom(SUM(data), data.is_nonnegative)
            else:
                total += factor * (names.n if data == 1 else SUM(data))
        return total

    def _extreme(self, inside: Expr, way: int) -> Expr:
        """That of a monotone function of x is the function of an extreme of x."""
        x = self._names.x
        slope = sympy.diff(inside, x)
        if inside.has(*self._names.covariates) or not (slope.is_positive or slope.is_negative):
            return self._atom((MAX if way > 0 else MIN)(inside), inside.is_nonnegative)
        return inside.xreplace(
            {x: self._atom((MAX if (way > 0) == bool(slope.is_positive) else MIN)(x), x.is_positive)}
        )

    def yields(self, formulas: Iterable[Expr]) -> bool:
        wanted = [
            self._sum(f.args[0]) if f.func == SUM else self._extreme(f.args[0], 1 if f.func == MAX else -1)
            for f in formulas
        ]
        unknown = list(self._atoms.values())
        while True:
            rows = [
                row for s in self._statistics if (row := _linear(_peeled(s, unknown), unknown)) is not None
            ]
            fixed = [atom for atom in unknown if _spans(rows, _linear(atom, unknown))]
            if all(_spans(rows, _linear(statistic, unknown)) for statistic in wanted):
                return True
            if not fixed:
                return False
            unknown = [atom for atom in unknown if atom not in fixed]


def _peeled(statistic: Expr, unknown: list[Expr]) -> Expr:
    """Without the one-to-one functions around it."""
    inside = [part for part in statistic.args if part.has(*unknown)]
    if len(inside) != 1:
        return statistic
    (part,) = inside
    if statistic.is_Pow:
        odd_or_root = statistic.exp.is_odd or (statistic.exp.is_number and not statistic.exp.is_integer)
        one_to_one = (
            (odd_or_root or part.is_nonnegative) if part is statistic.base else statistic.base.is_number
        )
    else:
        rising = sympy.exp, sympy.log, sympy.sinh, sympy.tanh, sympy.atan, sympy.erf
        one_to_one = statistic.is_Add or statistic.is_Mul or isinstance(statistic, rising)
    return _peeled(part, unknown) if one_to_one else statistic


def _linear(statistic: Expr, unknown: list[Expr]) -> Any:
    """Its coefficients, at arbitrary values of what is known; None unless it is linear in the rest."""
    slopes = [sympy.diff(statistic, atom) for atom in unknown]
    if any(slope.has(*unknown) for slope in slopes):
        return None
    values = {
        s: sympy.Float(2 + crc32(s.name.encode()) % 997 / 300) for slope in slopes for s in slope.free_symbols
    }
    try:
        return np.array([complex(slope.xreplace(values)) for slope in slopes])
    except TypeError:
        return None


def _spans(rows: list[Any], row: Any) -> bool:
    if not rows or not row.any():
        return not row.any()
    basis = np.transpose([r / (np.abs(r).max() or 1.0) for r in rows])
    return bool(
        np.abs(basis @ np.linalg.lstsq(basis, row, rcond=1e-12)[0] - row).max() < 1e-11 * np.abs(row).max()
    )
