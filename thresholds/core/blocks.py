"""Long arrays are worked a block at a time, so that temporaries stay in the processor's cache."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from thresholds.core.tally import Array

BLOCK_SIZE = 1 << 16


def blocks(length: int) -> Iterator[slice]:
    """Consecutive slices that cover `range(length)` and never reach past it."""
    for start in range(0, length, BLOCK_SIZE):
        yield slice(start, min(start + BLOCK_SIZE, length))


def gather(values: Array, indices: Array, out: Array | None = None) -> Array:
    """`values[indices]`, faster, for indices known to be in range."""
    return values.take(indices, out=out, mode="wrap")


def gatherable(values: Array) -> Array:
    """`values` made contiguous and aligned once. Otherwise every `gather` would copy it whole."""
    return np.require(values, requirements=["C", "A"])


# Large jobs on several cores, which works because NumPy releases the interpreter lock.
#
# Threads last only as long as one call, so a fork inherits none. No result depends on their number.

ROWS_FOR_A_THREAD = 1 << 18

Item = TypeVar("Item")
Result = TypeVar("Result")

_current = threading.local()


def n_cores() -> int:
    """The cores that this process may use: its CPU affinity, capped by OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cores = cores or 1
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores


def threads_for(n_rows: int) -> int:
    """One for a small job, and for a job inside another, which already has the cores."""
    if n_rows < 2 * ROWS_FOR_A_THREAD or getattr(_current, "is_busy", False):
        return 1
    return min(n_cores(), n_rows // ROWS_FOR_A_THREAD)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], n_rows: int) -> list[Result]:
    """`work` on each item of a job of so many rows. A thread takes neighbouring items."""
    n_threads = min(threads_for(n_rows), len(items))
    if n_threads <= 1:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []

    def run(share: int) -> None:
        _current.is_busy = True
        start, stop = (len(items) * each // n_threads for each in (share, share + 1))
        try:
            for place in range(start, stop):
                if not errors:
                    results[place] = work(items[place])
        except BaseException as error:
            errors.append(error)
        finally:
            _current.is_busy = False

    started = []
    for share in range(1, n_threads):
        thread = threading.Thread(target=run, args=(share,))
        try:
            thread.start()
            started.append(thread)
        except RuntimeError:  # the system allows no more threads
            run(share)
    run(0)
    for thread in started:
        thread.join()
    if errors:
        raise errors.pop(0)
    return [results[place] for place in range(len(items))]


def each_block(work: Callable[[slice], Result], length: int) -> list[Result]:
    """`work` on each block of an array."""
    return in_parallel(work, list(blocks(length)), length)
