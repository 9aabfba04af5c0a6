"""Scores in order, strictest first, without paying for an argsort.

NumPy sorts plain numbers with vector instructions, several times faster than it finds a
permutation. So whatever must travel with a score is packed into the low bits of a sort key:
the label in `sort_with_labels`, the row number in `sort_with_rows`. Both are exact.
"""

import math

import numpy as np

from thresholds.core.blocks import blocks
from thresholds.core.tally import Array


def sort_with_labels(scores: Array, positive: Array, ascending: bool) -> tuple[Array, Array]:
    """The sorted scores and the label of each, as new arrays.

    A float no larger than 1 never uses the top bit of its exponent. Scaling by a power of two
    makes every score that small, so its magnitude can move up a bit and leave the lowest to the
    label. The result is another finite float, which sorts where the score would.
    """
    scale = _scale_to_one(scores, ascending)
    keys = None if scale is None else _pack_labels(scores, positive, scale)
    if scale is None or keys is None:
        ordered, rows = sort_with_rows(scores, ascending)
        return ordered, positive.take(rows)
    keys.sort()
    labels = _unpack_labels(keys, scale)
    return keys.astype(scores.dtype, copy=False), labels


def sort_with_rows(scores: Array, ascending: bool) -> tuple[Array, Array]:
    """The sorted scores and the row that each came from, as new arrays.

    The row number displaces the last bits of the score, so very close scores may come out in the
    wrong order. They share the rest of their key and are neighbours, which makes repair cheap.
    """
    row_bits = (len(scores) - 1).bit_length()
    row_mask = np.uint64((1 << row_bits) - 1)
    keys = _pack_rows(scores, row_mask, ascending)
    keys.sort()
    ordered, rows = np.empty(len(scores), scores.dtype), keys.view(np.int64)
    start = 0
    for block in blocks(len(keys)):
        if start < block.stop:
            # Reach past the block for every score that the keys cannot tell from its last.
            last_key = keys[block.stop - 1] | row_mask
            stop = block.stop + int(keys[block.stop :].searchsorted(last_key, side="right"))
            keys[start:stop] &= row_mask
            ordered[start:stop] = scores[rows[start:stop]]
            _repair(ordered[start:stop], rows[start:stop], ascending)
            start = stop
    return ordered, rows


def _scale_to_one(scores: Array, ascending: bool) -> float | None:
    """The power of two that brings the scores into [-1, 1], negated to reverse their order."""
    largest = max(-float(scores.min()), float(scores.max()))
    if largest >= 2**53:  # Infinite, or perhaps an integer that no float equals.
        return None
    # Some keys are subnormal, and a library built with -ffast-math makes those compare as zero.
    if not math.ulp(0.0) > 0:
        return None
    scale = 1.0 if largest <= 1 else math.ldexp(1, -math.frexp(largest)[1])
    return scale if ascending else -scale


def _pack_labels(scores: Array, positive: Array, scale: float) -> Array | None:
    """Floats made of sign, magnitude and label. None if scaling would round a tiny score."""
    keys = np.empty(len(scores), np.result_type(scores.dtype, np.float32))
    bits = keys.view(f"i{keys.itemsize}")
    magnitude = np.iinfo(bits.dtype).max
    try:
        with np.errstate(under="raise"):
            for block in blocks(len(keys)):
                np.multiply(scores[block], scale, out=keys[block], dtype=keys.dtype)
                part = bits[block]
                part += part & magnitude
                part |= positive[block]
    except FloatingPointError:
        return None
    return keys


def _unpack_labels(keys: Array, scale: float) -> Array:
    """Turn the keys back into scores, in place, and return the labels."""
    labels = np.empty(len(keys), np.uint8)
    bits = keys.view(f"i{keys.itemsize}")
    spare_bit = 1 << (8 * keys.itemsize - 2)
    for block in blocks(len(keys)):
        part = bits[block]
        labels[block] = part
        part >>= 1
        part &= ~spare_bit  # The shift copied the sign into it.
        keys[block] *= 1 / scale
    labels &= 1
    return labels.view(np.bool_)


def _pack_rows(scores: Array, row_mask: np.uint64, ascending: bool) -> Array:
    """Unsigned keys: the leading bits of the distance from the strictest score, then the row."""
    lowest, highest = _ordinals(np.array([scores.min(), scores.max()]))
    unused_bits = 64 - ((int(highest) - int(lowest)) % 2**64).bit_length()
    keys = np.empty(len(scores), np.uint64)
    for block in blocks(len(keys)):
        ordinals = _ordinals(scores[block])
        distance = ordinals - lowest if ascending else highest - ordinals
        distance <<= unused_bits
        distance &= ~row_mask
        np.add(distance, np.arange(block.start, block.stop, dtype=np.uint64), out=keys[block])
    return keys


def _ordinals(scores: Array) -> Array:
    """Integers, modulo 2**64, that rise by one from each possible score to the next."""
    if scores.dtype.kind != "f":
        return scores.astype(np.uint64)
    bits = scores.view(f"i{scores.itemsize}")
    magnitude = bits & np.iinfo(bits.dtype).max
    return (magnitude * np.sign(bits)).astype(np.uint64)


def _repair(scores: Array, rows: Array, ascending: bool) -> None:
    """Finish sorting `scores` in place, moving `rows` with them."""
    if not ascending:
        scores, rows = scores[::-1], rows[::-1]
    misplaced = np.count_nonzero(scores[1:] < scores[:-1])
    if misplaced:
        # The stable sort takes about linear time when little is out of place.
        order = scores.argsort(kind="stable" if misplaced < len(scores) / 4 else "quicksort")
        scores[:] = scores[order]
        rows[:] = rows[order]
