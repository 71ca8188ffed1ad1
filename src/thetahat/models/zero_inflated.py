"""A model with extra zeros."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from ..errors import ModelError
from ..numerics.lanes import Lane
from ..numerics.sketch import Sketch
from ..symbolic.elementary import INFINITY, absolute, complement, if_negative, log, log1mexp
from ..symbolic.primitive import Expr, as_expr
from .composite import Composite
from .law import Start
from .model import Model
from .slots import Arguments
from .specification import Bounds

_ZERO = as_expr(0)


class _Zero:
    """The functions of a value that is always 0."""

    support, jumps, breaks = (_ZERO, _ZERO), (), ()

    def logpdf_within(self, x: Expr) -> Expr:
        return if_negative(-absolute(x), -INFINITY, 0)

    def logcdf(self, x: Expr) -> Expr:
        return if_negative(x, -INFINITY, 0)

    def logsf(self, x: Expr) -> Expr:
        return if_negative(x, 0, -INFINITY)

    def mean(self) -> Expr:
        return _ZERO

    def central_moment(self, order: int) -> Expr:
        return _ZERO


class ZeroInflated(Composite):
    """A value is 0 with the probability ``p_zero``, and otherwise comes from a model.

    If that model is continuous, ``pdf(0)`` is the probability ``p_zero``.

    Parameters
    ----------
    model : Model or str
        Its parameters keep their names.
    p_zero : number or str, optional
        Fixes that probability, or gives its expression.

    Examples
    --------
    >>> import thetahat as th
    >>> fit = th.fit(th.ZeroInflated("exponential"), [0, 0, 0, 1.5, 2.5])
    >>> {name: round(value, 9) for name, value in fit.params.items()}
    {'rate': 0.5, 'p_zero': 0.6}
    """

    def __init__(
        self,
        model: Model | type[Model] | str | None = None,
        *others: object,
        covariates: str | Iterable[str] | None = None,
        bounds: Bounds | None = None,
        **arguments: float | str,
    ) -> None:
        from .text import as_model

        if model is None or others:
            raise ModelError("ZeroInflated takes a model, as in ZeroInflated(Gamma(), p_zero=0.2).")
        inner = as_model(model)
        self.__dict__.update(atom=not inner.discrete, searches=inner.searches, advice=inner.advice)
        self._assemble([inner], [""], ["p_zero"], arguments, covariates, bounds)

    def _parts_as_given(self) -> dict[str, Any]:
        return {"model": self.parts[0]}

    @property
    def inner(self) -> Model:
        """The model of the other values, with whatever is fixed here."""
        return self._settled(0)

    @property
    def closed(self) -> tuple[bool, ...]:
        return True, self.parts[0].closed[1]

    def _functions(self, p: Arguments) -> list[Any]:
        return [*super()._functions(p), _Zero()]

    def _weights(self, p: Arguments) -> list[Expr]:
        return [complement(p.p_zero), p.p_zero]

    def _shares(self, p: Arguments) -> list[Lane]:
        return [1 - p.p_zero]

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        inner, (rest, zero) = self._functions(p)[0], self._weights(p)
        at_zero = super().log_density(_ZERO, p) if self.discrete else log(zero)
        return if_negative(-absolute(x), log(rest) + inner.logpdf_within(x), at_zero)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr | None:
        if self.discrete:
            return None
        inner, rest = self._functions(p)[0], log(self._weights(p)[0])
        below, above = log_below - rest, log_above - rest
        positive = if_negative(above - inner.logsf(_ZERO), inner.inverse(log1mexp(above), above), 0)
        return if_negative(below - inner.logcdf(_ZERO), inner.inverse(below, log1mexp(below)), positive)

    def peak(self, p: Arguments) -> Expr:
        if self.atom:
            return 0
        mode = self._functions(p)[0].mode()
        return if_negative(self.log_density(_ZERO, p) - self.log_density(mode, p), mode, 0)

    def _others(self, x: Sketch) -> Lane:
        """The weights of the values that the inner model starts from."""
        return np.where(x.values == 0, 0.1 * self.discrete, 1.0) * (1.0 if x.weights is None else x.weights)

    def start(self, x: Sketch, p: Arguments) -> Start:
        share = (x.average(x.values == 0) * x.total + 0.1) / (x.total + 0.2)
        return self._part_start(0, x, self._others(x), p) | {"p_zero": share * (1 - 0.3 * self.discrete)}

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        if self.parts[0].structure.form or self.parts[0].structure.threshold:
            return []
        return self.parts[0].other_starts(x.among(self._others(x)), p)

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        return self.parts[0].multimodal(self._free_in(0, free), regression) or (regression and self.discrete)
