"""Times jobs in turn, so that a change in the machine's load falls on all of them alike."""

import platform
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from statistics import median


def race(*jobs: Callable[[], object], rounds: int = 9, least: float = 0.05) -> list[float]:
    """The median time of one call of each job. A first call, which may derive or compile, is not counted."""
    repeats = []
    for job in jobs:
        job()
        repeats.append(max(1, int(least / _timed(job, 1))))
    times = [[_timed(job, n) for job, n in zip(jobs, repeats, strict=True)] for _ in range(rounds)]
    return [median(column) for column in zip(*times, strict=True)]


def _timed(job: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        job()
    return (time.perf_counter() - start) / repeats


def duration(seconds: float) -> str:
    unit, size = ("s", 1.0) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def machine(*packages: str) -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    names = [line.partition(":")[2].strip() for line in info.splitlines() if line.startswith("model name")]
    processor = f"{len(names)} cores of {names[0]}" if names else platform.processor()
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return (
        f"{processor}{' with AVX-512' * ('avx512f' in info)}; Python {platform.python_version()}, {versions}."
    )
