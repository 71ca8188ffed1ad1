"""The root of a rising expression, with derivatives by the implicit function theorem."""

from functools import cache, lru_cache
from typing import Any

from ..numerics.lanes import Lane
from .bundles import Abstraction
from .derivatives import Differentiator
from .primitive import Expr, Rule, as_expr, primitive, substitute, symbol
from .source import compile_values

_UNKNOWN = symbol("own root")


def root(excess: Rule, lower: Expr, upper: Expr, guess: Expr, *, known: bool = False) -> Expr:
    """Where ``excess`` first reaches zero between two ends."""
    abstraction = Abstraction([_UNKNOWN])
    body = abstraction(as_expr(excess(_UNKNOWN)))
    return _solver(body, tuple(abstraction.arguments.values()), known)(
        lower, upper, guess, *abstraction.arguments
    )


def known_root(excess: Rule, value: Expr) -> Expr:
    """A root that has been found in another way, with its derivatives."""
    return root(excess, value, value, value, known=True)


@lru_cache(maxsize=256)
def _solver(body: Expr, parts: tuple[Expr, ...], known: bool) -> Any:
    differentiate = Differentiator()
    slope = differentiate(body, _UNKNOWN)
    compiled = cache(lambda: compile_values([body, slope], [_UNKNOWN, *parts], [_UNKNOWN]))

    def numeric(lower: Lane, upper: Lane, guess: Lane, *values: Lane) -> Lane:
        from ..numerics.roots import newton_crossing

        return guess if known else newton_crossing(compiled(), lower, upper, guess, values)

    def partial(i: int, *actual: Expr) -> Expr:
        if i < 3:
            return 0
        there = dict(zip([_UNKNOWN, *parts], [node(*actual), *actual[3:]], strict=True))
        return -substitute(differentiate(body, parts[i - 3]) / slope, there)

    node = primitive("root", numeric=numeric, partial=partial)
    return node
