"""Pick a threshold, or explain why none will do."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from thresholds.core.curve import Curve
from thresholds.core.errors import InfeasibleError
from thresholds.core.tally import Array
from thresholds.core.text import count, option, plural, stated_percent
from thresholds.decide.evidence import labels_advice, weigh
from thresholds.decide.goal import Goal, Requirement
from thresholds.decide.point import OperatingPoint, point_at_row
from thresholds.decide.point_text import HANDFUL, counts_behind, data_notes, rule
from thresholds.decide.search import best_row, qualifying_rows
from thresholds.stats.certify import pvalue_to_pass, rules_out
from thresholds.stats.sample import Sample


@dataclass(frozen=True)
class Shortfall:
    """Why no threshold qualifies, and the nearest one."""

    status: Literal["fail", "inconclusive"]
    reason: str
    closest: OperatingPoint


def pick(curve: Curve, goal: Goal) -> OperatingPoint:
    goal.validate_for(curve)
    allowed = qualifying_rows(curve, goal)
    row = best_row(curve, goal, allowed)
    if row is not None:
        return point_at_row(curve, row, goal)
    if allowed.any():
        closest = point_at_row(curve, int(allowed.argmax()))
        raise InfeasibleError(
            f"The objective, {goal.objective_name}, is undefined at every threshold that qualifies"
            f"{_absent_class(curve)}. Choose another with {option('maximize')}.",
            closest,
        )
    found = shortfall(curve, goal)
    lines = [found.reason]
    if goal.alpha is not None and goal.is_met(found.closest, curve._rounding):
        lines += labels_advice(weigh(found.closest, goal, curve._rounding, proved=False))
    raise InfeasibleError(" ".join([*lines, *data_notes(curve._origin)]), found.closest)


def fewest_convincing_rows(curve: Curve) -> int:
    return min(HANDFUL, curve._positive_rows)


def rests_on_luck(curve: Curve, goal: Goal, row: int) -> bool:
    """Whether a row flags too few rows to show that the model can meet the requirements."""
    guarded = (
        goal.confidence_level is not None or {"min_flagged", "min_recall"} & goal.limits.keys()
    )
    return not guarded and row >= 0 and curve._rows_flagged(row) < fewest_convincing_rows(curve)


def shortfall(curve: Curve, goal: Goal, tests: int = 1) -> Shortfall:
    """Explain a goal for which no row qualifies. `tests` share the risk of a false failure."""
    observed = replace(goal, confidence_level=None)
    met = observed.is_met(curve, curve._rounding)
    if goal.alpha is None:
        return _out_of_reach(curve, observed, np.ones(len(curve), bool))
    convincing = np.ones(len(curve), bool)
    convincing[: first_convincing_row(curve)] = False
    level = stated_percent(1 - goal.alpha)
    lead = f"No threshold can be certified for {goal} at {level} confidence"
    if (met & convincing).any():
        closest = point_at_row(curve, _most_promising_row(curve, goal, met & convincing))
        reason = f"{lead}: the labels are too few. {_at(closest, goal.requirements[0])}"
        return Shortfall("inconclusive", reason, closest)
    found = _out_of_reach(curve, observed, convincing)
    if _is_ruled_out(curve, goal, goal.alpha / tests, convincing):
        return replace(found, reason=f"{lead}: the model is too weak. {found.reason}")
    doubt = "the model looks too weak, though the labels are too few to be sure"
    return Shortfall("inconclusive", f"{lead}: {doubt}. {found.reason}", found.closest)


def first_convincing_row(curve: Curve) -> int:
    fewest = fewest_convincing_rows(curve)
    return next(row for row in range(len(curve)) if curve._rows_flagged(row) >= fewest)


def _most_promising_row(curve: Curve, goal: Goal, candidates: Array) -> int:
    rows = np.flatnonzero(candidates)
    if len(rows) > 2000:
        rows = rows[np.unique(np.geomspace(1, len(rows), 2000).astype(int) - 1)]
    return int(rows[np.argmin(pvalue_to_pass(Sample.of(curve, rows), goal.rate_limits))])


def _is_ruled_out(curve: Curve, goal: Goal, alpha: float, among: Array) -> bool:
    sizes = Goal(tuple(each for each in goal.requirements if not each.is_rate))
    rows = np.flatnonzero(among & sizes.is_met(curve, curve._rounding))
    return not len(rows) or rules_out(curve, goal.rate_limits, alpha, rows[0], rows[-1] + 1)


def _out_of_reach(curve: Curve, goal: Goal, among: Array) -> Shortfall:
    """Name the requirement that binds, and the row that comes nearest while meeting the rest."""
    met = {each: among & each.is_met(curve, curve._rounding) for each in goal.requirements}
    # One that fails alone binds before one that only conflicts with others.
    binding, *others = sorted(met, key=lambda each: met[each].any())
    rows = among
    kept: list[Requirement] = []
    for other in others:
        if (rows & met[other]).any():
            rows, kept = rows & met[other], [*kept, other]
    dropped = [other for other in others if other not in kept]
    if (rows & met[binding]).any():
        rows, kept, binding = rows & met[binding], [*kept, binding], dropped[0]

    scope = (
        "" if among[0] else f" that flags {plural(fewest_convincing_rows(curve), 'row')} or more"
    )
    reason = f"No threshold{scope} reaches {binding} ({option(binding.name)})"
    if kept:
        reason += " together with " + " and ".join(f"{k} ({option(k.name)})" for k in kept)
    closest = point_at_row(curve, _nearest_row(curve, goal, binding, rows))
    if np.isnan(getattr(closest, binding.metric)):
        return Shortfall("fail", f"{reason}: it is undefined{_absent_class(curve)}.", closest)
    return Shortfall("fail", f"{reason}. {_at(closest, binding, nearest=True)}", closest)


def _nearest_row(curve: Curve, goal: Goal, binding: Requirement, among: Array) -> int:
    values = getattr(curve, binding.metric) * (1 if binding.is_floor else -1)
    nearest = among & (values == values[among].max())
    row = best_row(curve, Goal(goal.requirements), nearest)
    return int((nearest if nearest.any() else among).argmax()) if row is None else row


def _at(point: OperatingPoint, requirement: Requirement, *, nearest: bool = False) -> str:
    metric = requirement.metric
    found = f"{metric} {requirement.show(getattr(point, metric))} ({counts_behind(point, metric)})"
    if not requirement.is_rate:
        found = f"{count(point.flagged)} flagged"
    return f"The {'nearest' if nearest else 'most promising'} is {rule(point)}, with {found}."


def _absent_class(curve: Curve) -> str:
    if curve.n_positives and curve.n_negatives:
        return ""
    return f", because the data has no {'negatives' if curve.n_positives else 'positives'}"
