"""Tell whether a policy flags another share of the rows than when it was picked.

The share needs no labels, so it is the first sign that the scores have moved. It has drifted if
the odds of a flag differ by a wide margin, and the exact binomial intervals of the two shares do
not overlap. The intervals assume independent rows.
"""

from dataclasses import dataclass
from typing import Self

from thresholds.stats.binomial import Proportion, WeightedCount

WIDE_MARGIN = 1.5  # as a ratio of odds, which suits shares near 100% as well as rare flags
ALPHA = 0.005  # at each end of each share's interval


@dataclass(frozen=True)
class FlaggedShare:
    """The share mixes samples, each given as its part of the whole, flagged rows and others."""

    samples: list[tuple[float, float, float]]
    counts_rows: bool = True  # sums of other weights tell nothing of how sure the share is

    @classmethod
    def of(cls, flagged: int, rows: int) -> Self:
        return cls([(1.0, flagged, rows - flagged)])

    @property
    def rate(self) -> float:
        return sum(part * hits / (hits + misses) for part, hits, misses in self.samples)

    def differs_from(self, other: Self) -> bool:
        """Tell whether two shares differ by a wide margin, and by more than chance explains."""
        low, high = sorted((self, other), key=lambda share: share.rate)
        is_wide = high.rate * (1 - low.rate) >= WIDE_MARGIN * low.rate * (1 - high.rate)
        return is_wide and low.bounds()[1] < high.bounds()[0]

    def bounds(self) -> tuple[float, float]:
        if not self.counts_rows:
            return self.rate, self.rate
        low = high = 0.0
        for part, *counts in self.samples:
            hits, misses = (WeightedCount(n, n, 1) for n in counts)
            ends = Proportion(hits, misses).bounds(ALPHA)
            low, high = low + part * float(ends[0]), high + part * float(ends[1])
        return low, high
