"""Counts per score, or per range of scores, in a form that adds up.

A tally's running totals cannot be merged without rounding, so batches and engines make `Bins`,
and only the final ones become a tally.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Self

import numpy as np

from thresholds.core.kernel.sorting import sort_with_rows
from thresholds.core.tally import Array, amounts_of, values_of

Divide = Callable[[Array], Array]
"""A function from ascending scores to the places where a bin begins. The first place is 0."""

Pile = SimpleNamespace  # The first release's pickles name it; see `compat`.

# A row without a weight weighs 1, so its count serves as its weight and as its square.
_IF_UNWEIGHTED = {
    "tp": "positive_rows",
    "fp": "negative_rows",
    "tp_squares": "positive_rows",
    "fp_squares": "negative_rows",
}


@dataclass(frozen=True, eq=False)
class Bins:
    """Each bin's lowest and highest score, and what it holds.

    Once merged, bins ascend by group and then by score.
    `sums` are float64: `positive_rows`, `negative_rows`, and any of `amounts_of` and `values_of`.
    Beside squared weights they hold the `heaviest` weight, which merges by its maximum.
    """

    low: Array
    high: Array
    sums: dict[str, Array]
    groups: Array | None = None

    def __len__(self) -> int:
        return len(self.low)

    @property
    def rows(self) -> Array:
        return self.sums["positive_rows"] + self.sums["negative_rows"]

    def sum(self, name: str) -> Array:
        """Return one of the sums, or what stands in for it if these bins lack it."""
        if name in self.sums:
            return self.sums[name]
        if name == "heaviest":  # of rows without weights, or of stored bins that lack it
            pairs = [(self.sum(f"{side}_squares"), self.sum(side)) for side in ("tp", "fp")]
            return np.max([squares / np.where(total, total, 1) for squares, total in pairs], axis=0)
        return self.sums[_IF_UNWEIGHTED[name]]

    def take(self, places: Array | slice) -> Self:
        low = self.low[places]
        high = low if self.high is self.low else self.high[places]
        groups = None if self.groups is None else self.groups[places]
        sums = {name: each[places] for name, each in self.sums.items()}
        return type(self)(low, high, sums, groups)


def each_score(ascending: Array) -> Array:
    """Start a bin for each distinct score."""
    return np.flatnonzero(np.concatenate([[True], ascending[1:] != ascending[:-1]]))


def at_edges(edges: Array) -> Divide:
    """Return a division that starts a new bin at each of some ascending scores."""

    def divide(ascending: Array) -> Array:
        places = np.concatenate([[0], ascending.searchsorted(edges)])
        places = places[each_score(places)]
        return places[places < len(ascending)]

    return divide


def count_rows(
    positive: Array,
    scores: Array,
    divide: Divide,
    weights: Array | None = None,
    groups: Array | None = None,
    values: Array | None = None,
    *,
    squares: bool = False,
) -> Bins:
    """Put valid rows, one or more, in bins."""
    if weights is None and groups is None and values is None:
        return _count_plain_rows(positive, scores, divide)
    order, starts = _arrange(scores, groups, divide)
    positive = positive[order]
    amounts = {"positive_rows": positive, "negative_rows": ~positive}
    if weights is not None:
        weights = weights[order]
        amounts |= amounts_of(positive, weights, squares)
        if squares:
            amounts["heaviest"] = weights
    if values is not None:
        amounts |= values_of(positive, weights, values[order])
    sums = {name: _combined(name, each, starts) for name, each in amounts.items()}
    firsts, lasts = order[starts], order[np.append(starts[1:], len(order)) - 1]
    return _bins(scores[firsts], scores[lasts], sums, None if groups is None else groups[firsts])


def _count_plain_rows(positive: Array, scores: Array, divide: Divide) -> Bins:
    """With nothing to carry along, two plain sorts do, which is several times faster."""
    ascending, hits = np.sort(scores), scores[positive]
    hits.sort()
    starts = divide(ascending)
    stops = np.append(starts[1:], len(scores))
    low = ascending[starts]
    positives = np.diff(hits.searchsorted(low), append=len(hits)).astype(np.float64)
    sums = {"positive_rows": positives, "negative_rows": stops - starts - positives}
    return _bins(low, ascending[stops - 1], sums, None)


def merge(pieces: Sequence[Bins], divide: Divide, dtype: np.dtype | None = None) -> Bins:
    """Add up bins, none of which `divide` may split. `dtype` must hold every score exactly."""

    def joined(arrays: list[Array]) -> Array:
        return np.concatenate(arrays, dtype=dtype or arrays[0].dtype, casting="unsafe")

    low = joined([piece.low for piece in pieces])
    groups = None
    if pieces[0].groups is not None:
        groups = np.concatenate([piece.groups for piece in pieces])
    order, starts = _arrange(low, groups, divide)
    sums = {
        name: _combined(name, np.concatenate([piece.sum(name) for piece in pieces])[order], starts)
        for name in max((piece.sums for piece in pieces), key=len)
    }
    high = np.maximum.reduceat(joined([piece.high for piece in pieces])[order], starts)
    firsts = order[starts]
    return _bins(low[firsts], high, sums, None if groups is None else groups[firsts])


def _combined(name: str, amounts: Array, starts: Array) -> Array:
    combine = np.maximum if name == "heaviest" else np.add
    return combine.reduceat(amounts, starts, dtype=np.float64)


def _arrange(scores: Array, groups: Array | None, divide: Divide) -> tuple[Array, Array]:
    """Return the order by group and then by score, and the places in it where a bin begins."""
    ascending, order = sort_with_rows(scores, ascending=True)
    starts = divide(ascending)
    if groups is None:
        return order, starts
    numbers = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(order)))
    groups = groups[order]
    # NumPy's stable sort is a radix sort for integers this small.
    small = groups.astype(np.int16) if groups.max() < 2**15 else groups
    by_group = small.argsort(kind="stable")
    cells = groups[by_group].astype(np.int64) * len(starts) + numbers[by_group]
    return order[by_group], each_score(cells)


def _bins(low: Array, high: Array, sums: dict[str, Array], groups: Array | None) -> Bins:
    low += 0  # Turns -0.0 into 0.0.
    return Bins(low, low if np.array_equal(low, high) else high + 0, sums, groups)


class PendingBins:
    """Bins that wait to be merged until their number has doubled, which keeps the cost linear."""

    def __init__(self, pieces: Sequence[Bins] = ()) -> None:
        self.pieces, self.size = list(pieces), sum(map(len, pieces))

    def add(self, bins: Bins) -> None:
        self.pieces.append(bins)
        self.size += len(bins)

    @property
    def is_due(self) -> bool:
        return len(self.pieces) > 1 and self.size >= 2 * len(self.pieces[0])

    def merge(self, divide: Divide, dtype: np.dtype | None = None) -> Bins:
        merged = merge(self.pieces, divide, dtype)
        self.pieces, self.size = [merged], len(merged)
        return merged
