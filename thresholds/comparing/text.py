"""Put a comparison in words: the verdict, the winner, each model and each pair."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from thresholds.comparing.deployed import Criterion, Deployed
from thresholds.comparing.pairs import Contrast, Crossings, Flips, reversed_difference
from thresholds.comparing.ranking import AREAS, AVERAGE_PRECISION, ROC_AUC, Ranking, judged_by
from thresholds.core.metrics import METRICS
from thresholds.core.text import (
    capitalised,
    count,
    decimal,
    option,
    percent,
    plural,
    printable,
    stated_percent,
    table,
    wrap,
)
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal, all_of
from thresholds.decide.point import pick_row, rule, thin_evidence
from thresholds.decide.search import BECAUSE_DROPPED
from thresholds.decide.wording import Cell, Reading, Row, metric_table, notes
from thresholds.inputs.provenance import keep_unscored, label_the_rest
from thresholds.stats.binomial import Interval

AreaIntervals = Mapping[str, Mapping[str, Interval]]  # by model, and then by area
Wording = Callable[[str], str]

_BECAUSE_VALUE = "because amounts carry no guarantee"


def describe(ranking: Ranking, areas: AreaIntervals, contrasts: Sequence[Contrast]) -> list[str]:
    """List the sentences and the tables of the whole comparison, starting with the answer."""
    parts = [*gate(ranking), wrap(reason(ranking)), _points_table(ranking)]
    if isinstance(ranking, Deployed):
        parts += [_matching(ranking, name) for name in ranking.candidates]
    parts += ["", _areas_table(ranking, areas)]
    for contrast in contrasts:
        heading = f"{shown(contrast.first)} against {shown(contrast.second)}"
        parts += ["", heading, _pair_table(ranking, contrast)]
    return [*parts, "", *map(wrap, _method(ranking)), *_notes(ranking)]


# Names and numbers.


def shown(name: str) -> str:
    return printable(name, 60)


def _names(names: Iterable[str]) -> str:
    *most, last = map(shown, names)
    return f"{', '.join(most)} and {last}" if most else last


def _baseline(ranking: Ranking) -> str:
    return f"the baseline, {shown(ranking.reference)}"


def _level(ranking: Ranking) -> str:
    return stated_percent(ranking.confidence_level)


def measure(goal: Goal, criterion: Criterion = None) -> str:
    """Name what models are tested on, such as "recall"."""
    return _label(judged_by(goal)) if criterion is None else criterion.metric.name


def _label(objective: str) -> str:
    own = {"custom": "your objective", ROC_AUC: "ROC AUC"}
    return own.get(objective, objective.replace("_", " "))


def _aim(goal: Goal) -> str:
    """Name the objective with its requirements, such as "recall at precision >= 90%"."""
    return f"{measure(goal)} at {goal}" if goal.requirements else measure(goal)


def number_format(goal: Goal, criterion: Criterion = None) -> str:
    """Find the format of what models are tested on, as the table of metrics names it."""
    name = judged_by(goal) if criterion is None else criterion.metric.name
    if name in METRICS:
        return METRICS[name].format
    return "decimal" if name in AREAS else "amount"


def _observed(ranking: Ranking, name: str, criterion: Criterion = None) -> str:
    model, objective = ranking.models[name], judged_by(ranking.goal)
    if criterion is not None or objective in METRICS:
        metric = METRICS[objective] if criterion is None else criterion.metric
        return metric.show(metric.of(model.point))
    if objective == "cost":
        return count(0.0 - model.merit)
    return decimal(model.merit) if objective in AREAS else f"{model.merit:.6g}"


def _against(ranking: Ranking, criteria: Sequence[Criterion], name: str, other: str) -> str:
    """Set two models side by side, as in "recall 12.0% against 96.4%"."""
    parts = (
        f"{measure(ranking.goal, each)} {_observed(ranking, name, each)} against "
        f"{_observed(ranking, other, each)}"
        for each in criteria
    )
    return ", and ".join(dict.fromkeys(parts))


def _signed(value: float, form: str = "decimal") -> str:
    """Write a difference in a metric's format. That of two percentages is in points."""
    if form in ("count", "amount") or math.isinf(value):
        if form == "count" and math.isfinite(value):
            value = round(value)
        return f"{value:+,.0f}" if abs(value) >= 100 else f"{value:+.3g}"
    value, digits = (100 * value, 1) if form == "percent" else (value, 4)
    if value and abs(value) < 10**-digits:  # its sign is the finding, so it must not read as zero
        digits = min(-math.floor(math.log10(abs(value))), 12)
    return f"{value:+.{digits}f}"


