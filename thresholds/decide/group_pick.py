"""Pick one threshold for all groups or classes, or one for each, or name those that prevent it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.markdown import Document
from thresholds.core.metrics import NEGATIVES, UNFLAGGED, Confusion
from thresholds.core.output import Json, PathLike, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import (
    count,
    listing,
    on_command_line,
    option,
    plural,
    suggestion,
)
from thresholds.decide.best_cut import best_cut, reported_cut
from thresholds.decide.cases import Qualifying, qualifying
from thresholds.decide.certify import pvalue_to_pass
from thresholds.decide.context import Context, Projection
from thresholds.decide.contexts import Contexts, ReadOnly, SetSummary, Split
from thresholds.decide.goal import Goal, Requirement, all_of
from thresholds.decide.point import (
    HANDFUL,
    OperatingPoint,
    action,
    given_up,
    goal_of,
    pick_row,
    picked_for,
    point_at,
    point_at_cut,
    policy_of,
    reading,
    rule,
    stored_threshold,
    too_few_to_certify,
)
from thresholds.decide.policy import Policy
from thresholds.decide.search import (
    Shortfall,
    UndefinedObjective,
    explain,
    spread_out,
    why_withheld,
)
from thresholds.decide.wording import Cell, metric_table, notes
from thresholds.inputs.groups import name_list, shown_name
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key, match_keys

MOST_LINES = 30
ALL_ROWS = "(overall)"
_MOST_NAMED = 3
_NEAREST_CANDIDATES = 200


def own_limits(goal: Goal, name: Label) -> str:
    """Write what is asked of one group and not of all alike, such as "precision >= 80%"."""
    return all_of(filter(None, (each.for_group(name) for each in goal.by_group)))


def rest_note(split: Split, total: int) -> list[str]:
    if total <= MOST_LINES:
        return []
    where = "--json" if on_command_line() else "to_dict()"
    return [f"These are the worst {MOST_LINES} of {split.counted(total)}; {where} has them all."]


def group_notes(
    summary: SetSummary,
    points: Mapping[Label, OperatingPoint],
    *,
    shows_bounds: bool,
    above: str = "",
) -> list[str]:
    """List the notes, first naming the groups whose rates are undefined or rest on few rows."""
    none, few, every = [], [], []
    for name, point in points.items():
        flagged = point.context.rows_flagged
        if flagged == 0:
            none.append(name)
        elif flagged < HANDFUL:
            few.append(name)
        if flagged == point.context.data.n_rows:
            every.append(name)
    split = summary.split
    thin = [
        *one_class_notes(split, points),
        *_naming("Nothing is flagged in", split, none),
        *_naming(f"Fewer than {plural(HANDFUL, 'flagged row')} in", split, few),
        *_naming("Every row is flagged in", split, every),
    ]
    return notes(
        summary.data,
        shows_bounds=shows_bounds,
        on_points=thin,
        on_rows=summary.notes(),
        above=above,
    )


def one_class_notes(split: Split, counts: Mapping[Label, Confusion]) -> list[str]:
    no_positives = [name for name, each in counts.items() if not each.n_positives]
    no_negatives = [name for name, each in counts.items() if not each.n_negatives]
    return [
        *_naming("No positives in", split, no_positives),
        *_naming("No negatives in", split, no_negatives),
    ]


def _naming(lead: str, split: Split, names: Sequence[Label]) -> list[str]:
    return [f"{lead} {split.counted(len(names))}: {name_list(names)}."] if names else []


@dataclass(frozen=True, repr=False)
class GroupPick(Document):
    """One threshold for every group or class, or one for each.

    Attributes
    ----------
    point : OperatingPoint or None
        The overall point of a single threshold; None when each has its own.
    points : mapping
        The `OperatingPoint` of each group or class.

    Examples
    --------
    >>> spam = th.load_example()
    >>> g = th.sweep_groups(spam["label"], spam["boosting"], spam["capitals"])
    >>> picked = g.pick(min_precision=0.9)
    >>> picked.points["few"].precision
    0.90...
    """

    point: OperatingPoint | None
    points: Mapping[Label, OperatingPoint]
    context: SetSummary
    _goal: Goal

    @property
    def thresholds(self) -> dict[Label, float]:
        """The threshold of each group or class."""
        return {name: point.threshold for name, point in self.points.items()}

    def predict(
        self, scores: Any, groups: Any = None, *, data: Any = None, value: Any = None
    ) -> Array:
        """Decide on new scores.

        Parameters
        ----------
        scores, groups, data, value : array_like
            As in `Policy.predict`, which raises the same errors.

        Returns
        -------
        ndarray of bool
            True for each score that is flagged; for classes, with a column for each.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.pick(per_group=True).predict([0.7, 0.7], ["a", "b"])
        array([False,  True])
        """
        return group_policy_of(self).predict(scores, groups, data=data, value=value)

    def to_dict(self) -> dict[str, Json]:
        """The points as plain values.

        Returns
        -------
        dict
            The overall `point`, if there is one, and under `groups` or `classes` each one's
            `point` and `requirements`.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.pick(per_group=True).to_dict()["groups"]["b"]["point"]["threshold"]
        0.5
        """
        return {
            "point": None if self.point is None else self.point.to_dict(),
            self.context.split.kinds: {
                group_key(name): {"point": point.to_dict(), "requirements": goal_of(point).limits}
                for name, point in self.points.items()
            },
        }

    def save(self, path: PathLike) -> None:
        """Write the thresholds, and what they were picked for, as a policy file.

        Parameters
        ----------
        path : str or path-like
            The file, which is written whole or not at all.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.pick(per_group=True).save("policy.json")
        >>> th.load_policy("policy.json").group_thresholds
        {'a': 0.9, 'b': 0.5}
        """
        group_policy_of(self).save(path)

    def _parts(self) -> list[str]:
        split, data, point = self.context.split, self.context.data, _any_point(self)
        goal = self._goal
        if self.point is not None:
            lead = f"{action(point)} when {rule(point)}, in every {split.kind}"
        else:
            score = data.provenance.score_name if split.kind == "group" else "a score"
            lead = f"{action(point)} when {score} {'<=' if point.lower_is_positive else '>='} "
            lead += f"the threshold of its {split.kind}"
        chosen = goal.how_chosen(self._too_few_to_certify())
        if goal.confidence_level is not None:
            chosen += f" That covers all {split.counted(len(self.points))} together."
        lines = [lead, self._table(), *rest_note(split, len(self.points)), chosen]
        lines += goal.value_caveats()
        lines += group_notes(self.context, self.points, shows_bounds=goal.alpha is not None)
        costliest = self.point or max(self.points.values(), key=lambda p: p.max_recall_given_up)
        return [*lines, *given_up(costliest)]

    def _too_few_to_certify(self) -> str | None:
        for name, point in self.points.items():
            data, goal = point.context.data, self._goal.for_group(name)
            if (why := too_few_to_certify(data, goal, len(self.points))) is not None:
                return f"in {name_list([name])}, {why}"
        return None

    def _table(self) -> str:
        goal, points = self._goal, self.points
        shown = [(shown_name(n), points[n], own_limits(goal, n)) for n in self._shown()]
        if self.point is not None:
            shown.append((ALL_ROWS, self.point, ""))
        rows = []
        for name, point, limits in shown:
            threshold = repr(point.short_threshold) if self.point is None else ""
            before = [
                Cell(self.context.split.heading, name),
                Cell("threshold", threshold, is_number=True),
            ]
            rows.append(
                pick_row(point, goal, before, [Cell("required", limits)], among=points.values())
            )
        return metric_table(rows)

    def _shown(self) -> list[Label]:
        """List every name in order, or of many the ones that do worst."""
        if len(self.points) <= MOST_LINES:
            return list(self.points)

        def standing(name: Label) -> float:
            goal = self._goal.for_group(name)
            if goal.objective == "custom":
                goal = replace(goal, maximize="f1")
            measure = goal.margin if self.point is not None and goal.requirements else goal.merit
            return float(np.nan_to_num(measure(self.points[name]), nan=np.inf))

        return sorted(self.points, key=standing)[:MOST_LINES]


def _any_point(pick: GroupPick) -> OperatingPoint:
    return pick.point or next(iter(pick.points.values()))


def objective_of(pick: GroupPick) -> str:
    """Name the objective. It is "mixed" if the groups' own requirements lead to different ones."""
    points = pick.points.values() if pick.point is None else [pick.point]
    first, *others = {goal_of(point).objective for point in points}
    return "mixed" if others else first


