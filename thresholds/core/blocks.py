"""Long arrays are worked a block at a time, so that temporaries stay in the processor's cache.

Threads share the blocks of a large job, which pays because NumPy releases the interpreter lock.
They last only as long as one call, so a fork inherits none. No result depends on their number.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from thresholds.core.tally import Array

BLOCK_SIZE = 2**16
ROWS_FOR_A_THREAD = 2**18  # With fewer, starting a thread costs more than it saves.

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


def blocks(length: int, least_size: int = 0) -> Iterator[slice]:
    """Yield consecutive slices that cover `range(length)` and never reach past it."""
    size = max(BLOCK_SIZE, least_size)
    for start in range(0, length, size):
        yield slice(start, min(start + size, length))


def gather(values: Array, indices: Array, out: Array | None = None) -> Array:
    """Return `values[indices]` without checking the indices, which must be in range."""
    return values.take(indices, out=out, mode="wrap")


def gatherable(values: Array) -> Array:
    """Make `values` contiguous and aligned once. Otherwise every `gather` would copy it whole."""
    return np.require(values, requirements=["C", "A"])


def n_cores() -> int:
    """Count the cores that this process may use: its CPU affinity, capped by OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cores = cores or 1
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) else cores


def threads_for(n_rows: int) -> int:
    """Return how many threads should share a job of so many rows."""
    # A job inside another already has the cores, and no pool starts once the main thread has ended.
    is_nested = getattr(_this_thread, "is_worker", False)
    if n_rows < 2 * ROWS_FOR_A_THREAD or is_nested or not threading.main_thread().is_alive():
        return 1
    return min(n_cores(), n_rows // ROWS_FOR_A_THREAD)


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], n_rows: int) -> list[Result]:
    """Return the result of `work` on each item of a job of so many rows, in order."""
    n_threads = min(threads_for(n_rows), len(items))
    if n_threads <= 1:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor  # It loads `logging`, which is slow.

    # Each thread takes one run of neighbouring items, since the pool is slow to hand out many.
    ends = [len(items) * each // n_threads for each in range(n_threads + 1)]
    shares = [items[start:stop] for start, stop in pairwise(ends)]
    with ThreadPoolExecutor(n_threads, initializer=_become_worker) as pool:
        results = pool.map(lambda share: [work(item) for item in share], shares)
        return list(chain.from_iterable(results))


def _become_worker() -> None:
    _this_thread.is_worker = True


def each_block(work: Callable[[slice], Result], length: int) -> list[Result]:
    """Return the result of `work` on each block of an array."""
    return in_parallel(work, list(blocks(length)), length)
