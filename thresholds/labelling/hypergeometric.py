"""Exact tests and bounds for the hits among some rows, of which a random sample is labelled."""

from dataclasses import dataclass

import numpy as np

from thresholds.core.metrics import ratio
from thresholds.core.tally import Numbers


@dataclass(frozen=True)
class PoolCount:
    """What is known of so many `rows`, or of each of an array of such sets.

    The `known` rows were labelled first, in any way. Then the `drawn` ones were taken at random
    from the rest.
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
        return self.known_hits + self.drawn_hits

    @property
    def most_hits(self) -> Numbers:
        return self.least_hits + self.rows - self.labelled

    @property
    def estimate(self) -> Numbers:
        """Of the hits. Where no row was drawn, it counts the known ones alone."""
        share = np.nan_to_num(ratio(self.drawn_hits, self.drawn))
        return self.known_hits + share * (self.rows - self.known)

    def reversed(self) -> "PoolCount":
        misses = self.known - self.known_hits, self.drawn - self.drawn_hits
        return PoolCount(self.rows, self.known, misses[0], self.drawn, misses[1])

    def pvalue(self, hits: Numbers) -> Numbers:
        """Small when the labels show that there are at least so many hits."""
        from scipy.stats import hypergeom

        rest = np.maximum(self.rows - self.known, 1)
        too_few = np.clip(hits - 1 - self.known_hits, 0, rest)
        chance = hypergeom.sf(self.drawn_hits - 1, rest, too_few, self.drawn)
        return np.where(hits <= self.least_hits, 0, np.where(hits > self.most_hits, 1, chance))

    def bounds(self, alpha: Numbers) -> tuple[Numbers, Numbers]:
        """On the hits. Each is wrong with a chance of at most `alpha`."""
        return self.lower_bound(alpha), self.rows - self.reversed().lower_bound(alpha)

    def lower_bound(self, alpha: Numbers) -> Numbers:
        shown, too_many = np.asarray(self.least_hits), np.asarray(self.most_hits + 1)
        while (too_many - shown > 1).any():
            middle = (shown + too_many) // 2
            holds = self.pvalue(middle) <= alpha
            shown, too_many = np.where(holds, middle, shown), np.where(holds, too_many, middle)
        return shown


def hits_needed(rows: Numbers, floor: float) -> Numbers:
    """The fewest hits with which so many rows have a rate of at least `floor`."""
    hits = np.ceil(np.multiply(rows, floor)).astype(np.int64)
    return hits - (ratio(hits - 1, rows) >= floor)  # where the product was rounded up
