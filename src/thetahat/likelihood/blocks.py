"""Runs a generated kernel over its rows, in blocks that stay in the processor's cache."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..numerics.lanes import Array, Index, Lane, is_batch
from ..numerics.threads import is_crowded, spread, threads_for

Rows = Callable[..., tuple[Lane, ...]]

BLOCK = 32_768
_THREADED_BLOCK = 131_072
"""Threads gain only if each NumPy call is long beside a handover of the interpreter's lock."""
_WORTH_A_THREAD = 2**21
"""Rows times scratch arrays, which is a measure of a kernel's work."""
_PIECE = 8192
"""BLAS starts threads of its own for a longer dot product, and its rounding then depends on them."""
_FOLD = 16
_LEAST_FOLDED = 1e-19
_ONES = np.ones(_PIECE)


def sum_rows(
    rows: Rows,
    scratch: int,
    shared: Sequence[Lane],
    columns: Sequence[Array],
    width: int,
    index: Index = None,
) -> Sequence[Lane]:
    """The kernel's sums for ``width`` problems, 0 meaning one in scalars. ``index`` picks their columns."""
    length = len(columns[0])
    if not width:
        if length <= _PIECE:
            return rows(
                shared, columns, np.empty((scratch, length)), np.ndarray.dot, _ONES[:length].dot, _log_totals
            )
        return _long_sums(rows, scratch, shared, columns)
    if length > _PIECE:

        def one(j: int) -> Sequence[Lane]:
            group = j if index is None else index[j]
            own = [column if column.ndim == 1 else column[:, group] for column in columns]
            return _long_sums(rows, scratch, [lane[j] if is_batch(lane) else lane for lane in shared], own)

        return list(np.array([one(j) for j in range(width)]).T)

    step = (_THREADED_BLOCK if is_crowded() else BLOCK) // length
    space = np.empty((scratch, min(step, width), length)).transpose(0, 2, 1)
    pieces = []
    for start in range(0, width, step):
        part = slice(start, min(start + step, width))
        chosen = part if index is None else index[part]
        block = [column[:, None] if column.ndim == 1 else column.T[chosen].T for column in columns]
        lanes = [lane[part] if is_batch(lane) else lane for lane in shared]
        pieces.append(rows(lanes, block, space[:, :, : part.stop - start], *_BY_COLUMN))
    return pieces[0] if len(pieces) == 1 else [np.concatenate(sums) for sums in zip(*pieces, strict=True)]


def _column_dots(a: Array, b: Array) -> Any:
    return np.vecdot(a.T, b.T)


def _column_totals(a: Array) -> Any:
    return np.vecdot(a.T, _ONES[: len(a)])


def _log_totals(a: Array, factor: Lane) -> Any:
    """Sums of log(a factor). A piece is folded into products, which need a sixteenth of the logarithms."""
    if len(a) != _PIECE or a.ndim == 1 or not 1e-16 < factor < 1e16:
        return np.add.reduce(np.log(a * factor))
    products = np.multiply.reduce(a.T.reshape(a.shape[1], _FOLD, -1), axis=1)
    totals = np.add.reduce(np.log(products * factor**_FOLD), axis=1)
    # Two negative values must not pass as positive, nor a product leave the range of floats.
    sound = (np.minimum.reduce(a) > _LEAST_FOLDED * max(1.0, 1 / factor)) & np.isfinite(totals)
    return totals if sound.all() else np.where(sound, totals, np.add.reduce(np.log(a * factor)))


_BY_COLUMN = _column_dots, _column_totals, _log_totals


def _long_sums(rows: Rows, scratch: int, shared: Sequence[Lane], columns: Sequence[Array]) -> Sequence[Lane]:
    """One long sample, folded into pieces that are summed like the groups of a batch."""
    length = len(columns[0])
    whole = length - length % _PIECE
    threads = threads_for(min(length * max(scratch, 1) // _WORTH_A_THREAD, length // _THREADED_BLOCK))
    size = BLOCK if threads == 1 and scratch else _THREADED_BLOCK
    spaces: list[Array] = []

    def block(start: int) -> Array:
        folded = [column[start : min(start + size, whole)].reshape(-1, _PIECE).T for column in columns]
        try:
            space = spaces.pop()
        except IndexError:
            space = np.empty((scratch, size // _PIECE, _PIECE)).transpose(0, 2, 1)
        sums = rows(shared, folded, space[:, :, : folded[0].shape[1]], *_BY_COLUMN)
        spaces.append(space)
        return np.array(sums)

    totals = np.concatenate(spread(block, range(0, whole, size), threads), axis=-1).sum(axis=-1)
    if whole < length:
        totals = totals + sum_rows(rows, scratch, shared, [column[whole:] for column in columns], 0)
    return list(totals) if totals.ndim else []
