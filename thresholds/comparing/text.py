"""A comparison in words: who won, how each model did, and how each pair differs."""

import math
from collections.abc import Mapping, Sequence

from thresholds.comparing.contrast import Contrast, Crossings, Flips
from thresholds.comparing.judging import AVERAGE_PRECISION, ROC_AUC, judged_by
from thresholds.comparing.ranking import Ranking
from thresholds.core import text
from thresholds.core.metrics import METRICS
from thresholds.core.text import count, decimal, percent, plural, printable, stated_percent
from thresholds.decide.goal import Goal
from thresholds.decide.point import pick_row, thin_evidence
from thresholds.decide.search import BECAUSE_DROPPED
from thresholds.decide.wording import Cell, grid, metric_table, notes
from thresholds.inputs.provenance import keep_unscored, label_the_rest
from thresholds.stats.binomial import Interval

AreaIntervals = Mapping[str, tuple[Interval, Interval]]  # each model's ROC AUC, average precision


def shown(name: str) -> str:
    return printable(name, 60)


def all_of(names: Sequence[str]) -> str:
    *most, last = map(shown, names)
    return f"{', '.join(most)} and {last}" if most else last


def measure(goal: Goal) -> str:
    """Such as "recall"."""
    name = judged_by(goal)
    return {"custom": "your objective", ROC_AUC: "ROC AUC"}.get(name, name.replace("_", " "))


def _criterion(goal: Goal) -> str:
    """Such as "recall at precision >= 90%"."""
    return measure(goal) + (f" at {goal}" if goal.requirements else "")


def _merit(ranking: Ranking, name: str) -> str:
    value, kind = ranking.models[name].merit, judged_by(ranking.goal)
    if kind == "cost":
        return count(0.0 - value)
    if kind == "custom":
        return f"{value:.6g}"
    if kind == "value_caught":
        return count(value)
    return percent(value) if unit(ranking.goal) else decimal(value)


def _gap(goal: Goal, value: float) -> str:
    """A difference of merits in the measure's own units: a higher cost is a plus."""
    kind = judged_by(goal)
    value = 0.0 - value if kind == "cost" else value
    if kind in ("cost", "custom"):
        return signed_as("count", value)
    return signed_as(METRICS[kind].format if kind in METRICS else "decimal", value)


def signed_as(form: str, value: float) -> str:
    """A difference in the format of a metric. That of two percentages is in points."""
    if form in ("count", "amount") or math.isinf(value):
        return f"{value:+,.0f}" if abs(value) >= 100 else f"{value:+.3g}"
    return signed(100 * value, 1) if form == "percent" else signed(value, 4)


def unit(goal: Goal) -> str:
    metric = METRICS.get(judged_by(goal))
    return " points" if metric is not None and metric.format == "percent" else ""


def signed(value: float, digits: int) -> str:
    """With more digits if it would read as zero, since its sign is the finding."""
    if value and abs(value) < 10**-digits:
        digits = min(-math.floor(math.log10(abs(value))), 12)
    return f"{value:+.{digits}f}"


def difference(ranking: Ranking, first: str, second: str) -> str:
    goal, found = ranking.goal, ranking.difference(first, second)
    if ranking.withheld:
        return f"{_gap(goal, found.estimate)}{unit(goal)} {ranking.data.basis}"
    for able, unable, share in ((first, second, found.ahead), (second, first, found.behind)):
        if ranking.models[able].is_feasible and not ranking.models[unable].is_feasible:
            return (
                f"{shown(unable)} is infeasible; "
                f"{shown(able)} is ahead in {percent(share)} of resamples"
            )
    if not all(map(math.isfinite, (found.estimate, *found.interval))):
        return f"{shown(first)} is ahead in {percent(found.ahead)} of resamples"
    ends = found.interval[::-1] if goal.costs else found.interval
    basis = ", uncertified" if goal.confidence_level is not None else ""
    low, high = (_gap(goal, end) for end in ends)
    return f"{_gap(goal, found.estimate)}{unit(goal)} ({low} to {high}{basis})"


def _reach(goal: Goal) -> str:
    return f"reaches {goal}" if goal.alpha is None else f"can be certified for {goal}"


def reason(ranking: Ranking) -> str:
    return " ".join([_outcome(ranking), *lead_in_value(ranking)])


