"""The Fisher-Neyman factorisation of a sample's density, in formulas."""

import html
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy
from sympy import exp, log

from ..errors import ModelError
from ..models.functions import Functions
from ..models.model import Model
from ..models.text import ModelLike, as_model
from ..nuisance.model import is_joint
from ..symbolic.elementary import Hold
from ..symbolic.factorize import Factoriser, Terms
from ..symbolic.primitive import Expr, substitute, symbol
from .textbook import exact, readable, textbook

SUM, MIN, MAX = (sympy.Function(name, real=True) for name in ("sum", "min", "max"))
_INDICATOR, _AVERAGE = sympy.Function("indicator"), sympy.Function("prior_mean")


@dataclass(frozen=True)
class Factorization:
    """The density of a sample as g(T, parameters) times the product of h(x) over its values.

    Attributes
    ----------
    statistics : list of str
        The sufficient statistics T. Empty if no reduction is found.
    g, h : SymPy expressions, or None
        ``g`` is in the symbols ``T1``, ``T2``, ..., ``n`` and the parameters.
    """

    model: Model
    statistics: list[str]
    g: Any = None
    h: Any = None
    symbols: dict[Any, Any] = field(default_factory=dict)
    """Each symbol of a statistic, and its formula."""

    @property
    def reduces(self) -> bool:
        return self.g is not None

    def _heading(self) -> str:
        if self.reduces:
            return f"{self.model}: the density of n values is g times the product of h(x), where"
        return (
            f"{self.model}: no reduction is found. Its density does not separate into sums over the values."
        )

    def _equations(self) -> list[tuple[Any, Any]]:
        return [
            *self.symbols.items(),
            (sympy.Symbol("g"), self.g),
            (sympy.Symbol("h"), self.h),
        ] * self.reduces

    def __repr__(self) -> str:
        return "\n".join([self._heading(), *(f"  {left} = {right}" for left, right in self._equations())])

    def _repr_html_(self) -> str:
        def latex(expression: Expr) -> str:
            odd = {
                s: _as_text(s.name)
                for s in expression.free_symbols
                if not re.fullmatch(r"[A-Za-z]+\d*", s.name)
            }
            return html.escape(sympy.latex(expression, symbol_names=odd))

        lines = "".join(f"<p>$${latex(left)} = {latex(right)}$$</p>" for left, right in self._equations())
        return (
            f'<div><p class="tex2jax_ignore mathjax_ignore">{html.escape(self._heading())}</p>{lines}</div>'
        )


def _as_text(name: str) -> str:
    return r"\text{" + re.sub(r"[^\w .-]|_", " ", name) + "}"


class _Separator(Factoriser):
    """The engine's factoriser, with nothing expanded about a pivot, and with the laws of powers."""

    def pivot(self, data: Expr, parameter: Expr) -> Expr:
        return sympy.S.Zero

    def _terms(self, node: Expr) -> Terms:
        if node.has(*self._rows) and node.has(*self._variables):
            if isinstance(node, log) and (split := self._apart(node.args[0])) is not None:
                return self._terms(log(split[0]) + log(split[1]))
            if (
                node.is_Pow
                and not node.exp.has(*self._rows, *self._variables)
                and (split := self._apart(node.base))
            ):
                return {split[0] ** node.exp: split[1] ** node.exp}
            if node.is_Pow and node.exp == 2 and isinstance(node.base, sympy.sin):
                return self._terms((1 - sympy.cos(sympy.expand(2 * node.base.args[0]))) / 2)
            if isinstance(node, sympy.sin | sympy.cos) and node.args[0].is_Add and len(node.args[0].args) < 4:
                a, b = node.args[0].as_independent(*self._rows, as_Add=True)
                if a != 0 and not b.has(*self._variables):
                    first, second = (
                        (sympy.cos(b), -sympy.sin(b))
                        if isinstance(node, sympy.cos)
                        else (sympy.sin(b), sympy.cos(b))
                    )
                    return {first: sympy.cos(a), second: sympy.sin(a)}
            if isinstance(node, exp):
                terms = super()._terms(node.args[0])
                shared = terms.pop(sympy.S.One, sympy.S.Zero)
                if not any(coefficient.has(*self._variables) for coefficient in terms.values()):
                    return {exp(sympy.Add(*(_opened(d) * c for d, c in terms.items()))): exp(shared)}
        return super()._terms(node)

    def _apart(self, product: Expr) -> tuple[Expr, Expr] | None:
        """As a factor of the data and one of the parameters."""
        shared, data = product.as_independent(*self._rows, as_Add=False)
        return None if data.has(*self._variables) else (data, shared)


