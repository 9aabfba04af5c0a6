"""What the data says about each requirement at one threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from thresholds.core.output import jsonable
from thresholds.core.text import count
from thresholds.decide.goal import Goal, Requirement
from thresholds.decide.point import OperatingPoint
from thresholds.decide.point_text import counts_behind, show_interval
from thresholds.stats.binomial import Interval, rows_for_power, times_odds
from thresholds.stats.certify import as_floor, pvalue_to_fail, pvalue_to_pass

Status = Literal["pass", "fail", "inconclusive"]

USUAL_CONFIDENCE = 0.95
_DENOMINATORS = {"precision": "flagged rows", "recall": "positives", "fpr": "negatives"}


@dataclass(frozen=True)
class Evidence:
    """One requirement of a verdict: its keyword, its limit, the value seen, and the outcome."""

    requirement: str
    limit: float
    observed: float
    status: Status
    _point: OperatingPoint = field(repr=False)
    _alphas: tuple[float, float] | None = field(repr=False)  # for a pass, for a fail

    @property
    def _requirement(self) -> Requirement:
        return Requirement(self.requirement, self.limit)

    @cached_property
    def interval(self) -> Interval | None:
        """The two one-sided bounds that decided, or without a confidence level the two-sided 95%.

        None for a limit on a count, and for weights of an unstated kind.
        """
        requirement, point = self._requirement, self._point
        if not requirement.is_rate or not point._has_row_counts:
            return None
        if self._alphas is None:
            return point.interval(requirement.metric, USUAL_CONFIDENCE)
        below, above = self._alphas if requirement.is_floor else self._alphas[::-1]
        trial = point._sample.trial(requirement.metric)
        return Interval(float(trial.lower_bound(below)), float(trial.upper_bound(above)))

    @property
    def labels_needed(self) -> int | None:
        """How large the rate's denominator must be in a fresh sample for an 80% chance to pass."""
        return None if self._plan is None else self._plan[0]

    @property
    def rows_needed(self) -> int | None:
        """`labels_needed` as a number of rows drawn the way this data was."""
        return None if self._plan is None else self._plan[1]

    @cached_property
    def _plan(self) -> tuple[int, int] | None:
        if self.status != "inconclusive" or self._alphas is None:
            return None
        sample = self._point._sample
        trial, floor = as_floor(sample, self._requirement.metric, self.limit)
        if not trial.rate > floor + 1e-12:
            return None
        hits, misses, odds = map(float, trial.in_rows())
        rate, floor = (float(times_odds(share, 1 / odds)) for share in (trial.rate, floor))
        needed = rows_for_power(rate, floor, self._alphas[0])
        if needed is None:
            return None
        return needed, math.ceil(round(needed * self._point._n_rows / (hits + misses), 6))

    def __str__(self) -> str:
        requirement = self._requirement
        behind = counts_behind(self._point, requirement.metric)
        span = show_interval(self.interval, self.limit)
        bounds = span and f", {'95% interval' if self._alphas is None else 'bounds'} {span}"
        return f"{requirement.metric} {requirement.show(self.observed)} ({behind}){bounds}"

    def to_dict(self) -> dict[str, Any]:
        """The fields above as plain values."""
        names = "requirement limit observed status interval labels_needed rows_needed"
        return jsonable({name: getattr(self, name) for name in names.split()})


def weigh(
    point: OperatingPoint,
    goal: Goal,
    rounding: float,
    *,
    proved: bool | None = None,
    tests: int = 1,
) -> tuple[Evidence, ...]:
    """Judge each requirement at a point.

    `proved` is the outcome of a certified search, which overrides the point's own bounds. `tests`
    is the number of checks, such as groups, of which any one failing would be called a failure.
    """
    alphas = None if goal.alpha is None else (goal.alpha, goal.alpha / tests)

    def status(requirement: Requirement) -> Status:
        if alphas is None or not requirement.is_rate:
            return "pass" if requirement.is_met(point, rounding) else "fail"
        limit = {requirement.metric: requirement.limit}
        if proved or pvalue_to_pass(point._sample, limit) <= alphas[0]:
            return "pass"
        return "fail" if pvalue_to_fail(point._sample, limit) <= alphas[1] else "inconclusive"

    statuses = {requirement: status(requirement) for requirement in goal.requirements}
    if proved is False and set(statuses.values()) == {"pass"}:
        # The best of many thresholds can clear its own bounds by luck.
        statuses.update({each: "inconclusive" for each in statuses if each.is_rate})
    return tuple(
        Evidence(each.name, each.limit, getattr(point, each.metric), found, point, alphas)
        for each, found in statuses.items()
    )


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


def labels_advice(evidence: Sequence[Evidence]) -> list[str]:
    worst = most_demanding(evidence)
    if worst is None or worst.labels_needed is None or worst.rows_needed is None:
        return []
    metric = worst._requirement.metric
    drawn = "rows drawn at random"
    if worst._point._origin.weight_kind == "sampling" or worst._point._projection is not None:
        drawn = "rows sampled like these"
    return [
        f"If the true {metric} is {worst._requirement.show(worst.observed)}, a fresh sample with "
        f"{count(worst.labels_needed)} {_DENOMINATORS[metric]} (about {count(worst.rows_needed)} "
        f"{drawn}) has an 80% chance of passing at this threshold."
    ]
