"""Long arrays are worked a block at a time, so that temporaries stay in the processor's cache."""

from collections.abc import Iterator

BLOCK_SIZE = 1 << 15


def blocks(length: int) -> Iterator[slice]:
    """Consecutive slices that cover `range(length)` and never reach past it."""
    for start in range(0, length, BLOCK_SIZE):
        yield slice(start, min(start + BLOCK_SIZE, length))
