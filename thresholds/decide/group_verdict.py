"""Check requirements in every group or class: at given thresholds, or at any."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from thresholds.core.output import Json
from thresholds.core.text import count, wrap
from thresholds.decide import verdict
from thresholds.decide.best_cut import reported_cut
from thresholds.decide.cases import not_ruled_out
from thresholds.decide.contexts import Contexts, ReadOnly, SetSummary
from thresholds.decide.evidence import (
    Status,
    labels_advice,
    overall_status,
    requirement_of,
    turns_on_dropped_rows,
)
from thresholds.decide.goal import Goal
from thresholds.decide.group_pick import (
    ALL_ROWS,
    MOST_LINES,
    Agreement,
    agreement,
    goal_for,
    group_notes,
    no_common_threshold,
    objectors,
    own_limits,
    rest_note,
)
from thresholds.decide.point import (
    OperatingPoint,
    given_up,
    needs_no_model,
    point_at_cut,
    point_at_threshold,
    readings,
    rule,
    shown_at,
)
from thresholds.decide.policy_use import GroupThresholds, as_policy, warn_if_reused
from thresholds.decide.search import BECAUSE_DROPPED
from thresholds.decide.verdict import Outcome, Verdict
from thresholds.decide.wording import Cell, Row, metric_table
from thresholds.inputs.groups import name_list, shown_name
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key

_MOST_WITH_PLANS = 200
_SEVERITY = {"fail": 0, "inconclusive": 1, "pass": 2}

Verdicts = dict[Label, Verdict]


@dataclass(frozen=True, repr=False)
class GroupVerdict(Outcome):
    """The outcome of a check in every group or class. It is true only if all of them pass.

    Attributes
    ----------
    status : {"pass", "fail", "inconclusive"}
        The outcome for all of them together.
    reason : str
        Why, naming those that decided it.
    point : OperatingPoint or None
        The overall point of a single threshold; None when each has its own.
    verdicts : mapping
        The `Verdict` of each group or class, worst first.

    Examples
    --------
    >>> spam = th.load_example()
    >>> g = th.sweep_groups(spam["label"], spam["boosting"], spam["capitals"])
    >>> verdict = g.check(0.174, min_precision=0.9)
    >>> verdict.status, verdict.point.precision, verdict.verdicts["few"].point.precision
    ('fail', 0.9, 0.68...)
    """

    point: OperatingPoint | None
    verdicts: Mapping[Label, Verdict]
    context: SetSummary
    _absent: tuple[Label, ...] = ()  # groups that have a threshold, and no rows

    @property
    def n_dropped(self) -> int:
        """The number of rows dropped for a missing value."""
        return self.context.data.provenance.n_dropped

    def to_dict(self) -> dict[str, Json]:
        """The verdict as plain values.

        Returns
        -------
        dict
            The outcome, with each one's verdict under `groups` or `classes`. The labels needed
            are None where there are more than 200 of them.

        Examples
        --------
        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.check(0.5, min_precision=0.9).to_dict()["groups"]["a"]["status"]
        'fail'
        """
        with_plans = len(self.verdicts) <= _MOST_WITH_PLANS
        points = filter(None, [self.point, *(each.point for each in self.verdicts.values())])
        return verdict.outcome_fields(self, list(points)) | {
            "n_dropped": self.n_dropped,
            "dropped": self.context.data.provenance.dropped.to_dict(),
            "point": None if self.point is None else self.point.to_dict(),
            self.context.split.kinds: {
                group_key(name): verdict.verdict_fields(each, with_plans=with_plans)
                for name, each in self.verdicts.items()
            },
        }

    def _brief(self) -> str:
        name, worst = next(iter(self.verdicts.items()))
        telling = next((e for e in worst.evidence if e.status == worst.status), worst.evidence[0])
        return f"{self._headline} In {shown_name(name)}: {telling}."

    def _parts(self) -> list[str]:
        split, (name, worst) = self.context.split, next(iter(self.verdicts.items()))
        lines = [wrap(self._headline)]
        if self.point is not None and rule(self.point) not in self.reason:
            lines.append(f"At the nearest threshold for all, {rule(self.point)}:")
        lines.append(self._table())
        if rest := rest_note(split, len(self.verdicts)):
            tally = Counter(each.status for each in self.verdicts.values())
            lines += [*rest, f"In all: {', '.join(f'{n:,} {s}' for s, n in tally.items())}."]
        if self.confidence_level is not None and len(self.verdicts) > 1 and not self.passed:
            lines.append(
                f"A failure is corrected for {split.counted(len(self.verdicts))}, "
                "which widens the bound on that side."
            )
        if self.point is not None and not self._goal.shared.count_limits.is_met(self.point):
            verb = "have" if self.context.data.projection is None else "are projected to have"
            limits = self._goal.shared.count_limits
            lines.append(
                f"A limit on the rows flagged holds for each group alone. Together they {verb} "
                f"{count(self.point.flagged)} flagged, which misses {limits}."
            )
        if self.status == "inconclusive":
            advice = labels_advice(worst.point, worst.evidence)
            lines += [f"In {shown_name(name)}: {line}" for line in advice]
        if self._absent:
            lines.append(f"Not checked, for want of rows: {name_list(self._absent)}.")
        lines += self._goal.value_caveats()
        points = {name: own.point for name, own in self.verdicts.items()}
        lines += group_notes(self.context, points, shows_bounds=True, above=self.reason)
        return [*lines, *given_up(self.point or worst.point)]

    def _table(self) -> str:
        goal, points = self._goal, [own.point for own in self.verdicts.values()]
        metrics = shown_at(points, goal, with_objective=False)

        def lead(name: str, status: str, point: OperatingPoint) -> list[Cell]:
            threshold = repr(point.short_threshold) if self.point is None else ""
            return [
                Cell(self.context.split.heading, name),
                Cell("result", status),
                Cell("threshold", threshold, is_number=True),
            ]

        rows = []
        for name, own in islice(self.verdicts.items(), MOST_LINES):
            intervals = {requirement_of(each).metric: each.interval for each in own.evidence}
            found = readings(own.point, metrics, goal.for_group(name), intervals)
            required = Cell("required", own_limits(goal, name))
            rows.append(Row(lead(shown_name(name), own.status, own.point), found, [required]))
        if self.point is not None:
            found = readings(self.point, metrics, goal.shared)
            rows.append(Row(lead(ALL_ROWS, "", self.point), found, [Cell("required", "")]))
        kind = "interval" if goal.alpha is None else "bounds"
        return metric_table(rows, interval_heading=f"{goal.level} {kind}")


def check_groups(
    contexts: Contexts, threshold: object, goal: Goal, *, per_group: bool | None
) -> GroupVerdict:
    verdict.require_requirements(goal, threshold)
    given = GroupThresholds.of(contexts, threshold)
    goal = goal_for(contexts, goal, given.absent)
    if threshold is None and not contexts.split.wants_own_thresholds(per_group):
        return _check_any_common(contexts, goal)
    on_own_rows = warn_if_reused(as_policy(threshold), contexts.population)
    if given.common is None:
        found = _summed_up(contexts, goal, None, _judge(contexts, given.own, goal, on_own_rows))
    else:
        groups = list(contexts.values())
        point = point_at_threshold(contexts.overall, given.common, groups)
        found = _summed_up(contexts, goal, point, _judge_at(contexts, point, goal, on_own_rows))
    return replace(found, _absent=given.absent)


def _judge(
    contexts: Contexts, thresholds: Mapping[Label, object], goal: Goal, on_own_rows: bool
) -> Verdicts:
    return {
        name: verdict.check(
            context,
            thresholds[name],
            goal.for_group(name),
            groups=len(contexts),
            on_own_rows=on_own_rows,
        )
        for name, context in contexts.items()
    }


def _judge_at(
    contexts: Contexts, common: OperatingPoint, goal: Goal, on_own_rows: bool = False
) -> Verdicts:
    """Judge every group at one point, whose short threshold they should all print."""
    verdicts = _judge(contexts, dict.fromkeys(contexts, common.short_threshold), goal, on_own_rows)
    if common.threshold == common.short_threshold:
        return verdicts
    return {
        name: replace(each, point=replace(each.point, threshold=common.threshold))
        for name, each in verdicts.items()
    }


def _check_any_common(contexts: Contexts, goal: Goal) -> GroupVerdict:
    found = agreement(contexts, goal)
    if not found.unanimous.cuts.any():
        return _no_common_threshold(contexts, goal, found)
    cut = reported_cut(contexts.overall, goal, found.unanimous.cuts)
    point = point_at_cut(contexts.overall, cut, goal, contexts)
    verdicts = _judge_at(contexts, point, goal)
    lucky = {}
    for name, context in contexts.items():
        own_cut = int(context.cuts_at(point.threshold))
        if (side := verdict.lucky_side(context, goal.for_group(name), own_cut)) is not None:
            lucky[name] = side
    if not lucky:
        return _summed_up(contexts, goal, point, verdicts)
    side = next(iter(lucky.values()))
    doubt = f"{rule(point)} meets {goal}, but on so few {side.noun}"
    _overrule(verdicts, list(lucky), "inconclusive", f"{doubt} that it may be luck.")
    remedy = verdict.say_enough(side, goal)
    reason = f"{doubt} in {name_list(lucky)} that it may be luck. {remedy}"
    return _result(contexts, goal, point, verdicts, "inconclusive", reason)


def _no_common_threshold(contexts: Contexts, goal: Goal, found: Agreement) -> GroupVerdict:
    """Judge each group at the nearest threshold, but never against what the search found."""
    shortfall = no_common_threshold(contexts, goal, found)
    point, reason = shortfall.closest, shortfall.reason()
    verdicts = _judge_at(contexts, point, goal)
    parts = contexts.values()
    if goal.alpha is None and all(each.provenance.dropped.is_at_random for each in parts):
        return _result(contexts, goal, point, verdicts, "fail", reason)
    possible = Agreement.of(contexts, goal, partial(not_ruled_out, groups=len(contexts)))
    status: Status = "inconclusive" if possible.unanimous.cuts.any() else "fail"
    doubtful = [
        name
        for name in objectors(contexts, goal, point.threshold)
        if status != "fail" or verdicts[name].status != "fail"
    ]
    _overrule(verdicts, doubtful, "inconclusive", f"No threshold for all is shown to meet {goal}.")
    _overrule(verdicts, possible.hopeless, "fail", f"Every threshold is shown to miss {goal}.")
    return _result(contexts, goal, point, verdicts, status, reason)


def _overrule(verdicts: Verdicts, names: list[Label], status: Status, reason: str) -> None:
    for name in names:
        verdicts[name] = replace(verdicts[name], status=status, reason=reason)


def _summed_up(
    contexts: Contexts, goal: Goal, point: OperatingPoint | None, verdicts: Verdicts
) -> GroupVerdict:
    """Make the verdict that follows from each group's own."""
    split, status = contexts.split, overall_status([v.status for v in verdicts.values()])
    names = [name for name, each in _worst_first(verdicts, goal).items() if each.status == status]
    evidence = (each for name in names for each in verdicts[name].evidence)
    said, basis = verdict.claim(status, goal, evidence, contexts.population.data)
    subject = f"a threshold per {split.kind}" if point is None else rule(point)
    lead = f"{subject} {said} in"
    share = f"{len(names):,} of {split.counted(len(contexts) + len(split.unjudged))}"
    if status == "inconclusive" and any(
        turns_on_dropped_rows(verdicts[n].point, verdicts[n].evidence) for n in names
    ):
        basis += f", {BECAUSE_DROPPED}"
    if status != "pass":
        reason = f"{lead} {share} {basis}: {name_list(names)}."
    elif split.unjudged:
        lacking = f"missing values leave no rows to judge in {name_list(split.unjudged)}"
        status, reason = "inconclusive", f"{lead} {share} {basis}, but {lacking}."
    else:
        reason = f"{lead} every {split.kind} {basis}."
        if point is not None and all(
            needs_no_model(own.point, goal.for_group(name)) for name, own in verdicts.items()
        ):
            reason = " ".join([reason, *needs_no_model(point, goal.shared)])
    return _result(contexts, goal, point, verdicts, status, reason)


def _worst_first(verdicts: Verdicts, goal: Goal) -> Verdicts:
    def severity(name: Label) -> tuple[int, float]:
        room = float(goal.for_group(name).margin(verdicts[name].point))
        return _SEVERITY[verdicts[name].status], np.inf if np.isnan(room) else room

    return {name: verdicts[name] for name in sorted(verdicts, key=severity)}


def _result(
    contexts: Contexts,
    goal: Goal,
    point: OperatingPoint | None,
    verdicts: Verdicts,
    status: Status,
    reason: str,
) -> GroupVerdict:
    ordered = ReadOnly(_worst_first(verdicts, goal))
    return GroupVerdict(status, reason, goal, point, ordered, contexts.summary)
