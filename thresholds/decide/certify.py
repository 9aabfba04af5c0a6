"""The certified search: cuts of a sweep whose true rates all meet their limits.

docs/evidence.md gives the proof. In short, a walk tests one cut after another and stops at its
first failure, so only the first bad cut that it meets can mislead it. Each walk has a share of the
risk, and where it starts never depends on the labels that its first bad cut is tested on.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from thresholds.core.cuts import Cuts
from thresholds.core.metrics import ratio
from thresholds.core.tally import Array, Numbers
from thresholds.decide.context import Context
from thresholds.decide.goal import Requirement
from thresholds.stats.binomial import Proportion, rows_to_pass, times_odds
from thresholds.stats.sample import Sample

HoldsThroughout = Callable[[Array, Array], Array]

_BLOCKS = 64
_SINGLE_STEPS = 4096
_SHORT = 2048  # cuts, which are quicker to test all at once
# These say where walks start. They were tuned by simulation, and affect power but never validity.
_FIRST_RUNG = 5.0  # as the variance of the hits at the floor: about 60 rows at a floor of 0.9
_FIRST_RUNG_SHARE = 0.12  # the k-th rung has a k-th of this
_LATER_IN_CLUSTERS = 1.5  # where a few rows are part of a miss, and would fail the earliest start
_STRETCHES_PER_DOUBLING = 6
_STRETCH = 1.07  # the rows at the end of a stretch, over those at its start
_NEAR_WINDOW, _NEAR_EXTRA_ROWS, _FAR_WINDOW = 1.16, 6, 2.2  # likewise, each from the one before
_LEAST_ODDS, _ODDS_BY_FAR_RATE = 0.4, 0.7  # what the near window needs, over the floor's odds


def as_floor(sample: Sample, rate: Requirement) -> tuple[Proportion, float]:
    """A limit in the one form that tests take: a proportion that must be at least so much."""
    proportion = sample.proportion(rate.metric.share)
    return (proportion, rate.limit) if rate.is_floor else (proportion.reversed(), 1 - rate.limit)


def pvalue_to_pass(
    sample: Sample, rates: Sequence[Requirement], *, unseen_cluster: bool = True
) -> Numbers:
    """Small when the sample shows that every limit is met."""
    pvalues = []
    for proportion, floor in (as_floor(sample, rate) for rate in rates):
        if not unseen_cluster:
            proportion = replace(proportion, with_unseen_cluster=None)
        # Any rate that is defined meets a floor of zero.
        pvalues.append(proportion.pvalue(floor) if floor else np.isnan(proportion.rate) * 1.0)
    return np.max(pvalues, axis=0)


def pvalue_to_fail(sample: Sample, rates: Sequence[Requirement]) -> Numbers:
    """Small when the sample shows that some limit is missed."""
    floors = (as_floor(sample, rate) for rate in rates)
    return np.min([each.reversed().pvalue(1 - floor) for each, floor in floors], axis=0)


def worst_case(context: Context, rate: Requirement, stricter: Cuts, looser: Cuts) -> Sample:
    """The counts, of all that lie between two cuts, that are least favourable to a limit."""
    share = rate.metric.share
    good, bad = (share.hits, share.misses) if rate.is_floor else (share.misses, share.hits)
    tp_hurts, fp_helps = "tp" in bad or "fn" in good, "fp" in good or "tn" in bad
    return context.sample_at(looser if tp_hurts else stricter, stricter if fp_helps else looser)


def best_case(context: Context, rate: Requirement, stricter: Cuts, looser: Cuts) -> Sample:
    return worst_case(context, rate, looser, stricter)


def certified_cuts(context: Context, rates: Sequence[Requirement], alpha: float) -> Array:
    """A mask of cuts. The chance that any of them truly misses a limit is at most `alpha`."""
    # One threshold can be too loose or too strict, and each risk gets a share.
    ends = {rate.wants_strict for rate in rates}
    walks = [Walk(context, [r for r in rates if r.wants_strict == end], end) for end in ends]
    passed = np.logical_and.reduce([walk.passed(alpha / len(ends)) for walk in walks])
    if context.tally.members is not None and passed.any():
        passed &= _withstand_unseen_cluster(context, rates, alpha, np.flatnonzero(passed))
    return passed


def _withstand_unseen_cluster(
    context: Context, rates: Sequence[Requirement], alpha: float, among: Array
) -> Array:
    """A mask of the cuts, from the first to the last of some, that pass with one more cluster.

    Whether the sample lacks such a cluster is one event for all cuts, so this needs no walk. It
    would stop a walk at its early cuts, where one cluster outweighs all the rows.
    """
    edges = np.unique(np.linspace(among[0], among[-1] + 1, _SINGLE_STEPS).astype(int))
    blocks = edges[:-1], edges[1:] - 1
    pvalues = [pvalue_to_pass(worst_case(context, rate, *blocks), [rate]) for rate in rates]
    passed = np.zeros(len(context), bool)
    passed[edges[0] : edges[-1]] = np.repeat(np.max(pvalues, axis=0) <= alpha, np.diff(edges))
    return passed


def rules_out(context: Context, rates: Sequence[Requirement], alpha: float, cuts: range) -> bool:
    """Whether each of some cuts is shown to miss some limit."""

    def all_fail(first: Array, last: Array) -> Array:
        pvalues = [pvalue_to_fail(best_case(context, rate, first, last), [rate]) for rate in rates]
        return np.min(pvalues, axis=0) <= alpha

    by_blocks = context.sample_at(0).is_monotone
    return _first_exception(all_fail, cuts.start, cuts.stop, by_blocks) == cuts.stop


class Starts(NamedTuple):
    """Where the walks start, as steps, and their shares of the budget."""

    stretch: range  # the main walk tests these steps first
    first: int  # and then goes back as far as this, the first that has enough rows to pass
    main_share: float
    rungs: list[tuple[int, float]]


@dataclass(frozen=True)
class Walk:
    """The cuts as steps from the end of the sweep at which all of `rates` are best."""

    context: Context
    rates: Sequence[Requirement]
    from_strict_end: bool

    def passed(self, alpha: float) -> Array:
        """A mask of the cuts that pass. A walk that reaches the next start hands on its budget."""
        length, starts = len(self.context), self.starts(alpha)
        proved, shares = self._main_walk(starts, alpha) if starts else (range(0), {0: 1.0})
        passed, budget = np.zeros(length, bool), 0.0
        passed[proved.start : proved.stop] = True
        steps = np.array(sorted(step for step in shares if step < length), int)
        pvalues = self._worst_pvalue(steps, steps)
        for (start, end), pvalue in zip(pairwise([*steps.tolist(), length]), pvalues, strict=True):
            budget += alpha * shares[start]
            stop = self._forward(start, end, budget) if pvalue <= budget else start
            passed[start:stop] = True
            if stop < end:
                budget = 0.0
        return passed if self.from_strict_end else passed[::-1]

    def _main_walk(self, starts: Starts, alpha: float) -> tuple[range, dict[int, float]]:
        """The steps that it proves, and the shares that then walk forward from each step."""
        budget, start = alpha * starts.main_share, starts.stretch.start
        stop = self._forward(start, starts.stretch.stop, budget)
        shares: dict[int, float] = defaultdict(float)
        if stop == starts.stretch.stop:
            start = self._back(start, starts.first, budget)
            # The labels after the stretch chose it, so only a walk with no failure may test them.
            # Under weights, rows without a miss can still be too few, and that is no failure.
            if start == starts.first or not self._rate_at(start - 1).misses.total:
                shares[stop] = starts.main_share
        for rung, share in starts.rungs:
            shares[stop if start <= rung < stop else rung] += share
        return range(start, stop), shares

    def _forward(self, start: int, end: int, budget: float) -> int:
        """The first step from `start` that fails, or `end`."""

        def all_pass(first: Array, last: Array) -> Array:
            return self._worst_pvalue(first, last) <= budget

        return _first_exception(all_pass, start, end, self._by_blocks)

    def _back(self, start: int, end: int, budget: float) -> int:
        """The earliest step, down to `end`, from which all those before `start` pass."""

        def all_pass(first: Array, last: Array) -> Array:
            return self._worst_pvalue(start - last, start - first) <= budget

        return start + 1 - _first_exception(all_pass, 1, start - end + 1, self._by_blocks)

    def starts(self, alpha: float) -> Starts | None:
        """None if one walk from the first step will do. A rate over few rows proves nothing."""
        if all(rate.metric.is_monotone for rate in self.rates):
            return None
        sample = self.context.sample_at(self._cut(len(self.context) - 1))
        share = self._growing.metric.share
        whole = replace(sample, effects=None).proportion(share)
        hit_weight = whole.hits.unit / whole.misses.unit
        floor = float(times_odds(self._growing.limit, 1 / hit_weight))  # among the real rows
        if not 0 < floor < 1:
            return None
        effect = 1 + _LATER_IN_CLUSTERS * (sample.usual_effect(share, floor) - 1)
        variance = self.context.n_rows / effect * floor * (1 - floor)  # of all the hits
        n_rungs = int(math.log2(max(1, variance / _FIRST_RUNG)))
        rungs, shares, stretches = _ladder(floor, alpha, n_rungs)
        steps = self._steps_with(effect * np.append(rungs, stretches))
        firsts, lasts, near, far = steps[n_rungs:].reshape(stretches.shape)
        near, far = np.maximum([near, far], lasts + 1).clip(max=len(self.context) - 1)

        # The main walk takes the last stretch after which the rows come near the floor. The proof
        # needs this choice to read no label up to the end of that stretch.
        near_rate, far_rate = times_odds(self._rates_after(lasts, near, far), 1 / hit_weight)
        # Where the rate falls fast, a stretch is much better than the rows after it.
        enough = times_odds(floor, _LEAST_ODDS + _ODDS_BY_FAR_RATE * far_rate / floor)
        chosen = np.flatnonzero((near_rate >= enough) & self._suits_the_rest(near)).max(initial=0)
        return Starts(
            range(firsts[chosen], lasts[chosen] + 1),
            int(firsts[0]),
            1 - shares.sum(),
            list(zip(steps[:n_rungs].tolist(), shares.tolist(), strict=True)),
        )

    def _suits_the_rest(self, steps: Array) -> Array:
        """Whether the other limits would be met if precision or NPV were just at its floor."""
        suits, growing = np.ones(len(steps), bool), self._growing
        for other in (rate for rate in self.rates if rate.metric.is_monotone):
            own = self._rate_at(steps)
            counts_all = growing.metric.share.hits[0] in other.metric.share.of.cells
            against = (own.hits + own.misses).total * (1 if counts_all else 1 - growing.limit)
            proportion, floor = as_floor(self.context.sample_at(self._cut(steps)), other)
            suits &= proportion.hits.total * (1 - floor) >= against * floor
        return suits

    @property
    def _growing(self) -> Requirement:
        """The limit on precision or NPV, whose denominator grows with each step."""
        return next(rate for rate in self.rates if not rate.metric.is_monotone)

    def _rate_at(self, steps: Numbers) -> Proportion:
        return self.context.sample_at(self._cut(steps)).proportion(self._growing.metric.share)

    def _rates_after(self, steps: Array, *ends: Array) -> Array:
        """Among the rows from some steps on, as far as each of several ends."""
        found = self._rate_at(np.concatenate([steps, *ends]))
        hits, misses = (side.total.reshape(-1, len(steps)) for side in (found.hits, found.misses))
        gained = hits[1:] - hits[0]
        return ratio(gained, gained + misses[1:] - misses[0])

    def _cut(self, steps: Numbers) -> Numbers:
        return steps if self.from_strict_end else len(self.context) - 1 - steps

    def _rows_behind(self, steps: Array) -> Array:
        flagged = self.context.rows_flagged(self._cut(steps))
        return flagged if self.from_strict_end else self.context.n_rows - flagged

    def _steps_with(self, rows: Array) -> Array:
        """For each number of rows, the first step that has so many behind it, or the last step."""
        if len(self.context) <= _SHORT:
            return self._rows_behind(np.arange(len(self.context) - 1)).searchsorted(rows)
        low, high = np.zeros(rows.shape, int), np.full(rows.shape, len(self.context) - 1)
        while (low < high).any():
            middle = (low + high) // 2
            too_few = self._rows_behind(middle) < rows
            low, high = np.where(too_few, middle + 1, low), np.where(too_few, high, middle)
        return high

    @cached_property
    def _by_blocks(self) -> bool:
        """Blocks pay on a long sweep, and work where some counts are a block's least favourable."""
        return len(self.context) > _SHORT and self.context.sample_at(0).is_monotone

    @cached_property
    def _every_pvalue(self) -> Array:
        every_cut = self._cut(np.arange(len(self.context)))
        return pvalue_to_pass(self.context.sample_at(every_cut), self.rates, unseen_cluster=False)

    def _worst_pvalue(self, first: Array, last: Array) -> Array:
        if len(self.context) <= _SHORT:  # as with each of many groups, where calls cost most
            return self._every_pvalue[first]
        span = (first, last) if self.from_strict_end else (self._cut(last), self._cut(first))
        worst = [
            pvalue_to_pass(worst_case(self.context, rate, *span), [rate], unseen_cluster=False)
            for rate in self.rates
        ]
        return np.max(worst, axis=0)