def _difference(ranking: Ranking, first: str, second: str, criterion: Criterion = None) -> str:
    """Write a tested difference in its own direction, so that a higher cost is a plus."""
    goal, form = ranking.goal, number_format(ranking.goal, criterion)
    if isinstance(ranking, Deployed):
        found = ranking.gaps(first, second)[criterion]
        if not math.isfinite(found.estimate):
            return "undefined"
    else:
        found = ranking.difference(first, second)
        if not goal.asks_for_value and (shares := _shares_ahead(ranking, first, second)):
            return shares
    lower_is_better = bool(goal.costs) if criterion is None else not criterion.is_floor
    if lower_is_better:
        found = reversed_difference(found)
    estimate = _signed(found.estimate, form) + (" points" if form == "percent" else "")
    if not all(map(math.isfinite, found.interval)):
        return f"{estimate} {ranking.data.basis}"
    span = " to ".join(_signed(end, form) for end in found.interval)
    return f"{estimate} ({span}{'' if goal.confidence_level is None else ', uncertified'})"


def _shares_ahead(ranking: Ranking, first: str, second: str) -> str | None:
    """Say how often a model is ahead, where a difference in merit has no size."""
    found = ranking.difference(first, second)
    for able, unable, share in ((first, second, found.ahead), (second, first, found.behind)):
        if ranking.meets(able) and not ranking.meets(unable):
            return (
                f"{shown(unable)} is infeasible; "
                f"{shown(able)} is ahead in {percent(share)} of resamples"
            )
    if all(map(math.isfinite, (found.estimate, *found.interval))):
        return None
    return f"{shown(first)} is ahead in {percent(found.ahead)} of resamples"


# The gate.


def gate(ranking: Ranking) -> list[str]:
    """Write the verdict against the baseline, if there is one, and any remark on it."""
    if ranking.baseline is None:
        return []
    start = f"{ranking.status.upper()}:"
    if isinstance(ranking, Deployed):
        start += f" at the deployed threshold, {ranking.threshold!r},"
    if ranking.status == "fail":
        return [f"{start} {_failure(ranking)}."]
    if ranking.status == "inconclusive":
        return [f"{start} {_doubt(ranking)}"]
    if isinstance(ranking, Deployed) and ranking.goal.requirements:
        start += f" {_meets(ranking)}, and"
    lines = [f"{start} no model is shown to be worse than {_baseline(ranking)}."]
    if isinstance(ranking, Deployed):
        if ranking.missed(ranking.baseline):
            lines.append(f"Even so, {_misses(ranking, [ranking.baseline])}.")
    elif short := [name for name, model in ranking.models.items() if model.status == "fail"]:
        lines.append(f"Even so, {_misses(ranking, short)}.")
    return lines


def _meets(ranking: Deployed) -> str:
    """Say that the candidates meet the requirements, and claim no more than was shown."""
    names, goal = ranking.candidates, ranking.goal
    if ranking.has_stated_level and not any(map(ranking.not_shown_to_meet, names)):
        return f"{_names(names)} {'is' if len(names) == 1 else 'are'} shown to meet {goal}"
    return f"{_names(names)} {'meets' if len(names) == 1 else 'meet'} {goal} {ranking.data.basis}"


def _misses(ranking: Ranking, names: Sequence[str]) -> str:
    limits = str(ranking.goal)
    if isinstance(ranking, Deployed):
        limits = all_of(dict.fromkeys(each for name in names for each in ranking.missed(name)))
    verb = "misses" if len(names) == 1 else "miss"
    return f"{_names(names)} {verb} {limits} {ranking.data.basis}"


def _failure(ranking: Ranking) -> str:
    if worse := ranking.regressed:
        verb = "is" if len(worse) == 1 else "are"
        return f"{_names(worse)} {verb} worse than {_baseline(ranking)}"
    if not isinstance(ranking, Deployed):
        return f"no model is feasible, not even {_baseline(ranking)}"
    return ", and ".join(
        f"{shown(name)} is shown to miss {all_of(missed)}"
        for name in (*ranking.candidates, ranking.reference)
        if (missed := ranking.shown_to_miss(name))
    )


