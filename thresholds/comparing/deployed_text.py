"""A comparison at the deployed threshold in words. It has the same parts as `text`."""

import math
from collections.abc import Sequence

import numpy as np

from thresholds.comparing import text
from thresholds.comparing.contrast import Contrast
from thresholds.comparing.deployed import Criterion, Deployed
from thresholds.comparing.paired_bootstrap import reversed_difference
from thresholds.comparing.text import shown
from thresholds.core.metrics import METRICS
from thresholds.core.text import count, option, percent, stated_percent, wrap
from thresholds.decide.goal import all_of
from thresholds.decide.point import pick_row, rule
from thresholds.decide.wording import Cell, metric_table


def _name(ranking: Deployed, criterion: Criterion) -> str:
    if criterion is not None:
        return criterion.metric.name
    return text.measure(ranking.goal)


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
    if failing := [name for name in ranking.candidates if ranking.shown_to_miss(name)]:
        failing += [name for name in [ranking.reference] if ranking.shown_to_miss(name)]
        misses = (
            f"{shown(name)} is shown to miss {all_of(ranking.shown_to_miss(name))}"
            for name in failing
        )
        return [f"FAIL: at {where}, {', and '.join(misses)}."]
    if short := [name for name in ranking.candidates if ranking.missed(name)]:
        return [
            f"INCONCLUSIVE: at {where}, {_misses(ranking, short)}, but these rows cannot show "
            "that the miss is more than chance."
        ]
    if unproven := [name for name, doubt in ranking.doubts.items() if doubt == "unproven"]:
        name, limits = unproven[0], ranking.unproven(unproven[0])
        return [
            f"INCONCLUSIVE: at {where}, {shown(name)} is not shown to meet {all_of(limits)}, and "
            f"is worse there than {baseline}: {_against(ranking, limits, name, ranking.reference)}"
            f". Label more {ranking.data.design.noun}s, or pick a threshold for {shown(name)}."
        ]
    if ranking.status == "inconclusive":
        lines = [f"INCONCLUSIVE: at {where}, {text.doubt(ranking)}"]
        if ranking.goal.asks_for_value:
            lines.append(f"For a verdict on rows instead, add {option('maximize', 'recall')}.")
        return lines
    lines = [f"PASS: at {where}, no model is shown to be worse than {baseline}."]
    if ranking.missed(ranking.reference):
        lines.append(f"Even so, {_misses(ranking, [ranking.reference])}.")
    return lines


def _misses(ranking: Deployed, names: Sequence[str]) -> str:
    limits = all_of(dict.fromkeys(each for name in names for each in ranking.missed(name)))
    verb = "miss" if names[1:] else "misses"
    return f"{text.all_of(names)} {verb} {limits} {ranking.data.basis}"


def reason(ranking: Deployed) -> str:
    return " ".join([_outcome(ranking), *text.lead_in_value(ranking)])


def _outcome(ranking: Deployed) -> str:
    """Who wins; or where there is no winner but a regression, what that is."""
    best, second = ranking.order[:2]
    level = f"{stated_percent(ranking.confidence_level)} confidence"
    if ranking.winner is not None:
        gaps = _against(ranking, ranking.worse_in(second, best, to_win=True), best, second)
        return f"{shown(best)} wins at the deployed threshold: {gaps} for {shown(second)}."
    if ranking.regressed:
        name, baseline = ranking.regressed[0], ranking.reference
        gaps = _against(ranking, ranking.worse_in(name, baseline), name, baseline)
        return f"No winner, but {shown(name)} does worse than {shown(baseline)}: {gaps}."
    if ranking.withheld:
        return f"No winner, because {ranking.withheld}."
    if not ranking.rivals:
        return f"No winner: {shown(best)} leads, but is not shown to meet {ranking.goal}."
    return f"No winner: no model is shown to be the best at that threshold, at {level}."


def finding(ranking: Deployed, name: str) -> str:
    baseline = ranking.reference
    if name == baseline:
        return f"The baseline has {_name(ranking, None)} {_observed(ranking, None, name)}."
    worse = ranking.worse_in(name, baseline)
    link = "Worse than" if worse else "Not shown to be worse than"
    gaps = _against(ranking, worse or ranking.criteria, name, baseline)
    sentences = [f"{link} {shown(baseline)} at the deployed threshold: {gaps}."]
    if ranking.missed(name):
        sentences.append(f"{_misses(ranking, [name])}.")
    return " ".join([*sentences, _match(ranking, name)])


def _match(ranking: Deployed, name: str) -> str:
    point, baseline = ranking.matching[name], ranking.models[ranking.reference].point
    as_many = "as many" if math.isclose(point.flagged, baseline.flagged) else "about as many"
    return (
        f"To flag {as_many} rows as {shown(ranking.reference)} does, use "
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
    is_tested = all(map(math.isfinite, found.interval))
    span = f"({low} to {high})" if is_tested else ranking.data.basis
    return f"{estimate} points {span}" if kind == "percent" else f"{estimate} {span}"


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
    notes = map(wrap, [method, *text.allowing_for_models(ranking)])
    return "\n".join([*lines, "", *notes, *text.basis(ranking)])


def _points_table(ranking: Deployed) -> str:
    goal, lines = ranking.goal, []
    for name, model in ranking.models.items():
        note = ""
        if ranking.missed(name):
            note = f"misses {all_of(ranking.missed(name))}"
        elif not ranking.is_shown_to_meet(name):
            note = f"not shown to meet {goal}"
        before, after = [Cell("model", shown(name))], [Cell("note", note)]
        lines.append(pick_row(model.point, goal, before, after, may_miss=True))
    return metric_table(lines)
