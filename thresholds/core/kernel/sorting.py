"""Scores in order, strictest first, without paying for an argsort.

NumPy sorts plain numbers with vector instructions, several times faster than it finds a
permutation. So whatever must travel with a score is packed into the low bits of a sort key:
the label in `sort_with_labels`, the row number in `sort_with_rows`. Both are exact.
"""

import math
from contextlib import suppress
from itertools import chain, pairwise

import numpy as np

from thresholds.core.blocks import blocks, each_block, gather, gatherable, in_parallel, threads_for
from thresholds.core.tally import Array

# Tried in turn: for probabilities, for logits, and for any integer that a float holds exactly.
_SCALES = (1.0, 2.0**-16, 2.0**-52)
_INFINITE = 1.25  # stands in for infinity: beyond every scaled score, and still fit for a key


def sort_with_labels(scores: Array, positive: Array, ascending: bool) -> tuple[Array, Array]:
    """Return the sorted scores, perhaps in a wider type, and their labels, as new arrays.

    A float under 1.5 never uses the top bit of its exponent. Scaling by a power of two makes every
    score that small, so its magnitude can move up a bit and leave the lowest to the label. The
    result is another finite float, which sorts where the score would.
    """
    # Some keys are subnormal, and a library built with -ffast-math makes those compare as zero.
    usable_scales = _SCALES if math.ulp(0.0) > 0 else ()
    for size in usable_scales:
        scale = size if ascending else -size
        with suppress(FloatingPointError):
            keys = _pack_labels(scores, positive, scale)
            _sort(keys)
            return keys, _unpack_labels(keys, scale)
    # Scores that span most of their type's range have no bit to spare.
    ordered, rows = sort_with_rows(scores, ascending)
    return ordered, positive[rows]


def sort_with_rows(scores: Array, ascending: bool) -> tuple[Array, Array]:
    """Return the sorted scores and the row that each came from, as new arrays.

    The row number displaces the last bits of the score, so very close scores may come out in the
    wrong order. They share the rest of their key and are neighbours, which makes repair cheap.
    """
    scores = gatherable(scores)
    row_bits = (len(scores) - 1).bit_length()
    row_mask = np.uint64((1 << row_bits) - 1)
    keys = _pack_rows(scores, row_mask, ascending)
    _sort(keys)
    ordered, rows = np.empty(len(scores), scores.dtype), keys.view(np.int64)

    def finish(span: slice) -> None:
        keys[span] &= row_mask
        gather(scores, rows[span], ordered[span])
        _repair(ordered[span], rows[span], ascending)

    # Each block reaches on to every score that the keys cannot tell from its last.
    lasts = keys[[block.stop - 1 for block in blocks(len(keys))]] | row_mask
    stops = dict.fromkeys([0, *keys.searchsorted(lasts, side="right").tolist()])
    in_parallel(finish, [slice(*span) for span in pairwise(stops)], len(keys))
    return ordered, rows


def split_by_group(numbers: Array, *columns: Array) -> dict[int, list[Array]]:
    """Return each group's rows of the columns, in their order. Groups are numbered from 0.

    This is a counting sort. A block is sorted in the cache, and each group's run in it is then
    put after that group's rows from the earlier blocks.
    """
    n_rows, n_groups = len(numbers), int(numbers.max(initial=0)) + 1
    parts = list(blocks(n_rows, least_size=16 * n_groups))  # so that the counts are far smaller
    counted = in_parallel(lambda b: np.bincount(numbers[b], minlength=n_groups), parts, n_rows)
    counts = np.array(counted, np.int64).reshape(-1, n_groups)
    sizes = counts.sum(axis=0)
    starts = sizes.cumsum() - sizes
    # How far a run moves, from its place in its sorted block to its place among all the rows.
    shifts = starts + counts.cumsum(axis=0) - counts.cumsum(axis=1)
    arranged = [np.empty(n_rows, column.dtype) for column in columns]

    def move(i: int) -> None:
        order = numbers[parts[i]].argsort(kind="stable")
        places = shifts[i].repeat(counts[i]) + np.arange(len(order))
        for column, out in zip(columns, arranged, strict=True):
            out[places] = gather(column[parts[i]], order)

    in_parallel(move, range(len(parts)), n_rows)
    return {
        number: [each[starts[number] : starts[number] + sizes[number]] for each in arranged]
        for number in np.flatnonzero(sizes).tolist()
    }


