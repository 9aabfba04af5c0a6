"""Choose the best of the cuts that qualify, and bound what a coarse sweep may have hidden."""

from collections.abc import Mapping

import numpy as np

from thresholds.core.coarse import CoarseTally
from thresholds.core.cuts import NOTHING
from thresholds.core.metrics import Counts
from thresholds.core.tally import Array
from thresholds.decide.cases import Qualifying, qualifying
from thresholds.decide.certify import best_case, pvalue_to_pass
from thresholds.decide.context import EPSILON, Context
from thresholds.decide.goal import Goal
from thresholds.inputs.labels import Label


def best_cut(context: Context, goal: Goal, allowed: Qualifying | None = None) -> int | None:
    """Choose by the objective, then the fewest errors, then strictness. None if no cut will do."""
    allowed = allowed or qualifying(context, goal)
    cuts = np.flatnonzero(allowed.cuts)
    if not context.n_positives and goal.objective in ("recall", "value_caught", "value_recall"):
        merits = cuts.astype(float)  # Whatever positives are like, the loosest catches the most.
    elif callable(goal.maximize):
        merits = goal.merit(context)[cuts]
    else:
        merits = goal.merit(context.counts_at(slice(None) if len(cuts) == len(context) else cuts))
    if goal.costs and allowed.nothing:
        cuts = np.concatenate([[NOTHING], cuts])
        merits = np.concatenate([[goal.merit(context.counts_at(NOTHING))], merits])
    cuts = cuts[_ties_for_best(merits, context.rounding)]
    if not len(cuts):
        return None
    tied = context.counts_at(cuts)
    errors = tied.fp - tied.tp  # less a constant
    slack = context.rounding * float(context.tp[cuts[-1]] + context.fp[cuts[-1]])
    return int(cuts[np.argmax(errors <= errors.min() + slack)])


def _ties_for_best(values: Array, rounding: float) -> Array:
    """Mark the values that only rounding could separate from the highest."""
    best = np.fmax.reduce(values, initial=-np.inf)
    if not np.isfinite(best):
        return values == best
    # A value near zero may be a difference of rates, and then carries their rounding.
    scale = max(abs(best), min(1.0, abs(np.fmin.reduce(values))))
    return values >= best - (8 * EPSILON + rounding) * scale


def reported_cut(context: Context, goal: Goal, among: Array) -> int:
    """Choose the cut that a check reports: the best by the requirements' own objective."""
    cut = best_cut(context, Goal(goal.requirements), Qualifying(among))
    # The objective may be undefined, as where a class is absent.
    return int(np.flatnonzero(among)[-1]) if cut is None else cut


def recall_given_up(
    context: Context, cut: int, goal: Goal, groups: Mapping[Label, Context] | None = None
) -> float:
    """Bound the recall that the same pick could gain on the exact sweep, over that at `cut`.

    A threshold that a coarse sweep hides has counts between those of two kept cuts. Every metric is
    monotone in each count, so the corners of that box show whether it could qualify and win.

    With `groups`, the requirements must hold in each of them and not in `context`, their sum.
    """
    tally = context.scored
    if not isinstance(tally, CoarseTally) or not context.n_positives:
        return 0.0
    ends, picked = np.arange(cut + 1, len(context)), context.counts_at(cut)
    starts = ends - tally.hides_thresholds[ends]
    rivals = _may_win(context.counts_at(ends, starts), picked, goal)
    # An exact certified search walks other cuts, so it may even pass a kept one that failed here.
    if goal.alpha is None:
        rivals &= starts < ends
    for name, part in (groups or {None: context}).items():
        starts, ends = starts[rivals], ends[rivals]
        own = part.cuts_at(context.thresholds)
        rivals = _may_qualify(
            part, np.where(starts == NOTHING, NOTHING, own[starts]), own[ends], goal.for_group(name)
        )
    most = context.tp[ends[rivals]].max(initial=float(picked.tp))
    return float((most - picked.tp) / context.n_positives)


def _may_qualify(context: Context, starts: Array, ends: Array, goal: Goal) -> Array:
    corners = [context.counts_at(*at) for at in [(ends, starts), (ends, ends), (starts, starts)]]
    possible = np.ones(len(ends), bool)
    for each in goal.requirements:
        possible &= np.any([each.is_met(corner, context.rounding) for corner in corners], axis=0)
        if goal.alpha is not None and each.is_rate:
            possible &= pvalue_to_pass(best_case(context, each, starts, ends), [each]) <= goal.alpha
    return possible


def _may_win(best: Counts, picked: Counts, goal: Goal) -> Array:
    if goal.objective == "custom":
        return np.ones(len(best.tp), bool)
    to_beat = goal.merit(picked)
    return ~(goal.merit(best) < to_beat - 1e-12 * abs(to_beat))
