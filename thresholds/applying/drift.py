"""Whether a policy flags another share of new rows than it did when it was picked.

That needs no labels, so it is the first sign that the scores have moved.
"""

from dataclasses import dataclass, replace
from typing import Self

from thresholds.decide.policy import Policy
from thresholds.stats.binomial import Proportion, WeightedCount
from thresholds.stats.designs import design_for

WIDE_MARGIN = 1.5  # as a ratio of odds, which suits shares near 100% as well as rare flags
ALPHA = 0.005  # at each end of each share's interval


@dataclass(frozen=True)
class FlaggedShare:
    """A mix of samples, each as its part of the whole, its flagged rows and its other rows."""

    samples: tuple[tuple[float, float, float], ...]
    counts_rows: bool = True  # sums of other weights tell nothing of how sure the share is

    @classmethod
    def of(cls, flagged: float, unflagged: float) -> Self:
        return cls(((1.0, flagged, unflagged),))

    @classmethod
    def expected_by(cls, policy: Policy) -> Self | None:
        """None if the policy cannot tell, as one from a label plan cannot."""
        tp, fp, fn, tn = (policy.counts[cell] for cell in ("tp", "fp", "fn", "tn"))
        if None in (tp, fp, fn, tn):
            return None
        share = cls.of(tp + fp, fn + tn)
        if policy.prevalence is not None:
            share = cls(((policy.prevalence, tp, fn), (1 - policy.prevalence, fp, tn)))
        share = replace(
            share, counts_rows=design_for(policy.weight_kind, weighted=policy.weighted).counts_rows
        )
        return share if all(hits + misses for _, hits, misses in share.samples) else None

    @property
    def rate(self) -> float:
        return sum(part * hits / (hits + misses) for part, hits, misses in self.samples)

    def differs_from(self, other: Self) -> bool:
        """By a wide margin, and by more than chance in the two samples explains."""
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
