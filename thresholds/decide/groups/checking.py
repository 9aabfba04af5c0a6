"""Check requirements in every group or class: at given thresholds, or at any."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.inputs.names import group_key, name_list, require_distinct_keys
from thresholds.core.text import listing, option
from thresholds.decide import point_text, verdict
from thresholds.decide.evidence import Status, overall_status
from thresholds.decide.goal import Goal
from thresholds.decide.groups.common_threshold import (
    Agreement,
    agreement,
    best_of,
    common_point,
    margin,
    nearest_row,
    not_ruled_out,
    objectors,
    rows_at,
)
from thresholds.decide.groups.curve_set import CurveSet, ReadOnly
from thresholds.decide.groups.group_verdict import GroupVerdict
from thresholds.decide.groups.searching import why_no_common_threshold
from thresholds.decide.picking import rests_on_luck
from thresholds.decide.point import OperatingPoint, point_at_row, point_at_threshold
from thresholds.decide.policy_use import as_policy, require_same_direction
from thresholds.decide.verdict import Verdict

_SEVERITY = {"fail": 0, "inconclusive": 1, "pass": 2}


def thresholds_by_name(curves: CurveSet, threshold: Any) -> tuple[Any, dict[Any, Any]]:
    """The one threshold, if there is one, and each group's, from whatever the user gave."""
    policy = as_policy(threshold)
    if policy is not None:
        require_same_direction(policy, curves._first)
        if policy.group_thresholds is not None:
            return policy.threshold, policy._thresholds_for(list(curves))
        threshold = policy.threshold
    if not isinstance(threshold, Mapping):
        return threshold, dict.fromkeys(curves, threshold)
    require_distinct_keys(threshold, curves._split.kinds)
    known = {group_key(name): value for name, value in threshold.items()}
    if lacking := [name for name in curves if known.get(group_key(name)) is None]:
        raise InputError(
            f"No threshold is given for {name_list(lacking)}, only for {listing(list(known))}. "
            f"Give one for each {curves._split.kind}."
        )
    return None, {name: known[group_key(name)] for name in curves}


def check_groups(curves: CurveSet, threshold: Any, goal: Goal, *, per_group: bool) -> GroupVerdict:
    verdict.require_requirements(goal)
    goal.validate_for(curves._population)
    if threshold is None and not per_group:
        return _check_any_common(curves, goal)
    common, own = None, dict.fromkeys(curves)
    if threshold is not None:
        common, own = thresholds_by_name(curves, threshold)
    point = None if common is None else point_at_threshold(curves.overall, common)
    verdicts = _judge(curves, own, goal) if point is None else _judge_at(curves, point, goal)
    subject = f"a threshold per {curves._split.kind}" if point is None else point_text.rule(point)
    notes = _absent_groups(curves, threshold)
    return _result(curves, goal, point, verdicts, *_outcome(curves, goal, subject, verdicts), notes)


def _tests(curves: CurveSet, goal: Goal) -> int:
    """How many tests share the risk of a false failure. A pass needs them all anyway."""
    return len(curves) * max(len(goal.rate_limits), 1)


def _judge(curves: CurveSet, thresholds: Mapping[Any, Any], goal: Goal) -> dict[Any, Verdict]:
    tests = _tests(curves, goal)
    return {
        name: verdict.check(curve, thresholds[name], goal, tests=tests)
        for name, curve in curves.items()
    }


def _judge_at(curves: CurveSet, common: OperatingPoint, goal: Goal) -> dict[Any, Verdict]:
    """Every group at one point, whose short threshold they should all print."""
    verdicts = _judge(curves, dict.fromkeys(curves, common.short_threshold), goal)
    if common.threshold == common.short_threshold:
        return verdicts
    return {
        name: replace(each, point=replace(each.point, threshold=common.threshold))
        for name, each in verdicts.items()
    }