def lead_in_value(ranking: Ranking) -> list[str]:
    """Which model does best by the amounts, as a fact about this data and never as a claim."""
    goal = ranking.goal
    points = {name: ranking.models[name].point for name in ranking.order if ranking.meets(name)}
    if not goal.has_value or len(points) < 2:
        return []
    by_cost = bool(goal.costs) and goal.asks_for_value
    totals = {name: goal.cost(at) if by_cost else at.value_caught for name, at in points.items()}
    best, second = sorted(totals, key=totals.__getitem__, reverse=not by_cost)[:2]
    if totals[best] == totals[second]:
        return []
    where = ranking.data.basis
    return [
        f"{where[0].upper()}{where[1:]} {shown(best)} "
        f"{'costs the least' if by_cost else 'catches the most value'}: "
        f"{count(totals[best])} against {count(totals[second])} for "
        f"{shown(second)}."
    ]


def _outcome(ranking: Ranking) -> str:
    goal, leader = ranking.goal, ranking.leader
    feasible = [name for name in ranking.order if ranking.models[name].is_feasible]
    level = f"{stated_percent(ranking.confidence_level)} confidence"
    if ranking.withheld:
        return f"No winner, because {ranking.withheld}."
    is_open = leader is not None and any(
        ranking.turns_on_dropped_rows(leader, each) for each in ranking.rivals
    )
    if is_open or (leader is None and ranking.rests_on_dropped_rows):
        return f"No winner, {BECAUSE_DROPPED}."
    if leader is None:
        if not goal.requirements:
            return f"No winner. {ranking.models[ranking.order[0]].reason}"
        if ranking.status == "fail":
            return f"No winner: no model {_reach(goal)}."
        if goal.alpha is None:
            return f"No winner: no model {_reach(goal)} on more than a few rows."
        return f"No winner: no model {_reach(goal)}, but these labels are too few to rule it out."
    if len(feasible) == 1 and ranking.winner is not None:
        return f"{shown(leader)} wins: it is the only model that {_reach(goal)}."
    if len(feasible) == 1:
        return (
            f"No winner: only {shown(leader)} {_reach(goal)} {ranking.data.basis}, but it and "
            f"{all_of(ranking.rivals)} are too close to call at {level}."
        )
    if ranking.winner is not None:
        return (
            f"{shown(leader)} wins on {_criterion(goal)}: {_merit(ranking, leader)} against "
            f"{_merit(ranking, feasible[1])} for {shown(feasible[1])}."
        )
    close = all_of([leader, *ranking.rivals])
    if len(ranking.models) == 1 + len(ranking.rivals) > 2:
        close = f"all {len(ranking.models)} models"
    return f"No winner: {close} are too close to call on {_criterion(goal)}, at {level}."


def finding(ranking: Ranking, name: str) -> str:
    model, baseline = ranking.models[name], ranking.baseline
    if not model.is_feasible:
        return model.reason
    line = f"{_criterion(ranking.goal)} is {_merit(ranking, name)}"
    line = line[0].upper() + line[1:]
    other = ranking.reference
    if other == name:
        remark = f", the best {ranking.data.basis}" if baseline is None else " (the baseline)"
        return f"{line}{remark}."
    links = {"better": "better than", "worse": "worse than"}
    link = links.get(relation(ranking, name, other), "not shown to differ from")
    return f"{line}, {link} {shown(other)}: {difference(ranking, name, other)}."


def relation(ranking: Ranking, name: str, other: str) -> str:
    if name == ranking.winner or ranking.beats(name, other):
        return "better"
    return "worse" if other == ranking.winner or ranking.beats(other, name) else "too close to call"


def describe(ranking: Ranking, areas: AreaIntervals, contrasts: Sequence[Contrast]) -> str:
    lines = [*gate(ranking), text.wrap(reason(ranking)), _points_table(ranking)]
    lines += ["", areas_table(ranking, areas)]
    for each in contrasts:
        names, tests = (each.first, each.second), {}
        if any(map(ranking.meets, names)):
            tests[measure(ranking.goal)] = difference(ranking, *names)
        lines += ["", pair(ranking, each, tests)]
    return "\n".join([*lines, "", *map(text.wrap, _method(ranking)), *basis(ranking)])


def gate(ranking: Ranking) -> list[str]:
    if ranking.baseline is None:
        return []
    baseline = f"the baseline, {shown(ranking.baseline)}"
    if worse := ranking.regressed:
        return [f"FAIL: {all_of(worse)} {'are' if worse[1:] else 'is'} worse than {baseline}."]
    if ranking.status == "inconclusive":
        if ranking.leader is not None or ranking.withheld:
            return [f"INCONCLUSIVE: {doubt(ranking)}"]
        if ranking.rests_on_dropped_rows:
            return [f"INCONCLUSIVE: a model may be worse than {baseline}, {BECAUSE_DROPPED}."]
        return [f"INCONCLUSIVE: no model is shown to be feasible, not even {baseline}."]
    if ranking.leader is None:
        return [f"FAIL: no model is feasible, not even {baseline}."]
    lines = [f"PASS: no model is shown to be worse than {baseline}."]
    short = [name for name, model in ranking.models.items() if model.status == "fail"]
    if short and ranking.goal.requirements:
        verb = "miss" if short[1:] else "misses"
        lines.append(f"Even so, {all_of(short)} {verb} {ranking.goal} {ranking.data.basis}.")
    return lines


