"""The outcome of a check in several groups or classes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from thresholds.core.inputs.names import group_key, shown_name
from thresholds.core.output import jsonable
from thresholds.core.text import Readable, option, stated_percent, wrap
from thresholds.decide import point_text
from thresholds.decide.evidence import USUAL_CONFIDENCE, Status, labels_advice
from thresholds.decide.goal import Goal
from thresholds.decide.groups import group_text
from thresholds.decide.groups.curve_set import Split
from thresholds.decide.point import OperatingPoint
from thresholds.decide.verdict import Verdict

# Working out the labels needed takes milliseconds for each inconclusive group.
_MOST_WITH_PLANS = 200


@dataclass(frozen=True, repr=False)
class GroupVerdict(Readable):
    """The outcome of a check in every group or class. It is true only if all of them pass.

    `verdicts` has each one's `Verdict`, worst first. `point` is the overall point of a single
    threshold, and None when each has its own.

    >>> spam = th.load_example()
    >>> g = th.sweep_groups(spam["label"], spam["boosting"], spam["capitals"])
    >>> verdict = g.check(0.174, min_precision=0.9)
    >>> verdict.status, verdict.point.precision, verdict.verdicts["few"].point.precision
    ('fail', 0.9, 0.68...)
    """

    status: Status
    reason: str
    point: OperatingPoint | None
    verdicts: Mapping[Any, Verdict]
    _goal: Goal
    _split: Split
    _expected_in: str | None
    _notes: tuple[str, ...]
    n_dropped: int

    @property
    def passed(self) -> bool:
        """True only on a pass."""
        return self.status == "pass"

    def __bool__(self) -> bool:
        return self.passed

    @property
    def confidence_level(self) -> float | None:
        """The level that the check was held to; None if it judged the observed rates."""
        return self._goal.confidence_level

    @property
    def _unjudged(self) -> tuple[Any, ...]:
        """The groups that missing values left without a row, and so without a verdict."""
        return self._split.unjudged

    @property
    def _worst(self) -> Verdict:
        return next(iter(self.verdicts.values()))

    def to_dict(self) -> dict[str, Any]:
        """The verdict, with each one's under `groups` or `classes`, as plain values.

        >>> g = th.sweep_groups([1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1], ["a", "a", "b", "b"])
        >>> g.check(0.5, min_precision=0.9).to_dict()["groups"]["a"]["status"]
        'fail'
        """
        entry = Verdict.to_dict if len(self.verdicts) <= _MOST_WITH_PLANS else _without_plans
        points = [self.point, *(each.point for each in self.verdicts.values())]
        return {
            "status": self.status,
            "passed": self.passed,
            "reason": self.reason,
            "confidence_level": self.confidence_level,
            "approximate": self._worst.point._origin.weight_kind == "sampling",
            "is_coarse": any(point._origin.is_coarse for point in points if point is not None),
            "n_dropped": self.n_dropped,
            "point": None if self.point is None else self.point.to_dict(),
            self._split.kinds: {
                group_key(name): entry(each) for name, each in self.verdicts.items()
            },
        }

    def _brief(self) -> str:
        name, worst = next(iter(self.verdicts.items()))
        telling = next((e for e in worst.evidence if e.status == worst.status), worst.evidence[0])
        return f"{self.status.upper()}: {self.reason} In {shown_name(name)}: {telling}."

    def __str__(self) -> str:
        split, (name, worst) = self._split, next(iter(self.verdicts.items()))
        lines = [wrap(f"{self.status.upper()}: {self.reason}")]
        if self.point is not None and point_text.rule(self.point) not in self.reason:
            lines.append(f"At the nearest threshold for all, {point_text.rule(self.point)}:")
        lines.append(self._table())
        if rest := group_text.rest_note(split, len(self.verdicts)):
            tally = Counter(each.status for each in self.verdicts.values())
            lines += [*rest, f"In all: {', '.join(f'{n:,} {s}' for s, n in tally.items())}."]
        if self.confidence_level is not None and len(self.verdicts) > 1:
            lines.append(
                f"A failure is corrected for {split.counted(len(self.verdicts))}, "
                "which widens the bound on that side."
            )
        if self.status == "inconclusive":
            lines += [f"In {shown_name(name)}: {line}" for line in labels_advice(worst.evidence)]
        if not worst.point._has_row_counts:
            lines.append(f"Add {option('weight_kind')} to see an interval for each rate.")
        lines += group_text.thin_notes(split, {k: v.point for k, v in self.verdicts.items()})
        lines += group_text.basis_notes(worst.point, self._expected_in, uses_bounds=True)
        return "\n".join([*lines, *self._notes, *point_text.given_up(self.point or worst.point)])

    def _table(self) -> str:
        goal, metrics = self._goal, point_text.shown_metrics(self._goal)
        level = stated_percent(self.confidence_level or USUAL_CONFIDENCE)
        span = f"{level} {'interval' if self.confidence_level is None else 'bounds'}"
        columns = [(self._split.heading, True), ("result", True), ("threshold", False)]
        for metric in metrics:
            columns += [(metric, False), ("", True), (span, True)]

        def row(name: str, point: OperatingPoint, verdict: Verdict | None) -> list[str]:
            evidence = () if verdict is None else verdict.evidence
            intervals = {each._requirement.metric: each.interval for each in evidence}
            cells = [name, "" if verdict is None else verdict.status]
            cells.append(repr(point.short_threshold) if self.point is None else "")
            for metric in metrics:
                cells += group_text.metric_cells(point, metric, goal)
                cells.append(
                    point_text.show_interval(intervals.get(metric), goal.rate_limits.get(metric))
                )
            return cells

        shown = islice(self.verdicts.items(), group_text.MOST_ROWS)
        rows = [row(shown_name(name), verdict.point, verdict) for name, verdict in shown]
        if self.point is not None:
            rows.append(row(group_text.ALL_ROWS, self.point, None))
        return group_text.grid(columns, rows)


def _without_plans(verdict: Verdict) -> dict[str, Any]:
    """The keys of `Verdict.to_dict`, with null for the labels and rows needed."""
    names = ("requirement", "limit", "observed", "status", "interval")
    evidence = [
        {name: getattr(each, name) for name in names} | {"labels_needed": None, "rows_needed": None}
        for each in verdict.evidence
    ]
    return replace(verdict, evidence=()).to_dict() | {"evidence": jsonable(evidence)}
