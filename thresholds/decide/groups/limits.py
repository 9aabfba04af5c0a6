"""Give each group or class the limits that were set under its name."""

from collections.abc import Sequence
from dataclasses import replace

from thresholds.core.errors import InputError
from thresholds.core.text import listing, on_command_line, option, suggestion
from thresholds.curves.curve_set import Contexts
from thresholds.decide.goal import Goal, Requirement
from thresholds.inputs.names import group_key, match_keys, name_list


def goal_for(curves: Contexts, goal: Goal, absent: Sequence[str] = ()) -> Goal:
    """The goal, checked, with limits under the groups' own names. The `absent` have no rows."""
    whole = curves
    if goal.by_group:
        goal = under_own_names(curves, goal, absent)
        own = {name: goal.for_group(name) for name in curves}
        if bare := [name for name, each in own.items() if not each.requirements]:
            raise InputError(f"No requirement is left for {name_list(bare)}. Give each one.")
        if goal.alpha is not None and (bare := [n for n, each in own.items() if not each.rates]):
            raise InputError(
                f"{option('confidence_level')} needs a rate to be confident about in every "
                f"{whole.split.kind}. Add one for {name_list(bare)}."
            )
        for each in own.values():
            each.on(whole.population)
    goal.shared.on(whole.population)
    return goal.for_origin(whole.population.origin)


def under_own_names(curves: Contexts, goal: Goal, absent: Sequence[str]) -> Goal:
    matched = (_matched(curves, each, absent) for each in goal.requirements)
    return replace(goal, requirements=tuple(filter(None, matched)))


def _matched(
    curves: Contexts, requirement: Requirement, absent: Sequence[str]
) -> Requirement | None:
    """Limits that turn out all alike are one limit, which an older policy format can hold."""
    if requirement.by_name is None:
        return requirement
    split, keyword = curves.split, option(requirement.keyword)
    given = split.keyed(requirement.by_name)
    keys = match_keys([*curves, *split.emptied, *absent], given)
    if unknown := sorted(given.keys() - keys.values()):
        near = suggestion(unknown[0], map(group_key, curves))
        raise InputError(
            f"{keyword} has a limit for {listing(unknown)}, but no {split.kind} has that name."
            f"{near} The {split.kinds} are {name_list(curves)}."
        )
    if lacking := [name for name in curves if name not in keys]:
        raise InputError(
            f"{keyword} has no limit for {name_list(lacking)}. Give one for each {split.kind}, "
            f"or {'NAME=none' if on_command_line() else None} for one that it does not apply to."
        )
    limits = {name: given[keys[name]] for name in curves}
    if len(alike := set(limits.values())) > 1:
        return replace(requirement, by_name=limits)
    return requirement.for_all(alike.pop())