def _sort(keys: Array) -> None:
    """Sort in place. The keys are halved at their median until each thread has a part to sort."""

    def halve(part: tuple[Array, int]) -> list[tuple[Array, int]]:
        some, n_threads = part
        if n_threads == 1:
            return [part]
        middle = len(some) * (n_threads // 2) // n_threads
        some.partition(middle)
        return [(some[:middle], n_threads // 2), (some[middle:], n_threads - n_threads // 2)]

    parts = [(keys, threads_for(len(keys)))]
    while any(n_threads > 1 for _, n_threads in parts):
        parts = list(chain(*in_parallel(halve, parts, len(keys))))
    in_parallel(np.ndarray.sort, [some for some, _ in parts], len(keys))


def _pack_labels(scores: Array, positive: Array, scale: float) -> Array:
    """Make keys that are floats whose bits hold a score's sign, its magnitude and its label.

    It raises FloatingPointError if `scale` rounds a score, or leaves a finite one above 1.
    """
    keys = np.empty(len(scores), np.result_type(scores.dtype, np.float32))
    bits = keys.view(f"i{keys.itemsize}")
    all_but_sign = np.iinfo(bits.dtype).max
    one = keys.dtype.type(1).view(bits.dtype)

    def pack(block: slice) -> None:
        scaled, part = keys[block], bits[block]
        with np.errstate(under="raise"):
            np.multiply(scores[block], scale, out=scaled, dtype=keys.dtype)
        magnitude = part & all_but_sign
        if magnitude.max() > one:
            large = np.flatnonzero(magnitude > one)
            if np.isfinite(scaled[large]).any():
                raise FloatingPointError
            scaled[large] = np.copysign(_INFINITE, scaled[large])
            magnitude[large] = part[large] & all_but_sign
        part += magnitude  # Doubling the magnitude moves it up a bit, and leaves the sign alone.
        part |= positive[block]

    each_block(pack, len(keys))
    return keys


def _unpack_labels(keys: Array, scale: float) -> Array:
    """Turn sorted keys back into scores, in place, and return their labels."""
    bits, labels = keys.view(f"i{keys.itemsize}"), np.empty(len(keys), bool)
    spare_bit = 1 << (8 * keys.itemsize - 2)

    def unpack(block: slice) -> None:
        scaled, part = keys[block], bits[block]
        np.bitwise_and(part, 1, out=labels[block].view(np.int8), casting="unsafe")
        part >>= 1
        part &= ~spare_bit  # The shift copied the sign into it.
        if scaled[0] < -1 or scaled[-1] > 1:  # Only the stand-ins for infinity are so large.
            scaled[abs(scaled) > 1] *= np.inf
        scaled *= 1 / scale

    each_block(unpack, len(keys))
    return labels


def _pack_rows(scores: Array, row_mask: np.uint64, ascending: bool) -> Array:
    """Make keys of the leading bits of the distance from the strictest score, then the row."""
    ends = np.array(each_block(lambda b: (scores[b].min(), scores[b].max()), len(scores)))
    lowest, highest = _ordinals(np.array([ends.min(), ends.max()]))
    # Leading bits that are zero in every distance are shifted out, to keep more of the rest.
    unused_bits = 64 - ((int(highest) - int(lowest)) % 2**64).bit_length()
    keys = np.empty(len(scores), np.uint64)

    def pack(block: slice) -> None:
        ordinals = _ordinals(scores[block])
        distance = ordinals - lowest if ascending else highest - ordinals
        distance <<= unused_bits
        distance &= ~row_mask
        np.add(distance, np.arange(block.start, block.stop, dtype=np.uint64), out=keys[block])

    each_block(pack, len(keys))
    return keys


def _ordinals(scores: Array) -> Array:
    """Map scores to integers, modulo 2**64, that rise by one with each possible score."""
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
