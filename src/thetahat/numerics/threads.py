"""Threads for large work. The pieces are fixed beforehand, so no result depends on how many there are."""

import os
import threading
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 8
"""Each NumPy call takes the interpreter's lock for a moment, and more threads only queue for it."""

_state = threading.local()


def threads_for(shares: int) -> int:
    """How many threads work that is worth this many may have. Work already in a thread stays there."""
    if shares < 2 or getattr(_state, "busy", False):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(shares, cores, _MOST_THREADS)


def spread(work: Callable[[T], R], pieces: Sequence[T], threads: int | None = None) -> list[R]:
    """Map in order, by default with a thread for each piece as far as there are cores."""
    threads = threads_for(len(pieces)) if threads is None else threads
    if threads < 2:
        return [work(piece) for piece in pieces]
    results: list[Any] = [None] * len(pieces)
    waiting = list(reversed(range(len(pieces))))
    errors: list[BaseException] = []

    def serve() -> None:
        _state.busy = True
        try:
            with np.errstate(all="ignore"):
                while not errors and (i := _next(waiting)) is not None:
                    results[i] = work(pieces[i])
        except BaseException as error:
            errors.append(error)
        finally:
            _state.busy = False

    others = [
        threading.Thread(target=copy_context().run, args=(serve,), daemon=True) for _ in range(threads - 1)
    ]
    for thread in others:
        thread.start()
    serve()
    for thread in others:
        thread.join()
    if errors:
        raise errors[0]
    return results


def _next(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None
