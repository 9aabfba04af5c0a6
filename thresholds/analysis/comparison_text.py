"""A comparison in words: the answer, a table of the models, and each pair's differences."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from thresholds.core import text
from thresholds.core.text import count, decimal, percent, plural, printable, stated_percent
from thresholds.decide import group_text, point_text
from thresholds.decide.contest import Contest
from thresholds.decide.contrast import Crossings, Flips
from thresholds.decide.goal import Goal
from thresholds.decide.standing import AVERAGE_PRECISION, judged_by
from thresholds.stats.binomial import Interval
from thresholds.stats.paired import AucTest

if TYPE_CHECKING:
    from thresholds.analysis.comparison import Comparison

_NOT_SHARES = (AVERAGE_PRECISION, "f1", "mcc", "youden", "lift")


def _name(name: str) -> str:
    return printable(name, 60)


def _names(names: Sequence[str]) -> str:
    *most, last = map(_name, names)
    return f"{', '.join(most)} and {last}" if most else last


def _measure(goal: Goal) -> str:
    """Such as "recall"."""
    name = judged_by(goal)
    return "your objective" if name == "custom" else name.replace("_", " ")


def _criterion(goal: Goal) -> str:
    """Such as "recall at precision >= 90%"."""
    return _measure(goal) + (f" at {goal}" if goal.requirements else "")


def _merit(contest: Contest, name: str) -> str:
    value, kind = contest.standings[name].merit, judged_by(contest.goal)
    if kind == "cost":
        return count(0.0 - value)
    if kind == "custom":
        return f"{value:.6g}"
    return decimal(value) if kind in _NOT_SHARES else percent(value)


def _gap(goal: Goal, value: float) -> str:
    """A difference of merits in the measure's own units: a higher cost is a plus."""
    kind = judged_by(goal)
    value = 0.0 - value if kind == "cost" else value
    if kind in ("cost", "custom") or math.isinf(value):
        return f"{value:+,.0f}" if abs(value) >= 100 else f"{value:+.3g}"
    return _signed(value, 4) if kind in _NOT_SHARES else _signed(100 * value, 1)


def _signed(value: float, digits: int) -> str:
    """With more digits if it would read as zero, since its sign is the finding."""
    if value and abs(value) < 10**-digits:
        digits = min(-math.floor(math.log10(abs(value))), 12)
    return f"{value:+.{digits}f}"


def _difference(contest: Contest, first: str, second: str) -> str:
    goal, found = contest.goal, contest.difference(first, second)
    if not all(map(math.isfinite, (found.estimate, *found.interval))):
        return f"{_name(first)} is better in {percent(found.ahead)} of resamples"
    ends = found.interval[::-1] if goal.costs else found.interval
    unit = "" if judged_by(goal) in (*_NOT_SHARES, "cost", "custom") else " points"
    basis = ", uncertified" if goal.confidence_level is not None else ""
    low, high = (_gap(goal, end) for end in ends)
    return f"{_gap(goal, found.estimate)}{unit} ({low} to {high}{basis})"


def _reach(goal: Goal) -> str:
    return f"reaches {goal}" if goal.alpha is None else f"can be certified for {goal}"


def reason(contest: Contest) -> str:
    goal, leader = contest.goal, contest.leader
    feasible = [name for name in contest.ranking if contest.standings[name].is_feasible]
    level = f"{stated_percent(contest.confidence_level)} confidence"
    if leader is None:
        if not goal.requirements:
            return f"No winner. {contest.standings[contest.ranking[0]].reason}"
        lucky = goal.alpha is None and any(s.status != "fail" for s in contest.standings.values())
        return f"No winner: no model {_reach(goal)}{' on more than a few rows' * lucky}."
    if len(feasible) == 1 and contest.winner is not None:
        return f"{_name(leader)} wins: it is the only model that {_reach(goal)}."
    if len(feasible) == 1:
        return (
            f"No winner: only {_name(leader)} {_reach(goal)} on this data, but it and "
            f"{_names(contest.rivals)} are too close to call at {level}."
        )
    if contest.winner is not None:
        return (
            f"{_name(leader)} wins on {_criterion(goal)}: {_merit(contest, leader)} against "
            f"{_merit(contest, feasible[1])} for {_name(feasible[1])}."
        )
    close = _names([leader, *contest.rivals])
    return f"No winner: {close} are too close to call on {_criterion(goal)}, at {level}."


