"""Merge a command's flags with a policy file, where one is given."""

from dataclasses import dataclass, replace
from typing import Self, TypeVar

from thresholds.api.diagnostics import curves_of
from thresholds.api.sweep import Sweep
from thresholds.applying.columns import stored_name, stored_names
from thresholds.cli.inputs import Inputs, Subject
from thresholds.cli.options import Flags
from thresholds.core.errors import InputError
from thresholds.core.text import printable
from thresholds.decide.goal import Goal
from thresholds.decide.groups.pick import GroupPick
from thresholds.decide.groups.search import search_groups
from thresholds.decide.groups.verdict import GroupVerdict
from thresholds.decide.point import OperatingPoint
from thresholds.decide.policy import Policy, load_policy
from thresholds.decide.policy_use import SAME_DATA, warn_if_reused
from thresholds.decide.search import Shortfall, search
from thresholds.decide.verdict import Verdict
from thresholds.inputs.groups import one_or_all

Value = TypeVar("Value")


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
            settings = cls(inputs_under(policy, inputs), keywords, policy.threshold, policy)
        if settings.is_fixed and "maximize" in keywords:
            raise InputError("--maximize picks a threshold, but one is given. Leave out either.")
        has_groups = settings.inputs.by is not None or settings.inputs.classes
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


def _first(given: Value | None, stored: Value | None) -> Value | None:
    return stored if given is None else given


def inputs_under(policy: Policy, given: Inputs) -> Inputs:
    name, columns = printable(given.policy), policy.columns
    if given.lower_is_positive and not policy.lower_is_positive:
        raise InputError(f"{name} flags high scores. Leave out --lower-is-positive.")
    if given.rank_by_value and not policy.rank_by_value:
        raise InputError(f"{name} flags on the scores alone. Leave out --rank-by-value.")
    value = _first(given.value, stored_name(policy, "value"))
    if value is None and policy.rank_by_value:
        raise InputError(f"{name} flags on probability times value. Name its column with --value.")

    if policy.by_class is not None:
        labels, scores = (stored_names(policy.by_class[key]) for key in ("labels", "scores"))
        given = replace(
            given, classes=True, label=given.label or labels, score=given.score or scores
        )
    by = _first(given.by, one_or_all(stored_names(columns["by"])))
    weight = _first(given.weight, stored_name(policy, "weight"))
    if policy.group_thresholds is not None and by is None and not given.classes:
        raise InputError(f"{name} was picked by group. Name the column of groups with --by.")
    if weight is None and policy.weighted:
        raise InputError(
            f"{name} was picked on weighted data. Name the column of weights with --weight, or "
            "give --weight '' if these rows have none."
        )
    predicted_class = _first(given.predicted_class, stored_name(policy, "predicted_class"))
    weight_kind = _first(given.weight_kind, policy.weight_kind if weight else None)
    strata: tuple[float | str, ...] = ()
    # Strata are ranges of the policy's own score, and of no other.
    has_own_score = given.score in ((), (columns["score"],)) and not given.has_several_models
    if policy.strata is not None and weight_kind == policy.weight_kind and has_own_score:
        strata = tuple(policy.strata) or ("none",)
    nan_policy = policy.nan_policy if given.nan_policy == "raise" else given.nan_policy
    return replace(
        given,
        label=given.label or stored_names(columns["label"]),
        score=given.score or stored_names(columns["score"]),
        by=by,
        cluster=None if given.no_cluster else _first(given.cluster, stored_name(policy, "cluster")),
        no_cluster=given.no_cluster or (policy.no_cluster and given.cluster is None),
        strata=given.strata or strata,
        ignore_label=given.ignore_label or tuple(policy.ignore_label),
        predicted_class=predicted_class or None,
        value=value,
        rank_by_value=policy.rank_by_value,
        weight=weight or None,
        weight_kind=weight_kind,
        pos_label=_first(given.pos_label, policy.pos_label),
        lower_is_positive=policy.lower_is_positive,
        keep_unscored=nan_policy == "unflagged" or given.keep_unscored,
        drop_missing=nan_policy == "omit" or given.drop_missing,
        prevalence=_first(given.prevalence, policy.prevalence),
        volume=_first(given.volume, policy.volume),
    )