def _check_any_common(curves: CurveSet, goal: Goal) -> GroupVerdict:
    found = agreement(curves, goal)
    if not found.unanimous.any():
        return _no_common_threshold(curves, goal, found)
    point = common_point(curves, best_of(curves.overall, goal, found.unanimous), goal)
    verdicts, rule = _judge_at(curves, point, goal), point_text.rule(point)
    lucky = [
        name
        for name, curve in curves.items()
        if rests_on_luck(curve, goal, int(rows_at(curve, point.threshold)))
    ]
    if not lucky:
        return _result(curves, goal, point, verdicts, *_outcome(curves, goal, rule, verdicts))
    doubt = f"{rule} meets {goal}, but on so few flagged rows"
    _overrule(verdicts, lucky, "inconclusive", f"{doubt} that it may be luck.")
    reason = (
        f"{doubt} in {name_list(lucky)} that it may be luck. Say how many are enough with "
        f"{option('min_flagged')} or {option('min_recall')}, or add {option('confidence_level')}."
    )
    return _result(curves, goal, point, verdicts, "inconclusive", reason)


def _no_common_threshold(curves: CurveSet, goal: Goal, found: Agreement) -> GroupVerdict:
    """Each group is judged at the nearest threshold, but never against what the search found."""
    point = point_at_row(curves.overall, nearest_row(curves, goal, found.votes))
    verdicts = _judge_at(curves, point, goal)
    reason = why_no_common_threshold(curves, goal, found, point)
    if goal.alpha is None:
        return _result(curves, goal, point, verdicts, "fail", reason)
    possible = not_ruled_out(curves, goal, goal.alpha / _tests(curves, goal))
    status: Status = "inconclusive" if possible.unanimous.any() else "fail"
    doubtful = [
        name
        for name in objectors(curves, goal, point.threshold)
        if status != "fail" or verdicts[name].status != "fail"
    ]
    _overrule(verdicts, doubtful, "inconclusive", f"No threshold for all is shown to meet {goal}.")
    _overrule(verdicts, possible.hopeless, "fail", f"Every threshold is shown to miss {goal}.")
    return _result(curves, goal, point, verdicts, status, reason)


def _overrule(verdicts: dict[Any, Verdict], names: list[Any], status: Status, reason: str) -> None:
    for name in names:
        verdicts[name] = replace(verdicts[name], status=status, reason=reason)


def _outcome(
    curves: CurveSet, goal: Goal, subject: str, verdicts: Mapping[Any, Verdict]
) -> tuple[Status, str]:
    status = overall_status([each.status for each in verdicts.values()])
    names = [name for name, each in _worst_first(verdicts, goal).items() if each.status == status]
    open_ones = {
        each._requirement
        for name in names
        for each in verdicts[name].evidence
        if each.status == status
    }
    named = " and ".join(str(each) for each in goal.requirements if each in open_ones) or goal
    said, basis = verdict.claim(status, named, goal)
    split = curves._split
    if status == "pass" and not split.unjudged:
        return status, f"{subject} {said} in every {split.kind} {basis}."
    share = f"{len(names):,} of {split.counted(len(curves) + len(split.unjudged))}"
    if status == "pass":
        return "inconclusive", (
            f"{subject} {said} in {share} {basis}, but missing values leave no rows to judge in "
            f"{name_list(split.unjudged)}."
        )
    return status, f"{subject} {said} in {share} {basis}: {name_list(names)}."


def _worst_first(verdicts: Mapping[Any, Verdict], goal: Goal) -> dict[Any, Verdict]:
    def standing(item: tuple[Any, Verdict]) -> tuple[int, float]:
        room = float(margin(item[1].point, goal))
        return _SEVERITY[item[1].status], np.inf if np.isnan(room) else room

    return dict(sorted(verdicts.items(), key=standing))


def _absent_groups(curves: CurveSet, threshold: Any) -> tuple[str, ...]:
    policy = as_policy(threshold)
    given = threshold if policy is None else policy.group_thresholds
    if not isinstance(given, Mapping):
        return ()
    present = set(map(group_key, [*curves, *curves._split.emptied]))
    absent = [name for name in given if group_key(name) not in present]
    return (f"Not checked, for want of rows: {name_list(absent)}.",) if absent else ()


def _result(
    curves: CurveSet,
    goal: Goal,
    point: OperatingPoint | None,
    verdicts: Mapping[Any, Verdict],
    status: Status,
    reason: str,
    notes: tuple[str, ...] = (),
) -> GroupVerdict:
    return GroupVerdict(
        status,
        reason,
        point,
        ReadOnly(_worst_first(verdicts, goal)),
        goal,
        curves._split,
        curves._expected_in,
        (*notes, *curves._notes()),
        curves.n_dropped,
    )
