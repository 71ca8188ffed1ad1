"""One huge sample, read a piece at a time: from arrays in memory, or by Dask wherever its chunks are."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..errors import DataError, quoted
from ..numerics.lanes import Array
from ..numerics.threads import alone, spread
from .columns import Table, as_floats, is_lazy, place
from .joining import joined
from .keywords import Columns
from .reading import look_closely, sample_of
from .sample import Sample

R = TypeVar("R")

_PIECE = 2**19
_HUGE_ALONE, _HUGE = 8_000_000, 1_500_000
"""From this many rows on, of exact values alone or with other columns, working copies would pass 200 MB."""
_MINIATURE, _LEAST_KEPT = 50_000, 100


class _Part(NamedTuple):
    """What a task needs besides its columns."""

    labels: dict[str, str]
    drop: bool
    number: int
    start: float
    """Its first row in the whole; NaN where Dask does not know."""

    def place(self, first: int, row: int, label: str) -> str:
        if np.isnan(self.start):
            return f"row {first + row} of {quoted(label)} in partition {self.number} (counting from 0)"
        return place(int(self.start) + first + row, label)


def _length(values: dict[str, Any]) -> int:
    return len(next(iter(values.values())))


def _as_arrays(values: dict[str, Any], labels: dict[str, str]) -> dict[str, Any]:
    return {key: c if type(c) is np.ndarray else as_floats(c, labels[key]) for key, c in values.items()}


def _on_pieces(function: Callable[[Sample], R], part: _Part, values: dict[str, Any]) -> list[R]:
    """The function of each piece of a chunk that has any usable row."""
    found, length = [], _length(values)
    if any(np.ndim(column) and len(column) != length for column in values.values()):
        raise DataError("The columns are split into chunks of different lengths. Rechunk them alike.")
    values = _as_arrays(values, part.labels)
    for first in range(0, length, _PIECE):
        table = Table(None)
        table.place = partial(part.place, first)
        piece = {key: c[first : first + _PIECE] if c.ndim else c for key, c in values.items()}
        try:
            with alone():
                sample = sample_of(
                    Columns(piece, part.labels, table, {"missing": "drop"} if part.drop else {}, None)
                )
                look_closely(sample)
                found.append(function(sample) if sample.used.any() else None)
        except DataError as error:
            error.row = (
                None if error.row is None or np.isnan(part.start) else int(part.start) + first + error.row
            )
            raise
    return found  # type: ignore[return-value]


def _picked(names: dict[str, str], numbers: dict[str, Any], frame: Any) -> dict[str, Any]:
    return {key: frame[name] for key, name in names.items()} | numbers


def _delayed_parts(read: Columns) -> tuple[list[Any], list[float]]:
    """The columns of each of Dask's chunks, and its length."""
    import dask.array

    frame: Any = read.given.get("data")
    numbers = read.numbers
    columns = {key: value for key, value in read.values.items() if key not in numbers}
    if is_lazy(frame) and columns.keys() <= read.table.named.keys():
        names = {key: read.table.named[key] for key in columns}
        parts = frame[list(dict.fromkeys(names.values()))].to_delayed()
        return [dask.delayed(partial(_picked, names, numbers))(part) for part in parts], [np.nan] * len(parts)
    arrays = {k: c.to_dask_array() if hasattr(c, "to_dask_array") else c for k, c in columns.items()}
    if any(np.ndim(array) != 1 for array in arrays.values()):
        raise DataError("The array has several axes. Give axis= for a fit to each slice, or flatten it.")
    chunks = next(array for array in arrays.values() if is_lazy(array)).chunks
    try:
        arrays = {
            k: a if is_lazy(a) else dask.array.from_array(as_floats(a, k), chunks) for k, a in arrays.items()
        }
        blocks = [
            (a if np.isnan(sum(chunks[0])) else a.rechunk(chunks)).to_delayed() for a in arrays.values()
        ]
        parts = [
            dask.delayed(dict)(list(zip(arrays, own, strict=True)), **numbers)
            for own in zip(*blocks, strict=True)
        ]
    except ValueError:
        raise DataError(
            "The columns differ in length, or in chunks of unknown length. Make them alike."
        ) from None
    return parts, list(chunks[0])


