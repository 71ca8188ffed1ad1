"""Quantiles that have no formula, as roots of the smaller tail."""

from ..symbolic.elementary import INFINITY, expit, if_negative
from ..symbolic.implicit import known_root, root
from ..symbolic.opaque import known_logit_beta_quantile, log_beta_lower, normal_quantile
from ..symbolic.primitive import Expr
from ..symbolic.tails import log_prentice_lower, rough_prentice_quantile
from .law import Law
from .slots import Arguments


def searched_quantile(
    law: Law,
    log_below: Expr,
    log_above: Expr,
    p: Arguments,
    guess: Expr,
    ends: tuple[Expr, Expr] | None = None,
) -> Expr:
    def excess(x: Expr) -> Expr:
        below, above = law.log_below(x, p) - log_below, log_above - law.log_above(x, p)
        return if_negative(log_below - log_above, below, above)

    return root(excess, *(ends or law.support(p)), guess)


def logit_beta_quantile(a: Expr, b: Expr, log_below: Expr, log_above: Expr) -> Expr:
    """As a root, its derivatives need differences of the tail alone, which is cheaper than its inverse."""
    side = if_negative(log_below - log_above, 1, -1)
    target, first, second = (
        if_negative(log_below - log_above, *p) for p in ((log_below, log_above), (a, b), (b, a))
    )
    found = side * known_logit_beta_quantile(a, b, log_below, log_above)
    return side * known_root(lambda t: log_beta_lower(first, second, expit(t), expit(-t)) - target, found)


def prentice_quantile(q: Expr, log_below: Expr, log_above: Expr) -> Expr:
    """The upper tail is the lower one of the mirror image."""
    side = if_negative(log_below - log_above, 1, -1)
    target = if_negative(log_below - log_above, log_below, log_above)
    guess = side * rough_prentice_quantile(q, normal_quantile(log_below, log_above))
    return side * root(lambda w: log_prentice_lower(side * q, w) - target, -INFINITY, INFINITY, guess)
