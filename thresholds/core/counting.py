"""The exact running totals at every distinct score.

Scores are a non-empty, native-endian vector of floats or integers without NaN. They are sorted
(see `sorting`), and each running total is read off at the last row of every run of equal scores.
Heavily tied scores skip most of the sort (see `repeats`).
"""

from collections.abc import Iterator

import numpy as np

from thresholds.core.blocks import blocks
from thresholds.core.repeats import merge_repeats
from thresholds.core.sorting import sort_with_labels, sort_with_rows
from thresholds.core.tally import Array, Tally


def count(
    positive: Array,
    scores: Array,
    weights: Array | None = None,
    *,
    lower_is_positive: bool = False,
    squares: bool = False,
) -> Tally:
    """Total the positives and negatives flagged at each distinct score, strictest first.

    `weights` are float64 and above zero. With `squares`, their squares are totalled too.
    """
    if weights is not None:
        return _count_weighted(positive, scores, weights, lower_is_positive, squares)
    if merged := merge_repeats(positive, scores):
        tally = _count_weighted(*merged, lower_is_positive, squares=False)
        return Tally(tally.thresholds, tally.tp.astype(np.int64), tally.fp.astype(np.int64))
    return _count_unweighted(positive, scores, lower_is_positive)


def rank(scores: Array, *, lower_is_positive: bool = False) -> tuple[Array, Array]:
    """The distinct scores, strictest first, and each row's place among them."""
    ordered, rows = sort_with_rows(scores, lower_is_positive)
    runs = _Runs(ordered)
    row_index = np.empty(len(scores), np.int64)
    for block, _, found in runs:
        is_last = runs.is_last[block]
        row_index[rows[block]] = found.start + is_last.cumsum() - is_last
    return runs.thresholds(), row_index


def _count_unweighted(positive: Array, scores: Array, ascending: bool) -> Tally:
    ordered, labels = sort_with_labels(scores, positive, ascending)
    runs = _Runs(ordered)
    tp, fp = np.empty(len(runs), np.int64), np.empty(len(runs), np.int64)
    carried = 0
    for block, ends, found in runs:
        carried = _accumulate(labels[block].astype(np.int64), carried, ends, tp[found])
        np.add(ends, block.start + 1, out=fp[found])
        fp[found] -= tp[found]
    return Tally(runs.thresholds(), tp, fp)


def _count_weighted(
    positive: Array, scores: Array, weights: Array, ascending: bool, squares: bool
) -> Tally:
    ordered, rows = sort_with_rows(scores, ascending)
    runs = _Runs(ordered)
    sums = [np.empty(len(runs)) for _ in range(4 if squares else 2)]
    carried = [0.0] * len(sums)
    flagged = rows[: len(runs)]  # Written behind the rows that are still to be read.
    for block, ends, found in runs:
        weight = weights[rows[block]]
        if_positive = weight * positive[rows[block]]
        amounts = [if_positive, weight - if_positive]
        if squares:
            amounts += [np.square(amount) for amount in amounts]
        for column, amount in enumerate(amounts):
            carried[column] = _accumulate(amount, carried[column], ends, sums[column][found])
        np.add(ends, block.start + 1, out=flagged[found])
    tp, fp, *sums_of_squares = sums
    return Tally(runs.thresholds(), tp, fp, _head(rows, len(runs)), *sums_of_squares)


class _Runs:
    """One walk over the runs of equal scores in `ordered`, which it overwrites."""

    def __init__(self, ordered: Array) -> None:
        self.ordered = ordered
        self.is_last = np.empty(len(ordered), np.bool_)
        np.not_equal(ordered[:-1], ordered[1:], out=self.is_last[:-1])
        self.is_last[-1] = True
        self.length = int(np.count_nonzero(self.is_last))

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[tuple[slice, Array, slice]]:
        """Each block of rows, the places in it where a run ends, and which runs those are."""
        found = slice(0, 0)
        for block in blocks(len(self.ordered)):
            ends = np.flatnonzero(self.is_last[block])
            found = slice(found.stop, found.stop + len(ends))
            # Adding zero turns -0.0 into 0.0.
            np.add(_select(self.ordered[block], ends), 0, out=self.ordered[found])
            yield block, ends, found

    def thresholds(self) -> Array:
        """The score of each run, once the walk is over."""
        return _head(self.ordered, self.length)


def _accumulate(amounts: Array, carried: float, ends: Array, out: Array) -> float:
    """Continue a running sum from `carried`, write its values at `ends`, and return its last."""
    sums = amounts.cumsum(out=amounts)
    np.add(_select(sums, ends), carried, out=out)
    return carried + sums[-1]


def _select(values: Array, ends: Array) -> Array:
    # The places are in range, and "wrap" is the mode that spends least on checking them.
    return values if len(ends) == len(values) else values.take(ends, mode="wrap")


def _head(buffer: Array, length: int) -> Array:
    """The first items of a work buffer, copied if a view would keep much unused memory alive."""
    return buffer[:length] if length > len(buffer) * 3 // 4 else buffer[:length].copy()
