"""Where the page opens for a model, the library's verdict there, and the picks it can jump to."""

import shlex
from dataclasses import dataclass, replace
from typing import Self

from thresholds.core.errors import InputError
from thresholds.core.text import count, option, plural
from thresholds.decide.evidence import labels_advice, turns_on_dropped_rows
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal
from thresholds.decide.groups.search import search_groups
from thresholds.decide.groups.verdict import GroupVerdict, check_groups
from thresholds.decide.point import OperatingPoint, point_at_threshold
from thresholds.decide.search import Shortfall, search
from thresholds.decide.verdict import Verdict, check, deciding
from thresholds.plotting.drawing.style import with_signs
from thresholds.report.model import Model
from thresholds.report.wording import (
    FINDINGS,
    Finding,
    basis_text,
    requirements_text,
    say,
    threshold_text,
)

Pick = OperatingPoint | str  # or why there is none


@dataclass(frozen=True)
class Opening:
    """`overall` and `by_group` are the checks at `point`, if the goal has requirements."""

    point: OperatingPoint
    name: str  # Picked, Given or Closest
    notice: str | None
    picks: dict[str, Pick]
    overall: Verdict | None = None
    by_group: GroupVerdict | None = None
    # What the check takes in place of the threshold, where it must know that these rows chose it.
    chosen_by: str | None = None

    @classmethod
    def of(cls, model: Model, goal: Goal) -> Self:
        opening = cls(*_start(model, goal), _picks(model, goal))
        if not goal.requirements:
            return opening
        reused = model.reused if goal.alpha is not None else None
        threshold, by_group = opening.point.short_threshold, None
        overall = check(model.curve, threshold, goal, on_own_rows=reused is not None)
        chosen_by = None if reused is None else shlex.join(["--policy", reused.path])
        if model.groups:
            given = threshold if reused is None else reused.policy
            by_group = check_groups(model.groups, given, goal, per_group=False)
        elif opening.notice and overall.passed and goal.alpha is not None:
            overall, chosen_by = check(model.curve, None, goal), ""
        return replace(opening, overall=overall, by_group=by_group, chosen_by=chosen_by)

    def finding(self, goal: Goal, *, is_certified: bool, is_thin: bool) -> Finding:
        """The verdict in the page's words. verdict.js words every other state's in the same way."""
        if self.overall is None:
            return FINDINGS["none"]
        found = self.overall if self.by_group is None else self.by_group
        parts = [self.overall] if self.by_group is None else list(self.by_group.verdicts.values())
        alike = [each for each in parts if each.status == found.status]
        kind: str = found.status
        if not alike:
            kind, alike = "unjudged", parts
        elif kind == "inconclusive":
            is_withheld = any(turns_on_dropped_rows(each.point, each.evidence) for each in alike)
            kind = "withheld" if is_withheld else kind
        elif kind == "pass" and is_certified and goal.alpha is not None:
            kind = "certified"
        finding = FINDINGS[kind]
        headline = finding.headline.format(
            named=requirements_text(
                deciding(found.status, goal, (each for own in alike for each in own.evidence))
            ),
            scope=self._scope(len(alike)),
            basis=basis_text(goal, self.point.context.data.projection),
        )
        detail = finding.detail
        if goal.alpha is None and kind in ("pass", "fail"):
            detail = say("thin" if is_thin else f"{kind}Observed")
        elif kind == "inconclusive" and self.by_group is None:
            advice = labels_advice(self.overall.point, self.overall.evidence) or [detail]
            detail = advice[0] if self.chosen_by is None else say("lucky")
        return finding._replace(headline=headline, detail=detail)

    def _scope(self, n_alike: int) -> str:
        if self.by_group is None or self.by_group.passed:
            return "" if self.by_group is None else say("everyGroup")
        n_groups = len(self.by_group.verdicts) + len(self.by_group.context.split.unjudged)
        return say("someGroups", some=count(n_alike), groups=plural(n_groups, "group"))


def at_confidence(goal: Goal) -> Goal:
    """The goal as it is when the reader asks for confidence."""
    return replace(goal, confidence_level=goal.confidence_level or USUAL_CONFIDENCE)


def _start(model: Model, goal: Goal) -> tuple[OperatingPoint, str, str | None]:
    context = model.curve
    groups = [] if model.groups is None else list(model.groups.values())
    if model.threshold is not None:
        if goal.maximize is not None:
            raise InputError(
                f"{option('maximize')} picks a threshold, but one is given. Leave out either."
            )
        return point_at_threshold(context, model.threshold, groups), "Given", None
    found = search(model.curve, goal)
    if isinstance(found, Shortfall):
        # Its reader has typed no keyword, and the page has its own place for notes on the data.
        advice = [each for each in found.notes() if each not in context.data.notes()]
        short = found.closest.short_threshold
        reason = with_signs(" ".join([found.reason(keywords=False), *advice]))
        reason = reason.replace(f" {short!r},", f" {threshold_text(short)},")
        return found.closest, "Closest", f"{reason} The page opens at the closest threshold."
    return found, "Picked", None


def _picks(model: Model, goal: Goal) -> dict[str, Pick]:
    """The certified pick, and with groups the pick of `pick --by`. Both hold in every group."""

    def pick(aim: Goal) -> Pick:
        if model.groups is None:
            found = search(model.curve, aim)
            return say("noneQualifies") if isinstance(found, Shortfall) else found
        common = search_groups(model.groups, aim, per_group=False)
        return (not isinstance(common, Shortfall) and common.point) or "none suits every group"

    certified: Pick = say("needsRate" if goal.requirements else "needsRequirement")
    if not model.curve.design.allows_inference:
        certified = "needs to know how rows were sampled"
    elif goal.rates:
        certified = pick(at_confidence(goal))
    if model.groups is None or goal.alpha is not None:
        return {"certified": certified}
    common = pick(goal) if goal.requirements else say("needsRequirement")
    return {"groups": common, "certified": certified}
