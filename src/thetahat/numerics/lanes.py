"""One number for each problem of a batch.

A *lane* is an array of shape ``(batch,)`` or, for a batch of one, a NumPy scalar. Arithmetic on a
scalar costs a tenth of that on an array of length one, and the same code serves both. Vectors and
matrices are lists of lanes. An *index* names the problems that a call is about, ``None`` being all.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.intp]
Lane: TypeAlias = Any
Index: TypeAlias = Integers | None


def is_batch(lane: Lane) -> bool:
    return type(lane) is np.ndarray


def choose(condition: Lane, yes: Lane, no: Lane) -> Lane:
    if type(condition) is np.ndarray:
        return np.where(condition, yes, no)
    return yes if condition else no


def choose_all(condition: Lane, yes: Sequence[Lane], no: Sequence[Lane]) -> Sequence[Lane]:
    if type(condition) is np.ndarray:
        return yes if condition.all() else [np.where(condition, a, b) for a, b in zip(yes, no, strict=True)]
    return yes if condition else no


def some(condition: Lane) -> bool:
    return bool(condition.any() if type(condition) is np.ndarray else condition)


def every(condition: Lane) -> bool:
    return bool(condition.all() if type(condition) is np.ndarray else condition)


def negate(condition: Lane) -> Lane:
    return ~condition if type(condition) is np.ndarray else not condition


def larger(a: Lane, b: Lane) -> Lane:
    """The larger of two lanes; NaN if the first is."""
    if type(a) is np.ndarray or type(b) is np.ndarray:
        return np.maximum(a, b)
    return b if b > a else a


def smaller(a: Lane, b: Lane) -> Lane:
    """The smaller of two lanes; NaN if the first is."""
    if type(a) is np.ndarray or type(b) is np.ndarray:
        return np.minimum(a, b)
    return b if b < a else a


def finite(lane: Lane) -> Lane:
    return abs(lane) < np.inf


def inner(a: Sequence[Lane], b: Sequence[Lane]) -> Lane:
    total = a[0] * b[0]
    for i in range(1, len(a)):
        total = total + a[i] * b[i]
    return total


def take(lanes: Sequence[Lane], index: Index) -> Sequence[Lane]:
    """The lanes of some problems. A scalar is common to all, and stays as it is."""
    if index is None:
        return lanes
    return [lane[index] if type(lane) is np.ndarray else lane for lane in lanes]


def within(outer: Index, index: Index) -> Index:
    """The problems that ``index`` names among those that ``outer`` names."""
    if index is None:
        return outer
    return index if outer is None else outer[index]


def stack(lanes: Sequence[Lane], size: int) -> Array:
    """Lanes as one array, ``(len(lanes), size)``."""
    table = np.empty((len(lanes), size))
    for i, lane in enumerate(lanes):
        table[i] = lane
    return table


class Roster:
    """The problems of an iteration that are still running, and the results of those that are not."""

    __slots__ = ("_size", "_table", "index")

    def __init__(self, like: Lane) -> None:
        self.index: Index = None
        self._size = len(like) if type(like) is np.ndarray else 0
        self._table: Any = None

    def retire(self, done: Lane, record: Sequence[Lane]) -> Index:
        """Keep the records of finished problems. Return where the others are, or None if there are none."""
        if not self._size:
            self._table = record
            return None
        if self._table is None:
            self._table = [np.empty(self._size, np.result_type(lane)) for lane in record]
        finished = np.flatnonzero(done)
        place = within(self.index, finished)
        for column, lane in zip(self._table, take(record, finished), strict=True):
            column[place] = lane
        running = np.flatnonzero(~done)
        self.index = within(self.index, running)
        return running if len(running) else None

    @property
    def records(self) -> Sequence[Lane]:
        return self._table  # type: ignore[no-any-return]
