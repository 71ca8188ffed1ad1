"""Costly functions whose value and derivatives come from one computation, and what they are functions of."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..numerics.curvature import triangle
from ..numerics.lanes import Lane
from .primitive import Expr, as_expr, primitive, symbol, symbols_in

Compute = Callable[..., Sequence[Lane]]
"""Takes the positions of some arguments, and then all the arguments. Gives the jet in those."""


def bundled(name: str, compute: Compute) -> Any:
    """A primitive for which a kernel calls ``compute`` once, however many derivatives it needs.

    Third derivatives count as zero. They arise only in the Hessian of a mode, which just guides a search.
    """

    def entries(wanted: Sequence[tuple[int, ...]], *arguments: Lane) -> list[Lane]:
        varied = tuple(sorted({i for orders in wanted for i in orders}))
        keys = [(), *((i,) for i in varied), *((varied[j], varied[i]) for i, j in triangle(len(varied)))]
        with np.errstate(all="ignore"):
            jet = dict(zip(keys, compute(varied, *arguments), strict=True))
        return [jet[orders][()] for orders in wanted]

    @cache
    def entry(orders: tuple[int, ...]) -> Any:
        def partial(i: int, *arguments: Expr) -> Expr:
            return entry(tuple(sorted((*orders, i))))(*arguments) if len(orders) < 2 else 0

        kind = primitive(name + "".join(f"_{i}" for i in orders), partial=partial)
        kind.bundle = entries, orders
        return kind

    return entry(())


class Abstraction:
    """Rewrites expressions so that each largest part without the ``bound`` symbols is one argument."""

    def __init__(self, bound: Collection[Expr]) -> None:
        self._bound = set(bound)
        self.arguments: dict[Expr, Expr] = {}
        """Each part, and the symbol that stands for it."""

    def _argument(self, part: Expr) -> Expr:
        if not symbols_in(part):
            return part
        return self.arguments.setdefault(part, symbol(f"part {len(self.arguments)}"))

    def __call__(self, expression: Expr) -> Expr:
        node = as_expr(expression)
        if not symbols_in(node) & self._bound:
            return self._argument(node)
        if node.is_Add or node.is_Mul:
            tied = [term for term in node.args if symbols_in(term) & self._bound]
            rest = node.func(*(term for term in node.args if term not in tied))
            return node.func(self._argument(rest), *map(self, tied))
        return node.func(*map(self, node.args)) if node.args else node