def _doubt(ranking: Ranking) -> str:
    """Say why the first candidate in doubt does not pass, and what would settle it."""
    baseline, noun = _baseline(ranking), ranking.data.design.noun
    may_be_worse = f"a model may be worse than {baseline}"
    if ranking.leader is None and not ranking.goal.asks_for_value:
        if ranking.dropped_rows_could_help:
            return f"{may_be_worse}, {BECAUSE_DROPPED}."
        return f"no model is shown to be feasible, not even {baseline}."
    name, doubt = next(iter(ranking.doubts.items()))
    names = [each for each, own in ranking.doubts.items() if own == doubt]
    match doubt:
        case "dropped rows":
            return f"{may_be_worse}, {BECAUSE_DROPPED}."
        case "missed":
            return (
                f"{_misses(ranking, names)}, but these rows cannot show that the miss is more "
                "than chance."
            )
        case "uncertified":
            return (
                f"{shown(name)} is not shown to meet {all_of(ranking.uncertified(name))} at "
                f"{_level(ranking)} confidence. Label more {noun}s to settle it."
            )
        case "unproven":
            assert isinstance(ranking, Deployed)
            limits = ranking.unproven(name)
            return (
                f"{shown(name)} is not shown to meet {all_of(limits)}, and is worse there than "
                f"{baseline}: {_against(ranking, limits, name, ranking.reference)}. "
                f"Label more {noun}s, or pick a threshold for {shown(name)}."
            )
        case "undefined":
            start = f"{_names(names)} cannot be tested against {baseline}, because"
            if (lone := ranking.lone_class) is None:
                return f"{start} {measure(ranking.goal)} is undefined for both. Label more rows."
            return f"{start} the {lone} come from a single {noun}. Label {lone} from more {noun}s."
        case "unseen":
            lead = f"{baseline}, does better than {_names(names)} on these rows"
            return f"{lead}, but {_unseen(ranking)}"
        case "value":
            why = f"{may_be_worse}, {_BECAUSE_VALUE}."
            if not isinstance(ranking, Deployed):  # the note on the method has the remedy
                return why
            return f"{why} For a verdict on rows instead, add {option('maximize', 'recall')}."


def _unseen(ranking: Ranking) -> str:
    """Say what the sample may lack that could reverse a loss, and how to rule it out."""
    data, weights = ranking.data, ranking.rows.weights
    if data.is_clustered:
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


# The winner.


def reason(ranking: Ranking, worded: Wording = str) -> str:
    """Say why the winner won, or why there is none. `worded` renames metrics, but no model."""
    if isinstance(ranking, Deployed):
        outcome = _outcome_at_threshold(ranking, worded)
    else:
        outcome = _outcome_of_picks(ranking, worded)
    lead = _lead_in_value(ranking)
    return outcome if lead is None else f"{outcome} {lead}"


def _outcome_of_picks(ranking: Ranking, worded: Wording) -> str:
    goal, leader, aim = ranking.goal, ranking.leader, worded(_aim(ranking.goal))
    reaches = worded(f"reaches {goal}" if goal.alpha is None else f"can be certified for {goal}")
    if goal.asks_for_value:
        return f"No winner, {_BECAUSE_VALUE}."
    if leader is None:
        if ranking.dropped_rows_could_help:
            return f"No winner, {BECAUSE_DROPPED}."
        if not goal.requirements:
            return worded(f"No winner. {ranking.models[ranking.order[0]].reason}")
        if ranking.status == "fail":
            return f"No winner: no model {reaches}."
        if goal.alpha is None:
            return f"No winner: no model {reaches} on more than a few rows."
        return f"No winner: no model {reaches}, but these labels are too few to rule it out."
    if any(ranking.turns_on_dropped_rows(leader, each) for each in ranking.rivals):
        return f"No winner, {BECAUSE_DROPPED}."

    second, level = ranking.order[1], f"{_level(ranking)} confidence"
    if not ranking.meets(second):
        if ranking.winner is not None:
            return f"{shown(leader)} wins: it is the only model that {reaches}."
        return (
            f"No winner: only {shown(leader)} {reaches} {ranking.data.basis}, but it and "
            f"{_names(ranking.rivals)} are too close to call at {level}."
        )
    if ranking.winner is not None:
        return (
            f"{shown(leader)} wins on {aim}: {_observed(ranking, leader)} against "
            f"{_observed(ranking, second)} for {shown(second)}."
        )
    close = [leader, *ranking.rivals]
    who = f"all {len(close)} models" if len(close) == len(ranking.models) > 2 else _names(close)
    return f"No winner: {who} are too close to call on {aim}, at {level}."


