"""The model that is left when nuisance parameters are removed."""

from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from typing import Any, Literal, Self, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ConvergenceError, ModelError, choices, quoted
from ..models.law import TRAITS, Start
from ..models.model import Given, Model, as_generator
from ..models.scipy_source import storable
from ..models.slots import Arguments, Location, LogLocation, Threshold
from ..models.specification import listed_keywords
from ..models.text import ModelLike, as_model
from ..numerics.lanes import Lane
from ..numerics.sketch import Sketch
from ..numerics.variates import Atoms
from ..symbolic.parser import Tree
from ..symbolic.primitive import Expr
from .criterion import Applied
from .priors import Nuisance, read_nuisance
from .recipe import Recipe
from .validity import check_valid, implied_bounds

CRITERIA, CONVENTIONS = ("mean", "median"), ("midpoint", "lower", "upper")
_SCAN, _LONGEST_SCAN = 49, 100_001


def marginalize(
    model: ModelLike,
    prior: Mapping[str, Any],
    *,
    shared: bool,
    criterion: Literal["mean", "median"] = "mean",
    median: Literal["midpoint", "lower", "upper"] = "midpoint",
    scan: int = _SCAN,
) -> "Marginalized":
    """Remove nuisance parameters: the cdf becomes the prior mean, or the prior median, of the model's.

    Parameters
    ----------
    prior : dict
        For each nuisance a proper distribution: thetahat's, its text, scipy's, or a `Discrete`. They are
        independent. A number is a prior median, which is enough for the median of a monotone model.
    shared : bool
        True if one draw of the nuisances served the whole sample; False if each value had its own.
    criterion : {"mean", "median"}
    median : {"midpoint", "lower", "upper"}
        Which median of the cdfs, where discrete priors leave a choice.
    scan : int
        At how many values of a nuisance the median criterion looks for turning points of the cdf.

    Examples
    --------
    >>> import thetahat as th
    >>> model, prior = th.Normal(mean="nu", var="theta"), {"nu": th.Normal(mean=0, sd=1)}
    >>> round(th.marginalize(model, prior, shared=False).at(theta=2).var(), 9)
    3.0
    >>> round(th.marginalize(model, prior, shared=False, criterion="median").at(theta=2).var(), 9)
    2.0
    """
    return Marginalized(as_model(model), prior, shared, criterion, median, scan)


def is_joint(model: Model) -> "TypeGuard[Marginalized]":
    """Whether a shared nuisance ties the likelihood of a sample's values together."""
    return isinstance(model, Marginalized) and model.recipe.joint


def is_own_law(model: Model) -> bool:
    """Whether the data are independent draws from the distribution that the model's functions describe."""
    return not (isinstance(model, Marginalized) and (model.shared or model.criterion == "median"))


def restore(arguments: tuple[Any, ...], later: dict[str, Any]) -> "Marginalized":
    """Stored pickles name this function, so it keeps its place and its arguments."""
    return Marginalized(*arguments).at(**later)


