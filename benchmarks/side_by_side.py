"""Times jobs in turn, so that a change in the machine's load falls on all of them alike."""

import platform
import time
import tracemalloc
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import median

import numpy as np

Line = tuple[str, str, float, float, float]
"""The work, the peer, our time, the peer's time, and the ratio aimed at."""


def race(*jobs: Callable[[], object], rounds: int = 9, least: float = 0.05) -> list[float]:
    """The median time of one call of each job. A first call, which may derive or compile, is not counted."""
    repeats = []
    for job in jobs:
        job()
        repeats.append(max(1, int(least / _timed(job, 1))))
    times = [[_timed(job, n) for job, n in zip(jobs, repeats, strict=True)] for _ in range(rounds)]
    return [median(column) for column in zip(*times, strict=True)]


def peak_memory(job: Callable[[], object]) -> int:
    """The most bytes that Python and NumPy hold at once beyond what they held before."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _timed(job: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        job()
    return (time.perf_counter() - start) / repeats


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def duration(seconds: float) -> str:
    unit, size = ("s", 1.0) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{rounded(seconds / size)} {unit}"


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


def compare(
    jobs: list[Callable[[np.random.Generator], Iterator[Line]]], packages: list[str], seed: list[str]
) -> None:
    """Print a table of jobs beside their peers and their aims."""
    rng = np.random.default_rng(int(seed[0]) if seed else 0)
    print(machine(*packages), end="\n\n")
    header("Work", "Peer", "thetahat", "Peer's time", "Ratio", "Aim")
    for job in jobs:
        for work, peer, ours, theirs, aim in job(rng):
            verdict = f"{aim:g}x" + ("" if theirs / ours >= aim else " (missed)")
            row(work, peer, duration(ours), duration(theirs), f"{rounded(theirs / ours)}x", verdict)
