"""The page's sentences. Python fills them in as it opens, and the script after each move."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise, takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from thresholds.core.cuts import NOTHING
from thresholds.core.metrics import CELLS, METRICS, Confusion, Cost, Metric
from thresholds.core.text import count, decimal, percent, plural, printable, stated_percent
from thresholds.decide.context import Context, Projection
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, Requirement
from thresholds.decide.point import OperatingPoint, action, interval_at
from thresholds.decide.search import BECAUSE_DROPPED
from thresholds.decide.verdict import Verdict
from thresholds.inputs.provenance import Provenance
from thresholds.inputs.spelling import label_value, meaning
from thresholds.plotting.style import population, with_signs
from thresholds.stats.binomial import show_interval

_LONGEST_NAME, _SHORT_NAME = 1000, 26
MOST_NAMED = 3  # groups, in a verdict
WHOLE_ROWS = 100  # among so many rows or more, expected and weighted counts are rounded


class Finding(NamedTuple):
    """A verdict as the page shows it. `status` sets its colour."""

    status: str
    badge: str
    headline: str
    detail: str


_CLAIM = "{named}{scope}, {basis}"
_BLAME = "{named}{scope}{culprits}, {basis}"  # which names the groups that it is about
FINDINGS = {
    "pass": Finding(
        "pass",
        "Pass",
        f"{_CLAIM}.",
        "Expect that on new data like this, if the threshold was set before this data was seen.",
    ),
    "certified": Finding(
        "certified",
        "Certified",
        f"{_CLAIM}.",
        "Expect that on new data like this. Luck alone earns this badge at most {risk} of "
        "the time.",
    ),
    "fail": Finding("fail", "Fail", f"{_BLAME}.", "The gap is too large to be bad luck."),
    "uncertified": Finding(
        "uncertified",
        "Not certified",
        f"It is not proved that {_CLAIM}.",
        "A threshold chosen on this data can look good by luck, so it faces a stricter test. "
        "This one does not pass.",
    ),
    "inconclusive": Finding(
        "inconclusive",
        "Inconclusive",
        f"It is not clear that {_BLAME}.",
        "There is too little data to tell.",
    ),
    "withheld": Finding(
        "inconclusive",
        "Inconclusive",
        f"It is not clear that {_BLAME}, {BECAUSE_DROPPED}.",
        "The rates shown leave those rows out.",
    ),
    "unjudged": Finding(
        "inconclusive",
        "Inconclusive",
        f"{_CLAIM}.",
        "Missing values leave no rows to judge in the rest.",
    ),
    "unknown": Finding(
        "unknown",
        "Not checked",
        f"This page cannot tell whether {_CLAIM}.",
        "For a verdict, run the command at the end of the page, or reset the conditions.",
    ),
    "none": Finding(
        "none",
        "No verdict",
        "No minimum is set, so there is nothing to pass or fail.",
        "Set one under “Conditions and shortcuts”.",
    ),
}

# Each metric in everyday words: the rows that it is a share of, and what it says of them.
_MEANINGS = {
    "precision": ("flags", "are right"),
    "recall": ("{positive} rows", "are caught"),
    "fpr": ("{negative} rows", "are flagged"),
    "specificity": ("{negative} rows", "are left alone"),
    "npv": ("unflagged rows", "are {negative}"),
    "flagged_rate": ("rows", "are flagged"),
    "flagged": ("rows", "are flagged"),
}

_NOUNS = {
    "fp": ("false alarm", "false alarms"),
    "fn": ("miss", "misses"),
    "one": ("one", "ones"),
}

PHRASES = {
    # The verdict.
    "observed": "on this data",
    "confident": "with {level} confidence",
    "observedProjected": "when projected to {conditions}",
    "confidentProjected": "with {level} confidence, projected to {conditions}",
    "toPrevalence": "{prevalence} prevalence",
    "toVolume": "{items} rows",
    "everyGroup": " in every group",
    "someGroups": " in {some} of {groups}",
    "leastGroups": " in at least {some} of {groups}",
    "andOthers": " and others",
    "passObserved": "That is no promise: new data may do worse.",
    "failObserved": "New data may do better or worse.",
    "noFlags": "Nothing is flagged, so no flag is right.",
    "thin": "Precision rests on a handful of rows here, so it is uncertain.",
    "notSearched": "This page has no certified threshold for these conditions. "
    "The pick command at its end looks for one.",
    "noModel": "Flagging every row {verb} pass too, so the requirement asks little of the model.",
    "projection": "Projected to {items} rows, of which {prevalence} are {positive} (the "
    "prevalence). In the data itself {realPrevalence} are, and precision is {realPrecision}.",
    "effectiveSize": "{rows} {things}, worth about {size} independent {ones}.",
    "scaled": "Scaled to {items} rows, from {realItems} in the data.",
    # The numbers.
    "flagWhen": "{action} when",
    "flagNothing": "{action} nothing",
    "flagEverything": "{action} every score",
    "noThreshold": "none",
    **_NOUNS,
    "interval": "Under each rate is the range that holds its true value, with "
    f"{stated_percent(USUAL_CONFIDENCE)} confidence.",
    "bounds": "Under each rate are its one-sided bounds: with {level} confidence its true value "
    "is above the first, and likewise below the second.",
    "noBounds": "not computed",
    "required": "Required: {bound}",
    "undefined": "no {noun}",
    "unclaimed": "a stratum has no rows",
    "saves": "which saves {gap} against {other}",
    "loses": "which is {gap} more than {other}",
    "atStart": "the {start} threshold",
    "withNoFlags": "flagging nothing",
    "costs": "A false alarm costs {alarm}, and a miss costs {miss}.",
    "ownValue": "the row's value",
    "chance": "chance {prevalence}",
    "shares": "Share of the class",
    "rows": "Rows",
    "rowsCut": "Rows (tall bars are cut off)",
    # The mistakes.
    "tie": "{rows} rows tie at {score}. Only the first are listed.",
    "noScore": "no score",
    "unscored": "Missed at every threshold, for want of a score: {rows}.",
    "unlisted": "The page holds this list only nearer to the threshold at which it opens.",
    # The controls.
    "spoken": "{threshold}: {badge}, precision {precision}, recall {recall}",
    "hint": "Drag the slider to trade false alarms against misses.",
    "trade": "Against the {start} threshold: {alarms}, {misses}.",
    "more": "{gap} more {things}",
    "fewer": "{gap} fewer {things}",
    "same": "the same {things}",
    "replaced": "This page cannot judge {typed}, so it shows {threshold}.",
    "notANumber": "That is not a number. The page still shows {threshold}.",
    "refused": "{advice} The page keeps {kept}.",
    "nothingKept": "it unset",
    "noSuchModel": "The address names a model that this page lacks.",
    "needsFloor": "needs a minimum",
    "needsCosts": "needs costs",
    "needsCommand": "see the command",
    "noneQualifies": "none found",
    "floorRange": "The minimum is a percentage from 0 to 100.",
    "fraction": "Did you mean {meant}? For {typed}%, type the % sign.",
    "prevalenceRange": "Prevalence is a percentage above 0 and below 100.",
    "volumeRange": "Volume is a number above zero, such as 100,000.",
    "costRange": "A cost is a number, zero or more{orValue}.",
}


def say(phrase: str, **holes: object) -> str:
    return str(PHRASES[phrase]).format(**holes)


def _noun(phrase: str, number: str) -> str:
    one, many = _NOUNS[phrase]
    return one if number == "1" else many


def status_text(status: str) -> str:
    return FINDINGS[status].badge.lower()


def whole_name(name: object) -> str:
    return printable(name, _LONGEST_NAME) or '""'


def short_names(names: Sequence[str]) -> list[str]:
    """Cut long names down to their start and the part that tells each from the one most like it."""
    ordered, shared = sorted(names), dict.fromkeys(names, 0)
    for pair in pairwise(ordered):
        for name in pair:
            shared[name] = max(shared[name], len(list(takewhile(bool, map(eq, *pair)))))

    def short(name: str) -> str:
        at = min(shared[name] - 6, len(name) - _SHORT_NAME + 10)
        if at > 10:
            name = f"{name[:9]}…{name[at:]}"
        return name if len(name) <= _SHORT_NAME else f"{name[:_SHORT_NAME]}…"

    cut = list(map(short, names))
    return cut if len(set(cut)) == len(shared) else list(names)


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (say("andOthers") if len(names) > MOST_NAMED else "")


def class_words(provenance: Provenance) -> dict[str, str]:
    """Call the classes by their labels, unless those are numbers or only say yes and no."""

    def quoted(label: object) -> str | None:
        is_word = isinstance(label, str) and isinstance(label_value(label), str)
        return f"“{printable(label, 24)}”" if is_word and meaning(label) is None else None

    if (positive := quoted(provenance.pos_label)) is None:
        return {"positive": "positive", "negative": "negative"}
    return {"positive": positive, "negative": quoted(provenance.neg_label) or f"non-{positive}"}


def explained(metric: Metric, provenance: Provenance, link: str = " ") -> str:
    """Say what a metric counts, such as "flags are right"."""
    words = _MEANINGS.get(metric.name, ("", f"is the {metric.label}"))
    return link.join(words).format(**class_words(provenance)).strip()


def claims(requirement: Requirement, provenance: Provenance) -> tuple[str, str]:
    """Say in everyday words that a requirement is met, and that it is missed."""
    limit = requirement.stated_limit.replace("%", " in 100")
    met, missed = ("at least", "fewer than") if requirement.is_floor else ("at most", "more than")
    what = explained(requirement.metric, provenance)
    return f"{met} {limit} {what}", f"{missed} {limit} {what}"


def rows_text(value: float, context: Context) -> str:
    """Write a count of rows. All those of a page are whole, unless it has few rows in all."""
    if context.n_samples < WHOLE_ROWS:
        return count(value)
    return "<1" if 1e-9 < value <= 0.5 else f"{abs(value):,.0f}"


def threshold_text(threshold: float) -> str:
    """Write every digit, with no needless point, and no exponent unless it saves many zeros."""
    if isinstance(threshold, int) or not (1e-9 <= abs(threshold) < 1e15 or threshold == 0):
        return repr(threshold)
    return np.format_float_positional(threshold, trim="-")


def requirements_text(requirements: Iterable[Requirement]) -> str:
    return with_signs(" and ".join(f"{each.metric.label} {each.bound}" for each in requirements))


def basis_text(goal: Goal, projection: Projection | None) -> str:
    basis = "observed" if goal.alpha is None else "confident"
    if projection is None:
        return say(basis, level=goal.level)
    if projection.prevalence is None:
        conditions = say("toVolume", items=count(projection.volume or 0))
    else:
        conditions = say("toPrevalence", prevalence=stated_percent(projection.prevalence))
    return say(f"{basis}Projected", level=goal.level, conditions=conditions)


def shown_rates(goal: Goal) -> list[Metric]:
    """List the rates that the page shows, with the required ones first."""
    usual = (METRICS[name] for name in ("precision", "recall", "fpr"))
    return list(dict.fromkeys([*(each.metric for each in goal.rates), *usual]))


def deciding_numbers(goal: Goal, provenance: Provenance) -> dict[str, str]:
    """Name the two numbers that stay beside the slider, with the words that follow each."""

    def worded(metric: Metric) -> str:
        meaning = explained(metric, provenance)
        return f"of {meaning} ({metric.label})" if metric.is_rate else meaning

    required = (each.metric for each in goal.requirements if each.is_rate or each.is_rows_flagged)
    numbers = {each.name: worded(each) for each in required}
    if goal.costs:
        numbers["cost"] = "total cost"
    if goal.has_value:
        numbers["value_recall"] = "of the value is caught"
    numbers |= {each.name: worded(each) for each in shown_rates(goal)}
    return dict(islice(numbers.items(), 2))


def group_headings(goal: Goal) -> dict[str, str]:
    """Name and label the columns of the table of groups, with the required ones first."""
    headings = {}
    if goal.count_limits.requirements and not goal.rates:
        headings["flagged"] = "flagged"
    for metric in shown_rates(goal)[: len(goal.rates) + 2]:
        if metric.name != "fpr" or goal.limit_on(metric) is not None:
            headings[metric.name] = metric.label
    if goal.has_value:
        headings |= {"value_caught": "value caught", "value_missed": "value missed"}
    headings |= {"tp": "caught", "fn": "missed", "fp": "false alarms"}
    return headings | {"flagged": "flagged", "items": "rows"}


def counts_text(counts: Confusion, goal: Goal, whole: Context) -> dict[str, str]:
    """Write the cells and rates of one confusion matrix."""
    text = {cell: rows_text(getattr(counts, cell), whole) for cell in (*CELLS, "flagged")}
    for metric in shown_rates(goal):
        rate = metric.of(counts)
        undefined = say("undefined", noun=metric.share.of.noun)
        text[metric.name] = (
            undefined if math.isnan(rate) else metric.show(rate, goal.limit_on(metric))
        )
    if goal.has_value:
        of_value = (each for each in METRICS.values() if each.of_value)
        text |= {each.name: each.show(each.of(counts)) for each in of_value}
    return text | {"items": rows_text(counts.n_samples, whole)}


def point_text(
    context: Context, point: OperatingPoint, goal: Goal, overall: Verdict | None
) -> dict[str, str]:
    """Write the text of each `data-show` element that describes the current threshold."""
    text = counts_text(point, goal, context)
    evidence = () if overall is None else overall.evidence
    judged = {each.requirement: each.interval for each in evidence}
    for metric in shown_rates(goal):
        required = next((each for each in goal.rates if each.metric is metric), None)
        interval = interval_at(point, metric, goal.alpha or (1 - USUAL_CONFIDENCE) / 2)
        interval = judged[required.keyword] if required else interval
        text[f"{metric.name}-interval"] = show_interval(interval, goal.limit_on(metric))
        text[f"{metric.name}-required"] = (
            say("required", bound=with_signs(required.bound)) if required else ""
        )
    heading = ""
    if context.design.allows_inference:
        heading = say("interval") if goal.alpha is None else say("bounds", level=goal.level)
    alarm, miss = goal.costs or (1, 1)
    cost = point.cost(fp=alarm, fn=miss)
    saving = float(context.counts_at(NOTHING).cost(fp=alarm, fn=miss) - cost)
    phrase = "loses" if saving < 0 else "saves"
    return text | {
        **_rule_text(context, point),
        "alarms": _noun("fp", text["fp"]),
        "intervals": heading,
        "flagged_rate": percent(point.flagged_rate),
        "f1": decimal(point.f1, 3),
        "cost": count(cost),
        "saving": say(phrase, gap=count(abs(saving)), other=say("withNoFlags")),
        "costs": say("costs", alarm=_cost_text(alarm), miss=_cost_text(miss)),
        "projection": _projection_text(context, point),
    }


def _cost_text(cost: Cost) -> str:
    return say("ownValue") if cost == "value" else field_text(cost)


def leads(context: Context) -> dict[str, str]:
    """Name the phrase that stands for the whole rule at an infinite threshold."""
    found = {threshold_text(-context.unreachable_threshold): "flagEverything"}
    if context.can_flag_nothing:
        found[threshold_text(context.unreachable_threshold)] = "flagNothing"
    return found


def _rule_text(context: Context, point: OperatingPoint) -> dict[str, str]:
    threshold = threshold_text(point.short_threshold)
    lead, written = leads(context).get(threshold), threshold.replace("inf", "∞")
    return {
        "lead": say(lead or "flagWhen", action=action(point)),
        "rule": "" if lead else f"{'≤' if context.lower_is_positive else '≥'} {written}",
        "threshold": say("noThreshold") if lead == "flagNothing" else written,
    }


def real_words(context: Context) -> dict[str, str]:
    real = context.unprojected
    return {"realItems": count(real.n_samples), "realPrevalence": percent(real.prevalence)}


def _projection_text(context: Context, point: OperatingPoint) -> str:
    if context.projection is None:
        return ""
    real = context.unprojected.counts_at(context.cut_at(point.threshold))
    return say(
        "projection" if context.projection.prevalence else "scaled",
        items=count(point.n_samples),
        prevalence=stated_percent(context.projection.prevalence or 0),
        realPrecision=percent(float(real.precision)),
        **real_words(context),
        **class_words(context.provenance),
    )


def field_text(value: Cost | None, *, is_rate: bool = False) -> str:
    """Write a setting as its field first holds it."""
    if value is None:
        return ""
    if value == "value":
        return value
    return stated_percent(value).removesuffix("%") if is_rate else f"{value:,.15g}"


def conditions(context: Context) -> list[str]:
    """Say how the rows came about, wherever that bears on the verdict."""
    data = context.data
    provenance, design, found = data.provenance, data.design, []
    if design.is_weighted:
        kind = f"{design.weight_kind or ''} weights".lstrip()
        column = "" if provenance.weight is None else f" from “{whole_name(provenance.weight)}”"
        found.append(f"Counts are sums of {kind}{column}.")
    if data.is_clustered and not design.allows_inference:
        # Otherwise the design's caveat has their number.
        found.append(f"The data holds {plural(data.n_clusters or 0, design.noun)}.")
    if provenance.selective:
        found.append("A flag here means that the prediction is accepted.")
    notes = [each for each in data.notes() if each not in provenance.dropped.warnings()]
    return [*found, *design.caveats(), *notes]


def what_is_positive(provenance: Provenance) -> str:
    if provenance.selective:
        return "A positive is a right prediction."
    label = "the label" if provenance.label is None else f"“{whole_name(provenance.label)}”"
    return f"A positive is a row where {label} is “{whole_name(provenance.pos_label)}”."


def data_description(context: Context) -> str:
    """Say what was counted, before any projection."""
    real = context.unprojected
    return (
        f"{population(real)}. {what_is_positive(context.provenance)} "
        f"ROC AUC is {decimal(real.roc_auc, 3)}, where 0.5 is chance and 1 is perfect."
    )


def models_in_groups(passing: Sequence[str]) -> str:
    """Say which models have a threshold that suits every group, which `compare` does not ask."""
    who = some_of([printable(name) for name in passing]) or "none"
    return f"That is over all the rows. Models that can pass in every group: {who}."
