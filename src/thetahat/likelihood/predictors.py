"""Finds the linear predictor in an argument, such as b0 + b1*z in ``hours*exp(b0 + b1*z)``."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import sympy

from ..numerics.lanes import Lane
from ..symbolic.derivatives import Differentiator
from ..symbolic.elementary import Exp, Expit
from ..symbolic.primitive import Expr, substitute, symbols_in
from .transforms import LOG, LOGIT


class Dissection(NamedTuple):
    """An argument as factor x link(core)."""

    factor: Expr
    link: Callable[[Expr], Expr] | None
    unlink: Callable[[Lane], Lane]
    pure: bool
    """Whether the link makes the core a pure number, free of the data's units."""
    core: Expr
    columns: dict[str, Expr] | None
    """What multiplies each parameter, if the core is linear in them."""
    offset: Expr


def dissect(expression: Expr, free: Mapping[str, Expr], *, positive: bool = False) -> Dissection:
    """In a ``positive`` argument a known factor, such as an exposure, is set apart even without a link."""
    variables = set(free.values())
    varied = [factor for factor in sympy.Mul.make_args(expression) if symbols_in(factor) & variables]
    outer = varied[0] if len(varied) == 1 else expression
    factor = sympy.Mul(*(f for f in sympy.Mul.make_args(expression) if f not in varied))
    link: Callable[[Expr], Expr] | None = None
    unlink: Callable[[Lane], Lane] = np.positive
    pure = isinstance(outer, Exp | Expit)
    if pure:
        link, unlink = (LOG if isinstance(outer, Exp) else LOGIT)[:2]
        core = outer.args[0]
    elif outer.is_Pow and outer.exp.is_Number and (outer.exp == -1 or not outer.exp.is_Integer):
        core, power = outer.args
        link, unlink = lambda u: u**power, lambda value: np.power(value, 1 / float(power))
    elif positive and len(varied) == 1:
        core = outer
    else:
        factor, core = sympy.S.One, expression
    differentiate, inside = Differentiator(), symbols_in(core)
    columns = {name: differentiate(core, variable) for name, variable in free.items() if variable in inside}
    if symbols_in(*columns.values()) & variables:
        return Dissection(factor, link, unlink, pure, core, None, sympy.S.Zero)
    offset = substitute(core, dict.fromkeys(variables, sympy.S.Zero))
    return Dissection(factor, link, unlink, pure, core, columns, offset)