def doubt(ranking: Ranking) -> str:
    """Why the first candidate in doubt does not pass, and what would settle it."""
    kind = next(iter(ranking.doubts.values()))
    names = all_of([name for name, each in ranking.doubts.items() if each == kind])
    baseline, noun = f"the baseline, {shown(ranking.reference)}", ranking.data.design.noun
    if kind == "unseen":
        return f"{baseline}, does better than {names} on these rows, but {_unseen(ranking)}"
    if kind == "undefined":
        start = f"{names} cannot be tested against {baseline}, because"
        if ranking.lone_class is None:
            return f"{start} {measure(ranking.goal)} is undefined for both. Label more rows."
        return (
            f"{start} the {ranking.lone_class} come from a single {noun}. "
            f"Label {ranking.lone_class} from more {noun}s."
        )
    why = f"because {ranking.withheld}" if kind == "untested" else BECAUSE_DROPPED
    return f"a model may be worse than {baseline}, {why}."


def _unseen(ranking: Ranking) -> str:
    """What the sample may lack that could reverse a loss, and how to rule it out."""
    data, weights = ranking.data, ranking.truth.weights
    if data.from_clusters:
        return (
            f"one {data.design.noun} unlike the {count(data.n_clusters or 0)} seen could reverse "
            "that. Label more of them."
        )
    if weights is None or data.design.counts_rows:
        return "a kind of row too rare to be among them could reverse that. Label more rows."
    return (
        f"one unseen row of weight {count(weights.max())} could reverse that. "
        "Label more of the rows that weigh most, so that each stands for fewer."
    )


def _points_table(ranking: Ranking) -> str:
    goal, lines = ranking.goal, []
    directions = {model.point.lower_is_positive for model in ranking.models.values()}
    for name in ranking.order:
        model = ranking.models[name]
        remark = "" if model.is_feasible else "infeasible; nearest shown"
        if model.is_feasible and goal.requirements and model.curve.dropped_rows_matter:
            remark = "picked to hold whatever the dropped rows were"
        elif model.status == "inconclusive" and model.curve.dropped_rows_matter:
            remark = "infeasible; rows were dropped"
        elif model.status == "inconclusive":
            remark = "infeasible; " + ("too few rows" if goal.alpha is None else "not certified")
        threshold = repr(model.point.short_threshold)
        if len(directions) > 1:
            threshold = f"{'<=' if model.point.lower_is_positive else '>='} {threshold}"
        before = [Cell("model", shown(name)), Cell("threshold", threshold, is_number=True)]
        after = [Cell("note", remark)]
        lines.append(pick_row(model.point, goal, before, after, may_miss=not model.is_feasible))
    return metric_table(lines)


def _span(interval: Interval) -> str:
    return "" if math.isnan(interval.low) else f"({' to '.join(map(decimal, interval))})"


def areas_table(ranking: Ranking, intervals: AreaIntervals) -> str:
    columns = [("model", True), ("ROC AUC", False), ("", True)]
    columns += [("average precision", False), ("", True)]
    lines = []
    for name in ranking.order:
        curve, spans = ranking.models[name].curve, list(map(_span, intervals[name]))
        areas = decimal(curve.roc_auc), decimal(curve.average_precision)
        lines.append([shown(name), areas[0], spans[0], areas[1], spans[1]])
    return grid(columns, lines)


def pair(ranking: Ranking, contrast: Contrast, tests: Mapping[str, str]) -> str:
    """All on one pair of models, starting with the differences that were tested."""
    pair, lines = (contrast.first, contrast.second), list(map(list, tests.items()))
    if ranking.goal.has_value and contrast.flips is not None and "value caught" not in tests:
        first, second = (ranking.models[name].point.value_caught for name in pair)
        lines.append(
            ["value caught", f"{signed_as('amount', first - second)} {ranking.data.basis}"]
        )
    is_judged_by_auc = judged_by(ranking.goal) == ROC_AUC
    lines.append(["plain test" if is_judged_by_auc else "ROC AUC", _auc_test(ranking, contrast)])
    lines.append(["curves", _crossings(contrast.crossings, *map(shown, pair))])
    if contrast.flips is not None:
        lines.append(["decisions", _flips(ranking, contrast.flips, *map(shown, pair))])
    heading = " against ".join(map(shown, pair))
    return f"{heading}\n{text.table(lines, left=(0, 1), indent='  ')}"


