"""How much better a pick could have done at the thresholds that a coarse sweep did not keep."""

import numpy as np

from thresholds.core.coarse import CoarseTally
from thresholds.core.curve import Curve
from thresholds.core.metrics import Matrices
from thresholds.core.tally import Array
from thresholds.decide.goal import Goal
from thresholds.stats.certify import pvalue_to_pass
from thresholds.stats.sample import Sample


def recall_given_up(curve: Curve, row: int, goal: Goal) -> float:
    """The most by which the same pick on the exact sweep can exceed the recall at `row`.

    A hidden threshold has counts between those of two kept rows. Every metric is monotone in each
    count, so the corners of that box show whether it could qualify, and whether it could win.
    """
    tally = curve._tally
    if not isinstance(tally, CoarseTally) or not curve.n_positives:
        return 0.0
    ends = np.arange(len(curve))
    starts = ends - tally.hides_thresholds
    best = _counts(curve, ends, starts)
    corners = [best, curve, _counts(curve, starts, starts)]
    rivals = _may_win(best, _counts(curve, np.array(row), np.array(row)), goal)
    for requirement in goal.requirements:
        met = [requirement.is_met(corner, curve._rounding) for corner in corners]
        rivals &= np.any(met, axis=0)
    if goal.alpha is None:
        rivals &= starts < ends
    else:
        # The exact search walks other rows, so it may also certify a kept one that failed here.
        rivals &= pvalue_to_pass(Sample.of(curve, ends, starts), goal.rate_limits) <= goal.alpha
    caught = curve.tp[row] if row >= 0 else 0
    return float((curve.tp[rivals].max(initial=caught) - caught) / curve.n_positives)


def _counts(curve: Curve, tp_rows: Array, fp_rows: Array) -> Matrices:
    tp = np.where(tp_rows < 0, 0, curve.tp[tp_rows])
    fp = np.where(fp_rows < 0, 0, curve.fp[fp_rows])
    return Matrices(tp, fp, curve.n_positives, curve.n_negatives)


def _may_win(best: Matrices, picked: Matrices, goal: Goal) -> Array:
    def value(counts: Matrices) -> Array:
        if goal.costs is not None:
            return -counts.cost(fp=goal.costs[0], fn=goal.costs[1])
        return getattr(counts, goal.objective_name)

    if goal.objective_name == "custom":
        return np.ones(len(best.tp), bool)
    to_beat = value(picked)
    return ~(value(best) < to_beat - 1e-12 * abs(to_beat))
