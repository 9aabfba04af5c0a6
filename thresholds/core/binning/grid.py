"""Bins for scores that are seen only once, and in any order.

Edges chosen from the first batches would not suit the later ones, nor match another worker's. So
scores fall on a fixed grid, whose cells join in pairs whenever too many are occupied. The result
depends only on which scores were seen.
"""

from bisect import bisect_left

import numpy as np

from thresholds.core.binning.bins import Divide, at_edges, each_score
from thresholds.core.binning.edges import Cap, named_edges
from thresholds.core.tally import Array

EXACT = -1  # the level at which each score has a cell of its own


def capacity(cap: Cap) -> int:
    """Allow many more cells than thresholds, so that the final edges can follow the data."""
    return max(1 << 18, 16 * cap.size)


def level_for(ascending: Array, cap: Cap, at_least: int) -> int:
    """Return the finest level at which these scores fit."""
    if at_least == EXACT and len(each_score(ascending)) <= capacity(cap):
        return EXACT
    keys = _keys(ascending)
    # A cell is a key without its last `level` bits, so neighbours part where a higher bit differs.
    changes = (keys[1:] ^ keys[:-1]).view(np.uint64)

    def fits(level: int) -> bool:
        return int(np.count_nonzero(changes >> level)) < capacity(cap)

    return bisect_left(range(64), True, lo=max(at_least, 0), key=fits)


def on_grid(level: int, cap: Cap, lower_is_positive: bool) -> Divide:
    """Return a division with a bin for each occupied cell, parted again at each named threshold."""
    if level == EXACT:
        return each_score
    # A later batch may widen the scores to float64, which moves the cut that a threshold makes.
    named = [*cap.named, *map(np.float64, cap.named)]

    def divide(ascending: Array) -> Array:
        parted = at_edges(named_edges(named, ascending.dtype, lower_is_positive))(ascending)
        starts = np.sort(np.concatenate([each_score(_keys(ascending) >> level), parted]))
        return starts[each_score(starts)]  # np.union1d hashes them, which takes ten times as long

    return divide


def _keys(scores: Array) -> Array:
    """Map scores to rising integers, evenly in the logarithm of the distance to 0 and to 1.

    The bits of a positive float, read as an integer, are nearly linear in its logarithm. Each
    term is halved so that their sum cannot overflow.
    """
    values = scores.astype(np.float64)
    from_zero = np.abs(values).view(np.int64) >> 1
    from_one = np.clip(1 - values, 2.0**-54, 0.5).view(np.int64) >> 1
    half = np.float64(0.5).view(np.int64) >> 1
    return np.where(values < 0, -from_zero, from_zero) + (half - from_one)