def _auc_test(ranking: Ranking, contrast: Contrast) -> str:
    test, author = contrast.auc_test, "Obuchowski" if ranking.data.from_clusters else "DeLong"
    if math.isnan(test.difference):
        return "undefined"
    if math.isnan(test.pvalue):
        return f"{signed(test.difference, 4)}, on too little data for {author}'s test"
    pvalue = "p < 0.0001" if test.pvalue < 1e-4 else f"p = {test.pvalue:.2g}"
    if judged_by(ranking.goal) == ROC_AUC:  # the line above has the difference and its interval
        return f"{author} {pvalue}"
    low, high = (signed(end, 4) for end in contrast.auc_interval)
    return f"{signed(test.difference, 4)} ({low} to {high}), {author} {pvalue}"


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


def _flips(ranking: Ranking, flips: Flips, first: str, second: str) -> str:
    if not flips.right + flips.wrong:
        return "none differ"
    differ = "differ" if ranking.data.design.counts_rows else "differ by weight"
    if ranking.data.projection is not None:
        differ += " in the rows given"
    return (
        f"{count(flips.right + flips.wrong)} {differ}: {first} is right on {count(flips.wrong)}, "
        f"{second} on {count(flips.right)}"
    )


def allowing_for_models(ranking: Ranking) -> list[str]:
    """Why a winner's interval against a rival may reach past zero."""
    if len(ranking.models) == 2:
        return []
    return [
        f"The intervals for what is tested allow for {len(ranking.models)} models. A winner must "
        "beat every rival, and so needs no such allowance."
    ]


def _method(ranking: Ranking) -> list[str]:
    goal = ranking.goal
    if goal.asks_for_value:
        return [
            f"Intervals are at {stated_percent(ranking.confidence_level)}. For a winner that holds "
            "on new data, compare by an objective in rows, such as recall."
        ]
    source = f"come from {ranking.n_resamples:,} paired resamples"
    if judged_by(goal) == ROC_AUC:
        source = "allow for rare mistakes, which the plain test does not"
    notes = [
        f"Intervals are at {stated_percent(ranking.confidence_level)}. Those for the difference in "
        f"{measure(goal)} {source}.",
        *allowing_for_models(ranking),
    ]
    if judged_by(goal) == AVERAGE_PRECISION:
        notes.append(
            "Thresholds are those of the best F1. To compare where it counts, add a requirement "
            f"such as {text.option('min_precision')}. Comparing by average precision assumes that "
            "no model ranks negatives far higher than it does in these rows."
        )
    elif judged_by(goal) == ROC_AUC:
        notes.append("Thresholds are those of the best Youden's J, and play no part in who wins.")
    else:
        notes.append(
            "In each resample a model picks on half of the rows and must be ahead on the others."
        )
    if goal.confidence_level is not None and ranking.leader is not None:
        notes.append(goal.how_chosen())
    return notes


def basis(ranking: Ranking) -> list[str]:
    """What the comparison rests on."""
    data = ranking.data
    on_points = [
        f"{shown(name)}: {each}"
        for name, model in ranking.models.items()
        if model.is_feasible
        for each in thin_evidence(model.point)
    ]
    on_rows = [*data.design.caveats(suggest_strata=False), *data.value_notes()]
    found = notes(data, shows_bounds=False, on_points=on_points, on_rows=on_rows)
    return [*map(text.wrap, found), *data_notes(ranking)]


def data_notes(ranking: Ranking) -> list[str]:
    """What was dropped or had no score, model by model, and the remedy if it matters."""
    data = {shown(name): model.curve.data for name, model in ranking.models.items()}
    n_dropped, notes = ranking.data.provenance.n_dropped, []
    if n_dropped:
        notes.append(f"Dropped {plural(n_dropped, 'row')} with a missing value.")
    for name, own in data.items():
        if own.unscored_rows:
            rows = plural(own.unscored_rows, "row")
            notes.append(f"Counted {rows} that {name} did not score as never flagged.")
        if unscored := own.provenance.dropped.unscored():
            notes.append(f"{name} has no score for {unscored}.")
    accounts = {name: own.provenance.dropped for name, own in data.items()}
    signs = [
        f"{name}: {each.dependence()}." for name, each in accounts.items() if not each.is_at_random
    ]
    if not signs:
        return notes + ["They are taken to be missing at random."] * bool(n_dropped)
    remedy = (
        keep_unscored() if any(each.unscored() for each in accounts.values()) else label_the_rest()
    )
    return [*notes, "The dropped rows are not missing at random.", *signs, remedy]
