"""A line that shows how far long work has come, on a terminal or in a notebook."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

_PATIENCE, _PAUSE = 2.0, 0.2
_WIDTH = 60


class Progress:
    """Nothing is shown for short work, nor where standard error goes to a file or a pipe."""

    def __init__(self, what: str, total: int) -> None:
        self._what, self._total, self._stream = what, total, sys.stderr
        self._start, self._shown = time.monotonic(), 0.0

    def _is_watched(self) -> bool:
        stream = self._stream
        return bool(stream) and (type(stream).__module__.startswith("ipykernel") or stream.isatty())

    def show(self, done: int) -> None:
        spent = time.monotonic() - self._start
        if self._what and done and spent > max(_PATIENCE, self._shown + _PAUSE) and self._is_watched():
            left, self._shown = spent * (self._total - done) / done, spent
            self._write(f"{self._what}: {done / self._total:.0%}, about {left:.0f} s to go")

    def close(self) -> None:
        if self._shown:
            self._write("")

    def _write(self, text: str) -> None:
        print(f"\r{text:<{_WIDTH}}", end="" if text else "\r", file=self._stream, flush=True)


def with_progress(steps: Sequence[T], what: str) -> Iterator[T]:
    progress = Progress(what, len(steps))
    try:
        for done, step in enumerate(steps):
            progress.show(done)
            yield step
    finally:
        progress.close()
