"""A sample reduced to its sufficient statistics.

They are held as a few of its own rows, weighted so that each statistic has the same sum. Rows need no
pivot, so summaries merge at any offset, and every verb takes them as it takes a sample.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from ..data.joining import joined
from ..data.sample import Sample
from ..errors import DataError, ModelError
from ..models.model import Model
from ..numerics.coresets import equivalent_rows
from ..numerics.lanes import Array, Integers
from ..symbolic.factorize import Factoriser
from ..symbolic.primitive import Expr, as_expr, substitute, symbols_in
from ..symbolic.source import compile_values
from .admission import admit
from .chart import CENTRE, Chart, chart_of
from .objective import log_term
from .terms import ABOVE, BELOW, BETWEEN, EXACT, HIGH, X

_MOST_DISTINCT = 10_000


def statistics_of(model: Model, kind: str, truncated: bool) -> list[Expr] | None:
    """The functions of a row, about a pivot, whose sums give one kind of term; None if there are none."""
    # Under truncation, a range is cut to the limits, and the normaliser has each row's covariates.
    if model.latent or (truncated and (kind != EXACT or model.covariates)):
        return None
    structure, chart = model.structure, chart_of(model)

    def derive() -> list[Any]:
        names = [structure.symbols[name] for name in structure.parameters]
        term = log_term(_as_written(chart), kind)
        found = Factoriser([X, HIGH, *chart.columns], names, {X: CENTRE}).statistics(term)
        return [found]

    return chart.keep(("statistics", kind), derive)[0]  # type: ignore[no-any-return]


def _as_written(chart: Chart) -> Chart:
    """With the parameters themselves in each slot, so that no statistic depends on the design."""
    plain = object.__new__(Chart)
    plain.__dict__.update(vars(chart), slots=chart.structure.expressions, inner={})
    return plain


def _kind_of(model: Model, sample: Sample) -> tuple[str, Array, Array]:
    """Of rows that are all of one kind; and their values as its term takes them."""
    low, high = sample.low, sample.high
    if low[0] == high[0]:
        return EXACT, low, high
    kind = BELOW if low[0] == -np.inf else ABOVE if high[0] == np.inf else BETWEEN
    return kind, high if kind == BELOW else low - model.discrete, high


def _distinct(model: Model, sample: Sample, counts: Array, kind: str) -> tuple[Integers, Array]:
    """Where nothing reduces, equal rows are still one."""
    columns = [sample.low, sample.high, *sample.covariates.values()]
    if kind != EXACT or model.discrete:
        keys = columns[0] if sample.exact and not sample.covariates else np.array(columns)
        _, rows, which = np.unique(keys, axis=-1, return_index=True, return_inverse=True)
        if len(rows) <= _MOST_DISTINCT:
            return rows, np.bincount(which.ravel(), counts).astype(float)
    what = "values" if kind == EXACT else "censored values"
    raise ModelError(
        f"No sufficient statistics are known for these {what} under {model}. Fit the data themselves, as "
        "a Dask array if they are too large for memory."
    )


def _table(model: Model, kind: str, statistics: list[Expr], columns: list[Array], centre: float) -> Array:
    chart = chart_of(model)
    inputs = [X, HIGH, *chart.columns]
    compute = chart.keep(
        ("row statistics", kind), lambda: compile_values(statistics, [*inputs, CENTRE, *chart.fixed], inputs)
    )
    table = np.empty((len(statistics), len(columns[0])))
    for row, values in zip(table, compute(*columns, centre, *model.fixed.values()), strict=True):
        row[...] = values
    return table


def _spanned(own: Model, other: Model, sample: Sample) -> bool:
    """Whether, over the range of exact values, the other's statistics are combinations of those kept."""
    statistics = [statistics_of(model, EXACT, False) for model in (own, other)]
    if own.covariates or None in statistics:
        return False
    x = np.linspace(sample.low.min(), sample.low.max(), 501)
    x = np.unique(x.round()) if own.discrete else x
    kept, wanted = (
        _table(m, EXACT, s or [], [x, x], x.mean()) for m, s in zip((own, other), statistics, strict=True)
    )
    if not (np.isfinite(kept).all() and np.isfinite(wanted).all()):
        return False
    kept, wanted = ((t - t.mean(axis=1, keepdims=True)).T for t in (kept, wanted))
    kept /= np.maximum(np.abs(kept).max(axis=0), 1e-300)
    gaps = wanted - kept @ np.linalg.lstsq(kept, wanted, rcond=1e-10)[0]
    return bool((np.abs(gaps) <= 1e-12 * np.abs(wanted).max(axis=0)).all())