def _outcome_at_threshold(ranking: Deployed, worded: Wording) -> str:
    best, second = ranking.order[:2]
    if ranking.winner is not None:
        gaps = _against(ranking, ranking.worse_in(second, best, to_win=True), best, second)
        return f"{shown(best)} wins at the deployed threshold: {worded(gaps)} for {shown(second)}."
    if ranking.regressed:
        name, baseline = ranking.regressed[0], ranking.reference
        gaps = _against(ranking, ranking.worse_in(name, baseline), name, baseline)
        return f"No winner, but {shown(name)} does worse than {shown(baseline)}: {worded(gaps)}."
    if ranking.goal.asks_for_value:
        return f"No winner, {_BECAUSE_VALUE}."
    if not ranking.rivals:
        limits = worded(str(ranking.goal))
        return f"No winner: {shown(best)} leads, but is not shown to meet {limits}."
    level = f"{_level(ranking)} confidence"
    return f"No winner: no model is shown to be the best at that threshold, at {level}."


def _lead_in_value(ranking: Ranking) -> str | None:
    """Say which model does best by the amounts, as a fact about this data and never as a claim."""
    goal = ranking.goal
    points = {name: ranking.models[name].point for name in ranking.order if ranking.meets(name)}
    if not goal.has_value or len(points) < 2:
        return None
    by_cost = bool(goal.costs) and goal.asks_for_value
    totals = {name: goal.cost(at) if by_cost else at.value_caught for name, at in points.items()}
    best, second = sorted(totals, key=totals.__getitem__, reverse=not by_cost)[:2]
    if totals[best] == totals[second]:
        return None
    feat = "costs the least" if by_cost else "catches the most value"
    return (
        f"{capitalised(ranking.data.basis)} {shown(best)} {feat}: "
        f"{count(totals[best])} against {count(totals[second])} for {shown(second)}."
    )


# Each model.


def finding(ranking: Ranking, name: str) -> str:
    """Write a line on how one model did."""
    if isinstance(ranking, Deployed):
        return _finding_at_threshold(ranking, name)
    if (own_reason := ranking.models[name].reason) is not None:
        return own_reason
    line = f"{capitalised(_aim(ranking.goal))} is {_observed(ranking, name)}"
    if name == ranking.baseline:
        return f"{line} (the baseline)."
    if name == (other := ranking.reference):
        return f"{line}, the best {ranking.data.basis}."
    links = {"better": "better than", "worse": "worse than"}
    link = links.get(relation(ranking, name, other), "not shown to differ from")
    return f"{line}, {link} {shown(other)}: {_difference(ranking, name, other)}."


def relation(ranking: Ranking, name: str, other: str) -> str:
    if name == ranking.winner or ranking.beats(name, other):
        return "better"
    return "worse" if other == ranking.winner or ranking.beats(other, name) else "too close to call"


def _finding_at_threshold(ranking: Deployed, name: str) -> str:
    baseline = ranking.reference
    if name == baseline:
        return f"The baseline has {measure(ranking.goal)} {_observed(ranking, name)}."
    worse = ranking.worse_in(name, baseline)
    link = "Worse than" if worse else "Not shown to be worse than"
    gaps = _against(ranking, worse or ranking.criteria, name, baseline)
    sentences = [f"{link} {shown(baseline)} at the deployed threshold: {gaps}."]
    if ranking.missed(name):
        sentences.append(f"{_misses(ranking, [name])}.")
    return " ".join([*sentences, _matching(ranking, name)])


