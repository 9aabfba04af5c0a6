"""The scored rows from which some are drawn to be labelled, and what a draw shows of them.

A row's *rank* counts from 1 at the strict end. A *reach* is a number of rows that some threshold
flags, so it never splits a tie.

The pool is a finite population. In a simple random sample of it, drawn without replacement, the
number of positives is hypergeometric. `PoolCount` uses that distribution for an exact one-sided
test, and inverts the test for bounds, as the Clopper-Pearson bounds invert the binomial test. It
assumes only that the draw was random and that the labels are right.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from thresholds.core import cuts
from thresholds.core.errors import InputError
from thresholds.core.metrics import ratio
from thresholds.core.tally import Array, Numbers
from thresholds.core.text import option, plural
from thresholds.inputs.arrays import Locate, as_numbers, row_number
from thresholds.inputs.provenance import Provenance


class Pool:
    """The `scores` as they were given, and those that are not missing `ranked` strictest first."""

    def __init__(self, scores: Array, unscored: Array | None, lower_is_positive: bool) -> None:
        self.scores, self.lower_is_positive = scores, lower_is_positive
        self._scored = None if unscored is None else np.flatnonzero(~unscored)
        ascending = np.sort(scores if self._scored is None else scores[self._scored])
        self.ranked = ascending if lower_is_positive else ascending[::-1]

    def __len__(self) -> int:
        """Count the rows that have a score. No other is ever drawn or flagged."""
        return len(self.ranked)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the scores in their order. Single precision hides how they were stored."""
        scores = self.scores if self._scored is None else self.scores[self._scored]
        with np.errstate(over="ignore"):
            digest = hashlib.sha256(scores.astype("<f4").data)
        if self._scored is not None:
            digest.update(self._scored.astype("<i8").data)
        return digest.hexdigest()[:32]

    def flagged_by(self, thresholds: Numbers) -> Numbers:
        """Count the rows that each threshold flags."""
        return cuts.cuts_at(self.ranked, thresholds, self.lower_is_positive) + 1

    def short_threshold(self, reach: int) -> float:
        """Return a threshold of few digits that flags exactly so many rows."""
        loosest = self.ranked[reach - 1].item()
        return cuts.shorten(loosest, self.ranked, reach - 1, self.lower_is_positive)

    def reach_of(self, rows: Array) -> Array:
        """Find the least reach that holds each row."""
        return self.flagged_by(self.scores[rows])

    def tie_around(self, ranks: Array) -> tuple[Array, Array]:
        """Find the last reach before each rank, and the first that holds it."""
        scores = self.ranked[ranks - 1]
        from_far_end = cuts.cuts_at(self.ranked[::-1], scores, not self.lower_is_positive) + 1
        return len(self) - from_far_end, self.flagged_by(scores)

    def reaches_near(self, ranks: Array) -> Array:
        """List, in order, the reaches that hold these ranks, and those just short of their ties."""
        before, after = self.tie_around(np.ceil(ranks).astype(np.int64).clip(1, len(self)))
        is_tied = after - before > 1
        return np.unique(np.r_[before[is_tied & (before > 0)], after])

    def reach_within(self, ranks: Array) -> Array:
        """Round each rank down to a reach, or up where that would leave no row."""
        ranks = np.ceil(ranks).astype(np.int64).clip(1, len(self))
        before, after = self.tie_around(ranks)
        return np.where((after > ranks) & (before > 0), before, after)

    def draw(self, reaches: Array, taken: Collection[int], rng: np.random.Generator) -> list[int]:
        """Draw one row at random within each reach, if any is not yet taken, and shuffle them."""
        rows, used = self._scored, np.fromiter(taken, np.int64)
        distinct, sizes = np.unique(reaches, return_counts=True)
        for reach, size in zip(distinct[::-1], sizes[::-1], strict=True):
            if reach < len(self):  # each reach looks only through the rows of the last
                scores = self.scores if rows is None else self.scores[rows]
                within = cuts.flags(scores, self.ranked[reach - 1], self.lower_is_positive)
                rows = np.flatnonzero(within) if rows is None else rows[within]
            # Spare rows make up for any that turn out to be taken.
            places = rng.choice(reach, min(size + len(used), reach), replace=False)
            drawn = places if rows is None else rows[places]
            used = np.append(used, drawn[~np.isin(drawn, used)][:size])
        return rng.permutation(used[len(taken) :]).tolist()


