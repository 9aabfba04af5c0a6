"""Merge a command's flags with a policy file, where one is given."""

from dataclasses import dataclass, replace
from typing import Any, Self

from thresholds.cli.inputs import Inputs
from thresholds.cli.printing import warn
from thresholds.cli.reading import whole
from thresholds.core.errors import InputError
from thresholds.core.text import printable
from thresholds.decide.goal import Goal
from thresholds.decide.policy import Policy
from thresholds.decide.policy_loading import load_policy
from thresholds.decide.policy_use import keywords_under

_SAME_DATA = (
    "This is the same data that the threshold was picked on, so the result flatters it. "
    "Check on fresh data."
)


@dataclass(frozen=True)
class Settings:
    """What to read, the keywords for `pick` or `check`, and a threshold if one is fixed."""

    inputs: Inputs
    keywords: dict[str, Any]
    threshold: float | None = None
    policy: Policy | None = None

    @classmethod
    def of(cls, flags: dict[str, Any]) -> Self:
        inputs, threshold = Inputs.take(flags), flags.pop("threshold", None)
        keywords = {name: value for name, value in flags.items() if value is not None}
        settings = cls(inputs, keywords, threshold)
        if inputs.policy is not None:
            if threshold is not None:
                raise InputError("--threshold and --policy each fix the threshold. Give one.")
            policy = load_policy(inputs.policy)
            costs = {
                name: getattr(policy, name) for name in ("cost_fp", "cost_fn") if name in flags
            }
            keywords = keywords_under(policy, costs | keywords)
            settings = cls(_inputs_from(policy, inputs), keywords, policy.threshold, policy)
        if settings.is_fixed and "maximize" in keywords:
            raise InputError("--maximize picks a threshold, but one is given. Leave out either.")
        settings.goal()  # bad flags are refused before a long read
        return settings

    def goal(self) -> Goal:
        return Goal.parse(**self.keywords)

    @property
    def is_fixed(self) -> bool:
        return self.threshold is not None or self.policy is not None

    @property
    def cut(self) -> Any:
        """What to judge: a number, a policy that knows its groups, or None to search."""
        by_group = self.policy is not None and self.policy.group_thresholds is not None
        return self.policy if by_group else self.threshold

    @property
    def named_thresholds(self) -> list[float]:
        """The thresholds that a coarse sweep must keep."""
        if self.policy is not None and self.policy.group_thresholds is not None:
            return list(self.policy.group_thresholds.values())
        return [] if self.threshold is None else [self.threshold]

    def reuse_warnings(self, subject: Any) -> list[str]:
        """A warning, already printed, if the policy was picked on this very data."""
        policy, curve = self.policy, whole(subject)
        if policy is None or not (
            policy.fingerprint == subject._fingerprint
            or (curve is not None and policy._was_picked_on(curve))
        ):
            return []
        warn(_SAME_DATA)
        return [_SAME_DATA]


def _inputs_from(policy: Policy, given: Inputs) -> Inputs:
    name, columns = printable(given.policy), policy.columns
    if given.lower_is_positive and not policy.lower_is_positive:
        raise InputError(f"{name} flags high scores. Leave out --lower-is-positive.")

    def first(*values: Any) -> Any:
        return next((value for value in values if value is not None), None)

    if policy.by_class is not None:
        labels, scores = (tuple(policy.by_class[key]) for key in ("labels", "scores"))
        given = replace(
            given, classes=True, label=given.label or labels, score=given.score or scores
        )
    by, weight = first(given.by, columns["by"]), first(given.weight, columns["weight"])
    if policy.group_thresholds is not None and by is None and not given.classes:
        raise InputError(f"{name} was picked by group. Name the column of groups with --by.")
    if weight is None and policy.weighted:
        warn(f"{name} was picked on weighted data. If this file has weights, add --weight.")
    return replace(
        given,
        label=given.label or tuple(filter(None, [columns["label"]])),
        score=given.score or tuple(filter(None, [columns["score"]])),
        by=by,
        weight=weight,
        weight_kind=first(given.weight_kind, weight and policy.weight_kind),
        pos_label=first(given.pos_label, policy.pos_label),
        lower_is_positive=policy.lower_is_positive,
        drop_missing=given.drop_missing or policy.nan_policy == "omit",
        prevalence=first(given.prevalence, policy.prevalence),
        volume=first(given.volume, policy.volume),
    )
