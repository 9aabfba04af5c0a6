"""Pick one threshold for all groups or one for each, or name the groups that prevent it."""

from dataclasses import replace

from thresholds.core.curve import Curve
from thresholds.core.errors import InfeasibleError
from thresholds.core.text import option, stated_percent
from thresholds.decide import picking, point_text
from thresholds.decide.common_threshold import (
    Agreement,
    accepted_rows,
    agreement,
    nearest_row,
    rows_at,
    shared_among,
)
from thresholds.decide.curve_set import CurveSet, name_list
from thresholds.decide.goal import Goal
from thresholds.decide.group_pick import GroupPick
from thresholds.decide.group_text import found_in, some_of
from thresholds.decide.point import OperatingPoint, point_at_row, point_at_threshold
from thresholds.decide.search import best_row, qualifying_rows

_NAMED = 3


def pick_groups(curves: CurveSet, goal: Goal, *, per_group: bool) -> GroupPick:
    goal.validate_for(curves._population)
    return _pick_each(curves, goal) if per_group else _pick_common(curves, goal)


def _pick_common(curves: CurveSet, goal: Goal) -> GroupPick:
    overall, found = curves.overall, agreement(curves, goal)
    allowed = found.votes == len(curves)
    row = None if found.hopeless else best_row(overall, goal, allowed)
    if row is None and allowed.any():
        raise _undefined_objective(goal, "", point_at_row(overall, int(allowed.argmax())))
    if row is None:
        closest = point_at_row(overall, nearest_row(curves, goal, found.votes))
        reason = why_no_common_threshold(curves, goal, found, closest)
        raise InfeasibleError(" ".join([reason, *curves._notes()]), closest)
    point = point_at_row(overall, row, goal)
    points = {name: at_common_threshold(curve, point) for name, curve in curves.items()}
    return GroupPick.of(curves, point, points)


def at_common_threshold(curve: Curve, common: OperatingPoint) -> OperatingPoint:
    """One group's counts at the overall point, under the same short threshold and goal."""
    point = point_at_threshold(curve, common.short_threshold)
    return replace(
        point,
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
        return GroupPick.of(curves, None, points)
    nearest = {name: picking.shortfall(curves[name], each).closest for name in blocked[:_NAMED]}
    findings = some_of([found_in(*item, goal) for item in nearest.items()], len(blocked))
    reason = (
        f"No threshold {_claim(goal)} in {len(blocked):,} of {curves._split.counted(len(curves))}"
        f"{_level(goal)}. At the nearest: {findings}."
    )
    raise InfeasibleError(" ".join([reason, *curves._notes()]), nearest[blocked[0]])


def why_no_common_threshold(
    curves: CurveSet, goal: Goal, found: Agreement, closest: OperatingPoint
) -> str:
    split, each = curves._split, shared_among(goal, len(curves))
    lead = f"No single threshold {_claim(goal)} in every {split.kind}{_level(goal)}."
    if found.hopeless:
        nearest = {
            name: picking.shortfall(curves[name], each).closest for name in found.hopeless[:_NAMED]
        }
        findings = some_of([found_in(*item, goal) for item in nearest.items()], len(found.hopeless))
        return (
            f"{lead} In {len(found.hopeless):,} of {split.counted(len(curves))} no threshold "
            f"{'does' if goal.alpha is None else 'can be'}. At the nearest: {findings}."
        )
    binding = [name for name, curve in curves.items() if not _accepts(curve, each, closest)]
    findings = some_of(
        [
            found_in(name, at_common_threshold(curves[name], closest), goal)
            for name in binding[:_NAMED]
        ],
        len(binding),
    )
    return (
        f"{lead} The nearest, {point_text.rule(closest)}, falls short in {findings}. "
        f"Each {split.kind} has a threshold of its own that will do: use "
        f"{option('per_group', True)}."
    )


def _accepts(curve: Curve, goal: Goal, common: OperatingPoint) -> bool:
    return bool(accepted_rows(curve, goal)[1 + rows_at(curve, common.threshold)])


def _claim(goal: Goal) -> str:
    return f"reaches {goal}" if goal.alpha is None else f"can be certified for {goal}"


def _level(goal: Goal) -> str:
    if goal.confidence_level is None:
        return ""
    return f" at {stated_percent(goal.confidence_level)} confidence"


def _undefined_objective(goal: Goal, where: str, closest: OperatingPoint) -> InfeasibleError:
    return InfeasibleError(
        f"The objective, {goal.objective_name}, is undefined{where} at every threshold that "
        f"qualifies. Choose another with {option('maximize')}.",
        closest,
    )
