"""How much better a pick could have done at the thresholds that a coarse sweep did not keep.

A hidden threshold has counts between those of two kept cuts. Every metric is monotone in each
count, so the corners of that box show whether it could qualify, and whether it could win.
"""

from collections.abc import Mapping

import numpy as np

from thresholds.core.coarse import CoarseTally
from thresholds.core.cuts import NOTHING
from thresholds.core.metrics import Counts
from thresholds.core.tally import Array
from thresholds.decide.certify import best_case, pvalue_to_pass
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal
from thresholds.inputs.labels import Label


def recall_given_up(
    context: Context, cut: int, goal: Goal, groups: Mapping[Label, Context] | None = None
) -> float:
    """The most by which the same pick on the exact sweep can exceed the recall at `cut`.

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
