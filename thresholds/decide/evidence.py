"""What the data says about each requirement at one threshold.

At a confidence level each rate gets two one-sided exact binomial tests (Clopper and Pearson, 1934):
that it meets its limit, and that it misses it. If neither succeeds it is inconclusive. A pass needs
every rate to pass, so each may take the whole risk; a failure needs only one, so the rates and the
groups share that risk (Bonferroni). The tests assume a threshold that was fixed in advance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import Literal

from thresholds.core.output import Json, jsonable
from thresholds.core.text import count, plural
from thresholds.decide.certify import as_floor
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, Requirement
from thresholds.decide.point import (
    OperatingPoint,
    cases_at,
    cluster_fields,
    interval_at,
    reading,
    rounded_effective_size,
)
from thresholds.decide.wording import in_brackets
from thresholds.stats.binomial import POWER, Interval, growth_for_power, rows_for_power, times_odds

Status = Literal["pass", "fail", "inconclusive"]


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
        requirement = requirement_of(self)
        if self._alphas is None or not requirement.is_rate:
            return interval_at(self._point, requirement.metric, (1 - USUAL_CONFIDENCE) / 2)
        below, above = self._alphas if requirement.is_floor else self._alphas[::-1]
        low, _ = cases_at(self._point).bounds(requirement.metric, below)
        _, high = cases_at(self._point).bounds(requirement.metric, above)
        return Interval(float(low), float(high))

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
        """The rows of the denominator that are needed, and the rows in all."""
        requirement, context = requirement_of(self), self._point.context
        if self.status != "inconclusive" or self._alphas is None or not requirement.is_rate:
            return None
        seen, floor = as_floor(context.sample, requirement)
        # More rows labelled in the same way would be dropped in the same way.
        if (
            seen.is_withheld
            or not seen.rate > floor + 1e-12
            or turns_on_dropped_rows(self._point, [self])
            or clears_in_hindsight(self)
        ):
            return None
        # The power is that of a binomial test on equal, independent rows with the same variance.
        hits, misses, odds = map(float, seen.in_rows())
        effective, alpha = hits + misses, self._alphas[0]
        needed: float | None = rows_for_power(
            float(times_odds(seen.rate, 1 / odds)), float(times_odds(floor, 1 / odds)), alpha
        )
        if needed is None:
            return None
        real = context.real_rows(requirement.share.of)
        if seen.with_unseen_cluster is not None:
            growth = growth_for_power(seen.with_unseen_cluster, floor, alpha)
            needed = max(needed, growth * effective)
        elif not context.data.design.counts_rows:
            # A fresh sample may draw fewer heavy rows, and its effective size varies with them.
            variance = needed * max(1 - effective / real, 0)
            needed += NormalDist().inv_cdf(POWER) * math.sqrt(variance)
        # The real rows must grow by the same factor as those.
        labels, rows = (
            math.ceil(round(needed * size / effective, 6)) for size in (real, context.data.n_rows)
        )
        return labels, rows

    def __str__(self) -> str:
        found = reading(self._point, requirement_of(self).metric, self.limit, self.interval)
        counts = found.counts
        if self._point.context.data.projection is not None:
            counts = f"projected: {counts}" if counts else "projected"
        said = f"{found.name} {found.value} {in_brackets(counts)}".rstrip()
        if not found.interval:
            return said
        return f"{said}, {'95% interval' if self._alphas is None else 'bounds'} {found.interval}"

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
    """Make the JSON. The labels needed take milliseconds, so many groups go without that plan."""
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
    """Find the chances allowed to a false pass of a rate, and to a false failure."""
    if goal.alpha is None or not goal.rates:
        return None
    return goal.alpha, goal.alpha / groups / len(goal.rates)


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
    alphas, cases = risks(goal, groups), cases_at(point)

    def status(requirement: Requirement) -> Status:
        if proved and alphas is not None and requirement.is_rate:
            return "pass"
        met, missed = cases.met_and_missed(requirement, alphas, rounding)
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
    """Tell whether a rate is left open only because these rows chose the threshold."""
    point, alphas = evidence._point, evidence._alphas  # noqa: SLF001
    met, _ = cases_at(point).met_and_missed(requirement_of(evidence), alphas, 0.0)
    return evidence.status == "inconclusive" and bool(met)


def turns_on_dropped_rows(point: OperatingPoint, evidence: Sequence[Evidence]) -> bool:
    """Tell whether a requirement is left open on a rate that the dropped rows could change."""
    open_ones = [requirement_of(each).metric for each in evidence if each.status == "inconclusive"]
    return any(map(cases_at(point).could_change, open_ones))


def overall_status(statuses: Sequence[Status]) -> Status:
    if "fail" in statuses:
        return "fail"
    return "inconclusive" if "inconclusive" in statuses else "pass"


def most_demanding(evidence: Sequence[Evidence]) -> Evidence | None:
    """Find the open requirement that needs the most rows, if more rows would bring a pass."""
    unsettled = [each for each in evidence if each.status != "pass"]
    if not unsettled or any(each.rows_needed is None for each in unsettled):
        return None
    return max(unsettled, key=lambda each: each.rows_needed or 0)


def labels_advice(point: OperatingPoint, evidence: Sequence[Evidence]) -> list[str]:
    """Say what sample would settle the requirements that are left open."""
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
    if data.is_clustered:
        size = f"{plural(worst.clusters_needed or 0, data.design.noun)} with {size},"
    return [
        f"If the true {metric.name} is {metric.show(worst.observed, worst.limit)}, a fresh sample "
        f"with {count(worst.labels_needed)} {metric.share.of.noun} (about "
        f"{size} {drawn}) has an 80% chance of passing at this threshold.",
        *_uneven_weights(point, requirement_of(worst)),
    ]


def _uneven_weights(point: OperatingPoint, rate: Requirement) -> list[str]:
    """Name the weights as the cause, if they make many rows count as few."""
    context = point.context
    if context.data.design.counts_rows or context.clusters:
        return []
    rows = context.real_rows(rate.share.of)
    size = rounded_effective_size(float(context.effective_size(rate.metric.share)), rows)
    if not 0 < size < rows / 2:
        return []
    return [
        f"So many are needed because a few heavy rows make these {count(rows)} "
        f"{rate.share.of.noun} worth about {count(size)} of equal weight."
    ]
