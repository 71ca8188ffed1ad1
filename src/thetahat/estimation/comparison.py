"""What a comparison of models returns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import ModelError, plural
from ..likelihood.information import moves_a_sharp_end
from ..numerics.lanes import Lane
from ..tables import Page, number
from .export import dataset_of, table_of
from .results import Result

CRITERIA = {"aic": "AIC", "aicc": "AICc", "bic": "BIC"}
_COLUMNS = ("loglik", *CRITERIA, "delta", "weights")


class Comparison:
    """Models ranked on the same data. Each figure is a dict by model; with groups, of arrays over them.

    Attributes
    ----------
    names : list
        The best first, and those with no fit last. With groups, by how many each wins.
    fits : dict
        The fit of each model that has one.
    loglik, aic, aicc, bic : dict
        NaN with no fit. AICc is infinite with fewer than two values more than parameters.
    delta, weights : dict
        The criterion less the best one, and exp(-delta/2) as a share of its total.
    reasons : dict
        Why a model has no fit. With groups, a text for each group of each model that fails in any.
    best_name : str or array
        Empty for a group with no best model.
    """

    criterion: str
    names: list[str]
    fits: dict[str, Result]
    loglik: dict[str, Any]
    aic: dict[str, Any]
    aicc: dict[str, Any]
    bic: dict[str, Any]
    delta: dict[str, Any]
    weights: dict[str, Any]
    reasons: dict[str, Any]
    best_name: Any
    notes: list[str]
    _given: tuple[Any, ...]
    _sample: Any

    def __init__(
        self, fits: Mapping[str, Any], failures: Mapping[str, str], criterion: str, notes: Sequence[str]
    ) -> None:
        first, names = next(iter(fits.values())), [*fits, *failures]

        def gathered(figure: Any) -> Lane:
            rows = [np.ravel(figure(fit)) for fit in fits.values()]
            return np.array(rows + [np.full(len(rows[0]), np.nan)] * len(failures))

        found = {key: gathered(lambda fit, key=key: getattr(fit, key)) for key in ("loglik", "aic", "bic")}
        n, k = gathered(lambda fit: fit.n), gathered(lambda fit: 0 * fit.n + len(fit.model.parameters))
        with np.errstate(all="ignore"):
            found["aicc"] = found["aic"] + 2 * k * (k + 1) / np.maximum(n - k - 1, 0)
            scores = np.where(np.isnan(found[criterion]), np.inf, found[criterion])
            found["delta"] = found[criterion] - scores.min(axis=0)
            shares = np.exp(-found["delta"] / 2)
            found["weights"] = shares / np.nansum(shares, axis=0)
        best, sample = (
            np.where(np.isfinite(scores.min(axis=0)), scores.argmin(axis=0), -1),
            first._task.sample,
        )
        if sample.groups is None and best[0] < 0:
            raise ModelError(
                "AICc needs two values more than parameters. Add data, or rank by another criterion."
            )
        wins = np.bincount(best + 1, minlength=len(names) + 1)[1:]
        order = np.argsort(scores[:, 0] if sample.groups is None else -wins, kind="stable")
        reasons: dict[str, Any] = dict(failures)
        if sample.groups is not None:
            reasons = {name: np.full(sample.groups.shape, text, object) for name, text in failures.items()}
            reasons |= {name: fit.reasons for name, fit in fits.items() if fit._reasons}
        edged = [name for name, fit in fits.items() if moves_a_sharp_end(fit.model.structure)]
        self.__dict__.update(
            {key: {names[i]: first._shaped(rows[i]) for i in order} for key, rows in found.items()},
            criterion=criterion,
            names=[names[i] for i in order],
            fits={names[i]: fits[names[i]] for i in order if names[i] in fits},
            reasons=reasons,
            best_name=first._shaped(np.array([*names, ""])[best]),
            notes=[
                *notes,
                *(
                    f"{name} fits an end of its support, which the penalty counts too lightly."
                    for name in edged
                ),
            ],
            _given=(dict(fits), dict(failures), criterion, list(notes)),
            _sample=sample,
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A result cannot be changed.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Comparison, self._given

    @property
    def groups(self) -> Any:
        """Each group's key; None for one sample."""
        return None if self._sample.groups is None else self._sample.groups.listed()

    @property
    def best(self) -> Result:
        if self._sample.groups is not None:
            raise ModelError("Each group has its own best model. Use best_name, and fits[name].")
        return self.fits[self.best_name]

    def _named_columns(self) -> list[tuple[str, Any]]:
        figures = [(f"{name}_{key}", getattr(self, key)[name]) for name in self._given[0] for key in _COLUMNS]
        return [("best", self.best_name), *figures]

    def to_xarray(self) -> Any:
        """For groups: the best model's name and each model's figures, as a Dataset."""
        if self._sample.groups is None:
            raise ModelError("to_xarray() is for groups. Use to_frame().")
        return dataset_of(self._named_columns(), self._sample.groups, None)

    def _columns(self) -> dict[str, Lane]:
        """Each with a row for each group, and a column for each model."""
        count, fits = np.size(self.best_name), [self.fits.get(name) for name in self.names]
        columns = {"model": [np.full(count, name) for name in self.names]}
        columns |= {key: [np.ravel(row) for row in getattr(self, key).values()] for key in _COLUMNS}
        columns["status"] = [np.ravel(fit.status) if fit else np.full(count, "failed") for fit in fits]
        columns["reason"] = [
            np.ravel(self.reasons.get(name, [""] * count)).astype(object) for name in self.names
        ]
        return {key.replace("weights", "weight"): np.array(rows).T for key, rows in columns.items()}

    def _rows(self) -> list[tuple[str, Any]]:
        groups = self._sample.groups
        keys = (
            []
            if groups is None
            else [(k, np.repeat(v, len(self.names))) for k, v in groups.columns().items()]
        )
        return [*keys, *self._columns().items()]

    def to_frame(self) -> Any:
        """A row for each model, in each group: a table of the input's kind, else polars."""
        return table_of(self._rows(), self._sample.library)

    def to_dict(self) -> dict[str, Any]:
        """As plain data for JSON, with None for what is not finite."""

        def plain(value: Any) -> Any:
            return np.where(np.isfinite(value), value, np.array(None)).tolist()

        models = {
            name: {key: plain(getattr(self, key)[name]) for key in _COLUMNS}
            | {"reason": np.asarray(self.reasons.get(name)).tolist()}
            | {"fit": self.fits[name].to_dict() if name in self.fits else None}
            for name in self.names
        }
        best = np.asarray(self.best_name).tolist()
        return {"criterion": self.criterion, "best": best, "models": models, "notes": list(self.notes)}

    def _page(self) -> Page:
        label, groups, notes = CRITERIA[self.criterion], self._sample.groups, list(self.notes)
        if groups is not None:
            wins = [np.count_nonzero(self.best_name == name) for name in self.names]
            lost = [np.count_nonzero(np.isnan(self.loglik[name])) for name in self.names]
            rows = [[name, f"{a:,}", f"{b:,}"] for name, a, b in zip(self.names, wins, lost, strict=True)]
            title = f"Models by {label}, {plural(groups.count, 'group')}"
            facts = ["best_name has each group's best model, and to_frame() all the figures."]
            return Page(title, ["", "best in", "no fit in"], rows, 1, facts, notes)
        rows = [
            [
                name,
                fit.status,
                str(len(fit.model.parameters)),
                *(f"{getattr(self, key)[name]:z.2f}" for key in _COLUMNS[:-1]),
                number(round(self.weights[name], 3)),
            ]
            for name, fit in self.fits.items()
        ]
        header = ["", "status", "parameters", "log-likelihood", *CRITERIA.values(), "delta", "weight"]
        rows += [[name, "no fit", *["-"] * (len(header) - 2)] for name in self.reasons]
        notes += [f"{name}: {reason}" for name, reason in self.reasons.items()]
        return Page(f"Models by {label}, n = {self.best.n:,}", header, rows, 2, [], notes)

    def report(self) -> str:
        """As text. With groups, each one's best model follows the summary."""
        page, groups = self._page(), self._sample.groups
        if groups is None:
            return str(page)
        keys, best = groups.columns(), np.ravel(self.best_name)
        weights = np.fmax.reduce([np.ravel(weight) for weight in self.weights.values()])
        rows = [
            [*(str(values[i]) for values in keys.values()), name or "-", number(round(weights[i], 3))]
            for i, name in enumerate(best.tolist())
        ]
        texts = next(iter(self.reasons.values()), np.array([])).ravel()
        notes = [f"{groups.label(int(i))}: {texts[i]}" for i in np.flatnonzero(best == "") if len(texts)]
        each = Page("Each group", [*keys, "best", "weight"], rows, len(keys) + 1, [], notes)
        return f"{page._replace(facts=[])}\n\n{each}"

    def __repr__(self) -> str:
        return str(self._page())

    def _repr_html_(self) -> str:
        return self._page().html()
