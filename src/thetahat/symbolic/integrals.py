"""Integrals, quantiles and modes of a density that has no formulas for them.

Their derivatives are exact: that of an integral is the integral of a derivative, and that of a quantile
follows from the implicit function theorem.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

from ..numerics.lanes import Lane
from .derivatives import Differentiator
from .elementary import Exp, if_negative
from .primitive import Expr, primitive, substitute
from .source import compile_values


class Calculus:
    """Numerical calculus under one density, a function of ``x`` and of the symbols in ``arguments``.

    The expressions that it makes take actual arguments in the same order. ``log_size`` is the logarithm
    of the density's absolute value, which shows where its mass is.
    """

    def __init__(
        self, x: Expr, arguments: Sequence[Expr], density: Expr, log_size: Expr, *, discrete: bool
    ) -> None:
        self._x, self._arguments, self._discrete = x, list(arguments), discrete
        self._density, self._log_size = density, log_size
        self._integral = cache(self._make_integral)
        # The quadrature keeps its mesh for as long as it is given the same guide.
        self._compiled = cache(self._compile)

    def _compile(self, expression: Expr, extra: tuple[Expr, ...]) -> Callable[..., Lane]:
        make = cache(lambda: compile_values([expression], [self._x, *self._arguments, *extra], [self._x]))
        return lambda *values: make()(*values)[0]

    def _at(self, expression: Expr, x: Expr, values: Sequence[Expr], extra: Sequence[Expr] = ()) -> Expr:
        return substitute(
            expression, dict(zip([self._x, *self._arguments, *extra], [x, *values], strict=True))
        )

    def integral(
        self,
        integrand: Expr,
        support: tuple[Expr, Expr],
        limits: tuple[Expr, Expr],
        values: Sequence[Expr],
        extra: dict[Expr, Expr] | None = None,
    ) -> Expr:
        """The integral or sum within limits that lie in the support; ``extra`` adds symbols and values."""
        extra = extra or {}
        return self._integral(integrand, tuple(extra))(*support, *limits, *values, *extra.values())

    def _make_integral(self, integrand: Expr, extra: tuple[Expr, ...]) -> Any:
        function, guide = self._compiled(integrand, extra), self._compiled(self._log_size, extra)
        symbols = [*self._arguments, *extra]

        def numeric(lower: Lane, upper: Lane, low: Lane, high: Lane, *values: Lane) -> Lane:
            from ..numerics.quadrature import integrate

            return integrate(function, guide, (lower, upper), (low, high), values, discrete=self._discrete)

        def partial(i: int, *actual: Expr) -> Expr:
            if i >= 4:
                slope = Differentiator()(integrand, symbols[i - 4])
                return 0 if slope == 0 else self._integral(slope, extra)(*actual)
            if i < 2 or self._discrete:
                return 0
            return (-1) ** (i + 1) * self._at(integrand, actual[i], actual[4:], extra)

        return primitive("integral", numeric=numeric, partial=partial)

    def quantile(self, support: tuple[Expr, Expr], logs: tuple[Expr, Expr], values: Sequence[Expr]) -> Expr:
        """Where the normalised cdf is p, given log(p) and log(1 - p)."""
        return self._quantile(*support, *logs, *values)

    @cached_property
    def _quantile(self) -> Any:
        density, guide = self._compiled(self._density, ()), self._compiled(self._log_size, ())

        def numeric(lower: Lane, upper: Lane, log_below: Lane, log_above: Lane, *values: Lane) -> Lane:
            from ..numerics.quadrature import quantile

            support = lower, upper
            return quantile(density, guide, support, log_below, log_above, values, discrete=self._discrete)

        def partial(i: int, *actual: Expr) -> Expr:
            # The quantile q keeps (1 - p) (mass below q) - p (mass above q) at zero.
            lower, upper, log_below, log_above, *values = actual
            point, p, rest = node(*actual), Exp(log_below), Exp(log_above)
            if i < 2:
                change = -(p if i else rest) * self._at(self._density, actual[i], values)
            elif i < 4:
                total = self.integral(self._density, (lower, upper), (lower, upper), values)
                change = 0 if i == 3 else -p * total
            else:
                slope = Differentiator()(self._density, self._arguments[i - 4])
                below, above = (
                    self.integral(slope, (lower, upper), limits, values)
                    for limits in ((lower, point), (point, upper))
                )
                change = rest * below - p * above
            return -change / self._at(self._density, point, values)

        node = primitive("quantile", numeric=numeric, partial=partial)
        return node

    def mode(self, support: tuple[Expr, Expr], values: Sequence[Expr]) -> Expr:
        return self._mode(*support, *values)

    @cached_property
    def _mode(self) -> Any:
        guide = self._compiled(self._log_size, ())

        def numeric(lower: Lane, upper: Lane, *values: Lane) -> Lane:
            from ..numerics.quadrature import mode

            return mode(guide, (lower, upper), values, discrete=self._discrete)

        def partial(i: int, *actual: Expr) -> Expr:
            lower, upper, *values = actual
            point, differentiate = node(*actual), Differentiator()
            if i < 2:
                return if_negative(lower - point if i == 0 else point - upper, 0, 1)
            slope = differentiate(self._log_size, self._x)
            moved = -differentiate(slope, self._arguments[i - 2]) / differentiate(slope, self._x)
            return if_negative(
                lower - point, if_negative(point - upper, self._at(moved, point, values), 0), 0
            )

        node = primitive("mode", numeric=numeric, partial=partial)
        return node
