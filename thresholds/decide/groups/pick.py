"""The thresholds picked for several groups or classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thresholds.core.output import Json, PathLike, jsonable
from thresholds.core.tally import Array
from thresholds.core.text import Readable
from thresholds.decide.context import Projection
from thresholds.decide.contexts import SetSummary
from thresholds.decide.goal import Goal
from thresholds.decide.groups.text import ALL_ROWS, MOST_LINES, group_notes, own_limits, rest_note
from thresholds.decide.point import (
    OperatingPoint,
    given_up,
    goal_of,
    pick_row,
    policy_of,
    rule,
    stored_threshold,
    too_few_to_certify,
)
from thresholds.decide.policy import Policy
from thresholds.decide.wording import Cell, metric_table
from thresholds.inputs.groups import name_list, shown_name
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key


@dataclass(frozen=True, repr=False)
class GroupPick(Readable):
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

    def predict(self, scores: Any, groups: Any = None, *, value: Any = None) -> Array:
        """Decide on new scores.

        Parameters
        ----------
        scores, groups, value : array_like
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
        return group_policy_of(self).predict(scores, groups, value=value)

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

    def __str__(self) -> str:
        split, data, point = self.context.split, self.context.data, _any_point(self)
        goal = self._goal
        if self.point is not None:
            lead = f"Flag when {rule(point)}, in every {split.kind}"
        else:
            score = data.provenance.score_name if split.kind == "group" else "a score"
            lead = f"Flag when {score} {'<=' if point.lower_is_positive else '>='} "
            lead += f"the threshold of its {split.kind}"
        chosen = goal.how_chosen(self._too_few_to_certify())
        if goal.confidence_level is not None:
            chosen += f" That covers all {split.counted(len(self.points))} together."
        lines = [lead, self._table(), *rest_note(split, len(self.points)), chosen]
        lines += group_notes(self.context, self.points, shows_bounds=goal.alpha is not None)
        costliest = self.point or max(self.points.values(), key=lambda p: p.max_recall_given_up)
        return "\n".join([*lines, *given_up(costliest)])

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
            rows.append(pick_row(point, goal, before, [Cell("required", limits)]))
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