def _matching(ranking: Deployed, name: str) -> str:
    point, baseline = ranking.matching[name], ranking.models[ranking.reference].point
    as_many = "as many" if math.isclose(point.flagged, baseline.flagged) else "about as many"
    return (
        f"To flag {as_many} rows as {shown(ranking.reference)} does, use "
        f"{rule(point)}: precision {percent(point.precision)}, recall {percent(point.recall)}."
    )


def _points_table(ranking: Ranking) -> str:
    is_deployed, rows = isinstance(ranking, Deployed), []
    directions = {model.point.lower_is_positive for model in ranking.models.values()}
    for name in ranking.models if is_deployed else ranking.order:
        point, before = ranking.models[name].point, [Cell("model", shown(name))]
        if not is_deployed:
            threshold = repr(point.short_threshold)
            if len(directions) > 1:
                threshold = f"{'<=' if point.lower_is_positive else '>='} {threshold}"
            before.append(Cell("threshold", threshold, is_number=True))
        after = [Cell("note", _remark(ranking, name))]
        rows.append(pick_row(point, ranking.goal, before, after, may_miss=not ranking.meets(name)))
    return metric_table(rows)


def _remark(ranking: Ranking, name: str) -> str:
    """Write the note beside a model's point, which is empty if all is well."""
    goal, model = ranking.goal, ranking.models[name]
    if isinstance(ranking, Deployed):
        if missed := ranking.missed(name):
            return f"misses {all_of(missed)}"
        return f"not shown to meet {goal}" if ranking.not_shown_to_meet(name) else ""
    if not model.is_feasible:
        return f"infeasible: {why_infeasible(ranking, name)}"
    if model.context.dropped_rows_matter and goal.requirements:
        return "picked to hold whatever the dropped rows were"
    return ""


def why_infeasible(ranking: Ranking, name: str) -> str:
    """Say in a few words why a model has no pick. Its `finding` has the whole reason."""
    goal, model = ranking.goal, ranking.models[name]
    if model.status == "inconclusive" and model.context.dropped_rows_matter:
        return "rows were dropped"
    if missed := ranking.missed(name):
        return f"misses {all_of(missed)}"
    if model.status == "fail" or not goal.requirements:
        return f"{measure(goal)} is undefined"
    return "too few rows" if goal.alpha is None else "too few labels to certify"


def _areas_table(ranking: Ranking, intervals: AreaIntervals) -> str:
    def reading(name: str, area: str) -> Reading:
        interval = intervals[name][area]
        span = "" if math.isnan(interval.low) else " to ".join(map(decimal, interval))
        # The span takes the place of a rate's counts: in brackets, under the same heading.
        return Reading(_label(area), decimal(ranking.models[name].areas[area]), span, span, "")

    return metric_table(
        [
            Row(
                [Cell("model", shown(name))],
                [reading(name, ROC_AUC), reading(name, AVERAGE_PRECISION)],
            )
            for name in ranking.order
        ]
    )


# Each pair.


def _pair_table(ranking: Ranking, contrast: Contrast) -> str:
    """Write all on one pair of models, starting with the differences that were tested."""
    goal, lines = ranking.goal, {}
    first, second = contrast.first, contrast.second
    if isinstance(ranking, Deployed):
        for criterion in ranking.criteria:
            lines[measure(goal, criterion)] = _difference(ranking, first, second, criterion)
    elif ranking.meets(first) or ranking.meets(second):
        lines[measure(goal)] = _difference(ranking, first, second)
    if goal.has_value and contrast.flips is not None:
        one, other = (ranking.models[name].point.value_caught for name in (first, second))
        lines.setdefault("value caught", f"{_signed(one - other, 'amount')} {ranking.data.basis}")
    lines["plain test" if judged_by(goal) == ROC_AUC else "ROC AUC"] = _auc_test(ranking, contrast)
    first, second = shown(first), shown(second)
    lines["curves"] = _crossings(contrast.crossings, first, second)
    if contrast.flips is not None:
        lines["decisions"] = _flips(ranking, contrast.flips, first, second)
    rows = list(lines.items())
    return table(rows, left=(0, 1), indent="  ", cells=[("measure", "difference"), *rows])


def _author(ranking: Ranking) -> str:
    return "Obuchowski" if ranking.data.is_clustered else "DeLong"


