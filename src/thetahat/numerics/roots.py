"""Where a non-decreasing function first reaches zero.

The search runs over the ranks of floating-point numbers rather than their values, so it has no units and no
tolerance: it ends when the two ends of the bracket are neighbours.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ranks = NDArray[np.int64]

_NEWTON_STEPS = 14
_OCTAVE = 2**52  # floats between one power of two and the next
_WHOLE = 2**53  # from here on, every float is a whole number
_FRACTIONS = int(np.float64(_WHOLE).view(np.int64)) - _WHOLE  # floats below it that are not


def first_crossing(
    excess: Callable[..., Any],
    lower: ArrayLike,
    upper: ArrayLike,
    args: tuple[ArrayLike, ...],
    *,
    discrete: bool,
    guess: ArrayLike | None = None,
) -> Floats:
    """The smallest x in [lower, upper] with ``excess(x, *args) >= 0``, or `upper` if there is none.

    `excess` must not decrease in x. It is given flat arrays of the unfinished elements, and finite x only.
    The search widens from `guess`, and keeps to whole numbers if `discrete`. A NaN excess or an empty range
    gives NaN.
    """
    start = np.nan if guess is None else guess
    arrays = np.broadcast_arrays(*(np.asarray(v, float) for v in (lower, upper, start)), *args)
    bottom, top, start, *columns = (array.ravel() for array in arrays)
    if discrete:
        bottom, top = np.ceil(bottom), np.floor(top)
    result = np.full(bottom.shape, np.nan)
    todo = np.flatnonzero(bottom <= top)
    # The answer's rank lies in (low, high].
    low = _rank(np.maximum(bottom[todo], -np.finfo(float).max), discrete) - 1
    high = _rank(top[todo], discrete)
    centre = _rank(np.where(np.isfinite(start[todo]), start[todo], 1.0), discrete)
    at_low, at_high, caution = np.full(todo.size, np.nan), np.full(todo.size, np.nan), np.ones(todo.size)
    reach, failed = 0, np.zeros(todo.size, bool)
    while True:
        done = failed | (low + 1 >= high)
        if done.any():
            result[todo[done]] = np.where(failed[done], np.nan, _value(high[done], discrete))
            state: tuple[Any, ...] = todo, low, high, centre, at_low, at_high, caution
            todo, low, high, centre, at_low, at_high, caution = (part[~done] for part in state)
        if not todo.size:
            break
        # Unsigned, because the width of the whole line does not fit a signed integer.
        width = (high - low).view(np.uint64).astype(float)
        if not discrete:
            centre = np.where(high > 0, 1, -1) * np.abs(centre)
        # Stay within a growing reach of the guess: formulas tend to overflow at extreme ranks.
        pivot = np.clip(centre, low, high)
        probe = low + _false_position(width, at_low, at_high, np.inf if discrete else caution)
        probe = np.clip(pivot + np.clip(probe - pivot, -reach, reach), low + 1, high - 1)
        if not discrete:
            probe[(low < 0) & (high > 0)] = 0  # settles the sign without a walk through the tiny numbers
        found = np.broadcast_to(excess(_value(probe, discrete), *(c[todo] for c in columns)), todo.shape)
        reached, failed = found >= 0, np.isnan(found)
        low, at_low = np.where(reached, low, probe), np.where(reached, at_low, found)
        high, at_high = np.where(reached, probe, high), np.where(reached, found, at_high)
        caution = np.where((high - low > 0.6 * width) & (width < _OCTAVE), 8 * caution, caution)
        reach = min(max(2 * reach, 1 if discrete else _OCTAVE), 2**62)
    result[(result == -np.finfo(float).max) & (bottom == -np.inf)] = -np.inf
    return result.reshape(arrays[0].shape)[()]


def newton_crossing(
    jet: Callable[..., Any], lower: ArrayLike, upper: ArrayLike, guess: ArrayLike, args: tuple[ArrayLike, ...]
) -> Floats:
    """`first_crossing` by Newton's method, for a ``jet`` that gives a unitless excess and its slope.

    What does not converge quickly is left to the bracketing search.
    """
    arrays = np.broadcast_arrays(lower, upper, guess, *args)
    low, high, x, *columns = (np.array(array, float).ravel() for array in arrays)
    x = np.where((x > low) & (x < high), x, (low + high) / 2)
    todo = np.flatnonzero(~np.isnan(low) & ~np.isnan(high) & ~np.isnan(columns).any(axis=0))
    result = np.full(x.shape, np.nan)
    for _ in range(_NEWTON_STEPS):
        at = x[todo]
        excess, slope = jet(at, *(column[todo] for column in columns))
        low[todo], high[todo] = np.where(excess < 0, at, low[todo]), np.where(excess >= 0, at, high[todo])
        better = at - excess / slope
        inside = (better >= low[todo]) & (better <= high[todo]) & (slope > 0) & (slope < np.inf)
        done = inside & (np.abs(excess) < np.where(better == at, 1e-3, 1e-9))
        result[todo[done]] = better[done]
        middle = (low[todo] + high[todo]) / 2
        x[todo] = np.where(inside, better, np.where(np.isfinite(middle), middle, at))
        if not len(todo := todo[~done]):
            break
    else:
        rest = tuple(column[todo] for column in columns)
        result[todo] = first_crossing(
            lambda *values: jet(*values)[0], low[todo], high[todo], rest, discrete=False, guess=x[todo]
        )
    return result.reshape(arrays[0].shape)[()]


def _false_position(width: Floats, at_low: Floats, at_high: Floats, caution: Floats | float) -> Ranks:
    """The chord's crossing, pushed towards the middle so that both ends of the bracket close in.

    Caution grows with each poor step, so a function that defeats interpolation is soon simply bisected.
    """
    chord = width / (1 - at_high / at_low)
    push = caution * np.maximum(1, width**2 / (8 * _OCTAVE))
    offset = np.clip(width / 2, chord - push, chord + push)
    return np.where(np.isnan(offset), width / 2, offset).astype(np.int64)


def _rank(x: Floats, discrete: bool) -> Ranks:
    """The position of x among the floats, or among the whole floats, counted from zero."""
    size = np.abs(x)
    rank = size.view(np.int64)
    if discrete:
        rank = np.where(size < _WHOLE, np.minimum(size, _WHOLE).astype(np.int64), rank - _FRACTIONS)
    return np.where(x < 0, -rank, rank)


def _value(rank: Ranks, discrete: bool) -> Floats:
    count = np.abs(rank)
    size = (
        np.where(count < _WHOLE, count, (count + _FRACTIONS).view(float)) if discrete else count.view(float)
    )
    return np.where(rank < 0, -size, size)
