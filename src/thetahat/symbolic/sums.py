"""Kernels that sum expressions over rows.

Each expression is split into terms of the form (what all rows share) x (a product over rows). Products
of data alone are summed once, when the kernel is prepared; if nothing else is left, those sums are
sufficient statistics and the rows are never read again. The other products become dot products.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import sympy

from .elementary import Hold, times, unless_zero
from .graph import FIXED, ROW, SUMS, VARIED, Graph, Node, needed
from .primitive import Expr, Primitive, symbol
from .source import Source
from .stable import folded_log

TOTAL = symbol("total weight")
WEIGHT = symbol("weight")


class Stage(NamedTuple):
    """Generated code for one pass over the rows."""

    outer: Callable[..., tuple[Any, ...]]
    """Takes ``run`` and lanes. Calls ``run(rows, shared)`` for the sums, if it needs any."""
    scratch: int
    """How many arrays of a block's shape ``rows(shared, columns, scratch, *summers)`` works in."""


class SumKernel(NamedTuple):
    prepare: Stage
    """From the constants and total weight to the fixed lanes. Its columns: the data, then those stored."""
    stored: int
    evaluate: Stage
    """From the point and the fixed lanes to the sums. Its columns are the stored ones."""
    source: str


def compile_sums(
    outputs: Sequence[Expr],
    variables: Sequence[Expr],
    constants: Sequence[Expr],
    columns: Sequence[Expr],
    definitions: Mapping[Expr, Expr] | None = None,
) -> SumKernel:
    """A kernel for the sum of each output, weighted if `WEIGHT` is among the columns."""
    levels = dict.fromkeys(variables, VARIED) | dict.fromkeys([*constants, TOTAL], FIXED)
    graph = Graph(levels | dict.fromkeys(columns, ROW), definitions)
    split = [_terms(graph, output) for output in outputs]
    weight = [graph.inputs[WEIGHT]] if WEIGHT in graph.inputs else []
    products = list(dict.fromkeys(product for terms in split for product in terms if product != 1))
    paired = _pair_up(graph, [_factors(graph, product) + weight for product in products])
    sums = {p: graph.bind(_sum_of(graph, pair)) for p, pair in zip(products, paired, strict=True)}
    results = [
        graph.lower(sympy.Add(*(shared * sums.get(product, TOTAL) for product, shared in terms.items())))
        for terms in split
    ]

    inputs_of_varied = [
        argument for node in needed(results) if node.level & VARIED for argument in node.arguments
    ]
    frontier = [
        n
        for n in dict.fromkeys(inputs_of_varied + results)
        if not n.level & VARIED and n.operation != "number"
    ]
    fixed = [node for node in frontier if node.level == FIXED]
    stored = [node for node in frontier if node.level == ROW]
    # The kernel owns what it stores, so that a later change to the caller's array cannot reach it.
    written = [graph.apply(np.positive, node) if node.operation == "input" else node for node in stored]

    def inputs(names: Sequence[Expr]) -> list[Node]:
        return [graph.inputs[name] for name in names]

    source = Source()
    first = _write(source, "prepare", inputs([*constants, TOTAL]), inputs(columns), written, fixed)
    second = _write(source, "evaluate", inputs(variables) + fixed, stored, [], results)
    made = source.compile()
    stages = Stage(made["prepare"], first), Stage(made["evaluate"], second)
    return SumKernel(stages[0], len(stored), stages[1], "\n".join(source.lines))


def _sum_of(graph: Graph, factors: list[Node]) -> Node:
    if len(factors) == 2:
        return graph.apply("dot", *factors)
    (node,) = factors
    if node.operation is folded_log.numeric:
        return graph.apply("log_total", *node.arguments)
    return graph.apply("total", node)


