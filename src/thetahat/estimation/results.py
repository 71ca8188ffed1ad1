"""What a fit returns."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from ..errors import ConvergenceError, ModelError, quoted
from ..models.limits import paths_of
from ..models.model import Given, Model
from ..numerics.lanes import Lane
from .bootstrap import USUAL
from .diagnosis import STATUSES
from .estimates import Estimates
from .export import dataset_of, named_columns
from .intervals import END_STATUSES, Estimate, Interval, check_request
from .maximum import Solution
from .notes import failure_summary, fit_notes, stepped_note
from .outcomes import Outcome
from .profile_curve import Profile
from .quantities import Target
from .simulation import MOST_WORK, Settings
from .solving import Task
from .uncertainty import Uncertainty

if TYPE_CHECKING:
    from .goodness import GoodnessOfFit

Names = str | Iterable[str] | None


class IntervalOptions(TypedDict, total=False):
    """As for `Result.interval`."""

    level: float
    method: str | None
    side: str
    given: Given
    rng: int | np.random.Generator | None
    replicates: int | None
    kind: str


def as_quantity(name: str) -> str:
    return name if name.isidentifier() and name != "pi" else f"`{name}`"


def with_parameters(model: Model, of: Names) -> list[str]:
    """Every parameter, and then the quantities."""
    more: Any = () if of is None else of if isinstance(of, Iterable) and not isinstance(of, str) else [of]
    return list(dict.fromkeys([*map(as_quantity, model.parameters), *more]))


class Result:
    """What `Fit` and `GroupedFit` share. With groups, each number is an array over them."""

    _task: Task
    _estimates: Estimates
    _reasons: dict[int, str]
    _uncertainty: Uncertainty
    _count: int | None = None

    def __init__(
        self, task: Task, estimates: Estimates, solutions: list[Solution] | None, reasons: dict[int, str]
    ) -> None:
        uncertainty = Uncertainty(task, estimates, solutions)
        self.__dict__.update(_task=task, _estimates=estimates, _reasons=reasons, _uncertainty=uncertainty)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A result cannot be changed.")

    def __reduce__(self) -> tuple[Any, ...]:
        from .storage import restore, stored

        return restore, (stored(self._task, self._estimates, self._reasons),)

    def _shaped(self, values: Lane) -> Any:
        raise NotImplementedError

    def _named(self, rows: Iterable[Lane]) -> dict[str, Any]:
        return dict(zip(self.model.parameters, map(self._shaped, rows), strict=True))

    def _words(self, words: Sequence[str], codes: Lane) -> Any:
        return self._shaped(np.array(words)[np.asarray(codes, int)])

    @property
    def model(self) -> Model:
        return self._task.model

    @property
    def method(self) -> str:
        return self._task.method

    @property
    def params(self) -> dict[str, Any]:
        """The estimates, by name."""
        return self._named(self._estimates.params)

    @property
    def se(self) -> dict[str, Any]:
        """Standard errors: from the observed information, or simulated for the median criterion.

        NaN for a parameter at a limit.
        """
        return self._named(np.sqrt(self._uncertainty.cov.diagonal().T))

    @property
    def loglik(self) -> Any:
        return self._shaped(self._estimates.loglik)

    @property
    def n(self) -> Any:
        """The number of observations: the sum of ``counts=``, censored ones included."""
        return self._shaped(np.round(self._estimates.n).astype(np.int64))

    @property
    def aic(self) -> Any:
        return self._shaped(2 * len(self.model.parameters) - 2 * self._estimates.loglik)

    @property
    def bic(self) -> Any:
        penalty = len(self.model.parameters) * np.log(np.maximum(self._estimates.n, 1))
        return self._shaped(penalty - 2 * self._estimates.loglik)

    @property
    def status(self) -> Any:
        """One of "ok", "boundary" and "out_of_range"; for a group, also why it has no answer."""
        return self._words(STATUSES, self._estimates.outcome)

    @property
    def notes(self) -> list[str]:
        """Sentences that a reader of the estimates should see."""
        failures = [failure_summary(self._estimates)] if self._reasons else []
        return failures + fit_notes(self._task, self._estimates) + self._uncertainty.notes

    @property
    def distribution(self) -> Model:
        """The model at the estimates, or its limiting family. After ``truncate=``, the whole population's."""
        estimates, cut = self._estimates, self._task.sample.window is not None
        endless = np.any((estimates.limit != "") & ~np.isfinite(estimates.params).all(axis=0))
        whole = not (
            cut
            and any(
                path.limit.cut for path in paths_of(self.model) if np.any(estimates.limit == path.limit.name)
            )
        )
        if endless and whole and self._count is None:
            return self._uncertainty.limiting_distribution()
        model, groups = self._model_at(near=bool(endless) and whole), self._task.sample.groups
        if groups is not None and groups.labels is not None:
            model.__dict__["_grid"] = groups.labels
        return model

    def _model_at(self, *, near: bool) -> Model:
        outcome, params = self._estimates.outcome, self._estimates.usable if near else self._estimates.params
        # A group whose estimates are no distribution, such as a rate of zero, must not stop the others.
        degenerate = (outcome == Outcome.BOUNDARY) & ((params == 0) | np.isinf(params)).any(axis=0)
        if self._count is not None:
            for invalid in False, outcome == Outcome.OUT_OF_RANGE:
                with suppress(ModelError):
                    return self.model.at(**self._named(np.where(invalid, np.nan, params)))
            params = np.where(degenerate | (outcome == Outcome.OUT_OF_RANGE), np.nan, params)
        try:
            return self.model.at(**self._named(params))
        except ModelError as error:
            raise ModelError(f"The estimates are not a distribution: {error} Use interval().") from None

    def _defined(self, target: Target, value: Lane) -> None:
        if np.isnan(value).all() and np.any(self._estimates.outcome <= Outcome.OUT_OF_RANGE):
            raise ModelError(
                f"{quoted(target.text)} is not defined at the estimates. A probability must be between 0 and "
                "1, a moment must exist, and given= must keep each argument in its range."
            )

    def estimate(self, of: str, *, given: Given = None) -> Estimate:
        """Any quantity at the estimates, with its standard error.

        Examples
        --------
        >>> import thetahat as th
        >>> value, se = th.fit("poisson", [3, 5, 4, 4]).estimate("2*rate")
        >>> round(value, 9), round(se, 9)
        (8.0, 2.0)
        """
        target = Target(self.model, of, given)
        value, se = self._uncertainty.estimate(target)
        self._defined(target, value)
        return Estimate(self._shaped(value), self._shaped(se))

    def interval(
        self,
        of: str | None = None,
        *,
        level: float = 0.95,
        method: str | None = None,
        side: str = "both",
        given: Given = None,
        rng: int | np.random.Generator | None = 0,
        replicates: int | None = None,
        kind: str = "parametric",
    ) -> Interval:
        """A confidence interval for any quantity.

        Parameters
        ----------
        of : str
            An expression in the parameters and the model's functions. May be left out with one parameter.
        method : {"profile", "wald", "bootstrap", "calibrated"}
            By default the profile likelihood; the bootstrap for other estimators; and one calibrated by
            simulation for the median criterion, and where an estimate is at an end of the support.
        side : {"both", "lower", "upper"}
            "lower" gives a lower limit alone, and leaves the upper end open.
        given : dict
            The values of the covariates that the quantity depends on.
        rng, replicates : int
            For a simulated interval: the seed or a generator, and how many samples to draw at each step.
        kind : {"parametric", "nonparametric"}
            Whether a bootstrap draws from the fitted model, or from the rows.

        Examples
        --------
        >>> import thetahat as th
        >>> low, high = th.fit("poisson", [3, 5, 4, 4]).interval("sf(7)", level=0.9)
        >>> round(low, 4), round(high, 4)
        (0.005, 0.2394)
        """
        of = self._continuous(of, given, "interval").text
        interval = self._interval(
            of, level, method, side, given, Settings.read(rng, replicates, kind), strict=True
        )
        if self._count is None and "failed" in interval.status:
            if interval.method == "wald":
                remedy = "Ask for a profile interval." if self.method == "ml" else "Ask for a bootstrap."
                raise ModelError(
                    f"{quoted(of)} has no standard error here, and so no Wald interval. {remedy}"
                )
            if interval.method == "calibrated":
                raise ConvergenceError(
                    f"The interval of {quoted(of)} could not be calibrated: near one of its ends, too many "
                    'simulated samples have no estimate. Try a lower level, side=, or method="profile".'
                )
            raise ConvergenceError(
                f"The profile of {quoted(of)} could not be followed to the "
                f"{'lower' if interval.status[0] == 'failed' else 'upper'} end of its interval. Try a lower "
                "level, the other side alone with side=, or fix a poorly known parameter."
            )
        return interval

    def _continuous(self, of: str | None, given: Given, method: str) -> Target:
        if of is None:
            if len(self.model.parameters) > 1:
                raise ModelError(f"Say which quantity, as in {method}({self.model.parameters[0]!r}).")
            of = as_quantity(self.model.parameters[0])
        if (target := Target(self.model, of, given)).quantity.stepped:
            raise ModelError(stepped_note(of))
        return target

    def profile(self, of: str | None = None, *, level: float = 0.999, given: Given = None) -> Profile:
        """The profile likelihood of any quantity, at about 40 values that span its interval at ``level``.

        Examples
        --------
        >>> import thetahat as th
        >>> curve = th.fit("poisson", [3, 5, 4, 4]).profile()
        >>> float(curve.values[curve.loglik.argmax()].round(9))
        4.0
        """
        target = self._continuous(of, given, "profile")
        check_request(level, "profile", "both")
        if self.method != "ml":
            raise ModelError('A profile needs a fit by maximum likelihood. Fit with method="ml".')
        roots = NormalDist().inv_cdf((1 + level) / 2) * np.arange(-20, 21) / 20
        values = np.stack(
            [np.asarray(self._shaped(v)) for v in self._uncertainty.profile(target, roots.tolist())], -1
        )
        self._defined(target, values)
        kept = np.isfinite(values).reshape(-1, len(roots)).any(axis=0)
        loglik = np.where(np.isnan(values), np.nan, np.expand_dims(self.loglik, -1) - roots**2 / 2)
        return Profile(
            target.text,
            values[..., kept],
            loglik[..., kept],
            self._shaped(values[..., 20]),
            self._task.sample.library,
        )

    def bootstrap(
        self,
        of: Names = None,
        *,
        kind: str = "parametric",
        replicates: int | None = None,
        rng: int | np.random.Generator | None = 0,
        given: Given = None,
    ) -> dict[str, Any]:
        """Each parameter, and each quantity in ``of``, as estimated from each sample of a bootstrap.

        The arrays have a last axis over the samples, 2,000 by default, with NaN where one has no estimate.
        """
        bootstrap, settings = self._uncertainty.bootstrap, Settings.read(rng, replicates or USUAL, kind)
        if replicates is None and bootstrap.work(settings) > MOST_WORK:
            raise ModelError("A bootstrap of so many rows takes long. To go ahead, give replicates=.")
        found = {}
        for text in with_parameters(self.model, of):
            target, values = (
                Target(self.model, text, given),
                np.full((bootstrap.problems.count, replicates or USUAL), np.nan),
            )
            with np.errstate(all="ignore"):
                for problem in bootstrap.answered.tolist():
                    values[problem] = bootstrap.values(problem, target, settings)
            found[text.strip("`") if target.quantity.parameter else text] = values.reshape(
                *np.shape(self.n), -1
            )
        return found

    def _interval(
        self,
        of: str,
        level: float,
        method: str | None,
        side: str,
        given: Given,
        settings: Settings,
        *,
        strict: bool = False,
    ) -> Interval:
        side, target = "both" if side == "two-sided" else side, Target(self.model, of, given)
        method, (value, se, low, high, *ends), notes, refusal = self._uncertainty.interval(
            target, level, method, side, settings
        )
        if refusal is not None and strict:
            raise ModelError(refusal)
        self._defined(target, value)
        notes += [stepped_note(of)] * target.quantity.stepped
        status = self._words(END_STATUSES, ends[0]), self._words(END_STATUSES, ends[1])
        low, high, value, se = map(self._shaped, (low, high, value, se))
        return Interval(low, high, of, value, se, float(level), method, side, status, tuple(notes))

    def _intervals(
        self,
        of: Names,
        *,
        level: float = 0.95,
        method: str | None = None,
        side: str = "both",
        given: Given = None,
        rng: int | np.random.Generator | None = 0,
        replicates: int | None = None,
        kind: str = "parametric",
    ) -> list[Interval]:
        """Those of every parameter, and then of the quantities."""
        settings = Settings.read(rng, replicates, kind)
        return [
            self._interval(text, level, method, side, given, settings)
            for text in with_parameters(self.model, of)
        ]

    def goodness_of_fit(
        self,
        test: str | None = None,
        *,
        replicates: int | None = None,
        rng: int | np.random.Generator | None = 0,
    ) -> "GoodnessOfFit":
        """A test of the model, with a p-value that allows for the estimation and for censoring.

        Parameters
        ----------
        test : {"ad", "cvm", "ks", "chi2"}
            Anderson-Darling, Cramer-von Mises, Kolmogorov-Smirnov, or for counts chi-square. By default
            the first that applies.
        replicates, rng : int
            How many samples are simulated and refitted, by default 999, and the seed or a generator.
        """
        from .goodness import goodness_of_fit

        return goodness_of_fit(self, test, Settings.read(rng, replicates))

    def report(self, of: Names = None, **options: Unpack[IntervalOptions]) -> str:
        """The fit as text, with intervals for the parameters and for the quantities in ``of``."""
        from .report import describe

        return str(describe(self, self._intervals(of, **options), options.get("given")))

    def to_dict(self, of: Names = None, **options: Unpack[IntervalOptions]) -> dict[str, Any]:
        """The fit as plain data for JSON, with None for what is not finite. ``of`` adds intervals."""
        from .export import as_dict

        return as_dict(self, [] if of is None else self._intervals(of, **options), options.get("given"))

    def to_frame(self, of: Names = None, **options: Unpack[IntervalOptions]) -> Any:
        """A table of the input's kind, else polars: a row for each parameter, or for each group.

        ``of`` adds quantities, and intervals for them and the parameters; ``of=[]`` the intervals alone.
        """
        from .export import as_frame

        return as_frame(self, [] if of is None else self._intervals(of, **options))

    def _summary(self) -> Any:
        from .report import describe

        quick = self._uncertainty.is_quick
        return describe(
            self,
            self._intervals(None) if self._count is None and quick else [],
            None,
            errors=self._uncertainty.has_quick_errors,
        )

    def __repr__(self) -> str:
        return str(self._summary())

    def _repr_html_(self) -> str:
        return self._summary().html()  # type: ignore[no-any-return]


