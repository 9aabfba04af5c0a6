"""Merge a command's flags with a policy file, where one is given."""

from dataclasses import dataclass, replace
from typing import Self

from thresholds.api.diagnostics import curves_of
from thresholds.api.sweep import Sweep
from thresholds.cli.inputs import Inputs, Subject
from thresholds.cli.options import Flags
from thresholds.core.errors import InputError
from thresholds.decide.goal import Goal
from thresholds.decide.groups.pick import GroupPick
from thresholds.decide.groups.search import search_groups
from thresholds.decide.groups.verdict import GroupVerdict
from thresholds.decide.point import OperatingPoint
from thresholds.decide.policy import Policy, load_policy
from thresholds.decide.policy_use import SAME_DATA, warn_if_reused
from thresholds.decide.search import Shortfall, search
from thresholds.decide.verdict import Verdict


@dataclass(frozen=True)
class Settings:
    """What to read, the keywords for `pick` or `check`, and a threshold if one is fixed."""

    inputs: Inputs
    keywords: Flags
    threshold: float | None = None
    policy: Policy | None = None
    limits_by_group: bool = False  # whether they may differ by group or class

    @classmethod
    def of(cls, flags: Flags, *, limits_by_group: bool = False) -> Self:
        inputs, threshold = Inputs.take(flags), flags.pop("threshold", None)
        keywords = {name: value for name, value in flags.items() if value is not None}
        settings = cls(inputs, keywords, threshold)
        if inputs.policy is not None:
            if threshold is not None:
                raise InputError("--threshold and --policy each fix the threshold. Give one.")
            policy = load_policy(inputs.policy)
            taken = [name for name in ("cost_fp", "cost_fn", "confidence_level") if name in flags]
            stored = {name: getattr(policy, name) for name in taken} | dict(policy.requirements)
            keywords = {k: v for k, v in stored.items() if v is not None} | keywords
            settings = cls(inputs.under(policy), keywords, policy.threshold, policy)
        if settings.is_fixed and "maximize" in keywords:
            raise InputError("--maximize picks a threshold, but one is given. Leave out either.")
        has_groups = settings.inputs.request.by is not None or settings.inputs.request.classes
        settings = replace(settings, limits_by_group=limits_by_group and has_groups)
        settings.goal()  # so that bad flags are refused before a read
        return settings

    def goal(self) -> Goal:
        return (Goal.parse_for_groups if self.limits_by_group else Goal.parse)(**self.keywords)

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
        """A warning if the policy was picked on this very data."""
        return [SAME_DATA] * warn_if_reused(self.policy, curves_of(subject.context)[0])


def inputs_under(policy: Policy, given: Inputs) -> Inputs:
    return given.under(policy)