def _terms(graph: Graph, expression: Expr) -> dict[Expr, Expr]:
    """Each product over rows in the expression, with the factor that all rows share."""
    if not graph.level(expression) & ROW:
        return {} if expression == 0 else {sympy.S.One: expression}
    parts: list[dict[Expr, Expr]]
    if expression.is_Add:
        parts = [_terms(graph, term) for term in expression.args]
    elif expression.is_Mul:
        shared = sympy.Mul(*(factor for factor in expression.args if not graph.level(factor) & ROW))
        rows = [factor for factor in expression.args if graph.level(factor) & ROW]
        inside = _terms(graph, rows[0]) if len(rows) == 1 else {sympy.Mul(*rows): sympy.S.One}
        return {product: shared * factor for product, factor in inside.items()}
    elif isinstance(expression, unless_zero):
        return _terms(graph, expression.args[1])
    elif isinstance(expression, times):
        return _terms(graph, sympy.Mul(*expression.args))
    else:
        formula = type(expression).formula if isinstance(expression, Primitive) else None
        opened = None if formula is None or isinstance(expression, Hold) else formula(*expression.args)
        return _terms(graph, opened) if opened is not None and opened.is_Add else {expression: sympy.S.One}
    total: dict[Expr, Expr] = {}
    for part in parts:
        for product, factor in part.items():
            total[product] = total.get(product, 0) + factor
    return total


def _factors(graph: Graph, product: Expr) -> list[Node]:
    factors = []
    for factor in sympy.Mul.make_args(product):
        if factor.is_Pow and factor.exp.is_Integer and abs(factor.exp) <= 4:
            factors += [graph.lower(factor.base if factor.exp > 0 else 1 / factor.base)] * abs(
                int(factor.exp)
            )
        else:
            factors.append(graph.lower(factor))
    return factors


def _pair_up(graph: Graph, products: list[list[Node]]) -> list[list[Node]]:
    """Bring every product down to two factors, greedily forming the pair that serves the most of them."""

    def pairs(factors: list[Node]) -> list[tuple[Node, ...]]:
        # A product of two data columns would be stored, and there can be very many of them.
        varied = any(factor.level & VARIED for factor in factors)
        every = combinations(sorted(factors, key=lambda node: node.position), 2)
        return list(dict.fromkeys((a, b) for a, b in every if not varied or (a.level | b.level) & VARIED))

    while long := [(factors, pairs(factors)) for factors in products if len(factors) > 2]:
        counts = Counter(pair for _, options in long for pair in options)
        best = max(counts, key=lambda pair: (graph.has_product(*pair), counts[pair]))
        for factors, options in long:
            if best in options:
                factors.remove(best[0])
                factors.remove(best[1])
                factors.append(graph.apply(np.multiply, *best))
    return products


def _write(
    source: Source, name: str, lanes: list[Node], columns: list[Node], kept: list[Node], results: list[Node]
) -> int:
    """Write a stage as two functions, and return how many scratch arrays it needs."""
    steps = needed([*kept, *results], lanes + columns)
    rows = [node for node in steps if node.level & ROW or node.operation in SUMS]
    sums = [node for node in rows if node.operation in SUMS]
    used = (argument for node in rows for argument in node.arguments)
    shared = [node for node in dict.fromkeys(used) if not node.level & ROW and node.operation != "number"]
    before = needed(shared, lanes)

    source.lines.append(f"def {name}(run, {source.names(lanes)[1:]}:")
    source.assign(before)
    if rows:
        source.lines.append(f"    {source.names(sums)} = run({name}_rows, {source.names(shared)})")
    source.assign(needed(results, lanes + before + sums))
    source.lines += [
        f"    return {source.names(results)}",
        f"def {name}_rows(shared, columns, scratch, dot, total, log_total):",
        f"    {source.names(shared)} = shared",
        f"    {source.names(columns + kept)} = columns",
    ]
    unpacking = len(source.lines)
    count = source.assign_rows(rows, kept)
    if count:
        source.lines.insert(unpacking, f"    {''.join(f'r{i}, ' for i in range(count))}= scratch")
    source.lines.append(f"    return {source.names(sums)}")
    return count
