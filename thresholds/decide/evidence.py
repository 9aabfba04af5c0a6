"""What the data says about each requirement at one threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from thresholds.core.metrics import Confusion, Metric
from thresholds.core.output import Json, jsonable
from thresholds.core.tally import Numbers
from thresholds.core.text import count, plural
from thresholds.decide.certify import as_floor, pvalue_to_fail, pvalue_to_pass
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, Requirement
from thresholds.decide.point import OperatingPoint, cluster_fields, describe_counts
from thresholds.stats.binomial import (
    Interval,
    growth_for_power,
    rows_for_power,
    show_interval,
    times_odds,
)
from thresholds.stats.sample import Sample, widest_bounds

Status = Literal["pass", "fail", "inconclusive"]
# The evidence and the counts as they were seen, or with the dropped rows at their worst or best.
Case = tuple[Sample, Confusion]


@dataclass(frozen=True)
class Evidence:
    """What a verdict found of one requirement.

    Attributes
    ----------
    requirement : str
        Its keyword, such as "min_precision".
    limit, observed : float
        The value that was asked for, and the one that was seen.
    status : {"pass", "fail", "inconclusive"}
        The outcome for this requirement alone.
    """

    requirement: str
    limit: float
    observed: float
    status: Status
    _point: OperatingPoint = field(repr=False)
    _alphas: tuple[float, float] | None = field(repr=False)  # for a pass, for a fail

    @cached_property
    def interval(self) -> Interval | None:
        """The two one-sided bounds that decided, or without a confidence level the two-sided 95%.

        None for a limit on a count, and for weights of an unstated kind.
        """
        requirement, context = requirement_of(self), self._point.context
        if not requirement.is_rate:
            return None
        if self._alphas is None:
            return context.interval(requirement.metric, (1 - USUAL_CONFIDENCE) / 2)
        below, above = self._alphas if requirement.is_floor else self._alphas[::-1]
        low, high = (
            widest_bounds(context.cases, requirement.metric, each) for each in (below, above)
        )
        return Interval(float(low[0]), float(high[1]))

    @property
    def labels_needed(self) -> int | None:
        """How large the rate's denominator must be in a fresh sample for an 80% chance to pass."""
        return None if self._plan is None else self._plan[0]

    @property
    def rows_needed(self) -> int | None:
        """`labels_needed` as a number of rows drawn the way this data was."""
        return None if self._plan is None else self._plan[1]

    @property
    def clusters_needed(self) -> int | None:
        """`rows_needed` as a number of clusters like these; None unless the rows have clusters."""
        data = self._point.context.data
        if self.rows_needed is None or data.n_clusters is None:
            return None
        return math.ceil(self.rows_needed * data.n_clusters / data.n_rows)

    @cached_property
    def _plan(self) -> tuple[int, int] | None:
        if self.status != "inconclusive" or self._alphas is None:
            return None
        context = self._point.context
        seen, floor = as_floor(context.sample, requirement_of(self))
        # More rows labelled in the same way would be dropped in the same way.
        if (
            seen.is_withheld
            or not seen.rate > floor + 1e-12
            or turns_on_dropped_rows(self._point, [self])
            or clears_in_hindsight(self)
        ):
            return None
        hits, misses, odds = map(float, seen.in_rows())
        rate, floor = (float(times_odds(share, 1 / odds)) for share in (seen.rate, floor))
        needed: float | None = rows_for_power(rate, floor, self._alphas[0])
        if needed is None:
            return None
        if (other := seen.with_unseen_cluster) is not None:
            limit = as_floor(context.sample, requirement_of(self))[1]
            needed = max(needed, growth_for_power(other, limit, self._alphas[0]) * (hits + misses))
        labels = (
            context.real_rows(requirement_of(self).metric.share.of)
            if context.clusters
            else hits + misses
        )
        labels, rows = (
            math.ceil(round(needed * size / (hits + misses), 6))
            for size in (labels, context.data.n_rows)
        )
        return labels, rows

    def __str__(self) -> str:
        requirement, span = requirement_of(self), show_interval(self.interval, self.limit)
        counts = describe_counts(self._point, requirement.metric)
        if self._point.context.data.projection is not None:
            counts = f"projected: {counts}"
        bounds = span and f", {'95% interval' if self._alphas is None else 'bounds'} {span}"
        return f"{requirement.observed(self._point)} ({counts}){bounds}"

    def to_dict(self) -> dict[str, Json]:
        """The attributes as plain values.

        Returns
        -------
        dict
            Fit for strict JSON.

        Examples
        --------
        >>> th.sweep([1, 0], [0.8, 0.3]).check(0.5, min_recall=1).evidence[0].to_dict()["observed"]
        1.0
        """
        return evidence_fields(self, self._point, with_plan=True)


def evidence_fields(
    evidence: Evidence, point: OperatingPoint, *, with_plan: bool
) -> dict[str, Json]:
    """Working out the labels needed takes milliseconds, which is much for each of many groups."""
    names = ("requirement", "limit", "observed", "status", "interval")
    fields = {name: getattr(evidence, name) for name in names}
    for name in ("labels_needed", "rows_needed", "clusters_needed"):
        fields[name] = getattr(evidence, name) if with_plan else None
    requirement = requirement_of(evidence)
    fields["clusters"] = (
        cluster_fields(point, requirement.metric.share) if requirement.is_rate else None
    )
    return jsonable(fields)


