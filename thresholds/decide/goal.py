"""What the user asks of a threshold: requirements, an objective and a confidence level."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from thresholds.core import text
from thresholds.core.arguments import amount, choice, confidence, rate
from thresholds.core.curve import EPSILON, Curve
from thresholds.core.errors import InputError
from thresholds.core.metrics import METRICS
from thresholds.core.text import option
from thresholds.stats.sample import require_weight_kind

REQUIREMENTS = ("min_precision", "min_recall", "max_fpr", "min_flagged", "max_flagged")
OBJECTIVES = tuple(name for name, metric in METRICS.items() if metric.higher_is_better)

Objective = str | Callable[[Any], Any]


@dataclass(frozen=True)
class Requirement:
    """An inclusive limit on one metric, named by its keyword."""

    name: str
    limit: float

    @classmethod
    def parse(cls, name: str, limit: object) -> Self:
        return cls(name, (amount if name.endswith("flagged") else rate)(name, limit))

    @property
    def metric(self) -> str:
        return self.name[4:]

    @property
    def is_floor(self) -> bool:
        return self.name.startswith("min")

    @property
    def is_rate(self) -> bool:
        return self.metric != "flagged"

    def is_met(self, counts: Any, rounding: float = 0.0) -> Any:
        """Whether a point, or each row of a sweep, meets the limit. NaN never does.

        A quotient of whole counts rounds as the limit did when it was typed, so 7 / 100 is 0.07
        and needs no slack. Other counts get as much as their sums may be off.
        """
        room = min(self.limit, 1 - self.limit) if self.is_rate else self.limit
        slack = rounding * room + 2 * EPSILON * self.limit if rounding and room else 0.0
        values = getattr(counts, self.metric)
        return values >= self.limit - slack if self.is_floor else values <= self.limit + slack

    def show(self, value: float) -> str:
        """A value of this metric, never rounded onto the limit."""
        return text.percent(value, against=self.limit) if self.is_rate else text.count(value)

    @property
    def stated_limit(self) -> str:
        return text.stated_percent(self.limit) if self.is_rate else f"{self.limit:,.15g}"

    def __str__(self) -> str:
        return f"{self.metric} {'>=' if self.is_floor else '<='} {self.stated_limit}"


@dataclass(frozen=True)
class Goal:
    """The checked arguments of `pick` or `check`."""

    requirements: tuple[Requirement, ...] = ()
    maximize: Objective | None = None
    costs: tuple[float, float] | None = None  # of a false alarm, of a miss
    confidence_level: float | None = None

    @classmethod
    def parse(
        cls,
        *,
        maximize: Objective | None = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        confidence_level: float | None = None,
        **limits: float | None,
    ) -> Self:
        for name in limits:
            choice("requirement", name, REQUIREMENTS)
        given = [name for name in REQUIREMENTS if limits.get(name) is not None]
        if maximize is not None and not callable(maximize):
            choice("maximize", maximize, OBJECTIVES)
        goal = cls(
            tuple(Requirement.parse(name, limits[name]) for name in given),
            maximize,
            _parse_costs(cost_fp, cost_fn, maximize),
            None if confidence_level is None else confidence(confidence_level),
        )
        if confidence_level is not None and not goal.rate_limits:
            raise InputError(
                f"{option('confidence_level')} needs a rate to be confident about. Add "
                f"{option('min_precision')}, {option('min_recall')} or {option('max_fpr')}."
            )
        return goal

    @property
    def limits(self) -> dict[str, float]:
        """The requirements by keyword."""
        return {requirement.name: requirement.limit for requirement in self.requirements}

    @property
    def rate_limits(self) -> dict[str, float]:
        """The requirements that a confidence level covers, by metric."""
        return {each.metric: each.limit for each in self.requirements if each.is_rate}

    @property
    def alpha(self) -> float | None:
        return None if self.confidence_level is None else 1 - self.confidence_level

    @property
    def objective(self) -> Objective:
        """A metric's name, "cost", or the user's function."""
        if self.costs is not None:
            return "cost"
        if self.maximize is not None:
            return self.maximize
        if {"min_precision", "max_fpr", "max_flagged"} & self.limits.keys():
            return "recall"
        return "precision" if "min_recall" in self.limits else "f1"

    @property
    def objective_name(self) -> str:
        return self.objective if isinstance(self.objective, str) else "custom"

    def validate_for(self, curve: Curve) -> None:
        """Refuse what cannot mean anything on this data."""
        if self.confidence_level is not None:
            require_weight_kind(curve._has_row_counts)
        counts_rows = curve._tally.rows is None or curve._origin.weight_kind is not None
        for each in self.requirements:
            if counts_rows and not each.is_rate and 0 < each.limit < 1:
                raise InputError(
                    f"{option(each.name)} is a number of rows, not a share. For "
                    f"{text.stated_percent(each.limit)} of these rows write "
                    f"{round(each.limit * curve.n_samples)}."
                )

    def cost(self, counts: Any) -> Any:
        """The total cost of a point, or of each row of a sweep; None if the goal has no costs."""
        return None if self.costs is None else counts.cost(fp=self.costs[0], fn=self.costs[1])

    def is_met(self, counts: Any, rounding: float = 0.0) -> Any:
        """Whether a point, or each row of a sweep, meets every requirement as observed."""
        met = np.ones(np.shape(counts.tp), bool)
        for requirement in self.requirements:
            met &= requirement.is_met(counts, rounding)
        return met

    def __str__(self) -> str:
        return " and ".join(map(str, self.requirements))


def _parse_costs(cost_fp: object, cost_fn: object, maximize: object) -> tuple[float, float] | None:
    if cost_fp is None and cost_fn is None:
        return None
    both = f"{option('cost_fp')} and {option('cost_fn')}"
    if cost_fp is None or cost_fn is None:
        raise InputError(f"Give both {both}: the cost of one false alarm and of one miss.")
    if maximize is not None:
        raise InputError(f"A pick has one objective. Give {option('maximize')}, or {both}.")
    costs = amount("cost_fp", cost_fp), amount("cost_fn", cost_fn)
    if not any(costs):
        raise InputError(f"{both} are both zero, so every threshold is free. Raise one of them.")
    return costs
