"""How much better a pick could have done at the thresholds that a coarse sweep did not keep.

A hidden threshold has counts between those of two kept rows. Every metric is monotone in each
count, so the corners of that box show whether it could qualify, and whether it could win.
"""

from collections.abc import Iterable

import numpy as np

from thresholds.core.coarse import CoarseTally
from thresholds.core.curve import Curve
from thresholds.core.metrics import Matrices
from thresholds.core.tally import Array
from thresholds.decide.goal import Goal
from thresholds.stats.certify import pvalue_to_pass
from thresholds.stats.sample import Sample


def recall_given_up(
    curve: Curve, row: int, goal: Goal, groups: Iterable[tuple[Curve, Array]] | None = None
) -> float:
    """The most by which the same pick on the exact sweep can exceed the recall at `row`.

    With `groups`, the requirements must hold in each of them and not in `curve`, their sum. Each
    comes with its own row at every threshold of `curve`.
    """
    tally = curve._tally
    if not isinstance(tally, CoarseTally) or not curve.n_positives:
        return 0.0
    ends = np.arange(row + 1, len(curve))
    starts = ends - tally.hides_thresholds[ends]
    rivals = _may_win(counts_at(curve, ends, starts), counts_at(curve, row), goal)
    # An exact certified search walks other rows, so it may even pass a kept one that failed here.
    if goal.alpha is None:
        rivals &= starts < ends
    for part, own in [(curve, np.arange(len(curve)))] if groups is None else groups:
        starts, ends = starts[rivals], ends[rivals]
        rivals = _may_qualify(part, np.where(starts < 0, -1, own[starts]), own[ends], goal)
    caught = counts_at(curve, row).tp
    return float((curve.tp[ends[rivals]].max(initial=caught) - caught) / curve.n_positives)


def counts_at(curve: Curve, rows: Array | int, fp_rows: Array | int | None = None) -> Matrices:
    """The counts at `rows`, where -1 flags nothing. Negatives may be counted at other rows."""
    fp_rows = rows if fp_rows is None else fp_rows
    tp = np.where(rows < 0, 0, curve.tp[rows])
    fp = np.where(fp_rows < 0, 0, curve.fp[fp_rows])
    return Matrices(tp, fp, curve.n_positives, curve.n_negatives)


def _may_qualify(curve: Curve, starts: Array, ends: Array, goal: Goal) -> Array:
    corners = [counts_at(curve, *rows) for rows in [(ends, starts), (ends, ends), (starts, starts)]]
    possible = np.ones(len(ends), bool)
    for requirement in goal.requirements:
        possible &= np.any([requirement.is_met(each, curve._rounding) for each in corners], axis=0)
    if goal.alpha is not None:
        possible &= pvalue_to_pass(Sample.of(curve, ends, starts), goal.rate_limits) <= goal.alpha
    return possible


def _may_win(best: Matrices, picked: Matrices, goal: Goal) -> Array:
    def value(counts: Matrices) -> Array:
        if goal.costs is not None:
            return -goal.cost(counts)
        return getattr(counts, goal.objective_name)

    if goal.objective_name == "custom":
        return np.ones(len(best.tp), bool)
    to_beat = value(picked)
    return ~(value(best) < to_beat - 1e-12 * abs(to_beat))