def _auc_test(ranking: Ranking, contrast: Contrast) -> str:
    test, author = contrast.auc_test, _author(ranking)
    if math.isnan(test.difference):
        return "undefined"
    if math.isnan(test.pvalue):
        return f"{_signed(test.difference)}, on too little data for {author}'s test"
    pvalue = "p < 0.0001" if test.pvalue < 1e-4 else f"p = {test.pvalue:.2g}"
    if judged_by(ranking.goal) == ROC_AUC:  # the line above has the difference and its interval
        return f"{author} {pvalue}"
    low, high = map(_signed, contrast.auc_interval)
    return f"{_signed(test.difference)} ({low} to {high}), {author} {pvalue}"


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
    if flips.right + flips.wrong == 0:
        return "none differ"
    differ = "differ" if ranking.data.design.counts_rows else "differ by weight"
    if ranking.data.projection is not None:
        differ += " in the rows given"
    return (
        f"{count(flips.right + flips.wrong)} {differ}: {first} is right on {count(flips.wrong)}, "
        f"{second} on {count(flips.right)}"
    )


# What it all rests on.


def _method(ranking: Ranking) -> list[str]:
    """List what a reader needs in order to act on the numbers, or to cite them."""
    goal, objective, winner = ranking.goal, judged_by(ranking.goal), ranking.winner
    lines = [f"Intervals are at {_level(ranking)}."]
    if goal.asks_for_value and not isinstance(ranking, Deployed):
        remedy = "For a winner that holds on new data, compare by an objective in rows"
        return [*lines, f"{remedy}, such as recall."]
    if len(ranking.models) > 2 and ranking.leader is not None:
        lines[0] += f" Those of the tested differences allow for {len(ranking.models)} models."
        others = [name for name in ranking.models if name != winner]
        if winner is not None and not all(ranking.beats(winner, name) for name in others):
            lines.append("A winner must beat every rival, and so needs no such allowance.")
    if isinstance(ranking, Deployed):
        return lines
    if objective == ROC_AUC:
        lines += [
            f"Cite the interval of the difference, which is {_author(ranking)}'s, widened for rare "
            "mistakes. The plain test allows for none, so its p can be too small.",
            "Thresholds are those of the best Youden's J, and play no part in who wins.",
        ]
    elif objective == AVERAGE_PRECISION:
        lines.append(
            "Thresholds are those of the best F1. To compare where it counts, add a requirement "
            f"such as {option('min_precision')}."
        )
        if winner is not None or ranking.regressed:
            lines.append(
                "Comparing by average precision assumes that no model ranks negatives far higher "
                "than it does in these rows."
            )
    if goal.confidence_level is not None and ranking.leader is not None:
        lines.append(goal.how_chosen())
    return lines


def _notes(ranking: Ranking) -> list[str]:
    data = ranking.data
    on_points = [
        f"{shown(name)}: {each}"
        for name, model in ranking.models.items()
        if model.is_feasible
        for each in thin_evidence(model.point)
    ]
    found = notes(
        data,
        shows_bounds=True,
        suggest_strata=False,  # which a comparison refuses
        on_points=on_points,
        on_rows=data.value_notes(),
    )
    return [*map(wrap, found), *data_notes(ranking.contexts)]


def data_notes(models: Mapping[str, Context]) -> list[str]:
    """Say what was dropped or had no score, model by model, and the remedy if it matters."""
    n_dropped, lines, signs = next(iter(models.values())).provenance.n_dropped, [], []
    if n_dropped:
        lines.append(f"Dropped {plural(n_dropped, 'row')} with a missing value.")
    remedy = label_the_rest()
    for name, context in models.items():
        data, dropped = context.data, context.provenance.dropped
        if data.unscored_rows:
            rows = plural(data.unscored_rows, "row")
            lines.append(f"Counted {rows} that {shown(name)} did not score as never flagged.")
        if unscored := dropped.unscored():
            lines.append(f"{shown(name)} has no score for {unscored}.")
            remedy = keep_unscored()
        if not dropped.is_at_random:
            signs.append(f"{shown(name)}: {dropped.dependence()}.")
    if signs:
        lines += ["The dropped rows are not missing at random.", *signs, remedy]
    elif n_dropped:
        lines.append("They are taken to be missing at random.")
    return lines
