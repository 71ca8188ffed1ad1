"""Expressions as a textbook writes them: SymPy's own functions in place of the stable primitives."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from sympy import exp, log, loggamma

from ..errors import ModelError
from ..models.model import Model
from ..numerics.lanes import Array
from ..symbolic.elementary import PI
from ..symbolic.primitive import Expr, Primitive, nodes
from ..symbolic.stable import LOG_ROOT_TWO_PI


def _expit(u: Expr) -> Expr:
    """Over the denominator that its complement has."""
    return 1 / (1 + exp(-u)) if u.could_extract_minus_sign() else exp(u) / (1 + exp(u))


def _choice(test: Expr, yes: Expr, no: Expr) -> Expr:
    """A test against the largest float only guards against overflow."""
    constant, rest = test.as_coeff_Add()
    if rest == 0 or abs(constant) > 1e300:
        return yes if constant < 0 else no
    return sympy.Function("if_negative")(test, yes, no)


_ROOT = log(2 * sympy.pi) / 2
_CONSTANTS = {PI: sympy.pi, LOG_ROOT_TWO_PI: _ROOT}
_SAME = ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "erf", "erfc", "floor", "sign")
_RULES: dict[str, Any] = {name: getattr(sympy, name) for name in _SAME} | {
    "absolute": sympy.Abs,
    "corner": sympy.Abs,
    "i0e": lambda u: sympy.besseli(0, u) * exp(-u),
    "arctan": sympy.atan,
    "log": log,
    "lgamma": loggamma,
    "expm1": lambda u: exp(u) - 1,
    "log1p": lambda u: log(sympy.together(1 + u)),
    "expit": _expit,
    "log_expit": lambda u: log(_expit(u)),
    "if_negative": _choice,
    "times": sympy.Mul,
    "guard": lambda u: sympy.S.Zero,
    "unless_zero": lambda x, usual, at_zero: usual,
    "count_deviance": lambda x, mean: x * (log(x) - log(mean)) + mean - x,
    "factorial_rest": lambda x: loggamma(x + 1) - x * log(x) + x,
    "stirling_rest_0": lambda r: loggamma(a := sympy.cancel(1 / r)) - (a - sympy.S.Half) * log(a) + a - _ROOT,
    "shape_log_0": lambda z, k: z if k == 0 else log(sympy.together(1 + k * z)) / k,
}


def textbook(expression: Expr, names: Mapping[Expr, Expr], rules: Mapping[str, Any] = {}) -> Expr:
    """``names`` replaces the symbols. A function that SymPy has not keeps its name, and stays closed."""
    done = dict(names)
    for node in nodes(expression):
        if node in done:
            continue
        parts, kind = [done[part] for part in node.args], type(node)
        if node.is_Float:
            done[node] = _CONSTANTS.get(node) or -_CONSTANTS.get(-node, -exact(float(node)))
        elif not isinstance(node, Primitive):
            done[node] = node.func(*parts) if parts else node
        elif (rule := rules.get(kind.__name__, _RULES.get(kind.__name__))) is not None:
            done[node] = rule(*parts)
        elif kind.formula is not None:
            done[node] = textbook(kind.formula(*node.args), done, rules)
        else:
            done[node] = sympy.Function(kind.__name__)(*parts)
    return done[expression]


def exact(value: float) -> Expr:
    """As the simple fraction or the decimal that it stands for, so that the algebra has no rounding."""
    if not np.isfinite(value):
        return sympy.sympify(value, strict=True)
    simple = Fraction(value).limit_denominator(1000)
    fraction = simple if float(simple) == value else Fraction(repr(value))
    return sympy.Rational(fraction.numerator, fraction.denominator)


def readable(expression: Expr) -> Expr:
    """With long fractions as decimals."""
    return expression.xreplace({r: sympy.Float(r) for r in expression.atoms(sympy.Rational) if r.q > 1000})


def trial_values(model: Model, count: int) -> dict[str, Array]:
    """Varied values of the parameters at which the model is a distribution."""
    rng, found = np.random.default_rng(0), []
    for _ in range(40 * count):
        values = {}
        for name in model.parameters:
            (low, high), size = model.range_of(name), np.exp(0.7 * rng.standard_normal())
            if np.isfinite(high - low):
                values[name] = low + (high - low) * rng.uniform(0.05, 0.95)
            elif np.isfinite(low) or np.isfinite(high):
                values[name] = low + size if np.isfinite(low) else high - size
            else:
                values[name] = size * rng.choice([-1.0, 0.2, 1.0, 3.0])
        try:
            model.at(**values)
        except ModelError:
            continue
        found.append(values)
        if len(found) == count:
            return {name: np.array([values[name] for values in found]) for name in model.parameters}
    raise ModelError(
        f"Too few values were found at which {model} is a distribution. Give its parameters bounds=."
    )
