"""A result as a reader sees it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import plural
from ..models.model import Given
from ..tables import Page, rounded_together
from .estimators import ESTIMATORS
from .export import all_notes
from .intervals import Interval

if TYPE_CHECKING:
    from .results import Result

_METHODS = {
    "profile": "profile likelihood",
    "wald": "Wald",
    "calibrated": "calibrated by simulation",
    "bootstrap": "bootstrap",
    "credible": "posterior",
}
SHOWN_GROUPS = 10


def _heading(interval: Interval) -> str:
    kind = "interval" if interval.side == "both" else f"{interval.side} limit"
    return f"{100 * interval.level:.10g}% {kind}"


def _cells(value: float, se: float, *ends: float) -> list[str]:
    shown, error, *limits = rounded_together(value, se, *ends)
    return [shown, error, *([f"({limits[0]}, {limits[1]})"] if limits else [])]


def describe_interval(interval: Interval) -> str:
    head = f"{interval.of}: {_heading(interval)} ({_METHODS[interval.method]})"
    if np.ndim(interval.low):
        ends = (np.array2string(end, precision=5, threshold=8) for end in interval)
        return "\n".join(
            [
                head,
                *(f"{name} {end}" for name, end in zip(("low ", "high"), ends, strict=True)),
                *interval.notes,
            ]
        )
    value, _, ends_text = _cells(interval.estimate, interval.se, *interval)
    if interval.method == "credible":
        ends_text = _cells(sum(interval) / 2, (interval.high - interval.low) / 4, *interval)[2]
        return f"{head} {ends_text}"
    return "\n".join([f"{head} {ends_text}, estimate {value}", *interval.notes])


def given_sentence(given: Given) -> list[str]:
    values = [
        f"{name} = {np.asarray(value, float)}".removesuffix(".0") for name, value in (given or {}).items()
    ]
    return [f"Given {', '.join(values)}."] if values else []


def group_rows(label: list[str], lines: list[list[str]]) -> list[list[str]]:
    """A group's lines of a table, with its label on the first alone."""
    return [[*([""] * len(label) if i else label), *line] for i, line in enumerate(lines)]


def describe(result: "Result", intervals: list[Interval], given: Given, *, errors: bool = True) -> Page:
    """Without intervals it is a glance at the first groups; with them it is complete."""
    sample, notes = result._task.sample, all_notes(result, intervals)
    title = f"{result.model} by {ESTIMATORS[result.method]}"
    found = [
        i
        for i in intervals
        if i.method not in ("calibrated", "bootstrap") or not np.isnan([i.low, i.high]).all()
    ]
    header = ["", "estimate", "std. error", *([_heading(found[0])] if found else [])]
    lines: list[Any] = [(i.of, i.estimate, i.se, *(i if found else ())) for i in intervals]
    numbers = lines or [(k, v, result.se[k] if errors else np.nan * v) for k, v in result.params.items()]
    notes += [] if errors else ["Errors and intervals take a while to simulate here. report() has them."]
    others = [f"{_METHODS[i.method]} for {i.of}" for i in found if i.method != found[0].method]
    facts = [f"Intervals: {'; '.join([_METHODS[found[0].method], *others])}."] if found else []
    facts += given_sentence(given)
    if (
        any("failed" in np.ravel(status) for i in intervals for status in i.status)
        and found
        and not result._reasons
    ):
        notes.append("A dash is a number that does not exist, or that could not be found.")

    if sample.groups is None:
        censored = result.n - round(float(result._estimates.events))
        title += f", n = {result.n:,}" + (f" ({censored:,} censored)" if censored else "")
        criteria = f"Log-likelihood {result.loglik:z.3f}, AIC {result.aic:.3f}, BIC {result.bic:.3f}."
        return Page(
            title, header, [[name, *_cells(*rest)] for name, *rest in numbers], 1, [criteria, *facts], notes
        )

    keys, count = sample.groups.columns(), sample.groups.count
    shown = count if intervals else min(count, SHOWN_GROUPS)
    flat: list[Any] = [(name, *map(np.ravel, rest)) for name, *rest in numbers]
    n, status, rows = np.ravel(result.n), np.ravel(result.status), []
    for group in range(shown):
        label = [
            *(str(values[group]) for values in keys.values()),
            str(status[group]),
            f"{n[group]:,}" if n[group] else "",
        ]
        if group in result._reasons:
            rows.append([*label, *[""] * len(header)])
            notes.append(f"{sample.groups.label(group)}: {result._reasons[group]}")
            continue
        rows += group_rows(label, [[name, *_cells(*(c[group] for c in rest))] for name, *rest in flat])
    if shown < count:
        facts.append(f"The first {shown} groups are shown; to_frame() and report() have them all.")
    title += f", {plural(count, 'group')}"
    return Page(title, [*keys, "status", "n", *header], rows, len(keys) + 3, facts, notes)
