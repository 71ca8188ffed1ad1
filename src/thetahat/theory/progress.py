"""A line on the terminal that shows how far long work has come."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

_PATIENCE = 2.0


def with_progress(steps: Sequence[T], what: str) -> Iterator[T]:
    """Nothing is shown for short work, nor unless standard error is a terminal."""
    stream, start, shown = sys.stderr, time.monotonic(), False
    try:
        for done, step in enumerate(steps):
            if done and (spent := time.monotonic() - start) > _PATIENCE and stream and stream.isatty():
                left = spent * (len(steps) - done) / done
                print(
                    f"\r{what}: {done / len(steps):.0%}, about {left:.0f} s to go\x1b[K",
                    end="",
                    file=stream,
                    flush=True,
                )
                shown = True
            yield step
    finally:
        if shown:
            print("\r\x1b[K", end="", file=stream, flush=True)