def _reduced_kind(model: Model, sample: Sample) -> tuple[Integers, Array]:
    """The rows that are kept of one kind in one group, and their weights."""
    kind, x, high = _kind_of(model, sample)
    counts = np.ones(len(x)) if sample.counts is None else sample.counts
    if (statistics := statistics_of(model, kind, sample.window is not None)) is None:
        return _distinct(model, sample, counts, kind)
    # An end of the support may rest on the extremes, and the start on their spread.
    ends, rest = np.unique([x.argmin(), x.argmax()]), np.ones(len(x), bool)
    rest[ends] = False
    centre = np.clip(np.average(x, weights=counts), x[ends].min(), x[ends].max())
    table = _table(model, kind, statistics, [x, high, *sample.covariates.values()], centre)
    if not np.isfinite(table).all():
        return _distinct(model, sample, counts, kind)
    rows, weights = equivalent_rows(table[:, rest], counts[rest])
    return np.r_[ends, np.flatnonzero(rest)[rows]], np.r_[counts[ends], weights]


def reduced(model: Model, sample: Sample) -> Sample:
    if any(map(np.ndim, sample.window or ())):
        raise ModelError(
            "A summary cannot hold a limit of truncation for each row. Give limits that all share."
        )
    sample = replace(admit(model, sample)[0], unused=None)
    groups, rows, weights = sample.groups, [np.empty(0, np.intp)], [np.empty(0)]
    codes = None if groups is None else groups.codes
    for members in sample.kinds():
        places = np.arange(len(sample.low)) if members is None else members
        parts = [places]
        if codes is not None:
            places = places[np.argsort(codes[places], kind="stable")]
            parts = np.split(places, np.flatnonzero(np.diff(codes[places])) + 1)
        for part in filter(len, parts):
            kept, own = _reduced_kind(
                model,
                sample if len(part) == len(sample.low) and codes is None else sample.mapped(itemgetter(part)),
            )
            rows.append(part[kept])
            weights.append(own)
    chosen = np.concatenate(rows)
    small = sample.mapped(itemgetter(chosen), groups and replace(groups, members=groups.of(chosen)))
    return replace(
        small,
        counts=np.concatenate(weights),
        summarized=True,
        extent=None,
        layout=None,
        glimpsed=False,
        borrowed=False,
        place=Sample.place,
    )


def merged(model: Model, samples: Sequence[Sample]) -> Sample:
    if any(
        not np.array_equal(s.window or (-np.inf, np.inf), samples[0].window or (-np.inf, np.inf))
        for s in samples
    ):
        raise DataError(
            "These summaries are of data with different limits of truncation, so they do not merge."
        )
    return reduced(model, joined(*samples))


def check_serves(own: Model, other: Model, sample: Sample) -> None:
    """A summary serves another model only if it has kept each statistic that the other needs."""

    def needed(model: Model, kind: str) -> set[Expr] | None:
        if (found := statistics_of(model, kind, sample.window is not None)) is None:
            return None
        numbers = {model.structure.symbols[name]: as_expr(float(v)) for name, v in model.fixed.items()}
        return {substitute(statistic, numbers) for statistic in found if symbols_in(statistic)}

    for members in sample.kinds() if len(sample.low) and other != own else ():
        rows = sample if members is None else sample.mapped(itemgetter(members))
        kind = _kind_of(own, rows)[0]
        kept, wanted = needed(own, kind), needed(other, kind)
        alike = own.discrete == other.discrete and set(other.covariates) <= set(own.covariates)
        served = kept is None or (wanted is not None and wanted <= kept)
        if not (alike and (served or (kind == EXACT and _spanned(own, other, rows)))):
            raise ModelError(
                f"A summary for {own} lacks statistics that {other} needs. Summarise for that model."
            )
