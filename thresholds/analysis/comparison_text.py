"""A comparison in words: the answer, a table of the models, and each pair's differences."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from thresholds.core import text
from thresholds.core.text import count, decimal, percent, plural, stated_percent
from thresholds.decide import point_text
from thresholds.decide.groups import group_text
from thresholds.decide.models.contest import Contest
from thresholds.decide.models.contest_text import all_of, difference, measure, shown, signed
from thresholds.decide.models.contrast import Crossings, Flips
from thresholds.decide.models.standing import AVERAGE_PRECISION, judged_by
from thresholds.stats.binomial import Interval
from thresholds.stats.paired import AucTest

if TYPE_CHECKING:
    from thresholds.analysis.comparison import Comparison


def describe(comparison: Comparison) -> str:
    contest = comparison._contest
    lines = [*gate(comparison), text.wrap(comparison.reason), _points_table(contest)]
    lines += ["", _areas_table(comparison)]
    for first, second in comparison._pairs:
        lines += ["", f"{shown(first)} against {shown(second)}", _pair(comparison, first, second)]
    return "\n".join([*lines, "", *_notes(contest)])


def gate(comparison: Comparison) -> list[str]:
    if comparison.baseline is None:
        return []
    baseline = f"the baseline, {shown(comparison.baseline)}"
    if worse := [name for name, regressed in comparison.regressed.items() if regressed]:
        return [f"FAIL: {all_of(worse)} {'are' if worse[1:] else 'is'} worse than {baseline}."]
    if not comparison.passed:
        return [f"FAIL: no model is feasible, not even {baseline}."]
    lines = [f"PASS: no model is shown to be worse than {baseline}."]
    contest = comparison._contest
    short = [name for name, each in contest.standings.items() if each.status == "fail"]
    if short and contest.goal.requirements:
        verb = "miss" if short[1:] else "misses"
        lines.append(f"Even so, {all_of(short)} {verb} {contest.goal} on this data.")
    return lines


def _points_table(contest: Contest) -> str:
    goal = contest.goal
    metrics = group_text.table_metrics(goal)
    columns = [("model", True), ("threshold", False)]
    for metric in metrics:
        columns += [(metric, False), ("", True)]
    rows = []
    for name in contest.ranking:
        standing = contest.standings[name]
        point = standing.point
        cells = [shown(name), repr(point.short_threshold)]
        for metric in metrics:
            cells += group_text.metric_cells(point, metric, None if standing.is_feasible else goal)
        remark = "" if standing.is_feasible else "infeasible; nearest shown"
        if standing.status == "inconclusive":
            remark = "infeasible; " + ("too few rows" if goal.alpha is None else "not certified")
        rows.append([*cells, group_text.cost_cell(point, goal), remark])
    return group_text.grid([*columns, ("cost", False), ("note", True)], rows)


def _span(interval: Interval) -> str:
    return "" if math.isnan(interval.low) else f"({' to '.join(map(decimal, interval))})"


def _areas_table(comparison: Comparison) -> str:
    columns = [("model", True), ("ROC AUC", False), ("", True)]
    columns += [("average precision", False), ("", True)]
    rows = []
    for name in comparison._contest.ranking:
        sweep, spans = comparison.sweeps[name], list(map(_span, comparison._intervals[name]))
        areas = decimal(sweep.roc_auc), decimal(sweep.average_precision)
        rows.append([shown(name), areas[0], spans[0], areas[1], spans[1]])
    return group_text.grid(columns, rows)


def _pair(comparison: Comparison, first: str, second: str) -> str:
    contest, names = comparison._contest, (shown(first), shown(second))
    rows = []
    if contest.standings[first].is_feasible or contest.standings[second].is_feasible:
        rows.append([measure(contest.goal), difference(contest, first, second)])
    rows.append(["ROC AUC", _auc_test(comparison.auc_test(first, second))])
    rows.append(["curves", _crossings(comparison.crossings(first, second), *names)])
    if (flips := comparison.flips(first, second)) is not None:
        rows.append(["decisions", _flips(flips, *names)])
    return text.table(rows, left=(0, 1), indent="  ")


def _auc_test(test: AucTest) -> str:
    if math.isnan(test.difference):
        return "undefined"
    if math.isnan(test.pvalue):
        return f"{signed(test.difference, 4)}, on too few rows for DeLong's test"
    pvalue = "p < 0.0001" if test.pvalue < 1e-4 else f"p = {test.pvalue:.2g}"
    low, high = (signed(end, 4) for end in test.interval)
    return f"{signed(test.difference, 4)} ({low} to {high}), DeLong {pvalue}"


def _crossings(found: Crossings, first: str, second: str) -> str:
    if found.dominant is not None:
        return f"{shown(found.dominant)} dominates: it is at least as precise at every recall"
    if not found.recalls:
        return "the same"
    start, end = percent(found.recalls[0]), percent(found.recalls[-1])
    where = f"at recall {start}"
    if len(found.recalls) > 1:
        where = f"{plural(len(found.recalls), 'time')}, from recall {start} to {end}"
    leader, share = (first, found.ahead) if found.ahead >= found.behind else (second, found.behind)
    return f"cross {where}; {leader} leads over {percent(share)} of the range"


def _flips(flips: Flips, first: str, second: str) -> str:
    if not flips.right + flips.wrong:
        return "none differ"
    return (
        f"{count(flips.right + flips.wrong)} differ: {first} is right on {count(flips.wrong)}, "
        f"{second} on {count(flips.right)}"
    )


def _notes(contest: Contest) -> list[str]:
    goal, some = contest.goal, next(iter(contest.entrants.values())).curve
    notes = [
        f"Intervals are at {stated_percent(contest.confidence_level)}. Those for the difference in "
        f"{measure(goal)} come from {contest.n_resamples:,} paired resamples"
        + (f" and allow for {len(contest.entrants)} models." if len(contest.entrants) > 2 else ".")
    ]
    if judged_by(goal) == AVERAGE_PRECISION:
        notes.append(
            "Thresholds are those of the best F1. To compare where it counts, add a requirement "
            f"such as {text.option('min_precision')}."
        )
    if goal.confidence_level is not None and contest.leader is not None:
        notes.append(point_text.how_chosen(goal))
    expected = None if some._projection is None else some._projection.describe(some.n_samples)
    point = contest.standings[contest.ranking[0]].point
    notes += group_text.basis_notes(point, expected, uses_bounds=True)
    for name, standing in contest.standings.items():
        if standing.is_feasible:
            notes += [f"{shown(name)}: {each}" for each in point_text.thin_evidence(standing.point)]
    return [*map(text.wrap, notes), *point_text.data_notes(some._origin)]
