"""Turns cells such as ``<0.5``, ``120+`` and ``ND`` into limits and the library's flags of censoring."""

from collections.abc import Collection
from typing import Any

import numpy as np

from thetahat.cli.cells import UNDETECTED
from thetahat.cli.columns import Columns
from thetahat.errors import plural
from thetahat.models.functions import ATOM
from thetahat.models.model import Model

_SIGNS = {"left": ["<", "<=", UNDETECTED], "right": [">", ">="]}


def read_values(
    columns: Columns, keywords: dict[str, Any], detection: float | str | None, models: Collection[Model]
) -> dict[str, Any]:
    """Read the column of ``x``, and return the flags that its censored cells call for."""
    name = keywords["x"]
    values, censored, _ = columns.numbers(name)
    if censored.is_empty():
        columns[name] = values.to_numpy()
        return {}
    x, rows, signs = values.to_numpy(writable=True), censored["row"].to_numpy(), censored["sign"]

    def having(*wanted: str) -> Any:
        return rows[signs.is_in(wanted).to_numpy()]

    if len(undetected := having(UNDETECTED)):
        x[undetected] = _detection_limits(columns, name, undetected, detection)
    below, above = having("<", UNDETECTED), having(">")
    # The library's ranges include their ends, which matters wherever a single value has a probability.
    if any(model.discrete for model in models):
        x[below], x[above] = np.ceil(x[below]) - 1, np.floor(x[above]) + 1
        columns.notes.append("taken as counts, so < and > exclude their limits")
    elif any(model.atom for model in models):
        x[above[x[above] == 0]] = ATOM
    columns[name] = x

    flags = {}
    for side, wanted in _SIGNS.items():
        if len(marked := having(*wanted)):
            keyword = f"{side}_censored"
            flags[keyword] = _flags(columns, name, marked, keywords[keyword], side)
            columns.notes.append(plural(len(marked), f"{side}-censored cell"))
    return flags


def _detection_limits(columns: Columns, name: str, rows: Any, detection: float | str | None) -> Any:
    limits = columns[detection][rows] if isinstance(detection, str) else np.full(len(rows), detection, float)
    if len(unknown := rows[np.isnan(limits)]):
        remedy = (
            "Give the limit with --detection-limit" if detection is None else "Fill in its detection limit"
        )
        raise columns.refusal(
            name,
            int(unknown[0]),
            f"a censored value with no limit. {remedy}, or write it in the cell, as in <0.5. "
            "If it means that nothing was measured, add --na with that text.",
        )
    return limits


def _flags(columns: Columns, name: str, marked: Any, given: str | None, side: str) -> Any:
    """The marked rows, with those that a column of flags adds."""
    flags = np.zeros(len(columns[name]), bool) if given is None else columns[given].copy()
    if given is not None and len(denied := marked[flags[marked] == 0]):
        raise columns.refusal(
            name,
            int(denied[0]),
            f"but the column of --{side}-censored says that it is exact. Correct either.",
        )
    flags[marked] = True
    return flags
