"""What `risk` returns."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import ModelError
from ..estimation.export import records_of, table_of
from ..numerics.lanes import Array
from ..tables import Page, number, rounded_together
from .tally import Tally

if TYPE_CHECKING:
    from .risk import Experiment

MEASURES = ("bias", "variance", "mse", "mae")
_SHOWN = 12


class _Measures:
    """Each is a dict from an estimator's name to a number, or an array over the grid."""

    def _of(self, measure: str) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def bias(self) -> dict[str, Any]:
        return self._of("bias")

    @property
    def variance(self) -> dict[str, Any]:
        return self._of("variance")

    @property
    def mse(self) -> dict[str, Any]:
        return self._of("mse")

    @property
    def mae(self) -> dict[str, Any]:
        return self._of("mae")

    @property
    def coverage(self) -> dict[str, Any]:
        """Of each estimator's default interval; NaN for a function. It is simulated when first asked for."""
        return self._of("coverage")


class _Errors(_Measures):
    def __init__(self, study: "Study") -> None:
        self._study = study

    def _of(self, measure: str) -> dict[str, Any]:
        return self._study._part(measure, 1)


class Study(_Measures):
    """The risk of each estimator at each true value.

    Attributes
    ----------
    at : dict
        The true values.
    truth : number or array
        The quantity at those.
    failures : dict
        How many replicates had no estimate. The measures are over the others.
    """

    of: str
    n: int
    reps: int
    level: float
    at: dict[str, Any]
    truth: Any
    failures: dict[str, Any]
    _experiment: "Experiment | None"
    _found: dict[str, dict[str, tuple[Array, Array]]]
    _title: str

    def __init__(self, experiment: "Experiment", tallies: dict[str, Tally], level: float) -> None:
        setting = experiment.setting
        self.__dict__.update(
            of=experiment.of,
            n=experiment.samples.n,
            reps=experiment.reps,
            level=level,
            at={name: setting.shaped(values.copy()) for name, values in setting.named(slice(None)).items()},
            truth=setting.shaped(experiment.truth.copy()),
            failures={name: setting.shaped(tally.failures) for name, tally in tallies.items()},
            _experiment=experiment,
            _found={name: tally.measures() for name, tally in tallies.items()},
            _title=f"Risk in estimating {experiment.of} under {setting.model}",
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A result cannot be changed.")

    def __getstate__(self) -> dict[str, Any]:
        """The numbers alone, as a user's function may not pickle."""
        return self.__dict__ | {"_experiment": None}

    @cached_property
    def _covered(self) -> dict[str, Array]:
        if self._experiment is None:
            raise ModelError(
                "This study was stored before its coverage was simulated. Run it again for that."
            )
        with np.errstate(all="ignore"):
            return self._experiment.covered(self.level)

    def _part(self, measure: str, part: int) -> dict[str, Any]:
        if measure == "coverage":
            pairs = {name: (p, np.sqrt(p * (1 - p) / self.reps)) for name, p in self._covered.items()}
        else:
            pairs = {name: found[measure] for name, found in self._found.items()}
        shape = np.shape(self.truth)
        return {
            name: pair[part].reshape(shape).copy() if shape else pair[part].item()
            for name, pair in pairs.items()
        }

    def _of(self, measure: str) -> dict[str, Any]:
        return self._part(measure, 0)

    @property
    def se(self) -> _Measures:
        """The Monte Carlo standard errors of the measures, as in ``study.se.mae["ml"]``."""
        return _Errors(self)

    @property
    def notes(self) -> list[str]:
        return [
            f"{name} had no estimate in {int(np.sum(counts)):,} replicates, up to "
            f"{np.max(counts) / self.reps:.2%} of those at one true value. Its measures are over the rest, "
            "and its coverage counts them as misses."
            for name, counts in self.failures.items()
            if np.any(counts)
        ]

    def _columns(self, coverage: bool) -> list[tuple[str, Any]]:
        """A row for each estimator at each true value."""
        names = list(self.failures)

        def column(values: dict[str, Any]) -> Any:
            return np.stack([np.ravel(values[name]) for name in names], axis=1).ravel()

        columns = [("estimator", np.tile(np.array(names, object), np.size(self.truth)))]
        for measure in (*MEASURES, *["coverage"] * coverage):
            columns += [
                (measure + end, column(self._part(measure, part))) for part, end in enumerate(("", "_se"))
            ]
        grid = [(name, np.repeat(values, len(names))) for name, values in self.at.items()]
        return [*columns[:1], *grid, *columns[1:], ("failures", column(self.failures))]

    def to_frame(self, *, coverage: bool = False) -> Any:
        """A polars table, with a row for each estimator at each true value."""
        return table_of(self._columns(coverage), None)

    def to_dict(self, *, coverage: bool = False) -> dict[str, Any]:
        """Plain data for JSON, with None for what is not finite."""
        columns, size = self._columns(coverage), len(self.at)
        rows = records_of(dict(columns[:1] + columns[size + 1 :]))
        for row, at in zip(rows, records_of(dict(columns[1 : size + 1])), strict=False):
            row["at"] = at
        return {"of": self.of, "n": self.n, "reps": self.reps, "notes": self.notes, "rows": rows}

    def _page(self) -> Page:
        columns, size = [values for _, values in self._columns(False)], len(self.at) + 1
        rows = [
            [
                row[0],
                *map(number, row[1:size]),
                *(" ± ".join(rounded_together(*row[k : k + 2])) for k in range(size, len(row) - 1, 2)),
            ]
            for row in zip(*(column[:_SHOWN] for column in columns), strict=True)
        ]
        facts = [f"n = {self.n:,}; {self.reps:,} replicates. After ± is a Monte Carlo standard error."]
        facts += [f"The first {_SHOWN} rows are shown; to_frame() has them all."] * (len(columns[0]) > _SHOWN)
        return Page(self._title, ["", *self.at, "bias", "variance", "MSE", "MAE"], rows, 1, facts, self.notes)

    def __repr__(self) -> str:
        return str(self._page())

    def _repr_html_(self) -> str:
        return self._page().html()
