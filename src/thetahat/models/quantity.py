"""Quantities: expressions in a model's parameters and its own functions, such as "sf(1080)/sf(840)"."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import ModelError
from ..numerics.lanes import Lane
from ..symbolic.elementary import Exp, Expit
from ..symbolic.parser import build, parse
from ..symbolic.primitive import Expr, as_expr, symbol, symbols_in
from .functions import OF_A_PROBABILITY, OF_A_VALUE, SUMMARIES, Functions
from .structure import Structure


class Quantity(NamedTuple):
    expression: Expr
    """In the structure's symbols, and one for each number, so that other numbers need no new derivation."""
    numbers: dict[Expr, Lane]
    parameter: str | None
    """The free parameter that it is, if it is just that."""
    names: frozenset[str]
    """The parameters and covariates that it depends on."""
    covariates: tuple[str, ...]
    stretched: Expr
    """A rising function of it that neither underflows nor runs out of digits near 1."""
    restore: Callable[[Lane], Lane]
    denominators: tuple[Expr, ...]
    stepped: bool
    """Whether it holds a quantile or the mode of a count, which moves in whole steps."""


def read_quantity(structure: Structure, text: str) -> Quantity:
    if not isinstance(text, str):
        raise ModelError('A quantity is text, such as "shape" or "quantile(0.99)".')
    return structure.keep(("quantity", text), lambda: _read(structure, text))


def _read(structure: Structure, text: str) -> Quantity:
    tree, p = parse(text), structure.standard()
    numbers: dict[Expr, Lane] = {}

    def number(value: float) -> Expr:
        name = symbol(f"number {len(numbers)}")
        numbers[name] = np.float64(value)
        return name

    functions = Functions(structure, p)
    own = {name: (1, getattr(functions, name)) for name in (*OF_A_VALUE, *OF_A_PROBABILITY)}
    own |= {name: (0, getattr(functions, name)) for name in SUMMARIES}
    # An argument of the family that is not itself a parameter stands for its expression.
    known = vars(p) | structure.symbols
    expression = as_expr(build(tree, known, own, number))
    inside = symbols_in(expression)
    names = frozenset(name for name, variable in structure.symbols.items() if variable in inside)
    restore: Callable[[Lane], Lane]
    stretched, restore = expression, np.positive
    if tree.kind == "call" and tree.label in ("cdf", "sf"):
        x = build(tree.children[0], known, own, number)
        odds = functions.logcdf(x) - functions.logsf(x)
        stretched, restore = odds if tree.label == "cdf" else -odds, _expit
    elif isinstance(expression, Exp | Expit):
        stretched, restore = expression.args[0], np.exp if isinstance(expression, Exp) else _expit
    return Quantity(
        expression,
        numbers,
        next((name for name in structure.parameters if structure.symbols[name] == expression), None),
        names,
        tuple(name for name in structure.covariates if name in names),
        stretched,
        restore,
        tuple(build(part, known, own, number) for part in tree.denominators()),
        structure.law.discrete and bool({*OF_A_PROBABILITY, "median", "mode"} & set(tree.labels("call"))),
    )


def _expit(odds: Lane) -> Lane:
    return 1 / (1 + np.exp(-odds))
