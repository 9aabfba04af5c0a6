"""The certified search: the cuts of a sweep whose true rates all meet their limits.

The method is fixed-sequence testing with exact binomial tests, as in Learn then Test (Angelopoulos,
Bates, Candes, Jordan and Lei, 2021, arXiv:2110.01052). A *walk* tests one cut after another, each
at the walk's whole level, and stops at its first failure. To certify any cut that truly misses a
limit, it must pass the first such cut on its route, and that is one test. So the number of cuts
costs nothing, and whichever certified cut is picked afterwards is covered.

Read from `certified_cuts` down:

1. Each limit is tested as a floor on a share. A ceiling of 5% on the false positive rate is a floor
   of 95% on specificity (`Requirement.share` and `Requirement.floor`).
2. Limits that a strict threshold helps are walked from the strict end of the sweep, and the others
   from the loose end. A *step* is a cut, counted from that end.
3. A monotone rate, such as recall, needs one walk from the first step.
4. Precision and NPV rest on so few rows at the first steps that a walk would stop at once. So the
   risk is divided among several walks (`Walk.starts`). The *main walk* starts in a short *stretch*
   of steps where it is likely to pass, goes back from there, and only then goes on. Backup walks
   start from fixed steps, the *rungs*.

It assumes that the rows are a random sample, by the sweep's design, of the population to come, and
that the scores were not fitted to their labels. The choice of the stretch reads only labels that
come after it, which the proof in docs/methods.md needs. That page also says where the guarantee is
approximate, as it is with sampling weights and clusters.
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

# Tells, for blocks of steps from `first` to `last`, whether a test holds at every step of each.
HoldsThroughout = Callable[[Array, Array], Array]

# These affect only speed.
_BLOCKS = 64  # into which a range of steps is divided
_SINGLE_STEPS = 4096  # that are tested in one call
_SHORT = 2048  # the cuts of a sweep that is quicker to test all at once

# These say where walks start. They were tuned by simulation, and affect power but never validity.
_FIRST_RUNG = 5.0  # as the variance of the hits at the floor: about 60 rows at a floor of 0.9
_FIRST_RUNG_SHARE = 0.12  # of the risk; the k-th rung has a k-th of this
_LATER_IN_CLUSTERS = 1.5  # where a few rows are part of a miss, and would fail the earliest start
_STRETCHES_PER_DOUBLING = 6  # of the misses that a stretch's first test allows
_STRETCH = 1.07  # the rows at the end of a stretch, over those at its start
# Two windows of rows follow a stretch, and judge it. Each ends at a multiple of the end before it.
_NEAR_WINDOW = 1.16
_NEAR_EXTRA_ROWS = 6
_FAR_WINDOW = 2.2
# The odds that the near window needs, over the floor's: a base, and more as the far one holds up.
_LEAST_ODDS = 0.4
_ODDS_BY_FAR_RATE = 0.7


def certified_cuts(context: Context, rates: Sequence[Requirement], alpha: float) -> Array:
    """Mark the certified cuts. The chance that any truly misses a limit is at most `alpha`."""
    strict = [rate for rate in rates if rate.wants_strict]
    loose = [rate for rate in rates if not rate.wants_strict]
    walks = [
        Walk(context, strict, from_strict_end=True),
        Walk(context, loose, from_strict_end=False),
    ]
    walks = [walk for walk in walks if walk.rates]
    # One threshold can be too loose or too strict, and each risk gets a share.
    passed = np.logical_and.reduce([walk.passed(alpha / len(walks)) for walk in walks])
    if context.tally.members is not None and passed.any():
        passed &= _withstand_unseen_cluster(context, rates, alpha, np.flatnonzero(passed))
    return passed


class Starts(NamedTuple):
    """Where the walks start, as steps, and their shares of the risk."""

    stretch: range  # the main walk tests these steps first
    first: int  # and then goes back as far as this, the first that has enough rows to pass
    main_share: float
    rungs: list[tuple[int, float]]  # the step and the share of each backup walk


@dataclass(frozen=True)
class Walk:
    """The tests from the end of the sweep at which all of `rates` are best."""

    context: Context
    rates: Sequence[Requirement]
    from_strict_end: bool

    def passed(self, alpha: float) -> Array:
        """Mark the cuts that pass."""
        length = len(self.context)
        passed = np.zeros(length, bool)
        starts = self.starts(alpha)
        if starts is None:
            shares = {0: 1.0}
        else:
            proved, shares = self._main_walk(starts, alpha)
            passed[proved.start : proved.stop] = True

        # Each share now walks forward. One that reaches the next start hands on its budget.
        steps = np.array(sorted(step for step in shares if step < length), int)
        pvalues, budget = self._worst_pvalue(steps, steps), 0.0
        for (start, end), pvalue in zip(pairwise([*steps.tolist(), length]), pvalues, strict=True):
            budget += alpha * shares[start]
            stop = self._forward(start, end, budget) if pvalue <= budget else start
            passed[start:stop] = True
            if stop < end:
                budget = 0.0
        return passed if self.from_strict_end else passed[::-1]

    def _main_walk(self, starts: Starts, alpha: float) -> tuple[range, dict[int, float]]:
        """Walk through the stretch and then back from it.

        Return the steps that this proves, and the shares that go on forward, by their first steps.
        """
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
            # A rung among the proved steps need not test them again.
            shares[stop if start <= rung < stop else rung] += share
        return range(start, stop), shares

    def _forward(self, start: int, end: int, budget: float) -> int:
        """Find the first step from `start` that fails, or else `end`."""

        def all_pass(first: Array, last: Array) -> Array:
            return self._worst_pvalue(first, last) <= budget

        return _first_exception(all_pass, start, end, self._by_blocks)

    def _back(self, start: int, end: int, budget: float) -> int:
        """Find the earliest step, down to `end`, from which all those before `start` pass."""

        def all_pass(first: Array, last: Array) -> Array:
            return self._worst_pvalue(start - last, start - first) <= budget

        return start + 1 - _first_exception(all_pass, 1, start - end + 1, self._by_blocks)

    def starts(self, alpha: float) -> Starts | None:
        """Place the main walk and the rungs. It is None if one walk from the first step will do."""
        if all(rate.metric.is_monotone for rate in self.rates):
            return None
        # Positions are worked out for equal, independent rows. So the floor becomes one on the real
        # rows, where a hit may outweigh a miss, and `effect` rows in clusters count as one.
        sample = self.context.sample_at(self._cut(len(self.context) - 1))
        share = self._growing.share
        whole = replace(sample, effects=None).proportion(share)
        hit_weight = whole.hits.unit / whole.misses.unit
        floor = float(times_odds(self._growing.floor, 1 / hit_weight))
        if not 0 < floor < 1:
            return None
        effect = 1 + _LATER_IN_CLUSTERS * (sample.usual_effect(share, floor) - 1)
        variance = self.context.n_rows / effect * floor * (1 - floor)  # of all the hits
        n_rungs = int(math.log2(max(1, variance / _FIRST_RUNG)))

        # The rungs, and the stretches to choose from, depend on numbers of rows and on no label.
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
            stretch=range(firsts[chosen], lasts[chosen] + 1),
            first=int(firsts[0]),
            main_share=1 - shares.sum(),
            rungs=list(zip(steps[:n_rungs].tolist(), shares.tolist(), strict=True)),
        )

    def _suits_the_rest(self, steps: Array) -> Array:
        """Tell where the other limits would be met if precision or NPV were just at its floor."""
        suits, growing = np.ones(len(steps), bool), self._growing
        for other in (rate for rate in self.rates if rate.metric.is_monotone):
            own = self._rate_at(steps)
            # Every flagged row counts against the share flagged, but only misses against the FPR.
            against = (own.hits + own.misses).total
            if growing.share.hits[0] not in other.share.of.cells:
                against = against * (1 - growing.floor)
            proportion, floor = as_floor(self.context.sample_at(self._cut(steps)), other)
            suits &= proportion.hits.total * (1 - floor) >= against * floor
        return suits

    @property
    def _growing(self) -> Requirement:
        """The limit whose denominator grows with each step, as those of precision and NPV do."""
        return next(rate for rate in self.rates if not rate.metric.is_monotone)

    def _rate_at(self, steps: Numbers) -> Proportion:
        return self.context.sample_at(self._cut(steps)).proportion(self._growing.share)

    def _rates_after(self, steps: Array, *ends: Array) -> Array:
        """Measure precision or NPV on only the rows between each step and each of its `ends`."""
        found = self._rate_at(np.concatenate([steps, *ends]))
        hits, misses = (side.total.reshape(-1, len(steps)) for side in (found.hits, found.misses))
        gained = hits[1:] - hits[0]
        return ratio(gained, gained + misses[1:] - misses[0])

    def _cut(self, steps: Numbers) -> Numbers:
        return steps if self.from_strict_end else len(self.context) - 1 - steps

    def _rows_behind(self, steps: Array) -> Array:
        """Count the real rows between the walk's end of the sweep and each step."""
        flagged = self.context.rows_flagged(self._cut(steps))
        return flagged if self.from_strict_end else self.context.n_rows - flagged

    def _steps_with(self, rows: Array) -> Array:
        """For each number of rows, find the first step with so many behind it, or else the last."""
        if len(self.context) <= _SHORT:
            return self._rows_behind(np.arange(len(self.context) - 1)).searchsorted(rows)
        low, high = np.zeros(rows.shape, int), np.full(rows.shape, len(self.context) - 1)
        while (low < high).any():  # bisection, which never counts the rows at every step
            middle = (low + high) // 2
            too_few = self._rows_behind(middle) < rows
            low, high = np.where(too_few, middle + 1, low), np.where(too_few, high, middle)
        return high

    @cached_property
    def _by_blocks(self) -> bool:
        """Whether to test whole blocks. The sweep must be long, and a hit must always help."""
        return len(self.context) > _SHORT and self.context.sample_at(0).is_monotone

    @cached_property
    def _every_pvalue(self) -> Array:
        every_cut = self._cut(np.arange(len(self.context)))
        return pvalue_to_pass(self.context.sample_at(every_cut), self.rates, unseen_cluster=False)

    def _worst_pvalue(self, first: Array, last: Array) -> Array:
        """Bound the p-values in each block of steps. Without `_by_blocks`, each is one step."""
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
    """Place the rungs and the stretches, in numbers of rows.

    Return the rungs, their shares, and each stretch's start, its end and its two windows' ends.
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


def _withstand_unseen_cluster(
    context: Context, rates: Sequence[Requirement], alpha: float, among: Array
) -> Array:
    """Mark the cuts in the range of `among` that still pass with one unseen cluster.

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
    """Tell whether each of some cuts is shown to miss some limit.

    To be wrong it must be wrong at the best cut, which is one test, so each has all of `alpha`.
    """

    def all_fail(first: Array, last: Array) -> Array:
        pvalues = [pvalue_to_fail(best_case(context, rate, first, last), [rate]) for rate in rates]
        return np.min(pvalues, axis=0) <= alpha

    by_blocks = context.sample_at(0).is_monotone
    return _first_exception(all_fail, cuts.start, cuts.stop, by_blocks) == cuts.stop


