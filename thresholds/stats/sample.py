"""The confusion matrix of a sample, arranged as evidence for each rate.

A rate is hits / (hits + misses), where each side is a sum of cells. `Sample.proportion` builds the
two sides for the tests in `binomial`. On the way it applies any projection, by the delta method,
and any design effects of clusters. A likelihood ratio gets its bounds from those of its two rates
by the method of variance estimates recovery (Donner and Zou, 2012), which assumes that the two
are independent.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Self

import numpy as np

from thresholds.core.metrics import (
    CELLS,
    FLAGGED,
    NEGATIVES,
    POSITIVES,
    UNFLAGGED,
    Cell,
    Counts,
    FScore,
    Metric,
    Quotient,
    Share,
    ratio,
)
from thresholds.core.stored import State
from thresholds.core.tally import Numbers
from thresholds.stats.binomial import Proportion, WeightedCount, times_odds
from thresholds.stats.cluster_variance import DesignEffects

_REST_OF_CLASS = {"tp": "fn", "fn": "tp", "fp": "tn", "tn": "fp"}
# At 95%, a bound allows for 3 unseen rows and for 1.645 standard errors: (3 / 1.645) ** 2.
_UNSEEN_AS_VARIANCE = 3.3


@dataclass(frozen=True)
class Sample:
    """The four real counts at one cut or at many, and how a projection scales each class."""

    tp: WeightedCount
    fp: WeightedCount
    fn: WeightedCount
    tn: WeightedCount
    positive_scale: float = 1.0
    negative_scale: float = 1.0
    has_set_prevalence: bool = False
    # Whether a hit always strengthens the evidence for a rate. A heavy one adds to its variance.
    is_monotone: bool = True
    effects: DesignEffects | None = field(default=None, compare=False)  # of clusters
    # Whether a stated stratum drew no rows: on the flagged side, and on the other.
    unsampled: tuple[Numbers, Numbers] = (False, False)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a sample from what `dataclasses.asdict` made of one."""
        parts: State = {cell: WeightedCount(**state[cell]) for cell in CELLS}
        if state.get("effects") is not None:
            parts["effects"] = DesignEffects(**state["effects"])
        # Some stored samples have a field `withheld`, which is no longer read.
        return cls(**{name: state[name] for name in state if name != "withheld"} | parts)

    def proportion(self, share: Share) -> Proportion:
        """Return a rate's two sides, as projected and with the variance of any clusters."""
        # Recall and the false positive rate lie within one class, so no prevalence changes them.
        mixes_classes = share.of not in (POSITIVES, NEGATIVES)
        hits = {cell: self._projected(cell, mixes_classes) for cell in share.hits}
        misses = {cell: self._projected(cell, mixes_classes) for cell in share.misses}
        is_withheld = self._rests_on_unsampled(share)
        effects = self.effects
        if effects is None:
            return Proportion(_total(hits.values()), _total(misses.values()), is_withheld)

        # With dropped rows put back, the scales differ a little from cut to cut.
        scales = np.array([np.mean(self.positive_scale), np.mean(self.negative_scale)])
        by_class = self.has_set_prevalence and mixes_classes
        of_hits, of_misses = effects.measured(share, scales, by_class)
        # A claim about clustered rows must pass two tests. See `clusters`.
        with_unseen_cluster = Proportion(
            _with_unseen_cluster(hits, of_hits, effects, mixes_classes),
            _with_unseen_cluster(misses, of_misses, effects, mixes_classes),
            is_withheld,
        )
        return Proportion(
            _with_design_effect(hits, of_hits, effects),
            _with_design_effect(misses, of_misses, effects),
            is_withheld,
            with_unseen_cluster,
        )

    def _rests_on_unsampled(self, share: Share) -> Numbers:
        """Return whether a rate depends on a stratum that drew no rows.

        Precision and NPV need one side of the threshold alone, unless a projection divides by a
        class's total. Every other rate needs both sides.
        """
        flagged, unflagged = self.unsampled
        if share.of is FLAGGED and not self.has_set_prevalence:
            return flagged
        if share.of is UNFLAGGED and not self.has_set_prevalence:
            return unflagged
        return flagged | unflagged

    def usual_effect(self, share: Share, rate: float) -> float:
        """Return the design effect of this rate at an ordinary threshold."""
        if self.effects is None:
            return 1
        hit, miss = (self.effects.usual_for(side[0]) for side in (share.hits, share.misses))
        # The rarer side decides most of a rate's variance, as in `Proportion.effective_size`.
        return (1 - rate) * hit + rate * miss

    def proportions_between(self, share: Share) -> Proportion:
        """Return the rate among the rows from each of its cuts to the next.

        Design effects are measured on running totals, and not on their differences. So each
        difference takes the largest effect that any of the cuts shows.
        """
        independent = replace(self, effects=None).proportion(share)

        def differences(side: WeightedCount, alone: WeightedCount) -> WeightedCount:
            unit = np.broadcast_to(alone.unit, len(alone.total))[1:]
            steps = WeightedCount(np.diff(alone.total), np.diff(alone.squares), unit)
            effect = np.fmax.reduce(ratio(side.squares, alone.squares), initial=1)
            return steps.inflated(effect, np.max(side.unit / alone.unit))

        def between(running: Proportion) -> Proportion:
            hits = differences(running.hits, independent.hits)
            misses = differences(running.misses, independent.misses)
            is_withheld = np.broadcast_to(running.is_withheld, len(independent.hits.total))[1:]
            other = running.with_unseen_cluster
            return Proportion(hits, misses, is_withheld, None if other is None else between(other))

        return between(self.proportion(share))

    def with_unseen_like_seen(self) -> Self:
        """Give each unseen row the effective weight of those seen on its side of the threshold."""
        cells: State = {}
        for side in (FLAGGED, UNFLAGGED):
            counts = {cell: getattr(self, cell) for cell in side.cells}
            weight = _total(counts.values()).effective()[1]
            cells |= {cell: replace(count, unit=weight) for cell, count in counts.items()}
        return replace(self, **cells)

    def counts(self) -> Counts:
        """Return the counts as projected."""
        tp, fn = (self.positive_scale * cell.total for cell in (self.tp, self.fn))
        fp, tn = (self.negative_scale * cell.total for cell in (self.fp, self.tn))
        return Counts(tp, fp, tp + fn, fp + tn)

    def _projected(self, cell: Cell, mixes_classes: bool) -> WeightedCount:
        """Return one cell, scaled as the projection scales its class."""
        count = getattr(self, cell)
        if self.has_set_prevalence and mixes_classes:
            count = _as_share_of_class(count, getattr(self, _REST_OF_CLASS[cell]))
        return count.scaled(self.positive_scale if cell in ("tp", "fn") else self.negative_scale)

    def bounds(self, metric: Metric, alpha: float) -> tuple[Numbers, Numbers]:
        """Return a lower and an upper bound, each wrong with a chance of at most `alpha`."""
        formula = metric.formula
        if isinstance(formula, Quotient):
            top, bottom = self.proportion(formula.top), self.proportion(formula.bottom)
            low = _least_quotient(top, bottom, alpha)
            high = ratio(1, _least_quotient(bottom, top, alpha))
            return low, high
        if isinstance(formula, FScore):
            # F1 has twice the odds of tp / (tp + fp + fn), which is a plain proportion.
            low, high = self.proportion(formula.share).bounds(alpha)
            return times_odds(low, 2), times_odds(high, 2)
        return self.proportion(metric.share).bounds(alpha)


