"""The exact running totals at every distinct score.

Scores are a non-empty, native-endian vector of floats or integers without NaN. They are sorted
(see `sorting`), and each running total is read off at the last row of every run of equal scores.
Heavily tied scores skip most of the sort (see `repeats`).
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from thresholds.core.blocks import blocks, each_block, gather, gatherable, in_parallel
from thresholds.core.cuts import cuts_at
from thresholds.core.kernel.repeats import merge_repeats
from thresholds.core.kernel.sorting import sort_with_labels, sort_with_rows
from thresholds.core.tally import Array, Numbers, Tally, amounts_of, values_of


def count(
    positive: Array,
    scores: Array,
    weights: Array | None = None,
    values: Array | None = None,
    *,
    lower_is_positive: bool = False,
    squares: bool = False,
) -> Tally:
    """Total the positives and negatives flagged at each distinct score, strictest first.

    `weights` are float64 and not negative. With `squares`, their squares are totalled too,
    and the heaviest at each score is kept. `values` are amounts to total beside the counts.
    """
    if merged := merge_repeats(positive, scores, weights, squares):
        thresholds, sums = running_totals(*merged, lower_is_positive=lower_is_positive)
        if squares and weights is not None:
            sums["heaviest"] = np.zeros(len(thresholds))
            np.maximum.at(sums["heaviest"], cuts_at(thresholds, scores, lower_is_positive), weights)
        if values is not None:
            amounts = values if weights is None else values * weights
            valued = count(positive, scores, amounts, lower_is_positive=lower_is_positive)
            sums |= {"tp_value": valued.tp, "fp_value": valued.fp}
    elif weights is None and values is None:
        thresholds, sums = _count_labels(positive, scores, lower_is_positive)
    else:
        thresholds, sums = _count_amounts(
            positive, scores, weights, values, lower_is_positive, squares
        )
    positive_rows = None if weights is None else int(np.count_nonzero(positive))
    return Tally(thresholds, positive_rows=positive_rows, **sums)


def running_totals(
    scores: Array, amounts: Mapping[str, Array], *, lower_is_positive: bool
) -> tuple[Array, dict[str, Numbers]]:
    """Return the distinct scores, strictest first, and each amount's running total at them."""
    thresholds, cuts = rank(scores, lower_is_positive=lower_is_positive)
    steps = {name: np.bincount(cuts, each).astype(each.dtype) for name, each in amounts.items()}
    return thresholds, {name: each.cumsum() for name, each in steps.items()}


def rank(scores: Array, *, lower_is_positive: bool = False) -> tuple[Array, Array]:
    """Return the distinct scores, strictest first, and the first cut that flags each row."""
    ordered, rows = sort_with_rows(scores, lower_is_positive)
    runs, cut_of_row = _Runs(ordered), np.empty(len(scores), np.int64)

    def number(block: slice, found: slice) -> None:
        is_last = runs.is_last[block]
        # A row's cut is the number of runs that end before it.
        cut_of_row[rows[block]] = found.start + is_last.cumsum() - is_last

    runs.each(number)
    return runs.thresholds(ordered), cut_of_row


def _count_labels(
    positive: Array, scores: Array, ascending: bool
) -> tuple[Array, dict[str, Numbers]]:
    ordered, labels = sort_with_labels(scores, positive, ascending)
    runs = _Runs(ordered)
    thresholds = runs.thresholds(ordered).astype(scores.dtype, copy=False)
    del ordered  # before the totals take their memory
    return thresholds, _label_totals(labels, runs)


def _label_totals(labels: Array, runs: "_Runs") -> dict[str, Numbers]:
    tp, fp = np.empty(runs.size, np.int64), np.empty(runs.size, np.int64)
    # With the positives before each block known, the blocks can be totalled in any order.
    hits = accumulate((int(np.count_nonzero(labels[block])) for block, _ in runs.blocks), initial=0)
    hits_before = {block.start: n for (block, _), n in zip(runs.blocks, hits, strict=False)}

    def total(block: slice, found: slice) -> None:
        ends = runs.ends(block, found)
        _accumulate(labels[block].astype(np.int64), hits_before[block.start], ends, tp[found])
        # The other rows up to a run's end are negatives.
        np.subtract(ends, tp[found], out=fp[found])
        fp[found] += block.start + 1

    runs.each(total)
    return {"tp": tp, "fp": fp}


def _count_amounts(
    positive: Array,
    scores: Array,
    weights: Array | None,
    values: Array | None,
    ascending: bool,
    squares: bool,
) -> tuple[Array, dict[str, Numbers]]:
    """Count rows that have weights, values or both, with one sort."""
    ordered, rows = sort_with_rows(scores, ascending)
    runs = _Runs(ordered)
    thresholds = runs.thresholds(ordered)
    del ordered
    columns = [None if each is None else gatherable(each) for each in (positive, weights, values)]

    def amounts_in(some: Array) -> dict[str, Numbers]:
        label, weight, value = (None if each is None else gather(each, some) for each in columns)
        amounts = {"labels": label} if weight is None else amounts_of(label, weight, squares)
        return amounts if value is None else amounts | values_of(label, weight, value)

    # Once a block's row numbers have been read, their place can hold the last of the sums.
    *others, (last, _) = amounts_in(rows[:0]).items()
    sums = {name: np.empty(len(rows), each.dtype) for name, each in others}
    sums[last] = rows.view(np.float64)

    def arrange(block: slice) -> None:
        for name, amount in amounts_in(rows[block]).items():
            sums[name][block] = amount

    def total(name: str) -> None:
        """Add from end to end on one thread, since a sum's rounding depends on its order."""
        amounts, carried = sums[name], 0.0
        for block, found in runs.blocks:
            carried = _accumulate(
                amounts[block].copy(), carried, runs.ends(block, found), amounts[found]
            )
        used = amounts[: runs.size]  # a view, which would keep the rest alive
        sums[name] = used.copy() if runs.size <= len(amounts) // 2 else used

    each_block(arrange, len(rows))
    if weights is None:
        counts = _label_totals(sums.pop("labels"), runs)
    else:
        counts = {"heaviest": runs.largest(sums["tp"] + sums["fp"])} if squares else {}
    in_parallel(total, list(sums), len(rows))
    if weights is not None:
        counts["rows"] = runs.rows_flagged()
    return thresholds, sums | counts


