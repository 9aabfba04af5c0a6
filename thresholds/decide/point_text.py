"""An operating point in words: the rule, each rate with its counts, and what to be wary of."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from thresholds.core import cuts, text
from thresholds.core.text import count, option, percent, plural

if TYPE_CHECKING:
    from thresholds.core.curve import Origin
    from thresholds.decide.goal import Goal
    from thresholds.decide.point import OperatingPoint
    from thresholds.stats.binomial import Interval

HANDFUL = 10


def describe(point: OperatingPoint) -> str:
    goal = point._goal
    lines = [f"Flag when {rule(point)}", rates_table(point, goal), f"  {outcome(point, goal)}"]
    if goal is not None:
        lines.append(how_chosen(goal))
    return "\n".join([*lines, *caveats(point)])


def rule(point: OperatingPoint) -> str:
    return cuts.rule(point._origin.score_name, point.short_threshold, point.lower_is_positive)


def counts_behind(point: OperatingPoint, metric: str) -> str:
    """Such as "1,755 of 1,950 flagged"; empty for a metric that is not a share."""
    if metric == "accuracy":
        return f"always answering the larger class gets {percent(point.baseline_accuracy)}"
    shares = {
        "precision": (point.tp, point.flagged, "flagged"),
        "recall": (point.tp, point.n_positives, "positives"),
        "fpr": (point.fp, point.n_negatives, "negatives"),
        "specificity": (point.tn, point.n_negatives, "negatives"),
        "npv": (point.tn, point.tn + point.fn, "not flagged"),
        "flagged": (point.flagged, point.n_samples, "in all"),
    }
    if metric not in shares:
        return ""
    part, whole, noun = shares[metric]
    return f"{count(part)} of {count(whole)} {noun}"


def shown_metrics(goal: Goal | None) -> list[str]:
    """Precision and recall, and whatever else the goal is about."""
    wanted = ["precision", "recall"]
    if goal is not None:
        wanted += [requirement.metric for requirement in goal.requirements]
    return list(dict.fromkeys(wanted))


def shown_value(point: OperatingPoint, metric: str, goal: Goal | None) -> str:
    value = getattr(point, metric)
    if metric in ("f1", "mcc", "youden", "lift"):
        return text.decimal(value, 3)
    if metric == "flagged":
        return count(value)
    return percent(value, against=None if goal is None else goal.rate_limits.get(metric))


def show_interval(interval: Interval | None, against: float | None = None) -> str:
    if interval is None or interval.low != interval.low:
        return ""
    return " to ".join(percent(end, against=against) for end in interval)


def rates_table(point: OperatingPoint, goal: Goal | None) -> str:
    metrics = shown_metrics(goal)
    if goal is not None and goal.objective_name not in (*metrics, "cost", "custom"):
        metrics.append(goal.objective_name)
    rows = []
    for metric in metrics:
        behind = counts_behind(point, metric)
        # A picked point meets its limits, so rounding onto one misleads nobody.
        rows.append([metric, shown_value(point, metric, None), behind and f"({behind})"])
    return text.table(rows, left=(0, 2), indent="  ")


def outcome(point: OperatingPoint, goal: Goal | None = None) -> str:
    """The mistakes as counts, at the production volume if there is one."""
    alarms, missed = plural(point.fp, "false alarm"), f"{count(point.fn)} missed"
    line = f"{alarms}, {missed}"
    if point._projection is not None:
        line = f"Expected in {point._projection.describe(point.n_samples)}: "
        line += f"{count(point.tp)} caught, {missed}, {alarms}"
    if goal is not None and goal.costs is not None:
        line += f", total cost {count(goal.cost(point))}"
    return line


def how_chosen(goal: Goal) -> str:
    if goal.confidence_level is not None:
        rates = " and ".join(str(each) for each in goal.requirements if each.is_rate)
        level = text.stated_percent(goal.confidence_level)
        return f"Certified at {level} confidence: {rates} on new data like this."
    limits = [each for each in goal.requirements if each.is_rate]
    if not limits:
        best = {"cost": "the lowest cost", "custom": "your objective"}
        aim = best.get(goal.objective_name, f"the best {goal.objective_name}")
        return f"Chosen for {aim} on this data, so new data may do a little worse."
    risk = "miss these limits"
    if len(limits) == 1:
        risk = f"{'fall below' if limits[0].is_floor else 'rise above'} {limits[0].stated_limit}"
    remedy = option("confidence_level", "95%" if text.on_command_line() else 0.95)
    return f"Chosen on this data, so new data may {risk}. Add {remedy} for a threshold that holds."


def caveats(point: OperatingPoint, *, shows_bounds: bool = False) -> list[str]:
    """What a reader could not tell from the rates."""
    notes = thin_evidence(point)
    uses_bounds = shows_bounds or point.confidence_level is not None
    if uses_bounds and point._origin.weight_kind == "sampling":
        notes.append("With sampling weights, bounds and guarantees are approximate.")
    return notes + data_notes(point._origin) + given_up(point)


def given_up(point: OperatingPoint) -> list[str]:
    """What a pick from a coarse sweep may have cost."""
    recall = point.max_recall_given_up
    if not point._origin.is_coarse or math.isnan(recall):
        return []
    if not recall:
        return ["An exact sweep would give this pick no more recall."]
    digits = max(1 - math.floor(math.log10(100 * recall)), 0)
    points = math.ceil(recall * 10 ** (digits + 2) - 1e-9) / 10**digits
    return [f"An exact sweep would add at most {points:.{digits}f} percentage points of recall."]


def thin_evidence(point: OperatingPoint) -> list[str]:
    """A warning when the precision rests on a handful of real rows."""
    sample, rows = point._sample, point._rows_flagged
    if rows == 0:
        return ["Nothing is flagged at this threshold."]
    if rows < HANDFUL:
        return [f"This rests on only {plural(rows, 'flagged row')} in the data."]
    if not point._has_row_counts:
        return []
    hits, alarms = (float(side.effective()[0]) for side in (sample.tp, sample.fp))
    trial = sample.trial("precision")
    magnified = trial.misses.unit > 1.01 * trial.hits.unit
    if (point._projection is None and not magnified) or min(hits, alarms) >= HANDFUL:
        return []
    few = plural(round(min(hits, alarms)), "false alarm" if alarms < hits else "true positive")
    low, high = point.interval("precision")
    return [
        f"This rests on a handful of rows: the real data has {few} here, "
        f"so precision could be anywhere from {percent(low)} to {percent(high)}."
    ]


def data_notes(origin: Origin) -> list[str]:
    notes = []
    if origin.n_dropped:
        notes.append(f"Dropped {plural(origin.n_dropped, 'row')} with a missing value.")
    if origin.is_coarse:
        notes.append(
            "Coarse sweep: counts are exact, but thresholds between the kept ones were not seen."
        )
    return notes
