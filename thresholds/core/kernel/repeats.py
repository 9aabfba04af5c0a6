"""Heavily tied scores (rounded, graded, or votes of a forest) are cheaper to count than to sort.

A sample of the scores fills a hash table with one score a slot. Rows that find their score there
are counted in its slot. The rest pass through as they are, so a collision or an unlucky sample
costs time and never exactness.
"""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from thresholds.core.blocks import blocks, gather, in_parallel
from thresholds.core.tally import Array

MIN_ROWS = 1 << 18
SLOT_BITS = 16
SAMPLE_SIZE = 1 << 15
MAX_MISS_RATE = 1 / 8
# The rows that share one set of sums. It is fixed, so that their rounding is too.
SPAN = 1 << 20

# 2**64 over the golden ratio: multiplying by it mixes every bit of a score into the top bits.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class _TooManyMissesError(Exception):
    """The scores are not tied enough."""


def merge_repeats(
    positive: Array, scores: Array, weights: Array | None, squares: bool
) -> tuple[Array, dict[str, Array]] | None:
    """Reduce the rows to far fewer scores, and what the rows of each add to a tally's sums.

    The result is None when there are too few rows or too many distinct scores to gain by it.
    """
    if len(scores) < MIN_ROWS:
        return None
    sample = scores[:: max(1, len(scores) // SAMPLE_SIZE)]
    table = np.full(1 << SLOT_BITS, sample[0])
    table[_slots(sample)] = sample
    # A cell holds one slot's negatives or its positives. The last takes the rows that miss.
    n_cells = 2 * len(table) + 1
    # The weights to the power 0 count the rows, to the power 1 weigh them, and so on.
    n_powers = 1
    if weights is not None:
        n_powers = 3 if squares else 2

    def count(start: int) -> tuple[Array, Array]:
        """Total each power of one span's weights by cell, and list the rows that miss."""
        sums, missed, n_missed = np.zeros((n_powers, n_cells)), [], 0
        for part in blocks(min(SPAN, len(scores) - start)):
            block = slice(start + part.start, start + part.stop)
            cells = _slots(scores[block])
            misses = np.flatnonzero(gather(table, cells) != scores[block])
            n_missed += len(misses)
            if n_missed > MAX_MISS_RATE * part.stop:
                raise _TooManyMissesError
            missed.append(block.start + misses)
            # A row's cell is 2 * slot + label, worked out in place.
            cells <<= 1
            cells |= positive[block]
            cells[misses] = n_cells - 1
            for power, line in enumerate(sums):
                np.add.at(line, cells, _to_power(weights, block, power))
        return sums[:, :-1], np.concatenate(missed)

    try:
        found = in_parallel(count, range(0, len(scores), SPAN), len(scores))
    except _TooManyMissesError:
        return None
    sums = reduce(np.add, (each for each, _ in found))
    rest = np.concatenate([each for _, each in found])
    used = np.flatnonzero(sums[0])
    # Each used cell becomes one entry, and so does each row that missed.
    rows, *weighed = (
        np.concatenate([line[used], np.broadcast_to(_to_power(weights, rest, power), len(rest))])
        for power, line in enumerate(sums)
    )
    rows, is_positive = rows.astype(np.int64), np.concatenate([used % 2 == 1, positive[rest]])
    amounts = {"rows": rows} if weighed else {}
    for suffix, each in zip(("", "_squares"), weighed or [rows], strict=False):
        amounts |= {f"tp{suffix}": each * is_positive, f"fp{suffix}": each * ~is_positive}
    return np.concatenate([table[used // 2], scores[rest]]), amounts


def _to_power(weights: Array | None, rows: Array | slice, power: int) -> Array | float:
    if weights is None or power == 0:
        return 1.0
    return weights[rows] if power == 1 else weights[rows] ** power


def _slots(scores: Array) -> Array:
    """Hash each score's bits to a slot of the table, by multiplication."""
    mixed = scores.view(f"u{scores.itemsize}") * _MIXER
    mixed >>= 64 - SLOT_BITS
    return mixed.view(np.int64)


def about_how_many(pieces: Iterable[Array]) -> int:
    """Estimate the number of distinct scores, from those that fall in a 64th of the slots."""
    sampled = [each[_slots(each) >> (SLOT_BITS - 6) == 1] for each in pieces]
    return 64 * len(np.unique(np.concatenate(sampled)))
