"""Check a pick or a policy again: it brings its requirements, and the caller may override each."""

from collections.abc import Mapping
from typing import Any, TypeVar

from thresholds.core.curve import Curve, Projection
from thresholds.core.errors import InputError
from thresholds.core.text import option
from thresholds.decide.policy import Policy

Subject = TypeVar("Subject", bound=Any)


def as_policy(threshold: Any) -> Policy | None:
    """The policy of a policy or a pick; None for a bare threshold."""
    if isinstance(threshold, Policy):
        return threshold
    return threshold._policy() if hasattr(threshold, "_policy") else None


def keywords_under(policy: Policy | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of `check`: each one as given, or else as the policy has it."""
    stored = (
        {}
        if policy is None
        else {"confidence_level": policy.confidence_level, **policy.requirements}
    )
    merged = stored | {name: value for name, value in given.items() if value is not None}
    return {name: value for name, value in merged.items() if value is not None}


def projected_under(policy: Policy | None, subject: Subject, own: Projection | None) -> Subject:
    """A sweep or a collection, with the policy's conditions wherever it has none of its own."""
    if policy is None or (policy.prevalence is None and policy.volume is None):
        return subject
    own = own or Projection()
    return subject.project(own.prevalence or policy.prevalence, own.volume or policy.volume)


def require_same_direction(policy: Policy, curve: Curve) -> None:
    if policy.lower_is_positive != curve.lower_is_positive:
        raise InputError(
            f"The threshold flags {'low' if policy.lower_is_positive else 'high'} scores, but "
            f"this sweep does the opposite. Set {option('lower_is_positive')} as it was."
        )


def single_threshold(policy: Policy, curve: Curve) -> float:
    require_same_direction(policy, curve)
    if policy.group_thresholds is not None or policy.threshold is None:
        raise InputError(
            "This threshold was picked by group or class. Check it on the result of "
            "sweep_groups or sweep_classes."
        )
    return policy.threshold
