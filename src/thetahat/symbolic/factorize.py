"""The Fisher-Neyman factorisation: a log-density as a sum of (function of data) x (function of parameters).

Where it succeeds, the sums of the data factors are sufficient statistics.
"""

from collections.abc import Collection, Mapping
from math import comb

import sympy

from .elementary import Hold, hold
from .primitive import Expr, Primitive, substitute, symbols_in

Terms = dict[Expr, Expr]
"""Each data factor, with its coefficient."""

_MOST_TERMS = 40
_ONE = sympy.S.One


class _Entangled(Exception):
    """Data and parameters meet in a way that does not separate."""


class Factoriser:
    """Separates the symbols that vary by row from those that the solver varies.

    ``pivots`` gives, for a row symbol, a constant typical of its values. Powers and deviances are expanded
    about it, which keeps the statistics free of cancellation.
    """

    def __init__(
        self, rows: Collection[Expr], variables: Collection[Expr], pivots: Mapping[Expr, Expr]
    ) -> None:
        self._rows, self._variables, self._pivots = set(rows), set(variables), dict(pivots)

    def __call__(self, expression: Expr) -> Expr | None:
        """An equal expression in separated form, or None if none is found."""
        try:
            terms = self._terms(expression)
        except _Entangled:
            return None
        return sympy.Add(*(data * hold(coefficient) for data, coefficient in terms.items()))

    def statistics(self, expression: Expr) -> list[Expr] | None:
        """The functions of the data whose sums give the sum of the expression, or None."""
        try:
            return [data for data in self._terms(expression) if data != 1]
        except _Entangled:
            return None

    def varies(self, expression: Expr) -> bool:
        return bool(symbols_in(expression) & self._variables)

    def pivot(self, data: Expr, parameter: Expr) -> Expr | None:
        """The pivot of ``data``, if it has one and ``parameter`` is the same for every row."""
        inside = symbols_in(data)
        if inside & self._variables or symbols_in(parameter) & self._rows:
            return None
        if not inside & self._rows <= self._pivots.keys():
            return None
        pivot = substitute(data, self._pivots)
        return sympy.S.Zero if pivot == Hold(0) else pivot

    def _terms(self, node: Expr) -> Terms:
        inside = symbols_in(node)
        if not inside & self._rows:
            return {_ONE: node}
        if node.is_Mul:
            product: Terms = {_ONE: _ONE}
            for argument in node.args:
                factor = self._terms(argument)
                product = _sum([{a * b: c * d for b, d in factor.items()} for a, c in product.items()])
            return product
        if not inside & self._variables:
            return {hold(node): _ONE}
        if node.is_Add:
            # What is fixed stays together, so that a centre is taken from each value before the sum.
            varied = [term for term in node.args if symbols_in(term) & self._variables]
            return _sum([self._terms(term) for term in [node - sympy.Add(*varied), *varied] if term != 0])
        if node.is_Pow and node.exp.is_Integer:
            return self._power(node.base, int(node.exp))
        rule = type(node).separate if isinstance(node, Primitive) else None
        rewritten = None if rule is None else rule(self, *node.args)
        if rewritten is None:
            raise _Entangled
        return self._terms(rewritten)

    def _power(self, base: Expr, power: int) -> Terms:
        terms = self._terms(base)
        if len(terms) == 1:
            return {data**power: coefficient**power for data, coefficient in terms.items()}
        offset = terms.pop(_ONE, None)
        if offset is None or len(terms) > 1 or not 0 < power <= 4:
            raise _Entangled
        ((data, slope),) = terms.items()
        pivot = self.pivot(data, slope)
        if pivot is None:
            raise _Entangled
        deviation, centre = hold(data - pivot), hold(pivot + offset / slope)
        return {deviation**k: comb(power, k) * slope**power * centre ** (power - k) for k in range(power + 1)}


def _sum(parts: list[Terms]) -> Terms:
    total: Terms = {}
    for part in parts:
        for data, coefficient in part.items():
            total[data] = total.get(data, 0) + coefficient
    if len(total) > _MOST_TERMS:
        raise _Entangled
    return total
