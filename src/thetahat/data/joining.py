"""Two samples as one."""

from typing import Any

import numpy as np

from ..errors import DataError
from .groups import Groups
from .keys import Key, by_keys
from .sample import Sample


def joined(first: Sample, *others: Sample) -> Sample:
    """The rows of all, which have each been checked. Groups with the same keys become one."""
    samples = first, *others

    def column(get: Any, default: Any) -> Any:
        found = [get(sample) for sample in samples]
        if all(values is None for values in found):
            return None
        pairs = zip(found, samples, strict=True)
        return np.concatenate([np.broadcast_to(default if v is None else v, s.low.shape) for v, s in pairs])

    low = column(lambda s: s.low, None)
    high = low if all(s.exact for s in samples) else column(lambda s: s.high, None)
    both = Sample(low, high, first.labels, column(lambda s: s.counts, 1.0), library=first.library)
    both.covariates = {
        name: column(lambda s, name=name: s.covariates[name], None) for name in first.covariates
    }
    both.unused, both.dropped = column(lambda s: s.unused, False), sum(s.dropped for s in samples)
    both.summarized = any(s.summarized for s in samples)
    if all(not any(map(np.ndim, s.window or ())) and s.window == first.window for s in samples):
        both.window = first.window
    else:
        both.window = (
            column(lambda s: s.window and s.window[0], -np.inf),
            column(lambda s: s.window and s.window[1], np.inf),
        )
    both.groups, both.faults = first.groups, dict(first.faults)
    for other in others if any(s.groups is not None for s in samples) else ():
        both.groups, places = _merged(both.groups, other.groups)
        both.faults = {int(places[group]): text for group, text in other.faults.items()} | both.faults
    if both.faults and both.groups is not None:
        both.leave_out(np.isin(both.groups.codes, list(both.faults)))
    return both


def _merged(first: Groups | None, second: Groups | None) -> tuple[Groups, Any]:
    """The groups of both, and where those of the second went."""
    if (
        first is None
        or second is None
        or len(first.keys) != len(second.keys)
        or not (first.keys or first.shape == second.shape)
    ):
        raise DataError("The new data must be grouped as the old were. Give the same by= or axis=.")
    if first.labels and second.labels:
        mine, theirs = first.columns(), second.columns()
        if list(mine) != list(theirs) or not all(map(np.array_equal, mine.values(), theirs.values())):
            raise DataError(
                "The new data must have the coordinates of the old, in the same order. Align them."
            )
    places, shape, keys = np.arange(second.count), first.shape, first.keys
    if first.keys:
        names = list(first.keys if first.keys.keys() == second.keys.keys() else second.keys)
        if any(old != new and new in first.keys for old, new in zip(first.keys, names, strict=True)):
            raise DataError(
                f"The old data were grouped by {list(first.keys)}, and the new by {names}. Use the same."
            )
        pairs = zip(first.keys.items(), [second.keys[name] for name in names], strict=True)
        columns = {
            name: Key(
                old.tolist() + new.tolist()
                if old.dtype.kind != new.dtype.kind
                else np.concatenate([old, new]),
                name,
            )
            for (name, old), new in pairs
        }
        union = by_keys(columns, np.ones(first.count + second.count, bool))
        places, shape, keys = union.codes[first.count :], union.shape, union.keys
        if (union.codes[: first.count] != np.arange(first.count)).any() or len(np.unique(places)) < len(
            places
        ):
            raise DataError(
                "Some keys differ too little to be matched. Give them as whole numbers or as text."
            )
    return Groups(np.concatenate([first.codes, places[second.codes]]), shape, keys, first.labels), places