class Fit(Result):
    """The estimates from one sample."""

    def _shaped(self, values: Lane) -> Any:
        return values.item() if hasattr(values, "item") else values

    @property
    def cov(self) -> Any:
        """The covariance of the estimates, ``(p, p)``, in the order of ``model.parameters``."""
        return self._uncertainty.cov.copy()


class GroupedFit(Result):
    """The estimates from each group of ``by=``, or each slice of ``axis=``. A failed group holds NaN."""

    @property
    def _count(self) -> int:  # type: ignore[override]
        return len(self._estimates.outcome)

    @property
    def _groups(self) -> Any:
        return self._task.sample.groups

    def _shaped(self, values: Lane) -> Any:
        return self._groups.shaped(values)

    @property
    def cov(self) -> Any:
        """The covariances, ``(groups, p, p)``."""
        cov = self._uncertainty.cov
        return np.moveaxis(cov, -1, 0).reshape(*self._groups.shape, *cov.shape[:2]).copy()

    @property
    def groups(self) -> Any:
        """Each group's key, or tuple of keys, by first appearance. For ``axis=``, each slice's position."""
        return self._groups.listed()

    @property
    def reasons(self) -> Any:
        """Why each group has no answer; empty text for those that have one."""
        return self._groups.texts(self._reasons)

    def _named_columns(self, of: Names = None, **options: Unpack[IntervalOptions]) -> list[tuple[str, Any]]:
        return named_columns(self, [] if of is None else self._intervals(of, **options))

    def to_xarray(self, of: Names = None, **options: Unpack[IntervalOptions]) -> Any:
        """The columns of `to_frame` as a Dataset over the groups, which can be written to NetCDF."""
        return dataset_of(self._named_columns(of, **options), self._groups, self)