def group_policy_of(pick: GroupPick) -> Policy:
    whole, one, goal = pick.context, policy_of(_any_point(pick)), pick._goal  # noqa: SLF001
    contexts = [point.context for point in pick.points.values()]
    columns = {**one.columns, "by": jsonable(whole.split.by)}
    if whole.split.kind == "class":
        provenances = [context.data.provenance for context in contexts]
        named = [provenance.score for provenance in provenances if provenance.score is not None]
        # Only multilabel data has one positive value. Otherwise each class is its own.
        shared = len({provenance.pos_label for provenance in provenances}) == 1
        by_class = {
            "classes": list(map(group_key, pick.points)),
            "labels": [],
            "scores": named if len(named) == len(provenances) else [],
        }
        one = replace(one, pos_label=one.pos_label if shared else None, by_class=by_class)
        columns["score"] = None
    projection = whole.data.projection or Projection()
    return replace(
        one,
        threshold=None if pick.point is None else stored_threshold(pick.point),
        group_thresholds={
            group_key(name): stored_threshold(pick.point or own)
            for name, own in pick.points.items()
        },
        columns=columns,
        requirements={
            keyword: whole.split.keyed(limit) if isinstance(limit, Mapping) else limit
            for keyword, limit in goal.limits.items()
        },
        confidence_level=goal.confidence_level,
        objective=objective_of(pick),
        prevalence=projection.prevalence,
        volume=projection.volume,
        counts={cell: sum(getattr(c.sample, cell).total for c in contexts) for cell in one.counts},
        fingerprint=whole.data.fingerprint,
    )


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
        if requirement.is_rows_flagged:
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
    point = point_at_cut(contexts.overall, cut, goal, contexts)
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
