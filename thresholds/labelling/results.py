"""The pick and the verdict of a label plan. They know precision on the pool, and no recall."""

import math
from dataclasses import dataclass
from functools import cached_property

from thresholds.core import cuts, text
from thresholds.core.arguments import confidence
from thresholds.core.errors import InfeasibleError, InputError
from thresholds.core.metrics import Confusion, metric_named
from thresholds.core.output import Json, jsonable
from thresholds.core.stored import State
from thresholds.core.text import count, option, percent, plural
from thresholds.decide.context import DataSummary
from thresholds.decide.evidence import Evidence
from thresholds.decide.goal import Goal
from thresholds.decide.point import OperatingPoint, PointContext, picked_for, rule
from thresholds.decide.verdict import VERBS, Verdict
from thresholds.inputs.provenance import Provenance
from thresholds.labelling.hypergeometric import PoolCount
from thresholds.labelling.rounds import Progress
from thresholds.stats.binomial import Interval, WeightedCount, show_interval
from thresholds.stats.sample import Sample


@dataclass(frozen=True, repr=False)
class PoolPoint(OperatingPoint):
    """`tp` and `fp` are estimates for the pool. `fn`, `tn` and all that needs them are NaN."""

    _seen: PoolCount
    _risk: float  # of each bound that it shows

    @property
    def n_samples(self) -> float:
        return self.context.data.n_rows

    @property
    def flagged(self) -> float:  # type: ignore[override]
        """It is known even where no label gives an estimate of `tp` and `fp`."""
        return self._seen.rows

    @property
    def flagged_rate(self) -> float:  # type: ignore[override]
        return self.flagged / self.n_samples

    @cached_property
    def _caught(self) -> Interval:
        return Interval(*map(int, self._seen.bounds(self._risk)))

    def interval(self, metric: str, confidence_level: float = 0.95) -> Interval:
        """The interval for precision, or for "tp", the number of positives caught."""
        low, high = map(float, self._seen.bounds((1 - confidence(confidence_level)) / 2))
        if metric == "tp":
            return Interval(low, high)
        if (asked := metric_named(metric)) is not Confusion.precision:
            raise InputError(
                f"A label plan gives no interval for {asked.name}, because it labels few of the "
                "rows that are not flagged. Ask for 'precision', or for 'tp', the positives caught."
            )
        return Interval(low / self.flagged, high / self.flagged)

    def to_dict(self) -> dict[str, Json]:
        low, high = self._caught
        return super().to_dict() | jsonable(
            {
                "labelled": self._seen.labelled,
                "labelled_positives": self._seen.least_hits,
                "tp_bounds": (low, high),
                "precision_bounds": (low / self.flagged, high / self.flagged),
            }
        )

    def _to_state(self) -> State:
        return super()._to_state() | {"_seen": vars(self._seen)}

    def _from_state(self, state: State) -> State:
        return super()._from_state(state) | {"_seen": PoolCount(**state["_seen"])}

    def __str__(self) -> str:
        seen, goal, (low, high) = self._seen, self.context.goal, self._caught
        about = "about " * (seen.labelled < seen.rows)
        rates = show_interval(Interval(low / seen.rows, high / seen.rows))
        figures = [
            ["flagged", f"{count(seen.rows)} of {count(self.n_samples)} rows", ""],
            ["labelled", f"{count(seen.labelled)} of those, {count(seen.least_hits)} positive", ""],
        ]
        if seen.labelled:
            figures += [
                ["precision", about + percent(self.precision), about and f"(bounds {rates})"],
                [
                    "caught",
                    about + plural(self.tp, "positive"),
                    about and f"(bounds {count(low)} to {count(high)})",
                ],
            ]
        lines = [f"Flag when {rule(self)}", text.table(figures, left=(0, 1, 2), indent="  ")]
        if goal is not None:
            lines.append(f"Certified at {goal.level} confidence: {goal} on this pool.")
        if goal is not None and 2 * seen.labelled > seen.rows:
            lines.append("Most flagged rows were labelled, so new data may well do worse.")
        unknown = "Recall is unknown: a plan does not measure how many positives go unflagged."
        return "\n".join([*lines, unknown, *self.context.data.notes()])