class Marginalized(Model):
    """What `marginalize` returns. Its methods describe one observation.

    Attributes
    ----------
    inner : Model
        The model with its nuisances.
    prior : dict
    shared : bool
    criterion : str
    method : str
        "plug-in", "conjugate", "quadrature" or "level set": how the functions are computed.
    """

    placed = True
    inner: Model
    shared: bool
    criterion: str
    recipe: Recipe
    _arguments: tuple[Any, ...]
    _later: dict[str, Any]
    _limits: dict[str, tuple[float, float]]

    def __init__(self, inner: Model, prior: Any, shared: Any, criterion: Any, median: Any, scan: Any) -> None:
        _check_request(inner, prior, shared, criterion, median, scan)
        nuisances = [read_nuisance(inner, name, prior[name]) for name in inner.parameters if name in prior]
        options = bool(shared), criterion, median, int(scan)
        key = (
            "recipe",
            tuple(inner.bounds.items()),
            *((n.name, n.distribution or n.median) for n in nuisances),
            *options,
        )
        recipe = inner.structure.keep(key, lambda: Recipe(inner, nuisances, *options))
        sharp = tuple(own and not moving for own, moving in zip(inner.sharp, recipe.moving, strict=True))
        self.__dict__.update(
            {name: getattr(inner, name) for name in (*TRAITS, "circular")},
            inner=inner,
            shared=options[0],
            criterion=criterion,
            recipe=recipe,
            sharp=inner.sharp if recipe.plug_in else sharp,
            slots=tuple(s for s in inner.slots if inner.structure.threshold or not isinstance(s, Threshold)),
            latent=tuple(recipe.typical),
            _arguments=(inner, dict(prior), *options),
            _limits=implied_bounds(inner, nuisances),
        )
        self._fix({})

    def _fix(self, later: dict[str, Any]) -> None:
        inner, recipe = self.inner, self.recipe
        self.__dict__["_later"] = later
        self._settle(
            inner._form,
            inner._texts,
            inner.covariates,
            self._limits,
            {**inner.fixed, **later, **recipe.typical},
        )

    def _identity(self) -> Any:
        return self.inner._identity() if self.recipe.plug_in else self.recipe

    def _law(self) -> Any:
        """Where the criterion is the family at the prior's median, it shares that family's derivations."""
        return self.inner.structure.law if self.recipe.plug_in else self

    def _trees(self) -> Iterable[Tree]:
        return self.inner._trees()

    @property
    def family(self) -> str:
        return self.inner.family

    @property
    def prior(self) -> dict[str, Any]:
        return dict(self._arguments[1])

    @property
    def nuisances(self) -> list[Nuisance]:
        return self.recipe.nuisances

    @property
    def method(self) -> str:
        if self.criterion == "median":
            return "plug-in" if self.recipe.plug_in else "level set"
        return "quadrature" if self.recipe.remaining else "conjugate"

    @property
    def params(self) -> dict[str, Any]:
        """The values of the other parameters that are fixed."""
        return {name: value for name, value in super().params.items() if name not in self.latent}

    def at(self, /, **values: Any) -> Self:
        """The same criterion with some or all of the other parameters fixed."""
        for name in values:
            if name in self.latent:
                raise ModelError(
                    f"{quoted(name)} has been removed. To fix it instead, use .inner.at({name}=...)."
                )
            if name not in self.structure.names:
                raise ModelError(f"{self} has no parameter {quoted(name)}. {choices(name, self.parameters)}")
        model = object.__new__(type(self))
        model.__dict__.update(self.__dict__)
        model._fix(self._later | values)
        return model

    def with_criterion(self, criterion: str) -> "Marginalized":
        inner, prior, shared, _, median, scan = self._arguments
        return Marginalized(inner, prior, shared, criterion, median, scan).at(**self._later)

    def with_nuisances(self) -> Model:
        """The inner model, with this one's bounds and fixed values."""
        model = self.inner.at(**self._positive(self._later))
        model.__dict__["bounds"] = self.bounds
        return model

    def plugged_in(self) -> Model:
        """The inner model at a typical value of each nuisance."""
        return self.with_nuisances().at(**self.recipe.typical)

    def given_scores(self, scores: Iterable[Lane], values: Mapping[str, Any]) -> Model:
        """The inner model at the nuisances' quantiles for normal scores, and at values of its parameters."""
        drawn = {n.name: n.within_range(w) for n, w in zip(self.nuisances, scores, strict=True)}
        return self.inner.at(**self._positive(self._later | dict(values)), **drawn)

    def _positive(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """A spread may be zero, as at an estimate on that limit, where the prior's own spread remains."""
        spreads = [name for name in values if any(s.lower == 0 for s in self.structure.homes(name))]
        return dict(values) | {
            name: np.where(np.equal(values[name], 0), 1e-300, values[name])[()] for name in spreads
        }

    def _check_arguments(self, values: Mapping[str, Lane]) -> None:
        known = {name: value for name, value in values.items() if name not in self.latent}
        known = self._positive(known) if self.method == "conjugate" else known
        self.inner._check_arguments(known)
        check_valid(self.inner, self.nuisances, known)

    def _unresolved(self, method: str) -> None:
        if self.recipe.remaining and method != "hazard":
            raise ConvergenceError(
                f"{method}() could not be computed to its tolerance at some of these values: the model is "
                f"too irregular in {' and '.join(self.latent)}, or has no single median there. Choose a "
                "narrower prior, or give it as th.Discrete([...])."
            )

    def verify(self, values: Mapping[str, Lane]) -> None:
        """An estimate at a limit is no distribution, but that is not the priors' fault."""
        free = {name: np.where(np.isinf(values[name]), np.nan, values[name])[()] for name in self.parameters}
        known = {name: value for name, value in values.items() if name not in self.latent}
        known |= self._positive(free)
        try:
            self.inner._check_arguments(known)
        except ModelError:
            return
        check_valid(self.inner, self.nuisances, known)

    def __repr__(self) -> str:
        median, scan = self._arguments[4:]
        options = {"shared": self.shared, "criterion": self.criterion}
        options |= {"median": median} if median != CONVENTIONS[0] else {}
        options |= {"scan": scan} if scan != _SCAN else {}
        priors = ", ".join(f"{nuisance.name!r}: {nuisance}" for nuisance in self.nuisances)
        text = f"marginalize({self.inner}, {{{priors}}}, {listed_keywords(options)})"
        later = {name: value for name, value in self.params.items() if name in self._later}
        return f"{text}.at({listed_keywords(later)})" if later else text

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (
            tuple(map(storable, self._arguments)),
            {name: self.params[name] for name in self._later},
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Marginalized) or not super().__eq__(other):
            return False
        pairs = zip(self.nuisances, other.nuisances, strict=True)
        return all(np.array_equal(*(n.variate.at(np.linspace(-3, 3, 61)) for n in pair)) for pair in pairs)

    __hash__ = Model.__hash__

    def error(self, x: ArrayLike, *, given: Given = None) -> Any:
        """The estimated relative error of the density and of the smaller tail at x.

        It is 0 where the method's tolerance is met by design: everywhere but in a median over several
        continuous nuisances, or of a cdf that turns thousands of times.
        """
        return self._evaluate("error", given, x)

    def _formula(self, method: str, *x: Expr) -> Expr:
        if method != "error":
            return super()._formula(method, *x)
        functions = self.recipe.remaining and self.recipe.functions(self.structure.standard())
        return functions.error(*x) if isinstance(functions, Applied) else 0

    def sample(
        self,
        size: int | tuple[int, ...] | None = None,
        *,
        rng: int | np.random.Generator | None = None,
        given: Given = None,
    ) -> Any:
        """Random values. A sample runs along the last axis, and a shared nuisance is drawn once for each.

        The median criterion is a distribution of its own, and gives independent values from that.
        """
        if self.criterion == "median":
            if self.recipe.plug_in:
                return self.plugged_in().sample(size, rng=rng, given=given)
            return super().sample(size, rng=rng, given=given)
        generator, values = as_generator(rng), self._values(given, "sample")
        shape = self._sample_shape(size, values.values())
        drawn = (*shape[:-1], 1) if self.shared and shape else shape
        scores = generator.standard_normal((len(self.nuisances), *drawn))
        return self.given_scores(scores, {}).sample(shape, rng=generator, given=given)

    def to_scipy(self, *, given: Given = None) -> Any:
        if self.recipe.plug_in:
            return self.plugged_in().to_scipy(given=given)
        return super().to_scipy(given=given)

    def support(self, p: Arguments) -> tuple[Expr, Expr]:
        return self.recipe.functions(p).support

    def outer_limits(self, p: Arguments) -> tuple[Expr, Expr]:
        return self.inner.outer_limits(p)

    def log_density(self, x: Expr, p: Arguments) -> Expr:
        return self.recipe.functions(p).log_density_inside(x)

    def log_below(self, x: Expr, p: Arguments) -> Expr:
        return self.recipe.functions(p).logcdf(x)

    def log_above(self, x: Expr, p: Arguments) -> Expr:
        return self.recipe.functions(p).logsf(x)

    def inverse(self, log_below: Expr, log_above: Expr, p: Arguments) -> Expr:
        return self.recipe.functions(p).inverse(log_below, log_above)

    def expectation(self, p: Arguments) -> Expr:
        return self.recipe.functions(p).mean()

    def central_moment(self, order: int, p: Arguments) -> Expr:
        return self.recipe.functions(p).central_moment(order)

    def peak(self, p: Arguments) -> Expr:
        return self.recipe.functions(p).mode()

    def start(self, x: Sketch, p: Arguments) -> Start:
        if self.structure.threshold is not None and self.recipe.moving[0] and not self.recipe.plug_in:
            # Values may lie below the threshold's typical place.
            x = x.like(x.values + np.maximum(x.sd / 10 - x.low, 0.0))
        return self.inner.start(x, p)

    def other_starts(self, x: Sketch, p: Arguments) -> list[Start]:
        """An average over a nuisance can have heavy tails or spikes, and so a maximum at each cluster."""
        slot = next((s for s in self.slots if type(s) in (Location, LogLocation)), None)
        if slot is None or not self.recipe.remaining or self.recipe.joint:
            return self.inner.other_starts(x, p)
        places = x.landmarks(int(np.clip(600 / len(x.values), 5, 24)))
        if self.recipe.jumps and len(x.values) <= 24:
            places += [(a + b) / 2 for a, b in pairwise(places)]
        logged = isinstance(slot, LogLocation)
        return [
            {slot.name: np.log(place) if logged else place} for place in places
        ] + self.inner.other_starts(x, p)

    def other_guides(self) -> list[Model]:
        guides: list[Model] = []
        for nuisance in self.recipe.remaining:
            atoms = isinstance(nuisance.variate, Atoms)
            scores = np.linspace(-2.5, 2.5, 11) if atoms else np.array([-1.3, 1.3])
            for value in set(nuisance.within_range(scores)) - {self.fixed[nuisance.name]}:
                guides.append(guide := object.__new__(type(self)))
                guide.__dict__.update(self.__dict__, fixed={**self.fixed, nuisance.name: value})
        return guides

    def multimodal(self, free: Collection[str], regression: bool) -> bool:
        return bool(self.recipe.remaining) or self.inner.multimodal(free, regression)

    def cautions(self, p: Arguments) -> list[tuple[Expr, str]]:
        return self.inner.cautions(p)

    def requirements(self, p: Arguments) -> list[tuple[Expr, str]]:
        return self.inner.requirements(p)


def _check_request(inner: Model, prior: Any, shared: Any, criterion: Any, median: Any, scan: Any) -> None:
    if isinstance(inner, Marginalized):
        raise ModelError("The model is already marginalised. Give all its nuisances in one call.")
    if not isinstance(prior, Mapping) or not prior:
        raise ModelError(
            'The prior maps each nuisance to a distribution, as in {"nu": th.Normal(mean=0, sd=1)}.'
        )
    for name in prior:
        if name not in inner.parameters:
            raise ModelError(
                f"The prior names {quoted(name)}, which is not free. {choices(str(name), inner.parameters)}"
            )
    if not isinstance(shared, bool | np.bool_):
        raise ModelError(
            "shared= must be True, if one draw of the nuisance served the whole sample, or False, if each "
            "observation had its own."
        )
    for word, value, known in ("criterion", criterion, CRITERIA), ("median", median, CONVENTIONS):
        if not isinstance(value, str) or value not in known:
            raise ModelError(f"There is no {word} {quoted(value)}. {choices(str(value), known)}")
    if not isinstance(scan, int | np.integer) or not 17 <= scan <= _LONGEST_SCAN:
        raise ModelError(
            f"scan= must be a whole number from 17 to {_LONGEST_SCAN:,}, but it is {quoted(scan)}."
        )