def as_floor(sample: Sample, rate: Requirement) -> tuple[Proportion, float]:
    """Put a limit in the one form that tests take: a proportion that must be at least so much."""
    proportion = sample.proportion(rate.metric.share)
    return (proportion if rate.is_floor else proportion.reversed()), rate.floor


def pvalue_to_pass(
    sample: Sample, rates: Sequence[Requirement], *, unseen_cluster: bool = True
) -> Numbers:
    """Test that every limit is met. Each must be shown, so the largest p-value decides."""
    pvalues = []
    for proportion, floor in (as_floor(sample, rate) for rate in rates):
        if not unseen_cluster:
            proportion = replace(proportion, with_unseen_cluster=None)
        if floor:
            pvalues.append(proportion.pvalue(floor))
        else:  # any rate that is defined meets a floor of zero
            pvalues.append(np.where(np.isnan(proportion.rate), 1.0, 0.0))
    return np.max(pvalues, axis=0)


def pvalue_to_fail(sample: Sample, rates: Sequence[Requirement]) -> Numbers:
    """Test that some limit is missed. The caller divides its risk among the limits."""
    floors = (as_floor(sample, rate) for rate in rates)
    return np.min([each.reversed().pvalue(1 - floor) for each, floor in floors], axis=0)


def worst_case(context: Context, rate: Requirement, stricter: Cuts, looser: Cuts) -> Sample:
    """Take the counts, of all that lie between two cuts, that are least favourable to a limit."""
    good, bad = rate.share.hits, rate.share.misses
    tp_hurts = "tp" in bad or "fn" in good
    fp_helps = "fp" in good or "tn" in bad
    return context.sample_at(looser if tp_hurts else stricter, stricter if fp_helps else looser)


