"""Where the page opens, where it can jump to, and what the library can vouch for there."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from thresholds.core import cuts
from thresholds.core.curve import Curve
from thresholds.core.errors import InfeasibleError, InputError
from thresholds.core.text import option, plural
from thresholds.decide import verdict
from thresholds.decide.evidence import USUAL_CONFIDENCE, labels_advice
from thresholds.decide.goal import Goal
from thresholds.decide.groups.checking import check_groups
from thresholds.decide.groups.curve_set import CurveSet
from thresholds.decide.groups.group_verdict import GroupVerdict
from thresholds.decide.picking import pick
from thresholds.decide.point import OperatingPoint, point_at_threshold
from thresholds.plotting.drawing.style import with_signs
from thresholds.report.wording import Finding, among_groups, confidence_text, requirements_text

_IF_CHOSEN_ELSEWHERE = (
    "This holds on new data like this, if the threshold was chosen on other data."
)
_KEYWORD_ASIDE = re.compile(r" \((--)?(min|max)[-_]\w+\)")


@dataclass(frozen=True)
class Opening:
    """`findings` and `group_verdicts` are at a confidence level, by row, and hold nowhere else."""

    point: OperatingPoint
    name: str  # Picked, Given or Closest
    notice: str | None
    certified: OperatingPoint | None
    certified_hint: str
    findings: dict[int, Finding]
    group_verdicts: dict[int, GroupVerdict]

    @classmethod
    def of(cls, curve: Curve, goal: Goal, threshold: Any, groups: CurveSet | None) -> Self:
        goal.validate_for(curve)
        point, name, notice = _start(curve, goal, threshold)
        strict = replace(goal, confidence_level=goal.confidence_level or USUAL_CONFIDENCE)
        findings, by_group = {}, {}
        if goal.confidence_level is not None and name != "Picked":
            found = verdict.check(curve, threshold, goal)
            row = row_of(curve, found.point)
            findings[row] = _finding(found, goal)
            if groups and name == "Given":
                by_group[row] = check_groups(groups, threshold, goal, per_group=False)
                findings[row] = _finding_in_groups(by_group[row], found, goal)
        certified, hint = _certify(curve, strict)
        if certified is not None and (row := row_of(curve, certified)) not in findings:
            findings[row] = _guarantee(curve, strict, has_groups=bool(groups))
            if groups:
                by_group[row] = check_groups(groups, certified.threshold, strict, per_group=False)
                findings[row] = among_groups(findings[row], by_group[row].status != "pass")
        return cls(point, name, notice, certified, hint, findings, by_group)


def row_of(curve: Curve, point: OperatingPoint) -> int:
    return cuts.last_flagged_row(curve.thresholds, point.threshold, curve.lower_is_positive)


def _start(curve: Curve, goal: Goal, threshold: Any) -> tuple[OperatingPoint, str, str | None]:
    if threshold is not None:
        if goal.maximize is not None:
            raise InputError(
                f"{option('maximize')} picks a threshold, but one is given. Leave out either."
            )
        return point_at_threshold(curve, threshold), "Given", None
    try:
        return pick(curve, goal), "Picked", None
    except InfeasibleError as error:
        # The reader of a report has not typed any keyword.
        reason = with_signs(_KEYWORD_ASIDE.sub("", str(error)))
        return error.closest, "Closest", f"{reason} The page opens at that point."


def _certify(curve: Curve, goal: Goal) -> tuple[OperatingPoint | None, str]:
    """The certified pick, or None and why there is none."""
    if not goal.rate_limits:
        return None, "no requirement was set"
    if not curve._has_row_counts:
        return None, "needs the kind of weights"
    try:
        return pick(curve, goal), ""
    except InfeasibleError:
        return None, "none on this data"


def _guarantee(curve: Curve, goal: Goal, *, has_groups: bool) -> Finding:
    rates = requirements_text([each for each in goal.requirements if each.is_rate])
    rough = " Sampling weights make this approximate." * (curve._origin.weight_kind == "sampling")
    whose = " for the rows overall" * has_groups
    scope = " It does not cover any one group." * has_groups
    return Finding(
        "certified",
        "Certified",
        f"Holds {rates}{whose} at {confidence_text(goal)}.",
        "The guarantee is for new data like this, at this threshold and these conditions."
        f"{scope}{rough}",
    )


def _finding(found: verdict.Verdict, goal: Goal) -> Finding:
    telling = [each._requirement for each in found.evidence if each.status == found.status]
    named = requirements_text(telling or goal.requirements)
    if found.status == "inconclusive":
        advice = labels_advice(found.evidence) or ["The data is too little to tell."]
        headline = f"May or may not meet {named} at {confidence_text(goal)}."
        return Finding("inconclusive", "Inconclusive", headline, advice[0])
    if found.status == "fail":
        headline = f"Misses {named} at {confidence_text(goal)}."
        return Finding("fail", "Fail", headline, "The shortfall is more than chance explains.")
    return Finding(
        "pass", "Pass", f"Meets {named} at {confidence_text(goal)}.", _IF_CHOSEN_ELSEWHERE
    )


def _finding_in_groups(found: GroupVerdict, overall: verdict.Verdict, goal: Goal) -> Finding:
    """The verdict of a check by group, which the rows overall may pass while the groups do not."""
    if found.status == "pass":
        named = requirements_text(goal.requirements)
        headline = f"Meets {named} in every group at {confidence_text(goal)}."
        return Finding("pass", "Pass", headline, _IF_CHOSEN_ELSEWHERE)
    alike = [each for each in found.verdicts.values() if each.status == found.status]
    telling = {e._requirement for each in alike for e in each.evidence if e.status == found.status}
    named = requirements_text(each for each in goal.requirements if each in telling)
    verb = "Misses" if found.status == "fail" else "May or may not meet"
    share = f"{len(alike):,} of {plural(len(found.verdicts), 'group')}"
    headline = f"{verb} {named} in {share} at {confidence_text(goal)}."
    detail = f"Each group must pass. For the rows overall the verdict is “{overall.status}”."
    return Finding(found.status, found.status.capitalize(), headline, detail)
