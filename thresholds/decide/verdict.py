"""Check a model against requirements, at one threshold or at any."""

from collections.abc import Iterable
from dataclasses import dataclass

from thresholds.core import text
from thresholds.core.errors import InputError
from thresholds.core.metrics import FLAGGED, Denominator
from thresholds.core.output import Json
from thresholds.core.text import Readable, option, plural
from thresholds.decide.best_cut import lucky_side, qualifying, reported_cut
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
    OperatingPoint,
    caveats,
    describe_counts,
    needs_no_model,
    outcome,
    point_at_cut,
    point_at_threshold,
    rule,
)
from thresholds.decide.search import BECAUSE_DROPPED, explain, why_withheld
from thresholds.stats.binomial import show_interval

VERBS = {"pass": "meets", "fail": "misses", "inconclusive": "may or may not meet"}


@dataclass(frozen=True, repr=False)
class Outcome(Readable):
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
        """Shorter than `str`, because pytest cuts the middle out of a long one."""
        telling = [each for each in self.evidence if each.status == self.status] or self.evidence
        found = "Observed" if self.point.context.data.projection is None else "Expected"
        return f"{self._headline} {found} {'; '.join(map(str, telling))}."

    def __str__(self) -> str:
        lines = [text.wrap(self._headline), self._table(), f"  {outcome(self.point, self._goal)}"]
        if self.status == "inconclusive":
            lines += labels_advice(self.point, self.evidence)
        return "\n".join([*lines, *caveats(self.point, shows_bounds=True, goal=self._goal)])

    def _table(self) -> str:
        goal, point, context = self._goal, self.point, self.point.context
        heading = f"{goal.level} {'interval' if goal.alpha is None else 'one-sided bounds'}"
        heading = heading if context.data.design.allows_inference else ""
        found = "observed" if context.data.projection is None else "projected"
        lines = [["", found, "", heading, "required", ""]]
        for metric in goal.shown_metrics(with_objective=False):
            judged = [each for each in self.evidence if requirement_of(each).metric is metric]
            alpha, limit = goal.alpha or (1 - USUAL_CONFIDENCE) / 2, goal.limit_on(metric)
            interval = judged[0].interval if judged else context.interval(metric, alpha)
            lines.append(
                [
                    metric.name,
                    metric.show(metric.of(point), limit),
                    f"({describe_counts(point, metric)})",
                    show_interval(interval, limit),
                    " and ".join(requirement_of(each).bound for each in judged),
                    overall_status([each.status for each in judged]) if judged else "",
                ]
            )
        return text.table(lines, left=(0, 2, 3, 4, 5), indent="  ")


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


def require_requirements(goal: Goal) -> None:
    if not goal.requirements:
        names = ", ".join(option(f"{side}_{m.name}") for m in LIMITED for side in m.limits)
        raise InputError(f"A check needs something to check. Give at least one of {names}.")


def check(
    curve: Context, threshold: object, goal: Goal, *, groups: int = 1, on_own_rows: bool = False
) -> Verdict:
    """So many `groups` are checked together. If `on_own_rows`, these rows chose `threshold`."""
    context = curve
    require_requirements(goal)
    goal = goal.on(context)
    if threshold is None:
        return _check_model(curve, goal, groups)
    point, proved = point_at_threshold(context, threshold), None
    if on_own_rows and goal.alpha is not None:
        # Its own bounds would flatter it. The certified search allows for the choice.
        proved = qualifying(context, goal.shared_among(groups)).has(context.cut_at(point.threshold))
    evidence = weigh(point, goal, context.rounding, proved=proved, groups=groups)
    return _judged(point, goal, evidence)


def _check_model(curve: Context, goal: Goal, groups: int) -> Verdict:
    context = curve
    allowed = qualifying(context, goal.shared_among(groups)).cuts
    if not allowed.any():
        found = explain(curve, goal, groups)
        evidence = weigh(found.closest, goal, context.rounding, proved=False, groups=groups)
        return Verdict(found.status, found.reason(), goal, found.closest, evidence)
    cut = reported_cut(curve, goal, allowed)
    point = point_at_cut(context, cut, goal)
    evidence = weigh(point, goal, context.rounding, proved=True)
    if (side := lucky_side(context, goal, cut)) is None:
        return _judged(point, goal, evidence)
    flagged = context.rows_flagged(cut)
    few = plural(flagged if side is FLAGGED else context.n_rows - flagged, side.noun[:-1])
    reason = f"{rule(point)} meets {goal}, but on only {few}, which may be luck. {say_enough(side)}"
    return Verdict("inconclusive", reason, goal, point, evidence)


def say_enough(side: Denominator) -> str:
    """The remedy for a result that rests on few rows."""
    size, rate = (
        ("min_flagged", "min_recall") if side is FLAGGED else ("max_flagged", "min_specificity")
    )
    return (
        f"Say how many are enough with {option(size)} or {option(rate)}, "
        f"or add {option('confidence_level')}."
    )


def _judged(point: OperatingPoint, goal: Goal, evidence: tuple[Evidence, ...]) -> Verdict:
    status = overall_status([each.status for each in evidence])
    said, basis = claim(status, goal, evidence, point.context.data)
    if status == "inconclusive" and turns_on_dropped_rows(point, evidence):
        basis += f", {BECAUSE_DROPPED}"
    elif status == "inconclusive" and (reason := why_withheld(point, goal)):
        basis += f", because {reason}"
    doubt = needs_no_model(point, goal) if status == "pass" else []
    reason = " ".join([f"{rule(point)} {said} {basis}.", *doubt])
    return Verdict(status, reason, goal, point, evidence)


def deciding(status: Status, goal: Goal, evidence: Iterable[Evidence]) -> list[Requirement]:
    """The requirements that have some status in some evidence; all of them if none has."""
    keywords = {each.requirement for each in evidence if each.status == status}
    return [each for each in goal.requirements if each.keyword in keywords or not keywords]


def claim(
    status: Status, goal: Goal, evidence: Iterable[Evidence], data: DataSummary
) -> tuple[str, str]:
    """What a verdict says of the requirements that decided it, and on what basis."""
    basis = data.basis if goal.alpha is None else f"at {goal.level} confidence"
    if goal.alpha is not None and data.projection is not None:
        basis += f", {data.basis}"
    return f"{VERBS[status]} {all_of(deciding(status, goal, evidence))}", basis
