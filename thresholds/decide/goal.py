"""What the user asks of a threshold: requirements, an objective and a confidence level."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Generic, ParamSpec, Self, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from thresholds.core import text
from thresholds.core.arguments import amount, as_meant, confidence, rate
from thresholds.core.errors import InputError
from thresholds.core.metrics import (
    METRICS,
    Confusion,
    Cost,
    Metric,
    Share,
    metric_named,
    parse_cost,
)
from thresholds.core.tally import Array, Numbers
from thresholds.core.text import option
from thresholds.decide.context import EPSILON, Context
from thresholds.inputs.labels import Label
from thresholds.inputs.provenance import Provenance

USUAL_CONFIDENCE = 0.95
OBJECTIVES = {name: metric for name, metric in METRICS.items() if metric.higher_is_better}
LIMITED = sorted((m for m in METRICS.values() if m.limits), key=lambda m: m.is_rows_flagged)
# Each keyword that sets a limit, aliases included, with its metric and whether it is a floor.
LIMIT_KEYWORDS = {
    f"{side}_{name}": (metric, side == "min")
    for metric in LIMITED
    for side in metric.limits
    for name in (metric.name, *metric.aliases)
}

Objective = str | Callable[..., ArrayLike]
P = ParamSpec("P")
Result = TypeVar("Result")
Limit = TypeVar("Limit")
GroupLimit = float | Mapping[Any, float | None]


class _Limits(TypedDict, Generic[Limit], total=False):
    """`LIMIT_KEYWORDS`, for type checkers and editors."""

    min_precision: Limit | None
    min_ppv: Limit | None
    min_recall: Limit | None
    min_sensitivity: Limit | None
    min_tpr: Limit | None
    max_fpr: Limit | None
    min_specificity: Limit | None
    min_tnr: Limit | None
    min_npv: Limit | None
    max_flagged_rate: Limit | None
    min_flagged: Limit | None
    max_flagged: Limit | None


Limits = _Limits[float]
GroupLimits = _Limits[GroupLimit]


def takes_limits(function: Callable[P, Result]) -> Callable[P, Result]:
    """Spell out a function's `**limits` in its signature, for `help` and the reference."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    kind: Any = GroupLimit if "GroupLimit" in str(rest.annotation) else float
    limits = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind | None
        )
        for name in LIMIT_KEYWORDS
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *limits])
    return function


