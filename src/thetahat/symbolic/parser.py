"""Users' expressions, read by a grammar of arithmetic alone. Nothing in them is ever evaluated as code."""

import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple, NoReturn

import numpy as np
import sympy

from ..errors import ModelError, choices, quoted
from . import elementary, opaque
from .graph import LARGEST_PRODUCT
from .primitive import Expr, Rule, as_expr, nodes
from .source import compile_values

LONGEST = 2000
DEEPEST = 24
_MOST_FACTORS = 12
_LARGEST_EXACT = 2**53

FUNCTIONS: dict[str, Rule] = {
    **{
        name: getattr(elementary, name)
        for name in [
            "exp",
            "expm1",
            "log",
            "log1p",
            "sqrt",
            "expit",
            "sin",
            "cos",
            "tan",
            "arcsin",
            "arccos",
            "arctan",
            "sinh",
            "cosh",
            "tanh",
            "arcsinh",
            "arctanh",
        ]
    },
    "abs": elementary.absolute,
    "log10": lambda u: elementary.log(u) / math.log(10),
    "log2": lambda u: elementary.log(u) / math.log(2),
    "logit": lambda u: elementary.log(u) - elementary.log1p(-u),
    "lgamma": opaque.lgamma,
    "gamma": lambda u: elementary.exp(opaque.lgamma(u)) * opaque.gamma_sign(u),
    "erf": opaque.erf,
    "erfc": opaque.erfc,
}
PERIODIC = ("sin", "cos", "tan")

_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>[^\W\d]\w*)"
    r"|`(?P<quoted>[^`]+)`|(?P<mark>\*\*|\S))"
)
_ADVICE = {"^": "Write a power as **.", ",": "Write decimals with a point.", "`": "Close the backticks."}


class Tree(NamedTuple):
    """A parsed expression: a "number", a "name", a "call", a sum "+", a product "*", or "-", "/", "**"."""

    kind: str
    label: str = ""
    children: tuple["Tree", ...] = ()

    def labels(self, kind: str) -> list[str]:
        """The names or the functions in it, in order of first appearance."""
        own = [self.label] if self.kind == kind else []
        return list(dict.fromkeys(own + [label for child in self.children for label in child.labels(kind)]))

    def denominators(self) -> list["Tree"]:
        """What it divides by, other than constants."""
        divides = self.kind == "/" or (self.kind == "**" and _exact_exponent(self.children[1]) == -1)
        own = [self.children[0]] if divides and (self.labels("name") or self.labels("call")) else []
        return own + [part for child in self.children for part in child.denominators()]

    def periodic_names(self) -> set[str]:
        if self.kind == "call" and self.label in PERIODIC:
            return set(self.labels("name"))
        return set().union(*(child.periodic_names() for child in self.children))


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [
            (m.lastgroup or "", m[m.lastgroup or 0], m.end()) for m in _TOKEN.finditer(text.rstrip())
        ]
        self._tokens.append(("end", "", len(text)))
        self._at = 0

    def read(self) -> Tree:
        tree = self._sum(0)
        if self._tokens[self._at][0] != "end":
            self._fail("an operator")
        return tree

    def _fail(self, expected: str) -> NoReturn:
        kind, token, end = self._tokens[self._at]
        found = "it ends" if kind == "end" else f"{quoted(token)} stands at character {end - len(token) + 1}"
        advice = _ADVICE.get(token, "Use numbers, names, + - * / **, brackets and functions such as exp().")
        raise ModelError(
            f"{quoted(self._text)} is not arithmetic: {found}, where {expected} should be. {advice}"
        )

    def _take(self, *marks: str) -> str:
        kind, token, _ = self._tokens[self._at]
        if kind != "mark" or token not in marks:
            return ""
        self._at += 1
        return token

    def _chain(self, operators: str, operand: Callable[[int], Tree], depth: int) -> Tree:
        parts = [operand(depth)]
        while mark := self._take(*operators):
            parts.append(operand(depth) if mark == operators[0] else Tree(mark, children=(operand(depth),)))
        return parts[0] if len(parts) == 1 else Tree(operators[0], children=tuple(parts))

    def _sum(self, depth: int) -> Tree:
        return self._chain("+-", lambda d: self._chain("*/", self._signed, d), depth)

    def _signed(self, depth: int) -> Tree:
        if depth > DEEPEST:
            raise ModelError(
                f"{quoted(self._text)} is nested more than {DEEPEST} levels deep. Write it more simply."
            )
        if mark := self._take("+", "-"):
            inside = self._signed(depth + 1)
            return Tree("-", children=(inside,)) if mark == "-" else inside
        base = self._atom(depth)
        return Tree("**", children=(base, self._signed(depth + 1))) if self._take("**") else base

    def _atom(self, depth: int) -> Tree:
        if self._take("("):
            return self._closed(self._sum(depth + 1))
        kind, token, _ = self._tokens[self._at]
        if kind in ("mark", "end"):
            self._fail("a number or a name")
        self._at += 1
        if kind == "name" and self._take("("):
            return Tree("call", token, () if self._take(")") else (self._closed(self._sum(depth + 1)),))
        if kind == "name" and token == "pi":
            return Tree("number", repr(math.pi))
        return Tree("number" if kind == "number" else "name", token)

    def _closed(self, inside: Tree) -> Tree:
        if not self._take(")"):
            self._fail("')'")
        return inside


