"""Where one model stands: whether it meets the requirements, and its merit where it counts."""

import math
from dataclasses import dataclass, replace

import numpy as np

from thresholds.comparing.paired import Ranked
from thresholds.core.errors import InputError
from thresholds.core.metrics import Confusion, name_among
from thresholds.core.tally import Array
from thresholds.core.text import option
from thresholds.decide.best_cut import best_cut
from thresholds.decide.cases import Cases
from thresholds.decide.context import Context
from thresholds.decide.evidence import Status
from thresholds.decide.goal import OBJECTIVES, Goal
from thresholds.decide.point import OperatingPoint
from thresholds.decide.search import Shortfall, point_or_closest, search
from thresholds.decide.verdict import check

AVERAGE_PRECISION, ROC_AUC = AREAS = "average_precision", "roc_auc"


class RocAucGoal(Goal):
    """Models are judged by ROC AUC. The objective only chooses the point that each is shown at."""


def parse_goal(maximize: object = None, **keywords: object) -> Goal:
    """The goal of a comparison, whose objective may be an area."""
    if maximize is not None and not callable(maximize):
        maximize = name_among(maximize, "maximize", OBJECTIVES.values(), AREAS)
    if maximize not in AREAS:
        return Goal.parse(maximize, **keywords)
    for keyword in (keyword for keyword, value in keywords.items() if value is not None):
        raise InputError(
            f"{option('maximize', maximize)} judges whole curves, and {option(keyword)} is about "
            "one threshold. Leave out either."
        )
    return RocAucGoal(maximize="youden") if maximize == ROC_AUC else Goal()


@dataclass(frozen=True, eq=False)
class JudgedModel:
    """`point` is the pick, or the nearest point of a model that is not feasible."""

    curve: Context
    row_cuts: Array  # the strictest cut that flags each row
    status: Status
    point: OperatingPoint
    merit: float
    reason: str = ""  # why it is not feasible

    @property
    def is_feasible(self) -> bool:
        return self.status == "pass"

    @property
    def flagged(self) -> Array:
        """The decision on each row at `point`."""
        return self.row_cuts <= self.curve.cut_at(self.point.threshold)

    @property
    def areas(self) -> dict[str, float]:
        return {AVERAGE_PRECISION: self.curve.average_precision, ROC_AUC: self.curve.roc_auc}

    @property
    def ranked(self) -> Ranked:
        return Ranked(self.curve.tally, self.row_cuts)

    def ranks_like(self, other: "JudgedModel") -> bool:
        """Whether the two make the same decisions at every cut."""
        return len(self.curve) == len(other.curve) and np.array_equal(self.row_cuts, other.row_cuts)


def judged_by(goal: Goal) -> str:
    """The objective of the pick, or average precision when nothing was asked for."""
    if isinstance(goal, RocAucGoal):
        return ROC_AUC
    asked = goal.requirements or goal.maximize is not None or goal.costs
    return goal.objective if asked else AVERAGE_PRECISION


def least_merit(goal: Goal) -> float:
    """The merit of a model that is not feasible: it catches nothing, or ranks below all others."""
    return 0.0 if judged_by(goal) == "recall" else -math.inf


def swing(curve: Context, goal: Goal) -> float:
    """The most by which rows that were dropped, and not at random, could move a model's merit."""
    if not curve.dropped_rows_matter:
        return 0.0
    if callable(goal.maximize) or goal.asks_for_value:
        return math.inf
    if judged_by(goal) == ROC_AUC:
        return _share_of_pairs_dropped(curve)
    cases = Cases.at(curve, np.arange(len(curve)))
    if judged_by(goal) == AVERAGE_PRECISION:  # by about the share of positives that they may hold
        return 1 - curve.n_positives / cases.largest(lambda counts: counts.n_positives)

    def best_merit(counts: Confusion) -> float:
        return np.fmax.reduce(goal.merit(counts)[goal.is_met(counts)], initial=least_merit(goal))

    return cases.largest_shift(best_merit)


def _share_of_pairs_dropped(context: Context) -> float:
    """The largest share of the pairs of a positive and a negative that hold a dropped row."""
    unscored, unlabelled = context.left_out
    seen = np.array([context.tally.tp[-1], context.tally.fp[-1]], float)
    known = seen + (0 if unscored is None else [unscored.tp[-1], unscored.fp[-1]])
    unknown = 0 if unlabelled is None else unlabelled.tp[-1] + unlabelled.fp[-1]
    return float(1 - seen.prod() / ((known + unknown).prod() or 1))


def judge(curve: Context, row_cuts: Array, goal: Goal) -> JudgedModel:
    """A model is feasible if `check` without a threshold would pass it."""

    def infeasible(status: Status, point: OperatingPoint, reason: str) -> JudgedModel:
        return JudgedModel(curve, row_cuts, status, point, least_merit(goal), reason)

    if goal.requirements:
        verdict = check(curve, None, replace(goal, maximize=None, costs=None))
        if not verdict:
            return infeasible(verdict.status, verdict.point, verdict.reason)
    found = search(curve, goal)
    if judged_by(goal) == ROC_AUC and math.isnan(curve.roc_auc):
        reason = "ROC AUC is undefined, because the data has one class."
        return infeasible("inconclusive", point_or_closest(found), reason)
    if isinstance(found, Shortfall):
        return infeasible(found.status, found.closest, found.message())
    if callable(goal.maximize):
        merit = float(goal.merit(curve)[best_cut(curve, goal)])
    elif judged_by(goal) == ROC_AUC:
        merit = curve.roc_auc
    elif judged_by(goal) != AVERAGE_PRECISION:
        merit = goal.merit(found)
    elif math.isnan(merit := curve.average_precision):
        reason = "Average precision is undefined, because the data has no positives."
        return infeasible("inconclusive", found, reason)
    return JudgedModel(curve, row_cuts, "pass", found, merit)
