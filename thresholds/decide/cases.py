"""What the rows show of a goal, whatever the rows that were dropped would have been.

The method is a worst-case analysis. Where rows are visibly not missing at random (`incomplete.py`
decides that), the data is read in up to three *cases*: as it was counted, with every decision on a
dropped row wrong, and with every one right. A requirement is met only if it is met in every case,
and missed only if it is missed in every case. That assumes nothing about the missing labels, and
takes a row without a score as never flagged.

Only this module loops over the cases, though the report copies them out for its script. Without
such rows there is one case, the data as counted.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from thresholds.core import cuts
from thresholds.core.blocks import blocks
from thresholds.core.coarse import CoarseTally
from thresholds.core.cuts import NOTHING, Cuts
from thresholds.core.metrics import CELLS, METRICS, Confusion, Counts, Metric, ratio
from thresholds.core.tally import Array, Numbers
from thresholds.decide.certify import certified_cuts, pvalue_to_fail, pvalue_to_pass, rules_out
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal, Requirement
from thresholds.stats.binomial import WeightedCount
from thresholds.stats.sample import Sample

Measure = Callable[[Confusion], Numbers]
_LEAST_USEFUL_RATE = 0.1  # a threshold that keeps less recall, or specificity, is of no use


@dataclass(frozen=True)
class Cases:
    """The evidence at one cut or at many."""

    sample: Sample  # the real rows, as counted
    counts: Confusion  # the same, as projected
    completed: tuple[Sample, ...] = ()  # with the dropped rows at their worst and their best

    @classmethod
    def at(cls, context: Context, cuts: Cuts, threshold: Numbers = None) -> Self:
        """Gather it for cuts that are made at `threshold`, or else at their own scores."""
        seen, *completed = (case.sample_at(cuts, threshold=threshold) for case in _cases(context))
        return cls(seen, context.counts_at(cuts), tuple(completed))

    @property
    def samples(self) -> tuple[Sample, ...]:
        return self.sample, *self.completed

    @property
    def every_counts(self) -> list[Confusion]:
        return [self.counts, *(sample.counts() for sample in self.completed)]

    def bounds(self, metric: Metric, alpha: float) -> tuple[Numbers, Numbers]:
        """Bound a metric in every case. Each end is wrong with a chance of at most `alpha`."""
        lows, highs = zip(*(sample.bounds(metric, alpha) for sample in self.samples), strict=True)
        return np.fmin.reduce(lows), np.fmax.reduce(highs)

    def met_and_missed(
        self, requirement: Requirement, alphas: tuple[float, float] | None, rounding: float
    ) -> tuple[Numbers, Numbers]:
        """Tell where a requirement is shown to be met, and where it is shown to be missed.

        `alphas` are the chances allowed to a false pass and to a false failure. Without them the
        requirement is judged as observed.
        """
        if alphas is None or not requirement.is_rate:
            met = np.array([requirement.is_met(each, rounding) for each in self.every_counts])
            return met.all(axis=0), ~met.any(axis=0)
        rates = [requirement]
        met = np.array([pvalue_to_pass(sample, rates) <= alphas[0] for sample in self.samples])
        if met.all():  # which spares the second test
            return met[0], ~met[0]
        missed = np.array([pvalue_to_fail(sample, rates) <= alphas[1] for sample in self.samples])
        return met.all(axis=0), (missed & ~met).all(axis=0)

    def could_change(self, metric: Metric) -> Numbers:
        """Tell where the dropped rows could change a metric."""
        seen, *others = map(metric.of, self.every_counts)
        return np.any([~np.isclose(each, seen, rtol=1e-12, atol=0) for each in others], axis=0)

    def largest(self, measure: Measure) -> float:
        """Find the most that some measure of the counts could be."""
        return float(max(np.max(measure(each)) for each in self.every_counts))

    def largest_shift(self, measure: Measure) -> float:
        """Find the most by which the dropped rows could move a measure, which is one number."""
        seen, *others = map(measure, self.every_counts)
        shifts = [abs(each - seen) for each in others if each != seen]
        return float(np.fmax.reduce(shifts, initial=0.0))


@dataclass(frozen=True, eq=False)
class Qualifying:
    """A mask of a sweep's cuts, and whether flagging nothing will do as well."""

    cuts: Array
    nothing: bool = False

    def has(self, cut: int) -> bool:
        return self.nothing if cut == NOTHING else bool(self.cuts[cut])


def qualifying(context: Context, goal: Goal) -> Qualifying:
    """Find the cuts that meet the requirements; at a confidence level, those certified to."""
    found, *others = (qualifying_as_counted(case, goal) for case in _cases(context))
    for other in others:
        found = Qualifying(found.cuts & other.cuts, found.nothing and other.nothing)
    return found


def qualifying_as_counted(context: Context, goal: Goal) -> Qualifying:
    """Find the qualifying cuts among the counted rows, and ignore the dropped ones."""
    as_observed = goal if goal.alpha is None else goal.count_limits
    met = np.empty(len(context), bool)
    for block in blocks(len(context)):  # which spares a long sweep a whole array for each metric
        met[block] = as_observed.is_met(context.counts_at(block), context.rounding)
    nothing = context.can_flag_nothing and bool(goal.is_met(context.counts_at(NOTHING)))
    if goal.alpha is not None:
        certified = certified_cuts(context, goal.rates, goal.alpha)
        met &= certified
        # Flagging nothing lies one step past the strictest cut, for a walk from the loose end.
        nothing &= bool(certified[0]) or all(each.wants_strict for each in goal.rates)
        nothing = nothing and pvalue_to_pass(context.sample_at(NOTHING), goal.rates) <= goal.alpha
    return Qualifying(met, bool(nothing))


