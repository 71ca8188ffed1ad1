"""Threads for large work. The pieces are fixed beforehand, so no result depends on how many there are."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np

from ..errors import Error, quoted
from .progress import Progress

T = TypeVar("T")
R = TypeVar("R")

_USUAL_MOST, _MOST = 8, 256
"""Each NumPy call takes the interpreter's lock for a moment, and more threads only queue for it."""

_state = threading.local()
_chosen: int | None = None


def _checked(count: Any, what: str) -> int:
    if isinstance(count, bool) or not (isinstance(count, int | np.integer) and 1 <= count <= _MOST):
        raise Error(f"{what} must be a whole number from 1 to {_MOST}, but it is {quoted(count)}.")
    return int(count)


def set_threads(count: int | None) -> None:
    """Set how many threads large work may use. Results do not depend on it.

    None restores the default: the variable ``THETAHAT_THREADS``, or else one for each core up to 8.

    Examples
    --------
    >>> import thetahat as th
    >>> th.set_threads(1)
    >>> th.get_threads()
    1
    >>> th.set_threads(None)
    """
    global _chosen
    _chosen = None if count is None else _checked(count, "The number of threads")


def get_threads() -> int:
    """How many threads large work may use."""
    if _chosen is not None:
        return _chosen
    if text := os.environ.get("THETAHAT_THREADS", "").strip():
        return _checked(int(text) if text.isdecimal() else text, "THETAHAT_THREADS")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _USUAL_MOST)


@contextmanager
def alone(*, crowded: bool = True) -> Iterator[None]:
    """For work that is already one of many: it starts no threads, and shows no progress."""
    before = getattr(_state, "busy", False), is_crowded()
    _state.busy, _state.crowded = True, crowded
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _state.busy, _state.crowded = before


def is_crowded() -> bool:
    """Whether other threads share the interpreter's lock with this work."""
    return getattr(_state, "crowded", False)


def threads_for(shares: int) -> int:
    """How many threads work that is worth this many may have."""
    return 1 if shares < 2 or getattr(_state, "busy", False) else min(shares, get_threads())


def spread(
    work: Callable[[T], R], pieces: Sequence[T], threads: int | None = None, what: str = ""
) -> list[R]:
    """Map in order, by default with a thread for each piece as far as allowed. ``what`` shows progress."""
    if len(pieces) < 2 or getattr(_state, "busy", False):
        return [work(piece) for piece in pieces]
    results: list[Any] = [None] * len(pieces)
    waiting, errors, progress = (
        list(reversed(range(len(pieces)))),
        dict[int, Exception](),
        Progress(what, len(pieces)),
    )

    def serve(watching: bool) -> None:
        with alone(crowded=count > 1):
            while not errors and (i := _next(waiting)) is not None:
                try:
                    results[i] = work(pieces[i])
                except Exception as error:
                    errors[i] = error
                if watching:
                    progress.show(len(pieces) - len(waiting))

    count = threads_for(len(pieces)) if threads is None else threads
    others = [
        threading.Thread(target=copy_context().run, args=(serve, False), daemon=True)
        for _ in range(count - 1)
    ]
    try:
        for thread in others:
            thread.start()
        serve(True)
        for thread in others:
            thread.join()
    finally:
        # After Ctrl-C the other threads end with the piece that they hold, and nobody waits for that.
        waiting.clear()
        progress.close()
    if errors:
        raise errors[min(errors)]
    return results


def _next(waiting: list[int]) -> int | None:
    with suppress(IndexError):
        return waiting.pop()
    return None
