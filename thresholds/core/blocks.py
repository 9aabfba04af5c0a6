"""Long arrays are worked a block at a time, so that temporaries stay in the processor's cache."""

from collections.abc import Iterator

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