def _total(counts: Iterable[WeightedCount]) -> WeightedCount:
    return reduce(add, counts)


def _with_design_effect(
    side: Mapping[Cell, WeightedCount], measured: Numbers, effects: DesignEffects
) -> WeightedCount:
    """Total one side of a rate for Korn and Graubard's test, in which rows are worth less."""
    counts = []
    for cell, count in side.items():
        effect = np.maximum(measured, effects.usual_for(cell))
        counts.append(count.inflated(variance=effect, unit=effect))
    return effects.skewed(_total(counts), list(side))


def _with_unseen_cluster(
    side: Mapping[Cell, WeightedCount],
    measured: Numbers,
    effects: DesignEffects,
    mixes_classes: bool,
) -> WeightedCount:
    """Total one side of a rate for the test in which the unseen row is a whole cluster."""
    counts = []
    for cell, count in side.items():
        cluster_size = np.maximum(measured, effects.unseen_for(cell, mixes_classes))
        counts.append(count.inflated(variance=np.maximum(measured, 1), unit=cluster_size))
    return _total(counts)


def _as_share_of_class(count: WeightedCount, rest: WeightedCount) -> WeightedCount:
    """Add to a count's variance the doubt about the `rest` of its class.

    A projection divides the count by its class's total, of which the rest is a part. The count's
    own variance covers a rest of rows like its own. The delta method adds what heavier rows bring
    beyond that, whether they were seen or not.
    """
    weight = count.effective()[1]
    # The variance of the rest, beyond what rows of this count's weight would give it.
    seen = np.maximum(rest.squares - weight * rest.total, 0)
    unseen = _UNSEEN_AS_VARIANCE * np.maximum(rest.unit**2 - weight**2, 0)
    # One more in the rest lowers the quotient as much as `share` fewer in the count would.
    share = np.nan_to_num(ratio(count.total, count.total + rest.total))
    return replace(count, squares=count.squares + share**2 * (seen + unseen))


def _least_quotient(top: Proportion, bottom: Proportion, alpha: float) -> Numbers:
    """Return a lower bound on one rate over another, from each one's own bound.

    It is the quotient q at which the lower bound of `top - q * bottom` is zero (Donner and Zou,
    2012). With each rate's margin taken from its own bound, that is

        (top - q * bottom)**2 = (top - low)**2 + q**2 * (high - bottom)**2
    """
    low, high = top.lower_bound(alpha), bottom.upper_bound(alpha)
    # In powers of q: below * q**2 - 2 * product * q + above = 0.
    above, below = low * (2 * top.rate - low), high * (2 * bottom.rate - high)
    product = top.rate * bottom.rate
    # The smaller solution, in the form that stays accurate when `below` is near zero.
    root = np.sqrt(np.maximum(product**2 - above * below, 0))
    return np.where(above == 0, 0 * product, ratio(above, product + root))  # 0 * NaN stays NaN.
