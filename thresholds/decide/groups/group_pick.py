"""The thresholds picked for several groups or classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from thresholds.core.curve import Projection
from thresholds.core.inputs.names import group_key, shown_name
from thresholds.core.output import PathLike
from thresholds.core.tally import Array
from thresholds.core.text import Readable
from thresholds.decide import point_text
from thresholds.decide.goal import Goal
from thresholds.decide.groups import group_text
from thresholds.decide.groups.common_threshold import margin
from thresholds.decide.groups.curve_set import CurveSet, ReadOnly, Split
from thresholds.decide.point import OperatingPoint
from thresholds.decide.policy import Policy


@dataclass(frozen=True, repr=False)
class GroupPick(Readable):
    """One threshold for every group or class, or one for each.

    `points` has each one's operating point. `point` is the overall point of a single threshold,
    and None when each has its own.

    >>> spam = th.load_example()
    >>> g = th.sweep_groups(spam["label"], spam["boosting"], spam["capitals"])
    >>> picked = g.pick(min_precision=0.9)
    >>> picked.points["few"].precision
    0.90...
    """

    point: OperatingPoint | None
    points: Mapping[Any, OperatingPoint]
    _split: Split
    _projection: Projection | None
    _expected_in: str | None
    _fingerprint: str
    _notes: tuple[str, ...]

    @classmethod
    def _of(
        cls, curves: CurveSet, point: OperatingPoint | None, points: Mapping[Any, OperatingPoint]
    ) -> Self:
        population = curves._population
        return cls(
            point,
            ReadOnly(points),
            curves._split,
            population._projection,
            curves._expected_in,
            curves._fingerprint,
            tuple(curves._notes()),
        )

    @property
    def thresholds(self) -> dict[Any, float]:
        """The threshold of each group or class."""
        return {name: point.threshold for name, point in self.points.items()}

    @property
    def _any_point(self) -> OperatingPoint:
        return self.point or next(iter(self.points.values()))

    @property
    def _goal(self) -> Goal:
        return self._any_point._goal or Goal()

    def predict(self, scores: Any, groups: Any = None) -> Array:
        """True for each score that is flagged. A group that the pick has not seen is an error.

        A threshold per group needs `groups`. For classes, give the score matrix and get one back.

        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.pick(per_group=True).predict([0.7, 0.7], ["a", "b"])
        array([False,  True])
        """
        return self._policy().predict(scores, groups)

    def to_dict(self) -> dict[str, Any]:
        """The overall `point`, if there is one, and each group's, as plain values.

        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.pick(per_group=True).to_dict()["groups"]["b"]["point"]["threshold"]
        0.5
        """
        return {
            "point": None if self.point is None else self.point.to_dict(),
            self._split.kinds: {
                group_key(name): {"point": point.to_dict()} for name, point in self.points.items()
            },
        }

    def save(self, path: PathLike) -> None:
        """Write the thresholds and what they were picked for as a policy file.

        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.pick(per_group=True).save("policy.json")
        >>> th.load_policy("policy.json").group_thresholds
        {'a': 0.9, 'b': 0.5}
        """
        self._policy().save(path)

    def _policy(self) -> Policy:
        one, projection = self._any_point._policy(), self._projection or Projection()
        columns = {**one.columns, "by": self._split.column}
        if self._split.kind == "class":
            origins = [point._origin for point in self.points.values()]
            named = [origin.score for origin in origins if origin.score is not None]
            # Only multilabel data has one positive value. Otherwise each class is its own.
            shared = len({origin.pos_label for origin in origins}) == 1
            by_class = {
                "classes": list(map(group_key, self.points)),
                "labels": [],
                "scores": named if len(named) == len(origins) else [],
            }
            one = replace(one, pos_label=one.pos_label if shared else None, by_class=by_class)
            columns["score"] = None
        samples = [point._sample for point in self.points.values()]
        return replace(
            one,
            threshold=None if self.point is None else self.point._stored_threshold,
            group_thresholds={
                group_key(name): (self.point or own)._stored_threshold
                for name, own in self.points.items()
            },
            columns=columns,
            prevalence=projection.prevalence,
            volume=projection.volume,
            counts={cell: sum(getattr(s, cell).total for s in samples) for cell in one.counts},
            fingerprint=self._fingerprint,
        )

    def __str__(self) -> str:
        split, goal, point = self._split, self._goal, self._any_point
        if self.point is not None:
            lead = f"Flag when {point_text.rule(point)}, in every {split.kind}"
        else:
            score = point._origin.score_name if split.kind == "group" else "a score"
            lead = f"Flag when {score} {'<=' if point.lower_is_positive else '>='} "
            lead += f"the threshold of its {split.kind}"
        chosen = point_text.how_chosen(goal)
        if goal.confidence_level is not None:
            chosen += f" That covers all {split.counted(len(self.points))} together."
        lines = [lead, self._table(), *group_text.rest_note(split, len(self.points)), chosen]
        lines += group_text.thin_notes(split, self.points)
        lines += group_text.basis_notes(point, self._expected_in, uses_bounds=bool(goal.alpha))
        costliest = self.point or max(self.points.values(), key=lambda p: p.max_recall_given_up)
        return "\n".join([*lines, *self._notes, *point_text.given_up(costliest)])

    def _table(self) -> str:
        goal, metrics = self._goal, group_text.table_metrics(self._goal)
        columns = [(self._split.heading, True), ("threshold", False)]
        for metric in metrics:
            columns += [(metric, False), ("", True)]

        def row(name: str, point: OperatingPoint) -> list[str]:
            cells = [name, repr(point.short_threshold) if self.point is None else ""]
            for metric in metrics:
                cells += group_text.metric_cells(point, metric, None)
            return [*cells, group_text.cost_cell(point, goal)]

        rows = [row(shown_name(name), self.points[name]) for name in self._shown()]
        if self.point is not None:
            rows.append(row(group_text.ALL_ROWS, self.point))
        return group_text.grid([*columns, ("cost", False)], rows)

    def _shown(self) -> list[Any]:
        """Every name in order, or of many the ones that do worst."""
        if len(self.points) <= group_text.MOST_ROWS:
            return list(self.points)
        goal = self._goal
        by_margin = self.point is not None and goal.requirements

        def standing(name: Any) -> float:
            point = self.points[name]
            value = margin(point, goal) if by_margin else group_text.merit(point, goal)
            return np.nan_to_num(value, nan=np.inf)

        return sorted(self.points, key=standing)[: group_text.MOST_ROWS]
