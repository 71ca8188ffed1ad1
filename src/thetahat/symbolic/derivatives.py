"""Gradients and Hessians of expressions."""

from collections.abc import Mapping, Sequence

import sympy

from .elementary import IfNegative, if_negative, log
from .primitive import Expr, as_expr, symbols_in

_ZERO = sympy.S.Zero


class Differentiator:
    """The chain rule over SymPy's nodes, applied once to each distinct subexpression.

    ``sympy.diff`` walks an expression as a tree, so its work grows exponentially with nesting.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[Expr, Expr], Expr] = {}

    def __call__(self, expression: Expr, variable: Expr) -> Expr:
        if not expression.args:
            return sympy.S.One if expression == variable else _ZERO
        key = expression, variable
        if key not in self._known:
            self._known[key] = self._apply(expression, variable)
        return self._known[key]

    def _apply(self, node: Expr, variable: Expr) -> Expr:
        arguments = node.args
        slopes = [self(argument, variable) for argument in arguments]
        if isinstance(node, IfNegative):
            return if_negative(arguments[0], slopes[1], slopes[2])
        if node.is_Add:
            return sympy.Add(*slopes)
        terms = []
        for i, slope in enumerate(slopes):
            if slope is _ZERO:
                continue
            if node.is_Mul:
                terms.append(sympy.Mul(*arguments[:i], slope, *arguments[i + 1 :]))
            elif not node.is_Pow:
                terms.append(node.fdiff(i + 1) * slope)
            elif i == 0:
                terms.append(node.exp * node.base ** (node.exp - 1) * slope)
            else:
                # Where the base is zero the power stays zero, though its logarithm is infinite.
                terms.append(if_negative(-node.base, node * log(node.base), 0) * slope)
        return sympy.Add(*terms)


def jet(
    expression: Expr,
    variables: Sequence[Expr],
    inner: Mapping[Expr, Expr] | None = None,
    *,
    scoring: bool = False,
) -> list[Expr]:
    """The value, the gradient, and the Hessian's lower triangle by rows.

    ``inner`` defines symbols of the expression, such as linear predictors, in terms of the variables.
    Derivatives in those symbols are taken once, and shared by all the variables inside them. The symbols
    remain in the result. With ``scoring``, the Hessian is Gauss and Newton's: it takes those symbols to be
    linear, and unrelated to each other.
    """
    expression, differentiate = as_expr(expression), Differentiator()
    present = symbols_in(expression)
    links = {v: v for v in variables if v in present} | {
        s: e for s, e in (inner or {}).items() if s in present
    }
    first = {s: differentiate(expression, s) for s in links}
    order = {s: i for i, s in enumerate(links)}
    paths = [{s: d for s, e in links.items() if (d := differentiate(e, v)) is not _ZERO} for v in variables]

    def second(a: Expr, b: Expr) -> Expr:
        return differentiate(first[a], b) if order[a] <= order[b] else differentiate(first[b], a)

    result = [expression, *(sympy.Add(*(first[s] * d for s, d in path.items())) for path in paths)]
    for i, path in enumerate(paths):
        for variable, other in zip(variables[: i + 1], paths, strict=False):
            pairs = [(a, b) for a in path for b in other if a == b or not scoring]
            terms = [second(a, b) * path[a] * other[b] for a, b in pairs]
            terms += [first[s] * differentiate(d, variable) for s, d in path.items() if not scoring]
            result.append(sympy.Add(*terms))
    return result