def pool_of(scores: ArrayLike, provenance: Provenance, locate: Locate = row_number) -> Pool:
    """Check a user's scores, and make a pool of them."""
    array, missing = as_numbers(scores, provenance.score_name, locate)
    if array.ndim != 1:
        raise InputError(
            f"{provenance.score_name} has shape {array.shape}. Pass the positive label's column "
            "alone."
        )
    if missing is not None and provenance.nan_policy == "raise":
        raise InputError(
            f"{provenance.score_name} is missing on {plural(int(missing.sum()), 'row')}, first at "
            f"{locate(int(missing.argmax()))}. Count such rows as never flagged with "
            f"{option('nan_policy', 'unflagged')}."
        )
    if not len(array) or (missing is not None and missing.all()):
        raise InputError("No row has a score, so there is nothing to label.")
    own_copy = array.copy()  # The caller may reuse the array.
    return Pool(own_copy, missing, provenance.lower_is_positive)


@dataclass(frozen=True)
class PoolCount:
    """What is known of the hits (the positives) among some `rows`. Each field may be an array.

    The `known` rows were labelled first, and chosen in any way. Then the `drawn` ones were taken at
    random from the rest. Only those say anything about the rows that have no label.
    """

    rows: Numbers
    known: Numbers
    known_hits: Numbers
    drawn: Numbers
    drawn_hits: Numbers

    @property
    def labelled(self) -> Numbers:
        return self.known + self.drawn

    @property
    def least_hits(self) -> Numbers:
        """The hits if no unlabelled row is one."""
        return self.known_hits + self.drawn_hits

    @property
    def most_hits(self) -> Numbers:
        """The hits if every unlabelled row is one."""
        return self.least_hits + self.rows - self.labelled

    @property
    def estimate(self) -> Numbers:
        """The estimated number of hits. Where no row was drawn, it counts the known ones alone."""
        share = np.nan_to_num(ratio(self.drawn_hits, self.drawn))
        return self.known_hits + share * (self.rows - self.known)

    def reversed(self) -> "PoolCount":
        """Count the negatives as the hits."""
        known_misses, drawn_misses = self.known - self.known_hits, self.drawn - self.drawn_hits
        return PoolCount(self.rows, self.known, known_misses, self.drawn, drawn_misses)

    def pvalue(self, hits: Numbers) -> Numbers:
        """Test the null hypothesis that the rows hold fewer than so many hits."""
        from scipy.stats import hypergeom

        rest = np.maximum(self.rows - self.known, 1)
        # The null is hardest to reject where the rest hold just one hit too few.
        too_few = np.clip(hits - 1 - self.known_hits, 0, rest)
        chance = hypergeom.sf(self.drawn_hits - 1, rest, too_few, self.drawn)
        return np.where(hits <= self.least_hits, 0, np.where(hits > self.most_hits, 1, chance))

    def bounds(self, alpha: Numbers) -> tuple[Numbers, Numbers]:
        """Bound the hits from below and above. Each is wrong with a chance of at most `alpha`."""
        return self.lower_bound(alpha), self.rows - self.reversed().lower_bound(alpha)

    def lower_bound(self, alpha: Numbers) -> Numbers:
        """Find, by bisection, the most hits that the test shows at level `alpha`."""
        shown, too_many = np.asarray(self.least_hits), np.asarray(self.most_hits + 1)
        while (too_many - shown > 1).any():
            middle = (shown + too_many) // 2
            holds = self.pvalue(middle) <= alpha
            shown, too_many = np.where(holds, middle, shown), np.where(holds, too_many, middle)
        return shown


def hits_needed(rows: Numbers, floor: float) -> Numbers:
    """Return the fewest hits with which so many rows have a rate of at least `floor`."""
    hits = np.ceil(np.multiply(rows, floor)).astype(np.int64)
    # Rounding error can lift the product just past a whole number.
    return np.where(ratio(hits - 1, rows) >= floor, hits - 1, hits)