@lru_cache(maxsize=1024)
def parse(text: str) -> Tree:
    if len(text) > LONGEST:
        raise ModelError(
            f"The expression {quoted(text)} has {len(text):,} characters, and the limit is {LONGEST:,}. "
            "Compute what does not depend on the parameters beforehand, as columns."
        )
    return _Parser(text).read()


def build(
    tree: Tree,
    names: Mapping[str, Expr],
    functions: Mapping[str, tuple[int, Rule]] | None = None,
    number: Callable[[float], Expr] = as_expr,
) -> Expr:
    """The expression of a tree. ``functions`` adds to the usual ones, each with its number of arguments."""
    known = {name: (1, rule) for name, rule in FUNCTIONS.items()} | dict(functions or {})

    def visit(node: Tree) -> Expr:
        return _bounded(translate(node))

    def translate(node: Tree) -> Expr:
        if node.kind == "number":
            return number(_checked(float(node.label)))
        if node.kind == "name":
            if node.label not in names:
                called = f"Write {node.label}() to call it. " if node.label in known else ""
                raise ModelError(
                    f"The name {quoted(node.label)} is unknown. {called}{choices(node.label, names)}"
                )
            return names[node.label]
        if node.kind == "**" and (exponent := _exact_exponent(node.children[1])) is not None:
            return _folded(visit(node.children[0]), lambda base: base**exponent)
        parts = [visit(child) for child in node.children]
        if node.kind == "call":
            if node.label not in known:
                raise ModelError(
                    f"The function {quoted(node.label)} is unknown. {choices(node.label, known, 50)}"
                )
            count, rule = known[node.label]
            if count != len(parts):
                raise ModelError(f"{node.label}() takes {'one argument' if count else 'no argument'}.")
            return _folded(parts[0], rule) if node.label in FUNCTIONS else rule(*parts)
        if node.kind == "**":
            return _power(*parts)
        if node.kind == "/":
            return _folded(parts[0], lambda u: 1 / u)
        if node.kind == "*":
            return _product(parts)
        return -parts[0] if node.kind == "-" else sympy.Add(*parts)

    expression = visit(tree)
    for node in nodes(expression):
        if node is sympy.I or node is sympy.zoo:
            _checked(math.nan)
    return expression


def _bounded(expression: Expr) -> Expr:
    """Keep a coefficient within floating point. Exact ones, as in a + a, grow without limit under powers."""
    coefficient, rest = expression.as_coeff_Mul()
    if coefficient.is_Float:
        _checked(float(coefficient))
    elif coefficient.is_Rational and max(abs(coefficient.p), coefficient.q) > _LARGEST_EXACT:
        return _checked(float(coefficient)) * rest
    return expression


def _product(parts: list[Expr]) -> Expr:
    """A long product is held in nested groups, since the Hessian of n loose factors has n**3 of them."""
    product = sympy.Mul(*parts)
    factors = sympy.Mul.make_args(product)
    if len(factors) <= _MOST_FACTORS:
        return product
    while len(factors) > 3:
        factors = [elementary.Hold(sympy.Mul(*factors[i : i + 3])) for i in range(0, len(factors), 3)]
    return sympy.Mul(*factors)


def _exact_exponent(tree: Tree) -> Expr | None:
    """A small multiple of a half, which is computed by multiplying and allows a negative base."""
    if tree.kind == "-":
        inside = _exact_exponent(tree.children[0])
        return None if inside is None else -inside
    twice = 2 * float(tree.label) if tree.kind == "number" else math.inf
    return sympy.Rational(int(twice), 2) if twice <= 2 * LARGEST_PRODUCT and twice.is_integer() else None


def _power(base: Expr, exponent: Expr) -> Expr:
    if base.is_Number and exponent.is_Number:
        with np.errstate(all="ignore"):
            return as_expr(_checked(float(np.power(float(base), float(exponent)))))
    if exponent.is_Rational and abs(exponent) > LARGEST_PRODUCT:
        exponent = as_expr(float(exponent))
    return base**exponent


def _folded(argument: Expr, rule: Rule) -> Expr:
    """Apply a function. A constant is computed in floating point, where it cannot take long."""
    if not argument.is_Number:
        return rule(argument)
    stand_in = sympy.Symbol("argument")
    with np.errstate(all="ignore"):
        (value,) = compile_values([rule(stand_in)], [stand_in])(np.float64(argument))
    return as_expr(_checked(float(value)))


def _checked(value: float) -> float:
    if not math.isfinite(value):
        raise ModelError(
            "A constant in the expression is not a finite real number. "
            "Look for a division by zero, an overflow, or a root or logarithm of a negative number."
        )
    return value
