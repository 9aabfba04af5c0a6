"""Find one threshold for all groups or one for each, or the groups that prevent it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.metrics import NEGATIVES, UNFLAGGED
from thresholds.core.tally import Array
from thresholds.core.text import count, listing, on_command_line, option, suggestion
from thresholds.decide.best_cut import best_cut, reported_cut
from thresholds.decide.cases import Qualifying, qualifying
from thresholds.decide.certify import pvalue_to_pass
from thresholds.decide.context import Context
from thresholds.decide.contexts import Contexts, ReadOnly, Split
from thresholds.decide.goal import Goal, Requirement, all_of
from thresholds.decide.groups.pick import GroupPick
from thresholds.decide.groups.text import own_limits
from thresholds.decide.point import (
    OperatingPoint,
    picked_for,
    point_at,
    point_at_cut,
    reading,
    rule,
)
from thresholds.decide.search import (
    Shortfall,
    UndefinedObjective,
    explain,
    spread_out,
    why_withheld,
)
from thresholds.inputs.groups import name_list
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key, match_keys

_MOST_NAMED = 3
_NEAREST_CANDIDATES = 200


def goal_for(contexts: Contexts, goal: Goal, absent: Sequence[str] = ()) -> Goal:
    """Check a goal, and put its limits under the groups' own names. The `absent` have no rows."""
    if goal.by_group:
        goal = under_own_names(contexts, goal, absent)
        own = {name: goal.for_group(name) for name in contexts}
        if bare := [name for name, each in own.items() if not each.requirements]:
            raise InputError(f"No requirement is left for {name_list(bare)}. Give each one.")
        if goal.alpha is not None and (bare := [n for n, each in own.items() if not each.rates]):
            raise InputError(
                f"{option('confidence_level')} needs a rate to be confident about in every "
                f"{contexts.split.kind}. Add one for {name_list(bare)}."
            )
        for each in own.values():
            each.on(contexts.population)
    goal.shared.on(contexts.population)
    return goal.for_provenance(contexts.population.provenance)


def under_own_names(contexts: Contexts, goal: Goal, absent: Sequence[str]) -> Goal:
    matched = (_matched(contexts, each, absent) for each in goal.requirements)
    return replace(goal, requirements=tuple(filter(None, matched)))


def _matched(
    contexts: Contexts, requirement: Requirement, absent: Sequence[str]
) -> Requirement | None:
    """Match limits to groups. Limits all alike become one, which older policy formats can hold."""
    if requirement.by_name is None:
        return requirement
    split, keyword = contexts.split, option(requirement.keyword)
    given = split.keyed(requirement.by_name)
    keys = match_keys([*contexts, *split.emptied, *absent], given)
    if unknown := sorted(given.keys() - keys.values()):
        near = suggestion(unknown[0], map(group_key, contexts))
        raise InputError(
            f"{keyword} has a limit for {listing(unknown)}, but no {split.kind} has that name."
            f"{near} The {split.kinds} are {name_list(contexts)}."
        )
    if lacking := [name for name in contexts if name not in keys]:
        raise InputError(
            f"{keyword} has no limit for {name_list(lacking)}. Give one for each {split.kind}, "
            f"or {'NAME=none' if on_command_line() else None} for one that it does not apply to."
        )
    limits = {name: given[keys[name]] for name in contexts}
    if len(alike := set(limits.values())) > 1:
        return replace(requirement, by_name=limits)
    return requirement.for_all(alike.pop())


@dataclass(frozen=True, eq=False)
class Agreement:
    """How many groups accept each cut of the overall sweep, and which accept none."""

    votes: Array
    unanimous: Qualifying
    hopeless: list[Label]

    @classmethod
    def of(
        cls, contexts: Contexts, goal: Goal, accepted: Callable[[Context, Goal], Qualifying]
    ) -> Self:
        """Count the votes in linear time, by adding up the places where an answer changes."""
        overall = contexts.overall
        at_nothing, scores, changes, hopeless = 0, [], [], []
        for name, context in contexts.items():
            own = accepted(context, goal.for_group(name))
            change = np.diff(own.cuts.astype(np.int8), prepend=own.nothing)
            cuts = np.flatnonzero(change)
            at_nothing += own.nothing
            scores.append(context.thresholds[cuts])
            changes.append(change[cuts])
            if not own.nothing and not len(cuts):
                hopeless.append(name)
        steps = np.zeros(len(overall), np.int32)
        np.add.at(steps, overall.cuts_at(np.concatenate(scores)), np.concatenate(changes))
        votes = at_nothing + steps.cumsum(dtype=np.int32)
        return cls(votes, Qualifying(votes == len(contexts), at_nothing == len(contexts)), hopeless)


