"""Functions that only a library can compute. Those with no formula for a derivative are differenced."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ..numerics import special
from ..numerics.differences import difference
from ..numerics.lanes import Lane
from .derivatives import Differentiator
from .elementary import (
    PI,
    Exp,
    Scaled,
    hold,
    if_negative,
    log,
    log1p,
    sqrt,
    times,
    unless_zero,
)
from .primitive import Expr, Rule, primitive, substitute, symbol
from .stable import (
    LOG_ROOT_TWO_PI,
    count_deviance,
    factorial_rest,
    log_beta_rest,
    ratio_deviance,
    shape_log,
    stirling_rest,
)


def from_library(module: str, name: str, *fixed: object) -> Rule:
    """A function whose module is imported at its first call."""
    load = cache(lambda: getattr(import_module(module, __package__), name))
    return lambda *arguments: load()(*arguments, *fixed)


def _scipy(name: str) -> Rule:
    return from_library("scipy.special", name)


def _incomplete(name: str, *fixed: object) -> Rule:
    return from_library("..numerics.incomplete", name, *fixed)


def opaque(
    name: str,
    numeric: Rule,
    steps: Mapping[int, Rule],
    partials: Mapping[int, Rule] = {},
    *,
    signed: bool = False,
) -> Any:
    """A primitive that is differenced in the arguments that ``steps`` lists.

    ``steps`` gives, from all the arguments, a change in that one over which the function is smooth.
    ``partials`` holds the formulas for other arguments; the rest are never differentiated.
    Unless they are ``signed``, the differenced arguments cannot be negative.
    """

    @cache
    def derivative(orders: tuple[int, ...]) -> Any:
        def compute(*arguments: Lane) -> Lane:
            sizes = [2e-3 * steps[i](*arguments) if order else 0.0 for i, order in enumerate(orders)]
            return difference(numeric, arguments, orders, sizes, signed)

        def partial(i: int, *arguments: Expr) -> Expr:
            if i in steps:
                return derivative(tuple(o + (j == i) for j, o in enumerate(orders)))(*arguments)
            if i not in partials:
                return 0
            return _differentiated(partials[i], orders, arguments)

        suffix = "".join(map(str, orders)) if any(orders) else ""
        return primitive(name + suffix, numeric=compute if any(orders) else numeric, partial=partial)

    return derivative((0,) * (max(steps) + 1))


def _differentiated(rule: Rule, orders: tuple[int, ...], arguments: tuple[Expr, ...]) -> Expr:
    """Mixed derivatives commute, so a formula's own derivatives serve for those of a differenced function."""
    stand_ins = [symbol(f"argument {i}") for i in range(len(arguments))]
    result, differentiate = rule(*stand_ins), Differentiator()
    for variable, order in zip(stand_ins, orders, strict=False):
        for _ in range(order):
            result = differentiate(result, variable)
    return substitute(result, dict(zip(stand_ins, arguments, strict=True)))


trigamma = primitive("trigamma", numeric=special.trigamma)
digamma = primitive("digamma", numeric=_scipy("psi"), partial=lambda _, a: trigamma(a))
lgamma = primitive("lgamma", numeric=_scipy("gammaln"), partial=lambda _, a: digamma(a))
gamma_sign = primitive("gamma_sign", numeric=_scipy("gammasgn"))
erf = primitive("erf", numeric=_scipy("erf"), partial=lambda _, u: 2 / sqrt(PI) * Exp(-(u**2)))
erfc = primitive("erfc", numeric=_scipy("erfc"), partial=lambda _, u: -2 / sqrt(PI) * Exp(-(u**2)))

_erfcx = _scipy("erfcx")
mills: Any = primitive(
    "inverse_mills",
    numeric=lambda z: np.sqrt(2 / np.pi) / _erfcx(z * -np.sqrt(0.5)),
    partial=lambda _, z: -mills(z) * hold(z + mills(z)),
)
log_normal_cdf = primitive("log_normal_cdf", numeric=_scipy("log_ndtr"), partial=lambda _, z: mills(z))

_ndtri_exp: Any = primitive(
    "ndtri_exp", numeric=_scipy("ndtri_exp"), partial=lambda _, q: 1 / mills(_ndtri_exp(q))
)


def normal_quantile(log_below: Expr, log_above: Expr) -> Expr:
    return if_negative(log_below - log_above, _ndtri_exp(log_below), -_ndtri_exp(log_above))


def log_rising(a: Expr, t: Expr) -> Expr:
    """lgamma(a + t) - lgamma(a), which keeps its digits for a large a."""
    end = hold(a + t)
    return (end - 0.5) * log1p(t / a) + t * (log(a) - 1) + stirling_rest(1 / end) - stirling_rest(1 / a)


def log_gamma_density(shape: Expr, x: Expr, mean: Expr) -> Expr:
    """Written in the deviance from the mean, as the usual form cancels for a large shape."""
    at_zero = times(shape - 1, log(x)) + shape * (1 - log(mean))
    kernel = unless_zero(x, -shape * ratio_deviance(x, mean) - log(x), at_zero)
    return kernel + log(shape) / 2 - LOG_ROOT_TWO_PI - stirling_rest(1 / shape)


