"""Check a model against requirements, at one threshold or at any."""

from dataclasses import dataclass
from typing import Any

from thresholds.core import text
from thresholds.core.curve import Curve
from thresholds.core.errors import InputError
from thresholds.core.text import Readable, option, plural
from thresholds.decide import point_text
from thresholds.decide.evidence import (
    USUAL_CONFIDENCE,
    Evidence,
    Status,
    labels_advice,
    most_demanding,
    overall_status,
    weigh,
)
from thresholds.decide.goal import REQUIREMENTS, Goal
from thresholds.decide.picking import rests_on_luck, shortfall
from thresholds.decide.point import OperatingPoint, point_at_row, point_at_threshold
from thresholds.decide.point_text import show_interval
from thresholds.decide.search import best_row, qualifying_rows
from thresholds.stats.binomial import Interval


@dataclass(frozen=True, repr=False)
class Verdict(Readable):
    """The outcome of a check. It is true only on a pass, so `assert verdict, verdict` works.

    `status` is "pass", "fail" or "inconclusive", and `reason` says why. `point` is the threshold
    that was judged, or the nearest one. `evidence` has an entry for each requirement, with its
    `requirement`, `limit`, `observed`, `status`, `interval` and `labels_needed`.

    >>> s = th.sweep([1] * 6 + [0] * 4, range(10, 0, -1))
    >>> verdict = s.check(5, min_precision=0.9, confidence_level=0.95)
    >>> verdict.status, verdict.evidence[0].interval.low, verdict.labels_needed
    ('inconclusive', 0.6069..., 29)
    """

    status: Status
    reason: str
    point: OperatingPoint
    evidence: tuple[Evidence, ...]
    _goal: Goal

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
    def labels_needed(self) -> int | None:
        """How large the rate's denominator must be in a fresh sample for an 80% chance to pass.

        It takes the observed rate as the true one. None unless the verdict is inconclusive and
        the observed rates clear the requirements.
        """
        worst = most_demanding(self.evidence) if self.status == "inconclusive" else None
        return None if worst is None else worst.labels_needed

    def to_dict(self) -> dict[str, Any]:
        """The verdict as plain values, ready for JSON.

        >>> th.sweep([1, 0], [0.8, 0.3]).check(0.5, min_recall=1).to_dict()["status"]
        'pass'
        """
        return {
            "status": self.status,
            "passed": self.passed,
            "reason": self.reason,
            "confidence_level": self.confidence_level,
            "approximate": self.point._origin.weight_kind == "sampling",
            "is_coarse": self.point._origin.is_coarse,
            "labels_needed": self.labels_needed,
            "n_dropped": self.point.n_dropped,
            "point": self.point.to_dict(),
            "evidence": [each.to_dict() for each in self.evidence],
        }

    def _brief(self) -> str:
        telling = [each for each in self.evidence if each.status == self.status] or self.evidence
        return f"{self.status.upper()}: {self.reason} Observed {'; '.join(map(str, telling))}."

    def __str__(self) -> str:
        point = self.point
        lines = [text.wrap(f"{self.status.upper()}: {self.reason}"), self._table()]
        lines.append(f"  {point_text.outcome(point, self._goal)}")
        if self.status == "inconclusive":
            lines += labels_advice(self.evidence)
        if not point._has_row_counts:
            lines.append(f"Add {option('weight_kind')} to see an interval for each rate.")
        return "\n".join([*lines, *point_text.caveats(point, shows_bounds=True)])

    def _table(self) -> str:
        level = text.stated_percent(self.confidence_level or USUAL_CONFIDENCE)
        heading = f"{level} {'interval' if self.confidence_level is None else 'one-sided bounds'}"
        rows = [["", "observed", "", heading if self.point._has_row_counts else "", "required", ""]]
        for metric in point_text.shown_metrics(self._goal):
            judged = [each for each in self.evidence if each._requirement.metric == metric]
            value = point_text.shown_value(self.point, metric, self._goal)
            behind = f"({point_text.counts_behind(self.point, metric)})"
            limits = " and ".join(str(e._requirement).partition(" ")[2] for e in judged)
            status = overall_status([each.status for each in judged]) if judged else ""
            span = show_interval(self._interval(metric, judged), self._goal.rate_limits.get(metric))
            rows.append([metric, value, behind, span, limits, status])
        return text.table(rows, left=(0, 2, 3, 4, 5), indent="  ")

    def _interval(self, metric: str, judged: list[Evidence]) -> Interval | None:
        if judged or not self.point._has_row_counts:
            return judged[0].interval if judged else None
        alpha = self._goal.alpha or (1 - USUAL_CONFIDENCE) / 2
        return Interval(*map(float, self.point._sample.bounds(metric, alpha)))


def require_requirements(goal: Goal) -> None:
    if not goal.requirements:
        names = ", ".join(map(option, REQUIREMENTS))
        raise InputError(f"A check needs something to check. Give at least one of {names}.")


def check(curve: Curve, threshold: Any, goal: Goal, *, tests: int = 1) -> Verdict:
    """`tests` is the number of checks, such as groups, that share the risk of a false failure."""
    require_requirements(goal)
    goal.validate_for(curve)
    if threshold is None:
        return _check_model(curve, goal, tests)
    point = point_at_threshold(curve, threshold)
    evidence = weigh(point, goal, curve._rounding, tests=tests)
    status = overall_status([each.status for each in evidence])
    return Verdict(status, _reason(status, point, evidence, goal), point, evidence, goal)


def _check_model(curve: Curve, goal: Goal, tests: int) -> Verdict:
    allowed = qualifying_rows(curve, goal)
    if not allowed.any():
        found = shortfall(curve, goal, tests)
        evidence = weigh(found.closest, goal, curve._rounding, proved=False, tests=tests)
        return Verdict(found.status, found.reason, found.closest, evidence, goal)
    row = best_row(curve, Goal(goal.requirements), allowed)
    if row is None:  # no positives, so no recall to rank by
        row = int(allowed.nonzero()[0][-1])
    point = point_at_row(curve, row, goal)
    evidence = weigh(point, goal, curve._rounding, proved=True)
    if not rests_on_luck(curve, goal, row):
        return Verdict("pass", _reason("pass", point, evidence, goal), point, evidence, goal)
    few = plural(point._rows_flagged, "flagged row")
    reason = (
        f"{point_text.rule(point)} meets {goal}, but on only {few}, "
        f"which may be luck. Say how many are enough with {option('min_flagged')} or "
        f"{option('min_recall')}, or add {option('confidence_level')}."
    )
    return Verdict("inconclusive", reason, point, evidence, goal)


def _reason(
    status: Status, point: OperatingPoint, evidence: tuple[Evidence, ...], goal: Goal
) -> str:
    named = " and ".join(str(each._requirement) for each in evidence if each.status == status)
    return f"{point_text.rule(point)} {' '.join(claim(status, named, goal))}."


def claim(status: Status, named: object, goal: Goal) -> tuple[str, str]:
    """What a verdict says of the requirements `named`, and on what basis."""
    verb = {"pass": "meets", "fail": "misses", "inconclusive": "may or may not meet"}[status]
    if goal.confidence_level is None:
        return f"{verb} {named}", "on this data"
    return f"{verb} {named}", f"at {text.stated_percent(goal.confidence_level)} confidence"
