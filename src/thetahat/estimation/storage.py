"""A result as a pickle stores it: its specification and its numbers, in plain containers.

Stored pickles name `restore`, so it keeps its place, and reads every version that was ever written.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from ..data.groups import Groups, Labels
from ..data.sample import Sample
from ..errors import DataError, Error
from .estimates import Estimates
from .outcomes import Outcome
from .results import Fit, GroupedFit, Result
from .solving import Task, solve_groups, solve_sample

VERSION = 2
"""Version 1 has no limiting families, and its estimates take the defaults for them."""


def _plain(record: Any) -> dict[str, Any]:
    return {
        field.name: getattr(record, field.name)
        for field in fields(record)
        if field.name not in ("place", "chunks")
    }


def packed(sample: Sample) -> dict[str, Any]:
    sample = sample if sample.chunks is None else sample.whole("Storing a result")
    data, groups = _plain(sample) | {"borrowed": False}, sample.groups
    if groups is not None:
        labels = groups.labels and tuple(groups.labels)
        data["groups"] = {"codes": groups.codes, "shape": groups.shape, "keys": groups.keys, "labels": labels}
    data["high"] = None if sample.exact else sample.high
    return data


def stored(task: Task, estimates: Estimates, reasons: dict[int, str]) -> dict[str, Any]:
    sample = task.sample
    if (sample.borrowed or (sample.chunks and not sample.chunks.lazy)) and not _reproduces(task, estimates):
        raise DataError("The array of this fit has changed since it was made. Fit again, to a copy.")
    names = np.array([outcome.name for outcome in Outcome])[np.asarray(estimates.outcome, int)]
    numbers = estimates._replace(outcome=names)._asdict()
    return {
        "version": VERSION,
        **task._asdict(),
        "sample": packed(sample),
        "estimates": numbers,
        "reasons": reasons,
    }


def _reproduces(task: Task, estimates: Estimates) -> bool:
    try:
        with np.errstate(all="ignore"):
            again = (solve_sample if task.sample.groups is None else solve_groups)(task)[0]
    except Error:
        return False
    return np.array_equal(again.loglik, estimates.loglik, equal_nan=True)


def unpacked(state: dict[str, Any]) -> Sample:
    """The sample of a stored result."""
    if state["version"] > VERSION:
        raise DataError("This result was stored by a later release of thetahat. Upgrade to open it.")
    data = dict(state["sample"])
    data["high"] = data["low"] if data["high"] is None else data["high"]
    if (groups := data["groups"]) is not None:
        labels = groups.get("labels") and Labels(*groups["labels"])
        data["groups"] = Groups(groups["codes"], groups["shape"], groups["keys"], labels)
    return Sample(**data)


def restore(state: dict[str, Any]) -> Result:
    task = Task(state["model"], unpacked(state), state["method"], state["start"])
    kind = Fit if task.sample.groups is None else GroupedFit
    estimates = Estimates(**state["estimates"])
    outcome = np.vectorize(lambda name: Outcome[name], otypes=[int])(estimates.outcome)[()]
    return kind(task, estimates._replace(outcome=outcome), None, state["reasons"])
