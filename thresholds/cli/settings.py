"""What a command is asked to pick or check, and the threshold that a plot or a report marks."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from thresholds.api.diagnostics import overall_or_classes
from thresholds.api.sweep import Sweep
from thresholds.cli.inputs import Inputs, Subject, whole
from thresholds.cli.options import Flags
from thresholds.cli.printing import Exit
from thresholds.core.errors import DataWarning, InputError
from thresholds.core.output import Json
from thresholds.core.text import count, wrap
from thresholds.decide.contexts import Contexts
from thresholds.decide.goal import Goal
from thresholds.decide.group_pick import GroupPick, goal_for, search_groups
from thresholds.decide.group_verdict import GroupVerdict
from thresholds.decide.json_files import POLICY_FILE, ZONE_FILE, JsonFormat, read_json
from thresholds.decide.point import OperatingPoint
from thresholds.decide.policy import Policy, load_policy, parse_policy
from thresholds.decide.policy_use import SAME_DATA, GivenThreshold, keywords_under, warn_if_reused
from thresholds.decide.search import Shortfall, point_or_closest, search
from thresholds.decide.verdict import Verdict
from thresholds.inputs.labels import Label
from thresholds.triaging.zone import ReviewZone, joined, parse_zone


@dataclass(frozen=True)
class Settings:
    """What to read, the keywords for `pick` or `check`, and a threshold if one is fixed."""

    inputs: Inputs
    keywords: Flags
    threshold: float | None = None
    policy: Policy | None = None
    limits_by_group: bool = False  # whether they may differ by group or class
    zone: ReviewZone | None = None  # if it is given, `policy` joins its two ends

    @classmethod
    def of(cls, flags: Flags, *, limits_by_group: bool = False, takes_zone: bool = False) -> Self:
        inputs, threshold = Inputs.take(flags), flags.pop("threshold", None)
        keywords, policy, zone = _given(flags), None, None
        if inputs.policy is not None:
            if threshold is not None:
                raise InputError("--threshold and --policy each fix the threshold. Give one.")
            rule = load_rule(inputs.policy) if takes_zone else load_policy(inputs.policy)
            policy, zone = (rule, None) if isinstance(rule, Policy) else (joined(rule), rule)
            inputs, threshold = inputs.under(policy), policy.threshold
            stored = keywords_under(policy)
            if "cost_fp" in flags:  # `check` has no objective
                stored |= {"cost_fp": policy.cost_fp, "cost_fn": policy.cost_fn}
            keywords = _given(stored) | keywords
        has_groups = inputs.request.by is not None or inputs.request.classes
        settings = cls(inputs, keywords, threshold, policy, limits_by_group and has_groups, zone)
        if settings.is_fixed and "maximize" in keywords:
            raise InputError("--maximize picks a threshold, but one is given. Leave out either.")
        settings.goal()  # so that bad flags are refused before a read
        return settings

    def goal(self) -> Goal:
        if self.limits_by_group:
            return Goal.parse_for_groups(**self.keywords)
        return Goal.parse(**self.keywords)

    @property
    def is_fixed(self) -> bool:
        return self.threshold is not None or self.policy is not None

    @property
    def judged(self) -> float | Policy | None:
        """What to judge: a number, a policy that knows its groups, or None to search."""
        by_group = self.policy is not None and self.policy.group_thresholds is not None
        return self.policy if by_group else self.threshold

    @property
    def named_thresholds(self) -> list[float]:
        """The thresholds that a coarse sweep must keep."""
        if self.zone is not None:
            return [end.threshold for end in self.zone.policies if end.threshold is not None]
        if self.policy is not None and self.policy.group_thresholds is not None:
            return list(self.policy.group_thresholds.values())
        return [] if self.threshold is None else [self.threshold]

    def search(
        self, subject: Subject, per_group: bool | None = None
    ) -> OperatingPoint | GroupPick | Shortfall:
        if isinstance(subject, Sweep):
            return search(subject.context, self.goal())
        return search_groups(subject.context, self.goal(), per_group=per_group)

    def check(self, subject: Subject, per_group: bool | None = None) -> Verdict | GroupVerdict:
        keywords: Flags = {"confidence_level": self.goal().confidence_level, **self.goal().limits}
        if isinstance(subject, Sweep):
            return subject.check(self.policy or self.threshold, **keywords)
        return subject.check(self.policy or self.threshold, per_group=per_group, **keywords)

    def reuse_warnings(self, subject: Subject) -> list[str]:
        """Warn if the policy was picked on this very data, and return the warnings given."""
        is_reused = warn_if_reused(self.policy, overall_or_classes(subject.context)[0])
        return [SAME_DATA] if is_reused else []


def load_rule(path: str) -> Policy | ReviewZone:
    parsers: dict[JsonFormat, Callable[[Json], Policy | ReviewZone]]
    parsers = {POLICY_FILE: parse_policy, ZONE_FILE: parse_zone}
    return read_json(path, parsers)


def _given(flags: Flags) -> Flags:
    return {name: value for name, value in flags.items() if value is not None}


@dataclass(frozen=True)
class Mark:
    """The threshold to draw, as `point`, with the lines that say what it is, as `account`.

    `feasible` is None unless a threshold was searched for, and `status` unless one was judged.
    """

    point: GivenThreshold = None
    account: Sequence[object] = ()
    feasible: bool | None = None
    status: str | None = None

    @property
    def exit_status(self) -> Exit:
        return Exit.FAIL if self.feasible is False else Exit.DONE

    def fields(self) -> dict[str, Json]:
        shown = None if self.feasible is False else self.point
        point = shown.to_dict() if isinstance(shown, OperatingPoint) else None
        return {"feasible": self.feasible, "status": self.status, "point": point}


def mark(subject: Subject, settings: Settings, *, always: bool) -> Mark:
    """Mark the given threshold with its verdict, or the pick if there is a goal or `always`."""
    if settings.is_fixed:
        return _mark_given(subject, settings)
    if settings.keywords or always:
        return _mark_pick(subject, settings)
    return Mark(account=overall_or_classes(subject.context)[0].data.notes())


def _mark_given(subject: Subject, settings: Settings) -> Mark:
    sweep, goal = whole(subject), settings.goal()
    point, cost = None, None
    if sweep is not None and settings.threshold is not None:
        point = sweep.at(settings.threshold)
        if goal.costs is not None:
            cost = f"The total cost is {count(goal.on(sweep.context).cost(point))}."
    verdict = settings.check(subject) if goal.requirements else None
    account = [each for each in (point if verdict is None else verdict, cost) if each is not None]
    status = None if verdict is None else verdict.status
    return Mark(point or settings.judged, account, status=status)


def _mark_pick(subject: Subject, settings: Settings) -> Mark:
    """Groups are shown at the overall pick, which is where a weak one stands out."""
    limits_differ = bool(settings.goal().by_group)  # then all the rows together have none
    found = settings.search(subject if limits_differ else whole(subject) or subject)
    if isinstance(found, Shortfall):
        nearest: GivenThreshold = found.closest
        if not isinstance(subject, Sweep) and settings.inputs.request.classes:
            nearest = _nearest_of_each(subject.context, settings.goal())
        return Mark(nearest, [wrap(f"INFEASIBLE: {found.message()}")], feasible=False)
    is_final = limits_differ or settings.inputs.request.classes or not settings.goal().requirements
    if isinstance(subject, Sweep) or is_final:
        return Mark(found, [found], feasible=True)
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # the note says so
        verdict = subject.check(found)
    note = "That pick is for all the rows together; `pick --by` seeks one that suits every group."
    return Mark(found, [found, note, wrap(f"By group: {verdict.reason}")], True, verdict.status)


def _nearest_of_each(classes: Contexts, goal: Goal) -> dict[Label, float]:
    """Give each class its own pick or its nearest miss, since one's threshold suits no other."""
    goal = goal_for(classes, goal).shared_among(len(classes))
    return {
        name: point_or_closest(search(context, goal.for_group(name))).short_threshold
        for name, context in classes.items()
    }
