"""Threads for large work. The pieces are fixed beforehand, so no result depends on how many there are."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 8
"""Each NumPy call takes the interpreter's lock for a moment, and more threads only queue for it."""

_state = threading.local()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(work: Callable[[T], R], pieces: Sequence[T], *, each: int = 1) -> list[R]:
    """Map in order, with a thread for ``each`` pieces or more. Work already in a thread stays there."""
    wanted = len(pieces) // each
    if wanted < 2 or getattr(_state, "busy", False):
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
        threading.Thread(target=serve, daemon=True) for _ in range(min(wanted, _cores(), _MOST_THREADS) - 1)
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