def best_case(context: Context, rate: Requirement, stricter: Cuts, looser: Cuts) -> Sample:
    """Take the counts, of all that lie between two cuts, that are most favourable to a limit."""
    return worst_case(context, rate, looser, stricter)


def _first_exception(holds: HoldsThroughout, start: int, stop: int, by_blocks: bool) -> int:
    """Find the first step at which a test does not hold, or `stop`."""
    if by_blocks:
        return _first_exception_by_blocks(holds, start, stop)
    for first in range(start, stop, _SINGLE_STEPS):
        steps = np.arange(first, min(first + _SINGLE_STEPS, stop))
        if len(failed := steps[~holds(steps, steps)]):
            return int(failed[0])
    return stop


def _first_exception_by_blocks(holds: HoldsThroughout, start: int, stop: int) -> int:
    """Find it by testing the least favourable counts of each block of steps.

    A block that passes needs no look inside, and millions of cuts cost a few hundred tests.
    """
    if start >= stop:
        return stop
    step = math.ceil((stop - start) / _BLOCKS)
    firsts = np.arange(start, stop, step)
    lasts = np.minimum(firsts + step, stop) - 1
    for block in np.flatnonzero(~holds(firsts, lasts)):
        first, end = int(firsts[block]), int(lasts[block]) + 1
        found = first if end - first == 1 else _first_exception_by_blocks(holds, first, end)
        if found < end:
            return found
    return stop