@dataclass(frozen=True)
class GroupShortfall(Shortfall):
    """The groups that are `blocking`, the first few with the `points` that show why."""

    split: Split
    n_groups: int
    blocking: list[Label]
    points: Mapping[Label, OperatingPoint]
    data_notes: list[str]
    per_group: bool = False  # whether a threshold for each was sought
    are_hopeless: bool = True  # whether they would miss even with a threshold of their own
    each_would_do: bool = False

    def reason(self, *, keywords: bool = True) -> str:
        kind, findings = self.split.kind, self._findings()
        if self.per_group:
            share = f"{len(self.blocking):,} of {self.split.counted(self.n_groups)}"
            return f"No threshold {self.goal.reached} in {share}: {findings}."
        lead = f"No single threshold {self.goal.reached} in every {kind}."
        if self.are_hopeless:
            return f"{lead} Even a threshold of its own would not do for {findings}."
        reason = f"{lead} The nearest, {rule(self.closest)}, falls short in {findings}."
        if self.each_would_do:
            reason += f" A threshold for each {kind} would do: use {option('per_group', True)}."
        return reason

    def notes(self) -> list[str]:
        return self.data_notes

    def _findings(self) -> str:
        """Name the groups, as in "'few' (precision 68.2%, 161 of 236 flagged) and 4 more"."""
        told = [f"{name_list([name])} ({self._finding(name)})" for name in self.points]
        rest = len(self.blocking) - len(told)
        return ", ".join(told) + (f" and {rest:,} more" if rest else "")

    def _finding(self, name: Label) -> str:
        found = self._observed(self.points[name], self.goal.for_group(name))
        return f"needs {own}; {found}" if (own := own_limits(self.goal, name)) else found

    def _observed(self, point: OperatingPoint, goal: Goal) -> str:
        lead = "at best " if self.are_hopeless else ""
        missed = [each for each in goal.requirements if not each.is_met(point)]
        requirement = (missed or goal.requirements)[0]
        if requirement.is_count:
            return f"{lead}{count(point.flagged)} flagged"
        if requirement.is_rate and requirement.share.of in (NEGATIVES, UNFLAGGED):
            if not point.n_negatives:
                return "no negatives"
        elif not point.n_positives:
            return "no positives"
        found = requirement.observed(point)
        if counts := reading(point, requirement.metric).counts:
            found += f", {counts}"
        if missed:
            met = [each for each in goal.requirements if each not in missed]
            return f"{lead}{found}, with {all_of(met)}" if met else f"{lead}{found}"
        if (reason := why_withheld(point, goal)) is not None:
            return f"{found}: {reason}"
        if point.context.dropped_rows_matter:
            return f"{found}: dropped rows could change it"
        return f"{found}: too few rows to prove it"


def search_groups(
    contexts: Contexts, goal: Goal, *, per_group: bool | None
) -> GroupPick | Shortfall:
    """Find the best thresholds that meet the goal in every group, or why there are none."""
    goal = goal_for(contexts, goal)
    apart = contexts.split.wants_own_thresholds(per_group)
    return _search_each(contexts, goal) if apart else _search_common(contexts, goal)


def _search_each(contexts: Contexts, goal: Goal) -> GroupPick | Shortfall:
    points, blocking = {}, []
    for name, context in contexts.items():
        own = goal.for_group(name)
        allowed = qualifying(context, own.shared_among(len(contexts)))
        cut = best_cut(context, own, allowed)
        if cut is not None:
            points[name] = point_at_cut(context, cut, own)
        elif allowed.cuts.any():
            closest = point_at_cut(context, int(allowed.cuts.argmax()))
            return UndefinedObjective(own, closest, f" in {name_list([name])}")
        else:
            blocking.append(name)
    if blocking:
        return replace(_hopeless(contexts, goal, blocking), per_group=True)
    return GroupPick(None, ReadOnly(points), contexts.summary, goal.without_function())


