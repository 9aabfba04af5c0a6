"""Heavily tied scores (rounded, graded, or votes of a forest) are cheaper to count than to sort.

A sample of the scores fills a hash table with one score a slot. Rows that find their score there
are counted in its slot. The rest pass through as they are, so a collision or an unlucky sample
costs time and never exactness.
"""

import numpy as np

from thresholds.core.blocks import blocks, gather
from thresholds.core.tally import Array

MIN_ROWS = 1 << 18
SLOT_BITS = 16
SAMPLE_SIZE = 1 << 15
MAX_MISS_RATE = 1 / 8

# 2**64 over the golden ratio: multiplying by it mixes every bit of a score into the top bits.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def merge_repeats(positive: Array, scores: Array) -> tuple[Array, Array, Array] | None:
    """The same data as far fewer weighted rows: labels, scores and how often each pair occurs.

    None when there are too few rows or too many distinct scores for this to pay.
    """
    if len(scores) < MIN_ROWS:
        return None
    sample = scores[:: max(1, len(scores) // SAMPLE_SIZE)]
    table = np.full(1 << SLOT_BITS, sample[0])
    table[_slots(sample)] = sample
    counts = np.zeros(2 * len(table), np.int64)  # Each slot's negatives, then its positives.
    missed, n_missed = [], 0
    for block in blocks(len(scores)):
        cells = _slots(scores[block])
        misses = np.flatnonzero(gather(table, cells) != scores[block])
        n_missed += len(misses)
        if n_missed > MAX_MISS_RATE * block.stop:
            return None
        missed.append(block.start + misses)
        cells <<= 1
        cells |= positive[block]
        np.add.at(counts, cells, 1)
        np.subtract.at(counts, cells[misses], 1)
    used, rest = np.flatnonzero(counts), np.concatenate(missed)
    return (
        np.concatenate([used % 2 == 1, positive[rest]]),
        np.concatenate([table[used // 2], scores[rest]]),
        np.concatenate([counts[used], np.ones(len(rest))]),
    )


def _slots(scores: Array) -> Array:
    mixed = scores.view(f"u{scores.itemsize}") * _MIXER
    mixed >>= 64 - SLOT_BITS
    return mixed.view(np.int64)