def requirement_of(evidence: Evidence) -> Requirement:
    return Requirement.parse(evidence.requirement, evidence.limit)


def risks(goal: Goal, groups: int = 1) -> tuple[float, float] | None:
    """The chances allowed to a false pass of a rate, and to a false failure."""
    return None if goal.alpha is None else (goal.alpha, goal.alpha / groups / len(goal.rates))


def met_and_missed(
    requirement: Requirement,
    cases: Sequence[Case],
    alphas: tuple[float, float] | None,
    rounding: float,
) -> tuple[Numbers, Numbers]:
    """Where, of one cut or many, a requirement is shown met in every case, and where missed."""
    if alphas is None or not requirement.is_rate:
        met = np.array([requirement.is_met(counts, rounding) for _, counts in cases])
        return met.all(axis=0), ~met.any(axis=0)
    met = np.array([pvalue_to_pass(sample, [requirement]) <= alphas[0] for sample, _ in cases])
    if met.all():  # which spares the second test
        return met[0], ~met[0]
    missed = np.array([pvalue_to_fail(sample, [requirement]) <= alphas[1] for sample, _ in cases])
    return met.all(axis=0), (missed & ~met).all(axis=0)


def _cases_at(point: OperatingPoint) -> list[Case]:
    context = point.context
    return [(context.sample, point), *((case, case.counts()) for case in context.completed)]


def weigh(
    point: OperatingPoint,
    goal: Goal,
    rounding: float,
    *,
    proved: bool | None = None,
    groups: int = 1,
) -> tuple[Evidence, ...]:
    """Judge each requirement at a point.

    `proved` is the outcome of a certified search, which overrides the point's own bounds. Any rate
    that fails in any of so many `groups` fails the check, so they all share that risk.
    """
    alphas, cases = risks(goal, groups), _cases_at(point)

    def status(requirement: Requirement) -> Status:
        if proved and alphas is not None and requirement.is_rate:
            return "pass"
        met, missed = met_and_missed(requirement, cases, alphas, rounding)
        return "pass" if met else "fail" if missed else "inconclusive"

    statuses = {requirement: status(requirement) for requirement in goal.requirements}
    if proved is False and set(statuses.values()) == {"pass"}:
        # The best of many thresholds can clear its own bounds by luck.
        statuses.update(dict.fromkeys(goal.rates, "inconclusive"))
    return tuple(
        Evidence(each.keyword, each.limit, each.metric.of(point), found, point, alphas)
        for each, found in statuses.items()
    )


def clears_in_hindsight(evidence: Evidence) -> bool:
    """Whether a rate is left open only because these rows chose the threshold."""
    point, alphas = evidence._point, evidence._alphas  # noqa: SLF001
    met, _ = met_and_missed(requirement_of(evidence), _cases_at(point), alphas, 0.0)
    return evidence.status == "inconclusive" and bool(met)


def turns_on_dropped_rows(point: OperatingPoint, evidence: Sequence[Evidence]) -> bool:
    """Whether some requirement is left open on a rate that the dropped rows could change."""
    open_ones = [requirement_of(each).metric for each in evidence if each.status == "inconclusive"]
    return any(differs_by_case(metric, _cases_at(point)) for metric in open_ones)


def differs_by_case(metric: Metric, cases: Sequence[Case]) -> Numbers:
    """Where the dropped rows could change a metric."""
    seen, *completed = (metric.of(counts) for _, counts in cases)
    return np.any([~np.isclose(each, seen, rtol=1e-12, atol=0) for each in completed], axis=0)


def overall_status(statuses: Sequence[Status]) -> Status:
    if "fail" in statuses:
        return "fail"
    return "inconclusive" if "inconclusive" in statuses else "pass"


def most_demanding(evidence: Sequence[Evidence]) -> Evidence | None:
    """The open requirement that needs the most rows; None if more rows would not bring a pass."""
    unsettled = [each for each in evidence if each.status != "pass"]
    if not unsettled or any(each.rows_needed is None for each in unsettled):
        return None
    return max(unsettled, key=lambda each: each.rows_needed or 0)


def labels_advice(point: OperatingPoint, evidence: Sequence[Evidence]) -> list[str]:
    if any(map(clears_in_hindsight, evidence)):
        return [
            "These counts would pass at a threshold that was fixed in advance, but the best of "
            "many can clear its bounds by luck. Check this threshold on a fresh sample."
        ]
    worst = most_demanding(evidence)
    if worst is None or worst.labels_needed is None or worst.rows_needed is None:
        return []
    metric, data = requirement_of(worst).metric, point.context.data
    drawn = data.design.how_drawn if data.projection is None else "sampled like these"
    size = f"{count(worst.rows_needed)} rows"
    if data.from_clusters:
        size = f"{plural(worst.clusters_needed or 0, data.design.noun)} with {size},"
    return [
        f"If the true {metric.name} is {metric.show(worst.observed, worst.limit)}, a fresh sample "
        f"with {count(worst.labels_needed)} {metric.share.of.noun} (about "
        f"{size} {drawn}) has an 80% chance of passing at this threshold."
    ]
