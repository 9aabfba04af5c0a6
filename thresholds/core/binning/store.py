"""The growing counts behind an accumulator."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from thresholds.core.binning import edges
from thresholds.core.binning.bins import Bins, PendingBins, at_edges, count_rows, each_score, merge
from thresholds.core.binning.edges import Cap
from thresholds.core.coarse import tally_of
from thresholds.core.errors import InputError
from thresholds.core.kernel.counting import count
from thresholds.core.kernel.repeats import about_how_many
from thresholds.core.stored import State
from thresholds.core.tally import Array, Tally

# Small batches are counted together, since a call to NumPy costs as much as hundreds of rows.
_WAITING_ROWS = 1 << 16
_WAITING_BATCHES = 512

Waiting = tuple[Array, Array, Array | None]  # which rows are positive, the scores, the weights


class Store:
    """Bins that are already counted, and batches of rows that wait to be.

    Its arrays are never changed, so copies of a store may share them.
    """

    def __init__(self, cap: Cap | None, lower_is_positive: bool, squares: bool) -> None:
        self.cap, self.lower_is_positive, self.squares = cap, lower_is_positive, squares
        self.pending = PendingBins()
        self.level = edges.EXACT
        self.waiting: list[Waiting] = []
        self.waiting_rows = 0
        self._n_joined = 0  # the first so many waiting batches are not joined again
        self._patience = _WAITING_ROWS  # the waiting rows at which bins may next pay

    def to_state(self) -> State:
        return {
            "cap": None if self.cap is None else vars(self.cap),
            "lower_is_positive": self.lower_is_positive,
            "squares": self.squares,
            "level": self.level,
            "pieces": [vars(bins) for bins in self.pending.pieces],
            "waiting": self.waiting,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        cap = None if state["cap"] is None else Cap(**state["cap"])
        store = cls(cap, state["lower_is_positive"], state["squares"])
        store.level = state["level"]
        store.pending = PendingBins([Bins(**bins) for bins in state["pieces"]])
        store.waiting = list(state["waiting"])
        store.waiting_rows = sum(len(batch[0]) for batch in store.waiting)
        return store

    def copy(self) -> Self:
        return self.from_state(self.to_state())

    def add(self, batches: Iterable[Waiting], dtype: np.dtype) -> None:
        """Take in some batches. `dtype` holds these scores and all earlier ones exactly."""
        for batch in batches:
            self.waiting.append(batch)
            self.waiting_rows += len(batch[0])
        if len(self.waiting) >= self._n_joined + _WAITING_BATCHES:
            self.waiting[self._n_joined :] = [_joined(self.waiting[self._n_joined :], dtype)]
            self._n_joined += 1
        # A waiting row takes a third of the memory of a bin, and sorts faster than bins merge.
        if self.waiting_rows >= max(self._patience, 3 * self.pending.size):
            # Bins save memory only where scores repeat, or where a cap joins them.
            n_bins = 0 if self.cap else about_how_many(scores for _, scores, _ in self.waiting)
            self._patience = max(_WAITING_ROWS, 4 * n_bins)
            if self.waiting_rows >= 2 * n_bins:
                self._count_waiting(dtype)
        if self.pending.is_due or (self.cap and self.pending.size > 2 * edges.capacity(self.cap)):
            self._merge(dtype)

    def absorb(self, other: Self, dtype: np.dtype) -> None:
        self.level = max(self.level, other.level)
        for piece in other.pending.pieces:
            self.pending.add(piece)
        self.add(other.waiting, dtype)

    def tally(self, dtype: np.dtype) -> Tally:
        """Return all the counts, at no more thresholds than the cap allows."""
        lower = self.lower_is_positive
        if self.cap is None and not self.pending.pieces:
            return count(
                *_joined(self.waiting, dtype), lower_is_positive=lower, squares=self.squares
            )
        self._count_waiting(dtype)
        bins = self._merge(dtype)
        if self.cap is not None and len(bins) > self.cap.size:
            chosen = edges.choose_edges(bins.low, bins.high, bins.rows, self.cap, lower)
            bins = merge([bins], at_edges(chosen))
        return tally_of(bins, lower)

    def _count_waiting(self, dtype: np.dtype) -> None:
        if self.waiting:
            positive, scores, weights = _joined(self.waiting, dtype)
            self.pending.add(
                count_rows(positive, scores, self._divide, weights, squares=self.squares)
            )
            self.waiting, self.waiting_rows, self._n_joined = [], 0, 0

    def _merge(self, dtype: np.dtype) -> Bins:
        return self.pending.merge(self._divide, dtype)

    def _divide(self, ascending: Array) -> Array:
        if self.cap is None:
            return each_score(ascending)
        self.level = edges.level_for(ascending, self.cap, self.level)
        return edges.on_grid(self.level, self.cap, self.lower_is_positive)(ascending)


def _joined(batches: list[Waiting], dtype: np.dtype) -> Waiting:
    positive, scores, given = zip(*batches, strict=True)
    weights = None
    if any(each is not None for each in given):
        weights = np.concatenate(
            [np.ones(len(p)) if w is None else w for p, w in zip(positive, given, strict=True)]
        )
    return np.concatenate(positive), np.concatenate(scores, dtype=dtype, casting="unsafe"), weights


def common_type(dtypes: Iterable[np.dtype], lowest: int, highest: int) -> np.dtype:
    """Find one type for scores of all these types, with integers from `lowest` to `highest`."""
    dtypes = list(dtypes)
    common = np.result_type(*dtypes)
    if common.kind != "f":
        return common
    if all(dtype.kind != "f" for dtype in dtypes):  # NumPy makes floats of int64 with uint64.
        for whole in (np.int64, np.uint64):
            if np.iinfo(whole).min <= lowest and highest <= np.iinfo(whole).max:
                return np.dtype(whole)
    if max(-lowest, highest) <= 2**53:
        return common
    raise InputError(
        f"The scores come as {' and '.join(sorted(map(str, dtypes)))}, with integers too large "
        "for any one type to hold them all exactly. Give every batch the same type."
    )
