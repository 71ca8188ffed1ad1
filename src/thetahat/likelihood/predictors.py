"""Finds the linear predictor in an argument, such as b0 + b1*z in ``hours*exp(b0 + b1*z)``."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import sympy

from ..numerics.lanes import Lane
from ..symbolic.derivatives import Differentiator
from ..symbolic.elementary import Exp, Expit, Log, log
from ..symbolic.primitive import Expr, nodes, substitute, symbols_in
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


class Growth(NamedTuple):
    """A product of an amplitude and a factor that is exp(exponent)."""

    product: Expr
    amplitude: str
    factor: Expr
    exponent: Expr
    column: Expr
    neutral: float
    """The covariate's value at which the factor is usually 1."""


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


def growth_terms(expression: Expr, free: Mapping[str, Expr], columns: Collection[Expr]) -> Iterator[Growth]:
    """Each product like ``a*exp(b*year)`` or ``a*dose**b``, with an exponent monotone in one covariate."""
    variables, everything = set(free.values()), nodes(expression)
    for product in (node for node in everything if node.is_Mul):
        uses = {
            name: sum(node.args.count(v) for node in everything)
            for name, v in free.items()
            if v in product.args
        }
        for factor in product.args:
            power = factor.is_Pow and symbols_in(factor.exp) & variables
            if not (isinstance(factor, Exp) or power) or 1 not in uses.values():
                continue
            exponent = factor.exp * log(factor.base) if power else factor.args[0]
            parents = [node for node in nodes(exponent) if symbols_in(node) & set(columns) and node.args]
            simple = all(
                n.is_Add or n.is_Mul or isinstance(n, Log) or (n.is_Pow and n.exp == -1) for n in parents
            )
            mentions = [argument for node in parents for argument in node.args if argument in columns]
            if simple and len(mentions) == 1 and symbols_in(exponent) & variables:
                name = next(name for name, count in uses.items() if count == 1)
                yield Growth(product, name, factor, exponent, mentions[0], float(bool(power)))
                break
