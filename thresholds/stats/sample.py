"""The real counts behind a threshold, arranged as evidence for each rate."""

from collections.abc import Sequence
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
from thresholds.stats.design_effects import DesignEffects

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
        """From what `dataclasses.asdict` made of one."""
        parts: State = {cell: WeightedCount(**state[cell]) for cell in CELLS}
        parts["effects"] = state.get("effects") and DesignEffects(**state["effects"])
        return cls(**{name: state[name] for name in state if name != "withheld"} | parts)

    def proportion(self, share: Share) -> Proportion:
        """The rate's two sides, as projected and with the variance that any clusters give them."""
        mixes_classes, effects = share.of not in (POSITIVES, NEGATIVES), self.effects
        sides = [
            {cell: self._projected(cell, mixes_classes) for cell in side}
            for side in (share.hits, share.misses)
        ]
        is_withheld = self._rests_on_unsampled(share)
        if effects is None:
            hits, misses = (reduce(add, side.values()) for side in sides)
            return Proportion(hits, misses, is_withheld)

        # With dropped rows put back, the scales differ a little from cut to cut.
        scales = np.array([np.mean(self.positive_scale), np.mean(self.negative_scale)])
        measured = effects.measured(share, scales, self.has_set_prevalence and mixes_classes)
        as_seen, with_unseen = [], []
        for side, effect in zip(sides, measured, strict=True):
            usual, unseen = [], []
            for cell, count in side.items():
                least = np.maximum(effect, effects.usual_for(cell))
                usual.append(count.inflated(least, least))
                cluster = np.maximum(effect, effects.unseen_for(cell, mixes_classes))
                unseen.append(count.inflated(np.maximum(effect, 1), cluster))
            as_seen.append(effects.skewed(reduce(add, usual), list(side)))
            with_unseen.append(reduce(add, unseen))
        other = Proportion(with_unseen[0], with_unseen[1], is_withheld)
        return Proportion(as_seen[0], as_seen[1], is_withheld, other)

    def _rests_on_unsampled(self, share: Share) -> Numbers:
        """Precision and NPV need one side alone, unless a projection divides by a class's total."""
        flagged, unflagged = self.unsampled
        if share.of is FLAGGED and not self.has_set_prevalence:
            return flagged
        if share.of is UNFLAGGED and not self.has_set_prevalence:
            return unflagged
        return flagged | unflagged

    def usual_effect(self, share: Share, rate: float) -> float:
        """How many rows are worth an independent one, at an ordinary threshold with this rate."""
        if self.effects is None:
            return 1
        hit, miss = (self.effects.usual_for(side[0]) for side in (share.hits, share.misses))
        return (1 - rate) * hit + rate * miss

    def proportions_between(self, share: Share) -> Proportion:
        """Among the rows from each of its cuts to the next, with the largest of their effects."""
        whole, plain = self.proportion(share), replace(self, effects=None).proportion(share)

        def steps(side: WeightedCount, apart: WeightedCount) -> WeightedCount:
            unit = np.broadcast_to(apart.unit, len(apart.total))[1:]
            variance = np.fmax.reduce(ratio(side.squares, apart.squares), initial=1)
            between = WeightedCount(np.diff(apart.total), np.diff(apart.squares), unit)
            return between.inflated(variance, np.max(side.unit / apart.unit))

        def between(found: Proportion) -> Proportion:
            hits, misses = steps(found.hits, plain.hits), steps(found.misses, plain.misses)
            is_withheld = np.broadcast_to(found.is_withheld, len(plain.hits.total))[1:]
            other = found.with_unseen_cluster
            return Proportion(hits, misses, is_withheld, other and between(other))

        return between(whole)

    def with_unseen_like_seen(self) -> Self:
        """As if an unseen row weighed no more than those seen on its side of the threshold."""
        cells: State = {}
        for side in (FLAGGED, UNFLAGGED):
            counts = {cell: getattr(self, cell) for cell in side.cells}
            weight = reduce(add, counts.values()).effective()[1]
            cells |= {cell: replace(count, unit=weight) for cell, count in counts.items()}
        return replace(self, **cells)

    def counts(self) -> Counts:
        """The counts as projected."""
        tp, fn = (self.positive_scale * cell.total for cell in (self.tp, self.fn))
        fp, tn = (self.negative_scale * cell.total for cell in (self.fp, self.tn))
        return Counts(tp, fp, tp + fn, fp + tn)

    def _projected(self, cell: Cell, mixes_classes: bool) -> WeightedCount:
        count = getattr(self, cell)
        if self.has_set_prevalence and mixes_classes:
            count = _as_share_of_class(count, getattr(self, _REST_OF_CLASS[cell]))
        return count.scaled(self.positive_scale if cell in ("tp", "fn") else self.negative_scale)

    def bounds(self, metric: Metric, alpha: float) -> tuple[Numbers, Numbers]:
        """A lower and an upper bound, each wrong with a chance of at most `alpha`."""
        formula = metric.formula
        if isinstance(formula, Quotient):
            top, bottom = self.proportion(formula.top), self.proportion(formula.bottom)
            return _least_quotient(top, bottom, alpha), ratio(
                1, _least_quotient(bottom, top, alpha)
            )
        if isinstance(formula, FScore):
            low, high = self.proportion(formula.share).bounds(alpha)
            return times_odds(low, 2), times_odds(high, 2)
        return self.proportion(metric.share).bounds(alpha)


def widest_bounds(cases: Sequence[Sample], metric: Metric, alpha: float) -> tuple[Numbers, Numbers]:
    """Bounds that hold whichever of some samples is the true one."""
    lows, highs = zip(*(case.bounds(metric, alpha) for case in cases), strict=True)
    return np.fmin.reduce(lows), np.fmax.reduce(highs)


def _as_share_of_class(count: WeightedCount, rest: WeightedCount) -> WeightedCount:
    """A projection divides a count by its class's total, and so takes on the doubt about the rest.

    The count's own variance covers a rest of rows like its own. The delta method adds what heavier
    rows bring beyond that, whether they were seen or not.
    """
    weight = count.effective()[1]
    seen = np.maximum(rest.squares - weight * rest.total, 0)
    unseen = _UNSEEN_AS_VARIANCE * np.maximum(rest.unit**2 - weight**2, 0)
    share = np.nan_to_num(ratio(count.total, count.total + rest.total))
    return replace(count, squares=count.squares + share**2 * (seen + unseen))


def _least_quotient(top: Proportion, bottom: Proportion, alpha: float) -> Numbers:
    """A lower bound on one rate over another, from each one's own bound (Donner and Zou, 2012).

    It is the quotient q at which the lower bound of `top - q * bottom` is zero.
    """
    low, high = top.lower_bound(alpha), bottom.upper_bound(alpha)
    above, below = low * (2 * top.rate - low), high * (2 * bottom.rate - high)
    product = top.rate * bottom.rate
    root = np.sqrt(np.maximum(product**2 - above * below, 0))
    return np.where(above == 0, 0 * product, ratio(above, product + root))
