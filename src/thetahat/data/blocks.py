"""Groups that Dask holds, split into blocks that each have whole groups."""

from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from ..errors import DataError
from .columns import Table, as_floats, is_lazy
from .groups import Groups, Labels, slices
from .keywords import Columns


def _as_block(shape: tuple[int, ...] | None, dtype: Any, values: Any) -> Any:
    return np.empty(0, dtype) if values is None else np.asarray(values, dtype).reshape(shape or -1)


def _like(blank: Any, frame: Any) -> Any:
    return blank if frame is None else frame


class Blocks(NamedTuple):
    parts: list[Any]
    """Each is a delayed `Columns`, or None for an empty partition."""
    blank: Columns
    """One group with no values."""
    grid: tuple[tuple[int, ...], ...] | None
    """The blocks' lengths along each axis of a result; None for the partitions of a table."""
    labels: Labels | None
    token: str

    @property
    def blank_shape(self) -> tuple[int, ...]:
        return (1,) * len(self.grid or [0])

    @property
    def groups(self) -> Groups:
        return slices(tuple(map(sum, self.grid or ())), 0, self.labels)

    def array(self, parts: list[Any], dtype: Any) -> Any:
        """From one value for each group of each block."""
        import dask.array

        # A text's length differs from block to block.
        dtype, grid = object if dtype.kind == "U" else dtype, self.grid or ((np.nan,) * len(parts),)
        nested = np.empty([len(lengths) for lengths in grid], object)
        for at, part in zip(np.ndindex(nested.shape), parts, strict=True):
            shape = tuple(lengths[i] for lengths, i in zip(grid, at, strict=True))
            block = dask.delayed(partial(_as_block, shape if self.grid else None, dtype))(part)
            nested[at] = dask.array.from_delayed(block, shape, dtype)
        whole = dask.array.block(nested.tolist(), allow_unknown_chunksizes=True)
        return whole if self.labels is None else self.labels.around(whole)

    def frame(self, parts: list[Any], blank: Any) -> Any:
        import dask.dataframe

        blank = blank.iloc[:0]
        parts = [dask.delayed(partial(_like, blank))(part) for part in parts]
        return dask.dataframe.from_delayed(parts, blank, verify_meta=False)


def _of_arrays(keys: list[str], numbers: dict[str, Any], labels: Any, given: Any, *arrays: Any) -> Columns:
    return Columns(dict(zip(keys, arrays, strict=True)) | numbers, labels, Table(None), given, None)


def _split_arrays(read: Columns) -> Blocks:
    import dask.array

    numbers = read.numbers
    arrays = {
        k: v if is_lazy(v) else dask.array.asarray(as_floats(v, k))
        for k, v in read.values.items()
        if k not in numbers
    }
    main, axis = next(iter(arrays.values())), read.given["axis"]
    if (
        not (isinstance(axis, int | np.integer) and -main.ndim <= axis < main.ndim)
        or np.isnan(main.size)
        or not main.size
    ):
        raise DataError(
            f"axis={axis} must be an axis of an array with known lengths above 0, not {main.shape}."
        )
    # A sample lies whole in one block, so the blocks shrink along the other axes if they must.
    main = dask.array.moveaxis(main, axis, -1)
    main = main if main.numblocks[-1] == 1 else main.rechunk(("auto",) * (main.ndim - 1) + (-1,))
    for key, array in arrays.items():
        try:
            moved = array if array.ndim == 1 else dask.array.moveaxis(array, axis, -1)
            if array.ndim not in (1, main.ndim):
                raise ValueError
            arrays[key] = dask.array.broadcast_to(moved, main.shape).rechunk(main.chunks)
        except ValueError:
            raise DataError(
                f"{read.labels[key]!r} has the shape {array.shape}. Give one entry for each value."
            ) from None
    gather = partial(
        _of_arrays, list(arrays), numbers, read.labels, {"axis": -1, "missing": read.given.get("missing")}
    )
    blocks = zip(*(array.to_delayed().ravel() for array in arrays.values()), strict=True)
    blank = gather(*[np.full((1,) * main.ndim, np.nan)] * len(arrays))
    return Blocks(
        [dask.delayed(gather)(*own) for own in blocks], blank, main.chunks[:-1], read.grid, uuid4().hex
    )


def _of_frame(
    names: dict[str, str], numbers: dict[str, Any], labels: Any, given: Any, frame: Any
) -> Columns | None:
    if given["missing"] == "drop":
        frame = frame.dropna(subset=given["by"])
    frame = frame.reset_index(drop=True)
    values = {key: frame[name] for key, name in names.items()} | numbers
    return Columns(values, labels, Table(frame), given, None) if len(frame) else None


def _split_frame(read: Columns) -> Blocks:
    import dask

    frame: Any = read.given.get("data")
    by = read.given["by"]
    keys = list(by) if isinstance(by, list | tuple) else [by]
    numbers = read.numbers
    names: dict[str, Any] = {key: read.table.named.get(key) for key in read.values if key not in numbers}
    if not is_lazy(frame) or not all(
        isinstance(name, str) and name in read.table.names for name in (*keys, *names.values())
    ):
        raise DataError(
            "With Dask, by= and the values name columns of one Dask table in data=. "
            f"Add any other with assign(). Its columns are {read.table.names[:30]}."
        )
    frame = frame[list(dict.fromkeys([*keys, *names.values()]))]
    gather = partial(
        _of_frame, names, numbers, read.labels, {"by": keys, "missing": read.given.get("missing")}
    )
    blank = frame._meta_nonempty.iloc[:1].assign(**dict.fromkeys(set(names.values()) - set(keys), np.nan))
    parts = [dask.delayed(gather)(part) for part in frame.shuffle(on=keys).to_delayed()]
    return Blocks(parts, gather(blank), None, None, uuid4().hex)  # type: ignore[arg-type]


def split(read: Columns) -> Blocks:
    if "by" in read.given and "axis" in read.given:
        raise DataError("by= cannot be used with axis= or dim=. Reshape the data to one long column.")
    return _split_frame(read) if "by" in read.given else _split_arrays(read)