def _search_common(contexts: Contexts, goal: Goal) -> GroupPick | Shortfall:
    found = agreement(contexts, goal)
    cut = best_cut(contexts.overall, goal, found.unanimous)
    if cut is None and found.unanimous.cuts.any():
        first = int(found.unanimous.cuts.argmax())
        return UndefinedObjective(goal, point_at_cut(contexts.overall, first))
    if cut is None:
        return no_common_threshold(contexts, goal, found)
    point = common_point(contexts, cut, goal)
    points = {name: _at(context, point, goal.for_group(name)) for name, context in contexts.items()}
    return GroupPick(point, ReadOnly(points), contexts.summary, goal.without_function())


def agreement(contexts: Contexts, goal: Goal) -> Agreement:
    """Find where the groups meet the goal; at a confidence level, provably and all at once."""
    each = goal.shared_among(len(contexts))
    found = Agreement.of(contexts, each, qualifying)
    overall = contexts.overall
    if each.alpha is None or overall.sample_at(0).is_monotone:
        return found
    # Another group's score may lie past a group's last certified row, in a heavier stratum.
    cuts, votes = np.flatnonzero(found.unanimous.cuts), found.votes.copy()
    thresholds = overall.thresholds[cuts]
    for name, context in contexts.items():
        sample = context.sample_at(context.cuts_at(thresholds), threshold=thresholds)
        votes[cuts] -= pvalue_to_pass(sample, each.for_group(name).rates) > each.alpha
    unanimous = Qualifying(votes == len(contexts), found.unanimous.nothing)
    return replace(found, votes=votes, unanimous=unanimous)


def common_point(contexts: Contexts, cut: int, goal: Goal) -> OperatingPoint:
    """Make the overall point at a cut that was picked to meet the goal in every group."""
    return point_at_cut(contexts.overall, cut, goal, contexts)


def _at(context: Context, common: OperatingPoint, goal: Goal) -> OperatingPoint:
    """Count one group at the overall point, under the same thresholds."""
    short = common.short_threshold
    point = point_at(context, context.cut_at(short), short, short)
    return replace(picked_for(point, goal), threshold=common.threshold)


def no_common_threshold(contexts: Contexts, goal: Goal, found: Agreement) -> GroupShortfall:
    closest = point_at_cut(contexts.overall, _nearest_cut(contexts, goal, found.votes))
    if found.hopeless:
        return replace(_hopeless(contexts, goal, found.hopeless), closest=closest)
    blocking = objectors(contexts, goal, closest.threshold)
    points = {name: _at(contexts[name], closest, Goal()) for name in blocking[:_MOST_NAMED]}
    return GroupShortfall(
        goal,
        closest,
        contexts.split,
        len(contexts),
        blocking,
        points,
        contexts.summary.notes(),
        are_hopeless=False,
        each_would_do=isinstance(_search_each(contexts, goal), GroupPick),
    )


def _hopeless(contexts: Contexts, goal: Goal, names: list[Label]) -> GroupShortfall:
    each = goal.shared_among(len(contexts))
    points = {
        name: explain(contexts[name], each.for_group(name)).closest for name in names[:_MOST_NAMED]
    }
    notes = contexts.summary.notes()
    return GroupShortfall(
        goal, points[names[0]], contexts.split, len(contexts), names, points, notes
    )


def objectors(contexts: Contexts, goal: Goal, threshold: float) -> list[Label]:
    """List the groups that do not accept a threshold."""
    each, parts = goal.shared_among(len(contexts)), contexts.items()
    return [
        name
        for name, part in parts
        if not qualifying(part, each.for_group(name)).has(part.cuts_at(threshold))
    ]


def _nearest_cut(contexts: Contexts, goal: Goal, votes: Array) -> int:
    """Find the overall cut that suits the most groups, and then falls least short in the rest."""
    cuts = spread_out(np.flatnonzero(votes == votes.max()), _NEAREST_CANDIDATES)
    short, doubt = np.zeros(len(cuts)), np.zeros(len(cuts))
    for name, context in contexts.items():
        own, asked = context.cuts_at(contexts.overall.thresholds[cuts]), goal.for_group(name)
        short -= np.minimum(np.nan_to_num(asked.margin(context.counts_at(own)), nan=-1), 0)
        if goal.alpha is not None:
            doubt += pvalue_to_pass(context.sample_at(own), asked.rates)
    least = short == short.min()
    nearest = np.zeros(len(votes), bool)
    nearest[cuts[least & (doubt == doubt[least].min())]] = True
    return reported_cut(contexts.overall, goal, nearest)
