"""Pick one threshold for all groups or one for each, or name the groups that prevent it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from thresholds.core.curve import Curve
from thresholds.core.errors import InfeasibleError
from thresholds.core.inputs.names import name_list
from thresholds.core.text import count, option, stated_percent
from thresholds.decide import point_text
from thresholds.decide.goal import Goal
from thresholds.decide.groups.common_threshold import (
    Agreement,
    agreement,
    common_point,
    nearest_row,
    objectors,
    shared_among,
)
from thresholds.decide.groups.curve_set import CurveSet
from thresholds.decide.groups.group_pick import GroupPick
from thresholds.decide.picking import shortfall
from thresholds.decide.point import OperatingPoint, point_at_row, point_at_threshold
from thresholds.decide.search import best_row, qualifying_rows

_MOST_NAMED = 3


def pick_groups(curves: CurveSet, goal: Goal, *, per_group: bool) -> GroupPick:
    goal.validate_for(curves._population)
    return _pick_each(curves, goal) if per_group else _pick_common(curves, goal)


def _pick_common(curves: CurveSet, goal: Goal) -> GroupPick:
    overall, found = curves.overall, agreement(curves, goal)
    allowed = found.unanimous
    row = None if found.hopeless else best_row(overall, goal, allowed)
    if row is None and allowed.any():
        raise _undefined_objective(goal, "", point_at_row(overall, int(allowed.argmax())))
    if row is None:
        closest = point_at_row(overall, nearest_row(curves, goal, found.votes))
        reason = why_no_common_threshold(curves, goal, found, closest)
        raise InfeasibleError(" ".join([reason, *curves._notes()]), closest)
    point = common_point(curves, row, goal)
    return GroupPick._of(curves, point, {name: _at(curve, point) for name, curve in curves.items()})


def _at(curve: Curve, common: OperatingPoint) -> OperatingPoint:
    """One group's counts at the overall point, under the same thresholds and goal."""
    return replace(
        point_at_threshold(curve, common.short_threshold),
        threshold=common.threshold,
        short_threshold=common.short_threshold,
        _goal=common._goal,
    )


def _pick_each(curves: CurveSet, goal: Goal) -> GroupPick:
    each = shared_among(goal, len(curves))
    points, blocked = {}, []
    for name, curve in curves.items():
        allowed = qualifying_rows(curve, each)
        row = best_row(curve, goal, allowed)
        if row is not None:
            points[name] = point_at_row(curve, row, goal)
        elif allowed.any():
            closest = point_at_row(curve, int(allowed.argmax()))
            raise _undefined_objective(goal, f" in {name_list([name])}", closest)
        else:
            blocked.append(name)
    if not blocked:
        return GroupPick._of(curves, None, points)
    reason = (
        f"No threshold {_claim(goal)} in {len(blocked):,} of {curves._split.counted(len(curves))}: "
        f"{_at_their_nearest(curves, goal, blocked)}."
    )
    closest = shortfall(curves[blocked[0]], each).closest
    raise InfeasibleError(" ".join([reason, *curves._notes()]), closest)


def why_no_common_threshold(
    curves: CurveSet, goal: Goal, found: Agreement, closest: OperatingPoint
) -> str:
    split = curves._split
    lead = f"No single threshold {_claim(goal)} in every {split.kind}."
    if found.hopeless:
        return (
            f"{lead} Even a threshold of its own would not do for "
            f"{_at_their_nearest(curves, goal, found.hopeless)}."
        )
    binding = objectors(curves, goal, closest.threshold)
    findings = _findings(binding, lambda name: _at(curves[name], closest), goal, "")
    reason = f"{lead} The nearest, {point_text.rule(closest)}, falls short in {findings}."
    try:
        _pick_each(curves, goal)
    except InfeasibleError:
        return reason
    return f"{reason} A threshold for each {split.kind} would do: use {option('per_group', True)}."


def _at_their_nearest(curves: CurveSet, goal: Goal, names: Sequence[Any]) -> str:
    each = shared_among(goal, len(curves))
    return _findings(names, lambda name: shortfall(curves[name], each).closest, goal, "at best ")


def _findings(
    names: Sequence[Any], point_of: Callable[[Any], OperatingPoint], goal: Goal, lead: str
) -> str:
    """Such as "'few' (precision 68.2%, 161 of 236 flagged) and 4 more"."""
    told = [
        f"{name_list([name])} ({_finding(point_of(name), goal, lead)})"
        for name in names[:_MOST_NAMED]
    ]
    rest = len(names) - len(told)
    return ", ".join(told) + (f" and {rest:,} more" if rest else "")


def _finding(point: OperatingPoint, goal: Goal, lead: str) -> str:
    missed = [each for each in goal.requirements if not each.is_met(point)]
    requirement = (missed or goal.requirements)[0]
    metric = requirement.metric
    if not requirement.is_rate:
        return f"{lead}{count(point.flagged)} flagged"
    if not (point.n_negatives if metric == "fpr" else point.n_positives):
        return f"no {'negatives' if metric == 'fpr' else 'positives'}"
    behind = point_text.counts_behind(point, metric)
    found = f"{metric} {requirement.show(getattr(point, metric))}, {behind}"
    if others := [str(each) for each in goal.requirements if each not in missed and missed]:
        found += f", with {' and '.join(others)}"
    return lead + found if missed else f"{found}: too few rows to prove it"


def _claim(goal: Goal) -> str:
    if goal.confidence_level is None:
        return f"reaches {goal}"
    return f"can be certified for {goal} at {stated_percent(goal.confidence_level)} confidence"


def _undefined_objective(goal: Goal, where: str, closest: OperatingPoint) -> InfeasibleError:
    return InfeasibleError(
        f"The objective, {goal.objective_name}, is undefined{where} at every threshold that "
        f"qualifies. Choose another with {option('maximize')}.",
        closest,
    )
