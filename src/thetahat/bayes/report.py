"""A posterior as text, plain data, a table, or draws for ArviZ."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import extra
from ..estimation.export import records_of, table_of
from ..estimation.notes import counted_failures, sample_notes
from ..estimation.report import SHOWN_GROUPS, given_sentence, group_rows
from ..estimation.results import Names, with_parameters
from ..models.model import Given
from ..tables import Page, rounded_together
from .solving import STATUSES, Solved, Task

if TYPE_CHECKING:
    from .results import Posterior

_METHODS = {
    "conjugate": "exact",
    "quadrature": "by quadrature",
    "importance": "by importance sampling",
    "laplace": "by Laplace's approximation",
}
_CHAINS = 4


def failure_summary(solved: Solved) -> str:
    return counted_failures(np.array(STATUSES)[solved.status[solved.status > 0]], len(solved.status))


def notes(task: Task, solved: Solved) -> list[str]:
    found = [failure_summary(solved)] if solved.reasons else []
    with np.errstate(all="ignore"):
        cut = {name: share for name, share in task.prior.shares().items() if share < 1 - 1e-6}
    found += [
        f"The prior of {name} is cut to its range, which holds {100 * share:.4g}% of it."
        for name, share in cut.items()
    ]
    if task.prior.jeffreys and (not task.sample.exact or task.sample.window is not None):
        found.append("Jeffreys' prior is that of complete data, with no censoring or truncation.")
    if any(
        len(modes.owner) > len(set(modes.owner))
        for engine in solved.engines
        if (modes := getattr(engine, "modes", None))
    ):
        found.append("The posterior has more than one mode. hpd() shows where its mass lies.")
    if getattr(task.model, "criterion", None) == "median":
        found.append(
            "The median criterion stands in for a likelihood, though it is not the law of the data. Credible "
            'intervals may then cover far less than they say; criterion="mean" has no such fault.'
        )
    return found + sample_notes(task.sample)


def _summaries(post: "Posterior", of: Names, level: float, given: Given) -> dict[str, dict[str, Any]]:
    found = {}
    for text in with_parameters(post.model, of):
        marginal = post.marginal(text, given=given)
        low, high = marginal.interval(level)
        found[text] = {
            "mean": marginal.mean(),
            "sd": marginal.sd(),
            "median": marginal.median(),
            "low": low,
            "high": high,
        }
    return found


def _cells(mean: float, sd: float, median: float, low: float, high: float) -> list[str]:
    spread = min(sd, (high - low) / 2) if sd == sd else (high - low) / 4
    middle, _, first, last = rounded_together(median, spread, low, high)
    return [rounded_together(mean, spread)[0], rounded_together(sd, spread)[0], middle, f"({first}, {last})"]


def describe(post: "Posterior", of: Names, level: float, given: Given, *, brief: bool = False) -> Page:
    groups, remarks = post._task.sample.groups, post.notes
    title = f"Posterior of {post.model}, {_METHODS[post.method]}"
    facts = [f"Prior: {'; '.join(post.prior)}.", *given_sentence(given)]
    if groups is not None and brief and groups.count > SHOWN_GROUPS:
        facts.append("to_frame() and report() summarise each group.")
        return Page(
            f"{title}, {groups.count:,} groups",
            ["parameters"],
            [[name] for name in post.model.parameters],
            1,
            facts,
            remarks,
        )
    summaries = _summaries(post, of, level, given)
    header = ["", "mean", "sd", "median", f"{100 * level:.10g}% credible interval"]
    if post.method != "conjugate" and post._solved.engines and not np.isnan(post.error).all():
        facts.append(f"Estimated error of a marginal cdf: {np.nanmax(post.error):.1g}.")
    if any(not np.isfinite(np.ravel(s["sd"])[post._solved.status == 0]).all() for s in summaries.values()):
        remarks.append(
            "An infinite mean or sd does not exist. A dash is one that does not exist, or was not found."
        )
    if groups is None:
        named = (post.marginal(text, given=given) for text in summaries if post.method == "conjugate")
        facts += [f"{marginal.of} ~ {marginal.distribution}." for marginal in named if marginal.distribution]
        facts += [] if post.log_evidence is None else [f"Log evidence {post.log_evidence:.3f}."]
        rows = [[text, *_cells(**numbers)] for text, numbers in summaries.items()]
        return Page(f"{title}, n = {post.n:,}", header, rows, 1, facts, remarks)
    keys, rows, reasons = groups.columns(), [], post._solved.reasons
    for group in range(groups.count):
        label = [*(str(values[group]) for values in keys.values()), STATUSES[post._solved.status[group]]]
        if group in reasons:
            rows.append([*label, *[""] * len(header)])
            remarks.append(f"{groups.label(group)}: {reasons[group]}")
            continue
        lines = [[text, *_cells(*(v.flat[group] for v in own.values()))] for text, own in summaries.items()]
        rows += group_rows(label, lines)
    return Page(
        f"{title}, {groups.count:,} groups", [*keys, "status", *header], rows, len(keys) + 2, facts, remarks
    )


def as_dict(post: "Posterior", of: Names, level: float, given: Given) -> dict[str, Any]:
    evidence = post.n * np.nan if post.log_evidence is None else post.log_evidence
    records = records_of({"status": post.status, "n": post.n, "error": post.error, "log_evidence": evidence})
    for text, numbers in _summaries(post, of, level, given).items():
        for record, entry in zip(records, records_of(numbers), strict=True):
            record.setdefault("quantities", []).append({"of": text, **entry, "level": level})
    head: dict[str, Any] = {
        "model": repr(post.model),
        "prior": post.prior,
        "method": post.method,
        "notes": post.notes,
    }
    head |= {"given": {name: float(np.asarray(value)) for name, value in given.items()}} if given else {}
    groups = post._task.sample.groups
    if groups is None:
        return head | records[0]
    for group, reason in post._solved.reasons.items():
        records[group]["reason"] = reason
    return head | {
        "groups": [
            {"group": key, **record}
            for key, record in zip(records_of(groups.columns()), records, strict=True)
        ]
    }


def named_columns(post: "Posterior", of: Names, level: float, given: Given) -> list[tuple[str, Any]]:
    summaries = _summaries(post, of, level, given)
    columns = [
        (f"{text}_{key}", values) for text, numbers in summaries.items() for key, values in numbers.items()
    ]
    return [*columns, ("n", post.n), ("status", post.status)]


def as_frame(post: "Posterior", of: Names, level: float, given: Given) -> Any:
    if (groups := (sample := post._task.sample).groups) is not None:
        return table_of([*groups.columns().items(), *named_columns(post, of, level, given)], sample.library)
    summaries = _summaries(post, of, level, given)
    columns = [
        (key, [numbers[key] for numbers in summaries.values()]) for key in next(iter(summaries.values()))
    ]
    return table_of([("quantity", list(summaries)), *columns], sample.library)


def as_datatree(post: "Posterior", size: int, rng: Any) -> Any:
    xarray = extra("xarray", "xarray", "to_datatree()")
    groups, draws = post._task.sample.groups, post.sample(size, rng=rng)
    chains = _CHAINS if size % _CHAINS == 0 else 1
    coordinates: dict[str, Any] = {"chain": np.arange(chains), "draw": np.arange(size // chains)}
    if groups is not None and groups.keys:
        coordinates["group"] = (
            groups.listed() if len(groups.keys) == 1 else list(map(groups.label, range(groups.count)))
        )
    elif groups is not None:
        coordinates |= groups.axes()
    shape = [len(values) for values in coordinates.values()]
    variables = {
        name + "_" * (name in coordinates): (list(coordinates), values.reshape(shape))
        for name, values in draws.items()
    }
    attributes = {"inference_library": "thetahat", "model": repr(post.model), "method": post.method}
    return xarray.DataTree.from_dict({"posterior": xarray.Dataset(variables, coordinates, attributes)})