def dropped_rows_could_help(context: Context, goal: Goal, groups: int) -> bool:
    """Tell whether a goal that is out of reach as counted might be met with the dropped rows."""
    completed = _cases(context)[1:]
    if goal.alpha is None:
        return any(qualifying_as_counted(case, goal).cuts.any() for case in completed)
    return not all(is_too_weak(case, goal, goal.alpha / groups) for case in completed)


def not_ruled_out(context: Context, goal: Goal, groups: int) -> Qualifying:
    """Find the cuts at which one of so many groups is not shown to miss a requirement."""
    every = np.arange(NOTHING, len(context))
    possible = np.zeros(len(every), bool)
    for case in _cases(context):
        counts = case.counts_at(every)
        met = goal.is_met(counts, case.rounding)
        if goal.alpha is not None:
            alpha = goal.alpha / groups / 2  # half for the group as a whole, half for each cut
            doubtful = ~met & goal.count_limits.is_met(counts, case.rounding)
            pvalues = pvalue_to_fail(case.sample_at(every[doubtful]), goal.rates)
            met[doubtful] = pvalues > alpha / len(goal.rates)
            met &= not is_too_weak(case, goal, alpha)
        possible |= met
    return Qualifying(possible[1:], bool(possible[0]))


def is_too_weak(context: Context, goal: Goal, alpha: float) -> bool:
    """Tell whether, as counted, every threshold that could be of use is shown to miss the goal.

    No sample rules out a precision on a handful of rows. Such a threshold is set aside only if it
    is shown to be of no use, and that test takes its own share of `alpha`.
    """
    every = np.arange(NOTHING, len(context))
    sized = every[goal.count_limits.is_met(context.counts_at(every), context.rounding)]
    if not len(sized):
        return True
    limits = [*goal.rates, *usefulness_floors(goal)]
    return rules_out(context, limits, alpha / len(limits), range(sized[0], sized[-1] + 1))


def usefulness_floors(goal: Goal) -> list[Requirement]:
    """List the least that a threshold must keep of what the goal trades away and does not limit."""
    traded = {each.metric.traded_for for each in goal.rates if not each.metric.is_monotone}
    return [
        Requirement(metric, True, _LEAST_USEFUL_RATE)
        for name, metric in METRICS.items()
        if name in traded and not goal.has_floor_on(metric.share)
    ]


def _cases(context: Context) -> list[Context]:
    """List the data as counted, and then with the dropped rows at their worst and their best."""
    unscored, unlabelled = context.left_out
    if unlabelled is not None:
        return [context, _Completed(context, are_right=False), _Completed(context, are_right=True)]
    if unscored is not None:
        return [context, _Completed(context, are_right=False)]
    return [context]


class _Completed(Context):
    """A context with its dropped rows put back.

    Rows without a score are not flagged. Every decision on a row without a label is wrong, or
    every one is right, and any rate lies between what those two cases give.
    """

    def __init__(self, context: Context, *, are_right: bool) -> None:
        vars(self).update(vars(context), _are_right=are_right)

    _are_right: bool

    def counts_at(self, cuts: Cuts | slice, fp_cuts: Cuts | None = None) -> Counts:
        at = np.arange(*cuts.indices(len(self))) if isinstance(cuts, slice) else cuts
        return self.sample_at(at, fp_cuts).counts()

    def sample_at(
        self, cuts: Cuts, fp_cuts: Cuts | None = None, *, threshold: Numbers = None
    ) -> Sample:
        seen = super().sample_at(cuts, fp_cuts, threshold=threshold)
        unscored, unlabelled = self.left_out
        cells: dict[str, Any] = {name: getattr(seen, name) for name in CELLS}
        if unscored is not None:
            never_flagged = self.design.sample(unscored, NOTHING, NOTHING)
            cells["fn"] = _join(seen.fn, never_flagged.fn)
            cells["tn"] = _join(seen.tn, never_flagged.tn)
        if unlabelled is not None:
            tp, fn = self._unlabelled_at(cuts, threshold)
            fp, tn = self._unlabelled_at(cuts if fp_cuts is None else fp_cuts, threshold)
            added = {"tp": tp, "tn": tn} if self._are_right else {"fp": fp, "fn": fn}
            cells |= {name: _join(cells[name], rows) for name, rows in added.items()}
        sample = replace(seen, **cells)
        if self.projection is None:
            return sample
        real = sample.tp.total + sample.fn.total, sample.fp.total + sample.tn.total
        positive, negative = (
            np.nan_to_num(ratio(expected, total), nan=1, posinf=1)
            for expected, total in zip(self.projection.totals(*real), real, strict=True)
        )
        return replace(sample, positive_scale=positive, negative_scale=negative)

    def _unlabelled_at(self, at: Cuts, threshold: Numbers) -> tuple[WeightedCount, WeightedCount]:
        """Count the unlabelled rows that may be flagged, and those that may not be."""
        tally = self.left_out.unlabelled
        assert tally is not None
        strictest = tally.strictest if isinstance(tally, CoarseTally) else tally.thresholds
        scores = self.thresholds[at] if threshold is None else threshold
        some, every = (
            cuts.cuts_at(ends, scores, self.lower_is_positive)
            for ends in (strictest, tally.thresholds)
        )
        if threshold is None:
            some, every = (np.where(at == NOTHING, NOTHING, each) for each in (some, every))
        return self.design.sample(tally, some, some).fp, self.design.sample(tally, every, every).tn


def _join(seen: WeightedCount, more: WeightedCount) -> WeightedCount:
    """Add dropped rows to a count. Where there are any, they show what an unseen row may weigh."""
    return seen + replace(more, unit=np.where(more.total > 0, more.effective()[1], 0))