@dataclass(frozen=True)
class Requirement:
    """An inclusive limit on one metric.

    The metric's row says which of three kinds it is. A confidence level covers a limit on a *rate*,
    and leaves one on a *count* as observed. Any other, such as on F1, refuses a confidence level.
    """

    metric: Metric
    is_floor: bool
    limit: float
    # If it differs by group: each one's limit, or None. Only what `for_group` gives can be judged.
    by_name: Mapping[Label, float | None] | None = field(default=None, hash=False)

    @classmethod
    def parse(cls, keyword: str, limit: object) -> Self:
        metric, is_floor = LIMIT_KEYWORDS[keyword]

        def checked(value: object) -> float:
            if metric.format == "percent":
                return rate(keyword, value)
            return as_meant(amount(keyword, value))

        if not isinstance(limit, Mapping):
            return cls(metric, is_floor, checked(limit))
        by_name = {name: None if own is None else checked(own) for name, own in limit.items()}
        return cls(metric, is_floor, math.nan, by_name)

    def for_group(self, name: Label) -> Self | None:
        return self if self.by_name is None else self.for_all(self.by_name[name])

    def for_all(self, limit: float | None) -> Self | None:
        return None if limit is None else replace(self, limit=limit, by_name=None)

    @property
    def keyword(self) -> str:
        return f"{'min' if self.is_floor else 'max'}_{self.metric.name}"

    @property
    def is_rate(self) -> bool:
        return self.metric.is_rate

    @property
    def is_rows_flagged(self) -> bool:
        return self.metric.is_rows_flagged

    @property
    def share(self) -> Share:
        """The share of rows that a limit on a rate keeps high: recall, for a ceiling on misses."""
        own = self.metric.share
        return own if self.is_floor else Share(own.misses, own.of)

    @property
    def floor(self) -> float:
        """The least that `share` may be."""
        return self.limit if self.is_floor else 1 - self.limit

    @property
    def wants_strict(self) -> bool:
        """Whether a stricter threshold helps to meet it, as with a floor on precision."""
        return self.metric.when_loosened == ("falls" if self.is_floor else "rises")

    @property
    def wants_loose(self) -> bool:
        """Whether a looser one does, as with a floor on recall. A floor on F1 wants neither."""
        return self.metric.when_loosened == ("rises" if self.is_floor else "falls")

    @property
    def allows_confidence(self) -> bool:
        """Whether a goal that has it can be certified."""
        if self.metric.is_monotone:
            return True
        # The search starts where such a rate is best, so it can only keep it from getting worse.
        return self.is_rate and self.is_floor == self.metric.higher_is_better

    def as_rate(self, n_samples: float) -> Self:
        """Turn a limit on a count into one on its share of the rows, which can be tested."""
        if not self.is_rows_flagged:
            return self
        return replace(self, metric=Confusion.flagged_rate, limit=min(self.limit / n_samples, 1))

    def is_met(self, counts: Confusion, rounding: float = 0.0) -> Numbers:
        """Tell whether a point, or each cut of a sweep, meets the limit. NaN never does.

        A quotient of whole counts rounds as the limit did when it was typed, so 7 / 100 is 0.07
        and needs no slack. Other counts get as much as their sums may be off.
        """
        room = min(self.limit, 1 - self.limit) if self.is_rate else self.limit
        slack = rounding * room + 2 * EPSILON * self.limit if rounding and room else 0.0
        values = self.metric.of(counts)
        return values >= self.limit - slack if self.is_floor else values <= self.limit + slack

    def margin(self, counts: Confusion) -> Numbers:
        """Measure by how much it is met: below zero if missed, and for a count as a share."""
        room = (self.metric.of(counts) - self.limit) * (1 if self.is_floor else -1)
        return room / max(self.limit, 1) if self.is_rows_flagged else room

    def observed(self, counts: Confusion[float]) -> str:
        """Write the metric with its value, such as "precision 89.96%"."""
        return f"{self.metric.name} {self.metric.show(self.metric.of(counts), self.limit)}"

    @property
    def stated_limit(self) -> str:
        if self.metric.format == "percent":
            return text.stated_percent(self.limit)
        return f"{self.limit:,.15g}"

    @property
    def bound(self) -> str:
        return f"{'>=' if self.is_floor else '<='} {self.stated_limit}"

    def __str__(self) -> str:
        if self.by_name is not None:
            return f"the {'floors' if self.is_floor else 'ceilings'} on {self.metric.name}"
        return f"{self.metric.name} {self.bound}"


def all_of(requirements: Iterable[Requirement]) -> str:
    return " and ".join(map(str, requirements))


def parse_limits(limits: dict[str, object]) -> tuple[Requirement, ...]:
    """Make the requirements that some keywords set, in the order of the metric table."""
    found: dict[str, tuple[str, Requirement]] = {}
    for keyword, limit in limits.items():
        if keyword not in LIMIT_KEYWORDS:
            raise TypeError(
                f"Unexpected keyword argument {keyword!r}. "
                f"The requirements are {', '.join(LIMIT_KEYWORDS)}."
            )
        if limit is None:
            continue
        requirement = Requirement.parse(keyword, limit)
        if requirement.keyword in found:
            both = f"{option(found[requirement.keyword][0])} and {option(keyword)}"
            raise InputError(f"{both} are two names for one requirement. Give one of them.")
        found[requirement.keyword] = keyword, requirement
    return tuple(found[keyword][1] for keyword in LIMIT_KEYWORDS if keyword in found)


