"""Check a pick or a policy again: it brings its requirements, and the caller may override each."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

from thresholds.core.errors import InputError, warn
from thresholds.core.text import listing, option
from thresholds.decide.context import COARSE_MARK, Context, Projection
from thresholds.decide.contexts import Contexts, Split
from thresholds.decide.goal import Goal, parse_limits
from thresholds.decide.group_pick import GroupPick, group_policy_of
from thresholds.decide.point import OperatingPoint, policy_of
from thresholds.decide.policy import Policy, thresholds_for
from thresholds.inputs.groups import name_list
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import match_keys

SAME_DATA = (
    "This is the same data that the threshold was picked on, so its rates flatter it, and a "
    "confidence level passes only a threshold that a pick could certify. Check on fresh data."
)

Subject = TypeVar("Subject", bound=Context | Contexts)
GivenThreshold = float | Mapping[Label, float] | OperatingPoint | GroupPick | Policy | None


def as_policy(threshold: object) -> Policy | None:
    """Return the policy of a policy or a pick, and None for a bare threshold."""
    if isinstance(threshold, OperatingPoint):
        return policy_of(threshold)
    if isinstance(threshold, GroupPick):
        return group_policy_of(threshold)
    return threshold if isinstance(threshold, Policy) else None


def keywords_under(
    policy: Policy | None, confidence_level: object = None, **limits: object
) -> dict[str, object]:
    """Take from a policy each requirement, and the confidence level, that is not given."""
    limits = Goal(parse_limits(limits)).limits  # under their own names, and not aliases
    if policy is not None:
        limits = {**policy.requirements, **limits}
        confidence_level = policy.confidence_level if confidence_level is None else confidence_level
    return {"confidence_level": confidence_level, **limits}


def projected_under(policy: Policy | None, subject: Subject, own: Projection | None) -> Subject:
    """Project to the policy's prevalence and volume, where the subject has none of its own."""
    if policy is None or (policy.prevalence is None and policy.volume is None):
        return subject
    own = own or Projection()
    prevalence, volume = own.prevalence or policy.prevalence, own.volume or policy.volume
    return subject.project(prevalence, volume)  # type: ignore[return-value]


def is_reused(policy: Policy | None, context: Context) -> bool:
    """Whether a threshold is being judged on the very rows that it was picked on."""
    return policy is not None and policy.objective is not None and was_picked_on(policy, context)


def warn_if_reused(policy: Policy | None, context: Context) -> bool:
    if reused := is_reused(policy, context):
        warn(SAME_DATA)
    return reused


def was_picked_on(policy: Policy, context: Context) -> bool:
    if context.data.fingerprint == policy.fingerprint:
        return True
    is_coarse = context.is_coarse or policy.fingerprint.startswith(COARSE_MARK)
    if not is_coarse or None in policy.counts.values():
        return False
    # A coarse sweep of the same rows has other thresholds, but the same counts.
    tally, seen = context.tally, policy.counts
    pairs = [(tally.tp[-1], seen["tp"] + seen["fn"]), (tally.fp[-1], seen["fp"] + seen["tn"])]
    if policy.threshold is not None:
        sample = context.sample_at(context.cut_at(policy.threshold))
        pairs += [(sample.tp.total, seen["tp"]), (sample.fp.total, seen["fp"])]
    return all(math.isclose(*pair) for pair in pairs)


def _require_same_reading(policy: Policy, context: Context) -> None:
    provenance = context.provenance
    if "cluster" in policy.columns and provenance.cluster is None and not provenance.no_cluster:
        raise InputError(
            f"The pick was made on clustered rows. Add {option('cluster')} if these are too, or "
            f"{option('cluster', False)} if they are independent."
        )
    if policy.lower_is_positive != context.lower_is_positive:
        raise InputError(
            f"The threshold flags {'low' if policy.lower_is_positive else 'high'} scores, but "
            f"this sweep does the opposite. Set {option('lower_is_positive')} as it was."
        )
    both_predict = "predicted_class" in policy.columns and provenance.predicted_class is not None
    if both_predict and policy.selective != provenance.selective:
        scale = "confidence in any class" if policy.selective else "the probability of one class"
        verb = "Add" if policy.selective else "Leave out"
        raise InputError(f"The threshold is on {scale}. {verb} {option('selective', True)}.")
    require_same_ranking(policy.rank_by_value, context)


def require_same_ranking(rank_by_value: bool, context: Context) -> None:
    """Refuse a threshold whose scale is not that of the sweep."""
    if rank_by_value and not context.provenance.rank_by_value:
        lacking = f"{option('value')} and " if context.provenance.value is None else ""
        raise InputError(
            "The threshold is on probability times value, but this sweep is on the scores alone. "
            f"Add {lacking}{option('rank_by_value', True)}."
        )
    if context.provenance.rank_by_value and not rank_by_value:
        raise InputError(
            "The threshold is on the scores alone, but this sweep is on probability times value. "
            f"Leave out {option('rank_by_value')}."
        )


def _require_same_order(policy: Policy, split: Split) -> None:
    """Columns with the same values would swap their groups' thresholds unnoticed."""
    stored, own = policy.columns["by"], split.by
    if not (isinstance(stored, list) and isinstance(own, tuple)):
        return
    if any(name in stored and stored.index(name) != place for place, name in enumerate(own)):
        raise InputError(f"The policy crosses {listing(stored)}. Give them in that order.")


def single_threshold(policy: Policy, context: Context) -> float:
    _require_same_reading(policy, context)
    if policy.group_thresholds is not None or policy.threshold is None:
        raise InputError(
            "This threshold was picked by group or class. Check it on the result of "
            "sweep_groups or sweep_classes."
        )
    return policy.threshold


@dataclass(frozen=True)
class GroupThresholds:
    """The one threshold, if there is one, and each group's, from whatever the user gave."""

    common: object
    own: Mapping[Label, object]
    absent: tuple[str, ...] = ()  # groups that were given a threshold, and have no rows

    @classmethod
    def of(cls, contexts: Contexts, given: object) -> Self:
        policy = as_policy(given)
        if policy is not None:
            _require_same_reading(policy, contexts.population)
            given = policy.threshold if policy.group_thresholds is None else policy.group_thresholds
        if not isinstance(given, Mapping):
            return cls(given, dict.fromkeys(contexts, given))
        known = contexts.split.keyed(given)
        keys = match_keys([*contexts, *contexts.split.emptied], known)
        present = set(keys.values())
        absent = tuple(key for key in known if key not in present)
        if policy is not None:
            _require_same_order(policy, contexts.split)
            return cls(policy.threshold, thresholds_for(policy, list(contexts)), absent)
        if lacking := [name for name in contexts if name not in keys or known[keys[name]] is None]:
            raise InputError(
                f"No threshold is given for {name_list(lacking)}, only for {listing(list(known))}. "
                f"Give one for each {contexts.split.kind}."
            )
        return cls(None, {name: known[keys[name]] for name in contexts}, absent)