def log_beta_density(a: Expr, b: Expr, x: Expr, y: Expr) -> Expr:
    """The density at x, with y = 1 - x; like the gamma's, in deviances from the mean."""
    inside, at_an_end = 0, 0
    for shape, other, value in (a, b, x), (b, a, y):
        inside -= shape * ratio_deviance(value, 1 / hold(1 + other / shape)) + log(value)
        at_an_end += times(shape - 1, log(value)) + shape * log1p(other / shape)
    return unless_zero(x * y, inside, at_an_end) - log_beta_rest(a, b)


def log_student_density(k: Expr, z: Expr) -> Expr:
    """Student's t with 1/k degrees of freedom, smooth through the normal at k = 0."""
    constant = (shape_log(1, k) - 1) / 2 + stirling_rest(2 * k / (1 + k)) - stirling_rest(2 * k)
    return constant - LOG_ROOT_TWO_PI - hold(1 + k) / 2 * shape_log(z**2, k)


def log_negative_binomial_mass(k: Expr, mean: Expr, x: Expr) -> Expr:
    """For a size of 1/k: Stirling's formula for each gamma function, in terms that are smooth at k = 0."""
    spread, reach = hold(1 + k * mean), hold(1 + k * x)
    rests = stirling_rest(k / reach) - stirling_rest(k) - factorial_rest(x) - log1p(k * x) / 2
    sizes = shape_log(x, k) - shape_log(mean, k) - Scaled(x - mean, 1 / spread)
    return rests - count_deviance(x, mean * reach / spread) + sizes


def _shape_step(position: int) -> Callable[..., Lane]:
    """A distribution moves by its own spread when a large shape changes by its square root."""
    return lambda *arguments: np.minimum(arguments[position], 3 * np.sqrt(arguments[position]))


def _beta_step(position: int) -> Callable[..., Lane]:
    return lambda a, b, *_: (a, b)[position] * np.minimum(1, 3 * np.sqrt(1 / a + 1 / b))


log_gamma_lower: Any = opaque(
    "log_gamma_lower",
    _incomplete("log_gamma_lower"),
    {0: _shape_step(0)},
    {1: lambda a, x: Exp(log_gamma_density(a, x, a) - log_gamma_lower(a, x))},
)
log_gamma_upper: Any = opaque(
    "log_gamma_upper",
    _incomplete("log_gamma_upper"),
    {0: _shape_step(0)},
    {1: lambda a, x: -Exp(log_gamma_density(a, x, a) - log_gamma_upper(a, x))},
)

log_beta_lower: Any = opaque(
    "log_beta_lower",
    _incomplete("log_beta_lower"),
    {0: _beta_step(0), 1: _beta_step(1)},
    {2: lambda a, b, x, y: Exp(log_beta_density(a, b, x, y) - log_beta_lower(a, b, x, y))},
)
"""Of (a, b, x, y) with y = 1 - x. The derivative in x is the whole derivative, so y adds none."""

log_student_lower: Any = opaque(
    "log_student_lower",
    _incomplete("log_student_lower"),
    {0: lambda k, z: k + 1 / (1 + z * z)},
    {1: lambda k, z: Exp(log_student_density(k, z) - log_student_lower(k, z))},
)


def _count_tail(upper: bool) -> Any:
    def slope(k: Expr, mean: Expr, count: Expr) -> Expr:
        share = Exp(log_negative_binomial_mass(k, mean, count) - node(k, mean, count))
        return (1 if upper else -1) * share * hold(1 + k * count) / hold(1 + k * mean)

    node = opaque(
        f"log_negative_binomial_{'upper' if upper else 'lower'}",
        _incomplete("log_negative_binomial_tail", upper),
        {0: lambda k, mean, count: k + 1 / (1 + mean + count)},
        {1: slope},
    )
    return node


log_negative_binomial_lower, log_negative_binomial_upper = _count_tail(False), _count_tail(True)


def _quantile(name: str, steps: Mapping[int, Rule], log_slope: Rule) -> Any:
    """Of its shapes and (log p, log(1 - p)); log p carries the whole derivative."""

    def partial(*arguments: Expr) -> Expr:
        return Exp(arguments[-2] - log_slope(*arguments[:-2], node(*arguments)))

    node = opaque(name, _incomplete(name), steps, {len(steps): partial})
    return node


# The logarithm of a quantile is smooth in a small shape, where the quantile itself is not.
log_gamma_quantile = _quantile(
    "log_gamma_quantile", {0: lambda a, *_: a}, lambda a, t: log_gamma_density(a, Exp(t), a) + t
)
known_logit_beta_quantile = primitive("beta_logit_quantile", numeric=_incomplete("beta_logit_quantile"))
student_quantile = _quantile(
    "student_quantile",
    {0: lambda k, below, above: (k + 0.5) / (1 - np.minimum(below, above) / 4)},
    log_student_density,
)