def _opened(expression: Expr) -> Expr:
    return expression.replace(Hold, lambda inside: inside)


class Names:
    """A model's names as a reader sees them, each with the sign that its range gives it."""

    def __init__(self, model: Model) -> None:
        structure, self._taken = model.structure, set(model.structure.symbols)
        self.of = {structure.symbols[name]: exact(float(value)) for name, value in model.fixed.items()}
        for name in (*model.parameters, *model.covariates, *structure.law.latent):
            positive = model.range_of(name)[0] >= 0
            self.of[structure.symbols[name]] = sympy.Symbol(name, real=True, positive=positive or None)
        self.parameters = [self.of[structure.symbols[name]] for name in model.parameters]
        self.covariates = [self.of[structure.symbols[name]] for name in model.covariates]
        self.support = [textbook(end, self.of) for end in Functions(structure, structure.standard()).support]
        self.x, self.n = (
            self.fresh("x", positive=self.support[0].is_nonnegative or None),
            self.fresh("n", positive=True),
        )
        self.of[symbol("x")], self.discrete = self.x, model.discrete

    def fresh(self, name: str, **assumptions: Any) -> Expr:
        while name in self._taken:
            name += "_"
        return sympy.Symbol(name, real=True, **assumptions)


def factorize(model: ModelLike) -> Factorization:
    """The sufficient statistics of independent values, and the two factors of their density.

    Examples
    --------
    >>> import thetahat as th
    >>> th.factorize("poisson")
    Poisson(): the density of n values is g times the product of h(x), where
      T1 = sum(x)
      g = rate**T1*exp(-n*rate)
      h = 1/gamma(x + 1)
    >>> th.factorize("gamma").statistics
    ['sum(x)', 'sum(log(x))']
    """
    model = as_model(model)
    if not model.parameters or any(map(np.ndim, model.fixed.values())):
        raise ModelError(
            f"A factorisation needs a free parameter, and one number for each that is fixed: {model}."
        )
    if is_joint(model):
        inner = factorize(model.with_nuisances())
        return Factorization(model, inner.statistics, inner.g and _AVERAGE(inner.g), inner.h, inner.symbols)
    structure, names = model.structure, Names(model)
    density = textbook(Functions(structure, structure.standard()).log_density_inside(symbol("x")), names.of)
    moving = [end.has(*names.parameters) and not model.circular for end in names.support]
    found = _collected(density, names)
    if found is None or any(
        m and end.has(*names.covariates) for m, end in zip(moving, names.support, strict=True)
    ):
        return Factorization(model, [])
    coefficients, log_h, rest = found
    coefficients = _independent(coefficients)
    formulas = [SUM(data) for data in coefficients] + [
        f(names.x) for f, m in zip((MIN, MAX), moving, strict=True) if m
    ]
    symbols = {names.fresh(f"T{i + 1}"): formula for i, formula in enumerate(formulas)}
    g = _exponential(sum((c * t for c, t in zip(coefficients.values(), symbols, strict=False)), rest))
    for t, formula in symbols.items():
        if formula.func in (MIN, MAX):
            g *= _INDICATOR(
                sympy.Le(
                    *((names.support[0], t) if formula.func == MIN else (t, names.support[1])), evaluate=False
                )
            )
    texts = {s: sympy.Symbol(f"`{s.name}`") for s in names.covariates if not s.name.isidentifier()}
    texts[names.x] = sympy.Symbol(data_name(model, "x"))
    symbols = {t: readable(formula) for t, formula in symbols.items()}
    statistics = [
        str(f.xreplace(texts)).replace("Abs(", "abs(").replace("loggamma(", "lgamma(")
        for f in symbols.values()
    ]
    return Factorization(model, statistics, readable(g), readable(_exponential(log_h)), symbols)


def data_name(model: Model, name: str) -> str:
    """What a statistic calls x or n. It gains an underscore if a covariate has that name."""
    return data_name(model, name + "_") if name in model.covariates else name


