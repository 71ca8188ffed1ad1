"""Whether statistics are sufficient: shown by recovering the factorisation's own from them, or refuted."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..errors import ModelError, quoted
from ..models.model import Model
from ..models.text import ModelLike, as_model
from ..nuisance.model import Marginalized, is_joint
from ..symbolic.elementary import exp, log, sqrt
from ..symbolic.parser import build, parse
from ..symbolic.primitive import Expr, as_expr, nodes, primitive, symbol, symbols_in
from .counterexamples import N, X, is_refuted
from .factorization import Names, data_name, factorize
from .recovery import Recovery

_MOST, _SIZES = 20, (2, 3, 4, 5, 10, 101)


def _reduction(name: str) -> Any:
    function = getattr(np, name)
    return primitive(name, numeric=lambda values, x: function(values + 0 * x, axis=-1, keepdims=True))


_SUM, _MIN, _MAX = map(_reduction, ("sum", "min", "max"))


def _mean(u: Expr) -> Expr:
    return _SUM(u, X) / N


_FUNCTIONS = {
    "sum": lambda u: _SUM(u, X),
    "min": lambda u: _MIN(u, X),
    "max": lambda u: _MAX(u, X),
    "mean": _mean,
    "prod": lambda u: exp(_SUM(log(u), X)),
    "var": lambda u: _mean((u - _mean(u)) ** 2),
    "sd": lambda u: sqrt(_mean((u - _mean(u)) ** 2)),
}


def is_sufficient(model: ModelLike, statistics: str | Iterable[str]) -> bool | None:
    """True if the statistics are shown to be jointly sufficient, False if that is refuted, else None.

    Parameters
    ----------
    statistics : list of str
        Expressions in ``sum``, ``mean``, ``var``, ``sd``, ``prod``, ``min`` and ``max`` of expressions in
        ``x`` and the covariates. ``n`` is the sample's size.

    Examples
    --------
    >>> import thetahat as th
    >>> th.is_sufficient("normal", ["mean(x)", "sum((x - mean(x))**2)"])
    True
    >>> th.is_sufficient("normal", ["sum(x)"])
    False
    """
    model = as_model(model)
    texts = (
        [statistics]
        if isinstance(statistics, str) or not isinstance(statistics, Iterable)
        else list(statistics)
    )
    if len(texts) > _MOST or not all(isinstance(text, str) for text in texts):
        raise ModelError(f'Give up to {_MOST} statistics as text, as in ["sum(x)", "max(x)"].')
    expressions, factors = [_read(model, text) for text in texts], factorize(model)
    joint = is_joint(model)
    names = Names(model.with_nuisances() if isinstance(model, Marginalized) and joint else model)
    expressions = [expression for expression in expressions if X in symbols_in(expression)]
    if factors.reduces and all(
        Recovery(names, expressions, n).yields(factors.symbols.values()) for n in _SIZES
    ):
        return True
    # Under a shared nuisance the likelihood is no sum over the values, which the search needs.
    return None if joint or not is_refuted(model, expressions) else False


def _read(model: Model, text: str) -> Expr:
    known = {data_name(model, "x"): X, data_name(model, "n"): N} | {
        name: model.structure.symbols[name] for name in model.covariates
    }
    tree = parse(text)
    if free := [name for name in tree.labels("name") if name in model.parameters and name not in known]:
        raise ModelError(
            f"A statistic is a function of the data alone, but {quoted(text)} has the parameter {free[0]}."
        )
    expression = as_expr(build(tree, known, {name: (1, rule) for name, rule in _FUNCTIONS.items()}))
    reduced = {node: symbol("reduced") for node in nodes(expression) if isinstance(node, _SUM | _MIN | _MAX)}
    if symbols_in(expression.xreplace(reduced)) & set(known.values()) - {N}:
        raise ModelError(
            f"{quoted(text)} is not one number for the sample. Put x inside sum(), min() or max()."
        )
    return expression
