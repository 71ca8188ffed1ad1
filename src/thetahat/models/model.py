"""Models, and the methods of those that have nothing free."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DataError, ModelError, choices, quoted
from ..numerics.lanes import Lane
from ..numerics.table import Table
from ..symbolic.primitive import Expr, symbol
from ..symbolic.source import compile_values
from .functions import OF_A_PROBABILITY, Functions
from .law import Named
from .slots import Arguments
from .specification import Specification

Given = Mapping[str, ArrayLike] | None


class Model(Specification):
    """A family with an argument in each slot: left out (free), a number (fixed) or text (an expression).

    A model with nothing free is a distribution. Its methods take numbers or arrays, and ``given=`` for the
    values of any covariates.

    Parameters
    ----------
    covariates : list of str, optional
        The names in the expressions that are columns of the data. Every other name is a parameter.
    bounds : dict, optional
        ``{name: (lower, upper)}``, with None for no limit.

    Examples
    --------
    >>> import thetahat as th
    >>> th.GEV(loc="a + b*year", covariates=["year"]).parameters
    ('a', 'b', 'scale', 'shape')
    >>> round(th.Gamma(mean=15, sd=5).quantile(0.95), 4)
    24.0577
    """

    def verify(self, values: Mapping[str, Lane]) -> None:
        """Raise if the formulas are not a distribution at these values of all the names."""

    def other_guides(self) -> list["Model"]:
        """The same model with its latent names at other values, which suggest other starts."""
        return []

    def _values(self, given: Given, method: str) -> dict[str, Lane]:
        if self.parameters:
            example = ", ".join(f"{name}=..." for name in self.parameters)
            raise ModelError(
                f"{method}() needs every parameter of {self} fixed. Fit it, or use .at({example})."
            )
        values = dict(self.fixed) | check_given(self, given)
        if missing := [name for name in self.covariates if name not in values]:
            raise ModelError(
                f"{method}() depends on {quoted(missing[0])}. Add given={{{missing[0]!r}: ...}}."
            )
        if self.covariates:
            self._check_arguments(values)
            self.verify(values)
        return values

    def _formula(self, method: str, *x: Expr) -> Expr:
        return getattr(Functions(self.structure, self.structure.standard()), method)(*x)

    _grid: Any = None
    """The labels of the parameters' axes, if they were fitted to an xarray input."""

    def _evaluate(self, method: str, given: Given, *x: ArrayLike) -> Any:
        values, structure = self._values(given, method), self.structure
        if self._grid is not None:
            x = tuple(map(self._grid.aligned, x))
        points = [as_numbers(value, f"The argument of {method}()") for value in x]
        if method in OF_A_PROBABILITY and np.any((points[0] < 0) | (points[0] > 1)):
            raise DataError(f"{method}() takes probabilities, from 0 to 1. For a percentage, divide by 100.")

        def derive() -> Any:
            variables = [symbol("x")][: len(x)]
            expression = self._formula(method, *variables)
            inputs = [*variables, *(structure.symbols[name] for name in values)]
            return compile_values([expression], inputs, variables)

        inputs = [*points, *values.values()]
        try:
            shape = np.broadcast_shapes(*(value.shape for value in inputs))
        except ValueError:
            raise DataError(f"The arrays in {method}() and in the model do not broadcast together.") from None
        with np.errstate(all="ignore"):
            (result,) = structure.keep((method, *values), derive)(*inputs)
        if (
            structure.law.latent
            and x
            and np.any(np.isnan(result) & ~np.isnan(sum(inputs)) & np.isfinite(points[0]))
        ):
            self._unresolved(method)
        if method in ("pdf", "logpdf") and np.isnan(result).any():
            # Only at the very end of the support, where two infinite terms meet.
            result = np.where(np.isnan(result), 0.0 if method == "pdf" else -np.inf, result)
        if method == "hazard" and np.isnan(result).any():
            result = np.where(np.isnan(result) & (self.logsf(*points, given=given) == 0), 0.0, result)
        for value in inputs:
            if np.isnan(value).any():
                result = np.where(np.isnan(value), np.nan, result)
        if not shape:
            return float(result)
        return result if np.shape(result) == shape else np.broadcast_to(result, shape).copy()

    def _unresolved(self, method: str) -> None:
        """Called where a function of a model with latent names has come out as NaN."""

    def pdf(self, x: ArrayLike, *, given: Given = None) -> Any:
        """The density, or the probability of a count."""
        return self._evaluate("pdf", given, x)

    def logpdf(self, x: ArrayLike, *, given: Given = None) -> Any:
        return self._evaluate("logpdf", given, x)

    def cdf(self, x: ArrayLike, *, given: Given = None) -> Any:
        """P(X <= x)."""
        return self._evaluate("cdf", given, x)

    def logcdf(self, x: ArrayLike, *, given: Given = None) -> Any:
        return self._evaluate("logcdf", given, x)

    def sf(self, x: ArrayLike, *, given: Given = None) -> Any:
        """P(X > x)."""
        return self._evaluate("sf", given, x)

    def logsf(self, x: ArrayLike, *, given: Given = None) -> Any:
        return self._evaluate("logsf", given, x)

    def hazard(self, x: ArrayLike, *, given: Given = None) -> Any:
        """pdf(x) / P(X >= x)."""
        return self._evaluate("hazard", given, x)

    def quantile(self, probability: ArrayLike, *, given: Given = None) -> Any:
        """The least x with cdf(x) >= probability."""
        return self._evaluate("quantile", given, probability)

    def isf(self, probability: ArrayLike, *, given: Given = None) -> Any:
        """quantile(1 - probability), accurate however small the probability."""
        return self._evaluate("isf", given, probability)

    def mean(self, *, given: Given = None) -> Any:
        """The mean: infinite or NaN where it does not exist."""
        return self._evaluate("mean", given)

    def var(self, *, given: Given = None) -> Any:
        return self._evaluate("var", given)

    def sd(self, *, given: Given = None) -> Any:
        return self._evaluate("sd", given)

    def median(self, *, given: Given = None) -> Any:
        return self._evaluate("median", given)

    def mode(self, *, given: Given = None) -> Any:
        return self._evaluate("mode", given)

    def _standard_values(self, given: Given, method: str) -> Arguments:
        values, structure = self._values(given, method), self.structure
        p = vars(structure.standard())
        inputs = [structure.symbols[name] for name in values]
        compute = structure.keep(("standard", *values), lambda: compile_values(list(p.values()), inputs))
        with np.errstate(all="ignore"):
            return Arguments(**dict(zip(p, compute(*values.values()), strict=True)))

    @classmethod
    def arguments_of(cls, laws: Mapping[str, Named], name: str, count: int = 1) -> Arguments | None:
        """The standard arguments of a slot's law, if it is of this family, and one of ``count``."""
        law = laws.get(name)
        return Arguments(**law.arguments) if len(laws) == count and law and law.family is cls else None

    def _named(self) -> Named:
        """A shifted family is no longer the one that its name stands for."""
        p = self._standard_values(None, "predictive")
        if self.structure.threshold is not None:
            return Named(Model, vars(p))
        return self.widened(p) or Named(type(self), vars(p))

    def predictive(self, posterior: Mapping[str, "Model"], known: Mapping[str, Any]) -> "Model | None":
        """`compound` for distributions and numbers, in the standard form."""
        found = self.compound({name: model._named() for name, model in posterior.items()}, known)
        if found is None:
            return None
        model = found.family(**found.arguments)
        standard = vars(model._standard_values(None, "predictive"))
        return found.family(**{s.name: standard[s.name] for s in model.slots if s.name in standard})

    @staticmethod
    def _sample_shape(size: int | tuple[int, ...] | None, values: Collection[Lane]) -> tuple[int, ...]:
        if any(np.isnan(value).any() for value in values):
            raise ModelError("sample() cannot draw for a group with no estimate. Select the others first.")
        try:
            return np.broadcast_shapes(*map(np.shape, values), *([] if size is None else [size]))
        except (ValueError, TypeError):
            raise ModelError("size must be whole numbers that broadcast with the model's arrays.") from None

    def sample(
        self,
        size: int | tuple[int, ...] | None = None,
        *,
        rng: int | np.random.Generator | None = None,
        given: Given = None,
    ) -> Any:
        """Random values. ``rng`` is a seed or a generator; ``size`` defaults to the shape of any arrays."""
        p, generator = self._standard_values(given, "sample"), as_generator(rng)
        shape = self._sample_shape(size, vars(p).values())
        try:
            with np.errstate(all="ignore"):
                values = self.draw(generator, p, shape)
        except (ValueError, OverflowError) as error:
            raise ModelError(f"The values of {self} are too large to draw, or too many.") from error
        if values is None:
            # The middle of each of 2**52 cells, so that neither end of the support is drawn.
            uniform = (generator.integers(2**52, size=shape) + 0.5) / 2**52
            values = np.asarray(self._inverted(uniform, p, given), np.int64 if self.discrete else float)
        elif self.structure.threshold is not None:
            values = values + getattr(p, self.structure.threshold)
        return values if shape else np.asarray(values).item()

    def _inverted(self, uniform: Lane, p: Arguments, given: Given) -> Lane:
        """Quantiles that must be searched for are tabulated, if very many of one distribution are wanted."""
        if self.guided or self.discrete or np.size(uniform) < 10_000 or any(map(np.ndim, vars(p).values())):
            return self.quantile(uniform, given=given)
        from scipy.special import ndtr, ndtri

        table = Table(lambda scores: self.quantile(ndtr(scores), given=given), 4.0, 64, 7, 1e-9)
        return table(np.asarray(ndtri(uniform), float).ravel()).reshape(np.shape(uniform))

    def to_scipy(self, *, given: Given = None) -> Any:
        """The same distribution as a frozen one of ``scipy.stats``."""
        from scipy import stats

        p = self._standard_values(given, "to_scipy")
        with np.errstate(all="ignore"):
            equivalent = self.as_scipy(p)
        if equivalent is None:
            from .scipy_adapter import adapt

            if any(np.ndim(value) for value in vars(p).values()):
                raise ModelError(f"to_scipy() takes one distribution of {self.family}, not arrays of them.")
            return adapt(self, given, self._evaluate("quantile", given, [0.0, 1.0]))
        name, arguments = equivalent
        if self.structure.threshold is not None:
            arguments["loc"] = getattr(p, self.structure.threshold)
        return getattr(stats, name)(**arguments)


def as_generator(rng: int | np.random.Generator | None) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ModelError(
            f"rng= is a whole number, 0 or more, or a numpy.random.Generator, but it is {quoted(rng)}."
        ) from None


def as_numbers(value: ArrayLike, what: str) -> Lane:
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise DataError(f"{what} must be a number or an array of numbers, but it is {quoted(value)}.")
    if np.ma.is_masked(value):
        return np.where(np.ma.getmask(value), np.nan, array)[()]
    return array.astype(float, copy=False)[()]


def check_given(model: Specification, given: Given) -> dict[str, Lane]:
    """The values of covariates, in the model's order."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ModelError('given= maps covariates to values, as in given={"year": 2050}.')
    for name in given:
        if name not in model.covariates:
            advice = choices(str(name), model.covariates)
            raise ModelError(f"given= names {quoted(name)}, which is not a covariate of the model. {advice}")
    return {name: as_numbers(given[name], quoted(name)) for name in model.covariates if name in given}
