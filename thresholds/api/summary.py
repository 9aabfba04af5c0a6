"""A sweep or a collection in a screenful: its summary scores, and a short table."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

import numpy as np

from thresholds.core import areas, text
from thresholds.core.cuts import NOTHING
from thresholds.core.output import Json, jsonable
from thresholds.core.text import count, decimal, percent, plural
from thresholds.decide.context import Context
from thresholds.decide.contexts import Contexts
from thresholds.decide.group_pick import MOST_LINES, one_class_notes, rest_note
from thresholds.decide.point import point_at_cut
from thresholds.decide.table import notes_on_models
from thresholds.decide.wording import grid
from thresholds.inputs.groups import shown_name
from thresholds.inputs.labels import Label
from thresholds.inputs.spelling import group_key
from thresholds.stats.binomial import Interval

AREAS = ("roc_auc", "average_precision")
AVERAGES = ("macro", "weighted", "micro")
_MOST_FOR_INTERVAL = 1_000_000  # thresholds, or rows in clusters
_RECALL_STEPS = np.array([0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 1])
_FPR_STEPS = np.array([0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5])  # where none is positive


def summarize(context: Context) -> str:
    scores = _areas(context.roc_auc, context.average_precision, _auc_span(context))
    if not math.isnan(context.log_loss):
        scores += f", log loss {decimal(context.log_loss)}"
    lines = [
        f"{context.provenance.score_name}: {scores}",
        f"{_size(context)}, {_positives(context)}; {plural(len(context), 'threshold')}",
        "",
        _trade_off_table(context),
    ]
    return "\n".join([*lines, *context.data.notes(), *_area_bounds(context)])


def summarize_models(models: Mapping[str, Context]) -> str:
    """Put the summary scores of several models in one table."""
    columns = [
        ("model", True),
        ("size", False),
        ("positives", False),
        ("ROC AUC", False),
        ("95% interval", True),
        ("average precision", False),
        ("log loss", False),
    ]
    sizes = {f"{_size(context)}, {_positives(context)}" for context in models.values()}
    differ = len(sizes) > 1  # as when each lacks the scores of other rows
    body = [
        [
            shown_name(name),
            count(context.n_samples) if differ else "",
            count(context.n_positives) if differ else "",
            decimal(context.roc_auc),
            _auc_span(context),
            decimal(context.average_precision),
            "" if math.isnan(context.log_loss) else decimal(context.log_loss),
        ]
        for name, context in models.items()
    ]
    lead = plural(len(models), "model")
    lead += ", each on its own rows" if differ else f": {sizes.pop()}"
    return "\n".join([lead, "", grid(columns, body), *notes_on_models(models)])


def quick_auc_interval(context: Context) -> Interval | None:
    """Find the 95% interval of ROC AUC, unless it is withheld or would make a summary slow."""
    work = context.n_rows if context.data.is_clustered else len(context)
    if work > _MOST_FOR_INTERVAL or math.isnan(context.roc_auc) or not context.can_bound_roc_auc:
        return None
    return context.roc_auc_interval()


def _auc_span(context: Context) -> str:
    return " to ".join(map(decimal, quick_auc_interval(context) or ()))


def _positives(context: Context) -> str:
    noun = "right" if context.provenance.selective else "positive"
    return f"{count(context.n_positives)} {noun} ({percent(context.prevalence)})"


def _area_bounds(context: Context) -> list[str]:
    if not context.is_coarse:
        return []

    def span(low: float, high: float) -> str:
        if math.isnan(low):
            return "undefined"
        return f"{math.floor(low * 1e6) / 1e6:.6f} to {math.ceil(high * 1e6) / 1e6:.6f}"

    return [
        f"Exact ROC AUC is {span(*context.roc_auc_bounds)}, "
        f"and average precision {span(*context.average_precision_bounds)}.",
    ]


def _size(context: Context) -> str:
    if context.data.expected_in is not None:
        return f"Expected in {context.data.expected_in}"
    if context.tally.rows is None:
        return plural(context.n_rows, "row") + context.data.from_clusters
    rows = plural(context.tally.rows[-1], "row") + context.data.from_clusters
    return f"{rows} weighing {count(context.data.n_samples)}"


def _cuts_to_show(context: Context) -> list[int]:
    """Choose a dozen cuts at most, spread over recall, where the trade-off is made."""
    if len(context) <= len(_RECALL_STEPS) + 1:
        return list(range(len(context)))
    totals, steps = (context.tp, _RECALL_STEPS) if context.n_positives else (context.fp, _FPR_STEPS)
    return np.unique(np.searchsorted(totals, steps * totals[-1])).tolist()


def _trade_off_table(context: Context) -> str:
    # Each heading, with the attribute of a point that it shows.
    verb, rates = "flag", {"precision": "precision", "recall": "recall", "fpr": "fpr"}
    counts = {"caught": "tp", "false alarms": "fp", "missed": "fn"}
    if context.provenance.selective:
        verb = "accept"
        rates = {"precision": "precision", "coverage": "flagged_rate", "recall": "recall"}
        counts = {"right": "tp", "wrong": "fp", "right held back": "fn"}
    elif not context.n_positives:
        rates, counts = {"fpr": "fpr"}, {"false alarms": "fp"}
    shows_value = context.data.has_value and context.n_positives
    headings = [f"{verb} at {'<=' if context.lower_is_positive else '>='}", *rates, *counts]
    rows = [[*headings, "value caught", "share"] if shows_value else headings]
    for cut in _cuts_to_show(context):
        point = point_at_cut(context, cut)
        row = [repr(point.short_threshold)]
        row += [percent(getattr(point, name)) for name in rates.values()]
        row += [count(getattr(point, name)) for name in counts.values()]
        if shows_value:
            row += [count(point.value_caught), percent(point.value_recall)]
        rows.append(row)
    return text.table(rows, indent="  ")


@dataclass(frozen=True)
class TopOne:
    """Multiclass accuracy, with what guessing and the largest class would get."""

    accuracy: float
    chance_accuracy: float
    baseline_accuracy: float


def undefined(contexts: Contexts, area: str) -> list[Label]:
    return [name for name, context in contexts.items() if math.isnan(getattr(context, area))]


def averaged(contexts: Contexts, area: str, average: str) -> float:
    if average == "micro" and contexts.split.kind == "group":
        return getattr(contexts.overall, area)
    if average == "micro":  # for which the classes' `overall` need not be built
        return getattr(areas, area)(*contexts.pooled_steps)
    defined = [context for context in contexts.values() if not math.isnan(getattr(context, area))]
    if not defined:
        return math.nan
    weights = [context.n_positives for context in defined] if average == "weighted" else None
    return float(np.average([getattr(context, area) for context in defined], weights=weights))


def class_totals(contexts: Contexts, top_one: TopOne | None) -> dict[str, Json]:
    averages = {
        average: {area: averaged(contexts, area, average) for area in AREAS} for average in AVERAGES
    }
    accuracy = asdict(top_one) if top_one else dict.fromkeys(each.name for each in fields(TopOne))
    return jsonable(
        {
            "n_samples": contexts.summary.data.n_samples,
            "n_positives": sum(context.n_positives for context in contexts.values()),
            "n_dropped": contexts.population.provenance.n_dropped,
            **averages["macro"],
            "averages": averages,
            **accuracy,
            "undefined_classes": list(map(group_key, undefined(contexts, "roc_auc"))),
        }
    )


def summarize_collection(contexts: Contexts, top_one: TopOne | None) -> str:
    split = contexts.split
    lines = _group_lead(contexts) if split.kind == "group" else _class_lead(contexts, top_one)
    lines += ["", _table(contexts), *rest_note(split, len(contexts))]
    lines += one_class_notes(split, contexts)
    if split.kind == "class" and undefined(contexts, "roc_auc"):
        lines.append("Macro and weighted averages leave out what is undefined.")
    bounds = _area_bounds(contexts.overall) if contexts.population.is_coarse else []
    return "\n".join([*lines, *contexts.summary.notes(), *bounds])


def _areas(roc_auc: float, average_precision: float, auc_span: str = "") -> str:
    interval = f" (95% interval {auc_span})" if auc_span else ""
    return f"ROC AUC {decimal(roc_auc)}{interval}, average precision {decimal(average_precision)}"


def _group_lead(contexts: Contexts) -> list[str]:
    overall, split, whole = contexts.overall, contexts.split, contexts.population
    scores = _areas(overall.roc_auc, overall.average_precision, _auc_span(overall))
    return [
        f"{whole.provenance.score_name}: {scores}",
        f"{_size(whole)}, {_positives(overall)}; {split.counted(len(contexts))}",
    ]


def _class_lead(contexts: Contexts, top_one: TopOne | None) -> list[str]:
    roc_auc, average_precision = (averaged(contexts, area, "macro") for area in AREAS)
    macro = _areas(roc_auc, average_precision)
    lines = [f"{contexts.split.counted(len(contexts))}, each against the rest: macro {macro}"]
    if top_one is not None:
        lines.append(
            f"Top-1 accuracy {percent(top_one.accuracy)}; chance gets "
            f"{percent(top_one.chance_accuracy)}, and always answering the largest class "
            f"{percent(top_one.baseline_accuracy)}"
        )
    return lines if _differ_in_size(contexts) else [*lines, _size(contexts.population)]


def _differ_in_size(contexts: Contexts) -> bool:
    return len({part.n_rows for part in contexts.values()}) > 1


def _table(contexts: Contexts) -> str:
    names = list(contexts)
    if len(names) > MOST_LINES:
        names.sort(key=lambda name: np.nan_to_num(contexts[name].roc_auc, nan=np.inf))
    by_group = contexts.split.kind == "group"
    unit = "rows" if contexts.population.tp.dtype.kind == "i" else "size"
    shows_size = by_group or _differ_in_size(contexts)
    columns = [
        (contexts.split.heading, True),
        (unit, False),
        ("positives", False),
        ("", False),
        ("their value", False),
        ("ROC AUC", False),
        ("average precision", False),
    ]

    def line(name: Label, context: Context) -> list[str]:
        values = context.values_at(NOTHING)
        return [
            shown_name(name),
            count(context.n_samples) if shows_size else "",
            count(context.n_positives),
            f"({percent(context.prevalence)})",
            "" if values is None else count(values.positives),
            *(decimal(getattr(context, area)) for area in AREAS),
        ]

    lines = [line(name, contexts[name]) for name in names[:MOST_LINES]]
    if not by_group:
        for average in AVERAGES:
            values = (decimal(averaged(contexts, area, average)) for area in AREAS)
            lines.append([f"({average})", "", "", "", "", *values])
    return grid(columns, lines)