class Chunks:
    """Rows are checked each time that they are read, so nothing of their size is kept."""

    def __init__(self, read: Columns) -> None:
        self._read, self.lazy = read, read.lazy
        if self.lazy:
            self._parts, lengths = _delayed_parts(read)
        else:
            values = _as_arrays(read.values, read.labels)
            starts = range(0, _length(values), _PIECE)
            self._parts = [{k: c[i : i + _PIECE] if c.ndim else c for k, c in values.items()} for i in starts]
            lengths = [_PIECE] * len(starts)
        firsts = np.r_[0, np.cumsum(lengths)[:-1]]
        self._places = [_Part(read.labels, read.drop, i, float(first)) for i, first in enumerate(firsts)]

    @staticmethod
    def suit(read: Columns) -> bool:
        """Whether these are one sample that is too large to hold in the usual way."""
        if "by" in read.given or (
            "axis" in read.given and getattr(next(iter(read.values.values())), "ndim", 1) > 1
        ):
            return False
        if read.lazy:
            return True
        columns = [column for column in read.values.values() if not np.isscalar(column)]
        shapes = list({getattr(column, "shape", (0,)) for column in columns} - {()})
        least = _HUGE_ALONE if len(read.values) == 1 and not read.drop else _HUGE
        return (
            len(shapes) == len(shapes[0] if shapes else ()) == 1
            and shapes[0][0] > least
            and read.table.place is place
        )

    def _each(self, function: Callable[[Sample], R]) -> list[R | None]:
        pairs = zip(self._places, self._parts, strict=True)
        if self.lazy:
            import dask

            tasks = [dask.delayed(partial(_on_pieces, function, part))(values) for part, values in pairs]
            found = dask.compute(*tasks)
        else:
            found = spread(lambda pair: _on_pieces(function, *pair), list(pairs))
        return [result for results in found for result in results]

    def map(self, function: Callable[[Sample], R]) -> list[R]:
        """In the order of the rows, so that no sum depends on who computed what."""
        return [result for result in self._each(function) if result is not None]

    def miniature(self) -> Sample:
        """A few of the rows, with the weight of all. If that is every row, it is a sample like any other."""
        parts = self.map(partial(_thinned, max(_MINIATURE // len(self._parts), _LEAST_KEPT)))
        if not parts:
            raise DataError("There are no data: no row has a value. Give at least one.")
        small = joined(*(part for part, _ in parts))
        return replace(
            small, chunks=self if any(cut for _, cut in parts) else None, library=self._read.library
        )

    def gathered(self) -> Sample:
        sample = sample_of(self._read)
        look_closely(sample)
        return sample


def _thinned(size: int, sample: Sample) -> tuple[Sample, bool]:
    """Each kind of row keeps its total weight, and each column its extremes."""
    sample = replace(sample if sample.unused is None else sample.kept(sample.used), unused=None, place=place)
    if len(sample.low) <= size:
        return sample.mapped(np.ndarray.copy), False
    rows, weights = [], []
    for members in sample.kinds():
        own = sample if members is None else sample.mapped(itemgetter(members))
        counts: Array = np.ones(len(own.low)) if own.counts is None else own.counts
        ends = np.unique(
            [
                pick(c)
                for c in (own.low, own.high, *own.covariates.values())
                for pick in (np.argmin, np.argmax)
            ]
        )
        spaced = np.setdiff1d(np.arange(0, len(counts), len(counts) // size | 1), ends)
        spaced = spaced if len(spaced) else ends
        ends = np.setdiff1d(ends, spaced)
        chosen = np.r_[ends, spaced]
        rows.append(chosen if members is None else members[chosen])
        weights += [counts[ends], counts[spaced] * (counts.sum() - counts[ends].sum()) / counts[spaced].sum()]
    return replace(sample.mapped(itemgetter(np.concatenate(rows))), counts=np.concatenate(weights)), True