def finding(contest: Contest, name: str) -> str:
    standing, baseline = contest.standings[name], contest.baseline
    if not standing.is_feasible:
        return standing.reason
    line = f"{_criterion(contest.goal)} is {_merit(contest, name)}"
    line = line[0].upper() + line[1:]
    other = contest.ranking[0] if baseline is None else baseline
    if other == name:
        return f"{line}{', the best on this data' if baseline is None else ' (the baseline)'}."
    relation = "not shown to differ from"
    if contest.beats(other, name) or contest.beats(name, other):
        relation = "worse than" if contest.beats(other, name) else "better than"
    return f"{line}, {relation} {_name(other)}: {_difference(contest, name, other)}."


def describe(comparison: Comparison) -> str:
    contest = comparison._contest
    lines = [*gate(comparison), text.wrap(comparison.reason), _points_table(contest)]
    lines += ["", _areas_table(comparison)]
    for first, second in comparison._pairs:
        lines += ["", f"{_name(first)} against {_name(second)}", _pair(comparison, first, second)]
    return "\n".join([*lines, "", *_notes(contest)])


def gate(comparison: Comparison) -> list[str]:
    if comparison.baseline is None:
        return []
    baseline = f"the baseline, {_name(comparison.baseline)}"
    if worse := [name for name, regressed in comparison.regressed.items() if regressed]:
        return [f"FAIL: {_names(worse)} {'are' if worse[1:] else 'is'} worse than {baseline}."]
    if not comparison.passed:
        return [f"FAIL: no model is feasible, not even {baseline}."]
    return [f"PASS: no model is shown to be worse than {baseline}."]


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
        cells = [_name(name), repr(point.short_threshold)]
        for metric in metrics:
            cells += group_text.metric_cells(point, metric, None if standing.is_feasible else goal)
        remark = "" if standing.is_feasible else "infeasible: its nearest"
        if standing.status == "inconclusive":
            remark = "infeasible: " + ("too few rows" if goal.alpha is None else "not certified")
        rows.append([*cells, group_text.cost_cell(point, goal), remark])
    return group_text.grid([*columns, ("cost", False), ("", True)], rows)


def _span(interval: Interval) -> str:
    return "" if math.isnan(interval.low) else f"({' to '.join(map(decimal, interval))})"


def _areas_table(comparison: Comparison) -> str:
    columns = [("model", True), ("ROC AUC", False), ("", True)]
    columns += [("average precision", False), ("", True)]
    rows = []
    for name in comparison._contest.ranking:
        sweep, spans = comparison.sweeps[name], list(map(_span, comparison._intervals[name]))
        areas = decimal(sweep.roc_auc), decimal(sweep.average_precision)
        rows.append([_name(name), areas[0], spans[0], areas[1], spans[1]])
    return group_text.grid(columns, rows)


def _pair(comparison: Comparison, first: str, second: str) -> str:
    contest, names = comparison._contest, (_name(first), _name(second))
    rows = []
    if contest.standings[first].is_feasible or contest.standings[second].is_feasible:
        rows.append([_measure(contest.goal), _difference(contest, first, second)])
    rows.append(["ROC AUC", _auc_test(comparison.auc_test(first, second))])
    rows.append(["curves", _crossings(comparison.crossings(first, second), *names)])
    if (flips := comparison.flips(first, second)) is not None:
        rows.append(["decisions", _flips(flips, *names)])
    return text.table(rows, left=(0, 1), indent="  ")


def _auc_test(test: AucTest) -> str:
    if math.isnan(test.difference):
        return "undefined"
    if math.isnan(test.pvalue):
        return f"{_signed(test.difference, 4)}, on too few rows for DeLong's test"
    pvalue = "p < 0.0001" if test.pvalue < 1e-4 else f"p = {test.pvalue:.2g}"
    low, high = (_signed(end, 4) for end in test.interval)
    return f"{_signed(test.difference, 4)} ({low} to {high}), DeLong {pvalue}"


def _crossings(found: Crossings, first: str, second: str) -> str:
    if found.dominant is not None:
        return f"{_name(found.dominant)} dominates: it is at least as precise at every recall"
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
        f"{_measure(goal)} come from {contest.n_resamples:,} paired resamples"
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
            notes += [f"{_name(name)}: {each}" for each in point_text.thin_evidence(standing.point)]
    return [*map(text.wrap, notes), *point_text.data_notes(some._origin)]