class _Runs:
    """The runs of equal scores in a sorted array."""

    def __init__(self, ordered: Array) -> None:
        self.is_last = np.ones(len(ordered), bool)

        def mark(block: slice) -> int:
            pairs = ordered[block.start : block.stop + 1]
            np.not_equal(pairs[:-1], pairs[1:], out=self.is_last[block][: len(pairs) - 1])
            return int(np.count_nonzero(self.is_last[block]))

        firsts = list(accumulate(each_block(mark, len(ordered)), initial=0))
        self.size = firsts[-1]
        # Each block of the array, with the numbers of the runs that end in it.
        found = (slice(*span) for span in pairwise(firsts))
        self.blocks = list(zip(blocks(len(ordered)), found, strict=True))
        self._everywhere = np.arange(self.blocks[0][0].stop)

    def each(self, work: Callable[[slice, slice], object]) -> None:
        """Call `work` with each block and the numbers of the runs that end in it."""
        in_parallel(lambda pair: work(*pair), self.blocks, len(self.is_last))

    def ends(self, block: slice, found: slice) -> Array:
        """Return the places in a block where a run ends."""
        if (length := block.stop - block.start) == found.stop - found.start:
            return self._everywhere[:length]  # No score in the block is tied.
        return np.flatnonzero(self.is_last[block])

    def rows_flagged(self) -> Array:
        """Count the rows up to the end of each run."""
        # The narrower type keeps a weighted sweep within 32 bytes a row.
        rows = np.empty(self.size, np.int32 if len(self.is_last) < 2**30 else np.int64)
        self.each(lambda block, runs: np.add(self.ends(block, runs), block.start + 1, rows[runs]))
        return rows

    def largest(self, values: Array) -> Array:
        """Take the largest value of each run."""
        if self.size == len(values):
            return values
        return np.maximum.reduceat(values, np.flatnonzero(np.r_[True, self.is_last[:-1]]))

    def thresholds(self, ordered: Array) -> Array:
        """Return the distinct scores, which are `ordered` itself if none is tied."""
        distinct = ordered
        if self.size < len(ordered):
            distinct = np.empty(self.size, ordered.dtype)

            def keep_lasts(block: slice, found: slice) -> None:
                gather(ordered[block], self.ends(block, found), distinct[found])

            self.each(keep_lasts)
        rising = distinct if distinct[0] < distinct[-1] else distinct[::-1]
        zero = bisect_left(rising, 0)
        rising[zero : zero + 1] += 0  # Turns -0.0 into 0.0.
        return distinct


def _accumulate(amounts: Array, carried: float, ends: Array, out: Array) -> float:
    """Continue a running sum through `amounts`, write its values at `ends`, and return its last."""
    amounts[0] += carried
    if len(ends) == len(amounts):
        return amounts.cumsum(out=out)[-1]
    totals = amounts.cumsum()  # Not in place, for which NumPy keeps the interpreter lock.
    gather(totals, ends, out)
    return totals[-1]


def pool(tallies: Sequence[Tally], *, lower_is_positive: bool) -> Tally:
    """Return the tally of all their rows together."""
    scores = np.concatenate([tally.thresholds for tally in tallies])
    steps = {
        name: np.concatenate([np.diff(tally.sums[name], prepend=0) for tally in tallies])
        for name in tallies[0].sums
    }
    thresholds, sums = running_totals(scores, steps, lower_is_positive=lower_is_positive)
    positive_rows = sum(tally.positive_rows or 0 for tally in tallies)
    if heaviest := [tally.heaviest.max() for tally in tallies if tally.heaviest is not None]:
        sums["heaviest"] = np.broadcast_to(max(heaviest), len(thresholds))
    if members := tallies[0].members:
        parts = [tally.members.columns for tally in tallies if tally.members]
        joined: dict[str, Numbers] = {
            name: np.concatenate([each[name] for each in parts]) for name in parts[0]
        }
        members = replace(members, **joined)
    return Tally(thresholds, positive_rows=positive_rows, members=members, **sums)


def pool_around_positives(
    tallies: Sequence[Tally], *, lower_is_positive: bool
) -> tuple[Array, Array]:
    """Pool `tp` and `fp` at each positive's score and between those, which is all an area needs.

    With many classes this is far smaller than `pool`, which has a cut for every score.
    """
    hits = [tally.thresholds[np.diff(tally.tp, prepend=0) > 0] for tally in tallies]
    marks = np.unique(np.concatenate([*hits, tallies[0].thresholds[:1]]))
    # Slots ascend. The odd ones are the marks, and the even ones the gaps around them.
    steps = np.zeros((2, 2 * len(marks) + 1))
    for tally in tallies:
        below = marks.searchsorted(tally.thresholds)
        slots = 2 * below + (marks.take(below, mode="clip") == tally.thresholds)
        ends = np.flatnonzero(np.diff(slots, append=-1))
        for line, totals in zip(steps, (tally.tp, tally.fp), strict=True):
            line[slots[ends]] += np.diff(totals[ends], prepend=0)
    strictest_first = steps if lower_is_positive else steps[:, ::-1]
    tp, fp = strictest_first.cumsum(axis=1)
    return tp, fp