@dataclass(frozen=True)
class Goal:
    """The checked arguments of `pick` or `check`."""

    requirements: tuple[Requirement, ...] = ()
    maximize: Objective | None = None
    costs: tuple[Cost, Cost] | None = None  # of a false alarm, of a miss
    confidence_level: float | None = None
    has_value: bool = field(default=False, compare=False)  # whether the rows have amounts
    selective: bool = field(default=False, compare=False)  # whether they are right and wrong

    @classmethod
    def parse(cls, *args: object, **keywords: object) -> Self:
        """Check the arguments of `parse_for_groups` for one sweep, where a limit is one number."""
        goal = cls.parse_for_groups(*args, **keywords)
        if goal.by_group:
            keyword = option(goal.by_group[0].keyword)
            where = "sweep_groups or sweep_classes"
            if text.on_command_line():
                where = "--by or --classes"
            raise InputError(
                f"{keyword} differs by group or class, which only pick, check and "
                f"plot can apply, and only with {where}. Here, give it one number."
            )
        return goal

    @classmethod
    def parse_for_groups(
        cls,
        maximize: object = None,
        cost_fp: object = None,
        cost_fn: object = None,
        confidence_level: object = None,
        **limits: object,
    ) -> Self:
        """Check the arguments for groups or classes, whose limits may be given by name."""
        costs = _parse_costs(cost_fp, cost_fn, maximize)
        level = None if confidence_level is None else confidence(confidence_level)
        if maximize is not None and not callable(maximize):
            maximize = metric_named(maximize, "maximize", OBJECTIVES.values()).name
        goal = cls(parse_limits(limits), maximize, costs, level)
        if level is None:
            return goal
        for each in goal.requirements:
            if not each.allows_confidence:
                raise InputError(
                    f"{option(each.keyword)} can only be judged as observed, so "
                    f"{option('confidence_level')} cannot cover it. Leave out one of the two, or "
                    f"limit rates such as {option('min_precision')} and {option('min_recall')}."
                )
        if not goal.rates:
            raise InputError(
                f"{option('confidence_level')} needs a rate to be confident about. Add one, such "
                f"as {option('min_precision')}, {option('min_recall')} or {option('max_fpr')}."
            )
        return goal

    def on(self, context: Context) -> Self:
        """Apply the goal to some data, and refuse what cannot mean anything there."""
        self.validate_for_rows(context.provenance, context.n_positives + context.n_negatives)
        return self.for_provenance(context.provenance)

    def for_provenance(self, provenance: Provenance) -> Self:
        has_value, selective = provenance.value is not None, provenance.selective
        if (has_value, selective) == (self.has_value, self.selective):
            return self
        return replace(self, has_value=has_value, selective=selective)

    def validate_for_rows(self, provenance: Provenance, n_samples: float) -> None:
        """Refuse what cannot mean anything for some rows, which need not have scores yet."""
        design = provenance.design
        if self.asks_for_value and provenance.value is None:
            asker = "A cost of 'value'" if self.costs else option("maximize", self.maximize)
            raise InputError(f"{asker} needs an amount for each row. Sweep with {option('value')}.")
        if self.confidence_level is not None:
            design.require_inference()
        for each in self.count_limits.requirements:
            # Weights of an unknown kind may well add up to less than one row.
            if design.allows_inference and 0 < each.limit < 1:
                rows = round(each.limit * n_samples)
                other = "" if each.is_floor else f", or use {option('max_flagged_rate')}"
                raise InputError(
                    f"{option(each.keyword)} is a number of rows, not a share. For "
                    f"{text.stated_percent(each.limit)} of these rows write {rows}{other}."
                )

    @property
    def asks_for_value(self) -> bool:
        """Whether the user's own objective totals amounts."""
        named = METRICS.get(self.maximize) if isinstance(self.maximize, str) else None
        return "value" in (self.costs or ()) or (named is not None and named.of_value)

    @property
    def in_rows(self) -> Self:
        """The goal for resamples and tests, in which value cannot stand in for recall."""
        stands_in = self.objective == "value_caught" and not self.asks_for_value
        return replace(self, maximize="recall") if stands_in else self

    @property
    def limits(self) -> dict[str, Any]:
        """The requirements by keyword."""
        return {
            each.keyword: each.limit if each.by_name is None else dict(each.by_name)
            for each in self.requirements
        }

    @property
    def by_group(self) -> tuple[Requirement, ...]:
        """The requirements whose limits differ by group or class."""
        return tuple(each for each in self.requirements if each.by_name is not None)

    def for_group(self, name: Label) -> Self:
        """Keep what is asked of one group or class."""
        if not self.by_group:
            return self
        own = (each.for_group(name) for each in self.requirements)
        return replace(self, requirements=tuple(filter(None, own)))

    @property
    def shared(self) -> Self:
        """The part of the goal that can be said of all the groups' rows together."""
        if not self.by_group:
            return self
        kept = tuple(each for each in self.requirements if each not in self.by_group)
        maximize = self.maximize if self.maximize or self.costs else self.objective
        level = self.confidence_level if any(each.is_rate for each in kept) else None
        return replace(self, requirements=kept, maximize=maximize, confidence_level=level)

    @property
    def rates(self) -> tuple[Requirement, ...]:
        """The requirements that a confidence level covers."""
        return tuple(each for each in self.requirements if each.is_rate)

    @property
    def count_limits(self) -> "Goal":
        """The limits on counts, which are judged as observed even at a confidence level."""
        return Goal(tuple(each for each in self.requirements if each.is_rows_flagged))

    @property
    def allows_confidence(self) -> bool:
        return all(each.allows_confidence for each in self.requirements)

    def limit_on(self, metric: Metric) -> float | None:
        """Find the limit on a metric that is no count, if there is one."""
        limits = (each.limit for each in self.requirements if each.metric is metric)
        return None if metric.is_rows_flagged else next(limits, None)

    def has_floor_on(self, share: Share) -> bool:
        """Tell whether a floor, or a ceiling on its complement, keeps a share above zero."""
        return any(each.share == share and each.floor != 0 for each in self.rates)

    def is_met(self, counts: Confusion, rounding: float = 0.0) -> Array:
        """Tell whether a point, or each cut of a sweep, meets every requirement as observed."""
        met = np.ones(np.shape(counts.tp), bool)
        for requirement in self.requirements:
            met &= requirement.is_met(counts, rounding)
        return met

    def margin(self, counts: Confusion) -> Numbers:
        """Measure the margin of the tightest requirement. It is NaN if one is undefined."""
        return np.min([each.margin(counts) for each in self.requirements], axis=0)

    @property
    def alpha(self) -> float | None:
        return None if self.confidence_level is None else 1 - self.confidence_level

    def shared_among(self, groups: int) -> Self:
        """Divide the risk among so many groups, so that the level covers them all (Bonferroni)."""
        if self.alpha is None:
            return self
        return replace(self, confidence_level=1 - self.alpha / groups)

    @property
    def objective(self) -> str:
        """What a pick optimises: a metric's name, "cost", or "custom" for the user's function."""
        if self.costs is not None:
            return "cost"
        if self.maximize is not None:
            return "custom" if callable(self.maximize) else self.maximize
        if any(each.wants_strict for each in self.requirements):
            return "value_caught" if self.has_value else "recall"
        traded = (each.metric.traded_for for each in self.requirements)
        return next(filter(None, traded), "f1")

    def merit(self, counts: Confusion) -> Numbers:
        """Score some counts by the objective; higher is better. A function needs a context."""
        if callable(self.maximize):
            return _checked(self.maximize(counts), len(counts.tp))
        return METRICS[self.objective].of(counts) if self.costs is None else -self.cost(counts)

    def cost(self, counts: Confusion) -> Numbers:
        """Total the cost of a point, or of each cut of a sweep. Without costs it is None."""
        return None if self.costs is None else counts.cost(fp=self.costs[0], fn=self.costs[1])

    def calling_on(self, as_sweep: Callable[[Context], object]) -> Self:
        """Wrap the user's function, if there is one, to get a sweep in place of a context."""
        if not callable(function := self.maximize):
            return self
        return replace(self, maximize=lambda context: function(as_sweep(context)))

    def without_function(self) -> Self:
        """Drop the user's function, so that a result pickles even if that is a lambda."""
        return replace(self, maximize="custom") if callable(self.maximize) else self

    def shown_metrics(self, *, with_objective: bool) -> list[Metric]:
        """List precision and recall, and whatever else the goal is about."""
        names = ["precision", "flagged_rate" if self.selective else "recall"]
        names += [each.metric.name for each in self.requirements]
        is_told_by_coverage = self.selective and self.requirements and not self.maximize
        if with_objective and self.objective in METRICS and not is_told_by_coverage:
            names += [*METRICS[self.objective].made_of, self.objective]
        shown = [METRICS[name] for name in dict.fromkeys(names)]
        # The share of value is shown with the amounts behind it.
        of_rows = [each for each in shown if not each.of_value]
        return [*of_rows, Confusion.value_recall] if self.has_value else of_rows

    @property
    def level(self) -> str:
        """The confidence level in words, such as "95%"."""
        return text.stated_percent(self.confidence_level or USUAL_CONFIDENCE)

    @property
    def reached(self) -> str:
        """The words for what a qualifying threshold does, such as "reaches recall >= 80%"."""
        if self.confidence_level is None:
            return f"reaches {self}"
        return f"can be certified for {self} at {self.level} confidence"

    @property
    def aim(self) -> str:
        """The objective in words, such as "the best recall"."""
        if self.objective in METRICS and METRICS[self.objective].of_value:
            return "the most value caught"
        aims = {"cost": "the lowest cost", "custom": "your objective"}
        return aims.get(self.objective, f"the best {self.objective}")

    def how_chosen(self, too_few: str | None = None) -> str:
        """Say what a pick promises. `too_few` is why the labels cannot give a guarantee."""
        rates = self.rates
        if self.confidence_level is not None:
            return f"Certified at {self.level} confidence: {all_of(rates)} on new data like this."
        if not rates:
            totals_amounts = self.objective == "value_caught" or self.asks_for_value
            worse = "worse" if totals_amounts else "a little worse"
            return f"Chosen for {self.aim} on this data, so new data may do {worse}."
        risk = "miss these limits"
        if len(rates) == 1 and self.allows_confidence and not self.by_group:
            risk = f"{'fall below' if rates[0].is_floor else 'rise above'} {rates[0].stated_limit}"
        remedy = option("confidence_level", "95%" if text.on_command_line() else 0.95)
        chosen = f"Chosen on this data, so new data may {risk}."
        if not self.allows_confidence:
            return chosen
        if too_few is not None:
            return f"{chosen}\nThe labels are too few for a guarantee: {too_few}."
        return f"{chosen} Add {remedy} for a threshold that holds."

    def value_caveats(self) -> list[str]:
        """Keep a total of value from being taken for certified, where rates beside it are."""
        if self.has_value and self.confidence_level is not None:
            return ["The confidence level does not cover totals of value."]
        return []

    def __str__(self) -> str:
        return all_of(self.requirements)


def _parse_costs(cost_fp: object, cost_fn: object, maximize: object) -> tuple[Cost, Cost] | None:
    if cost_fp is None and cost_fn is None:
        return None
    both = f"{option('cost_fp')} and {option('cost_fn')}"
    if cost_fp is None or cost_fn is None:
        raise InputError(f"Give both {both}: the cost of one false alarm and of one miss.")
    if maximize is not None:
        raise InputError(f"A pick has one objective. Give {option('maximize')}, or {both}.")
    costs = parse_cost("cost_fp", cost_fp), parse_cost("cost_fn", cost_fn)
    if any(each != "value" and each > 1e200 for each in costs):
        raise InputError(
            f"{both} must be at most 1e200, or their totals overflow. Scale both down."
        )
    if not any(costs):
        raise InputError(f"{both} are both zero, so every threshold is free. Raise one of them.")
    return costs


def _checked(values: ArrayLike, length: int) -> Array:
    array = np.asarray(values)
    if array.shape != (length,) or array.dtype.kind not in "biuf":
        raise InputError(
            f"The function given as {option('maximize')} returned {array.dtype} values of shape "
            f"{array.shape}. Return one number for each of the sweep's {length:,} thresholds."
        )
    return array.astype(np.float64, copy=False)
