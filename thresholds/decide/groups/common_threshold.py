"""Search for one threshold that meets the requirements in every group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thresholds.core.curve import Curve
from thresholds.core.metrics import Matrices
from thresholds.core.tally import Array
from thresholds.decide.goal import Goal
from thresholds.decide.groups.curve_set import CurveSet
from thresholds.decide.picking import first_convincing_row
from thresholds.decide.point import OperatingPoint, point_at_row
from thresholds.decide.search import NOTHING, best_row, qualifying_rows, unreachable_threshold
from thresholds.decide.unseen import counts_at, recall_given_up
from thresholds.stats.certify import pvalue_to_fail, pvalue_to_pass
from thresholds.stats.sample import Sample

_NEAREST_CANDIDATES = 200


@dataclass(frozen=True, eq=False)
class Agreement:
    """How many groups accept each row of the overall sweep, and which accept none."""

    votes: Array
    hopeless: list[Any]
    n_groups: int

    @property
    def unanimous(self) -> Array:
        return self.votes == self.n_groups


def shared_among(goal: Goal, groups: int) -> Goal:
    """The goal for each of so many groups, if the confidence level is to cover them together."""
    return goal if goal.alpha is None else replace(goal, confidence_level=1 - goal.alpha / groups)


def agreement(curves: CurveSet, goal: Goal) -> Agreement:
    """Where the groups meet the goal; at a confidence level, provably and all at once."""
    each = shared_among(goal, len(curves))
    return _vote(curves, lambda curve: accepted_rows(curve, each))


def accepted_rows(curve: Curve, goal: Goal) -> Array:
    """Whether a group meets the goal when nothing is flagged, and then at each of its rows."""
    return np.concatenate([[_may_flag_nothing(curve, goal)], qualifying_rows(curve, goal)])


def _may_flag_nothing(curve: Curve, goal: Goal) -> bool:
    if curve.thresholds[0] == unreachable_threshold(curve):
        return False
    if not goal.is_met(Matrices(0, 0, curve.n_positives, curve.n_negatives)):
        return False
    if goal.alpha is None:
        return True
    return bool(pvalue_to_pass(Sample.of(curve, NOTHING), goal.rate_limits) <= goal.alpha)


def not_ruled_out(curves: CurveSet, goal: Goal, alpha: float) -> Agreement:
    """Where each group has not been shown, at level `alpha`, to miss a requirement."""
    sizes = Goal(tuple(each for each in goal.requirements if not each.is_rate))

    def possible(curve: Curve) -> Array:
        rows = np.arange(NOTHING, len(curve))
        counts = counts_at(curve, rows)
        mask = goal.is_met(counts, curve._rounding)
        doubtful = ~mask & sizes.is_met(counts, curve._rounding)
        mask[doubtful] = pvalue_to_fail(Sample.of(curve, rows[doubtful]), goal.rate_limits) > alpha
        # A handful of rows can rule nothing out, so they do not keep a weak group in the running.
        return mask & mask[1 + first_convincing_row(curve) :].any()

    return _vote(curves, possible)


def _vote(curves: CurveSet, accepted: Callable[[Curve], Array]) -> Agreement:
    """`accepted` gives a group's mask over flagging nothing and then each of its own rows.

    Only the rows where a mask changes are looked up, so the cost is linear in the data.
    """
    overall = curves.overall
    at_start, cuts, changes, hopeless = 0, [], [], []
    for name, curve in curves.items():
        mask = accepted(curve)
        rows = np.flatnonzero(mask[1:] != mask[:-1])
        at_start += int(mask[0])
        cuts.append(curve.thresholds[rows])
        changes.append(np.where(mask[1:][rows], 1, -1))
        if not mask[0] and not len(rows):
            hopeless.append(name)
    steps = np.zeros(len(overall), np.int32)
    np.add.at(steps, rows_at(overall, np.concatenate(cuts)), np.concatenate(changes))
    return Agreement(at_start + steps.cumsum(dtype=np.int32), hopeless, len(curves))


def common_point(curves: CurveSet, row: int, goal: Goal) -> OperatingPoint:
    """The overall point at a row that was picked to meet the goal in every group."""
    overall = curves.overall
    point = point_at_row(overall, row, goal)
    if not overall.is_coarse:
        return point
    groups = ((curve, rows_at(curve, overall.thresholds)) for curve in curves.values())
    return replace(point, max_recall_given_up=recall_given_up(overall, row, goal, groups))


def objectors(curves: CurveSet, goal: Goal, threshold: float) -> list[Any]:
    """The groups that do not accept a threshold."""
    each = shared_among(goal, len(curves))
    return [
        name
        for name, curve in curves.items()
        if not accepted_rows(curve, each)[1 + rows_at(curve, threshold)]
    ]


def rows_at(curve: Curve, thresholds: Any) -> Any:
    """The row of `curve` that holds the counts at each threshold; -1 where nothing is flagged."""
    if curve.lower_is_positive:
        return np.searchsorted(curve.thresholds, thresholds, side="right") - 1
    return len(curve) - 1 - np.searchsorted(curve.thresholds[::-1], thresholds)


def margin(counts: Any, goal: Goal) -> Any:
    """By how much the tightest requirement is met: below zero if missed, NaN if undefined."""
    margins = []
    for each in goal.requirements:
        room = (getattr(counts, each.metric) - each.limit) * (1 if each.is_floor else -1)
        margins.append(room if each.is_rate else room / max(each.limit, 1))
    return np.min(margins, axis=0)


def nearest_row(curves: CurveSet, goal: Goal, votes: Array) -> int:
    """The overall row that suits the most groups, and then falls least short in the rest."""
    overall = curves.overall
    rows = np.flatnonzero(votes == votes.max())
    if len(rows) > _NEAREST_CANDIDATES:
        rows = rows[np.unique(np.geomspace(1, len(rows), _NEAREST_CANDIDATES).astype(int) - 1)]
    shortfall, doubt = np.zeros(len(rows)), np.zeros(len(rows))
    for curve in curves.values():
        own = rows_at(curve, overall.thresholds[rows])
        shortfall -= np.minimum(np.nan_to_num(margin(counts_at(curve, own), goal), nan=-1), 0)
        if goal.alpha is not None:
            doubt += pvalue_to_pass(Sample.of(curve, own), goal.rate_limits)
    least = shortfall == shortfall.min()
    nearest = np.zeros(len(overall), bool)
    nearest[rows[least & (doubt == doubt[least].min())]] = True
    return best_of(overall, goal, nearest)


def best_of(overall: Curve, goal: Goal, allowed: Array) -> int:
    """The allowed row that a check reports: the best by the requirements' own objective."""
    row = best_row(overall, Goal(goal.requirements), allowed)
    return int(np.flatnonzero(allowed)[-1]) if row is None else row
