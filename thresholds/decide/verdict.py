"""Check a model against requirements, at one threshold or at any."""

from collections.abc import Iterable
from dataclasses import dataclass

from thresholds.core import text
from thresholds.core.cuts import NOTHING
from thresholds.core.errors import InputError
from thresholds.core.markdown import Document
from thresholds.core.metrics import FLAGGED, UNFLAGGED, Denominator
from thresholds.core.output import Json
from thresholds.core.text import option, plural
from thresholds.decide.best_cut import reported_cut
from thresholds.decide.cases import qualifying
from thresholds.decide.context import Context, DataSummary
from thresholds.decide.evidence import (
    Evidence,
    Status,
    evidence_fields,
    labels_advice,
    most_demanding,
    overall_status,
    requirement_of,
    turns_on_dropped_rows,
    weigh,
)
from thresholds.decide.goal import LIMITED, USUAL_CONFIDENCE, Goal, Requirement, all_of
from thresholds.decide.point import (
    HANDFUL,
    OperatingPoint,
    interval_at,
    needs_no_model,
    outcome,
    point_at_cut,
    point_at_threshold,
    reading,
    rule,
    shown_at,
    with_notes,
)
from thresholds.decide.search import BECAUSE_DROPPED, explain, why_withheld
from thresholds.decide.wording import Row, metric_table

VERBS = {"pass": "meets", "fail": "misses", "inconclusive": "may or may not meet"}


@dataclass(frozen=True, repr=False)
class Outcome(Document):
    """What the verdicts on one sweep and on several have in common."""

    status: Status
    reason: str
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
    def _headline(self) -> str:
        return f"{self.status.upper()}: {self.reason}"


@dataclass(frozen=True, repr=False)
class Verdict(Outcome):
    """The outcome of a check. It is true only on a pass, so `assert verdict, verdict` works.

    Attributes
    ----------
    status : {"pass", "fail", "inconclusive"}
        The outcome.
    reason : str
        Why, in a sentence or two.
    point : OperatingPoint
        The threshold that was judged, or the nearest one.
    evidence : tuple of Evidence
        An entry for each requirement.

    Examples
    --------
    >>> s = th.sweep([1] * 6 + [0] * 4, range(10, 0, -1))
    >>> verdict = s.check(5, min_precision=0.9, confidence_level=0.95)
    >>> verdict.status, verdict.evidence[0].interval.low, verdict.labels_needed
    ('inconclusive', 0.6069..., 29)
    """

    point: OperatingPoint
    evidence: tuple[Evidence, ...]

    @property
    def labels_needed(self) -> int | None:
        """How large the rate's denominator must be in a fresh sample for an 80% chance to pass.

        It takes the observed rate as the true one. None unless the verdict is inconclusive and
        the observed rates clear the requirements, but their bounds do not.
        """
        worst = most_demanding(self.evidence) if self.status == "inconclusive" else None
        return None if worst is None else worst.labels_needed

    def to_dict(self) -> dict[str, Json]:
        """The verdict as plain values.

        Returns
        -------
        dict
            What `thresholds check --json` prints of it.

        Examples
        --------
        >>> th.sweep([1, 0], [0.8, 0.3]).check(0.5, min_recall=1).to_dict()["status"]
        'pass'
        """
        return verdict_fields(self, with_plans=True)

    def _brief(self) -> str:
        """Say less than `str` does, because pytest cuts the middle out of a long one."""
        telling = [each for each in self.evidence if each.status == self.status] or self.evidence
        found = "Observed" if self.point.context.data.projection is None else "Expected"
        return f"{self._headline} {found} {'; '.join(map(str, telling))}."

    def _parts(self) -> list[str]:
        lines = [text.wrap(self._headline), self._table(), f"  {outcome(self.point, self._goal)}"]
        if self.status == "inconclusive":
            lines += labels_advice(self.point, self.evidence)
        return with_notes(lines, self.point, self._goal, shows_bounds=True)

    def _table(self) -> str:
        goal, point, readings = self._goal, self.point, []
        alpha = goal.alpha or (1 - USUAL_CONFIDENCE) / 2
        for metric in shown_at([point], goal, with_objective=False):
            judged = [each for each in self.evidence if requirement_of(each).metric is metric]
            interval = judged[0].interval if judged else interval_at(point, metric, alpha)
            found = reading(point, metric, goal.limit_on(metric), interval)
            if judged:
                found = found._replace(
                    required=" and ".join(requirement_of(each).bound for each in judged),
                    status=overall_status([each.status for each in judged]),
                )
            readings.append(found)
        kind = "interval" if goal.alpha is None else "one-sided bounds"
        return metric_table(
            [Row([], readings)],
            line_for_each="metric",
            value_heading="observed" if point.context.data.projection is None else "projected",
            interval_heading=f"{goal.level} {kind}",
        )


def outcome_fields(verdict: Outcome, points: list[OperatingPoint]) -> dict[str, Json]:
    data = [point.context.data for point in points]
    return {
        "status": verdict.status,
        "passed": verdict.passed,
        "reason": verdict.reason,
        "confidence_level": verdict.confidence_level,
        "approximate": data[0].design.is_approximate,
        "is_coarse": any(each.is_coarse for each in data),
    }


