"""Find the cuts of a sweep that meet a goal, and the best of them."""

from dataclasses import dataclass

import numpy as np

from thresholds.core.blocks import blocks
from thresholds.core.cuts import NOTHING
from thresholds.core.metrics import FLAGGED, UNFLAGGED, Denominator
from thresholds.core.tally import Array
from thresholds.decide.certify import certified_cuts, pvalue_to_pass
from thresholds.decide.context import EPSILON, Context
from thresholds.decide.goal import Goal
from thresholds.decide.incomplete import cases_of
from thresholds.decide.point import HANDFUL


@dataclass(frozen=True, eq=False)
class Qualifying:
    """A mask of a sweep's cuts, and whether flagging nothing will do as well."""

    cuts: Array
    nothing: bool = False

    def has(self, cut: int) -> bool:
        return self.nothing if cut == NOTHING else bool(self.cuts[cut])


def qualifying(context: Context, goal: Goal) -> Qualifying:
    """Where the requirements are met, provably so at a confidence level, in every case."""
    first, *rest = (qualifying_as_counted(case, goal) for case in cases_of(context))
    for each in rest:
        first = Qualifying(first.cuts & each.cuts, first.nothing and each.nothing)
    return first


def qualifying_as_counted(context: Context, goal: Goal) -> Qualifying:
    observed = goal if goal.alpha is None else goal.sizes
    cuts = np.empty(len(context), bool)
    for block in blocks(len(context)):  # which spares a long sweep a whole array for each metric
        cuts[block] = observed.is_met(context.counts_at(block), context.rounding)
    nothing = context.can_flag_nothing and bool(goal.is_met(context.counts_at(NOTHING)))
    if goal.alpha is not None:
        certified = certified_cuts(context, goal.rates, goal.alpha)
        cuts &= certified
        # Flagging nothing lies one step past the strictest cut, for a walk from the loose end.
        nothing &= bool(certified[0]) or all(each.wants_strict for each in goal.rates)
        nothing = nothing and pvalue_to_pass(context.sample_at(NOTHING), goal.rates) <= goal.alpha
    return Qualifying(cuts, bool(nothing))


def best_cut(curve: Context, goal: Goal, allowed: Qualifying | None = None) -> int | None:
    """The best objective, then the fewest errors, then the strictest. None if no cut will do."""
    context = curve
    allowed = allowed or qualifying(context, goal)
    cuts = np.flatnonzero(allowed.cuts)
    if callable(goal.maximize):
        merits = goal.merit(curve)[cuts]
    else:
        merits = goal.merit(context.counts_at(slice(None) if len(cuts) == len(curve) else cuts))
    if goal.costs and allowed.nothing:
        cuts = np.concatenate([[NOTHING], cuts])
        merits = np.concatenate([[goal.merit(context.counts_at(NOTHING))], merits])
    cuts = cuts[_ties_for_best(merits, context.rounding)]
    if not len(cuts):
        return None
    tied = context.counts_at(cuts)
    errors = tied.fp - tied.tp  # less a constant
    slack = context.rounding * float(curve.tp[cuts[-1]] + curve.fp[cuts[-1]])
    return int(cuts[np.argmax(errors <= errors.min() + slack)])


def _ties_for_best(values: Array, rounding: float) -> Array:
    """A mask of the values that only rounding could separate from the highest."""
    best = np.fmax.reduce(values, initial=-np.inf)
    if not np.isfinite(best):
        return values == best
    # A value near zero may be a difference of rates, and then carries their rounding.
    scale = max(abs(best), min(1.0, abs(np.fmin.reduce(values))))
    return values >= best - (8 * EPSILON + rounding) * scale


def reported_cut(curve: Context, goal: Goal, among: Array) -> int:
    """The one of some cuts that a check reports: the best by the requirements' own objective."""
    cut = best_cut(curve, Goal(goal.requirements), Qualifying(among))
    # Without positives there is no recall to rank by.
    return int(np.flatnonzero(among)[-1]) if cut is None else cut


def lucky_side(context: Context, goal: Goal, cut: int) -> Denominator | None:
    """The real rows, flagged or not, that are so few at a cut that meeting the goal may be luck.

    A confidence level, or a limit that keeps the cut away from that end, says what is enough.
    """
    if goal.confidence_level is not None or cut == NOTHING:
        return None
    guards = {each.wants_strict for each in goal.requirements if each.metric.is_monotone}
    moving = {each.wants_strict for each in goal.requirements if not each.metric.is_monotone}
    flagged, positives = context.rows_flagged(cut), context.positive_rows
    if False not in guards and True in guards | moving and flagged < min(HANDFUL, positives):
        return FLAGGED
    unflagged, negatives = context.n_rows - flagged, context.n_rows - positives
    if True not in guards and False in moving and unflagged < min(HANDFUL, negatives):
        return UNFLAGGED
    return None
