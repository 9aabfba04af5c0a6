"""The exact running totals at every distinct score.

Scores are a non-empty, native-endian vector of floats or integers without NaN. They are sorted
(see `sorting`), and each running total is read off at the last row of every run of equal scores.
Heavily tied scores skip most of the sort (see `repeats`).
"""

from bisect import bisect_left

import numpy as np

from thresholds.core.blocks import blocks, gather, gatherable, paging_in
from thresholds.core.kernel.repeats import merge_repeats
from thresholds.core.kernel.sorting import sort_with_labels, sort_with_rows
from thresholds.core.tally import Array, Numbers, Tally, amounts_of


def count(
    positive: Array,
    scores: Array,
    weights: Array | None = None,
    *,
    lower_is_positive: bool = False,
    squares: bool = False,
) -> Tally:
    """Total the positives and negatives flagged at each distinct score, strictest first.

    `weights` are float64 and not negative. With `squares`, their squares are totalled too.
    """
    if weights is not None:
        return _count_weighted(positive, scores, weights, lower_is_positive, squares)
    if merged := merge_repeats(positive, scores):
        tally = _count_weighted(*merged, lower_is_positive, squares=False)
        return Tally(tally.thresholds, tally.tp.astype(np.int64), tally.fp.astype(np.int64))
    return _count_unweighted(positive, scores, lower_is_positive)


def rank(scores: Array, *, lower_is_positive: bool = False) -> tuple[Array, Array]:
    """The distinct scores, strictest first, and the cut at which each row is first flagged."""
    ordered, rows = sort_with_rows(scores, lower_is_positive)
    cut_of_row = np.empty(len(scores), np.int64)
    runs = _Runs(ordered)
    for block in blocks(len(ordered)):
        ends, found = runs.ending_in(block)
        lengths = np.diff(ends, prepend=-1)
        cut_of_row[rows[block]] = np.arange(found.start, found.stop).repeat(lengths)
    return runs.thresholds(), cut_of_row


def _count_unweighted(positive: Array, scores: Array, ascending: bool) -> Tally:
    tp, fp = np.empty(len(scores), np.int64), np.empty(len(scores), np.int64)
    with paging_in(tp, fp):
        ordered, ready_blocks = sort_with_labels(scores, positive, ascending)
    runs = _Runs(ordered)
    carried: float = 0
    for block, labels in ready_blocks:
        ends, found = runs.ending_in(block)
        carried = _accumulate(labels.astype(np.int64, copy=False), carried, ends, tp[found])
        np.subtract(ends + (block.start + 1), tp[found], out=fp[found])
    thresholds = runs.thresholds().astype(scores.dtype, copy=False)
    return Tally(thresholds, _head(tp, found.stop), _head(fp, found.stop))


def _count_weighted(
    positive: Array, scores: Array, weights: Array, ascending: bool, squares: bool
) -> Tally:
    carried = dict.fromkeys(amounts_of(0, 0, squares), 0.0)
    sums: dict[str, Numbers] = {name: np.empty(len(scores)) for name in carried}
    with paging_in(sums["tp"], sums["fp"]):
        ordered, rows = sort_with_rows(scores, ascending)
    positive, weights, runs = gatherable(positive), gatherable(weights), _Runs(ordered)
    for block in blocks(len(ordered)):
        ends, found = runs.ending_in(block)
        amounts = amounts_of(gather(positive, rows[block]), gather(weights, rows[block]), squares)
        for name, amount in amounts.items():
            carried[name] = _accumulate(amount, carried[name], ends, sums[name][found])
        # The block's row numbers have been read, so their place can hold the rows flagged.
        np.add(ends, block.start + 1, out=rows[found])
    thresholds, sums["rows"] = runs.thresholds(), rows
    del ordered, rows, runs  # Each buffer goes before the next is copied, which keeps the peak low.
    for name in sums:
        sums[name] = _head(sums[name], found.stop)
    return Tally(thresholds, positive_rows=int(positive.sum()), **sums)


class _Runs:
    """Walks the runs of equal scores, moving one score of each to the front of `ordered`."""

    def __init__(self, ordered: Array) -> None:
        self.ordered, self.n_found = ordered, 0
        self.everywhere = np.arange(next(blocks(len(ordered))).stop)

    def ending_in(self, block: slice) -> tuple[Array, slice]:
        """The places in the next block where a run ends, and which runs those are.

        A run that goes on into the block after is found there again, and its totals overwritten.
        """
        ordered, scores = self.ordered, self.ordered[block]
        is_last = np.append(scores[:-1] != scores[1:], True)
        ends = self.everywhere[: len(scores)] if is_last.all() else np.flatnonzero(is_last)
        if self.n_found and scores[0] == ordered[self.n_found - 1]:
            self.n_found -= 1
        found = slice(self.n_found, self.n_found + len(ends))
        if found != block:
            ordered[found] = scores if len(ends) == len(scores) else gather(scores, ends)
        self.n_found = found.stop
        return ends, found

    def thresholds(self) -> Array:
        """The distinct scores, once every block has been walked."""
        thresholds = _head(self.ordered, self.n_found)
        rising = thresholds if thresholds[0] < thresholds[-1] else thresholds[::-1]
        zero = bisect_left(rising, 0)
        rising[zero : zero + 1] += 0  # Turns -0.0 into 0.0.
        return thresholds


def _accumulate(amounts: Array, carried: float, ends: Array, out: Array) -> float:
    """Continue a running sum through `amounts`, write its values at `ends`, and return its last."""
    amounts[0] += carried
    if len(ends) == len(amounts):
        amounts.cumsum(out=out)
    else:
        gather(amounts.cumsum(out=amounts), ends, out)
    return out[-1]


def _head(buffer: Array, length: int) -> Array:
    """The first items of a work buffer, copied if a view would keep much unused memory alive."""
    return buffer[:length] if length > len(buffer) // 2 else buffer[:length].copy()
