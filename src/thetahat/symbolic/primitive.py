"""The kind of function that expressions are built from.

SymPy's own ``exp`` and ``log`` rewrite their arguments, which undoes the care that keeps a formula
stable. A primitive is left exactly as it is written, and says how to differentiate and compute itself.
"""

from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import sympy

Expr: TypeAlias = Any
"""A SymPy expression."""

Rule: TypeAlias = Callable[..., Any]


class Primitive(sympy.Function):  # type: ignore[misc]
    """Base of the classes that `primitive` makes. Each rule takes the function's arguments."""

    numeric: ClassVar[Rule | None] = None
    """Computes it on NumPy scalars and arrays."""
    formula: ClassVar[Rule | None] = None
    """Or else writes it in other primitives, so that a kernel can share their values."""
    writes: ClassVar[bool] = False
    """Whether ``numeric`` takes an array for its result as a last argument."""
    partial: ClassVar[Rule | None] = None
    """Takes the position of an argument first, and gives the derivative in it. None means zero."""
    separate: ClassVar[Rule | None] = None
    """Takes a `Factoriser` first, and gives an equal expression that may factorise, or None."""
    bundle: ClassVar[tuple[Rule, Any] | None] = None
    """Instead of ``numeric``: a function of a list of keys and the arguments, and this primitive's key."""

    is_commutative = True

    def __new__(cls, *arguments: Expr, **options: object) -> Any:
        return sympy.Basic.__new__(cls, *map(as_expr, arguments))

    def fdiff(self, argindex: int = 1) -> Expr:
        rule = type(self).partial
        return as_expr(0 if rule is None else rule(argindex - 1, *self.args))


def primitive(
    name: str,
    *,
    numeric: Rule | None = None,
    formula: Rule | None = None,
    writes: bool = False,
    partial: Rule | None = None,
    separate: Rule | None = None,
) -> Any:
    rules = {"numeric": numeric, "formula": formula, "partial": partial, "separate": separate}
    members = {key: staticmethod(rule) for key, rule in rules.items() if rule is not None}
    metaclass: Any = type(Primitive)
    return metaclass(name, (Primitive,), {**members, "writes": writes})


def as_expr(value: Expr | float) -> Expr:
    """Numbers as SymPy numbers. Text is never converted."""
    return value if isinstance(value, sympy.Basic) else sympy.sympify(value, strict=True)


def symbol(name: str) -> Expr:
    return sympy.Symbol(name)


def nodes(*expressions: Expr) -> list[Expr]:
    """Every distinct subexpression, arguments first. Derivatives share too much to be walked as trees."""
    seen: dict[Expr, None] = {}

    def visit(node: Expr) -> None:
        if node not in seen:
            for argument in node.args:
                visit(argument)
            seen[node] = None

    for expression in expressions:
        visit(as_expr(expression))
    return list(seen)


def symbols_in(*expressions: Expr) -> set[Expr]:
    return {node for node in nodes(*expressions) if node.is_Symbol}


def substitute(
    expression: Expr, replacements: dict[Expr, Expr], builders: dict[Any, Rule] | None = None
) -> Expr:
    """Replace subexpressions, all at once. ``builders`` make some kinds of node afresh where they change."""
    done = dict(replacements)

    def visit(node: Expr) -> Expr:
        if node not in done:
            arguments = [visit(argument) for argument in node.args]
            changed = any(new is not old for new, old in zip(arguments, node.args, strict=True))
            done[node] = (builders or {}).get(node.func, node.func)(*arguments) if changed else node
        return done[node]

    return visit(as_expr(expression))
