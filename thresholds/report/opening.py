"""Where the page opens, where it can jump to, and what the library can vouch for there."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from thresholds.core import cuts
from thresholds.core.curve import Curve
from thresholds.core.errors import InfeasibleError, InputError
from thresholds.core.text import option, stated_percent
from thresholds.decide import verdict
from thresholds.decide.evidence import USUAL_CONFIDENCE, labels_advice
from thresholds.decide.goal import Goal
from thresholds.decide.picking import pick
from thresholds.decide.point import OperatingPoint, point_at_threshold
from thresholds.plotting.style import with_signs
from thresholds.report.wording import Finding, requirements_text

_KEYWORD_ASIDE = re.compile(r" \((--)?(min|max)[-_]\w+\)")


@dataclass(frozen=True)
class Opening:
    """`findings` are the verdicts at a confidence level, by row. They hold nowhere else."""

    point: OperatingPoint
    name: str  # Picked, Given or Closest
    notice: str | None
    certified: OperatingPoint | None
    certified_hint: str
    findings: dict[int, Finding]

    @classmethod
    def of(cls, curve: Curve, goal: Goal, threshold: Any) -> Self:
        goal.validate_for(curve)
        point, name, notice = _start(curve, goal, threshold)
        strict = replace(goal, confidence_level=goal.confidence_level or USUAL_CONFIDENCE)
        findings = {}
        if goal.confidence_level is not None and name != "Picked":
            found = verdict.check(curve, threshold, goal)
            findings[row_of(curve, found.point)] = _finding(found, goal)
        certified, hint = _certify(curve, strict)
        if certified is not None:
            findings.setdefault(row_of(curve, certified), _guarantee(curve, strict))
        return cls(point, name, notice, certified, hint, findings)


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


def _confidence(goal: Goal) -> str:
    return f"{stated_percent(goal.confidence_level or USUAL_CONFIDENCE)} confidence"


def _guarantee(curve: Curve, goal: Goal) -> Finding:
    rates = requirements_text([each for each in goal.requirements if each.is_rate])
    rough = " Sampling weights make this approximate." * (curve._origin.weight_kind == "sampling")
    return Finding(
        "certified",
        "Certified",
        f"Holds {rates} at {_confidence(goal)}.",
        f"The guarantee is for new data like this, at this threshold and these conditions.{rough}",
    )


def _finding(found: verdict.Verdict, goal: Goal) -> Finding:
    telling = [each._requirement for each in found.evidence if each.status == found.status]
    named = requirements_text(telling or goal.requirements)
    if found.status == "inconclusive":
        advice = labels_advice(found.evidence) or ["The data is too little to tell."]
        headline = f"May or may not meet {named} at {_confidence(goal)}."
        return Finding("inconclusive", "Inconclusive", headline, advice[0])
    if found.status == "fail":
        headline = f"Misses {named} at {_confidence(goal)}."
        return Finding("fail", "Fail", headline, "The shortfall is more than chance explains.")
    detail = "This holds on new data like this, if the threshold was chosen on other data."
    return Finding("pass", "Pass", f"Meets {named} at {_confidence(goal)}.", detail)
