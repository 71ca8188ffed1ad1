"""Elementary functions, and the few rewritings that only ever gain accuracy."""

from typing import Any

import numpy as np
import sympy

from ..numerics import special
from ..numerics.lanes import choose
from .primitive import Expr, as_expr, primitive

HALF = sympy.Rational(1, 2)
INFINITY = sympy.oo
PI = sympy.Float(np.pi)


def _ufunc(function: np.ufunc, partial: Any = None) -> Any:
    rule = None if partial is None else lambda _, u: partial(u)
    return primitive(function.__name__, numeric=function, partial=rule)


Exp: Any = _ufunc(np.exp, lambda u: Exp(u))
Log = _ufunc(np.log, lambda u: 1 / u)
Expm1 = _ufunc(np.expm1, lambda u: Exp(u))
Log1p = _ufunc(np.log1p, lambda u: 1 / hold(1 + u))
sin = _ufunc(np.sin, lambda u: cos(u))
cos: Any = _ufunc(np.cos, lambda u: -sin(u))
tan: Any = _ufunc(np.tan, lambda u: 1 + tan(u) ** 2)
arcsin = _ufunc(np.arcsin, lambda u: 1 / sqrt(1 - u**2))
arccos = _ufunc(np.arccos, lambda u: -1 / sqrt(1 - u**2))
arctan = _ufunc(np.arctan, lambda u: 1 / (1 + u**2))
sinh = _ufunc(np.sinh, lambda u: cosh(u))
cosh: Any = _ufunc(np.cosh, lambda u: sinh(u))
tanh = _ufunc(np.tanh, lambda u: 4 * Expit(2 * u) * Expit(-2 * u))
arcsinh = _ufunc(np.arcsinh, lambda u: 1 / sqrt(1 + u**2))
arctanh = _ufunc(np.arctanh, lambda u: 1 / (1 - u**2))
sign = _ufunc(np.sign)
floor = _ufunc(np.floor)
absolute = _ufunc(np.absolute, lambda u: sign(u))
_minimum = primitive("minimum", numeric=np.minimum)

Hold = primitive("hold", formula=lambda u: u, partial=lambda _, u: 1, separate=lambda _, u: u)

Scaled: Any = primitive(
    "scaled",
    formula=lambda d, r: d * r,
    partial=lambda i, d, r: Scaled(d, r) / r if i else r,
    separate=lambda _, d, r: d * r,
)
"""A product d r that stays one quantity under differentiation, as a standardised value should."""

times = primitive(
    "times", numeric=special.times, partial=lambda i, w, v: w if i else v, separate=lambda _, w, v: w * v
)
"""A product w v that is zero where w is, as x log(p) is at x = p = 0."""

guard = primitive("guard", numeric=special.guard)
"""A term that makes a log-density NaN where its argument is negative, and is otherwise absent."""

Expit: Any = primitive(
    "expit", formula=lambda u: 1 / (1 + Exp(-u)), partial=lambda _, u: Expit(u) * Expit(-u)
)

LogExpit = primitive(
    "log_expit",
    formula=lambda u: _minimum(u, 0) - Log1p(Exp(-absolute(-u if u.could_extract_minus_sign() else u))),
    partial=lambda _, u: Expit(-u),
)

log1mexp: Any = primitive("log1mexp", numeric=special.log1mexp, partial=lambda _, a: -Exp(a - log1mexp(a)))

log_sum: Any = primitive(
    "log_sum", numeric=special.log_sum, partial=lambda i, *terms: Exp(terms[i] - log_sum(*terms))
)
"""log(exp(a) + exp(b))."""

IfNegative = primitive("if_negative", numeric=lambda test, yes, no: choose(test < 0, yes, no))
"""The second argument where the first is negative, else the third. The other may be NaN."""


unless_zero = primitive(
    "unless_zero",
    formula=lambda x, usual, at_zero: IfNegative(-x, usual, at_zero),
    partial=lambda i, *_: int(i == 1),
    separate=lambda _, x, usual, at_zero: usual,
)
"""A formula, with another for where x is zero. Observed values never are, so sums leave that one out."""


def if_negative(test: Expr, yes: Expr, no: Expr) -> Expr:
    test, yes, no = as_expr(test), as_expr(yes), as_expr(no)
    if test.is_Number:
        return yes if test < 0 else no
    return yes if yes == no else IfNegative(test, yes, no)


def hold(u: Expr) -> Expr:
    """Keep a sum whole: it is computed as written, and never multiplied out."""
    return Hold(u) if u.is_Add else u


def standardized(x: Expr, loc: Expr, scale: Expr) -> Expr:
    return Scaled(x - loc, 1 / scale)


def log_ratio(x: Expr, scale: Expr) -> Expr:
    return hold(log(x) - log(scale))


def sqrt(u: Expr) -> Expr:
    u = as_expr(u)
    return exp(_log_of_positive(u) / 2) if is_positive(u) and not u.is_Number else u**HALF


def exp(u: Expr) -> Expr:
    return as_expr(1) if u == 0 else Exp(u)


def expm1(u: Expr) -> Expr:
    return Expm1(u)


def expit(u: Expr) -> Expr:
    return Expit(u)


def log(u: Expr) -> Expr:
    """The logarithm, taken exactly of the factors that are exponentials."""
    if isinstance(u, IfNegative):
        return if_negative(u.args[0], log(u.args[1]), log(u.args[2]))
    factors = sympy.Mul.make_args(as_expr(u))
    rest = sympy.Mul(*(factor for factor in factors if not is_positive(factor)))
    known = sympy.Add(*(_log_of_positive(factor) for factor in factors if is_positive(factor)))
    return known if rest == 1 else known + Log(rest)


def log1p(u: Expr) -> Expr:
    if isinstance(u, Expm1):
        return u.args[0]
    return LogExpit(-(-u).args[0]) if isinstance(-u, Expit) else Log1p(u)


def is_positive(u: Expr) -> bool:
    if u.is_Mul:
        return all(map(is_positive, u.args))
    if u.is_Pow:
        return is_positive(u.base)
    return isinstance(u, Exp | Expit) or bool(u.is_Number and u.is_positive)


def _log_of_positive(u: Expr) -> Expr:
    if u.is_Mul:
        return sympy.Add(*map(_log_of_positive, u.args))
    if u.is_Pow:
        return u.exp * _log_of_positive(u.base)
    if u.is_Number:
        return as_expr(0 if u == 1 else float(np.log(float(u))))
    return u.args[0] if isinstance(u, Exp) else LogExpit(u.args[0])


def complement(p: Expr) -> Expr:
    """1 - p, exactly where p is a logistic function."""
    return Expit(-p.args[0]) if isinstance(p, Expit) else hold(1 - p)


def larger_of(a: Expr, b: Expr) -> Expr:
    if {a, b} & {INFINITY, -INFINITY}:
        return INFINITY if INFINITY in (a, b) else b if a == -INFINITY else a
    return if_negative(a - b, b, a)


def tails_from_smaller(below: Expr, above: Expr) -> tuple[Expr, Expr]:
    """The logarithms of two tails. Only the smaller holds the digits of both."""
    below, above = hold(below), hold(above)
    side = below - above
    return if_negative(side, below, log1mexp(above)), if_negative(side, log1mexp(below), above)
