"""A result as plain data, and as a table."""

import math
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import extra
from ..models.model import Given
from .intervals import Interval

if TYPE_CHECKING:
    from .results import Result


def plain(values: Any) -> list[Any]:
    """One entry for each group, of types that JSON has."""
    array = np.ravel(values)
    if array.dtype.kind in "mM":
        return [str(value) for value in array]
    return [
        (value if math.isfinite(value) else None)
        if isinstance(value, float)
        else value
        if isinstance(value, str | int)
        else str(value)
        for value in array.tolist()
    ]


def records_of(columns: dict[str, Any]) -> list[dict[str, Any]]:
    lists = [column if isinstance(column, list) else plain(column) for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def as_dict(result: "Result", intervals: list[Interval], given: Given) -> dict[str, Any]:
    columns = {
        "status": result.status,
        "n": result.n,
        "params": records_of(result.params),
        "se": records_of(result.se),
    }
    columns |= {"loglik": result.loglik, "aic": result.aic, "bic": result.bic}
    records = records_of(columns)
    for interval in intervals:
        ends = [list(pair) for pair in zip(*map(plain, interval.status), strict=True)]
        numbers = {key: getattr(interval, key) for key in ("estimate", "se", "low", "high")} | {
            "status": ends
        }
        common = {"level": interval.level, "method": interval.method, "side": interval.side}
        for record, entry in zip(records, records_of(numbers), strict=True):
            record.setdefault("quantities", []).append({"of": interval.of, **entry, **common})
    head: dict[str, Any] = {"model": repr(result.model), "method": result.method}
    head |= (
        {"given": {name: float(np.asarray(value)) for name, value in given.items()}}
        if intervals and given
        else {}
    )
    notes = {"notes": all_notes(result, intervals)}
    groups = result._task.sample.groups
    if groups is None:
        return head | records[0] | notes
    keys = records_of(groups.columns())
    for group, reason in result._reasons.items():
        records[group]["reason"] = reason
    return (
        head
        | notes
        | {"groups": [{"group": key, **record} for key, record in zip(keys, records, strict=True)]}
    )


def all_notes(result: "Result", intervals: list[Interval]) -> list[str]:
    return list(dict.fromkeys([*result.notes, *(note for interval in intervals for note in interval.notes)]))


def _column(values: Any) -> Any:
    """Values of a type that every table library takes."""
    kind = values.dtype.kind
    if values.dtype == "M8[D]":
        return values.tolist()
    if kind in "mM" and not values.dtype.name.endswith(("[ms]", "[us]", "[ns]")):
        return values.astype(f"{kind}8[ms]")
    if kind == "O" and len(kinds := set(map(type, values))) > 1:
        return [float(key) if kinds <= {int, float} else repr(key) for key in values]
    return values.tolist() if kind in "OU" else values


def as_frame(result: "Result", intervals: list[Interval]) -> Any:
    sample = result._task.sample
    columns: dict[str, Any] = {}
    if sample.groups is None and intervals:
        columns["quantity"] = [interval.of for interval in intervals]
        columns |= {key: [getattr(i, key) for i in intervals] for key in ("estimate", "se", "low", "high")}
    elif sample.groups is None:
        columns = {"quantity": list(result.params), "estimate": list(result.params.values())}
        columns["se"] = list(result.se.values())
    else:
        return table_of([*sample.groups.columns().items(), *named_columns(result, intervals)], sample.library)
    return table_of(list(columns.items()), sample.library)


def named_columns(result: "Result", intervals: list[Interval]) -> list[tuple[str, Any]]:
    named = []
    for name, value, se in zip(result.params, result.params.values(), result.se.values(), strict=True):
        named += [] if intervals else [(name, value), (f"{name}_se", se)]
    for i in intervals:
        named += [(i.of, i.estimate), (f"{i.of}_se", i.se), (f"{i.of}_low", i.low), (f"{i.of}_high", i.high)]
    return named + [(name, getattr(result, name)) for name in ("loglik", "aic", "bic", "n", "status")]


def dataset_of(named: list[tuple[str, Any]], groups: Any, result: Any) -> Any:
    """Names are made fit for NetCDF, and each variable keeps its own as ``long_name``."""
    xarray, (dims, coords) = extra("xarray", "xarray", "to_xarray()"), groups.as_labelled()
    variables: dict[str, Any] = {}
    for name, values in named:
        safe = re.sub(r"[\x00-\x1f\x7f]", "_", name.strip().replace("/", " over "))
        safe = safe if safe[:1].isalnum() or safe[:1] == "_" else f"_{safe}"
        while safe in variables or safe in coords or safe in dims:
            safe += "_"
        variables[safe] = dims, getattr(values, "values", values).reshape(groups.shape), {"long_name": name}
    described = {"model": repr(result.model), "method": result.method} if hasattr(result, "model") else {}
    return xarray.Dataset(variables, coords, described)


def table_of(named: list[tuple[str, Any]], library: Any) -> Any:
    """A table of a library's kind. A name that is taken gains an underscore."""
    import narwhals

    columns: dict[str, Any] = {}
    for name, values in named:
        while name in columns:
            name += "_"
        columns[name] = _column(np.ravel(values))
    return narwhals.from_dict(columns, backend=library or "polars").to_native()
