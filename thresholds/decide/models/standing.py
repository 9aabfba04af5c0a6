"""Where one model stands: whether it meets the requirements, and its merit where it counts."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thresholds.core.curve import Curve
from thresholds.core.errors import InfeasibleError
from thresholds.core.metrics import Matrices
from thresholds.core.tally import Array
from thresholds.decide import verdict
from thresholds.decide.evidence import Status
from thresholds.decide.goal import Goal
from thresholds.decide.picking import pick, rests_on_luck
from thresholds.decide.point import OperatingPoint
from thresholds.decide.point_text import HANDFUL
from thresholds.decide.search import NOTHING, best_row
from thresholds.stats.resampling import Resamples, as_curve, projected

AVERAGE_PRECISION = "average_precision"


@dataclass(frozen=True)
class Standing:
    """`point` is the pick, or the nearest point of a model that is not feasible."""

    status: Status
    point: OperatingPoint
    merit: float
    reason: str = ""  # why it is not feasible

    @property
    def is_feasible(self) -> bool:
        return self.status == "pass"


def judged_by(goal: Goal) -> str:
    """The objective of the pick, or average precision when nothing was asked for."""
    asked = goal.requirements or goal.maximize is not None or goal.costs
    return goal.objective_name if asked else AVERAGE_PRECISION


def least_merit(goal: Goal) -> float:
    """The merit of a model that is not feasible: it catches nothing, or ranks below all others."""
    return 0.0 if judged_by(goal) == "recall" else -math.inf


def standing(curve: Curve, goal: Goal) -> Standing:
    """A model is feasible if `check` without a threshold would pass it."""
    if goal.requirements:
        found = verdict.check(curve, None, replace(goal, maximize=None, costs=None))
        if not found:
            return Standing(found.status, found.point, least_merit(goal), found.reason)
    try:
        point = pick(curve, goal)
    except InfeasibleError as error:
        return Standing("fail", error.closest, least_merit(goal), str(error))
    if judged_by(goal) != AVERAGE_PRECISION:
        merit = _custom_merit(curve, goal)[1] if callable(goal.maximize) else _value(point, goal)
        return Standing("pass", point, merit)
    if math.isnan(curve.average_precision):
        reason = "Average precision is undefined, because the data has no positives."
        return Standing("fail", point, least_merit(goal), reason)
    return Standing("pass", point, curve.average_precision)


def _value(counts: Matrices | OperatingPoint, goal: Goal) -> Any:
    if goal.costs is not None:
        return -goal.cost(counts)
    return getattr(counts, goal.objective_name)


def merits(curve: Curve, goal: Goal, drawn: Resamples) -> tuple[Array, Array]:
    """Pick again in each resample, on its observed rates: the row, or -1, and the merit."""
    if callable(goal.maximize):
        found = [_custom_merit_in(curve, goal, drawn, line) for line in range(len(drawn.tp))]
        rows, values = map(np.array, zip(*found, strict=True))
        return rows, values
    # A leading column of zeros stands for flagging nothing.
    tp, fp = (np.pad(totals, ((0, 0), (1, 0))) for totals in (drawn.tp, drawn.fp))
    counts = projected(curve, tp, fp)
    if judged_by(goal) == AVERAGE_PRECISION:
        areas = (np.diff(counts.recall) * np.nan_to_num(counts.precision[:, 1:])).sum(axis=1)
        return np.full(len(areas), NOTHING), np.where(np.isnan(areas), least_merit(goal), areas)
    met = goal.is_met(counts, curve._rounding)
    flagging = met & (tp + fp > 0)
    columns, values = _best(_value(counts, goal), met if goal.costs else flagging)
    feasible = values > -np.inf
    if goal.requirements:
        feasible &= flagging.any(axis=1) & ~_are_lucky(curve, goal, drawn, counts, flagging)
    return np.where(feasible, columns - 1, NOTHING), np.where(feasible, values, least_merit(goal))


def _best(values: Array, allowed: Array) -> tuple[Array, Array]:
    values = np.where(allowed & ~np.isnan(values), values, -np.inf)
    return values.argmax(axis=1), values.max(axis=1)


def _are_lucky(
    curve: Curve, goal: Goal, drawn: Resamples, counts: Matrices, allowed: Array
) -> Array:
    """`rests_on_luck`, for every resample at once."""
    lines = np.arange(len(drawn.tp))
    if {"min_flagged", "min_recall"} & goal.limits.keys():
        return np.zeros(len(lines), bool)
    rows = _best(_value(counts, Goal(goal.requirements)), allowed)[0] - 1
    flagged, positives = drawn.tp[lines, rows] + drawn.fp[lines, rows], drawn.tp[:, -1]
    outline = drawn.tally
    if outline.rows is not None and curve._origin.weight_kind != "frequency":
        flagged = flagged * (outline.rows / (outline.tp + outline.fp))[rows]
        positives = positives * curve._positive_rows / (outline.tp[-1] or 1)
    return flagged < np.minimum(HANDFUL, positives) - 1e-9


def _custom_merit(curve: Curve, goal: Goal) -> tuple[int, float]:
    """The user's own objective takes a sweep, so it is asked one sweep at a time."""
    assert callable(goal.maximize)
    row = best_row(curve, goal)
    checked = Goal(goal.requirements, confidence_level=goal.confidence_level)
    if row is None or (
        goal.requirements and rests_on_luck(curve, checked, best_row(curve, checked) or 0)
    ):
        return NOTHING, least_merit(goal)
    return row, float(np.asarray(goal.maximize(curve))[row])


def _custom_merit_in(curve: Curve, goal: Goal, drawn: Resamples, line: int) -> tuple[int, float]:
    own, rows = as_curve(curve, drawn, line)
    row, merit = _custom_merit(own, goal)
    return NOTHING if row == NOTHING else int(rows[row]), merit
