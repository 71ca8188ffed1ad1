"""A user's own density."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import numpy as np
import sympy

from ..errors import ModelError
from ..numerics.lanes import Lane
from ..numerics.sketch import Sketch
from ..symbolic.elementary import Log, absolute, exp, guard, if_negative, log, log1p, sign, times
from ..symbolic.integrals import Calculus
from ..symbolic.parser import Tree, build, parse
from ..symbolic.primitive import Expr, as_expr, symbol, symbols_in
from ..symbolic.source import compile_values
from .law import Start
from .model import Model
from .slots import Arguments, Slot
from .specification import Bounds, as_names

End = float | str | None

_X, _CENTRE = symbol("own x"), symbol("own centre")
_TOLERANCE = 1e-6
_MOST_CHECKED = 16


class _Texts(NamedTuple):
    pdf: str | None
    logpdf: str | None
    cdf: str | None
    support: tuple[float | str, float | str]
    discrete: bool
    normalize: bool


class Density(Model):
    """A density, or the probabilities of counts, written as an expression in ``x``.

    Parameters
    ----------
    pdf, logpdf : str
        One of the two. Every name but ``x`` and the covariates is a parameter.
    support : pair
        Its closed ends: numbers, expressions, or None for no end. Counts start at 0 unless it is given.
    cdf : str, optional
        Spares the numerical integral that censored data otherwise need.
    discrete : bool
        Whether ``x`` is a whole number.
    normalize : bool
        Divide by the integral. Without this the density is checked to integrate to 1.

    Examples
    --------
    >>> import thetahat as th
    >>> muon = th.Density("(1 + alpha*x)/2", support=(-1, 1), bounds={"alpha": (-1, 1)})
    >>> round(muon.at(alpha=0.6).mean(), 10)
    0.2
    """

    sharp = (True, True)
    guided = False
    _own: _Texts

    def __init__(
        self,
        pdf: str | None = None,
        *others: object,
        logpdf: str | None = None,
        cdf: str | None = None,
        support: tuple[End, End] | None = None,
        discrete: bool = False,
        normalize: bool = False,
        covariates: str | Iterable[str] | None = None,
        bounds: Bounds | None = None,
        **unknown: object,
    ) -> None:
        if others or unknown:
            raise ModelError(
                "Density takes its formula, and then logpdf=, cdf=, support=, discrete=, normalize=, "
                "covariates= and bounds=. To fix a parameter, use .at(...)."
            )
        if (pdf is None) == (logpdf is None) or not all(
            isinstance(t, str | None) for t in (pdf, logpdf, cdf)
        ):
            raise ModelError(
                'Density needs one formula as text: Density("rate*exp(-rate*x)") or logpdf="...".'
            )
        if cdf is not None and normalize:
            raise ModelError("A Density with cdf= is already normalised. Leave out cdf= or normalize=.")
        ends = _checked_support((0 if discrete else None, None) if support is None else support, discrete)
        own = _Texts(pdf, logpdf, cdf, ends, bool(discrete), bool(normalize))
        columns = as_names(covariates)
        if "x" in columns or any("x" in parse(end).labels("name") for end in ends if isinstance(end, str)):
            raise ModelError("In a Density, x is the observed value: it cannot be a covariate or an end.")
        texts = [text for text in (pdf, logpdf, *ends, cdf) if isinstance(text, str)]
        names = dict.fromkeys(name for text in texts for name in parse(text).labels("name") if name != "x")
        self.__dict__.update(_own=own, discrete=own.discrete, slots=tuple(map(Slot, names)))
        self._settle(None, {name: f"`{name}`" for name in names}, columns, bounds or {}, {})

    def _identity(self) -> Any:
        return type(self), self._own

    def _keywords(self) -> tuple[dict[str, Any], dict[str, Any]]:
        keywords = {key: value for key, value in self._own._asdict().items() if value}
        keywords["support"] = tuple(None if end in (inf, -inf) else end for end in self._own.support)
        return keywords | self._options(list(self.covariates)), self.params

    def _trees(self) -> list[Tree]:
        own = self._own
        return [parse(text) for text in (own.pdf, own.logpdf, *own.support) if isinstance(text, str)]

    def _built(self, text: str | float, x: Expr, p: Arguments) -> Expr:
        return build(parse(text), {**vars(p), "x": x}) if isinstance(text, str) else as_expr(text)

    def _kernel(self, x: Expr, p: Arguments) -> Expr:
        """The density before any normalising."""
        if self._own.pdf is None:
            return exp(self._log_kernel(x, p))
        return self._built(self._own.pdf, x, p)

    def _log_kernel(self, x: Expr, p: Arguments, signed: bool = True) -> Expr:
        if self._own.logpdf is not None:
            return self._built(self._own.logpdf, x, p)
        lower = self._own.support[0]
        positive = {x} if isinstance(lower, float) and lower >= 0 else set()
        return log_of_product(self._kernel(x, p), positive, signed)

    @cached_property
    def _generic(self) -> Arguments:
        return Arguments(**{slot.name: symbol(f"own {i}") for i, slot in enumerate(self.slots)})

    @cached_property
    def _calculus(self) -> Calculus:
        p = self._generic
        density, size = self._kernel(_X, p), self._log_kernel(_X, p, signed=False)
        return Calculus(_X, list(vars(p).values()), density, size, discrete=self.discrete)

    def _integral(
        self, p: Arguments, factor: Expr = 1, limits: Any = None, centre: Expr | None = None
    ) -> Expr:
        integrand, support = factor * self._kernel(_X, self._generic), self.support(p)
        extra = None if centre is None else {_CENTRE: centre}
        return self._calculus.integral(integrand, support, limits or support, self._actual(p), extra)

    def _actual(self, p: Arguments) -> list[Expr]:
        return [getattr(p, slot.name) for slot in self.slots]

    def _total(self, p: Arguments) -> Expr:
        return self._integral(p) if self._own.normalize else as_expr(1)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        lower, upper = (self._built(end, _X, p) for end in self._own.support)
        return lower, upper

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return self._log_kernel(x, p) - log(self._total(p))

    def _tails(self, x: Expr, p: Arguments) -> tuple[Expr, Expr]:
        lower, upper = self.support(p)
        after = x + 1 if self.discrete else x
        above = self._integral(p, limits=(after, upper)) / self._total(p)
        if self._own.cdf is None:
            return self._integral(p, limits=(lower, x)) / self._total(p), above
        below = self._built(self._own.cdf, x, p)
        return below, 1 - below

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return log(self._tails(x, p)[0])

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        below, above = self._tails(x, p)
        # A cdf written as 1 - tail gives its tail back exactly.
        return log1p(-below) if above.is_Add else log(above)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return self._calculus.quantile(self.support(p), (log_below, log_above), self._actual(p))

    def expectation(self, p: Arguments) -> Expr:
        return self._integral(p, _X) / self._total(p)

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return self._integral(p, (_X - _CENTRE) ** order, centre=self.expectation(p)) / self._total(p)

    def peak(self, p: Arguments) -> Expr:
        return self._calculus.mode(self.support(p), self._actual(p))

    def start(self, x: Sketch, p: Arguments) -> Start:
        return {}

    def requirements(self, p: Arguments) -> list[tuple[Expr, str]]:
        lower, upper = self.support(p)
        return [(upper - lower + int(self.discrete), "the upper end of its support above the lower")]

    def _check_values(self) -> None:
        super()._check_values()
        self.structure.keep("formulas", self._formulas_read)
        if not self.parameters and not self.covariates:
            self.verify(self.fixed)

    def _formulas_read(self) -> list[Expr]:
        """Building each formula once reports an unknown function where the model is written."""
        texts = (self._own.pdf, self._own.logpdf, self._own.cdf)
        return [self._built(text, _X, self._generic) for text in texts if text is not None]

    def _checker(self) -> Any:
        p = self._generic
        density = self._kernel(_X, p)
        outputs = [self._integral(p), self._integral(p, if_negative(density, -1, 0))]
        if self._own.cdf is not None:
            for probability in 0.3, 0.8:
                x = self.inverse(log(probability), log(1 - probability), p)
                outputs.append(self._tails(x, p)[0] - self._integral(p, limits=(self.support(p)[0], x)))
        return compile_values(outputs, self._actual(p))

    def verify(self, values: Mapping[str, Lane]) -> None:
        law: Any = self.structure.law
        columns = np.array(np.broadcast_arrays(*(values[slot.name] for slot in self.slots), 0.0))
        columns = columns.reshape(len(columns), -1)
        columns = columns[:-1, np.isfinite(columns).all(axis=0)]
        columns = columns[:, :: -(-columns.shape[1] // _MOST_CHECKED) or 1]
        with np.errstate(all="ignore"):
            results = self.structure.keep("checker", law._checker)(*columns)
        total, negative, *gaps = np.broadcast_arrays(*map(np.atleast_1d, results))
        verb = "sums" if self.discrete else "integrates"
        for i in range(len(total) if columns.shape[1] else 0):
            listed = ", ".join(
                f"{slot.name}={v:g}" for slot, v in zip(self.slots, columns[:, i], strict=True)
            )
            subject = f"At {listed} the density" if listed else "The density"
            if not 0 < total[i] < inf:
                raise ModelError(
                    f"{subject} has no finite, positive integral that can be found. Check support=, and give "
                    "bounds= that keep the parameters where it is a density."
                )
            if negative[i] > _TOLERANCE * total[i]:
                raise ModelError(f"{subject} is negative in places. Give bounds= that keep it positive.")
            if abs(total[i] - 1) > _TOLERANCE and not self._own.normalize:
                raise ModelError(
                    f"{subject} {verb} to {total[i]:.7g}, not 1. Check support=, or add normalize=True."
                )
            if any(not abs(gap[i]) <= _TOLERANCE for gap in gaps):
                raise ModelError(f"{subject} does not match cdf=. Correct cdf=, or leave it out.")


def _checked_support(support: Any, discrete: bool) -> tuple[float | str, float | str]:
    try:
        if isinstance(support, str):
            raise TypeError
        lower, upper = (
            end if isinstance(end, str) else default if end is None else float(end)
            for end, default in zip(support, (-inf, inf), strict=True)
        )
    except (TypeError, ValueError):
        raise ModelError(
            "support= is a pair of numbers, expressions or None, as in support=(0, None)."
        ) from None
    if discrete and any(isinstance(end, float) and abs(end) < inf and end % 1 for end in (lower, upper)):
        raise ModelError("The ends of a discrete support must be whole numbers.")
    return lower, upper


def log_of_product(product: Expr, positive: set[Expr], signed: bool) -> Expr:
    """The logarithm factor by factor, which neither underflows nor hides a sufficient statistic."""
    terms, doubtful = [], []
    for factor in sympy.Mul.make_args(product):
        base, power = (factor.base, factor.exp) if factor.is_Pow else (factor, sympy.S.One)
        if not power.is_Integer or base in positive or not isinstance(log(base), Log):
            terms.append(times(power, log(base)) if symbols_in(power) else power * log(base))
        elif power.is_even:
            terms.append(power * Log(absolute(base)))
        else:
            doubtful.append((base, power))
    if signed and len(doubtful) == 1:
        return sympy.Add(*terms, doubtful[0][1] * Log(doubtful[0][0]))
    terms += [power * Log(absolute(base)) for base, power in doubtful]
    if signed and doubtful:
        terms.append(guard(sympy.Mul(*(sign(base) for base, _ in doubtful))))
    return sympy.Add(*terms)