class PoolEvidence(Evidence):
    @cached_property
    def interval(self) -> Interval:
        return Interval(*self._point.to_dict()["precision_bounds"])

    @cached_property
    def _plan(self) -> None:
        return None


class Audit(Verdict):
    def __str__(self) -> str:
        _, figures = str(self.point).split("\n", 1)
        return f"{text.wrap(self._headline)}\n{figures}"


def point_within(progress: Progress, provenance: Provenance, reach: int, risk: float) -> PoolPoint:
    """At the audited threshold, or else at the one that flags so many rows."""
    pool, given, is_lower = progress.pool, progress.terms.threshold, provenance.lower_is_positive
    seen = PoolCount(**{name: int(n) for name, n in vars(progress.count_within(reach)).items()})
    threshold = short = pool.ranked[reach - 1].item()
    if given is None:
        short = cuts.shorten(threshold, pool.ranked, reach - 1, is_lower)
    else:
        threshold = short = given
    caught = round(float(seen.estimate)) if seen.labelled else math.nan
    cells = caught, reach - caught, math.nan, math.nan
    data = DataSummary(
        provenance,
        projection=None,
        is_coarse=False,
        n_rows=len(pool.scores),
        positive_rows=sum(progress.labels.values()),
        n_samples=len(pool.scores),
        score_type=pool.scores.dtype,
        fingerprint=pool.fingerprint,
        unscored_rows=len(pool.scores) - len(pool),
    )
    tp, fp, fn, tn = (WeightedCount(cell, cell, 1.0) for cell in cells)
    context = PointContext(data, Sample(tp, fp, fn, tn), reach)
    return PoolPoint(threshold, short, *cells, math.nan, math.nan, 0.0, context, seen, risk)


def _goal(progress: Progress) -> Goal:
    terms = progress.terms
    return Goal.parse(confidence_level=terms.confidence_level, min_precision=terms.min_precision)


def pick(progress: Progress, provenance: Provenance) -> PoolPoint:
    """Of a finished search."""
    goal, alpha = _goal(progress), progress.terms.alpha
    if reach := progress.certified_reach():
        return picked_for(point_within(progress, provenance, reach, alpha), goal)
    reaches = progress.tested_reaches()
    best = int(reaches[(progress.count_within(reaches).lower_bound(alpha) / reaches).argmax()])
    closest = point_within(progress, provenance, best, alpha)
    remedy = (
        f"A new plan with a larger {option('budget')} may show it."
        if closest.precision >= progress.terms.min_precision
        else f"Lower {option('min_precision')} in a new plan, or improve the model."
    )
    raise InfeasibleError(
        f"The labels certify no threshold for {goal} at {goal.level} confidence. The closest is "
        f"{rule(closest)}, with a precision of about {percent(closest.precision)} on "
        f"{plural(best, 'flagged row')}. {remedy}",
        closest,
    )


def verdict(progress: Progress, provenance: Provenance) -> Audit:
    """Of an audit, after the rounds that are finished."""
    goal, (status, risk) = _goal(progress), progress.audit()
    point = point_within(progress, provenance, progress.audited, risk)
    reason = f"{rule(point)} {VERBS[status]} {goal} on this pool at {goal.level} confidence."
    if progress.waiting:
        reason += f" The plan waits for {plural(len(progress.waiting), 'more label')}."
    elif status == "inconclusive":
        reason += " The budget is spent."
    floor = progress.terms.min_precision
    evidence = PoolEvidence("min_precision", floor, point.precision, status, point, (risk, risk))
    return Audit(status, reason, goal, point, (evidence,))
