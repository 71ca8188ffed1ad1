"""What `posterior` returns."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np

from ..data.joining import joined
from ..data.keywords import Columns, DataKeywords
from ..data.reading import look_closely
from ..errors import DataError, ModelError, quoted
from ..estimation.export import dataset_of
from ..estimation.inputs import read_for
from ..estimation.quantities import Target
from ..estimation.results import Names, as_quantity
from ..likelihood.admission import admit
from ..models.model import Given, Model, as_generator, check_given
from ..models.priors import has_atoms
from ..nuisance.model import Marginalized, is_joint
from ..numerics.threads import spread
from .marginal import Marginal, checked_size
from .predictive import new_values, predictive_curve
from .priors import Prior
from .solving import METHODS, STATUSES, Solved, Task, log_prior_integral, places_of, solve


class Posterior:
    """The posterior of one sample."""

    _task: Task
    _solved: Solved
    _marginals: dict[Any, Marginal]

    def __init__(self, task: Task, solved: Solved) -> None:
        self.__dict__.update(_task=task, _solved=solved, _marginals={})

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A result cannot be changed.")

    def __reduce__(self) -> tuple[Any, ...]:
        from .inference import restore, stored

        self._check_unchanged()
        return restore, (stored(self._task),)

    def _check_unchanged(self) -> None:
        """A large sample is not copied, so the caller may have changed it."""
        if (sample := self._task.sample).borrowed or (sample.chunks and not sample.chunks.lazy):
            with np.errstate(all="ignore"):
                again = solve(self._task).engines
            pairs = zip(again, self._solved.engines, strict=False)
            if not all(np.array_equal(a.log_integral, b.log_integral, equal_nan=True) for a, b in pairs):
                raise DataError(
                    "The array of this posterior has changed since it was made. Start again, from a copy."
                )

    @property
    def _shape(self) -> tuple[int, ...]:
        groups = self._task.sample.groups
        return () if groups is None else groups.shape

    def _shaped(self, values: Any) -> Any:
        groups = self._task.sample.groups
        return np.ravel(values)[0].item() if groups is None else groups.shaped(values)

    def _parts(self, make: Any) -> list[tuple[Any, Any]]:
        engines = [engine for engine in self._solved.engines if (engine.status == 0).any()]
        with np.errstate(all="ignore"):
            return list(
                zip((places_of(e.surface.frame.batch) for e in engines), spread(make, engines), strict=True)
            )

    @property
    def model(self) -> Model:
        return self._task.model

    @property
    def prior(self) -> list[str]:
        """Each factor of the prior, in words."""
        return list(self._task.prior.words.values())

    @property
    def method(self) -> str:
        """One of "conjugate", "quadrature", "importance" and "laplace"."""
        return max(
            (engine.method for engine in self._solved.engines), key=METHODS.index, default="quadrature"
        )

    @property
    def n(self) -> Any:
        return self._shaped(self._solved.n.astype(np.int64))

    @property
    def status(self) -> Any:
        return self._shaped(np.array(STATUSES)[self._solved.status])

    @cached_property
    def error(self) -> Any:
        """The estimated largest error of a parameter's marginal cdf; for "laplace", of the approximation."""
        if self.method == "conjugate":
            return self._shaped(np.where(self._solved.status == 0, 0.0, np.nan))
        return self._shaped(
            np.max([self.marginal(as_quantity(name)).error for name in self.model.parameters], axis=0)
        )

    @cached_property
    def log_evidence(self) -> Any:
        """The log-probability of the data under the prior; None if that is improper."""
        found = np.full(len(self._solved.status), np.nan)
        for engine in self._solved.engines:
            found[places_of(engine.surface.frame.batch)] = engine.log_integral
        if self._task.prior.jeffreys and self._shape and self.model.covariates:
            return None
        with np.errstate(all="ignore"):
            whole = (
                log_prior_integral(self._task, self._solved.engines[0].surface.frame)
                if self._solved.engines
                else 0.0
            )
        return None if whole is None else self._shaped(found - whole)

    def bayes_factor(self, other: "Posterior") -> Any:
        """How many times more probable the data are under this model and prior than under the other's."""
        mine, theirs = self._task.sample, other._task.sample if isinstance(other, Posterior) else None
        same = (
            theirs is not None
            and (self.model.discrete, self.model.atom) == (other.model.discrete, other.model.atom)
            and self._shape == other._shape
        )
        if not same or not all(
            np.array_equal(getattr(mine, k), getattr(theirs, k), equal_nan=k != "counts")
            for k in ("low", "high", "counts")
        ):
            raise ModelError(
                "A Bayes factor compares two posteriors of the same data and of one kind: of counts, "
                "continuous, or with a mass at 0."
            )
        if self.log_evidence is None or other.log_evidence is None:
            raise ModelError("A Bayes factor needs proper priors: an improper one has no evidence.")
        with np.errstate(over="ignore"):
            return self._shaped(np.exp(self.log_evidence - other.log_evidence))

    @property
    def notes(self) -> list[str]:
        from .report import notes

        return notes(self._task, self._solved)

    def marginal(self, of: str | None = None, *, given: Given = None) -> Marginal:
        """The posterior distribution of any quantity. ``of`` may be left out with one parameter.

        Examples
        --------
        >>> import thetahat as th
        >>> post = th.posterior("poisson", [3, 5, 4], prior=th.Gamma(shape=2, rate=1))
        >>> post.marginal("rate").params
        {'shape': 14.0, 'rate': 4.0}
        >>> round(post.marginal("pdf(0)").mean(), 9) == round(0.8**14, 9)
        True
        """
        if of is None and len(self.model.parameters) > 1:
            raise ModelError(f"Say which quantity, as in marginal({self.model.parameters[0]!r}).")
        target = Target(self.model, as_quantity(self.model.parameters[0]) if of is None else of, given)
        key = target.text, *(float(np.asarray((given or {})[name])) for name in target.quantity.covariates)
        if key not in self._marginals:
            parts = self._parts(lambda engine: engine.curve(target))
            again = partial(type(self).marginal, given=given), (self, of)
            self._marginals[key] = Marginal(
                target.text, parts, self._task.sample.groups, exact=self.method != "laplace", again=again
            )
        return self._marginals[key]

    @cached_property
    def _with_nuisances(self) -> "Posterior":
        """A new value has the sample's own shared nuisances, of which the data have told something."""
        from .inference import concluded

        task, model = self._task, self.model
        assert isinstance(model, Marginalized)
        given = task.prior.given
        if len(model.parameters) == 1 and not isinstance(given, Mapping):
            given = {model.parameters[0]: given}
        if not isinstance(given, Mapping) or any(has_atoms(n.distribution) for n in model.nuisances):
            raise ModelError(
                "The predictive under a shared nuisance needs a density for it, and an entry of prior= for "
                "each parameter. Give those, or use th.posterior on the model with its nuisance."
            )
        inner, priors = model.with_nuisances(), {n.name: n.distribution for n in model.nuisances}
        with np.errstate(all="ignore"):
            return concluded(
                task._replace(model=inner, prior=Prior(inner, {**given, **priors}), method=None), quiet=True
            )

    def predictive(self, *, given: Given = None) -> Marginal:
        """The distribution of a new value. After ``truncate=`` it is from the whole population."""
        if is_joint(self.model):
            return self._with_nuisances.predictive(given=given)
        values = check_given(self.model, given)
        for name in self.model.covariates:
            if name not in values or np.ndim(values[name]):
                raise ModelError(
                    f"A new value depends on {quoted(name)}. Add given={{{name!r}: ...}} with one number."
                )
        if values:
            self.model._check_arguments({**self.model.fixed, **values})

        def draw(size: int, rng: np.random.Generator) -> Any:
            return new_values(self.model, self.sample(size, rng=rng), rng, given)

        parts = self._parts(lambda engine: predictive_curve(engine, values))
        again = partial(type(self).predictive, given=given), (self,)
        return Marginal(
            "a new value",
            parts,
            self._task.sample.groups,
            discrete=self.model.discrete,
            draw=draw,
            again=again,
        )

    def sample(self, size: int = 4000, *, rng: int | np.random.Generator | None = None) -> dict[str, Any]:
        """Independent draws of the parameters, along a first axis."""
        generator, size = as_generator(rng), checked_size(size)
        draws = np.full((len(self.model.parameters), len(self._solved.status), size), np.nan)
        with np.errstate(all="ignore"):
            for engine in self._solved.engines:
                if (engine.status == 0).any():
                    draws[:, places_of(engine.surface.frame.batch)] = engine.draw(generator, size)
        return {
            name: rows.T.reshape(size, *self._shape)
            for name, rows in zip(self.model.parameters, draws, strict=True)
        }

    def update(self, x: Any = None, **keywords: Unpack[DataKeywords]) -> Any:
        """The posterior of these data and more, which are given as to `posterior`."""
        from .inference import concluded

        self._check_unchanged()
        with np.errstate(all="ignore"):
            more, old = read_for([self.model], x, keywords), self._task.sample
            if isinstance(more, Columns):
                raise ModelError("update() cannot take groups that Dask holds. Compute them first.")
            old, more = (s if s.summarized else s.whole("update()") for s in (old, more))
            for sample in old, more:
                look_closely(sample)
            admit(self.model, more)
            return concluded(self._task._replace(sample=joined(old, more)))

    def report(self, of: Names = None, *, level: float = 0.95, given: Given = None) -> str:
        """The posterior as text, for the parameters and for the quantities in ``of``."""
        from .report import describe

        return str(describe(self, of, level, given))

    def to_dict(self, of: Names = None, *, level: float = 0.95, given: Given = None) -> dict[str, Any]:
        """Plain data for JSON, with None for what is not finite."""
        from .report import as_dict

        return as_dict(self, of, level, given)

    def to_frame(self, of: Names = None, *, level: float = 0.95, given: Given = None) -> Any:
        """A table of the input's kind, else polars: a row for each quantity, or for each group."""
        from .report import as_frame

        return as_frame(self, of, level, given)

    def to_datatree(self, size: int = 4000, *, rng: int | np.random.Generator | None = 0) -> Any:
        """Draws in an ``xarray.DataTree`` that ArviZ reads. They are independent, and dealt into chains."""
        from .report import as_datatree

        return as_datatree(self, size, rng)

    def __repr__(self) -> str:
        from .report import describe

        return str(describe(self, None, 0.95, None, brief=True))

    def _repr_html_(self) -> str:
        from .report import describe

        return describe(self, None, 0.95, None, brief=True).html()


class GroupedPosterior(Posterior):
    """The posterior of each group of ``by=``, or each slice of ``axis=``. A failed group holds NaN."""

    @property
    def groups(self) -> Any:
        """Each group's key, or tuple of keys, by first appearance."""
        return self._task.sample.groups and self._task.sample.groups.listed()

    def _named_columns(
        self, of: Names = None, *, level: float = 0.95, given: Given = None
    ) -> list[tuple[str, Any]]:
        from .report import named_columns

        return named_columns(self, of, level, given)

    def to_xarray(self, of: Names = None, *, level: float = 0.95, given: Given = None) -> Any:
        """The columns of `to_frame` as a Dataset over the groups."""
        return dataset_of(self._named_columns(of, level=level, given=given), self._task.sample.groups, self)

    @property
    def reasons(self) -> Any:
        """Why each group has no answer; empty text for those that have one."""
        return self._task.sample.groups and self._task.sample.groups.texts(self._solved.reasons)