def _collected(density: Expr, names: Names) -> tuple[dict[Expr, Expr], Expr, Expr] | None:
    """The coefficient of each function of the data; log h; and the sum of what is free of x."""
    separated = _Separator([names.x], names.parameters, {})(expanded(density, names.x))
    if separated is None:
        return None
    coefficients: dict[Expr, Expr] = {}
    log_h = rest = sympy.S.Zero
    for term in sympy.Add.make_args(expanded(_opened(separated), names.x)):
        coefficient, data = term.as_independent(names.x, *names.covariates, as_Add=False)
        if not term.has(*names.parameters):
            log_h += term
        elif not data.has(names.x):
            rest += coefficient * (names.n if data == 1 else SUM(data))
        elif data.has(*names.parameters):
            return None
        else:
            coefficients[data] = coefficients.get(data, 0) + coefficient
    for data in sorted(coefficients, key=_plainest):
        constant, varied = _tidy(coefficients.pop(data)).as_independent(*names.parameters, as_Add=True)
        log_h += constant * data
        coefficients |= {data: varied} if varied != 0 else {}
    return coefficients, log_h, rest


def _tidy(total: Expr) -> Expr:
    """With the fractions that the stable formulas leave behind cancelled."""
    fractions = [
        t for t in sympy.Add.make_args(total) if t.is_rational_function() and t.as_numer_denom()[1].is_Add
    ]
    return (
        total - sympy.Add(*fractions) + sympy.cancel(sympy.Add(*fractions))
        if 1 < len(fractions) < 9
        else total
    )


def _plainest(data: Expr) -> Any:
    return len(data.free_symbols), sympy.count_ops(data), sympy.default_sort_key(data)


def expanded(expression: Expr, x: Expr) -> Expr:
    """Multiplied out, with the logarithms of products split. The insides of functions are left alone."""

    def of_a_product(product: Expr) -> Expr:
        content, rest = product.as_content_primitive()
        shared, data = sympy.factor_terms(rest).as_independent(x, as_Add=False)
        if shared.could_extract_minus_sign():
            return log(product)
        return sympy.expand_log(log(content) + log(shared), force=True) + sympy.expand_log(log(data))

    def split(inside: Expr) -> Expr:
        calls = {call: sympy.Dummy(positive=True) for call in inside.atoms(exp)}
        back = {stand_in: call for call, stand_in in calls.items()}
        above, below = (part.xreplace(back) for part in inside.xreplace(calls).as_numer_denom())
        return of_a_product(above) - of_a_product(below)

    expression = expression.replace(log, split)
    closed = {call: sympy.Dummy() for call in expression.atoms(sympy.Function)}
    closed |= {
        p: sympy.Dummy()
        for p in expression.atoms(sympy.Pow)
        if p.base.is_Add and not (p.exp.is_Integer and 0 < p.exp <= 4)
    }
    return substitute(
        sympy.expand(expression.xreplace(closed), power_exp=False), {v: k for k, v in closed.items()}
    )


def _independent(coefficients: dict[Expr, Expr]) -> dict[Expr, Expr]:
    """Merge the statistics whose coefficients are linearly dependent."""
    order = list(coefficients)[::-1]
    columns: list[dict[Expr, Expr]] = [{} for _ in order]
    for column, data in zip(columns, order, strict=True):
        for term in sympy.Add.make_args(coefficients[data]):
            number, function = term.as_coeff_Mul()
            column[function] = column.get(function, 0) + number
    functions = dict.fromkeys(function for column in columns for function in column)
    table, kept = sympy.Matrix([[column.get(f, 0) for column in columns] for f in functions]).rref()
    merged = [
        (sympy.Add(*(w * data for w, data in zip(table.row(i), order, strict=True))), k)
        for i, k in enumerate(kept)
    ]
    return {data: coefficients[order[k]] for data, k in merged[::-1]}


def _exponential(exponent: Expr) -> Expr:
    """With each multiple of a logarithm as a power."""
    powers: dict[Expr, Expr] = {}
    rest = sympy.S.Zero
    for term in sympy.Add.make_args(sympy.expand_mul(exponent, deep=False) if exponent.is_Mul else exponent):
        for part in sympy.Add.make_args(sympy.expand_mul(term, deep=False)):
            logs = [f for f in sympy.Mul.make_args(part) if isinstance(f, log | sympy.loggamma)]
            if len(logs) != 1:
                rest += part
                continue
            base = logs[0].args[0] if isinstance(logs[0], log) else sympy.gamma(logs[0].args[0])
            powers[base] = powers.get(base, 0) + part / logs[0]
    return sympy.Mul(*(base**power for base, power in powers.items()), exp(sympy.together(rest)))