@lru_cache(maxsize=4096)  # groups of like size share one
def _ladder(floor: float, alpha: float, n_rungs: int) -> tuple[Array, Array, Array]:
    """In numbers of rows: the rungs, their shares, and each stretch's start, end and two windows.

    A walk starts at the fewest rows at which some number of misses passes: the easiest test nearby.
    """
    variances = _FIRST_RUNG * 2.0 ** np.arange(n_rungs)
    shares = _FIRST_RUNG_SHARE / np.arange(1, n_rungs + 1)
    rungs = rows_to_pass(np.floor(variances / floor - 2 * variances**0.5), floor, alpha * shares)
    doublings = math.log2(_FIRST_RUNG / floor) + n_rungs + 1  # as far as the last row
    misses = np.unique(np.floor(2 ** np.arange(0, doublings, 1 / _STRETCHES_PER_DOUBLING))) - 1
    starts = rows_to_pass(misses, floor, alpha * (1 - shares.sum()))
    near = starts * _STRETCH * _NEAR_WINDOW + _NEAR_EXTRA_ROWS
    return rungs, shares, np.array([starts, starts * _STRETCH, near, near * _FAR_WINDOW])


def _first_exception(holds: HoldsThroughout, start: int, stop: int, by_blocks: bool) -> int:
    """The first step at which a test does not hold, or `stop`."""
    if by_blocks:
        return _first_exception_by_blocks(holds, start, stop)
    for first in range(start, stop, _SINGLE_STEPS):
        steps = np.arange(first, min(first + _SINGLE_STEPS, stop))
        if len(failed := steps[~holds(steps, steps)]):
            return int(failed[0])
    return stop


def _first_exception_by_blocks(holds: HoldsThroughout, start: int, stop: int) -> int:
    """`holds(first, last)` tests the least favourable counts of each block of steps.

    So a block that passes needs no look inside, and millions of cuts cost a few hundred tests.
    """
    if start >= stop:
        return stop
    step = -(-(stop - start) // _BLOCKS)
    firsts = np.arange(start, stop, step)
    lasts = np.minimum(firsts + step, stop) - 1
    for block in np.flatnonzero(~holds(firsts, lasts)):
        first, end = int(firsts[block]), int(lasts[block]) + 1
        found = first if end - first == 1 else _first_exception_by_blocks(holds, first, end)
        if found < end:
            return found
    return stop
