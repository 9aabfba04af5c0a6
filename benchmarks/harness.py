"""What the benchmark scripts share: timing, peak memory, and Markdown tables."""

import ctypes
import multiprocessing
import os
import platform
import resource
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

MEMORY_CAP = 12 * 2**30


def timed(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The best wall time of `repeats` calls, in seconds, and the last call's result."""
    best, result = float("inf"), None
    for _ in range(repeats):
        result = None  # Free the last result before the clock starts.
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


def in_child(work: Callable[..., Any], *args: Any, cap: int = MEMORY_CAP) -> Any:
    """Call `work(*args)` in a fresh interpreter that may allocate `cap` bytes at most.

    `work` is a module-level function, and the script needs its `__main__` guard.
    """
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(
        1, context, resource.setrlimit, (resource.RLIMIT_DATA, (cap, cap))
    ) as pool:
        return pool.submit(work, *args).result()


def peak_memory(
    work: Callable[..., Any], prepare: Callable[[], Sequence[Any]] = tuple, cap: int = MEMORY_CAP
) -> int:
    """The most resident bytes that `work(*prepare())` holds beyond its input. Linux with glibc.

    Both run in a capped child, so each is a module-level function or a `partial` of one.
    """
    return in_child(_peak_beyond_input, work, prepare, cap=cap)


def _peak_beyond_input(work: Callable[..., Any], prepare: Callable[[], Sequence[Any]]) -> int:
    inputs = prepare()
    ctypes.CDLL(None).malloc_trim(0)  # Or `work` would reuse, unseen, what `prepare` freed.
    Path("/proc/self/clear_refs").write_text("5")  # Resets this process's high-water mark.
    before = _status_bytes("VmRSS")
    work(*inputs)
    return _status_bytes("VmHWM") - before


def _status_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


def duration(seconds: float) -> str:
    """Three significant figures in a fitting unit."""
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def ratio(numerator: float, denominator: float) -> str:
    """How many times the denominator fits in the numerator, as `12.3x`."""
    return f"{numerator / denominator:,.1f}x"


def print_table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Print a Markdown table, each row as it arrives. The first row's keys are the header."""
    print(f"\n### {title}\n")
    for number, row in enumerate(rows):
        if number == 0:
            _print_row(row)
            _print_row(["---"] + ["---:"] * (len(row) - 1))
        _print_row(row.values())


def _print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_machine(*packages: str) -> None:
    """Print the hardware, and the versions of Python and of the packages measured."""
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    python = platform.python_version()
    print(f"{_processor()}, {os.cpu_count()} cores, {sys.platform}. Python {python}, {versions}.")


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