def verdict_fields(verdict: Verdict, *, with_plans: bool) -> dict[str, Json]:
    return outcome_fields(verdict, [verdict.point]) | {
        "labels_needed": verdict.labels_needed if with_plans else None,
        "n_dropped": verdict.point.n_dropped,
        "dropped": verdict.point.context.data.provenance.dropped.to_dict(),
        "point": verdict.point.to_dict(),
        "evidence": [
            evidence_fields(each, verdict.point, with_plan=with_plans) for each in verdict.evidence
        ],
    }


def require_requirements(goal: Goal, threshold: object = None) -> None:
    if goal.requirements:
        return
    names = ", ".join(option(f"{side}_{m.name}") for m in LIMITED for side in m.limits)
    message = f"A check needs something to check. Give at least one of {names}."
    if isinstance(threshold, int | float):
        look = f"at({threshold})"
        if text.on_command_line():
            look = f"`thresholds sweep` with {option('at', threshold)}"
        message += f" To see the metrics at that threshold, use {look}."
    raise InputError(message)


def check(
    context: Context, threshold: object, goal: Goal, *, groups: int = 1, on_own_rows: bool = False
) -> Verdict:
    """Judge a threshold, or without one judge whether any threshold would do.

    So many `groups` are checked together. If `on_own_rows`, these rows chose `threshold`.
    """
    require_requirements(goal, threshold)
    goal = goal.on(context)
    if threshold is None:
        return _check_model(context, goal, groups)
    point, proved = point_at_threshold(context, threshold), None
    if on_own_rows and goal.alpha is not None:
        # Its own bounds would flatter it. The certified search allows for the choice.
        proved = qualifying(context, goal.shared_among(groups)).has(context.cut_at(point.threshold))
    evidence = weigh(point, goal, context.rounding, proved=proved, groups=groups)
    return _judged(point, goal, evidence)


def _check_model(context: Context, goal: Goal, groups: int) -> Verdict:
    allowed = qualifying(context, goal.shared_among(groups)).cuts
    if not allowed.any():
        found = explain(context, goal, groups)
        evidence = weigh(found.closest, goal, context.rounding, proved=False, groups=groups)
        return Verdict(found.status, found.reason(), goal, found.closest, evidence)
    cut = reported_cut(context, goal, allowed)
    point = point_at_cut(context, cut, goal)
    evidence = weigh(point, goal, context.rounding, proved=True)
    if (side := lucky_side(context, goal, cut)) is None:
        return _judged(point, goal, evidence)
    flagged = context.rows_flagged(cut)
    few = plural(flagged if side is FLAGGED else context.n_rows - flagged, side.noun[:-1])
    doubt = f"{rule(point)} meets {goal}, but on only {few}, which may be luck."
    return Verdict("inconclusive", f"{doubt} {say_enough(side, goal)}", goal, point, evidence)


def lucky_side(context: Context, goal: Goal, cut: int) -> Denominator | None:
    """Find the side of a cut, flagged or not, whose rows are so few that a pass may be luck.

    A confidence level, or a limit that keeps the cut away from that end, says what is enough.
    """
    if goal.confidence_level is not None or cut == NOTHING:
        return None
    monotone = [each for each in goal.requirements if each.metric.is_monotone]
    flagged, positives = context.rows_flagged(cut), context.positive_rows
    if (
        flagged < min(HANDFUL, positives)
        and any(each.wants_strict for each in goal.requirements)
        and not any(each.wants_loose for each in monotone)
    ):
        return FLAGGED
    unflagged, negatives = context.n_rows - flagged, context.n_rows - positives
    if (
        unflagged < min(HANDFUL, negatives)
        and any(each.wants_loose and not each.metric.is_monotone for each in goal.requirements)
        and not any(each.wants_strict for each in monotone)
    ):
        return UNFLAGGED
    return None


def say_enough(side: Denominator, goal: Goal) -> str:
    """Give the remedy for a result that rests on few rows."""
    if side is FLAGGED:
        limits = f"{option('min_flagged')} or {option('min_recall')}"
    else:
        limits = f"{option('max_flagged')} or {option('min_specificity')}"
    or_level = f", or add {option('confidence_level')}" if goal.allows_confidence else ""
    return f"Say how many are enough with {limits}{or_level}."


def _judged(point: OperatingPoint, goal: Goal, evidence: tuple[Evidence, ...]) -> Verdict:
    status = overall_status([each.status for each in evidence])
    said, basis = claim(status, goal, evidence, point.context.data)
    if status == "inconclusive" and turns_on_dropped_rows(point, evidence):
        basis += f", {BECAUSE_DROPPED}"
    elif status == "inconclusive" and (reason := why_withheld(point, goal)) is not None:
        basis += f", because {reason}"
    doubt = needs_no_model(point, goal) if status == "pass" else []
    reason = " ".join([f"{rule(point)} {said} {basis}.", *doubt])
    return Verdict(status, reason, goal, point, evidence)


def deciding(status: Status, goal: Goal, evidence: Iterable[Evidence]) -> list[Requirement]:
    """List the requirements that have a status in some evidence, or all of them if none has."""
    keywords = {each.requirement for each in evidence if each.status == status}
    return [each for each in goal.requirements if each.keyword in keywords or not keywords]


def claim(
    status: Status, goal: Goal, evidence: Iterable[Evidence], data: DataSummary
) -> tuple[str, str]:
    """Write what a verdict says of the requirements that decided it, and on what basis."""
    basis = data.basis if goal.alpha is None else f"at {goal.level} confidence"
    if goal.alpha is not None and data.projection is not None:
        basis += f", {data.basis}"
    return f"{VERBS[status]} {all_of(deciding(status, goal, evidence))}", basis
