"""Whether algebra recovers the sufficient statistics from some others.

Each statistic is a known function of *atoms*: plain sums, and extremes. One-to-one functions are peeled off,
and what is linear in the unknown atoms fixes some of them, until the sufficient ones are reached.
"""

from collections.abc import Iterable
from typing import Any
from zlib import crc32

import numpy as np
import sympy

from ..symbolic.primitive import Expr
from .counterexamples import N, X
from .factorization import MAX, MIN, SUM, Names, expanded
from .textbook import textbook

_RISING = sympy.exp, sympy.log, sympy.sinh, sympy.tanh, sympy.atan, sympy.erf


class Recovery:
    """For samples of one size."""

    def __init__(self, names: Names, expressions: list[Expr], n: int) -> None:
        self._names, self._n, self._atoms = names, sympy.Integer(n), list[Expr]()
        rules = {
            "sum": lambda u, _: self._sum(u),
            "min": lambda u, _: self._extreme(u, -1),
            "max": lambda u, _: self._extreme(u, 1),
            "expit": lambda u: (1 + sympy.tanh(u / 2)) / 2,
        }
        self._statistics = [textbook(e, names.of | {X: names.x, N: self._n}, rules) for e in expressions]

    def _atom(self, formula: Expr) -> Expr:
        """A function of counts may well be 0, or infinite at 0. One of the covariates alone is known."""
        names, inside = self._names, formula.args[0]
        signed = {
            "nonnegative" if names.discrete and inside.has(names.x) else "positive": inside.is_nonnegative
            or None
        }
        wild = names.discrete and not inside.xreplace({names.x: sympy.S.Zero}).is_finite
        atom = sympy.Symbol(f"atom {formula}", **({} if wild else {"real": True, **signed}))
        if inside.has(names.x) and atom not in self._atoms:
            self._atoms.append(atom)
        return atom

    def _sum(self, inside: Expr) -> Expr:
        names, total = self._names, sympy.S.Zero
        if names.discrete and names.support == [0, 1]:
            # Any function of 0 or 1 is a straight line.
            first, last = (inside.xreplace({names.x: end}) for end in names.support)
            inside = inside if (first + last).has(sympy.nan, sympy.zoo) else first + (last - first) * names.x
        for term in sympy.Add.make_args(expanded(inside, names.x)):
            factor, data = term.as_independent(names.x, *names.covariates, as_Add=False)
            total += factor * (self._n if data == 1 else self._atom(SUM(data)))
        return total

    def _extreme(self, inside: Expr, way: int) -> Expr:
        """That of a monotone function of x is the function of an extreme of x."""
        x = self._names.x
        slope = sympy.diff(inside, x)
        if inside.has(*self._names.covariates) or not (slope.is_positive or slope.is_negative):
            return self._atom((MAX if way > 0 else MIN)(inside))
        return inside.xreplace({x: self._atom((MAX if (way > 0) == bool(slope.is_positive) else MIN)(x))})

    def yields(self, formulas: Iterable[Expr]) -> bool:
        wanted = [
            self._sum(f.args[0]) if f.func == SUM else self._extreme(f.args[0], 1 if f.func == MAX else -1)
            for f in formulas
        ]
        unknown = list(self._atoms)
        while True:
            cores = [self._peeled(statistic, unknown) for statistic in self._statistics]
            # Within one statistic, what another is a one-to-one function of is known.
            given = {
                core: sympy.Symbol(f"atom core {i}", real=True) for i, core in enumerate(cores) if core.args
            }
            cores += [
                self._peeled(core.xreplace({k: v for k, v in given.items() if k != core}), unknown)
                for core in cores
            ]
            rows = [row for core in cores if (row := self._linear(core, unknown)) is not None]
            if all(_spans(rows, self._linear(statistic, unknown)) for statistic in wanted):
                return True
            left = [atom for atom in unknown if not _spans(rows, self._linear(atom, unknown))]
            if len(left) == len(unknown):
                return False
            unknown = left

    def _never_zero(self, known: Expr) -> bool:
        """A smooth function of continuous values is zero with a probability of 0."""
        smooth = known.free_symbols and not known.has(sympy.Abs, sympy.sign, sympy.floor)
        return bool(known.is_nonzero or (smooth and not self._names.discrete))

    def _peeled(self, statistic: Expr, unknown: list[Expr]) -> Expr:
        """Without the one-to-one functions around it."""
        inside = [part for part in statistic.args if part.has(*unknown)]
        if len(inside) != 1:
            return statistic
        (part,) = inside
        if statistic.is_Mul:
            one_to_one = all(self._never_zero(factor) for factor in statistic.args if factor is not part)
        elif not statistic.is_Pow:
            one_to_one = statistic.is_Add or isinstance(statistic, _RISING)
        elif part is statistic.base:
            power = statistic.exp
            one_to_one = power.is_number and (power.is_odd or not power.is_integer or part.is_nonnegative)
        else:
            one_to_one = statistic.base.is_number and statistic.base.is_positive
        return self._peeled(part, unknown) if one_to_one else statistic

    def _linear(self, statistic: Expr, unknown: list[Expr]) -> Any:
        """Its coefficients, at arbitrary values of what is known; None unless it is linear in the rest."""
        slopes = [sympy.diff(statistic, atom) for atom in unknown]
        if any(slope.has(*unknown) or not (slope == 0 or self._never_zero(slope)) for slope in slopes):
            return None
        symbols = {symbol for slope in slopes for symbol in slope.free_symbols}
        values = {symbol: sympy.Float(2 + crc32(symbol.name.encode()) % 997 / 300) for symbol in symbols}
        try:
            return np.array([complex(slope.xreplace(values)) for slope in slopes])
        except TypeError:
            return None


def _spans(rows: list[Any], row: Any) -> bool:
    """Whether the row is a combination of the others, to rounding error in each of its entries."""
    if not rows or not row.any():
        return not row.any()
    basis = np.transpose(rows)
    units = np.maximum(np.abs(basis).max(axis=1), np.abs(row)) + 1e-300
    basis, row = basis / units[:, None], row / units
    basis /= np.abs(basis).max(axis=0) + 1e-300
    weights = np.linalg.lstsq(basis, row, rcond=1e-12)[0]
    return bool(np.abs(basis @ weights - row).max() < 1e-12 * np.abs(row).max())
