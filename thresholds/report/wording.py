"""The page's sentences. Python fills them in as it opens, and the script after each move."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from thresholds.core.metrics import CELLS, METRICS, Confusion, Cost, Metric
from thresholds.core.text import count, decimal, percent, plural, printable, stated_percent
from thresholds.decide.context import Context, Projection
from thresholds.decide.goal import USUAL_CONFIDENCE, Goal, Requirement
from thresholds.decide.point import OperatingPoint, interval_at
from thresholds.decide.search import BECAUSE_DROPPED
from thresholds.decide.verdict import VERBS, Verdict
from thresholds.plotting.style import population, with_signs
from thresholds.stats.binomial import show_interval

_LONGEST_NAME = 1000


class Finding(NamedTuple):
    """A verdict as the page shows it. `status` sets its colour."""

    status: str
    badge: str
    headline: str
    detail: str


def _said(status: str, detail: str, ending: str = "") -> Finding:
    headline = f"{VERBS[status].capitalize()} {{named}}{{scope}} {{basis}}{ending}."
    return Finding(status, status.capitalize(), headline, detail)


FINDINGS = {
    "pass": _said("pass", "That holds on new data like this, if other data chose the threshold."),
    "fail": _said("fail", "The gap is too wide to be chance."),
    "inconclusive": _said("inconclusive", "There is too little data to tell."),
    "withheld": _said(
        "inconclusive", "The rates shown leave those rows out.", f", {BECAUSE_DROPPED}"
    ),
    "certified": _said(
        "pass", "That holds on new data like this, although this data chose the threshold."
    )._replace(status="certified", badge="Certified"),
    "unjudged": _said("pass", "Missing values leave no rows to judge in the rest.")._replace(
        status="inconclusive", badge="Inconclusive"
    ),
    "unknown": Finding(
        "unknown",
        "Not checked",
        "This page cannot judge {named}{scope} {basis}.",
        "For a verdict, run the check at the end of the page, or reset the conditions.",
    ),
    "none": Finding(
        "none", "No verdict", "No requirement is set.", "Enter a precision floor to get a verdict."
    ),
}

_NOUNS = {
    "falseAlarm": ("false alarm", "false alarms"),
    "miss": ("miss", "misses"),
    "one": ("one", "ones"),
    "item": ("item", "items"),
}

PHRASES = {
    # The verdict.
    "observed": "on this data",
    "confident": "at {level} confidence",
    "observedProjected": "when projected to {conditions}",
    "confidentProjected": "at {level} confidence, projected to {conditions}",
    "toPrevalence": "{prevalence} prevalence",
    "toVolume": "{items} items",
    "everyGroup": " in every group",
    "someGroups": " in {some} of {groups}",
    "atLeast": "at least {some}",
    "passObserved": "That is no guarantee: new data may differ.",
    "failObserved": "That takes the rates as they are, with no allowance for chance.",
    "thin": "Precision rests on a handful of rows here, so it is uncertain.",
    "lucky": "This data chose the threshold, so it may clear its bounds by luck.",
    "overall": "Each group must pass. All the rows together: {status}.",
    "projection": "Projected to {items} items at {prevalence} prevalence. "
    "The data itself has {realPrevalence} prevalence, and here its precision is {realPrecision}.",
    "effectiveSize": "{rows} {noun}, worth about {size} independent {ones}.",
    "volume": "Scaled to {items} items, from {realItems} in the data.",
    # The numbers.
    "flagWhen": "Flag when",
    "flagNothing": "Flag nothing",
    "flagEverything": "Flag every score",
    "noThreshold": "none",
    "of": "Of",
    "ofEvery": "Of every",
    **_NOUNS,
    "interval": f"{stated_percent(USUAL_CONFIDENCE)} interval",
    "bounds": "{level} one-sided bounds",
    "noBounds": "not computed",
    "required": "Required: {bound}",
    "undefined": "no {noun}",
    "unclaimed": "a stratum has no rows",
    "costs": "false alarm {alarm}, miss {miss}",
    "chance": "chance {prevalence}",
    "shares": "Share of the class",
    "rows": "Items",
    "rowsCut": "Items (tall bars are cut off)",
    # The controls.
    "hint": "Drag, type, use the arrow keys or click a chart to see what a move trades.",
    "trade": "Against the {start} threshold: {alarms}, {misses}.",
    "more": "{gap} more {things}",
    "fewer": "{gap} fewer {things}",
    "same": "the same {things}",
    "replaced": "This page cannot judge {typed}, so it shows {threshold}.",
    "notANumber": "That is not a number. The page still shows {threshold}.",
    "refused": "{advice} The page keeps {kept}.",
    "nothingKept": "it unset",
    "noSuchModel": "The address names a model that this page lacks.",
    "needsRequirement": "needs a requirement",
    "needsFloor": "needs a floor",
    "needsRate": "needs a required rate",
    "notRecomputed": "not computed for these conditions",
    "needsDesign": "needs to know how rows were sampled",
    "noneQualifies": "none qualifies",
    "noneSuitsGroups": "none suits every group",
    "floor": "The floor is a percentage from 0 to 100.",
    "prevalence": "Prevalence is a percentage above 0 and below 100.",
    "volumeRange": "Volume is a number above zero, such as 100,000.",
    "cost": "A cost is a number, zero or more.",
    "costOrValue": "A cost is a number, zero or more, or the word value.",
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


def deciding_numbers(goal: Goal) -> dict[str, str]:
    """Name and label the two numbers that stay beside the slider."""
    known = [each.metric for each in goal.requirements if each.is_rate or each.is_rows_flagged]
    numbers = {metric.name: metric.label for metric in known}
    if goal.costs:
        numbers["cost"] = "total cost"
    if goal.has_value:
        numbers["value_caught"] = "value caught"
    numbers |= {metric.name: metric.label for metric in shown_rates(goal)}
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
    return headings | {"flagged": "flagged", "items": "items"}


def counts_text(counts: Confusion, goal: Goal) -> dict[str, str]:
    """Write the cells and rates of one confusion matrix."""
    text = {cell: count(getattr(counts, cell)) for cell in (*CELLS, "flagged")}
    for metric in shown_rates(goal):
        rate = metric.of(counts)
        undefined = say("undefined", noun=metric.share.of.noun)
        text[metric.name] = (
            undefined if math.isnan(rate) else metric.show(rate, goal.limit_on(metric))
        )
    if goal.has_value:
        of_value = (each for each in METRICS.values() if each.of_value)
        text |= {each.name: each.show(each.of(counts)) for each in of_value}
    return text | {"items": count(counts.n_samples)}


def point_text(
    context: Context, point: OperatingPoint, goal: Goal, overall: Verdict | None
) -> dict[str, str]:
    """Write the text of each `data-show` element that describes the current threshold."""
    text = counts_text(point, goal)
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
    return text | {
        **_rule_text(context, point.short_threshold),
        "of": say("of" if point.context.data.projection is None else "ofEvery"),
        "item": _noun("item", text["items"]),
        "alarms": _noun("falseAlarm", text["fp"]),
        "intervals": heading,
        "flagged-rate": percent(point.flagged_rate),
        "f1": decimal(point.f1, 3),
        "cost": count(point.cost(fp=alarm, fn=miss)),
        "costs": say("costs", alarm=field_text(alarm), miss=field_text(miss)),
        "projection": _projection_text(context, point),
    }


def _rule_text(context: Context, threshold: float) -> dict[str, str]:
    written = threshold_text(threshold).replace("inf", "∞")
    if threshold == context.unreachable_threshold and context.can_flag_nothing:
        return {"lead": say("flagNothing"), "rule": "", "threshold": say("noThreshold")}
    if threshold == -context.unreachable_threshold:
        return {"lead": say("flagEverything"), "rule": "", "threshold": written}
    rule = f"{'≤' if context.lower_is_positive else '≥'} {written}"
    return {"lead": say("flagWhen"), "rule": rule, "threshold": written}


def _projection_text(context: Context, point: OperatingPoint) -> str:
    if context.projection is None:
        return ""
    real = context.unprojected.counts_at(context.cut_at(point.threshold))
    if context.projection.prevalence is None:
        return say("volume", items=count(point.n_samples), realItems=count(real.n_samples))
    return say(
        "projection",
        items=count(point.n_samples),
        prevalence=stated_percent(context.projection.prevalence),
        realPrevalence=percent(real.prevalence),
        realPrecision=percent(float(real.precision)),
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
    notes = [each for each in data.notes() if each not in provenance.dropped.warnings()]
    return [*found, *design.caveats(), *notes]


def data_description(context: Context) -> str:
    """Say what was counted, before any projection."""
    real, provenance = context.unprojected, context.provenance
    label = "the label" if provenance.label is None else f"“{whole_name(provenance.label)}”"
    return (
        f"{population(real)}. A positive is an item where {label} is "
        f"“{whole_name(provenance.pos_label)}”. ROC AUC is {decimal(real.roc_auc, 3)}."
    )
