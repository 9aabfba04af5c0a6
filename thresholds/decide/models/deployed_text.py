"""A comparison at the deployed threshold in words. It has the same parts as `text`."""

import math
from collections.abc import Sequence

import numpy as np

from thresholds.core.metrics import METRICS
from thresholds.core.text import count, percent, stated_percent, wrap
from thresholds.decide.goal import all_of
from thresholds.decide.groups.text import grid, pick_cells, pick_columns
from thresholds.decide.models import text
from thresholds.decide.models.contrast import Contrast
from thresholds.decide.models.deployed import Criterion, Deployed
from thresholds.decide.models.paired_bootstrap import reversed_difference
from thresholds.decide.models.text import shown
from thresholds.decide.point import rule
from thresholds.decide.search import BECAUSE_DROPPED


def _name(ranking: Deployed, criterion: Criterion) -> str:
    if criterion is not None:
        return criterion.metric.name
    return text.measure(ranking.goal) + " at average amounts" * ranking.goal.asks_for_value


def _observed(ranking: Deployed, criterion: Criterion, name: str) -> str:
    model = ranking.models[name]
    if criterion is None and ranking.goal.costs:
        return count(0.0 - model.merit)
    metric = METRICS[ranking.goal.objective] if criterion is None else criterion.metric
    return metric.show(metric.of(model.point))


def _against(ranking: Deployed, criteria: Sequence[Criterion], name: str, other: str) -> str:
    """Such as "recall 12.0% against 96.4%"."""
    parts = (
        f"{_name(ranking, each)} {_observed(ranking, each, name)} against "
        f"{_observed(ranking, each, other)}"
        for each in criteria
    )
    return ", and ".join(dict.fromkeys(parts))


def _where(ranking: Deployed) -> str:
    return f"the deployed threshold, {ranking.threshold:.7g}"


def gate(ranking: Deployed) -> list[str]:
    baseline, where = f"the baseline, {shown(ranking.reference)}", _where(ranking)
    if worse := ranking.regressed:
        verb = "are" if worse[1:] else "is"
        return [f"FAIL: at {where}, {text.all_of(worse)} {verb} worse than {baseline}."]
    if ranking.all_fall_short:
        return [f"FAIL: at {where}, no model meets {ranking.goal}, not even {baseline}."]
    if ranking.status == "inconclusive":
        why = f"because {ranking.withheld}" if ranking.withheld else BECAUSE_DROPPED
        return [f"INCONCLUSIVE: at {where}, a model may be worse than {baseline}, {why}."]
    lines = [f"PASS: at {where}, no model is shown to be worse than {baseline}."]
    if short := [name for name in ranking.models if ranking.missed(name)]:
        verb = "miss" if short[1:] else "misses"
        lines.append(f"Even so, {text.all_of(short)} {verb} {ranking.goal} on this data.")
    return lines


def reason(ranking: Deployed) -> str:
    """Who wins; or where there is no winner but a regression, what that is."""
    if ranking.withheld:
        found = f"No winner, because {ranking.withheld}."
    elif ranking.winner is None and ranking.regressed:
        name, baseline = ranking.regressed[0], ranking.reference
        gaps = _against(ranking, ranking.worse_in(name, baseline), name, baseline)
        found = f"No winner, but {shown(name)} does worse than {shown(baseline)}: {gaps}."
    elif ranking.winner is None:
        level = stated_percent(ranking.confidence_level)
        found = (
            f"No winner: no model is shown to be the best at that threshold, at {level} confidence."
        )
    else:
        best, second = ranking.order[:2]
        gaps = _against(ranking, ranking.worse_in(second, best), best, second)
        found = f"{shown(best)} wins at the deployed threshold: {gaps} for {shown(second)}."
    return " ".join([found, *text.lead_in_value(ranking)])


def finding(ranking: Deployed, name: str) -> str:
    baseline = ranking.reference
    if name == baseline:
        return f"The baseline has {_name(ranking, None)} {_observed(ranking, None, name)}."
    worse = ranking.worse_in(name, baseline)
    link = "Worse than" if worse else "Not shown to be worse than"
    gaps = _against(ranking, worse or ranking.criteria, name, baseline)
    return f"{link} {shown(baseline)} at the deployed threshold: {gaps}. {_match(ranking, name)}"


def _match(ranking: Deployed, name: str) -> str:
    point, baseline = ranking.matching[name], ranking.models[ranking.reference].point
    is_exact = math.isclose(point.flagged, baseline.flagged)
    return (
        f"To flag {'about ' * (not is_exact)}as many rows as {shown(ranking.reference)} does, use "
        f"{rule(point)}: precision {percent(point.precision)}, recall {percent(point.recall)}."
    )


def _difference(ranking: Deployed, criterion: Criterion, first: str, second: str) -> str:
    """In the metric's own direction, so that more false alarms are a plus."""
    found = ranking.gaps(first, second)[criterion]
    if criterion is None:
        metric, is_reversed = METRICS.get(ranking.goal.objective), bool(ranking.goal.costs)
    else:
        metric, is_reversed = criterion.metric, not criterion.is_floor
    found = reversed_difference(found) if is_reversed else found
    if not math.isfinite(found.estimate):
        return "undefined"
    kind = "count" if metric is None else metric.format
    numbers = np.array([found.estimate, *found.interval])
    is_rows = metric is not None and kind == "count"
    estimate, low, high = (
        text.signed_as(kind, n) for n in (numbers.round() if is_rows else numbers)
    )
    span = f"({low} to {high})" if all(map(math.isfinite, found.interval)) else "on this data"
    return f"{estimate}{' points' * (kind == 'percent')} {span}"


def describe(ranking: Deployed, areas: text.AreaIntervals, contrasts: Sequence[Contrast]) -> str:
    lines = [*gate(ranking), wrap(reason(ranking)), _points_table(ranking)]
    lines += [_match(ranking, name) for name in ranking.matching]
    lines += ["", text.areas_table(ranking, areas)]
    for each in contrasts:
        tests = {
            _name(ranking, criterion): _difference(ranking, criterion, each.first, each.second)
            for criterion in ranking.criteria
        }
        lines += ["", text.pair(ranking, each, tests)]
    level = stated_percent(ranking.confidence_level)
    method = f"Intervals are at {level}. Those at the threshold come from paired tests."
    return "\n".join([*lines, "", wrap(method), *text.basis(ranking)])


def _points_table(ranking: Deployed) -> str:
    goal, lines = ranking.goal, []
    for name, model in ranking.models.items():
        missed = all_of(ranking.missed(name))
        cells = pick_cells(model.point, goal, may_miss=True)
        lines.append([shown(name), *cells, missed and f"misses {missed}"])
    return grid([("model", True), *pick_columns(goal), ("note", True)], lines)
