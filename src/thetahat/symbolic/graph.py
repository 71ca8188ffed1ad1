"""Expressions as a graph of single operations, each computed once and as early as it can be."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import itemgetter
from typing import Any

import numpy as np
import sympy

from .primitive import Expr, Primitive, Rule

FIXED, VARIED, ROW = 0, 1, 2
"""Levels, which combine as bits: whether a value changes with the solver's point, and from row to row."""

SUMS = ("dot", "total", "log_total")
"""Sums over rows: of a product, of a value, and of a `folded_log`."""

LARGEST_PRODUCT = 32
"""Higher whole powers are left to ``np.power``."""


@dataclass(frozen=True, eq=False, slots=True)
class Node:
    operation: Any
    """A ufunc, another function, "input", "number" or one of `SUMS`."""
    arguments: tuple["Node", ...]
    level: int
    position: int
    value: float = 0.0
    writes: bool = False


class Bundle:
    """One call for the results of several primitives, which are listed as the graph meets them."""

    def __init__(self, compute: Rule) -> None:
        self._compute = compute
        self.wanted: list[object] = []

    def __call__(self, *arguments: object) -> Any:
        return self._compute(self.wanted, *arguments)


class Graph:
    """Lowers expressions, sharing equal operations and gathering what does not vary by row."""

    def __init__(self, levels: Mapping[Expr, int], definitions: Mapping[Expr, Expr] | None = None) -> None:
        self._nodes: dict[object, Node] = {}
        self._bundles: dict[object, Bundle] = {}
        self._definitions = definitions or {}
        self.inputs = {name: self._make(name, "input", (), level) for name, level in levels.items()}
        self._lowered: dict[Expr, Node] = dict(self.inputs)
        self._levels = dict(levels)

    def _make(
        self, key: object, operation: Any, arguments: tuple[Node, ...], level: int, **more: Any
    ) -> Node:
        if key not in self._nodes:
            self._nodes[key] = Node(operation, arguments, level, len(self._nodes), **more)
        return self._nodes[key]

    def number(self, value: float) -> Node:
        return self._make(("number", repr(value)), "number", (), FIXED, value=value)

    def apply(self, operation: Any, *arguments: Node, writes: bool = False) -> Node:
        if operation is np.multiply or operation is np.add:
            arguments = tuple(sorted(arguments, key=lambda node: node.position))
        level = reduce(int.__or__, (argument.level for argument in arguments))
        level &= VARIED if operation in SUMS else VARIED | ROW
        return self._make((operation, arguments), operation, arguments, level, writes=writes)

    def has_product(self, a: Node, b: Node) -> bool:
        return (np.multiply, (a, b)) in self._nodes or (np.multiply, (b, a)) in self._nodes

    def bind(self, node: Node) -> Expr:
        """A symbol that stands for a node."""
        name = sympy.Symbol(f"node {node.position}")
        self._lowered[name], self._levels[name] = node, node.level
        return name

    def level(self, expression: Expr) -> int:
        if expression not in self._levels:
            parts = [self._definitions[expression]] if expression.is_Symbol else expression.args
            self._levels[expression] = reduce(int.__or__, map(self.level, parts), FIXED)
        return self._levels[expression]

    def lower(self, expression: Expr) -> Node:
        if expression not in self._lowered:
            self._lowered[expression] = self._lower(expression)
        return self._lowered[expression]

    def _lower(self, node: Expr) -> Node:
        if node.is_Symbol:
            return self.lower(self._definitions[node])
        if not node.args:
            return self.number(float(node) if node.is_extended_real else np.nan)
        if node.is_Add:
            return self._add(node.args)
        if node.is_Mul:
            return self._multiply(node.args)
        if node.is_Pow:
            return self._power(node.base, node.exp)
        kind: type[Primitive] = type(node)
        if kind.formula is not None:
            return self.lower(kind.formula(*node.args))
        arguments = tuple(map(self.lower, node.args))
        if kind.bundle is None:
            return self.apply(kind.numeric, *arguments, writes=kind.writes)
        compute, key = kind.bundle
        bundle = self._bundles.setdefault((compute, arguments), Bundle(compute))
        bundle.wanted.append(key)
        return self.apply(itemgetter(len(bundle.wanted) - 1), self.apply(bundle, *arguments))

    def _by_level(self, parts: Iterable[Expr]) -> list[list[Expr]]:
        groups: list[list[Expr]] = [[], [], [], []]
        for part in parts:
            groups[self.level(part)].append(part)
        return groups

    def _add(self, terms: Iterable[Expr]) -> Node:
        fixed, varied, data, rows = self._by_level(terms)
        # A centre leaves the data before anything else does: x - centre is exact, centre + small is not.
        groups = [data + fixed, varied, rows] if data else [fixed + varied, rows]
        totals = [self._chain([self._signed(term) for term in group]) for group in groups if group]
        positive, total = self._chain(totals)
        return total if positive else self.apply(np.negative, total)

    def _signed(self, term: Expr) -> tuple[bool, Node]:
        negative = bool(term.as_coeff_Mul()[0].is_negative)
        # A sign is free in a factor that all rows share.
        if negative and self.level(term) & ROW and sympy.Mul.make_args(term)[0] != -1:
            negative = False
        return not negative, self.lower(-term if negative else term)

    def _chain(self, terms: list[tuple[bool, Node]]) -> tuple[bool, Node]:
        positive, total = terms[0]
        for sign, node in terms[1:]:
            if sign == positive:
                total = self.apply(np.add, total, node)
            else:
                total = self.apply(np.subtract, *((total, node) if positive else (node, total)))
                positive = True
        return positive, total

    def _multiply(self, factors: Iterable[Expr]) -> Node:
        fixed, varied, data, rows = self._by_level(factors)
        if fixed == [-1] and not varied:
            return self.apply(np.negative, self.lower(sympy.Mul(*data, *rows)))
        groups = [self._product([self.lower(f) for f in group]) for group in (fixed, varied) if group]
        shared = [self._product(groups)] if groups else []
        if len(data) > 1:
            data = [sympy.Mul(*data)] if shared or rows else data
        return self._product([*map(self.lower, rows), *map(self.lower, data), *shared])

    def _product(self, nodes: list[Node]) -> Node:
        return reduce(lambda a, b: self.apply(np.multiply, a, b), nodes)

    def _power(self, base: Expr, exponent: Expr) -> Node:
        if not (exponent.is_Rational and exponent.q <= 2 and abs(exponent) <= LARGEST_PRODUCT):
            return self.apply(np.power, self.lower(base), self.lower(exponent))
        node = self.lower(base)
        if exponent.q == 2:
            node = self.apply(np.sqrt, node)
        if exponent.p < 0:
            node = self.apply(np.divide, self.number(1.0), node)
        return self._repeated(node, abs(exponent.p))

    def _repeated(self, node: Node, times: int) -> Node:
        if times == 1:
            return node
        half = self._repeated(node, times // 2)
        square = self.apply(np.multiply, half, half)
        return self.apply(np.multiply, square, node) if times % 2 else square


def needed(targets: Iterable[Node], given: Iterable[Node] = ()) -> list[Node]:
    """The operations that lead from the given nodes to the targets, depth first so that few are live."""
    seen, order = set(given), []
    pending = [(node, False) for node in reversed(list(targets))]
    while pending:
        node, ready = pending.pop()
        if ready:
            order.append(node)
        elif node not in seen and node.arguments:
            seen.add(node)
            pending += [(node, True), *((argument, False) for argument in reversed(node.arguments))]
    return order
