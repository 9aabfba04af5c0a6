"""Long arrays are worked a block at a time, so that temporaries stay in the processor's cache."""

import mmap
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from thresholds.core.tally import Array

BLOCK_SIZE = 1 << 15
WORTH_A_THREAD = 1 << 21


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


@contextmanager
def paging_in(*buffers: Array) -> Iterator[None]:
    """Have the system supply the pages of empty arrays on another core, while the block runs.

    A first write to fresh memory is slow, in a virtual machine above all.
    """

    def touch() -> None:
        for buffer in buffers:
            buffer[:: mmap.PAGESIZE // buffer.itemsize] = 0

    helper = threading.Thread(target=touch)
    if len(buffers[0]) >= WORTH_A_THREAD:
        with suppress(RuntimeError):  # where no thread may be started, the pages come later
            helper.start()
    try:
        yield
    finally:
        if helper.is_alive():
            helper.join()
